import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BATCH_BYTES, byteSize, viewAs } from "../../shared/columns/column.ts";
import { bindWhere } from "../../shared/predicate/bind.ts";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import { runPython } from "../../testing/python.ts";
import { rowsOfBatch, rowsOfIpc } from "../../testing/rows.ts";
import { bytesRead, memoryFile } from "../testing/reading.ts";
import { parquet } from "./index.ts";

const MIB = 1024 * 1024;
const folder = mkdtempSync(join(tmpdir(), "trawl-parquet-"));
const expected = {};

beforeAll(async () => {
  await runPython([join(import.meta.dirname, "testing/fixtures.py"), folder]);
  for (const name of ["all", "portable", "long"])
    expected[name] = rowsOfIpc(readFileSync(join(folder, `${name}.arrow`)));
});
afterAll(() => rmSync(folder, { recursive: true }));

const bytesOf = (name) => readFileSync(join(folder, `${name}.parquet`));
const fixture = (name, remote = false) => memoryFile(`${name}.parquet`, bytesOf(name), remote);
const open = (file) => parquet.open(file, { options: {} });

async function rowsOf(opened, request = {}) {
  const columns = request.columns ?? opened.fields.map((field) => field.name);
  const fields = columns.map((name) => opened.fields.find((field) => field.name === name));
  const rows = [];
  for await (const { batch } of opened.read({ ...request, columns })) rows.push(rowsOfBatch(fields, batch));
  return rows.flat();
}

/** Shows only the first row that differs; a diff of thousands takes minutes. */
function expectRows(actual, wanted) {
  const first = wanted.findIndex((row, i) => !isDeepStrictEqual(row, actual[i]));
  if (first >= 0) expect(actual[first]).toStrictEqual(wanted[first]);
  expect([first, actual.length]).toEqual([-1, wanted.length]);
}

describe("values", () => {
  test.each([
    "dictionary-v1-snappy",
    "dictionary-v2-zstd",
    "plain-v1-gzip",
    "plain-v2-none",
    "integer-decimals-brotli",
    "small-pages-lz4",
    "small-pages-v2",
    "delta",
    "byte-stream-split",
  ])("pyarrow's %s gives the rows that were written", async (name) => {
    expectRows(await rowsOf(await open(fixture(name))), expected.all);
  });

  test.each(["duckdb-V1", "duckdb-V2"])("%s gives the rows that were written", async (name) => {
    expectRows(await rowsOf(await open(fixture(name, true))), expected.portable);
  });

  test("Polars, which writes no maps, gives the rows that were written", async () => {
    expectRows(
      await rowsOf(await open(fixture("polars"))),
      expected.portable.map(({ map: _, ...rest }) => rest),
    );
  });

  test.each(["long", "long-plain"])("%s, in batches of many rows, gives the rows that were written", async (name) => {
    expectRows(await rowsOf(await open(fixture(name))), expected.long);
  });

  test("fields have their types, nullability and ids", async () => {
    const { fields } = await open(fixture("delta"));
    expect(fields[0]).toEqual({ name: "id", type: { kind: "int", bits: 64, signed: true }, nullable: false, id: 100 });
    expect(Object.fromEntries(fields.map(({ name, type }) => [name, type]))).toMatchObject({
      nothing: { kind: "null" },
      uint16: { kind: "int", bits: 16, signed: false },
      float16: { kind: "float", bits: 16 },
      decimal60: { kind: "decimal", precision: 60, scale: 10 },
      date: { kind: "date" },
      time_ms: { kind: "time", unit: "ms" },
      instant: { kind: "timestamp", unit: "us", zone: "UTC" },
      fixed5: { kind: "fixedBinary", width: 5 },
      map: { kind: "map", key: { type: { kind: "utf8" }, nullable: false }, value: { type: { kind: "struct" } } },
    });
    expect(fields.find(({ name }) => name === "local").type).toEqual({ kind: "timestamp", unit: "ns" });
  });

  test("INT96 keeps its nanoseconds", async () => {
    expectRows(
      await rowsOf(await open(fixture("int96"))),
      expected.all.map(({ local }) => ({ local })),
    );
  });

  test("reads that take turns do not disturb each other's batches", async () => {
    const opened = await open(fixture("dictionary-v2-zstd"));
    const fields = opened.fields.filter(({ name }) => name === "text");
    const first = opened.read({ columns: ["text"] })[Symbol.asyncIterator]();
    const { batch } = (await first.next()).value;
    await rowsOf(await open(fixture("dictionary-v1-snappy")), { endRow: 10 });
    expectRows(
      rowsOfBatch(fields, batch),
      expected.all.map(({ text }) => ({ text })),
    );
    await first.return();
  });
});

