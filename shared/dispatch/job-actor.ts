import type { PlanFollower } from "../jobs/plan-log.ts";
import type { JobSpec, OutputEncoding } from "../jobs/spec.ts";
import type { StreamPlan } from "../jobs/stream-plan.ts";
import {
  type JobLink,
  type JobMessage,
  type Outcome,
  type Progress,
  PULSE_MS,
  type ReaderMessage,
} from "../reader/link.ts";
import { Actor } from "../runtime/actor.ts";
import { type Cancel, type Clock, every } from "../runtime/clock.ts";
import { type ErrorData, TrawlError } from "../runtime/errors.ts";
import type { Bus, Offer, Reading } from "./bus.ts";
import {
  type ClusterView,
  decideJob,
  initialJobState,
  type JobEffect,
  type JobEvent,
  type JobState,
  type Running,
  TICK_MS,
} from "./job-decisions.ts";
import { canRun } from "./old-workers.ts";
import type { ReadingLedger } from "./reading-ledger.ts";
import type { Seat } from "./user-shares.ts";

/** A load's coordinator hears from every slot, and should hear no more signs of life than this. */
const MAX_PULSES_A_SECOND = 1_000;

/** All that a worker needs to run an attempt, but for the cursor. */
export interface AttemptOrder {
  /** What the slot claimed, and by which it knows the attempt for its own. */
  readonly offer: Offer;
  /** The job's owner. */
  readonly user?: string;
  readonly address: string;
  readonly spec: JobSpec;
  readonly unit: unknown;
  /** The numbers of the attempt and its unit, for logs. */
  readonly numbers?: { readonly attempt: number; readonly unit: number };
  /** After a short attempt, the slot waits a moment for another with the same offer. */
  readonly keepsSlot?: boolean;
  readonly pulseMs?: number;
  /** The reader adds it when it opens the attempt. */
  readonly encoding?: OutputEncoding;
}

export interface Backlog {
  /** Attempts that the reader has asked for and no slot has taken. */
  readonly queued: number;
  readonly running: number;
  readonly unitsLeft: number;
}

export interface JobSetup<Ticket> {
  readonly clock: Clock;
  readonly bus: Bus;
  readonly reading: Reading;
  readonly plan: StreamPlan;
  readonly ledger: ReadingLedger;
  cluster(): ClusterView;
  /** Only where the cluster can have users. */
  readonly seat?: Seat;
  issueTicket(order: AttemptOrder): Ticket;
  /** Told what is left to do after each message, and undefined once the reading has ended. */
  publish(backlog: Backlog | undefined): void;
}

export const JOB_CANCELLED: ErrorData = new TrawlError("CANCELLED", "The job was cancelled.").toData();

/** Turns one reader's demand into offers on the queue, and workers' claims into assignments. */
export class JobActor<Ticket> implements JobLink {
  private readonly actor: Actor<JobState, JobEvent, JobEffect>;
  private readonly cleanUps: Cancel[];
  private readonly ended = new AbortController();
  private readonly follower: PlanFollower = { next: 0, oldest: 0, onChange: () => this.showPlan() };
  /** The units that the reader has asked for and not finished, oldest first, and those of its attempts. */
  private readonly openUnits = new Set<number>();
  private readonly unitOfAttempt = new Map<number, number>();
  private slots = 0;
  /** As the actor last published it. */
  private work?: Pick<JobState, "pending" | "running" | "ageMs">;

  constructor(
    private readonly setup: JobSetup<Ticket>,
    private tell: (message: JobMessage<Ticket>) => void,
  ) {
    const { clock, bus, reading, plan, cluster, seat } = setup;
    this.actor = new Actor({
      initial: initialJobState({ ...cluster(), allowance: seat?.first }, plan.patienceMs),
      decide: decideJob,
      perform: (effect) => this.perform(effect),
      publish: ({ closed, pending, running, ageMs, progress }) => {
        this.work = { pending, running, ageMs };
        const unitsLeft = Math.max(0, plan.outline.unitCount - (progress?.units ?? 0));
        setup.publish(closed ? undefined : { queued: pending.size, running: running.size, unitsLeft });
      },
      supervise: (error, state) => {
        this.abort(error.toData());
        return state;
      },
    });
    this.cleanUps = [
      every(clock, TICK_MS, () => this.actor.send({ type: "tick", cluster: this.view() })),
      bus.answerClaims(reading, ({ offer: { serial }, worker, address, protocol }, answer) =>
        this.actor.send({
          type: "claim",
          lease: { worker, address, serial },
          isTooOld: !canRun({ protocol }, plan),
          answer,
        }),
      ),
      bus.subscribe("cancelled", ({ job }) => job === reading.job && this.abort(JOB_CANCELLED)),
      plan.follow?.(this.follower) ?? (() => {}),
      () => seat?.leave(),
    ];
    queueMicrotask(() => {
      this.actor.send({ type: "start" });
      this.showPlan();
    });
  }

