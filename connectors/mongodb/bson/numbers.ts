// A number in a column of another numeric type. Drivers and shells choose among the four BSON types by the value, so one
// field often has several.
import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { appendExactDecimal, decimal128Of, exactNumberAt } from "./decimal.ts";
import { type Bson, TAG } from "./layout.ts";

/** False, with nothing appended, unless the column holds the value exactly. A fixed binary is a DECIMAL128. */
export function appendNumber(to: ColumnBuilder, bson: Bson, tag: number, at: number): boolean {
  const { type } = to;
  if (type.kind === "float") return appendFloat(to, type.bits, doubleAt(bson, tag, at));
  const exact = exactNumberAt(bson, tag, at);
  if (type.kind === "fixedBinary") {
    const bytes = exact === undefined ? notFinite128(bson.view.getFloat64(at, true)) : decimal128Of(exact);
    if (bytes !== undefined) to.appendBytes(bytes);
    return bytes !== undefined;
  }
  if (type.kind === "decimal") return appendExactDecimal(to, type.precision, type.scale, exact);
  if (type.kind !== "int" || exact?.exponent !== 0) return false;
  const fits = (type.signed ? BigInt.asIntN : BigInt.asUintN)(type.bits, exact.coefficient) === exact.coefficient;
  if (fits) to.appendBigInt(exact.coefficient);
  return fits;
}

function notFinite128(value: number): Buffer {
  return Buffer.alloc(16).fill(Number.isNaN(value) ? 0x7c : value > 0 ? 0x78 : 0xf8, 15);
}

function appendFloat(to: ColumnBuilder, bits: number, value: number | undefined): boolean {
  if (value === undefined || (bits === 32 && !Object.is(Math.fround(value), value))) return false;
  to.appendFloat(value);
  return true;
}

/** Undefined unless a double is exactly that number. */
export function doubleAt(bson: Bson, tag: number, at: number): number | undefined {
  if (tag === TAG.double) return bson.view.getFloat64(at, true);
  if (tag === TAG.int) return bson.int32(at);
  if (tag === TAG.long) {
    const [low, high] = [bson.view.getUint32(at, true), bson.int32(at + 4) * 2 ** 32];
    // The difference is exact, so it gives the low half back only if the sum was not rounded.
    return high + low - high === low ? high + low : undefined;
  }
  const exact = exactNumberAt(bson, tag, at);
  const top = bson.int32(at + 12);
  if (exact === undefined) return (top >>> 26) & 1 ? Number.NaN : Math.sign(top) * Number.POSITIVE_INFINITY;
  const { coefficient, exponent } = exact;
  // A fraction is a double only if its power of ten cancels down to a power of two.
  const fives = 5n ** BigInt(-exponent);
  const whole = Number(coefficient / fives);
  const isExact = coefficient % fives === 0n && Number.isFinite(whole) && BigInt(whole) * fives === coefficient;
  return isExact ? whole * 2 ** exponent : undefined;
}
