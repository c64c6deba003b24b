import { type IpcMessage, truncateMessage } from "../columns/ipc/messages.ts";
import type { Field } from "../columns/types.ts";
import type { PlanOutline } from "../jobs/plan.ts";
import { Channel } from "../runtime/channel.ts";
import { type Cancel, type Clock, every, sleep } from "../runtime/clock.ts";
import { TrawlError } from "../runtime/errors.ts";
import { onAbort } from "../runtime/signals.ts";
import type { Frame } from "./frame.ts";
import type { BudgetShare, FrameBudget } from "./frame-budget.ts";
import type { Assignment, Attach, AttemptReport, Progress, Want } from "./link.ts";
import { nulledWarnings } from "./nulled.ts";
import { addFigures, WAITING_FOR_READER } from "./profile.ts";
import { Pump, TICK_MS } from "./pump.ts";
import { ReconnectingLink } from "./reconnecting-link.ts";
import { type Attempt, Schedule, type ScheduleSetup, type StreamPosition } from "./schedule.ts";

/** A consumer that holds a frame this long has paused. It gets more time, up to a limit, where a resume costs more. */
const PAUSE_MS = { least: 250, most: 5_000 };
/** The rows are delivered by then; only the job's record is at stake. */
const FINISH_WAIT_MS = 3_000;

/** Each frame is valid until the next pull, or for good if there is none. The signal ends a pull that is under way. */
export type OpenAttempt<Ticket> = (
  assignment: Assignment<Ticket>,
  cursor: Uint8Array,
  signal: AbortSignal,
) => AsyncIterable<Frame>;

export interface ReaderSetup<Ticket> extends ScheduleSetup {
  readonly clock: Clock;
  readonly attach: Attach<Ticket>;
  readonly open: OpenAttempt<Ticket>;
  /** How many bytes have arrived from the attempt's worker, whole frames or not. While it grows, the worker lives. */
  readonly bytesFrom?: (assignment: Assignment<Ticket>) => number;
  readonly fields: readonly Field[];
  /** A reader of receipts needs none, and uses every slot. */
  readonly budget?: FrameBudget;
  /** Asks for the position after each item. */
  readonly withPositions?: boolean;
  readonly signal?: AbortSignal;
  /** Told of the plan whenever it has grown. */
  readonly onPlanned?: (outline: PlanOutline) => void;
  readonly onProgress?: (progress: Progress) => void;
  /** Told at the end of the values that were read as NULL because they did not fit. */
  readonly onWarning?: (warning: string) => void;
}

export interface RowsMessage extends IpcMessage {
  readonly rowCount: number;
  readonly after?: StreamPosition;
}

/**
 * Yields every row of one stream of a job exactly once, or throws. Each item is valid until the next pull. It does
 * nothing until pulled, and leaving the loop stops all work.
 */
export async function* readStream<Ticket>(setup: ReaderSetup<Ticket>): AsyncGenerator<RowsMessage> {
  const reader = new Reader(setup);
  let failure: TrawlError | undefined = new TrawlError("CANCELLED", "The reader left before the last row.");
  try {
    for await (const rows of reader.deliveries) {
      setup.signal?.throwIfAborted();
      yield rows;
      reader.taken();
    }
    failure = undefined;
  } catch (thrown) {
    failure = TrawlError.from(thrown);
    throw failure;
  } finally {
    await reader.finish(failure);
  }
}

/** The one frame that is with the consumer. */
interface Delivery {
  readonly attempt: Attempt;
  readonly at: number;
  ticks: number;
  /** Lets its attempt go on. */
  readonly resume: () => void;
}

/**
 * Does the I/O for a `Schedule`. A frame with rows is admitted only when the consumer is ready for it. That is the
 * backpressure, and it lets any attempt be ended without losing a row.
 */
class Reader<Ticket> {
  readonly deliveries = new Channel<RowsMessage>();
  private readonly schedule: Schedule;
  private readonly link: ReconnectingLink<Ticket>;
  private readonly pumps = new Map<Attempt, Pump<Ticket>>();
  /** The attempts whose frames wait for the consumer, or in order for the units before theirs. */
  private readonly turns = new Map<Attempt, () => void>();
  private turnHolder?: Attempt;
  private delivery?: Delivery;
  private isPaused = false;
  private readonly share?: BudgetShare;
  private readonly linkClosed = new AbortController();
  private readonly cleanUps: Cancel[] = [];
  private stopped = false;
  private reportFinish?: () => void;

