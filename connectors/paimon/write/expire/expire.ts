// Removes old snapshots, and then the files that nothing else needs. A crash between the two leaves orphan files, and
// never a snapshot that cannot be read.
import type { Facts } from "../../../../shared/jobs/plan.ts";
import { cached } from "../../../../shared/runtime/cached.ts";
import { hasCode, ignoring, messageOf } from "../../../../shared/runtime/errors.ts";
import { forAll } from "../../../../shared/runtime/for-all.ts";
import { Branch, branchNames, MAIN_BRANCH } from "../../metadata/branch.ts";
import { fileUri } from "../../metadata/locations.ts";
import {
  type Manifest,
  manifestUri,
  parseEntry,
  pickFromManifest,
  readManifestList,
} from "../../metadata/manifests.ts";
import type { ManifestListRef, Snapshot } from "../../metadata/snapshot.ts";
import { alive } from "../commit/entries.ts";
import { writeHint, writeHints } from "../commit/publish.ts";
import { dataFolder, locationsOf, type WritableHome, type WriteSpec } from "../spec.ts";
import { firstToKeep } from "./retention.ts";

/** The commit stands whatever happens here, so a failure is only told in its receipt. */
export async function expireAfterCommit(spec: WriteSpec, home: WritableHome): Promise<Facts> {
  let expiredSnapshots = 0;
  try {
    for (let goesOn = true; goesOn; ) {
      const count = await expireOnce(spec, home);
      expiredSnapshots += count;
      goesOn = count > 0 && spec.mode === "compact";
    }
  } catch (error) {
    // Another writer is expiring the same snapshots.
    const isRaced = hasCode(error, "FILE_MISSING") || hasCode(error, "SOURCE_CHANGED");
    if (!isRaced) return { expiryFailure: messageOf(error) };
  }
  return expiredSnapshots > 0 ? { expiredSnapshots } : {};
}

async function expireOnce(spec: WriteSpec, home: WritableHome): Promise<number> {
  const branch = new Branch(home, MAIN_BRANCH);
  const [earliest, latest] = await Promise.all([branch.earliestSnapshot(), branch.latestSnapshot()]);
  if (earliest === undefined || latest === undefined) return 0;
  const keptId = await firstToKeep(branch, spec.options, earliest.id, latest.id);
  if (keptId <= earliest.id) return 0;
  const ids = Array.from({ length: keptId - earliest.id }, (_, i) => earliest.id + i);
  const expiring = (await forAll(ids, (id) => branch.findSnapshot(id))).filter((found) => found !== undefined);
  const oldestKept = await branch.snapshot(keptId);
  const contents = new Contents(spec, home);
  const unused = await contents.leftBy(expiring, oldestKept);
  // A rollback can bring files back, so the latest snapshot counts too.
  for (const holder of [oldestKept, latest, ...(await otherHolders(branch, earliest.id))]) {
    for (const uri of await contents.neededBy(holder)) unused.delete(uri);
  }
  await mendLatestHint(branch, home, keptId, latest.id);
  for (const { pin } of expiring) await home.storage.remove(pin.uri);
  await writeHints(home, ["EARLIEST"], keptId);
  await forAll(unused, (uri) => home.storage.remove(uri));
  return expiring.length;
}

/**
 * Java takes LATEST at its word when the snapshot after it is absent. Committers that died before their hints leave it
 * behind, and it must not come to name an expired snapshot.
 */
async function mendLatestHint(branch: Branch, home: WritableHome, keptId: number, latestId: number): Promise<void> {
  const hint = await branch.readHint("LATEST");
  if (hint !== undefined && hint < keptId) await writeHint(home, "LATEST", latestId);
}

/** The tags, and the snapshots of other branches, which share the table's manifests and data files. */
async function otherHolders(main: Branch, earliestId: number): Promise<Snapshot[]> {
  const tagsOf = async (branch: Branch): Promise<Snapshot[]> =>
    (await forAll(await branch.tagNames(), (name) => branch.findTag(name))).filter((tag) => tag !== undefined);
  const tags = (await tagsOf(main)).sort((a, b) => a.id - b.id);
  // A file that an older tag shares with these snapshots is in every snapshot between them.
  const holders = tags.slice(
    Math.max(
      0,
      tags.findLastIndex(({ id }) => id <= earliestId),
    ),
  );
  for (const name of await branchNames(main.home)) {
    const branch = new Branch(main.home, name);
    const snapshots = await forAll(await branch.listIds("snapshot"), (id) => branch.snapshot(id));
    holders.push(...snapshots, ...(await tagsOf(branch)));
  }
  return holders;
}

