// Statistics are used only where the writer is known to get them right; a doubt keeps the rows.

import { childFields, type DataType, TICKS_PER_SECOND } from "../../shared/columns/types.ts";
import { fitsType } from "../../shared/columns/values/numbers.ts";
import type { Scalar } from "../../shared/columns/values/scalar.ts";
import { scalarFromText } from "../../shared/columns/values/text.ts";
import type { ColumnRef, ColumnStats, Predicate } from "../../shared/predicate/predicate.ts";
import { mightMatch } from "../../shared/predicate/prune.ts";
import { type Rebase, rebaseBound } from "../rebase.ts";
import type { Message } from "./protobuf.ts";
import type { OrcColumn, OrcSchema } from "./schema.ts";
import { readMessage, type Stripe, type Tail } from "./tail.ts";

const STATISTICS = {
  values: 1,
  integer: 2,
  float: 3,
  string: 4,
  boolean: 5,
  decimal: 6,
  date: 7,
  time: 9,
  hasNull: 10,
};
const BOUNDS = { min: 1, max: 2, floatSum: 3, minUtc: 3, maxUtc: 4, stringBelow: 4, stringAbove: 5, trueCount: 1 };
const STRIPE_STATISTICS = 1;
const COLUMN_STATISTICS = 1;

/** Writer versions, by what they mended. */
const SINCE = { rightMaximum: 1, utcTimestamps: 6, rightShortDecimals: 7 };

const MILLIS: DataType = { kind: "timestamp", unit: "ms" };

type IntegerBounds = [min?: bigint, max?: bigint];
type MinAndMax = [min?: Scalar, max?: Scalar];

/** Decides from statistics whether some rows might match a predicate. */
export class StripePruner {
  private stripeStatistics: Message | undefined;

  constructor(
    private readonly tail: Tail,
    private readonly schema: OrcSchema,
  ) {}

  async matchingStripes(predicate: Predicate, stripes: readonly Stripe[]): Promise<readonly Stripe[]> {
    const { tail } = this;
    if (predicate.kind === "constant") return predicate.value ? stripes : [];
    const rowCount = tail.stripes.reduce((sum, stripe) => sum + stripe.rowCount, 0);
    if (!this.mightMatch(predicate, rowCount, tail.statisticsOf)) return [];
    if (tail.stripes.length === 1) return stripes;
    this.stripeStatistics ??= await readMessage(tail, tail.stripeStatistics);
    const all = this.stripeStatistics;
    if (all.count(STRIPE_STATISTICS) !== tail.stripes.length) return stripes;
    return stripes.filter((stripe) => {
      const columns = all.messageAt(STRIPE_STATISTICS, stripe.index);
      return this.mightMatch(predicate, stripe.rowCount, (id) => columns?.messageAt(COLUMN_STATISTICS, id));
    });
  }

  mightMatch(predicate: Predicate, rowCount: number, statisticsOf: (column: number) => Message | undefined): boolean {
    if (this.tail.writerVersion < SINCE.rightMaximum) return true;
    return mightMatch(predicate, (ref) => {
      const column = this.leafAt(ref);
      const statistics = column && statisticsOf(column.id);
      return column && statistics && statsOf(column, statistics, rowCount, this.tail);
    });
  }

  leafAt({ path }: ColumnRef): OrcColumn | undefined {
    let { fields, columns } = this.schema;
    let column: OrcColumn | undefined;
    for (const name of path) {
      column = columns[fields.findIndex((field) => field.name === name)];
      // An encrypted column's statistics are those of its mask.
      if (column === undefined || this.tail.encryptedColumns.has(column.id)) return undefined;
      [fields, columns] = [childFields(column.type), column.children];
    }
    return columns.length === 0 && column?.kind !== "struct" ? column : undefined;
  }
}

function statsOf(column: OrcColumn, statistics: Message, rowCount: number, tail: Tail): ColumnStats | undefined {
  const values = statistics.number(STATISTICS.values);
  const hasNull = statistics.number(STATISTICS.hasNull);
  if (values === undefined || values > rowCount) return undefined;
  // A writer that keeps no statistics may write zeros.
  if (values === 0) return hasNull === 1 ? { rowCount, nullCount: rowCount } : undefined;
  const bounds = boundsOf(column, statistics, values, tail);
  const [min, max] = bounds.every((bound) => fitsType(bound, column.type)) ? bounds : [];
  return { min, max, rowCount, nullCount: hasNull === 1 && values === rowCount ? undefined : rowCount - values };
}

