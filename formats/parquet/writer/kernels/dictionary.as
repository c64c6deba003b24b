const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;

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
  // Each usual width gets a loop of its own, without the steps that only the others need.
  if (width == 4) return numberAs(values, 4, offsets, count, most, numbers, firsts, slots, slotBits, seed);
  if (width == 8) return numberAs(values, 8, offsets, count, most, numbers, firsts, slots, slotBits, seed);
  if (width == 16) return numberAs(values, 16, offsets, count, most, numbers, firsts, slots, slotBits, seed);
  return numberAs(values, width, offsets, count, most, numbers, firsts, slots, slotBits, seed);
}

@inline function numberAs(
  values: i32, width: i32, offsets: i32, count: i32, most: i32,
  numbers: i32, firsts: i32, slots: i32, slotBits: i32, seed: i32,
): i32 {
  const mask = (4 << slotBits) - 1;
  const shift = 64 - slotBits;
  const factor = MULTIPLIER ^ ((seed as u64) << 17);
  let distinct = 0;
  for (let row = 0; row < count; row++) {
    const start = startOf(values, width, offsets, row);
    const length = lengthOf(width, offsets, row);
    // The last word is masked, since it may reach beyond the value.
    const lastAt = max(length - 1, 0) & ~7;
    const lastMask: u64 = length == 0 ? 0 : (-1 as u64) >> (8 * (lastAt + 8 - length));
    const last = load<u64>(start + lastAt) & lastMask;
    let hash = length as u64;
    for (let at = 0; at < lastAt; at += 8) hash = mix(hash ^ load<u64>(start + at), factor);
    let number = distinct;
    // A slot holds a row plus one, or zero.
    for (let slot = 4 * (((mix(hash ^ last, factor) * MULTIPLIER) >> shift) as i32); ; slot = (slot + 4) & mask) {
      const known = load<i32>(slots + slot) - 1;
      if (known < 0) {
        if (distinct == most) return -1;
        store<i32>(slots + slot, row + 1);
        store<i32>(firsts + 4 * distinct++, row);
        break;
      }
      const other = startOf(values, width, offsets, known);
      if (lengthOf(width, offsets, known) != length) continue;
      let differences = (load<u64>(other + lastAt) & lastMask) ^ last;
      for (let at = 0; at < lastAt; at += 8) differences |= load<u64>(other + at) ^ load<u64>(start + at);
      if (differences != 0) continue;
      number = load<i32>(numbers + 4 * known);
      break;
    }
    store<i32>(numbers + 4 * row, number);
  }
  return distinct;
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
