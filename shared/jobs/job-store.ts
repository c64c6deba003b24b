import type { Reading } from "../dispatch/bus.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { TrawlError } from "../runtime/errors.ts";
import type { AttemptPage } from "./attempt-record.ts";
import { deflated, inflated, noSuchJob, parsed } from "./encoding.ts";
import type { JobRecord } from "./job-record.ts";
import { type FollowerHead, type PlanHead, PlanStore, type StoredPage } from "./plan-store.ts";
import { type Purpose, Reserve } from "./reserve.ts";
import { ignoringFull, isFull, type Store } from "./store.ts";

/** Each round of a race has a winner, so this is far more than a few coordinators need. */
const MAX_RACES = 50;

/**
 * Records are JSON under `job.<id>`. Attempts are deflated JSON under `attempts.<id>.<stream>.<epoch>.<page>`, and stay
 * as long as the record.
 */
export class JobStore {
  /** Updates of one job from this process wait for each other, instead of racing. */
  private readonly updates = new Map<string, Promise<unknown>>();
  readonly plans: PlanStore;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    /** Told of every record that is read or written. */
    private readonly observe: (job: JobRecord) => void = () => {},
    private readonly reserve = new Reserve(store),
  ) {
    this.plans = new PlanStore(store, reserve);
  }

  async find(id: string): Promise<JobRecord | undefined> {
    return (await this.read(id))?.job;
  }

  async get(id: string): Promise<JobRecord> {
    return (await this.find(id)) ?? noSuchJob(id);
  }

  async ids(): Promise<string[]> {
    return (await this.store.keys("job.*")).map((key) => key.slice("job.".length));
  }

  /**
   * The record is written last and only once, or over that of an aborted job. If another coordinator got there first,
   * that one's job is returned. A job gets only room that the jobs under way do not need.
   */
  async create(draft: JobRecord, head: PlanHead | FollowerHead, firstPage?: StoredPage): Promise<JobRecord> {
    await this.reserve.makeWhole();
    try {
      const job = { ...draft, plan: { ...draft.plan, chunks: await this.plans.putHead(draft, head) } };
      if (firstPage !== undefined) await this.plans.appendPage(job, 0, firstPage);
      if (await this.insert(job)) return job;
    } catch (error) {
      // After any other error the record may have been written.
      if (isFull(error)) await this.plans.remove(draft);
      throw error;
    }
    const winner = await this.get(draft.id);
    if (winner.plan.name !== draft.plan.name) await this.plans.remove(draft);
    return winner;
  }

  /** Writes a new record, unless a job that was not aborted has its id. A record that has a plan needs `create`. */
  async insert(job: JobRecord): Promise<boolean> {
    for (let round = 0; round < MAX_RACES; round++) {
      const old = await this.read(job.id);
      if (old !== undefined && old.job.ended?.reason !== "aborted") return false;
      // A write that seemed to be refused may have taken effect.
      if (old?.job.plan.name === job.plan.name) return false;
      if (old !== undefined) await this.removeAttempts({ job: job.id });
      if (await this.write("optional", job, old?.revision ?? 0)) return true;
    }
    return false;
  }

  /**
   * As `update`, for a change that may end the job. That needs no room: in a full store the plan is removed first, and
   * the end is recorded second. If there is still no room for that, the record is removed too.
   */
  async end(id: string, change: (job: JobRecord) => JobRecord | undefined): Promise<JobRecord> {
    let wanted: JobRecord | undefined;
    try {
      return await this.update(id, (job) => {
        wanted = change(job);
        return wanted;
      });
    } catch (error) {
      if (!isFull(error) || wanted?.ended === undefined) throw error;
    }
    const { ended, plan } = wanted;
    await this.plans.remove(wanted);
    await this.removeAttempts({ job: id });
    // Without its plan the job is over, whatever has become of its record meanwhile.
    const recorded = await this.update(id, (job) =>
      job.ended || job.plan.name !== plan.name ? undefined : { ...job, ended },
    ).catch(ignoringFull);
    if (recorded !== undefined) return recorded;
    await this.remove(id);
    this.observe(wanted);
    return wanted;
  }

  /** Applies `change` to the latest record with a revision-checked write, and returns the record as it then is. */
  update(id: string, change: (job: JobRecord) => JobRecord | undefined): Promise<JobRecord> {
    const attempt = (): Promise<JobRecord> => this.race(id, change);
    const update = this.updates.get(id)?.then(attempt, attempt) ?? attempt();
    this.updates.set(id, update);
    return update.finally(() => this.updates.get(id) === update && this.updates.delete(id));
  }

  async putAttempts({ job, stream, epoch }: Reading, name: string, page: AttemptPage): Promise<void> {
    await this.reserve.put("optional", `attempts.${job}.${stream}.${epoch}.${name}`, deflated(page));
  }

  attemptKeys(id: string): Promise<string[]> {
    return this.store.keys(`attempts.${id}.*.*.*`);
  }

  async attempts(id: string, key: string): Promise<AttemptPage | undefined> {
    const entry = await this.store.get(key);
    return entry && inflated<AttemptPage>(entry.bytes, id);
  }

  async idsWithAttempts(): Promise<Set<string>> {
    return new Set((await this.attemptKeys("*")).map((key) => key.split(".")[1]));
  }

  /** Those of one reading, or of the whole job. */
  removeAttempts({ job, stream, epoch }: Partial<Reading> & Pick<Reading, "job">): Promise<void> {
    return this.store.remove(`attempts.${job}.${stream ?? "*"}.${epoch ?? "*"}.*`);
  }

  async remove(id: string): Promise<void> {
    await this.removeAttempts({ job: id });
    await this.store.remove(`job.${id}`);
  }

  private async race(id: string, change: (job: JobRecord) => JobRecord | undefined): Promise<JobRecord> {
    for (let round = 0; round < MAX_RACES; round++) {
      const { job, revision } = (await this.read(id)) ?? noSuchJob(id);
      const next = change(job);
      if (next === undefined) return job;
      if (await this.write("record", next, revision)) return next;
      await sleep(this.clock, round);
    }
    throw new TrawlError("CLUSTER_UNAVAILABLE", `Too many servers are writing the record of job ${id}. Try again.`);
  }

  private async read(id: string): Promise<{ job: JobRecord; revision: number } | undefined> {
    // The id becomes part of a NATS subject, where other characters have a meaning.
    const entry = /^[\da-f]{1,64}$/.test(id) ? await this.store.get(`job.${id}`) : undefined;
    if (entry === undefined) return undefined;
    const job = parsed<JobRecord>(entry.bytes, id, 3);
    this.observe(job);
    return { job, revision: entry.revision };
  }

  private async write(purpose: Purpose, job: JobRecord, revision: number): Promise<boolean> {
    const written = await this.reserve.put(purpose, `job.${job.id}`, Buffer.from(JSON.stringify(job)), revision);
    if (written) this.observe(job);
    return written;
  }
}
