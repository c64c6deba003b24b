import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { findCase, tableFolder, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { differenceFrom } from "../../testing/paimon/judge.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { csv, filesOf, queried } from "./load-inputs.ts";
import { PyPaimon } from "./pypaimon.ts";
import { loadInProcess } from "./staged-load.ts";

const pypaimon = new PyPaimon();
const { warehouse, cases } = unpackFixtures();
const newTable = () => join(scratchFolder(), "table");
afterAll(() => pypaimon.stop());

/** As if another writer had created it. */
function tableWith(types: Record<string, string>, more = {}): string {
  const table = newTable();
  const fields = Object.entries(types).map(([name, type], id) => ({ id, name, type }));
  const keys = { partitionKeys: [], primaryKeys: [] };
  const schema = { version: 3, id: 0, fields, highestFieldId: fields.length - 1, ...keys, options: {}, timeMillis: 0 };
  mkdirSync(join(table, "schema"), { recursive: true });
  writeFileSync(join(table, "schema/schema-0"), JSON.stringify({ ...schema, ...more }));
  return table;
}

describe("pypaimon finds Java's rows in a copy of", () => {
  test.each([
    ...["casts-from-decimal", "casts-from-timestamp", "casts-from-instant", "casts-from-nested", "large-blob"],
    ...["append-1", "append-11", "aggregation-7", "row-tracking-8", "data-evolution-9", "data-evolution-19"],
  ])("%s", async (name) => {
    const table = newTable();
    await loadInProcess({ source: `paimon:${tableFolder(warehouse, name)}`, options: { "time-zone": "UTC" }, table });
    expect(differenceFrom(findCase(cases, name, "latest"), await pypaimon.read(table))).toBeUndefined();
  });
});

test("pypaimon prunes by our partitions and statistics, and loses no row by them", async () => {
  const table = newTable();
  const long = "more than sixteen characters";
  const targetOptions = { "partition-by": "Shop" };
  await loadInProcess({ source: csv("id,shop,note", `1,a/b,${long}`, "2,,x", "3,c,x"), table, targetOptions });
  await loadInProcess({ source: csv("note,ID,shop", "y,4,c"), table });
  const matching = async (...equal: [string, string | number]) => {
    const { rows, files } = await pypaimon.read(table, { equal });
    return { ids: rows.map(([id]) => id).sort(), files };
  };
  expect(await matching("shop", "c")).toEqual({ ids: ["3", "4"], files: 2 });
  expect(await matching("shop", "a/b")).toEqual({ ids: ["1"], files: 1 });
  expect(await matching("id", 2)).toEqual({ ids: ["2"], files: 1 });
  expect(await matching("note", long)).toEqual({ ids: ["1"], files: 1 });
});

test("statistics too large for a receipt are left out, and their files are still read", async () => {
  const table = newTable();
  const source = csv("id,note", ...[1, 2, 3].map((id) => `${id},${"abc"[id - 1].repeat(150_000)}`));
  await loadInProcess({ source, table, targetOptions: { "partition-by": "id", "metadata.stats-mode": "full" } });
  const { rows, files } = await pypaimon.read(table, { equal: ["note", "c".repeat(150_000)] });
  expect({ ids: rows.map(([id]) => id), files }).toEqual({ ids: ["3"], files: 2 });
});

test("mode: append adds, error refuses a table with rows, and overwrite replaces the partitions it writes", async () => {
  const table = newTable();
  const load = (mode: string, row: string) =>
    loadInProcess({ source: csv("id,day", row), table, targetOptions: { mode, "partition-by": "day" } });
  await load("error", "1,mon");
  await load("append", "2,tue");
  await expect(load("error", "3,wed")).rejects.toThrow("holds rows already");
  expect((await pypaimon.rows(table)).join(" ")).toBe("1,mon 2,tue");
  expect(await load("overwrite", "4,tue")).toMatchObject({ snapshot: 3, rows: 1 });
  expect((await pypaimon.rows(table)).join(" ")).toBe("1,mon 4,tue");
});

describe("an overwrite of a partitioned table", () => {
  const DYNAMIC = "dynamic-partition-overwrite";
  test.each([
    ["keeps the other partitions", {}, {}, "id > 0", "1,mon 4,tue 5,"],
    ["with no rows keeps all", {}, {}, "id < 0", "1,mon 2,tue 3,"],
    ["replaces all when the request says so", {}, { [DYNAMIC]: "false" }, "id > 0", "4,tue 5,"],
    ["replaces all when the table says so", { [DYNAMIC]: "FALSE" }, {}, "id > 0", "4,tue 5,"],
    ["follows the request before the table", { [DYNAMIC]: "false" }, { [DYNAMIC]: "true" }, "id = 4", "1,mon 3, 4,tue"],
    ["with no rows empties it when told to replace all", {}, { [DYNAMIC]: "false" }, "id < 0", ""],
  ])("%s", async (_, options, given, where, rows) => {
    const table = tableWith({ id: "BIGINT", day: "STRING" }, { partitionKeys: ["day"], options });
    await loadInProcess({ source: csv("id,day", "1,mon", "2,tue", "3,"), table });
    const targetOptions = { mode: "overwrite", ...given };
    await loadInProcess({ source: csv("id,day", "4,tue", "5,"), where, table, targetOptions });
    expect((await pypaimon.rows(table)).join(" ")).toBe(rows);
  });
});

test("an overwrite of one partition keeps the deletion vectors of the others", async () => {
  const [table, source] = [newTable(), tableFolder(warehouse, "data-evolution-105")];
  cpSync(source, table, { recursive: true });
  const indexManifest = (id) => JSON.parse(readFileSync(join(table, `snapshot/snapshot-${id}`), "utf8")).indexManifest;
  const targetOptions = { mode: "overwrite", "dynamic-partition-overwrite": "true", "time-zone": "UTC" };
  const { snapshot } = await loadInProcess({
    source: `paimon:${source}`,
    options: { "time-zone": "UTC" },
    where: "p0 = true",
    table,
    targetOptions,
  });
  expect(indexManifest(snapshot)).toMatch(/^manifest-.*-index-/);
  expect(differenceFrom(findCase(cases, "data-evolution-105", "latest"), await pypaimon.read(table))).toBeUndefined();
});

test("an overwrite with no rows empties a table without partitions, as Java's does", async () => {
  const [table, source] = [newTable(), csv("id", "1")];
  await loadInProcess({ source, table });
  await loadInProcess({ source, where: "id = 2", table, targetOptions: { mode: "overwrite" } });
  expect(await pypaimon.rows(table)).toEqual([]);
});

describe("a UUID", () => {
  const TEXT = "123e4567-e89b-12d3-a456-426614174000";

  test("is text in a new table, at any depth and as a partition", async () => {
    const table = newTable();
    const source = await queried(`SELECT '${TEXT}'::UUID AS key, [key] AS more`);
    await loadInProcess({ source, table, targetOptions: { "partition-by": "key" } });
    expect(await pypaimon.rows(table)).toEqual([[TEXT, [TEXT]]]);
    expect(existsSync(join(table, `key=${TEXT}`))).toBe(true);
  });

  test("takes the form of an existing column", async () => {
    const table = tableWith({ raw: "BYTES", text: "STRING" });
    await loadInProcess({ source: await queried(`SELECT '${TEXT}'::UUID AS raw, raw AS text`), table });
    expect(await pypaimon.rows(table)).toEqual([[`0x${TEXT.replaceAll("-", "")}`, TEXT]]);
  });
});

test("a source with no rows still creates the table", async () => {
  const table = newTable();
  expect(await loadInProcess({ source: csv("id", "1"), where: "id = 2", table })).toMatchObject({ rows: 0 });
  expect(await pypaimon.read(table)).toMatchObject({ columns: ["id"], rows: [] });
});

test("files end near target-file-size", async () => {
  const table = newTable();
  const ids = Array.from({ length: 20_000 }, (_, id) => String(id));
  const { files } = await loadInProcess({
    source: csv("id", ...ids),
    table,
    targetOptions: { "target-file-size": "8KiB" },
  });
  expect(files).toBeGreaterThan(2);
  expect((await pypaimon.rows(table)).flat()).toEqual(ids);
});

describe("into an existing table", () => {
  test("integers are narrowed, and a column that the source lacks is NULL", async () => {
    const table = tableWith({ id: "TINYINT NOT NULL", note: "STRING" });
    await loadInProcess({ source: csv("id", "-128", "127"), table });
    expect(await pypaimon.rows(table)).toEqual([
      [-128, null],
      [127, null],
    ]);
  });

  test("a watermark beyond 2^53 is carried over exactly", async () => {
    const table = newTable();
    const source = csv("id", "1");
    await loadInProcess({ source, table });
    const [first, second] = [1, 2].map((id) => join(table, `snapshot/snapshot-${id}`));
    writeFileSync(first, readFileSync(first, "utf8").replace("{", '{"watermark": 9223372036854775807,'));
    await loadInProcess({ source, table });
    expect(readFileSync(second, "utf8")).toContain('"watermark": 9223372036854775807');
  });

  test.each([
    ["a value that does not fit", ["id,note", "1,a", "128,b"], {}, "The value 128 does not fit column id"],
    ["a NULL in a NOT NULL column", ["id,note", "1,a", ",b"], {}, "NULL in column id"],
    ["a column that it lacks", ["id,notes", "1,a"], {}, "has no column notes"],
    ["a source without a NOT NULL column", ["note", "a"], {}, "The source has no column id"],
    ["a text that is too long", ["id,note", "1,é😀é", "2,abcd"], {}, "4 characters does not fit column note"],
    ["another type", ["id", "x"], {}, "cannot hold all its values"],
    ["dynamic buckets", ["id", "1"], { primaryKeys: ["id"] }, "dynamic buckets"],
    ["fixed buckets", ["id", "1"], { options: { bucket: "2", "bucket-key": "id" } }, "bucket=2"],
    ["ORC manifests", ["id", "1"], { options: { "manifest.format": "orc" } }, "manifest.format=orc"],
  ])("%s is refused, and nothing changes", async (_, lines, schema, message) => {
    const table = tableWith({ id: "TINYINT NOT NULL", note: "VARCHAR(3)" }, schema);
    const before = await filesOf(table);
    await expect(loadInProcess({ source: csv(...lines), table })).rejects.toThrow(message);
    expect(await filesOf(table)).toEqual(before);
  });
});

test.each([
  [{ "blob-write-null-on-missing-file": "yes" }, "one of true, false"],
  [{ "blob-write-null-on-fetch-failure": "1" }, "one of true, false"],
  [{ "blob-feld": "uri" }, "blob-field"],
  [{ "blob-field": "id" }, "a BLOB takes bytes, descriptors or URIs"],
  [{ "blob-field": "id,uri" }, "at least one column that is not a BLOB"],
  [{ "blob-field": "uri", "partition-by": "uri" }, "Cannot partition by uri"],
  [{ "blob-field": "uri", "row-tracking.enabled": "false" }, "needs row-tracking.enabled=true"],
  [{ "data-file.path-directory": "../out" }, "a folder inside the table"],
  [{ "metadata.stats-mode": "some" }, "none, counts, truncate(N) or full"],
])("%j creates no table", async (targetOptions, message) => {
  const table = newTable();
  await expect(loadInProcess({ source: csv("id,uri", "1,/a"), table, targetOptions })).rejects.toThrow(message);
  expect(existsSync(table)).toBe(false);
});

test("a warehouse is not taken for a new table", async () => {
  await expect(loadInProcess({ source: csv("id", "1"), table: warehouse })).rejects.toThrow("is not a Paimon table");
});
