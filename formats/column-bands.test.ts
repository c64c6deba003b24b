import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { BATCH_BYTES, byteSize } from "../shared/columns/column.ts";
import { INT32, UTF8 } from "../shared/columns/types.ts";
import { columnOf, scalarsOf } from "../shared/columns/values/scalar.ts";
import { bindWhere } from "../shared/predicate/bind.ts";
import { collect } from "../shared/runtime/concurrency.ts";
import { runPython } from "../testing/python.ts";
import { BatchSpill } from "./batch-spill.ts";
import { bandsOf, readInBands } from "./column-bands.ts";
import { memoryFile, openFile, readBatches, rowsOfArrowFile } from "./testing/reading.ts";

const WRITER = `
import sys, pyarrow as pa, pyarrow.orc as orc, pyarrow.parquet as pq
def column(i):
    makers = [lambda n: n, lambda n: f"text {n}", lambda n: [n] * (n % 3), lambda n: {"a": n % 2 == 0, "b": n / 4}]
    return pa.array([None if (row + i) % 5 == 0 else makers[i % 4](row + i) for row in range(6)])
table = pa.table({f"c{i}": column(i) for i in range(5_000)})
pq.write_table(table, f"{sys.argv[1]}/parquet", row_group_size=3)
orc.write_table(table, f"{sys.argv[1]}/orc", compression="zstd", compression_block_size=65536, batch_size=8)
with pa.ipc.new_stream(f"{sys.argv[1]}/arrow", table.schema) as out: out.write_table(table)`;

const folder = mkdtempSync(join(tmpdir(), "column-bands-"));
let expected;
beforeAll(async () => {
  await runPython(["-c", WRITER, folder]);
  expected = rowsOfArrowFile(join(folder, "arrow"));
});
afterAll(() => rmSync(folder, { recursive: true }));

test.each(["parquet", "orc"])("5,000 columns of %s are read in bands, from any row", async (format) => {
  const stored = vi.spyOn(BatchSpill.prototype, "store").mockClear();
  const file = await openFile(format, memoryFile(format, readFileSync(join(folder, format)), true));
  const batches = await readBatches(file, { from: { row: 1 }, endRow: 5 });
  expect(batches.flatMap(({ rows }) => rows)).toEqual(expected.slice(1, 5));
  expect([batches[0].firstRow, batches.at(-1).next.row]).toEqual([1, 5]);
  expect(stored.mock.calls.length).toBeGreaterThan(2);
  expect(Math.max(...stored.mock.calls.map(([fields]) => fields.length))).toBeLessThan(2_000);
});

test("of 5,000 columns of Parquet, only the rows around the matches are read", async () => {
  const file = await openFile("parquet", memoryFile("parquet", readFileSync(join(folder, "parquet"))));
  const batches = await readBatches(file, { predicate: bindWhere("c1 LIKE '%2'", file.fields), dropsRows: true });
  expect([batches.flatMap(({ rows }) => rows), batches[0].firstRow]).toEqual([[expected[1]], 1]);
});

test("few columns, and many that hold little, are read side by side", () => {
  expect(bandsOf(Array(100).fill(3e6), (bytes) => [bytes])).toBeUndefined();
  expect(bandsOf(Array(1000).fill(20_000), (bytes) => [bytes])).toBeUndefined();
});

test("bands that are cut at different rows are joined into batches of bounded size, over several rounds", async () => {
  // Columns that no band holds make the first round short.
  const fields = Array(2 ** 20).fill({ name: "n", type: INT32, nullable: true });
  fields[1] = { name: "s", type: UTF8, nullable: true };
  const textOf = (row) => Buffer.alloc(row % 50 > 44 ? 700_000 : 10, `${row} `);
  const rounds = [];
  async function* readBand(band, start, end) {
    if (band.start === 0) rounds.push([start, end]);
    for (let firstRow = start, step = 7 + 4 * band.start; firstRow < end; firstRow += step) {
      const rows = Array.from({ length: Math.min(step, end - firstRow) }, (_, i) => firstRow + i);
      const column = band.start === 0 ? columnOf(INT32, rows.map(BigInt)) : columnOf(UTF8, rows.map(textOf));
      yield { batch: { rowCount: rows.length, columns: [column] }, firstRow };
    }
  }
  const bands = [0, 1].map((start) => ({ start, end: start + 1 }));
  async function* rowsRead() {
    for await (const { batch, firstRow } of readInBands(fields, bands, readBand, { start: 5, end: 250 })) {
      expect(byteSize(batch.columns)).toBeLessThan(1.1 * BATCH_BYTES);
      const [numbers, texts] = batch.columns.map((column) => scalarsOf(column));
      yield* numbers.map((number, i) => [firstRow + i, Number(number), textOf(firstRow + i).equals(texts[i])]);
    }
  }
  expect(await collect(rowsRead())).toEqual(Array.from({ length: 245 }, (_, i) => [i + 5, i + 5, true]));
  expect(rounds).toEqual([
    [5, 69],
    [69, 197],
    [197, 250],
  ]);
});
