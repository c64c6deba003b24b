// The manifest entries of a commit: the files that it adds, and for an overwrite those that it deletes.
import { forAll } from "../../../../shared/runtime/for-all.ts";
import type { TableHome } from "../../metadata/branch.ts";
import {
  type BucketId,
  bucketIdOf,
  type ManifestEntry,
  manifestUri,
  parseEntry,
  readManifest,
  readManifestList,
} from "../../metadata/manifests.ts";
import { readRecords } from "../../metadata/records.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import { encodeRow } from "../../model/binary-row-writer.ts";
import { keyTypes } from "../../model/keys.ts";
import type { TableSchema } from "../../model/schema.ts";
import { isBlob } from "../columns.ts";
import { bucketCountOf } from "../keyed/rules.ts";
import { tracksRows } from "../options.ts";
import {
  bucketOf,
  type FileGroup,
  type FileStats,
  type SortedFile,
  type WriteSpec,
  type WrittenFile,
} from "../spec.ts";
import { type AvroRecord, copyRecord, DATA_FILE, MANIFEST_LIST } from "./avro.ts";

const EMPTY_ROW = encodeRow([], []);
const NO_STATS = { _MIN_VALUES: EMPTY_ROW, _MAX_VALUES: EMPTY_ROW, _NULL_COUNTS: [] };
const WITHOUT_VALUE_STATS = { _VALUE_STATS: NO_STATS, _VALUE_STATS_COLS: [] };

export interface FileEntry {
  readonly deleted: boolean;
  /** A base64 BinaryRow. */
  readonly partition: string;
  readonly bucket: number;
  readonly totalBuckets: number;
  readonly file: AvroRecord;
}

export function statsRecord({ min, max, nullCounts }: FileStats): AvroRecord {
  return { _MIN_VALUES: Buffer.from(min, "base64"), _MAX_VALUES: Buffer.from(max, "base64"), _NULL_COUNTS: nullCounts };
}

/** With row tracking, rows are numbered from `firstRowId`, and the snapshot's id is their sequence number. */
export function addedEntries(
  { schema, mode }: WriteSpec,
  groups: readonly FileGroup[],
  snapshotId: number,
  firstRowId: number,
): FileEntry[] {
  const tracked = tracksRows(schema);
  const plainColumns = schema.fields.filter((field) => !isBlob(field)).map(({ name }) => name);
  const createdAt = Date.now();
  const entries: FileEntry[] = [];
  const totalBuckets = bucketCountOf(schema);
  const add = (group: FileGroup, file: WrittenFile, firstRow: number, particulars: AvroRecord): void => {
    const record = {
      _FILE_NAME: file.name,
      _FILE_SIZE: file.size,
      _ROW_COUNT: file.rowCount,
      _MIN_KEY: EMPTY_ROW,
      _MAX_KEY: EMPTY_ROW,
      _KEY_STATS: NO_STATS,
      _MIN_SEQUENCE_NUMBER: tracked ? snapshotId : firstRow,
      _MAX_SEQUENCE_NUMBER: tracked ? snapshotId : firstRow + file.rowCount - 1,
      _SCHEMA_ID: schema.id,
      _LEVEL: 0,
      _EXTRA_FILES: [],
      _CREATION_TIME: createdAt,
      _DELETE_ROW_COUNT: 0,
      _FILE_SOURCE: mode === "compact" ? 1 : 0,
      _FIRST_ROW_ID: tracked ? firstRowId + firstRow : null,
      ...particulars,
    };
    entries.push({ deleted: false, ...bucketOf(group), totalBuckets, file: record });
  };
  let groupStart = 0;
  for (const group of groups) {
    const _WRITE_COLS = group.blobs.length > 0 ? plainColumns : null;
    const stats = group.stats === undefined ? WITHOUT_VALUE_STATS : { _VALUE_STATS: statsRecord(group.stats) };
    add(group, group, groupStart, {
      ...stats,
      _WRITE_COLS,
      ...(group.sorted && sortedParticulars(schema, group.sorted)),
    });
    const blobStarts = new Map<string, number>();
    for (const blob of group.blobs) {
      const start = blobStarts.get(blob.column) ?? groupStart;
      add(group, blob, start, { ...WITHOUT_VALUE_STATS, _WRITE_COLS: [blob.column] });
      blobStarts.set(blob.column, start + blob.rowCount);
    }
    groupStart += group.rowCount;
  }
  return entries;
}

