import { firstFailing } from "../../../shared/runtime/search.ts";

/** Some of the rows from `start` up to `end`, which count from the start of the read's range. */
export interface Selection {
  readonly start: number;
  readonly end: number;
  /** Rising, and counted from `start`. */
  readonly rows: Int32Array;
}

export function selectsRowIn({ start: base, rows }: Selection, start: number, end: number): boolean {
  return base + rows[firstFailing(0, rows.length, (i) => base + rows[i] < start)] < end;
}
