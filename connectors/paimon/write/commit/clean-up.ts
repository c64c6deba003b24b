import { dirname } from "node:path";
import { forAll } from "../../../../shared/runtime/for-all.ts";
import { baseName, isS3, joinUri } from "../../../../shared/storage/uri.ts";
import { Branch, MAIN_BRANCH } from "../../metadata/branch.ts";
import { dataDirectory } from "../../metadata/locations.ts";
import { readManifest, readManifestList } from "../../metadata/manifests.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import {
  bucketOf,
  dataFolder,
  locationsOf,
  namePrefix,
  type WritableHome,
  type WriteReceipt,
  type WriteSpec,
} from "../spec.ts";
import { findCommit, hasExpiredCommit } from "./history.ts";
import { recordEnd } from "./load-records.ts";

/** Removes the files of this run that its snapshot does not name. It lists them, since a dead worker sends no receipt. */
export async function cleanUp(spec: WriteSpec, receipts: readonly WriteReceipt[], home: WritableHome): Promise<void> {
  const { root, storage } = home;
  const branch = new Branch(home, MAIN_BRANCH);
  const latest = await branch.latestSnapshot();
  const { snapshot, oldestKept } = await findCommit(branch, spec.job, spec.plannedAt, latest);
  if (oldestKept !== undefined && (await hasExpiredCommit(branch, spec, oldestKept))) return;
  await recordEnd(home, spec, snapshot);
  const named = snapshot === undefined ? new Set() : await namesIn(home, snapshot);
  const locations = locationsOf(spec);
  // Every attempt at a unit meets the same partitions, so after a commit the receipts name them all.
  const folders =
    snapshot === undefined
      ? await allDataFolders(spec, home)
      : new Set(receipts.flatMap(({ groups }) => groups.map((group) => dataFolder(locations, bucketOf(group)))));
  const sweep = async (folder: string, kind: "data" | "manifest"): Promise<void> => {
    const { files } = await storage.list(folder, { namePrefix: namePrefix(kind, spec) });
    const unused = files.filter(({ uri }) => !named.has(baseName(uri)));
    await forAll(unused, ({ uri }) => storage.remove(uri));
    if (snapshot !== undefined || isS3(root)) return;
    const outermost = spec.creates ? root : `${root}/`;
    for (let empty = folder; empty.startsWith(outermost); empty = dirname(empty)) await storage.removeIfEmpty(empty);
  };
  await forAll(folders, (folder) => sweep(folder, "data"));
  await sweep(joinUri(root, "manifest"), "manifest");
}

/** The names of the files that a commit added. */
async function namesIn(home: WritableHome, { base, delta, indexManifest }: Snapshot): Promise<Set<string>> {
  const manifests = await readManifestList(home, delta);
  const entries = await forAll(manifests, (manifest) => readManifest(home, manifest, false));
  const kept = await readManifestList(home, base);
  const names = [base, delta, ...kept, ...manifests, ...entries.flat().map(({ file }) => file)].map(({ name }) => name);
  return new Set(names.concat(indexManifest ?? []));
}

async function allDataFolders({ schema }: WriteSpec, { root, storage }: WritableHome): Promise<string[]> {
  let folders = [joinUri(root, ...dataDirectory(schema.options))];
  for (const _ of schema.partitionKeys) {
    const listings = await forAll(folders, (folder) => storage.list(folder));
    folders = listings.flatMap((listing) => listing.folders).filter((folder) => baseName(folder).includes("="));
  }
  if (!hasPrimaryKey(schema)) return folders.map((folder) => joinUri(folder, "bucket-0"));
  const listings = await forAll(folders, (folder) => storage.list(folder));
  return listings
    .flatMap((listing) => listing.folders)
    .filter((folder) => /^bucket-\d+$/.test(baseName(folder)))
    .map((folder) => folder.replace(/\/$/, ""));
}
