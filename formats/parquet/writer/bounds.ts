import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import type { Column } from "../../../shared/columns/column.ts";
import { extremeRows } from "../../../shared/columns/compute/extremes.ts";
import { byteWidth, type DataType } from "../../../shared/columns/types.ts";
import { isUnsigned } from "../../../shared/columns/values/numbers.ts";
import { scalarAt } from "../../../shared/columns/values/scalar.ts";
import { geoOf } from "../../geo.ts";
import { Physical } from "../leaf-type.ts";
import { arena, kernels, MAX_KERNEL_BYTES } from "./kernels/index.ts";
import { PageBody } from "./page-body.ts";
import type { Stored } from "./schema.ts";

/** Longer bounds would swell the footer, and are left out. */
const MAX_BOUND_BYTES = 256;

/** The least and the greatest value of a column chunk. */
export class ChunkBounds {
  /** The least and greatest value of each column that was included. Undefined once the chunk can have no bounds. */
  private extremes?: ColumnBuilder;

  constructor(
    type: DataType,
    private readonly stored: Stored,
  ) {
    const isOrdered = stored.physical !== Physical.INT96 && geoOf(type) === undefined;
    if (isOrdered) this.extremes = new ColumnBuilder(type);
  }

  /** `column` must have no nulls, and its values must fit their physical type. */
  include(column: Column): void {
    if (this.extremes === undefined || column.length === 0) return;
    const rows = this.extremeRows(column);
    if (rows.every((row) => isUsable(column, row))) this.extremes.appendRows(column, Int32Array.from(rows));
    else this.extremes = undefined;
  }

  /** Encodes the bounds for the statistics: as plain values, with no length before a byte array. */
  encode(): { min?: Uint8Array; max?: Uint8Array } {
    if (this.extremes === undefined || this.extremes.length === 0) return {};
    const column = this.extremes.finish();
    const [min, max] = extremeRows(column).map((row, isMax) => {
      const single = new ColumnBuilder(column.type);
      single.appendRange(column, row, row + 1);
      const body = new PageBody();
      body.appendPlain(single.finish(), this.stored);
      const bytes = body.take().subarray(this.stored.physical === Physical.BYTE_ARRAY ? 4 : 0);
      // The format asks for -0 as a least value of zero, and +0 as a greatest.
      if (column.type.kind === "float" && scalarAt(column, row) === 0) bytes[bytes.length - 1] = isMax ? 0 : 0x80;
      return bytes;
    });
    return { min, max };
  }

  /** Most values that miss the dictionary have 64 bits, and a kernel is several times as fast for those. */
  private extremeRows(column: Column): number[] {
    const { type, length, values } = column;
    const isDouble = this.stored.physical === Physical.DOUBLE;
    const isSigned64 = isDouble || (this.stored.physical === Physical.INT64 && !isUnsigned(type));
    if (!isSigned64 || values.length > MAX_KERNEL_BYTES) return extremeRows(column);
    return arena.borrow(() => {
      const rows = arena.take(8);
      kernels.findExtremes(arena.copyIn(values), byteWidth(type), length, isDouble, rows);
      return [...arena.words.subarray(rows / 4, rows / 4 + 2)];
    });
  }
}

/** A NaN is the greatest value to some readers and no value to others, so its chunk gets no bounds. */
function isUsable(column: Column, row: number): boolean {
  const value = scalarAt(column, row);
  return value instanceof Uint8Array ? value.length <= MAX_BOUND_BYTES : !Number.isNaN(value);
}
