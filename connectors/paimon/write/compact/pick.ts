// Which files of a bucket a compaction takes. For a table with a key these are the rules of Java's universal compaction.
import { createHash } from "node:crypto";
import { cached } from "../../../../shared/runtime/cached.ts";
import type { Options } from "../../../../shared/runtime/options.ts";
import type { ManifestEntry } from "../../metadata/manifests.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import { isEnabled } from "../../model/stored-options.ts";
import { bytesOf } from "../../plan/piece.ts";
import { tracksRows, writeSettings } from "../options.ts";
import { bucketName, bucketOf, type FileGroup, locationsOf, type WriteSpec } from "../spec.ts";
import { upkeepNumber } from "../upkeep-options.ts";

export const STRATEGIES = ["full", "minor"] as const;
/** Of the target size. Java's default. */
const SMALL_FILE_RATIO = 0.7;

type Strategy = (typeof STRATEGIES)[number];

interface LeveledFile {
  readonly size: number;
  readonly level: number;
  readonly maxSequence: string;
}

export interface Picked<File> {
  readonly files: readonly File[];
  /** Where they go. */
  readonly level: number;
  /** Whether no older version of their keys is left, so that a retraction has nothing more to hide. */
  readonly dropsRetractions: boolean;
  readonly isLastLevel: boolean;
}

/** A level above 0, or one file of level 0. */
interface SortedRun<File> {
  readonly level: number;
  readonly files: readonly File[];
  readonly bytes: number;
}

export function byBucket<Item>(items: readonly Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const buckets = new Map<string, Item[]>();
  for (const item of items) cached(buckets, nameOf(item), () => []).push(item);
  return buckets;
}

/** A file from this size on is not worth writing again for its own sake. */
export function largeFileBytes({ schema, options }: WriteSpec): number {
  return writeSettings(schema, options).fileBytes * SMALL_FILE_RATIO;
}

/** Changes whenever a compaction, by anyone, has put a file above level 0 or taken one away. */
export function fingerprintOfUpperLevels(files: readonly { readonly name: string; readonly level: number }[]): string {
  const names = files.filter(({ level }) => level > 0).map(({ name, level }) => `${level} ${name}`);
  return createHash("sha256").update(names.sort().join("\n")).digest("hex").slice(0, 16);
}

/** Undefined if the bucket is to stay as it is. */
export function pickFiles<File extends LeveledFile>(
  spec: WriteSpec,
  files: readonly File[],
  strategy: Strategy,
): Picked<File> | undefined {
  if (!hasPrimaryKey(spec.schema)) return pickSmallFiles(spec, files, strategy);
  const runs = runsOf(files);
  const highest = runs[runs.length - 1].level;
  const lastLevel = Math.max(upkeepNumber(spec.options, "num-levels") - 1, highest);
  let count = strategy === "full" ? runs.length : countToMerge(runs, spec.options);
  if (count === 0) return undefined;
  // The result goes just above the next older run, and never to level 0.
  while (count < runs.length && runs[count].level <= 1) count++;
  const level = count === runs.length ? lastLevel : runs[count].level - 1;
  const picked = runs.slice(0, count).flatMap((run) => run.files);
  return { files: picked, level, dropsRetractions: level >= highest, isLastLevel: level === lastLevel };
}

/** How many buckets a minor compaction would work on once `groups` are committed. */
export function countDue(spec: WriteSpec, live: readonly ManifestEntry[], groups: readonly FileGroup[]): number {
  const locations = locationsOf(spec);
  const added = groups.map((group) => ({
    ...bucketOf(group),
    file: { size: group.size, level: 0, maxSequence: String(group.sorted?.maxSequence ?? 0) },
  }));
  const buckets = byBucket([...live, ...added], (entry) => bucketName(locations, entry)).values();
  return [...buckets].filter((entries) =>
    pickFiles<LeveledFile>(
      spec,
      entries.map(({ file }) => file),
      "minor",
    ),
  ).length;
}

/** The newest first. */
function runsOf<File extends LeveledFile>(files: readonly File[]): SortedRun<File>[] {
  const sorted = files.toSorted((a, b) => a.level - b.level || Number(b.maxSequence) - Number(a.maxSequence));
  let fresh = 0;
  const runs = byBucket(sorted, ({ level }) => (level === 0 ? `file ${fresh++}` : `level ${level}`)).values();
  return [...runs].map((run) => ({ level: run[0].level, files: run, bytes: bytesOf(run) }));
}

/** How many of the newest runs are due to be merged. */
function countToMerge(runs: readonly SortedRun<unknown>[], options: Options): number {
  const trigger = upkeepNumber(options, "num-sorted-run.compaction-trigger");
  if (runs.length < Math.max(trigger, 2)) return 0;
  const bytesOfFirst = (count: number): number => runs.slice(0, count).reduce((sum, { bytes }) => sum + bytes, 0);
  const amplification = upkeepNumber(options, "compaction.max-size-amplification-percent");
  if (bytesOfFirst(runs.length - 1) * 100 > amplification * runs[runs.length - 1].bytes) return runs.length;
  const ratio = 1 + upkeepNumber(options, "compaction.size-ratio") / 100;
  // A run joins those before it unless it is larger than all of them together.
  const withSimilar = (least: number): number => {
    let count = least;
    for (let bytes = bytesOfFirst(least); count < runs.length; bytes += runs[count++].bytes) {
      if (bytes * ratio < runs[count].bytes && (count === 1 || runs[count].level > 1)) break;
    }
    return count;
  };
  const similar = withSimilar(1);
  if (similar > 1) return similar;
  return runs.length > trigger ? withSimilar(runs.length - trigger + 1) : 0;
}

/** Row ids and deletion vectors are about the places of rows in their files, so such tables keep their files. */
function pickSmallFiles<File extends LeveledFile>(
  spec: WriteSpec,
  files: readonly File[],
  strategy: Strategy,
): Picked<File> | undefined {
  if (tracksRows(spec.schema) || isEnabled(spec.schema.options, "deletion-vectors.enabled")) return undefined;
  const large = largeFileBytes(spec);
  const small = files.filter(({ size, level }) => size < large && level === 0).sort((a, b) => a.size - b.size);
  if (strategy === "minor") {
    // A file is written again only with as many bytes beside it, or a follower would copy it every few intervals.
    for (let bytes = bytesOf(small); small.length > 0 && 2 * small[small.length - 1].size > bytes; )
      bytes -= small.pop()?.size ?? 0;
  }
  const least = strategy === "full" ? 2 : Math.max(2, upkeepNumber(spec.options, "compaction.min.file-num"));
  const chosen = new Set(small);
  return small.length < least
    ? undefined
    : { files: files.filter((file) => chosen.has(file)), level: 0, dropsRetractions: false, isLastLevel: false };
}
