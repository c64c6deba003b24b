import { kernels, memory, wordsAt } from "../../shared/columns/kernels/index.ts";
import { CONSUMED, INPUT, OUTPUT, WINDOW_BYTES } from "../../shared/columns/kernels/layout.ts";
import { optionHint } from "../text/advice.ts";
import { afterLine, CR, LF, NO_BYTE, SPACE, startsWith, TAB } from "../text/ascii.ts";
import { shown, TextFault } from "../text/fault.ts";
import { MAX_COLUMNS } from "../text/limits.ts";
import type { RowScanner } from "../text/read.ts";
import type { Lines } from "../text/window.ts";
import { findByteOrControl, fourOf } from "../text/words.ts";

const CELLS_AT_A_TIME = 12_288; // Their positions fit the kernel's window, and cost a small file little.
const GUESSED_CELL_BYTES = 16;
/** How a comment usually starts. `#12` and `#N/A` are values. */
export const COMMENT_MARK = /^(#(?!\d|N\/A)|\/\/|```)/;
/** A quoted field goes on past the text at hand. */
export const NEEDS_MORE = -1;

/** How a file marks its fields and rows. */
export interface Dialect {
  readonly delimiter: number;
  readonly quote: number;
  /** Inside quotes, it protects a quote or itself. A doubled quote always works. */
  readonly escape: number;
  readonly comment?: Uint8Array;
  /** Whether spaces around a field are padding. */
  readonly trim: boolean;
  readonly skipEmptyRows: boolean;
  readonly padShortRows: boolean;
  readonly nullWords: readonly Uint8Array[];
  /** In a table of one column, an empty line is how a null is written. */
  readonly keepBlankLines?: boolean;
  /** Hive writes an empty string as nothing, and has a word for null. */
  readonly keepEmptyText?: boolean;
}

/** Finds where cells lie, a block of rows at a time, and copies nothing. */
export class Tokenizer implements RowScanner {
  /**
   * Two positions a cell, row after row: its start and its end, inside any quotes. The end of a cell that holds escapes
   * is stored as `~end`. An empty cell without quotes has the end 0 and is null.
   */
  readonly cells: Int32Array;
  /** How many fields the last `readRow` found, which may be more than it stored. */
  fieldCount = 0;
  /** The last `closingQuote` passed an escape. */
  private escaped = false;
  private readonly blockRows: number;
  private readonly suitsKernel: boolean;
  /** As the kernel last found it. */
  private bytesPerRow: number;

  constructor(
    readonly dialect: Dialect,
    readonly width: number,
  ) {
    this.blockRows = Math.max(Math.floor(CELLS_AT_A_TIME / width), 1);
    this.cells = new Int32Array(2 * width * this.blockRows);
    const { comment, escape: escapeByte, trim, skipEmptyRows } = dialect;
    this.suitsKernel = width <= CELLS_AT_A_TIME && !comment && escapeByte === NO_BYTE && !trim && !skipEmptyRows;
    this.bytesPerRow = width * GUESSED_CELL_BYTES;
  }

  scan(lines: Lines, stop: number, maxRows: number): number {
    const most = Math.min(maxRows, this.blockRows);
    let rows = this.suitsKernel ? this.scanByKernel(lines, stop, most) : 0;
    while (rows < most) {
      const start = this.skipBlankLines(lines, stop);
      if (start >= stop) break;
      const slot = 2 * rows * this.width;
      const next = this.readRow(lines, start, slot);
      if (next === NEEDS_MORE) break;
      lines.position = next;
      if (this.dialect.skipEmptyRows && this.isEmptyRow(slot)) continue;
      if (this.fieldCount !== this.width) this.padRow(lines, start, slot);
      rows++;
    }
    if (this.dialect.keepEmptyText) this.reviveEmptyCells(rows);
    this.eraseNullWords(lines.bytes, rows);
    return rows;
  }

  unfinished(lines: Lines): never {
    const message =
      "a quote is never closed. Set -o csv.quote=none if the file is not cut and its quotes are plain text.";
    throw new TextFault("CORRUPT_DATA", lines.base + lines.position, message);
  }

  /** Advances over blank lines and comments that start before `stop`, and returns the new position. */
  skipBlankLines(lines: Lines, stop: number): number {
    const { bytes } = lines;
    const { delimiter, comment, keepBlankLines } = this.dialect;
    let start = lines.position;
    while (start < stop) {
      let at = start;
      if (comment !== undefined && startsWith(bytes, start, comment)) at = afterLine(bytes, start) - 1;
      else if (keepBlankLines && !(bytes[at] === LF && (at > 0 ? bytes[at - 1] === CR : lines.afterCr))) break;
      while (bytes[at] !== delimiter && (bytes[at] === SPACE || bytes[at] === TAB)) at++;
      if (bytes[at] !== LF && bytes[at] !== CR) break;
      start = at + 1;
    }
    lines.position = start;
    return start;
  }

  /** Stores up to `width` cells from `slot` on, and returns the position after the row, or NEEDS_MORE. */
  readRow(lines: Lines, start: number, slot: number): number {
    const { bytes, view } = lines;
    const { cells } = this;
    const { delimiter, quote } = this.dialect;
    const delimiters = fourOf(delimiter);
    const trim = this.dialect.trim && delimiter !== SPACE;
    const slotsEnd = slot + 2 * this.width;
    let at = start;
    for (let to = slot; ; to += 2) {
      let byte = bytes[at];
      if (trim) while (byte === SPACE) byte = bytes[++at];
      let first = at;
      let last: number;
      if (byte === quote) {
        first = at + 1;
        at = this.closingQuote(lines, first);
        if (at === NEEDS_MORE) return NEEDS_MORE;
        last = this.escaped ? ~at : at;
        byte = bytes[++at];
        if (byte !== delimiter && byte !== LF) {
          at = this.afterQuote(lines, at);
          byte = bytes[at];
        }
      } else {
        // The line end after the last row bounds it.
        for (; ; at++) {
          at = findByteOrControl(view, at, delimiters);
          byte = bytes[at];
          if (byte === delimiter || byte === LF || byte === CR) break;
        }
        last = at;
        if (trim) while (last > first && bytes[last - 1] === SPACE) last--;
        if (last === first) last = 0;
      }
      if (to < slotsEnd) {
        cells[to] = first;
        cells[to + 1] = last;
      }
      at++;
      if (byte !== delimiter) {
        this.fieldCount = ((to - slot) >> 1) + 1;
        return at;
      }
    }
  }

  /** The position of the quote that ends a field in which `start` lies, or NEEDS_MORE. */
  closingQuote({ bytes, view, end }: Lines, start: number): number {
    const { quote, escape: escapeByte } = this.dialect;
    this.escaped = false;
    for (let at = start; at < end; at++) {
      if (escapeByte === NO_BYTE) at = findByteOrControl(view, at, fourOf(quote));
      const byte = bytes[at];
      if (byte !== quote && byte !== escapeByte) continue;
      if (bytes[at + 1] === quote || (byte === escapeByte && bytes[at + 1] === escapeByte)) {
        this.escaped = true;
        at++;
      } else if (byte === quote) return at;
    }
    return NEEDS_MORE;
  }

  /** The position of the delimiter or line end that must follow a closing quote. */
  afterQuote({ bytes, base }: Lines, start: number): number {
    const { delimiter } = this.dialect;
    let at = start;
    while (bytes[at] === SPACE && delimiter !== SPACE) at++;
    if (bytes[at] === delimiter || bytes[at] === LF || bytes[at] === CR) return at;
    const message =
      "text follows a closing quote. A quote inside quotes must be doubled. Set -o 'csv.escape=\\' if the file writes " +
      "it with a backslash, or -o csv.quote=none if its quotes are plain text.";
    throw new TextFault("CORRUPT_DATA", base + at, message);
  }

  /** Copies the cell from `start` to `end` without its escapes, and returns where it ends in `target`. */
  unescape(bytes: Uint8Array, start: number, end: number, target: Uint8Array, to: number): number {
    const { quote, escape: escapeByte } = this.dialect;
    let out = to;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === quote || (byte === escapeByte && (bytes[at + 1] === quote || bytes[at + 1] === escapeByte))) at++;
      target[out++] = bytes[at];
    }
    return out;
  }

  /** A stored cell as a string. Not for hot loops. */
  textAt(bytes: Buffer, slot: number): string {
    const start = this.cells[slot];
    const end = this.cells[slot + 1];
    if (end >= 0) return bytes.toString("utf8", start, end);
    const plain = Buffer.allocUnsafe(~end - start);
    return plain.toString("utf8", 0, this.unescape(bytes, start, ~end, plain, 0));
  }

  isEmpty(slot: number): boolean {
    return this.cells[slot + 1] === 0 || this.cells[slot + 1] === this.cells[slot];
  }

  /** The usual rows, several times as fast. It leaves the rest of a block to `readRow` from the first that is unusual. */
  private scanByKernel(lines: Lines, stop: number, most: number): number {
    const { width } = this;
    const { delimiter, quote, keepBlankLines = false } = this.dialect;
    for (let rows = 0; ; ) {
      if (keepBlankLines && rows < most) this.skipBlankLines(lines, stop); // Which then passes only the LF of a CRLF.
      const { bytes, position: start } = lines;
      const left = most - rows;
      const length = Math.min(Math.ceil((left * 1.05 + 2) * this.bytesPerRow), WINDOW_BYTES, lines.end - start);
      if (left === 0 || start >= stop) return rows;
      memory.bytes.set(bytes.subarray(start, start + length), INPUT);
      const before = Math.min(stop - start, length);
      const found = kernels.findCsvCells(length, before, left, width, delimiter, quote, start, keepBlankLines);
      if (found === 0) return rows;
      this.cells.set(wordsAt(OUTPUT, 2 * found * width), 2 * rows * width);
      lines.position += memory.state[CONSUMED];
      this.bytesPerRow = memory.state[CONSUMED] / found;
      rows += found;
    }
  }

  /** Turns empty cells from nulls into empty strings. The cells that pad a short row start at 0, and stay null. */
  private reviveEmptyCells(rows: number): void {
    const { cells } = this;
    // An end of 0 means null, so an empty cell at the very start takes the form of one with escapes.
    if (rows > 0 && cells[1] === 0) cells[1] = ~cells[0];
    for (let slot = 2; slot < 2 * rows * this.width; slot += 2)
      if (cells[slot + 1] === 0) cells[slot + 1] = cells[slot];
  }

  /** Turns the cells that hold a null word, without quotes, into nulls. */
  private eraseNullWords(bytes: Uint8Array, rows: number): void {
    const { cells } = this;
    for (const word of this.dialect.nullWords) {
      for (let slot = 0; slot < 2 * rows * this.width; slot += 2) {
        const start = cells[slot];
        if (cells[slot + 1] - start !== word.length || !startsWith(bytes, start, word)) continue;
        if (bytes[start - 1] !== this.dialect.quote) cells[slot + 1] = 0;
      }
    }
  }

  private isEmptyRow(slot: number): boolean {
    for (let at = slot; at < slot + 2 * Math.min(this.fieldCount, this.width); at += 2) {
      if (!this.isEmpty(at)) return false;
    }
    return this.fieldCount <= this.width;
  }

  private padRow(lines: Lines, start: number, slot: number): void {
    const { fieldCount, width } = this;
    if (fieldCount < width && this.dialect.padShortRows) {
      this.cells.fill(0, slot + 2 * fieldCount, slot + 2 * width);
      return;
    }
    const row = lines.bytes.toString("utf8", start, lines.position - 1);
    const comment = COMMENT_MARK.exec(row)?.[0];
    const ways =
      comment !== undefined
        ? `Set ${optionHint("csv.comment", comment)} to skip lines that start so.`
        : fieldCount < width
          ? "Set -o csv.short-rows=pad to fill such rows with nulls, or name the start of lines to skip in the option csv.comment."
          : "A value that holds the delimiter needs quotes; or check the options csv.delimiter and csv.skip-lines.";
    const message = `the row has ${fieldCount} field${fieldCount === 1 ? "" : "s"}, not ${width}: ${shown(row)}. ${ways}`;
    throw new TextFault("CORRUPT_DATA", lines.base + start, message);
  }
}