function sortedParticulars(schema: TableSchema, file: SortedFile): AvroRecord {
  const unknown = keyTypes(schema).map(() => null);
  const noBounds = encodeRow(unknown, keyTypes(schema)).toString("base64");
  return {
    _MIN_KEY: Buffer.from(file.minKey, "base64"),
    _MAX_KEY: Buffer.from(file.maxKey, "base64"),
    _KEY_STATS: statsRecord(file.keyStats ?? { min: noBounds, max: noBounds, nullCounts: unknown }),
    _MIN_SEQUENCE_NUMBER: file.minSequence,
    _MAX_SEQUENCE_NUMBER: file.maxSequence,
    _LEVEL: file.level,
    _DELETE_ROW_COUNT: file.retractions,
  };
}

/** The records of a snapshot's two manifest lists. */
export async function manifestsOf(home: TableHome, snapshot: Snapshot | undefined): Promise<AvroRecord[]> {
  const lists = (snapshot === undefined ? [] : [snapshot.base, snapshot.delta]).map(({ name, size }) =>
    readRecords(home.storage, { uri: manifestUri(home, name), size, newestVersion: 2 }, (stored) =>
      copyRecord(MANIFEST_LIST, stored),
    ),
  );
  return (await Promise.all(lists)).flat();
}

/** An entry as a manifest has it, to be written again. */
export interface StoredEntry extends FileEntry {
  readonly identity: string;
}

export async function readEntries(
  home: TableHome,
  { _FILE_NAME, _FILE_SIZE }: AvroRecord,
  isWanted: (bucket: BucketId) => boolean = () => true,
  amend: (file: AvroRecord) => AvroRecord = (file) => file,
): Promise<StoredEntry[]> {
  const file = { uri: manifestUri(home, _FILE_NAME as string), size: _FILE_SIZE as number, newestVersion: 2 };
  const entries = await readRecords(home.storage, file, (stored) =>
    isWanted(bucketIdOf(stored))
      ? { ...parseEntry(stored, false), file: amend(copyRecord(DATA_FILE, stored)) }
      : undefined,
  );
  return entries.filter((entry) => entry !== undefined);
}

/** An entry that deletes each file that these manifests leave alive in those buckets. */
export async function deletionsOf(
  home: TableHome,
  manifests: readonly AvroRecord[],
  isWanted: (bucket: BucketId) => boolean,
): Promise<FileEntry[]> {
  const entries = await forAll(manifests, (manifest) => readEntries(home, manifest, isWanted, withoutValueStats));
  return alive(entries.flat()).map((entry) => ({ ...entry, deleted: true }));
}

export function withoutValueStats(file: AvroRecord): AvroRecord {
  return { ...file, ...WITHOUT_VALUE_STATS };
}

/** Without statistics. */
export async function liveFiles(home: TableHome, snapshot: Snapshot | undefined): Promise<ManifestEntry[]> {
  const lists = snapshot === undefined ? [] : [snapshot.base, snapshot.delta];
  const manifests = (await forAll(lists, (list) => readManifestList(home, list))).flat();
  return alive((await forAll(manifests, (manifest) => readManifest(home, manifest, false))).flat());
}

export function alive<Entry extends Pick<StoredEntry, "deleted" | "identity">>(entries: readonly Entry[]): Entry[] {
  const gone = new Set(entries.filter(({ deleted }) => deleted).map(({ identity }) => identity));
  return entries.filter(({ identity }) => !gone.has(identity));
}
