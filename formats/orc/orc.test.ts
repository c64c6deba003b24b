import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import { bindWhere } from "../../shared/predicate/bind.ts";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { bytesRead, memoryFile, openFile, openPath, readRows, rowsOfArrowFile } from "../testing/reading.ts";

const folder = scratchFolder();
const open = (name, how?) => openPath("orc", join(folder, `${name}.orc`), how);
const expectedOf = (name) => rowsOfArrowFile(join(folder, `${name.split("-")[0]}.arrow`));

beforeAll(() => runPython([join(import.meta.dirname, "testing/write_fixtures.py"), folder]));

describe("files that pyarrow wrote", () => {
  const variants = ["v11", "plain", "stripes", "zlib", "snappy", "lz4", "zstd"].map((variant) => `types-${variant}`);

  test.each([...variants, "union"])("%s, whole and from within its groups of rows", async (name) => {
    const [file, expected] = [await open(name), expectedOf(name)];
    expect(await readRows(file)).toEqual(expected);
    for (let row = 100; row < expected.length; row += 199) {
      expect(await readRows(file, { from: { row }, endRow: row + 9 })).toEqual(expected.slice(row, row + 9));
    }
  });

  test.each(["integers-v11", "integers-aligned", "integers-packed"])("%s: every run at every width", async (name) => {
    const numbers = (rows) => rows.map(({ n }) => n).join();
    expect(numbers(await readRows(await open(name)))).toBe(numbers(expectedOf(name)));
  });

  test("a file without rows has its columns and no splits", async () => {
    const file = await open("empty");
    expect(file.fields).toEqual((await open("types-plain")).fields);
    expect([await readRows(file), await file.split(1, ALWAYS)]).toEqual([[], []]);
  });

  test("years beyond nanoseconds get microseconds, or a table's own unit", async () => {
    expect(await readRows(await open("far"))).toEqual(expectedOf("far"));
    const inNanos = await open("far", { options: { "orc.timestamp-unit": "ns" } });
    await expect(readRows(inNanos)).rejects.toThrow(/far\.orc .* orc\.timestamp-unit=us/);
    const how = { planned: parseFields("at ARRAY<TIMESTAMP(3)>"), ofTable: {} };
    expect(await readRows(await open("far", how))).toEqual([{ at: [-62135596800000n, 253402300799999n] }]);
  });
});

describe("statistics", () => {
  const idsRead = async (where) => {
    const file = await open("tricky");
    const rows = await readRows(file, { columns: ["id"], predicate: bindWhere(where, file.fields) });
    return rows.map(({ id }) => Number(id));
  };

  test.each([
    ["x = 500", 101],
    ["s > 'a\0c'", 150],
    ["at > TIMESTAMP '2001-09-09 01:46:40.0005'", 299],
  ])("do not hide the row where %j", async (where, id) => {
    expect(await idsRead(where)).toContain(id);
  });

  test.each([
    ["price = 1.5", 100, 199],
    ["day >= DATE '1970-07-20'", 200, 299],
    ["ok", 200, 299],
    ["box.n IS NULL", 0, 99],
    ["box.n < 150", 100, 199],
    ["at > TIMESTAMP '2001-09-09 01:46:40.002'", undefined, undefined],
    ["s = 'b' AND id < 0", undefined, undefined],
  ])("leave only the groups that may have %s", async (where, first, last) => {
    const ids = await idsRead(where);
    expect([ids[0], ids.at(-1)]).toEqual([first, last]);
  });
});

describe("a large remote stripe", () => {
  const openLarge = async () => {
    const input = memoryFile("large.orc", readFileSync(join(folder, "large.orc")), true);
    return { input, file: await openFile("orc", input) };
  };

  test("costs one request for its footer and one for neighbouring columns, and nothing for the others", async () => {
    const { input, file } = await openLarge();
    await collect(file.read({ columns: ["id", "half"] }));
    expect(input.reads).toHaveLength(2);
    expect(bytesRead(input)).toBeLessThan(input.size / 10);
  });

  test("is fetched a window at a time, each byte once", async () => {
    const { input, file } = await openLarge();
    for await (const { firstRow } of file.read({ columns: ["noise"] })) {
      expect(bytesRead(input) - firstRow * 120).toBeLessThan(10 << 20);
    }
    expect(bytesRead(input)).toBeLessThan(input.size);
  });

  test("is cut into ranges that jump to their rows", async () => {
    const { input, file } = await openLarge();
    const ranges = await file.split(input.size / 4, ALWAYS);
    expect(ranges).toHaveLength(4);
    const rows = await readRows(file, { range: ranges[3], endRow: 1 });
    expect(rows).toMatchObject([{ id: 150_000n, half: 75_000 }]);
    expect(bytesRead(input)).toBeLessThan(input.size / 3);
  });
});
