// A follower commits too often to leave a record of each load. It leaves the number of its last interval instead.
import { createHash } from "node:crypto";
import { invalidRequest } from "../../../../shared/runtime/errors.ts";
import { baseName, joinUri } from "../../../../shared/storage/uri.ts";
import { START_AFRESH } from "../../../changes.ts";
import type { TableHome } from "../../metadata/branch.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import type { WritableHome, WriteSpec } from "../spec.ts";

const FOLDERS = ["_trawl", "v1", "followers"];

type Interval = NonNullable<WriteSpec["interval"]>;

/** An empty file named `FOLLOWER-INTERVAL-SNAPSHOT`. The highest counts, so one that is written late does no harm. */
interface Mark {
  readonly uri: string;
  readonly number: number;
  readonly snapshotId: number;
}

export async function markInterval(home: WritableHome, interval: Interval, snapshotId: number): Promise<void> {
  const name = `${prefixOf(interval)}${interval.number}-${snapshotId}`;
  await home.storage.put(joinUri(home.root, ...FOLDERS, name), new Uint8Array(0));
  for (const { uri, number } of await marksOf(home, interval)) {
    if (number < interval.number) await home.storage.remove(uri);
  }
}

/** One that shows that this interval has been loaded. With `latest`, a mark whose commit was rolled back does not count. */
export async function findMark(home: TableHome, interval?: Interval, latest?: Snapshot): Promise<Mark | undefined> {
  if (interval === undefined) return undefined;
  const marks = await marksOf(home, interval);
  return marks.find(({ number, snapshotId }) => number >= interval.number && snapshotId <= (latest?.id ?? snapshotId));
}

/** A first interval always commits. Later ones bring only changes, so they cannot mend a table that has lost earlier ones. */
export async function checkHasEarlierIntervals(home: TableHome, interval: Interval, latest?: Snapshot): Promise<void> {
  if (interval.number <= 1) return;
  const isUndone = ({ number, snapshotId }: Mark): boolean =>
    number < interval.number && snapshotId > (latest?.id ?? 0);
  if (latest !== undefined && !(await marksOf(home, interval)).some(isUndone)) return;
  const what = latest === undefined ? "removed or made anew" : "rolled back";
  throw invalidRequest(
    `${home.root} was ${what} since this follower loaded it, so it lacks earlier rows. ${START_AFRESH}`,
  );
}

async function marksOf({ root, storage }: TableHome, interval: Interval): Promise<Mark[]> {
  const { files } = await storage.list(joinUri(root, ...FOLDERS), { namePrefix: prefixOf(interval) });
  return files.map(({ uri }) => {
    const [, number, snapshotId] = baseName(uri).split("-").map(Number);
    return { uri, number, snapshotId };
  });
}

function prefixOf({ follower }: Interval): string {
  return `${createHash("sha256").update(follower).digest("hex").slice(0, 20)}-`;
}
