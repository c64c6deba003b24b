import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { decodeSchema, encodeSchema } from "../../shared/columns/ipc/messages.ts";
import { formatType } from "../../shared/columns/schema/format-type.ts";
import { anyType, cellOfType, FLAT_TYPES } from "../../shared/columns/testing/arbitraries.ts";
import { field, INT32, OBJECT_ID, sameType, UUID } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { bindWhere } from "../../shared/predicate/bind.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { rowsOfBatch } from "../../testing/rows.ts";
import { memoryFile, openFile, openPath, readBatches, readRows } from "../testing/reading.ts";
import { AS_STORED } from "../writer-metadata.ts";
import { encodeParquet } from "./write.ts";

const SCRIPT = join(import.meta.dirname, "testing/annotated.py");
const folder = scratchFolder();
const pathOf = (name) => join(folder, `${name}.parquet`);
const open = (name, how?) => openPath("parquet", pathOf(name), how);
const typesOf = async (name) => (await open(name)).fields.map(({ type }) => type);
const valuesOf = async (name, column, how?) => (await readRows(await open(name, how))).map((row) => row[column]);
const describeFiles = async (...names) => JSON.parse(await runPython([SCRIPT, "describe", ...names.map(pathOf)]));
const micros = (text) => BigInt(Date.parse(`${text}Z`)) * 1000n;
const days = (text) => micros(`${text}T00:00:00`) / 86_400_000_000n;

async function rowsKept(name, where) {
  const file = await open(name);
  return readRows(file, { predicate: bindWhere(where, file.fields) });
}

async function encode(fields, batches) {
  const parts = [];
  for await (const part of encodeParquet(fields, batches)) parts.push(part);
  return Buffer.concat(parts);
}

function encodeCells(fields, cells) {
  const columns = fields.map(({ type }, i) => columnOf(type, cells[i]));
  return encode(fields, [{ rowCount: cells[0].length, columns }]);
}

/** As `scan --out` does, through an Arrow schema. */
async function copy(name) {
  const file = await open(name);
  async function* batches() {
    for await (const { batch } of file.read({ columns: file.fields.map((column) => column.name) })) yield batch;
  }
  writeFileSync(pathOf(`${name}-copy`), await encode(decodeSchema(encodeSchema(file.fields)), batches()));
}

beforeAll(() => runPython([SCRIPT, "write", folder]));

