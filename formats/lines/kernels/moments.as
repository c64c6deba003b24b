// Dates, times and timestamps in ISO 8601. A year outside 0 to 9999 has a sign.
import { powerOfTen } from "../../kernels/arithmetic";
import { eightDigits, MINUS, POINT, writeNumber, ZEROS } from "./digits";
import { WITH_CLOCK, WITH_DATE, WITH_ZONE } from "./layout";

const DAY_SECONDS: i64 = 86400;
const ERA_DAYS: i64 = 146097;
/** From the first of March of the year 0, so that a leap day is the last of its year. */
const DAYS_TO_1970: i64 = 719468;
const PLUS = 0x2b;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;

/** Signed values of 4 or 8 bytes: days if there is no clock, else ticks with `digits` places after the second. */
export function spellMoments(values: i32, width: i32, parts: i32, digits: i32, count: i32, cells: i32): void {
  const perSecond = powerOfTen(digits) as i64;
  let out = load<i32>(cells);
  for (const end = values + count * width; values < end; values += width) {
    const value: i64 = width == 8 ? load<i64>(values) : load<i32>(values);
    if (!(parts & WITH_CLOCK)) out = writeDate(out, value);
    else if (parts & WITH_DATE) {
      const days = floorDivide(value, DAY_SECONDS * perSecond);
      out = writeDate(out, days);
      store<u8>(out, LETTER_T);
      out = writeClock(out + 1, value - days * DAY_SECONDS * perSecond, perSecond, digits);
      store<u8>(out, LETTER_Z);
      if (parts & WITH_ZONE) out++;
    } else {
      store<u8>(out, MINUS);
      out = writeClock(out + i32(value < 0), abs(value), perSecond, digits);
    }
    store<i32>((cells += 4), out);
  }
}

@inline function floorDivide(value: i64, divisor: i64): i64 {
  const sign = value >> 63;
  return ((((value ^ sign) as u64) / (divisor as u64)) as i64) ^ sign;
}

/** The calendar repeats every 400 years, an era. */
@inline function writeDate(out: i32, days: i64): i32 {
  const era = floorDivide(days + DAYS_TO_1970, ERA_DAYS);
  const quarterDays = 4 * ((days + DAYS_TO_1970 - era * ERA_DAYS) as u32) + 3;
  const inCentury = quarterDays % 146097 | 3;
  const dayOfYear = (inCentury % 1461) >> 2;
  const fromMarch = (5 * dayOfYear + 2) / 153;
  const day = dayOfYear - (153 * fromMarch + 2) / 5 + 1;
  const isNextYear = u32(fromMarch >= 10);
  const month = fromMarch + 3 - 12 * isNextYear;
  const year = 400 * era + ((100 * (quarterDays / 146097) + inCentury / 1461 + isNextYear) as i64);
  const isUsual = (year as u64) <= 9999;
  const text = eightDigits((isUsual ? 10000 * (year as u32) : 0) + 100 * month + day) | ZEROS;
  if (isUsual) store<u32>((out += 4) - 4, text as u32);
  else {
    store<u8>(out, year < 0 ? MINUS : PLUS);
    out = writeNumber(out + 1, abs(year), 4);
  }
  store<u64>(out, 0x2d00002d | ((text >> 24) & 0xffff00) | ((text >> 48) << 32));
  return out + 6;
}

@inline function writeClock(out: i32, ticks: u64, perSecond: u64, digits: i32): i32 {
  const seconds = ticks / perSecond;
  const hours = seconds / 3600;
  const rest = (seconds - 3600 * hours) as u32;
  const text = eightDigits(100 * (rest / 60) + (rest % 60)) | ZEROS;
  out = writeNumber(out, hours, 2);
  store<u64>(out, 0x3a00003a | ((text >> 24) & 0xffff00) | ((text >> 48) << 32) | ((POINT as u64) << 48));
  return digits == 0 ? out + 6 : writeNumber(out + 7, ticks - seconds * perSecond, digits);
}
