// A plan for a filter that an index of the collection narrows. The server finds a unit's documents by whichever index
// it likes and sorts them by `_id`, so the unit resumes as any other does, also on another member or without the index.
import type { Document } from "mongodb";
import type { Plan, PlannedUnit } from "../../source.ts";
import { allOf, type Conjunct, conjunctsFor, misfitsAt, withMisfits } from "../pushdown.ts";
import { mayCollate } from "../server/catalog.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import type { Survey } from "../survey.ts";
import { namespaceOf } from "../uri.ts";
import { fetchedNames, isOrderly, resumeOf } from "./by-ranges.ts";
import { indexesFor, type UsedIndex } from "./explain.ts";
import type { Planning } from "./opened.ts";
import { encodeFilter, fitsCommand, MEBIBYTE, unitCount } from "./sizing.ts";
import { settleTime } from "./timing.ts";

/** Fetching and sorting a document costs about three times as much as passing over one. */
const MAX_SHARE = 1 / 3;
/** So few documents are cheap, whatever their share. */
const FEW_DOCUMENTS = 1000;
/** Counting more would delay the first row too long. */
const MAX_DOCUMENTS = 20_000_000;
/** A view does not tell its size, and its matches are spooled. */
const MAX_DOCUMENTS_OF_VIEW = 100_000;
/** The server sorts a unit before its first reply, and on disk above 100 MB. */
const MAX_SORTED_BYTES = 512 * MEBIBYTE;

/** Undefined if reading along `_id` is as good. */
export async function planByIndex(planning: Planning): Promise<Plan<MongoSpec, MongoUnit> | undefined> {
  const { uri, survey, options, selection, size } = planning;
  const usual = resumeOf(planning);
  // The order of a view follows the index, which the server may choose otherwise for the next attempt.
  const isView = survey.namespace.kind === "view" && !planning.spec.isSharded && isOrderly(survey.namespace);
  const resume = isView ? "spool" : usual;
  if (!options.pushdown || (!isView && usual !== "key" && usual !== "repeated key")) return undefined;
  const rules = { fields: selection.fields, mismatch: options.mismatch, mayCollate: mayCollate(survey.namespace) };
  const conjuncts = conjunctsFor(selection.predicate, rules);
  const isOnlyId = conjuncts.every(({ kinds }) => [...kinds.keys()].every((path) => path === "_id"));
  if (isOnlyId || !fitsCommand(queryOf(conjuncts))) return undefined;
  const indexes = await indexesFor(survey, queryOf(conjuncts));
  if (indexes === undefined || indexes.every(({ name }) => name === "_id_")) return undefined;

  // A partial index serves only a query that repeats its own condition, whatever that is.
  const serves = ({ kinds }: Conjunct): boolean =>
    indexes.some(({ paths, isPartial }) => isPartial || paths.some((path) => kinds.has(path)));
  const [indexed, others] = [conjuncts.filter(serves), conjuncts.filter((conjunct) => !serves(conjunct))];
  if (indexed.length === 0) return undefined;
  const most = isView
    ? Math.min(MAX_DOCUMENTS_OF_VIEW, FEW_DOCUMENTS + (selection.limit ?? Infinity))
    : mostWorthIndex(planning);
  const documents = await survey.count(queryOf(indexed), most + 1);
  if (documents > most) return undefined;

  const bytes = Math.ceil((documents * size.bytes) / Math.max(size.documents, 1));
  const wanted = unitCount(planning, { documents, bytes });
  const { spec: time, version, warnings } = await settleTime(planning, bytes, Math.max(wanted, 1), resume);
  // Without a snapshot a document can move within the index, and so be met twice. One unit's order brings the two
  // together, but on shards they may also be two documents.
  const isStill = time.snapshot !== undefined && !time.outlastsSnapshot;
  if (!isStill && planning.spec.isSharded) return undefined;
  // A view has no key by which to notice that, but nothing moves within a single value of an index.
  const isOneValue = indexes.length === 1 && indexes[0].paths.every((path) => hasEquality(indexed, path));
  if (!isStill && isView && !isOneValue) return undefined;
  const parts = isStill && wanted > 1 && !isView ? await cutMatches(survey, indexes, indexed, documents, wanted) : [];
  const unitBytes = Math.ceil(bytes / Math.max(parts.length, 1));
  if (unitBytes > MAX_SORTED_BYTES) return undefined;

  const plain = { v: 2, namespace: namespaceOf(uri) } as const;
  const units: PlannedUnit<MongoUnit>[] = (parts.length > 0 ? parts : [undefined]).map((part) => ({
    unit: { ...plain, part: part && encodeFilter(part) },
    bytes: unitBytes,
  }));
  const misfits = await misfitsOfIndexes(survey, indexes, indexed);
  if (misfits !== undefined) units.push({ unit: { ...plain, misfits: encodeFilter(misfits) }, bytes: 0 });
  const spec: MongoSpec = {
    ...planning.spec,
    ...time,
    v: 2,
    resume,
    usesIndex: isView ? undefined : true,
    filter: encodeFilter(allOf([queryOf(indexed), withMisfits(others)])),
    projection: fetchedNames(planning),
  };
  return { spec, units, version, warnings, counts: { "documents found by index": documents } };
}

