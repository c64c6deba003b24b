import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { dataViewOf, viewAs } from "../../../shared/columns/column.ts";
import { bytesAt, kernels, memory } from "../../../shared/columns/kernels/index.ts";
import { INPUT, OUTPUT } from "../../../shared/columns/kernels/layout.ts";
import { byteWidth } from "../../../shared/columns/types.ts";
import { rebaseValues } from "../../rebase.ts";
import { contradicted } from "../blame.ts";
import { appendInt96 } from "../int96.ts";
import { type LeafType, Physical } from "../leaf-type.ts";

/** Appends, in their Arrow type, the `count` (at most STEP) stored values of `width` bytes each that `bytes` holds. */
export type Converter = (bytes: Uint8Array, width: number, count: number, target: ColumnBuilder) => void;

const WORD = 2 ** 32;

/** For the types that have a fixed width in Arrow. */
export function converterFor({ physical, storedWidth, type, rebase, storesMillis, int96 }: LeafType): Converter {
  let write: Converter = copy;
  if (int96) write = (bytes, _width, count, target) => appendInt96(int96, bytes, count, target);
  else if (storesMillis) write = toSeconds;
  else if (type.kind === "decimal") write = toDecimal(physical >= Physical.BYTE_ARRAY);
  else if (byteWidth(type) < storedWidth) write = narrowInteger;
  return (bytes, width, count, target) => {
    target.reserve(count);
    write(bytes, width, count, target);
    if (rebase !== undefined) {
      const start = target.length * target.width;
      rebaseValues(rebase, type, target.values.subarray(start, start + count * target.width));
    }
    target.length += count;
  };
}

function copy(bytes: Uint8Array, width: number, _count: number, target: ColumnBuilder): void {
  target.values.set(bytes, target.length * width);
}

function toSeconds(bytes: Uint8Array, width: number, count: number, target: ColumnBuilder): void {
  copy(bytes, width, count, target);
  const { words, length } = target;
  const step = width / 4;
  for (let at = length * step; at < (length + count) * step; at += step) {
    const millis = step === 1 ? words[at] : words[at + 1] * WORD + (words[at] >>> 0);
    if (!Number.isSafeInteger(millis)) {
      const longs = viewAs(BigInt64Array, target.values);
      if (longs[at / 2] % 1000n !== 0n) throw notWholeSeconds();
      longs[at / 2] /= 1000n;
      continue;
    }
    const seconds = Math.round(millis / 1000);
    if (seconds * 1000 !== millis) throw notWholeSeconds();
    words[at] = seconds;
    if (step === 2) words[at + 1] = Math.floor(seconds / WORD);
  }
}

function notWholeSeconds(): Error {
  return contradicted("a time has a fraction of a second");
}

function narrowInteger(bytes: Uint8Array, _width: number, count: number, target: ColumnBuilder): void {
  const source = dataViewOf(bytes);
  const { type, values, view, width, length } = target;
  // Some writers extend the sign of an unsigned value too.
  const lowest = -(1 << (width * 8 - 1));
  const highest = type.kind === "int" && type.signed ? -lowest - 1 : -2 * lowest - 1;
  for (let i = 0; i < count; i++) {
    const value = source.getInt32(i * 4, true);
    if (value < lowest || value > highest) throw new Error(`${value} does not fit ${width * 8} bits`);
    if (width === 1) values[length + i] = value;
    else view.setInt16((length + i) * 2, value, true);
  }
}

function toDecimal(isBigEndian: boolean): Converter {
  return (bytes, width, count, target) => {
    if (width === 0) throw new Error("a decimal has no bytes");
    if (width <= 16 && target.width === 16) {
      memory.bytes.set(bytes, INPUT);
      kernels.widenTo128(width, isBigEndian, count);
      target.values.set(bytesAt(OUTPUT, count * 16), target.length * 16);
    } else resizeIntegers(bytes, width, count, target, isBigEndian);
  };
}

/** Extends the sign of signed integers, or drops bytes that only repeat it. */
function resizeIntegers(
  bytes: Uint8Array,
  width: number,
  count: number,
  target: ColumnBuilder,
  isBigEndian: boolean,
): void {
  const { values, width: size } = target;
  const step = isBigEndian ? -1 : 1;
  for (let i = 0, out = target.length * size; i < count; i++, out += size) {
    const lowest = i * width + (isBigEndian ? width - 1 : 0);
    const sign = bytes[lowest + (Math.min(width, size) - 1) * step] < 0x80 ? 0 : 0xff;
    for (let byte = 0; byte < size; byte++) values[out + byte] = byte < width ? bytes[lowest + byte * step] : sign;
    for (let byte = size; byte < width; byte++) {
      if (bytes[lowest + byte * step] !== sign) throw new Error("a decimal is too large for its type");
    }
  }
}
