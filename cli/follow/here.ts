// What a follower needs to run in this process.
import { embeddedEngine } from "../../client/embedded/engine.ts";
import type { Engine } from "../../client/engine.ts";
import type { Inspector } from "../../coordinator/followers/ends.ts";
import { DEFAULT_POLL_MS, type Following } from "../../coordinator/followers/follow.ts";
import { openStateFolder } from "../../coordinator/followers/state-folder.ts";
import { findFollowedTable } from "../../query/planning.ts";
import { clusterOf } from "../cluster-flags.ts";
import { waitTeller } from "../report/wait-teller.ts";
import type { RequestFlags } from "../request-flags.ts";
import { tell, warn } from "../terminal.ts";
import type { FollowFlags } from "./flags.ts";

export async function followerEngineOf(flags: RequestFlags): Promise<Engine> {
  return flags.coordinator ? clusterOf(flags) : embeddedEngine(flags.threads, true, true);
}

export function inspectorOf(engine: Engine): Inspector {
  return {
    list: (request, signal) => engine.list(request, signal),
    schema: async (request, signal) => (await engine.schema(request, signal)).fields,
    followedTable: (request, signal) => findFollowedTable(request, { signal }),
  };
}

export function followingOf({ state, poll = DEFAULT_POLL_MS }: FollowFlags, signal: AbortSignal): Following {
  return {
    pollMs: poll,
    signal,
    openState: state === undefined ? undefined : (options) => openStateFolder(state, options, {}, signal),
    onWarning: warn,
    onWait: waitTeller(tell),
  };
}
