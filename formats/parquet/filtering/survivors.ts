import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column } from "../../../shared/columns/column.ts";
import { takeRows } from "../../../shared/columns/kernels/take.ts";
import type { DataType } from "../../../shared/columns/types.ts";
import type { Selection } from "./selection.ts";

const MAX_ROWS = 64 * 1024;
/** A filter that finds nothing shows progress after it has tested so many rows or bytes. */
const MAX_TESTED_ROWS = 1024 * 1024;
const MAX_TESTED_BYTES = 64 * 1024 * 1024;

/** The rows that have passed the tests so far, in the columns that those tests read. */
export interface Candidates extends Selection {
  readonly columns: readonly Column[];
  /** Whether so many rows pass that nearly every page will be needed. */
  readonly isDense: boolean;
}

/** Collects the rows that pass one stage of a filter, until there are enough to hand on. */
export class Survivors {
  readonly builders: readonly ColumnBuilder[];
  private rows = new Int32Array(0);
  private count = 0;
  private start = 0;
  private testedBytes = 0;

  constructor(types: readonly DataType[]) {
    this.builders = types.map((type) => new ColumnBuilder(type));
  }

  /** Drops what was released. No row before `start` will be added. */
  restartAt(start: number): void {
    for (const builder of this.builders) builder.reset();
    [this.start, this.count, this.testedBytes] = [start, 0, 0];
  }

  /** Whether they should be released before `row` is tested. */
  isReadyAt(row: number): boolean {
    return this.isFull() || row - this.start >= MAX_TESTED_ROWS || this.testedBytes >= MAX_TESTED_BYTES;
  }

  /** Adds the `matches` of a batch whose rows lie at `base`, or at `base` plus their `offsets`. */
  addMatches({ rowCount, columns }: Batch, matches: Int32Array, base: number, offsets?: Int32Array): void {
    this.testedBytes += byteSize(columns);
    if (matches.length === 0) return;
    for (const [i, builder] of this.builders.entries()) {
      if (matches.length === rowCount) builder.appendRange(columns[i], 0, rowCount);
      else takeRows(builder, columns[i], matches);
    }
    this.addRows(offsets ? matches.map((match) => offsets[match]) : matches, base);
  }

  /** For rows, counted from `base`, whose values the caller has appended to the builders. */
  addRows(added: Int32Array, base: number): void {
    if (this.count + added.length > this.rows.length) {
      const larger = new Int32Array(2 * (this.count + added.length));
      larger.set(this.rows);
      this.rows = larger;
    }
    const { rows, count } = this;
    const shift = base - this.start;
    for (let i = 0; i < added.length; i++) rows[count + i] = added[i] + shift;
    this.count += added.length;
  }

  /** `end` is the first row that was not tested. The result is valid until the next restart. */
  release(end: number): Candidates {
    const columns = this.builders.map((builder) => builder.finish());
    return { start: this.start, end, rows: this.rows.subarray(0, this.count), columns, isDense: this.isFull() };
  }

  private isFull(): boolean {
    return this.count >= MAX_ROWS || this.builders.reduce((sum, it) => sum + it.byteSize(), 0) >= BATCH_BYTES / 2;
  }
}
