import type { Manifest, ManifestEntry } from "../metadata/manifests.ts";
import type { SnapshotFiles } from "../model/paging.ts";
import { placeOf, statePieces } from "./bucket-pieces.ts";
import type { FileFinder } from "./file-finder.ts";
import type { Piece } from "./piece.ts";

/** A branch at one snapshot, with the manifests that may hold a matching partition. */
export interface ListedState {
  readonly finder: FileFinder;
  readonly snapshot: SnapshotFiles;
  readonly manifests: readonly Manifest[];
}

export async function listState(finder: FileFinder, snapshot: SnapshotFiles): Promise<ListedState> {
  return { finder, snapshot, manifests: await finder.manifestsOf(snapshot) };
}

/** The pieces of a table's state. With a fallback branch, each partition comes from the first state that has it. */
export async function planStates(states: readonly ListedState[]): Promise<Piece[]> {
  const pieces: Piece[][] = [];
  const taken = new Set<string>();
  for (const { finder, snapshot, manifests } of states) {
    const entries = unshadowed(finder, withoutHidden(finder, await finder.liveEntriesIn(manifests)), taken);
    // Before pruning by statistics: a partition with no matching row still hides the other branch's.
    for (const entry of entries) taken.add(finder.partitionOf(entry).key);
    pieces.push(await piecesOf(finder, snapshot, entries));
  }
  return pieces.flat();
}

/** `entries` has all the visible files of each bucket that needs them together. */
export async function piecesOf(
  finder: FileFinder,
  snapshot: SnapshotFiles,
  entries: readonly ManifestEntry[],
): Promise<Piece[]> {
  const buckets = await finder.bucketsOf(entries, snapshot);
  return buckets.flatMap((bucket) => statePieces(finder, placeOf(finder, bucket, snapshot.id), bucket.files));
}

export function withoutHidden({ view, report }: FileFinder, live: readonly ManifestEntry[]): ManifestEntry[] {
  const { hidesLevelZero, onlyLevel } = view;
  if (onlyLevel !== undefined)
    return report.keep(live, "files below the top level", ({ file }) => file.level === onlyLevel);
  return report.keep(live, "files hidden at level 0", ({ file }) => file.level > 0 || !hidesLevelZero);
}

/** `taken` has the keys of the partitions that come from another branch. */
export function unshadowed(
  finder: FileFinder,
  entries: readonly ManifestEntry[],
  taken: ReadonlySet<string>,
): ManifestEntry[] {
  return finder.report.keep(entries, "files shadowed by a branch", (it) => !taken.has(finder.partitionOf(it).key));
}
