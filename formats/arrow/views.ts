import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type Column, dataViewOf, viewAs } from "../../shared/columns/column.ts";
import { BINARY } from "../../shared/columns/types.ts";
import { collect, mapAhead } from "../../shared/runtime/concurrency.ts";
import { COPY_SLACK, copyWords } from "../text/words.ts";
import { misfit, type Region } from "./body.ts";
import type { Budget } from "./budget.ts";

/** A view is a length, and then either the bytes themselves, or their first four, a buffer's number and an offset. */
const VIEW_BYTES = 16;
const MAX_INLINE_BYTES = 12;
const BUFFERS_AHEAD = 16;
const LONG_COPY_BYTES = 256; // From here on a native copy repays the call.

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
    return this.copy(bytes, isValid, total);
  }

  private async hold(needed: ReadonlySet<number>): Promise<void> {
    const load = async (index: number): Promise<[number, Uint8Array]> => {
      if (index >= this.buffers.length) throw misfit();
      return [index, this.held.get(index) ?? (await this.buffers[index].whole())];
    };
    if (needed.size > 0) this.held = new Map(await collect(mapAhead([...needed], BUFFERS_AHEAD, load)));
  }

  private copy(
    bytes: Uint8Array,
    isValid: (row: number) => boolean,
    total: number,
  ): Pick<Column, "offsets" | "values"> {
    const { builder, held } = this;
    const [words, views] = [viewAs(Uint32Array, bytes), dataViewOf(bytes)];
    const count = words.length / 4;
    builder.reset();
    builder.reserve(count);
    let out = builder.reserveBytes(total + COPY_SLACK);
    const { offsets, values, view } = builder;
    let [index, buffer, source] = [-1, bytes, views];
    for (let row = 0; row < count; row++) {
      const length = isValid(row) ? words[4 * row] : 0;
      if (length <= MAX_INLINE_BYTES) {
        for (let word = 0; 4 * word < length; word++) view.setUint32(out + 4 * word, words[4 * row + 1 + word], true);
      } else {
        if (words[4 * row + 2] !== index) {
          index = words[4 * row + 2];
          buffer = held.get(index) as Uint8Array;
          source = dataViewOf(buffer);
        }
        const from = words[4 * row + 3];
        if (from + length > buffer.length) throw misfit();
        if (length >= LONG_COPY_BYTES || from + length + COPY_SLACK > buffer.length)
          values.set(buffer.subarray(from, from + length), out);
        else copyWords(source, from, from + length, view, out);
      }
      out += length;
      offsets[row + 1] = out;
    }
    return { offsets: offsets.subarray(0, count + 1), values: values.subarray(0, out) };
  }
}
