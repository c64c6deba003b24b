import type { LoadOrder } from "../connectors/loading.ts";
import type { Bus } from "../shared/dispatch/bus.ts";
import { Dispatcher } from "../shared/dispatch/dispatcher.ts";
import type { AttemptOrder } from "../shared/dispatch/job-actor.ts";
import { JOB_CANCELLED } from "../shared/dispatch/job-actor.ts";
import { canRun, describeOldWorkers } from "../shared/dispatch/old-workers.ts";
import type { UserLimits } from "../shared/dispatch/user-shares.ts";
import { WorkerRegistry } from "../shared/dispatch/worker-registry.ts";
import { cancelled, type JobRecord, renewed } from "../shared/jobs/job-record.ts";
import type { JobStore } from "../shared/jobs/job-store.ts";
import type { PlanRest } from "../shared/jobs/pages.ts";
import type { LoadPlan, ScanPlan } from "../shared/jobs/plan.ts";
import { checkUnitCount } from "../shared/jobs/plan-log.ts";
import { type LoadRequest, MAX_STREAMS, type ScanRequest } from "../shared/jobs/request.ts";
import type { Store } from "../shared/jobs/store.ts";
import { Plans } from "../shared/jobs/stream-plan.ts";
import type { Clock } from "../shared/runtime/clock.ts";
import { messageOf, TrawlError } from "../shared/runtime/errors.ts";
import type { Log } from "../shared/runtime/log.ts";
import { redactError } from "../shared/runtime/redact.ts";
import { PROTOCOL } from "../shared/runtime/version.ts";
import { type Caller, ownJob } from "../shared/server/caller.ts";
import type { FollowerContext } from "./followers/follower-runner.ts";
import { stopped } from "./followers/follower-steps.ts";
import type { Followers } from "./followers/followers.ts";
import { settleKept } from "./loads/kept-loads.ts";
import { cancelling, committed, unstuck } from "./loads/load-record.ts";
import type { LoadContext } from "./loads/load-runner.ts";
import { Loads } from "./loads/loads.ts";
import { hashOf, newJob, type Submission, streamCountOf, unplannedJob } from "./planning/new-job.ts";
import { OpenPlans } from "./planning/open-plans.ts";
import { type HoldSource, SourceHolds } from "./planning/source-holds.ts";
import { jobIdOf } from "./scheduling/ids.ts";
import { JobIndex, type Keeping, planName } from "./scheduling/job-index.ts";
import { JobLimits } from "./scheduling/job-limits.ts";

const MIN_PARALLELISM = 2;
/** With no workers, nothing tells how many will come. Sources still make no unit smaller than is worth its start. */
const PARALLELISM_FROM_ZERO = 32;

export interface Limits extends Keeping {
  /** Jobs that are being planned or running. */
  readonly jobs: number;
  readonly units: number;
  readonly ticketMs: number;
  /** How long after its submit a job's tickets can be made to last. */
  readonly maxTicketMs: number;
  /** See `Planning`. */
  readonly pagesAhead?: number;
  /** How long a job that is read once waits for its reader to come, or to come back. */
  readonly abandonMs: number;
  /** How long a load that gave up in an outage keeps its finished units for a repeat. Without it, none does. */
  readonly keepUnitsMs?: number;
}

/** The work that touches sources and targets. */
export interface Connectors extends Pick<LoadContext<unknown>, "commit" | "abort"> {
  planScan(request: ScanRequest, parallelism: number, streams: number, signal: AbortSignal): Promise<ScanPlan>;
  readonly planRest: PlanRest;
  planLoad(request: LoadRequest, order: LoadOrder, signal: AbortSignal): Promise<LoadPlan>;
}

export interface CoordinatorSetup<Ticket> extends Pick<LoadContext<Ticket>, "open" | "bytesFrom"> {
  readonly clock: Clock;
  readonly bus: Bus;
  readonly store: Store;
  readonly log: Log;
  readonly limits: Limits;
  readonly connectors: Connectors;
  readonly hold?: HoldSource;
  /** Only a server runs followers, so that no other job loads their code. */
  followers?(context: Omit<FollowerContext, "planner">, index: JobIndex): Followers;
  readonly users?: UserLimits;
  /** The most jobs that the user may have pending or running. */
  maxJobsOf?(user: string): number | undefined;
  issueTicket(order: AttemptOrder): Ticket;
  /** Hexadecimal, and never the same twice. */
  uniqueId(): string;
}

/** A coordinator without its network. All that must outlive it is in the store, so any other can take its place. */
export class Coordinator<Ticket> {
  readonly registry: WorkerRegistry;
  readonly index: JobIndex;
  readonly jobs: JobStore;
  readonly dispatcher: Dispatcher<Ticket>;
  readonly loads: Loads<Ticket>;
  readonly followers?: Followers;
  private readonly holds?: SourceHolds;
  private readonly openPlans: OpenPlans;
  private readonly jobLimits: JobLimits;

