const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;
const PIECE = 32;
/** A piece of ones, and then one of zeros. */
const MASKS = memory.data<i64>([-1, -1, -1, -1, 0, 0, 0, 0]) as i32;

/**
 * Numbers the distinct ones of `count` values from 0, in the order met. They have `width` bytes, or with a width of 0 lie
 * between `offsets`. It writes each one's number to `numbers`, and the row where each number first came to `firsts`. `slots`
 * is room for a table of 2^`slotBits` words, at least twice `most`. Returns how many there are, or -1 if more than `most`.
 */
export function numberValues(
  values: i32, width: i32, offsets: i32, count: i32, most: i32,
  numbers: i32, firsts: i32, slots: i32, slotBits: i32, seed: i32,
): i32 {
  memory.fill(slots, 0, 4 << slotBits);
  const factor = MULTIPLIER ^ ((seed as u64) << 17);
  // Each usual width gets a loop of its own, without the steps that only the others need.
  if (width == 4) return numberWords(values, 4, count, most, numbers, firsts, slots, slotBits, factor);
  if (width == 8) return numberWords(values, 8, count, most, numbers, firsts, slots, slotBits, factor);
  if (width == 16) return numberWords(values, 16, count, most, numbers, firsts, slots, slotBits, factor);
  return numberBytes(values, width, offsets, count, most, numbers, firsts, slots, slotBits, factor);
}

@inline function numberWords(
  values: i32, width: i32, count: i32, most: i32, numbers: i32, firsts: i32, slots: i32, slotBits: i32, factor: u64,
): i32 {
  let distinct = 0;
  for (let row = 0; row < count; row++) {
    const low = lowWord(values + row * width, width);
    const high = highWord(values + row * width, width);
    let slot = slotOf((low + mix(high, factor)) * factor, slotBits);
    // A slot holds a row plus one, or zero.
    let known = load<i32>(slots + slot) - 1;
    while (known >= 0 && ((lowWord(values + known * width, width) ^ low) | (highWord(values + known * width, width) ^ high)) != 0) {
      slot = nextSlot(slot, slotBits);
      known = load<i32>(slots + slot) - 1;
    }
    if (known >= 0) store<i32>(numbers + 4 * row, load<i32>(numbers + 4 * known));
    else if (distinct == most) return -1;
    else addValue(row, distinct++, numbers, firsts, slots + slot);
  }
  return distinct;
}

@inline function lowWord(at: i32, width: i32): u64 {
  return width == 4 ? (load<u32>(at) as u64) : load<u64>(at);
}

@inline function highWord(at: i32, width: i32): u64 {
  return width == 16 ? load<u64>(at, 8) : 0;
}

/** Values are compared in pieces of two vectors, so that short ones of any length take the same branches. */
function numberBytes(
  values: i32, width: i32, offsets: i32, count: i32, most: i32,
  numbers: i32, firsts: i32, slots: i32, slotBits: i32, factor: u64,
): i32 {
  const odd = i16x8.splat(1);
  const weights = v128.or(i64x2.replace_lane(i64x2.splat(factor * factor), 1, mix(factor, factor)), odd);
  const laterWeights = v128.or(i16x8.mul(weights, weights), odd);
  let distinct = 0;
  for (let row = 0; row < count; row++) {
    const start = startOf(values, width, offsets, row);
    const length = lengthOf(width, offsets, row);
    let hash = length as u64;
    let at = 0;
    for (; at + PIECE < length; at += 8) hash = mix(hash ^ load<u64>(start + at), factor);
    // The last piece is masked, since it may reach beyond the value.
    const mask = v128.load(MASKS + PIECE - (length - at));
    const laterMask = v128.load(MASKS + PIECE - (length - at), 16);
    const last = v128.and(v128.load(start + at), mask);
    const laterLast = v128.and(v128.load(start + at, 16), laterMask);
    const sums = i32x4.add(i32x4.dot_i16x8_s(last, weights), i32x4.dot_i16x8_s(laterLast, laterWeights));
    let slot = slotOf((hash + i64x2.extract_lane(sums, 0) + i64x2.extract_lane(sums, 1) * MULTIPLIER) * factor, slotBits);
    let known = load<i32>(slots + slot) - 1;
    for (; known >= 0; known = load<i32>(slots + (slot = nextSlot(slot, slotBits))) - 1) {
      if (lengthOf(width, offsets, known) != length) continue;
      const other = startOf(values, width, offsets, known);
      let differences = v128.or(
        v128.xor(v128.and(v128.load(other + at), mask), last),
        v128.xor(v128.and(v128.load(other + at, 16), laterMask), laterLast),
      );
      for (let done = 0; done < at; done += 16) {
        differences = v128.or(differences, v128.xor(v128.load(other + done), v128.load(start + done)));
      }
      if (!v128.any_true(differences)) break;
    }
    if (known >= 0) store<i32>(numbers + 4 * row, load<i32>(numbers + 4 * known));
    else if (distinct == most) return -1;
    else addValue(row, distinct++, numbers, firsts, slots + slot);
  }
  return distinct;
}

@inline function addValue(row: i32, number: i32, numbers: i32, firsts: i32, slot: i32): void {
  store<i32>(slot, row + 1);
  store<i32>(firsts + 4 * number, row);
  store<i32>(numbers + 4 * row, number);
}

@inline function slotOf(hash: u64, slotBits: i32): i32 {
  return 4 * ((((hash ^ (hash >> 32)) * MULTIPLIER) >> (64 - slotBits)) as i32);
}

@inline function nextSlot(slot: i32, slotBits: i32): i32 {
  return (slot + 4) & ((4 << slotBits) - 1);
}

@inline function startOf(values: i32, width: i32, offsets: i32, row: i32): i32 {
  return values + (width == 0 ? load<i32>(offsets + 4 * row) : row * width);
}

@inline function lengthOf(width: i32, offsets: i32, row: i32): i32 {
  return width == 0 ? load<i32>(offsets + 4 * row, 4) - load<i32>(offsets + 4 * row) : width;
}

@inline function mix(word: u64, factor: u64): u64 {
  const product = word * factor;
  return product ^ (product >> 32);
}

export function addToWords(words: i32, count: i32, amount: i32): void {
  for (const end = words + 4 * count; words < end; words += 16) {
    v128.store(words, i32x4.add(v128.load(words), i32x4.splat(amount)));
  }
}
