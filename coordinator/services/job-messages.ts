// A job's record as clients see it.

import type { Timestamp } from "../../proto/generated/google/protobuf/Timestamp.ts";
import type { Job } from "../../proto/generated/trawl/v1/Job.ts";
import type { Unit } from "../../proto/generated/trawl/v1/Unit.ts";
import { summaryMessage } from "../../shared/grpc/summary-message.ts";
import { sealTicket } from "../../shared/grpc/tickets.ts";
import type { AttemptRecord } from "../../shared/jobs/attempt-record.ts";
import { lagSecondsOf } from "../../shared/jobs/follower-record.ts";
import {
  errorOf,
  finishedAtOf,
  isPlanning,
  JOB_STATUSES,
  type JobRecord,
  type JobStatus,
  progressOf,
  statusOf,
  unitCountOf,
} from "../../shared/jobs/job-record.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import type { Sealer } from "../../shared/runtime/sealing.ts";
import { loadStatusOf } from "../loads/load-status.ts";

export function timestampOf(ms: number): Timestamp {
  return { seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 };
}

export function statusOfState(state: string | number): JobStatus {
  const status = JOB_STATUSES.find((name) => state === `JOB_STATE_${name.toUpperCase()}`);
  if (status === undefined) throw invalidRequest(`No job has the state ${state}.`);
  return status;
}

export function jobMessage(job: JobRecord): Job {
  const { receipt } = loadStatusOf(job);
  const finishedAt = finishedAtOf(job);
  const progress = progressOf(job);
  return {
    id: job.id,
    state: `JOB_STATE_${statusOf(job).toUpperCase() as Uppercase<JobStatus>}`,
    user: job.user,
    source: job.source,
    query: job.query,
    tables: job.tables && [...job.tables],
    selection: job.selection && { ...job.selection, columns: [...job.selection.columns] },
    target: (job.load ?? job.follower)?.target,
    follower: followerMessage(job),
    receipt: receipt && JSON.stringify(receipt),
    plan: summaryMessage(job.summary),
    // The record learns of planned pages once a second, so a job that ends early can be ahead of it.
    units: Math.max(unitCountOf(job), progress.units),
    planning: isPlanning(job),
    progress,
    error: errorOf(job),
    createdAt: timestampOf(job.createdAt),
    finishedAt: finishedAt === undefined ? undefined : timestampOf(finishedAt),
    expiresAt: job.follower && !job.ended ? undefined : timestampOf(job.ended?.at ?? job.expiresAt),
  };
}

function followerMessage({ follower, ended }: JobRecord): Job["follower"] {
  if (follower === undefined) return undefined;
  const { state, position, reportCount } = follower;
  const reports = follower.reports.map((report) => JSON.stringify(report));
  return { state, position, lagSeconds: ended ? undefined : lagSecondsOf(follower, Date.now()), reports, reportCount };
}

export function unitMessages(job: JobRecord, attempts: readonly AttemptRecord[]): Unit[] {
  // A new reading of a ticket starts from the beginning; one of any other job goes on where the last one was.
  const startsAfresh = job.readOnceLeaseMs === undefined && job.load === undefined;
  const byUnit = (a: AttemptRecord, b: AttemptRecord): number =>
    a.stream - b.stream || (startsAfresh ? a.epoch - b.epoch : 0) || a.unit - b.unit;
  const groups: AttemptRecord[][] = [];
  for (const attempt of attempts.toSorted((a, b) => byUnit(a, b) || a.start - b.start)) {
    const last = groups.at(-1);
    if (last !== undefined && byUnit(last[0], attempt) === 0) last.push(attempt);
    else groups.push([attempt]);
  }
  return groups.map((group) => ({
    stream: group[0].stream,
    unit: group[0].unit,
    rows: group.reduce((sum, { rows }) => sum + rows, 0),
    bytes: group.reduce((sum, { bytes }) => sum + bytes, 0),
    attempts: group.map(({ worker, outcome, start, end, rows, bytes, straggler, error }) => {
      const durationMs = Math.max(0, end - start);
      return { worker, outcome, startedAt: timestampOf(start), durationMs, rows, bytes, straggler, error };
    }),
  }));
}

export function streamTickets(sealer: Sealer, { id, createdAt, user, streams }: JobRecord): Uint8Array[] {
  return streams.map((_, stream) => sealTicket(sealer, { v: 1, kind: "stream", job: id, stream, createdAt, user }));
}