describe("positions", () => {
  test.each(["small-pages-lz4", "small-pages-v2", "delta"])("%s can be read from any row to any row", async (name) => {
    const opened = await open(fixture(name, true));
    for (const row of [1, 36, 37, 1090, 1100, 1699, 3400, 4100, 4999, 5000]) {
      expectRows(await rowsOf(opened, { from: { row }, endRow: row + 40 }), expected.all.slice(row, row + 40));
    }
  });

  test("ranges hold each row once, and count from their own start", async () => {
    const opened = await open(fixture("sorted"));
    const ranges = await opened.split(500_000, ALWAYS);
    expect(ranges.length).toBe(5);
    const ids = [];
    for (const range of ranges) ids.push(...(await rowsOf(opened, { columns: ["id"], range })).map(({ id }) => id));
    expect(ids).toEqual(Array.from({ length: 10_000 }, (_, id) => BigInt(id)));
    const request = { columns: ["id"], range: ranges[1], from: { row: 1001 }, endRow: 1002 };
    expect(await rowsOf(opened, request)).toEqual([{ id: 3001n }]);
  });

  test("with no columns, rows are counted from the footer", async () => {
    const file = fixture("large");
    let rows = 0;
    for await (const { batch } of (await open(file)).read({ columns: [] })) rows += batch.rowCount;
    expect([rows, file.reads.length]).toEqual([3_000_000, 1]);
  });

  test("pages before the first row and after the last are not read", async () => {
    const file = fixture("large");
    await rowsOf(await open(file), { columns: ["b"], from: { row: 1_500_000 }, endRow: 1_500_001 });
    expect(bytesRead(file)).toBeLessThan(4 * MIB);
  });
});

describe("batches", () => {
  test.each(["dictionary", "plain", "delta"])("stay small when %s strings grow long", async (encoding) => {
    let rows = 0;
    for await (const { batch } of (await open(fixture(`uneven-${encoding}`))).read({ columns: ["id", "text"] })) {
      expect(byteSize(batch.columns)).toBeLessThan(2 * BATCH_BYTES);
      const [ids, { offsets, values }] = batch.columns;
      expect(viewAs(BigInt64Array, ids.values)[0]).toBe(BigInt(rows));
      const texts = Array.from({ length: batch.rowCount }, (_, i) => rows + i).map((row) =>
        "abc"[row % 3].repeat(row >= 20_000 && row < 20_300 ? 100_000 : 1),
      );
      expect(Buffer.from(texts.join("")).equals(values)).toBe(true);
      expect(texts.every((text, i) => offsets[i + 1] - offsets[i] === text.length)).toBe(true);
      rows += batch.rowCount;
    }
    expect(rows).toBe(22_300);
  });

  test("stay small when lists grow long", async () => {
    const lists = [];
    for await (const { batch } of (await open(fixture("uneven-lists"))).read({ columns: ["items", "id"] })) {
      expect(byteSize(batch.columns)).toBeLessThan(2 * BATCH_BYTES);
      const [{ offsets, children }, ids] = batch.columns;
      const items = viewAs(BigInt64Array, children[0].values);
      for (const [i, id] of viewAs(BigInt64Array, ids.values).entries()) {
        lists.push(items.subarray(offsets[i], offsets[i + 1]).filter((item) => item === id).length);
      }
    }
    expect(lists).toEqual([...Array(5000).fill(1), ...Array(30).fill(40_000)]);
  });
});

describe("pruning", () => {
  test.each([
    ["id BETWEEN 2999 AND 3000", [2, 3]],
    ["id < 5 OR id > 9990", [0, 9]],
    ["id < 0", []],
    ["unsigned > 9223372036854779000", [8, 9]],
    ["price < -4000", [0]],
    ["name >= 'é09'", [9]],
    ["sparse IS NOT NULL", [9]],
    ["nested.n = 4321", [4]],
    ["real < 10", [0]],
  ])("%s fetches only row groups %j", async (where, groups) => {
    const file = fixture("sorted", true);
    const opened = await open(file);
    const predicate = bindWhere(where, opened.fields);
    const all = await opened.split(1, ALWAYS);
    expect(await opened.split(1, predicate)).toEqual(groups.map((group) => all[group]));

    file.reads.length = 0;
    const starts = [];
    for await (const { batch, firstRow } of opened.read({ columns: ["id", "left"], predicate })) {
      const ids = viewAs(BigInt64Array, batch.columns[0].values);
      expect(ids[0]).toBe(BigInt(firstRow));
      starts.push(...ids.filter((id) => id % 1000n === 0n));
    }
    expect(starts).toEqual(groups.map((group) => BigInt(group * 1000)));
    const touched = all.flatMap((range, group) =>
      file.reads.some(({ start, end }) => start < range.end && end > range.start) ? [group] : [],
    );
    expect(touched).toEqual(groups);
  });

  test.each([
    ["n = 12345", [[12_000, 13_000]]],
    ["n < 2500", [[2000, 3000]]],
    ["n IS NULL AND name < '00500'", [[0, 1000]]],
    ["n >= 28999 AND name <= '31000'", [[28_000, 32_000]]],
    [
      "n IN (5000, 45000)",
      [
        [5000, 6000],
        [45_000, 46_000],
      ],
    ],
    ["n < 5000 AND name > '20000'", []],
  ])("the page index narrows %s to rows %j", async (where, spans) => {
    const opened = await open(fixture("long"));
    const rows = await rowsOf(opened, { predicate: bindWhere(where, opened.fields) });
    expectRows(
      rows,
      spans.flatMap(([first, end]) => expected.long.slice(first, end)),
    );
  });

  test("a NaN, which statistics leave out, keeps its row group", async () => {
    const opened = await open(fixture("sorted"));
    const rows = await rowsOf(opened, { columns: ["real"], predicate: bindWhere("real > 9500", opened.fields) });
    expect(rows).toContainEqual({ real: Number.NaN });
  });
});

