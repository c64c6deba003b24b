import { childFields, type DataType, type Field } from "../../../shared/columns/types.ts";
import { corruptData, hasCode, invalidRequest } from "../../../shared/runtime/errors.ts";
import { choiceOption } from "../../../shared/runtime/options.ts";
import { realPath } from "../../../shared/storage/allow-list.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import { baseName, isS3 } from "../../../shared/storage/uri.ts";
import { describeTable } from "../../files/table-folders.ts";
import { tableAround } from "../../files/write/table-around.ts";
import type { Prepared, TargetRequest } from "../../target.ts";
import { RestCatalog } from "../catalog/rest-catalog.ts";
import { Branch, MAIN_BRANCH, type TableHome } from "../metadata/branch.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import { hasPrimaryKey } from "../model/schema.ts";
import { storedChoice } from "../model/stored-options.ts";
import { type Located, locate, splitName, usesRestCatalog } from "../table/address.ts";
import { timeZoneOf } from "../table/options.ts";
import { checkMode } from "./commit/commit.ts";
import { liveFiles } from "./commit/entries.ts";
import { checkHasEarlierIntervals } from "./commit/follower-marks.ts";
import { commitOf, factsOfRepeat, findCommit, type OurCommit } from "./commit/history.ts";
import { findExpiredCommit, findRecordedCommit, type LoadIdentity } from "./commit/load-records.ts";
import { checkNoRecentWriter } from "./commit/other-writers.ts";
import { schemaJson } from "./commit/schema-file.ts";
import { fitSource } from "./fit-source.ts";
import { checkBucketCounts, nextSequence } from "./keyed/conflicts.ts";
import { overwritesDynamically } from "./options.ts";
import { nameOfTarget, placeOf } from "./reach.ts";
import { MODES, type WriteSpec } from "./spec.ts";

/** Paimon's removal of orphan files spares, by default, only those that are younger than a day. */
const KEEPS_MS = 12 * 3_600_000;

export async function prepare(load: TargetRequest, access: Access): Promise<Prepared<WriteSpec>> {
  const { job, run, requestHash, interval } = load;
  const request = access.options;
  const name = nameOfTarget(load.target, access);
  const mode = choiceOption(request, "mode", MODES) ?? "append";
  const follows = load.changeKey !== undefined;
  if (follows && mode !== "append") throw invalidRequest(`A follower applies changes, and takes no mode=${mode}.`);
  const located = await locateOrCreate(name, load, access);
  const { home } = located;
  const branch = new Branch(home, MAIN_BRANCH);
  // In this order, since a table that is being created gets its schema first.
  const latest = await branch.latestSnapshot();
  const stored = await branch.latestSchema();
  const earlier = await findEarlierRun(branch, { job, run, interval, schema: stored }, latest);
  if (earlier !== undefined) return { committed: factsOfRepeat(earlier, requestHash) };
  if (interval !== undefined) await checkHasEarlierIntervals(home, interval, latest);

  const { inputs, ...fit } = fitSource(load, request, stored, home.root);
  if (stored === undefined) await checkVacant(home, latest !== undefined);
  const isKeyed = hasPrimaryKey(fit.schema);
  const live = isKeyed ? await liveFiles(home, latest) : [];
  const spec: WriteSpec = {
    v: isKeyed || follows || located.committer !== undefined || located.vending !== undefined ? 3 : 2,
    ...placeOf(name, located),
    job,
    run,
    requestHash,
    mode,
    keepsOtherPartitions: mode === "overwrite" && overwritesDynamically(fit.schema, fit.options),
    ...fit,
    creates: stored === undefined,
    plannedAt: latest?.id ?? 0,
    timeZone: timeZoneOf(request),
    ...(isKeyed && { firstSequence: nextSequence(live, home.root) }),
    ...(follows && { follows, interval }),
  };
  checkMode(spec, latest);
  if (mode !== "overwrite" && fit.schema.partitionKeys.length === 0) checkBucketCounts(spec, live, live);
  if (located.committer === undefined) await checkNoRecentWriter(branch, latest, request);
  // Where the rows say their own order, the changes of one key must meet in one writer. A first copy has each key once.
  const isFirstCopy = interval?.number === 1 && "sequence-value" in request;
  const maxUnits = isKeyed && spec.changes?.order !== undefined && !isFirstCopy ? 1 : undefined;
  const warnings = [...warningsOf(spec), ...inputs.flatMap(warnOfLostMeaning)];
  if (isFirstCopy && live.length > 0)
    warnings.push(`${home.root} is not empty. Those of its rows that the source does not have will stay.`);
  return { spec, maxUnits, keepsMs: KEEPS_MS, warnings };
}

