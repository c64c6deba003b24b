// Loads into tables with a primary key. Java's view of such tables is in keyed-java.test.ts.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { Random } from "./histories/random.ts";
import { keyed, namesIn, newTable, rowsIn, stateOf } from "./keyed-inputs.ts";
import { filesOf, scratchFile, storedOptions } from "./load-inputs.ts";
import { compaction, loadInProcess, StagedLoad } from "./staged-load.ts";

const load = (table, lines, options = {}) => loadInProcess(keyed(table, lines, options));

/** Changes the first schema in place, as if the table had been created so. */
function edit(table, change) {
  const path = join(table, "schema/schema-0");
  const schema = JSON.parse(readFileSync(path, "utf8"));
  change(schema);
  writeFileSync(path, JSON.stringify(schema));
}

/** A source with one unit for each text. */
async function inUnits(table, texts, options = {}) {
  const staged = await Promise.all(texts.map((lines) => StagedLoad.plan(keyed(table, lines, options))));
  const folder = scratchFolder();
  for (const [i, lines] of texts.entries()) writeFileSync(join(folder, `${i}.csv`), lines.replaceAll(" ", "\n"));
  const whole = await StagedLoad.plan({ ...keyed(table, "", options), source: folder });
  if (whole.plan.units.length === 1 && whole.plan.spec.load.targetSpec.changes.order === undefined) {
    whole.plan.units = staged.map(({ plan }, index) => ({ ...plan.units[0], unit: { ...plan.units[0].unit, index } }));
  }
  await whole.write();
  await whole.commit();
  return whole.plan.units.length;
}

test("a later load's row wins, and so does a later row of one load", async () => {
  const table = newTable();
  expect(await load(table, "id,v 1,a 2,b 1,c")).toMatchObject({ snapshot: 1, rows: 3 });
  expect(await load(table, "id,v 2,d 3,e")).toMatchObject({ snapshot: 2, rows: 2 });
  expect(await rowsIn(table)).toEqual(["1,c", "2,d", "3,e"]);
  expect(storedOptions(table).bucket).toBe("4");
});

test("a later unit's row wins", async () => {
  const table = newTable();
  expect(await inUnits(table, ["id,v 1,a 2,a 3,a", "id,v 1,b 2,b", "id,v 1,c"])).toBe(3);
  await load(table, "id,v 2,d");
  expect(await rowsIn(table)).toEqual(["1,c", "2,d", "3,a"]);
});

test("rowkind updates and deletes, and is not stored", async () => {
  const table = newTable();
  await load(table, "rowkind,id,v +I,1,a +I,2,b +I,3,c +I,4,d -D,4,");
  await load(table, "rowkind,id,v -U,1,a +U,1,x -D,2, -D,9, +I,4,y");
  expect(await rowsIn(table)).toEqual(["1,x", "3,c", "4,y"]);
});

test("_commit_ts orders changes across the source's files, and a row beats a retraction of its own time", async () => {
  const table = newTable();
  const head = "rowkind,_commit_ts,id,v";
  await inUnits(table, [`${head} +U,9,1,new +I,5,2,moved -D,7,3,`, `${head} +I,8,1,old -D,5,2, +I,6,3,gone`]);
  expect(await rowsIn(table)).toEqual(["1,new", "2,moved"]);
});

test("with sequence-value, a row beats a retraction wherever that stands", async () => {
  const table = newTable();
  await load(table, "id,v 1,a 2,b");
  await inUnits(table, ["rowkind,id,v +I,1,x", "rowkind,id,v -D,1,a -D,2,b"], { "sequence-value": "7" });
  expect(await rowsIn(table)).toEqual(["1,x"]);
});

test.each([
  ["ascending", ["1,9,a", "2,5,tie"]],
  ["descending", ["1,3,b", "2,5,tie"]],
])("a sequence.field that is %s decides within a load and between loads", async (order, rows) => {
  const table = newTable();
  await load(table, "id,at,v 1,9,a 1,3,b 2,5,c", { "sequence.field": "AT", "sequence.field.sort-order": order });
  await load(table, "id,at,v 1,4,d 2,5,tie", { "sequence.field": "AT" });
  expect(await rowsIn(table)).toEqual(rows);
  await loadInProcess(compaction(table));
  expect(await rowsIn(table)).toEqual(rows);
});

