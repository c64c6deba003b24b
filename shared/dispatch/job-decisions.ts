// What the job actor does about each message. These functions change its state, and do no I/O and read no clock.
import type { AttemptReport, Capacity, Outcome, Progress, ReaderMessage, Want } from "../reader/link.ts";
import type { Decision } from "../runtime/actor.ts";
import { type ErrorData, TrawlError } from "../runtime/errors.ts";
import { Patience } from "../runtime/patience.ts";
import { type ClaimAnswer, type Demand, type Presence, type Reading, SHORT_ATTEMPT_MS, type Topics } from "./bus.ts";
import { Offers } from "./offers.ts";
import { describeOldWorkers } from "./old-workers.ts";
import { type Share, wholeSlots } from "./shares.ts";
import type { Allowance } from "./user-shares.ts";

export const TICK_MS = 250;
/** How often a reading that has less than its share asks workers to make way. */
const MAKE_WAY_MS = 500;
const HEARTBEAT_MS = 1_000;
/** A claim is matched with this many of the oldest wants, since most avoid the same workers. */
const WANTS_TRIED = 8;

export interface ClusterView {
  readonly connected: boolean;
  /** Those that can run the job, and those that are too old for it. */
  readonly workers: readonly Omit<Presence, "address" | "busy">[];
  readonly oldWorkers?: ClusterView["workers"];
  readonly slots: number;
  readonly share: Share;
  /** Without it, only the share holds the reading back. */
  readonly allowance?: Allowance;
}

/** A worker's slot that has claimed the offer with this serial number. */
interface Lease {
  readonly worker: string;
  readonly address: string;
  readonly serial: number;
}

export interface Running extends Pick<Want, "attempt" | "unit"> {
  readonly lease: Lease;
  /** Whether the slot waits for another attempt, if this one is short. */
  readonly keepsSlot: boolean;
  readonly startMs: number;
}

export interface JobState {
  closed: boolean;
  cluster: ClusterView;
  /** Infinite while the plan grows. */
  unitCount: number;
  /** Both by attempt, oldest first. */
  readonly pending: Map<number, Want>;
  readonly running: Map<number, Running>;
  /** Slots that have just finished a short attempt. */
  freeLeases: Lease[];
  readonly offers: Offers;
  /** Unknown until the reader reports it: the reading may be continuing another. */
  progress?: Progress;
  ageMs: number;
  msWaitingForSlot: number;
  /** Spent while attempts are wanted and there is no worker to run them. */
  readonly patience: Patience;
  /** Where in the list of workers the next request to make way starts. */
  nextAsked: number;
}

type Answer = (answer: ClaimAnswer) => void;

export type JobEvent =
  | ReaderMessage
  | { readonly type: "start" }
  | { readonly type: "tick"; readonly cluster: ClusterView }
  | { readonly type: "planned"; readonly unitCount: number }
  | { readonly type: "claim"; readonly lease: Lease; readonly isTooOld?: boolean; readonly answer: Answer }
  | { readonly type: "abort"; readonly error: ErrorData }
  | { readonly type: "readerLost" };

export type JobEffect =
  | { readonly type: "enqueue"; readonly serial: number }
  | { readonly type: "answer"; readonly answer: Answer; readonly verdict: ClaimAnswer }
  | { readonly type: "assign"; readonly running: Running }
  | { readonly type: "attemptEnded"; readonly report: AttemptReport }
  | { readonly type: "heartbeat"; readonly capacity: Capacity; readonly progress?: Progress }
  | { readonly type: "giveBack"; readonly serial: number }
  | { readonly type: "demand"; readonly demand: Omit<Demand, keyof Reading> }
  | ({ readonly type: "makeWay"; readonly serial?: number } & Omit<Topics["make-way"], "job" | "offer">)
  | { readonly type: "close"; readonly outcome: Outcome; readonly error?: ErrorData; readonly progress?: Progress };

export function initialJobState(cluster: ClusterView, patienceMs?: number): JobState {
  return {
    closed: false,
    cluster,
    unitCount: Number.POSITIVE_INFINITY,
    pending: new Map(),
    running: new Map(),
    freeLeases: [],
    offers: new Offers(),
    ageMs: 0,
    msWaitingForSlot: 0,
    patience: new Patience(patienceMs),
    nextAsked: 0,
  };
}

