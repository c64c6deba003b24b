// Reads slices of a batch's arrays as trawl's columns, and trusts none of their offsets, indexes or counts.
import { bitmapBytes, copyBits, countBits, getBit } from "../../shared/columns/bitmap.ts";
import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type Column, makeColumn, NO_BYTES } from "../../shared/columns/column.ts";
import { byteWidth } from "../../shared/columns/types.ts";
import { firstFailing } from "../../shared/runtime/search.ts";
import { MAX_ROW_BYTES } from "../decoded-batch.ts";
import { damaged } from "../file-fault.ts";
import { type Body, misfit, type Region } from "./body.ts";
import { Budget } from "./budget.ts";
import { daysOfMillis, integersOf, rebased, resizedDecimals } from "./numbers.ts";
import { BUFFER_COUNTS, type StoredField } from "./schema.ts";
import { ViewReader } from "./views.ts";

/** Gives the values of a dictionary so far, and then one null. */
export type DictionaryOf = (stored: StoredField) => Column;

/** The rows that are being read, with their nulls. */
interface Slice {
  readonly start: number;
  readonly count: number;
  readonly budget: Budget;
  isValid(row: number): boolean;
}

type Parts = Partial<Pick<Column, "offsets" | "values" | "children">>;

export class StoredArray {
  readonly length: number;
  private readonly hasNulls: boolean;
  private readonly regions: Region[] = [];
  private readonly children: StoredArray[];
  private views?: ViewReader;
  private builder?: ColumnBuilder;
  private runEnds?: ArrayLike<number>;

  /** Takes its part of `body`, and reads nothing yet. */
  constructor(
    private readonly stored: StoredField,
    body: Body,
    private readonly dictionaryOf: DictionaryOf,
  ) {
    const { layout } = stored;
    const { length, nullCount } = body.nextArray();
    this.length = length;
    let count = BUFFER_COUNTS[layout] + (layout === "views" ? body.nextVariadicCount() : 0);
    if (body.message.isBeforeV5 && layout.endsWith("Union")) count++;
    while (this.regions.length < count) this.regions.push(body.nextRegion());
    this.hasNulls = nullCount > 0 && count > 0;
    this.children = stored.children.map((child) => new StoredArray(child, body, dictionaryOf));
  }

  /** The result is valid until the next call. */
  async read(start: number, end: number, budget: Budget): Promise<Column> {
    if (!(start >= 0 && start <= end && end <= this.length)) throw misfit();
    const count = end - start;
    budget.spend(count / 2);
    const validity = this.hasNulls ? await readBits(this.regions[0], start, count) : NO_BYTES;
    const nullCount = this.hasNulls ? count - countBits(validity, 0, count) : 0;
    const slice: Slice = { start, count, budget, isValid: (row) => nullCount === 0 || getBit(validity, row) === 1 };
    const { layout, field } = this.stored;
    if (layout === "dictionary") return this.readIndexes(slice);
    if (layout === "runs") return this.readRuns(slice);
    return makeColumn(field.type, count, { validity, nullCount, ...(await this.readParts(slice)) });
  }

  private async readParts(slice: Slice): Promise<Parts> {
    const { start, count, budget } = slice;
    const { regions, stored } = this;
    const { type } = stored.field;
    switch (stored.layout) {
      case "bits":
        return { values: await readBits(regions[1], start, count) };
      case "fixed": {
        const values = await this.readFixed(1, slice);
        if (stored.width === byteWidth(type)) return { values };
        return {
          values:
            type.kind === "date"
              ? daysOfMillis(values, slice.isValid)
              : resizedDecimals(values, stored.width, byteWidth(type)),
        };
      }
      case "bytes":
      case "list":
        return this.readByOffsets(slice);
      case "views":
        this.views ??= new ViewReader(regions[1], regions.slice(2));
        return this.views.read(start, count, slice.isValid, budget);
      case "listViews":
        return this.readListViews(slice);
      default: {
        const size = type.kind === "fixedList" ? type.size : 1;
        const children: Column[] = [];
        for (const child of this.children)
          children.push(await child.read(start * size, (start + count) * size, budget));
        return { children };
      }
    }
  }

