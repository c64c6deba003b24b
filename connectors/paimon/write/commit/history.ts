// How a job's commit is told from all others: by its user, with the receipt's facts among its properties.

import type { Facts } from "../../../../shared/jobs/plan.ts";
import { mapAhead } from "../../../../shared/runtime/concurrency.ts";
import { forAll, REQUESTS_AT_ONCE } from "../../../../shared/runtime/for-all.ts";
import { isAnotherRequest, requestIdReused } from "../../../request-hash.ts";
import type { Branch } from "../../metadata/branch.ts";
import { readManifest, readManifestList } from "../../metadata/manifests.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import { namePrefix, type WriteSpec } from "../spec.ts";

const PROPERTY_PREFIX = "trawl.";
/** Outside the prefix, under which every property is a number of the receipt. */
const REQUEST_PROPERTY = "trawl-request";

export interface OurCommit {
  readonly facts: Facts;
  /** A spec of version 1 gave none. */
  readonly requestHash?: string;
}

export interface Search {
  readonly snapshot?: Snapshot;
  /** Given when some of the snapshots to be searched have expired: the oldest that has not. */
  readonly oldestKept?: Snapshot;
}

export function commitUserOf(job: string): string {
  return `trawl-${job}`;
}

export function isOurs({ commitUser = "" }: Snapshot): boolean {
  return /^trawl-[\da-f]+$/.test(commitUser);
}

export function propertiesOf({ facts, requestHash }: OurCommit): Record<string, string> {
  const properties = Object.entries(facts).map(([name, value]) => [PROPERTY_PREFIX + name, String(value)]);
  return { ...Object.fromEntries(properties), ...(requestHash && { [REQUEST_PROPERTY]: requestHash }) };
}

export function commitOf({ id, properties }: Pick<Snapshot, "id" | "properties">): OurCommit {
  const ours = Object.entries(properties).filter(([name]) => name.startsWith(PROPERTY_PREFIX));
  const facts = ours.map(([name, value]) => [name.slice(PROPERTY_PREFIX.length), Number(value)]);
  return { facts: { snapshot: id, ...Object.fromEntries(facts) }, requestHash: properties[REQUEST_PROPERTY] };
}

/** Fails unless the commit was made for this request. */
export function factsOfRepeat(earlier: OurCommit, requestHash: string | undefined): Facts {
  if (isAnotherRequest(earlier.requestHash, requestHash)) throw requestIdReused();
  return earlier.facts;
}

export function* idsNewestFirst(latest: Pick<Snapshot, "id"> | undefined, after: number): Generator<number> {
  for (let id = latest?.id ?? 0; id > after; id--) yield id;
}

/** Looks for the job's commit from `latest` back to the snapshot that follows `after`. */
export async function findCommit(branch: Branch, job: string, after: number, latest?: Snapshot): Promise<Search> {
  let oldestKept = latest;
  for await (const snapshot of mapAhead(idsNewestFirst(latest, after), REQUESTS_AT_ONCE, (id) =>
    branch.findSnapshot(id),
  )) {
    if (snapshot === undefined) return { oldestKept };
    if (snapshot.commitUser === commitUserOf(job)) return { snapshot };
    oldestKept = snapshot;
  }
  return {};
}

/**
 * Whether this run's commit was among the expired snapshots. Expiry removes the files that neither the oldest snapshot
 * nor a tag names, so if this is false and the files still exist, they were never committed.
 */
export async function hasExpiredCommit(branch: Branch, spec: WriteSpec, oldestKept: Snapshot): Promise<boolean> {
  const { home } = branch;
  const tags = await forAll(await branch.tagNames(), (name) => branch.findTag(name));
  const later = tags.filter((tag): tag is Snapshot => tag !== undefined && tag.id > spec.plannedAt);
  const lists = [oldestKept, ...later].flatMap(({ base, delta }) => [base, delta]);
  const manifests = (await forAll(lists, (list) => readManifestList(home, list))).flat();
  if (manifests.some(({ name }) => name.startsWith(namePrefix("manifest", spec)))) return true;
  const distinct = new Map(manifests.map((manifest) => [manifest.name, manifest])).values();
  for await (const entries of mapAhead(distinct, REQUESTS_AT_ONCE, (manifest) => readManifest(home, manifest, false))) {
    if (entries.some(({ file }) => file.name.startsWith(namePrefix("data", spec)))) return true;
  }
  return false;
}
