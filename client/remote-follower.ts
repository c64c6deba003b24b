// Starts a follower on a cluster, and passes on what it reports.
import { withProbe } from "../coordinator/followers/state-folder.ts";
import { decodeProgress } from "../shared/grpc/link-messages.ts";
import type { Facts } from "../shared/jobs/plan.ts";
import type { FollowRequest } from "../shared/jobs/request.ts";
import { sleep, systemClock } from "../shared/runtime/clock.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import type { Wait } from "../shared/runtime/patience.ts";
import { openWritableStorage } from "../shared/storage/open-storage.ts";
import { isS3, resolveLocation } from "../shared/storage/uri.ts";
import type { Job, RemoteEngine } from "./remote.ts";

const POLL_MS = 100;

export interface FollowerListeners {
  readonly signal: AbortSignal;
  onReport(report: Facts): Promise<void>;
  onWarning(warning: string): void;
  onWait(wait: Wait | undefined): void;
}

/** A local folder is the cluster's too only if the coordinator finds a file that this client puts there. */
export async function startFollower(cluster: RemoteEngine, request: FollowRequest, signal: AbortSignal): Promise<Job> {
  const uri = request.state.startsWith("catalog:") ? undefined : resolveLocation(request.state, {}).uri;
  if (uri === undefined || isS3(uri)) return cluster.follow(request, undefined, signal);
  const folder = { uri, storage: openWritableStorage({ options: {}, signal }) };
  return withProbe(folder, (probe) => cluster.follow(request, probe, signal));
}

/** It returns when the signal aborts, and leaves the follower running. It throws if the follower ends. */
export async function watchFollower(
  cluster: RemoteEngine,
  started: Job,
  patienceMs: number | undefined,
  { signal, onReport, onWarning, onWait }: FollowerListeners,
): Promise<void> {
  const warned = new Set<string>();
  // A client that joins a running follower begins with its latest report.
  let told = Math.max((started.follower?.reportCount ?? 0) - 1, 0);
  for (let job: Job | undefined = started; job !== undefined; ) {
    const { reports = [], reportCount = 0 } = job.follower ?? {};
    for (const warning of job.plan?.warnings ?? []) if (warned.size < warned.add(warning).size) onWarning(warning);
    for (const report of reports.slice(Math.max(reports.length - (reportCount - told), 0)))
      await onReport(JSON.parse(report));
    told = reportCount;
    if (job.error !== null) throw TrawlError.fromData(job.error);
    onWait(decodeProgress(job.progress).waiting);
    await sleep(systemClock, POLL_MS, signal);
    job = await cluster.job(started.id, signal, { patienceMs, onWait }).catch(({ code, message }: TrawlError) => {
      if (signal.aborted) return undefined;
      throw new TrawlError(code, `${message} Follower ${started.id} may still run: see "trawl jobs ${started.id}".`);
    });
    if (signal.aborted) return;
  }
}
