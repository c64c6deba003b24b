// trawl and Java take turns at a table with a primary key, while Java alone does the same to its twin.
// TRAWL_KEYED_SEEDS=1-200 runs more seeds.
import { rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { tableFolder } from "../../testing/paimon/fixtures.ts";
import { scanInProcess } from "../../testing/paimon/in-process.ts";
import { differenceFrom } from "../../testing/paimon/judge.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { designTable } from "./histories/design.ts";
import { randomFilter } from "./histories/filters.ts";
import { Random } from "./histories/random.ts";
import { randomRow, randomValue } from "./histories/values.ts";
import { Java, JavaError } from "./java.ts";
import { keyed, namesIn, rowsIn } from "./keyed-inputs.ts";
import { scratchFile } from "./load-inputs.ts";
import { PyPaimon } from "./pypaimon.ts";
import { compaction, loadInProcess, StagedLoad } from "./staged-load.ts";

const [FIRST, LAST = FIRST] = (process.env.TRAWL_KEYED_SEEDS ?? "1-6").split("-").map(Number);
const FAMILIES = [
  "deduplicate",
  "deduplicate",
  "partial-update",
  "deduplicate",
  "sequence-groups",
  "aggregation",
] as const;
const UTC = { "time-zone": "UTC" };

const warehouse = scratchFolder();
const java = new Java(warehouse);
const pypaimon = new PyPaimon();
afterAll(() => Promise.all([java.stop(), pypaimon.stop()]));

const pathOf = (table: string) => tableFolder(warehouse, table);

async function javaRows(table: string, read = {}) {
  const { columns, splits } = await java.read(table, { options: {}, ...read });
  return { columns, rows: splits.flatMap(({ rows }) => rows) };
}

async function textsOf(table: string, options = {}) {
  return (await javaRows(table, { options })).rows.map(String).sort();
}

function designOf(random: Random, family: (typeof FAMILIES)[number]) {
  const design = designTable(random, java, family, {
    // Not ORC: Java reads a batch of only 0.0 and -0.0 as copies of its first value.
    "file.format": random.pick(["parquet", "parquet", "avro"]),
    bucket: random.pick(["1", "3", "7"]),
    "bucket-function.type": "default",
    "changelog-producer": "none",
    "deletion-vectors.enabled": "false",
    "force-lookup": "false",
    "file.compression": "zstd",
    "num-sorted-run.compaction-trigger": "3",
  });
  delete design.tableOptions["file.format.per.level"];
  design.fields = design.fields.filter(({ type }) => !/MULTISET|VECTOR|VARIANT/.test(JSON.stringify(type)));
  design.primaryKeys = [...new Set([...design.primaryKeys, ...design.partitionKeys])];
  return design;
}

test.for(Array.from({ length: LAST - FIRST + 1 }, (_, i) => FIRST + i))("seed %i", async (seed, { skip }) => {
  const family = FAMILIES[seed % FAMILIES.length];
  const random = new Random(`keyed ${seed}`);
  const design = designOf(random, family);
  const [table, twin] = [`shared-${seed}`, `twin-${seed}`];
  const { fields, tableOptions, partitionKeys, primaryKeys } = design;
  const onTwin = (change) =>
    java
      .change(twin, change)
      .catch((error) => (error instanceof JavaError ? skip(error.message) : Promise.reject(error)));
  await onTwin({ do: "create", ...design, tableOptions: { ...tableOptions, "changelog-producer": "input" } });
  await java.change(table, { do: "create", ...design });
  const valuesOf = (names: string[]) =>
    Object.fromEntries(
      fields.filter(({ name }) => names.includes(name)).map(({ name, type }) => [name, randomValue(random, type)]),
    );
  const partitions = random.several(2, 2, () => valuesOf(partitionKeys));
  const keys = random.several(40, 40, () => ({ ...valuesOf(primaryKeys), ...random.pick(partitions) }));
  const sequence = tableOptions["sequence.field"]?.split(",")[0];
  // Other results depend on when versions are merged, so there the twin is compacted at the same times.
  const isPlain = family === "deduplicate" && sequence === undefined;
  const unordered = fields.map(({ name }) => name).filter((name) => /collect|nested/.test(name));

  for (let round = 0; round < 6; round++) {
    const isOurs = round % 3 !== 2;
    const mayRetract = design.takesRetracts && (family === "deduplicate" || !isOurs);
    const records = random.several(10, 40, () => {
      const row = { ...randomRow(random, fields, design.pinned), ...random.pick(keys) };
      const retracts = mayRetract && (sequence === undefined || row[sequence] !== null);
      return { row, kind: random.pick(retracts ? ["+I", "+U", "+U", "-U", "-D"] : ["+I", "+U"]) };
    });
    const write = { do: "write", records, options: { "write-only": "true" } };
    const { id } = (await onTwin(write)).snapshots.at(-1);
    if (isOurs) {
      const options = {
        ...UTC,
        "incremental-between": `${id - 1},${id}`,
        "incremental-between-scan-mode": "changelog",
      };
      await loadInProcess({
        source: `paimon:${pathOf(twin)}`,
        options,
        auditLog: true,
        table: pathOf(table),
        targetOptions: UTC,
      });
    } else await java.change(table, write);
    if (isPlain) {
      if (random.chance(0.7)) await loadInProcess(compaction(pathOf(table), "minor", UTC));
      else await java.change(table, { do: "compact", full: false });
    }
    if (round === 2 || round === 4) {
      await onTwin({ do: "compact", full: true });
      if (round === 2) await loadInProcess(compaction(pathOf(table), "full", UTC));
      else await java.change(table, { do: "compact", full: true });
    }

    const expected = await javaRows(twin).catch((error) => skip(error.message));
    const differs = (answer, expect = expected) =>
      differenceFrom({ table, kind: "", options: {}, unordered, expect }, answer);
    expect(differs(await javaRows(table)), `Java's read in round ${round}`).toBeUndefined();
    const ours = await scanInProcess(warehouse, { table, kind: "", options: {}, expect: expected });
    expect(differs(ours), `trawl's read in round ${round}`).toBeUndefined();
    if (!isPlain) continue;
    const found = await java.lookUp(table, [...new Map(keys.map((key) => [JSON.stringify(key), key])).values()]);
    expect(
      differs({ ...expected, rows: found.filter((row) => row !== null) }),
      `lookups in round ${round}`,
    ).toBeUndefined();
    const atomic = fields.filter(({ type }) => typeof type === "string" && !/FLOAT|DOUBLE/.test(type));
    const filter = randomFilter(
      random,
      atomic,
      records.map(({ row }) => row),
    );
    const pruned = await javaRows(table, { filter, pushDown: true });
    expect(differs(pruned, await javaRows(table, { filter })), JSON.stringify(filter)).toBeUndefined();
  }
});

test("Java and pypaimon read a table that trawl created, added columns to, compacted and expired", async () => {
  const table = pathOf("ours");
  const options = { "snapshot.num-retained.min": "2", "snapshot.num-retained.max": "2" };
  await loadInProcess(keyed(table, "id,v 1,a 2,b 3,c 4,d", options));
  await loadInProcess(keyed(table, "rowkind,id,v -D,2, +U,3,x"));
  await loadInProcess(keyed(table, "id,v,w 4,y,new 5,z,new"));
  const rows = [
    ["1", "a", null],
    ["3", "x", null],
    ["4", "y", "new"],
    ["5", "z", "new"],
  ];
  const check = async () => {
    expect(await pypaimon.rows(table)).toEqual(rows);
    expect(await textsOf("ours")).toEqual(rows.map(String));
    const ids = ["1", "2", "3", "4", "5"];
    expect(
      await java.lookUp(
        "ours",
        ids.map((id) => ({ id })),
      ),
    ).toEqual(ids.map((id) => rows.find((row) => row[0] === id) ?? null));
  };
  await check();
  expect(await loadInProcess(compaction(table))).toMatchObject({ snapshot: 4, expiredSnapshots: 1 });
  await check();
  await java.change("ours", { do: "write", records: [{ row: { id: "1", v: "j", w: "j" } }] });
  await java.change("ours", { do: "expire", keep: 1 });
  rows[0] = ["1", "j", "j"];
  await check();
});

test("Java reads nested fields that trawl added, and a delete without its NOT NULL values", async () => {
  const at = { type: "ROW", fields: [{ id: 2, name: "x", type: "BIGINT" }] };
  const fields = [
    { name: "id", type: "BIGINT" },
    { name: "at", type: at },
    { name: "v", type: "STRING NOT NULL" },
  ];
  await java.change("nested", { do: "create", fields, primaryKeys: ["id"], tableOptions: { bucket: "1" } });
  await java.change("nested", {
    do: "write",
    records: ["1", "2"].map((id) => ({ row: { id, at: { x: "1" }, v: "a" } })),
  });
  const lines = ['{"rowkind":"+I","id":3,"at":{"x":2,"y":"new"},"v":"b"}', '{"rowkind":"-D","id":2}'];
  await loadInProcess({ source: scratchFile("rows.jsonl", lines.join("\n")), table: pathOf("nested") });
  await java.change("nested", { do: "compact", full: true });
  expect((await javaRows("nested")).rows).toEqual([
    ["1", { x: "1", y: null }, "a"],
    ["3", { x: "2", y: "new" }, "b"],
  ]);
});

test.each(["BOOLEAN", "TINYINT", "TIME(3)", "TIMESTAMP(0)", "TIMESTAMP(9)", "DECIMAL(38, 10)", "CHAR(5)"])(
  "Java looks up keys of type %s",
  async (type) => {
    const random = new Random(type);
    const [from, to] = ["from", "to"].map((end) => `${end}_${type.replace(/\W/g, "")}`);
    const fields = [
      { name: "k", type },
      { name: "v", type: "INT" },
    ];
    const keys = [...new Set(random.several(20, 20, () => randomValue(random, type)))].map((k) => ({ k }));
    await java.change(from, { do: "create", fields, tableOptions: {} });
    await java.change(to, { do: "create", fields, primaryKeys: ["k"], tableOptions: { bucket: "5" } });
    await java.change(from, { do: "write", records: keys.map((key, v) => ({ row: { ...key, v } })) });
    await loadInProcess({ source: `paimon:${pathOf(from)}`, table: pathOf(to) });
    expect((await java.lookUp(to, keys)).map((row) => row?.[1])).toEqual([...keys.keys()]);
  },
);

test("a load wins over Java's commit during it, and a compaction that Java overtook gives way", async () => {
  const table = pathOf("raced");
  const write = (v: string) =>
    java.change("raced", { do: "write", records: ["1", "2"].map((id) => ({ row: { id, v } })) });
  await loadInProcess(keyed(table, "id,v 1,a 2,a", { bucket: "1" }));
  const load = await StagedLoad.written(keyed(table, "id,v 2,ours"));
  await write("theirs");
  await load.commit();
  expect(await java.lookUp("raced", [{ id: "1" }, { id: "2" }])).toEqual([
    ["1", "theirs"],
    ["2", "ours"],
  ]);
  const overtaken = await StagedLoad.written(compaction(table));
  await write("last");
  await java.change("raced", { do: "compact", full: true });
  expect(await overtaken.commit()).toMatchObject({ buckets: 0, conflicts: 1 });
  expect(await textsOf("raced")).toEqual(["1,last", "2,last"]);
});

test("expiry spares Java's tag and branch", async () => {
  const table = pathOf("held");
  const options = { bucket: "1", "snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1" };
  await loadInProcess(keyed(table, "id,v 1,tagged", options));
  await java.change("held", { do: "tag", name: "first" });
  await loadInProcess(keyed(table, "id,v 2,branched"));
  await java.change("held", { do: "tag", name: "second" });
  await java.change("held", { do: "branch", name: "side", tag: "second" });
  rmSync(`${table}/tag/tag-second`);
  for (const v of ["x", "y", "z"]) {
    await loadInProcess(keyed(table, `id,v 1,${v} 2,${v}`));
    await loadInProcess(compaction(table));
  }
  expect(await textsOf("held", { "scan.tag-name": "first" })).toEqual(["1,tagged"]);
  expect(await textsOf("held", { branch: "side" })).toEqual(["1,tagged", "2,branched"]);
  expect(await rowsIn(table)).toEqual(["1,z", "2,z"]);
  expect(namesIn(table, /^bucket/)).toHaveLength(3);
});
