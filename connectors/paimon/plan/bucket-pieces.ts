import { TrawlError } from "../../../shared/runtime/errors.ts";
import { compareUtf8 } from "../../../shared/storage/uri.ts";
import { isSideFile, type LocatedFile } from "../metadata/data-file.ts";
import { arrangeSections, groupByRowIds } from "../model/sections.ts";
import type { Bucket, FileFinder } from "./file-finder.ts";
import { PRUNED_BY_INDEX } from "./file-indexes.ts";
import { boundsOf, bytesOf, filePiece, liveRowsOf, type Piece, type Place } from "./piece.ts";

const PRUNED_BY_VALUE = "files pruned by value statistics";

export function placeOf({ view }: FileFinder, { partition, number }: Bucket, snapshotId: number): Place {
  return { view, snapshotId, partition, bucket: number };
}

/** The pieces of a bucket's state, less those that value statistics rule out. */
export function statePieces(finder: FileFinder, place: Place, files: readonly LocatedFile[]): Piece[] {
  const { view } = place;
  if (view.evolvesData) return slicePieces(finder, place, files);
  if (!view.keyed) return filePieces(finder, place, "raw", files.toSorted(bySequence));
  const compacted = files.every(({ level, retractionCount }) => level > 0 && retractionCount === 0);
  if (compacted && (view.keepsOneVersion || files.every(({ level }) => level === files[0].level))) {
    return filePieces(finder, place, "raw", files);
  }
  return arrangeSections(files, (file) => boundsOf(view, file)).flatMap(({ runs }) =>
    sectionPieces(finder, place, runs.flat()),
  );
}

/** The pieces of a bucket's delta or changelog, in commit order. */
export function streamPieces(finder: FileFinder, place: Place, files: readonly LocatedFile[]): Piece[] {
  return place.view.evolvesData ? slicePieces(finder, place, files) : filePieces(finder, place, "stream", files);
}

function bySequence(a: LocatedFile, b: LocatedFile): number {
  return Number(a.minSequence) - Number(b.minSequence);
}

function filePieces(finder: FileFinder, place: Place, mode: "raw" | "stream", files: readonly LocatedFile[]): Piece[] {
  const { report, pruner, indexes } = finder;
  const withValues = report.keep(files, PRUNED_BY_VALUE, (file) => pruner.valuesMightMatch(place.partition, file));
  return report
    .keep(withValues, PRUNED_BY_INDEX, (file) => indexes.valuesMightMatch(file))
    .map((file) => filePiece(place, mode, file));
}

/**
 * Dropping one file of a section by its values would bring older versions of its keys back, so a section goes whole or
 * not at all. And where an engine combines versions, the result can match though no stored row does.
 */
function sectionPieces(finder: FileFinder, place: Place, files: readonly LocatedFile[]): Piece[] {
  const alone = files.length === 1;
  if (alone && files[0].retractionCount === 0) return filePieces(finder, place, "raw", files);
  const yieldsStoredRows = alone || ["deduplicate", "first-row"].includes(place.view.mergeEngine);
  const withValues = files.filter((file) => finder.pruner.valuesMightMatch(place.partition, file));
  if (yieldsStoredRows && !withValues.some((file) => finder.indexes.valuesMightMatch(file))) {
    finder.report.count(PRUNED_BY_VALUE, files.length - withValues.length);
    finder.report.count(PRUNED_BY_INDEX, withValues.length);
    return [];
  }
  return [{ place, mode: "merge", files, bytes: bytesOf(files) }];
}

function slicePieces(finder: FileFinder, place: Place, files: readonly LocatedFile[]): Piece[] {
  checkRowIds(files);
  return groupByRowIds(files).flatMap((group): Piece[] => {
    if (!finder.pruner.groupMightMatch(place.partition, group)) {
      finder.report.count(PRUNED_BY_VALUE, group.length);
      return [];
    }
    return [{ place, mode: "evolution", files: group, bytes: bytesOf(group), exactRows: rowsOfSlices(group) }];
  });
}

/** The deletion vector of the oldest whole file applies to all slices. */
function rowsOfSlices(group: readonly LocatedFile[]): number | undefined {
  const [oldest, ...newer] = group
    .filter((file) => !isSideFile(file))
    .sort((a, b) => Number(a.maxSequence) - Number(b.maxSequence) || compareUtf8(a.name, b.name));
  if (oldest === undefined || newer.some((file) => file.deletionVector !== undefined)) return undefined;
  const offsetOf = (file: LocatedFile): number => Number(file.firstRowId) - Number(oldest.firstRowId);
  const coversAll = group.every((file) => offsetOf(file) >= 0 && offsetOf(file) + file.rowCount <= oldest.rowCount);
  return coversAll ? liveRowsOf(oldest) : undefined;
}

export function checkRowIds(files: readonly { readonly uri: string; readonly firstRowId?: string }[]): void {
  const file = files.find(({ firstRowId }) => firstRowId === undefined);
  if (file === undefined) return;
  throw new TrawlError("UNSUPPORTED", `${file.uri} has no row ids, which a table with data-evolution.enabled needs.`);
}