/** A REST catalog tells where a table's files go only once it has the table, so that is created before the load. */
async function locateOrCreate(name: string, load: TargetRequest, access: Access): Promise<Located> {
  try {
    return await locate(name, access);
  } catch (error) {
    if (!usesRestCatalog(access.options) || !hasCode(error, "NOT_FOUND")) throw error;
  }
  const [database, table] = splitName(name);
  const { schema } = fitSource(load, access.options, undefined, name);
  await (await RestCatalog.connect(access)).createTable(database, table, schemaJson(schema));
  return locate(name, access);
}

async function findEarlierRun(branch: Branch, load: LoadIdentity, latest?: Snapshot): Promise<OurCommit | undefined> {
  const isKeyed = load.schema !== undefined && hasPrimaryKey(load.schema);
  if (isKeyed || load.interval !== undefined) return findRecordedCommit(branch, load, latest);
  const { snapshot, oldestKept } = await findCommit(branch, load.job, 0, latest);
  return snapshot ? commitOf(snapshot) : oldestKept && findExpiredCommit(branch, load, oldestKept);
}

/** A warehouse, or a folder of other files, is a likely slip. What another load is creating there is not. */
async function checkVacant({ root, storage }: TableHome, hasSnapshot: boolean): Promise<void> {
  if (hasSnapshot) throw corruptData(`${root} has snapshots but no schema.`);
  const table = await tableAround(storage, root);
  if (
    table !== undefined &&
    !(table.format === "Paimon" && [root, isS3(root) ? root : realPath(root)].includes(table.root))
  ) {
    throw invalidRequest(`${describeTable(table)}, and cannot hold a new table. Name a new folder.`);
  }
  const { files, folders } = await storage.list(root);
  const stranger =
    files.map(({ uri }) => baseName(uri)).find((name) => !/^[._]|^$/.test(name)) ??
    folders.map(baseName).find((name) => name.endsWith(".db"));
  if (stranger !== undefined) {
    throw invalidRequest(`${root} is not a Paimon table, and holds ${stranger}. Name a new folder.`);
  }
}

function warningsOf({ schema, sources, root, addedColumns = [] }: WriteSpec): string[] {
  const added = addedColumns.map(({ path }) => path.join("."));
  const lacking = schema.fields.filter((_, i) => sources[i] === null).map(({ name }) => name);
  const format = storedChoice(schema.options, "file.format", "parquet");
  return [
    ...(lacking.length > 0 ? [`The source lacks ${lacking.join(", ")}, which will be NULL.`] : []),
    ...(added.length > 0 ? [`${root} gets the source's new columns: ${added.join(", ")}.`] : []),
    ...(format === "parquet" ? [] : [`${root} has file.format=${format}; the new files are Parquet.`]),
  ];
}

function warnOfLostMeaning({ name, type }: Field): string[] {
  const holds = (inner: DataType, annotation: string): boolean =>
    ("annotation" in inner && inner.annotation === annotation) ||
    childFields(inner).some((child) => holds(child.type, annotation));
  const warnings = {
    variant: `Column ${name} holds a VARIANT, which is stored as a ROW of its encoded parts.`,
    wkb: `Column ${name} holds a geometry, which is stored as well-known binary without its reference system.`,
  };
  return Object.entries(warnings).flatMap(([annotation, warning]) => (holds(type, annotation) ? [warning] : []));
}
