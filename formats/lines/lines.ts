// Rows as lines of text. Each column's cells are made ready in the kernels' memory, and one kernel joins them.
import { bitmapBytes } from "../../shared/columns/bitmap.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column, isValid } from "../../shared/columns/column.ts";
import { arena, kernels } from "./kernels/index.ts";
import { COLUMN_WORDS, ENDS, LABEL, LABEL_BYTES, QUOTES, STARTS, VALIDITY } from "./kernels/layout.ts";
import { isSpelled, spell } from "./spell.ts";
import type { Suspects } from "./suspects.ts";
import { TextSink, type WriteCell } from "./text-sink.ts";

const CHUNK_BYTES = 256 * 1024;
const MAX_STEP_ROWS = 4096;
/** The text of a batch can be many times its size, so a step's labels, and its nested values, stop at about this. */
const STEP_BYTES = 1024 * 1024;
/** The kernels' memory never shrinks, so a larger batch is written a cell at a time. */
const MAX_BATCH_BYTES = 4 * BATCH_BYTES;
/** More than most cells take. */
const USUAL_CELL_BYTES = 24;

export interface LineLayout {
  /** What goes before each cell, and then what ends the line. */
  readonly labels: readonly Uint8Array[];
  readonly nullText: Uint8Array;
  /** NaN and Infinity get quotes. */
  readonly isJson?: boolean;
}

/** How one column is written. Numbers, dates and times, and strings that are no suspects, are copied without `write`. */
export interface Cells {
  readonly column: Column;
  /** For any row that is not null. It is called once for a suspect, but may be called again for other rows. */
  readonly write: WriteCell;
  /** Every cell has quotes around it, also as `write` gives it. */
  readonly isQuoted?: boolean;
  /** Even a number goes through `write`. */
  readonly isSpecial?: boolean;
  /** Only for strings. */
  readonly suspects?: Suspects;
}

/** Where a step's cells lie in the arena. */
interface Placed {
  readonly starts: number;
  readonly ends: number;
}

const scratch = new TextSink();

/** Appends a batch's lines. It pauses after each step, so that the caller can empty the sink or give up. */
export type WriteLines = (sink: TextSink, batch: Batch) => Iterable<void>;

/** Lines that were written elsewhere pass through. Each chunk is valid until the next pull. */
export async function* encodeLines(
  write: WriteLines,
  batches: AsyncIterable<Batch | Uint8Array>,
): AsyncIterable<Uint8Array> {
  const sink = new TextSink();
  for await (const batch of batches) {
    if (batch instanceof Uint8Array) yield batch;
    else for (const _ of write(sink, batch)) if (sink.length >= CHUNK_BYTES) yield sink.take();
    if (sink.length > 0) yield sink.take();
  }
}

export function linesOf(layout: LineLayout, cellsOf: (column: Column, index: number) => Cells): WriteLines {
  return (sink, { rowCount, columns }) =>
    (byteSize(columns) > MAX_BATCH_BYTES ? cellByCell : inSteps)(sink, layout, columns.map(cellsOf), rowCount);
}

function* inSteps(sink: TextSink, layout: LineLayout, cells: readonly Cells[], rowCount: number): Iterable<void> {
  const fixedBytes = layout.labels.reduce((bytes, { length }) => bytes + length + layout.nullText.length + 2, 0);
  const most = Math.min(Math.ceil(STEP_BYTES / (fixedBytes + USUAL_CELL_BYTES * cells.length)), MAX_STEP_ROWS);
  for (let first = 0, count = most; first < rowCount; first += count) {
    const wanted = Math.min(2 * count, most, rowCount - first);
    count = arena.borrow(() => joinStep(sink, layout, cells, first, wanted, fixedBytes));
    yield;
  }
}

function* cellByCell(sink: TextSink, layout: LineLayout, cells: readonly Cells[], rows: number): Iterable<void> {
  const { labels, nullText } = layout;
  for (let row = 0; row < rows; row++) {
    for (const [i, { column, write }] of cells.entries()) {
      sink.copy(labels[i]);
      if (isValid(column, row)) write(sink, row);
      else sink.copy(nullText);
    }
    sink.copy(labels[cells.length]);
    yield;
  }
}

