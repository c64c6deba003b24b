import type { TableInput } from "../../query/engine/engine.ts";
import { COUNTED_ROWS, countBatch } from "../../query/job/counted-units.ts";
import type { Batch } from "../../shared/columns/column.ts";
import { decodeBatch } from "../../shared/columns/ipc/messages.ts";
import type { Reading } from "../../shared/dispatch/bus.ts";
import type { Dispatcher } from "../../shared/dispatch/dispatcher.ts";
import type { AttemptOrder } from "../../shared/dispatch/job-actor.ts";
import type { FinalUnit, PlanOutline, PlanPage } from "../../shared/jobs/plan.ts";
import { type FinalSql, type JobSpec, outputFields } from "../../shared/jobs/spec.ts";
import type { Frame } from "../../shared/reader/frame.ts";
import type { Progress } from "../../shared/reader/link.ts";
import type { Nulled } from "../../shared/reader/nulled.ts";
import { addFigures, type Profile } from "../../shared/reader/profile.ts";
import { type ReaderSetup, readStream } from "../../shared/reader/reader.ts";
import { SCAN_UNITS } from "../../shared/reader/scans-progress.ts";
import { sourceChanged } from "../../shared/runtime/errors.ts";
import { PROTOCOL } from "../../shared/runtime/version.ts";
import { openScanPlan, type ScanPlanContext } from "./scan-plan.ts";

export interface ScansContext
  extends ScanPlanContext,
    Pick<ReaderSetup<AttemptOrder>, "open" | "bytesFrom" | "budget"> {}

interface Report {
  readonly first: PlanPage;
  readonly outline: PlanOutline;
  readonly progress: Progress;
}

/** The scans of one attempt at a final step. Each is one more stream of the job, with the usual reader and job actor. */
export class FinalScans {
  /** The latest of each scan that has begun. */
  private readonly reports = new Map<number, Report>();
  private reported: Profile = {};

  constructor(
    private readonly context: ScansContext,
    private readonly reading: Omit<Reading, "stream">,
    private readonly final: FinalSql,
    private readonly unit: FinalUnit,
    private readonly user?: string,
  ) {}

  get nulled(): Nulled | undefined {
    return [...this.reports.values()].map(({ progress }) => progress.nulled).reduce(addFigures, undefined);
  }

  /** A scan starts when the engine first pulls from it, and stops when the engine leaves it. */
  inputs(dispatcher: Promise<Dispatcher<AttemptOrder>>, signal: AbortSignal): TableInput[] {
    return this.final.scans.map((_, scan) => (columns) => this.read(scan, columns, dispatcher, signal));
  }

  /** Adds what the scans have done since the last call. */
  reportOn(frame: Frame): Frame {
    const reports = [...this.reports.values()];
    const before = this.reported;
    this.reported = reports.reduce<Profile>((sum, report) => addFigures(sum, figuresOf(report)) as Profile, {});
    const changes = Object.entries(this.reported).map(([name, sum]) => [name, sum - (before[name] ?? 0)] as const);
    const laterWarnings = ({ first, outline }: Report): string[] =>
      outline.warnings.filter((warning) => !first.warnings.includes(warning));
    return {
      ...frame,
      profile: addFigures(frame.profile, Object.fromEntries(changes.filter(([, change]) => change > 0))),
      waiting: reports.find(({ progress }) => progress.waiting)?.progress.waiting,
      warnings: frame.ending?.kind === "complete" ? reports.flatMap(laterWarnings) : undefined,
    };
  }

  private async *read(
    scan: number,
    wanted: readonly number[],
    dispatching: Promise<Dispatcher<AttemptOrder>>,
    signal: AbortSignal,
  ): AsyncGenerator<Batch> {
    const { clock, open, bytesFrom, budget } = this.context;
    const { scans, patienceMs } = this.final;
    const { spec } = scans[scan];
    const first = this.unit.pages[scan];
    const plan = await openScanPlan(
      this.context,
      { id: this.reading.job, user: this.user, protocol: PROTOCOL, patienceMs },
      spec,
      first,
    );
    const fields = outputFields(spec);
    const chosen = ({ rowCount, columns }: Batch): Batch => ({ rowCount, columns: wanted.map((i) => columns[i]) });
    let rows = 0;
    if (plan.outline.planning || plan.outline.unitCount > 0) {
      const dispatcher = await dispatching;
      const frames = readStream<AttemptOrder>({
        clock,
        open,
        bytesFrom,
        budget,
        signal,
        fields,
        patienceMs,
        limit: spec.limit,
        plan: plan.outline,
        attach: (onMessage) => dispatcher.spawn({ ...this.reading, stream: scan + 1 }, plan, onMessage),
        onProgress: (progress) => this.reports.set(scan, { first, outline: plan.outline, progress }),
      });
      for await (const frame of frames) {
        rows += frame.rowCount;
        yield chosen(decodeBatch(fields, frame));
      }
    }
    checkBoundHeld(spec, rows);
    const counted = plan.outline.counts[COUNTED_ROWS] ?? 0;
    if (counted > 0) yield chosen(countBatch(counted));
  }
}

/** Without a snapshot, the rows that planning saw at the bound may have gone, and skipped ones would then be needed. */
function checkBoundHeld({ unitSql }: JobSpec, rows: number): void {
  const top = unitSql && "text" in unitSql ? unitSql.top : undefined;
  if (top?.bound === undefined || rows >= top.rows) return;
  throw sourceChanged(`The first rows by "${top.column}" were deleted or changed while the query ran. Run it again.`);
}

function figuresOf({ first, outline, progress: { units, rows, bytes, retries, profile } }: Report): Profile {
  const laterCounts = Object.entries(outline.counts).map(([name, count]) => [
    `${name} planned later`,
    count - (first.counts[name] ?? 0),
  ]);
  return {
    ...profile,
    ...Object.fromEntries(laterCounts),
    [SCAN_UNITS.later]: outline.unitCount - first.units.length,
    [SCAN_UNITS.read]: units,
    [SCAN_UNITS.retries]: retries,
    "rows into the final step": rows,
    "bytes into the final step": bytes,
  };
}
