import type { Batch } from "../shared/columns/column.ts";
import type { Field } from "../shared/columns/types.ts";
import type { PlanHints, PlannedUnit } from "../shared/jobs/plan.ts";
import type { Predicate } from "../shared/predicate/predicate.ts";
import type { TopRows } from "../shared/predicate/top-rows.ts";
import type { Options } from "../shared/runtime/options.ts";
import type { Access } from "../shared/storage/open-storage.ts";

/**
 * One kind of data source. `open` and `plan` run once, where the job is planned; `read` runs on worker threads.
 * `Spec` and `Unit` are plain JSON (no bigint, no bytes) and are stored, so each carries a version `v`, and `read`
 * refuses one it does not know. Every error is a TrawlError, and none quotes a secret. `Request` adds the members that
 * the connector's description claims.
 */
export interface Source<Spec = unknown, Unit = unknown, Request extends SourceRequest = SourceRequest> {
  /** Checks the options, pins one version and settles the schema. */
  open(request: Request, access: Access): Promise<Table<Spec, Unit>>;
  /**
   * Needed if a plan can have a `rest`. Yields the pages after it, in memory that does not grow with the plan, up to one
   * with no `rest`. Together with the pages before, they hold each row once. Leaving the loop stops all work.
   */
  planRest?(task: PlanTask<Spec>, access: Access): AsyncIterable<UnitPage<Unit>>;
  /**
   * Yields the rows of `unit` after `cursor`: the same ones in the same order on every call, though batches may be cut
   * differently. It never lists, looks for "latest" or infers a schema. Leaving the loop frees all handles.
   */
  read(task: ReadTask<Spec, Unit>, access: Access): AsyncIterable<SourceBatch>;
  /**
   * Keeps the pinned version from being cleaned up until the signal aborts, which it does when the job ends. Several
   * processes may hold one job's version at once. It gives up by itself after a time that the source states, and does
   * not keep the process alive while it waits. A rejection does not fail the job: `read` reports a version that is gone.
   */
  hold?(spec: Spec, access: Access): Promise<void>;
  /** Closes the connections that `read` has kept for later units, which would keep a process alive. */
  closeIdle?(): void;
  /** What `trawl ls` prints. To save work, it may leave out the tables whose names `isWanted` refuses. */
  list(source: string, access: Access, isWanted?: (table: string) => boolean): Promise<Entry[]>;
}

export interface SourceRequest {
  /** As the user wrote them, scheme included, with local paths made absolute. Only files may have several. */
  readonly sources: readonly string[];
  /** The text of `--where`, for units that must carry it. The schema never depends on it. */
  readonly where?: string;
  /** The names in `--columns`, for advice about one that is missing. The schema never depends on them. */
  readonly columns?: readonly string[];
}

export interface Table<Spec, Unit> {
  readonly fields: readonly Field[];
  /** Columns that are read only when named, such as `_ROW_ID`. */
  readonly hiddenFields?: readonly Field[];
  /** The columns that tell its rows apart, if it has such. */
  readonly primaryKey?: readonly string[];
  /** If its rows are changes, of which one key may have several: the key of the table that they change. */
  readonly changeKey?: readonly string[];
  /** A delete among its changes holds nothing but the key. */
  readonly deletesByKey?: boolean;
  /** What `trawl schema` prints under the columns, such as "primary key: id". One line each, with no secrets. */
  readonly facts?: readonly string[];
  /** For a query that names a column which no table has, if the request's options could give this one more. */
  readonly adviceOnColumns?: string;
  /** Called at most once. */
  plan(selection: Selection, hints: PlanHints): Promise<Plan<Spec, Unit>>;
  /** Always called, also when `plan` was not or failed. */
  close?(): Promise<void>;
}

export interface Selection {
  /** The columns of every batch, in this order: those asked for and those that the predicate tests. A count has none. */
  readonly fields: readonly Field[];
  /** Only for skipping work; the exact filter is applied outside the connector. */
  readonly predicate: Predicate;
  /** No more rows than this, counted after the exact filter, will be used. */
  readonly limit?: number;
  /** For planning only. Of the rows that pass the exact filter, no others will be used. */
  readonly top?: TopRows;
}

export type { PlanHints, PlannedUnit };

/** The first page of a plan. It should be all of a small plan, and come within a second or so for any. */
export interface Plan<Spec, Unit> extends UnitPage<Unit> {
  /** What all units share. It travels sealed, so it may hold secrets; workers get the options without it. */
  readonly spec: Spec;
  /** The version that was pinned, for people: "snapshot 12". Says so when the source could pin none. */
  readonly version: string;
  /**
   * Set only if the same request and hints give the same units in any process, which shards need. It holds the options
   * that pin this version, and is empty if the request pins it already or there is nothing to pin.
   */
  readonly repeatableWith?: Options;
  /** Set if the units may skip the rows that fall short of a value, which `top` many rows were seen to reach. As text. */
  readonly bound?: string;
}

/** At most a few megabytes as JSON. It may have no units, to show that planning moves on. */
export interface UnitPage<Unit> {
  /** No secrets: `trawl plan` prints each `unit` as one line of JSON. */
  readonly units: readonly PlannedUnit<Unit>[];
  /** What planning saw and skipped for this page, such as `{ files: 90, "files pruned by partition": 60 }`. */
  readonly counts?: Readonly<Record<string, number>>;
  /** Shown to the user on stderr. */
  readonly warnings?: readonly string[];
  /**
   * Set if more pages follow: where `planRest` goes on. It is plain JSON with a version `v`, and small, since it is
   * stored with every page.
   */
  readonly rest?: unknown;
}

export interface PlanTask<Spec> {
  readonly spec: Spec;
  readonly selection: Selection;
  readonly hints: PlanHints;
  /** That of any earlier page, perhaps from another machine. */
  readonly rest: unknown;
}

export interface ReadTask<Spec, Unit> {
  readonly spec: Spec;
  readonly unit: Unit;
  readonly selection: Selection;
  /** Empty at the start of the unit; otherwise the `next` of an earlier batch, perhaps from another machine. */
  readonly cursor: Uint8Array;
  /** Adds to the job's profile, such as "documents" or "merge ms". The worker accounts for the rest of the time. */
  readonly count?: (name: string, amount: number) => void;
}

export interface SourceBatch {
  /** May be empty, to report progress through rows that were skipped. */
  readonly batch: Batch;
  /**
   * The position in the source after this batch (file and row, last key), never a batch number. It is not empty, is
   * never written to again, and differs from every earlier cursor of the unit if the batch has rows.
   */
  readonly next: Uint8Array;
  /** By column, how many values of this batch were read as NULL because they did not fit. The user is told the sums. */
  readonly nulled?: Readonly<Record<string, number>>;
}

export interface Entry {
  readonly name: string;
  /** "file", "folder", "database", "table", "snapshot", "collection" and the like. */
  readonly kind: string;
  readonly details?: Readonly<Record<string, string>>;
}
