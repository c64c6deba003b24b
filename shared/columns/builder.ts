import { limitExceeded, type TrawlError } from "../runtime/errors.ts";
import { allocateBytes, HUGE_BYTES } from "../runtime/huge-buffers.ts";
import { bitmapBytes, clearBit, copyBits, countBits, getBit, setBit } from "./bitmap.ts";
import { type Batch, type Column, dataViewOf, makeColumn, NO_BYTES, viewAs } from "./column.ts";
import { byteWidth, childFields, type DataType, type Field, hasOffsets } from "./types.ts";

const MAX_COLUMN_BYTES = 2 ** 31 - 16; // Arrow's offsets are signed 32-bit numbers.
const TAKE_STEP_BYTES = 16;
const SHORT_COPY_BYTES = 48; // Below this a loop beats the view that TypedArray.set needs.
// Shared, because a table may have thousands of columns, and even an empty array takes 200 bytes.
const NO_WORDS = new Int32Array(0);
const NO_VIEW = new DataView(NO_BYTES.buffer);

/** A function of its own, so that V8 optimizes the loop once and early. */
function shiftOffsets(from: Int32Array, start: number, count: number, shift: number, to: Int32Array, at: number): void {
  if (shift === 0 && count > SHORT_COPY_BYTES) to.set(from.subarray(start, start + count), at);
  else for (let i = 0; i < count; i++) to[at + i] = from[start + i] + shift;
}

/**
 * Growable Arrow buffers for one column, reused from batch to batch.
 *
 * Each `append` method is for the layouts it names and checks nothing. A decoder with a tighter loop calls `reserve`,
 * writes to the public buffers itself and then advances `length`.
 */
export class ColumnBuilder {
  readonly width: number;
  readonly children: ColumnBuilder[];
  private readonly variable: boolean;
  length = 0;
  nullCount = 0;
  /** Bits from `length` on are always set, so that a valid row costs nothing. */
  validity = NO_BYTES;
  offsets = new Int32Array(1);
  /** `values`, `words` and `view` are the same memory; any `reserve`, `append` or `reset` may replace them. */
  values = NO_BYTES;
  words = NO_WORDS;
  view = NO_VIEW;
  private capacity = 0;
  private childRows = NO_WORDS;

  constructor(readonly type: DataType) {
    this.width = byteWidth(type);
    this.variable = hasOffsets(type);
    this.children = childFields(type).map((child) => new ColumnBuilder(child.type));
  }

  /** Makes room for `rows` more rows, and if it has to grow for them, for `spareRows` beyond. */
  reserve(rows: number, spareRows = 0): void {
    if (this.length + rows > this.capacity) this.growRows(this.length + rows + spareRows);
  }

  /** Makes room for `bytes` more string bytes after those of the first `length` rows, and returns where they go. */
  reserveBytes(bytes: number): number {
    const used = this.offsets[this.length];
    if (used + bytes > this.values.length) this.growValues(used + bytes);
    return used;
  }

  /** Marks a reserved row as null; its value or offset is the caller's to write. */
  markNull(row: number): void {
    clearBit(this.validity, row);
    this.nullCount++;
  }

  appendNull(): void {
    this.markNull(this.appendBlank());
  }

  appendNulls(count: number): void {
    this.reserve(count);
    for (let i = 0; i < count; i++) this.appendNull();
  }

  appendBool(value: boolean): void {
    const row = this.nextRow();
    if (value) setBit(this.values, row);
    else clearBit(this.values, row);
  }

  /** For any integer-like type 1, 2 or 4 bytes wide. */
  appendInt32(value: number): void {
    const row = this.nextRow();
    if (this.width === 4) this.words[row] = value;
    else if (this.width === 2) this.view.setInt16(row * 2, value, true);
    else this.values[row] = value;
  }

  /** For any integer-like type 8 bytes wide, and for decimals, where the sign is extended. */
  appendInt64(low: number, high: number): void {
    const wordsInRow = this.width >>> 2;
    const at = this.nextRow() * wordsInRow;
    const { words } = this;
    words[at] = low;
    words[at + 1] = high;
    for (let word = 2; word < wordsInRow; word++) words[at + word] = high >> 31;
  }

