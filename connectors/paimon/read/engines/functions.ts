import { isValid } from "../../../../shared/columns/column.ts";
import { valueComparator } from "../../../../shared/columns/compute/compare.ts";
import { notSupported } from "../../../../shared/runtime/errors.ts";
import type { Options } from "../../../../shared/runtime/options.ts";
import { isEnabled } from "../../model/stored-options.ts";
import type { PaimonField, PaimonType } from "../../model/types.ts";
import { type Accumulator, ChoosingAccumulator, type Rule, ScalarAccumulator, type Values } from "./accumulators.ts";
import { arithmetic } from "./arithmetic.ts";
import { rbm32, rbm64, sketch } from "./bitmaps/rules.ts";
import { refusedRetraction } from "./choose.ts";
import {
  type CollectionRule,
  collect,
  listagg,
  mergeMap,
  mergeMapWithKeyTime,
  nestedPartialUpdate,
  nestedUpdate,
} from "./collections.ts";

type Root = PaimonType["root"];
type ChoosingRule = Omit<Rule<number>, "retract"> & Partial<Pick<Rule<number>, "retract">>;

const NUMBERS: readonly Root[] = ["TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL"];

const CHOOSING = new Map<string, (values: Values) => ChoosingRule>([
  ["last_value", ({ nullRow }) => ({ add: (_, input) => input, retract: () => nullRow })],
  [
    "last_non_null_value",
    ({ column, nullRow }) => ({
      add: (kept, input) => (isValid(column, input) ? input : kept),
      retract: (kept, input) => (isValid(column, input) ? nullRow : kept),
    }),
  ],
  ["first_value", () => first(() => true)],
  ["first_non_null_value", ({ column }) => first((row) => isValid(column, row))],
  ["first_not_null_value", ({ column }) => first((row) => isValid(column, row))],
  ["min", (values) => extreme(values, -1)],
  ["max", (values) => extreme(values, 1)],
  ["bool_and", (values) => extreme(values, -1)],
  ["bool_or", (values) => extreme(values, 1)],
]);

const COLLECTING = new Map<string, [Root, (options: Options, field: PaimonField) => CollectionRule]>([
  ["listagg", ["VARCHAR", listagg]],
  ["collect", ["ARRAY", collect]],
  ["merge_map", ["MAP", mergeMap]],
  ["merge_map_with_keytime", ["MAP", mergeMapWithKeyTime]],
  ["nested_update", ["ARRAY", nestedUpdate]],
  ["nested_partial_update", ["ARRAY", nestedPartialUpdate]],
  ["rbm32", ["VARBINARY", rbm32]],
  ["rbm64", ["VARBINARY", rbm64]],
  ["hll_sketch", ["VARBINARY", sketch("hll_sketch")]],
  ["theta_sketch", ["VARBINARY", sketch("theta_sketch")]],
]);

/** Refuses a function that trawl lacks, or that does not fit the column's type. */
export function accumulatorFor(name: string, field: PaimonField, tableOptions: Options): Accumulator {
  const prefix = `fields.${field.name}.`;
  const own = Object.entries(tableOptions).filter(([option]) => option.startsWith(prefix));
  const options = Object.fromEntries(own.map(([option, value]) => [option.slice(prefix.length), value]));
  const ignoresRetractions = isEnabled(options, "ignore-retract");
  const complete = <Value>(rule: Omit<Rule<Value>, "retract"> & Partial<Rule<Value>>): Rule<Value> => {
    // Java's wrapper for ignore-retract also hides a function's own way with late versions.
    if (ignoresRetractions) return { begin: rule.begin, add: rule.add, addLate: undefined, retract: (kept) => kept };
    const refuse = (): never => {
      throw refusedRetraction(`The function ${name} of the column ${field.name}`, `${prefix}ignore-retract`);
    };
    return { begin: rule.begin, add: rule.add, addLate: rule.addLate, retract: rule.retract ?? refuse };
  };

  const choosing = CHOOSING.get(name);
  if (choosing) return new ChoosingAccumulator((values) => complete(choosing(values)));
  const [root, collecting] = COLLECTING.get(name) ?? [];
  if (collecting && root === field.type.root) return new ScalarAccumulator(complete(collecting(options, field)));
  if ((name === "sum" || name === "product") && NUMBERS.includes(field.type.root)) {
    const accumulator = arithmetic(name, field, isEnabled(options, `${name}.fail-on-overflow`));
    if (ignoresRetractions) accumulator.retract = () => {};
    return accumulator;
  }
  throw notSupported(
    `The ${field.type.root} column ${field.name} uses the aggregate function "${name}", which trawl cannot merge. ` +
      "Leave it out with --columns.",
  );
}

/** A column of a sequence group that has no function: a version in time overwrites it, or makes it null. */
export function groupMember(): Accumulator {
  return new ChoosingAccumulator(({ nullRow }) => ({
    add: (_, input) => input,
    retract: (kept, _, isLate) => (isLate ? kept : nullRow),
  }));
}

/** A group's sequence column, which a retraction advances too. */
export function groupSequence(): Accumulator {
  return new ChoosingAccumulator(() => ({
    add: (_, input) => input,
    retract: (kept, input, isLate) => (isLate ? kept : input),
  }));
}

/** A merged row is spoilt by a failed cast in any version that went into it. */
export function anyFailure(): Accumulator {
  return new ChoosingAccumulator(({ column }) => {
    const keep = (kept: number, input: number): number => (isValid(column, kept) ? kept : input);
    return { add: keep, retract: keep };
  });
}

function first(counts: (row: number) => boolean): ChoosingRule {
  let isSettled = false;
  return {
    begin() {
      isSettled = false;
    },
    add(kept, input) {
      if (isSettled || !counts(input)) return kept;
      isSettled = true;
      return input;
    },
  };
}

function extreme({ column }: Values, direction: 1 | -1): ChoosingRule {
  const compare = valueComparator(column, column);
  return {
    add(kept, input) {
      if (!isValid(column, input)) return kept;
      return isValid(column, kept) && compare(kept, input) * direction >= 0 ? kept : input;
    },
  };
}
