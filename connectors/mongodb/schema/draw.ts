// The documents that a schema is inferred from. The same collection always gives the same ones, in the same order.
import { Binary, type Document, Double, ObjectId } from "mongodb";
import { type BsonKey, hashOfId, idValueOf, keyOf, onlyId } from "../bson/key.ts";
import { Bson, type Documents, TAG } from "../bson/layout.ts";
import { acrossTypes } from "../read/query.ts";
import { hasKey } from "../server/catalog.ts";
import type { Survey } from "../survey.ts";

/** Misses a field that one document in 1,000 has in two of a billion collections. */
const DEFAULT_DOCUMENTS = 20_000;
/** Reading this many in a row costs no more than picking those. */
const DEFAULT_WHOLE_DOCUMENTS = 100_000;
const DEFAULT_MAX_BYTES = 1024 ** 3;
/** Reading more `_id`s than this would delay the first row too long. */
const MAX_HASHED_KEYS = 2_000_000;
/** An `_id` has at most a kilobyte or so, and a command 16 MiB. */
const KEYS_A_QUERY = 5000;
const MAX_PROBES = 200;
const MIN_DOCUMENTS_A_PROBE = 5;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
const BY_ID = { sort: { _id: 1 } };
const ONLY_IDS = { ...BY_ID, projection: { _id: 1 } };
const NUMBERS: readonly number[] = [TAG.int, TAG.long, TAG.double];

export async function* drawSample(survey: Survey, wanted: number | undefined): AsyncGenerator<Documents> {
  // Choosing among the documents of a view would run all of its pipeline.
  if (!hasKey(survey.namespace)) return yield* survey.find({ limit: wanted ?? DEFAULT_WHOLE_DOCUMENTS });
  const { documents, bytes } = await survey.size();
  const affordable = Math.ceil((DEFAULT_MAX_BYTES * (documents + 1)) / (bytes + 1));
  const whole = wanted ?? Math.min(DEFAULT_WHOLE_DOCUMENTS, affordable);
  const size = wanted ?? Math.min(DEFAULT_DOCUMENTS, affordable);
  if (documents <= whole) yield* survey.find({ ...BY_ID, limit: whole });
  else yield* documents <= MAX_HASHED_KEYS ? byLeastHashes(survey, size) : byProbes(survey, size);
}

/** As good as a random sample, wherever in the collection a rare field is. */
async function* byLeastHashes(survey: Survey, size: number): AsyncGenerator<Documents> {
  let kept: { hash: number; id: Buffer }[] = [];
  let ceiling = Number.POSITIVE_INFINITY;
  const trim = (): void => {
    kept = kept.sort((a, b) => a.hash - b.hash).slice(0, size);
    ceiling = kept.at(-1)?.hash ?? ceiling;
  };
  for await (const { bson, starts } of survey.find(ONLY_IDS)) {
    for (const start of starts) {
      const hash = hashOfId(bson, start);
      if (hash < ceiling && kept.push({ hash, id: onlyId(bson, start) }) >= 2 * size) trim();
    }
  }
  trim();
  for (let first = 0; first < kept.length; first += KEYS_A_QUERY) {
    const values = kept.slice(first, first + KEYS_A_QUERY).map(({ id }) => idValueOf(new Bson(id), 0));
    yield* survey.find({ ...BY_ID, filter: { _id: { $in: values.filter((value) => value !== undefined) } } });
  }
}

/** Runs of documents from places between the least and the greatest `_id`, and the rest from the collection's end. */
export async function* byProbes(survey: Survey, size: number): AsyncGenerator<Documents> {
  const ends: (BsonKey | undefined)[] = [];
  for await (const { bson, starts } of survey.outerIds()) ends.push(...starts.map((start) => keyOf(bson, start)));
  const [least, greatest] = ends;
  const probes = Math.min(MAX_PROBES, Math.ceil(size / MIN_DOCUMENTS_A_PROBE));
  const limit = Math.ceil(size / probes);
  let last: BsonKey | undefined;
  let drawn = 0;
  for (let probe = 0; probe < probes && drawn + limit < size; probe++) {
    // Even steps could fall into step with the data.
    const share = (probe + ((probe * GOLDEN_RATIO) % 1)) / probes;
    const value = least && greatest && between(least, greatest, share);
    const bounds = [value !== undefined && acrossTypes("$gte", { value }), last && acrossTypes("$gt", last)];
    const $and = [{}, ...bounds.filter(Boolean)] as Document[];
    for await (const documents of survey.find({ ...BY_ID, filter: { $and }, limit })) {
      const { bson, starts } = documents;
      last = starts.length === 0 ? last : (keyOf(bson, starts[starts.length - 1]) ?? last);
      drawn += starts.length;
      yield documents;
    }
  }
  yield* survey.find({ sort: { _id: -1 }, limit: size - drawn });
}

/** An `_id` at about that share of the way. Undefined for types that have no such thing. */
function between(a: BsonKey, b: BsonKey, share: number): unknown {
  const mix = (low: number, high: number): number => low + (high - low) * share;
  if (NUMBERS.includes(a.tag) && NUMBERS.includes(b.tag)) return new Double(mix(Number(a.value), Number(b.value)));
  if (a.tag !== b.tag) return undefined;
  const [low, high] = [a.value, b.value];
  if (low instanceof Date) return new Date(mix(Number(low), Number(high)));
  if (low instanceof ObjectId) return new ObjectId(bytesBetween(low.id, (high as ObjectId).id, share));
  if (low instanceof Binary)
    return new Binary(bytesBetween(low.value(), (high as Binary).value(), share), low.sub_type);
  if (typeof low !== "string") return undefined;
  return bytesBetween(Buffer.from(low), Buffer.from(high as string), share).toString("latin1");
}

/** As long as `low`. Only the first four bytes in which the two differ count. */
function bytesBetween(low: Uint8Array, high: Uint8Array, share: number): Buffer {
  const [from, to] = [low, high].map((bytes) => Buffer.concat([bytes], low.length + 4));
  const at = Math.max(
    0,
    Math.min(
      from.findIndex((byte, i) => byte !== to[i]),
      low.length,
    ),
  );
  const [start, end] = [from.readUInt32BE(at), to.readUInt32BE(at)];
  from.writeUInt32BE(Math.floor(start + (end - start) * share), at);
  return from.subarray(0, low.length);
}
