// Keeps all readings of a user together within that user's slots. `Shares` cannot, since it grants every reading one.
import type { Cancel, Clock } from "../runtime/clock.ts";
import { type Bus, offerKey, type Reading, readingKey, type Usage } from "./bus.ts";
import { divide, divideAmongJobs, groupBy, wantsOf } from "./shares.ts";

/** A reading reports every tick, and a worker every second. */
const FORGET_MS = 2_500;
const RECOMPUTE_MS = 50;
/** The others stay within their shares for this long after a user last waited for a slot. */
const SETTLING_MS = 3_000;
/** Where a user has more readings than slots, each has a slot for this long, and then goes to the back of the line. */
const TURN_MS = 3_000;
const UNLIMITED = Number.POSITIVE_INFINITY;

export interface UserLimits {
  readonly hasUsers: boolean;
  maxSlotsOf(user: string | undefined): number | undefined;
}

/** What its user's slots leave for one reading, until its next tick. */
export interface Allowance {
  readonly slots: number;
  /** Attempts that hold no slot any more, of which a paused reader has not yet told. */
  readonly idle: ReadonlySet<number>;
}

interface SeatedAttempt {
  readonly attempt: number;
  readonly serial: number;
  readonly ageMs: number;
}

/** One reading's place among those of its user. */
export interface Seat {
  readonly first: Allowance;
  /** To be called at every tick. */
  report(running: readonly SeatedAttempt[], pending: number, clusterSlots: number): Allowance;
  leave(): void;
}

/**
 * Deals a user's slots to the readings, as whole numbers in the readings' order. A slot goes to its next reading only
 * once that stays within the user's limit, by what the others have said that they hold.
 */
function deal(slots: number, limit: number, usages: readonly Usage[]): number[] {
  const due = new Map([...divideAmongJobs(slots, usages)].map(([usage, share]) => [usage, Math.floor(share)]));
  let undealt = slots - [...due.values()].reduce((sum, share) => sum + share, 0);
  let free = limit - usages.reduce((sum, { holds }) => sum + holds, 0);
  const allowed = new Map<Usage, number>();
  for (const usage of usages.toSorted(inLine)) {
    const whole = due.get(usage) ?? 0;
    const own = whole + Number(whole < usage.wants && undealt-- > 0);
    const more = Math.max(0, Math.min(own - usage.holds, free));
    free -= more;
    allowed.set(usage, Math.min(own, usage.holds + more));
  }
  return usages.map((usage) => allowed.get(usage) ?? 0);
}

/** Those that have had no turn go first, so that a short job does not wait behind long ones. */
function inLine(a: Usage, b: Usage): number {
  return Number(a.hadTurn) - Number(b.hadTurn) || a.since - b.since || (readingKey(a) < readingKey(b) ? -1 : 1);
}

/**
 * Hears the usage of all readings of a cluster that has users. A user's slots are the limit from `--users`, and no more
 * than a fair share while another user waits. No row's safety depends on it.
 */
