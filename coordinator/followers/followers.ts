import type { JobRecord } from "../../shared/jobs/job-record.ts";
import type { FollowRequest } from "../../shared/jobs/request.ts";
import { ignoring, messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import { hashOf } from "../planning/new-job.ts";
import { jobIdOf } from "../scheduling/ids.ts";
import { type JobIndex, planName } from "../scheduling/job-index.ts";
import { Silences } from "../scheduling/silences.ts";
import { type FollowerContext, FollowerRunner } from "./follower-runner.ts";
import { adopted, newFollower } from "./follower-steps.ts";
import { checkReach, openStateFolder } from "./state-folder.ts";

/** A runner saves every second. A takeover loses no work, since the interval under way is a job of its own. */
const SILENCE_MS = 4_000;

/** The followers that this coordinator runs. It adopts any whose record has stopped changing. */
export class Followers {
  private readonly runners = new Map<string, { runner?: FollowerRunner }>();
  private readonly silences = new Silences();
  private closed = false;

  constructor(
    private readonly context: FollowerContext,
    private readonly index: JobIndex,
    private readonly maxFollowers: number,
  ) {}

  /** The same request joins the follower that runs. Any other on the same state replaces it, through its claim. */
  async start(request: FollowRequest, stateProbe: string | undefined, signal: AbortSignal): Promise<JobRecord> {
    const { jobs, clock, log, planner, jobLimits, uniqueId } = this.context;
    const { scan, target, targetOptions, state, pollMs } = request;
    const table = scan.sql === undefined ? scan : (await planner.followedTable(scan, signal)).source;
    await checkReach(
      state,
      () => openStateFolder(state, table.options, planner.reachOf(scan.user), signal),
      stateProbe,
    );
    const load = hashOf({ request: scan, into: { target, targetOptions }, streams: 1, readOnce: false });
    const id = jobIdOf(JSON.stringify(["follower", load, state, pollMs, scan.patienceMs]), scan.user);
    const known = await jobs.find(id);
    if (known !== undefined && known.ended === undefined) return known;
    if (this.index.followers.length >= this.maxFollowers) {
      const remedy = "Cancel one, or raise --max-jobs.";
      throw new TrawlError(
        "RESOURCE_EXHAUSTED",
        `The cluster is at its limit of ${this.maxFollowers} followers. ${remedy}`,
      );
    }
    const draft = newFollower(id, planName(clock.now(), uniqueId()), request, clock.now());
    const job = await jobLimits.admit(id, scan.user, () => jobs.create(draft, { v: 3, follow: request }));
    log.info({ job: id, user: job.user, source: job.source, target: job.follower?.target }, "follower started");
    if (job.streams[0].epoch === 0) this.adopt(job);
    return job;
  }

  /** After a cancel. The coordinator that ran the follower may be gone. */
  async cleanUp(job: JobRecord): Promise<void> {
    const { jobs, log, cancel } = this.context;
    log.info({ job: job.id }, "job cancelled");
    if (job.follower?.load !== undefined) await cancel(job.follower.load).catch(ignoring("NOT_FOUND"));
    await jobs.plans.remove(job);
  }

  /** Told of every record that the coordinator reads or writes. */
  observe(job: JobRecord): void {
    if (job.follower === undefined) return;
    if (job.ended || this.runners.has(job.plan.name)) this.silences.forget(job);
    else if (this.silences.measure(job, this.context.clock.now()) >= SILENCE_MS) this.adopt(job);
  }

  close(): void {
    this.closed = true;
    for (const { runner } of this.runners.values()) runner?.stop();
  }

  /** A follower that is started again has the same id, while its last runner may still be stopping. */
  private adopt(job: JobRecord): void {
    const { name } = job.plan;
    if (this.closed || this.runners.has(name)) return;
    const entry = {};
    this.runners.set(name, entry);
    void this.run(job, entry)
      .catch((error) => this.context.log.warn({ job: job.id, error: messageOf(error) }, "could not adopt a follower"))
      .finally(() => this.runners.delete(name));
  }

  private async run(seen: JobRecord, entry: { runner?: FollowerRunner }): Promise<void> {
    const { jobs, clock, log, uniqueId } = this.context;
    const owner = uniqueId();
    const job = await jobs.update(seen.id, (latest) => adopted(latest, seen, owner, clock.now()));
    if (job.follower?.owner !== owner || this.closed) return;
    log.info({ job: job.id, epoch: job.streams[0].epoch, position: job.follower.position }, "follower adopted");
    entry.runner = new FollowerRunner(this.context, job);
    await entry.runner.run();
  }
}
