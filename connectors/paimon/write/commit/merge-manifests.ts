// Every commit adds a manifest, and every reader opens them all. Merging them also drops the entries of deleted files.

import { mapAhead } from "../../../../shared/runtime/concurrency.ts";
import type { TableHome } from "../../metadata/branch.ts";
import { isEnabled } from "../../model/stored-options.ts";
import { isMaintained, type WriteSpec } from "../spec.ts";
import { upkeepNumber } from "../upkeep-options.ts";
import type { AvroRecord } from "./avro.ts";
import { type FileEntry, readEntries } from "./entries.ts";
import { ENTRIES_PER_MANIFEST, type ManifestWriter } from "./manifest-writer.ts";

/** To write so few entries again costs a commit less than one more manifest costs each reader. */
const FEW_ENTRIES = 100;
const READS_AT_ONCE = 4;

const deletions = (manifest: AvroRecord): number => manifest._NUM_DELETED_FILES as number;
const entries = (manifest: AvroRecord): number => (manifest._NUM_ADDED_FILES as number) + deletions(manifest);

/** The index from which on the manifests are due to be merged. Only neighbours are, as a deletion must follow its file. */
export function firstToMerge(spec: WriteSpec, manifests: readonly AvroRecord[]): number {
  // The entries of a table with data evolution have fields that trawl would not write again.
  if (!isMaintained(spec) || isEnabled(spec.options, "data-evolution.enabled")) return manifests.length;
  const sum = (count: typeof entries): number => manifests.reduce((total, manifest) => total + count(manifest), 0);
  if (sum(deletions) > Math.max(FEW_ENTRIES, sum(entries) / 4)) return 0;
  const firstSmall = manifests.findLastIndex((manifest) => entries(manifest) >= ENTRIES_PER_MANIFEST / 2) + 1;
  if (manifests.length - firstSmall >= Math.max(2, upkeepNumber(spec.options, "manifest.merge-min-count")))
    return firstSmall;
  let first = manifests.length;
  for (let count = 0; first > 0 && count + entries(manifests[first - 1]) <= FEW_ENTRIES; )
    count += entries(manifests[--first]);
  return manifests.length - first > 1 ? first : manifests.length;
}

/** Gives manifests that say the same. It holds only a few of them at a time, and the deletions. */
export async function mergeManifests(
  home: TableHome,
  manifests: readonly AvroRecord[],
  writer: ManifestWriter,
  schemaId: number,
): Promise<AvroRecord[]> {
  const read = (some: readonly AvroRecord[]) =>
    mapAhead(some, READS_AT_ONCE, (manifest) => readEntries(home, manifest));
  const deleted = new Set<string>();
  for await (const found of read(manifests.filter(deletions))) {
    for (const entry of found) if (entry.deleted) deleted.add(entry.identity);
  }
  const cancelled = new Set<string>();
  const merged: AvroRecord[] = [];
  const waiting: FileEntry[] = [];
  for await (const found of read(manifests)) {
    for (const entry of found) {
      if (!entry.deleted && deleted.has(entry.identity)) cancelled.add(entry.identity);
      // A deletion stays if its file is in an earlier manifest than these.
      else if (!cancelled.has(entry.identity)) waiting.push(entry);
      if (waiting.length === ENTRIES_PER_MANIFEST)
        merged.push(...(await writer.writeManifests(waiting.splice(0), schemaId)));
    }
  }
  return [...merged, ...(await writer.writeManifests(waiting, schemaId))];
}
