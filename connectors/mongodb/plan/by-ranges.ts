// A plan that reads a collection along its `_id` index, or anything else in one unit.
import type { Plan, PlannedUnit } from "../../source.ts";
import { allOf, countNamedIds, type OrderField, projectedNames, pushedFilter } from "../pushdown.ts";
import { idField } from "../schema/choose.ts";
import { kindOf } from "../schema/mapping.ts";
import { hasKey, mayCollate, type Namespace } from "../server/catalog.ts";
import type { MongoSpec, MongoUnit, Resume } from "../spec.ts";
import { namespaceOf } from "../uri.ts";
import { type Planning, WIRE_VERSION } from "./opened.ts";
import { encodeFilter, fitsCommand, MAX_UNIT_BYTES, MEBIBYTE, unitCount } from "./sizing.ts";
import { settleTime } from "./timing.ts";
import type { TopBound } from "./top-bound.ts";

/** A view made only of these gives its documents in the order of their source. */
const ORDERLY_STAGES = /^\$(match|project|addFields|set|unset|unwind|replaceRoot|replaceWith|redact|skip|limit)$/;

/**
 * The server passes over stored documents about three times as fast as it fetches them along the index. But only one
 * cursor can do that, and it gives nothing until it has sorted all that it found.
 */
const ONE_PASS = { mostSlots: 3, mostShare: 0.05, mostDocuments: 20_000_000, mostBytes: 4096 * MEBIBYTE };

export async function planByRanges(planning: Planning, bound?: TopBound): Promise<Plan<MongoSpec, MongoUnit>> {
  const filter = await filterOf(planning, bound);
  const isOnePass = bound !== undefined && filter !== undefined && suitsOnePass(planning, bound.share);
  const share = wantedShare(planning, filter !== undefined);
  const bytes = share * planning.size.bytes;
  const isShortRead = share < 1 && bytes < MAX_UNIT_BYTES;
  const projection = await projectionOf(planning, isShortRead);
  const units = await cutUnits(planning, isShortRead || isOnePass);
  const resume = resumeOf(planning);
  const { spec: time, version, warnings } = await settleTime(planning, bytes, units.length, resume);
  const spec = { ...planning.spec, ...time, resume, filter, projection };
  return { spec: isOnePass ? { ...spec, v: 2, usesIndex: true, isOnePass } : spec, units, version, warnings };
}

function suitsOnePass({ hints, size, spec }: Planning, share: number): boolean {
  const isSmall = size.documents <= ONE_PASS.mostDocuments && size.bytes <= ONE_PASS.mostBytes;
  return isSmall && !spec.isSharded && hints.parallelism <= ONE_PASS.mostSlots && share <= ONE_PASS.mostShare;
}

/** How much of the documents a limit, or a list of `_id`s, leaves to read. */
function wantedShare({ size, selection: { limit, predicate, fields } }: Planning, isFiltered: boolean): number {
  const most = predicate.kind === "constant" ? limit : isFiltered ? countNamedIds(predicate, fields) : undefined;
  return most === undefined ? 1 : Math.min(1, most / Math.max(size.documents, 1));
}

async function cutUnits(planning: Planning, isWhole: boolean): Promise<PlannedUnit<MongoUnit>[]> {
  const { uri, survey, size, hints } = planning;
  const ranges = unitCount(planning, size);
  const isCut = ranges > 1 && !isWhole && hasKey(survey.namespace);
  const bounds = (isCut ? await survey.boundaries(ranges, size.documents, hints.streams !== undefined) : []).map(
    ({ bytes }) => bytes.toString("base64"),
  );
  return [undefined, ...bounds].map((from, i) => ({
    unit: { v: 1, namespace: namespaceOf(uri), from, to: bounds.at(i) },
    bytes: Math.ceil(size.bytes / (bounds.length + 1)),
  }));
}

export function resumeOf({ survey: { namespace }, options, spec: { isSharded }, selection }: Planning): Resume {
  if (hasKey(namespace) && !isSharded) return "key";
  // Under a collation only the server knows which `_id`s of two shards are the same.
  if (hasKey(namespace) && !mayCollate(namespace)) return "repeated key";
  const mayReplay = (!isSharded && isOrderly(namespace)) || selection.limit !== undefined;
  return options.resume ?? (mayReplay ? "replay" : "spool");
}

export function isOrderly({ kind, options }: Namespace): boolean {
  const stages: object[] | undefined = kind === "view" ? options?.pipeline : [];
  return stages?.every((stage) => ORDERLY_STAGES.test(Object.keys(stage)[0])) ?? false;
}

async function filterOf(planning: Planning, bound: TopBound | undefined): Promise<string | undefined> {
  const { options, survey, selection } = planning;
  const { predicate, fields } = selection;
  if (!options.pushdown || predicate.kind === "constant") return bound && encodeFilter(bound.query);
  const order = await orderOf(planning);
  const rules = { fields, mismatch: options.mismatch, mayCollate: mayCollate(survey.namespace), order };
  const own = pushedFilter(predicate, rules);
  const filter = bound === undefined ? own : allOf([bound.query, own]);
  return filter !== undefined && fitsCommand(filter) ? encodeFilter(filter) : undefined;
}

async function orderOf({ survey, spec, wireVersion }: Planning): Promise<OrderField | undefined> {
  const { options } = survey.namespace;
  if (hasKey(survey.namespace)) {
    // A clustered collection narrows its scan only by a plain condition, with no alternative for other types.
    return { name: "_id", sureKinds: options?.clusteredIndex ? [kindOf(await idField(survey))] : [] };
  }
  const name: string | undefined = options?.timeseries?.timeField;
  const maySkipBuckets = !spec.isSharded && wireVersion >= WIRE_VERSION.skipsBuckets;
  // Otherwise the filter has an alternative for other types, which also keeps the server from skipping buckets.
  return name !== undefined && maySkipBuckets ? { name, sureKinds: ["milliseconds", "time"] } : undefined;
}

/**
 * With the `_id`, which names a document that does not fit. Not if a view may compute it: a value that differs between two
 * readings would keep a unit from resuming.
 */
export function fetchedNames({ survey: { namespace }, selection }: Planning): string[] | undefined {
  const names = projectedNames(selection.fields);
  const isStored = isOrderly(namespace) && !JSON.stringify(namespace.options?.pipeline ?? []).includes('"_id"');
  return names && isStored ? [...new Set(["_id", ...names])] : names;
}

async function projectionOf(planning: Planning, isShortRead: boolean): Promise<string[] | undefined> {
  const { options, survey, schema, selection } = planning;
  const { fields } = selection;
  const names = options.pushdown ? fetchedNames(planning) : undefined;
  const isAllOfCollection = fields.length >= schema.fields.length && survey.namespace.kind === "collection";
  if (names === undefined || !isAllOfCollection || isShortRead) return names;
  // A projection makes the server rebuild each document, which is wasted if it drops nothing.
  return (await survey.hasOtherFields(names)) ? names : undefined;
}