export function decideJob(state: JobState, event: JobEvent): Decision<JobState, JobEffect> {
  if (!state.closed) return { state, effects: effectsOf(state, event) };
  return { state, effects: event.type === "claim" ? [{ type: "answer", answer: event.answer, verdict: "stale" }] : [] };
}

function effectsOf(state: JobState, event: JobEvent): JobEffect[] {
  switch (event.type) {
    case "start":
      return [heartbeat(state)];
    case "planned":
      state.unitCount = event.unitCount;
      return [];
    case "want":
      state.pending.set(event.attempt, event);
      return findSlots(state);
    case "claim":
      return decideClaim(state, event);
    case "ended":
      return decideEnded(state, event);
    case "progress":
      state.progress = event.progress;
      return [];
    case "tick":
      return decideTick(state, event.cluster);
    case "finish":
      state.progress = event.progress;
      return close(state, event.error ? { state: "failed", error: event.error } : { state: "succeeded" });
    case "abort":
      // After a passing error the reader attaches again, so the job's record must not end.
      if (event.error.retryable) return close(state, { state: "abandoned" }, event.error);
      return close(state, { state: "failed", error: event.error });
    case "readerLost":
      return close(state, { state: "abandoned" });
  }
}

function decideEnded(state: JobState, report: AttemptReport): JobEffect[] {
  const running = state.running.get(report.attempt);
  state.pending.delete(report.attempt);
  if (running === undefined) return [];
  state.running.delete(report.attempt);
  const wasShort = state.ageMs - running.startMs < SHORT_ATTEMPT_MS;
  if (running.keepsSlot && wasShort && report.outcome === "complete") state.freeLeases.push(running.lease);
  return [{ type: "attemptEnded", report }, ...findSlots(state)];
}

/** A slot that the reading still holds takes no round trip through NATS. The queue is for the rest. */
function findSlots(state: JobState): JobEffect[] {
  const effects: JobEffect[] = [];
  while (state.pending.size > 0 && state.freeLeases.length > 0 && allowanceLeft(state) > 0) {
    const lease = state.freeLeases.pop() as Lease;
    const want = wantFor(state, lease.worker);
    if (want !== undefined) effects.push(assign(state, want, lease));
  }
  if (!hasItsShare(state)) effects.push(...state.offers.fill(state.pending.size).map(enqueue));
  return effects;
}

function decideClaim(state: JobState, { lease, isTooOld, answer }: JobEvent & { type: "claim" }): JobEffect[] {
  const reply = (verdict: ClaimAnswer): JobEffect => ({ type: "answer", answer, verdict });
  if (!state.offers.has(lease.serial)) return [reply("stale")];
  const isWanted = state.pending.size > 0 && !hasItsShare(state);
  const want = isWanted && !isTooOld ? wantFor(state, lease.worker) : undefined;
  if (isWanted && want === undefined) return [reply("avoided"), enqueue(lease.serial)];
  state.offers.take(lease.serial);
  return want === undefined ? [reply("stale")] : [reply("granted"), assign(state, want, lease), ...findSlots(state)];
}

function hasItsShare(state: JobState): boolean {
  return state.running.size >= state.cluster.share.maxSlots || allowanceLeft(state) <= 0;
}

/** Below zero if the reading has slots that are now due to others. */
function allowanceLeft({ cluster: { allowance }, running }: JobState): number {
  if (allowance === undefined) return Number.POSITIVE_INFINITY;
  return allowance.slots - running.size + [...allowance.idle].filter((attempt) => running.has(attempt)).length;
}

/** The oldest attempts go, since those have had their turn. */
function giveBack(state: JobState): JobEffect[] {
  const excess = -allowanceLeft(state);
  if (excess <= 0) return [];
  const busy = [...state.running.values()].filter(({ attempt }) => !state.cluster.allowance?.idle.has(attempt));
  return busy.slice(0, excess).map(({ lease }) => ({ type: "giveBack", serial: lease.serial }));
}

function wantFor({ pending, cluster }: JobState, worker: string): Want | undefined {
  let tried = 0;
  for (const want of pending.values()) {
    const { avoid } = want;
    if (!avoid.includes(worker) || cluster.workers.every((other) => avoid.includes(other.worker))) return want;
    if (++tried === WANTS_TRIED) break;
  }
  return undefined;
}

