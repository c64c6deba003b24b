// What the coordinator tells the page. Both come from one build, so this is no stable interface.

import type { Presence } from "../../shared/dispatch/bus.ts";
import type { AttemptRecord } from "../../shared/jobs/attempt-record.ts";
import type { JobRecord, JobStatus, LoadRecord } from "../../shared/jobs/job-record.ts";
import type { Facts } from "../../shared/jobs/plan.ts";
import type { Progress } from "../../shared/reader/link.ts";
import type { Pace } from "../scheduling/known-job.ts";

/** A line in the list of jobs. */
export interface JobView {
  readonly id: string;
  readonly kind: "scan" | "query" | "load" | "follower";
  readonly status: JobStatus;
  readonly user?: string;
  readonly source: string;
  readonly target?: string;
  readonly units: number;
  /** More units may follow. */
  readonly planning: boolean;
  readonly progress: Progress;
  readonly error?: string;
  /** Only if the job waits for a reader, or expired while it did. */
  readonly reader?: "never came" | "gone";
  /** Only of a running follower that has made its first copy. */
  readonly lagSeconds?: number;
  readonly createdAt: number;
  /** When `progress` was saved. */
  readonly seenAt: number;
  readonly finishedAt?: number;
}

/** A job on its own screen. */
export interface JobDetail extends JobView, Pick<JobRecord, "query" | "tables" | "selection" | "expiresAt"> {
  readonly version: string;
  readonly warnings: readonly string[];
  readonly streams: number;
  readonly streamsRead: number;
  readonly errorCode?: string;
  readonly failedInPlanning: boolean;
  readonly canCancel: boolean;
  /** What planning saw and pruned. */
  readonly counts: Readonly<Record<string, number>>;
  readonly load?: {
    readonly phase: LoadRecord["phase"];
    readonly receipt?: Facts;
    /** Only for a target in which a failed load can leave rows. */
    readonly afterFailure?: string;
  };
  readonly follower?: {
    readonly state: string;
    readonly position?: string;
    readonly load?: string;
    readonly lastReport?: Facts;
  };
}

/** How a client reaches this coordinator. */
export interface Entrance {
  /** Absent if it listens on every interface. */
  readonly host?: string;
  readonly port: number;
  readonly hasTls: boolean;
  readonly needsToken: boolean;
}

export interface JobList {
  readonly jobs: readonly JobView[];
  /** A job that the page asked to keep, though it is no longer among `jobs`. */
  readonly held?: JobView;
  readonly total: number;
  readonly skipped: number;
  readonly nextPage?: string;
  readonly previousPage?: string;
}

export interface WorkerView extends Presence {
  readonly version: string;
  /** It cannot run the jobs that this coordinator plans. */
  readonly isTooOld: boolean;
}

/** All that is about jobs covers only the caller's, unless the caller is an administrator. */
export interface Overview {
  readonly now: number;
  readonly user?: string;
  readonly isAdmin: boolean;
  readonly entrance: Entrance;
  /** The coordinator's. */
  readonly version: string;
  readonly workers: readonly WorkerView[];
  readonly counts: Readonly<Record<JobStatus, number>>;
  readonly running: readonly Pace[];
  /** Absent while the coordinator has lost NATS, where the jobs are. */
  readonly list?: JobList;
}

/** A line of a job's feed. Each round is the attempts that have ended since the last one, and then the state. */
export type FeedLine = { readonly ended: readonly AttemptRecord[] } | JobState;

export interface JobState {
  readonly now: number;
  readonly job: JobDetail;
  readonly workers: readonly Presence[];
  readonly open: readonly AttemptRecord[];
  readonly omitted: number;
}
