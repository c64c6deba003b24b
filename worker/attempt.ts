import { encodeEmptyBatch, type IpcMessage } from "../shared/columns/ipc/messages.ts";
import { outputFields, type UnitTask } from "../shared/jobs/spec.ts";
import type { Ending, Frame } from "../shared/reader/frame.ts";
import { PULSE_MS } from "../shared/reader/link.ts";
import { addFigures, type Profile, WAITING_FOR_READER } from "../shared/reader/profile.ts";
import { Channel } from "../shared/runtime/channel.ts";
import { type Cancel, type Clock, every } from "../shared/runtime/clock.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import { onAbort } from "../shared/runtime/signals.ts";
import type { ThreadUser } from "./thread-queue.ts";

/** A reader that takes no frame for this long has stalled. It gets less time if another waits for the thread. */
const STALL_MS = { usual: 3_000, contested: 250 };
/** An attempt runs at least this long before it makes way for another job. */
const TURN_MS = 1_000;

/** Each frame is valid until the next pull, or for good if there is none. The signal ends a pull that is under way. */
export type RunUnit = (task: UnitTask, signal: AbortSignal) => AsyncIterable<Frame>;

export interface AttemptSetup {
  readonly clock: Clock;
  readonly run: RunUnit;
  readonly task: UnitTask;
  readonly signal: AbortSignal;
  /** False where nothing else could use the slot, and for a load, which would have to start its unit again. */
  readonly yields: boolean;
  /** For a load: how often its reader wants to hear of it. */
  readonly pulseMs?: number;
  /** Called once, when the thread is no longer needed, which can be long before the reader has the last frame. */
  onFree(isComplete: boolean): void;
  onParked?(): void;
}

/** One run of a unit as its reader sees it: the thread's frames, signs of life between them, and parking. */
export class Attempt implements AsyncIterable<Frame>, ThreadUser {
  private readonly outbox = new Channel<{ frame: Frame; taken?: () => void }>();
  private readonly controller = new AbortController();
  private readonly cleanUps: Cancel[] = [];
  private cursor: Uint8Array;
  /** Of the frames that were held back until the next sign of life. */
  private profile?: Profile;
  private empty?: IpcMessage;
  private rows = 0;
  private untaken = 0;
  /** Undefined while it waits for a thread, which is no part of the cost of a resume. */
  private startedAt?: number;
  /** Since when a frame has waited for the reader. */
  private untakenSince = 0;
  /** How long the first frame took. A resume may cost as much again, so parking must be worth at least that. */
  private replayMs?: number;

  constructor(private readonly setup: AttemptSetup) {
    const { clock, signal, task } = setup;
    this.cursor = task.cursor;
    this.cleanUps.push(every(clock, setup.pulseMs ?? PULSE_MS, () => this.tick()));
    this.cleanUps.push(onAbort(signal, () => this.end(TrawlError.from(signal.reason))));
  }

  start(): void {
    this.startedAt = this.setup.clock.now();
    void this.produce();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Frame> {
    try {
      for await (const { frame, taken } of this.outbox) {
        yield frame;
        this.untaken--;
        this.untakenSince = this.setup.clock.now();
        taken?.();
      }
    } finally {
      this.end();
    }
  }

  parkIfStalled(limitMs = STALL_MS.contested): boolean {
    const isStalled = this.setup.yields && this.stalledMs > Math.max(limitMs, this.replayMs ?? this.ageMs / 2);
    if (isStalled) this.park();
    return isStalled;
  }

  /** Parks, if it has had a fair turn. */
  makeWay(): boolean {
    const hadTurn =
      this.setup.yields &&
      this.replayMs !== undefined &&
      this.ageMs - this.replayMs >= Math.max(TURN_MS, this.replayMs);
    if (hadTurn) this.park();
    return hadTurn;
  }

  /** `drained` says that the worker is stopping. */
  park(drained?: true): void {
    this.setup.onParked?.();
    if (this.untaken > 0) this.profile = addFigures(this.profile, { [WAITING_FOR_READER]: this.stalledMs });
    this.sendEmpty({ kind: "parked", rows: this.rows, drained });
    this.end();
  }

  private get ageMs(): number {
    return this.startedAt === undefined ? 0 : this.setup.clock.now() - this.startedAt;
  }

  private get stalledMs(): number {
    return this.untaken === 0 ? 0 : this.setup.clock.now() - this.untakenSince;
  }

  private async produce(): Promise<void> {
    const { signal } = this.controller;
    try {
      for await (const frame of this.setup.run(this.setup.task, signal)) {
        if (signal.aborted) return;
        this.replayMs ??= this.ageMs;
        if (this.setup.pulseMs !== undefined && frame.ending === undefined) {
          this.profile = addFigures(this.profile, frame.profile);
          continue;
        }
        this.cursor = frame.end;
        this.rows += frame.rowCount;
        await new Promise<void>((taken) => {
          const forget = onAbort(signal, taken);
          this.send(frame, () => {
            forget();
            taken();
          });
          if (frame.ending !== undefined) this.end(undefined, frame.ending.kind === "complete");
        });
        if (signal.aborted) return;
      }
      this.end();
    } catch (thrown) {
      this.end(TrawlError.from(thrown));
    }
  }

  private tick(): void {
    if (this.untaken === 0) this.sendEmpty();
    else this.parkIfStalled(STALL_MS.usual);
  }

  private sendEmpty(ending?: Ending): void {
    this.empty ??= encodeEmptyBatch(outputFields(this.setup.task.spec));
    this.send({ ...this.empty, rowCount: 0, start: this.cursor, end: this.cursor, ending });
  }

  private send(frame: Frame, taken?: () => void): void {
    if (this.untaken++ === 0) this.untakenSince = this.setup.clock.now();
    this.outbox.push({ frame: { ...frame, profile: addFigures(this.profile, frame.profile) }, taken });
    this.profile = undefined;
  }

  private end(error?: TrawlError, isComplete = false): void {
    if (this.controller.signal.aborted) return;
    this.controller.abort();
    this.outbox.close(error);
    for (const cleanUp of this.cleanUps) cleanUp();
    this.setup.onFree(isComplete);
  }
}
