import { displaced, expired, JOB_STATUSES, type JobRecord, type JobStatus } from "../../shared/jobs/job-record.ts";
import { JobStore } from "../../shared/jobs/job-store.ts";
import { Reserve } from "../../shared/jobs/reserve.ts";
import { READS_AT_ONCE, type Store } from "../../shared/jobs/store.ts";
import { type Clock, sleep } from "../../shared/runtime/clock.ts";
import { mapAhead } from "../../shared/runtime/concurrency.ts";
import { ignoring, messageOf } from "../../shared/runtime/errors.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Caller, mayUse } from "../../shared/server/caller.ts";
import { type JobPage, type JobSearch, matches, pageOf } from "./job-search.ts";
import { excessOf, type Known, knownOf, type Pace } from "./known-job.ts";

const SWEEP_MS = 2_500;
/** Of jobs that had a plan, and as many again of requests that failed before they had one. */
const MAX_ENDED_JOBS = 1_000;
/** Unread jobs seldom change and may be thousands, so sweeps read them in turns. */
const UNREAD_JOBS_A_SWEEP = 200;
/** So do finished jobs whose tickets can be read again, and aborted ones that a repeat can replace. */
const FINISHED_JOBS_A_SWEEP = 50;
/** A search by state first reads again some of the records that it has not seen for this long. */
const FRESH_MS = 1_000;
/** In a full store an ended job is kept only this long, for its client to learn the outcome. */
const KEEP_ENDED_WHEN_FULL_MS = 60_000;
/** A plan with no record this long after its making belongs to a coordinator that died while storing it. */
const ORPHAN_PLAN_MS = 10 * 60_000;
/** Attempts and parts of plans outlive their job only if a late server wrote them, and listing them all is slow. */
const ORPHAN_ATTEMPTS_SWEEP_MS = 30_000;

export interface Keeping {
  readonly keepEndedMs: number;
  /** The most jobs that wait for a reader. */
  readonly unreadJobs?: number;
  /** Whether the store can fill, so that room must be held for the jobs under way. */
  readonly reservesRoom?: boolean;
}

export function planName(now: number, unique: string): string {
  return `${Math.floor(now)}-${unique}`;
}

/** A coordinator's view of all stored jobs. It lists them, and sweeps: any number of coordinators may do so at once. */
export class JobIndex {
  readonly jobs: JobStore;
  private readonly known = new Map<string, Known>();
  private readonly displacing = new Set<string>();
  private readonly closing = new AbortController();
  private readonly reserve: Reserve;
  private nextOrphanSweepAt = 0;
  private sweptRefusals = 0;

  constructor(
    store: Store,
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly keeping: Keeping,
    onRecord: (job: JobRecord) => void,
  ) {
    const observe = (job: JobRecord): void => {
      this.note(job);
      onRecord(job);
    };
    this.reserve = new Reserve(store, () => this.reservedBytes());
    this.jobs = new JobStore(store, clock, observe, this.reserve);
    void this.keepSweeping();
  }

  /** Those of other coordinators are counted from the next sweep. */
  get unfinished(): number {
    return this.count((known) => known.unfinished);
  }

  /** Followers do not count, or they could leave no room for their own loads. */
  get running(): number {
    return this.count((known) => known.unfinished && known.unreadSince === undefined && !known.follower);
  }

  get followers(): Known[] {
    return [...this.known.values()].filter(({ follower }) => follower !== undefined);
  }

  /** By the latest record that has been seen, which an answer that came late is not. */
  isUnfinished({ id, plan }: JobRecord): boolean {
    const known = this.known.get(id);
    return known?.planName === plan.name && known.unfinished;
  }

  unfinishedOf(user: string): Known[] {
    return this.where((known) => known.user === user && known.unfinished);
  }

  /** Learns of the user's jobs that have begun or ended at other servers. */
  refreshUnfinished(user: string): Promise<void> {
    return this.refresh((known) => known.user === user && known.unfinished);
  }

  /** Of all jobs that the caller may see. Another coordinator's changes count from the next sweep or search. */
  counts(caller: Caller): Record<JobStatus, number> {
    const counts = Object.fromEntries(JOB_STATUSES.map((status) => [status, 0])) as Record<JobStatus, number>;
    for (const known of this.known.values()) if (mayUse(caller, known)) counts[known.status]++;
    return counts;
  }

