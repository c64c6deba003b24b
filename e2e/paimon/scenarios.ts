// Tables whose every record is chosen, for what a random history is unlikely to hit or a reader should be able to follow.

import type { InputRecord, Options, Read, SchemaChange, TableChange, Value } from "../../testing/paimon/script.ts";
import { Examiner } from "./examiner.ts";
import { PARTITION_TYPES } from "./histories/design.ts";
import { filterToSql } from "./histories/filters.ts";
import { Random } from "./histories/random.ts";
import { randomValue, rowType } from "./histories/values.ts";
import type { Java } from "./java.ts";
import { columns, commitOf, type Scenario } from "./scenario.ts";
import { UNUSUAL_TABLES } from "./unusual-tables.ts";

function between(interval: string, mode = "auto"): Options {
  return { "incremental-between": interval, "incremental-between-scan-mode": mode };
}

/** Each read as it is and as an audit log, with its splits serialized in each way in turn. */
function withAudits(views: Record<string, Options>): Scenario["reads"] {
  const ways = ["bare", "framed", "object"] as const;
  return Object.fromEntries(
    Object.entries(views).flatMap(([kind, options], index) => [
      [kind, { options, serialize: ways[index % 3] }],
      [`${kind} audit`, { options, auditLog: true, serialize: ways[(index + 1) % 3] }],
    ]),
  );
}

function orders(): Scenario {
  const types = {
    order_id: "BIGINT",
    customer: "STRING",
    status: "STRING",
    amount: "DECIMAL(10, 2)",
    placed_at: "TIMESTAMP(0)",
  };
  const names = Object.keys(types);
  return {
    definition: { fields: columns(types), primaryKeys: ["order_id"], tableOptions: { bucket: "1" } },
    changes: [
      commitOf(
        names,
        ["+I", 1001, "Harbor Books", "placed", "84.50", "2026-03-02T09:14:05"],
        ["+I", 1002, "Café Norte", "placed", "219.00", "2026-03-02T10:02:41"],
        ["+I", 1003, "Alpine Cycles", "placed", "1349.99", "2026-03-02T11:47:19"],
        ["+I", 1004, "Harbor Books", "placed", "12.75", "2026-03-02T13:30:00"],
        ["+I", 1005, "Maple Dental", "placed", "560.20", "2026-03-02T15:08:52"],
        ["+I", 1006, "Quay Florists", "placed", "47.00", "2026-03-02T16:55:33"],
        ["+I", 1007, "Alpine Cycles", "placed", "89.90", "2026-03-02T18:21:07"],
      ),
      commitOf(
        names,
        ["+U", 1001, "Harbor Books", "shipped", "84.50", "2026-03-02T09:14:05"],
        ["+U", 1002, "Café Norte", "shipped", "219.00", "2026-03-02T10:02:41"],
        ["+U", 1003, "Alpine Cycles", "paid", "1299.99", "2026-03-02T11:47:19"],
        ["-D", 1004, "Harbor Books", "placed", "12.75", "2026-03-02T13:30:00"],
        ["+I", 1008, "Café Norte", "placed", "305.40", "2026-03-03T08:40:26"],
        ["+I", 1009, "Summit Labs", "placed", "2780.00", "2026-03-03T09:59:48"],
        ["+I", 1010, "Quay Florists", "placed", "63.25", "2026-03-03T14:12:10"],
        ["+I", 1011, "Maple Dental", "placed", "118.60", "2026-03-03T17:36:44"],
      ),
      commitOf(
        names,
        ["+U", 1001, "Harbor Books", "delivered", "84.50", "2026-03-02T09:14:05"],
        ["+U", 1005, "Maple Dental", "shipped", "560.20", "2026-03-02T15:08:52"],
        ["+U", 1009, "Summit Labs", "paid", "2780.00", "2026-03-03T09:59:48"],
        ["-D", 1010, "Quay Florists", "placed", "63.25", "2026-03-03T14:12:10"],
        ["+I", 1012, "Harbor Books", "placed", "156.80", "2026-03-04T10:05:17"],
        ["+I", 1013, "Summit Labs", "draft", null, "2026-03-04T11:28:39"],
        ["+I", 1014, "Alpine Cycles", "placed", "432.10", "2026-03-04T12:51:02"],
      ),
    ],
    reads: withAudits({ latest: {}, snapshot: { "scan.snapshot-id": "1" }, delta: between("1,3") }),
  };
}

