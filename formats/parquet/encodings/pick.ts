import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { takeRows } from "../../../shared/columns/kernels/take.ts";
import { HugeValues } from "../huge-values.ts";
import type { ValueDecoder } from "./decoder.ts";

/** Reads some of a page's values, in the cheapest way that their encoding and their share allow. */
export class ValuePicker {
  private all: ColumnBuilder | undefined;

  /** Passes the next `count` values, and appends those at the rising positions `picks`. */
  read(values: ValueDecoder, target: ColumnBuilder, count: number, picks: Int32Array, huge: HugeValues): void {
    if (picks.length === count) values.read(target, count, huge);
    else if (!values.pick?.(target, count, picks, huge)) this.readAndTake(values, target, count, picks, huge);
  }

  private readAndTake(
    values: ValueDecoder,
    target: ColumnBuilder,
    count: number,
    picks: Int32Array,
    huge: HugeValues,
  ): void {
    this.all ??= new ColumnBuilder(target.type);
    this.all.reset();
    const allHuge = new HugeValues();
    values.read(this.all, count, allHuge);
    for (const [position, bytes] of allHuge.byRow()) {
      if (picks.includes(position)) huge.keep(target.length + picks.indexOf(position), bytes);
    }
    takeRows(target, this.all.finish(), picks);
  }
}