/** Returns how many rows it wrote, which is fewer than `count` if their nested values are long. */
function joinStep(
  sink: TextSink,
  layout: LineLayout,
  cells: readonly Cells[],
  first: number,
  count: number,
  fixedBytes: number,
): number {
  const start = arena.top;
  const placed: Placed[] = [];
  for (const [i, one] of cells.entries()) {
    if (one.suspects !== undefined || (isSpelled(one.column.type) && !one.isSpecial)) continue;
    const written = writeEach(one, first, count, STEP_BYTES / Math.sqrt(cells.length));
    count = written.count;
    placed[i] = written;
  }
  const table = new Int32Array((cells.length + 2) * COLUMN_WORDS);
  for (const [i, one] of cells.entries()) {
    const { starts, ends } = placed[i] ?? place(one, first, count, layout);
    const at = i * COLUMN_WORDS;
    table[at + STARTS] = starts;
    table[at + ENDS] = ends;
    table[at + VALIDITY] = copyValidity(one.column, first, count);
    table[at + QUOTES] = Number(one.isQuoted === true && placed[i] === undefined);
  }
  // Every cell's text lies in what has been taken so far.
  const mostBytes = arena.top - start + count * fixedBytes;
  for (const [i, label] of [...layout.labels, layout.nullText].entries()) {
    table[i * COLUMN_WORDS + LABEL] = arena.copyIn(label);
    table[i * COLUMN_WORDS + LABEL_BYTES] = label.length;
  }
  const columns = arena.copyIn(table);
  const out = arena.take(mostBytes);
  const end = kernels.joinCells(columns, cells.length, count, first & 7, out);
  sink.copy(arena.bytes, out, end);
  return count;
}

function copyValidity({ nullCount, length, validity }: Column, first: number, count: number): number {
  if (nullCount === 0) return 0;
  if (nullCount === length) return arena.copyIn(new Uint8Array(bitmapBytes(count) + 1));
  return arena.copyIn(validity.subarray(first >>> 3, bitmapBytes(first + count)));
}

function place(cells: Cells, first: number, count: number, { isJson }: LineLayout): Placed {
  if (cells.suspects !== undefined) return placeStrings(cells, cells.suspects, first, count);
  const starts = spell(cells.column, first, count, isJson);
  return { starts, ends: starts + 4 };
}

/** Stops after the row that passes `mostBytes`. */
function writeEach(
  { column, write }: Cells,
  first: number,
  most: number,
  mostBytes: number,
): Placed & { count: number } {
  const offsets = new Int32Array(most + 1);
  let count = 0;
  for (scratch.length = 0; count < most && scratch.length < mostBytes; offsets[++count] = scratch.length) {
    if (isValid(column, first + count)) write(scratch, first + count);
  }
  const starts = copyStrings(scratch.take(), offsets, 0, count);
  return { starts, ends: starts + 4, count };
}

function copyStrings(values: Uint8Array, offsets: Int32Array, first: number, count: number): number {
  const cells = arena.copyIn(offsets.subarray(first, first + count + 1));
  kernels.moveOffsets(
    cells,
    count,
    arena.copyIn(values.subarray(offsets[first], offsets[first + count])) - offsets[first],
  );
  return cells;
}

/** The cells of suspects are pointed at what `write` makes of them. */
function placeStrings({ column, write, isQuoted }: Cells, suspects: Suspects, first: number, count: number): Placed {
  const starts = copyStrings(column.values, column.offsets, first, count);
  const rules = arena.copyIn(suspects);
  const found = arena.take(4 * count) / 4;
  const foundCount = kernels.findSuspects(starts, count, rules, 4 * found);
  if (foundCount === 0) return { starts, ends: starts + 4 };
  const rows = arena.words.slice(found, found + foundCount);
  const offsets = new Int32Array(foundCount + 1);
  scratch.length = 0;
  for (let i = 0; i < foundCount; offsets[++i] = scratch.length) {
    if (isValid(column, first + rows[i])) write(scratch, first + rows[i]);
  }
  const text = arena.copyIn(scratch.take());
  const { words } = arena;
  const quotes = Number(isQuoted === true);
  words.copyWithin(found, starts / 4 + 1, starts / 4 + 1 + count);
  for (let i = 0; i < foundCount; i++) {
    words[starts / 4 + rows[i]] = text + offsets[i] + quotes;
    words[found + rows[i]] = text + offsets[i + 1] - quotes;
  }
  return { starts, ends: 4 * found };
}
