import type { RowSpan } from "../../../../formats/row-spans.ts";
import type { Column } from "../../../../shared/columns/column.ts";
import { ConstantColumn } from "../../../../shared/columns/values/scalar.ts";
import { cached } from "../../../../shared/runtime/cached.ts";
import { corruptData } from "../../../../shared/runtime/errors.ts";
import { baseName, compareUtf8 } from "../../../../shared/storage/uri.ts";
import { groupByRowIds, rowsInGroup } from "../../model/sections.ts";
import { ROW_ID, SEQUENCE_NUMBER } from "../../model/system-fields.ts";
import { type PaimonField, toDataType } from "../../model/types.ts";
import type { UnitFile } from "../../model/unit.ts";
import { blobColumn } from "../blobs/blob-column.ts";
import type { PaimonCursor } from "../cursor.ts";
import { readDeletionVector } from "../files/deletion-vector.ts";
import { writtenField } from "../files/stored-fields.ts";
import type { OutgoingRows } from "../rows.ts";
import type { UnitScan } from "../scan.ts";
import { type ColumnCutter, ColumnSlice, type PlacedFile } from "./column-slice.ts";

/** Bounds a batch of BLOB descriptors, which no file's batches do. */
const DESCRIPTORS_IN_BATCH = 4096;

/** Data evolution: files whose row ids overlap hold columns of the same rows, and the newest file has each column. */
export async function* readEvolved(scan: UnitScan, cursor: PaimonCursor): AsyncGenerator<OutgoingRows> {
  for (const [part, files] of groupByRowIds(scan.unit.files).entries()) {
    if (part >= cursor.part) yield* readGroup(scan, files, part, part === cursor.part ? (cursor.row ?? 0) : 0);
  }
}

async function* readGroup(
  scan: UnitScan,
  files: UnitFile[],
  part: number,
  fromRow: number,
): AsyncGenerator<OutgoingRows> {
  const placed = place(files);
  const rowCount = rowsInGroup(files);
  const { rowRange = { start: 0, end: rowCount } } = scan.unit;
  const wanted = { start: Math.max(fromRow, rowRange.start), end: Math.min(rowCount, rowRange.end) };
  const { slices, blobs, sources } = arrange(scan, placed, rowCount, wanted);
  // The oldest whole file carries the deletion vector for all of them.
  const vector = placed.findLast(({ file }) => !isDedicated(file))?.file.deletionVector;
  const deletions = vector && (await readDeletionVector(scan.storage, vector));
  const snapshotId = placed.reduce((latest, { file }) => Math.max(latest, file.snapshotId ?? 0), 0) || undefined;
  try {
    for (let start = wanted.start; start < wanted.end; ) {
      // Only a lone slice is given the predicate, so only there can rows be skipped.
      for (const slice of slices) start = await slice.advanceTo(start);
      if (start >= wanted.end) break;
      const limit = blobs > 0 ? Math.min(wanted.end, start + DESCRIPTORS_IN_BATCH) : wanted.end;
      const end = slices.reduce((least, slice) => Math.min(least, slice.batchEnd), limit);
      const [first, count] = [start, end - start];
      const columns: Column[] = [];
      for (const source of sources) columns.push(await source(first, end));
      const cursorAfter = (row: number): PaimonCursor => ({ part, row: first + row + 1 });
      const picked = deletions?.survivorsOf(first, count);
      yield { batch: { rowCount: count, columns }, picked, lastRow: count - 1, cursorAfter, snapshotId };
      start = end;
    }
    for (const slice of slices) await slice.advanceTo(wanted.end);
  } finally {
    for (const slice of slices) await slice.close();
  }
}

/** Newest first, with rows counted from the start of the group. */
function place(files: readonly UnitFile[]): PlacedFile[] {
  const origin = BigInt(files[0].firstRowId ?? 0);
  return files
    .map((file) => {
      const start = Number(BigInt(file.firstRowId ?? 0) - origin);
      return { file, start, end: start + file.rowCount };
    })
    .sort(
      (a, b) =>
        Number(BigInt(b.file.maxSequence) - BigInt(a.file.maxSequence)) ||
        compareUtf8(baseName(b.file.uri), baseName(a.file.uri)),
    );
}

const isBlobFile = (file: UnitFile): boolean => file.uri.endsWith(".blob");

/** BLOB, vector and video columns have files of their own, each for a part of the group's rows. */
function isDedicated(file: UnitFile): boolean {
  return isBlobFile(file) || /\.(vector\.[^/]+|video)$/.test(file.uri);
}

interface Arrangement {
  readonly slices: ColumnSlice[];
  readonly blobs: number;
  /** One for each of the scan's fields. */
  readonly sources: ColumnCutter[];
}

/** Settles where each field comes from. Fields that come from the same files are read together, as one slice. */
function arrange(scan: UnitScan, placed: readonly PlacedFile[], rowCount: number, wanted: RowSpan): Arrangement {
  const slices = new Map<UnitFile, ColumnSlice>();
  let blobs = 0;
  const sources = scan.fields.map((field): ColumnCutter => {
    const holders = placed.filter(({ file }) => holds(scan, file, field));
    const blobFiles = holders.filter(({ file }) => isBlobFile(file));
    if (blobFiles.length > 0) {
      blobs++;
      return blobColumn(scan.storage, blobFiles);
    }
    if (holders.length === 0) {
      const nulls = new ConstantColumn(toDataType(field.type), null);
      return (start, end) => nulls.ofLength(end - start);
    }
    // A file that lists no columns has all but those that have files of their own.
    const dedicated = holders.filter(({ file }) => isDedicated(file));
    const chain = chainOf(dedicated.length > 0 ? dedicated : holders, rowCount, field);
    return cached(slices, chain[0].file, () => new ColumnSlice(scan, chain, wanted)).add(field);
  });
  if (slices.size === 1) for (const slice of slices.values()) slice.predicate = scan.predicate;
  return { slices: [...slices.values()], blobs, sources };
}

function holds(scan: UnitScan, file: UnitFile, field: PaimonField): boolean {
  if (field === ROW_ID || field === SEQUENCE_NUMBER) return !isDedicated(file);
  return writtenField(scan, file, field) !== undefined;
}

/** The newest files that hold the group's rows from first to last. */
function chainOf(holders: readonly PlacedFile[], rowCount: number, field: PaimonField): PlacedFile[] {
  const chain: PlacedFile[] = [];
  let covered = 0;
  for (const holder of holders.toSorted((a, b) => a.start - b.start)) {
    if (holder.start !== covered) continue;
    chain.push(holder);
    covered = holder.end;
  }
  if (covered === rowCount && chain.length > 0) return chain;
  throw corruptData(
    `${holders[0].file.uri} and the files beside it hold ${field.name} for only ${covered} of their ${rowCount} rows.`,
  );
}