  constructor(private readonly setup: CoordinatorSetup<Ticket>) {
    const { clock, bus, store, log, limits, connectors, open, bytesFrom } = setup;
    this.registry = new WorkerRegistry(clock, bus, log);
    this.index = new JobIndex(store, clock, log, limits, (job) => {
      this.loads.observe(job);
      this.openPlans.observe(job);
      this.holds?.observe(job);
      this.followers?.observe(job);
    });
    this.jobs = this.index.jobs;
    this.jobLimits = new JobLimits(this.index, limits.jobs, setup.maxJobsOf);
    this.holds = setup.hold && new SourceHolds(this.index, log, setup.hold);
    const leads = (job: JobRecord): boolean => this.openPlans.leads(job);
    const planning = { leads, planRest: connectors.planRest, maxUnits: limits.units, pagesAhead: limits.pagesAhead };
    const plans = new Plans({ jobs: this.jobs, clock, log, planning });
    const context = { jobs: this.jobs, clock, log, plans };
    this.openPlans = new OpenPlans({ ...context, planning }, plans);
    this.dispatcher = new Dispatcher(
      { ...context, bus, users: setup.users, workers: () => this.registry.workers },
      setup.issueTicket,
    );
    const [commit, abort] = [connectors.commit.bind(connectors), connectors.abort.bind(connectors)];
    this.loads = new Loads({ ...context, dispatcher: this.dispatcher, open, bytesFrom, commit, abort }, setup.uniqueId);
    const steps = { submit: this.submit.bind(this), cancel: this.cancel.bind(this), uniqueId: setup.uniqueId };
    this.followers = setup.followers?.({ ...context, ...steps, jobLimits: this.jobLimits }, this.index);
  }

  get parallelism(): number {
    return Math.max(this.registry.slots || PARALLELISM_FROM_ZERO, MIN_PARALLELISM);
  }

  /**
   * The same request id gives the same job. But a request that failed in planning is run afresh, and so is a load that
   * failed and cleaned up.
   */
  async submit(submission: Submission, signal: AbortSignal): Promise<JobRecord> {
    const { requestId } = submission;
    const id = requestId === undefined ? this.setup.uniqueId() : jobIdOf(requestId, submission.request.user);
    const requestHash = hashOf(submission);
    // Also for a new id: with NATS down, this fails before the time for planning is spent.
    const known = await this.settleKept(await this.jobs.find(id), submission, signal);
    const isNew = known === undefined || known.ended?.reason === "aborted";
    let job = isNew ? await this.recordingFailure(submission, () => this.planJob(id, submission, signal), id) : known;
    if (job.requestHash !== requestHash) {
      throw new TrawlError(
        "INVALID_REQUEST",
        `The request id was already used for another request, job ${id}. Choose a new id.`,
      );
    }
    if (job.plan.log?.arranged && !job.ended) job = await this.openPlans.arrange(job, submission.request, signal);
    const isStuck = job.load?.phase === "stuck";
    if (isStuck) job = await this.jobs.update(id, (latest) => unstuck(latest, submission.request.patienceMs));
    if (job.load !== undefined && (isStuck || job.streams[0].epoch === 0)) this.loads.adopt(job);
    return job;
  }

  /** Runs a step of planning. If it fails, the request leaves the record of a failed job. */
  async recordingFailure<Result>(submission: Submission, plan: () => Promise<Result>, id?: string): Promise<Result> {
    const { clock, log, uniqueId } = this.setup;
    const createdAt = clock.now();
    try {
      return await plan();
    } catch (thrown) {
      const error = redactError(thrown, submission.request.options).toData();
      // The store is then out of reach, and may even hold the job.
      if (error.code === "CLUSTER_UNAVAILABLE") throw thrown;
      const identity = { id: id ?? uniqueId(), createdAt, planName: planName(createdAt, uniqueId()) };
      const job = unplannedJob(identity, submission, error, clock.now());
      log.info({ job: job.id, user: job.user, source: job.source, error }, "planning failed");
      await this.jobs
        .insert(job)
        .catch((cause) => log.warn({ job: job.id, error: messageOf(cause) }, "could not save the job's record"));
      throw thrown;
    }
  }

  /** For a step of planning that starts no job, and so leaves a record only if it fails. */
  async inspect<Result>(request: ScanRequest, step: (request: ScanRequest) => Promise<Result>): Promise<Result> {
    try {
      return await step(request);
    } catch (error) {
      if (TrawlError.from(error).code === "CANCELLED") throw error;
      return this.recordingFailure({ request, streams: 1, readOnce: false }, () => Promise.reject(error));
    }
  }

  /** Throws NOT_FOUND unless the job is the caller's to use. */
  async jobOf(caller: Caller, id: string): Promise<JobRecord> {
    return ownJob(caller, await this.jobs.get(id));
  }