test("a unit far larger than its buffer makes one file a bucket, with each key's last change", async () => {
  const table = newTable();
  const random = new Random("spill");
  const expected = new Map();
  const folder = scratchFolder();
  for (let file = 0; file < 60; file++) {
    const lines = Array.from({ length: 100 }, (_, row) => {
      const id = `${"k".repeat(random.between(1, 12))}${random.between(0, 150)}`;
      const isDelete = random.between(0, 4) === 0;
      if (isDelete) expected.delete(id);
      else expected.set(id, `${id},${file * 100 + row}`);
      return `${isDelete ? "-D" : "+U"},${id},${file * 100 + row},${file * 100 + row}`;
    });
    writeFileSync(join(folder, `${100 + file}.csv`), ["rowkind,id,v,_commit_ts", ...lines].join("\n"));
  }
  const options = { bucket: "2", "write-buffer-size": "1kb" };
  expect(await loadInProcess({ ...keyed(table, "", options), source: folder })).toMatchObject({ rows: 6000, files: 2 });
  expect(await rowsIn(table)).toEqual([...expected.values()].sort());
});

test("a delete may lack the values of NOT NULL columns, and an insert may not", async () => {
  const table = newTable();
  await load(table, "id,v 1,a 2,b");
  edit(table, ({ fields }) => Object.assign(fields[1], { type: "STRING NOT NULL" }));
  await load(table, "rowkind,id,v -D,1, +I,3,c");
  await expect(load(table, "rowkind,id,v -D,2, +I,4, +I,5,e")).rejects.toThrow("NULL in column v");
  expect(await rowsIn(table)).toEqual(["2,b", "3,c"]);
});

test("ignore-delete keeps the rows", async () => {
  const table = newTable();
  await load(table, "rowkind,id,v +I,1,a -D,1, -D,2,", { "ignore-delete": "true" });
  expect(await rowsIn(table)).toEqual(["1,a"]);
});

test("an overwrite replaces the partitions that it has rows for", async () => {
  const table = newTable();
  const options = { "primary-key": "id,day", "partition-by": "day" };
  await load(table, "id,day,v 1,mon,a 2,mon,b 1,tue,c", options);
  await load(table, "id,day,v 3,mon,d", { ...options, mode: "overwrite" });
  expect(await rowsIn(table)).toEqual(["1,tue,c", "3,mon,d"]);
});

test("a table whose number of buckets was altered takes loads again once it is loaded onto itself", async () => {
  const table = newTable();
  await load(table, "id,v 1,a 2,b 3,c 4,d");
  edit(table, ({ options }) => Object.assign(options, { bucket: "3" }));
  await loadInProcess({ source: `paimon:${table}`, table, targetOptions: { mode: "overwrite" } });
  await load(table, "id,v 1,x 2,x 3,x 4,x");
  expect(await rowsIn(table)).toEqual(["1,x", "2,x", "3,x", "4,x"]);
});

describe("new columns", () => {
  const jsonl = (table, ...rows) => ({
    ...keyed(table, ""),
    source: scratchFile("rows.jsonl", rows.map((row) => JSON.stringify(row)).join("\n")),
  });

  test("are added by the commit, also inside rows and arrays", async () => {
    const table = newTable();
    await loadInProcess(jsonl(table, { id: 1, at: { x: 1 }, all: [{ a: 1 }] }));
    const staged = await StagedLoad.written(jsonl(table, { id: 2, at: { y: 2 }, all: [{ a: 3, b: 4 }], note: "n" }));
    expect(staged.plan.warnings).toEqual([expect.stringContaining("new columns: at.y, all.element.b, note")]);
    expect(existsSync(join(table, "schema/schema-1"))).toBe(false);
    await staged.commit();
    expect((await rowsIn(table)).map((row) => row.replaceAll('"', ""))).toEqual([
      "1,{x:1,y:null},[{a:1,b:null}],",
      "2,{x:null,y:2},[{a:3,b:4}],n",
    ]);
  });

  test("are added once by two loads, and a load of other new columns is told to run again", async () => {
    const table = newTable();
    await load(table, "id,v 1,a");
    const orders = ["id,v,w 2,b,x", "id,v,w 3,c,y", "id,v,z 4,d,z"].map((lines) => keyed(table, lines));
    const [first, second, other] = await Promise.all(orders.map((order) => StagedLoad.written(order)));
    await Promise.all([first.commit(), second.commit()]);
    await expect(other.commit()).rejects.toThrow("Run the load again");
    expect(namesIn(table, /^schema/)).toEqual(["schema-0", "schema-1"]);
    expect(await rowsIn(table)).toEqual(["1,a,", "2,b,x", "3,c,y"]);
  });
});