  send(message: ReaderMessage): void {
    if (this.setup.plan.follow !== undefined) this.followReader(message);
    this.actor.send(message);
  }

  close(): void {
    this.tell = () => {};
    this.actor.send({ type: "readerLost" });
  }

  private abort(error: ErrorData): void {
    this.actor.send({ type: "abort", error });
  }

  private view(): ClusterView {
    const { seat, cluster } = this.setup;
    const view = cluster();
    if (seat === undefined || this.work === undefined) return view;
    const { pending, running, ageMs } = this.work;
    const seated = [...running.values()].map(({ attempt, lease, startMs }) => ({
      attempt,
      serial: lease.serial,
      ageMs: ageMs - startMs,
    }));
    return { ...view, allowance: seat.report(seated, pending.size, view.slots) };
  }

  private showPlan(): void {
    const { outline, error } = this.setup.plan;
    if (error !== undefined) this.abort(error);
    if (this.ended.signal.aborted) return;
    if (!outline.planning) this.actor.send({ type: "planned", unitCount: outline.unitCount });
    this.tell({ type: "planned", ...outline });
  }

  /** Tells the plan how far the reader has come, which decides whether it grows and which pages it keeps. */
  private followReader(message: ReaderMessage): void {
    const { follower, openUnits, unitOfAttempt } = this;
    if (message.type === "want") {
      openUnits.add(message.unit);
      unitOfAttempt.set(message.attempt, message.unit);
      follower.next = Math.max(follower.next, message.unit + 1);
    } else if (message.type === "ended") {
      if (message.outcome === "complete") openUnits.delete(unitOfAttempt.get(message.attempt) ?? -1);
      unitOfAttempt.delete(message.attempt);
    } else {
      // A reader that resumes at the end of the planned units asks for none of them.
      follower.next = Math.max(follower.next, message.progress.units);
      follower.oldest = openUnits.values().next().value ?? follower.next;
    }
    this.setup.plan.grow?.();
  }

  private perform(effect: JobEffect): void {
    const { bus, reading, ledger, plan } = this.setup;
    switch (effect.type) {
      case "enqueue":
        bus.enqueue({ ...reading, serial: effect.serial });
        break;
      case "answer":
        effect.answer(effect.verdict);
        break;
      case "assign":
        ledger.attemptStarted(effect.running);
        this.assign(effect.running).catch((error) => this.abort(TrawlError.from(error).toData()));
        break;
      case "attemptEnded":
        ledger.attemptEnded(effect.report);
        break;
      case "heartbeat":
        this.slots = effect.capacity.slots;
        void ledger.saveProgress(effect.progress).then((error) => error && this.abort(error));
        this.tell({ type: "capacity", ...effect.capacity, outage: effect.capacity.outage ?? plan.outage });
        break;
      case "demand": {
        // A final step gives its slot back as soon as it has started.
        const hasNoNeed = this.setup.plan.spec.final !== undefined && effect.demand.running > 0;
        bus.publish("demand", { ...reading, user: plan.user, ...effect.demand, ...(hasNoNeed && { wants: 0 }) });
        break;
      }
      case "giveBack":
        bus.publish("give-back", { offer: { ...reading, serial: effect.serial } });
        break;
      case "makeWay": {
        const { workers, displaces, serial } = effect;
        const offer = serial === undefined ? undefined : { ...reading, serial };
        bus.publish("make-way", { job: reading.job, workers, displaces, offer });
        break;
      }
      case "close":
        void this.finish(effect.outcome, effect.progress, effect.error);
        break;
    }
  }

  private async assign({ attempt, unit: index, lease, keepsSlot }: Running): Promise<void> {
    const { plan, reading } = this.setup;
    const { spec, user } = plan;
    const unit = await plan.unit(index, this.ended.signal);
    if (unit === undefined) throw new TrawlError("INVALID_REQUEST", `The stream has no unit ${index}.`);
    if (this.ended.signal.aborted) return;
    const { worker, address, serial } = lease;
    const pulseMs = spec.load && Math.max(PULSE_MS, (1_000 * this.slots) / MAX_PULSES_A_SECOND);
    const numbers = { attempt, unit: index };
    const order = { offer: { ...reading, serial }, user, address, spec, unit, numbers, keepsSlot, pulseMs };
    const isSole = spec.final !== undefined;
    this.tell({ type: "assigned", attempt, worker, address, ticket: this.setup.issueTicket(order), pulseMs, isSole });
  }

  private async finish(outcome: Outcome, progress?: Progress, error?: ErrorData): Promise<void> {
    this.ended.abort();
    for (const cleanUp of this.cleanUps) cleanUp();
    await this.setup.ledger.saveOutcome(outcome, progress);
    this.tell({ type: "closed", error });
  }
}
