// Which snapshots are due to expire, by the rules of Java's `ExpireSnapshotsImpl`.
import { forAll } from "../../../../shared/runtime/for-all.ts";
import type { Options } from "../../../../shared/runtime/options.ts";
import { baseName, joinUri } from "../../../../shared/storage/uri.ts";
import type { Branch, TableHome } from "../../metadata/branch.ts";
import { MetadataJson, readTextIfPresent } from "../../metadata/json.ts";
import { timeRetainedMs, upkeepNumber } from "../upkeep-options.ts";

/** With one of these, Java keeps a changelog beyond its snapshot, in a way of its own. */
const OWN_CHANGELOG_LIFE = ["changelog.num-retained.min", "changelog.num-retained.max", "changelog.time-retained"];

/** The id of the oldest snapshot that must stay. */
export async function firstToKeep(branch: Branch, options: Options, earliest: number, latest: number): Promise<number> {
  if (OWN_CHANGELOG_LIFE.some((name) => name in options)) return earliest;
  const end = Math.min(
    latest - upkeepNumber(options, "snapshot.num-retained.min") + 1,
    earliest + upkeepNumber(options, "snapshot.expire.limit"),
  );
  const retainedFrom = Date.now() - timeRetainedMs(options);
  let first = Math.min(end, Math.max(earliest, latest - upkeepNumber(options, "snapshot.num-retained.max") + 1));
  // A snapshot's time runs from when the next one replaced it, since a scan may have begun until then.
  while (first < end && ((await branch.findSnapshot(first + 1))?.timeMillis ?? 0) < retainedFrom) first++;
  return first <= earliest ? earliest : Math.min(first, ...(await consumerPositions(branch.home)));
}

/** The next snapshot that each streaming reader with a `consumer-id` will read. */
async function consumerPositions({ root, storage }: TableHome): Promise<number[]> {
  const { files } = await storage.list(joinUri(root, "consumer"));
  const consumers = files.filter(({ uri }) => baseName(uri).startsWith("consumer-"));
  return forAll(consumers, async ({ uri }) => {
    const text = await readTextIfPresent(storage, uri);
    // One that is being replaced may be absent for a moment, so nothing expires this time.
    return text === undefined ? 0 : MetadataJson.parse(text, uri).number("nextSnapshot");
  });
}
