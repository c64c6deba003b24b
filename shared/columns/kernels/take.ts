import type { ColumnBuilder } from "../builder.ts";
import type { Column } from "../column.ts";
import { MAX_STAGED_BYTES } from "./heap.ts";
import { memory } from "./index.ts";
import { INTEGERS, STEP } from "./layout.ts";
import { ValueTable } from "./value-table.ts";

/** With fewer of its rows wanted, copying a column into the kernels' memory costs more than they save. */
const MIN_SHARE = 1 / 8;

/** As `target.appendRows`, and several times as fast for many rows of numbers or strings. */
export function takeRows(target: ColumnBuilder, source: Column, rows: Int32Array): void {
  const { type, length, values } = source;
  const isFlat = target.width > 0 || type.kind === "utf8" || type.kind === "binary";
  if (!isFlat || rows.length <= length * MIN_SHARE || values.length > MAX_STAGED_BYTES) {
    target.appendRows(source, rows);
    return;
  }
  target.takeNulls(source, rows);
  const table = new ValueTable(type, length, values.length);
  try {
    table.add(source);
    for (let done = 0; done < rows.length; done += STEP) {
      const step = rows.subarray(done, done + STEP);
      memory.words.set(step, INTEGERS / 4);
      table.lookUp(target, step.length);
    }
  } finally {
    table.free();
  }
}
