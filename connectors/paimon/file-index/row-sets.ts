import type { RoaringBitmap32 } from "roaring-wasm";
import { addSpan, type RowSpan } from "../../../formats/row-spans.ts";
import { type IndexBytes, UnusableIndex } from "./index-bytes.ts";

/** No reader skips fewer rows than this at a time. */
const SPAN_ROWS = 512;

/** The rows of a data file that might match. Booleans say that any or none might, and need no library loaded. */
export type RowSet = RoaringBitmap32 | boolean;

/** Makes and combines the row sets of one data file. They lie outside the heap, so its owner must free them. */
export class RowSets {
  private readonly made: RoaringBitmap32[] = [];

  constructor(readonly rowCount: number) {}

  async read(bytes: IndexBytes): Promise<RoaringBitmap32> {
    const [stored, { RoaringBitmap32 }] = await Promise.all([bytes.read(), import("roaring-wasm")]);
    try {
      return this.keep(RoaringBitmap32.deserialize(stored, "portable"));
    } catch {
      throw new UnusableIndex();
    }
  }

  async range(start: number, end: number): Promise<RoaringBitmap32> {
    return this.keep((await import("roaring-wasm")).RoaringBitmap32.fromRange(start, end));
  }

  and(a: RowSet, b: RowSet): RowSet {
    if (typeof a === "boolean") return a && b;
    if (typeof b === "boolean") return b && a;
    const both = this.keep(a.clone());
    both.andInPlace(b);
    return !both.isEmpty && both;
  }

  /** Makes one bitmap however many sets there are. */
  or(sets: readonly RowSet[]): RowSet {
    if (sets.includes(true)) return true;
    const [first, ...others] = sets.filter((set) => typeof set !== "boolean");
    if (others.length === 0) return first ?? false;
    return others.reduce((any, set) => any.orInPlace(set), this.keep(first.clone()));
  }

  /** Both sets must be exact: `true` is every row. */
  async without(a: RowSet, b: RowSet): Promise<RowSet> {
    if (typeof b === "boolean") return !b && a;
    if (a === false) return false;
    const rest = (a === true ? await this.range(0, this.rowCount) : this.keep(a.clone())).andNotInPlace(b);
    return !rest.isEmpty && rest;
  }

  spansOf(set: RowSet): RowSpan[] {
    const spans: RowSpan[] = [];
    if (set === true) addSpan(spans, 0, this.rowCount);
    if (typeof set === "boolean") return spans;
    if (!set.isEmpty && set.maximum() >= this.rowCount) throw new UnusableIndex();
    for (let start = 0; start < this.rowCount; start += SPAN_ROWS) {
      const end = Math.min(start + SPAN_ROWS, this.rowCount);
      if (set.rangeCardinality(start, end) > 0) addSpan(spans, start, end);
    }
    return spans;
  }

  free(): void {
    for (const bitmap of this.made) bitmap.dispose();
  }

  private keep(bitmap: RoaringBitmap32): RoaringBitmap32 {
    this.made.push(bitmap);
    return bitmap;
  }
}