export class UserShares {
  private readonly cleanUps: Cancel[];
  private readonly usages = new Map<string, Usage & { readonly heardAt: number }>();
  private readonly seated = new Set<string>();
  /** When a worker last said that it runs each offer. */
  private readonly heldAt = new Map<string, number>();
  private readonly waitedAt = new Map<string | undefined, number>();
  private allowed = new Map<string, number>();
  private computedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    private readonly bus: Bus,
    private readonly limits: UserLimits,
  ) {
    this.cleanUps = [
      bus.subscribe("usage", (usage) => this.seated.has(readingKey(usage)) || this.note(usage)),
      bus.subscribe("holding", ({ offers }) => {
        for (const offer of offers) this.heldAt.set(offer, clock.now());
        this.forgetOld();
      }),
    ];
  }

  seat(reading: Reading, user: string | undefined): Seat {
    const { clock, limits } = this;
    const key = readingKey(reading);
    const place = { hadTurn: false, since: clock.now() };
    let [servedMs, reportedAt] = [0, clock.now()];
    const tell = (wants: number, holds: number, waiting: boolean): void => {
      if (!limits.hasUsers) return;
      const usage = { ...reading, user, ...place, wants, holds, waiting };
      this.note(usage);
      this.bus.publish("usage", usage);
    };
    // A reading that nobody has heard of may start at once, unless its user has a limit.
    const untilHeard = (): number => (limits.maxSlotsOf(user) === undefined ? UNLIMITED : 0);
    this.seated.add(key);
    tell(limits.maxSlotsOf(user) ?? 0, 0, false);
    return {
      first: { slots: untilHeard(), idle: new Set() },
      report: (running, pending, clusterSlots) => {
        if (!limits.hasUsers) return { slots: UNLIMITED, idle: new Set() };
        const now = clock.now();
        if (Math.abs(now - this.computedAt) >= RECOMPUTE_MS) this.compute(clusterSlots);
        const isIdle = ({ serial, ageMs }: SeatedAttempt): boolean =>
          ageMs > FORGET_MS && !this.heldAt.has(offerKey({ ...reading, serial }));
        const idle = new Set(running.filter(isIdle).map(({ attempt }) => attempt));
        const busy = running.length - idle.size;
        const slots = this.allowed.get(key) ?? (this.isHeldBack(user) ? 0 : UNLIMITED);
        if (busy > 0 && slots > 0) servedMs += now - reportedAt;
        reportedAt = now;
        if (servedMs >= TURN_MS) [servedMs, place.hadTurn, place.since] = [0, true, now];
        tell(busy + pending, slots === UNLIMITED ? busy : Math.max(busy, slots), pending > 0);
        return { slots, idle };
      },
      leave: () => {
        tell(0, 0, false);
        this.seated.delete(key);
      },
    };
  }

  close(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
  }

  private note(usage: Usage): void {
    const heardAt = this.clock.now();
    if (usage.wants + usage.holds === 0) this.usages.delete(readingKey(usage));
    else this.usages.set(readingKey(usage), { ...usage, heardAt });
    if (usage.waiting) this.waitedAt.set(usage.user, heardAt);
  }

  private isHeldBack(user: string | undefined): boolean {
    return this.limits.maxSlotsOf(user) !== undefined || this.isContested(user);
  }

  private isContested(user: string | undefined): boolean {
    return this.waitedAt.size > Number(this.waitedAt.has(user));
  }

  private forgetOld(): void {
    const now = this.clock.now();
    for (const [key, { heardAt }] of this.usages) if (now - heardAt > FORGET_MS) this.usages.delete(key);
    for (const [key, at] of this.heldAt) if (now - at > FORGET_MS) this.heldAt.delete(key);
    for (const [user, at] of this.waitedAt) if (now - at > SETTLING_MS) this.waitedAt.delete(user);
  }

  private compute(clusterSlots: number): void {
    this.computedAt = this.clock.now();
    this.forgetOld();
    const users = groupBy(this.usages.values(), ({ user }) => user);
    const limits = users.map(([{ user }]) => this.limits.maxSlotsOf(user) ?? UNLIMITED);
    const wants = users.map((own, i) => Math.min(wantsOf(own), limits[i]));
    const shares = divide(clusterSlots, wants);
    this.allowed = new Map(
      users.flatMap((own, i) => {
        // A user who wants no more than a fair share needs no holding back, and so never waits for a tick.
        const isOverShare = this.isContested(own[0].user) && shares[i] < wants[i];
        const slots = Math.min(limits[i], isOverShare ? Math.max(1, Math.ceil(shares[i])) : UNLIMITED);
        const dealt = slots === UNLIMITED ? own.map(() => UNLIMITED) : deal(slots, limits[i], own);
        return own.map((usage, k) => [readingKey(usage), dealt[k]] as const);
      }),
    );
  }
}
