/** Writes `count` strings at `out`, each after its length. */
export function prefixLengths(values: i32, offsets: i32, count: i32, out: i32): void {
  for (const end = offsets + 4 * count; offsets < end; offsets += 4) {
    const from = values + load<i32>(offsets);
    const length = load<i32>(offsets, 4) - load<i32>(offsets);
    store<i32>(out, length);
    let done = 0;
    do {
      v128.store(out + done, v128.load(from + done), 4);
      v128.store(out + done, v128.load(from + done, 16), 20);
      done += 32;
    } while (done < length);
    out += 4 + length;
  }
}

/**
 * Keeps the low `size` bytes of `count` integers of `width` bytes: little-endian for 4 and 8, and otherwise big-endian.
 * Returns whether that kept every value.
 */
export function narrowDecimals(values: i32, width: i32, size: i32, count: i32, out: i32): bool {
  let lost: i64 = 0;
  for (const end = values + count * width; values < end; values += width, out += size) {
    const sign: i64 = (load<i8>(values + size - 1) as i32) >> 7;
    if (size <= 8) {
      const low = load<i64>(values);
      store<i64>(out, low);
      if (size == 4) lost |= (low >> 32) ^ sign;
      for (let at = 8; at < width; at += 8) lost |= load<i64>(values + at) ^ sign;
    } else {
      for (let at = 0; at < size; at++) store<u8>(out + size - 1 - at, load<u8>(values + at));
      for (let at = size; at < width; at++) lost |= (load<i8>(values + at) as i64) ^ sign;
    }
  }
  return lost == 0;
}
