import type { Cancel, Clock } from "../shared/runtime/clock.ts";

const TICK_MS = 250;

/** An attempt, as far as the queue needs to know it. */
export interface ThreadUser {
  start(): void;
  /** Each parks it and returns true, unless resuming it would cost more than the thread is worth to another. */
  parkIfStalled(): boolean;
  makeWay(): boolean;
}

interface Party {
  readonly reading: string;
  /** The user whose job it is. */
  readonly owner?: string;
}

/** The threads that a waiting attempt's owner has, and those of its reading. */
interface Next {
  readonly user: ThreadUser;
  readonly party: Party;
  readonly threads: Record<keyof Party, number>;
}

/**
 * Shares a worker's threads among owners, and an owner's among readings. There are more attempts than threads when stock
 * clients read from the worker directly, since those take no slot. Whoever has the fewest threads goes next, and then
 * whoever came first.
 */
export class ThreadQueue {
  /** Both oldest first. */
  private readonly running = new Map<ThreadUser, Party>();
  private readonly waiting = new Map<ThreadUser, Party>();
  private cancelTick?: Cancel;

  constructor(
    private readonly clock: Clock,
    private readonly threads: number,
  ) {}

  add(user: ThreadUser, reading: string, owner?: string): void {
    this.waiting.set(user, { reading, owner });
    this.startNext();
    this.displace();
  }

  remove(user: ThreadUser): void {
    this.waiting.delete(user);
    const served = this.running.get(user);
    if (served === undefined) return;
    this.running.delete(user);
    // The owner has had a turn, and so has the reading, so their other attempts go to the back.
    for (const level of ["owner", "reading"] as const) {
      for (const [other, party] of [...this.waiting])
        if (party[level] === served[level] && this.waiting.delete(other)) this.waiting.set(other, party);
    }
    this.startNext();
  }

  close(): void {
    this.cancelTick?.();
  }

  private threadsOf(party: Party, level: keyof Party): number {
    let count = 0;
    for (const other of this.running.values()) if (other[level] === party[level]) count++;
    return count;
  }

  private next(): Next | undefined {
    let best: Next | undefined;
    for (const [user, party] of this.waiting) {
      const threads = { owner: this.threadsOf(party, "owner"), reading: this.threadsOf(party, "reading") };
      if (best === undefined || (threads.owner - best.threads.owner || threads.reading - best.threads.reading) < 0)
        best = { user, party, threads };
      if (threads.owner === 0) break;
    }
    return best;
  }

  private startNext(): void {
    while (this.running.size < this.threads) {
      const next = this.next();
      if (next === undefined) return;
      this.waiting.delete(next.user);
      this.running.set(next.user, next.party);
      next.user.start();
    }
  }

  /** Parks stalled attempts, and those of owners and readings with more than their part, for as long as others wait. */
  private displace(): void {
    for (const [user, party] of [...this.running]) {
      const next = this.next();
      if (next === undefined) return;
      if (next.party.reading === party.reading || user.parkIfStalled()) continue;
      const level = next.party.owner === party.owner ? "reading" : "owner";
      if (next.threads[level] === 0 || this.threadsOf(party, level) > next.threads[level] + 1) user.makeWay();
    }
    this.cancelTick ??= this.clock.after(TICK_MS, () => {
      this.cancelTick = undefined;
      this.displace();
    });
  }
}
