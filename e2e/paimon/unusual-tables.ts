// Scenarios for tables whose files or values are not the usual ones: migrated from Hive, in text, with bitmaps.
import type { InputRecord, Options, Read, TableChange, Value } from "../../testing/paimon/script.ts";
import { Random } from "./histories/random.ts";
import { randomValue, rowType } from "./histories/values.ts";
import { columns, commitOf, type Scenario } from "./scenario.ts";

/** Where make-fixtures.ts has write_hive_files.py put its files, beside the database. */
export const HIVE_FILES = "hive";

const LATEST: Read = { options: {} };

function where(column: string, operator: string, ...values: Value[]): Read {
  return { options: {}, filter: { column, operator, values } };
}

function migrated(format: string, folder = format): Scenario {
  const home = rowType({ street: "STRING", since: "TIMESTAMP(3)" });
  const fields = columns({ id: "INT", city: "STRING", until: "TIMESTAMP(3)", home, grade: "STRING" });
  return {
    definition: { fields, tableOptions: { "file.format": format, "case-sensitive": "false" } },
    changes: [{ do: "adopt", folder: `${HIVE_FILES}/${folder}` }],
    reads: {
      latest: LATEST,
      "by id": where("id", ">=", 5),
      "by city": where("city", "=", "Bergen"),
      "without a grade": where("grade", "IS NULL"),
      "open-ended": where("until", ">", "9000-01-01T00:00:00"),
      files: { options: {}, system: "files" },
    },
  };
}

function text(format: "json" | "csv", isKeyed: boolean, options: Options): Scenario {
  const atomic = {
    ...{ k: "INT", s: "STRING", flag: "BOOLEAN", small: "TINYINT", big: "BIGINT", ratio: "FLOAT", wide: "DOUBLE" },
    ...{ price: "DECIMAL(20, 4)", day: "DATE", clock: "TIME(3)", at: "TIMESTAMP(9)", raw: "BYTES", code: "CHAR(4)" },
    instant: "TIMESTAMP(6) WITH LOCAL TIME ZONE",
  };
  const nested = {
    list: { type: "ARRAY", element: rowType({ a: "DATE", b: "STRING" }) },
    map: { type: "MAP", key: "DATE NOT NULL", value: "DECIMAL(9, 2)" },
  } as const;
  const fields = columns(format === "json" ? { ...atomic, ...nested } : atomic);
  const random = new Random(`${format} ${isKeyed}`);
  const texts = ['a "b"', "c,d;e", "back\\slash", " lead", "Łódź 🚢", '"', "NULL", null];
  const commit = (first: number): TableChange => ({
    do: "write",
    records: texts.map((s, i): InputRecord => {
      const row = Object.fromEntries(fields.map(({ name, type }) => [name, randomValue(random, type)]));
      return { row: { ...row, k: first + i, s, code: "ab" } };
    }),
  });
  const added: TableChange = { do: "alter", change: "add", column: ["later"], type: "INT" };
  return {
    definition: {
      fields,
      primaryKeys: isKeyed ? ["k"] : [],
      tableOptions: { "file.format": format, bucket: isKeyed ? "1" : "-1", ...options },
    },
    changes: [commit(0), added, commit(4), { do: "alter", change: "rename", column: ["s"], name: "note" }],
    reads: {
      latest: LATEST,
      "in small units": { options: { "source.split.target-size": "1b" } },
      "by key": where("k", ">", 6),
      files: { options: {}, system: "files" },
    },
  };
}

