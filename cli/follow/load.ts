// `trawl load --follow`: as a job of the cluster if one is named, and otherwise in this process.
import type { Job } from "../../client/remote.ts";
import { DEFAULT_POLL_MS } from "../../coordinator/followers/follow.ts";
import { followInto, type Loader } from "../../coordinator/followers/follow-into.ts";
import { isOutOfReach } from "../../coordinator/followers/state-folder.ts";
import type { Facts } from "../../shared/jobs/plan.ts";
import type { LoadRequest } from "../../shared/jobs/request.ts";
import { invalidRequest, messageOf } from "../../shared/runtime/errors.ts";
import { clusterOf } from "../cluster-flags.ts";
import { waitTeller } from "../report/wait-teller.ts";
import type { RequestFlags } from "../request-flags.ts";
import { printLines, tell, warn } from "../terminal.ts";
import type { FollowFlags } from "./flags.ts";
import { followerEngineOf, followingOf, inspectorOf } from "./here.ts";

type Flags = RequestFlags & FollowFlags & { detach?: boolean };

const print = (facts: Facts): Promise<void> => printLines([JSON.stringify(facts)]);

export async function followIntoTarget(request: LoadRequest, flags: Flags, signal: AbortSignal): Promise<void> {
  const { state, detach, coordinator } = flags;
  if (state === undefined) throw invalidRequest("A load with --follow needs --state, a folder for its position.");
  if (detach && !coordinator)
    throw invalidRequest("--detach leaves the follower to a cluster. Name one with --coordinator.");
  try {
    if (coordinator) return await followOnCluster(request, { ...flags, state }, signal);
  } catch (error) {
    if (detach || !isOutOfReach(error)) throw error;
    warn(`${messageOf(error)} So this command keeps the position, and the follower ends with it.`);
  }
  // Upkeep has threads of its own, so that no interval waits for it.
  const [engine, keeper] = [await followerEngineOf(flags), await followerEngineOf(flags)];
  const loader: Loader = {
    ...inspectorOf(engine),
    load: (interval, control) => engine.load(interval, control),
    maintain: (upkeep, ended) => keeper.load(upkeep, { signal: ended }),
  };
  await followInto(request, loader, { ...followingOf(flags, signal), onReport: print });
}

/** Ctrl-C and SIGTERM cancel the follower, as they do a load. A terminal that closes leaves it running. */
async function followOnCluster(
  request: LoadRequest,
  flags: Flags & { state: string },
  signal: AbortSignal,
): Promise<void> {
  const { state, poll: pollMs = DEFAULT_POLL_MS } = flags;
  const { startFollower, watchFollower } = await import("../../client/remote-follower.ts");
  const cluster = await clusterOf(flags);
  let hasHungUp = false;
  process.once("SIGHUP", () => {
    hasHungUp = true;
  });
  // A call that was given up could start a follower that nobody knows of.
  const uninterrupted = new AbortController().signal;
  const job: Job = await startFollower(cluster, { ...request, state, pollMs }, uninterrupted);
  if (flags.detach) return print({ job: job.id });
  tell(`Following as job ${job.id}. Ctrl-C cancels it; it goes on if this command ends in any other way.`);
  const listeners = { signal, onReport: print, onWarning: warn, onWait: waitTeller(tell) };
  await watchFollower(cluster, job, request.scan.patienceMs, listeners);
  if (hasHungUp) return;
  await cluster
    .cancel(job.id, uninterrupted)
    .catch((error) => warn(`${messageOf(error)} The follower may still run: use "trawl cancel ${job.id}".`));
}
