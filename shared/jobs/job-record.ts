// A job as it is stored, and every change to it, as pure functions. Undefined means that nothing is to be written.

import type { Reading } from "../dispatch/bus.ts";
import { NO_PROGRESS, type Outcome, type Progress } from "../reader/link.ts";
import { addFigures, type Profile } from "../reader/profile.ts";
import { type ErrorData, TrawlError } from "../runtime/errors.ts";
import type { FollowerRecord } from "./follower-record.ts";
import type { Facts, PlanOutline, PlanSummary } from "./plan.ts";
import type { PlanTotals, UnitTotals } from "./plan-totals.ts";

export interface JobRecord {
  /**
   * A planned job's is 2, so that the first release does not serve it or take it over: that would ignore its `protocol`,
   * and take the first page of a `log` for all of it. A follower's is 3.
   */
  readonly v: 1 | 2 | 3;
  readonly id: string;
  /** Tells a repeated submit from another request under the same request id. */
  readonly requestHash: string;
  /** Its owner. The administrator's jobs have none. */
  readonly user?: string;
  /** Without credentials. For a query, the start of its text on one line. */
  readonly source: string;
  /** A query as it was written, without credentials, and each table that its request named, as `NAME=SOURCE`. */
  readonly query?: string;
  readonly tables?: readonly string[];
  /** What the request chose of the source, for people: long texts are cut short. */
  readonly selection?: { readonly columns: readonly string[]; readonly where?: string; readonly limit?: number };
  readonly summary: PlanSummary;
  readonly plan: PlanLocation;
  /** The `PROTOCOL` of the coordinator that planned it. */
  readonly protocol?: number;
  /** As in the plan's spec, so that coordinators need not read other plans. */
  readonly needsHold?: true;
  /** From the request, if it named one. */
  readonly patienceMs?: number;
  readonly createdAt: number;
  /** No reading starts after this. */
  readonly expiresAt: number;
  /** Only on a job that ends with its first reading: how long it outlives its reader's last sign of life. */
  readonly readOnceLeaseMs?: number;
  readonly streams: readonly StreamRecord[];
  /** A load has one stream, whose reading is the coordinator that runs it. */
  readonly load?: LoadRecord;
  /** A follower has one stream too. It has no units of its own: each of its intervals is a load. */
  readonly follower?: FollowerRecord;
  /** Once set, the record never changes again, and the plan may be gone. */
  readonly ended?: { readonly at: number; readonly reason: "read" | "cancelled" | "expired" | "loaded" | "aborted" };
}

export interface LoadRecord {
  /** Without credentials. */
  readonly target: string;
  /** The target's connector, which a catalog's name does not tell. */
  readonly connector?: string;
  /**
   * Two phases keep the receipts and wait for a repeated submit. A `stuck` load's commit has an unknown outcome, and a
   * `kept` load gave up writing in an outage.
   */
  readonly phase: "writing" | "committing" | "aborting" | "stuck" | "kept";
  /** Only if the load can be kept: for how long, and for how many slots it was cut. */
  readonly keeps?: { readonly ms: number; readonly parallelism: number };
  /** The finished units with which a repeat went on. */
  readonly keptUnits?: number;
  /** It was kept, and what it wrote is now being removed, or has been. */
  readonly isDiscarded?: true;
  /** Tells a coordinator whether its own write was the one that took the load over. */
  readonly owner?: string;
  /** How many coordinators have run the load since it last finished a unit, the present one included. */
  readonly idleOwners?: number;
  readonly error?: ErrorData;
  readonly committed?: Facts;
}

interface PlanLocation {
  /** Begins with the time of its making, and tells apart the plans of two coordinators that raced for one job. */
  readonly name: string;
  readonly chunks: number;
  /** Only if the units are in pages. The pages are the truth, and this is about a second behind them. */
  readonly log?: {
    readonly pages: number;
    readonly isOpen: boolean;
    /** A job with a limit plans a page only when its reader has asked for every unit before it. */
    readonly onDemand: boolean;
    /** Its streams are made of the whole plan, and their `order` is stored beside it. */
    readonly arranged: boolean;
  };
}

/** Describes the stream's latest reading. */
export interface StreamRecord extends UnitTotals {
  readonly epoch: number;
  readonly state: "pending" | "running" | Outcome["state"];
  readonly progress: Progress;
  readonly error?: ErrorData;
  readonly seenAt?: number;
  /** Whether any reading has reached its end. */
  readonly delivered?: boolean;
}

