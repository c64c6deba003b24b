// An `_id` on its way from the server, through a unit or a cursor, and back into a query.
import { isUtf8 } from "node:buffer";
import { BSON, Int32, Long, ObjectId } from "mongodb";
import { exactNumberAt } from "./decimal.ts";
import { Bson, nameBytes, TAG } from "./layout.ts";
import { doubleAt } from "./numbers.ts";

const ID = nameBytes("_id");
const NUMBERS: readonly number[] = [TAG.int, TAG.long, TAG.double, TAG.decimal];
const TEXTS: readonly number[] = [TAG.string, TAG.symbol];
/** The server holds two values of one of these types equal only if their bytes are. */
const EQUAL_BY_BYTES: readonly number[] = [TAG.objectId, TAG.long, TAG.date, TAG.timestamp, TAG.binData, TAG.bool];

export type Identity = string | number;

export interface BsonKey {
  /** The BSON of `{_id: value}`. */
  readonly bytes: Buffer;
  readonly tag: number;
  /** What the driver turns into those very bytes. */
  readonly value: unknown;
}

/** Undefined for the rare `_id` that the driver cannot send back exactly, such as a date after the year 275760. */
export function keyOf(bson: Bson, document: number): BsonKey | undefined {
  const element = bson.find(document, ID);
  if (element < 0) return undefined;
  return parseKey(wrap(bson, bson.bytes[element], bson.valueStart(element)));
}

/** The `value` of `keyOf`, at a fraction of its cost for the usual types. */
export function idValueOf(bson: Bson, document: number): unknown {
  const { tag, at } = idOf(bson, document);
  if (tag === TAG.objectId) return new ObjectId(bson.bytes.subarray(at, at + 12));
  if (tag === TAG.int) return new Int32(bson.int32(at));
  if (tag === TAG.long) return Long.fromBits(bson.int32(at), bson.int32(at + 4));
  const text = tag === TAG.string ? bson.bytes.subarray(at + 4, at + 3 + bson.int32(at)) : undefined;
  return text !== undefined && isUtf8(text) ? text.toString() : keyOf(bson, document)?.value;
}

/** 32 bits, unsigned: FNV-1a of the value's bytes, mixed so that consecutive `_id`s spread over all of them. */
export function hashOfId(bson: Bson, document: number): number {
  const { tag, at } = idOf(bson, document);
  const { bytes } = bson;
  let hash = 0x811c9dc5;
  for (let i = at, end = bson.valueEnd(tag, at); i < end; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** The BSON of `{_id: value}`. */
export function onlyId(bson: Bson, document: number): Buffer {
  const { tag, at } = idOf(bson, document);
  return wrap(bson, tag, at);
}

/** Equal for two documents only if their `_id`s have the same bytes or, with `numbersByValue`, the same numbers. */
export function identityOf(bson: Bson, document: number, numbersByValue: boolean): Identity {
  return identityOfValue(idOf(bson, document), numbersByValue);
}

function identityOfValue({ bson, tag, at }: Value, numbersByValue: boolean): Identity {
  if (numbersByValue && NUMBERS.includes(tag)) {
    const double = doubleAt(bson, tag, at);
    const exact = double === undefined ? exactNumberAt(bson, tag, at) : undefined;
    return double ?? `${exact?.coefficient}e${exact?.exponent}`;
  }
  if (!numbersByValue || tag !== TAG.object)
    return `${tag}:${bson.bytes.toString("latin1", at, bson.valueEnd(tag, at))}`;
  return JSON.stringify([...bson.elements(at)].map((part) => [part.name, identityOfValue({ ...part, bson }, true)]));
}

/** Undefined unless the bytes are exactly one `_id`. They may come from a client. */
export function parseKey(bytes: Buffer): BsonKey | undefined {
  try {
    const bson = new Bson(bytes);
    const [{ tag, at }] = bson.elements(0);
    const value = driverValue(bson, tag, at);
    return bytes.equals(BSON.serialize({ _id: value })) ? { bytes, tag, value } : undefined;
  } catch {
    return undefined;
  }
}

function wrap(bson: Bson, tag: number, at: number): Buffer {
  const bytes = Buffer.concat([Buffer.of(0, 0, 0, 0, tag), ID, bytesOf({ bson, tag, at }), Buffer.of(0)]);
  bytes.writeInt32LE(bytes.length);
  return bytes;
}

/** Documents become maps, because an object would move names such as "1" to the front. */
function driverValue(bson: Bson, tag: number, at: number): unknown {
  if (tag !== TAG.object && tag !== TAG.array) {
    return BSON.deserialize(wrap(bson, tag, at), { promoteValues: false, bsonRegExp: true })._id;
  }
  const entries = [...bson.elements(at)].map((part) => [part.name, driverValue(bson, part.tag, part.at)] as const);
  return tag === TAG.object ? new Map(entries) : entries.map(([, value]) => value);
}

/** Whether the server, with no collation, surely tells the `_id`s of two documents apart. To it, 1 equals 1.0. */
export function haveDistinctIds(a: Bson, documentA: number, b: Bson, documentB: number): boolean {
  return differ(idOf(a, documentA), idOf(b, documentB));
}

function idOf(bson: Bson, document: number): Value {
  const element = bson.find(document, ID);
  return { bson, tag: bson.bytes[element], at: bson.valueStart(element) };
}

interface Value {
  readonly bson: Bson;
  readonly tag: number;
  readonly at: number;
}

function differ(a: Value, b: Value): boolean {
  const bothAre = (tags: readonly number[]): boolean => tags.includes(a.tag) && tags.includes(b.tag);
  if (bothAre(TEXTS) || (a.tag === b.tag && EQUAL_BY_BYTES.includes(a.tag))) return !bytesOf(a).equals(bytesOf(b));
  if (bothAre(NUMBERS)) return !Object.is(nearestDouble(a) + 0, nearestDouble(b) + 0);
  if (a.tag !== b.tag) return true;
  if (a.tag !== TAG.object && a.tag !== TAG.array) return false;
  const [partsA, partsB] = [a, b].map(({ bson, at }) => [...bson.elements(at)].map((part) => ({ ...part, bson })));
  return (
    partsA.length !== partsB.length || partsA.some((part, i) => part.name !== partsB[i].name || differ(part, partsB[i]))
  );
}

function bytesOf({ bson, tag, at }: Value): Buffer {
  return bson.bytes.subarray(at, bson.valueEnd(tag, at));
}

function nearestDouble({ bson, tag, at }: Value): number {
  return Number(String(driverValue(bson, tag, at)));
}