/** Each key meets another form of container or, in 64 bits, another kind of node. */
function bitmaps(): Scenario {
  const random = new Random("bitmaps");
  const spread = (count: number, step: number, length = 1): Value[] =>
    Array.from({ length: count }, () => [random.between(0, 300) * step + random.between(0, 3), length]);
  const shapes: (() => Value[] | null)[] = [
    () => spread(2, 1),
    () => spread(3, 2, 2),
    () => spread(9, 200, 30),
    () => [[random.between(0, 9), 70_000]],
    () => Array.from({ length: 2500 }, () => [random.between(0, 65_535), 1]),
    ...[1, 4, 11, 40].map((count) => () => spread(count, 2 ** 16)),
    () => spread(5, 2 ** 22, 4),
    () => (random.chance(0.5) ? [] : null),
  ];
  const commit = (): TableChange => ({
    do: "write",
    records: shapes.map((shape, k) => {
      const [narrow, wide] = [shape(), shape()];
      const high = k === 9 ? spread(5, 2 ** 44) : [];
      return { row: { k, narrow: narrow && { rbm32: narrow }, wide: wide && { rbm64: [...wide, ...high] } } };
    }),
  });
  const functions = { narrow: "rbm32", wide: "rbm64", hll: "hll_sketch", theta: "theta_sketch" };
  const tableOptions = Object.fromEntries(
    Object.entries(functions).map(([name, merge]) => [`fields.${name}.aggregate-function`, merge]),
  );
  const sketches = commitOf(["k", "hll", "theta"], ["+I", 0, "0x0201070c0308010034a2610e", "0x01030300001ecc93"]);
  return {
    definition: {
      fields: columns({ k: "INT", narrow: "BYTES", wide: "BYTES", hll: "BYTES", theta: "BYTES" }),
      primaryKeys: ["k"],
      tableOptions: { ...tableOptions, bucket: "1", "merge-engine": "aggregation", "write-only": "true" },
    },
    changes: [commit(), commit(), commit(), sketches],
    reads: { latest: LATEST, "two versions": { options: { "scan.snapshot-id": "2" } } },
  };
}

/** Key 1 had a far timestamp that was replaced, and keys 3 and 4 still have one. */
function farNanoseconds(format: string): Scenario {
  const names = ["k", "until", "list"];
  const [near, far] = ["2024-01-01T00:00:00.000001", "9999-12-31T23:59:59.999999"];
  const fields = columns({ k: "INT", until: "TIMESTAMP(9)", list: { type: "ARRAY", element: "TIMESTAMP(9)" } });
  return {
    definition: {
      fields,
      primaryKeys: ["k"],
      tableOptions: { bucket: "1", "file.format": format, "file.compression": format === "json" ? "none" : "zstd" },
    },
    changes: [
      commitOf(names, ["+I", 1, far, [far]], ["+I", 2, near, [near]]),
      commitOf(names, ["+I", 1, "2024-01-01T00:00:00.000002", []]),
      commitOf(names, ["+I", 3, far, null], ["+I", 4, null, [near, "1600-01-01T00:00:00"]]),
    ],
    reads: {
      replaced: { options: { "scan.snapshot-id": "2" } },
      "filtered by key": where("k", "<", 3),
      "filtered by time": where("until", "<", "2100-01-01T00:00:00"),
      "in microseconds": { options: { "timestamp-unit": "us" } },
    },
  };
}

function tagsAndCompactions(): Scenario {
  const put = (k: number, v: string): TableChange => commitOf(["k", "v"], ["+I", k, v]);
  const tag = (name: string, retainedMillis: number): TableChange => ({ do: "tag", name, retainedMillis });
  const [day, compact] = [86_400_000, { do: "compact", full: true } as const];
  return {
    definition: { fields: columns({ k: "INT", v: "STRING" }), primaryKeys: ["k"], tableOptions: { bucket: "1" } },
    changes: [put(1, "a"), tag("week", 7 * day), put(1, "b"), compact, tag("odd", day + 90_500), put(2, "c")],
    reads: {
      tags: { options: {}, system: "tags" },
      ro: { options: {}, system: "ro" },
      "compacted-full": { options: { "scan.mode": "compacted-full" } },
    },
  };
}

const DIALECT = {
  ...{ "csv.field-delimiter": ";", "csv.line-delimiter": "\r\n", "csv.quote-character": "'" },
  ...{ "csv.include-header": "true", "csv.null-literal": "NULL" },
};

export const UNUSUAL_TABLES: Record<string, Scenario> = {
  "migrated-parquet": migrated("parquet"),
  "migrated-orc": migrated("orc"),
  // Java reads only nulls from these, so a unit test compares them with what was written.
  "migrated-orc-positional": { ...migrated("orc", "orc-positional"), reads: {} },
  "json-keyed": text("json", true, { "file.compression": "gzip" }),
  "json-append": text("json", false, { "file.compression": "bzip2", "json.line-delimiter": "|||" }),
  "json-snappy": text("json", false, { "file.compression": "snappy" }),
  "csv-keyed": text("csv", true, { "file.compression": "deflate", ...DIALECT }),
  "csv-append": text("csv", false, { "file.compression": "none" }),
  bitmaps: bitmaps(),
  "far-nanoseconds-parquet": farNanoseconds("parquet"),
  "far-nanoseconds-orc": farNanoseconds("orc"),
  "far-nanoseconds-json": farNanoseconds("json"),
  "tags-and-compactions": tagsAndCompactions(),
};