  async cancel(id: string): Promise<JobRecord> {
    const { bus, clock, log } = this.setup;
    const job = await this.jobs.end(id, (latest) => {
      if (latest.follower) return stopped(latest, JOB_CANCELLED, clock.now());
      return latest.load ? cancelling(latest, JOB_CANCELLED) : cancelled(latest, clock.now());
    });
    if (job.follower) await this.followers?.cleanUp(job);
    if (job.ended?.reason !== "cancelled" && job.load?.phase !== "aborting") return job;
    log.info({ job: id }, "job cancelled");
    bus.publish("cancelled", { job: id });
    if (job.ended) await this.jobs.plans.remove(job);
    if (job.load?.isDiscarded) this.loads.adopt(job);
    return job;
  }

  /** Lets the job's tickets last as if it had been submitted now, up to the limit. */
  renew(id: string): Promise<JobRecord> {
    const { clock, limits } = this.setup;
    const until = ({ createdAt }: JobRecord): number =>
      Math.min(clock.now() + limits.ticketMs, createdAt + limits.maxTicketMs);
    return this.jobs.update(id, (job) => renewed(job, until(job), clock.now()));
  }

  close(): void {
    for (const part of [
      this.followers,
      this.registry,
      this.index,
      this.loads,
      this.openPlans,
      this.dispatcher,
      this.holds,
    ])
      part?.close();
  }

  private settleKept(
    known: JobRecord | undefined,
    submission: Submission,
    signal: AbortSignal,
  ): ReturnType<typeof settleKept> {
    const { clock, connectors } = this.setup;
    const { request, into } = submission;
    if (known === undefined || into === undefined) return Promise.resolve(known);
    const context = { jobs: this.jobs, clock, planRest: connectors.planRest, loads: this.loads };
    const plan = (parallelism: number): Promise<LoadPlan> =>
      connectors.planLoad({ scan: request, ...into }, this.loadOrder(known.id, submission, parallelism), signal);
    return settleKept(context, known, {
      requestHash: hashOf(submission),
      patienceMs: request.patienceMs,
      signal,
      plan,
    });
  }

  private async planJob(id: string, submission: Submission, signal: AbortSignal): Promise<JobRecord> {
    const { connectors, limits } = this.setup;
    const { request, into } = submission;
    const streamCount = streamCountOf(submission);
    if (streamCount > MAX_STREAMS)
      throw new TrawlError("LIMIT_EXCEEDED", `A job can have at most ${MAX_STREAMS} streams.`);
    const { workers } = this.registry;
    if (workers.length > 0 && !workers.some((worker) => canRun(worker, { protocol: PROTOCOL })))
      throw new TrawlError("UNSUPPORTED", describeOldWorkers(workers));
    return this.jobLimits.admit(id, submission.isOfFollower ? undefined : request.user, async () => {
      const parallelism = Math.max(this.parallelism, streamCount);
      const plan = await (into === undefined
        ? (submission.plan ?? connectors.planScan(request, parallelism, streamCount, signal))
        : connectors.planLoad({ scan: request, ...into }, this.loadOrder(id, submission, parallelism), signal));
      checkUnitCount(plan.units.length, limits.units);
      return this.storeJob(id, submission, plan, parallelism);
    });
  }

  /** A target knows a request id whoever sends it, so a load that is repeated under another token writes nothing twice. */
  private loadOrder(id: string, { requestId }: Submission, parallelism: number): LoadOrder {
    return { job: requestId === undefined ? id : jobIdOf(requestId), run: this.setup.uniqueId(), parallelism };
  }

  private async storeJob(id: string, submission: Submission, plan: LoadPlan, parallelism: number): Promise<JobRecord> {
    const { clock, limits, log, uniqueId } = this.setup;
    const now = clock.now();
    // The job must still be there when a patient reader comes back from an outage.
    const leaseMs = Math.max(limits.abandonMs, submission.request.patienceMs ?? 0);
    const readOnceLeaseMs = submission.readOnce ? leaseMs : undefined;
    const times = { createdAt: now, expiresAt: now + (readOnceLeaseMs ?? limits.ticketMs), readOnceLeaseMs };
    const keepsMs = submission.requestId === undefined ? 0 : Math.min(plan.keepsMs ?? 0, limits.keepUnitsMs ?? 0);
    const keeps = keepsMs > 0 ? { ms: keepsMs, parallelism } : undefined;
    const { record, head, firstPage } = newJob(
      { id, planName: planName(now, uniqueId()), keeps, ...times },
      submission,
      plan,
    );
    const draft = (plan.committed && committed(record, plan.committed, record.streams[0].progress, now)) ?? record;
    const job = await this.jobs.create(draft, head, firstPage);
    void this.index.reserveRoom();
    await this.index.displaceUnread();
    const { user, source, summary } = job;
    log.info({ job: id, user, source, version: summary.version, units: plan.units.length }, "job planned");
    if (firstPage !== undefined && job.plan.name === record.plan.name) this.openPlans.begin(job);
    return job;
  }
}
