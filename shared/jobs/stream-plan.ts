import type { Cancel } from "../runtime/clock.ts";
import { type ErrorData, TrawlError } from "../runtime/errors.ts";
import type { JobRecord } from "./job-record.ts";
import type { PlanOutline, PlanSummary } from "./plan.ts";
import { type PlanFollower, PlanLog, type PlanLogContext } from "./plan-log.ts";
import type { JobSpec } from "./spec.ts";

/** What every reading of a job takes from its record. */
export type JobTerms = Pick<JobRecord, "user" | "protocol" | "patienceMs">;

export function termsOf({ user, protocol, patienceMs }: JobTerms): JobTerms {
  return { user, protocol, patienceMs };
}

/** The units of one stream of a job, numbered from 0. */
export interface StreamPlan extends JobTerms {
  readonly spec: JobSpec;
  readonly outline: PlanOutline;
  /** Why planning has failed, if it has. */
  readonly error?: ErrorData;
  /** What planning is waiting for, if anything. */
  readonly outage?: ErrorData;
  /** Waits for a unit that is not yet planned. Undefined past the last one. */
  unit(index: number, signal: AbortSignal): Promise<unknown>;
  /** Keeps a plan growing for as long as the follower needs it. Call `grow` whenever its numbers have changed. */
  follow?(follower: PlanFollower): Cancel;
  grow?(): void;
}

export function finishedPlan(
  spec: JobSpec,
  summary: PlanSummary,
  unitCount: number,
  unitAt: (index: number) => unknown,
): StreamPlan {
  const outline = { ...summary, unitCount, planning: false };
  return { spec, outline, unit: async (index) => (index < unitCount ? unitAt(index) : undefined) };
}

/** Opens stored plans. The readings of one job in this process share its log. */
export class Plans {
  private readonly logs = new Map<string, PlanLog>();

  constructor(private readonly context: PlanLogContext) {}

  async stream(job: JobRecord, stream: number): Promise<StreamPlan> {
    return Object.assign(await this.open(job, stream), termsOf(job));
  }

  private async open(job: JobRecord, stream: number): Promise<StreamPlan> {
    const { plans } = this.context.jobs;
    if (job.plan.log === undefined) {
      const { spec, streams } = await plans.head(job);
      return finishedPlan(spec, job.summary, streams[stream].length, (index) => streams[stream][index]);
    }
    if (job.plan.log.onDemand && this.context.planning === undefined) {
      throw new TrawlError("INVALID_REQUEST", `Job ${job.id} is planned as it is read. Read it through a coordinator.`);
    }
    const log = await this.log(job);
    if (!job.plan.log.arranged) return growingPlan(log, job.summary.version);
    const order = (await plans.order(job))?.[stream];
    if (order === undefined) throw new TrawlError("INVALID_REQUEST", `Job ${job.id} is still being planned.`);
    const unitAt = async (index: number): Promise<unknown> => (await log.unit(order[index])).unit;
    return finishedPlan(log.spec, job.summary, order.length, unitAt);
  }

  async log(job: JobRecord): Promise<PlanLog> {
    const { name } = job.plan;
    const isCurrent = (log?: PlanLog): log is PlanLog =>
      log !== undefined && log.tip.pages >= (job.plan.log?.pages ?? 0);
    const known = this.logs.get(name);
    if (isCurrent(known) || (known !== undefined && !job.plan.log?.arranged)) return known;
    const opened = await PlanLog.open(this.context, job);
    const meanwhile = this.logs.get(name);
    if (isCurrent(meanwhile)) return meanwhile;
    for (const [other, log] of this.logs) if (log.isIdle) this.logs.delete(other);
    this.logs.set(name, opened);
    return opened;
  }
}

function growingPlan(log: PlanLog, version: string): StreamPlan {
  return {
    spec: log.spec,
    get outline() {
      const { totals, rest, error } = log.tip;
      const { units: unitCount, counts, warnings } = totals;
      // A plan that has failed must never pass for a finished one.
      return { version, counts, warnings, unitCount, planning: rest !== undefined || error !== undefined };
    },
    get error() {
      return log.tip.error;
    },
    get outage() {
      return log.outage?.toData();
    },
    async unit(index, signal) {
      await log.reach(index, signal);
      return index < log.tip.totals.units ? (await log.unit(index)).unit : undefined;
    },
    follow: (follower) => log.follow(follower),
    grow: () => log.grow(),
  };
}
