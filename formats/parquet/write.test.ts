import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { BatchBuilder } from "../../shared/columns/builder.ts";
import { anyType, cellOfType, FLAT_TYPES, utf8 } from "../../shared/columns/testing/arbitraries.ts";
import { FLOAT64, field, INT32, INT64, UTF8 } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { runPython } from "../../testing/python.ts";
import { rowsOfBatch, rowsOfIpc } from "../../testing/rows.ts";
import { openParquetWriter } from "./write.ts";

const folder = mkdtempSync(join(tmpdir(), "trawl-parquet-write-"));
afterAll(() => rmSync(folder, { recursive: true }));

const batchOf = (fields, cells) => ({
  rowCount: cells[0].length,
  columns: fields.map(({ type }, i) => columnOf(type, cells[i])),
});

async function write(name, fields, batch, { step = 7, ...settings } = {}) {
  const parts = [];
  const writer = await openParquetWriter(fields, { write: async (bytes) => void parts.push(bytes) }, settings);
  for (let start = 0; start < batch.rowCount; start += step) {
    const piece = new BatchBuilder(fields);
    piece.appendRange(batch, start, Math.min(start + step, batch.rowCount));
    await writer.write(piece.finish());
  }
  await writer.finish();
  const bytes = Buffer.concat(parts);
  expect(writer.size).toBe(bytes.length);
  writeFileSync(join(folder, `${name}.parquet`), bytes);
}

test("pyarrow reads back every type, nesting, encoding and codec, and agrees with the statistics", async () => {
  const expected = {};
  const add = async (name, fields, cells, settings) => {
    const batch = batchOf(fields, cells);
    await write(name, fields, batch, settings);
    expected[name] = rowsOfBatch(fields, batch);
  };
  // pyarrow reads seconds as milliseconds, and cannot read a null in the place of a fixed list.
  const isKept = (type) => !/"unit":"s"|"fields":\[\]|fixedList/.test(JSON.stringify(type));
  const types = [...FLAT_TYPES, ...fc.sample(anyType, { seed: 7, numRuns: 150 })].filter(isKept);
  const fields = types.map((type, i) => field(`c${i}`, type));
  const cells = types.map((type, seed) => fc.sample(cellOfType(type), { seed, numRuns: 30 }));
  await add("plain", fields, cells, { compression: "none" });
  const repeated = cells.map((column) => column.flatMap((cell, i) => Array(1 + (i % 3) * 5).fill(cell)));
  await add("dictionary", fields, repeated, { compression: "snappy" });
  await add(
    "empty",
    fields,
    cells.map(() => []),
    {},
  );

  const instants = [-(2n ** 63n) + 10n ** 14n, -86_400_000_000_001n, -1n, 0n, 86_399_999_999_999n, 2n ** 63n - 1n];
  await add("int96", [field("at", { kind: "timestamp", unit: "ns" })], [instants], {
    int96: true,
    compression: "gzip",
  });
  const vector = { kind: "fixedList", item: { ...field("item", INT32, false), id: 8 }, size: 2 };
  await add(
    "vector",
    [{ ...field("v", vector, false), id: 7 }],
    [
      [
        [1n, 2n],
        [3n, 4n],
      ],
    ],
    {},
  );

  const rows = Array.from({ length: 50_000 }, (_, row) => row);
  const long = [
    rows.map((row) => BigInt(row < 25_000 ? row % 1000 : row * 3)),
    rows.map((row) => (row < 21_000 ? null : utf8(`${row % 5}`))),
    rows.map((row) => utf8(row === 49_999 ? "z".repeat(300) : "")),
  ];
  await add("long", [field("outgrows", INT64, false), field("late", UTF8), field("text", UTF8)], long, { step: 7000 });

  // Strings that differ in one byte or only in length, pages with and without nulls, and numbers that are all new.
  const alike = (row) => `${"\0".repeat(row % 70)}${row % 3 ? "" : "x"}${"\0".repeat(row % 11)}`;
  const shapes = [
    [UTF8, (row) => utf8(alike(row))],
    [{ kind: "fixedBinary", width: 40 }, (row) => utf8(alike(row).padEnd(40).slice(0, 40))],
    [{ kind: "decimal", precision: 38, scale: 0 }, (row) => (BigInt(row % 7) << 64n) + BigInt(row % 5)],
    [{ kind: "decimal", precision: 18, scale: 2 }, (row) => BigInt(((row * 7919) % 1_000_003) - 9)],
    [INT64, (row) => (row % 30_000 === 9999 ? null : BigInt(-row))],
    [FLOAT64, (row) => ((row * 7919) % 100_003) / -7 - 1],
  ];
  await add(
    "shapes",
    shapes.map(([type], i) => field(`c${i}`, type)),
    shapes.map(([, cell]) => rows.map(cell)),
    { step: 7000 },
  );

  const report = JSON.parse(await runPython([join(import.meta.dirname, "testing/read_written.py"), folder]));
  for (const [name, rows] of Object.entries(expected)) {
    const text = (value) =>
      JSON.stringify(value, (_, cell) => (typeof cell === "object" ? cell : Object.is(cell, -0) ? "-0" : `${cell}`));
    expect(rowsOfIpc(readFileSync(join(folder, `${name}.arrow`))).map(text), name).toEqual(rows.map(text));
  }
  expect(report.wrongStatistics).toEqual([]);
  expect(report.checkedBounds).toBeGreaterThan(60);
  expect(report.vectorIds).toEqual(["7", "8"]);
  expect(report.longEncodings).toContain("RLE_DICTIONARY");
});

test.each([
  ["a null in a NOT NULL column", field("id", INT64, false), [null], /"id" is NOT NULL/],
  ["a decimal beyond its type", field("d", { kind: "decimal", precision: 5, scale: 0 }), [2n ** 40n], /more digits/],
  [
    "a wide decimal beyond its type",
    field("d", { kind: "decimal", precision: 20, scale: 0 }),
    [2n ** 71n],
    /more digits/,
  ],
  ["a struct with no fields", field("s", { kind: "struct", fields: [] }), [[]], /cannot hold "s"/],
])("refuses %s", async (_, column, cells, message) => {
  await expect(write("refused", [column], batchOf([column], [cells]))).rejects.toThrow(message);
});
