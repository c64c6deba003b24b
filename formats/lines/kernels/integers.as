// Like every `spell` kernel, these write the text of `count` values from the address in `cells[0]` on, and store where each
// ends in the words after that one.
import { MINUS, POINT, writeNumber, writeScaled } from "./digits";

const BILLION: u64 = 1000000000;
/** For a number of up to 256 bits: its 32-bit words, and its groups of nine digits. */
const WORDS = memory.data(32, 4);
const GROUPS = memory.data(36, 4);
const TRUE: u64 = 0x65757274;
const FALSE: u64 = 0x65736c6166;

export function spellBooleans(bits: i32, firstBit: i32, count: i32, cells: i32): void {
  let out = load<i32>(cells);
  for (let bit = firstBit; bit < firstBit + count; bit++) {
    const isSet = ((load<u8>(bits + (bit >> 3)) as i32) >> (bit & 7)) & 1;
    store<u64>(out, select(TRUE, FALSE, isSet));
    out += 5 - isSet;
    store<i32>((cells += 4), out);
  }
}

/** Integers of 1 to 32 bytes, with the last `scale` digits behind a point. */
export function spellIntegers(values: i32, width: i32, isSigned: bool, scale: i32, count: i32, cells: i32): void {
  const unusedBits = 64 - 8 * min(width, 8);
  let out = load<i32>(cells);
  for (const end = values + count * width; values < end; values += width) {
    const top = load<u64>(values) << unusedBits;
    const sign: i64 = isSigned ? (top as i64) >> 63 : 0;
    let differences: i64 = 0;
    for (let at = 8; at < width; at += 8) differences |= load<i64>(values + at) ^ sign;
    if (differences == 0) {
      store<u8>(out, MINUS);
      out = writeScaled(out - (sign as i32), ((top ^ sign) >> unusedBits) - sign, scale);
    } else out = writeWide(out, values, width, scale);
    store<i32>((cells += 4), out);
  }
}

/** Long division by a billion, a word at a time. */
function writeWide(out: i32, value: i32, width: i32, scale: i32): i32 {
  const sign = load<i32>(value + width - 4) >> 31;
  for (let at = 0, carry = -sign; at < width; at += 4) {
    const word = (load<i32>(value + at) ^ sign) + carry;
    store<i32>(WORDS + at, word);
    if (word != 0) carry = 0;
  }
  let groups = 0;
  for (let top = width - 4; top >= 0; groups++) {
    let rest: u64 = 0;
    for (let at = top; at >= 0; at -= 4) {
      const part = (rest << 32) | load<u32>(WORDS + at);
      store<u32>(WORDS + at, (part / BILLION) as u32);
      rest = part % BILLION;
    }
    store<u32>(GROUPS + 4 * groups, rest as u32);
    while (top >= 0 && load<u32>(WORDS + top) == 0) top -= 4;
  }
  store<u8>(out, MINUS);
  out -= sign;
  for (let least = max(scale + 1 - 9 * (groups - 1), 1); groups > 0; least = 9) {
    out = writeNumber(out, load<u32>(GROUPS + 4 * --groups), least);
  }
  if (scale == 0) return out;
  memory.copy(out - scale + 1, out - scale, scale);
  store<u8>(out - scale, POINT);
  return out + 1;
}
