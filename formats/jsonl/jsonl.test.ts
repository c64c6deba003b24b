import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import { days, fileOf, readText, rowsOf } from "../text/testing/read-text.ts";
import { jsonl } from "./index.ts";

const column = (values: string[], options = {}) =>
  readText(jsonl, values.map((value) => `{"x":${value}}`).join("\n"), { options });

test.each<[string[], string, unknown[], string?]>([
  [["1", "null", "-9223372036854775808"], "BIGINT", [1n, null, -(2n ** 63n)]],
  [["1", "18446744073709551615"], "DECIMAL(38,0)", [1n, 2n ** 64n - 1n]],
  [["1", "2.5E0", "NaN", "-Infinity"], "DOUBLE", [1, 2.5, Number.NaN, -Infinity]],
  [['"2024-01-31"', '"12"', '"\\ud83d\\udc1f\\u00e9\\u20ac\\u0000\\/"'], "STRING", ["2024-01-31", "12", "🐟é€\0/"]],
  [["1.50", '"a"', "true", '{"k": [1]}'], "STRING", ["1.50", "a", "true", '{"k": [1]}']],
  [["[]", "[[1], null]", "[[2.5]]"], "ARRAY<ARRAY<DOUBLE>>", [[], [[1], null], [[2.5]]]],
  [
    ['{"a":1}', "null", '{ "\\u0062" : true , "a":2 }'],
    "STRUCT<a BIGINT, b BOOLEAN>",
    [{ a: 1n, b: null }, null, { a: 2n, b: true }],
  ],
  [['"2024-01-31"', '"31 Jan 2024"'], "DATE", [days("2024-01-31"), days("2024-01-31")], "declared"],
  [['"0.10"', "12345678901234567.89"], "DECIMAL(20,2)", [10n, 1234567890123456789n], "declared"],
  [
    ['{"1":"a","2":null}', "{}"],
    "MAP<INT, STRING>",
    [
      [
        [1n, "a"],
        [2n, null],
      ],
      [],
    ],
    "declared",
  ],
])("%j is %s", async (values, type, cells, declared) => {
  const { schema, rows } = await column(values, declared ? { schema: `x ${type}` } : {});
  expect({ schema, cells: rows.map(({ x }) => x) }).toEqual({ schema: `x ${type}`, cells });
});

test("an object whose keys are data becomes a map", async () => {
  const { schema, rows } = await column(Array.from({ length: 600 }, (_, i) => `{"user${i}":${i}}`));
  expect(schema).toBe("x MAP<STRING, BIGINT>");
  expect(rows[599].x).toEqual([["user599", 599n]]);
});

test.each<[string, RegExp]>([
  ['{"x":"1"}', /line 2, column "x": the string "1" does not fit the type BIGINT.*schema='x STRING'/],
  ['{"o":{"a":[1]}}', /line 2, column "o.a": "\[1\]" does not fit the type BOOLEAN.*schema='o STRING'/],
  ['{"o":7}', /line 2, column "o": "7" does not fit the type STRUCT/],
  ['{"y":1}', /line 2, column "y": this key is not in the sample.*jsonl.unknown-keys=ignore/],
  ['{"o":{"b":1}}', /line 2, column "o.b": this key is not in the sample/],
  ['{"x":1,"x":2}', /line 2, column "x": the key appears twice/],
  ['{"s":"\\ud83d"}', /line 2: .*half of a surrogate pair/],
  ['{"x":1\n{"x":2}', /line 2: invalid JSON: an object is not closed where the next starts/],
  ['{"x":1', /line 2: invalid JSON: the text ends inside an object/],
  ['{"s":"a\n{"x":2}', /line 2: invalid JSON: expected a closing quote/],
  ['{\r\n"x":1\r\n2}', /line 4: invalid JSON: expected a comma or }/],
  ['[\n{"x":1},\n{\n"x":true}]', /line 5, column "x": "true" does not fit/],
  ['[{"x":1},\n]', /line 3: invalid JSON: expected an object after the comma/],
  ['[{"x":1}\n{"x":2}]', /line 3: invalid JSON: expected a comma or ]/],
  ['[{"x":1}', /line 2: invalid JSON: the array is never closed/],
  ["[1,2]", /line 2: expected an object, since each item of the array is a row, but found "1,2]"/],
  ['[{"x":1},null]', /line 2: expected an object, since each item of the array is a row, but found "null]"/],
  [`{"s":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, /line 2: values are nested more than 60 deep/],
])("after the sample, a line like %# is refused with its cause", async (line, message) => {
  const text = `{"x":1,"s":"","o":{"a":true}}\n${line}\n`;
  await expect(readText(jsonl, text, { options: { "sample-size": "1" } })).rejects.toThrow(message);
});

test("a key past the sample can be declared or ignored", async () => {
  const read = (options: object) =>
    readText(jsonl, '{"x":1}\n{"y":2,"x":3}', { options: { "sample-size": "1", ...options } });
  expect((await read({ schema: "y INT" })).values).toEqual([
    [1n, null],
    [3n, 2n],
  ]);
  expect((await read({ "jsonl.unknown-keys": "ignore" })).values).toEqual([[1n], [3n]]);
});

test("too many keys are refused", async () => {
  const text = Array.from({ length: 20_001 }, (_, i) => `{"k${i}":1}`).join("\n");
  await expect(readText(jsonl, text)).rejects.toThrow(/line 20001: the rows have more than 20000 different keys/);
});

test("a line is accepted exactly when JSON.parse accepts it, in a wanted column or not", async () => {
  let refused = 0;
  const stray = fc.constantFrom("", ...'{}[],:"\\ 0-.eu');
  await fc.assert(
    fc.asyncProperty(fc.json({ maxDepth: 3 }), fc.nat(), stray, fc.boolean(), async (json, spot, character, wanted) => {
      const at = spot % json.length;
      const line = `{"x":${json.slice(0, at)}${character}${json.slice(at + 1)}}`;
      let valid = true;
      try {
        JSON.parse(line);
      } catch {
        valid = false;
        refused++;
      }
      const opened = await jsonl.open(fileOf(line), {
        options: { "jsonl.unknown-keys": "ignore" },
        planned: parseFields("x STRING"),
      });
      const outcome = await rowsOf(opened, { columns: wanted ? ["x"] : [] }).then(
        () => "read",
        ({ code }) => code,
      );
      expect(outcome).toBe(valid ? "read" : "CORRUPT_DATA");
    }),
    { seed: 8, numRuns: 1500 },
  );
  expect(refused).toBeGreaterThan(300);
});
