import type { ColumnBuilder } from "../builder.ts";
import type { Column } from "../column.ts";
import { byteWidth, type DataType } from "../types.ts";
import { Block } from "./heap.ts";
import { bytesAt, kernels, memory } from "./index.ts";
import { INTEGERS, OUTPUT, WINDOW_BYTES } from "./layout.ts";
import { appendStagedStrings } from "./staged.ts";

/**
 * Values in the kernels' memory, to be copied out by index. Fixed-width ones lie in a row. Strings have the address of
 * each, then that of the end, and then their bytes. Its owner must free it.
 */
export class ValueTable {
  /** In bytes, for strings and binaries. */
  longest = 0;
  private readonly width: number;
  private readonly block: Block;
  private added = 0;
  private nextValue: number;

  /** It has room for `size` values, and strings of `stringBytes` in all. */
  constructor(type: DataType, size: number, stringBytes: number) {
    this.width = byteWidth(type);
    const addressBytes = this.width > 0 ? 0 : (size + 1) * 4;
    this.block = new Block(this.width > 0 ? size * this.width : addressBytes + stringBytes);
    this.nextValue = this.block.address + addressBytes;
  }

  add({ length, offsets, values }: Column, start = 0, end = length): void {
    const { width } = this;
    const bytes =
      width > 0 ? values.subarray(start * width, end * width) : values.subarray(offsets[start], offsets[end]);
    if (width === 0) {
      const starts = this.block.address + this.added * 4;
      memory.words.set(offsets.subarray(start, end + 1), starts / 4);
      this.longest = Math.max(this.longest, kernels.placeStrings(starts, end - start, this.nextValue - offsets[start]));
    }
    memory.bytes.set(bytes, this.nextValue);
    this.nextValue += bytes.length;
    this.added += end - start;
  }

  /** Appends the values that `count` INTEGERS choose. The caller has checked that it holds them. */
  lookUp(target: ColumnBuilder, count: number): void {
    target.reserve(count);
    for (let done = 0; done < count; ) {
      const copied = this.width > 0 ? this.gather(target, done, count) : this.gatherStrings(target, done, count);
      if (copied === 0) target.appendBytes(this.value(memory.words[INTEGERS / 4 + done]));
      done += Math.max(copied, 1);
    }
  }

  free(): void {
    this.block.free();
  }

  // These two copy as many values as fit the kernels' window, which may be none.

  private gather(target: ColumnBuilder, first: number, end: number): number {
    const { width } = this;
    const count = Math.min(end - first, Math.floor(WINDOW_BYTES / width));
    kernels.gather(this.block.address, width, first, count);
    target.values.set(bytesAt(OUTPUT, count * width), target.length * width);
    target.length += count;
    return count;
  }

  private gatherStrings(target: ColumnBuilder, first: number, end: number): number {
    const base = target.offsets[target.length];
    const count = kernels.gatherBytes(this.block.address, this.longest, first, end - first, base);
    if (count > 0) appendStagedStrings(target, count);
    return count;
  }

  private value(index: number): Uint8Array {
    if (this.width > 0) return bytesAt(this.block.address + index * this.width, this.width);
    const word = this.block.address / 4 + index;
    return memory.bytes.subarray(memory.words[word], memory.words[word + 1]);
  }
}