  /** Of all running jobs that the caller may see, and as fresh as `counts`. */
  paces(caller: Caller): Pace[] {
    return this.where((known) => mayUse(caller, known)).flatMap(({ pace }) => pace ?? []);
  }

  /** Finds only what the caller may see. A page can be short, if a job changed or went while it was read. */
  async search(caller: Caller, search: JobSearch): Promise<JobPage> {
    const { clock } = this;
    const inAnyState = { ...search, states: [] };
    const isDoubtful = (known: Known): boolean =>
      known.mayChange && clock.now() - known.notedAt >= FRESH_MS && matches(known, caller, inAnyState);
    const due = new Set(search.states?.length ? this.stalest(UNREAD_JOBS_A_SWEEP, isDoubtful) : []);
    await this.refresh((known) => due.has(known));
    const { ids, ...page } = pageOf(
      this.where((known) => matches(known, caller, search)),
      search,
    );
    const jobs = await this.read(ids);
    return { ...page, jobs: jobs.filter((job) => matches(knownOf(job, clock.now()), caller, search)) };
  }

  /** Holds room for a job that has just been stored, without waiting for the next sweep. It never rejects. */
  async reserveRoom(): Promise<void> {
    await this.reserve
      .makeWhole()
      .catch((error) => this.log.debug({ error: messageOf(error) }, "the reserve is short"));
  }

  /**
   * Past the limit of unread jobs, those that have waited longest expire. Each submit calls this, and ends up to two, so
   * that an excess shrinks and no submit waits long. It never rejects.
   */
  async displaceUnread(): Promise<void> {
    const { jobs, clock, log, displacing } = this;
    const unread = this.where(({ id, unreadSince }) => unreadSince !== undefined && !displacing.has(id));
    const oldest = excessOf(unread, this.keeping.unreadJobs ?? Infinity, (known) => known.unreadSince ?? 0).slice(0, 2);
    const displace = async ({ id }: Known): Promise<void> => {
      displacing.add(id);
      try {
        const job = await jobs.end(id, (latest) => displaced(latest, clock.now()));
        if (job.ended?.reason !== "expired") return;
        log.info({ job: id }, "unread job displaced");
        await jobs.plans.remove(job);
      } catch (error) {
        log.debug({ job: id, error: messageOf(error) }, "could not displace an unread job");
      } finally {
        displacing.delete(id);
      }
    };
    await Promise.all(oldest.map(displace));
  }

  close(): void {
    this.closing.abort();
  }

  private count(test: (known: Known) => boolean): number {
    let count = 0;
    for (const known of this.known.values()) if (test(known)) count++;
    return count;
  }

  private reservedBytes(): number | undefined {
    if (!this.keeping.reservesRoom) return undefined;
    let bytes: number | undefined;
    for (const known of this.known.values())
      if (known.endedAt === undefined) bytes = (bytes ?? 0) + known.reservedBytes;
    return bytes;
  }

  private where(test: (known: Known) => boolean): Known[] {
    return [...this.known.values()].filter(test);
  }

  /** Those that pass the test and were read longest ago. */
  private stalest(most: number, test: (known: Known) => boolean): Known[] {
    return this.where(test)
      .sort((a, b) => a.notedAt - b.notedAt)
      .slice(0, most);
  }

  private note(job: JobRecord): void {
    const known = this.known.get(job.id);
    // The answer to a read can come after that to a later write, and an ended record never changes.
    const isFinal = known?.endedAt !== undefined && known.planName === job.plan.name;
    const now = this.clock.now();
    this.known.set(job.id, isFinal ? { ...known, notedAt: now } : knownOf(job, now));
  }

  private async read(ids: readonly string[]): Promise<JobRecord[]> {
    // A record that a newer release wrote is left to that release.
    const find = (id: string): Promise<JobRecord | undefined> => this.jobs.find(id).catch(ignoring("UNSUPPORTED"));
    const found: JobRecord[] = [];
    for await (const job of mapAhead(ids, READS_AT_ONCE, find)) if (job !== undefined) found.push(job);
    return found;
  }

