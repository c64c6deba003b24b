// What cutting a query takes and gives. `admitQuery` lists a query's tables, the caller finds their fields, and
// `cutQuery` says what each scan does and what is left for the final step.
import type { DataType, Field } from "../../shared/columns/types.ts";
import type { ChangeKey } from "../../shared/jobs/plan.ts";
import type { ChangeRules } from "../../shared/jobs/request.ts";
import type { UnitTop } from "../../shared/jobs/spec.ts";

/** A table as the query names it. It may hold a credential, so only `label` may be shown or stored. */
export interface TableName {
  /** One part for `orders` and for `'s3://lake/orders'`, three for `lake.shop.orders`. The first spelling is kept. */
  readonly parts: readonly string[];
  /** Written in single quotes, so it is a source. Any other name is a `--table` or a catalog's, in any letter case. */
  readonly isSource: boolean;
  readonly label: string;
}

/** The value of a `?`, `$1` or `$name`, as plain JSON. */
export interface QueryParameter {
  /** Not a nested type. */
  readonly type: DataType;
  /** As trawl prints it in CSV, except that bytes are in hexadecimal. */
  readonly text: string | null;
}

export interface ChangeOptions extends ChangeRules {
  /** The columns of the table's key. */
  readonly key: readonly string[];
  /** Otherwise every row is an insert. */
  readonly hasKinds: boolean;
  /** The table's deletes hold nothing but the key. */
  readonly deletesByKey?: boolean;
}

export interface CutOptions {
  /** The fields of each of the query's `tables`. */
  readonly tables: readonly (readonly Field[])[];
  /** One for each of the query's `parameters`. */
  readonly parameters?: readonly QueryParameter[];
  /** What `now()` and its like stand for. */
  readonly nowMs: number;
  /** Set if the one table holds a follower's changes. */
  readonly changes?: ChangeOptions;
}

/** The name under which a per-unit query reads its window of batches. */
export const WINDOW_INPUT = "trawl_window";

/** The one read of one table, however often the query names it. So the whole query sees one version. */
export interface QueryScan {
  /** An index into the query's `tables`. */
  readonly table: number;
  /** The name under which the final query reads `fields`. It reads them at most once, and may stop early. */
  readonly input: string;
  /**
   * Top-level columns, spelled as the table spells them. When there are none, the scan only counts: `fields` is one
   * int64 column, whose values must add up to the number of rows that pass `where`. Metadata may give that number.
   */
  readonly columns: readonly string[];
  /** In the language of `--where`, to be applied exactly. It may read columns that are not in `columns`. */
  readonly where?: string;
  /** The most rows to take after `where`. With a limit, `unitSql` gives one row for each row that it reads. */
  readonly limit?: number;
  /** Reads `columns` from `WINDOW_INPUT`. Any division of the rows into windows is right, and so is skipping empty ones. */
  readonly unitSql?: string;
  /** What the scan gives: the result of `unitSql`, or else `columns`. */
  readonly fields: readonly Field[];
  /** What `unitSql` does. All but "rows" give few rows for many, so they gain from large windows. */
  readonly unitWork?: "rows" | "aggregate" | "distinct" | "top";
  /** Set if `unitSql` keeps the first rows by one of `columns`. */
  readonly top?: ScanTop;
}

export interface ScanTop extends UnitTop {
  /** `unitSql` has no condition of its own, so every row that passes `where` takes part. */
  readonly ranksAll: boolean;
}

export interface CutQuery {
  /** The result's columns. Their names may repeat. */
  readonly fields: readonly Field[];
  /** Empty when no table needs to be read, as for `SELECT 1`, `WHERE 1=0` and `LIMIT 0`. */
  readonly scans: readonly QueryScan[];
  /** Reads each scan's `input`. Without it there is exactly one scan, and that scan's rows are the result. */
  readonly finalSql?: string;
  /** The result has an ORDER BY, so it must travel as one stream. */
  readonly isOrdered: boolean;
  /**
   * What makes two runs of `finalSql` give different rows, such as "random()". A load must refuse the query, or never
   * mix the rows of two runs. `unitSql` is never volatile.
   */
  readonly volatile?: string;
  /** Of changes, if the result holds all of their key. */
  readonly key?: ChangeKey;
}

/** What planning found for one scan, for EXPLAIN. Each line is shown as it is, such as "units: 3 of 12 files". */
export type ScanPlanLines = readonly string[];
