// What `Format` promises, held against every format.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BATCH_BYTES, byteSize } from "../shared/columns/column.ts";
import { bindWhere } from "../shared/predicate/bind.ts";
import { ALWAYS } from "../shared/predicate/predicate.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import type { Row } from "../testing/rows.ts";
import type { FormatFile } from "./format.ts";
import { FORMAT_NAMES } from "./registry.ts";
import { memoryFile, openFile, readBatches, readRows, rowsOfArrowFile } from "./testing/reading.ts";
import { formatOf, writeSamples } from "./testing/samples.ts";

const FLAT = ["id", "name", "note", "score", "flag"];
const NESTED = [...FLAT, "tags", "place"];
const SAMPLES = [
  { name: "zstd.parquet", columns: NESTED, splits: true, prunes: true, remote: true },
  { name: "v2.parquet", columns: NESTED, splits: true, prunes: true },
  { name: "zstd.orc", columns: NESTED, splits: true, prunes: true },
  { name: "v11.orc", columns: NESTED, splits: true, prunes: true, remote: true },
  { name: "snappy.avro", columns: NESTED, splits: true },
  { name: "plain.avro", columns: NESTED, splits: true, remote: true },
  { name: "file.arrow", columns: NESTED, splits: true, remote: true },
  ...(process.env.TRAWL_LONG_TESTS
    ? [
        { name: "views.arrow", columns: NESTED, splits: true },
        { name: "quoted.csv.bz2", columns: FLAT },
      ]
    : []),
  { name: "array.jsonl.xz", columns: NESTED },
  { name: "quoted.csv", columns: FLAT },
  { name: "unquoted.csv", columns: ["id", "note", "score", "flag"], remote: true },
  { name: "quoted.csv.gz", columns: FLAT },
  { name: "plain.jsonl", columns: NESTED, splits: true, remote: true },
  { name: "plain.jsonl.zst", columns: NESTED },
];

const FILTERS: [string, (row: Row) => boolean][] = [
  ["id = 1234", ({ id }) => id === 1234n],
  ["id < 100 OR id >= 2999", ({ id }) => Number(id) < 100 || id === 2999n],
  ["id BETWEEN 999 AND 1000", ({ id }) => id === 999n || id === 1000n],
  ["score > 2900.5", ({ score }) => Number(score) > 2900.5],
  ["score IS NULL AND id > 1500", ({ score, id }) => score === null && Number(id) > 1500],
  ["note LIKE 'n21%'", ({ note }) => String(note).startsWith("n21")],
  ["note >= 'n2159y'", ({ note }) => String(note) >= "n2159y"],
  ["NOT flag", ({ flag }) => flag === false],
];

let folder: string;
let table: Row[];

beforeAll(async () => {
  folder = await writeSamples("contract");
  table = rowsOfArrowFile(join(folder, "expected.arrow"));
});

function pick(rows: Row[], columns: string[]): Row[] {
  return rows.map((row) => Object.fromEntries(columns.map((name) => [name, row[name]])));
}

test("every format has a sample", () => {
  expect(new Set(SAMPLES.map(({ name }) => formatOf(name)))).toEqual(new Set(FORMAT_NAMES));
});

