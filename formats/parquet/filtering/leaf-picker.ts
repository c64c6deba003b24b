import { kernels, memory } from "../../../shared/columns/kernels/index.ts";
import { DEFINITIONS, FLAGS, INTEGERS, REPETITIONS, STEP } from "../../../shared/columns/kernels/layout.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";
import { type PageStreams, stageLevels } from "../leaf-buffer.ts";
import { LeafReader } from "../leaf-reader.ts";
import type { Selection } from "./selection.ts";

/** Which of one step's values are wanted. All pickers of a thread share it, since no step waits. */
const picks = new Int32Array(STEP);

/** Decodes only the selected rows of a leaf. It never reads past the last of them, since the next are not known yet. */
export class LeafPicker extends LeafReader {
  private selection: Selection = { start: 0, end: 0, rows: new Int32Array(0) };
  /** The index of the first selected row that has not begun. */
  private next = 0;
  private isInSelectedRow = false;

  /** All rows of the last selection must have been taken, and these must come after them. */
  select(selection: Selection): void {
    this.selection = selection;
    this.next = 0;
  }

  protected isRowOpen(): boolean {
    return this.isInSelectedRow && !this.cursor.isBetweenRows;
  }

  protected neededRow(): number {
    return this.isRowOpen() ? this.cursor.row - 1 : this.selection.start + this.selection.rows[this.next];
  }

  protected decode(page: PageStreams, rows: number, bytes: number): void {
    const { cursor, selection } = this;
    const endIndex = this.next + rows - Number(this.isRowOpen());
    const endRow = endIndex > this.next ? selection.start + selection.rows[endIndex - 1] + 1 : cursor.row;
    if (this.isNested) this.decodeNested(page, endRow - cursor.row, bytes);
    else this.decodeFlat(page, cursor.step(endRow - cursor.row, bytes));
  }

  private decodeFlat(page: PageStreams, count: number): void {
    const { cursor, buffer, next } = this;
    const { rows, start } = this.selection;
    const first = cursor.row - start;
    this.next = firstFailing(next, Math.min(next + count, rows.length), (i) => rows[i] < first + count);
    const slots = this.next - next;
    if (slots === count) buffer.append(page, count);
    else {
      for (let i = 0; i < slots; i++) picks[i] = rows[next + i] - first;
      if (this.leaf.maxDefinition === 0 || page.definitions.skipRepeated(1, count)) {
        buffer.appendPicked(page, slots, false, count, picks.subarray(0, slots));
      } else {
        page.definitions.readBytes(FLAGS, count);
        const valueCount = kernels.sumFlags(count);
        const hasNulls = valueCount < count;
        buffer.appendPicked(
          page,
          slots,
          hasNulls,
          valueCount,
          hasNulls ? keepFlagsOf(slots) : picks.subarray(0, slots),
        );
      }
    }
    cursor.advance(count, count, true);
  }

  /** Takes entries of the open row and of at most `maxRows` further rows. */
  private decodeNested(page: PageStreams, maxRows: number, bytes: number): void {
    const { cursor, leaf } = this;
    const isInList = leaf.maxRepetition > 0;
    let count = cursor.step(isInList ? Math.ceil((maxRows + 1) * cursor.entriesPerRow) + 16 : maxRows, bytes);
    let endsRow = !isInList;
    if (isInList) {
      page.repetitions.peekBytes(REPETITIONS, count);
      const inRows = entriesOfRows(count, maxRows);
      endsRow = inRows < count;
      count = inRows;
    }
    if (count > 0) {
      stageLevels(page, leaf, count);
      if (!isInList) memory.bytes.fill(0, REPETITIONS, REPETITIONS + count);
      this.keepSelectedEntries(page, count);
    }
    if (endsRow || cursor.isBetweenRows) this.isInSelectedRow = false;
  }

  /** Moves the staged levels of the selected rows to the front, and appends those entries. */
  private keepSelectedEntries(page: PageStreams, count: number): void {
    const { bytes } = memory;
    const { rows, start } = this.selection;
    const { maxDefinition } = this.leaf;
    const startsRow = bytes[REPETITIONS] === 0;
    const firstRow = this.cursor.row - start;
    let { next, isInSelectedRow } = this;
    let [row, kept, valueCount, pickCount] = [firstRow, 0, 0, 0];
    for (let i = 0; i < count; i++) {
      const repetition = bytes[REPETITIONS + i];
      const definition = bytes[DEFINITIONS + i];
      if (repetition === 0) {
        isInSelectedRow = next < rows.length && rows[next] === row;
        next += Number(isInSelectedRow);
        row++;
      }
      const hasValue = Number(definition === maxDefinition);
      if (isInSelectedRow) {
        bytes[REPETITIONS + kept] = repetition;
        bytes[DEFINITIONS + kept++] = definition;
        picks[pickCount] = valueCount;
        pickCount += hasValue;
      }
      valueCount += hasValue;
    }
    [this.next, this.isInSelectedRow] = [next, isInSelectedRow];
    this.cursor.advance(count, row - firstRow, startsRow);
    this.buffer.appendPicked(page, kept, true, valueCount, picks.subarray(0, pickCount));
  }
}

/** Moves the FLAGS of the rows in `picks` to the front, and turns those rows into values, with the sums in INTEGERS. */
function keepFlagsOf(rowCount: number): Int32Array {
  const { bytes, words } = memory;
  let valueCount = 0;
  for (let i = 0; i < rowCount; i++) {
    const row = picks[i];
    const flag = bytes[FLAGS + row];
    bytes[FLAGS + i] = flag;
    picks[valueCount] = words[INTEGERS / 4 + row] - 1;
    valueCount += flag;
  }
  return picks.subarray(0, valueCount);
}

/** How many of `count` REPETITIONS come before the start of row number `rows` + 1. */
function entriesOfRows(count: number, rows: number): number {
  if (kernels.countRows(count) <= rows) return count;
  const { bytes } = memory;
  for (let i = 0; ; i++) if (bytes[REPETITIONS + i] === 0 && rows-- === 0) return i;
}
