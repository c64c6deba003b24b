import {
  isFenced,
  type JobRecord,
  refusalOf,
  withOutcome,
  withProgress,
  withReadingStarted,
} from "../jobs/job-record.ts";
import type { JobStore } from "../jobs/job-store.ts";
import type { Outcome, Progress } from "../reader/link.ts";
import type { Clock } from "../runtime/clock.ts";
import { type ErrorData, messageOf, TrawlError } from "../runtime/errors.ts";
import type { Log } from "../runtime/log.ts";
import type { Reading } from "./bus.ts";

/** All streams of a job share one record, so each saves more rarely the more there are. */
export const SAVE_GAP_MS_A_STREAM = 50;

export interface StreamRef {
  readonly job: string;
  readonly stream: number;
  /** Tells the job from a later one with the same request id, and so the same id. */
  readonly createdAt: number;
  /** The job's owner. */
  readonly user?: string;
}

/** Throws unless the stream may still be read. */
export async function readableJob(jobs: JobStore, ref: StreamRef, now: number): Promise<JobRecord> {
  const job = await jobs.get(ref.job);
  if (job.createdAt !== ref.createdAt) throw new TrawlError("NOT_FOUND", `This ticket of job ${job.id} has expired.`);
  const refusal = refusalOf(job, now);
  if (refusal !== undefined) throw refusal;
  return job;
}

export interface ReadingContext {
  readonly jobs: JobStore;
  readonly clock: Clock;
  readonly log: Log;
}

/** One reading of a stored job: its right to write the record. Saving never rejects. */
export class StoredReading {
  private nextSaveAt = 0;

  private constructor(
    private readonly context: ReadingContext,
    private readonly job: JobRecord,
    readonly reading: Reading,
  ) {}

  static async start(context: ReadingContext, ref: StreamRef): Promise<StoredReading> {
    const { jobs, clock } = context;
    const { job: id, stream } = ref;
    const job = await jobs.update(id, (latest) => withReadingStarted(latest, stream, clock.now()));
    const reading = { job: id, stream, epoch: job.streams[stream].epoch };
    context.log.info(reading, "reading started");
    return new StoredReading(context, job, reading);
  }

  get streamCount(): number {
    return this.job.streams.length;
  }

  /** Resolves to the error that must end the reading, if the record shows one. */
  async saveProgress(progress?: Progress): Promise<ErrorData | undefined> {
    const { clock } = this.context;
    if (clock.now() < this.nextSaveAt) return undefined;
    this.nextSaveAt = Number.POSITIVE_INFINITY;
    const job = await this.save((latest) => withProgress(latest, this.reading, progress, clock.now()));
    this.nextSaveAt = clock.now() + SAVE_GAP_MS_A_STREAM * this.streamCount;
    if (job?.ended?.reason === "cancelled") return refusalOf(job, clock.now())?.toData();
    // Several readers may hold one ticket; a job that is read once has only one, and that has moved on.
    if (job?.readOnceLeaseMs === undefined || job.ended || !isFenced(job, this.reading)) return undefined;
    return new TrawlError("CLUSTER_UNAVAILABLE", `Another coordinator has taken over job ${job.id}.`).toData();
  }

  async saveOutcome(outcome: Outcome, progress?: Progress): Promise<void> {
    const { jobs, clock, log } = this.context;
    log.info({ ...this.reading, ...outcome, ...progress }, "reading ended");
    const job = await this.save((latest) => withOutcome(latest, this.reading, outcome, progress, clock.now()));
    // The sweeper removes a plan that is left behind.
    if (job?.ended) void jobs.plans.remove(job).catch(() => {});
  }

  private async save(change: (job: JobRecord) => JobRecord | undefined): Promise<JobRecord | undefined> {
    try {
      return await this.context.jobs.update(this.job.id, change);
    } catch (error) {
      this.context.log.warn({ ...this.reading, error: messageOf(error) }, "could not save the job's record");
      return undefined;
    }
  }
}
