// Sorts rows by their keys, 32 bits at a time: a radix sort by one word, and then by the next among the rows that tie.
import { getBit } from "../../../../shared/columns/bitmap.ts";
import { type Column, dataViewOf, viewAs } from "../../../../shared/columns/column.ts";
import { keyComparator, type RowComparator } from "../../../../shared/columns/compute/compare.ts";
import { byteWidth, hasOffsets } from "../../../../shared/columns/types.ts";
import { numbersOf } from "../../../../shared/columns/values/numbers.ts";

/** Up to this many rows, comparing whole keys is cheaper than counting their bytes. */
const FEW_ROWS = 12;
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

/** In the order of `keyComparator`. Rows with equal keys keep their order. No key is null or nested. */
export function sortRows(keys: readonly Column[]): SortedOrder {
  const { length } = keys[0];
  const sorter = new RadixSorter(length);
  const { order, words } = sorter;
  const repeats = new Uint8Array(length);
  const readers = keys.map(wordReader);
  const compare = keyComparator(keys, keys);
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
    sorter.sort(start, end);
    for (let from = start, to = start + 1; from < end; from = to++) {
      while (to < end && words[to] === words[from]) to++;
      if (to - from === 1) continue;
      if (column === keys.length) repeats.fill(1, from + 1, to);
      else if (to - from > FEW_ROWS) ties.push(from, to, column, depth);
      else sortFew(order, repeats, from, to, compare);
    }
  }
  return { order, repeats };
}

function sortFew(order: Int32Array, repeats: Uint8Array, start: number, end: number, compare: RowComparator): void {
  for (let i = start + 1; i < end; i++) {
    const row = order[i];
    let at = i;
    for (; at > start && compare(order[at - 1], row) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
  for (let i = start + 1; i < end; i++) repeats[i] = Number(compare(order[i - 1], order[i]) === 0);
}

class RadixSorter {
  readonly order: Int32Array;
  readonly words: Int32Array;
  private readonly spareOrder: Int32Array;
  private readonly spareWords: Int32Array;
  private readonly places = new Int32Array(257);

  constructor(length: number) {
    [this.order, this.words, this.spareOrder, this.spareWords] = [0, 1, 2, 3].map(() => new Int32Array(length));
    for (let row = 0; row < length; row++) this.order[row] = row;
  }

  /** Sorts a stretch of `order` and `words` by the words, from their lowest byte up. */
  sort(start: number, end: number): void {
    let { order, words, spareOrder, spareWords } = this;
    let differing = 0;
    let ascends = true;
    for (let i = start + 1; i < end; i++) {
      differing |= words[i] ^ words[start];
      if ((words[i] ^ SIGN) < (words[i - 1] ^ SIGN)) ascends = false;
    }
    if (ascends) return;
    const { places } = this;
    for (let shift = 0; shift < 32; shift += 8) {
      if (((differing >>> shift) & 0xff) === 0) continue;
      places.fill(0);
      places[0] = start;
      for (let i = start; i < end; i++) places[((words[i] >>> shift) & 0xff) + 1]++;
      for (let byte = 1; byte < 256; byte++) places[byte] += places[byte - 1];
      for (let i = start; i < end; i++) {
        const place = places[(words[i] >>> shift) & 0xff]++;
        spareWords[place] = words[i];
        spareOrder[place] = order[i];
      }
      [order, words, spareOrder, spareWords] = [spareOrder, spareWords, order, words];
    }
    if (order === this.order) return;
    this.order.set(order.subarray(start, end), start);
    this.words.set(words.subarray(start, end), start);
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
