// The usual forms of ISO 8601: 2024-01-31, and that with a T or a space, 23:59:59, perhaps a fraction, and perhaps a Z.
import { powerOfTen } from "../../kernels/arithmetic";
import { MAY_HAVE_ZONE, MAY_LACK_ZONE } from "./layout";
import { digitsAt, NO_NUMBER } from "./numbers";

const NO_DAY = i32.MIN_VALUE;
const CLOCK_END = 19;
/** Nanoseconds of more days from 1970 do not all fit 64 bits. */
const MAX_DAYS_IN_NANOSECONDS = 106750;
const MONTH_DAYS = memory.data<u8>([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

@inline export function parseDate(at: i32, out: i32): bool {
  const days = daysAt(at);
  store<i32>(out, days);
  return days != NO_DAY;
}

@inline export function parseTimestamp(at: i32, length: i32, detail: i32, out: i32): bool {
  const unitDigits = detail & 15;
  const hasZone = load<u8>(at + length - 1) == 0x5a;
  length -= i32(hasZone);
  const given = max(length - CLOCK_END - 1, 0);
  if (!(detail & (hasZone ? MAY_HAVE_ZONE : MAY_LACK_ZONE)) || given > unitDigits) return false;
  if (length != CLOCK_END && (given == 0 || load<u8>(at, CLOCK_END) != 0x2e)) return false;
  if (load<u8>(at, 10) != 0x54 && load<u8>(at, 10) != 0x20) return false;
  const days = daysAt(at);
  const clock = pairsOf(load<u64>(at, 11) ^ 0x30303a30303a3030);
  const fraction = digitsAt(at + CLOCK_END + 1, given);
  const hours = (clock as i32) & 255;
  const minutes = ((clock >> 24) as i32) & 255;
  const seconds = ((clock >> 48) as i32) & 255;
  if (days == NO_DAY || fraction == NO_NUMBER || hours > 23 || minutes > 59 || seconds > 59) return false;
  const whole = (days as i64) * 86400 + ((3600 * hours + 60 * minutes + seconds) as i64);
  store<i64>(out, whole * (powerOfTen(unitDigits) as i64) + ((fraction * powerOfTen(unitDigits - given)) as i64));
  return unitDigits < 9 || abs(days) <= MAX_DAYS_IN_NANOSECONDS;
}

/** Of three pairs of digits with a zero byte between them: their numbers in bytes 0, 3 and 6. Otherwise all bits are set. */
@inline function pairsOf(digits: u64): u64 {
  const others = ((digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0) | (digits & 0x0000ff0000ff0000);
  return others == 0 ? digits * 10 + (digits >> 8) : NO_NUMBER;
}

@inline function daysAt(at: i32): i32 {
  const century = digitsAt(at, 2);
  const pairs = pairsOf(load<u64>(at, 2) ^ 0x30302d30302d3030);
  const year = 100 * (century as u32) + ((pairs as u32) & 255);
  const month = ((pairs >> 24) as u32) & 255;
  const day = ((pairs >> 48) as u32) & 255;
  if (century == NO_NUMBER || month - 1 > 11) return NO_DAY;
  const isLeapDay = month == 2 && day == 29 && (year % 100 == 0 ? year % 400 : year % 4) == 0;
  if (day - 1 >= (load<u8>(MONTH_DAYS + month - 1) as u32) && !isLeapDay) return NO_DAY;
  // Years count from March, so that a leap day is the last, and from the year -400, so that none is negative.
  const years = year + 400 - u32(month <= 2);
  const dayOfYear = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
  return ((365 * years + years / 4 - years / 100 + years / 400 + dayOfYear) as i32) - 719468 - 146097;
}
