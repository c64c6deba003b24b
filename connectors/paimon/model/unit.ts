/**
 * How a unit's files become rows. Deletion vectors apply in every mode, before anything else. Retractions that are left
 * in the end are dropped, unless the scan is an audit read.
 * - `raw`: one file after another; nothing needs merging. In a primary-key table, no file holds a retraction.
 * - `merge`: the versions of each key are merged, section by section.
 * - `stream`: one file after another, keys repeating and retractions among them: a delta or a changelog.
 * - `evolution`: files with overlapping row ids are column slices of the same rows.
 * - `diff`: Java's comparison of merged `before` with merged `files`; files on both sides are already left out.
 * - `pairs`: the comparison of two complete states, with an update as `-U` and `+U`.
 * - `net`: the same without the `-U`.
 * - `overwrite`: merged `before` as `-D`, then merged `files`.
 */
export const READ_MODES = ["raw", "merge", "stream", "evolution", "diff", "pairs", "net", "overwrite"] as const;

export type ReadMode = (typeof READ_MODES)[number];

/** Files of one bucket of one partition. `trawl plan` prints this, and `--splits` takes it back. */
export interface PaimonUnit {
  /** 2 if it carries a filter, which a reader of version 1 would not apply. */
  readonly v: 1 | 2;
  readonly mode: ReadMode;
  readonly branch: string;
  /** The snapshot that is read; for an interval, its end. */
  readonly snapshotId: number;
  /** The schema that rows are read as. */
  readonly schemaId: number;
  /** Partition columns' values by name, as `scalarToText` spells them. */
  readonly partition: Readonly<Record<string, string | null>>;
  readonly bucket: number;
  readonly files: readonly UnitFile[];
  /** In `diff`, `pairs`, `net` and `overwrite`: the earlier state. */
  readonly before?: readonly UnitFile[];
  /** In `merge`, `diff`, `pairs` and `net`: only keys from `from` up to, but without, `to`. Each is a base64 BinaryRow. */
  readonly keyRange?: { readonly from?: string; readonly to?: string };
  /**
   * In `raw` and `stream` with one file, and in `evolution` with one group of slices: only the physical positions from
   * `start` up to, but without, `end`.
   */
  readonly rowRange?: { readonly start: number; readonly end: number };
  /** The filter that it was planned with. Only the rows that pass it are sure to be right. */
  readonly where?: string;
  /** In place of a filter that is too long to repeat in every unit. */
  readonly whereSha256?: string;
}

/** Some parts of a system table such as `$files`, which only that table's reader understands. */
export interface SystemUnit {
  readonly v: 3;
  readonly system: string;
  readonly branch: string;
  readonly parts: readonly unknown[];
}

/** 64-bit numbers that may not fit a double are decimal text. */
export interface UnitFile {
  /** Its extension names the format. */
  readonly uri: string;
  readonly size: number;
  readonly rowCount: number;
  readonly level: number;
  readonly schemaId: number;
  readonly minSequence: string;
  readonly maxSequence: string;
  /** In primary-key tables: base64 BinaryRows in the key types of the file's schema. */
  readonly minKey?: string;
  readonly maxKey?: string;
  readonly firstRowId?: string;
  /** The columns that the file has, by their names in its schema. Absent means all. */
  readonly writeColumns?: readonly string[];
  readonly deletionVector?: DeletionVectorRef;
  /** Its index file, which only lets a reader skip rows. A file that holds retractions has none. */
  readonly indexUri?: string;
  /** In a delta or a changelog: the commit that added the file. `_SNAPSHOT_ID` is this, or else the unit's. */
  readonly snapshotId?: number;
}

/** `offset` and `length` are as Paimon's metadata has them. */
export interface DeletionVectorRef {
  readonly uri: string;
  readonly offset: number;
  readonly length: number;
  readonly cardinality?: number;
}

/** `files` and `before` together. */
export function allFiles<File>({ files, before = [] }: { files: readonly File[]; before?: readonly File[] }): File[] {
  return [...files, ...before];
}

type DataFormat = "parquet" | "orc" | "avro" | "json" | "csv";

/** Undefined for a format that trawl does not read. Text has its compression as a further extension. */
export function dataFormatOf(fileName: string): DataFormat | undefined {
  const [, binary, text] = /\.(?:(parquet|orc|avro)|(json|csv)(?:\.\w+)?)$/.exec(fileName) ?? [];
  return (binary ?? text) as DataFormat | undefined;
}
