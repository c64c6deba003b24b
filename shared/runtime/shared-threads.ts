import { setTimeout as sleep } from "node:timers/promises";
import { type Cancel, every, systemClock } from "./clock.ts";
import { CANCEL_GRACE_MS, Thread } from "./thread.ts";
import { waitInLine } from "./wait-in-line.ts";

/** A thread that has waited for most of this time has room for one more task. */
const SAMPLE_MS = 20;

/**
 * Threads for tasks that mostly wait for I/O. A task gets a thread to itself while there is one. After that it joins a
 * thread whose tasks are all waiting, so only tasks that compute can make another wait its turn. A thread that dies
 * fails all its tasks.
 */
export class SharedThreads<Task, Item> {
  /** The number of tasks on each. */
  private readonly threads = new Map<Thread<Task, Item>, number>();
  private readonly waiting = new Set<(thread: Thread<Task, Item>) => void>();
  private stopSampling?: Cancel;

  /** It starts one thread at once, to overlap that with other work. */
  constructor(
    private readonly entry: string,
    private readonly size: number,
    private readonly v8Flags: readonly string[] = [],
  ) {
    this.spawn();
  }

  /** Each item is valid until the next pull; leaving the loop cancels the task. */
  async *run(task: Task, signal: AbortSignal): AsyncGenerator<Item> {
    const thread = await this.takeTurn(signal);
    const { lane, close } = thread.openLane();
    try {
      yield* lane.run(task, signal);
    } finally {
      lane.whenIdle(() => {
        close();
        this.count(thread, -1);
        this.useFreeThreads();
      });
    }
  }

  /** Its tasks must have ended or been cancelled. Those that were cancelled get a moment to free what they hold. */
  async close(): Promise<void> {
    const isBusy = (): boolean => [...this.threads.values()].some((tasks) => tasks > 0);
    for (let waitedMs = 0; waitedMs < CANCEL_GRACE_MS && isBusy(); waitedMs += SAMPLE_MS) await sleep(SAMPLE_MS);
    for (const thread of this.threads.keys()) thread.kill("its pool was closed");
  }

  private takeTurn(signal: AbortSignal): Promise<Thread<Task, Item>> {
    const turn = waitInLine(this.waiting, signal);
    this.useFreeThreads();
    return turn;
  }

  private useFreeThreads(): void {
    for (const [thread, tasks] of this.threads) {
      if (!thread.alive) this.threads.delete(thread);
      else if (tasks === 0) this.startNext(thread);
    }
    while (this.waiting.size > 0 && this.threads.size < this.size) this.startNext(this.spawn());
    if (this.waiting.size > 0) this.stopSampling ??= this.shareWaitingThreads();
  }

  private shareWaitingThreads(): Cancel {
    const sample = () => new Map(Array.from(this.threads.keys(), (thread) => [thread, thread.idleMs]));
    let [before, sampledAt] = [sample(), performance.now()];
    return every(systemClock, SAMPLE_MS, () => {
      const [latest, now] = [sample(), performance.now()];
      const waitedMs = (thread: Thread<Task, Item>): number => (latest.get(thread) ?? 0) - (before.get(thread) ?? now);
      const byTasks = [...this.threads].sort(([, a], [, b]) => a - b);
      for (const [thread] of byTasks)
        if (thread.alive && waitedMs(thread) > (now - sampledAt) / 2) this.startNext(thread);
      [before, sampledAt] = [latest, now];
      if (this.waiting.size > 0) return;
      this.stopSampling?.();
      this.stopSampling = undefined;
    });
  }

  private startNext(thread: Thread<Task, Item>): void {
    const [next] = this.waiting;
    if (next === undefined) return;
    this.waiting.delete(next);
    this.count(thread, 1);
    next(thread);
  }

  private count(thread: Thread<Task, Item>, change: number): void {
    const tasks = this.threads.get(thread);
    if (tasks !== undefined) this.threads.set(thread, tasks + change);
  }

  private spawn(): Thread<Task, Item> {
    const thread = new Thread<Task, Item>(this.entry, { v8Flags: this.v8Flags });
    this.threads.set(thread, 0);
    return thread;
  }
}
