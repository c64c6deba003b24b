import type { Field } from "../columns/types.ts";
import type { TopRows } from "../predicate/top-rows.ts";
import type { Options } from "../runtime/options.ts";
import type { ChangeRules } from "./request.ts";

export interface LoadSpec {
  readonly connector: string;
  readonly targetSpec: unknown;
  readonly options: Options;
  readonly allow?: readonly string[];
}

export interface LoadUnit {
  readonly index: number;
  readonly sourceUnits: readonly unknown[];
  /** The target's own, in a load that compacts it or the like. */
  readonly work?: unknown;
}

/** What a query does with a unit's rows, on the worker that reads them. */
export type UnitSql = {
  /** Of the rows that come out. */
  readonly fields: readonly Field[];
} & (
  | {
      /** "copy" gives the rows as they are. "count" gives numbers that add up to the number of rows. */
      readonly work: "copy" | "count";
    }
  | ChangeWork
  | {
      /** "rows" turns each row into rows of its own. "reduce" gives few rows for many, and gains from large windows. */
      readonly work: "rows" | "reduce";
      readonly text: string;
      /** The release of DuckDB that it was written for. */
      readonly engine: string;
      /** A final step reads the rows, and not a user. */
      readonly isPartial: boolean;
      readonly top?: UnitTop;
    }
);

/** Of per-unit SQL that keeps the first rows by a column. */
export interface UnitTop extends TopRows {
  /** Of that column among those that come out. */
  readonly position: number;
  /** A value, as text, that planning saw enough rows reach. The source may skip those that fall short. */
  readonly bound?: string;
}

/** What a follower does with the changes of a source that it reads without a query. */
export interface ChangeWork extends Pick<ChangeRules, "isLog" | "order"> {
  readonly work: "changes";
  readonly fields: readonly Field[];
  /** The source must not see it, since a change that fails it may still be needed. */
  readonly where?: JobSpec["where"];
  readonly key: readonly string[];
}

/** The part of a query that needs all rows in one place. */
export interface FinalSql {
  readonly text: string;
  readonly engine: string;
  readonly scans: readonly FinalScan[];
  /** The request's, for the readers of the scans. */
  readonly patienceMs?: number;
}

interface FinalScan {
  /** The name under which the final query reads it. */
  readonly input: string;
  readonly spec: JobSpec;
  readonly estimatedRows: number;
  /** The final query gives no row before it has read all of it. */
  readonly isReadWhole?: boolean;
}

/** All that a worker needs besides a unit. It holds the request's secrets, and so travels sealed. */
export interface JobSpec {
  /** 2 with `unitSql` or `final` and 3 with `ChangeWork`, so that an older release does not pass the source's rows off as theirs. */
  readonly v: 1 | 2 | 3;
  readonly connector: string;
  readonly connectorSpec: unknown;
  readonly options: Options;
  readonly allow?: readonly string[];
  /** The output columns, then those that only `where` needs. */
  readonly readFields: readonly Field[];
  readonly outputCount: number;
  /** With the fields that it was bound to: it may name one that it turned out not to need. */
  readonly where?: { readonly text: string; readonly fields: readonly Field[] };
  readonly limit?: number;
  /** For a reader that wants larger batches than usual. */
  readonly leastBatchBytes?: number;
  /** The source cleans its version up unless something holds it while the job runs. */
  readonly needsHold?: true;
  /** The reader delivers the units one after the other, so that a shuffle can be repeated. */
  readonly ordered?: boolean;
  /** With it, the units are `LoadUnit`s, and the rows go to a target instead of a reader. */
  readonly load?: LoadSpec;
  /** With a `limit`, it gives one row for each row that it reads. */
  readonly unitSql?: UnitSql;
  /** With it, the job has no connector and only one unit, a `FinalUnit`. `readFields` are the query's result. */
  readonly final?: FinalSql;
}

export const OUTPUT_ENCODINGS = ["csv", "csv-verbatim", "jsonl", "parquet"] as const;
/** What the reader will make of the rows. A worker may do that for it, frame by frame; see formats/encoded.ts. */
export type OutputEncoding = (typeof OUTPUT_ENCODINGS)[number];

export interface UnitTask {
  readonly spec: JobSpec;
  readonly unit: unknown;
  readonly cursor: Uint8Array;
  readonly encoding?: OutputEncoding;
}

/** Of the rows that go to the reader or the target. */
export function outputFields(spec: JobSpec): Field[] {
  return spec.unitSql === undefined ? scannedFields(spec) : [...spec.unitSql.fields];
}

/** Of the rows that pass the exact filter. */
export function scannedFields(spec: JobSpec): Field[] {
  return spec.readFields.slice(0, spec.outputCount);
}