export const JOB_STATUSES = ["pending", "running", "succeeded", "failed", "cancelled", "expired"] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

/** A running reading that has saved nothing for this long has lost its coordinator. */
const READING_SILENCE_MS = 120_000;
/** With a thousand streams, the record must still fit one message. */
const MAX_ERRORS_LENGTH = 100_000;

export function newStream({ units, bytes, rows }: UnitTotals): StreamRecord {
  return { units, bytes, rows, epoch: 0, state: "pending", progress: NO_PROGRESS };
}

export function awaitsRepeat({ load }: JobRecord): boolean {
  return load?.phase === "stuck" || load?.phase === "kept";
}

export function statusOf(job: JobRecord): JobStatus {
  const { streams, ended } = job;
  const isRunning = job.load ? !awaitsRepeat(job) : streams.some(({ state }) => state === "running");
  if (ended === undefined && isRunning) return "running";
  if (streams.every(({ delivered }) => delivered)) return "succeeded";
  if (ended?.reason === "cancelled") return "cancelled";
  const error = errorOf(job);
  if (error !== undefined) return error.code === "CANCELLED" ? "cancelled" : "failed";
  return ended === undefined ? "pending" : "expired";
}

export function isUnfinished(job: JobRecord): boolean {
  return ["pending", "running"].includes(statusOf(job));
}

/** Whether it waits for a reader to come, or to come back. */
export function isUnread(job: JobRecord): boolean {
  return statusOf(job) === "pending";
}

/** Whether it is the record of a request that failed before it had a plan. */
export function isUnplanned({ plan, ended, follower }: JobRecord): boolean {
  return follower === undefined && plan.chunks === 0 && ended?.reason === "aborted";
}

export function unitCountOf({ streams }: JobRecord): number {
  return streams.reduce((sum, { units }) => sum + units, 0);
}

/** Whether the job may still get more units. */
export function isPlanning({ plan, load, ended }: JobRecord): boolean {
  return plan.log?.isOpen === true && ended === undefined && load?.phase !== "kept";
}

export function outlineOf(job: JobRecord): PlanOutline {
  return { ...job.summary, unitCount: unitCountOf(job), planning: isPlanning(job) };
}

export function withPlanned(
  job: JobRecord,
  tip: { readonly pages: number; readonly totals: PlanTotals; readonly rest?: unknown; readonly error?: ErrorData },
): JobRecord | undefined {
  const { log } = job.plan;
  if (log === undefined || job.ended || tip.pages <= log.pages) return undefined;
  const { units, bytes, rows, counts, warnings } = tip.totals;
  const [stream] = job.streams;
  // A load with a limit can end before its plan does, and then has counted its units itself.
  const isCounted = log.arranged || (job.load !== undefined && !["writing", "kept"].includes(job.load.phase));
  const failure =
    tip.error && !job.load && stream.state === "pending" && ({ state: "failed", error: tip.error } as const);
  return {
    ...job,
    summary: { ...job.summary, counts, warnings },
    plan: { ...job.plan, log: { ...log, pages: tip.pages, isOpen: tip.rest !== undefined } },
    streams: job.streams.with(0, { ...stream, ...(!isCounted && { units, bytes, rows }), ...failure }),
  };
}

export function errorOf(job: JobRecord): ErrorData | undefined {
  const { streams, load, ended } = job;
  if (load !== undefined) return ended || awaitsRepeat(job) ? load.error : undefined;
  return streams.find(({ error, delivered }) => error !== undefined && !delivered)?.error;
}

export function progressOf({ streams, ended }: JobRecord): Progress {
  const sum = (key: "units" | "rows" | "bytes" | "retries"): number =>
    streams.reduce((total, { progress }) => total + progress[key], 0);
  const sums = (key: "profile" | "nulled"): Profile | undefined =>
    streams.reduce<Profile | undefined>((total, { progress }) => addFigures(total, progress[key]), {});
  const [profile, nulled] = [sums("profile"), sums("nulled")];
  const heldUp = ended ? undefined : streams.find(({ state, progress }) => state === "running" && progress.waiting);
  const counts = { units: sum("units"), rows: sum("rows"), bytes: sum("bytes"), retries: sum("retries") };
  return { ...counts, profile, nulled, ...(heldUp && { waiting: heldUp.progress.waiting }) };
}

/** When its progress was last saved. */
export function seenAtOf({ createdAt, streams }: JobRecord): number {
  return Math.max(createdAt, ...streams.map(({ seenAt = 0 }) => seenAt));
}

