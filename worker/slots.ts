import { setMaxListeners } from "node:events";
import { type Bus, type Offer, offerKey } from "../shared/dispatch/bus.ts";
import { Actor } from "../shared/runtime/actor.ts";
import type { Cancel, Clock } from "../shared/runtime/clock.ts";
import type { TrawlError } from "../shared/runtime/errors.ts";
import { PROTOCOL } from "../shared/runtime/version.ts";
import {
  decideSlot,
  initialSlot,
  noticeOf,
  type SlotEffect,
  type SlotEvent,
  type SlotNotice,
  type SlotState,
} from "./slot-decisions.ts";

export interface SlotsSetup {
  readonly clock: Clock;
  readonly bus: Bus;
  readonly worker: string;
  readonly address: string;
  readonly count: number;
  onClaim?(offer: Offer): void;
  onCrash?(error: TrawlError, job?: string): void;
}

class Slot {
  readonly actor: Actor<SlotState, SlotEvent, SlotEffect>;
  readonly stopped: Promise<void>;
  notice: SlotNotice;
  cancelAlarm: Cancel = () => {};
  private isPulling = false;
  private markStopped = (): void => {};

  constructor(
    private readonly setup: SlotsSetup,
    private readonly draining: AbortSignal,
    readonly isSpare = false,
  ) {
    this.notice = noticeOf(initialSlot(isSpare));
    this.stopped = new Promise((resolve) => {
      this.markStopped = resolve;
    });
    this.actor = new Actor({
      initial: initialSlot(isSpare),
      decide: decideSlot,
      perform: (effect) => this.perform(effect),
      publish: (state) => {
        this.notice = noticeOf(state);
      },
      supervise: (error, state) => {
        const { turn, draining } = state;
        setup.onCrash?.(error, "offer" in state ? state.offer.job : undefined);
        this.perform({ type: "setAlarm", turn: turn + 1, ms: 1_000 });
        return { phase: "resting", turn: turn + 1, draining, isSpare };
      },
    });
    this.actor.send({ type: "alarm", turn: 0 });
  }

  private perform(effect: SlotEffect): void {
    const { clock, bus, worker, address } = this.setup;
    if (effect.type === "handBack") {
      bus.enqueue(effect.offer);
      return;
    }
    this.cancelAlarm();
    if (effect.type === "claim") {
      const { offer, turn } = effect;
      this.setup.onClaim?.(offer);
      void bus
        .claim({ offer, worker, address, protocol: PROTOCOL })
        .then((answer) => this.actor.send({ type: "answered", turn, answer }));
    } else if (effect.type === "setAlarm") {
      this.cancelAlarm = clock.after(effect.ms, () => this.actor.send({ type: "alarm", turn: effect.turn }));
    } else if (effect.type === "pull") {
      // The pull that was under way when the slot was seized may still be.
      if (!this.isSpare && !this.isPulling) void this.pull();
    } else this.markStopped();
  }

  private async pull(): Promise<void> {
    this.isPulling = true;
    const offer = await this.setup.bus.dequeue(this.draining);
    this.isPulling = false;
    this.actor.send({ type: "pulled", offer });
  }
}

export interface Occupancy {
  readonly isSpare: boolean;
  release(isKept: boolean): void;
}

/**
 * A worker's slot actors. Each takes one offer off the queue when it is free, and never more. One more is spare, for a job
 * that has no slot at all while the others run loads, which cannot be parked.
 */
export class Slots {
  private readonly slots: Slot[];
  private readonly spare: Slot;
  private readonly draining = new AbortController();

  constructor(setup: SlotsSetup) {
    setMaxListeners(0, this.draining.signal);
    this.spare = new Slot(setup, this.draining.signal, true);
    this.slots = [...Array.from({ length: setup.count }, () => new Slot(setup, this.draining.signal)), this.spare];
  }

  get busy(): number {
    return this.slots.filter(({ notice, isSpare }) => notice.busy && !isSpare).length;
  }

  /** Has the spare slot claim the offer, if that is free. */
  lend(offer: Offer): void {
    this.spare.actor.send({ type: "pulled", offer });
  }

  /** Occupies the slot that claimed the offer. If that has lapsed, one that `mayBeLate` takes any slot that runs nothing. */
  occupy(offer: Offer, mayBeLate: boolean): Occupancy | undefined {
    const key = offerKey(offer);
    const own = this.slots.find(({ notice }) => notice.awaits === key);
    const slot = own ?? (mayBeLate ? this.leastBusy() : undefined);
    if (slot === undefined) return undefined;
    const turn = slot.notice.turn + (slot === own ? 0 : 1);
    slot.actor.send(slot === own ? { type: "opened", turn } : { type: "seized", offer });
    return { isSpare: slot.isSpare, release: (isKept) => slot.actor.send({ type: "released", turn, isKept }) };
  }

  private leastBusy(): Slot | undefined {
    const idle = this.slots.filter(({ notice, isSpare }) => !notice.isRunning && !isSpare);
    return idle.find(({ notice }) => !notice.busy) ?? idle[0];
  }

  /** Takes no more offers. Resolves once every slot has finished with the one it has. */
  async drain(): Promise<void> {
    for (const { actor } of this.slots) actor.send({ type: "drain" });
    this.draining.abort();
    this.spare.actor.send({ type: "pulled" });
    await Promise.all(this.slots.map((slot) => slot.stopped));
  }

  /** Stops at once, leaving no timer behind. */
  close(): void {
    void this.drain();
    for (const slot of this.slots) slot.cancelAlarm();
  }
}
