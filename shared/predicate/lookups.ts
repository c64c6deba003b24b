// What Bloom filters and other indexes of values can answer: whether a column holds a given value.
import type { Scalar } from "../columns/values/scalar.ts";
import { ALWAYS, type ColumnRef, type ColumnTest, type Predicate } from "./predicate.ts";
import { mapLeaves, NEVER } from "./rewrite.ts";

/** A longer list takes long to hash, and a Bloom filter nearly always claims to hold one of its values. */
const MAX_VALUES = 10_000;

/** A test that only rows with one of `values` pass. */
export interface Lookup {
  readonly test: ColumnTest;
  readonly column: ColumnRef;
  readonly values: readonly Scalar[];
}

export function lookupOf(test: ColumnTest): Lookup | undefined {
  const { column } = test;
  if (test.kind === "compare" && test.op === "=") return { test, column, values: [test.value] };
  const isList = test.kind === "in" && !test.negated && test.values.length <= MAX_VALUES;
  return isList ? { test, column, values: test.values } : undefined;
}

export function lookupsOf(predicate: Predicate): Lookup[] {
  const lookups: Lookup[] = [];
  mapLeaves(predicate, (leaf) => {
    const lookup = leaf.kind === "compareColumns" ? undefined : lookupOf(leaf);
    if (lookup !== undefined) lookups.push(lookup);
    return ALWAYS;
  });
  return lookups;
}

/** The predicate without the values that some rows are known not to hold. On those rows it gives the same answers. */
export function withoutAbsent(
  predicate: Predicate,
  mightHold: (lookup: Lookup, valueIndex: number) => boolean,
): Predicate {
  return mapLeaves(predicate, (leaf) => {
    const lookup = leaf.kind === "compareColumns" ? undefined : lookupOf(leaf);
    if (lookup === undefined) return leaf;
    const values = lookup.values.filter((_, i) => mightHold(lookup, i));
    if (values.length === lookup.values.length) return leaf;
    return values.length === 0 ? NEVER : { kind: "in", column: lookup.column, values, negated: false };
  });
}

/** The values that equal `value` in a predicate, though their bits differ. Undefined for NaN, which has millions. */
export function storedForms(value: Scalar): Scalar[] | undefined {
  if (Number.isNaN(value)) return undefined;
  return value === 0 ? [0, -0] : [value];
}
