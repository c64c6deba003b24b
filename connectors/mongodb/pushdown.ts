// A query that keeps at least the documents whose rows pass a predicate. The exact filter runs on what it returns.

import { isUtf8 } from "node:buffer";
import { Binary, Decimal128, type Document, Double, Long, ObjectId } from "mongodb";
import { bufferOf } from "../../shared/columns/column.ts";
import { type DataType, type Field, TICKS_PER_SECOND } from "../../shared/columns/types.ts";
import type { Scalar } from "../../shared/columns/values/scalar.ts";
import { LikePattern } from "../../shared/predicate/like.ts";
import type { ColumnRef, ColumnTest, Predicate } from "../../shared/predicate/predicate.ts";
import { SUBTYPE, TYPE_NAMES, type TypeName } from "./bson/layout.ts";
import {
  ACCEPTED_TYPES,
  type ColumnKind,
  fieldsAlong,
  isPlainName,
  kindOf,
  originOf,
  pathOf,
} from "./schema/mapping.ts";

const OPERATORS = { "=": "$eq", "<>": "$ne", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte" };
const FLOATS: readonly ColumnKind[] = ["double", "float"];
/** Well within the nesting and the size that the server allows a command. */
const MAX_LEVELS = 30;
const MAX_VALUES = 100_000;
const DECIMAL128_LIMIT = 10n ** 34n;
const LATEST_JS_DATE = 8_640_000_000_000_000n;
/** Every UUID sorts between these two, and no other binary does. */
const [LEAST_UUID, GREATEST_UUID] = [0, 0xff].map((byte) => new Binary(Buffer.alloc(16, byte), SUBTYPE.uuid));
/** No `_id` has one of these types, and asking for them makes the server look at every document. */
const NEVER_AN_ID: readonly TypeName[] = ["array", "regex", "undefined"];

/** The top-level field by which the server can skip documents: a collection's `_id`, or the time of a time series. */
export interface OrderField {
  readonly name: string;
  /** The kinds of column that all its values are known to suit. */
  readonly sureKinds: readonly ColumnKind[];
}

interface Rules {
  readonly fields: readonly Field[];
  readonly mismatch: "error" | "null";
  /** Whether the server may compare strings otherwise than by their bytes. */
  readonly mayCollate: boolean;
  readonly order?: OrderField;
}

interface Target {
  readonly path: readonly string[];
  readonly kind: Exclude<ColumnKind, "json">;
  readonly type: DataType;
}

/** A part of a predicate that the server can test. */
export interface Conjunct {
  /** It is right for values of the columns' types. */
  readonly query: Document;
  /** What each field that it tests is read as, by its dotted path. The documents on the way count as structs. */
  readonly kinds: ReadonlyMap<string, Target["kind"]>;
  readonly isEquality: boolean;
}

/** Undefined when nothing can be left to the server. */
export function pushedFilter(predicate: Predicate, rules: Rules): Document | undefined {
  const conjuncts = conjunctsFor(predicate, rules);
  const { order } = rules;
  const isOfOrder = ({ kinds }: Conjunct): boolean => order !== undefined && kinds.size === 1 && kinds.has(order.name);
  // Kept apart, so that the search for wrong types in other fields does not keep the server from skipping.
  const groups = [conjuncts.filter(isOfOrder), conjuncts.filter((conjunct) => !isOfOrder(conjunct))];
  return conjuncts.length === 0 ? undefined : allOf(groups.map((group) => withMisfits(group, order)));
}

export function conjunctsFor(predicate: Predicate, rules: Rules): Conjunct[] {
  return conjunctsOf(predicate).flatMap((part) => {
    const kinds = new Map<string, Target["kind"]>();
    const query = translate(part, rules, kinds, 0);
    return query === undefined ? [] : [{ query, kinds, isEquality: part.kind === "compare" && part.op === "=" }];
  });
}

export function allOf(queries: readonly (Document | undefined)[]): Document {
  const $and = queries.filter((query): query is Document => query !== undefined && Object.keys(query).length > 0);
  return $and.length > 1 ? { $and } : ($and.at(0) ?? {});
}

/** Also keeps documents where a tested field has the wrong type: it must fail the scan or be counted, not go unseen. */
export function withMisfits(conjuncts: readonly Conjunct[], order?: OrderField): Document {
  const query = allOf(conjuncts.map((conjunct) => conjunct.query));
  const tested = new Map(conjuncts.flatMap(({ kinds }) => [...kinds]).map((entry) => [`${entry}`, entry]));
  const misfits = [...tested.values()].flatMap(([path, kind]) =>
    path === order?.name && order.sureKinds.includes(kind)
      ? []
      : misfitsAt(path, kind, path === "_id" && path === order?.name),
  );
  return misfits.length === 0 ? query : { $or: [query, ...misfits] };
}

/**
 * Queries for the values that a column cannot take. `forIndex` leaves out the types for which an index would be read
 * whole: arrays, and the symbols among strings. A condition compares their elements and their text anyway.
 */
export function misfitsAt(path: string, kind: Target["kind"], forIndex: boolean): Document[] {
  const unindexed = !forIndex ? [] : ["array", kind === "string" && "symbol", ...(path === "_id" ? NEVER_AN_ID : [])];
  const harmless = ["null", ...ACCEPTED_TYPES[kind], ...unindexed];
  const conditions: Document[] = [{ $type: TYPE_NAMES.filter((name) => !harmless.includes(name)) }];
  if (kind === "uuid") conditions.push({ $lt: LEAST_UUID }, { $gt: GREATEST_UUID });
  return conditions.map((condition) => ({ [path]: condition }));
}

/** How many `_id`s the predicate allows at most, if it lists them. */
export function countNamedIds(predicate: Predicate, fields: readonly Field[]): number | undefined {
  for (const part of conjunctsOf(predicate).filter((condition) => testsOnly("_id", condition, fields))) {
    if (part.kind === "compare" && part.op === "=") return 1;
    if (part.kind === "in" && !part.negated) return part.values.length;
  }
  return undefined;
}

function conjunctsOf(predicate: Predicate): readonly Predicate[] {
  return predicate.kind === "and" ? predicate.operands : [predicate];
}

function testsOnly(name: string, predicate: Predicate, fields: readonly Field[]): boolean {
  if ("operands" in predicate) return predicate.operands.every((operand) => testsOnly(name, operand, fields));
  return "column" in predicate && targetOf(predicate.column, fields)?.path.join(".") === name;
}

/** Adds the fields that it tests to `kinds`. */
function translate(
  part: Predicate,
  rules: Rules,
  kinds: Map<string, Target["kind"]>,
  level: number,
): Document | undefined {
  if (part.kind === "constant" || part.kind === "compareColumns" || level > MAX_LEVELS) return undefined;
  if ("operands" in part) {
    const arms = part.operands.flatMap((operand) => translate(operand, rules, kinds, level + 1) ?? []);
    if (arms.length === 0 || (part.kind === "or" && arms.length < part.operands.length)) return undefined;
    return arms.length === 1 ? arms[0] : { [`$${part.kind}`]: arms };
  }
  const target = targetOf(part.column, rules.fields);
  const conditions = target && conditionsOf(part, target, rules);
  if (target === undefined || conditions === undefined) return undefined;
  const { path, kind } = target;
  for (let steps = 1; steps < path.length; steps++) kinds.set(path.slice(0, steps).join("."), "struct");
  kinds.set(path.join("."), kind);
  const arms = conditions.map((condition) => ({ [path.join(".")]: condition }));
  return arms.length === 1 ? arms[0] : { $or: arms };
}

function targetOf(column: ColumnRef, fields: readonly Field[]): Target | undefined {
  const path: string[] = [];
  let target: Target | undefined;
  for (const field of fieldsAlong(column.path, fields)) {
    if (target !== undefined && target.kind !== "struct") return undefined;
    const kind = kindOf(field);
    if (kind === "json" || originOf(field) !== "field") return undefined;
    path.push(...pathOf(field));
    target = { path, kind, type: field.type };
  }
  // A query reads digits as a position in an array.
  return path.length <= MAX_LEVELS && path.every((name) => isPlainName(name) && !/^\d+$/.test(name))
    ? target
    : undefined;
}

/** Alternatives. They need to be right only for values of the column's type: any other is an error or NULL. */
function conditionsOf(test: ColumnTest, target: Target, { mismatch, mayCollate }: Rules): Document[] | undefined {
  // Strings with equal bytes are equal under every collation. Nothing else carries over.
  const onlyEquality = target.kind === "binary" || (target.kind === "string" && mayCollate);
  switch (test.kind) {
    case "isNull":
      if (test.negated) return [{ $type: ACCEPTED_TYPES[target.kind] }];
      return mismatch === "error" ? [{ $eq: null }] : undefined;
    case "in": {
      if ((test.negated && onlyEquality) || test.values.length > MAX_VALUES) return undefined;
      const values = test.values.map((value) => literalOf(value, target));
      return values.includes(undefined) ? undefined : [{ [test.negated ? "$nin" : "$in"]: values }];
    }
    case "compare": {
      const { op, value: bound } = widened(test, target);
      const value = literalOf(bound, target);
      if (value === undefined || (onlyEquality && op !== "=")) return undefined;
      const condition = { [OPERATORS[op]]: value };
      // To SQL, NaN is above every number. To the server it is in no order with them.
      return FLOATS.includes(target.kind) && test.op.startsWith(">") ? [condition, { $eq: Number.NaN }] : [condition];
    }
    case "like": {
      if (test.negated || onlyEquality || target.kind !== "string") return undefined;
      const prefix = bufferOf(new LikePattern(test.pattern, test.escape, true).prefix).toString();
      const last = prefix.charCodeAt(prefix.length - 1);
      // Only in ASCII is the next character surely the next in byte order.
      const end = last < 0x7f ? { $lt: prefix.slice(0, -1) + String.fromCharCode(last + 1) } : {};
      return prefix === "" ? undefined : [{ $gte: prefix, ...end }];
    }
  }
}

type Comparing = Pick<Extract<ColumnTest, { kind: "compare" }>, "op" | "value">;

/** `n >= 6` may have been written as `n > 5.2`. A value of 5.5 must then be seen, as a mismatch. */
function widened({ op, value }: Comparing, { kind }: Target): Comparing {
  if (typeof value !== "bigint" || (kind !== "integer" && kind !== "decimal")) return { op, value };
  if (op === ">=") return { op: ">", value: value - 1n };
  return op === "<=" ? { op: "<", value: value + 1n } : { op, value };
}

/** Undefined unless BSON has the very value. */
function literalOf(value: Scalar, { kind, type }: Target): unknown {
  if (typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isNaN(value) ? undefined : new Double(value);
  if (typeof value === "bigint") return wholeLiteralOf(value, type);
  if (!(value instanceof Uint8Array)) return undefined;
  if (kind === "string") return isUtf8(value) ? bufferOf(value).toString() : undefined;
  if (kind === "objectId") return value.length === 12 ? new ObjectId(value) : undefined;
  if (kind === "uuid") return value.length === 16 ? new Binary(value, SUBTYPE.uuid) : undefined;
  return kind === "binary" ? new Binary(value) : undefined;
}

function wholeLiteralOf(value: bigint, type: DataType): unknown {
  if (type.kind === "int") return BigInt.asIntN(64, value) === value ? Long.fromBigInt(value) : undefined;
  if (type.kind === "decimal") {
    const fits = -DECIMAL128_LIMIT < value && value < DECIMAL128_LIMIT;
    return fits ? Decimal128.fromString(`${value}E-${type.scale}`) : undefined;
  }
  const [scaled, divisor] =
    type.kind === "timestamp" ? [value * 1000n, TICKS_PER_SECOND[type.unit]] : [value * 86_400_000n, 1n];
  const ms = scaled / divisor;
  return scaled % divisor === 0n && -LATEST_JS_DATE <= ms && ms <= LATEST_JS_DATE ? new Date(Number(ms)) : undefined;
}

/** Whole top-level fields, because projecting `a.b` would hide an `a` that is no document. Undefined means all. */
export function projectedNames(fields: readonly Field[]): string[] | undefined {
  if (fields.some((field) => originOf(field) !== "field")) return undefined;
  const names = [...new Set(fields.map((field) => pathOf(field)[0]))];
  return names.every(isPlainName) ? names : undefined;
}
