// Sorts rows by their keys, 32 bits at a time: a radix sort by one word, and then by the next among the rows that tie.
import { getBit } from "../../../../shared/columns/bitmap.ts";
import { type Column, dataViewOf, viewAs } from "../../../../shared/columns/column.ts";
import { byteWidth, hasOffsets } from "../../../../shared/columns/types.ts";
import { numbersOf } from "../../../../shared/columns/values/numbers.ts";

/** Up to this many rows, an insertion sort is cheaper than counting. */
const FEW_ROWS = 32;
/** The most bits that one pass of the radix sort takes, so that its counts stay in the fastest cache. */
const MAX_BITS = 11;
const SIGN = 1 << 31;

export interface SortedOrder {
  readonly order: Int32Array;
  /** For each place of `order`, 1 if its row has the key of the row before it. */
  readonly repeats: Uint8Array;
}

/**
 * Fills `words` from `start` to `end` with word number `depth` of the values of those places of `order`, such that
 * unsigned words sort as the values do. It says whether that was the last word.
 */
type WordReader = (order: Int32Array, words: Int32Array, start: number, end: number, depth: number) => boolean;

/** Its buffers are reused, so a result is valid until the next call. */
export class RowSorter {
  private order = new Int32Array(0);
  private words = new Int32Array(0);
  private spareOrder = new Int32Array(0);
  private spareWords = new Int32Array(0);
  private repeats = new Uint8Array(0);
  private readonly places = new Int32Array(2 ** MAX_BITS + 1);

  /** In the order of `keyComparator`. Rows with equal keys keep their order. No key is null or nested. */
  sort(keys: readonly Column[]): SortedOrder {
    const { length } = keys[0];
    this.reset(length);
    const { order, words, repeats } = this;
    const readers = keys.map(wordReader);
    // Stretches that tie so far, as their start, end, column and depth.
    const ties = [0, length, 0, 0];
    while (ties.length > 0) {
      let depth = ties.pop() as number;
      let column = ties.pop() as number;
      const end = ties.pop() as number;
      const start = ties.pop() as number;
      if (readers[column](order, words, start, end, depth++)) {
        column++;
        depth = 0;
      }
      this.sortByWords(start, end);
      for (let from = start, to = start + 1; from < end; from = to++) {
        while (to < end && words[to] === words[from]) to++;
        if (to - from === 1) continue;
        if (column === keys.length) repeats.fill(1, from + 1, to);
        else ties.push(from, to, column, depth);
      }
    }
    return { order: order.subarray(0, length), repeats: repeats.subarray(0, length) };
  }

  private reset(length: number): void {
    if (length > this.order.length) {
      const room = length + (length >>> 3);
      [this.order, this.words, this.spareOrder, this.spareWords] = [0, 1, 2, 3].map(() => new Int32Array(room));
      this.repeats = new Uint8Array(room);
    }
    const { order } = this;
    for (let row = 0; row < length; row++) order[row] = row;
    this.repeats.fill(0, 0, length);
  }

  /** Deals a stretch of `order` and `words` by the highest bits that differ, and then sorts each part. */
  private sortByWords(start: number, end: number): void {
    const { order, words, spareOrder, spareWords, places } = this;
    if (end - start <= FEW_ROWS) {
      insertionSort(order, words, start, end);
      return;
    }
    let differing = 0;
    let descents = 0;
    for (let i = start + 1; i < end; i++) {
      differing |= words[i] ^ words[start];
      descents += +((words[i] ^ SIGN) < (words[i - 1] ^ SIGN));
    }
    if (descents === 0) return;
    const highest = 32 - Math.clz32(differing);
    const bits = Math.min(MAX_BITS, highest, 32 - Math.clz32(end - start));
    const shift = highest - bits;
    const mask = (1 << bits) - 1;
    places.fill(0, 0, mask + 2);
    places[0] = start;
    let largest = 0;
    for (let i = start; i < end; i++) places[((words[i] >>> shift) & mask) + 1]++;
    for (let part = 1; part <= mask + 1; part++) {
      largest = Math.max(largest, places[part]);
      places[part] += places[part - 1];
    }
    for (let i = start; i < end; i++) {
      const place = places[(words[i] >>> shift) & mask]++;
      spareWords[place] = words[i];
      spareOrder[place] = order[i];
    }
    for (let i = start; i < end; i++) {
      words[i] = spareWords[i];
      order[i] = spareOrder[i];
    }
    if (shift === 0) return;
    if (largest <= FEW_ROWS) {
      insertionSort(order, words, start, end);
      return;
    }
    for (let from = start, to = start + 1; from < end; from = to++) {
      while (to < end && (words[to] ^ words[from]) >>> shift === 0) to++;
      this.sortByWords(from, to);
    }
  }
}

function insertionSort(order: Int32Array, words: Int32Array, start: number, end: number): void {
  for (let i = start + 1; i < end; i++) {
    const row = order[i];
    const word = words[i];
    let at = i;
    for (; at > start && (words[at - 1] ^ SIGN) > (word ^ SIGN); at--) {
      order[at] = order[at - 1];
      words[at] = words[at - 1];
    }
    order[at] = row;
    words[at] = word;
  }
}

function wordReader(column: Column): WordReader {
  const { type, values } = column;
  if (hasOffsets(type)) return bytesReader(column);
  if (type.kind === "float") return floatReader(column);
  if (byteWidth(type) >= 8) return wideReader(column);
  const numbers = type.kind === "bool" ? undefined : numbersOf(column);
  return (order, words, start, end) => {
    for (let i = start; i < end; i++) words[i] = numbers ? numbers[order[i]] ^ SIGN : getBit(values, order[i]);
    return true;
  };
}

function wideReader({ type, values }: Column): WordReader {
  const stored = viewAs(Int32Array, values);
  const count = byteWidth(type) >>> 2;
  return (order, words, start, end, depth) => {
    const flip = depth === 0 ? SIGN : 0;
    for (let i = start; i < end; i++) words[i] = stored[order[i] * count + count - 1 - depth] ^ flip;
    return depth === count - 1;
  };
}

/** The bits of a negative number descend as it grows. Every NaN is the same key, and the highest. */
function floatReader(column: Column): WordReader {
  const stored = viewAs(Int32Array, column.values);
  const numbers = numbersOf(column);
  const count = byteWidth(column.type) >>> 2;
  return (order, words, start, end, depth) => {
    for (let i = start; i < end; i++) {
      const top = order[i] * count + count - 1;
      const flip = (stored[top] >> 31) | (depth === 0 ? SIGN : 0);
      words[i] = Number.isNaN(numbers[order[i]]) ? -1 : stored[top - depth] ^ flip;
    }
    return depth === count - 1;
  };
}

/** Values are padded with zeros, so a last word holds their lengths. */
function bytesReader({ values, offsets }: Column): WordReader {
  const view = dataViewOf(values);
  return (order, words, start, end, depth) => {
    let longest = 0;
    for (let i = start; i < end; i++) {
      const at = offsets[order[i]] + depth * 4;
      const left = offsets[order[i] + 1] - at;
      let word = left >= 4 ? view.getInt32(at) : 0;
      if (left < 4) for (let byte = 0; byte < left; byte++) word |= values[at + byte] << (24 - 8 * byte);
      words[i] = word;
      if (left > longest) longest = left;
    }
    if (longest > 0) return false;
    for (let i = start; i < end; i++) words[i] = offsets[order[i] + 1] - offsets[order[i]];
    return true;
  };
}
