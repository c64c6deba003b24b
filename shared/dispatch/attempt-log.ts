import type { AttemptPage, AttemptRecord } from "../jobs/attempt-record.ts";
import type { AttemptReport } from "../reader/link.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Reading } from "./bus.ts";
import { type ReadingContext, SAVE_GAP_MS_A_STREAM } from "./stored-reading.ts";

/**
 * The most attempts that a job's record keeps, divided among its streams. Failed attempts get 5% extra, so that
 * successes never push them out.
 */
const MAX_ATTEMPTS = 200_000;
const FAILURE_RESERVE = 1.05;
/** A ticket can be read again and again. */
const KEPT_READINGS = 4;
/** With these two, a page fits one message. */
const PAGE_ATTEMPTS = 500;
const MAX_ERROR_LENGTH = 400;
const GRACE_MS = 5_000;

/** Writes down one reading's attempts, in the server's log and for any coordinator to show. It never rejects. */
export class AttemptLog {
  private readonly running = new Map<number, AttemptRecord>();
  private readonly newestOfUnit = new Map<number, number>();
  /** Those after the last full page that is stored. */
  private readonly tail: AttemptRecord[] = [];
  private readonly startedAt: number;
  private fullPages = 0;
  private omitted = 0;
  private nextSaveAt = 0;
  private saving: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: ReadingContext,
    private readonly reading: Reading,
    private readonly streamCount: number,
  ) {
    this.startedAt = Math.floor(context.clock.now());
    const epoch = reading.epoch - KEPT_READINGS;
    if (epoch > 0) void context.jobs.removeAttempts({ ...reading, epoch }).catch((error) => this.complain(error));
  }

  started(attempt: number, unit: number, worker: string): void {
    this.context.log.debug({ ...this.reading, attempt, unit, worker }, "attempt started");
    const rivalId = this.newestOfUnit.get(unit) ?? -1;
    const rival = this.running.get(rivalId);
    if (rival !== undefined) this.running.set(rivalId, { ...rival, straggler: true });
    this.newestOfUnit.set(unit, attempt);
    const { stream, epoch } = this.reading;
    const start = this.context.clock.now();
    this.running.set(attempt, {
      stream,
      epoch,
      unit,
      worker,
      outcome: "running",
      start,
      end: start,
      rows: 0,
      bytes: 0,
    });
  }

  /** Undefined for an attempt that never started here. */
  ended({ attempt, outcome, rows, bytes, error, drained }: AttemptReport): AttemptRecord | undefined {
    const shortError = error && { ...error, message: error.message.slice(0, MAX_ERROR_LENGTH) };
    const record = this.end(attempt, { outcome, rows, bytes, error: shortError, ...(drained && { drained }) });
    if (record === undefined) return undefined;
    const facts = { ...this.reading, attempt, unit: record.unit, worker: record.worker, outcome, rows, bytes };
    this.context.log[error ? "warn" : "debug"]({ ...facts, error: error?.message }, "attempt ended");
    return record;
  }

  /** To be called about once a second. */
  save(): void {
    const { clock } = this.context;
    if (clock.now() < this.nextSaveAt || this.running.size + this.tail.length === 0) return;
    const gapMs = SAVE_GAP_MS_A_STREAM * this.streamCount;
    this.nextSaveAt = Number.POSITIVE_INFINITY;
    this.saving = this.write(clock.now() + gapMs + GRACE_MS).then(() => {
      this.nextSaveAt = clock.now() + gapMs;
    });
  }

  async close(): Promise<void> {
    for (const attempt of this.running.keys()) this.end(attempt, { outcome: "lost" });
    await this.saving;
    this.nextSaveAt = Number.POSITIVE_INFINITY;
    if (this.tail.length > 0) await this.write();
  }

  private end(attempt: number, facts: Partial<AttemptRecord>): AttemptRecord | undefined {
    const running = this.running.get(attempt);
    if (running === undefined) return undefined;
    this.running.delete(attempt);
    if (this.newestOfUnit.get(running.unit) === attempt) this.newestOfUnit.delete(running.unit);
    const record = { ...running, ...facts, end: this.context.clock.now() };
    const room = (MAX_ATTEMPTS / this.streamCount) * (record.error ? FAILURE_RESERVE : 1);
    if (this.fullPages * PAGE_ATTEMPTS + this.tail.length < room) this.tail.push(record);
    else this.omitted++;
    return record;
  }

  private async write(staleAt?: number): Promise<void> {
    const { clock, jobs } = this.context;
    // A load that reconnects keeps its epoch, so the time tells its logs apart.
    const put = (page: AttemptPage): Promise<void> =>
      jobs.putAttempts(this.reading, `${this.startedAt}-${this.fullPages}`, page);
    try {
      while (this.tail.length > PAGE_ATTEMPTS) {
        await put({ v: 1, ended: this.tail.slice(0, PAGE_ATTEMPTS), running: [], omitted: 0 });
        this.tail.splice(0, PAGE_ATTEMPTS);
        this.fullPages++;
      }
      const running = [...this.running.values()].map((record) => ({ ...record, end: clock.now() }));
      await put({ v: 1, ended: this.tail, running, omitted: this.omitted, staleAt });
    } catch (error) {
      this.complain(error);
    }
  }

  private complain(error: unknown): void {
    this.context.log.warn({ ...this.reading, error: messageOf(error) }, "could not save the job's attempts");
  }
}
