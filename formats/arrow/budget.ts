import { ColumnBuilder } from "../../shared/columns/builder.ts";
import type { Column } from "../../shared/columns/column.ts";
import { byteWidth, hasOffsets } from "../../shared/columns/types.ts";

export class OverBudget extends Error {}

/** The bytes that a slice of rows may take. They are spent before they are read, so that a slice can be made shorter. */
export class Budget {
  spent = 0;

  constructor(private readonly limit: number) {}

  spend(bytes: number): void {
    this.spent += bytes;
    if (this.spent > this.limit) throw new OverBudget();
  }

  /** A new column of those rows of `source`. Each may be taken many times, as from a dictionary. */
  take(source: Column, rows: Int32Array, builder = new ColumnBuilder(source.type)): Column {
    for (let i = 0; i < rows.length; i++) this.spend(bytesOf(source, rows[i], rows[i] + 1));
    builder.reset();
    builder.appendRows(source, rows);
    return builder.finish();
  }
}

function bytesOf({ type, offsets, children }: Column, start: number, end: number): number {
  if (hasOffsets(type)) {
    const [first, last] = [offsets[start], offsets[end]];
    return 4 * (end - start) + (children.length > 0 ? bytesOf(children[0], first, last) : last - first);
  }
  const size = type.kind === "fixedList" ? type.size : 1;
  let bytes = (byteWidth(type) || 1) * (end - start);
  for (const child of children) bytes += bytesOf(child, start * size, end * size);
  return bytes;
}
