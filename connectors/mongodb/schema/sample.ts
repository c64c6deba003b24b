// Columns from some of the documents. What has no column is kept in `_rest`, so a sample's gaps lose nothing.
import { bsonField } from "../../../shared/columns/schema/bson-types.ts";
import { BINARY, type Field, field, INT64 } from "../../../shared/columns/types.ts";
import { decimalAt } from "../bson/decimal.ts";
import { type Bson, type Documents, SUBTYPE, TAG, typeNameOf } from "../bson/layout.ts";
import { MAX_MAPPED_FIELDS } from "../bson/limits.ts";
import { countMapped, scalarField } from "./mapping.ts";

/** Deeper values stay JSON. */
const MAX_DEPTH = 16;
/** A nested document with more names than this uses them as data. */
const MAX_NESTED_NAMES = 200;
/** Bounds the memory that a sample takes. */
const MAX_SHAPES = 50_000;
/** Digits before the point that a decimal column has beyond those that the sample showed. */
const SPARE_DIGITS = 2;

type Value = { readonly tag: number; readonly at: number };
/** How many more shapes the sample may make. */
type Room = { shapes: number };

/** All that was seen at one place of the documents. */
class Shape {
  count = 0;
  readonly tags = new Set<number>();
  readonly members = new Map<string, Shape>();
  item: Shape | undefined;
  /** Of binaries; -1 for one that claims to be a UUID and is not. */
  readonly subtypes = new Set<number>();
  scale = 0;
  /** Infinite after a NaN or an infinity. */
  wholeDigits = 0;
  largestInteger = 0;
}

export async function sampledFields(sample: AsyncIterable<Documents>): Promise<Field[]> {
  const root = new Shape();
  const room = { shapes: MAX_SHAPES };
  for await (const { bson, starts } of sample) {
    for (const start of starts) observe(root, bson, { tag: TAG.object, at: start }, 0, room);
  }
  return columnsOf(root);
}

/** The column for what no other column holds, under a name that is not taken. */
export function restField(taken: readonly string[]): Field {
  let name = "_rest";
  while (taken.includes(name)) name = `_${name}`;
  return bsonField(name, "JSON", "$REST");
}

/** In the order first seen. If they are too many, the most frequent get the columns. */
function columnsOf({ members }: Shape): Field[] {
  const seen = [...members].map(([name, shape]) => ({ count: shape.count, column: fieldOf(name, shape) }));
  let room = MAX_MAPPED_FIELDS - 1;
  const kept = new Set<Field>();
  for (const { column } of seen.toSorted((a, b) => b.count - a.count)) {
    const size = countMapped([column]);
    if (size > room) continue;
    room -= size;
    kept.add(column);
  }
  const columns = seen.map(({ column }) => column).filter((column) => kept.has(column));
  return [...columns, restField([...members.keys()])];
}

function observe(shape: Shape, bson: Bson, { tag, at }: Value, depth: number, room: Room): void {
  shape.count++;
  if (tag !== TAG.null) shape.tags.add(tag);
  if (tag === TAG.int) shape.largestInteger = Math.max(shape.largestInteger, Math.abs(bson.int32(at)));
  else if (tag === TAG.long) {
    shape.largestInteger = Math.max(shape.largestInteger, Math.abs(Number(bson.view.getBigInt64(at, true))));
  } else if (tag === TAG.decimal) observeDecimal(shape, bson, at);
  else if (tag === TAG.binData) {
    const subtype = bson.bytes[at + 4];
    shape.subtypes.add(subtype === SUBTYPE.uuid && bson.int32(at) !== 16 ? -1 : subtype);
  } else if ((tag === TAG.object || tag === TAG.array) && depth < MAX_DEPTH) {
    for (const element of bson.elements(at)) {
      if (tag === TAG.array) shape.item ??= new Shape();
      const part = tag === TAG.array ? shape.item : memberOf(shape, element.name, depth, room);
      if (part !== undefined) observe(part, bson, element, depth + 1, room);
    }
  }
}

function memberOf({ members }: Shape, name: string, depth: number, room: Room): Shape | undefined {
  if (!members.has(name) && room.shapes > 0 && (depth === 0 || members.size <= MAX_NESTED_NAMES)) {
    members.set(name, new Shape());
    room.shapes--;
  }
  return members.get(name);
}

function observeDecimal(shape: Shape, bson: Bson, at: number): void {
  const decimal = decimalAt(bson, at);
  const digits = decimal && `${decimal.coefficient}`.replace("-", "").length + decimal.exponent;
  shape.wholeDigits = Math.max(shape.wholeDigits, digits ?? Number.POSITIVE_INFINITY);
  shape.scale = Math.max(shape.scale, -(decimal?.exponent ?? 0));
}

function fieldOf(name: string, shape: Shape): Field {
  const tags = [...shape.tags];
  const onlyOf = (...allowed: number[]): boolean => tags.length > 0 && tags.every((tag) => allowed.includes(tag));
  // Drivers store a number in the narrowest type that holds it, so the next one may be wider.
  if (onlyOf(TAG.int, TAG.long)) return field(name, INT64);
  if (onlyOf(TAG.int, TAG.long, TAG.decimal)) return decimalField(name, shape) ?? bsonField(name, "JSON");
  const fitsDoubles = onlyOf(TAG.int, TAG.long, TAG.double) && Number.isSafeInteger(shape.largestInteger);
  if (tags.length > 1 && fitsDoubles) return bsonField(name, "NUMBER");
  return (tags.length === 1 ? fieldOfOneType(name, shape, tags[0]) : undefined) ?? bsonField(name, "JSON");
}

function decimalField(name: string, { scale, wholeDigits, largestInteger }: Shape): Field | undefined {
  const needed = Math.max(wholeDigits, `${largestInteger}`.length) + SPARE_DIGITS + scale;
  const precision = [38, 76].find((digits) => needed <= digits);
  return precision === undefined ? undefined : field(name, { kind: "decimal", precision, scale });
}

function fieldOfOneType(name: string, shape: Shape, tag: number): Field | undefined {
  const { members, item, subtypes } = shape;
  switch (tag) {
    case TAG.object:
      if (members.size === 0 || members.size > MAX_NESTED_NAMES) return undefined;
      return field(name, { kind: "struct", fields: [...members].map((member) => fieldOf(...member)) });
    case TAG.array:
      return item && field(name, { kind: "list", item: fieldOf("item", item) });
    case TAG.binData:
      if (subtypes.size === 1 && subtypes.has(SUBTYPE.generic)) return field(name, BINARY);
      return bsonField(name, subtypes.size === 1 && subtypes.has(SUBTYPE.uuid) ? "UUID" : "BSON_BINARY");
    default:
      return scalarField(name, typeNameOf(tag));
  }
}
