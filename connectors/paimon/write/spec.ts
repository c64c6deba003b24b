// What a load stores between its steps, and the names of the files that it writes.
import type { Options } from "../../../shared/runtime/options.ts";
import { type Access, openWritableStorage } from "../../../shared/storage/open-storage.ts";
import type { WritableStorage } from "../../../shared/storage/writable.ts";
import type { TargetRequest } from "../../target.ts";
import type { TableCommitter } from "../catalog/rest-commits.ts";
import { tableAccess } from "../catalog/table-access.ts";
import { MAIN_BRANCH, type TableHome } from "../metadata/branch.ts";
import { Locations } from "../metadata/locations.ts";
import type { BucketId } from "../metadata/manifests.ts";
import { hasPrimaryKey, type TableSchema } from "../model/schema.ts";
import type { BranchSpec, Vending } from "../model/spec.ts";
import { isEnabled } from "../model/stored-options.ts";
import type { PaimonType } from "../model/types.ts";

export const MODES = ["append", "error", "overwrite", "compact"] as const;

export interface WriteSpec {
  /** Version 1 has neither `requestHash` nor `keepsOtherPartitions`, and version 2 nothing after `timeZone`. */
  readonly v: 1 | 2 | 3;
  readonly root: string;
  readonly storageOptions: Options;
  readonly job: string;
  readonly run: string;
  readonly requestHash?: string;
  readonly mode: (typeof MODES)[number];
  /** Whether an overwrite replaces only the partitions that it has rows for. */
  readonly keepsOtherPartitions?: boolean;
  /** What the files are written with. */
  readonly schema: TableSchema;
  /** Whether there was no table, so that the commit has to store `schema`. */
  readonly creates: boolean;
  /** The stored options, under those that the request gives for this load alone. */
  readonly options: Options;
  /** For each field of `schema`, the index of the source's column, or null when it has none. */
  readonly sources: readonly (number | null)[];
  /** The latest snapshot when the load was planned, or 0. None up to it is this job's. */
  readonly plannedAt: number;
  readonly timeZone: string;
  /** Set if the rows are changes. The numbers are indexes of the source's columns. */
  readonly changes?: {
    readonly kind?: number;
    /** What orders the changes of one key. Without it, their place in the source does. */
    readonly order?: number | "equal";
  };
  /** With a primary key: the sequence number of the first unit, above all that the table had. */
  readonly firstSequence?: number;
  /** What `schema` has beyond the stored schema of its id. The commit stores it under a new id. */
  readonly addedColumns?: readonly AddedColumn[];
  /** Set if a follower runs the load. */
  readonly follows?: true;
  readonly interval?: TargetRequest["interval"];
  /** Set if a REST catalog takes the commit. */
  readonly catalog?: { readonly name: string; readonly tableId?: string };
  readonly vending?: Vending;
}

export interface AddedColumn {
  /** From a column down to the new field, with `element` and `value` for the contents of arrays and maps. */
  readonly path: readonly string[];
  readonly type: PaimonType;
}

/** Rows of bounds in base64, and for each of their slots a count of nulls. */
export interface FileStats {
  readonly min: string;
  readonly max: string;
  readonly nullCounts: readonly (number | null)[];
}

export interface WrittenFile {
  readonly name: string;
  readonly size: number;
  readonly rowCount: number;
}

/** What a manifest says of a file of a table with a primary key. Keys are base64 BinaryRows. */
export interface SortedFile {
  readonly bucket: number;
  readonly level: number;
  readonly minKey: string;
  readonly maxKey: string;
  readonly keyStats?: FileStats;
  readonly minSequence: number;
  readonly maxSequence: number;
  readonly retractions: number;
}

/** One Parquet file, and the `.blob` files that hold the other columns of its rows. */
export interface FileGroup extends WrittenFile {
  /** A base64 BinaryRow. */
  readonly partition: string;
  /** Left out once a receipt has no more room. */
  readonly stats?: FileStats;
  readonly sorted?: SortedFile;
  /** The files of each column are in the order of their rows. */
  readonly blobs: readonly (WrittenFile & { readonly column: string })[];
}

/** How many BLOBs each of the two options turned into NULL. */
export interface NullCounts {
  missingFile: number;
  fetchFailure: number;
}

export const NO_NULLS: NullCounts = { missingFile: 0, fetchFailure: 0 };

/** One unit's part in the compaction of a bucket. Files are known by their names. */
export interface Replacement extends BucketId {
  /** Stands for the bucket's files above level 0 when the compaction was planned. */
  readonly upperLevels: string;
  /** That of the new files. */
  readonly level: number;
  /** Those whose rows the new files hold. */
  readonly rewritten: readonly string[];
  /** Those that go to `level` as they are. */
  readonly moved: readonly string[];
}

export interface WriteReceipt {
  /** 3 if it has sorted files or replacements, which a committer of version 1 would take for a plain append. */
  readonly v: 1 | 3;
  /** How many the source gave, where the files may hold fewer. */
  readonly rows?: number;
  readonly replacements?: readonly Replacement[];
  readonly groups: readonly FileGroup[];
  readonly nulls: NullCounts;
}

export interface WritableHome extends TableHome {
  readonly storage: WritableStorage;
  readonly committer?: TableCommitter;
}

export function homeOf(spec: WriteSpec, access: Access): WritableHome {
  return { root: spec.root, storage: openWritableStorage(tableAccess(access, spec)) };
}

export function branchSpecOf({ schema, options }: WriteSpec): BranchSpec {
  return { name: MAIN_BRANCH, schema, fileSchemas: [schema], options };
}

/** Whether the commit also does the table's upkeep. A plain load into an append table leaves that to its owner. */
export function isMaintained({ schema, options, mode, follows }: WriteSpec): boolean {
  return mode === "compact" || ((hasPrimaryKey(schema) || follows === true) && !isEnabled(options, "write-only"));
}

export function locationsOf({ root, schema, timeZone }: WriteSpec): Locations {
  return new Locations(root, schema, schema.options, timeZone);
}

/** A table without buckets keeps everything in bucket 0. */
export function bucketOf({ partition, sorted }: FileGroup): BucketId {
  return { partition, bucket: sorted?.bucket ?? 0 };
}

export function dataFolder(locations: Locations, { partition, bucket }: BucketId): string {
  return locations.bucketFolder(locations.partition(partition), bucket);
}

/** Partitions are compared by value, since two writers may encode one value in different bytes. */
export function bucketName(locations: Locations, { partition, bucket }: BucketId): string {
  return `${bucket} ${locations.partition(partition).key}`;
}

/** Starts the name of every such file of this run, and of no other. */
export function namePrefix(kind: "data" | "manifest", { run }: WriteSpec): string {
  return `${kind}-${run}-`;
}