  /** For any integer-like type or decimal; keeps the low bytes of a value that is too wide. Not for hot loops. */
  appendBigInt(value: bigint): void {
    if (this.width < 8) {
      this.appendInt32(Number(BigInt.asIntN(32, value)));
      return;
    }
    const at = this.nextRow() * this.width;
    for (let byte = 0; byte < this.width; byte += 8) this.view.setBigInt64(at + byte, value >> BigInt(byte * 8), true);
  }

  /** For 32- and 64-bit floats. */
  appendFloat(value: number): void {
    const row = this.nextRow();
    if (this.width === 8) this.view.setFloat64(row * 8, value, true);
    else this.view.setFloat32(row * 4, value, true);
  }

  /** For strings and binaries, and for any fixed-width type given exactly its width in little-endian bytes. */
  appendBytes(source: Uint8Array, start = 0, end = source.length): void {
    let at = this.variable ? this.reserveBytes(end - start) : this.length * this.width;
    const row = this.nextRow();
    if (this.variable) this.offsets[row + 1] = at + end - start;
    const { values } = this;
    if (end - start > SHORT_COPY_BYTES) values.set(source.subarray(start, end), at);
    else for (let i = start; i < end; i++) values[at++] = source[i];
  }

  /** Ends one list, map, struct or fixed list whose parts were appended to `children`. */
  endNested(): void {
    const row = this.nextRow();
    if (this.variable) this.offsets[row + 1] = this.children[0].length;
  }

  /** Appends rows `start` to `end` of a column of the same layout. */
  appendRange(source: Column, start: number, end: number): void {
    const count = end - start;
    if (count === 0) return;
    this.reserve(count);
    const at = this.length;
    if (source.nullCount === source.length) {
      for (let i = 0; i < count; i++) this.markNull(at + i);
    } else if (source.nullCount > 0) {
      copyBits(source.validity, start, this.validity, at, count);
      this.nullCount += count - countBits(source.validity, start, end);
    }
    if (this.width > 0) {
      this.values.set(source.values.subarray(start * this.width, end * this.width), at * this.width);
    } else if (this.variable) {
      const from = source.offsets;
      const to = this.offsets;
      const shift = to[at] - from[start];
      shiftOffsets(from, start + 1, count, shift, to, at + 1);
      if (this.children.length > 0) this.children[0].appendRange(source.children[0], from[start], from[end]);
      else {
        const byteAt = this.reserveBytes(from[end] - from[start]);
        this.values.set(source.values.subarray(from[start], from[end]), byteAt);
      }
    } else if (this.type.kind === "bool") {
      copyBits(source.values, start, this.values, at, count);
    } else {
      const size = this.childRowsPerRow();
      for (const [i, child] of this.children.entries()) child.appendRange(source.children[i], start * size, end * size);
    }
    this.length += count;
  }

  /** The take kernel: appends the rows of `source` that `rows` lists, in that order. */
  appendRows(source: Column, rows: Int32Array): void {
    const count = rows.length;
    if (count === 0) return;
    this.takeNulls(source, rows);
    const at = this.length;
    if (this.width > 0) this.takeFixed(source.values, rows);
    else if (this.type.kind === "bool") {
      for (let i = 0; i < count; i++) (getBit(source.values, rows[i]) ? setBit : clearBit)(this.values, at + i);
    } else if (this.type.kind === "struct") {
      for (const [i, child] of this.children.entries()) child.appendRows(source.children[i], rows);
    } else if (this.children.length > 0) this.takeLists(source, rows);
    else if (this.variable) this.takeBytes(source, rows);
    this.length += count;
  }

  /** The first half of `appendRows`: reserves the rows, and marks those that are null. */
  takeNulls(source: Column, rows: Int32Array): void {
    this.reserve(rows.length);
    if (source.nullCount === 0) return;
    const allNull = source.nullCount === source.length;
    for (let i = 0; i < rows.length; i++) {
      if (allNull || getBit(source.validity, rows[i]) === 0) this.markNull(this.length + i);
    }
  }

