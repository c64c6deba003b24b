// The hybrid of runs and bit-packed groups of eight. A run may begin wherever a group has ended.

const GROUP_BYTES = 32;

/** Writes `count` words of `width` bits, at most 16, and returns where they end. It zeroes a group after the words. */
export function writeRuns(words: i32, count: i32, width: i32, out: i32): i32 {
  const end = words + 4 * count;
  memory.fill(end, 0, GROUP_BYTES);
  let unpacked = words;
  for (let at = words; at + GROUP_BYTES <= end; ) {
    const value = load<i32>(at);
    const same = i32x4.splat(value);
    const start = at;
    while (at + GROUP_BYTES <= end && !v128.any_true(v128.or(v128.xor(v128.load(at), same), v128.xor(v128.load(at, 16), same)))) {
      at += GROUP_BYTES;
    }
    if (at == start) {
      at += GROUP_BYTES;
      continue;
    }
    while (at < end && load<i32>(at) == value) at += 4;
    out = writeVarint(packGroups(unpacked, start, width, out), (at - start) >> 1);
    store<i32>(out, value);
    out += (width + 7) >> 3;
    unpacked = at;
  }
  return packGroups(unpacked, end, width, out);
}

/** A group takes `width` whole bytes. Neighbours join into pairs, those into two words of four, and then those two. */
function packGroups(at: i32, end: i32, width: i32, out: i32): i32 {
  const groups = (end - at + GROUP_BYTES - 1) / GROUP_BYTES;
  if (groups == 0) return out;
  out = writeVarint(out, 2 * groups + 1);
  const lowHalves = i64x2.splat(0xffffffff);
  for (end = at + groups * GROUP_BYTES; at < end; at += GROUP_BYTES, out += width) {
    const evens = i32x4.shuffle(v128.load(at), v128.load(at, 16), 0, 2, 4, 6);
    const odds = i32x4.shuffle(v128.load(at), v128.load(at, 16), 1, 3, 5, 7);
    const pairs = v128.or(evens, i32x4.shl(odds, width));
    const fours = v128.or(v128.and(pairs, lowHalves), i64x2.shl(i64x2.shr_u(pairs, 32), 2 * width));
    const second = i64x2.extract_lane(fours, 1) as u64;
    // Two shifts, since one cannot move all 64 bits.
    store<u64>(out, i64x2.extract_lane(fours, 0) | ((second << (4 * width - 1)) << 1));
    store<u64>(out, second >> (64 - 4 * width), 8);
  }
  return out;
}

function writeVarint(out: i32, value: u32): i32 {
  for (; value >= 128; value >>= 7) store<u8>(out++, value | 128);
  store<u8>(out, value);
  return out + 1;
}
