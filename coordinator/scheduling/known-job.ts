import type { FollowerRecord } from "../../shared/jobs/follower-record.ts";
import {
  awaitsRepeat,
  finishedAtOf,
  isUnfinished,
  isUnplanned,
  isUnread,
  type JobRecord,
  type JobStatus,
  outlineOf,
  progressOf,
  seenAtOf,
  statusOf,
  unitCountOf,
} from "../../shared/jobs/job-record.ts";
import { withScans } from "../../shared/reader/scans-progress.ts";

/** The room that is held for a load's receipts. */
const RESERVED_BYTES = { load: 128 * 1024, unit: 2 * 1024 };

/** How far a running job had come at its last save. */
export interface Pace {
  readonly id: string;
  readonly seenAt: number;
  readonly rows: number;
  readonly bytes: number;
  readonly unitsLeft: number;
  /** An outage holds it up. */
  readonly isWaiting: boolean;
}

/** What a coordinator remembers of each stored job. */
export interface Known {
  readonly id: string;
  readonly user?: string;
  readonly status: JobStatus;
  /** Its source, target and query, in lower case. */
  readonly searchText: string;
  readonly isUnplanned: boolean;
  /** Until it has ended, or if a repeat of its request may take its place. */
  readonly mayChange: boolean;
  readonly createdAt: number;
  /** When it finished, or else when it was submitted. */
  readonly lastEventAt: number;
  /** Only while it runs, and not for a follower. */
  readonly pace?: Pace;
  readonly expiresAt: number;
  readonly endedAt?: number;
  /** When this coordinator last read or wrote the record. */
  readonly notedAt: number;
  readonly planName: string;
  readonly unfinished: boolean;
  /** A load that another coordinator may set going again. */
  readonly awaitsRepeat: boolean;
  /** Only while it waits for a reader. */
  readonly unreadSince?: number;
  readonly reservedBytes: number;
  /** Only of a follower that runs. */
  readonly follower?: Pick<FollowerRecord, "reachedAt" | "load">;
}

function paceOf(job: JobRecord): Pace | undefined {
  // Each interval of a follower is a load, which would otherwise count twice.
  if (job.follower !== undefined) return undefined;
  const { progress, unitCount } = withScans(outlineOf(job), progressOf(job));
  const { rows, bytes, units, waiting } = progress;
  const unitsLeft = Math.max(0, unitCount - units);
  return { id: job.id, seenAt: seenAtOf(job), rows, bytes, unitsLeft, isWaiting: waiting !== undefined };
}

export function knownOf(job: JobRecord, now: number): Known {
  const { createdAt, expiresAt, ended, plan, load, follower } = job;
  const unitsLeft = load?.phase === "writing" ? unitCountOf(job) - progressOf(job).units : undefined;
  return {
    id: job.id,
    user: job.user,
    status: statusOf(job),
    searchText: [job.source, job.query, (load ?? follower)?.target, ...(job.tables ?? [])].join("\n").toLowerCase(),
    isUnplanned: isUnplanned(job),
    mayChange: ended === undefined || ended.reason === "aborted",
    createdAt,
    lastEventAt: finishedAtOf(job) ?? createdAt,
    pace: statusOf(job) === "running" ? paceOf(job) : undefined,
    expiresAt,
    endedAt: ended?.at,
    notedAt: now,
    planName: plan.name,
    unfinished: isUnfinished(job),
    awaitsRepeat: ended === undefined && awaitsRepeat(job),
    unreadSince: isUnread(job) ? seenAtOf(job) : undefined,
    follower: ended ? undefined : follower && { reachedAt: follower.reachedAt, load: follower.load },
    reservedBytes: unitsLeft === undefined ? 0 : RESERVED_BYTES.load + unitsLeft * RESERVED_BYTES.unit,
  };
}

/**
 * The jobs that must go so that only `most` stay, the first to go first. They are the oldest of the users who have most,
 * so that one user's flood costs the others nothing.
 */
export function excessOf(jobs: readonly Known[], most: number, timeOf: (known: Known) => number): Known[] {
  if (jobs.length <= most) return [];
  const counts = new Map<string | undefined, number>();
  const ranked = jobs
    .toSorted((a, b) => timeOf(b) - timeOf(a))
    .map((known) => {
      const rank = (counts.get(known.user) ?? 0) + 1;
      counts.set(known.user, rank);
      return { known, rank };
    });
  ranked.sort((a, b) => a.rank - b.rank);
  return ranked
    .slice(most)
    .reverse()
    .map(({ known }) => known);
}
