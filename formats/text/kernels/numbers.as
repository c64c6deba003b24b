// Each parser takes only what both CSV and JSON call a plain number: no plus, no leading zero, and digits around a point.
import { highProduct, powerOfTen } from "../../kernels/arithmetic";

export const NO_NUMBER: u64 = -1;
const MINUS = 0x2d;
const ZERO = 0x30;
const MAX_DIGITS = 19;
/** A double holds every whole number of this many digits. */
const EXACT_DIGITS = 15;
/** The leading 64 bits of one over each power of five. */
const FIFTHS = memory.data(8 * (MAX_DIGITS + 1), 8);

// Runs when the module starts.
for (let i = 0; i <= MAX_DIGITS; i++) {
  const five = powerOfTen(i) >> i;
  let quotient: u64 = 0;
  for (let bit = 0, rest: u64 = (1 as u64) << (63 - clz(five)); bit < 64; bit++) {
    rest <<= 1;
    quotient = (quotient << 1) | u64(rest >= five);
    if (rest >= five) rest -= five;
  }
  store<u64>(FIFTHS + 8 * i, quotient);
}

/** From 1 to 19 digits, or else NO_NUMBER. It takes eight at a time, of which each step joins neighbours. */
@inline export function digitsAt(at: i32, count: i32): u64 {
  const end = at + count;
  let value: u64 = 0;
  let others: u64 = 0;
  for (let taken = ((count - 1) & 7) + 1; at < end; at += taken, taken = 8) {
    const digits = (load<u64>(at) ^ 0x3030303030303030) << (64 - 8 * taken);
    others |= digits | (digits + 0x0606060606060606);
    const twos = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    const fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
    value = value * 100000000 + ((fours * 10000 + (fours >> 32)) & 0xffffffff);
  }
  return (others & 0xf0f0f0f0f0f0f0f0) == 0 ? value : NO_NUMBER;
}

@inline export function parseInteger(at: i32, length: i32, out: i32): bool {
  const sign = i32(load<u8>(at) == MINUS);
  const count = length - sign;
  if (count < 1 || count > MAX_DIGITS || (count > 1 && load<u8>(at + sign) == ZERO)) return false;
  const value = digitsAt(at + sign, count) as i64;
  store<i64>(out, select(-value, value, sign));
  return value >= 0;
}

/** Correctly rounded. `mark` is the byte of the point. */
@inline export function parseDouble(at: i32, length: i32, mark: i32, out: i32): bool {
  const sign = i32(load<u8>(at) == MINUS);
  at += sign;
  length -= sign;
  const count = min(ctz(i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(mark as i8)))), length);
  const isBelowOne = load<u8>(at) == ZERO;
  const scale = max(length - count - 1, 0);
  if (count < 1 || count > EXACT_DIGITS || count == length - 1 || (count > 1 && isBelowOne)) return false;
  if (count - i32(isBelowOne) + scale > MAX_DIGITS) return false;
  const whole = digitsAt(at, count);
  const fraction = digitsAt(at + count + 1, scale);
  if (whole == NO_NUMBER || fraction == NO_NUMBER) return false;
  const digits = whole * powerOfTen(scale) + fraction;
  // Dividing two exact doubles rounds as it should.
  const isExact = digits >> 53 == 0 && scale < MAX_DIGITS;
  const value = isExact || digits == 0 ? (digits as i64 as f64) / (powerOfTen(scale) as i64 as f64) : quotientOf(digits, scale);
  store<u64>(out, reinterpret<u64>(abs(value)) | ((sign as u64) << 63));
  return value == value;
}

/** The 64 bits of the product are short by less than two. It gives NaN where that could change the rounding. */
function quotientOf(digits: u64, scale: i32): f64 {
  const product = highProduct(digits << clz(digits), load<u64>(FIFTHS + 8 * scale));
  const cut = 11 - clz(product);
  const half = (1 as u64) << (cut - 1);
  if (half - (product & (2 * half - 1)) <= 2) return NaN;
  const exponent = cut + 1 - clz(digits) - (64 - clz(powerOfTen(scale) >> scale)) - scale;
  return ((((product >> (cut - 1)) + 1) >> 1) as i64 as f64) * reinterpret<f64>((exponent + 1023) << 52);
}
