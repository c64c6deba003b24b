import type { Batch } from "../../../shared/columns/column.ts";
import { kernels, memory } from "../../../shared/columns/kernels/index.ts";
import { FLAGS, STEP } from "../../../shared/columns/kernels/layout.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { constantStats, mightMatch } from "../../../shared/predicate/prune.ts";
import { LeafBuffer, type PageStreams } from "../leaf-buffer.ts";
import { PageCursor } from "../page-cursor.ts";
import type { PageSupply } from "../page-supply.ts";
import type { SchemaNode } from "../schema.ts";
import type { Survivors } from "./survivors.ts";

const STEP_BYTES = 1024 * 1024;

/** Tests every row of a flat column. Where a page has a dictionary, only that is tested, and not each row's value. */
export class LeafScanner {
  private readonly filter: RowFilter;
  private readonly cursor: PageCursor;
  private readonly buffer: LeafBuffer;
  private readonly isNullable: boolean;

  /** `predicate` tests no other column. */
  constructor({ field, leaves: [leaf] }: SchemaNode, predicate: Predicate, supply: PageSupply) {
    const filter = new RowFilter(predicate, [field]);
    const passesNulls = mightMatch(predicate, () => constantStats(null));
    this.filter = filter;
    this.cursor = new PageCursor(
      leaf,
      supply,
      passesNulls ? undefined : (values) => filter.select({ rowCount: values.length, columns: [values] }),
    );
    this.buffer = new LeafBuffer(leaf, false);
    this.isNullable = leaf.maxDefinition > 0;
  }

  /** Adds the passing rows from `start` on, until `end` or until `survivors` is ready. Returns the row that it reached. */
  async scan(start: number, end: number, survivors: Survivors): Promise<number> {
    const { cursor } = this;
    let row = start;
    while (row < end && !survivors.isReadyAt(row)) {
      if (cursor.pageEndsBefore(row)) await cursor.nextPage(row);
      else if (cursor.row < row) this.pass(cursor.page as PageStreams, cursor.step(row - cursor.row, STEP_BYTES));
      else this.test(cursor.page as PageStreams, cursor.step(end - row, STEP_BYTES), survivors);
      row = Math.min(Math.max(row, cursor.row), end);
    }
    return row;
  }

  close(): void {
    this.cursor.closeChunk();
  }

  private pass(page: PageStreams, count: number): void {
    this.buffer.appendPicked(page, 0, false, this.readValueCount(page, count), NO_PICKS);
    this.cursor.advance(count, count, true);
  }

  private test(page: PageStreams, count: number, survivors: Survivors): void {
    const { buffer, cursor } = this;
    if (page.values.readPassing === undefined) {
      buffer.append(page, count);
      const batch: Batch = { rowCount: count, columns: [buffer.take(count).column] };
      survivors.addMatches(batch, this.filter.select(batch), cursor.row);
      buffer.dropTaken();
    } else {
      const valueCount = this.readValueCount(page, count);
      if (valueCount > 0) {
        const passing = page.values.readPassing(survivors.builders[0], valueCount);
        survivors.addRows(valueCount < count ? rowsOfValues(passing) : passing, cursor.row);
      }
    }
    cursor.advance(count, count, true);
  }

  /** How many of the next `count` rows are not null. If some are, FLAGS tell which. */
  private readValueCount({ definitions }: PageStreams, count: number): number {
    if (!this.isNullable || definitions.skipRepeated(1, count)) return count;
    definitions.readBytes(FLAGS, count);
    return kernels.sumFlags(count);
  }
}

const NO_PICKS = new Int32Array(0);
const valueRows = new Int32Array(STEP + 1);

/** Replaces the positions of some values by those of their rows, which are the set FLAGS. */
function rowsOfValues(values: Int32Array): Int32Array {
  const { bytes } = memory;
  const last = values.at(-1) ?? -1;
  for (let row = 0, value = 0; value <= last; row++) {
    valueRows[value] = row;
    value += bytes[FLAGS + row];
  }
  for (let i = 0; i < values.length; i++) values[i] = valueRows[values[i]];
  return values;
}