  /** Drops the rows from `length` on, with any part of an unfinished nested row. */
  truncate(length: number): void {
    if (this.nullCount > 0 && length === 0) {
      this.validity.fill(0xff);
      this.nullCount = 0;
    }
    for (let row = length; row < this.length && this.nullCount > 0; row++) {
      this.nullCount -= 1 - getBit(this.validity, row);
      setBit(this.validity, row);
    }
    this.length = length;
    if (length === 0 && this.variable && this.values.length >= HUGE_BYTES) this.useValues(NO_BYTES);
    const childLength = this.variable ? this.offsets[length] : length * this.childRowsPerRow();
    for (const child of this.children) child.truncate(childLength);
  }

  reset(): void {
    this.truncate(0);
  }

  /** About what the rows so far take in an IPC message. */
  byteSize(): number {
    let bytes = this.valueBytes() + (this.variable ? this.length * 4 : this.length >>> 3);
    for (const child of this.children) bytes += child.byteSize();
    return bytes;
  }

  /** A view of the rows so far, valid until the builder next changes. */
  finish(): Column {
    return makeColumn(this.type, this.length, {
      nullCount: this.nullCount,
      validity: this.validity.subarray(0, bitmapBytes(this.length)),
      offsets: this.variable ? this.offsets.subarray(0, this.length + 1) : undefined,
      values: this.values.subarray(0, this.valueBytes()),
      children: this.children.map((child) => child.finish()),
    });
  }

  private valueBytes(): number {
    if (this.variable) return this.children.length > 0 ? 0 : this.offsets[this.length];
    return this.type.kind === "bool" ? bitmapBytes(this.length) : this.length * this.width;
  }

  private childRowsPerRow(): number {
    return this.type.kind === "fixedList" ? this.type.size : 1;
  }

  private nextRow(): number {
    if (this.length === this.capacity) this.growRows(this.length + 1);
    return this.length++;
  }

  /** Appends a row of zeros or nothing. Children that may not be null get such a row too, as Arrow demands. */
  private appendBlank(): number {
    const row = this.nextRow();
    if (this.variable) this.offsets[row + 1] = this.offsets[row];
    else if (this.children.length === 0) {
      for (let byte = row * this.width, end = byte + this.width; byte < end; byte++) this.values[byte] = 0;
    } else {
      const fields = childFields(this.type);
      for (const [i, child] of this.children.entries()) {
        for (let n = this.childRowsPerRow(); n > 0; n--) {
          if (fields[i].nullable) child.appendNull();
          else child.appendBlank();
        }
      }
    }
    return row;
  }

  private takeFixed(source: Uint8Array, rows: Int32Array): void {
    const { width, length: at } = this;
    if (width % 4 !== 0 || source.byteOffset % 4 !== 0) {
      const to = this.values;
      for (let i = 0, out = at * width; i < rows.length; i++) {
        for (let byte = rows[i] * width, end = byte + width; byte < end; byte++) to[out++] = source[byte];
      }
      return;
    }
    const from = viewAs(Int32Array, source);
    const to = this.words;
    const step = width >>> 2;
    if (step === 1) {
      for (let i = 0; i < rows.length; i++) to[at + i] = from[rows[i]];
    } else if (step === 2) {
      for (let i = 0, out = at * 2; i < rows.length; i++, out += 2) {
        const word = rows[i] * 2;
        to[out] = from[word];
        to[out + 1] = from[word + 1];
      }
    } else if (step === 4) {
      for (let i = 0, out = at * 4; i < rows.length; i++, out += 4) {
        const word = rows[i] * 4;
        to[out] = from[word];
        to[out + 1] = from[word + 1];
        to[out + 2] = from[word + 2];
        to[out + 3] = from[word + 3];
      }
    } else {
      for (let i = 0, out = at * step; i < rows.length; i++) {
        for (let word = rows[i] * step, end = word + step; word < end; word++) to[out++] = from[word];
      }
    }
  }