/** A row of the top of a file, where the table's width is not yet known. */
export interface LooseRow {
  readonly start: number;
  readonly end: number;
  readonly cells: readonly string[];
  readonly afterBlankLine: boolean;
}

/** Up to `count` rows of any width from the position of `head`. It ends early at a row that it cannot read. */
export function looseRows(head: Lines, dialect: Dialect, count: number): LooseRow[] {
  const lines = { ...head };
  const rows: LooseRow[] = [];
  const tokenizer = new Tokenizer(dialect, Math.min(head.end - head.position + 1, MAX_COLUMNS + 1));
  try {
    while (rows.length < count) {
      const previousEnd = lines.position;
      const start = tokenizer.skipBlankLines(lines, lines.end);
      const end = start < lines.end ? tokenizer.readRow(lines, start, 0) : NEEDS_MORE;
      if (end === NEEDS_MORE) break;
      const length = Math.min(tokenizer.fieldCount, tokenizer.width);
      const cells = Array.from({ length }, (_, column) => tokenizer.textAt(lines.bytes, 2 * column));
      const restOfCrLf = lines.bytes[previousEnd - 1] === CR && lines.bytes[previousEnd] === LF ? 1 : 0;
      rows.push({ start, end, cells, afterBlankLine: start > previousEnd + restOfCrLf });
      lines.position = end;
    }
  } catch (thrown) {
    if (!(thrown instanceof TextFault)) throw thrown;
  }
  return rows;
}
