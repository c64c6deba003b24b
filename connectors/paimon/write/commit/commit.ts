// A commit is the creation of snapshot-N, whole and only if absent. Whoever loses that race builds on the winner.

import { setTimeout as sleep } from "node:timers/promises";
import type { Facts } from "../../../../shared/jobs/plan.ts";
import { hasCode, invalidRequest, sourceUnavailable, TrawlError } from "../../../../shared/runtime/errors.ts";
import { forAll } from "../../../../shared/runtime/for-all.ts";
import { backOff } from "../../../../shared/runtime/retry.ts";
import type { Access } from "../../../../shared/storage/open-storage.ts";
import { Branch, MAIN_BRANCH } from "../../metadata/branch.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import { compactionDelta } from "../compact/delta.ts";
import { expireAfterCommit } from "../expire/expire.ts";
import { reachTable } from "../reach.ts";
import {
  bucketOf,
  dataFolder,
  isMaintained,
  locationsOf,
  type WritableHome,
  type WriteReceipt,
  type WriteSpec,
} from "../spec.ts";
import { manifestsOf } from "./entries.ts";
import { commitOf, factsOfRepeat, findCommit, hasExpiredCommit } from "./history.ts";
import { factsOfFiles, groupsOf, loadDelta } from "./load-delta.ts";
import { findExpiredCommit, recordTry } from "./load-records.ts";
import { ManifestWriter } from "./manifest-writer.ts";
import { checkNoWriterSincePlan } from "./other-writers.ts";
import { publish } from "./publish.ts";
import { schemaStep } from "./schema-step.ts";
import { type Delta, draftSnapshot, type TableState } from "./snapshot-file.ts";

const MAX_TRIES = 30;
const FIRST_PAUSE_MS = 20;
const MAX_PAUSE_MS = 1_000;

interface PendingCommit {
  readonly spec: WriteSpec;
  readonly receipts: readonly WriteReceipt[];
  deltaFor(state: TableState): Promise<Delta>;
}

export async function commit(spec: WriteSpec, receipts: readonly WriteReceipt[], access: Access): Promise<Facts> {
  const deltaFor = spec.mode === "compact" ? compactionDelta(receipts) : loadDelta(spec, receipts, access);
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const home = await reachTable(spec, access);
    const branch = new Branch(home, MAIN_BRANCH);
    const latest = await branch.latestSnapshot();
    const facts = await tryCommit({ spec, receipts, deltaFor }, home, branch, latest).catch((error) =>
      unlessOvertaken(spec, home, latest, error),
    );
    if (facts !== undefined) return isMaintained(spec) ? { ...facts, ...(await expireAfterCommit(spec, home)) } : facts;
    await sleep(Math.random() * backOff(tries, FIRST_PAUSE_MS, MAX_PAUSE_MS), undefined, { signal: access.signal });
  }
  throw sourceUnavailable(`Other writers committed to ${spec.root} first, ${MAX_TRIES} times in a row.`);
}

export function checkMode({ mode, root }: WriteSpec, latest: Snapshot | undefined): void {
  if (mode !== "error" || latest === undefined || latest.recordCount === 0) return;
  throw invalidRequest(`${root} holds rows already. Give -t mode=append or -t mode=overwrite.`);
}

/** Undefined when another writer came first. */
async function tryCommit(
  { spec, receipts, deltaFor }: PendingCommit,
  home: WritableHome,
  branch: Branch,
  latest: Snapshot | undefined,
): Promise<Facts | undefined> {
  const { snapshot, oldestKept } = await findCommit(branch, spec.job, spec.plannedAt, latest);
  const earlier = snapshot ? commitOf(snapshot) : oldestKept && (await findExpiredCommit(branch, spec, oldestKept));
  if (earlier !== undefined) return factsOfRepeat(earlier, spec.requestHash);
  if (oldestKept !== undefined && (await hasExpiredCommit(branch, spec, oldestKept)))
    return factsOfFiles(groupsOf(receipts));
  checkMode(spec, latest);
  if (home.committer === undefined) await checkNoWriterSincePlan(branch, latest, spec);
  const schema = await schemaStep(spec, branch, home);
  if (schema === undefined) return undefined;
  const state = { spec, home, latest, manifests: await manifestsOf(home, latest) };
  const delta = await deltaFor(state);
  if (delta.isNeedless && schema.file === undefined) return delta.facts;

  const manifests = new ManifestWriter(spec, home);
  const draft = await draftSnapshot(state, delta, schema, manifests);
  await checkFilesExist(state, delta).catch(async (error) => {
    await manifests.discard(); // The load's own clean-up may be over.
    throw error;
  });
  if (spec.mode !== "compact") await recordTry(home, spec, draft.id);
  const hasSchema = schema.file === undefined || (await home.storage.putIfAbsent(schema.file.uri, schema.file.bytes));
  if (hasSchema && (await publish(state, draft))) return { snapshot: draft.id, ...delta.facts };
  // If the store got our request twice, the snapshot that won is our own, and its manifests must stay.
  const winner = await new Branch(home, MAIN_BRANCH).findSnapshot(draft.id);
  if (!hasSchema || (winner !== undefined && winner.delta.name !== draft.deltaList)) await manifests.discard();
  return undefined;
}

/**
 * A refusal promises that nothing is visible, but the same commit may have run beside this one and caused it. And the
 * snapshot that this try built on may have expired under it, which only calls for another try.
 */
async function unlessOvertaken(
  spec: WriteSpec,
  home: WritableHome,
  builtOn: Snapshot | undefined,
  error: unknown,
): Promise<Facts | undefined> {
  const branch = new Branch(home, MAIN_BRANCH);
  if (TrawlError.from(error).retryable) throw error;
  const latest = await branch.latestSnapshot();
  const { snapshot, oldestKept } = await findCommit(branch, spec.job, spec.plannedAt, latest);
  if (snapshot !== undefined) return factsOfRepeat(commitOf(snapshot), spec.requestHash);
  const isGone = hasCode(error, "FILE_MISSING") || hasCode(error, "SOURCE_CHANGED");
  if (isGone && oldestKept !== undefined && oldestKept.id > (builtOn?.id ?? 0)) return undefined;
  throw error;
}

/** Also stops a commit that wakes up after its load has failed and cleaned up. */
async function checkFilesExist({ spec, home }: TableState, { groups }: Delta): Promise<void> {
  const locations = locationsOf(spec);
  const uris = groups.flatMap((group) =>
    [group, ...group.blobs].map(({ name }) => `${dataFolder(locations, bucketOf(group))}/${name}`),
  );
  const check = async (uri: string): Promise<void> => {
    if ((await home.storage.stat(uri)) !== undefined) return;
    throw new TrawlError("FILE_MISSING", `${uri} was removed before the load could commit it.`);
  };
  await forAll(uris, check);
}