  private takeBytes(source: Column, rows: Int32Array): void {
    const { offsets: from, values: bytes } = source;
    let total = 0;
    for (let i = 0; i < rows.length; i++) total += from[rows[i] + 1] - from[rows[i]];
    let out = this.reserveBytes(total + TAKE_STEP_BYTES);
    const { offsets, values, view, length: at } = this;
    const sourceView = dataViewOf(bytes);
    for (let i = 0; i < rows.length; i++) {
      const start = from[rows[i]];
      const length = from[rows[i] + 1] - start;
      if (length > 4 * SHORT_COPY_BYTES || start + length + TAKE_STEP_BYTES > bytes.length) {
        values.set(bytes.subarray(start, start + length), out);
      } else {
        // Whole steps, so that few lengths cost a mispredicted branch. The next value overwrites what is too much.
        for (let done = 0; done < length; done += TAKE_STEP_BYTES) {
          view.setInt32(out + done, sourceView.getInt32(start + done, true), true);
          view.setInt32(out + done + 4, sourceView.getInt32(start + done + 4, true), true);
          view.setInt32(out + done + 8, sourceView.getInt32(start + done + 8, true), true);
          view.setInt32(out + done + 12, sourceView.getInt32(start + done + 12, true), true);
        }
      }
      out += length;
      offsets[at + i + 1] = out;
    }
  }

  private takeLists(source: Column, rows: Int32Array): void {
    const size = this.childRowsPerRow();
    const startOf = (row: number): number => (this.variable ? source.offsets[row] : row * size);
    let total = 0;
    for (let i = 0; i < rows.length; i++) total += startOf(rows[i] + 1) - startOf(rows[i]);
    if (total > this.childRows.length) this.childRows = new Int32Array(total);
    const base = this.children[0].length;
    let taken = 0;
    for (let i = 0; i < rows.length; i++) {
      for (let item = startOf(rows[i]), end = startOf(rows[i] + 1); item < end; item++) this.childRows[taken++] = item;
      if (this.variable) this.offsets[this.length + i + 1] = base + taken;
    }
    this.children[0].appendRows(source.children[0], this.childRows.subarray(0, total));
  }

  private growRows(rows: number): void {
    if (rows * Math.max(this.width, 4) > MAX_COLUMN_BYTES) throw tooLarge();
    const most = Math.floor(MAX_COLUMN_BYTES / Math.max(this.width, 4));
    const capacity = Math.min(Math.max(rows, this.capacity * 2, 16), most);
    const validity = new Uint8Array(bitmapBytes(capacity)).fill(0xff);
    validity.set(this.validity);
    this.validity = validity;
    if (this.variable) {
      const offsets = new Int32Array(capacity + 1);
      offsets.set(this.offsets);
      this.offsets = offsets;
    } else {
      const bytes = this.type.kind === "bool" ? validity.length : capacity * this.width;
      if (bytes > this.values.length) this.growValues(bytes);
    }
    this.capacity = capacity;
  }

  private growValues(bytes: number): void {
    if (bytes > MAX_COLUMN_BYTES) throw tooLarge();
    const size = Math.min(Math.max(bytes, this.values.length * 2), MAX_COLUMN_BYTES);
    const values = allocateBytes(Math.ceil(size / 8) * 8);
    values.set(this.values);
    this.useValues(values);
  }

  private useValues(values: Uint8Array<ArrayBuffer>): void {
    this.values = values;
    this.words = new Int32Array(values.buffer);
    this.view = new DataView(values.buffer);
  }
}

function tooLarge(): TrawlError {
  return limitExceeded("A value is too large: one column of a batch can hold at most 2 GiB.");
}

/** One builder a field, and a row count that also works with no fields. */
export class BatchBuilder {
  readonly columns: ColumnBuilder[];
  /** Whoever appends to `columns` directly advances this. */
  rowCount = 0;

  constructor(fields: readonly Field[]) {
    this.columns = fields.map((field) => new ColumnBuilder(field.type));
  }

  appendRange(batch: Batch, start: number, end: number): void {
    for (const [i, column] of this.columns.entries()) column.appendRange(batch.columns[i], start, end);
    this.rowCount += end - start;
  }

  appendRows(batch: Batch, rows: Int32Array): void {
    for (const [i, column] of this.columns.entries()) column.appendRows(batch.columns[i], rows);
    this.rowCount += rows.length;
  }

  byteSize(): number {
    let bytes = 0;
    for (const column of this.columns) bytes += column.byteSize();
    return bytes;
  }

  reset(): void {
    for (const column of this.columns) column.reset();
    this.rowCount = 0;
  }

  /** A view of the rows so far, valid until the builder next changes. */
  finish(): Batch {
    return { rowCount: this.rowCount, columns: this.columns.map((column) => column.finish()) };
  }
}
