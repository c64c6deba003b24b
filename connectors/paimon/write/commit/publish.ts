// Makes a drafted snapshot the table's latest: by creating snapshot-N, whole and only if absent, or through a catalog.
import { stringify } from "lossless-json";
import { cached } from "../../../../shared/runtime/cached.ts";
import { joinUri } from "../../../../shared/storage/uri.ts";
import type { PartitionStatistics } from "../../catalog/rest-commits.ts";
import { Branch, MAIN_BRANCH } from "../../metadata/branch.ts";
import { locationsOf, type WritableHome, type WriteSpec } from "../spec.ts";
import type { FileEntry } from "./entries.ts";
import { hasExpiredCommit } from "./history.ts";
import { type Draft, signed, type TableState } from "./snapshot-file.ts";

/** False if another writer came first. */
export async function publish({ spec, home }: TableState, draft: Draft): Promise<boolean> {
  const { id, json } = draft;
  if (home.committer !== undefined)
    return home.committer.commit(json, draft.previousUuid, statisticsOf(spec, draft.entries));
  const branch = new Branch(home, MAIN_BRANCH);
  const { uri } = branch.pinOf(id);
  if (!(await home.storage.putIfAbsent(uri, Buffer.from(stringify(json, undefined, 2) as string)))) return false;
  if (await isStillborn(spec, branch, id)) {
    await home.storage.remove(uri);
    return false;
  }
  await writeHints(home, id === 1 ? ["EARLIEST", "LATEST"] : ["LATEST"], id);
  return true;
}

/**
 * A committer that has stalled finds the name free once the snapshot that took it has expired. No later snapshot then
 * has its files. Snapshots expire from the oldest on, so this cannot be while the one before is there.
 */
async function isStillborn(spec: WriteSpec, branch: Branch, id: number): Promise<boolean> {
  if (id > 1 && (await branch.home.storage.stat(branch.pinOf(id - 1).uri)) !== undefined) return false;
  const next = (await branch.listIds("snapshot")).find((other) => other > id);
  return next !== undefined && !(await hasExpiredCommit(branch, spec, await branch.snapshot(next)));
}

/** Readers check the hints and manage without them, so a failure here fails nothing. */
export async function writeHints(home: WritableHome, names: readonly string[], id: number): Promise<void> {
  await Promise.allSettled(names.map((name) => writeHint(home, name, id)));
}

export async function writeHint({ root, storage }: WritableHome, name: string, id: number): Promise<void> {
  await storage.put(joinUri(root, "snapshot", name), Buffer.from(String(id)));
}

function statisticsOf(spec: WriteSpec, entries: readonly FileEntry[]): PartitionStatistics[] {
  const locations = locationsOf(spec);
  const partitions = new Map<string, PartitionStatistics>();
  for (const entry of entries) {
    const partition = locations.partition(entry.partition);
    const statistics = cached(partitions, partition.key, () => ({
      spec: locations.spelled(partition),
      recordCount: 0,
      fileSizeInBytes: 0,
      fileCount: 0,
      lastFileCreationTime: Date.now(),
      totalBuckets: entry.totalBuckets,
    }));
    statistics.recordCount += signed(entry, entry.file._ROW_COUNT as number);
    statistics.fileSizeInBytes += signed(entry, entry.file._FILE_SIZE as number);
    statistics.fileCount += signed(entry, 1);
  }
  return [...partitions.values()];
}
