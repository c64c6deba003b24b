import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { compareScalars } from "../../shared/columns/compute/compare.ts";
import { sameType } from "../../shared/columns/types.ts";
import { fitsType } from "../../shared/columns/values/numbers.ts";
import { type Scalar, scalarAt } from "../../shared/columns/values/scalar.ts";
import type { ColumnRef, ColumnStats } from "../../shared/predicate/predicate.ts";
import { rebaseBound } from "../rebase.ts";
import { converterFor } from "./encodings/convert.ts";
import type { Footer, RowGroup } from "./footer.ts";
import { Physical } from "./leaf-type.ts";
import type { ChunkStatistics, ColumnOrder } from "./metadata.ts";
import type { Leaf, SchemaNode } from "./schema.ts";

// Arrow C++ misordered decimals before 4.0 (PARQUET-1655), and miscounted the nulls and bounds of dictionary arrays
// before 6.0 (ARROW-11634, ARROW-12513).
const EARLY_ARROW_WRITER = /^parquet-cpp( version|-arrow version [0-5]\.)/;
// Polars before 2.2 gives a page with a NaN no bounds, and makes a chunk's bounds of those of its other pages.
const EARLY_POLARS = /^Polars(?!.* version (2\.([2-9]|\d\d)|[3-9]|\d\d))/;

/** What a row group's statistics say of a column, leaving out whatever cannot be trusted. */
export function statsOf(footer: Footer, group: RowGroup, column: ColumnRef): ColumnStats | undefined {
  const stats = statedStatsOf(footer, group, column);
  const mayLackPages = column.type.kind === "float" && EARLY_POLARS.test(footer.createdBy);
  return stats && mayLackPages ? { nullCount: stats.nullCount, rowCount: stats.rowCount } : stats;
}

/** The same, with bounds that are rightly ordered but may leave out some pages. */
export function statedStatsOf(footer: Footer, group: RowGroup, column: ColumnRef): ColumnStats | undefined {
  const leaf = leafAt(footer.schema.columns, column.path);
  if (leaf === undefined || leaf.unknown !== undefined || !sameType(leaf.type, column.type)) return undefined;
  const statistics = group.columns.at(leaf.index).metaData?.statistics;
  if (statistics === undefined) return undefined;
  const isEarlyArrow = EARLY_ARROW_WRITER.test(footer.createdBy);
  const bounds =
    isEarlyArrow && leaf.physical >= Physical.BYTE_ARRAY
      ? undefined
      : boundsOf(statistics, leaf, footer.columnOrders[leaf.index]);
  // Writers differ on whether a field of a null struct counts as null.
  const nulls = isEarlyArrow || column.path.length > 1 ? undefined : statistics.nullCount;
  const isPlausible = nulls !== undefined && nulls >= 0 && nulls <= group.rowCount - (bounds === undefined ? 0 : 1);
  return { ...bounds, nullCount: isPlausible ? nulls : undefined, rowCount: group.rowCount };
}

export function leafAt(nodes: readonly SchemaNode[], [name, ...rest]: readonly string[]): Leaf | undefined {
  const node = nodes.find((candidate) => candidate.field.name === name);
  if (node === undefined) return undefined;
  if (rest.length > 0) return node.field.type.kind === "struct" ? leafAt(node.children, rest) : undefined;
  return node.children.length === 0 ? node.leaves[0] : undefined;
}

function boundsOf(statistics: ChunkStatistics, leaf: Leaf, order: ColumnOrder | undefined): ColumnStats | undefined {
  const { type, physical } = leaf;
  if (physical === Physical.INT96 || type.kind === "null") return undefined;
  if (type.kind === "binary" && type.annotation === "wkb") return undefined; // Geometries have no order.
  // The old min and max, and bounds with no declared order, were compared as signed numbers or signed bytes.
  const isSigned = physical < Physical.BYTE_ARRAY && !(type.kind === "int" && !type.signed);
  const isOrdered = order === undefined ? isSigned : isKnownOrder(order, leaf);
  const isModern = statistics.minValue !== undefined || statistics.maxValue !== undefined;
  if (!(isModern ? isOrdered : isSigned)) return undefined;
  const [min, max] = isModern ? [statistics.minValue, statistics.maxValue] : [statistics.min, statistics.max];
  if (min === undefined || max === undefined) return undefined;
  // A truncated bound is still a bound, but two equal ones would claim that every value is that one.
  const isTruncated = statistics.isMaxValueExact === false || statistics.isMinValueExact === false;
  return isTruncated && Buffer.compare(min, max) === 0 ? undefined : decodeBounds(min, max, leaf);
}

export function isKnownOrder(order: ColumnOrder | undefined, leaf: Leaf): boolean {
  return order?.typeOrder !== undefined || (order?.ieee754TotalOrder !== undefined && leaf.type.kind === "float");
}

/** Undefined unless both are values of the leaf's type, and in order. */
export function decodeBounds(minBytes: Uint8Array, maxBytes: Uint8Array, leaf: Leaf): ColumnStats | undefined {
  const [min, max] = [decodeBound(minBytes, leaf), decodeBound(maxBytes, leaf)];
  if (min === undefined || max === undefined || Number.isNaN(min) || Number.isNaN(max)) return undefined;
  const { type, rebase } = leaf;
  if (compareScalars(min, max) > 0 || !fitsType(min, type) || !fitsType(max, type)) return undefined;
  if (rebase === undefined) return { min, max };
  return { min: rebaseBound(rebase, type, min as bigint, -1), max: rebaseBound(rebase, type, max as bigint, 1) };
}

function decodeBound(bytes: Uint8Array, leaf: Leaf): Scalar | undefined {
  if (leaf.type.kind === "utf8" || leaf.type.kind === "binary") return bytes;
  if (leaf.type.kind === "bool") return bytes.length === 1 && bytes[0] <= 1 ? bytes[0] === 1 : undefined;
  if (bytes.length === 0 || (leaf.storedWidth > 0 && bytes.length !== leaf.storedWidth)) return undefined;
  const builder = new ColumnBuilder(leaf.type);
  try {
    converterFor({ ...leaf, rebase: undefined })(bytes, bytes.length, 1, builder);
  } catch {
    return undefined; // Not a value of the column's type.
  }
  return scalarAt(builder.finish(), 0);
}
