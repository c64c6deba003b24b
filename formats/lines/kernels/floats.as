// The fewest digits that read back as the same float, by Raffaello Giulietti's method, "The Schubfach way to render doubles".
import { highProduct } from "../../kernels/arithmetic";
import { digitCount, MINUS, POINT, writeNumber, writeScaled, ZEROS } from "./digits";
import { LEAST_POWER, POWERS } from "./layout";

const QUOTE = 0x22;
const NAN_TEXT: u64 = 0x4e614e;
const INFINITY_TEXT: u64 = 0x7974696e69666e49;

/** The power of ten that the digits of `shortestDigits` stand before. */
let exponent = 0;

/** As JavaScript spells numbers, but always with a point or an exponent. `quotes` is 1 to quote NaN and Infinity. */
export function spellFloats(values: i32, width: i32, quotes: i32, count: i32, cells: i32): void {
  const fractionBits = width == 8 ? 52 : width == 4 ? 23 : 10;
  const exponentBits = 8 * width - 1 - fractionBits;
  const special = (1 << exponentBits) - 1;
  const bias = (special >> 1) + fractionBits;
  const leadingOne = (1 as u64) << fractionBits;
  let out = load<i32>(cells);
  for (const end = values + count * width; values < end; values += width) {
    const bits = load<u64>(values);
    const sign = ((bits >> (8 * width - 1)) as i32) & 1;
    const stored = ((bits >> fractionBits) as i32) & special;
    const fraction = bits & (leadingOne - 1);
    if (stored == special) out = writeName(out, fraction != 0, sign, quotes);
    else {
      store<u8>(out, MINUS);
      const significand = stored == 0 ? fraction : fraction | leadingOne;
      const power = max(stored, 1) - bias;
      // A large half is written whole, since 65500 would be no shorter than 65504.
      const whole = width == 2 ? max(power, 0) : 0;
      const digits = shortestDigits(significand << whole, power - whole, fraction == 0 && stored > 1);
      out = writeDecimal(out + sign, digits);
    }
    store<i32>((cells += 4), out);
  }
}

function writeName(out: i32, isNan: bool, sign: i32, quotes: i32): i32 {
  store<u8>(out, QUOTE);
  store<u8>((out += quotes), MINUS);
  if (!isNan) out += sign;
  store<u64>(out, isNan ? NAN_TEXT : INFINITY_TEXT);
  store<u8>((out += isNan ? 3 : 8), QUOTE);
  return out + quotes;
}

/** For `significand` times two to the `power`. Below a power of two, the next float is only half as far away. */
@inline function shortestDigits(significand: u64, power: i32, isLowerNearer: bool): u64 {
  exponent = 0;
  if (significand == 0 || (power <= 0 && (ctz(significand) as i32) >= -power)) return significand >> -power;
  // The logarithms of two and of three quarters, and then that of ten to base two, as fixed-point numbers.
  const tens = (power * 1262611 - (isLowerNearer ? 524031 : 0)) >> 22;
  const shift = power + ((-tens * 1741647) >> 19) + 1;
  const factor = POWERS + 16 * (-tens - LEAST_POWER);
  const isOdd = significand & 1;
  // All three are in quarters of the last digit. Whatever lies between the outer two reads back as this float.
  const lower = scaled(factor, (4 * significand - 2 + u64(isLowerNearer)) << shift) + isOdd;
  const exact = scaled(factor, (4 * significand) << shift);
  const upper = scaled(factor, (4 * significand + 2) << shift) - isOdd;
  const digits = exact >> 2;
  const fewer = digits / 10;
  const takesFewerUp = 40 * fewer + 40 <= upper;
  if (digits >= 10 && lower <= 40 * fewer != takesFewerUp) {
    exponent = tens + 1;
    return fewer + u64(takesFewerUp);
  }
  exponent = tens;
  const takesUp = 4 * digits + 4 <= upper;
  const isNearerUp = (exact & 3) + (digits & 1) > 2;
  return digits + u64(select(takesUp, isNearerUp, lower <= 4 * digits != takesUp));
}

/** The top 64 bits of a product with the 128 bits at `factor`, made odd if that cuts anything off. */
@inline function scaled(factor: i32, value: u64): u64 {
  const high = load<u64>(factor, 8);
  const carried = highProduct(load<u64>(factor), value);
  const middle = high * value + carried;
  return (highProduct(high, value) + u64(middle < carried)) | u64(middle > 1);
}

@inline function writeDecimal(out: i32, digits: u64): i32 {
  let power = exponent;
  if (power != 0 && digits % 10 == 0) {
    while (digits % 100000000 == 0) (digits /= 100000000), (power += 8);
    if (digits % 10000 == 0) (digits /= 10000), (power += 4);
    if (digits % 100 == 0) (digits /= 100), (power += 2);
    if (digits % 10 == 0) (digits /= 10), (power += 1);
  }
  const count = digitCount(digits | 1);
  const beforePoint = count + power;
  if (beforePoint > 21 || beforePoint <= -6) return writeWithExponent(out, digits, count, beforePoint - 1);
  if (power < 0) return writeScaled(out, digits, -power);
  out = writeNumber(out, digits, 1);
  for (let at = 0; at < power; at += 8) store<u64>(out + at, ZEROS);
  store<u16>(out + power, POINT | 0x3000);
  return out + power + 2;
}

function writeWithExponent(out: i32, digits: u64, count: i32, power: i32): i32 {
  out = writeScaled(out, digits, count - 1);
  store<u16>(out, power < 0 ? 0x2d65 : 0x2b65);
  return writeNumber(out + 2, abs(power), 1);
}