  /** Reads the records that are new, or that `isStale`, and forgets those that are gone. */
  private async refresh(isStale: (known: Known) => boolean): Promise<void> {
    const knownBefore = [...this.known.keys()];
    const ids = new Set(await this.jobs.ids());
    for (const id of knownBefore) if (!ids.has(id)) this.known.delete(id);
    await this.read(
      [...ids].filter((id) => {
        const known = this.known.get(id);
        return known === undefined || isStale(known);
      }),
    );
  }

  private async keepSweeping(): Promise<void> {
    const { signal } = this.closing;
    for (; !signal.aborted; await sleep(this.clock, SWEEP_MS, signal)) {
      await this.sweep().catch((error) => this.log.debug({ error: messageOf(error) }, "the sweep will be repeated"));
    }
  }

  private async sweep(): Promise<void> {
    const { jobs, clock } = this;
    const isThorough = clock.now() >= this.nextOrphanSweepAt;
    const plans = await jobs.plans.list(isThorough);
    const due = new Set([
      ...this.stalest(UNREAD_JOBS_A_SWEEP, ({ unreadSince }) => unreadSince !== undefined),
      ...this.stalest(FINISHED_JOBS_A_SWEEP, ({ unfinished, mayChange }) => !unfinished && mayChange),
    ]);
    await this.refresh((known) => known.awaitsRepeat || known.status === "running" || due.has(known));
    for (const [id, known] of [...this.known]) {
      if (known.endedAt !== undefined || known.follower || clock.now() < known.expiresAt) continue;
      const job = await jobs.end(id, (latest) => expired(latest, clock.now())).catch(ignoring("NOT_FOUND"));
      if (job?.ended?.reason === "expired") this.log.info({ job: id }, "job expired");
    }
    for (const stored of plans) {
      const {
        id,
        plan: { name },
      } = stored;
      const known = this.known.get(id);
      if (known?.planName === name) {
        if (known.endedAt !== undefined) await jobs.plans.remove(stored);
      } else if (clock.now() - Number.parseInt(name, 10) > ORPHAN_PLAN_MS) {
        if ((await jobs.find(id))?.plan.name !== name) await jobs.plans.remove(stored);
      }
    }
    const { refusals } = this.reserve;
    const wasFull = refusals > this.sweptRefusals;
    if (wasFull) this.log.warn({ refusals: refusals - this.sweptRefusals }, "the store is full");
    await this.removeOldRecords(Math.min(this.keeping.keepEndedMs, wasFull ? KEEP_ENDED_WHEN_FULL_MS : Infinity));
    if (wasFull) await this.removeFinishedAttempts();
    if (isThorough) await this.removeOrphanAttempts();
    this.sweptRefusals = refusals;
    if (this.keeping.reservesRoom) await this.reserve.adjust();
  }

  private async removeFinishedAttempts(): Promise<void> {
    for (const job of await this.jobs.idsWithAttempts()) {
      if (this.known.get(job)?.unfinished === false) await this.jobs.removeAttempts({ job });
    }
  }

  private async removeOrphanAttempts(): Promise<void> {
    this.nextOrphanSweepAt = this.clock.now() + ORPHAN_ATTEMPTS_SWEEP_MS;
    const writers = await this.jobs.idsWithAttempts();
    const ids = new Set(await this.jobs.ids());
    for (const job of writers) if (!ids.has(job)) await this.jobs.removeAttempts({ job });
  }

  private async removeOldRecords(keepMs: number): Promise<void> {
    const ended = this.where(({ endedAt }) => endedAt !== undefined);
    const excess = new Set(
      [true, false].flatMap((isUnplanned) => {
        const alike = ended.filter((known) => known.isUnplanned === isUnplanned);
        return excessOf(alike, MAX_ENDED_JOBS, (known) => known.endedAt ?? 0);
      }),
    );
    for (const known of ended) {
      const { id, endedAt = 0 } = known;
      if (!excess.has(known) && this.clock.now() - endedAt < keepMs) continue;
      // Its request id may have been used again since another coordinator removed it.
      const job = await this.jobs.find(id);
      if (job?.ended?.at === endedAt) {
        await this.jobs.plans.remove(job);
        await this.jobs.remove(id);
      }
      if (job === undefined || job.ended?.at === endedAt) this.known.delete(id);
    }
  }
}
