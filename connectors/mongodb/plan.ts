import { BSON } from "mongodb";
import type { Plan, PlanHints, PlannedUnit, Selection } from "../source.ts";
import { UNITS_PER_STREAM } from "../stream-units.ts";
import { refuseMisleadingTests } from "./misleading-tests.ts";
import { commonSpec, type Opened, WIRE_VERSION } from "./opened.ts";
import { countNamedIds, type OrderField, projectedNames, pushedFilter } from "./pushdown.ts";
import { idField } from "./schema/choose.ts";
import { kindOf } from "./schema/mapping.ts";
import type { Namespace } from "./server/catalog.ts";
import { expiryWarnings, pinTime } from "./server/snapshot.ts";
import type { MongoSpec, MongoUnit, Resume } from "./spec.ts";
import type { CollectionSize, Survey } from "./survey.ts";
import { namespaceOf } from "./uri.ts";

const MEBIBYTE = 1024 * 1024;
const MAX_UNIT_BYTES = 64 * MEBIBYTE;
const MIN_UNIT_BYTES = 2 * MEBIBYTE;
const UNITS_A_SLOT = 4;
const MAX_UNITS = 20_000;
/** A filter must leave room in a command of 16 MiB. */
const MAX_FILTER_BYTES = 8 * MEBIBYTE;
/** Older secondaries delete it 15 minutes after the move, by default. */
const MAX_SECONDARY_CURSOR_AGE_MS = 10 * 60 * 1000;
/** A view made only of these gives its documents in the order of their source. */
const ORDERLY_STAGES = /^\$(match|project|addFields|set|unset|unwind|replaceRoot|replaceWith|redact|skip|limit)$/;

export async function planRead(
  opened: Opened,
  selection: Selection,
  hints: PlanHints,
): Promise<Plan<MongoSpec, MongoUnit>> {
  const { options, deployment, survey, schema } = opened;
  const { namespace } = survey;
  refuseMisleadingTests(selection.predicate, selection.fields);
  const { spec: common, wireVersion } = await commonSpec(opened);
  const { isSharded } = common;
  const size = await survey.size();
  const projection = await projectionOf(opened, selection);
  const filter = await filterOf(opened, selection, !isSharded && wireVersion >= WIRE_VERSION.skipsBuckets);
  const wanted = wantedShare(size.documents, selection, filter !== undefined);
  const units = await cutUnits(opened, size, wanted < 1 && wanted * size.bytes < MAX_UNIT_BYTES, hints);
  // Last, so that planning uses up none of the snapshot's life.
  const { snapshot, notBefore, version } = await pinTime(deployment, namespace, options, options.clusterTime);
  const slots = Math.min(hints.parallelism, units.length);
  const outlastsSnapshot = options.snapshot === "while-kept" && (snapshot ?? notBefore) !== undefined;
  const mayExpire = snapshot !== undefined && !outlastsSnapshot;
  const warnings = mayExpire ? await expiryWarnings(deployment, wanted * size.bytes, slots) : [];
  const readsSecondaryShards = isSharded && deployment.client.readPreference.mode !== "primary";
  const mayMissMoved = readsSecondaryShards && !mayExpire && wireVersion < WIRE_VERSION.endsStaleReads;
  const spec: MongoSpec = {
    ...common,
    ...(outlastsSnapshot && { v: 2, outlastsSnapshot }),
    resume: resumeOf(opened, isSharded, selection),
    snapshot,
    notBefore,
    filter,
    projection,
    maxCursorAgeMs: mayMissMoved ? MAX_SECONDARY_CURSOR_AGE_MS : undefined,
  };
  const counts = { "estimated documents": size.documents, "filters pushed": filter === undefined ? 0 : 1 };
  return { spec, units, version, counts, warnings: [...schema.warnings, ...warnings] };
}

/** How much of the documents a limit, or a list of `_id`s, leaves to read. */
function wantedShare(documents: number, { limit, predicate, fields }: Selection, isFiltered: boolean): number {
  const most = predicate.kind === "constant" ? limit : isFiltered ? countNamedIds(predicate, fields) : undefined;
  return most === undefined ? 1 : Math.min(1, most / Math.max(documents, 1));
}

