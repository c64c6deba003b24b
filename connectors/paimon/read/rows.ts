import { type Batch, bufferOf, type Column } from "../../../shared/columns/column.ts";
import { ConstantColumn, type Scalar } from "../../../shared/columns/values/scalar.ts";
import { VALUE_KIND } from "../model/system-fields.ts";
import { type PaimonField, toDataType } from "../model/types.ts";
import type { PaimonCursor } from "./cursor.ts";
import { indexOfField } from "./scan.ts";

/** Paimon's row kinds, as `_VALUE_KIND` stores them. The odd ones are retractions. */
export const INSERT = 0;
export const UPDATE_BEFORE = 1;
export const UPDATE_AFTER = 2;
export const DELETE = 3;

/** Some rows of a batch. Stages narrow `picked` and leave the copying to the last of them. */
export interface PickedRows {
  readonly batch: Batch;
  /** The rows that count, in their order. Absent means all. */
  readonly picked?: Int32Array;
}

/** Rows that a unit is about to deliver, valid until the next pull. */
export interface OutgoingRows extends PickedRows {
  /** The row of `batch` that is furthest on in the unit, whether or not it was picked. */
  readonly lastRow: number;
  cursorAfter(row: number): PaimonCursor;
  /** The commit that wrote the rows, where it is not the unit's snapshot. */
  readonly snapshotId?: number;
}

export function countOf({ batch, picked }: PickedRows): number {
  return picked?.length ?? batch.rowCount;
}

/** A reusable list of row numbers. */
export class RowList {
  private rows = new Int32Array(0);

  /** Of exactly that length, with unspecified contents; valid until the next call. */
  sized(length: number): Int32Array {
    if (length > this.rows.length) this.rows = new Int32Array(Math.max(length, this.rows.length * 2));
    return this.rows.subarray(0, length);
  }

  range(start: number, end: number): Int32Array {
    const rows = this.sized(end - start);
    for (let i = 0; i < rows.length; i++) rows[i] = start + i;
    return rows;
  }
}

/** Narrows `picked` to the rows that are no retraction. `fields` are the first columns of the batches. */
export async function* dropRetractions<Part extends PickedRows>(
  parts: AsyncIterable<Part>,
  fields: readonly PaimonField[],
): AsyncGenerator<Part> {
  const kindIndex = indexOfField(fields, VALUE_KIND);
  const kept = new RowList();
  for await (const rows of parts) {
    yield { ...rows, picked: withoutRetractions(rows, rows.batch.columns[kindIndex], kept) };
  }
}

function withoutRetractions(rows: PickedRows, kinds: Column, list: RowList): Int32Array | undefined {
  const values = bufferOf(kinds.values); // A Buffer searches many times faster.
  if (!values.includes(DELETE) && !values.includes(UPDATE_BEFORE)) return rows.picked;
  const from = rows.picked ?? list.range(0, rows.batch.rowCount);
  const kept = list.sized(from.length);
  let count = 0;
  // Every row is written, and only a kept one moves the end on, so the loop has no branch to mispredict.
  for (let i = 0; i < from.length; i++) {
    const row = from[i];
    kept[count] = row;
    count += 1 - (values[row] & 1);
  }
  return kept.subarray(0, count);
}

/** Gives each batch a column that has this value in every row. */
export function constant(field: PaimonField, value: Scalar): (batch: Batch) => Column {
  const column = new ConstantColumn(toDataType(field.type), value);
  return (batch) => column.ofLength(batch.rowCount);
}
