/** Adds `shift` to the `count` + 1 offsets of `count` values, and to up to three words after them. */
export function moveOffsets(offsets: i32, count: i32, shift: i32): void {
  for (const end = offsets + 4 * count; offsets <= end; offsets += 16) {
    v128.store(offsets, i32x4.add(v128.load(offsets), i32x4.splat(shift)));
  }
}