describe("loads that were planned at once", () => {
  test("count in the order of their commits, whatever was compacted between them", async () => {
    const table = newTable();
    await load(table, "id,v 1,a 2,a 3,a", { bucket: "1" });
    const slow = await StagedLoad.written(keyed(table, "rowkind,id,v +U,1,slow -D,2, +I,4,slow"));
    await load(table, "id,v 1,b");
    await load(table, "id,v 1,c 2,c 5,c");
    await loadInProcess(compaction(table));
    await slow.commit();
    await slow.abort();
    expect(await rowsIn(table)).toEqual(["1,slow", "3,a", "4,slow", "5,c"]);
    expect(namesIn(table, /^bucket/)).toHaveLength(5);
  });

  test("all commit", async () => {
    const table = newTable();
    const ids = [1, 2, 3, 4, 5];
    const loads = await Promise.all(ids.map((id) => StagedLoad.written(keyed(table, `id,v 0,${id} ${id},${id}`))));
    const receipts = await Promise.all(loads.map((staged) => staged.commit()));
    const last = ids[receipts.findIndex(({ snapshot }) => snapshot === 5)];
    expect(await rowsIn(table)).toEqual([`0,${last}`, ...ids.map((id) => `${id},${id}`)]);
  });
});

test("a repeat of a load writes nothing, also after its snapshot has expired", async () => {
  const table = newTable();
  const keepsOne = { "snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1" };
  const first = { ...keyed(table, "id,v 1,a", keepsOne), job: "abc123" };
  await loadInProcess(first);
  expect(await loadInProcess(first)).toMatchObject({ snapshot: 1 });
  await load(table, "id,v 1,b");
  expect(await loadInProcess(first)).toMatchObject({ snapshot: 1 });
  expect(namesIn(table, /^snapshot\/snapshot/)).toEqual(["snapshot-2"]);
  expect(await rowsIn(table)).toEqual(["1,b"]);
});

describe("a follower's interval", () => {
  const interval = (table, number, lines, options = {}) => ({
    ...keyed(table, lines),
    targetOptions: options,
    job: `f${number}`,
    follows: { changeKey: ["id"], interval: { follower: "one", number } },
  });

  test("creates the table with the source's key, and commits nothing without rows", async () => {
    const table = newTable();
    await loadInProcess(interval(table, 1, "id,v 1,a"));
    await loadInProcess({ ...interval(table, 2, "id,v 1,b"), where: "id > 1" });
    await loadInProcess(interval(table, 3, "rowkind,id,v +U,1,c"));
    expect(await rowsIn(table)).toEqual(["1,c"]);
    expect((await stateOf(table)).latest.id).toBe(2);
  });

  test("is refused by a table that has lost the earlier ones", async () => {
    const table = newTable();
    for (const number of [1, 2]) await loadInProcess(interval(table, number, `id,v ${number},a`));
    rmSync(`${table}/snapshot/snapshot-2`);
    await expect(loadInProcess(interval(table, 3, "id,v 3,a"))).rejects.toThrow("was rolled back");
    rmSync(table, { recursive: true });
    await expect(loadInProcess(interval(table, 3, "id,v 3,a"))).rejects.toThrow("was removed or made anew");
    expect(existsSync(table)).toBe(false);
  });

  test("that wakes up after later ones, and after its own snapshot has expired, changes nothing", async () => {
    const table = newTable();
    const options = { "snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1" };
    await loadInProcess(interval(table, 1, "id,v 1,a", options));
    const stalled = await StagedLoad.written(interval(table, 2, "id,v 1,b"));
    for (const number of [2, 3, 4]) await loadInProcess(interval(table, number, `id,v 1,v${number}`));
    await stalled.commit();
    await loadInProcess(interval(table, 2, "id,v 1,b"));
    expect(await rowsIn(table)).toEqual(["1,v4"]);
    expect(namesIn(table, /^_trawl/)).toHaveLength(1);
  });

  test("is refused by a table with another key", async () => {
    const table = newTable();
    await load(table, "id,v 1,a", { "primary-key": "v" });
    await expect(loadInProcess(interval(table, 1, "id,v 1,b"))).rejects.toThrow("has the key (v)");
  });
});

