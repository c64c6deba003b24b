// IEEE 754 decimal128 in its binary encoding: a sign, a 14-bit exponent and a 113-bit coefficient.
import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { type Bson, TAG } from "./layout.ts";

const EXPONENT_BIAS = 6176;
const COEFFICIENT_LIMIT = 10n ** 34n;
/** No decimal column has more digits, so a longer shift leaves only zero exact. */
const MAX_SHIFT = 76;
const POWERS = Array.from({ length: MAX_SHIFT + 1 }, (_, power) => 10n ** BigInt(power));
const NEAREST_POWERS = POWERS.map(Number);

interface Decimal {
  readonly coefficient: bigint;
  readonly exponent: number;
}

/** Undefined for NaN and the infinities. */
export function decimalAt({ view }: Bson, at: number): Decimal | undefined {
  const top = view.getInt32(at + 12, true);
  if (((top >>> 27) & 0xf) === 0xf) return undefined;
  const digits = (BigInt.asUintN(49, view.getBigUint64(at + 8, true)) << 64n) | view.getBigUint64(at, true);
  // The standard reads a coefficient of more than 34 digits, in either of its forms, as zero.
  if (((top >>> 29) & 3) === 3 || digits >= COEFFICIENT_LIMIT) return { coefficient: 0n, exponent: 0 };
  return { coefficient: top < 0 ? -digits : digits, exponent: ((top >>> 17) & 0x3fff) - EXPONENT_BIAS };
}

/** Any kind of number. Its exponent is 0 if it is whole, and otherwise as high as can be. */
export function exactNumberAt(bson: Bson, tag: number, at: number): Decimal | undefined {
  if (tag === TAG.int) return { coefficient: BigInt(bson.int32(at)), exponent: 0 };
  if (tag === TAG.long) return { coefficient: bson.view.getBigInt64(at, true), exponent: 0 };
  if (tag === TAG.double) return decimalOfDouble(bson.view.getFloat64(at, true));
  const decimal = decimalAt(bson, at);
  if (decimal === undefined) return undefined;
  let { coefficient, exponent } = decimal;
  if (coefficient === 0n) return { coefficient, exponent: 0 };
  for (; exponent < 0 && coefficient % 10n === 0n; exponent++) coefficient /= 10n;
  return exponent > 0 ? { coefficient: coefficient * 10n ** BigInt(exponent), exponent: 0 } : { coefficient, exponent };
}

/** Doubling is exact, and a half is five tenths. */
function decimalOfDouble(value: number): Decimal | undefined {
  if (!Number.isFinite(value)) return undefined;
  let places = 0;
  for (; !Number.isInteger(value); places++) value *= 2;
  return { coefficient: BigInt(value) * 5n ** BigInt(places), exponent: 0 - places };
}

/** False, with nothing appended, unless the column holds the value exactly. */
export function appendDecimal(to: ColumnBuilder, precision: number, scale: number, bson: Bson, at: number): boolean {
  const top = bson.int32(at + 12);
  const shift = ((top >>> 17) & 0x3fff) - EXPONENT_BIAS + scale;
  if (shift >= 0 && shift <= 15 && (top & 0x1ffff) === 0 && bson.int32(at + 8) === 0) {
    // Most values have few digits. Below 2^53 this arithmetic is exact, and it needs no bigint.
    const size = (bson.view.getUint32(at + 4, true) * 2 ** 32 + bson.view.getUint32(at, true)) * NEAREST_POWERS[shift];
    if (size <= Number.MAX_SAFE_INTEGER) {
      if (size >= NEAREST_POWERS[precision]) return false;
      const unscaled = top < 0 ? -size : size;
      to.appendInt64(unscaled | 0, Math.floor(unscaled / 2 ** 32));
      return true;
    }
  }
  return appendExactDecimal(to, precision, scale, decimalAt(bson, at));
}

/** The same for a number that was taken apart. */
export function appendExactDecimal(to: ColumnBuilder, precision: number, scale: number, value?: Decimal): boolean {
  const unscaled = rescale(value, scale);
  if (unscaled === undefined || unscaled >= POWERS[precision] || -unscaled >= POWERS[precision]) return false;
  to.appendBigInt(unscaled);
  return true;
}

/** Undefined if the number has more than 34 digits. */
export function decimal128Of({ coefficient, exponent }: Decimal): Buffer | undefined {
  let digits = coefficient < 0n ? -coefficient : coefficient;
  for (; digits >= COEFFICIENT_LIMIT && digits % 10n === 0n; exponent++) digits /= 10n;
  if (digits >= COEFFICIENT_LIMIT) return undefined;
  const bits = (coefficient < 0n ? 1n << 127n : 0n) | (BigInt(exponent + EXPONENT_BIAS) << 113n) | digits;
  return Buffer.from(bits.toString(16).padStart(32, "0"), "hex").reverse();
}

function rescale(decimal: Decimal | undefined, scale: number): bigint | undefined {
  if (decimal === undefined) return undefined;
  const { coefficient, exponent } = decimal;
  const shift = exponent + scale;
  if (Math.abs(shift) > MAX_SHIFT) return coefficient === 0n ? 0n : undefined;
  if (shift >= 0) return coefficient * POWERS[shift];
  return coefficient % POWERS[-shift] === 0n ? coefficient / POWERS[-shift] : undefined;
}
