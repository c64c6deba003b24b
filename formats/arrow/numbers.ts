// Numbers that an IPC file stores in another width than trawl's columns have.
import { viewAs } from "../../shared/columns/column.ts";
import { damaged } from "../file-fault.ts";

const MS_PER_DAY = 86_400_000;

/** Offsets, sizes or indexes. Those of 8 bytes are exact up to 2^53. */
export function integersOf(bytes: Uint8Array, width: number, isSigned = true): ArrayLike<number> {
  if (width === 1) return isSigned ? viewAs(Int8Array, bytes) : bytes;
  if (width === 2) return isSigned ? viewAs(Int16Array, bytes) : viewAs(Uint16Array, bytes);
  const words = viewAs(Int32Array, bytes);
  if (width === 4) return words;
  const numbers = new Float64Array(words.length / 2);
  for (let i = 0; i < numbers.length; i++) numbers[i] = words[2 * i + 1] * 2 ** 32 + (words[2 * i] >>> 0);
  return numbers;
}

/** Offsets that start at 0. */
export function rebased(stored: ArrayLike<number>): Int32Array {
  const offsets = new Int32Array(stored.length);
  const first = stored[0];
  for (let i = 1; i < offsets.length; i++) {
    if (stored[i] < stored[i - 1]) throw damaged("the offsets of a column fall");
    offsets[i] = stored[i] - first;
  }
  return offsets;
}

export function daysOfMillis(bytes: Uint8Array, isValid: (row: number) => boolean): Uint8Array {
  const days = Int32Array.from(integersOf(bytes, 8), (millis, row) => {
    const day = millis / MS_PER_DAY;
    if (day !== (day | 0) && isValid(row)) throw damaged("a date64 is not a whole day");
    return day;
  });
  return viewAs(Uint8Array, days);
}

/** A decimal that its precision allows fits either width. */
export function resizedDecimals(bytes: Uint8Array, from: number, to: number): Uint8Array {
  const words = viewAs(Int32Array, bytes);
  const [fromWords, toWords] = [from / 4, to / 4];
  const resized = new Int32Array((words.length / fromWords) * toWords);
  for (let source = 0, target = 0; source < words.length; source += fromWords) {
    const sign = words[source + fromWords - 1] >> 31;
    for (let word = 0; word < toWords; word++) resized[target++] = word < fromWords ? words[source + word] : sign;
  }
  return viewAs(Uint8Array, resized);
}
