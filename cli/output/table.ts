// A table for people. The first rows settle the columns' widths, and the rest stream through them.

import { jsonWriter } from "../../formats/jsonl/write.ts";
import { writeVisible } from "../../formats/jsonl/write-strings.ts";
import { scalarWriter } from "../../formats/lines/scalars.ts";
import { TextSink, type WriteCell } from "../../formats/lines/text-sink.ts";
import { type Batch, bufferOf, type Column, isValid } from "../../shared/columns/column.ts";
import { childFields, type Field } from "../../shared/columns/types.ts";
import { TableLayout } from "./table-layout.ts";

/** Rows are measured and written this many at a time. */
const PAGE_ROWS = 1000;

/** On a terminal, lines fit `windowWidth`; elsewhere no value is cut. */
export async function* encodeTable(
  fields: readonly Field[],
  batches: AsyncIterable<Batch>,
  windowWidth = Number.POSITIVE_INFINITY,
): AsyncIterable<Uint8Array> {
  const sink = new TextSink();
  const layout = new TableLayout(fields, windowWidth, (text) => {
    writeVisible(sink, Buffer.from(text));
    return bufferOf(sink.take()).toString();
  });
  let rowCount = 0;
  for await (const batch of batches) {
    const writers = batch.columns.map(cellWriter);
    for (let start = 0; start < batch.rowCount; start += PAGE_ROWS) {
      const count = Math.min(PAGE_ROWS, batch.rowCount - start);
      const cells = writers.map((write) => textsOf(write, start, count, sink));
      yield Buffer.from(layout.page(cells, count));
    }
    rowCount += batch.rowCount;
  }
  const header = rowCount === 0 ? layout.page(Array(fields.length).fill([]), 0) : "";
  yield Buffer.from(header + layout.footer(rowCount));
}

function cellWriter(column: Column): WriteCell {
  const { type, values, offsets } = column;
  let write = childFields(type).length > 0 || type.kind === "struct" ? jsonWriter(column) : scalarWriter(column);
  if (type.kind === "utf8") write = (sink, row) => writeVisible(sink, values, offsets[row], offsets[row + 1]);
  return (sink, row) => (isValid(column, row) ? write(sink, row) : sink.ascii("NULL"));
}

/** No cell holds a line break, so one string can carry them all. */
function textsOf(write: WriteCell, start: number, count: number, sink: TextSink): string[] {
  for (let row = start; row < start + count; row++) {
    write(sink, row);
    sink.ascii("\n");
  }
  return bufferOf(sink.take()).toString().split("\n", count);
}
