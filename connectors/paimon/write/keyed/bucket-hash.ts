// Java chooses a row's bucket by a hash of its bucket key as a BinaryRow. This lays out the same bytes as `encodeRow`,
// straight from the columns and in one reused buffer.
import { getBit } from "../../../../shared/columns/bitmap.ts";
import { type Column, viewAs } from "../../../../shared/columns/column.ts";
import { hasOffsets } from "../../../../shared/columns/types.ts";
import { elementBytes, rowHeaderBytes } from "../../model/binary-row.ts";
import { murmur3 } from "../../model/murmur.ts";
import type { PaimonType } from "../../model/types.ts";

const WORD = 2 ** 32;

class ScratchRow {
  words = new Int32Array(0);
  bytes = new Uint8Array(0);
  /** In words. */
  size = 0;

  /** Makes zeroed room at the end for a long value, points the slot at it, and gives its first byte. */
  append(slot: number, length: number, reserved = (length + 7) & ~7): number {
    const start = this.size * 4;
    this.resize(this.size + (reserved >>> 2));
    this.words[slot] = length;
    this.words[slot + 1] = start;
    return start;
  }

  resize(size: number): void {
    if (size > this.words.length) {
      const words = new Int32Array(size * 2);
      words.set(this.words);
      this.words = words;
      this.bytes = new Uint8Array(words.buffer);
    }
    for (let at = this.size; at < size; at++) this.words[at] = 0;
    this.size = size;
  }
}

/** Puts a row's value into the zeroed slot that starts at word `slot`. */
type SlotWriter = (into: ScratchRow, slot: number, row: number) => void;

/** The bucket of each row. No key is null. */
export function bucketsOf(keys: readonly Column[], types: readonly PaimonType[], bucketCount: number): Int32Array {
  const buckets = new Int32Array(keys[0].length);
  if (bucketCount === 1) return buckets;
  const writers = keys.map((column, i) => slotWriter(column, types[i]));
  const firstSlot = rowHeaderBytes(keys.length) >>> 2;
  const scratch = new ScratchRow();
  for (let row = 0; row < buckets.length; row++) {
    scratch.size = 0;
    scratch.resize(firstSlot + 2 * writers.length);
    for (let i = 0; i < writers.length; i++) writers[i](scratch, firstSlot + 2 * i, row);
    buckets[row] = Math.abs(murmur3(scratch.words, scratch.size) % bucketCount);
  }
  return buckets;
}

function slotWriter(column: Column, type: PaimonType): SlotWriter {
  const { values } = column;
  if (hasOffsets(column.type)) return bytesWriter(column);
  if (type.root === "BOOLEAN") {
    return (into, slot, row) => {
      into.words[slot] = getBit(values, row);
    };
  }
  if (type.root === "DECIMAL" && type.precision > 18) return wideDecimalWriter(column);
  if (column.type.kind === "timestamp" && column.type.unit !== "ms") return timestampWriter(column, column.type.unit);
  const width = elementBytes(type);
  if (width < 8) {
    const numbers = width === 4 ? viewAs(Int32Array, values) : width === 2 ? viewAs(Uint16Array, values) : values;
    return (into, slot, row) => {
      into.words[slot] = numbers[row];
    };
  }
  const words = viewAs(Int32Array, values);
  const step = type.root === "DECIMAL" ? 4 : 2;
  return (into, slot, row) => {
    into.words[slot] = words[row * step];
    into.words[slot + 1] = words[row * step + 1];
  };
}

function bytesWriter({ values, offsets }: Column): SlotWriter {
  return (into, slot, row) => {
    const start = offsets[row];
    const length = offsets[row + 1] - start;
    const at = length > 7 ? into.append(slot, length) : slot * 4;
    const { bytes } = into;
    for (let i = 0; i < length; i++) bytes[at + i] = values[start + i];
    if (length <= 7) bytes[at + 7] = 0x80 | length;
  };
}

/** The fewest big-endian bytes that keep the sign. */
function wideDecimalWriter({ values }: Column): SlotWriter {
  const signed = viewAs(Int8Array, values);
  return (into, slot, row) => {
    const lowest = row * 16;
    let highest = lowest + 15;
    while (highest > lowest && signed[highest] === signed[highest - 1] >> 7) highest--;
    const at = into.append(slot, highest - lowest + 1, 16);
    for (let byte = highest; byte >= lowest; byte--) into.bytes[at + highest - byte] = values[byte];
  };
}

/** Milliseconds, and for the finer units the nanoseconds beyond them. Each step is exact in a double. */
function timestampWriter({ values }: Column, unit: "s" | "us" | "ns"): SlotWriter {
  const words = viewAs(Int32Array, values);
  if (unit === "s") {
    return (into, slot, row) => {
      const low = (words[row * 2] >>> 0) * 1000;
      into.words[slot] = low;
      into.words[slot + 1] = words[row * 2 + 1] * 1000 + Math.floor(low / WORD);
    };
  }
  const perMs = unit === "us" ? 1_000 : 1_000_000;
  return (into, slot, row) => {
    const high = Math.floor(words[row * 2 + 1] / perMs);
    const rest = (words[row * 2 + 1] - high * perMs) * WORD + (words[row * 2] >>> 0);
    const at = into.append(slot, (rest % perMs) * (1_000_000 / perMs), 8) >>> 2;
    into.words[at] = Math.floor(rest / perMs);
    into.words[at + 1] = high;
  };
}
