// TIMESTAMP(7) to TIMESTAMP(9) hold any year in Java, and only 1677 to 2262 in Arrow. A value beyond those travels as
// the first or last nanosecond, which keeps its order, and fails the scan only if its row is wanted in the end.
import { type Column, isValid, viewAs } from "../../../shared/columns/column.ts";
import { offsetsOf } from "../../../shared/columns/compute/compare.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import { ALWAYS, type Predicate } from "../../../shared/predicate/predicate.ts";
import { mapTests } from "../../../shared/predicate/rewrite.ts";
import { limitExceeded, type TrawlError } from "../../../shared/runtime/errors.ts";
import { toField } from "../model/types.ts";
import type { OutgoingRows } from "./rows.ts";
import type { UnitScan } from "./scan.ts";

const ENDS: readonly unknown[] = [-(2n ** 63n), 2n ** 63n - 1n];

export function farTimestamp(column: string, uri: string, isFixed = false): TrawlError {
  const advice = isFixed
    ? "The table is sorted or merged by that column, so trawl cannot read it in another unit."
    : "Add -o timestamp-unit=us, which drops any finer digits.";
  return limitExceeded(
    `The column ${column} has a timestamp in ${uri} that lies outside 1677 to 2262, the range of nanoseconds. ${advice}`,
  );
}

/** A test against the first or last nanosecond cannot judge the values that were moved there. */
export function withoutTestsAtEnds(predicate: Predicate): Predicate {
  let isChanged = false;
  const changed = mapTests(predicate, (test) => {
    const values = test.kind === "compare" ? [test.value] : test.kind === "in" ? test.values : [];
    if (test.column.type.kind !== "timestamp" || !values.some((value) => ENDS.includes(value))) return test;
    isChanged = true;
    return ALWAYS;
  });
  return isChanged ? changed : predicate;
}

/** `predicate` names only the scan's fields. */
export async function* refuseFarTimestamps(
  { fields, farColumns }: UnitScan,
  predicate: Predicate,
  pieces: AsyncIterable<OutgoingRows>,
): AsyncGenerator<OutgoingRows> {
  let filter: RowFilter | undefined;
  for await (const piece of pieces) {
    for (const [id, uri] of farColumns) {
      const index = fields.findIndex((field) => field.id === id);
      if (index < 0 || piece.batch.rowCount === 0) continue;
      // A comparison of two columns cannot judge such values either, and this drops it.
      filter ??= new RowFilter(
        mapTests(predicate, (test) => test),
        fields.map(toField),
      );
      const far = filter.select(piece.batch).filter((row) => holdsEnd(piece.batch.columns[index], row));
      const picked = far.length > 0 && piece.picked && new Set(piece.picked);
      if (far.some((row) => !picked || picked.has(row))) throw farTimestamp(fields[index].name, uri);
    }
    yield piece;
  }
}

function holdsEnd(column: Column, row: number): boolean {
  const { type, children } = column;
  if (!isValid(column, row)) return false;
  if (type.kind === "timestamp") return ENDS.includes(viewAs(BigInt64Array, column.values)[row]);
  if (type.kind === "struct") return children.some((child) => holdsEnd(child, row));
  if (children.length === 0) return false;
  const offsets = offsetsOf(column);
  for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) if (holdsEnd(children[0], entry)) return true;
  return false;
}