  private readFixed(region: number, { start, count, budget }: Slice, extra = 0): Promise<Uint8Array> {
    const { width } = this.stored;
    budget.spend(count * width);
    return this.regions[region].read(start * width, (count + extra) * width);
  }

  private async readByOffsets(slice: Slice): Promise<Parts> {
    const { count, budget } = slice;
    // An empty array need not have its one offset.
    const stored = count === 0 ? [0] : integersOf(await this.readFixed(1, slice, 1), this.stored.width);
    const [first, last] = [stored[0], stored[count]];
    if (first < 0) throw misfit();
    const offsets = rebased(stored);
    if (this.children.length === 0) {
      budget.spend(last - first);
      return { offsets, values: await this.regions[2].read(first, last - first) };
    }
    const items = await this.children[0].read(first, last, budget);
    if (this.stored.field.type.kind === "map" && items.nullCount > 0) throw damaged("an entry of a map is null");
    return { offsets, children: [items] };
  }

  private async readListViews(slice: Slice): Promise<Parts> {
    const { count, budget } = slice;
    const starts = integersOf(await this.readFixed(1, slice), this.stored.width);
    const sizes = integersOf(await this.readFixed(2, slice), this.stored.width);
    const offsets = new Int32Array(count + 1);
    let [first, last] = [this.children[0].length, 0];
    for (let row = 0; row < count; row++) {
      const size = slice.isValid(row) ? sizes[row] : 0;
      if (size < 0) throw misfit();
      budget.spend(size);
      offsets[row + 1] = offsets[row] + size;
      if (size > 0) [first, last] = [Math.min(first, starts[row]), Math.max(last, starts[row] + size)];
    }
    first = Math.min(first, last);
    const rows = new Int32Array(offsets[count]);
    for (let row = 0; row < count; row++) {
      for (let at = offsets[row]; at < offsets[row + 1]; at++) rows[at] = starts[row] - first + at - offsets[row];
    }
    return { offsets, children: [budget.take(await this.children[0].read(first, last, budget), rows)] };
  }

  private async readIndexes(slice: Slice): Promise<Column> {
    const { stored } = this;
    const values = this.dictionaryOf(stored);
    const indexes = integersOf(await this.readFixed(1, slice), stored.width, stored.dictionary?.isSigned);
    const nullRow = values.length - 1;
    const rows = new Int32Array(slice.count).fill(nullRow);
    for (let row = 0; row < rows.length; row++) {
      if (!slice.isValid(row)) continue;
      if (!(indexes[row] >= 0 && indexes[row] < nullRow)) throw damaged("an index lies outside its dictionary");
      rows[row] = indexes[row];
    }
    this.builder ??= new ColumnBuilder(stored.field.type);
    return slice.budget.take(values, rows, this.builder);
  }

  private async readRuns({ start, count, budget }: Slice): Promise<Column> {
    const [ends, values] = this.children;
    this.runEnds ??= integersOf((await ends.read(0, ends.length, new Budget(MAX_ROW_BYTES))).values, ends.stored.width);
    const { runEnds } = this;
    const first = count === 0 ? 0 : firstFailing(0, runEnds.length, (run) => runEnds[run] <= start);
    const rows = new Int32Array(count);
    let run = first;
    for (let row = 0; row < count; row++) {
      if (runEnds[run] <= start + row) run++;
      if (!(runEnds[run] > start + row)) throw misfit();
      rows[row] = run - first;
    }
    return budget.take(await values.read(first, count === 0 ? 0 : run + 1, budget), rows);
  }
}

async function readBits(region: Region, start: number, count: number): Promise<Uint8Array> {
  const skipped = start % 8;
  const bytes = await region.read((start - skipped) / 8, count === 0 ? 0 : bitmapBytes(skipped + count));
  if (skipped === 0) return bytes;
  const shifted = new Uint8Array(bitmapBytes(count));
  copyBits(bytes, skipped, shifted, 0, count);
  return shifted;
}
