// Seeded random filters over known rows, and what they keep, worked out without the product's own filter.
import type { Field } from "../shared/columns/types.ts";
import type { Scalar } from "../shared/columns/values/scalar.ts";
import type { ColumnRef, Comparison, Predicate } from "../shared/predicate/predicate.ts";
import type { PlainValue, Row } from "./rows.ts";

export interface RandomFilter {
  readonly predicate: Predicate;
  readonly text: string;
  passes(row: Row): boolean;
}

const OUTCOMES: Record<Comparison, number[]> = {
  "=": [0],
  "<>": [-1, 1],
  "<": [-1],
  "<=": [-1, 0],
  ">": [1],
  ">=": [0, 1],
};
const UNTESTABLE = ["list", "fixedList", "map", "null"];

export class RandomFilters {
  private readonly columns: readonly ColumnRef[];
  private state: number;

  constructor(
    fields: readonly Field[],
    private readonly rows: readonly Row[],
    seed: number,
  ) {
    this.columns = columnsIn(fields, []);
    this.state = seed;
  }

  /** A whole number below `end`. */
  below(end: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % end;
  }

  oneOf<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  /** Its literals mostly come from rows near each other, so that an AND keeps some rows and skips many. */
  next(near = this.below(this.rows.length), depth = 0): RandomFilter {
    if (depth === 2 || this.below(2) === 0) return this.test(this.oneOf(this.columns), near);
    const kind = this.below(3) === 0 ? "or" : "and";
    const parts = [0, 1].map(() => this.next(kind === "and" ? near : undefined, depth + 1));
    return {
      predicate: { kind, operands: parts.map(({ predicate }) => predicate) },
      text: `(${parts.map(({ text }) => text).join(` ${kind} `)})`,
      passes: (row) => parts[kind === "and" ? "every" : "some"]((part) => part.passes(row)),
    };
  }

  /** For each column, a look-up of a value that it holds, and for floats also of both zeros and of NaN. */
  lookups(): RandomFilter[] {
    return this.columns.flatMap((column) => {
      const held = this.rows.map((row) => valueAt(row, column)).filter((value) => value !== null);
      if (held.length === 0 || column.type.kind === "struct") return [];
      const specials = column.type.kind === "float" ? [0, -0, Number.NaN] : [];
      return [this.oneOf(held), held[0], ...specials].map((value) => comparison(column, "=", value));
    });
  }

  private test(column: ColumnRef, near: number): RandomFilter {
    const value = valueAt(this.rows[near], column);
    const [choice, negated] = [this.below(10), this.below(4) === 0];
    if (value === null || choice === 0 || column.type.kind === "struct") {
      const text = `${column.path.join(".")} is ${negated ? "not " : ""}null`;
      const passes = (row: Row): boolean => (valueAt(row, column) === null) !== negated;
      return { predicate: { kind: "isNull", column, negated }, text, passes };
    }
    if (choice < 5) return comparison(column, "=", value);
    if (choice < 8) return comparison(column, this.oneOf(Object.keys(OUTCOMES) as Comparison[]), value);
    const others = [0, 1, 2].map(() => valueAt(this.oneOf(this.rows), column));
    const listed = [value, ...others.filter((other) => other !== null)];
    const values = listed.map((item) => scalarOf(item, column));
    return {
      predicate: { kind: "in", column, values, negated },
      text: `${column.path.join(".")} ${negated ? "not " : ""}in (${listed.join(", ")})`,
      passes(row) {
        const own = valueAt(row, column);
        return own !== null && listed.some((item) => order(own, item) === 0) !== negated;
      },
    };
  }
}

function columnsIn(fields: readonly Field[], parents: readonly string[]): ColumnRef[] {
  return fields.flatMap(({ name, type }) => {
    const column = { path: [...parents, name], type };
    if (type.kind === "struct") return [column, ...columnsIn(type.fields, column.path)];
    return UNTESTABLE.includes(type.kind) ? [] : [column];
  });
}

function comparison(column: ColumnRef, op: Comparison, value: PlainValue): RandomFilter {
  return {
    predicate: { kind: "compare", column, op, value: scalarOf(value, column) },
    text: `${column.path.join(".")} ${op} ${Object.is(value, -0) ? "-0" : value}`,
    passes(row) {
      const own = valueAt(row, column);
      return own !== null && OUTCOMES[op].includes(order(own, value));
    },
  };
}

function valueAt(row: Row, { path }: ColumnRef): PlainValue {
  return path.reduce<PlainValue>((parent, name) => (parent === null ? null : (parent as Row)[name]), row);
}

function scalarOf(value: PlainValue, { type }: ColumnRef): Scalar {
  if (typeof value !== "string") return value as Scalar;
  return new Uint8Array(type.kind === "utf8" ? Buffer.from(value) : Buffer.from(value.slice(2), "hex"));
}

/** Text goes by its UTF-8 bytes, -0 equals 0, and NaN is above every other number. */
function order(a: PlainValue, b: PlainValue): number {
  if (a === b) return 0;
  if (typeof a === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b as string));
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return (a as number) < (b as number) ? -1 : 1;
}
