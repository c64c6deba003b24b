import { DATE, DOUBLE, INTEGER } from "./layout";
import { parseDate, parseTimestamp } from "./moments";
import { parseDouble, parseInteger } from "./numbers";

/**
 * Converts `count` cells, which lie `stride` bytes apart, to values at `out`. It takes only the plainest spellings, and
 * lists the rows of all others and of the nulls at `left`. Returns how many those are.
 */
export function parseCells(
  text: i32, cells: i32, stride: i32, count: i32, kind: i32, detail: i32, out: i32, left: i32,
): i32 {
  let leftCount = 0;
  for (let row = 0; row < count; row++, cells += stride) {
    const at = text + load<i32>(cells);
    const end = load<i32>(cells, 4);
    const length = end - load<i32>(cells);
    let isDone = end > 0 && length > 0;
    if (isDone) {
      if (kind == INTEGER) isDone = parseInteger(at, length, out + 8 * row);
      else if (kind == DOUBLE) isDone = parseDouble(at, length, detail, out + 8 * row);
      else if (kind == DATE) isDone = length == 10 && parseDate(at, out + 4 * row);
      else isDone = parseTimestamp(at, length, detail, out + 8 * row);
    }
    if (isDone) continue;
    // What an earlier block left here must not reach the reader under a null.
    if (kind == DATE) store<i32>(out + 4 * row, 0);
    else store<i64>(out + 8 * row, 0);
    store<i32>(left + 4 * leftCount++, row);
  }
  return leftCount;
}

/**
 * Copies the cells to `out`, writes their ends, counted on from `base`, to `offsets`, and lists the rows of the nulls at
 * `nulls`. Returns how many those are, or -1 if a cell holds escapes.
 */
export function copyCells(text: i32, cells: i32, stride: i32, count: i32, base: i32, out: i32, offsets: i32, nulls: i32): i32 {
  let nullCount = 0;
  for (let row = 0; row < count; row++, cells += stride) {
    const end = load<i32>(cells, 4);
    if (end < 0) return -1;
    if (end == 0) store<i32>(nulls + 4 * nullCount++, row);
    else {
      const from = text + load<i32>(cells);
      const length = end - load<i32>(cells);
      let done = 0;
      do {
        v128.store(out + done, v128.load(from + done));
        v128.store(out + done, v128.load(from + done, 16), 16);
        done += 32;
      } while (done < length);
      out += length;
      base += length;
    }
    store<i32>(offsets + 4 * row, base);
  }
  return nullCount;
}
