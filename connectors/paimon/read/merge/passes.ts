// A section of many runs is merged in passes. A pass only interleaves neighbouring runs and combines no versions, so the
// merge engine sees at the end exactly what it would see with all runs open at once.

import { BATCH_BYTES } from "../../../../shared/columns/column.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import type { UnitFile } from "../../model/unit.ts";
import { type ClosedRun, Spill } from "./spill.ts";
import { type RowShape, type Run, type Window, windowsOf } from "./windows.ts";

const MIB = 1024 * 1024;
/** Paimon's writers stall at this many runs by default, so a bucket that is being compacted never spills. */
const ORDINARY_RUNS = 8;
/** For the runs of one group. The last pass holds this twice: for the spilled runs, and for those that never were. */
const GROUP_BYTES = 32 * MIB;
/** Each window has a fixed cost for each run. */
const MAX_RUNS_IN_GROUP = 64;
/** A column holds a page as stored, the same page decompressed, and a dictionary. */
const COLUMN_BYTES = 3 * MIB;
const USUAL_EXPANSION = 4;

interface FileRun extends ClosedRun {
  readonly fileBytes: number;
}

/** As `windowsOf` for runs of files, in memory that does not grow with their number. */
export async function* windowsInPasses(
  runs: readonly (readonly UnitFile[])[],
  readRun: (files: readonly UnitFile[]) => Run,
  shape: RowShape,
  signal: AbortSignal,
): AsyncGenerator<Window> {
  const { fields } = shape;
  const interleave = (group: readonly ClosedRun[]): AsyncGenerator<Window> => {
    const opened = group.map((run) => run.read());
    return windowsOf(opened, shape);
  };
  const fileRuns = runs.map((files) => ({ ...sizesOf(files, fields.length), read: () => readRun(files) }));
  if (runs.length <= ORDINARY_RUNS) return yield* interleave(fileRuns);
  const unspilled = new Set<ClosedRun>(largestOf(fileRuns));
  const spills: Spill[] = [];
  try {
    // A run of files frees its pages even if it is spilled alone. Spilled runs hold less only by becoming fewer.
    for (let groups = groupsOf(fileRuns, unspilled, 1); ; ) {
      const spill = new Spill(fields, signal);
      spills.push(spill);
      const fewer: ClosedRun[] = [];
      for (const group of groups) fewer.push(unspilled.has(group[0]) ? group[0] : await spill.write(interleave(group)));
      if (spills.length > 1) spills.shift()?.close();
      groups = groupsOf(fewer, unspilled, 2);
      if (groups.length === fewer.length || fitTogether(fewer.filter((run) => !unspilled.has(run)))) {
        return yield* interleave(fewer);
      }
    }
  } finally {
    for (const spill of spills) spill.close();
  }
}

/** However small its files are, a run may fill a batch, and a copy of it without the deleted rows. */
function sizesOf(files: readonly UnitFile[], columns: number): Omit<FileRun, "read"> {
  const largest = files.reduce((most, { size }) => Math.max(most, size), 0);
  return {
    fileBytes: files.reduce((sum, { size }) => sum + size, 0),
    heldBytes: 2 * BATCH_BYTES + Math.min(largest * USUAL_EXPANSION, columns * COLUMN_BYTES),
  };
}

/** Most of a bucket is usually in a few compacted runs. Those are read only once, in the last pass. */
function largestOf(runs: readonly FileRun[]): FileRun[] {
  const bySize = runs.toSorted((a, b) => b.fileBytes - a.fileBytes);
  const fitting = firstFailing(1, ORDINARY_RUNS / 2, (last) => fitTogether(bySize.slice(0, last + 1)));
  return bySize.slice(0, fitting);
}

function fitTogether(runs: readonly ClosedRun[]): boolean {
  return runs.length <= MAX_RUNS_IN_GROUP && runs.reduce((sum, run) => sum + run.heldBytes, 0) <= GROUP_BYTES;
}

/** Groups of neighbours, which take `least` runs even if those do not fit. Each of `alone` is a group by itself. */
function groupsOf(runs: readonly ClosedRun[], alone: ReadonlySet<ClosedRun>, least: number): ClosedRun[][] {
  const groups: ClosedRun[][] = [];
  for (const run of runs) {
    const last = groups.at(-1);
    const mayJoin = last !== undefined && !alone.has(run) && !alone.has(last[0]);
    if (mayJoin && (last.length < least || fitTogether([...last, run]))) last.push(run);
    else groups.push([run]);
  }
  return groups;
}
