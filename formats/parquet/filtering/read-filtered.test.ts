import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BATCH_BYTES, bufferOf, byteSize, isValid, viewAs } from "../../../shared/columns/column.ts";
import { scalarAt } from "../../../shared/columns/values/scalar.ts";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { scratchFolder } from "../../../testing/processes.ts";
import { runPython } from "../../../testing/python.ts";
import { checkLayout } from "../../testing/arrow-layout.ts";
import { bytesRead, memoryFile, openFile, readBatches } from "../../testing/reading.ts";

const ROWS = 200_000;
const folder = scratchFolder();
beforeAll(() => runPython([join(import.meta.dirname, "../testing/write_patterned.py"), folder]));

const bytesOf = (name) => readFileSync(join(folder, `${name}.parquet`));
const scattered = (row) => (row % 11 === 0 ? undefined : (row * 7919) % 1000);
const text = (row) => (row % 13 === 0 ? undefined : row + "x".repeat(row % 40));

async function open(name, remote = false, bytes = bytesOf(name)) {
  const input = memoryFile(name, bytes, remote);
  const file = await openFile("parquet", input);
  input.reads.length = 0;
  const request = (where, more?) => ({
    columns: file.fields.map(({ name }) => name),
    predicate: bindWhere(where, file.fields),
    dropsRows: true,
    ...more,
  });
  return { input, file, request };
}

/** The positions of a batch's rows, each of which must have the values of that position. */
function checkedRows(fields, { batch, firstRow, rowOffsets }) {
  if (batch.rowCount > 0) checkLayout(fields, batch);
  const [rows, numbers, texts, lists, flags] = batch.columns;
  const [rowValues, numberValues, items] = [rows, numbers, lists.children[0]].map(({ values }) =>
    viewAs(Int32Array, values),
  );
  const textValues = bufferOf(texts.values);
  return Array.from({ length: batch.rowCount }, (_, i) => {
    const row = firstRow + (rowOffsets?.[i] ?? i);
    const [first, end] = [lists.offsets[i], lists.offsets[i + 1]];
    const isRight =
      rowValues[i] === row &&
      (isValid(numbers, i) ? numberValues[i] : undefined) === scattered(row) &&
      (isValid(texts, i) ? textValues.toString("latin1", texts.offsets[i], texts.offsets[i + 1]) : undefined) ===
        text(row) &&
      isValid(lists, i) === (row % 8 !== 0) &&
      end - first === (row % 50_000 === 7 ? 20_000 : row % 4) &&
      (first === end || (items[first] === row && items[end - 1] === row)) &&
      scalarAt(flags, i) === (row % 5 === 0 ? null : row % 3 === 0);
    if (!isRight) throw new Error(`Row ${row} is wrong.`);
    return row;
  });
}

describe.each([
  ["indexed", false],
  ["indexed", true],
  ["delta", false],
  ["small-groups", true],
])("%s (remote: %s)", (name, remote) => {
  test.each([
    ["scattered < 10", (row) => scattered(row) < 10],
    [
      "scattered = 433 OR scattered IS NULL AND row > 199000",
      (row) => scattered(row) === 433 || (row % 11 === 0 && row > 199_000),
    ],
    [
      "scattered > 50 AND flag IS NOT NULL AND text LIKE '%xx'",
      (row) => scattered(row) > 50 && row % 5 > 0 && text(row)?.endsWith("xx"),
    ],
    [
      "row IN (7, 8, 2999, 3000, 50006, 100007, 149999, 150000, 199999)",
      (row) => [7, 8, 2999, 3000, 50_006, 100_007, 149_999, 150_000, 199_999].includes(row),
    ],
    ["items IS NOT NULL AND row >= 70000 AND row <> 140001", (row) => row % 8 > 0 && row >= 70_000 && row !== 140_001],
  ])("gives the rows where %s, and others only once most have passed, also when resumed", async (where, passes) => {
    const { file, request } = await open(name, remote);
    const found = [];
    // It stops after one batch, then after two more, and so on.
    for (let from, stride = 1, taken = 0; taken === stride - 1; stride++) {
      taken = 0;
      for await (const rows of file.read(request(where, { from }))) {
        found.push(checkedRows(file.fields, rows));
        from = rows.next;
        if (++taken === stride) break;
      }
    }
    const wanted = Array.from({ length: ROWS }, (_, row) => row).filter(passes);
    expect(found.flat().filter(passes).join() === wanted.join()).toBe(true);
    const firstOther = found.flat().findIndex((row) => !passes(row));
    if (wanted.length < ROWS / 2) expect(firstOther).toBe(-1);
    else expect(firstOther).toBeGreaterThan(16_384);
  });
});

test.each(["row = 100001", "text = '100001x'"])("%s fetches one page of each other column", async (where) => {
  const { input, file, request } = await open("indexed", true);
  const batches = await readBatches(file, request(where, { columns: ["row", "text", "items", "flag"] }));
  expect(batches.flatMap(({ positions }) => positions)).toEqual([100_001]);
  const dictionaries = await open("indexed", true);
  await readBatches(dictionaries.file, { columns: ["row", "text", "items", "flag"], endRow: 1 });
  expect(bytesRead(input) - bytesRead(dictionaries.input)).toBeLessThan(input.size / 8);
});

test("where a dictionary has no match, no page of any column is opened, and progress shows", async () => {
  const bytes = bytesOf("gapped");
  // The checksum of a page of the tested column then fails.
  bytes.fill(0xaa, 5000, 5010);
  const { input, file, request } = await open("gapped", true, bytes);
  const batches = await readBatches(file, request("even = 51"));
  expect(batches.map(({ rows, next }) => [rows.length, next.row])).toEqual([
    [0, 2 ** 20],
    [0, 2 ** 21],
    [0, 2_500_000],
  ]);
  expect(bytesRead(input)).toBeLessThan(input.size / 4);
  await expect(readBatches(file, request("even = 50"))).rejects.toThrow(/"even", a page's checksum/);
});

test("batches stay small when both the tested and the other values are long", async () => {
  const { file, request } = await open("long-values");
  let rows = 0;
  for await (const { batch } of file.read(request("left LIKE 'a%' AND row <> 5"))) {
    expect(byteSize(batch.columns)).toBeLessThan(2 * BATCH_BYTES);
    rows += batch.rowCount;
  }
  expect(rows).toBe(299);
});
