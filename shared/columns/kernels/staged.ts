// The steps between the kernels' memory and Arrow buffers that several decoders share.
import { bitmapBytes } from "../bitmap.ts";
import type { ColumnBuilder } from "../builder.ts";
import { bytesAt, kernels, memory, wordsAt } from "./index.ts";
import { INPUT, OFFSETS, OUTPUT, WINDOW_BYTES } from "./layout.ts";

/** Appends `count` strings from OFFSETS and OUTPUT. Their rows are reserved already. */
export function appendStagedStrings(target: ColumnBuilder, count: number): void {
  const size = (memory.words[OFFSETS / 4 + count - 1] - target.offsets[target.length]) | 0;
  const at = target.reserveBytes(size);
  target.values.set(bytesAt(OUTPUT, size), at);
  target.offsets.set(wordsAt(OFFSETS, count), target.length + 1);
  target.length += count;
}

/** Writes `count` FLAGS to a bitmap from bit `at` on, sets the rest of their last byte, and returns how many are 0. */
export function storeFlags(bitmap: Uint8Array, at: number, count: number): number {
  const skipped = at & 7;
  const zeros = kernels.packFlags(count, skipped);
  if (skipped > 0) memory.bytes[OUTPUT] &= bitmap[at >>> 3] | (0xff << skipped);
  bitmap.set(bytesAt(OUTPUT, bitmapBytes(skipped + count)), at >>> 3);
  return zeros;
}

/**
 * Writes a value to OUTPUT for each of `count` FLAGS, and returns how many bytes of `stored` that took. A null gets a copy
 * of the value before it, which spares a branch on every slot; nulls at the start get `leading`, or zeros.
 */
export function spreadOverFlags(stored: Uint8Array, width: number, count: number, leading?: Uint8Array): number {
  const usedBytes = kernels.sumFlags(count) * width;
  if (leading === undefined) memory.bytes.fill(0, INPUT, INPUT + width);
  else memory.bytes.set(leading, INPUT);
  memory.bytes.set(stored.subarray(0, usedBytes), INPUT + width);
  kernels.gather(INPUT, width, 0, count);
  return usedBytes;
}

export function anyByteAbove(bytes: Uint8Array, most: number): boolean {
  for (let at = 0; at < bytes.length; at += WINDOW_BYTES) {
    const step = bytes.subarray(at, at + WINDOW_BYTES);
    memory.bytes.set(step, INPUT);
    if (kernels.anyLevelAbove(INPUT, step.length, most)) return true;
  }
  return false;
}