  constructor(private readonly setup: ReaderSetup<Ticket>) {
    const { clock, signal } = setup;
    this.schedule = new Schedule(setup);
    this.share = setup.budget?.join({ onRoom: () => this.advance(), giveUpOne: () => this.giveUp(1) });
    if (this.share !== undefined) this.cleanUps.push(this.share.leave);
    this.link = new ReconnectingLink(clock, setup.attach, {
      onMessage: (message) => {
        if (message.type === "assigned") void this.pump(message);
        else if (message.type === "planned") {
          this.schedule.learn(message);
          this.goOnAfter(() => setup.onPlanned?.(message));
        } else {
          this.schedule.capacity = message;
          this.reportFinish?.();
          this.advance();
        }
      },
      onLost: () => {
        for (const attempt of this.schedule.attempts.values())
          if (!this.pumps.has(attempt)) this.end(attempt, "dropped");
      },
      onClosed: (error) => {
        this.linkClosed.abort();
        this.stop(error ?? new TrawlError("INTERNAL", "The job was closed before its last row."));
      },
    });
    this.cleanUps.push(every(clock, TICK_MS, () => this.tick()));
    this.cleanUps.push(onAbort(signal, () => this.stop(TrawlError.from(signal?.reason))));
    this.advance();
  }

  /** The consumer is done with its frame. */
  taken(): void {
    const { at, resume } = this.delivery as Delivery;
    this.delivery = undefined;
    this.countPause(this.setup.clock.now() - at);
    resume();
    this.passTurn();
    if (!this.isPaused) return;
    this.isPaused = false;
    this.share?.setPaused(false);
    this.advance();
  }

  /** Tells the job actor how the reading ended, and waits briefly until it has recorded that. */
  async finish(failure?: TrawlError): Promise<void> {
    this.stop(failure);
    const { progress } = this.schedule;
    const listenerFailure = failureOf(() => {
      for (const warning of nulledWarnings(progress.nulled)) this.setup.onWarning?.(warning);
      this.setup.onProgress?.(progress);
    });
    this.reportFinish = () => this.link.send({ type: "finish", progress, error: failure?.toData() });
    this.reportFinish();
    if (!this.linkClosed.signal.aborted) await sleep(this.setup.clock, FINISH_WAIT_MS, this.linkClosed.signal);
    this.link.close();
    if (failure === undefined && listenerFailure !== undefined) throw listenerFailure;
  }

  private stop(error?: TrawlError): void {
    if (this.stopped) return;
    this.stopped = true;
    for (const cleanUp of this.cleanUps) cleanUp();
    for (const attempt of this.schedule.attempts.values()) {
      this.end(attempt, attempt.unit.completedBy === attempt ? "complete" : "dropped");
    }
    if (error === undefined) this.deliveries.close();
    else this.deliveries.abort(error);
  }

  private advance(): void {
    if (this.schedule.done || this.schedule.progress.rows === this.setup.limit) this.stop();
    this.ask((now, affordable) => this.schedule.nextWants(now, affordable));
  }

  /** The budget takes room from paused readers for one attempt at a time, so it is asked until it is no longer the limit. */
  private ask(wantsOf: (now: number, affordable: number) => Want[]): void {
    while (!this.stopped && this.link.attached && !this.isPaused) {
      const affordable = this.share?.allowance() ?? Number.POSITIVE_INFINITY;
      const wants = affordable === 0 ? [] : wantsOf(this.setup.clock.now(), affordable);
      this.book();
      for (const want of wants) this.link.send({ type: "want", ...want });
      if (wants.length === 0 || this.schedule.attempts.size < affordable) return;
    }
  }

  /** An attempt that cannot be resumed cannot be given up either, so it takes none of the room that readers share. */
  private book(): void {
    this.share?.setOpen(this.hasSoleAttempt ? 0 : this.schedule.attempts.size);
  }

  private get hasSoleAttempt(): boolean {
    return this.schedule.attempts.values().next().value?.isSole === true;
  }

