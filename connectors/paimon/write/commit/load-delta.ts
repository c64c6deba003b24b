// What a load's receipts do to the table as a try at the commit finds it.
import type { Facts } from "../../../../shared/jobs/plan.ts";
import type { Access } from "../../../../shared/storage/open-storage.ts";
import type { ManifestEntry } from "../../metadata/manifests.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import { isBlob } from "../columns.ts";
import { countDue } from "../compact/pick.ts";
import { checkBucketCounts, Renumbering } from "../keyed/conflicts.ts";
import { type FileGroup, isMaintained, locationsOf, type WriteReceipt, type WriteSpec } from "../spec.ts";
import { deletionsOf, liveFiles } from "./entries.ts";
import type { Delta, TableState } from "./snapshot-file.ts";

export function loadDelta(
  spec: WriteSpec,
  receipts: readonly WriteReceipt[],
  access: Access,
): (state: TableState) => Promise<Delta> {
  // The files of a partition get adjacent row ids, as Java's compaction likes them.
  const written = groupsOf(receipts).sort(
    (a, b) => Number(a.partition > b.partition) - Number(a.partition < b.partition),
  );
  // Java commits nothing for a dynamic overwrite with no rows. An empty append does the same and keeps the request id.
  const overwrites = spec.mode === "overwrite" && !(spec.keepsOtherPartitions && written.length === 0);
  const isReplaced = spec.keepsOtherPartitions ? partitionsOf(spec, written) : () => true;
  const renumbering = new Renumbering(spec, written, access);
  return async ({ home, latest, manifests }) => {
    if (overwrites) {
      const others = await deletionsOf(home, manifests, ({ partition }) => isReplaced(partition));
      return { kind: "OVERWRITE", groups: written, others, isReplaced, facts: summarize(spec, receipts, written) };
    }
    const isKeyed = hasPrimaryKey(spec.schema);
    const live: ManifestEntry[] = isKeyed || isMaintained(spec) ? await liveFiles(home, latest) : [];
    if (isKeyed) checkBucketCounts(spec, live, written);
    const groups = isKeyed ? await renumbering.after(live) : written;
    const bucketsToCompact = isMaintained(spec) ? countDue(spec, live, groups) : 0;
    const facts = { ...summarize(spec, receipts, groups), ...(bucketsToCompact > 0 && { bucketsToCompact }) };
    return {
      kind: "APPEND",
      groups,
      others: [],
      facts,
      isNeedless: spec.follows && groups.length === 0 && latest !== undefined,
    };
  };
}

export function groupsOf(receipts: readonly WriteReceipt[]): FileGroup[] {
  return receipts.flatMap(({ groups }) => groups);
}

export function factsOfFiles(groups: readonly FileGroup[]): Facts {
  const files = groups.flatMap((group) => [group, ...group.blobs]);
  return {
    rows: sum(groups.map(({ rowCount }) => rowCount)),
    files: files.length,
    bytes: sum(files.map(({ size }) => size)),
  };
}

function summarize({ schema }: WriteSpec, receipts: readonly WriteReceipt[], groups: readonly FileGroup[]): Facts {
  return {
    ...factsOfFiles(groups),
    ...(hasPrimaryKey(schema) && { rows: sum(receipts.map(({ rows = 0 }) => rows)) }),
    ...(schema.fields.some(isBlob) && {
      nullsOnMissingFile: sum(receipts.map(({ nulls }) => nulls.missingFile)),
      nullsOnFetchFailure: sum(receipts.map(({ nulls }) => nulls.fetchFailure)),
    }),
  };
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Partitions are compared by value, since two writers may encode one value in different bytes. */
function partitionsOf(spec: WriteSpec, groups: readonly FileGroup[]): (partition: string) => boolean {
  const locations = locationsOf(spec);
  const written = new Set(groups.map(({ partition }) => locations.partition(partition).key));
  return (partition) => written.has(locations.partition(partition).key);
}
