import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import { collect, mapAhead } from "../../../shared/runtime/concurrency.ts";
import { integerOption } from "../../../shared/runtime/options.ts";
import type { LocatedFile } from "../metadata/data-file.ts";
import { fileUri, type Partition, POSTPONE_BUCKET } from "../metadata/locations.ts";
import {
  type BucketId,
  type Manifest,
  type ManifestEntry,
  readDeletionVectors,
  readManifest,
  readManifestList,
} from "../metadata/manifests.ts";
import type { ManifestListRef, Snapshot } from "../metadata/snapshot.ts";
import type { SnapshotFiles } from "../model/paging.ts";
import type { DeletionVectorRef } from "../model/unit.ts";
import { type BranchView, METADATA_READS } from "../table/branch-view.ts";
import { BucketSelector } from "./bucket-selector.ts";
import { FileIndexes, PRUNED_BY_INDEX } from "./file-indexes.ts";
import { Gap } from "./gap.ts";
import { Pruner } from "./pruner.ts";
import type { Report } from "./report.ts";

export interface FoundFile extends LocatedFile {
  /** As in `ManifestEntry`. */
  readonly identity: string;
}

export interface Bucket {
  /** Equal for the same bucket of the same partition. */
  readonly key: string;
  readonly partition: Partition;
  readonly number: number;
  readonly files: FoundFile[];
}

/** Reads one branch's manifests, and leaves out the files that cannot matter however the rest are merged. */
export class FileFinder {
  readonly pruner: Pruner;
  readonly indexes: FileIndexes;
  /** How many manifest entries and deletion vectors have been read for a plan in pages. */
  entriesRead = 0;
  private readonly selector: BucketSelector;
  private readonly wantedPartitions = new Map<string, boolean>();

  constructor(
    readonly view: BranchView,
    readonly predicate: Predicate,
    readonly report: Report,
  ) {
    this.pruner = new Pruner(view, predicate);
    this.indexes = new FileIndexes(view, predicate);
    this.selector = new BucketSelector(view, predicate);
  }

  /** The files that make up a snapshot, in the partitions that may match. */
  async liveEntries(snapshot: Snapshot): Promise<ManifestEntry[]> {
    return this.liveEntriesIn(await this.manifestsOf(snapshot));
  }

  /** Those that may hold a matching partition. */
  async manifestsOf({ base, delta }: SnapshotFiles): Promise<Manifest[]> {
    return (await this.readLists([base, delta])).flat();
  }

  async liveEntriesIn(manifests: readonly Manifest[]): Promise<ManifestEntry[]> {
    const [entries] = await this.readManifests([manifests]);
    const deleted = new Set(entries.filter((entry) => entry.deleted).map(({ identity }) => identity));
    return this.visible(deleted.size === 0 ? entries : entries.filter(({ identity }) => !deleted.has(identity)));
  }

  /** The files that commits added, each marked with its commit. */
  async addedEntries(commits: readonly { snapshotId: number; list: ManifestListRef }[]): Promise<ManifestEntry[]> {
    const lists = await this.readManifests(await this.readLists(commits.map(({ list }) => list)));
    const entries = commits.flatMap(({ snapshotId }, i) => {
      if (lists[i].some((entry) => entry.deleted)) {
        throw new Gap(`snapshot ${snapshotId} removes files, so it has no delta`);
      }
      for (const { file } of lists[i]) Object.assign(file, { snapshotId });
      return lists[i];
    });
    return this.visible(entries);
  }

