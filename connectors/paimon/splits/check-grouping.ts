import { cached } from "../../../shared/runtime/cached.ts";
import { compareKeys, decodeKeyRange, type Key, keyBoundsOf } from "../model/keys.ts";
import { arrangeSections, groupByRowIds, rowsInGroup } from "../model/sections.ts";
import { allFiles, type ReadMode, type UnitFile } from "../model/unit.ts";
import { type Imported, invalidSplit } from "./check-unit.ts";

const STATE_MODES: readonly ReadMode[] = ["raw", "merge", "evolution"];

/** Keys, row ids or positions that one unit reads apart from all else. */
interface KeySpan {
  readonly origin: string;
  readonly min: Key;
  readonly max: Key;
  /** Whether `max` itself is left out. */
  readonly open: boolean;
}

/** Refuses sets of units that would give a row twice, a superseded row, or half of a row. */
export function checkGrouping(imports: readonly Imported[]): void {
  const spans = new Map<string, KeySpan[]>();
  const snapshots = new Map<string, Imported>();
  for (const imported of imports) {
    const { origin, unit } = imported;
    const first = STATE_MODES.includes(unit.mode) ? cached(snapshots, unit.branch, () => imported) : imported;
    if (first.unit.snapshotId !== unit.snapshotId) {
      const other = `${lowered(first.origin)} is of snapshot ${first.unit.snapshotId}`;
      throw invalidSplit(origin, `is of snapshot ${unit.snapshotId}, but ${other}. A scan reads one state`);
    }
    for (const [what, span] of spansOf(imported)) cached(spans, what, () => []).push(span);
  }
  for (const [what, all] of spans) {
    all.sort((a, b) => compareKeys(a.min, b.min));
    const at = all.findIndex((span, i) => i > 0 && compareKeys(span.min, all[i - 1].max) < (all[i - 1].open ? 0 : 1));
    if (at < 0) continue;
    const other = all[at].origin === all[at - 1].origin ? "itself" : lowered(all[at - 1].origin);
    throw invalidSplit(
      all[at].origin,
      `overlaps ${other} in ${what}. What belongs together must be in one split, once`,
    );
  }
}

/** Spans that share a name must not overlap. */
function spansOf({ origin, view, unit }: Imported): [string, KeySpan][] {
  const { mode, files, keyRange, rowRange } = unit;
  const kind = STATE_MODES.includes(mode) ? "snapshot" : `the ${mode} up to snapshot`;
  const place = `bucket ${unit.bucket} of partition ${JSON.stringify(unit.partition, [...view.schema.partitionKeys])}`;
  const bucket = `${place}, in ${kind} ${unit.snapshotId} of branch ${unit.branch}`;
  const rowsOf = (file: UnitFile): [string, KeySpan] => {
    const { start, end } = rowRange ?? { start: 0, end: file.rowCount };
    return [`the rows of ${file.uri}`, { origin, min: [start], max: [end], open: true }];
  };
  if (mode === "evolution") {
    return groupByRowIds(files).map((group) => {
      const { start, end } = rowRange ?? { start: 0, end: rowsInGroup(group) };
      const [min, max] = [start, end].map((row) => [BigInt(group[0].firstRowId ?? 0) + BigInt(row)]);
      return [`the row ids of ${bucket}`, { origin, min, max, open: true }];
    });
  }
  if (mode === "stream" || !view.keyed) return files.map(rowsOf);
  // Files whose superseded rows are masked or absent may overlap freely.
  const independent = STATE_MODES.includes(mode) && view.keepsOneVersion && files.every(({ level }) => level > 0);
  if (mode === "raw") {
    // Of the parts of a file that was cut by rows, the first stands for its keys.
    const standing = independent || (rowRange?.start ?? 0) > 0 ? [] : files;
    const keys = standing.map((file): [string, KeySpan] => [
      `the keys of ${bucket}`,
      { origin, ...keyBoundsOf(view, file), open: false },
    ]);
    return [...files.map(rowsOf), ...keys];
  }
  const { from, to } = decodeKeyRange(keyRange, view.schema);
  const clipped = ({ min, max }: { min: Key; max: Key }): KeySpan[] => {
    const open = to !== undefined && compareKeys(to, max) <= 0;
    const span = { origin, min: from && compareKeys(from, min) > 0 ? from : min, max: open ? to : max, open };
    return compareKeys(span.min, span.max) < (open ? 0 : 1) ? [span] : [];
  };
  const named =
    (what: string) =>
    (span: KeySpan): [string, KeySpan] => [`the keys of ${what}`, span];
  const ofFiles = STATE_MODES.includes(mode)
    ? files.flatMap((file) => clipped(keyBoundsOf(view, file)).map(named(file.uri)))
    : [];
  const sections = independent ? [] : arrangeSections(allFiles(unit), (file) => keyBoundsOf(view, file));
  return [...ofFiles, ...sections.flatMap(clipped).map(named(bucket))];
}

function lowered(origin: string): string {
  return origin[0].toLowerCase() + origin.slice(1);
}
