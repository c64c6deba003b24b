import { findColumn, resolveColumn } from "../columns/schema/resolve.ts";
import type { DataType, Field } from "../columns/types.ts";
import { isIdentifier } from "../columns/values/identifiers.ts";
import { isBytes } from "../columns/values/numbers.ts";
import type { Scalar } from "../columns/values/scalar.ts";
import { endsInEscape } from "./like.ts";
import { areComparable, describe, ownType, placeLiteral } from "./literal.ts";
import { ABOVE, ACCEPTS, BELOW } from "./order.ts";
import { type Expression, type Literal, type Name, type Operand, parseWhere, type Test } from "./parse.ts";
import { ALWAYS, type ColumnRef, type Comparison, type Predicate } from "./predicate.ts";
import { mightMatch } from "./prune.ts";
import { combine, NEVER } from "./rewrite.ts";
import { invalidPredicate } from "./tokens.ts";
import { compareUuidText, isUuidText } from "./uuid-text.ts";

type BoundColumn = ColumnRef & { readonly isUuidText?: true };
type Resolve = (name: Name) => BoundColumn;

const NEGATED = { "=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<" } as const;
const MIRRORED = { "=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

/** Fails with INVALID_PREDICATE or UNKNOWN_COLUMN. */
export function bindWhere(where: string, fields: readonly Field[]): Predicate {
  const resolve: Resolve = (name) => resolveName(name, fields);
  return pushNot(parseWhere(where), false, (test, negated) => bindTest(test, negated, resolve));
}

function pushNot(node: Expression, negated: boolean, bind: (test: Test, negated: boolean) => Predicate): Predicate {
  if (node.kind === "not") return pushNot(node.operand, !negated, bind);
  if (!("operands" in node)) return bind(node, negated);
  const operands = node.operands.map((operand) => pushNot(operand, negated, bind));
  return combine((node.kind === "and") !== negated ? "and" : "or", operands);
}

function resolveName(name: Name, fields: readonly Field[]): BoundColumn {
  // Flattened exports have columns with dots in their names.
  const dotted = findColumn(name.path[0], fields) ? undefined : findColumn(name.path.join("."), fields);
  let field = dotted ?? resolveColumn(name.path[0], fields);
  const path = [field.name];
  for (const part of dotted ? [] : name.path.slice(1)) {
    const { type } = field;
    if (type.kind !== "struct") throw invalidPredicate(name.at, `${describe({ path, type })} has no fields.`);
    if (type.annotation === "variant" && !findColumn(part, type.fields)) {
      throw invalidPredicate(name.at, `${describe({ path, type })} has no fixed fields. Filter by them in trawl sql.`);
    }
    field = resolveColumn(part, type.fields, path);
    path.push(field.name);
  }
  return { path, type: field.type, ...(isUuidText(field) && { isUuidText: true }) };
}

function bindTest(test: Test, negated: boolean, resolve: Resolve): Predicate {
  const { subject } = test;
  if (test.kind === "compare")
    return bindComparison(subject, negated ? NEGATED[test.op] : test.op, test.other, resolve);
  if (test.kind === "in") return bindIn(subject, test.list, negated, resolve);
  const bindTo = (column: ColumnRef): Predicate =>
    test.kind === "like" ? bindLike(test, column, negated) : { kind: "isNull", column, negated };
  return subject.kind === "name" ? bindTo(resolve(subject)) : evaluate(subject, ownType(subject), bindTo);
}

/** Settles a test of a literal, as in `1 = 1`, by treating it as a column with that one value. */
function evaluate(literal: Literal, type: DataType, bindTo: (column: ColumnRef) => Predicate): Predicate {
  const column = { path: [], type };
  const place = literal.kind === "null" ? ({ where: "at", value: null } as const) : placeLiteral(literal, column);
  if (place.where !== "at") throw invalidPredicate(literal.at, "this value can only be compared with a column.");
  const stats = { min: place.value, max: place.value, rowCount: 1, nullCount: place.value === null ? 1 : 0 };
  return mightMatch(bindTo(column), () => stats) ? ALWAYS : NEVER;
}

function bindComparison(left: Operand, op: Comparison, right: Operand, resolve: Resolve): Predicate {
  if (left.kind === "name") {
    if (right.kind === "name") return compareColumns(resolve(left), op, resolve(right), left.at);
    return compareWithLiteral(resolve(left), op, right);
  }
  if (right.kind === "name") return compareWithLiteral(resolve(right), MIRRORED[op], left);
  const type = ownType(left.kind === "string" && right.kind !== "null" ? right : left);
  return evaluate(left, type, (column) => compareWithLiteral(column, op, right));
}

function compareColumns(left: ColumnRef, op: Comparison, right: ColumnRef, at: number): Predicate {
  if (left.type.kind === "null" || right.type.kind === "null") return NEVER;
  if (areComparable(left.type, right.type)) return { kind: "compareColumns", left, op, right };
  throw invalidPredicate(at, `${describe(left)} cannot be compared with ${describe(right)}.`);
}

function compareWithLiteral(column: BoundColumn, op: Comparison, literal: Literal): Predicate {
  if (literal.kind === "null" || column.type.kind === "null") return NEVER;
  if (column.isUuidText) return compareUuidText(column, op, literal);
  const place = placeLiteral(literal, column);
  if (place.where === "at") return { kind: "compare", column, op, value: place.value };
  // No value equals the literal, so only what the comparison says of those below and above it counts.
  const below = place.where !== "belowAll" && (ACCEPTS[op] & BELOW) !== 0;
  const above = place.where !== "aboveAll" && (ACCEPTS[op] & ABOVE) !== 0;
  if (!below && !above) return place.where === "justAbove" ? NEVER : beyondRange(column, place.where === "aboveAll");
  if (place.where !== "justAbove" || (below && above)) return { kind: "isNull", column, negated: true };
  return { kind: "compare", column, op: below ? "<=" : ">", value: place.value };
}

/**
 * No value of the type passes. But files store timestamps that nanoseconds do not reach, and a filter that asks for those
 * must come to the reader's error about them, and not to an empty result.
 */
function beyondRange(column: BoundColumn, isAbove: boolean): Predicate {
  const { type } = column;
  if (type.kind !== "timestamp" || type.unit !== "ns") return NEVER;
  return { kind: "compare", column, op: isAbove ? ">" : "<", value: isAbove ? 2n ** 63n - 1n : -(2n ** 63n) };
}

function bindIn(subject: Operand, list: readonly Operand[], negated: boolean, resolve: Resolve): Predicate {
  const column = subject.kind === "name" ? resolve(subject) : undefined;
  const resolveOnce: Resolve = (name) => (column && name === subject ? column : resolve(name));
  const values: Scalar[] = [];
  const others: Predicate[] = [];
  for (const item of list) {
    const test = bindComparison(subject, negated ? "<>" : "=", item, resolveOnce);
    if (column && test.kind === "compare" && (test.op === "=" || test.op === "<>")) values.push(test.value);
    else if (column && test.kind === "in") values.push(...test.values);
    else others.push(test);
  }
  if (column && values.length > 0) others.unshift({ kind: "in", column, values, negated });
  return combine(negated ? "and" : "or", others);
}

function bindLike(test: Test & { kind: "like" }, column: ColumnRef, negated: boolean): Predicate {
  if (column.type.kind === "null") return NEVER;
  if (!isBytes(column.type) || isIdentifier(column.type)) {
    const advice = isIdentifier(column.type) ? " For those that start alike, use BETWEEN." : "";
    throw invalidPredicate(test.subject.at, `LIKE needs a string, not ${describe(column)}.${advice}`);
  }
  const { text: pattern, at } = test.pattern;
  if (endsInEscape(pattern, test.escape)) throw invalidPredicate(at, "the pattern ends in its escape character.");
  return { kind: "like", column, pattern, escape: test.escape, negated };
}