  private tick(): void {
    for (const [attempt, pump] of this.pumps) {
      const awaited = pump.tick();
      if (awaited === "worker") attempt.waitedMs += TICK_MS;
      // Nothing can take over a final step that has given rows, so only its connection's longer deadline ends it.
      const isIrreplaceable = attempt.isSole && attempt.unit.cursor.length > 0;
      if (awaited === "lost" && !isIrreplaceable) this.loseWorkerOf(attempt);
    }
    const fatal = this.delivery === undefined ? this.schedule.pass(TICK_MS, this.link.outage) : undefined;
    if (fatal !== undefined) this.stop(fatal);
    if (this.delivery === undefined) this.schedule.widen();
    else this.noticePause(this.delivery);
    this.makeRoom();
    this.link.send({ type: "progress", progress: this.progressWithPause() });
    this.goOnAfter(() => this.setup.onProgress?.(this.schedule.progress));
    this.ask((now, affordable) => this.schedule.wantsForStragglers(now, affordable));
  }

  /** In order, its other attempts wait for their turns, and each would then show the same silence, one after another. */
  private loseWorkerOf(silent: Attempt): void {
    const { worker } = silent;
    const waiting = this.setup.ordered ? [...this.turns.keys()] : [];
    for (const attempt of waiting) if (attempt.worker === worker) this.end(attempt, "dropped");
    this.fail(silent, new TrawlError("WORKER_LOST", `Worker ${worker} stopped answering.`));
  }

  private noticePause(delivery: Delivery): void {
    const resumeMs = Math.min(this.pumps.get(delivery.attempt)?.replayMs ?? 0, PAUSE_MS.most);
    if (this.share === undefined || delivery.ticks++ * TICK_MS < Math.max(PAUSE_MS.least, resumeMs)) return;
    this.isPaused = true;
    this.share.setPaused(true, this.hasSoleAttempt);
  }

  /** A pause is counted once it is over, but the job's record should show it while it lasts. */
  private progressWithPause(): Progress {
    const { progress } = this.schedule;
    if (!this.isPaused || this.delivery === undefined) return progress;
    const pause = { [WAITING_FOR_READER]: this.setup.clock.now() - this.delivery.at };
    return { ...progress, profile: addFigures(progress.profile, pause) };
  }

  private countPause(ms: number): void {
    if (ms < PAUSE_MS.least || this.share === undefined) return;
    for (const pump of this.pumps.values()) pump.consumerPaused(ms);
    if (this.pumps.size === 0) this.schedule.count({ profile: { [WAITING_FOR_READER]: ms } });
  }

  /** Ends the attempts that the budget needs for other readers, but its only one not before that has had a turn. */
  private makeRoom(): void {
    const excess = this.share?.excess() ?? 0;
    if (excess === 0) return;
    const [pump] = this.pumps.values();
    if (this.schedule.attempts.size > 1 || pump?.hadTurn) this.giveUp(excess);
  }

  /** Ends the newest attempts, to resume them later. The one of the first open unit is the last to go. */
  private giveUp(count: number): void {
    const { attempts, firstOpenUnit } = this.schedule;
    const isFirst = ({ unit }: Attempt): number => Number(unit === firstOpenUnit);
    const leastNeededFirst = [...attempts.values()].reverse().sort((a, b) => isFirst(a) - isFirst(b));
    for (const attempt of leastNeededFirst.slice(0, count)) {
      this.end(attempt, attempt.unit.completedBy === attempt ? "complete" : "parked");
    }
  }

  private goOnAfter(tellListener: () => void): void {
    const failure = failureOf(tellListener);
    if (failure !== undefined) this.stop(failure);
    else this.advance();
  }

  private async pump(assignment: Assignment<Ticket>): Promise<void> {
    const attempt = this.schedule.attempts.get(assignment.attempt);
    if (attempt === undefined || attempt.worker !== undefined) return;
    attempt.worker = assignment.worker;
    attempt.isSole = assignment.isSole;
    this.book();
    const pump = new Pump(assignment, this.schedule.setbacks.failuresOf(attempt.unit.index), this.setup.bytesFrom);
    const { signal } = pump.controller;
    this.pumps.set(attempt, pump);
    try {
      for await (const frame of this.setup.open(assignment, attempt.unit.cursor, signal)) {
        if (signal.aborted) return;
        pump.frameArrived(frame);
        this.share?.count(frame.body.length);
        if (frame.rowCount > 0) await this.turnOf(attempt);
        if (signal.aborted) return;
        await this.receive(attempt, frame);
        if (signal.aborted) return;
        pump.awaitFrame();
      }
      throw new TrawlError("WORKER_LOST", `Worker ${attempt.worker} ended a unit without its final frame.`);
    } catch (thrown) {
      if (!signal.aborted) this.fail(attempt, TrawlError.from(thrown));
    }
  }

