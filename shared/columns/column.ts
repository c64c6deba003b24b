import { isAscii, isUtf8 } from "node:buffer";
import { bitmapBytes, countBits } from "./bitmap.ts";
import { byteWidth, type DataType, hasOffsets } from "./types.ts";

/**
 * One array in Arrow's layout. Every column has every member, so that hot loops see one object shape.
 * Nothing writes to a column that it was handed.
 */
export interface Column {
  readonly type: DataType;
  readonly length: number;
  readonly nullCount: number;
  /** One bit a row, set where there is a value. Meaningless when `nullCount` is 0, and for the null type. */
  readonly validity: Uint8Array;
  /** For strings, binaries, lists and maps: exactly `length + 1` entries, the first 0. */
  readonly offsets: Int32Array;
  /**
   * Little-endian values (aligned for their typed array), bits for booleans, or string bytes; exactly as long as the
   * rows need. What lies under a null is unspecified.
   */
  readonly values: Uint8Array;
  /** As `childFields(type)` lists them, with no unused rows at either end. */
  readonly children: readonly Column[];
}

/** Valid until the next pull from whatever yielded it; whoever keeps it copies. It may have rows and no columns. */
export interface Batch {
  readonly rowCount: number;
  readonly columns: readonly Column[];
}

/**
 * What a producer aims for. Each batch has a fixed cost on every thread that it passes, which asks for large ones; the
 * largest, of about twice this, must stay below the 4 MB that gRPC clients accept by default.
 */
export const BATCH_BYTES = 1536 * 1024;

export const NO_BYTES = new Uint8Array(0);
const NO_OFFSETS = new Int32Array(0);
const NO_CHILDREN: readonly Column[] = [];

export function makeColumn(type: DataType, length: number, parts: Partial<Omit<Column, "type" | "length">>): Column {
  return {
    type,
    length,
    nullCount: type.kind === "null" ? length : (parts.nullCount ?? 0),
    validity: parts.validity ?? NO_BYTES,
    offsets: parts.offsets ?? NO_OFFSETS,
    values: parts.values ?? NO_BYTES,
    children: parts.children ?? NO_CHILDREN,
  };
}

/** A view of a column's first `length` rows. */
export function firstRows(column: Column, length: number): Column {
  const { type, nullCount, validity, offsets, values, children } = column;
  const items = hasOffsets(type) ? offsets[length] : length * (type.kind === "fixedList" ? type.size : 1);
  const isUniform = nullCount === 0 || nullCount === column.length;
  return makeColumn(type, length, {
    nullCount: isUniform ? Math.min(nullCount, length) : length - countBits(validity, 0, length),
    validity: validity.subarray(0, bitmapBytes(length)),
    offsets: offsets.subarray(0, length + 1),
    values: values.subarray(0, type.kind === "bool" ? bitmapBytes(length) : items * (byteWidth(type) || 1)),
    children: children.map((child) => firstRows(child, items)),
  });
}

export function isValid(column: Column, row: number): boolean {
  if (column.nullCount === 0) return true;
  return column.nullCount !== column.length && (column.validity[row >>> 3] & (1 << (row & 7))) !== 0;
}

interface TypedArrayClass<View> {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): View;
  readonly BYTES_PER_ELEMENT: number;
}

/** The same memory as another typed array: `viewAs(Int32Array, column.values)`. */
export function viewAs<View>(kind: TypedArrayClass<View>, bytes: ArrayBufferView): View {
  return new kind(bytes.buffer, bytes.byteOffset, Math.floor(bytes.byteLength / kind.BYTES_PER_ELEMENT));
}

export function dataViewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function byteSize(columns: readonly Column[]): number {
  let bytes = 0;
  for (const column of columns) {
    bytes += column.values.length + column.offsets.byteLength + (column.length >>> 3) + byteSize(column.children);
  }
  return bytes;
}

/** Whether every string in the column, nested ones too, is UTF-8, as Arrow demands. */
export function holdsValidUtf8(column: Column): boolean {
  if (column.type.kind !== "utf8") return column.children.every(holdsValidUtf8);
  const { values, offsets } = column;
  if (isAscii(values)) return true;
  if (!isUtf8(values)) return false;
  // Valid as a whole, but a character must not straddle two rows.
  return offsets.every((start) => start === values.length || (values[start] & 0xc0) !== 0x80);
}
