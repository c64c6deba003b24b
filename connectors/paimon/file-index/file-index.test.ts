// TRAWL_FILTERS sets how many random filters each table gets.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { encodeSchema, messagePrefix } from "../../../shared/columns/ipc/messages.ts";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { ALWAYS } from "../../../shared/predicate/predicate.ts";
import { columnsOf } from "../../../shared/predicate/rewrite.ts";
import { INDEXED_ANSWERS, INDEXED_ARCHIVE, tableFolder } from "../../../testing/paimon/fixtures.ts";
import { spellRows } from "../../../testing/paimon/spelling.ts";
import { scratchFolder } from "../../../testing/processes.ts";
import { RandomFilters } from "../../../testing/random-filters.ts";
import { rowsOfBatch, unordered } from "../../../testing/rows.ts";
import { paimon } from "../index.ts";

const FILTERS = Number(process.env.TRAWL_FILTERS ?? 6);
const { signal } = new AbortController();
const warehouse = scratchFolder();
execFileSync("tar", ["-xzf", INDEXED_ARCHIVE, "-C", warehouse]);
const answers = JSON.parse(readFileSync(join(warehouse, INDEXED_ANSWERS), "utf8"));

/** What the connector gives before the exact filter: all columns, or `id` and those that the filter tests. */
async function scan(root, filter?, options = {}) {
  const access = { options: { "time-zone": "UTC", ...options }, signal };
  const table = await paimon.open({ sources: [`paimon:${root}`], splits: [], auditLog: false }, access);
  const predicate = typeof filter === "string" ? bindWhere(filter, table.fields) : (filter ?? ALWAYS);
  const fields = table.fields.filter(({ name }) => !filter || ["id", ...columnsOf(predicate)].includes(name));
  const selection = { fields, predicate };
  const { spec, units, counts } = await table.plan(selection, { parallelism: 2 });
  const rows = [];
  for (const { unit } of units) {
    const task = { spec, unit: JSON.parse(JSON.stringify(unit)), selection, cursor: new Uint8Array(0) };
    for await (const { batch } of paimon.read(task, access)) rows.push(...rowsOfBatch(fields, batch));
  }
  return { fields, rows, counts };
}

/** A copy of a table in which some files are changed. */
function copyWith(table, pattern, change) {
  const root = join(scratchFolder(), table);
  cpSync(tableFolder(warehouse, table), root, { recursive: true });
  const names = readdirSync(join(root, "bucket-0")).filter((name) => pattern.test(name));
  expect(names.length).toBeGreaterThan(0);
  for (const name of names) change(join(root, "bucket-0", name));
  return root;
}

describe.each(Object.keys(answers))("%s", (table) => {
  const root = tableFolder(warehouse, table);

  test("filters keep the rows that match among those that Java reads", { timeout: 3_600_000 }, async () => {
    const { fields, rows } = await scan(root);
    const schema = encodeSchema(fields);
    const spelled = spellRows(Buffer.concat([messagePrefix(schema), schema]), rows);
    expect(unordered(spelled.rows)).toEqual(unordered(answers[table].rows));

    const random = new RandomFilters(fields, rows, table.length);
    for (const { predicate, text, passes } of [
      ...random.lookups(),
      ...Array.from({ length: FILTERS }, () => random.next()),
    ]) {
      const found = await scan(root, predicate);
      const wanted = rows
        .filter(passes)
        .map((row) => Object.fromEntries(found.fields.map(({ name }) => [name, row[name]])));
      expect(unordered(found.rows.filter(passes)), text).toEqual(unordered(wanted));
    }
  });
});

// Each lies between the smallest and the largest value of every file.
const ABSENT = ["big = 1", "double IN (0.1, 0.3)", "day = DATE '1970-01-02'", "big = 1 OR double = 0.1"];

test.each(["bloom", "bloom_embedded_orc", "bitmap", "bitmap_v1", "range", "range_embedded"])(
  "no data file of %s is opened for a value that it does not hold",
  async (table) => {
    const root = copyWith(table, /\.(parquet|orc)$/, rmSync);
    const more = table.startsWith("range") ? ["big > 1 AND big < 9", "money = 0.01"] : [];
    for (const where of [...ABSENT, ...more, ...(table.includes("v1") ? [] : ["text = 'x'"])]) {
      expect((await scan(root, where)).rows, where).toEqual([]);
    }
    await expect(scan(root, ABSENT[0], { "file-index.read.enabled": "false" })).rejects.toThrow(/does not exist/);
  },
);

test("an index in the manifest is asked when planning", async () => {
  const { counts } = await scan(tableFolder(warehouse, "range_embedded"), "big = 1");
  expect(counts).toMatchObject({ files: 4, "files pruned by file index": 4 });
});

test("a merge leaves out the files without the key, but for one that holds deletes", async () => {
  // The second commit has the odd keys and the deletes, the third every third key, and the fourth every fourth.
  const { counts, rows } = await scan(tableFolder(warehouse, "merged_embedded"), "id = 30");
  expect([counts["files pruned by file index"], rows]).toEqual([2, [{ id: 30n }]]);
});

test("a bitmap narrows a file to the rows that match", async () => {
  const root = tableFolder(warehouse, "range");
  const { rows } = await scan(root, "small = 7192");
  expect(rows.filter(({ small }) => small === 7192n).length).toBeGreaterThan(0);
  expect(rows.length).toBeLessThan(200);
});

test.each([
  ["missing", rmSync],
  ["cut", (path) => truncateSync(path, 900)],
])("an index file that is %s costs no row", async (_, damage) => {
  const { rows } = await scan(tableFolder(warehouse, "bitmap"), "small = 0");
  expect(rows.length).toBeGreaterThan(0);
  expect((await scan(copyWith("bitmap", /\.index$/, damage), "small = 0")).rows).toEqual(rows);
});
