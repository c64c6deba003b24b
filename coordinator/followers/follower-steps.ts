// The steps of a follower's record, as pure functions. Undefined means that nothing is to be written.
import type { FollowerRecord } from "../../shared/jobs/follower-record.ts";
import { type JobRecord, newStream, withStream } from "../../shared/jobs/job-record.ts";
import { NO_TOTALS } from "../../shared/jobs/plan-totals.ts";
import type { FollowRequest } from "../../shared/jobs/request.ts";
import type { ErrorData } from "../../shared/runtime/errors.ts";
import { shownNames, shownRequest } from "../planning/shown-request.ts";

/** What the coordinator that runs a follower knows of it. */
export interface FollowerStatus extends Pick<JobRecord["streams"][number], "progress"> {
  readonly follower: FollowerRecord;
  readonly warnings: readonly string[];
}

export function newFollower(id: string, planName: string, request: FollowRequest, now: number): JobRecord {
  const [target, state] = [request.target, request.state].map((name) => shownNames([name]));
  return {
    // An older release would take it for a scan.
    v: 3,
    id,
    requestHash: id,
    ...shownRequest(request.scan),
    summary: { version: "changes", counts: {}, warnings: [] },
    plan: { name: planName, chunks: 0 },
    patienceMs: request.scan.patienceMs,
    createdAt: now,
    expiresAt: now,
    streams: [{ ...newStream(NO_TOTALS), state: "running" }],
    follower: { target, state, reportCount: 0, reports: [] },
  };
}

/** Only from the owner that was seen to be silent, so that of two coordinators that notice, one takes over. */
export function adopted(job: JobRecord, seen: JobRecord, owner: string, now: number): JobRecord | undefined {
  const { epoch, progress } = job.streams[0];
  if (job.ended || job.plan.name !== seen.plan.name || epoch !== seen.streams[0].epoch) return undefined;
  const taken = withStream(job, 0, now, { epoch: epoch + 1, progress: { ...progress, waiting: undefined } });
  return { ...taken, follower: { ...(job.follower as FollowerRecord), owner } };
}

export function withStatus(job: JobRecord, { follower, progress, warnings }: FollowerStatus, now: number): JobRecord {
  const next = withStream(job, 0, now, { progress, units: progress.units });
  return { ...next, follower, summary: { ...job.summary, warnings } };
}

/** A follower ends only by a failure or a cancel, and the same request then starts another in its place. */
export function stopped(job: JobRecord, error: ErrorData, now: number): JobRecord | undefined {
  if (job.ended) return undefined;
  return { ...withStream(job, 0, now, { state: "failed", error }), ended: { at: now, reason: "aborted" } };
}
