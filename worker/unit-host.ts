import { encodeEmptyBatch } from "../shared/columns/ipc/messages.ts";
import { offerKey, readingKey, SHORT_ATTEMPT_MS, type Topics } from "../shared/dispatch/bus.ts";
import type { AttemptOrder } from "../shared/dispatch/job-actor.ts";
import type { UserLimits } from "../shared/dispatch/user-shares.ts";
import { outputFields } from "../shared/jobs/spec.ts";
import type { Frame } from "../shared/reader/frame.ts";
import { type Cancel, every } from "../shared/runtime/clock.ts";
import { PROTOCOL, VERSION } from "../shared/runtime/version.ts";
import { Attempt, type RunUnit } from "./attempt.ts";
import { Slots, type SlotsSetup } from "./slots.ts";
import { ThreadQueue } from "./thread-queue.ts";

const PRESENCE_MS = 1_000;
/** On a busy machine or a full link, a reader can come long after the slot has stopped waiting for it. */
const LATE_READER_MS = { claimed: 60_000, kept: 2_000 };

/** Runs the final steps of queries, which need no slot. */
export interface FinalStepHost {
  open(order: AttemptOrder, cursor: Uint8Array, signal: AbortSignal): AsyncIterable<Frame>;
  /** Parks the steps that can start again elsewhere. One that has given rows goes on for as long as the worker does. */
  drain(): void;
}

export interface HostSetup extends SlotsSetup {
  readonly finals?: FinalStepHost;
  readonly run: RunUnit;
  /** Runs the spare slot's units on a thread beside the others. */
  readonly runSpare?: RunUnit;
  /** False in the embedded mode, where one job has the slots to itself. */
  readonly shared: boolean;
  readonly users?: UserLimits;
  onParked?(job: string): void;
}

/** A worker without its network: it shows its presence, takes offers, and runs attempts. It keeps nothing of a job. */
export class UnitHost {
  private readonly slots: Slots;
  /** Oldest first. */
  private readonly attempts = new Map<
    Attempt,
    { readonly job: string; readonly key: string; readonly claimed: boolean }
  >();
  private readonly queue: ThreadQueue;
  /** Until when a reader may still come for each offer that a slot claimed or was kept for. */
  private readonly expected = new Map<string, number>();
  private readonly cleanUps: Cancel[];
  private leaving = false;

  constructor(private readonly setup: HostSetup) {
    const { clock, bus } = setup;
    this.queue = new ThreadQueue(clock, setup.count);
    this.slots = new Slots({
      ...setup,
      onClaim: (offer) => this.expected.set(offerKey(offer), clock.now() + LATE_READER_MS.claimed),
    });
    this.cleanUps = [
      every(clock, PRESENCE_MS, () => this.tick()),
      bus.subscribe("roll-call", () => this.showPresence()),
      bus.subscribe("make-way", (request) => this.makeWay(request)),
      bus.subscribe("give-back", ({ offer }) => this.giveBack(offerKey(offer))),
    ];
    this.showPresence();
  }

  /** Runs the unit in the slot that claimed the offer. After the claim has lapsed, it runs only if another slot is free. */
  async *openClaimed(order: AttemptOrder, cursor: Uint8Array, signal: AbortSignal): AsyncGenerator<Frame> {
    const key = offerKey(order.offer);
    const slot = this.leaving ? undefined : this.slots.occupy(order.offer, this.expected.delete(key));
    if (slot !== undefined) {
      const startedAt = this.setup.clock.now();
      yield* this.open(order, cursor, signal, slot.isSpare ? "spare" : "claimed", (isComplete) => {
        const isKept = isComplete && order.keepsSlot === true && this.setup.clock.now() - startedAt < SHORT_ATTEMPT_MS;
        if (isKept) this.expected.set(key, this.setup.clock.now() + LATE_READER_MS.kept);
        slot.release(isKept);
      });
    } else {
      const ending = { kind: "parked", rows: 0 } as const;
      yield { ...encodeEmptyBatch(outputFields(order.spec)), rowCount: 0, start: cursor, end: cursor, ending };
    }
  }

  /** Runs a unit as soon as a thread is free. Only what has a slot moves elsewhere when the worker leaves. */
  async *open(
    order: AttemptOrder,
    cursor: Uint8Array,
    signal: AbortSignal,
    slot?: "claimed" | "spare",
    release?: (isComplete: boolean) => void,
  ): AsyncGenerator<Frame> {
    const { clock, run, runSpare = run, shared } = this.setup;
    const { offer, spec, unit, pulseMs, encoding } = order;
    const { job } = offer;
    if (spec.final !== undefined && this.setup.finals !== undefined) {
      release?.(false); // Its own scans may need this very slot.
      return yield* this.setup.finals.open(order, cursor, signal);
    }
    let attempt: Attempt | undefined;
    attempt = new Attempt({
      clock,
      run: slot === "spare" ? runSpare : run,
      task: { spec, unit, cursor, encoding },
      signal,
      pulseMs,
      yields: shared && spec.load === undefined,
      onFree: (isComplete) => {
        if (attempt !== undefined && this.attempts.delete(attempt)) this.queue.remove(attempt);
        release?.(isComplete);
      },
      onParked: () => this.setup.onParked?.(job),
    });
    if (!signal.aborted) {
      this.attempts.set(attempt, { job, key: offerKey(offer), claimed: slot !== undefined });
      if (slot === "spare") attempt.start();
      else this.queue.add(attempt, readingKey(offer), order.user);
    }
    yield* attempt;
  }

  /** Takes no more work and parks what it claimed, which other workers then resume from the readers' cursors. */
  async drain(): Promise<void> {
    this.leaving = true;
    this.showPresence();
    const drained = this.slots.drain();
    for (const [attempt, { claimed }] of this.attempts) if (claimed) attempt.park(true);
    this.setup.finals?.drain();
    await drained;
  }

  close(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
    this.slots.close();
    this.queue.close();
  }

  private makeWay({ job: asking, workers, displaces, offer }: Topics["make-way"]): void {
    const { worker, count } = this.setup;
    if (!workers.includes(worker) || (this.slots.busy < count && this.attempts.size < count)) return;
    for (const [attempt, { job }] of this.attempts) {
      if ((displaces?.includes(job) ?? job !== asking) && (attempt.parkIfStalled() || attempt.makeWay())) return;
      // One scan of a query may wait for another, which the engine has paused.
      if (job === asking && attempt.parkIfStalled()) return;
    }
    if (offer !== undefined && this.setup.shared) this.slots.lend(offer);
  }

  private giveBack(offer: string): void {
    for (const [attempt, { key }] of this.attempts) if (key === offer && !attempt.parkIfStalled()) attempt.makeWay();
  }

  private tick(): void {
    const { bus, users } = this.setup;
    this.showPresence();
    if (users?.hasUsers && this.attempts.size > 0)
      bus.publish("holding", { offers: [...this.attempts.values()].map(({ key }) => key) });
    for (const [key, until] of this.expected) if (this.setup.clock.now() > until) this.expected.delete(key);
  }

  private showPresence(): void {
    const { bus, worker, address, count } = this.setup;
    const [slots, busy] = [this.leaving ? 0 : count, this.attempts.size];
    bus.publish("presence", { worker, address, slots, busy, version: VERSION, protocol: PROTOCOL });
  }
}