/** One key updated, one deleted, one rewritten as it was, one inserted and one untouched; then a compaction. */
function fiveKeys(): Scenario {
  const names = ["k", "v"];
  return {
    definition: { fields: columns({ k: "INT", v: "STRING" }), primaryKeys: ["k"], tableOptions: { bucket: "1" } },
    changes: [
      commitOf(names, ["+I", 1, "a"], ["+I", 2, "b"], ["+I", 3, "c"], ["+I", 5, "e"]),
      { do: "tag", name: "before" },
      commitOf(names, ["+I", 1, "x"], ["-D", 2, "b"], ["+I", 3, "c"], ["+I", 4, "d"]),
      { do: "compact", full: true },
      { do: "tag", name: "after" },
    ],
    reads: withAudits({
      latest: {},
      snapshot: { "scan.snapshot-id": "2" },
      "diff 1,2": between("1,2", "diff"),
      "diff 1,3": between("1,3", "diff"),
      "between tags": between("before,after"),
      delta: between("0,3", "delta"),
    }),
  };
}

function overwrites(): Scenario {
  const names = ["day", "k", "v"];
  return {
    definition: {
      fields: columns({ day: "STRING", k: "INT", v: "STRING" }),
      partitionKeys: ["day"],
      primaryKeys: ["day", "k"],
      tableOptions: { bucket: "1", "changelog-producer": "input" },
    },
    changes: [
      commitOf(names, ["+I", "mon", 1, "a"], ["+I", "mon", 2, "b"], ["+I", "tue", 1, "c"]),
      { ...commitOf(names, ["+I", "mon", 2, "replaced"], ["+I", "mon", 3, "new"]), overwrite: true } as TableChange,
      commitOf(names, ["-U", "tue", 1, "c"], ["+U", "tue", 1, "d"], ["-D", "mon", 3, "new"]),
    ],
    reads: withAudits({
      latest: {},
      delta: between("0,3", "delta"),
      changelog: between("0,3", "changelog"),
      diff: between("1,3", "diff"),
    }),
  };
}

function nestedChanges(format: string): Scenario {
  const point = rowType({ x: "INT", label: "STRING" });
  const fields = columns({
    k: "INT",
    at: point,
    path: { type: "ARRAY", element: point },
    named: { type: "MAP", key: "STRING", value: point },
  });
  const row = (k: number, value: Value): [InputRecord["kind"], ...Value[]] => [
    "+I",
    k,
    value,
    [value, null],
    [["here", value]],
  ];
  const names = fields.map((field) => field.name);
  const alterations = [["at"], ["path", "element"], ["named", "value"]].flatMap((parent): SchemaChange[] => [
    { change: "rename", column: [...parent, "label"], name: "title" },
    { change: "add", column: [...parent, "label"], type: "DATE" },
    { change: "retype", column: [...parent, "x"], type: "BIGINT" },
  ]);
  return {
    definition: { fields, primaryKeys: ["k"], tableOptions: { bucket: "1", "file.format": format } },
    changes: [
      commitOf(names, row(1, { x: 1, label: "one" }), row(2, { x: 2, label: "two" }), row(3, null)),
      ...alterations.map((alteration): TableChange => ({ do: "alter", ...alteration })),
      commitOf(names, row(2, { x: "9007199254740993", title: "big", label: "2026-01-31" }), row(4, {})),
      { do: "alter", change: "drop", column: ["at", "title"] },
      { do: "alter", change: "add", column: ["at", "title"], type: "STRING" },
    ],
    reads: withAudits({ latest: {}, snapshot: { "scan.snapshot-id": "1" }, delta: between("0,2") }),
  };
}

function largeBlob(): Scenario {
  const tableOptions = { "row-tracking.enabled": "true", "data-evolution.enabled": "true" };
  const fiveMegabytes = { repeat: "0123456789abcdefghi\n", times: 262_144 };
  return {
    definition: { fields: columns({ id: "INT", content: "BLOB" }), tableOptions },
    changes: [
      commitOf(["id", "content"], ["+I", 1, "0x6869"], ["+I", 2, fiveMegabytes], ["+I", 3, null], ["+I", 4, "0x"]),
    ],
    reads: { latest: { options: {} }, "row ids": { options: {}, rowIds: true } },
  };
}

function variantsAndVectors(): Scenario {
  const types = { k: "INT", document: "VARIANT", embedding: { type: "VECTOR", element: "FLOAT", length: 3 } } as const;
  const names = Object.keys(types);
  return {
    definition: { fields: columns(types), primaryKeys: ["k"], tableOptions: { bucket: "1" } },
    changes: [
      commitOf(names, ["+I", 1, { a: [1, "two"] }, [1, 2, 3]], ["+I", 2, null, null], ["+I", 3, 7, [0, 0, 0]]),
      commitOf(names, ["+U", 3, "text", [0.1, -1.5, "NaN"]]),
    ],
    reads: withAudits({ latest: {}, diff: between("1,2", "diff") }),
  };
}

