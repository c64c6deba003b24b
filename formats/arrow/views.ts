import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type Column, viewAs } from "../../shared/columns/column.ts";
import { BINARY } from "../../shared/columns/types.ts";
import { collect, mapAhead } from "../../shared/runtime/concurrency.ts";
import { misfit, type Region } from "./body.ts";
import type { Budget } from "./budget.ts";

/** A view is a length, and then either the bytes themselves, or their first four, a buffer's number and an offset. */
const VIEW_BYTES = 16;
const MAX_INLINE_BYTES = 12;
const BUFFERS_AHEAD = 16;

/** Reads strings and binaries in the layout that Polars writes. */
export class ViewReader {
  private readonly builder = new ColumnBuilder(BINARY);
  /** The buffers that the last slice pointed into. Most writers fill theirs in order. */
  private held = new Map<number, Uint8Array>();

  constructor(
    private readonly views: Region,
    private readonly buffers: readonly Region[],
  ) {}

  async read(
    start: number,
    count: number,
    isValid: (row: number) => boolean,
    budget: Budget,
  ): Promise<Pick<Column, "offsets" | "values">> {
    const bytes = await this.views.read(start * VIEW_BYTES, count * VIEW_BYTES);
    const words = viewAs(Uint32Array, bytes);
    const needed = new Set<number>();
    let total = 4 * count;
    for (let row = 0, last = -1; row < count; row++) {
      const length = isValid(row) ? words[4 * row] : 0;
      total += length;
      if (length <= MAX_INLINE_BYTES || words[4 * row + 2] === last) continue;
      last = words[4 * row + 2];
      needed.add(last);
    }
    budget.spend(total);
    await this.hold(needed);
    return this.copy(bytes, isValid);
  }

  private async hold(needed: ReadonlySet<number>): Promise<void> {
    const load = async (index: number): Promise<[number, Uint8Array]> => {
      if (index >= this.buffers.length) throw misfit();
      return [index, this.held.get(index) ?? (await this.buffers[index].whole())];
    };
    if (needed.size > 0) this.held = new Map(await collect(mapAhead([...needed], BUFFERS_AHEAD, load)));
  }

  private copy(bytes: Uint8Array, isValid: (row: number) => boolean): Pick<Column, "offsets" | "values"> {
    const { builder, held } = this;
    const words = viewAs(Uint32Array, bytes);
    builder.reset();
    for (let row = 0; row < words.length / 4; row++) {
      const length = isValid(row) ? words[4 * row] : 0;
      const isInline = length <= MAX_INLINE_BYTES;
      const source = isInline ? bytes : (held.get(words[4 * row + 2]) as Uint8Array);
      const from = isInline ? row * VIEW_BYTES + 4 : words[4 * row + 3];
      if (from + length > source.length) throw misfit();
      builder.appendBytes(source, from, from + length);
    }
    const { offsets, values } = builder.finish();
    return { offsets, values };
  }
}
