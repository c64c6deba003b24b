// What another writer's commit, since a load was planned, means for that load's files.
import { randomBytes } from "node:crypto";
import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { notSupported, TrawlError } from "../../../../shared/runtime/errors.ts";
import type { Access } from "../../../../shared/storage/open-storage.ts";
import type { ManifestEntry } from "../../metadata/manifests.ts";
import { compareKeys, type KeyBounds, keyBoundsOf } from "../../model/keys.ts";
import type { UnitFile } from "../../model/unit.ts";
import { bytesOf } from "../../plan/piece.ts";
import { AttemptFiles } from "../attempt-files.ts";
import { byBucket } from "../compact/pick.ts";
import {
  branchSpecOf,
  bucketName,
  bucketOf,
  dataFolder,
  type FileGroup,
  homeOf,
  locationsOf,
  type SortedFile,
  type WriteSpec,
} from "../spec.ts";
import { bucketCountOf } from "./rules.ts";

/** The committer does this work alone, so above this size it is quicker to run the load again. */
const MAX_RENUMBERED_BYTES = 1024 ** 3;
/** Sequence numbers pass through doubles. */
const MAX_SEQUENCE = 2 ** 52;

/** Above those of all these files. */
export function nextSequence(live: readonly ManifestEntry[], table: string): number {
  const next = live.reduce((most, { file }) => Math.max(most, Number(file.maxSequence) + 1), 0);
  if (next < MAX_SEQUENCE) return next;
  throw notSupported(`${table} has sequence numbers above 2^52, which trawl cannot continue.`);
}

/** After `bucket` was altered, a key hashes to another bucket than the one that holds it. Java refuses this too. */
export function checkBucketCounts(
  spec: WriteSpec,
  live: readonly ManifestEntry[],
  written: readonly { readonly partition: string }[],
): void {
  const locations = locationsOf(spec);
  const count = bucketCountOf(spec.schema);
  const partitions = new Set(written.map(({ partition }) => locations.partition(partition).key));
  const other = live.find(
    (entry) => entry.totalBuckets !== count && partitions.has(locations.partition(entry.partition).key),
  );
  if (other === undefined) return;
  throw notSupported(
    `${spec.root} has bucket=${count}, but the rows in ${dataFolder(locations, other)} were written with ` +
      `bucket=${other.totalBuckets}. Load them onto themselves with -t mode=overwrite first.`,
  );
}

/**
 * The load that commits later must win, and its sequence numbers are inside its files. So in each bucket where another
 * writer has since used those numbers for what may be the same keys, the files are written again with higher ones.
 */
export class Renumbering {
  private readonly buckets: Map<string, FileGroup[]>;
  private rounds = 0;

  constructor(
    private readonly spec: WriteSpec,
    groups: readonly FileGroup[],
    private readonly access: Access,
  ) {
    const locations = locationsOf(spec);
    this.buckets = byBucket(groups, (group) => bucketName(locations, bucketOf(group)));
  }

  /** The load's files, newer than all of `live`. */
  async after(live: readonly ManifestEntry[]): Promise<FileGroup[]> {
    const { spec } = this;
    const locations = locationsOf(spec);
    const recent = live.filter(({ file }) => Number(file.maxSequence) >= (spec.firstSequence ?? 0));
    const rivals = byBucket(recent, (entry) => bucketName(locations, entry));
    const beaten = [...this.buckets].filter(([name, groups]) => this.isBeaten(groups, rivals.get(name) ?? []));
    if (bytesOf(beaten.flatMap(([, groups]) => groups)) > MAX_RENUMBERED_BYTES) {
      throw new TrawlError(
        "OUTPUT_FAILED",
        `Another writer committed to ${spec.root} during the load, and may have written the same keys. Nothing was ` +
          "loaded. Run the load again while no other writer runs.",
      );
    }
    // A writer that keeps committing would overtake the files again, so each round leaves it more room.
    const first = beaten.length === 0 ? 0 : nextSequence(live, spec.root) + Math.min(32 ** this.rounds++, 2 ** 30) - 1;
    for (const [name, groups] of beaten) this.buckets.set(name, await this.rewrite(groups, first));
    return [...this.buckets.values()].flat();
  }

  private isBeaten(groups: readonly FileGroup[], rivals: readonly ManifestEntry[]): boolean {
    const boundsOf = (file: Pick<UnitFile, "minKey" | "maxKey">): KeyBounds =>
      keyBoundsOf(branchSpecOf(this.spec), { ...file, schemaId: this.spec.schema.id } as UnitFile);
    const theirs = rivals.map(({ file }) => ({ ...boundsOf(file), newest: Number(file.maxSequence) }));
    return (
      theirs.length > 0 &&
      groups.some((group) => {
        const file = group.sorted as SortedFile;
        const { min, max } = boundsOf(file);
        return theirs.some(
          (rival) =>
            rival.newest >= file.minSequence && compareKeys(rival.min, max) <= 0 && compareKeys(min, rival.max) <= 0,
        );
      })
    );
  }

  private async rewrite(groups: readonly FileGroup[], first: number): Promise<FileGroup[]> {
    const { spec, access } = this;
    const { rewriteRun } = await import("../compact/rewrite.ts");
    const pulse = (): Promise<void> => turnOfEventLoop(undefined, { signal: access.signal });
    const files = new AttemptFiles({ spec, attempt: randomBytes(8).toString("hex"), pulse }, homeOf(spec, access));
    const lowest = groups.reduce((least, { sorted }) => Math.min(least, sorted?.minSequence ?? 0), first);
    for (const group of groups) {
      const { level, minKey, maxKey, minSequence } = group.sorted as SortedFile;
      const place = bucketOf(group);
      const uri = `${dataFolder(locationsOf(spec), place)}/${group.name}`;
      const sequences = { minSequence: String(minSequence), maxSequence: String(minSequence) };
      const file = {
        uri,
        size: group.size,
        rowCount: group.rowCount,
        level,
        schemaId: spec.schema.id,
        minKey,
        maxKey,
        ...sequences,
      };
      const sequence = first + minSequence - lowest;
      await rewriteRun(files, { ...place, level, sequence, files: [file], keepsRetractions: true }, access);
    }
    await files.settle();
    return files.groups;
  }
}
