import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { scalarsOf } from "../../shared/columns/values/scalar.ts";
import { bindWhere } from "../../shared/predicate/bind.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { HUGE_BYTES } from "../../shared/runtime/huge-buffers.ts";
import { runPython } from "../../testing/python.ts";
import { checkLayout } from "../testing/arrow-layout.ts";
import { memoryFile, openFile } from "../testing/reading.ts";
import { encodeParquet } from "./write.ts";

const hugeAllocations = vi.hoisted(() => []);

vi.mock("../../shared/runtime/huge-buffers.ts", async (original) => {
  const actual = await original();
  const allocateBytes = (bytes) => {
    if (bytes >= actual.HUGE_BYTES) hugeAllocations.push(bytes);
    return new Uint8Array(bytes);
  };
  return { ...actual, allocateBytes };
});

const WRITER = `
import json, random, sys, zlib, pyarrow as pa, pyarrow.parquet as pq
random.seed(1)
# Long literals, near copies, and copies that cross the parts in which a huge block is decoded.
piece = random.randbytes(70_001) + b"herring " * 9_000
huge = (piece * (${HUGE_BYTES} // len(piece) + 1))[:${HUGE_BYTES} + 5]
flat = [b"first", None, None, b"", huge, None, huge[:9] + b"!", b"last"]
nested = [[b"first"], None, [], [None], [b"left", None, huge, b"right"], [b"last"]]
def delta(name): return dict(use_dictionary=False, column_encoding={"v": name}, data_page_version="2.0", compression="none")
files = {
    "dictionary": (flat + [huge, b"first"], dict(compression="snappy", dictionary_pagesize_limit=2**30)),
    "plain": (flat, dict(compression="zstd", use_dictionary=False)),
    "delta-lengths": (flat, delta("DELTA_LENGTH_BYTE_ARRAY")),
    "delta": (flat, delta("DELTA_BYTE_ARRAY")),
    "list": (nested, dict(compression="snappy", use_dictionary=False)),
}
def brief(value):
    return [brief(item) for item in value] if isinstance(value, list) else value if value is None else zlib.crc32(value)
for name, (values, options) in files.items():
    pq.write_table(pa.table({"v": values, "n": range(len(values))}), f"{sys.argv[1]}/{name}", write_statistics=False, **options)
print(json.dumps({name: brief(values) for name, (values, _) in files.items()}))`;

const folder = mkdtempSync(join(tmpdir(), "huge-values-"));
let expected;
beforeAll(async () => {
  expected = JSON.parse(await runPython(["-c", WRITER, folder]));
});
afterAll(() => rmSync(folder, { recursive: true }));

const brief = (value) => (Array.isArray(value) ? value.map(brief) : value && crc32(value));

async function read(name, { row = 0, remote = false } = {}) {
  const file = await openFile("parquet", memoryFile(name, readFileSync(join(folder, name)), remote));
  const values = [];
  for await (const { batch } of file.read({ columns: ["v"], from: { row } })) {
    checkLayout(file.fields.slice(0, 1), batch);
    values.push(...brief(scalarsOf(batch.columns[0])));
  }
  return values;
}

test.each([
  ["dictionary", 1],
  ["plain", 1],
  ["delta-lengths", 1],
  ["delta", 1],
  ["list", 2],
])("a huge value among nulls (%s) is read with %i huge buffers, and from any row", async (name, buffers) => {
  hugeAllocations.length = 0;
  expect(await read(name)).toEqual(expected[name]);
  expect(hugeAllocations).toHaveLength(buffers);
  for (const row of [2, 5]) expect(await read(name, { row, remote: row === 2 })).toEqual(expected[name].slice(row));
});

test.each(["dictionary", "plain", "delta", "list"])(
  "a huge value (%s) is kept or dropped by a filter",
  async (name) => {
    const file = await openFile("parquet", memoryFile(name, readFileSync(join(folder, name))));
    for (const [where, passes] of [
      ["n IN (0, 2, 4, 6) AND v IS NOT NULL", (value, n) => n % 2 === 0 && n <= 6 && value !== null],
      ["n NOT IN (0, 2, 4, 6)", (_, n) => n % 2 === 1 || n > 6],
      ["v IS NOT NULL", (value) => value !== null],
    ]) {
      const values = [];
      const request = { columns: ["v", "n"], predicate: bindWhere(where, file.fields), dropsRows: true };
      for await (const { batch } of file.read(request)) values.push(...brief(scalarsOf(batch.columns[0])));
      expect(values, where).toEqual(expected[name].filter(passes));
    }
  },
);

test("a huge value that trawl writes, in several zstd frames, is read by pyarrow, DuckDB and Polars", async () => {
  const file = await openFile("parquet", memoryFile("plain", readFileSync(join(folder, "plain"))));
  async function* batches() {
    for await (const { batch } of file.read({ columns: ["v"] })) yield batch;
  }
  const written = Buffer.concat(await collect(encodeParquet(file.fields.slice(0, 1), batches())));
  const frameStarts = written.toString("latin1").split("\x28\xb5\x2f\xfd").length - 1;
  expect(frameStarts).toBeGreaterThan(8);
  const path = join(folder, "written.parquet");
  writeFileSync(path, written);
  const reader = `
import json, sys, zlib, duckdb, polars, pyarrow.parquet as pq
path = sys.argv[1]
duck = duckdb.connect(config={"autoinstall_known_extensions": False})
columns = [pq.read_table(path)["v"].to_pylist(), [v for v, in duck.read_parquet(path).fetchall()], polars.read_parquet(path)["v"]]
print(json.dumps([[v if v is None else zlib.crc32(v) for v in column] for column in columns]))`;
  expect(JSON.parse(await runPython(["-c", reader, path]))).toEqual(Array(3).fill(expected.plain));
});