describe("fetching", () => {
  test.each([false, true])("a small file takes one read (remote: %s)", async (remote) => {
    const file = fixture("checksum", remote);
    expect(await rowsOf(await open(file))).toHaveLength(1000);
    expect(file.reads).toHaveLength(1);
  });

  test.each([false, true])("other columns' chunks are left alone (remote: %s)", async (remote) => {
    const file = fixture("sorted", remote);
    const opened = await open(file);
    file.reads.length = 0;
    await rowsOf(opened, { columns: ["id"] });
    expect(bytesRead(file)).toBeLessThan(file.size / 30);
  });

  test("neighbouring chunks share a request", async () => {
    const file = fixture("small-pages-lz4", true);
    await rowsOf(await open(file), { endRow: 4500 });
    expect(file.reads).toHaveLength(2);
  });

  test("a large row group is fetched once, concurrently, and only a window ahead", async () => {
    const file = fixture("large", true);
    const opened = await open(file);
    file.reads.length = 0;
    let xor = 0n;
    for await (const { batch, next } of opened.read({ columns: ["a", "b", "c"] })) {
      await new Promise(setImmediate);
      expect(bytesRead(file) - next.row * 24).toBeLessThan(40 * MIB);
      for (const { values } of batch.columns) xor = viewAs(BigInt64Array, values).reduce((a, b) => a ^ b, xor);
    }
    expect(xor).toBe(BigInt(readFileSync(join(folder, "large.xor"), "utf8")));
    expect(bytesRead(file)).toBeLessThan(file.size);
    expect(file.mostAtOnce).toBeGreaterThan(4);
  });

  test("a failure of the store is passed on, not called damage", async () => {
    const file = fixture("sorted", true);
    const opened = await open(file);
    file.read = () => Promise.reject(new TrawlError("SOURCE_UNAVAILABLE", "The store is down."));
    await expect(rowsOf(opened)).rejects.toMatchObject({ code: "SOURCE_UNAVAILABLE" });
    file.read = async () => AbortSignal.abort().throwIfAborted();
    await expect(rowsOf(opened)).rejects.toMatchObject({ code: "CANCELLED" });
  });
});

describe("refusals", () => {
  const flip = (bytes, at) => bytes.fill(bytes[at] ^ 1, at, at + 1);
  const footerOf = (...bytes) => {
    const length = Buffer.from(Uint32Array.of(bytes.flat().length).buffer);
    return Buffer.concat([Buffer.from("PAR1"), Buffer.from(bytes.flat()), length, Buffer.from("PAR1")]);
  };

  test.each([
    ["a cut file", "checksum", (bytes) => bytes.subarray(0, -9), "CORRUPT_DATA", /does not end in PAR1/],
    ["an empty file", "checksum", (bytes) => bytes.subarray(0, 0), "CORRUPT_DATA", /only 0 bytes/],
    ["a flipped bit", "checksum", (bytes) => flip(bytes, 500), "CORRUPT_DATA", /"n", a page's checksum/],
    ["encryption", "checksum", (bytes) => bytes.fill("PARE", bytes.length - 4), "UNSUPPORTED", /encryption/],
    ["a huge list", "checksum", () => footerOf(0x29, 0xfc, 0xff, 0xff, 0xff, 0x0f), "CORRUPT_DATA", /footer is cut/],
    ["an endless number", "checksum", () => footerOf(0x36, Array(99_999).fill(0xff)), "CORRUPT_DATA", /malformed/],
    ["endless nesting", "checksum", () => footerOf(Array(99_999).fill(0x1c)), "CORRUPT_DATA", /malformed/],
    [
      "INT96 out of range",
      "int96-year-9999",
      (bytes) => bytes,
      "LIMIT_EXCEEDED",
      /"at", is over a limit: a timestamp .* parquet.timestamp-unit=us/,
    ],
    ["plain bytes as text", "not-utf8-plain", (bytes) => bytes, "CORRUPT_DATA", /"name", a string is not valid UTF-8/],
    ["dictionary bytes as text", "not-utf8-dictionary", (bytes) => bytes, "CORRUPT_DATA", /not valid UTF-8/],
  ])("%s", async (_, name, damage, code, message) => {
    const file = memoryFile("damaged.parquet", damage(bytesOf(name)));
    const error = await open(file)
      .then(rowsOf)
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(error.message).toContain(file.uri);
  });
});
