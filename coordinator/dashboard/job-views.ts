// A job's record as the page shows it. The record holds no credentials, and nothing here reads the job's plan.
import { CONNECTORS, kindOf } from "../../connectors/registry.ts";
import { lagSecondsOf } from "../../shared/jobs/follower-record.ts";
import {
  errorOf,
  finishedAtOf,
  isPlanning,
  isUnfinished,
  isUnplanned,
  type JobRecord,
  outlineOf,
  progressOf,
  seenAtOf,
  statusOf,
} from "../../shared/jobs/job-record.ts";
import { withScans } from "../../shared/reader/scans-progress.ts";
import { loadStatusOf } from "../loads/load-status.ts";
import type { JobDetail, JobView } from "./views.ts";

export function viewOf(job: JobRecord, now: number): JobView {
  const { id, user, source, query, load, follower, createdAt } = job;
  const { progress, unitCount } = withScans(outlineOf(job), progressOf(job));
  return {
    id,
    kind: (follower && "follower") ?? (load && "load") ?? (query === undefined ? "scan" : "query"),
    status: statusOf(job),
    user,
    source,
    target: (load ?? follower)?.target,
    // The record learns of planned pages once a second, so a job that ends early can be ahead of it.
    units: Math.max(unitCount, progress.units),
    planning: isPlanning(job),
    progress,
    error: errorOf(job)?.message,
    reader: missingReaderOf(job),
    lagSeconds: follower && isUnfinished(job) ? lagSecondsOf(follower, now) : undefined,
    createdAt,
    seenAt: seenAtOf(job),
    finishedAt: finishedAtOf(job),
  };
}

export function detailOf(job: JobRecord, now: number): JobDetail {
  const { query, tables, selection, expiresAt, summary, streams, load, follower } = job;
  return {
    ...viewOf(job, now),
    query,
    tables,
    selection,
    expiresAt,
    version: summary.version,
    warnings: summary.warnings,
    counts: summary.counts,
    streams: streams.length,
    streamsRead: streams.filter(({ delivered }) => delivered).length,
    errorCode: errorOf(job)?.code,
    failedInPlanning: isUnplanned(job),
    canCancel: load ? job.ended === undefined && ["writing", "kept"].includes(load.phase) : isUnfinished(job),
    load: load && {
      phase: load.phase,
      receipt: loadStatusOf(job).receipt,
      afterFailure: CONNECTORS.get(load.connector ?? kindOf(load.target))?.afterFailedLoad,
    },
    follower: follower && {
      state: follower.state,
      position: follower.position,
      load: isUnfinished(job) ? follower.load : undefined,
      lastReport: follower.reports.at(-1),
    },
  };
}

function missingReaderOf(job: JobRecord): JobView["reader"] {
  if (job.load || job.follower || !["pending", "expired"].includes(statusOf(job))) return undefined;
  return job.streams.some(({ epoch, delivered }) => epoch > 0 && !delivered) ? "gone" : "never came";
}
