// Divides the cluster's slots fairly: among users, then among each user's jobs, and then among each job's readings.
import type { Cancel, Clock } from "../runtime/clock.ts";
import { type Bus, type Demand, type Reading, readingKey } from "./bus.ts";

/** Every reading says what it wants at least once a second. */
const FORGET_MS = 3_000;
const RECOMPUTE_MS = 50;
/** A share still holds for this long after another reading last lacked its own, or the slots would swing to and fro. */
const SETTLING_MS = 5_000;
/** Fractions that add up to a whole number can come out a little above it. */
const ROUNDING = 1e-9;

export interface Share {
  /** The slots that are due to the reading. It can be less than one. */
  readonly slots: number;
  /** The most slots that it may take. There is no such limit unless another reading has lately waited for its own. */
  readonly maxSlots: number;
  /** The most slots that it may keep from one attempt to the next, without going through the queue. */
  readonly maxKept: number;
  /** The other jobs that have more than their share. */
  readonly overShare: readonly string[];
}

/** Nobody gets more than it wants, and what one leaves is divided equally among the rest. */
export function divide(slots: number, wants: readonly number[]): number[] {
  let left = slots;
  const shares = [...wants];
  for (const [place, i] of [...wants.keys()].sort((a, b) => wants[a] - wants[b]).entries()) {
    shares[i] = Math.min(wants[i], left / (wants.length - place));
    left -= shares[i];
  }
  return shares;
}

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[][] {
  const groups = new Map<unknown, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

type Wanting = Pick<Demand, "job" | "wants">;

export function wantsOf(readings: readonly Wanting[]): number {
  return readings.reduce((sum, { wants }) => sum + wants, 0);
}

/** Divides one user's slots among the jobs, and then among each job's readings. */
export function divideAmongJobs<One extends Wanting>(slots: number, readings: readonly One[]): Map<One, number> {
  const jobs = groupBy(readings, ({ job }) => job);
  const ofJobs = divide(slots, jobs.map(wantsOf));
  const ofReadings = (own: One[], i: number): [One, number][] =>
    divide(
      ofJobs[i],
      own.map(({ wants }) => wants),
    ).map((share, k) => [own[k], share]);
  return new Map(jobs.flatMap(ofReadings));
}

/** The whole slots of a share. Every reading has a right to one. */
export function wholeSlots(share: number): number {
  return Math.max(1, Math.floor(share));
}

/** Hears the demands of all readings of the cluster, whichever coordinator runs them. No row's safety depends on it. */
export class Shares {
  readonly close: Cancel;
  private readonly demands = new Map<string, Demand & { readonly heardAt: number }>();
  private due = new Map<string, number>();
  /** When each reading was last seen to wait for slots that were due to it. */
  private readonly neededAt = new Map<string, number>();
  private overShare: string[] = [];
  private computedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    bus: Bus,
    private readonly maxSlotsOf: (user: string | undefined) => number | undefined = () => undefined,
  ) {
    this.close = bus.subscribe("demand", (demand) => {
      if (demand.wants === 0) this.demands.delete(readingKey(demand));
      else this.demands.set(readingKey(demand), { ...demand, heardAt: clock.now() });
    });
  }

  of(reading: Reading, clusterSlots: number): Share {
    if (Math.abs(this.clock.now() - this.computedAt) >= RECOMPUTE_MS) this.compute(clusterSlots);
    const key = readingKey(reading);
    const slots = this.due.get(key) ?? clusterSlots;
    const overShare = this.overShare.filter((job) => job !== reading.job);
    const others = [...this.neededAt].filter(([other]) => other !== key);
    if (others.some(([, at]) => at === this.computedAt)) {
      return { slots, overShare, maxSlots: wholeSlots(slots), maxKept: Math.floor(slots) };
    }
    const maxSlots = others.length > 0 ? Math.ceil(slots) : Number.POSITIVE_INFINITY;
    return { slots, overShare, maxSlots, maxKept: maxSlots };
  }

  private compute(clusterSlots: number): void {
    this.computedAt = this.clock.now();
    for (const [key, { heardAt }] of this.demands) if (this.computedAt - heardAt > FORGET_MS) this.demands.delete(key);
    const users = groupBy(this.demands.values(), ({ user }) => user);
    const wants = users.map((own) => Math.min(wantsOf(own), this.maxSlotsOf(own[0].user) ?? Number.POSITIVE_INFINITY));
    const ofUsers = divide(clusterSlots, wants);
    const due = users.flatMap((own, i) => [...divideAmongJobs(ofUsers[i], own)]);
    this.due = new Map(due.map(([demand, slots]) => [readingKey(demand), slots]));
    this.overShare = groupBy(due, ([{ job }]) => job)
      .filter((own) => {
        const running = own.reduce((sum, [demand]) => sum + demand.running, 0);
        return running > Math.ceil(own.reduce((sum, [, slots]) => sum + slots, -ROUNDING));
      })
      .map(([[{ job }]]) => job);
    for (const [key, { waiting, running }] of this.demands) {
      if (waiting && running < wholeSlots(this.due.get(key) ?? 0)) this.neededAt.set(key, this.computedAt);
    }
    for (const [key, at] of this.neededAt) {
      if (this.computedAt - at > SETTLING_MS || !this.demands.has(key)) this.neededAt.delete(key);
    }
  }
}
