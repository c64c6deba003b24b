import { ColumnBuilder } from "../builder.ts";
import type { Column } from "../column.ts";
import { type JoinedColumn, joinNow } from "../joined-column.ts";
import { MAX_STAGED_BYTES } from "./heap.ts";
import { memory } from "./index.ts";
import { INTEGERS, STEP } from "./layout.ts";
import { ValueTable } from "./value-table.ts";

/** With fewer of its rows wanted, copying a column into the kernels' memory costs more than they save. */
const MIN_SHARE = 1 / 8;

/** A struct without fields keeps nothing of a column but its nulls. */
const joinedNulls = new ColumnBuilder({ kind: "struct", fields: [] });

/** As `target.appendRows`, and several times as fast for many rows of numbers or strings. */
export function takeRows(target: ColumnBuilder, source: Column | JoinedColumn, rows: Int32Array): void {
  const { type, length } = source;
  const ranges = "ranges" in source ? source.ranges : [{ column: source, start: 0, end: length }];
  const isText = type.kind === "utf8" || type.kind === "binary";
  let bytes = length * target.width;
  if (isText) for (const { column, start, end } of ranges) bytes += column.offsets[end] - column.offsets[start];
  if (!(isText || target.width > 0) || rows.length <= length * MIN_SHARE || bytes > MAX_STAGED_BYTES) {
    target.appendRows(source, rows);
    return;
  }
  if (ranges.some(({ column }) => column.nullCount > 0)) {
    target.takeNulls("ranges" in source ? joinNow(joinedNulls, ranges) : source, rows);
  }
  const table = new ValueTable(type, length, bytes);
  try {
    for (const { column, start, end } of ranges) table.add(column, start, end);
    for (let done = 0; done < rows.length; done += STEP) {
      const step = rows.subarray(done, done + STEP);
      memory.words.set(step, INTEGERS / 4);
      table.lookUp(target, step.length);
    }
  } finally {
    table.free();
  }
}
