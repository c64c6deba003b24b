// The loops of a filter. They store every row and advance only past those that pass, because a branch on the data
// would be mispredicted.

import { getBit } from "../columns/bitmap.ts";
import type { Column } from "../columns/column.ts";
import { compareNumbers, offsetsOf, type RowComparator, valueComparator } from "../columns/compute/compare.ts";
import { BINARY, type DataType } from "../columns/types.ts";
import { fitsNumber, isBytes, numbersOf } from "../columns/values/numbers.ts";
import { columnOf, type Scalar } from "../columns/values/scalar.ts";
import { cached } from "../runtime/cached.ts";
import type { Kernel } from "./kernel.ts";
import { LikePattern } from "./like.ts";
import { numberKernel } from "./numbers/index.ts";
import { ACCEPTS, accepts, compareValues } from "./order.ts";
import type { ColumnTest } from "./predicate.ts";

/** A filter is compiled for each file, and sorting a long list takes longer than reading a small file. */
const listKernels = new WeakMap<readonly Scalar[], Map<string, Kernel>>();

export function kernelOf(test: Exclude<ColumnTest, { kind: "isNull" }>): Kernel {
  const { type } = test.column;
  if (test.kind === "like")
    return likeKernel(new LikePattern(test.pattern, test.escape, type.kind === "utf8"), test.negated);
  if (test.kind === "in") {
    const { values, negated } = test;
    const ofList = cached(listKernels, values, () => new Map());
    const make = fitsNumber(type) ? numberSetKernel : sortedSetKernel;
    return cached(ofList, JSON.stringify([negated, type]), () => make(values, negated, type));
  }
  const mask = ACCEPTS[test.op];
  const { value } = test;
  if (Number.isNaN(value)) return nanKernel(mask);
  const forNumbers = numberKernel(type, mask, value);
  if (forNumbers !== undefined) return forNumbers;
  if (value instanceof Uint8Array && (test.op === "=" || test.op === "<>"))
    return sameBytesKernel(value, test.op === "<>");
  const literal = literalColumn(type, [value]);
  return (column, rows, count) => {
    const compare = valueComparator(column, literal);
    return keepWhere(rows, count, (row) => accepts(mask, compare(row, 0)));
  };
}

/** For the tests that are rare, or costly enough that a call a row does not count. */
export function keepWhere(rows: Int32Array, count: number, passes: (row: number) => boolean): number {
  let kept = 0;
  for (let i = 0; i < count; i++) if (passes(rows[i])) rows[kept++] = rows[i];
  return kept;
}

export function dropNulls(column: Column, rows: Int32Array, count: number): number {
  if (column.nullCount === 0) return count;
  if (column.nullCount === column.length) return 0;
  const { validity } = column;
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const row = rows[i];
    rows[kept] = row;
    kept += getBit(validity, row);
  }
  return kept;
}

/** A literal need not have the width of the fixed binary that it is compared with. */
function literalColumn(type: DataType, values: readonly Scalar[]): Column {
  return columnOf(isBytes(type) ? BINARY : type, values);
}

function nanKernel(mask: number): Kernel {
  return (column, rows, count) => {
    const values = numbersOf(column);
    return keepWhere(rows, count, (row) => accepts(mask, compareNumbers(values[row], Number.NaN)));
  };
}

function sameBytesKernel(literal: Uint8Array, negated: boolean): Kernel {
  return (column, rows, count) => {
    const { values } = column;
    const offsets = offsetsOf(column);
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      const start = offsets[row];
      let same = offsets[row + 1] - start === literal.length;
      for (let byte = 0; same && byte < literal.length; byte++) same = values[start + byte] === literal[byte];
      rows[kept] = row;
      kept += +(same !== negated);
    }
    return kept;
  };
}

function likeKernel(pattern: LikePattern, negated: boolean): Kernel {
  return (column, rows, count) => {
    const { values } = column;
    const offsets = offsetsOf(column);
    return keepWhere(rows, count, (row) => pattern.matches(values, offsets[row], offsets[row + 1]) !== negated);
  };
}

/** A Set has the equality that predicates want: NaN is itself, and -0 is 0. */
function numberSetKernel(literals: readonly Scalar[], negated: boolean): Kernel {
  const set = new Set(literals.map(Number));
  return (column, rows, count) => {
    const values = numbersOf(column);
    return keepWhere(rows, count, (row) => set.has(values[row]) !== negated);
  };
}

function sortedSetKernel(literals: readonly Scalar[], negated: boolean, type: DataType): Kernel {
  const sorted = literalColumn(type, literals.toSorted(compareValues));
  return (column, rows, count) => {
    const compare = valueComparator(column, sorted);
    return keepWhere(rows, count, (row) => isAmong(compare, row, sorted.length) !== negated);
  };
}

function isAmong(compare: RowComparator, row: number, count: number): boolean {
  for (let low = 0, high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = compare(row, middle);
    if (order === 0) return true;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return false;
}
