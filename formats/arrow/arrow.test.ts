import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { decodeSchema } from "../../shared/columns/ipc/messages.ts";
import { formatFields } from "../../shared/columns/schema/format-type.ts";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { bytesRead, memoryFile, openFile, openPath, readRows, rowsOfArrowFile } from "../testing/reading.ts";

const folder = scratchFolder();
const open = (name: string) => openPath("arrow", join(folder, name));
const bytesOf = (name: string) => readFileSync(join(folder, name));

beforeAll(() => runPython([join(import.meta.dirname, "testing/write_fixtures.py"), folder]));

test.each(["file", "stream", "lz4", "zstd", "legacy"])(
  "every layout of pyarrow's %s gives its plain values",
  async (name) => {
    const [file, expected] = [await open(name), rowsOfArrowFile(join(folder, "plain"))];
    expect(formatFields(file.fields)).toBe(formatFields(decodeSchema(bytesOf("plain").subarray(8))));
    expect(await readRows(file)).toEqual(expected);
    expect(await readRows(file, { from: { row: 18 }, endRow: 41 })).toEqual(expected.slice(18, 41));
  },
);

test("each range of a stream has the dictionary of its time", async () => {
  const file = await open("dictionaries");
  const parts = [];
  for (const range of await file.split(1, ALWAYS))
    parts.push((await readRows(file, { range })).map(({ word }) => word));
  expect(parts.filter((part) => part.length > 0)).toEqual([["a"], ["a", "b"], ["c"]]);
});

test.each(["polars", "polars-stream"])("%s gives its views, categories and wide integers", async (name) => {
  const texts = ["", "short", "more than twelve bytes", "hákarl ".repeat(9)];
  expect(await readRows(await open(name))).toEqual(texts.map((text) => ({ text, kind: text, wide: -(10n ** 30n) })));
});

test("a type that trawl lacks fails only a read of its column", async () => {
  const file = await open("odd");
  await expect(readRows(file, { columns: ["u"] })).rejects.toThrow(/column "u", uses Arrow's union type/);
  await expect(readRows(file, { columns: ["i"] })).rejects.toThrow(/column "i", uses Arrow's calendar interval/);
  expect(await readRows(file, { columns: ["id"] })).toEqual([{ id: 5n }]);
});

test("a huge batch is read in slices", async () => {
  const input = memoryFile("one-batch", bytesOf("one-batch"));
  for await (const _ of (await openFile("arrow", input)).read({ columns: ["note"] })) break;
  expect(bytesRead(input)).toBeLessThan(input.size / 5);
});

test.each([
  ["is cut or damaged: it does not end in ARROW1", () => bytesOf("file").subarray(0, -100)],
  ["is cut or damaged: it ends inside a message", () => bytesOf("stream").subarray(0, -4)],
  ["goes on after the end of its Arrow stream", () => Buffer.concat([bytesOf("stream"), bytesOf("stream")])],
  ["uses the Feather 1 format", () => Buffer.from("FEA1\0\0\0\0FEA1")],
  ["is not an Arrow file", () => Buffer.from("id,city\n1,Oslo\n")],
])("a file that %s is refused", async (cause, make) => {
  await expect(openFile("arrow", memoryFile("t", make())).then(readRows)).rejects.toThrow(`t ${cause}`);
});
