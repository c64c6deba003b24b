// The hybrid of runs and bit-packed groups of eight. A run may begin wherever a group has ended.

const GROUP_BYTES = 32;

/** Writes `count` words of `width` bits, at most 24, and returns where they end. It zeroes a group after the words. */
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

/** Two values fit a word beside the bits that are left of the last byte. */
function packGroups(at: i32, end: i32, width: i32, out: i32): i32 {
  const groups = (end - at + GROUP_BYTES - 1) / GROUP_BYTES;
  if (groups == 0) return out;
  out = writeVarint(out, 2 * groups + 1);
  let pending: u64 = 0;
  let bits = 0;
  for (end = at + groups * GROUP_BYTES; at < end; at += 8) {
    pending |= ((load<u32>(at) as u64) | ((load<u32>(at, 4) as u64) << width)) << bits;
    bits += 2 * width;
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  return out;
}

function writeVarint(out: i32, value: u32): i32 {
  for (; value >= 128; value >>= 7) store<u8>(out++, value | 128);
  store<u8>(out, value);
  return out + 1;
}