test.each([
  [{ bucket: "-1" }, "dynamic buckets"],
  [{ bucket: "-2" }, "postponed buckets"],
  [{ bucket: "3" }, "written with bucket=4"],
  [{ "merge-engine": "first-row" }, "merge-engine=first-row"],
  [{ "changelog-producer": "lookup" }, "changelog-producer=lookup"],
  [{ "changelog-producer": "input" }, "changelog-producer=input"],
  [{ "deletion-vectors.enabled": "true" }, "deletion-vectors.enabled=true"],
  [{ "bucket-function.type": "hive" }, "bucket-function.type=hive"],
  [{ "rowkind.field": "v" }, "rowkind.field=v"],
  [{ "merge-engine": "aggregation", "fields.v.aggregate-function": "hll_sketch" }, "hll_sketch"],
  [{ "merge-engine": "partial-update" }, "a retraction"],
  [{ "sequence.field": "v" }, "would delete nothing"],
])("a table with %j refuses a change by name, and stays as it is", async (options, message) => {
  const table = newTable();
  await load(table, "id,v 1,a");
  edit(table, (schema) => Object.assign(schema.options, options));
  const before = await filesOf(table);
  await expect(load(table, "rowkind,id,v +I,2,b -D,1,")).rejects.toThrow(message);
  expect(await filesOf(table)).toEqual(before);
});

test.each([
  ["id,v 1,a", { "primary-key": "di" }, "di"],
  ["id,v 1,a", { "primary-key": "id,ID" }, "names a column twice"],
  ["id,v 1,a", { "partition-by": "v" }, "must be a part of the primary key"],
  ["id,v 1,a", { "partition-by": "id" }, "needs a column that is not in partition-by"],
  ["id,v 1,a", { bucket: "0" }, "a whole number from 1"],
  ["id,v 1,a", { bucket: "many" }, "a whole number"],
  ["id,v 1,a", { "bucket-key": "v" }, "bucket-key names v"],
  ["id,v 1,a", { "sequence.field": "w" }, "w"],
  ["id,v 1,a", { "snapshot.num-retained.max": "3" }, "must be lowered from 10"],
  ["id,v 1,a", { "snapshot.time-retained": "soon" }, "a duration"],
  ["id,v 1,a", { "primary-key": "", bucket: "2" }, "no primary key"],
  ["rowkind,id -D,1", { "primary-key": "" }, "To apply the rows as changes"],
  ["id,v 1,a ,b", {}, "NULL in column id"],
  ["rowkind,id +I,1 D,2", {}, 'A rowkind is "D"'],
])("%s with %j creates no table", async (lines, options, message) => {
  const table = newTable();
  await expect(load(table, lines, options)).rejects.toThrow(message);
  expect(existsSync(table)).toBe(false);
});

test("a follower refuses at its start a table in which a delete would not reach its row", async () => {
  const follows = { changeKey: ["id"], lackedByDeletes: ["v"] };
  const follow = (options) => loadInProcess({ ...keyed(newTable(), "id,v 1,a", options), follows });
  await expect(follow({ "sequence.field": "V" })).rejects.toThrow("the source's deletes have no value there");
  await expect(follow({ "partition-by": "v" })).rejects.toThrow("A follower cannot partition by v");
  expect(await follow({ "sequence.field": "v", "ignore-delete": "true" })).toMatchObject({ rows: 1 });
});

test.each([
  [{ "primary-key": "v" }, "has the primary key (id)"],
  [{ bucket: "8" }, "exists with another bucket"],
])("%j does not change an existing table", async (options, message) => {
  const table = newTable();
  await load(table, "id,v 1,a");
  await expect(load(table, "id,v 1,a", options)).rejects.toThrow(message);
});