describe.each(SAMPLES)("$name", ({ name, columns, splits, prunes, remote }) => {
  const few = columns.includes("tags") ? ["tags", "id"] : ["score", "id"];
  let bytes: Uint8Array;
  let file: FormatFile;
  let expected: Row[];

  beforeAll(async () => {
    bytes = readFileSync(join(folder, name));
    file = await openFile(formatOf(name), memoryFile(name, bytes, remote));
    expected = pick(table, columns);
  });

  test("gives the writer's rows in order, and numbers them", async () => {
    expect(file.fields.map((field) => field.name)).toEqual(columns);
    let row = 0;
    for (const { rows, firstRow, next } of await readBatches(file)) {
      expect([firstRow, next.row]).toEqual([row, row + rows.length]);
      expect(rows).toEqual(expected.slice(row, next.row));
      row = next.row;
    }
    expect(row).toBe(expected.length);
  });

  test("gives the same rows when opened with the planned fields", async () => {
    const again = await openFile(formatOf(name), memoryFile(name, bytes, !remote), { planned: file.fields });
    expect(again.fields).toEqual(file.fields);
    expect(await readRows(again, { columns: few })).toEqual(pick(table, few));
  });

  test("gives the columns asked for, in that order", async () => {
    const wanted = columns.filter((column) => column !== "note").reverse();
    const rows = await readRows(file, { columns: wanted });
    expect(Object.keys(rows[0])).toEqual(wanted);
    expect(rows).toEqual(pick(table, wanted));
  });

  test("counts rows with no columns", async () => {
    expect(await readRows(file, { columns: [] })).toHaveLength(table.length);
    expect(await readRows(file, { columns: [], from: { row: 10 }, endRow: 2500 })).toHaveLength(2490);
  });

  test("keeps batches near their size when rows suddenly grow, and does not make them tiny", async () => {
    const sizes = [];
    for await (const { batch } of file.read({ columns })) sizes.push(byteSize(batch.columns));
    expect(Math.max(...sizes)).toBeLessThan(4 * BATCH_BYTES);
    expect(sizes.length).toBeLessThan(60);
  });

  test.each([1, 1000, 10_000, 1 << 20, 2 ** 40])("splits of %i bytes hold each row once", async (target) => {
    // Text is cut blindly, and a byte at a time would be millions of ranges.
    const isText = !["parquet", "orc", "avro", "arrow"].includes(formatOf(name));
    const ranges = await file.split(isText ? target + 120_011 : target, ALWAYS);
    if (splits && target <= 1000) expect(ranges.length).toBeGreaterThan(2);
    if (target > bytes.length) expect(ranges).toHaveLength(1);
    const rows = [];
    for (const range of JSON.parse(JSON.stringify(ranges))) {
      const batches = await readBatches(file, { columns: few, range });
      expect(batches[0]?.firstRow ?? 0).toBe(0);
      rows.push(...batches.flatMap((batch) => batch.rows));
    }
    expect(rows).toEqual(pick(table, few));
  });

  test("resumes from every batch's position, in a file opened anew", async () => {
    const again = await openFile(formatOf(name), memoryFile(name, bytes, remote), { planned: file.fields });
    let resumes = 0;
    for (const range of [undefined, ...(await file.split(bytes.length / 3, ALWAYS))]) {
      const batches = await readBatches(file, { columns: ["id", "note"], range });
      const all = pick(
        batches.flatMap(({ rows }) => rows),
        ["id"],
      );
      for (const { next } of batches) {
        const rest = await readBatches(again, { columns: ["id"], range, from: JSON.parse(JSON.stringify(next)) });
        expect(rest[0]?.firstRow ?? all.length).toBe(next.row);
        expect(rest.flatMap(({ rows }) => rows)).toEqual(all.slice(next.row));
        resumes++;
      }
    }
    expect(resumes).toBeGreaterThan(4);
  });

  test.each([
    [0, 0],
    [0, 1],
    [1, 99],
    [99, 101],
    [100, 200],
    [499, 1001],
    [1777, 1777],
    [2159, 2161],
    [2999, 9999],
    [3000, 9999],
    [5000, 9999],
  ])("reads from row %i to row %i", async (row, endRow) => {
    const batches = await readBatches(file, { from: { row }, endRow });
    expect(batches[0]?.firstRow ?? row).toBe(row);
    expect(batches.flatMap(({ rows }) => rows)).toEqual(expected.slice(row, endRow));
  });

  test("counts `from` and `endRow` from the start of a range", async () => {
    for (const range of await file.split(bytes.length / 3, ALWAYS)) {
      const all = await readRows(file, { columns: few, range });
      expect(await readRows(file, { columns: few, range, from: { row: 3 }, endRow: 17 })).toEqual(all.slice(3, 17));
    }
  });

  test.each(FILTERS)("loses no row where %s, and keeps their numbers", async (where, matches) => {
    const predicate = bindWhere(where, file.fields);
    const wanted = table.filter(matches).map(({ id }) => id);
    expect(wanted.length).toBeGreaterThan(0);
    const keep = (ids: Row[string][]) => ids.filter((id) => matches(table[Number(id)]));

    const batches = await readBatches(file, { columns: ["id"], predicate });
    for (const { rows, firstRow } of batches)
      expect(rows.map(({ id }) => Number(id))).toEqual(rows.map((_, i) => firstRow + i));
    expect(keep(batches.flatMap(({ rows }) => rows.map(({ id }) => id)))).toEqual(wanted);

    const inRanges = [];
    for (const range of await file.split(bytes.length / 5, predicate)) {
      inRanges.push(...(await readRows(file, { columns: ["id"], predicate, range })).map(({ id }) => id));
    }
    expect(keep(inRanges)).toEqual(wanted);
  });

  if (prunes) {
    test("skips rows that statistics rule out", async () => {
      const predicate = bindWhere("id = 1234", file.fields);
      expect((await readRows(file, { columns: ["id"], predicate })).length).toBeLessThanOrEqual(500);
      expect(await file.split(1, bindWhere("id > 5000", file.fields))).toEqual([]);
    });
  }

  test("serves several reads at once, and one that is left early", async () => {
    for await (const _ of file.read({ columns })) break;
    const [first, second] = await Promise.all([
      readRows(file, { columns: few }),
      readRows(file, { from: { row: 2900 } }),
    ]);
    expect(first).toEqual(pick(table, few));
    expect(second).toEqual(expected.slice(2900));
  });

  test("passes on a storage error as it is, so that a retry can follow", async () => {
    const outage = new TrawlError("SOURCE_UNAVAILABLE", "The store is down.");
    const healthy = memoryFile(name, bytes, remote);
    const middle = bytes.length >> 1;
    const read: typeof healthy.read = (offset, length, into) =>
      offset <= middle && middle < offset + length ? Promise.reject(outage) : healthy.read(offset, length, into);
    await expect(openFile(formatOf(name), { ...healthy, read }).then(readRows)).rejects.toBe(outage);
  });
});
