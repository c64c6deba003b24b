/**
 * Writes at `rows` where the least and the greatest of `count` numbers are, which lie `width` bytes apart and fit 64 bits
 * with their sign. Among doubles a NaN is one of the two, and -0 is less than +0.
 */
export function findExtremes(values: i32, width: i32, count: i32, isDouble: bool, rows: i32): void {
  // A negative double sorts as an integer once all bits but its sign are flipped.
  const flipped: i64 = isDouble ? i64.MAX_VALUE : 0;
  let least = i64.MAX_VALUE;
  let greatest = i64.MIN_VALUE;
  store<u64>(rows, 0);
  for (let row = 0; row < count; row++, values += width) {
    const key = load<i64>(values) ^ ((load<i64>(values) >> 63) & flipped);
    if (key < least) {
      least = key;
      store<i32>(rows, row);
    }
    if (key > greatest) {
      greatest = key;
      store<i32>(rows, row, 4);
    }
  }
}
