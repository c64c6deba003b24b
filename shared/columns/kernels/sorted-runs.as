// Merges sorted stretches of rows. Each row is one entry of 64 bits: its rank in the upper bits, and its number in the
// lowest `rowBits`. So no two entries are equal, and rows of one rank stay in the order of their numbers.
import { INPUT } from "./layout";

/** Whether `count` signed integers of 4 or 8 bytes at INPUT are each above the one before. */
export function integersAscend(width: i32, count: i32): bool {
  const last = (count - 1) * width;
  let faults = 0;
  if (width == 4) for (let at = 0; at < last; at += 4) faults |= i32(load<i32>(at, INPUT) >= load<i32>(at, INPUT + 4));
  else for (let at = 0; at < last; at += 8) faults |= i32(load<i64>(at, INPUT) >= load<i64>(at, INPUT + 8));
  return faults == 0;
}

/** Writes 8 bytes of each of `count` strings, after the first `skipped` and padded with zeros, as an unsigned number. */
export function leadingBytes(offsets: usize, bytes: usize, skipped: i32, count: i32, out: usize): void {
  for (const end = offsets + count * 4; offsets < end; offsets += 4, out += 8) {
    const start = load<i32>(offsets) + skipped;
    const length = load<i32>(offsets, 4) - start;
    const word = load<u64>(bytes + start);
    store<u64>(out, bswap<u64>(select<u64>(word, word & ~(u64.MAX_VALUE << (length * 8)), length >= 8)));
  }
}

/**
 * Writes the entries of `count` integers that lie `width` bytes apart. A rank is how far up to 8 bytes of one are above
 * `lowest`, without the last `shift` bits.
 */
export function rankIntegers(
  from: usize,
  width: i32,
  count: i32,
  lowest: u64,
  shift: i32,
  rowBits: i32,
  out: usize,
): void {
  const mask = width >= 8 ? u64.MAX_VALUE : ~(u64.MAX_VALUE << (width * 8));
  for (let row: u64 = 0; row < (count as u64); row++, from += width, out += 8) {
    store<u64>(out, ((((load<u64>(from) - lowest) & mask) >> shift) << rowBits) | row);
  }
}

/**
 * Merges the entries from `left` up to `right` with those from there up to `end`. Each step must wait for the loads of
 * the one before, so it works from both ends at once. Which side wins is a coin toss, and is settled without a branch.
 */
export function mergeEntries(left: i32, right: i32, end: i32, out: i32): void {
  let lastLeft = right - 8;
  let lastRight = end - 8;
  let lastOut = out + lastRight - left;
  while (left <= lastLeft && right <= lastRight) {
    // Neither side can run out within this many steps.
    for (const stop = out + min(lastLeft - left, lastRight - right); out <= stop; out += 8, lastOut -= 8) {
      const a = load<u64>(left);
      const b = load<u64>(right);
      store<u64>(out, select<u64>(a, b, a < b));
      const forwards = i32(a < b) << 3;
      left += forwards;
      right += forwards ^ 8;
      const y = load<u64>(lastLeft);
      const z = load<u64>(lastRight);
      store<u64>(lastOut, select<u64>(y, z, z < y));
      const backwards = i32(z < y) << 3;
      lastLeft -= backwards;
      lastRight -= backwards ^ 8;
    }
  }
  memory.copy(out, left <= lastLeft ? left : right, lastOut + 8 - out);
}

/** Writes the rows of `count` entries to `order`, and to `starts` where each rank begins. Returns how many ranks. */
export function splitEntries(entries: usize, count: i32, rowBits: i32, order: usize, starts: usize): i32 {
  const rowMask = ((1 as u64) << rowBits) - 1;
  let previous = ~load<u64>(entries);
  let next = starts;
  for (let i = 0; i < count; i++) {
    const entry = load<u64>(entries + i * 8);
    store<u32>(order + i * 4, (entry & rowMask) as u32);
    store<i32>(next, i);
    next += i32((entry ^ previous) > rowMask) << 2;
    previous = entry;
  }
  store<i32>(next, count);
  return ((next - starts) >> 2) as i32;
}
