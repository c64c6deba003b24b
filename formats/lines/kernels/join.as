import {
  AS_FIRST_BYTE, AS_LAST_BYTE, COLUMN_WORDS, EDGES, ENDS, IF_EMPTY, LABEL, LABEL_BYTES, QUOTES, STARTS, VALIDITY,
} from "./layout";

const QUOTE = 0x22;

/** Lists at `found` the rows whose strings, which lie in a row, may need more than a copy. Returns how many. */
export function findSuspects(cells: i32, count: i32, rules: i32, found: i32): i32 {
  const end = load<i32>(cells + 4 * count);
  let suspects = 0;
  let next = nextOfSet(load<i32>(cells), end, rules);
  for (let row = 0; row < count; row++, cells += 4) {
    const start = load<i32>(cells);
    const stop = load<i32>(cells, 4);
    const first = load<u8>(rules + load<u8>(start), EDGES) & AS_FIRST_BYTE;
    const last = load<u8>(rules + load<u8>(stop - 1), EDGES) & AS_LAST_BYTE;
    if (!(select<i32>(load<u8>(rules, IF_EMPTY), first | last, start == stop) | i32(next < stop))) continue;
    store<i32>(found + 4 * suspects++, row);
    if (next < stop) next = nextOfSet(stop, end, rules);
  }
  return suspects;
}

/** The address of the next byte of the set, or one at or after `end`. Its low half picks a byte, and its high half a bit. */
function nextOfSet(at: i32, end: i32, set: i32): i32 {
  const ascii = v128.load(set);
  const others = v128.load(set, 16);
  const bits = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  const lowAndTop = i8x16.splat(-113);
  const top = i8x16.splat(-128);
  for (; at < end; at += 16) {
    const bytes = v128.load(at);
    const low = v128.and(bytes, lowAndTop);
    const members = v128.or(i8x16.swizzle(ascii, low), i8x16.swizzle(others, v128.xor(low, top)));
    const hits = v128.and(members, i8x16.swizzle(bits, i8x16.shr_u(bytes, 4)));
    if (v128.any_true(hits)) return at + ctz(~i8x16.bitmask(i8x16.eq(hits, i8x16.splat(0))));
  }
  return end;
}

/**
 * Writes `rows` lines at `out`, and returns where they end. A line is each column's label and cell. After the `count`
 * columns come two more of which only the label counts: the end of a line, and the text of a null.
 */
export function joinCells(columns: i32, count: i32, rows: i32, firstBit: i32, out: i32): i32 {
  const lineEnd = columns + count * 4 * COLUMN_WORDS;
  for (let row = 0; row < rows; row++) {
    const bit = firstBit + row;
    for (let column = columns; column < lineEnd; column += 4 * COLUMN_WORDS) {
      out = copyLabel(column, out);
      const validity = load<i32>(column, 4 * VALIDITY);
      if (validity != 0 && !(((load<u8>(validity + (bit >> 3)) as i32) >> (bit & 7)) & 1)) {
        out = copyLabel(lineEnd + 4 * COLUMN_WORDS, out);
        continue;
      }
      const start = load<i32>(load<i32>(column, 4 * STARTS) + 4 * row);
      const length = load<i32>(load<i32>(column, 4 * ENDS) + 4 * row) - start;
      const quotes = load<i32>(column, 4 * QUOTES);
      store<u8>(out, QUOTE);
      out = copy(start, length, out + quotes);
      store<u8>(out, QUOTE);
      out += quotes;
    }
    out = copyLabel(lineEnd, out);
  }
  return out;
}

@inline function copyLabel(column: i32, out: i32): i32 {
  return copy(load<i32>(column, 4 * LABEL), load<i32>(column, 4 * LABEL_BYTES), out);
}

/** Most texts take one round, so their lengths cause no mispredicted branch. */
@inline function copy(from: i32, length: i32, out: i32): i32 {
  v128.store(out, v128.load(from));
  v128.store(out, v128.load(from, 16), 16);
  if (length > 32) {
    for (let done = 32; done < length; done += 32) {
      v128.store(out + done, v128.load(from + done));
      v128.store(out + done, v128.load(from + done, 16), 16);
    }
  }
  return out + length;
}
