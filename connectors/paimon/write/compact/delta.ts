// What a compaction's receipts do to the table as a try at the commit finds it.
import { forAll } from "../../../../shared/runtime/for-all.ts";
import type { BucketId } from "../../metadata/manifests.ts";
import { alive, type FileEntry, readEntries, withoutValueStats } from "../commit/entries.ts";
import { factsOfFiles, groupsOf } from "../commit/load-delta.ts";
import { firstToMerge } from "../commit/merge-manifests.ts";
import type { Delta, TableState } from "../commit/snapshot-file.ts";
import { bucketName, bucketOf, locationsOf, type Replacement, type WriteReceipt } from "../spec.ts";
import { upkeepNumber } from "../upkeep-options.ts";
import { byBucket, fingerprintOfUpperLevels } from "./pick.ts";

/** Files that were added since the plan are newer, and stay. A bucket that was changed in any other way is left out. */
export function compactionDelta(receipts: readonly WriteReceipt[]): (state: TableState) => Promise<Delta> {
  return async ({ spec, home, manifests }) => {
    const locations = locationsOf(spec);
    const nameOf = (bucket: BucketId): string => bucketName(locations, bucket);
    const planned = byBucket(
      receipts.flatMap(({ replacements = [] }) => replacements),
      nameOf,
    );
    const isPlanned = (bucket: BucketId): boolean => planned.has(nameOf(bucket));
    const stored = await forAll(planned.size > 0 ? manifests : [], (manifest) =>
      readEntries(home, manifest, isPlanned),
    );
    const live = byBucket(alive(stored.flat()), nameOf);
    const done = new Map<string, FileEntry[]>();
    for (const [name, replacements] of planned) {
      const entries = replace(live.get(name) ?? [], replacements);
      if (entries !== undefined) done.set(name, entries);
    }
    const groups = groupsOf(receipts).filter((group) => done.has(nameOf(bucketOf(group))));
    const others = [...done.values()].flat();
    const conflicts = planned.size - done.size;
    const mergeable = manifests.length - firstToMerge(spec, manifests);
    return {
      kind: "COMPACT",
      groups,
      others,
      // The rows stay in their buckets, whatever `bucket` has been altered to.
      totalBucketsOf: (bucket) => live.get(nameOf(bucket))?.[0].totalBuckets,
      isNeedless: done.size === 0 && mergeable < Math.max(2, upkeepNumber(spec.options, "manifest.merge-min-count")),
      facts: {
        ...factsOfFiles(groups),
        buckets: done.size,
        replacedFiles: others.reduce((count, { deleted }) => count + (deleted ? 1 : -1), 0),
        ...(conflicts > 0 && { conflicts }),
      },
    };
  };
}

/** Undefined if the bucket is no longer what the replacements were planned for. */
function replace(live: readonly FileEntry[], replacements: readonly Replacement[]): FileEntry[] | undefined {
  const [{ upperLevels, level }] = replacements;
  const rewritten = new Set(replacements.flatMap((part) => part.rewritten));
  const moved = new Set(replacements.flatMap((part) => part.moved));
  const nameOf = ({ file }: FileEntry): string => file._FILE_NAME as string;
  const taken = live.filter((entry) => rewritten.has(nameOf(entry)) || moved.has(nameOf(entry)));
  const files = live.map((entry) => ({ name: nameOf(entry), level: entry.file._LEVEL as number }));
  if (taken.length !== rewritten.size + moved.size || fingerprintOfUpperLevels(files) !== upperLevels) return undefined;
  return [
    ...taken.map((entry) => ({ ...entry, deleted: true, file: withoutValueStats(entry.file) })),
    ...taken
      .filter((entry) => moved.has(nameOf(entry)))
      .map((entry) => ({ ...entry, file: { ...entry.file, _LEVEL: level } })),
  ];
}
