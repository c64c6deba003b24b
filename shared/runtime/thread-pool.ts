import { setTimeout as sleep } from "node:timers/promises";
import type { MessagePort } from "node:worker_threads";
import { CANCEL_GRACE_MS, Thread } from "./thread.ts";
import { waitInLine } from "./wait-in-line.ts";

/** A new thread takes about this long to start, and holds a heap of its own from then on. */
const REUSE_WAIT_MS = 250;

/** Supervised threads that run `serveTasks`. One that dies fails its own task only, and is replaced when next needed. */
export class ThreadPool<Task, Item> {
  private readonly threads = new Set<Thread<Task, Item>>();
  private readonly idle: Thread<Task, Item>[] = [];
  /** Each resolves when a thread whose task was left is free again. */
  private readonly ending = new Set<Promise<void>>();
  private readonly waiting = new Set<() => void>();
  private readonly onSettled: (() => void)[] = [];
  private busy = 0;

  constructor(
    private readonly entry: string,
    readonly size: number,
    private readonly v8Flags: readonly string[] = [],
    private readonly itemsAhead?: number,
  ) {}

  /** Starts threads before they are needed, to overlap their start-up with other work. */
  warm(count: number): void {
    while (this.threads.size < Math.min(count, this.size)) this.idle.push(this.spawn());
  }

  /**
   * Waits its turn for a thread. Each item is valid until the next pull; leaving the loop cancels the task. A `port` that
   * the task holds moves to the thread.
   */
  async *run(task: Task, signal: AbortSignal, port?: MessagePort): AsyncGenerator<Item> {
    await this.takeTurn(signal);
    if (this.idle.length === 0 && this.ending.size > 0) await Promise.race([...this.ending, sleep(REUSE_WAIT_MS)]);
    const thread = this.takeThread();
    try {
      yield* thread.lane.run(task, signal, port);
    } finally {
      this.release(thread);
    }
  }

  /** Resolves once no task runs. One that was cancelled gets a moment to free what it holds. */
  async settle(): Promise<void> {
    if (this.busy > 0) await new Promise<void>((settled) => this.onSettled.push(settled));
  }

  /** Its tasks must have ended or been cancelled. */
  async close(): Promise<void> {
    await Promise.race([this.settle(), sleep(CANCEL_GRACE_MS, undefined, { ref: false })]);
    for (const thread of this.threads) thread.kill("its pool was closed");
  }

  private release(thread: Thread<Task, Item>): void {
    const free = new Promise<void>((resolve) =>
      thread.lane.whenIdle(() => {
        this.idle.push(thread);
        this.passTurn();
        resolve();
      }),
    );
    this.ending.add(free);
    void free.then(() => this.ending.delete(free));
  }

  private takeTurn(signal: AbortSignal): Promise<void> {
    if (this.busy >= this.size || signal.aborted) return waitInLine<void>(this.waiting, signal);
    this.busy++;
    return Promise.resolve();
  }

  private passTurn(): void {
    const [next] = this.waiting;
    if (next === undefined) this.busy--;
    else {
      this.waiting.delete(next);
      next();
    }
    if (this.busy === 0) for (const settled of this.onSettled.splice(0)) settled();
  }

  private takeThread(): Thread<Task, Item> {
    for (let thread = this.idle.pop(); thread !== undefined; thread = this.idle.pop()) {
      if (thread.alive) return thread;
      this.threads.delete(thread);
    }
    return this.spawn();
  }

  private spawn(): Thread<Task, Item> {
    const thread = new Thread<Task, Item>(this.entry, {
      v8Flags: this.v8Flags,
      itemsAhead: this.itemsAhead,
    });
    this.threads.add(thread);
    return thread;
  }
}
