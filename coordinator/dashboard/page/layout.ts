// Sorts a job's attempts into a lane for each worker, and links each to the one that took its unit over.
import type { AttemptRecord } from "../../../shared/jobs/attempt-record.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";

export type Kind = "complete" | "running" | "stopped" | "retry" | "straggler" | "drained" | "failed";

export interface Bar {
  readonly attempt: AttemptRecord;
  readonly kind: Kind;
  readonly lane: Lane;
  readonly row: number;
  /** The next attempt at the same unit, unless this one simply completed it. */
  next?: Bar;
}

export interface Lane {
  readonly worker: string;
  /** The bars of a row are in order and do not overlap, so there are as many rows as attempts ran at once. */
  readonly rows: Bar[][];
  completed: number;
  failed: number;
}

export interface Layout {
  readonly lanes: readonly Lane[];
  /** Failures, stragglers and the attempts of stopping workers, oldest first. */
  readonly incidents: readonly Bar[];
  /** In the order of their starts. */
  readonly bars: readonly Bar[];
  readonly start: number;
  readonly end: number;
}

export function layOut(attempts: readonly AttemptRecord[]): Layout {
  const sorted = attempts.toSorted((a, b) => a.start - b.start);
  const lanes = new Map<string, Lane>();
  const unfinished = new Map<string, Bar>();
  const bars: Bar[] = [];
  let end = 0;
  for (const attempt of sorted) {
    const { worker, stream, unit, outcome, straggler } = attempt;
    const lane = lanes.get(worker) ?? { worker, rows: [], completed: 0, failed: 0 };
    lanes.set(worker, lane);
    const key = `${stream}.${unit}`;
    const before = unfinished.get(key);
    const bar: Bar = { attempt, kind: kindOf(attempt, before), lane, row: freeRow(lane, attempt.start) };
    lane.rows[bar.row].push(bar);
    if (outcome === "complete") lane.completed++;
    if (outcome === "failed") lane.failed++;
    if (before !== undefined) before.next = bar;
    if (outcome === "complete" && !straggler) unfinished.delete(key);
    else unfinished.set(key, bar);
    bars.push(bar);
    end = Math.max(end, attempt.end);
  }
  const byName = [...lanes.values()].sort((a, b) => a.worker.localeCompare(b.worker));
  return { lanes: byName, incidents: bars.filter(isIncident), bars, start: sorted[0]?.start ?? 0, end };
}

/** The place of the first bar of a row that has not ended before `time`. */
export function firstFrom(row: readonly Bar[], time: number): number {
  return firstFailing(0, row.length, (i) => row[i].attempt.end < time);
}

function isIncident({ kind }: Bar): boolean {
  return kind === "failed" || kind === "straggler" || kind === "drained";
}

function kindOf({ outcome, straggler, drained }: AttemptRecord, before?: Bar): Kind {
  if (outcome === "failed") return "failed";
  if (drained) return "drained";
  if (straggler) return "straggler";
  if (before !== undefined && isIncident(before)) return "retry";
  return outcome === "complete" || outcome === "running" ? outcome : "stopped";
}

function freeRow({ rows }: Lane, start: number): number {
  const free = rows.findIndex((row) => row[row.length - 1].attempt.end <= start);
  return free >= 0 ? free : rows.push([]) - 1;
}