describe("annotations", () => {
  const NAMES = ["scalars", "variant", "geometry", "geoparquet"];
  const read = {};

  beforeAll(async () => {
    for (const name of NAMES) await copy(name);
    const described = await describeFiles(...NAMES.flatMap((name) => [name, `${name}-copy`]));
    for (const [i, name] of NAMES.entries()) read[name] = described.slice(2 * i, 2 * i + 2);
  });

  test.each([
    ["scalars", /UUID\[\].*JSON/],
    ["variant", /VARIANT/],
    ["geometry", /GEOMETRY.*\[\]/],
    ["geoparquet", /GEOMETRY/],
  ])("pyarrow and DuckDB read a copy of %s as they read the original", (name, types) => {
    const [original, copied] = read[name];
    expect(original.duckdb).toMatch(types);
    expect(copied.duckdb).toEqual(original.duckdb);
    // pyarrow shows a variant's stored parts, and only the original is shredded.
    if (name !== "variant") expect(copied.pyarrow).toEqual(original.pyarrow);
  });

  test("a copy has the reference systems and edges of the original", () => {
    const [original, copied] = read.geometry;
    expect(original.logical.map((type) => type.Type)).toEqual(["Geometry", "Geometry", "Geography", "Geometry"]);
    expect(copied.logical).toEqual(original.logical);
  });

  test("a copy of a GeoParquet file is one too", () => {
    const [original, copied] = read.geoparquet;
    expect(copied.geo).toEqual(original.geo);
  });

  test.each(["scalars", "geoparquet"])("Polars reads a copy of %s", (name) => {
    expect(read[name][1].polars).toMatch(/^\[\(b/);
  });

  test.each(NAMES)("trawl reads the types of %s from its copy", async (name) => {
    expect(await typesOf(`${name}-copy`)).toEqual(await typesOf(name));
  });

  test("an ObjectId is known by the embedded schema", async () => {
    await copy("object-id");
    expect([await typesOf("object-id"), await typesOf("object-id-copy")]).toEqual([[OBJECT_ID], [OBJECT_ID]]);
  });

  test("the bounds of UUIDs compare as unsigned bytes", async () => {
    const file = await open("uuids");
    const value = Buffer.concat([Buffer.of(0x80)], 16);
    const predicate = { kind: "compare", column: { path: ["id"], type: UUID }, op: ">=", value };
    expect((await readRows(file, { predicate })).map(({ id }) => id.slice(0, 4))).toEqual(["0x80", "0xff"]);
  });
});

describe("the embedded Arrow schema", () => {
  test("gives pyarrow's durations, zones and fixed sizes at any depth", async () => {
    expect(await typesOf("pyarrow")).toMatchObject([
      { kind: "duration", unit: "s" },
      { kind: "timestamp", unit: "ns", zone: "+05:30" },
      { item: { type: { fields: [{ type: { value: { type: { kind: "duration", unit: "ms" } } } }] } } },
      { kind: "fixedList", size: 2, item: { type: { zone: "Europe/Oslo" } } },
    ]);
    expect((await readRows(await open("pyarrow")))[0]).toEqual({
      wait: 1n,
      at: 1n,
      deep: [{ m: [["k", 7n]] }],
      pair: [1n, 2n],
    });
  });

  test("gives Polars' durations and zones", async () => {
    const types = [{ kind: "utf8" }, { item: { type: { kind: "duration", unit: "us" } } }, { zone: "Asia/Tokyo" }];
    expect(await typesOf("polars")).toMatchObject(types);
  });

  test("gives the times that arrow-rs stores as plain integers", async () => {
    expect((await typesOf("arrow-rs")).map(formatType)).toEqual(["TIMESTAMPTZ(0)", "TIME(0)", "TIMESTAMP(3)"]);
    expect(await readRows(await open("arrow-rs"))).toEqual([{ at: 5n, time: 6n, day: 86_400_000n }]);
  });

  test("leaves the statistics of a duration in use", async () => {
    expect((await rowsKept("pyarrow", "wait > 60")).map(({ wait }) => wait)).toEqual([90n]);
  });

  test("changes no type that it contradicts", async () => {
    const stored = await open("contradicted", { options: AS_STORED });
    expect((await open("contradicted")).fields).toEqual(stored.fields);
  });

  test("fails on a list of another size, with a way out that works", async () => {
    await expect(valuesOf("ragged", "v")).rejects.toThrow(/"v", a list does not have 2 items.*writer-metadata=ignore/);
    expect(await valuesOf("ragged", "v", { options: { "writer-metadata": "ignore" } })).toEqual([[1n, 2n], [3n]]);
  });

  test("never changes a stored number when it is damaged", async () => {
    const bytes = readFileSync(pathOf("pyarrow"));
    const [text] = /\/{5}[\w+/=]{100,}/.exec(bytes.toString("latin1"));
    const expected = await readRows(await open("pyarrow"));
    const schema = Buffer.from(text, "base64");
    for (let at = 0; at < schema.length; at += 3) {
      const damaged = Buffer.from(schema).fill(at % 2 === 0 ? 0xf4 : 3, at, at + 1);
      const copied = Buffer.from(bytes);
      copied.write(damaged.toString("base64"), bytes.indexOf(text), "latin1");
      const rows = await readRows(await openFile("parquet", memoryFile("damaged", copied))).catch(String);
      if (typeof rows === "string") expect(rows).toMatch(/a list does not have/);
      else expect(rows).toEqual(expected);
    }
  });
});

describe("trawl's own files", () => {
  const reopen = (bytes) => openFile("parquet", memoryFile("own.parquet", bytes));

  test("give back every type and value", async () => {
    const all = [...FLAT_TYPES, ...fc.sample(anyType, { seed: 11, numRuns: 150 })];
    const types = all.filter((type) => !/"fields":\[\]|"size":0/.test(JSON.stringify(type)));
    // Milliseconds reach less far than seconds.
    const near = (cell) => (Array.isArray(cell) ? cell.map(near) : typeof cell === "bigint" ? cell % 86_400n : cell);
    const fields = types.map((type, i) => field(`c${i}`, type));
    const cells = types.map((type, seed) => {
      const sample = fc.sample(cellOfType(type), { seed, numRuns: 30 });
      return JSON.stringify(type).includes('"unit":"s"') ? sample.map(near) : sample;
    });
    const file = await reopen(await encodeCells(fields, cells));
    expect(types.filter((type, i) => !sameType(type, file.fields[i].type))).toEqual([]);
    const columns = types.map((type, i) => columnOf(type, cells[i]));
    expect(await readRows(file)).toEqual(rowsOfBatch(fields, { rowCount: 30, columns }));
  });

  test("give back a required vector under a null struct", async () => {
    const vector = { kind: "fixedList", item: field("item", INT32, false), size: 2 };
    const type = { kind: "struct", fields: [field("v", vector, false)] };
    const file = await reopen(await encodeCells([field("s", type)], [[null, [[1n, 2n]]]]));
    expect(await readRows(file)).toEqual([{ s: null }, { s: { v: [1n, 2n] } }]);
  });

  test("hold seconds that others read rightly, and bounds in seconds", async () => {
    const fields = [field("at", { kind: "timestamp", unit: "s" }), field("time", { kind: "time", unit: "s" })];
    writeFileSync(pathOf("seconds"), await encodeCells(fields, [[-61n], [62n]]));
    const [{ pyarrow, polars }] = await describeFiles("seconds");
    for (const text of [pyarrow, polars]) expect(text).toMatch(/\(1969, 12, 31, 23, 58, 59\).*time\(0, 1, 2\)/);
    expect(await rowsKept("seconds", "at = TIMESTAMP '1969-12-31 23:58:59'")).toEqual([{ at: -61n, time: 62n }]);
    expect(await rowsKept("seconds", "at < TIMESTAMP '1969-12-31 23:58:59'")).toEqual([]);
  });

  test("give back the farthest seconds exactly", async () => {
    const far = [-9_223_372_036_854_775n, 9_223_372_036_854_775n];
    const bytes = await encodeCells([field("at", { kind: "timestamp", unit: "s" })], [far]);
    expect((await readRows(await reopen(bytes))).map(({ at }) => at)).toEqual(far);
  });

  test("come in small batches where long vectors are null", async () => {
    const vector = { kind: "fixedList", item: field("item", INT32), size: 4096 };
    const file = await reopen(await encodeCells([field("v", vector)], [Array(300).fill(null)]));
    expect((await readBatches(file)).map(({ rows }) => rows.length)).toEqual([96, 96, 96, 12]);
  });
});

test("fastparquet's timedelta is refused until its unit is stated", async () => {
  await expect(valuesOf("fastparquet", "delay")).rejects.toThrow("-o parquet.timedelta-unit=us");
});

test.each([
  ["fastparquet", "us", 3n * 86_400_000_000n],
  ["fastparquet-seconds", "s", 60n],
])("the timedelta of %s is a duration in the stated unit", async (name, unit, ticks) => {
  const how = { options: { "parquet.timedelta-unit": unit } };
  expect((await open(name, how)).fields[0].type).toEqual({ kind: "duration", unit });
  expect(await valuesOf(name, "delay", how)).toEqual([ticks]);
});

test("Spark's interval of days and seconds is a duration", async () => {
  expect(await typesOf("interval")).toMatchObject([{ item: { type: { kind: "duration" } } }, { kind: "int" }]);
});

test.each([
  ["late-time", "time = TIME '10:00:00'"],
  ["wide-decimal", "d = 1"],
])("bounds outside their type skip no rows of %s", async (name, where) => {
  expect(await rowsKept(name, where)).toHaveLength(1);
});

describe("the hybrid calendar", () => {
  const MEANT = ["0001-01-01", "1500-06-15", "1970-01-01"].map(days);
  const STORED = ["0000-12-30", "1500-06-25", "1970-01-01"].map(days);

  test.each([
    ["legacy", MEANT],
    ["spark-2.3", MEANT],
    ["spark-2.4", MEANT],
    ["hive", MEANT],
    ["spark-3.0", STORED],
    ["spark-3.5", STORED],
    ["hive-proleptic", STORED],
  ])("the dates of %s are those that it meant, nested ones too", async (name, expected) => {
    expect(await valuesOf(name, "day")).toEqual(expected);
    expect((await valuesOf(name, "days")).flat()).toEqual(expected);
  });

  // Shanghai's mean time was 8:05:43 ahead of UTC.
  test.each([
    ["legacy", ["1500-06-14T15:54:17", "1849-12-31T15:54:17"]],
    ["spark-2.4", ["1500-06-14T16:00:00", "1849-12-31T16:00:00"]],
    ["spark-3.5", ["1500-06-24T16:00:00", "1849-12-31T16:00:00"]],
  ])("the instants of %s keep the writer's clock", async (name, expected) => {
    expect(await valuesOf(name, "at")).toEqual([...expected, "2024-01-01T00:00:00"].map(micros));
  });

  test("a timestamp with no zone is left alone", async () => {
    expect((await valuesOf("legacy", "clock"))[0]).toBe(micros("1500-06-24T16:00:00"));
  });

  test.each([
    ["legacy", "1849-12-31T15:54:17", "2024-01-01T00:00:00"],
    ["spark-3.0", "1849-12-31T15:54:17", "2024-01-01T00:00:00"],
    ["spark-3.5", "1849-12-31T16:00:00", "2024-01-01T00:00:00"],
    ["hive", "1850-01-01T00:00:00", "2024-01-01T08:00:00"],
    ["hive-proleptic", "1850-01-01T00:05:43", "2024-01-01T08:00:00"],
  ])("the INT96 times of %s follow its zone", async (name, ...expected) => {
    const ticksInAMicro = name.startsWith("hive") ? 1000n : 1n;
    expect(await valuesOf(`${name}-int96`, "at")).toEqual(expected.map((text) => micros(text) * ticksInAMicro));
  });

  test.each([
    ["day < DATE '0001-01-01'", 0],
    ["day = DATE '0001-01-01'", 3],
    ["at = TIMESTAMP '1500-06-14 15:54:17'", 3],
    ["at < TIMESTAMP '1500-06-01 00:00:00'", 0],
  ])("statistics keep, for %s, %i rows", async (where, count) => {
    expect(await rowsKept("legacy", where)).toHaveLength(count);
  });

  test("the page index finds the page of a date", async () => {
    const rows = await rowsKept("pages", "day = DATE '0003-09-27'"); // The last row of the first page.
    expect([rows.length, rows.at(-1).day]).toEqual([1000, days("0003-09-27")]);
  });

  test("a table format's files are read as stored", async () => {
    expect(await valuesOf("legacy", "day", { options: AS_STORED })).toEqual(STORED);
  });
});
