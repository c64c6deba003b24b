import { expect, test } from "vitest";
import { days, micros, readText } from "../text/testing/read-text.ts";
import { csv } from "./index.ts";

/** Reads the cells as the second column of a file. */
async function column(cells: string[], options = {}, delimiter = "\t") {
  const text = [`id${delimiter}x`, ...cells.map((cell, id) => `${id}${delimiter}${cell}`)].join("\n");
  const { schema, rows, warnings } = await readText(csv, text, { options });
  return { type: schema.replace("id BIGINT, x ", ""), values: rows.map(({ x }) => x), warnings };
}

const JAN_31 = days("2024-01-31");
const FEB_3 = days("2024-02-03");

test.each<[string[], string, unknown[], Record<string, string>?]>([
  [["1", "", "+5", "-9223372036854775808"], "BIGINT", [1n, null, 5n, -(2n ** 63n)]],
  [["1", "18446744073709551616"], "DECIMAL(38,0)", [1n, 2n ** 64n]],
  [["1", "2.5", "1e3", "-inf"], "DOUBLE", [1, 2.5, 1000, -Infinity]],
  [["1,234", "1,234,567.5", "12,34,567"], "DOUBLE", [1234, 1234567.5, 1234567]],
  [["1.234", "1.234.567,5", "1\u00a0234,25"], "DOUBLE", [1234, 1234567.5, 1234.25]],
  [["1.234", "2.500"], "DOUBLE", [1.234, 2.5]],
  [["1,234"], "DOUBLE", [1.234], { "csv.decimal": "," }],
  [["1,234"], "BIGINT", [1234n], { "csv.decimal": "." }],
  [["1", "(2.5)", "3-", "−4", "１２", "1'000"], "DOUBLE", [1, -2.5, -3, -4, 12, 1000]],
  [["1", "NA", "NA", "\\N", "null", "#N/A"], "BIGINT", [1n, null, null, null, null, null]],
  [["1", "-999", "?"], "BIGINT", [1n, null, null], { "csv.null": "-999,?" }],
  [["a", "NULL", '"NULL"'], "STRING", ["a", null, "NULL"], { "csv.null": "NULL" }],
  [["TRUE", "False"], "BOOLEAN", [true, false]],
  [["Yes", "no"], "BOOLEAN", [true, false]],
  [["2024/1/31", "3 Feb 2024", "Wed, January 31st, 2024", "2024年2月3日"], "DATE", [JAN_31, FEB_3, JAN_31, FEB_3]],
  [["03/02/2024", "31/01/2024"], "DATE", [FEB_3, JAN_31]],
  [["2/3/2024", "1/31/2024"], "DATE", [FEB_3, JAN_31]],
  [["31.1.2024 10:30", "3.02.2024 1:00 PM"], "TIMESTAMP(6)", [micros("2024-01-31T10:30"), micros("2024-02-03T13:00")]],
  [["03.02.2024"], "DATE", [FEB_3]],
  [["2/3/2024", "1/31/24"], "DATE", [FEB_3, JAN_31], { "date-order": "mdy" }],
  [["2024-01-31", "1/31/2024 12:05 AM"], "TIMESTAMP(6)", [micros("2024-01-31T00:00"), micros("2024-01-31T00:05")]],
  [["1970-01-01 00:00:01", "1970-01-01T00:00:00.000000001"], "TIMESTAMP(9)", [10n ** 9n, 1n]],
  [["1970-01-01T02:00:00+02:00", "1970-01-01 00:00:01 UTC"], "TIMESTAMPTZ(6)", [0n, 10n ** 6n]],
  [["00:00:01.5", "1:00"], "TIME(6)", [1_500_000n, 3_600_000_000n]],
  [["", ""], "NULL", [null, null]],
  [["007", "12.0", "1e2"], "SMALLINT", [7n, 12n, 100n], { schema: "x SMALLINT" }],
  [["$1,234.50", "-2 €"], "DECIMAL(9,2)", [123450n, -200n], { schema: "X DECIMAL(9,2)" }],
  [["1", "f", "Y"], "BOOLEAN", [true, false, true], { schema: "x BOOLEAN" }],
])("%j is %s", async (cells, type, values, options) => {
  expect(await column(cells, options)).toEqual({ type, values, warnings: [] });
});

