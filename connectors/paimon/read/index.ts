import { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import type { ColumnRef } from "../../../shared/predicate/predicate.ts";
import { restrictTo } from "../../../shared/predicate/rewrite.ts";
import { type Access, openStorage } from "../../../shared/storage/open-storage.ts";
import type { ReadTask, SourceBatch } from "../../source.ts";
import { fieldsInMicros } from "../model/precision.ts";
import { hasPrimaryKey } from "../model/schema.ts";
import { type BranchSpec, branchOf, type PaimonSpec } from "../model/spec.ts";
import { isEnabled } from "../model/stored-options.ts";
import { ROW_KIND, VALUE_KIND } from "../model/system-fields.ts";
import type { PaimonField } from "../model/types.ts";
import type { PaimonUnit, ReadMode } from "../model/unit.ts";
import { concatenateFiles } from "./append/concatenate.ts";
import { readEvolved } from "./append/evolution.ts";
import { fetchBlobs } from "./blobs/fetch.ts";
import { checkCasts } from "./check.ts";
import { decodeCursor, encodeCursor, type PaimonCursor } from "./cursor.ts";
import { refuseFarTimestamps, withoutTestsAtEnds } from "./far-timestamps.ts";
import { readDiff, readOverwrite } from "./merge/diff.ts";
import { readMerged } from "./merge/sections.ts";
import { comesFromFiles, outputOf, selectedFields } from "./output.ts";
import { dropRetractions, type OutgoingRows } from "./rows.ts";
import { CAST_FAILURE, type UnitScan } from "./scan.ts";
import { Stopwatch } from "./stopwatch.ts";

/** Each yields pieces whose first columns are the scan's fields. */
const READERS: Record<ReadMode, (scan: UnitScan, cursor: PaimonCursor) => AsyncIterable<OutgoingRows>> = {
  raw: concatenateFiles,
  stream: concatenateFiles,
  evolution: readEvolved,
  merge: readMerged,
  diff: readDiff,
  pairs: readDiff,
  net: readDiff,
  overwrite: readOverwrite,
};
const MERGING: readonly ReadMode[] = ["merge", "diff", "pairs", "net", "overwrite"];

export async function* readUnit(task: ReadTask<PaimonSpec, PaimonUnit>, access: Access): AsyncGenerator<SourceBatch> {
  const selected = selectedFields(branchOf(task.spec, task.unit).schema, task.selection.fields);
  const scan = scanOf(task, selected, access);
  const batchOf = outputOf(scan, selected);
  let pieces = READERS[task.unit.mode](scan, decodeCursor(task.cursor));
  if (MERGING.includes(task.unit.mode)) pieces = countMergeTime(scan, pieces, task.count);
  if (!scan.keepsRetractions && scan.fields.includes(VALUE_KIND)) pieces = dropRetractions(pieces, scan.fields);
  const isRead = ({ path }: ColumnRef): boolean => scan.fields.some(({ name }) => name === path[0]);
  pieces = refuseFarTimestamps(scan, restrictTo(scan.predicate, isRead), pieces);
  const hasBlobs = selected.some(({ type }) => type.root === "BLOB");
  if (hasBlobs && !isEnabled(scan.branch.options, "blob-as-descriptor")) pieces = fetchBlobs(scan, pieces);
  for await (const piece of pieces) {
    access.signal.throwIfAborted();
    yield { batch: batchOf(piece), next: encodeCursor(piece.cursorAfter(piece.lastRow)) };
  }
}

function scanOf(task: ReadTask<PaimonSpec, PaimonUnit>, selected: readonly PaimonField[], access: Access): UnitScan {
  const { spec, unit } = task;
  const branch = withUnitsAsRead(branchOf(spec, unit));
  const zone = new TimeZone(spec.timeZone);
  const fields = selected.filter((field) => comesFromFiles(branch.schema, field));
  if (checkCasts(branch, fields, zone) && unit.mode !== "evolution") fields.push(CAST_FAILURE);
  if (hasPrimaryKey(branch.schema) && (unit.mode !== "raw" || selected.includes(ROW_KIND))) fields.push(VALUE_KIND);
  return {
    unit,
    branch,
    storage: openStorage(access),
    storageOptions: access.options,
    signal: access.signal,
    zone,
    keepsRetractions: spec.auditLog,
    fields,
    predicate: withoutTestsAtEnds(task.selection.predicate),
    farColumns: new Map(),
    inFiles: new Stopwatch(),
  };
}

/** Old files of a column that has since lost its nanoseconds are decoded without them, so that any year fits. */
function withUnitsAsRead(branch: BranchSpec): BranchSpec {
  const fileSchemas = branch.fileSchemas.map((old) => ({
    ...old,
    fields: fieldsInMicros(old.fields, branch.schema.fields),
  }));
  return { ...branch, fileSchemas };
}

async function* countMergeTime(
  { inFiles }: UnitScan,
  pieces: AsyncIterable<OutgoingRows>,
  count: ReadTask<unknown, unknown>["count"],
): AsyncGenerator<OutgoingRows> {
  const inAll = new Stopwatch();
  for await (const piece of inAll.timePulls(pieces)) {
    count?.("merge ms", Math.max(inAll.take() - inFiles.take(), 0));
    yield piece;
  }
}
