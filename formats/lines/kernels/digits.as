// Each function writes at `out` and returns the address after what it wrote.
import { MAX_POWER, powerOfTen } from "../../kernels/arithmetic";

export const ZEROS: u64 = 0x3030303030303030;
export const MINUS = 0x2d;
export const POINT = 0x2e;
const GROUP: u64 = 100000000;

/** Of a number above zero. 1233 / 4096 is just below the logarithm of two. */
@inline export function digitCount(value: u64): i32 {
  const fewest = ((64 - (clz(value) as i32)) * 1233) >> 12;
  return fewest + i32(value >= powerOfTen(fewest));
}

/** The digits of a number below 10^8, one in each byte and the first in the lowest. Each line halves all parts at once. */
@inline export function eightDigits(value: u32): u64 {
  const fours = ((value / 10000) as u64) | (((value % 10000) as u64) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x7f0000007f;
  const twos = hundreds | ((fours - 100 * hundreds) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - 10 * tens) << 8);
}

/** With leading zeros, up to `least` digits. That is at least 1. */
@inline export function writeNumber(out: i32, value: u64, least: i32): i32 {
  if (value >= GROUP || least > 8) return writeLongNumber(out, value, least);
  const digits = eightDigits(value as u32);
  const skipped = min((ctz(digits) as i32) >> 3, 8 - least);
  store<u64>(out, (digits | ZEROS) >> (8 * skipped));
  return out + 8 - skipped;
}

function writeLongNumber(out: i32, value: u64, least: i32): i32 {
  const high = value / GROUP;
  out = writeNumber(out, high, max(least - 8, 1));
  store<u64>(out, eightDigits((value - high * GROUP) as u32) | ZEROS);
  return out + 8;
}

/** With the last `scale` digits behind a point. */
@inline export function writeScaled(out: i32, value: u64, scale: i32): i32 {
  if (scale == 0) return writeNumber(out, value, 1);
  const whole: u64 = scale > MAX_POWER ? 0 : value / powerOfTen(scale);
  out = writeNumber(out, whole, 1);
  store<u8>(out, POINT);
  return writeNumber(out + 1, value - whole * powerOfTen(min(scale, MAX_POWER)), scale);
}
