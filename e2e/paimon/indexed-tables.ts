// Has Java write the tables of testing/paimon/indexed.tar.gz anew: tables with file indexes on columns of every type.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { INDEXED_ANSWERS, INDEXED_ARCHIVE } from "../../testing/paimon/fixtures.ts";
import { DATABASE, type InputRecord, type Options, type ResultRows, type Value } from "../../testing/paimon/script.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { Java } from "./java.ts";

const SPECIAL_FLOATS = ["NaN", "-0.0", 0, "Infinity"];
const clock = (n: number): string => new Date(n * 86_461_000).toISOString().slice(0, 19);
const float = (n: number): Value => (n % 20 === 0 ? SPECIAL_FLOATS[Math.abs(n / 20) % 4] : n / 4);

/** Each column's type, its value for a small even number, and the indexes that Java refuses for it. */
const COLUMNS: Record<string, [type: string, value: (n: number) => Value, refused?: string[]]> = {
  flag: ["BOOLEAN", (n) => n % 12 === 0, ["bloom-filter"]],
  tiny: ["TINYINT", (n) => n % 128],
  small: ["SMALLINT", (n) => n * 31],
  int: ["INT", (n) => n * 2_000_003],
  big: ["BIGINT", (n) => String(BigInt(n) * (2n ** 52n + 1n))],
  float: ["FLOAT", float],
  double: ["DOUBLE", float],
  money: ["DECIMAL(12, 2)", (n) => (n / 4).toFixed(2), ["bloom-filter", "bitmap"]],
  day: ["DATE", (n) => clock(n).slice(0, 10)],
  time: ["TIME(3)", (n) => clock(n).slice(11)],
  seconds: ["TIMESTAMP(0)", clock],
  millis: ["TIMESTAMP(3)", (n) => `${clock(n)}.123`],
  micros: ["TIMESTAMP(6) WITH LOCAL TIME ZONE", (n) => `${clock(n)}.000456Z`],
  nanos: ["TIMESTAMP(9)", (n) => `${clock(n >> 2)}.00000012${(n & 3) + 1}`, ["range-bitmap"]],
  code: ["CHAR(6)", (n) => `c${n}`],
  text: ["STRING", (n) => (n === 0 ? "" : `${"é漢😀z".repeat(n & 6)}${n}`)],
  bytes: ["BYTES", (n) => `0x${(n + 8192).toString(16)}`, ["bitmap", "range-bitmap"]],
};

const EMBEDDED = { "file-index.in-manifest-threshold": "1 mb" };
const MERGED = { bucket: "1", "write-only": "true" };

const TABLES: Record<string, { index: string; options?: Options; rows?: number }> = {
  bloom: { index: "bloom-filter" },
  bloom_embedded_orc: { index: "bloom-filter", options: { ...EMBEDDED, "file.format": "orc" } },
  bitmap: { index: "bitmap", rows: 700 },
  bitmap_v1: { index: "bitmap" },
  range: { index: "range-bitmap", rows: 700, options: { "file.format": "orc" } },
  range_embedded: { index: "range-bitmap", options: EMBEDDED },
  merged: { index: "bloom-filter", options: MERGED },
  merged_embedded: { index: "bitmap", options: { ...MERGED, ...EMBEDDED } },
  partial_update: { index: "bitmap", options: { ...MERGED, ...EMBEDDED, "merge-engine": "partial-update" } },
  vectors: { index: "bitmap", options: { bucket: "1", "deletion-vectors.enabled": "true" } },
};

/** Each commit has values of its own, between those of the others, so that statistics rule out no file. */
function recordsOf(commit: number, rows: number, deletes: boolean): InputRecord[] {
  return Array.from({ length: rows }, (_, i) => {
    const cells = Object.entries(COLUMNS).map(([name, [, value]], column) => {
      const isNull = commit > 0 && (commit === 2 && column % 5 === 0 ? true : (i + column) % 23 === 0);
      return [name, isNull ? null : value(8 * (Math.floor((i * 60) / rows) - 30) + 2 * commit)];
    });
    const row = { id: i * (commit + 1) + commit, ...Object.fromEntries(cells) };
    return { row, kind: deletes && commit === 1 && i % 5 === 0 ? "-D" : "+I" };
  });
}

const warehouse = scratchFolder();
const java = new Java(warehouse);
const answers: Record<string, ResultRows> = {};
for (const [table, { index, options = {}, rows = 40 }] of Object.entries(TABLES)) {
  const isKeyed = "bucket" in options;
  const indexed = ["id", ...Object.keys(COLUMNS).filter((name) => !COLUMNS[name][2]?.includes(index))];
  const settings = { items: "60", fpp: "0.001", "index-block-size": "200 b", "chunk-size": "150 b" };
  const tableOptions: Options = { ...options, [`file-index.${index}.columns`]: indexed.join(",") };
  for (const name of indexed) {
    for (const [key, value] of Object.entries(settings)) tableOptions[`file-index.${index}.${name}.${key}`] = value;
    if (table.includes("v1")) tableOptions[`file-index.${index}.${name}.version`] = "1";
  }
  const fields = [
    { name: "id", type: "INT NOT NULL" },
    ...Object.entries(COLUMNS).map(([name, [type]]) => ({ name, type })),
  ];
  await java.change(table, { do: "create", fields, primaryKeys: isKeyed ? ["id"] : [], tableOptions });
  for (let commit = 0; commit < 4; commit++) {
    await java.change(table, {
      do: "write",
      records: recordsOf(commit, rows, isKeyed && !("merge-engine" in options)),
    });
  }
  if (table === "bloom" || table === "range_embedded") {
    // Two columns trade names, one changes its type, and one is dropped and added again.
    for (const name of Object.keys(tableOptions)
      .filter((it) => it.startsWith(`file-index.${index}.`))
      .reverse()) {
      await java.change(table, { do: "alter", change: "remove-option", column: [name] });
    }
    for (const [from, name] of [
      ["int", "spare"],
      ["small", "int"],
      ["spare", "small"],
    ]) {
      await java.change(table, { do: "alter", change: "rename", column: [from], name });
    }
    await java.change(table, { do: "alter", change: "retype", column: ["tiny"], type: "DOUBLE" });
    await java.change(table, { do: "alter", change: "drop", column: ["code"] });
    await java.change(table, { do: "alter", change: "add", column: ["code"], type: "CHAR(6)" });
  }
  const { columns, splits } = await java.read(table, { options: {} });
  answers[table] = { columns, rows: splits.flatMap((split) => split.rows) };
}
await java.stop();
writeFileSync(join(warehouse, INDEXED_ANSWERS), JSON.stringify(answers));
const anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name"];
execFileSync("tar", [...anonymous, "-czf", INDEXED_ARCHIVE, "-C", warehouse, INDEXED_ANSWERS, DATABASE]);