  /** Groups entries, pruned by bucket and by key. With a snapshot, files get its deletion vectors. */
  async bucketsOf(entries: readonly ManifestEntry[], snapshot?: SnapshotFiles): Promise<Bucket[]> {
    const { view, report } = this;
    await view.loadSchemasOf(entries.map(({ file }) => file));
    const only = integerOption(view.options, "scan.bucket");
    const inBuckets = report.keep(
      entries,
      "files pruned by bucket",
      (entry) => (only ?? entry.bucket) === entry.bucket && this.selector.mightHold(entry),
    );
    const withKeys = report.keep(
      inBuckets,
      "files pruned by key statistics",
      (entry) => !view.keyed || this.pruner.keysMightMatch(this.partitionOf(entry), entry.file),
    );
    await this.indexes.consult(withKeys.map(({ file }) => file));
    const kept = report.keep(withKeys, PRUNED_BY_INDEX, ({ file }) => this.indexes.keysMightMatch(file));
    const vectors = await this.deletionVectors(kept, snapshot);
    const buckets = new Map<string, Bucket>();
    for (const entry of kept) {
      const partition = this.partitionOf(entry);
      const key = this.bucketKey(entry);
      const uri = fileUri(view.locations.bucketFolder(partition, entry.bucket), entry.file);
      const deletionVector = vectors.size === 0 ? undefined : vectors.get(`${key}/${entry.file.name}`);
      const bucket = cached(buckets, key, () => ({ key, partition, number: entry.bucket, files: [] }));
      const indexUri = this.indexes.indexUriOf(entry.file, uri);
      // Each entry comes here once, and copying it would be the dearest step of a large plan.
      bucket.files.push(Object.assign(entry.file, { uri, deletionVector, indexUri, identity: entry.identity }));
    }
    return [...buckets.values()];
  }

  partitionOf({ partition }: BucketId): Partition {
    return this.view.locations.partition(partition);
  }

  private bucketKey(id: BucketId): string {
    return `${this.partitionOf(id).key}/${id.bucket}`;
  }

  /** The wanted manifests of each list. */
  private async readLists(refs: readonly ManifestListRef[]): Promise<Manifest[][]> {
    const { home } = this.view.context;
    const lists = await collect(mapAhead(refs, METADATA_READS, (ref) => readManifestList(home, ref)));
    return lists.map((manifests) => {
      this.report.count("manifests", manifests.length);
      return this.report.keep(manifests, "manifests pruned by partition", (it) => this.pruner.manifestMightMatch(it));
    });
  }

  /** The entries of each list. */
  private async readManifests(lists: readonly (readonly Manifest[])[]): Promise<ManifestEntry[][]> {
    const { home } = this.view.context;
    const wanted = lists.flatMap((manifests, list) => manifests.map((manifest) => ({ manifest, list })));
    const read = async ({ manifest, list }: { manifest: Manifest; list: number }) => ({
      entries: await readManifest(home, manifest, this.pruner.needsStats),
      list,
    });
    const parts: ManifestEntry[][][] = lists.map(() => []);
    for await (const { entries, list } of mapAhead(wanted, METADATA_READS, read)) parts[list].push(entries);
    return parts.map((entries) => entries.flat());
  }

  /** Of live entries, those in the partitions that may match. */
  visible(entries: readonly ManifestEntry[]): ManifestEntry[] {
    this.report.count("files", entries.length);
    const inPartitions = this.report.keep(entries, "files pruned by partition", (entry) =>
      cached(this.wantedPartitions, entry.partition, () => this.pruner.partitionMightMatch(this.partitionOf(entry))),
    );
    return this.report.keep(inPartitions, "files still without a bucket", ({ bucket }) => bucket !== POSTPONE_BUCKET);
  }

  /** By bucket key and data file name. */
  private async deletionVectors(
    entries: readonly ManifestEntry[],
    snapshot?: SnapshotFiles,
  ): Promise<Map<string, DeletionVectorRef>> {
    const { view } = this;
    if (snapshot?.indexManifest === undefined || !view.hasDeletionVectors || entries.length === 0) return new Map();
    const names = new Set(entries.map(({ file }) => file.name));
    const vectors = await readDeletionVectors(view.context.home, snapshot.indexManifest, ({ dataFileName }) => {
      this.entriesRead++;
      return names.has(dataFileName);
    });
    return new Map(
      vectors.map((vector) => {
        const { offset, length, cardinality } = vector;
        const uri = fileUri(view.locations.indexFolder(this.partitionOf(vector), vector.bucket), vector);
        return [`${this.bucketKey(vector)}/${vector.dataFileName}`, { uri, offset, length, cardinality }];
      }),
    );
  }
}