function assign(state: JobState, { attempt, unit }: Want, lease: Lease): JobEffect {
  const { share } = state.cluster;
  const hasMoreUnits = unit + state.running.size + 1 < state.unitCount;
  const keepsSlot = hasMoreUnits && state.running.size < share.maxKept;
  const running = { attempt, unit, lease, keepsSlot, startMs: state.ageMs };
  state.pending.delete(attempt);
  state.running.set(attempt, running);
  return { type: "assign", running };
}

function decideTick(state: JobState, cluster: ClusterView): JobEffect[] {
  const { pending, running, offers, patience } = state;
  state.cluster = cluster;
  state.ageMs += TICK_MS;
  state.freeLeases = [];
  // A reader of another make may not heed the outage in its capacity, and must not wait for ever.
  const outage = outageOf(state);
  if (outage === undefined) patience.renew();
  else if (patience.isSpent) return close(state, { state: "failed", error: patience.giveUp(outage).toData() });
  else patience.spend(TICK_MS);

  const effects = offers.age(TICK_MS, pending.size > 0).map(enqueue);
  const wasWaiting = state.msWaitingForSlot > 0;
  const waiting = pending.size > 0 && (offers.oldest !== undefined || hasItsShare(state));
  state.msWaitingForSlot = waiting ? state.msWaitingForSlot + TICK_MS : 0;
  const isHeartbeat = state.ageMs % HEARTBEAT_MS === 0;
  if (isHeartbeat) effects.push(heartbeat(state));
  if (isHeartbeat || waiting !== wasWaiting || (waiting && cluster.share.slots < cluster.slots)) {
    effects.push({ type: "demand", demand: { wants: running.size + pending.size, running: running.size, waiting } });
  }
  if (waiting && state.msWaitingForSlot % MAKE_WAY_MS === 0) effects.push(...askToMakeWay(state));
  return [...effects, ...giveBack(state), ...findSlots(state)];
}

/** A reading with no slot at all may displace any other job, and from its second request on may borrow a spare slot. */
function askToMakeWay(state: JobState): JobEffect[] {
  const { workers, share } = state.cluster;
  const isStarving = state.running.size === 0;
  const due = Math.min(wholeSlots(share.slots) - state.running.size, allowanceLeft(state));
  const lacking = Math.min(due, state.pending.size, workers.length);
  if (lacking <= 0 || (!isStarving && share.overShare.length === 0)) return [];
  const asked = Array.from({ length: lacking }, () => workers[state.nextAsked++ % workers.length].worker);
  if (!isStarving) return [{ type: "makeWay", workers: asked, displaces: share.overShare }];
  return [
    { type: "makeWay", workers: asked, serial: state.msWaitingForSlot > MAKE_WAY_MS ? state.offers.oldest : undefined },
  ];
}

function outageOf({ pending, running, cluster }: JobState): TrawlError | undefined {
  const { connected, workers, oldWorkers = [] } = cluster;
  if (pending.size === 0 || running.size > 0 || (connected && workers.length > 0)) return undefined;
  if (connected && oldWorkers.length > 0) return new TrawlError("NO_WORKERS", describeOldWorkers(oldWorkers));
  const message = connected
    ? 'The cluster has no workers. Start one with "trawl worker", with the same NATS and cluster key.'
    : "The coordinator has lost NATS and cannot reach any worker. Check that NATS is running.";
  return new TrawlError("NO_WORKERS", message);
}

function enqueue(serial: number): JobEffect {
  return { type: "enqueue", serial };
}

function heartbeat(state: JobState): JobEffect {
  const { cluster, progress } = state;
  const capacity = { workers: cluster.workers.length, slots: cluster.slots, outage: outageOf(state)?.toData() };
  return { type: "heartbeat", capacity, progress };
}

function close(state: JobState, outcome: Outcome, error = "error" in outcome ? outcome.error : undefined): JobEffect[] {
  state.closed = true;
  const demand = { wants: 0, running: 0, waiting: false };
  return [
    { type: "demand", demand },
    { type: "close", outcome, error, progress: state.progress },
  ];
}
