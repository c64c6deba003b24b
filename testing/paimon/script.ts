// What the oracle is told and what it answers. Everything here is plain JSON.

/** The folder of the warehouse that holds every table. */
export const DATABASE = "oracle.db";

/**
 * An exact value. BIGINT, DECIMAL (at its scale), dates and times (ISO, no trailing zeros, `Z` on an instant), bytes
 * (`0x..`, or a length and a digest past 1 KiB), NaN, the infinities and `-0.0` are text. A map is a list of pairs.
 */
export type Value = null | boolean | number | string | Value[] | { [field: string]: Value };

/** As in Paimon's schema files. */
export type PaimonType =
  | string
  | { type: "ARRAY" | "MULTISET"; element: PaimonType }
  | { type: "VECTOR"; element: "FLOAT"; length: number }
  | { type: "MAP"; key: PaimonType; value: PaimonType }
  | { type: "ROW"; fields: PaimonField[] };

export interface PaimonField {
  id?: number;
  name: string;
  type: PaimonType;
}

export type Options = Record<string, string>;

export interface TableDefinition {
  fields: PaimonField[];
  partitionKeys?: string[];
  primaryKeys?: string[];
  tableOptions: Options;
}

export interface InputRecord {
  row: Record<string, Value>;
  kind?: "+I" | "-U" | "+U" | "-D";
  /** For dynamic buckets, which an engine assigns. */
  bucket?: number;
}

/** `column` is a path into nested types; for `set-option` and `remove-option` it is the option's name. */
export type SchemaChange = { column: string[] } & (
  | { change: "add" | "retype"; type: PaimonType }
  | { change: "rename"; name: string }
  | { change: "drop" | "move-first" | "remove-option" }
  | { change: "set-option"; value: string }
);

export type TableChange = { options?: Options } & (
  | ({ do: "create" } & TableDefinition)
  | { do: "write"; records: InputRecord[]; overwrite?: boolean }
  | { do: "write-columns"; columns: string[]; records: InputRecord[]; firstRowId?: number }
  | { do: "delete-positions"; seed: number }
  | { do: "compact"; full: boolean }
  | { do: "compact-unbucketed" | "compact-columns" }
  | ({ do: "alter" } & SchemaChange)
  | { do: "tag"; name: string; retainedMillis?: number }
  | { do: "branch"; name: string; tag: string }
  /** Moves the files of a folder into the table, as `migrate_table` does. */
  | { do: "adopt"; folder: string }
  | { do: "expire"; keep: number }
);

export interface TableState {
  fields: PaimonField[];
  snapshots: { id: number; kind: string; timeMillis: number }[];
}

export type Filter =
  { operator: "AND" | "OR"; operands: Filter[] } | { operator: string; column: string; values: Value[] };

export interface Read {
  options: Options;
  auditLog?: boolean;
  /** Reads this system table, such as "files", in place of the table. */
  system?: string;
  /** Adds `_ROW_ID` and `_SEQUENCE_NUMBER`. */
  rowIds?: boolean;
  filter?: Filter;
  /** Lets Java prune by the filter, which tests the statistics of whoever wrote the table. */
  pushDown?: boolean;
  /** In a diff, gives the rows of the earlier side instead of the changes. */
  earlierSide?: boolean;
  /** Also gives each split's bytes: from `DataSplit.serialize`, from `SplitSerializer`, or as an object stream. */
  serialize?: "bare" | "framed" | "object";
}

export interface Answer {
  columns: string[];
  /** `bytes` is base64. */
  splits: { bytes: string; rows: Value[][] }[];
}

export interface ResultRows {
  columns: string[];
  rows: Value[][];
}

/** A request to trawl, and what Java answered. */
export interface ReadCase {
  /** The table's name in `DATABASE`. */
  table: string;
  /** The kind of read, such as "latest" or "diff audit". */
  kind: string;
  system?: string;
  options: Options;
  auditLog?: boolean;
  columns?: string[];
  where?: string;
  /** Any so many of the expected rows are right. */
  limit?: number;
  /** A split that Java planned and serialized, in base64. Its paths are relative to the warehouse. */
  split?: string;
  /** Array columns whose order Java leaves open. */
  unordered?: string[];
  /** The rows of a diff's answer that Java's read of the earlier side has too, with a map or a set in another order. */
  reordered?: Value[][];
  expect: ResultRows | { error: string };
}
