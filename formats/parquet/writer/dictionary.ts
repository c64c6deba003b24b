import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import type { Column } from "../../../shared/columns/column.ts";
import { byteWidth, type DataType } from "../../../shared/columns/types.ts";
import { isBytes } from "../../../shared/columns/values/numbers.ts";
import { arena, kernels, MAX_KERNEL_BYTES } from "./kernels/index.ts";
import { MAX_DICTIONARY_VALUES } from "./kernels/layout.ts";
import type { PageBody } from "./page-body.ts";

const MAX_BYTES = 1024 * 1024;
/** So that no data collides every time. The numbers do not depend on it. */
const SEED = (Math.random() * 2 ** 32) | 0;

/** The distinct values of a column chunk, in the order met. Values are equal if their bits are. */
export class ChunkDictionary {
  readonly distinct: ColumnBuilder;

  static supports(type: DataType): boolean {
    return isBytes(type) ? type.kind !== "fixedBinary" || type.width > 0 : byteWidth(type) >= 4;
  }

  constructor(type: DataType) {
    this.distinct = new ColumnBuilder(type);
  }

  /**
   * Appends the indices of a page's values, which has no nulls. It does nothing and returns false if too many are new,
   * or would overfill the dictionary. The kernel numbers the known values again before them, so it keeps nothing between pages.
   */
  appendIndices(page: Column, body: PageBody): boolean {
    if (page.values.length > MAX_KERNEL_BYTES) return false;
    const { distinct } = this;
    const known = distinct.length;
    const count = known + page.length;
    // Numbers that keep bringing new values, as a sorted key does, are as small when plain, and faster to write.
    const newShare = known > 0 && distinct.width > 0 && distinct.width <= 8 ? 1 / 8 : 1 / 2;
    const most = Math.min(known + Math.floor(page.length * newShare), MAX_DICTIONARY_VALUES);
    return arena.borrow(() => {
      const [values, offsets] = copyInARow(distinct.finish(), page);
      const [numbers, firsts] = [arena.take(4 * count), arena.take(4 * most)];
      const size = kernels.numberValues(values, distinct.width, offsets, count, most, numbers, firsts, SEED);
      if (size < 0) return false;
      const added = arena.words.subarray(firsts / 4 + known, firsts / 4 + size);
      for (let i = 0; i < added.length; i++) added[i] -= known;
      distinct.appendRows(page, added);
      if (distinct.byteSize() > MAX_BYTES) {
        distinct.truncate(known);
        return false;
      }
      body.appendIndices(numbers + 4 * known, page.length, size);
      return true;
    });
  }
}

/** Returns the addresses of the values of both columns as one, and of their offsets if they have any. */
function copyInARow(first: Column, second: Column): [values: number, offsets: number] {
  const values = arena.take(first.values.length + second.values.length);
  arena.bytes.set(first.values, values);
  arena.bytes.set(second.values, values + first.values.length);
  if (byteWidth(first.type) > 0) return [values, 0];
  const offsets = arena.take(4 * (first.length + second.length + 1));
  arena.words.set(first.offsets, offsets / 4);
  arena.words.set(second.offsets, offsets / 4 + first.length);
  kernels.moveOffsets(offsets + 4 * first.length, second.length, first.values.length);
  return [values, offsets];
}