interface NamedFiles {
  readonly deleted: boolean;
  readonly identity: string;
  /** A data file and its index files. */
  readonly uris: readonly string[];
}

/** The files that snapshots name. Each list and manifest is read once. */
class Contents {
  private readonly lists = new Map<string, Promise<Manifest[]>>();
  private readonly manifests = new Map<string, Promise<NamedFiles[]>>();

  constructor(
    private readonly spec: WriteSpec,
    private readonly home: WritableHome,
  ) {}

  async neededBy(snapshot: Snapshot): Promise<string[]> {
    const manifests = (await forAll([snapshot.base, snapshot.delta], (list) => this.list(list))).flat();
    const files = alive((await forAll(manifests, (manifest) => this.entries(manifest))).flat());
    const changelog = await this.withEntries(snapshot.changelog, false);
    return [...this.urisOf(snapshot, manifests), ...files.flatMap(({ uris }) => uris), ...changelog];
  }

  /** The metadata and changelogs of those snapshots, and the data files that the commits after each of them deleted. */
  async leftBy(expiring: readonly Snapshot[], oldestKept: Snapshot): Promise<Set<string>> {
    const ofSnapshots = await forAll(expiring, async (snapshot) => {
      const manifests = await forAll([snapshot.base, snapshot.delta], (list) => this.listIfPresent(list));
      return [...this.urisOf(snapshot, manifests.flat()), ...(await this.withEntries(snapshot.changelog, false))];
    });
    const deleted = await forAll([...expiring.slice(1), oldestKept], ({ delta }) => this.withEntries(delta, true));
    return new Set([...ofSnapshots, ...deleted].flat());
  }

  private urisOf({ base, delta, indexManifest }: Snapshot, manifests: readonly Manifest[]): string[] {
    const names = [base, delta, ...manifests].map(({ name }) => name).concat(indexManifest ?? []);
    return names.map((name) => manifestUri(this.home, name));
  }

  /** A list, its manifests, and the files that they delete or that they add. An expiry that crashed may have left gaps. */
  private async withEntries(list: ManifestListRef | undefined, deleted: boolean): Promise<string[]> {
    if (list === undefined) return [];
    const manifests = await this.listIfPresent(list);
    const telling = manifests.filter((manifest) => (deleted ? manifest.deletedFiles : manifest.addedFiles) > 0);
    const entries = await forAll(telling, (manifest) => this.entries(manifest).catch(ignoring("FILE_MISSING")));
    const files = entries.flatMap((found = []) => found.filter((entry) => entry.deleted === deleted));
    return [
      ...[list, ...manifests].map(({ name }) => manifestUri(this.home, name)),
      ...files.flatMap(({ uris }) => uris),
    ];
  }

  private list(list: ManifestListRef): Promise<Manifest[]> {
    return cached(this.lists, list.name, () => readManifestList(this.home, list));
  }

  private async listIfPresent(list: ManifestListRef): Promise<Manifest[]> {
    return (await this.list(list).catch(ignoring("FILE_MISSING"))) ?? [];
  }

  private entries(manifest: Manifest): Promise<NamedFiles[]> {
    const locations = locationsOf(this.spec);
    return cached(this.manifests, manifest.name, () =>
      pickFromManifest(this.home, manifest, (record) => {
        const { deleted, identity, file, ...bucket } = parseEntry(record, false);
        const names = [file.name, ...(record.optionalTexts("_EXTRA_FILES") ?? [])];
        // Only what lies in the table's own folders is removed, whatever a manifest says.
        const own = file.externalPath === undefined ? names.filter((name) => !name.includes("/")) : [];
        return { deleted, identity, uris: own.map((name) => fileUri(dataFolder(locations, bucket), { name })) };
      }),
    );
  }
}