/** A partition column of every type, so that each way of spelling a folder is met. */
function partitionNames(legacy: boolean): Scenario {
  const random = new Random("partition names");
  const fields = [...new Set(PARTITION_TYPES)].map((type, index) => ({ name: `p${index}`, type }));
  const row = (id: number): InputRecord => ({
    row: {
      id,
      ...Object.fromEntries(fields.map(({ name, type }) => [name, id === 0 ? null : randomValue(random, type)])),
    },
  });
  return {
    definition: {
      fields: [{ name: "id", type: "INT" }, ...fields],
      partitionKeys: fields.map((field) => field.name),
      tableOptions: { "partition.legacy-name": String(legacy) },
    },
    changes: [{ do: "write", records: random.several(12, 12, row) }],
    reads: { latest: { options: {}, serialize: "bare" } },
  };
}

/** Each row is looked up by its whole key, which names one bucket of four. */
function bucketHashes(): Scenario {
  const random = new Random("bucket hashes");
  const keys = columns({ name: "STRING", price: "DECIMAL(20, 2)", at: "TIMESTAMP(6)" });
  const rows = random.several(8, 8, () =>
    Object.fromEntries(keys.map((key) => [key.name, randomValue(random, key.type)])),
  );
  const lookUp = (row: InputRecord["row"]): Read => ({
    options: {},
    filter: {
      operator: "AND",
      operands: keys.map(({ name }) => ({ operator: "=", column: name, values: [row[name]] })),
    },
  });
  return {
    definition: { fields: keys, primaryKeys: keys.map((key) => key.name), tableOptions: { bucket: "4" } },
    changes: [{ do: "write", records: rows.map((row) => ({ row })) }],
    reads: { latest: { options: {} }, ...Object.fromEntries(rows.map((row, index) => [`key ${index}`, lookUp(row)])) },
  };
}

/** Monday is in both branches, and Tuesday only in the one to fall back on. */
function fallbackBranch(): Scenario {
  const names = ["day", "v"];
  return {
    definition: { fields: columns({ day: "STRING", v: "STRING" }), partitionKeys: ["day"], tableOptions: {} },
    changes: [
      commitOf(names, ["+I", "sun", "both"]),
      { do: "tag", name: "start" },
      { do: "branch", name: "stream", tag: "start" },
      { ...commitOf(names, ["+I", "mon", "draft"], ["+I", "tue", "draft"]), options: { branch: "stream" } },
      commitOf(names, ["+I", "mon", "final"]),
      { do: "alter", change: "set-option", column: ["scan.fallback-branch"], value: "stream" },
    ],
    reads: { latest: { options: {} }, branch: { options: { branch: "stream" } } },
  };
}

/** Release 2.1 neither writes nor reads manifests in ORC. */
function orcManifests(): Scenario {
  const { definition, changes } = fiveKeys();
  const tableOptions = { bucket: "2", "manifest.format": "orc", "deletion-vectors.enabled": "true" };
  return {
    release: "1.3.1",
    definition: { ...definition, tableOptions },
    changes: changes.slice(0, 3),
    reads: { latest: { options: {}, serialize: "bare" }, tag: { options: { "scan.tag-name": "before" } } },
  };
}

export const SCENARIOS: Record<string, Scenario> = {
  orders: orders(),
  "five-keys": fiveKeys(),
  overwrites: overwrites(),
  "nested-changes-parquet": nestedChanges("parquet"),
  "nested-changes-orc": nestedChanges("orc"),
  "nested-changes-avro": nestedChanges("avro"),
  "large-blob": largeBlob(),
  "partition-names-legacy": partitionNames(true),
  "partition-names-cast": partitionNames(false),
  "bucket-hashes": bucketHashes(),
  "variants-and-vectors": variantsAndVectors(),
  "orc-manifests": orcManifests(),
  "fallback-branch": fallbackBranch(),
  ...UNUSUAL_TABLES,
};

export async function playScenario(java: Java, table: string): Promise<Examiner["cases"]> {
  const { definition, changes, reads } = SCENARIOS[table];
  await java.change(table, { do: "create", ...definition });
  for (const change of changes) await java.change(table, change);
  const examiner = new Examiner(java, table);
  for (const [kind, read] of Object.entries(reads)) {
    await examiner.ask(kind, read, { where: read.filter && filterToSql(read.filter, definition.fields) });
  }
  return examiner.cases;
}
