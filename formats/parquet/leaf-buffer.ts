import { clearBit, getBit, setBit } from "../../shared/columns/bitmap.ts";
import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type Column, holdsValidUtf8, NO_BYTES, viewAs } from "../../shared/columns/column.ts";
import { bytesAt, kernels, wordsAt } from "../../shared/columns/kernels/index.ts";
import { DEFINITIONS, FLAGS, OUTPUT, REPETITIONS, WINDOW_BYTES } from "../../shared/columns/kernels/layout.ts";
import { spreadOverFlags, storeFlags } from "../../shared/columns/kernels/staged.ts";
import { hasOffsets } from "../../shared/columns/types.ts";
import { overLimit } from "../file-fault.ts";
import { notUtf8, type ValueDecoder } from "./encodings/decoder.ts";
import { ValuePicker } from "./encodings/pick.ts";
import type { RleDecoder } from "./encodings/rle.ts";
import { HugeValues } from "./huge-values.ts";
import type { Leaf } from "./schema.ts";

const MAX_ENTRIES = 1 << 25;

/** The three streams of a data page. */
export interface PageStreams {
  readonly repetitions: RleDecoder;
  readonly definitions: RleDecoder;
  readonly values: ValueDecoder;
  /** Whether its strings are known to be UTF-8, as those of a dictionary are. */
  readonly isChecked: boolean;
}

/** Whole rows of one leaf. Levels are there only if it is nested, and repetitions only if it is in a list. */
export interface LeafRows {
  readonly column: Column;
  readonly definitions: Uint8Array;
  readonly repetitions: Uint8Array;
}

/** Decoded entries of one leaf. It may hold more than a batch takes, and keeps the surplus for the next. */
export class LeafBuffer {
  /** The last may be unfinished, if the leaf is in a list. */
  rowsBegun = 0;
  private readonly slots: ColumnBuilder;
  private readonly huge = new HugeValues();
  private readonly picker = new ValuePicker();
  private entries = 0;
  private definitions = NO_BYTES;
  private repetitions = NO_BYTES;
  private isChecked = true;
  private takenEntries = 0;
  private surplus: ColumnBuilder | undefined;

  constructor(
    private readonly leaf: Leaf,
    private readonly isNested: boolean,
  ) {
    this.slots = new ColumnBuilder(leaf.type);
  }

  get byteSize(): number {
    return this.slots.byteSize() + this.huge.bytesBefore(this.slots.length) + (this.isNested ? this.entries : 0);
  }

  /** Makes room at once, and for a somewhat longer next batch too. Growing step by step would touch thrice the memory. */
  expectRows(rows: number): void {
    this.slots.reserve(rows, rows >>> 1);
  }

  /** Decodes `count` entries, and returns how many rows they begin. */
  append(page: PageStreams, count: number): number {
    if (this.isNested) stageLevels(page, this.leaf, count);
    const hasFlags = !this.isNested && this.leaf.maxDefinition > 0 && !page.definitions.skipRepeated(1, count);
    if (hasFlags) page.definitions.readBytes(FLAGS, count);
    return this.appendStaged(page, count, hasFlags);
  }

  /**
   * Passes the page's next `valueCount` values, and keeps those at `picks` as the values of `count` entries. The caller
   * has left those entries' levels in the kernels' memory if the leaf is nested, and else their FLAGS if `hasFlags`.
   */
  appendPicked(page: PageStreams, count: number, hasFlags: boolean, valueCount: number, picks: Int32Array): void {
    if (count > 0) this.appendStaged(page, count, hasFlags, { valueCount, picks });
    else if (valueCount > 0) this.readValues(page, valueCount, picks);
  }

  /** Whether the last `count` entries begin with a new row. */
  startsRow(count: number): boolean {
    return this.leaf.maxRepetition === 0 || this.repetitions[this.entries - count] === 0;
  }

  /** About what the first `rows` rows take. */
  bytesOf(rows: number): number {
    const { entries, slots } = this.cutAt(rows);
    const valueBytes = hasOffsets(this.leaf.type) ? slots * 4 + this.slots.offsets[slots] : slots * this.slots.width;
    return (
      valueBytes + this.huge.bytesBefore(slots) + entries / 8 + (this.leaf.maxRepetition > 0 ? rows * 4 + entries : 0)
    );
  }

  /** The first `rows` rows, valid until `dropTaken`, which must come before any other call. */
  take(rows: number): LeafRows {
    const cut = this.cutAt(rows);
    if (cut.slots < this.slots.length) {
      this.surplus ??= new ColumnBuilder(this.leaf.type);
      this.surplus.appendRange(this.slots.finish(), cut.slots, this.slots.length);
      this.slots.truncate(cut.slots);
    }
    this.takenEntries = cut.entries;
    this.rowsBegun -= rows;
    const column = this.huge.isEmpty ? this.slots.finish() : this.huge.takeInto(this.slots.finish());
    if (!this.isChecked && !holdsValidUtf8(column)) throw notUtf8();
    if (!this.isNested) return { column, definitions: NO_BYTES, repetitions: NO_BYTES };
    return {
      column,
      definitions: this.definitions.subarray(0, cut.entries),
      repetitions: this.repetitions.subarray(0, cut.entries),
    };
  }

  dropTaken(): void {
    this.slots.reset();
    if (this.surplus !== undefined && this.surplus.length > 0) {
      this.slots.appendRange(this.surplus.finish(), 0, this.surplus.length);
      this.surplus.reset();
    } else this.isChecked = true;
    this.definitions.copyWithin(0, this.takenEntries, this.entries);
    this.repetitions.copyWithin(0, this.takenEntries, this.entries);
    this.entries -= this.takenEntries;
  }

