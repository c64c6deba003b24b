import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import type { HugeValues } from "../huge-values.ts";

/** The values of one page, nulls aside. */
export interface ValueDecoder {
  /** How many of the next `count` values, at least 1, can be read without taking much more than `bytes`. */
  fit?(count: number, bytes: number): number;
  /** Appends the next `count` values, 1 to STEP of them. Huge strings go to `huge`. */
  read(target: ColumnBuilder, count: number, huge: HugeValues): void;
  /**
   * Passes the next `count` values, and appends only those at the rising positions `picks`. It does nothing and returns
   * false if reading them all is faster.
   */
  pick?(target: ColumnBuilder, count: number, picks: Int32Array, huge: HugeValues): boolean;
  /**
   * Only where the values come from a dictionary that was tested. Appends those of the next `count` values that pass, and
   * returns their positions, which are valid until the next call on any decoder.
   */
  readonly readPassing?: (target: ColumnBuilder, count: number) => Int32Array;
}

export function pageEnded(): Error {
  return new Error("a page ends before its values do");
}

export function notUtf8(): Error {
  return new Error("a string is not valid UTF-8");
}

/** `fit` for values of which none is longer than `longest`. */
export function fitByLongest(count: number, bytes: number, longest: number): number {
  return count * longest <= bytes ? count : Math.max(1, Math.floor(bytes / Math.max(longest, 1)));
}
