import { limitExceeded } from "../../shared/runtime/errors.ts";
import { BASIC } from "./encoding.ts";

const MAX_BYTES = 2 ** 31 - 16;
const MAX_SMALL_COUNT = 255;
const SHORT_COPY_BYTES = 48; // Below this a loop beats the view that TypedArray.set needs.

/** A growing buffer of variant values. */
export class ValueSink {
  bytes = new Uint8Array(0);
  length = 0;

  /** An unsigned little-endian number of 1 to 4 bytes. */
  number(value: number, size: number): void {
    this.reserve(size);
    this.length = this.put(this.length, value, size);
  }

  copy(source: Uint8Array, start: number, end: number): void {
    this.reserve(end - start);
    const { bytes } = this;
    if (end - start > SHORT_COPY_BYTES) bytes.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end; ) bytes[to++] = source[from++];
    this.length += end - start;
  }

  /** Makes the values from `start` on an array or, with `ids`, an object. `offsets` are counted from `start`. */
  insertHeader(start: number, offsets: readonly number[], ids?: readonly number[]): void {
    const total = this.length - start;
    const offsetSize = sizeOf(total);
    const idSize = ids === undefined ? 0 : sizeOf(ids.reduce((bits, id) => bits | id, 0));
    const isLarge = offsets.length > MAX_SMALL_COUNT;
    const countSize = isLarge ? 4 : 1;
    const size = 1 + countSize + offsets.length * (idSize + offsetSize) + offsetSize;
    this.reserve(size);
    this.bytes.copyWithin(start + size, start, this.length);
    this.length += size;
    const kind =
      ids === undefined ? BASIC.array | (+isLarge << 4) : BASIC.object | ((idSize - 1) << 4) | (+isLarge << 6);
    this.bytes[start] = kind | ((offsetSize - 1) << 2);
    let at = this.put(start + 1, offsets.length, countSize);
    for (const id of ids ?? []) at = this.put(at, id, idSize);
    for (const offset of offsets) at = this.put(at, offset, offsetSize);
    this.put(at, total, offsetSize);
  }

  private put(at: number, value: number, size: number): number {
    for (let i = 0; i < size; i++) this.bytes[at + i] = value >>> (8 * i);
    return at + size;
  }

  private reserve(count: number): void {
    const needed = this.length + count;
    if (needed <= this.bytes.length) return;
    if (needed > MAX_BYTES) throw limitExceeded("The VARIANT values of one batch take more than 2 GiB.");
    const grown = new Uint8Array(Math.min(2 * needed + 4096, MAX_BYTES));
    grown.set(this.bytes.subarray(0, this.length));
    this.bytes = grown;
  }
}

function sizeOf(value: number): number {
  return value < 1 << 8 ? 1 : value < 1 << 16 ? 2 : value < 1 << 24 ? 3 : 4;
}