  private turnOf(attempt: Attempt): Promise<void> {
    return new Promise((resolve) => {
      this.turns.set(attempt, resolve);
      this.passTurn();
    });
  }

  private passTurn(): void {
    if (this.turnHolder !== undefined || this.delivery !== undefined) return;
    for (const attempt of this.setup.ordered ? (this.schedule.firstOpenUnit?.attempts ?? []) : this.turns.keys()) {
      const proceed = this.turns.get(attempt);
      if (proceed === undefined) continue;
      this.turns.delete(attempt);
      this.turnHolder = attempt;
      proceed();
      return;
    }
  }

  private async receive(attempt: Attempt, frame: Frame): Promise<void> {
    this.schedule.count({ profile: frame.profile });
    for (const warning of frame.warnings ?? []) this.goOnAfter(() => this.setup.onWarning?.(warning));
    const verdict = this.schedule.admit(attempt, frame);
    if (verdict === "accepted" && frame.nulled !== undefined) this.schedule.count({ nulled: frame.nulled });
    const completes = verdict === "accepted" && frame.ending?.kind === "complete";
    if (completes) {
      this.schedule.completeUnit(attempt);
      for (const rival of attempt.unit.attempts) if (rival !== attempt) this.end(rival, "dropped");
    }
    const delivered = verdict === "accepted" && frame.rowCount > 0 ? this.deliver(attempt, frame) : undefined;
    if (this.turnHolder === attempt) this.turnHolder = undefined;
    this.passTurn();
    if (delivered !== undefined) await delivered;
    if (completes) this.end(attempt, "complete");
    else if (frame.ending?.kind === "parked") this.end(attempt, "parked", { drained: frame.ending.drained });
    else if (frame.ending !== undefined || verdict === "tooFarBehind") this.end(attempt, "dropped");
    else return;
    this.advance();
  }

  private deliver(attempt: Attempt, frame: Frame): Promise<void> {
    const { delivered } = attempt;
    const { fields, limit = Number.POSITIVE_INFINITY } = this.setup;
    const rowCount = Math.min(frame.rowCount, limit - this.schedule.progress.rows);
    const { header, body } = rowCount < frame.rowCount ? truncateMessage(fields, frame, rowCount) : frame;
    this.schedule.count({ rows: rowCount, bytes: body.length });
    const rows = { header, body, rowCount, after: this.setup.withPositions ? this.schedule.position : undefined };
    delivered.rows += rowCount;
    delivered.bytes += rows.body.length;
    return new Promise((resume) => {
      this.delivery = { attempt, at: this.setup.clock.now(), ticks: 0, resume };
      this.deliveries.push(rows);
      if (this.schedule.progress.rows === limit) this.stop();
    });
  }

  private fail(attempt: Attempt, error: TrawlError): void {
    const fatal = this.schedule.recordFailure(attempt, error, this.setup.clock.now());
    this.end(attempt, "failed", { error: error.toData() });
    if (fatal !== undefined) this.stop(fatal);
    else this.advance();
  }

  private end(
    attempt: Attempt,
    outcome: AttemptReport["outcome"],
    cause?: Pick<AttemptReport, "error" | "drained">,
  ): void {
    if (!this.schedule.attempts.has(attempt.id)) return;
    this.schedule.remove(attempt);
    this.book();
    const pump = this.pumps.get(attempt);
    this.pumps.delete(attempt);
    pump?.controller.abort();
    if (pump?.unreportedWaitMs) this.schedule.count({ profile: { [WAITING_FOR_READER]: pump.unreportedWaitMs } });
    // Its pump ends now, and lets go of the frames that it has read ahead.
    this.turns.get(attempt)?.();
    this.turns.delete(attempt);
    if (this.delivery?.attempt === attempt) this.delivery.resume();
    if (this.turnHolder === attempt) this.turnHolder = undefined;
    this.passTurn();
    this.link.send({ type: "ended", attempt: attempt.id, outcome, ...attempt.delivered, ...cause });
  }
}

/** Returns a listener's error, which would end the process from a timer, and leave the link open in `finish`. */
function failureOf(tellListener: () => void): TrawlError | undefined {
  try {
    tellListener();
    return undefined;
  } catch (thrown) {
    return TrawlError.from(thrown);
  }
}
