import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { Channel } from "./channel.ts";
import { every, systemClock } from "./clock.ts";
import { messageOf, TrawlError, threadDied } from "./errors.ts";
import { onAbort } from "./signals.ts";
import type { FromThread, ThreadData, ToThread } from "./thread-server.ts";

/** A thread that has not ended its task this long after a cancel is stuck in a loop, and is replaced. */
export const CANCEL_GRACE_MS = 2_000;
/** With other tasks on it, it is replaced only once it has computed without a pause for this many graces. */
const SHARED_GRACES = 15;
/** Sources have shorter timeouts of their own; this turns any hang that they miss into an error. */
const SILENCE_LIMIT_MS = 30 * 60_000;
/** Dead batches hold their buffers until V8 collects, and by default it waits ever longer as a run goes on. */
const YOUNG_GENERATION_MB = 12;

/** A thread that runs `serveTasks`. Each of its lanes runs one task at a time. */
export class Thread<Task, Item> {
  readonly lane: Lane<Task, Item>;
  /** The lanes whose tasks have not ended. */
  readonly running = new Set<Lane<Task, Item>>();
  alive = true;
  private readonly worker: Worker;

  constructor(entry: string, data: ThreadData) {
    // A thread inherits Node's flags, but cannot start with the one that goes with `node -e`.
    const isEvaluating = process.execArgv.some((flag) => flag.startsWith("--input-type"));
    this.worker = new Worker(entry, {
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
      workerData: data,
      execArgv: isEvaluating ? [] : undefined,
    });
    this.worker.on("error", (error) => this.kill(messageOf(error)));
    this.worker.on("exit", (code) => this.kill(`it exited with code ${code}`));
    this.lane = new Lane(this, this.worker);
  }

  /** How long it has waited in all, for I/O or for work. */
  get idleMs(): number {
    return this.worker.performance.eventLoopUtilization().idle;
  }

  /** One more lane, for a task beside those that it has. It lasts until it is closed. */
  openLane(): { lane: Lane<Task, Item>; close(): void } {
    const { port1, port2: port } = new MessageChannel();
    this.worker.postMessage({ type: "lane", port } satisfies ToThread<Task>, [port]);
    return { lane: new Lane(this, port1), close: () => port1.close() };
  }

  kill(cause: string): void {
    if (!this.alive) return;
    this.alive = false;
    void this.worker.terminate();
    for (const lane of [...this.running]) lane.endTask(threadDied(cause));
  }
}

class Lane<Task, Item> {
  isCancelled = false;
  private inbox?: Channel<{ item: Item; memory?: ArrayBuffer }>;
  private onIdle?: () => void;

  constructor(
    private readonly thread: Thread<Task, Item>,
    private readonly port: Worker | MessagePort,
  ) {
    port.on("message", (message: FromThread<Item>) => {
      if (message.type === "item") this.inbox?.push(message);
      else this.endTask(message.error && TrawlError.fromData(message.error));
    });
    port.unref();
  }

  async *run(task: Task, signal: AbortSignal, moved?: MessagePort): AsyncGenerator<Item> {
    const inbox = new Channel<{ item: Item; memory?: ArrayBuffer }>();
    this.inbox = inbox;
    this.isCancelled = false;
    this.thread.running.add(this);
    this.port.ref();
    const forget = onAbort(signal, () => inbox.abort(TrawlError.from(signal.reason)));
    let waiting = true;
    const giveUp = (): unknown => waiting && this.thread.kill("it made no progress for 30 minutes");
    const watchdog = setTimeout(giveUp, SILENCE_LIMIT_MS);
    try {
      this.send({ type: "run", task }, moved);
      for await (const { item, memory } of inbox) {
        waiting = false;
        yield item;
        waiting = true;
        watchdog.refresh();
        this.send({ type: "taken", memory }, memory);
      }
    } finally {
      forget();
      clearTimeout(watchdog);
    }
  }

  /** Cancels the task, if it still runs, and calls back once the lane is free or the thread is dead. */
  whenIdle(action: () => void): void {
    if (this.inbox === undefined) {
      action();
      return;
    }
    const { thread } = this;
    this.isCancelled = true;
    this.send({ type: "cancel" });
    let [idleMs, busyGraces] = [thread.idleMs, 0];
    const stopWatching = every(systemClock, CANCEL_GRACE_MS, () => {
      busyGraces = thread.idleMs > idleMs ? 0 : busyGraces + 1;
      idleMs = thread.idleMs;
      const servesOthers = [...thread.running].some((lane) => !lane.isCancelled);
      if (!servesOthers || busyGraces >= SHARED_GRACES) thread.kill("it ignored a cancel");
    });
    this.onIdle = () => {
      stopWatching();
      action();
    };
  }

  endTask(error?: TrawlError): void {
    const { inbox, onIdle } = this;
    this.inbox = undefined;
    this.onIdle = undefined;
    this.thread.running.delete(this);
    this.port.unref();
    inbox?.close(error);
    onIdle?.();
  }

  private send(message: ToThread<Task>, moved?: ArrayBuffer | MessagePort): void {
    this.port.postMessage(message, moved && [moved]);
  }
}