test.each([
  [["12", "007"]],
  [["+4712345678"]],
  [["NA", "NA"]],
  [["NO", "NO"]],
  [["Nan", "Inf"]],
  [["(1)", "(2)"]],
  [["555 123 456"]],
  [["192.168.100.200"]],
  [["1.2.10", "1.2.11"]],
  [["1".repeat(39)]],
  [["2024-02-30"]],
  [["13/01/2024", "01/13/2024"]],
  [["01/02/2024", "soon"]],
  [["2024-01-01T00:00:00Z", "2024-01-01T00:00:00"]],
])("%j stays text", async (cells) => {
  expect(await column(cells)).toMatchObject({ type: "STRING", values: cells });
});

test('among commas, "1,5" stays text unless the decimal mark is stated', async () => {
  expect((await column(['"1,5"'], {}, ",")).values).toEqual(["1,5"]);
  expect((await column(['"1,5"'], { "csv.decimal": "," }, ",")).values).toEqual([1.5]);
});

test("another column settles a spelling", async () => {
  const { values } = await readText(csv, "a;b;c;d\n1.234;0,5;03/02/2024;31/01/2024\n");
  expect(values).toEqual([[1234n, 0.5, FEB_3, JAN_31]]);
});

test.each<[string[], string, RegExp, Record<string, string>?]>([
  [
    ["01/01/2024", "01/02/2024"],
    "\t",
    /line 3, column "x": "01\/02\/2024" may be 2024-02-01 or 2024-01-02.*date-order=dmy/,
  ],
  [["31-Jan-24"], "\t", /line 2, column "x": .*two digits.*date-order/],
  [["1,234"], "\t", /line 2, column "x": "1,234" may be 1234 or 1.234.*csv.decimal/],
  [["1.234"], ";", /"1.234" may be 1.234 or 1234.*csv.decimal/],
  [["0.5", "9007199254740993"], "\t", /line 3, column "x": 9007199254740993 would lose digits/],
  [["1", "n/a"], "\t", /line 3, column "x": "n\/a" does not fit the type BIGINT.*csv.null/, { schema: "x BIGINT" }],
  [["1.005"], "\t", /"1.005" does not fit the type DECIMAL\(5,2\)/, { schema: "x DECIMAL(5,2)" }],
  [["1", "007"], "\t", /line 3, column "x": "007" does not fit.*schema='x STRING'/, { "sample-size": "1" }],
  [["[1]"], "\t", /Column "x" cannot be read from text as ARRAY/, { schema: "x ARRAY<INT>" }],
])("%j is refused with its cause", async (cells, delimiter, message, options) => {
  await expect(column(cells, options, delimiter)).rejects.toThrow(message);
});

test("a column that strays turn into text is told of", async () => {
  expect((await column(["#DIV/0!", "1.5", "2"])).warnings).toEqual([
    expect.stringMatching(/line 2, column "x": read as text because of "#DIV\/0!".*csv.null/),
  ]);
  expect((await column(["$5", "$6.50"])).warnings).toEqual([expect.stringContaining("-o schema='x DOUBLE'")]);
  expect((await column(["a", "b", "3"])).warnings).toEqual([]);
});

test("a mistyped name in the schema is told of", async () => {
  const { schema, warnings } = await readText(csv, "id,price\n1,2\n", { options: { schema: "prize DOUBLE" } });
  expect(schema).toBe("id BIGINT, price BIGINT, prize DOUBLE");
  expect(warnings).toEqual([expect.stringMatching(/column "prize": .*Did you mean "price"/)]);
});
