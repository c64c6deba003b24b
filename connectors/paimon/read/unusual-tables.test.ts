// e2e/paimon/answers.test.ts compares these tables with Java's reads. Here are the refusals, and where trawl differs.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inMemory } from "../../../shared/storage/in-memory.ts";
import { cases, copyOf, editJson, failure, readJson, scan, table } from "../testing/tables.ts";
import { union32 } from "./engines/bitmaps/rbm32.ts";
import { union64 } from "./engines/bitmaps/rbm64.ts";
import { CsvRows } from "./text/csv-rows.ts";
import { linesOf } from "./text/lines.ts";

function retype(root, column, type) {
  const path = join(root, "schema/schema-0");
  editJson(path, { fields: readJson(path).fields.map((it) => (it.name === column ? { ...it, type } : it)) });
}

describe("a table that was migrated from Hive", () => {
  test("has ORC columns without names read by their places", async () => {
    const rows = await scan(table("migrated-orc-positional"), { columns: ["id", "city", "until", "grade"] });
    expect(rows).toEqual(["4 Tromsø 253402300799999 A", "5  -14182940000 B", "6 Bergen  "]);
  });

  test.each([
    ["grade", "STRING NOT NULL", /000001_0.parquet lacks the VARCHAR column grade/],
    ["until", "BOOLEAN", /stores the BOOLEAN column until that schema 0 gives it as TIMESTAMP/],
  ])("is refused for the true cause if %s is %s", async (column, type, message) => {
    const root = copyOf("migrated-parquet");
    retype(root, column, type);
    await expect(scan(root)).rejects.toMatchObject(failure("CORRUPT_DATA", message));
  });
});

test("a file that is not of its format is refused with no advice that a table would reject", async () => {
  const root = copyOf("migrated-orc");
  const path = join(root, "bucket-0/000000_0.orc");
  writeFileSync(path, readFileSync(path).fill(0));
  await expect(scan(root)).rejects.toMatchObject(failure("CORRUPT_DATA", /is not an ORC file, or is cut\.$/));
});

describe.each(["parquet", "orc", "json"])("a timestamp in %s that nanoseconds do not reach", (format) => {
  const root = table(`far-nanoseconds-${format}`);
  const refusal = (column) => failure("LIMIT_EXCEEDED", new RegExp(`column ${column} .* -o timestamp-unit=us`));

  test.each([
    [{}, "until"],
    [{ where: "k = 4" }, "list"],
    [{ where: "until > TIMESTAMP '2100-01-01 00:00:00'", columns: ["k"] }, "until"],
    [{ where: "until = TIMESTAMP '9999-12-31 23:59:59.999999'", columns: ["k"] }, "until"],
    [
      { options: { "incremental-between": "1,2", "incremental-between-scan-mode": "net" }, columns: ["until"] },
      "(until|list)",
    ],
  ])("fails a read with %j, unless it is in microseconds", async (request, column) => {
    await expect(scan(root, request)).rejects.toMatchObject(refusal(column));
    expect(await scan(root, { ...request, options: { ...request.options, "timestamp-unit": "us" } })).not.toEqual([]);
  });

  test("does no harm in a column that is not read", async () => {
    expect(await scan(root, { columns: ["k"] })).toEqual(["1", "2", "3", "4"]);
  });
});

describe("text", () => {
  const lines = async (text, delimiter) => {
    const all = [];
    for await (const some of linesOf(inMemory("/t.csv", Buffer.from(text)), delimiter)) all.push(...some);
    return all;
  };

  test.each([0, 1, 2, 3])("has its delimiter found %i bytes before the end of a read", async (before) => {
    const long = "x".repeat(2 * 1024 * 1024 - before);
    expect(await lines(`${long}|||é|||b`, "|||")).toEqual([long, "é", "b"]);
  });

  test("keeps a line end inside quotes, where Java's reader breaks the row", () => {
    const rows = new CsvRows({}, "/t.csv");
    expect(['1,"a', "", 'b\\"",,""'].map((line) => rows.take(line))).toEqual([
      undefined,
      undefined,
      ["1", 'a\n\nb"', null, ""],
    ]);
  });

  test.each(["json-keyed", "json-append", "json-snappy", "csv-keyed", "csv-append"])(
    "of %s is refused if damaged",
    async (name) => {
      const root = copyOf(name);
      const path = join(root, "bucket-0", readdirSync(join(root, "bucket-0"))[0]);
      const bytes = readFileSync(path);
      writeFileSync(path, bytes.fill(0xff, bytes.length >> 1, (bytes.length >> 1) + 20));
      await expect(scan(root)).rejects.toMatchObject(failure("CORRUPT_DATA", /bucket-0\/data-/));
    },
  );
});

test.each([
  ["narrow", union32],
  ["wide", union64],
])("a %s bitmap that is cut or changed gives a bitmap or a RangeError", (column, union) => {
  const { columns, rows } = cases.find((it) => it.table === "bitmaps").expect;
  const cells = rows.map((row) => row[columns.indexOf(column)]).filter((cell) => cell?.startsWith("0x"));
  expect(cells.length).toBeGreaterThan(3);
  for (const whole of cells.map((cell) => Buffer.from(cell.slice(2), "hex"))) {
    expect(() => union(whole, whole.subarray(0, whole.length >> 2))).toThrow(RangeError);
    for (let at = 0; at < Math.min(whole.length, 60); at++) {
      try {
        union(whole, whole.with(at, whole[at] ^ 0x85));
      } catch (thrown) {
        expect(thrown).toBeInstanceOf(RangeError);
      }
    }
  }
});