function hasEquality(conjuncts: readonly Conjunct[], path: string): boolean {
  return conjuncts.some(({ kinds, isEquality }) => isEquality && kinds.has(path));
}

function queryOf(conjuncts: readonly Conjunct[]): Document {
  return allOf(conjuncts.map(({ query }) => query));
}

/** With a limit, a scan along `_id` ends early: after limit * documents / matches, where the index reads all matches. */
function mostWorthIndex({ size: { documents }, selection: { limit = Number.MAX_SAFE_INTEGER } }: Planning): number {
  const most = Math.min(documents * MAX_SHARE, Math.sqrt(limit * documents), MAX_DOCUMENTS);
  return Math.max(Math.floor(most), FEW_DOCUMENTS);
}

/**
 * Conditions on one field of the index that divide the matches evenly, or none. Every document meets exactly one of
 * them, whatever it holds in that field: it is at or above some of the ascending bounds, and not above the others.
 */
async function cutMatches(
  survey: Survey,
  [index, ...others]: readonly UsedIndex[],
  indexed: readonly Conjunct[],
  documents: number,
  count: number,
): Promise<Document[]> {
  const path = index.paths.find((name) => !hasEquality(indexed, name));
  if (others.length > 0 || !index.isOrdered || path === undefined) return [];
  const bounds = await survey.valuesAlong(path, queryOf(indexed), Math.ceil(documents / count), count - 1);
  if (bounds.length === 0) return [];
  const from = bounds.map(($gte) => ({ [path]: { $gte } }));
  const below = bounds.map(($gte) => ({ [path]: { $not: { $gte } } }));
  return [undefined, ...from].map((lower, i) => allOf([lower, below.at(i)]));
}

/** The documents in which an indexed field has the wrong type, if an index finds them. */
async function misfitsOfIndexes(
  survey: Survey,
  indexes: readonly UsedIndex[],
  indexed: readonly Conjunct[],
): Promise<Document | undefined> {
  const arms = indexes.flatMap(({ paths }) =>
    paths.flatMap((path, i) => {
      const kind = indexed.find(({ kinds }) => kinds.has(path))?.kinds.get(path);
      const before = indexed.filter(
        ({ kinds }) => !kinds.has(path) && paths.slice(0, i).some((name) => kinds.has(name)),
      );
      return kind === undefined ? [] : misfitsAt(path, kind, true).map((misfit) => allOf([queryOf(before), misfit]));
    }),
  );
  const misfits = { $or: arms };
  return arms.length > 0 && fitsCommand(misfits) && (await indexesFor(survey, misfits)) ? misfits : undefined;
}