async function cutUnits(
  { uri, options, survey }: Opened,
  size: CollectionSize,
  isShortRead: boolean,
  { parallelism, streams }: PlanHints,
): Promise<PlannedUnit<MongoUnit>[]> {
  const fairShare = size.bytes / (parallelism * UNITS_A_SLOT);
  const unitBytes = options.splitBytes ?? Math.min(Math.max(fairShare, MIN_UNIT_BYTES), MAX_UNIT_BYTES);
  const wanted = Math.max(Math.round(size.bytes / Math.max(unitBytes, 1)), (streams ?? 0) * UNITS_PER_STREAM);
  const ranges = Math.min(wanted, size.documents, MAX_UNITS);
  const isCut = ranges > 1 && !isShortRead && hasKey(survey.namespace);
  const bounds = (isCut ? await survey.boundaries(ranges, size.documents, streams !== undefined) : []).map(
    ({ bytes }) => bytes.toString("base64"),
  );
  return [undefined, ...bounds].map((from, i) => ({
    unit: { v: 1, namespace: namespaceOf(uri), from, to: bounds.at(i) },
    bytes: Math.ceil(size.bytes / (bounds.length + 1)),
  }));
}

function hasKey({ kind, hasIdIndex }: Namespace): boolean {
  return kind === "collection" && hasIdIndex;
}

function mayCollate({ options }: Namespace): boolean {
  return options === undefined || (options.collation?.locale ?? "simple") !== "simple";
}

function resumeOf({ survey: { namespace }, options }: Opened, isSharded: boolean, { limit }: Selection): Resume {
  if (hasKey(namespace) && !isSharded) return "key";
  // Under a collation only the server knows which `_id`s of two shards are the same.
  if (hasKey(namespace) && !mayCollate(namespace)) return "repeated key";
  const stages: object[] | undefined = namespace.kind === "view" ? namespace.options?.pipeline : [];
  const isOrderly = !isSharded && stages?.every((stage) => ORDERLY_STAGES.test(Object.keys(stage)[0]));
  return options.resume ?? (isOrderly || limit !== undefined ? "replay" : "spool");
}

async function filterOf(
  { options, survey }: Opened,
  { predicate, fields }: Selection,
  maySkipBuckets: boolean,
): Promise<string | undefined> {
  if (!options.pushdown || predicate.kind === "constant") return undefined;
  const order = await orderOf(survey, maySkipBuckets);
  const rules = { fields, mismatch: options.mismatch, mayCollate: mayCollate(survey.namespace), order };
  const filter = pushedFilter(predicate, rules);
  if (filter === undefined || BSON.calculateObjectSize(filter) > MAX_FILTER_BYTES) return undefined;
  return Buffer.from(BSON.serialize(filter)).toString("base64");
}

async function orderOf(survey: Survey, maySkipBuckets: boolean): Promise<OrderField | undefined> {
  const { options } = survey.namespace;
  if (hasKey(survey.namespace)) {
    // A clustered collection narrows its scan only by a plain condition, with no alternative for other types.
    return { name: "_id", sureKinds: options?.clusteredIndex ? [kindOf(await idField(survey))] : [] };
  }
  const name: string | undefined = options?.timeseries?.timeField;
  // Otherwise the filter has an alternative for other types, which also keeps the server from skipping buckets.
  return name !== undefined && maySkipBuckets ? { name, sureKinds: ["milliseconds", "time"] } : undefined;
}

async function projectionOf({ options, survey, schema }: Opened, { fields }: Selection): Promise<string[] | undefined> {
  const names = options.pushdown ? projectedNames(fields) : undefined;
  if (names === undefined || fields.length < schema.fields.length || survey.namespace.kind !== "collection")
    return names;
  // A projection makes the server rebuild each document, which is wasted if it drops nothing.
  return (await survey.hasOtherFields(names)) ? names : undefined;
}
