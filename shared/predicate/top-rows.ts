// ORDER BY with LIMIT. Once enough rows are known to reach some value of the first key, all that fall short can be skipped.
import type { DataType } from "../columns/types.ts";
import type { Scalar } from "../columns/values/scalar.ts";
import type { Predicate } from "./predicate.ts";

/** Only so many rows will be used: the first by a top-level column, with its nulls last. Other keys may break ties. */
export interface TopRows {
  readonly rows: number;
  readonly column: string;
  readonly isDescending: boolean;
}

/** Passes the rows that come no later than the value. */
export function reaching({ column, isDescending }: TopRows, type: DataType, value: Scalar): Predicate {
  return { kind: "compare", column: { path: [column], type }, op: isDescending ? ">=" : "<=", value };
}

/** Passes the other rows, but for those with a null. */
export function fallingShort({ column, isDescending }: TopRows, type: DataType, value: Scalar): Predicate {
  return { kind: "compare", column: { path: [column], type }, op: isDescending ? "<" : ">", value };
}
