import { TICKS_PER_SECOND } from "../../../shared/columns/types.ts";
import { forAll } from "../../../shared/runtime/for-all.ts";
import type { TableHome } from "../metadata/branch.ts";
import { POSTPONE_BUCKET } from "../metadata/locations.ts";
import {
  isDeletion,
  type Manifest,
  type ManifestEntry,
  parseEntry,
  pickFromManifest,
  readManifestList,
} from "../metadata/manifests.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import type { SnapshotFiles } from "../model/paging.ts";

export type ManifestLists = Pick<SnapshotFiles, "base" | "delta">;

export interface LiveEntry extends ManifestEntry {
  /** The milliseconds of the writer's wall clock. */
  readonly createdAt?: number;
  readonly source?: number;
}

export async function dataManifests(home: TableHome, { base, delta }: ManifestLists): Promise<Manifest[]> {
  return (await Promise.all([base, delta].map((list) => readManifestList(home, list)))).flat();
}

/** The files of one snapshot, a manifest at a time. Only the deleted files are held in memory. */
export class LiveFiles {
  private constructor(
    private readonly home: TableHome,
    readonly manifests: readonly Manifest[],
    private readonly deleted: ReadonlySet<string>,
  ) {}

  static async of(home: TableHome, lists: ManifestLists): Promise<LiveFiles> {
    const manifests = await dataManifests(home, lists);
    const deletion = (record: MetadataRecord) => (isDeletion(record) ? parseEntry(record, false).identity : undefined);
    const deleting = manifests.filter(({ deletedFiles }) => deletedFiles > 0);
    const identities = await forAll(deleting, (manifest) => pickFromManifest(home, manifest, deletion));
    return new LiveFiles(home, manifests, new Set(identities.flat()));
  }

  /** As in Java, files at level 0 count, and those that wait for a bucket do not. */
  addedBy(manifest: Manifest, withStats: boolean): Promise<LiveEntry[]> {
    return pickFromManifest(this.home, manifest, (record) => {
      const entry = isDeletion(record) ? undefined : parseEntry(record, withStats);
      if (entry === undefined || this.deleted.has(entry.identity) || entry.bucket === POSTPONE_BUCKET) return undefined;
      return {
        ...entry,
        createdAt: creationMillis(record),
        source: record.optionalNumber("_FILE_SOURCE"),
      };
    });
  }
}

/** A manifest in ORC gives nanoseconds. */
function creationMillis(record: MetadataRecord): number | undefined {
  const [ticks, type] = [record.get("_CREATION_TIME"), record.keep("_CREATION_TIME")?.column.type];
  if (typeof ticks !== "bigint") return undefined;
  return Number(type?.kind === "timestamp" ? (ticks * 1000n) / TICKS_PER_SECOND[type.unit] : ticks);
}