export function finishedAtOf(job: JobRecord): number | undefined {
  if (isUnfinished(job)) return undefined;
  // A job with tickets ends only when they expire, which can be long after it was read.
  const endedWithIt = job.load !== undefined || job.ended?.reason === statusOf(job);
  return (endedWithIt ? job.ended?.at : undefined) ?? seenAtOf(job);
}

/** Why no reading of the job may start. */
export function refusalOf(job: JobRecord, now: number): TrawlError | undefined {
  if (job.load ?? job.follower)
    return new TrawlError("INVALID_REQUEST", `Job ${job.id} is a load, and has no rows to read.`);
  if (job.ended?.reason === "cancelled") return new TrawlError("CANCELLED", `Job ${job.id} was cancelled.`);
  if (job.ended === undefined && now < job.expiresAt) return undefined;
  const why = job.ended?.reason === "read" ? "has already been read" : "has expired, and its tickets with it";
  return new TrawlError("NOT_FOUND", `Job ${job.id} ${why}. Submit it again.`);
}

/** Moves the stream to a new reading, which fences every earlier one. */
export function withReadingStarted(job: JobRecord, stream: number, now: number): JobRecord {
  const refusal = refusalOf(job, now);
  if (refusal !== undefined) throw refusal;
  return withStream(job, stream, now, { epoch: job.streams[stream].epoch + 1, state: "running", error: undefined });
}

export function isFenced(job: JobRecord, { stream, epoch }: Reading): boolean {
  return job.streams[stream].epoch !== epoch;
}

export function withProgress(
  job: JobRecord,
  reading: Reading,
  progress: Progress | undefined,
  now: number,
): JobRecord | undefined {
  if (job.ended || isFenced(job, reading) || job.streams[reading.stream].state !== "running") return undefined;
  return withStream(job, reading.stream, now, { ...(progress && { progress }) });
}

export function withOutcome(
  job: JobRecord,
  reading: Reading,
  outcome: Outcome,
  progress: Progress | undefined,
  now: number,
): JobRecord | undefined {
  const { state } = outcome;
  // That every row arrived is true whoever reports it. Anything else is only the latest reading's to say.
  if (job.ended || (state !== "succeeded" && isFenced(job, reading))) return undefined;
  const maxLength = MAX_ERRORS_LENGTH / job.streams.length;
  const error =
    "error" in outcome ? { ...outcome.error, message: outcome.error.message.slice(0, maxLength) } : undefined;
  const delivered = state === "succeeded" || job.streams[reading.stream].delivered;
  const next = withStream(job, reading.stream, now, { state, error, delivered, ...(progress && { progress }) });
  const isOver = next.streams.every((stream) => stream.delivered) || state === "failed";
  return job.readOnceLeaseMs !== undefined && isOver ? { ...next, ended: { at: now, reason: "read" } } : next;
}

export function renewed(job: JobRecord, until: number, now: number): JobRecord | undefined {
  const refusal = refusalOf(job, now);
  if (refusal !== undefined) throw refusal;
  return until > job.expiresAt ? { ...job, expiresAt: until } : undefined;
}

export function cancelled(job: JobRecord, now: number): JobRecord | undefined {
  return job.ended ? undefined : { ...job, ended: { at: now, reason: "cancelled" } };
}

/** A reading or a load that is under way is left to finish. */
export function expired(job: JobRecord, now: number): JobRecord | undefined {
  if (job.follower || (job.load && job.load.phase !== "stuck")) return undefined;
  const silenceMs = job.readOnceLeaseMs ?? READING_SILENCE_MS;
  const isRead = job.streams.some(({ state, seenAt = 0 }) => state === "running" && now - seenAt < silenceMs);
  return job.ended || now < job.expiresAt || isRead ? undefined : { ...job, ended: { at: now, reason: "expired" } };
}

/** Lets a job expire early, to make room for a newer one. */
export function displaced(job: JobRecord, now: number): JobRecord | undefined {
  return isUnread(job) ? { ...job, ended: { at: now, reason: "expired" } } : undefined;
}

export function withStream(job: JobRecord, stream: number, now: number, change: Partial<StreamRecord>): JobRecord {
  return {
    ...job,
    expiresAt: job.readOnceLeaseMs === undefined ? job.expiresAt : now + job.readOnceLeaseMs,
    streams: job.streams.with(stream, { ...job.streams[stream], ...change, seenAt: now }),
  };
}
