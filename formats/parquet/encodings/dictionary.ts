import { isUtf8 } from "node:buffer";
import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { type Column, holdsValidUtf8 } from "../../../shared/columns/column.ts";
import { kernels, memory, wordsAt } from "../../../shared/columns/kernels/index.ts";
import { INTEGERS, STEP } from "../../../shared/columns/kernels/layout.ts";
import { ValueTable } from "../../../shared/columns/kernels/value-table.ts";
import type { DataType } from "../../../shared/columns/types.ts";
import { HugeValues } from "../huge-values.ts";
import { fitByLongest, notUtf8, type ValueDecoder } from "./decoder.ts";
import { RleDecoder } from "./rle.ts";

/** The positions of the values that pass a filter. */
export type ValueTest = (values: Column) => Int32Array;

const passingPositions = new Int32Array(STEP);

/** A chunk's distinct values, converted and checked once. */
export class Dictionary extends ValueTable {
  /** By index. The table has empty strings in their place. */
  readonly hugeValues = new Map<number, Uint8Array>();
  /** If it was tested: a 1 for each value that passes, and how many do. */
  passes: Uint8Array | undefined;
  passingCount: number | undefined;

  /** `pageBytes` bounds the bytes of its strings. */
  constructor(
    private readonly type: DataType,
    readonly size: number,
    pageBytes: number,
  ) {
    super(type, size, pageBytes);
  }

  load(entries: ValueDecoder, test?: ValueTest): void {
    const passes = test && new Uint8Array(this.size);
    let passingCount = 0;
    const staged = new ColumnBuilder(this.type);
    for (let done = 0; done < this.size; done += staged.length) {
      staged.reset();
      const huge = new HugeValues();
      entries.read(staged, Math.min(this.size - done, STEP), huge);
      for (const [row, bytes] of huge.byRow()) {
        if (this.type.kind === "utf8" && !isUtf8(bytes)) throw notUtf8();
        this.hugeValues.set(done + row, bytes);
      }
      const column = staged.finish();
      if (!holdsValidUtf8(column)) throw notUtf8();
      this.add(column);
      const passing = test?.(column) ?? [];
      for (let i = 0; i < passing.length; i++) (passes as Uint8Array)[done + passing[i]] = 1;
      passingCount += passing.length;
    }
    // The test did not see the huge values.
    if (passes !== undefined && this.hugeValues.size === 0) [this.passes, this.passingCount] = [passes, passingCount];
  }
}

export function dictionaryDecoder(page: Uint8Array, dictionary: Dictionary): ValueDecoder {
  const indices = new RleDecoder(page.subarray(1), page[0]);
  const { passes } = dictionary;
  const stageIndices = (count: number): void => {
    indices.readWords(INTEGERS, count);
    if (kernels.highest(INTEGERS, count) >>> 0 >= dictionary.size) {
      throw new Error("an index lies outside its dictionary");
    }
  };
  const appendStaged = (target: ColumnBuilder, count: number, huge: HugeValues): void => {
    if (dictionary.hugeValues.size > 0) {
      for (const [i, index] of wordsAt(INTEGERS, count).entries()) {
        const bytes = dictionary.hugeValues.get(index);
        if (bytes !== undefined) huge.keep(target.length + i, bytes);
      }
    }
    dictionary.lookUp(target, count);
  };
  return {
    fit: (count, bytes) => fitByLongest(count, bytes, dictionary.longest),
    read(target, count, huge) {
      stageIndices(count);
      appendStaged(target, count, huge);
    },
    pick(target, count, picks, huge) {
      stageIndices(count);
      keepPickedIndices(picks);
      appendStaged(target, picks.length, huge);
      return true;
    },
    readPassing:
      passes &&
      ((target, count) => {
        stageIndices(count);
        const positions = keepPassingIndices(passes, count);
        dictionary.lookUp(target, positions.length);
        return positions;
      }),
  };
}

function keepPickedIndices(picks: Int32Array): void {
  const { words } = memory;
  for (let i = 0; i < picks.length; i++) words[INTEGERS / 4 + i] = words[INTEGERS / 4 + picks[i]];
}

/** Moves those of `count` INTEGERS that pass to the front, and returns where they were. */
function keepPassingIndices(passes: Uint8Array, count: number): Int32Array {
  const indices = wordsAt(INTEGERS, count);
  let kept = 0;
  for (let i = 0; i < count; i++) {
    passingPositions[kept] = i;
    kept += passes[indices[i]];
  }
  const positions = passingPositions.subarray(0, kept);
  keepPickedIndices(positions);
  return positions;
}
