import type { BatchBuilder } from "../../shared/columns/builder.ts";
import { BATCH_BYTES } from "../../shared/columns/column.ts";
import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { FormatBatch, ReadRequest } from "../format.ts";
import type { TextSource } from "./source.ts";
import { type Lines, TextWindow } from "./window.ts";

const MAX_BATCH_ROWS = 128 * 1024; // For rows with few bytes or no columns.

/** Finds the rows in a text. */
export interface RowScanner {
  /** Consumes up to `maxRows` whole rows that start before the position `stop`. None means that it needs more text. */
  scan(lines: Lines, stop: number, maxRows: number): number;
  /** Called with whatever `scan` left at the end of the text, if anything. */
  unfinished?(lines: Lines): never;
  /** May refuse the rows scanned so far for what follows them. It may fill `window`, but consumes nothing. */
  checkLastRows?(window: TextWindow): Promise<void>;
}

export interface RowDecoder extends RowScanner {
  /** `scan` appends its rows here. */
  readonly builder: BatchBuilder;
  /** Where a row or a blank line is sure to start, with no row between `offset` and it. */
  rowStart(offset: number): Promise<number>;
}

/** Scans at least one row that starts before the text offset `end`, unless there are no more. */
export async function scanRows(window: TextWindow, scanner: RowScanner, end: number, maxRows: number): Promise<number> {
  for (;;) {
    const rows = scanner.scan(window, Math.min(end - window.base, window.end), maxRows);
    if (rows > 0 || window.offset >= end) return rows;
    if (!(await window.fill())) return window.position < window.end ? (scanner.unfinished?.(window) ?? 0) : 0;
  }
}

/** `FormatFile.read` for any text format. A position's `seek` is the text offset after its last row. */
export async function* readBatches(
  source: TextSource,
  { range, from = { row: 0 }, endRow = Number.POSITIVE_INFINITY }: ReadRequest,
  makeDecoder: () => RowDecoder,
): AsyncGenerator<FormatBatch> {
  const end = range !== undefined && source.seekable ? range.end : Number.POSITIVE_INFINITY;
  let window: TextWindow | undefined;
  try {
    const decoder = makeDecoder();
    const { builder } = decoder;
    window = new TextWindow(source, from.seek?.[0] ?? (await decoder.rowStart(range?.start ?? 0)), end);
    let row = from.seek === undefined ? 0 : from.row;
    for (let more = true; more; ) {
      const goal = row < from.row ? from.row : endRow;
      const rows = row < endRow ? await scanRows(window, decoder, end, Math.min(goal - row, MAX_BATCH_ROWS)) : 0;
      row += rows;
      builder.rowCount += rows;
      more = rows > 0;
      if (row <= from.row) builder.reset();
      else if (more ? builder.rowCount >= MAX_BATCH_ROWS || builder.byteSize() >= BATCH_BYTES : builder.rowCount > 0) {
        await decoder.checkLastRows?.(window);
        yield { batch: builder.finish(), firstRow: row - builder.rowCount, next: { row, seek: [window.offset] } };
        builder.reset();
      }
    }
  } catch (thrown) {
    throw await source.explain(thrown);
  } finally {
    await window?.close();
  }
}

/** The fields that a read asks for, in its order. */
export function wantedFields(fields: readonly Field[], { columns }: ReadRequest): Field[] {
  const byName = new Map(fields.map((field) => [field.name, field]));
  return columns.map((name) => byName.get(name) ?? resolveColumn(name, fields));
}
