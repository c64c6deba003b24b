import { getBit } from "../bitmap.ts";
import { ColumnBuilder } from "../builder.ts";
import { type Column, dataViewOf, isValid } from "../column.ts";
import { byteWidth, type DataType } from "../types.ts";

/**
 * One exact value, for literals, statistics and partitions; never for each cell of a scan. Its type gives it meaning:
 * - `number` for floats only;
 * - `bigint` for integers of every width, unscaled decimals, days, and ticks of a time unit;
 * - bytes for strings and binaries;
 * - an array for a list's items, a struct's fields, or a map's `[key, value]` pairs.
 */
export type Scalar = null | boolean | number | bigint | Uint8Array | Scalar[];

/** Bytes in the result are views of the column, and live as long as it does. */
export function scalarAt(column: Column, row: number): Scalar {
  if (!isValid(column, row)) return null;
  const { type, values, offsets, children } = column;
  const width = byteWidth(type);
  switch (type.kind) {
    case "bool":
      return getBit(values, row) === 1;
    case "float":
      if (width === 2) return halfToNumber(values[row * 2] | (values[row * 2 + 1] << 8));
      return width === 4 ? dataViewOf(values).getFloat32(row * 4, true) : dataViewOf(values).getFloat64(row * 8, true);
    case "utf8":
    case "binary":
      return values.subarray(offsets[row], offsets[row + 1]);
    case "fixedBinary":
      return values.subarray(row * width, (row + 1) * width);
    case "list":
    case "map":
      return scalarsOf(children[0], offsets[row], offsets[row + 1]);
    case "fixedList":
      return scalarsOf(children[0], row * type.size, (row + 1) * type.size);
    case "struct":
      return children.map((child) => scalarAt(child, row));
    default: {
      let bits = 0n;
      if (width === 8) bits = dataViewOf(values).getBigUint64(row * 8, true);
      else
        for (let byte = (row + 1) * width - 1; byte >= row * width; byte--) bits = (bits << 8n) | BigInt(values[byte]);
      return type.kind === "int" && !type.signed ? bits : BigInt.asIntN(width * 8, bits);
    }
  }
}

export function scalarsOf(column: Column, start = 0, end = column.length): Scalar[] {
  return Array.from({ length: end - start }, (_, i) => scalarAt(column, start + i));
}

export function appendScalar(builder: ColumnBuilder, value: Scalar): void {
  if (value === null) builder.appendNull();
  else if (typeof value === "boolean") builder.appendBool(value);
  else if (typeof value === "number") builder.appendFloat(value);
  else if (typeof value === "bigint") builder.appendBigInt(value);
  else if (value instanceof Uint8Array) builder.appendBytes(value);
  else {
    const isStruct = builder.type.kind === "struct";
    for (const [i, part] of value.entries()) appendScalar(builder.children[isStruct ? i : 0], part);
    builder.endNested();
  }
}

export function columnOf(type: DataType, values: readonly Scalar[]): Column {
  const builder = new ColumnBuilder(type);
  for (const value of values) appendScalar(builder, value);
  return builder.finish();
}

/** One value repeated, as for a partition or a column that a file lacks. It is built once, not for each batch. */
export class ConstantColumn {
  private readonly single: Column;
  private readonly builder: ColumnBuilder;

  constructor(type: DataType, value: Scalar) {
    this.single = columnOf(type, [value]);
    this.builder = new ColumnBuilder(type);
  }

  /** Valid until the next call. */
  ofLength(length: number): Column {
    const { builder } = this;
    if (length < builder.length) builder.truncate(length);
    builder.reserve(length - builder.length);
    while (builder.length < length) {
      const copied = builder.length === 0 ? this.single : builder.finish();
      builder.appendRange(copied, 0, Math.min(copied.length, length - builder.length));
    }
    return builder.finish();
  }
}

export function halfToNumber(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >>> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0x1f) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (fraction + 1024) * 2 ** (exponent - 25));
}
