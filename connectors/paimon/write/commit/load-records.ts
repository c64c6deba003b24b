// What tells a repeated load of a commit whose snapshot has expired. Paimon's own maintenance leaves `_trawl/` alone.
import { invalidRequest } from "../../../../shared/runtime/errors.ts";
import { baseName, joinUri } from "../../../../shared/storage/uri.ts";
import type { Branch, TableHome } from "../../metadata/branch.ts";
import { MetadataJson } from "../../metadata/json.ts";
import type { Snapshot } from "../../metadata/snapshot.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import type { WritableHome, WriteSpec } from "../spec.ts";
import { findMark, markInterval } from "./follower-marks.ts";
import { commitOf, commitUserOf, type OurCommit } from "./history.ts";

const FOLDERS = ["_trawl", "v1", "loads"];
const NAME = /^[^-]+-(\d+)(?:\.json|-([^-]+))$/;

/** `JOB-N.json` says that the job committed snapshot N. The empty `JOB-N-RUN` says that a run was about to. */
interface LoadRecord {
  readonly uri: string;
  readonly snapshotId: number;
  /** Undefined once the commit is certain. */
  readonly run?: string;
}

/** It comes before the snapshot, so that no crash leaves a commit without a trace. */
export async function recordTry(home: WritableHome, { job, run }: WriteSpec, snapshotId: number): Promise<void> {
  await home.storage.put(joinUri(home.root, ...FOLDERS, `${job}-${snapshotId}-${run}`), new Uint8Array(0));
}

/** Replaces the records of this run's tries by that of the job's commit, if it has one. */
export async function recordEnd(home: WritableHome, spec: WriteSpec, committed?: Snapshot): Promise<void> {
  const { root, storage } = home;
  const { job, run, interval, mode } = spec;
  if (committed !== undefined && interval !== undefined) await markInterval(home, interval, committed.id);
  // To repeat a compaction does no harm.
  else if (committed !== undefined && mode !== "compact") {
    const uri = joinUri(root, ...FOLDERS, `${job}-${committed.id}.json`);
    await storage.put(uri, Buffer.from(JSON.stringify({ version: 1, properties: committed.properties })));
  }
  for (const record of await recordsOf(home, job)) if (record.run === run) await storage.remove(record.uri);
  for (let depth = FOLDERS.length; depth > 0; depth--) {
    await storage.removeIfEmpty(joinUri(root, ...FOLDERS.slice(0, depth)));
  }
}

/** What tells a load from an earlier run of it. */
export type LoadIdentity = Pick<WriteSpec, "job" | "run" | "interval"> & Partial<Pick<WriteSpec, "schema">>;

/** Finds the job's commit without reading every snapshot, in a table that no release before these records could write. */
export async function findRecordedCommit(
  branch: Branch,
  load: LoadIdentity,
  latest: Snapshot | undefined,
): Promise<OurCommit | undefined> {
  if (latest === undefined) return undefined;
  const records = await recordsOf(branch.home, load.job);
  const mark = await findMark(branch.home, load.interval, latest);
  for (const { snapshotId } of mark === undefined ? records : [...records, mark]) {
    const snapshot = await branch.findSnapshot(snapshotId);
    if (snapshot?.commitUser === commitUserOf(load.job)) return commitOf(snapshot);
  }
  if (mark !== undefined) return { facts: { rows: 0 } };
  return records.length === 0
    ? undefined
    : findExpiredCommit(branch, load, (await branch.earliestSnapshot()) ?? latest);
}

/**
 * For a job that none of the kept snapshots belongs to. A record of a later snapshot than `oldestKept` does not count:
 * that commit was rolled back, or never made.
 */
export async function findExpiredCommit(
  { home }: Branch,
  { job, run, interval, schema }: LoadIdentity,
  oldestKept: Snapshot,
): Promise<OurCommit | undefined> {
  const expired = (await recordsOf(home, job)).filter(({ snapshotId }) => snapshotId < oldestKept.id);
  const certain = expired.find((record) => record.run === undefined);
  if (certain !== undefined) {
    const json = MetadataJson.parse(new TextDecoder().decode(await home.storage.readAll(certain.uri)), certain.uri);
    json.version(1);
    return commitOf({ id: certain.snapshotId, properties: json.textMap("properties") });
  }
  const unsure = expired.find((record) => record.run !== run);
  if (interval !== undefined && (await findMark(home, interval)) !== undefined) return { facts: { rows: 0 } };
  // No later interval has been marked, so to apply these changes again by key leaves the same rows.
  if (unsure === undefined || (interval !== undefined && schema !== undefined && hasPrimaryKey(schema)))
    return undefined;
  throw invalidRequest(
    `An earlier run with this request id stopped while it committed snapshot ${unsure.snapshotId} of ${home.root}, ` +
      "which has expired, so it is unknown whether its rows were loaded. If the table lacks them, choose a new id.",
  );
}

async function recordsOf({ root, storage }: TableHome, job: string): Promise<LoadRecord[]> {
  const { files } = await storage.list(joinUri(root, ...FOLDERS), { namePrefix: `${job}-` });
  return files.flatMap(({ uri }) => {
    const [, id, run] = NAME.exec(baseName(uri)) ?? [];
    return id === undefined ? [] : [{ uri, snapshotId: Number(id), run }];
  });
}
