import type { Reading } from "../../shared/dispatch/bus.ts";
import type { Dispatcher } from "../../shared/dispatch/dispatcher.ts";
import type { ReadingContext } from "../../shared/dispatch/stored-reading.ts";
import type { JobRecord } from "../../shared/jobs/job-record.ts";
import { finishedPlan, type StreamPlan, termsOf } from "../../shared/jobs/stream-plan.ts";
import { START_OF_UNIT } from "../../shared/reader/frame.ts";
import { type JobLink, NO_PROGRESS, type Progress, type ReaderMessage } from "../../shared/reader/link.ts";
import { addFigures } from "../../shared/reader/profile.ts";
import { type OpenAttempt, type ReaderSetup, readStream } from "../../shared/reader/reader.ts";
import { receiptOf, type UnitReceipt } from "../../shared/reader/receipt.ts";
import type { StreamPosition } from "../../shared/reader/schedule.ts";
import { patiently, type Wait } from "../../shared/runtime/patience.ts";

/** Receipts are stored side by side, so that a round trip to NATS does not set the load's pace. */
const MAX_RECEIPTS_IN_TRANSIT = 256;

export interface WriterContext<Ticket> extends ReadingContext {
  readonly dispatcher: Dispatcher<Ticket>;
  readonly open: OpenAttempt<Ticket>;
  readonly bytesFrom?: ReaderSetup<Ticket>["bytesFrom"];
}

/** Has the workers write those units of a load that have no receipt yet, and freezes one receipt for each. */
export class LoadWriter<Ticket> {
  progress: Progress;
  /** While receipts cannot be stored, because NATS is away or full. */
  storeWait?: Wait;
  private readonly frozen = new Map<number, UnitReceipt>();

  constructor(
    private readonly context: WriterContext<Ticket>,
    private readonly job: JobRecord,
    private readonly reading: Reading,
    stored: readonly UnitReceipt[],
  ) {
    this.progress = { ...NO_PROGRESS, retries: job.streams[0].progress.retries };
    for (const receipt of stored) this.keep(receipt);
  }

  /** The target's own, in the order of their units. */
  get receipts(): unknown[] {
    return [...this.frozen.values()].sort((a, b) => a.unit - b.unit).map(({ receipt }) => receipt);
  }

  async write(plan: StreamPlan, signal: AbortSignal): Promise<void> {
    const { spec, outline } = plan;
    if (spec.limit === undefined) return this.writeFrom(plan, this.position(), signal);
    // Only one writer at a time can count rows up to a limit, and each is told how many are left.
    for (let next = this.frozen.size; this.progress.rows < spec.limit; next++) {
      const unit = await plan.unit(next, signal);
      if (unit === undefined) return;
      const single = finishedPlan({ ...spec, limit: spec.limit - this.progress.rows }, outline, next + 1, () => unit);
      await this.writeFrom({ ...single, ...termsOf(plan) }, { next, open: [], rows: 0 }, signal);
    }
  }

  private position(): StreamPosition {
    const next = [...this.frozen.keys()].reduce((most, unit) => Math.max(most, unit + 1), 0);
    const missing = Array.from({ length: next }, (_, unit) => unit).filter((unit) => !this.frozen.has(unit));
    return { next, open: missing.map((unit) => [unit, START_OF_UNIT]), rows: 0 };
  }

  private async writeFrom(plan: StreamPlan, from: StreamPosition, signal: AbortSignal): Promise<void> {
    const { clock, jobs, dispatcher, open, bytesFrom } = this.context;
    const { retries: earlierRetries, profile: earlierProfile } = this.progress;
    const arrived = new Map<number, UnitReceipt>();
    const frames = readStream({
      clock,
      open,
      bytesFrom,
      from,
      signal,
      fields: [],
      plan: plan.outline,
      patienceMs: this.job.patienceMs,
      attach: (onMessage) => withRowsWritten(dispatcher.spawn(this.reading, plan, onMessage), arrived),
      onProgress: ({ retries, profile, waiting }) => {
        this.progress = {
          ...this.progress,
          retries: earlierRetries + retries,
          profile: addFigures(earlierProfile, profile),
          waiting,
        };
      },
    });
    const onWait = (wait?: Wait): void => {
      this.storeWait = wait;
    };
    const waiting = { patienceMs: this.job.patienceMs, signal, clock, onWait };
    const inTransit: Promise<void>[] = [];
    const failures: unknown[] = [];
    try {
      for await (const frame of frames) {
        const receipt = receiptOf(frame);
        arrived.set(receipt.unit, receipt);
        const freezing = patiently(() => jobs.plans.freezeReceipt(this.job, receipt), waiting);
        inTransit.push(
          freezing.then(
            (kept) => this.keep(kept),
            (error) => void failures.push(error),
          ),
        );
        if (inTransit.length > MAX_RECEIPTS_IN_TRANSIT) await inTransit.shift();
        if (failures.length > 0) break;
      }
    } finally {
      await Promise.all(inTransit);
    }
    if (failures.length > 0) throw failures[0];
  }

  private keep(receipt: UnitReceipt): void {
    this.frozen.set(receipt.unit, receipt);
    const { progress } = this;
    this.progress = {
      ...progress,
      units: this.frozen.size,
      rows: progress.rows + receipt.rows,
      bytes: progress.bytes + receipt.bytes,
      nulled: addFigures(progress.nulled, receipt.nulled),
    };
  }
}

/** The reader gets one row a unit, its receipt. An attempt's record should show the rows that it wrote instead. */
function withRowsWritten(link: JobLink, arrived: Map<number, UnitReceipt>): JobLink {
  const unitOfAttempt = new Map<number, number>();
  const amended = (message: ReaderMessage): ReaderMessage => {
    if (message.type === "want") unitOfAttempt.set(message.attempt, message.unit);
    if (message.type !== "ended") return message;
    const unit = unitOfAttempt.get(message.attempt) ?? -1;
    unitOfAttempt.delete(message.attempt);
    const { rows, bytes } = (message.outcome === "complete" && arrived.get(unit)) || NO_PROGRESS;
    if (message.outcome === "complete") arrived.delete(unit);
    return { ...message, rows, bytes };
  };
  return { send: (message) => link.send(amended(message)), close: () => link.close() };
}
