// V8 keeps few values in registers, so the loops are flat, the tables have fixed addresses, and what only a new value needs
// is in globals.
import { KEYS, SLOTS } from "./layout";

const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;
const PIECE = 32;
/** A piece of ones, and then one of zeros. */
const MASKS = memory.data<i64>([-1, -1, -1, -1, 0, 0, 0, 0]) as i32;

let distinct = 0;
let mostDistinct = 0;
let firstNumber = 0;
let firstRows = 0;

/**
 * Numbers the distinct ones of `count` values from 0, in the order met. They have `width` bytes, or with a width of 0 lie
 * between `offsets`. It writes each one's number to `numbers`, and the row where each number first came to `firsts`.
 * Returns how many there are, or -1 if more than `most`.
 */
export function numberValues(
  values: i32, width: i32, offsets: i32, count: i32, most: i32, numbers: i32, firsts: i32, seed: i32,
): i32 {
  const tableBytes = 16 << (31 - clz(most | 1));
  memory.fill(SLOTS, 0, tableBytes);
  distinct = 0;
  mostDistinct = most;
  firstNumber = numbers;
  firstRows = firsts;
  const end = numbers + 4 * count;
  const mask = tableBytes - 4;
  const factor = MULTIPLIER ^ ((seed as u64) << 17);
  // Each usual width gets a loop of its own, without the steps that only the others need.
  if (width == 4) return numberShort(values, 4, offsets, numbers, end, mask, factor);
  if (width == 8) return numberShort(values, 8, offsets, numbers, end, mask, factor);
  if (width == 16) return numberShort(values, 16, offsets, numbers, end, mask, factor);
  if (width == 0 && allShorterThan(16, offsets, count)) return numberShort(values, 0, offsets, numbers, end, mask, factor);
  return numberLong(values, width, offsets, numbers, end, mask, factor);
}

/** The limit is a power of two. */
function allShorterThan(limit: i32, offsets: i32, count: i32): bool {
  const end = offsets + 4 * count;
  let four = i32x4.splat(0);
  for (; offsets + 16 <= end; offsets += 16) four = v128.or(four, i32x4.sub(v128.load(offsets, 4), v128.load(offsets)));
  let lengths = v128.any_true(i32x4.ge_s(four, i32x4.splat(limit))) ? limit : 0;
  for (; offsets < end; offsets += 4) lengths |= load<i32>(offsets, 4) - load<i32>(offsets);
  return lengths < limit;
}

/** A value is a key of two words. That of a string has zeros after its bytes, and its length in the last one. */
@inline function numberShort(values: i32, width: i32, offsets: i32, out: i32, end: i32, mask: i32, factor: u64): i32 {
  const isWide = width == 0 || width == 16;
  for (let probe = 0; out < end; ) {
    let low: u64;
    let high: u64 = 0;
    if (width == 0) {
      const start = values + load<i32>(offsets);
      const length = load<i32>(offsets, 4) - load<i32>(offsets);
      low = load<u64>(start) & load<u64>(MASKS + PIECE - length);
      high = (load<u64>(start, 8) & load<u64>(MASKS + PIECE - length, 8)) | ((length as u64) << 56);
    } else {
      low = width == 4 ? (load<u32>(values) as u64) : load<u64>(values);
      if (isWide) high = load<u64>(values, 8);
    }
    const slot = (spread(low + mix(high, factor), factor) + probe) & mask;
    let entry = load<i32>(slot, SLOTS);
    if (entry == 0) {
      entry = addValue(slot, out);
      if (entry < 0) return -1;
      store<u64>(entry * (isWide ? 16 : 8), low, KEYS);
      if (isWide) store<u64>(entry * 16, high, KEYS + 8);
    } else if (isWide ? (load<u64>(entry * 16, KEYS) ^ low) | (load<u64>(entry * 16, KEYS + 8) ^ high) : load<u64>(entry * 8, KEYS) ^ low) {
      probe += 4;
      continue;
    }
    store<i32>(out, entry - 1);
    out += 4;
    values += width;
    if (width == 0) offsets += 4;
    probe = 0;
  }
  return distinct;
}

/** Values end with a masked piece of two vectors, so that those of up to a piece all take the same branches. */
function numberLong(values: i32, width: i32, offsets: i32, out: i32, end: i32, mask: i32, factor: u64): i32 {
  const weights = v128.or(i64x2.replace_lane(i64x2.splat(factor * factor), 1, mix(factor, factor)), i16x8.splat(1));
  const laterWeights = i16x8.mul(weights, weights);
  for (; out < end; out += 4, values += width, offsets += 4) {
    const start = width == 0 ? values + load<i32>(offsets) : values;
    const length = width == 0 ? load<i32>(offsets, 4) - load<i32>(offsets) : width;
    let hash = length as u64;
    let at = 0;
    for (; at + PIECE < length; at += 8) hash = mix(hash ^ load<u64>(start + at), factor);
    const kept = v128.load(MASKS + PIECE - (length - at));
    const laterKept = v128.load(MASKS + PIECE - (length - at), 16);
    const last = v128.and(v128.load(start + at), kept);
    const laterLast = v128.and(v128.load(start + at, 16), laterKept);
    const sums = i32x4.add(i32x4.dot_i16x8_s(last, weights), i32x4.dot_i16x8_s(laterLast, laterWeights));
    let slot = spread(hash + i64x2.extract_lane(sums, 0) + i64x2.extract_lane(sums, 1) * MULTIPLIER, factor) & mask;
    let entry = load<i32>(slot, SLOTS);
    for (; entry != 0; entry = load<i32>((slot = (slot + 4) & mask), SLOTS)) {
      if (load<i32>(8 * entry, KEYS + 4) != length) continue;
      const other = load<i32>(8 * entry, KEYS);
      let differences = v128.or(
        v128.xor(v128.and(v128.load(other + at), kept), last),
        v128.xor(v128.and(v128.load(other + at, 16), laterKept), laterLast),
      );
      for (let done = 0; done < at; done += 16) {
        differences = v128.or(differences, v128.xor(v128.load(other + done), v128.load(start + done)));
      }
      if (!v128.any_true(differences)) break;
    }
    if (entry == 0) {
      entry = addValue(slot, out);
      if (entry < 0) return -1;
      store<i32>(8 * entry, start, KEYS);
      store<i32>(8 * entry, length, KEYS + 4);
    }
    store<i32>(out, entry - 1);
  }
  return distinct;
}

/** Returns the slot's new entry, or -1 if there are too many. The value's number will be written at `out`. */
@inline function addValue(slot: i32, out: i32): i32 {
  if (distinct == mostDistinct) return -1;
  store<i32>(firstRows + 4 * distinct++, (out - firstNumber) >> 2);
  store<i32>(slot, distinct, SLOTS);
  return distinct;
}

/** Each bit of the result depends on all of the word. */
@inline function spread(word: u64, factor: u64): i32 {
  return ((mix(word, factor) * factor) >> 42) as i32;
}

@inline function mix(word: u64, factor: u64): u64 {
  const product = word * factor;
  return product ^ (product >> 32);
}
