// On S3, Java checks that snapshot-N is absent and then writes it with no condition, over any that came in between.

import { mapAhead } from "../../../../shared/runtime/concurrency.ts";
import { invalidRequest } from "../../../../shared/runtime/errors.ts";
import { REQUESTS_AT_ONCE } from "../../../../shared/runtime/for-all.ts";
import { choiceOption, type Options } from "../../../../shared/runtime/options.ts";
import { isS3 } from "../../../../shared/storage/uri.ts";
import type { Branch } from "../../metadata/branch.ts";
import { formatMillis, type Snapshot } from "../../metadata/snapshot.ts";
import { OTHER_WRITERS } from "../options.ts";
import type { WriteSpec } from "../spec.ts";
import { idsNewestFirst, isOurs } from "./history.ts";

/** More than a day, since a nightly job is about to commit just when its last commit is a day old. */
const RECENT_HOURS = 36;
/** A snapshot's property, which spares a follower reading thousands of its own snapshots for every interval. */
export const ALONE_SINCE = "trawl-alone-since";
const RISK = "On S3 such a writer can overwrite trawl's commit, and the loaded rows would be lost.";

export async function checkNoRecentWriter(
  branch: Branch,
  latest: Snapshot | undefined,
  request: Options,
): Promise<void> {
  if (choiceOption(request, OTHER_WRITERS, ["stopped"]) !== undefined) return;
  const theirs = await otherCommit(branch, latest, 0, Date.now() - RECENT_HOURS * 3_600_000);
  if (theirs === undefined) return;
  throw invalidRequest(
    `Another writer committed to ${branch} in the last ${RECENT_HOURS} hours: ${describe(theirs)}. ${RISK} ` +
      `Stop that writer, then add -t ${OTHER_WRITERS}=stopped.`,
  );
}

/** A writer that committed during the load has not stopped, whatever the request says. */
export async function checkNoWriterSincePlan(
  branch: Branch,
  latest: Snapshot | undefined,
  { plannedAt }: WriteSpec,
): Promise<void> {
  const theirs = await otherCommit(branch, latest, plannedAt, 0);
  if (theirs === undefined) return;
  throw invalidRequest(
    `Another writer committed to ${branch} during the load: ${describe(theirs)}. ${RISK} ` +
      `Nothing was loaded. Stop that writer, then load again with -t ${OTHER_WRITERS}=stopped.`,
  );
}

/** The id from which all snapshots up to this one are known to be trawl's. It may be that of the next. */
export function aloneSince(snapshot: Snapshot | undefined): number {
  if (snapshot === undefined) return 1;
  return isOurs(snapshot) ? Number(snapshot.properties[ALONE_SINCE] ?? snapshot.id) : snapshot.id + 1;
}

async function otherCommit(
  branch: Branch,
  latest: Snapshot | undefined,
  afterId: number,
  sinceMillis: number,
): Promise<Snapshot | undefined> {
  if (!isS3(branch.home.root) || latest === undefined) return undefined;
  const ids = idsNewestFirst({ id: aloneSince(latest) - 1 }, afterId);
  const snapshots = mapAhead(ids, REQUESTS_AT_ONCE, (id) => branch.findSnapshot(id));
  for await (const snapshot of snapshots) {
    if (snapshot === undefined || snapshot.timeMillis < sinceMillis) break;
    if (!isOurs(snapshot)) return snapshot;
  }
  return undefined;
}

function describe({ id, timeMillis, commitUser }: Snapshot): string {
  return `snapshot ${id} at ${formatMillis(timeMillis)}, by ${JSON.stringify(commitUser ?? "")}`;
}
