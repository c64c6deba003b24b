import { TrawlError } from "../../shared/runtime/errors.ts";
import type { JobIndex } from "./job-index.ts";

/** Admits new jobs while the cluster and their user are below their limits. Each coordinator counts what it is planning. */
export class JobLimits {
  private readonly planning = new Set<{ readonly id: string; readonly user?: string }>();

  constructor(
    private readonly index: JobIndex,
    private readonly maxJobs: number,
    private readonly maxJobsOf: (user: string) => number | undefined = () => undefined,
  ) {}

  /** Runs `plan`, which stores the job, or throws RESOURCE_EXHAUSTED. */
  async admit<Job>(id: string, user: string | undefined, plan: () => Promise<Job>): Promise<Job> {
    const limit = user === undefined ? undefined : this.maxJobsOf(user);
    if (user !== undefined && limit !== undefined) await this.index.refreshUnfinished(user);
    if (user !== undefined && limit !== undefined && this.othersOf(user, id) >= limit) {
      const way = 'Wait for one to end, or find one with "trawl jobs --state pending,running" and cancel it.';
      const jobs = limit === 1 ? "1 job that is" : `${limit} jobs that are`;
      throw new TrawlError(
        "RESOURCE_EXHAUSTED",
        `User "${user}" is at the limit of ${jobs} pending or running. ${way}`,
      );
    }
    if (this.index.running + this.planning.size >= this.maxJobs) {
      throw new TrawlError(
        "RESOURCE_EXHAUSTED",
        `The cluster is at its limit of ${this.maxJobs} jobs that are being planned or run. Try again later, or raise --max-jobs.`,
      );
    }
    const entry = { id, user };
    this.planning.add(entry);
    try {
      return await plan();
    } finally {
      this.planning.delete(entry);
    }
  }

  /** A submit that is repeated while it is being planned is still one job, and so is a follower with its load. */
  private othersOf(user: string, id: string): number {
    const planning = [...this.planning].filter((job) => job.user === user);
    const stored = this.index.unfinishedOf(user);
    const ids = new Set<string | undefined>([...stored, ...planning].map((job) => job.id));
    for (const same of [id, ...stored.map(({ follower }) => follower?.load)]) ids.delete(same);
    return ids.size;
  }
}
