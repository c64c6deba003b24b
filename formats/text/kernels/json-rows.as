import { IS_PARSED, KEY, KEY_BYTES, KEY_WORDS } from "./layout";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const NULL: u32 = 0x6c6c756e;
const TRUE: u32 = 0x65757274;
const FALSE: u64 = 0x65736c6166;

/**
 * Finds the cells of up to `most` lines that start before `stop` and end before `end`, one for each of `width` keys, at
 * `cells`. It returns how many lines, and stores where the next starts in the word before `cells`. It stops at a line that
 * is not a flat object of known keys without escapes, and leaves it to ../../jsonl/scanner.ts, which has the whole grammar.
 */
export function findJsonCells(text: i32, at: i32, stop: i32, end: i32, keys: i32, width: i32, most: i32, cells: i32): i32 {
  const next = cells - 4;
  store<u8>(text + end, LF); // It ends every search.
  let rows = 0;
  for (store<i32>(next, at); rows < most && at < stop; store<i32>(next, at)) {
    if (load<u8>(text + at) == LF || load<u8>(text + at) == CR) at++;
    else {
      at = readObject(text, text + at, keys, width, cells) - text + 1;
      if (at <= 0 || at > end || (load<u8>(text + at - 1) != LF && load<u8>(text + at - 1) != CR)) break;
      cells += 8 * width;
      rows++;
    }
  }
  return rows;
}

/** Returns the address after it, or one below the text. */
@inline function readObject(text: i32, at: i32, keys: i32, width: i32, cells: i32): i32 {
  const refusal = text - 1;
  if (load<u8>(at++) != OPEN_OBJECT) return refusal;
  for (let done = 0; done < 8 * width; done += 16) v128.store(cells + done, i32x4.splat(0));
  for (let place = 0; ; place = select(0, place + 1, place + 1 == width)) {
    at += i32(load<u8>(at) == SPACE);
    // Keys mostly come in the same order, so the search starts after the last one.
    for (let tries = 1; !isKey(keys + 4 * KEY_WORDS * place, at); tries++) {
      if (tries == width) return refusal;
      place = select(0, place + 1, place + 1 == width);
    }
    const key = keys + 4 * KEY_WORDS * place;
    const cell = cells + 8 * place;
    const isParsed = load<i32>(key, 4 * IS_PARSED);
    at += load<i32>(key, 4 * KEY_BYTES);
    if (load<u8>(at++) != COLON || load<i32>(cell) != 0) return refusal;
    at += i32(load<u8>(at) == SPACE);
    let start = at;
    let after: i32;
    if (load<u8>(at) == QUOTE) {
      at = findEither(at + 1, QUOTE, BACKSLASH, SPACE - 1);
      if (load<u8>(at++) != QUOTE) return refusal;
      start += 1 - isParsed;
      after = at - 1 + isParsed;
    } else {
      after = at = findEither(at, COMMA, CLOSE_OBJECT, SPACE);
      const first = load<u8>(start);
      if (at - start == 4 && load<u32>(start) == NULL) after = text;
      else if (isParsed ? at == start || (first | 0x20) == OPEN_OBJECT : !isLiteral(start, at)) return refusal;
    }
    store<i32>(cell, start - text);
    store<i32>(cell, after - text, 4);
    if (load<u8>(at++) != COMMA) break;
  }
  return load<u8>(at - 1) == CLOSE_OBJECT ? at : refusal;
}

@inline function isKey(key: i32, at: i32): bool {
  let known = load<i32>(key, 4 * KEY);
  let left = load<i32>(key, 4 * KEY_BYTES);
  let same: i32;
  while ((same = ctz(~i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(known))))) == 16 && left > 16) {
    left -= 16;
    at += 16;
    known += 16;
  }
  return same >= left;
}

/** The address of the next byte that is one of the two, or at most `low`. */
@inline function findEither(at: i32, one: i32, other: i32, low: i32): i32 {
  let found: i32;
  for (; ; at += 16) {
    const bytes = v128.load(at);
    const either = v128.or(i8x16.eq(bytes, i8x16.splat(one as i8)), i8x16.eq(bytes, i8x16.splat(other as i8)));
    if ((found = i8x16.bitmask(v128.or(either, i8x16.le_u(bytes, i8x16.splat(low as i8))))) != 0) break;
  }
  return at + ctz(found);
}

/** A boolean, or a number without an exponent. */
function isLiteral(at: i32, end: i32): bool {
  if ((end - at == 4 && load<u32>(at) == TRUE) || (end - at == 5 && load<u64>(at) << 24 == FALSE << 24)) return true;
  at += i32(load<u8>(at) == 0x2d);
  const point = load<u8>(at) == 0x30 ? at + 1 : afterDigits(at);
  if (point == at || point == end) return point > at;
  return load<u8>(point) == 0x2e && point + 1 < end && afterDigits(point + 1) == end;
}

function afterDigits(at: i32): i32 {
  while (((load<u8>(at) as u32) - 0x30) <= 9) at++;
  return at;
}
