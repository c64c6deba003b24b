import type { FollowerRecord } from "../../shared/jobs/follower-record.ts";
import type { JobRecord } from "../../shared/jobs/job-record.ts";
import type { JobStore } from "../../shared/jobs/job-store.ts";
import type { Facts } from "../../shared/jobs/plan.ts";
import type { FollowRequest, LoadRequest, ScanRequest } from "../../shared/jobs/request.ts";
import { NO_PROGRESS, type Progress } from "../../shared/reader/link.ts";
import { nulledWarnings } from "../../shared/reader/nulled.ts";
import { type Clock, every, sleep } from "../../shared/runtime/clock.ts";
import { hasCode, ignoring, messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { redactError } from "../../shared/runtime/redact.ts";
import { loadStatusOf } from "../loads/load-status.ts";
import type { Reach } from "../planning/catalogs.ts";
import type { Submission } from "../planning/new-job.ts";
import { jobIdOf } from "../scheduling/ids.ts";
import type { JobLimits } from "../scheduling/job-limits.ts";
import type { Inspector } from "./ends.ts";
import type { Following } from "./follow.ts";
import { followInto, type IntervalControl, type Loader } from "./follow-into.ts";
import { type FollowerStatus, stopped, withStatus } from "./follower-steps.ts";
import { openStateFolder } from "./state-folder.ts";

const HEARTBEAT_MS = 1_000;
/** One follower must not keep a coordinator busy. */
const MIN_POLL_MS = 50;
/** How often it looks whether a load has ended: often at first, since most intervals are short. */
const LOAD_POLL_MS = { shortest: 20, longest: 250 };
/** Far more than are made between two looks of a client. */
const KEPT_REPORTS = 20;
const KEPT_WARNINGS = 20;
/** A follower makes a load a second, whose records would crowd out all other jobs. They stay this long. */
const KEEP_LOADS_MS = 10_000;

export interface FollowerContext {
  readonly jobs: JobStore;
  readonly clock: Clock;
  readonly log: Log;
  readonly planner: Inspector & { reachOf(user: string | undefined): Reach };
  submit(submission: Submission, signal: AbortSignal): Promise<JobRecord>;
  cancel(id: string): Promise<unknown>;
  uniqueId(): string;
  readonly jobLimits: Pick<JobLimits, "admit">;
}

/**
 * Runs one follower on one coordinator. It may stop at any point, and does when it is fenced: the record and the state
 * folder are all that the next runner needs, and the loads that it submitted go on without it.
 */
export class FollowerRunner {
  private readonly stopping = new AbortController();
  private status: FollowerStatus;
  /** Of the intervals that have been loaded. */
  private loaded: Progress;
  private isCancelled = false;
  private readonly finishedLoads: { readonly id: string; readonly at: number }[] = [];

  constructor(
    private readonly context: FollowerContext,
    private readonly job: JobRecord,
  ) {
    const follower = job.follower as FollowerRecord;
    this.loaded = { ...NO_PROGRESS, ...follower.loaded };
    this.status = { follower, progress: this.loaded, warnings: job.summary.warnings };
  }

  /** Never rejects. */
  async run(): Promise<void> {
    const { clock, jobs, log } = this.context;
    const stopHeartbeat = this.startHeartbeat();
    try {
      const request = await jobs.plans.followRequest(this.job);
      const error = await this.follow(request);
      if (error !== undefined) await this.save((job) => stopped(job, error.toData(), clock.now()));
      log[error ? "warn" : "info"](
        { job: this.job.id, user: this.job.user, error: error?.toData() },
        "follower stopped",
      );
    } catch (error) {
      log.warn({ job: this.job.id, error: messageOf(error) }, "follower left for adoption");
    } finally {
      stopHeartbeat();
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  /** Gives the failure that ended it, unless it was stopped. */
  private async follow(request: FollowRequest): Promise<TrawlError | undefined> {
    const { signal } = this.stopping;
    try {
      await followInto(request, this.loader(), this.following(request));
      return undefined;
    } catch (thrown) {
      if (signal.aborted) return undefined;
      return TrawlError.from([request.scan.options, request.targetOptions].reduce(redactError, thrown));
    }
  }

  private following({ state, pollMs }: FollowRequest): Following {
    const { signal } = this.stopping;
    return {
      pollMs: Math.max(pollMs, MIN_POLL_MS),
      signal,
      openState: (options) => openStateFolder(state, options, this.context.planner.reachOf(this.job.user), signal),
      claim: this.status.follower.claim,
      onClaim: (claim) => this.publish({ claim }),
      onPosition: (position, reachedAt = this.status.follower.reachedAt) => this.note({ position, reachedAt }),
      onReport: async (report) => {
        const { reports, reportCount } = this.status.follower;
        const change = { reports: [...reports, report].slice(-KEPT_REPORTS), reportCount: reportCount + 1 };
        // The heartbeat saves it once NATS is back.
        await this.publish(change).catch(ignoring("CLUSTER_UNAVAILABLE", "RESOURCE_EXHAUSTED"));
      },
      onWarning: (warning) => {
        const warnings = [...new Set([...this.status.warnings, warning])].slice(-KEPT_WARNINGS);
        this.status = { ...this.status, warnings };
      },
      onWait: (waiting) => {
        this.status = { ...this.status, progress: { ...this.status.progress, waiting } };
      },
    };
  }

  /** Whatever a connector derives from the request, it runs under the rights of the follower's user. */
  private loader(): Loader {
    const { planner, uniqueId } = this.context;
    const { user } = this.job;
    const own = (request: ScanRequest): ScanRequest => ({ ...request, user });
    return {
      list: (request, signal) => planner.list(own(request), signal),
      schema: (request, signal) => planner.schema(own(request), signal),
      followedTable: (request, signal) => planner.followedTable(own(request), signal),
      load: (request, control) => this.loadInterval({ ...request, scan: own(request.scan) }, control),
      maintain: (request, signal) =>
        this.load({ ...request, scan: own(request.scan) }, { requestId: uniqueId(), signal }),
    };
  }

  private async loadInterval(request: LoadRequest, control: IntervalControl): Promise<Facts> {
    const { jobs, clock } = this.context;
    // This write fails for a follower that was cancelled or fenced, which thus loads no change that came after that.
    await this.publish({ load: jobIdOf(control.requestId, this.job.user) });
    while (clock.now() - (this.finishedLoads[0]?.at ?? Number.POSITIVE_INFINITY) > KEEP_LOADS_MS)
      await jobs.remove(this.finishedLoads.shift()?.id as string);
    const onProgress = ({ units, rows, bytes, retries, waiting }: Progress): void => {
      const { loaded } = this;
      const sums = { units: loaded.units + units, rows: loaded.rows + rows, bytes: loaded.bytes + bytes };
      this.status = { ...this.status, progress: { ...sums, retries: loaded.retries + retries, waiting } };
    };
    const receipt = await this.load(request, { ...control, onProgress });
    this.loaded = { ...this.status.progress, waiting: undefined };
    this.note({ load: undefined, loaded: this.loaded });
    return receipt;
  }

  /** A load that someone else cancels is submitted again, as is one that an earlier follower left while it was cancelled. */
  private async load(
    { scan, target, targetOptions }: LoadRequest,
    control: Partial<IntervalControl> & Pick<IntervalControl, "requestId" | "signal">,
  ): Promise<Facts> {
    const { jobs, clock, submit, cancel } = this.context;
    const { requestId, signal } = control;
    const into = { target, targetOptions };
    const submission = { request: scan, into, requestId, streams: 1, readOnce: false, isOfFollower: true };
    const startedAt = clock.now();
    let job = await submit(submission, signal);
    control.onPlanned?.();
    while (!signal.aborted) {
      const { progress, outline, receipt, error } = loadStatusOf(job);
      control.onProgress?.(progress);
      if (receipt !== undefined) {
        for (const warning of [...outline.warnings, ...nulledWarnings(progress.nulled)]) control.onWarning?.(warning);
        this.finishedLoads.push({ id: job.id, at: clock.now() });
        return receipt;
      }
      if (error !== undefined && error.code !== "CANCELLED") throw TrawlError.fromData(error);
      const pauseMs = Math.min(LOAD_POLL_MS.shortest + (clock.now() - startedAt) / 20, LOAD_POLL_MS.longest);
      await sleep(clock, pauseMs, signal);
      job = (error === undefined && (await jobs.find(job.id))) || (await submit(submission, signal));
    }
    if (this.isCancelled) await cancel(job.id);
    throw new TrawlError("CANCELLED", "The follower has stopped.");
  }

  private note(change: Partial<FollowerRecord>): void {
    this.status = { ...this.status, follower: { ...this.status.follower, ...change } };
  }

  private async publish(change: Partial<FollowerRecord>): Promise<void> {
    this.note(change);
    await this.save();
    this.stopping.signal.throwIfAborted();
  }

  private async save(finish?: (job: JobRecord) => JobRecord | undefined): Promise<void> {
    const { jobs, clock } = this.context;
    const isMine = ({ follower }: JobRecord): boolean => follower?.owner === this.status.follower.owner;
    const change = (job: JobRecord): JobRecord | undefined => {
      if (job.ended || !isMine(job)) return undefined;
      const next = withStatus(job, this.status, clock.now());
      return finish?.(next) ?? next;
    };
    const latest = await jobs.update(this.job.id, change).catch((error) => {
      if (hasCode(error, "NOT_FOUND")) this.stop();
      throw error;
    });
    this.isCancelled = latest.ended !== undefined && isMine(latest);
    if (latest.ended || !isMine(latest)) this.stop();
  }

  private startHeartbeat(): () => void {
    let saving = false;
    return every(this.context.clock, HEARTBEAT_MS, async () => {
      if (saving) return;
      saving = true;
      await this.save().catch(() => {});
      saving = false;
    });
  }
}
