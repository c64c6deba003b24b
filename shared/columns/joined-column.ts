import type { ColumnBuilder } from "./builder.ts";
import type { Column } from "./column.ts";

export interface ColumnRange {
  readonly column: Column;
  readonly start: number;
  readonly end: number;
}

/** Ranges of columns, end to end. `takeRows` reads the ranges themselves; any other use copies them together first. */
export interface JoinedColumn extends Column {
  readonly ranges: readonly ColumnRange[];
}

/** Replaces the builder's rows with those of the ranges. */
export function joinNow(builder: ColumnBuilder, ranges: readonly ColumnRange[]): Column {
  builder.reset();
  for (const { column, start, end } of ranges) builder.appendRange(column, start, end);
  return builder.finish();
}

/** As `joinNow`, but only once the result is looked into. That is too slow for a loop which does so for each row. */
export function joinLazily(builder: ColumnBuilder, ranges: readonly ColumnRange[]): JoinedColumn {
  let column: Column | undefined;
  const joined = (): Column => {
    column ??= joinNow(builder, ranges);
    return column;
  };
  return {
    type: builder.type,
    length: ranges.reduce((rows, { start, end }) => rows + end - start, 0),
    ranges,
    get nullCount() {
      return joined().nullCount;
    },
    get validity() {
      return joined().validity;
    },
    get offsets() {
      return joined().offsets;
    },
    get values() {
      return joined().values;
    },
    get children() {
      return joined().children;
    },
  };
}