  /** Where the first `rows` rows end. It counts from the back, as the surplus is usually small. */
  private cutAt(rows: number): { entries: number; slots: number } {
    const { definitions, repetitions, leaf } = this;
    if (leaf.maxRepetition === 0) return { entries: rows, slots: rows };
    let { entries } = this;
    let slots = this.slots.length;
    for (let surplusRows = this.rowsBegun - rows; surplusRows > 0; ) {
      entries--;
      if (definitions[entries] >= leaf.slotDefinition) slots--;
      if (repetitions[entries] === 0) surplusRows--;
    }
    return { entries, slots };
  }

  private appendStaged(
    page: PageStreams,
    count: number,
    hasFlags: boolean,
    picked?: { valueCount: number; picks: Int32Array },
  ): number {
    const { slots, leaf, isNested } = this;
    const start = slots.length;
    slots.reserve(count);
    const rows = isNested ? this.keepLevels(count) : count;
    const slotCount = isNested ? kernels.flagSlots(count, leaf.slotDefinition, leaf.maxDefinition) : count;
    const nulls = isNested || hasFlags ? storeFlags(slots.validity, start, slotCount) : 0;
    slots.nullCount += nulls;

    const valueCount = picked?.valueCount ?? slotCount - nulls;
    if (valueCount > 0) this.readValues(page, valueCount, picked?.picks);
    if (nulls > 0) spreadOverNulls(slots, start, slotCount);
    if (nulls > 0 && !this.huge.isEmpty) this.huge.spreadOverNulls(start, slots.validity);
    this.entries += count;
    this.rowsBegun += rows;
    return rows;
  }

  private readValues({ values, isChecked }: PageStreams, count: number, picks?: Int32Array): void {
    if (this.leaf.type.kind === "null") throw new Error("a column of the null type has a value");
    if (picks === undefined) values.read(this.slots, count, this.huge);
    else this.picker.read(values, this.slots, count, picks, this.huge);
    this.isChecked &&= isChecked;
  }

  /** Copies `count` entries' levels from the kernels' memory, and returns how many rows they begin. */
  private keepLevels(count: number): number {
    this.reserveLevels(count);
    this.definitions.set(bytesAt(DEFINITIONS, count), this.entries);
    if (this.leaf.maxRepetition === 0) return count;
    this.repetitions.set(bytesAt(REPETITIONS, count), this.entries);
    return kernels.countRows(count);
  }

  private reserveLevels(count: number): void {
    const needed = this.entries + count;
    if (needed <= this.definitions.length) return;
    if (needed > MAX_ENTRIES) throw overLimit(`one row has more than ${MAX_ENTRIES} list items`);
    const grown = (levels: Uint8Array): Uint8Array<ArrayBuffer> => {
      const larger = new Uint8Array(Math.min(needed * 2, MAX_ENTRIES));
      larger.set(levels);
      return larger;
    };
    this.definitions = grown(this.definitions);
    if (this.leaf.maxRepetition > 0) this.repetitions = grown(this.repetitions);
  }
}

/** Decodes the levels of a nested leaf's next `count` entries into the kernels' memory. */
export function stageLevels(page: PageStreams, { maxDefinition, maxRepetition }: Leaf, count: number): void {
  if (maxDefinition > 0) page.definitions.readBytes(DEFINITIONS, count);
  else bytesAt(DEFINITIONS, count).fill(0);
  if (kernels.anyLevelAbove(DEFINITIONS, count, maxDefinition)) throw levelTooHigh();
  if (maxRepetition === 0) return;
  page.repetitions.readBytes(REPETITIONS, count);
  if (kernels.anyLevelAbove(REPETITIONS, count, maxRepetition)) throw levelTooHigh();
}

function levelTooHigh(): Error {
  return new Error("a level is higher than the schema allows");
}

/**
 * Moves the values just appended from row `start` on apart, so that they fill those of `slots` rows that FLAGS and the
 * builder's validity call valid.
 */
function spreadOverNulls(target: ColumnBuilder, start: number, slots: number): void {
  const { width, type } = target;
  if (hasOffsets(type)) {
    // A null string ends where the one before it does, so the bytes stay where they are.
    const offsets = viewAs(Uint8Array, target.offsets.subarray(start));
    spreadOverFlags(offsets.subarray(4), 4, slots, offsets.subarray(0, 4));
    target.offsets.set(wordsAt(OUTPUT, slots), start + 1);
  } else if (width > 0 && slots * width <= WINDOW_BYTES && width <= 32) {
    spreadOverFlags(target.values.subarray(start * width), width, slots);
    target.values.set(bytesAt(OUTPUT, slots * width), start * width);
  } else if (type.kind !== "null") spreadInPlace(target, start, slots);
  target.length = start + slots;
}

/** For booleans and wide values. It runs backwards, until the rest is in place or is all null. */
function spreadInPlace({ values, validity, width, length }: ColumnBuilder, start: number, slots: number): void {
  for (let from = length - 1, to = start + slots - 1; from < to && from >= start; to--) {
    if (width > 0) values.copyWithin(to * width, from * width, (from + 1) * width);
    else if (getBit(values, from) === 1) setBit(values, to);
    else clearBit(values, to);
    from -= getBit(validity, to);
  }
}
