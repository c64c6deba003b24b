import { type Column, dataViewOf } from "../column.ts";
import { compareScalars } from "../compute/compare.ts";
import { byteWidth, type DataType } from "../types.ts";
import { isBytes, isUnsigned } from "../values/numbers.ts";
import { scalarAt } from "../values/scalar.ts";
import { Block, MAX_STAGED_BYTES } from "./heap.ts";
import { bytesAt, kernels, memory, wordsAt } from "./index.ts";
import { INPUT, WINDOW_BYTES } from "./layout.ts";

const ENTRY_BYTES = 8;

/** True only for a column of 32- or 64-bit integers without nulls, of which each is above the one before. */
export function isAscendingIntegers({ type, values, nullCount }: Column): boolean {
  const width = byteWidth(type);
  if (nullCount > 0 || !isInteger(type) || isUnsigned(type) || (width !== 4 && width !== 8)) return false;
  // Each step begins with the last value of the one before.
  for (let at = 0; at + width < values.length; at += WINDOW_BYTES - width) {
    const step = values.subarray(at, at + WINDOW_BYTES);
    memory.bytes.set(step, INPUT);
    if (!kernels.integersAscend(width, step.length / width)) return false;
  }
  return true;
}

/**
 * Merges sorted stretches of a column by rank, a number that never contradicts the order of the values. Stretch `i` is
 * rows `edges[i]` up to `edges[i + 1]`, and is not empty. It fills `order` with all rows, those of one rank in ascending
 * order, and `starts` with the place in `order` where each rank begins, and then the end. `isExact` says that equal ranks
 * mean equal values.
 */
export function mergeByRank(
  column: Column,
  edges: readonly number[],
  order: Int32Array,
  starts: Int32Array,
): { ranks: number; isExact: boolean } {
  const { length } = column;
  const rowBits = 32 - Math.clz32(length);
  const areaBytes = (length + 1) * ENTRY_BYTES;
  const areas = new Block(2 * areaBytes);
  try {
    let [from, to] = [areas.address, areas.address + areaBytes];
    const isExact = writeEntries(column, extremeRows(edges), rowBits, from);
    for (let bounds = edges; bounds.length > 2; [from, to] = [to, from]) {
      const last = bounds.length - 1;
      for (let i = 0; i < last; i += 2) {
        const [start, middle, end] = [i, i + 1, Math.min(i + 2, last)].map((edge) => bounds[edge] * ENTRY_BYTES);
        kernels.mergeEntries(from + start, from + middle, from + end, to + start);
      }
      bounds = bounds.filter((_, i) => i % 2 === 0 || i === last);
    }
    const ranks = kernels.splitEntries(from, length, rowBits, to, to + length * 4);
    order.set(wordsAt(to, length));
    starts.set(wordsAt(to + length * 4, ranks + 1));
    return { ranks, isExact };
  } finally {
    areas.free();
  }
}

/** The first and last row of each stretch. Every other value lies between two of theirs. */
export function extremeRows(edges: readonly number[]): number[] {
  return edges.slice(1).flatMap((end, i) => [edges[i], end - 1]);
}

function isInteger(type: DataType): boolean {
  return byteWidth(type) > 0 && type.kind !== "float" && !isBytes(type);
}

/** Says whether the ranks are exact. */
function writeEntries(column: Column, extremes: readonly number[], rowBits: number, out: number): boolean {
  const { type, length, offsets, values, nullCount } = column;
  const isText = (type.kind === "utf8" || type.kind === "binary") && values.length <= MAX_STAGED_BYTES;
  if (nullCount > 0 || !(isText || isInteger(type))) {
    kernels.rankIntegers(out, 0, length, 0n, 0, rowBits, out); // With no bytes, all have the same rank.
    return false;
  }
  const staged = new Block(offsets.byteLength + values.length);
  try {
    const valuesAt = staged.address + offsets.byteLength;
    memory.words.set(offsets, staged.address / 4);
    memory.bytes.set(values, valuesAt);
    if (!isText) {
      const bounds = extremes.map((row) => scalarAt(column, row) as bigint);
      return rankIntegers(valuesAt, byteWidth(type), length, bounds, rowBits, out);
    }
    kernels.leadingBytes(staged.address, valuesAt, sharedPrefix(column, extremes), length, out);
    const leading = dataViewOf(bytesAt(out, length * ENTRY_BYTES));
    const bounds = extremes.map((row) => leading.getBigUint64(row * ENTRY_BYTES, true));
    rankIntegers(out, ENTRY_BYTES, length, bounds, rowBits, out);
    return false;
  } finally {
    staged.free();
  }
}

/** Counts from the lowest value, so that large values which lie close together still rank exactly. */
function rankIntegers(
  from: number,
  width: number,
  count: number,
  bounds: readonly bigint[],
  rowBits: number,
  out: number,
): boolean {
  const ascending = bounds.toSorted(compareScalars);
  let [lowest, highest] = [ascending[0], ascending[bounds.length - 1]];
  let droppedBytes = 0;
  for (; highest - lowest >= 2n ** 64n; droppedBytes++) [lowest, highest] = [lowest >> 8n, highest >> 8n];
  const shift = Math.max((highest - lowest).toString(2).length + rowBits - 64, 0);
  kernels.rankIntegers(from + droppedBytes, width, count, BigInt.asIntN(64, lowest), shift, rowBits, out);
  return droppedBytes === 0 && shift === 0;
}

function sharedPrefix({ values, offsets }: Column, extremes: readonly number[]): number {
  let shared = offsets[1];
  for (const row of extremes) {
    const most = Math.min(shared, offsets[row + 1] - offsets[row]);
    shared = 0;
    while (shared < most && values[shared] === values[offsets[row] + shared]) shared++;
  }
  return shared;
}