function boundsOf({ kind, type, rebase }: OrcColumn, statistics: Message, values: number, tail: Tail): MinAndMax {
  if (kind === "long" || type.kind === "int") return integerBounds(statistics.message(STATISTICS.integer));
  switch (type.kind) {
    case "date":
      return rebased(integerBounds(statistics.message(STATISTICS.date)), type, rebase);
    case "bool": {
      const [trues] = statistics.message(STATISTICS.boolean)?.numbers(BOUNDS.trueCount) ?? [];
      return trues === undefined ? [] : [trues === values, trues > 0];
    }
    case "float":
      return floatBounds(statistics.message(STATISTICS.float), type.bits);
    case "utf8":
      // Writers disagree on whether a CHAR's bounds have its padding.
      return kind === "char" ? [] : stringBounds(statistics.message(STATISTICS.string));
    case "decimal": {
      if (tail.writer === "java" && tail.writerVersion < SINCE.rightShortDecimals) return [];
      const bounds = statistics.message(STATISTICS.decimal);
      const parse = (field: number): Scalar | undefined => scalarFromText(bounds?.texts(field)[0] ?? "", type);
      return [parse(BOUNDS.min), parse(BOUNDS.max)];
    }
    case "timestamp":
      if (tail.writerVersion < SINCE.utcTimestamps || (tail.writer !== "java" && tail.writer !== "c++")) return [];
      return timestampBounds(statistics.message(STATISTICS.time), TICKS_PER_SECOND[type.unit], rebase);
    default:
      return [];
  }
}

function integerBounds(bounds: Message | undefined): IntegerBounds {
  return [bounds?.signed(BOUNDS.min), bounds?.signed(BOUNDS.max)];
}

function rebased([min, max]: IntegerBounds, type: DataType, rebase: Rebase | undefined): IntegerBounds {
  if (rebase === undefined) return [min, max];
  if (min === undefined || max === undefined) return [];
  return [rebaseBound(rebase, type, min, -1), rebaseBound(rebase, type, max, 1)];
}

/** A NaN makes writers miss other values too, and shows in the sum. */
function floatBounds(bounds: Message | undefined, bits: number): MinAndMax {
  const [min, max, sum] = [BOUNDS.min, BOUNDS.max, BOUNDS.floatSum].map((field) => bounds?.double(field));
  if (min === undefined || max === undefined || [min, max, sum].some(Number.isNaN)) return [];
  return bits === 32 ? [Math.fround(min), Math.fround(max)] : [min, max];
}

/** Long strings have bounds in fields of their own. The C++ writer compares strings only up to a zero byte. */
function stringBounds(bounds: Message | undefined): MinAndMax {
  const min = bounds?.bytes(BOUNDS.min) ?? bounds?.bytes(BOUNDS.stringBelow);
  const max = bounds?.bytes(BOUNDS.max) ?? bounds?.bytes(BOUNDS.stringAbove);
  return [min?.includes(0) ? undefined : min, max?.includes(0) ? undefined : max];
}

/** Bounds are whole milliseconds, and up to 1970 they can be a second off from what is read. */
function timestampBounds(bounds: Message | undefined, ticksPerSecond: bigint, rebase: Rebase | undefined): MinAndMax {
  const [min, max] = rebased([bounds?.signed(BOUNDS.minUtc), bounds?.signed(BOUNDS.maxUtc)], MILLIS, rebase);
  if (min === undefined || max === undefined) return [];
  // A day's margin, because these are clock times and 1970 began at a different one in each zone.
  const slack = (millis: bigint): bigint => (millis < 86_400_000n ? 2000n : 1n);
  const ticks = (millis: bigint): bigint | undefined => {
    const value = (millis * ticksPerSecond) / 1000n;
    return value === BigInt.asIntN(64, value) ? value : undefined;
  };
  return [ticks(min - slack(min)), ticks(max + slack(max))];
}
