import type { JobSpec } from "./spec.ts";

/** What a target says of a commit, such as `{ files: 12 }`. */
export type Facts = Readonly<Record<string, string | number>>;

/** What the user may know of a plan. */
export interface PlanSummary {
  readonly version: string;
  readonly counts: Readonly<Record<string, number>>;
  readonly warnings: readonly string[];
}

/** How far a plan has come. */
export interface PlanOutline extends PlanSummary {
  readonly unitCount: number;
  /** More units may follow, so the count is not yet the total. */
  readonly planning: boolean;
}

export interface PlanHints {
  /** How many units can run at once. Aim for a few times as many, where the data is large enough. */
  readonly parallelism: number;
  /**
   * The units will be shuffled, or dealt into this many streams that should hold equally many rows. Give each unit its
   * `rows` where that is cheap to know, and cut so finely that none holds more than a 32nd of a stream.
   */
  readonly streams?: number;
}

export interface PlannedUnit<Unit = unknown> {
  readonly unit: Unit;
  /** About how much it reads, to balance streams and show progress. */
  readonly bytes: number;
  /** Exactly how many rows it gives where there is no filter. Leave it out if that is not certain. */
  readonly rows?: number;
}

/** Some units of a plan, as plain JSON. Its counts and warnings add to those of the pages before. */
export interface PlanPage extends Omit<PlanSummary, "version"> {
  readonly units: readonly PlannedUnit[];
  /** Where planning goes on. The last page has none. */
  readonly rest?: unknown;
}

/** The first page, which for most jobs is the only one. */
export interface ScanPlan extends PlanSummary, PlanPage {
  readonly spec: JobSpec;
  /** The source has pinned a version, and cuts it into the same units whenever it is asked in the same way. */
  readonly isRepeatable?: boolean;
  /** A query's text without its credentials, which stands for the job's source. */
  readonly query?: string;
  /** Only of a follower's changes. */
  readonly key?: ChangeKey;
}

export interface ChangeKey {
  /** The columns that tell the source's rows apart, and all that a retraction is sure to hold. None if it has no key. */
  readonly changeKey: readonly string[];
  /** After a query: each column that depends on the source's key alone, with the key's columns that it reads. */
  readonly keyParts?: Readonly<Record<string, readonly string[]>>;
  /** The columns that a delete is known to have no value for. */
  readonly lackedByDeletes?: readonly string[];
}

/** The one unit of a job with a final step. */
export interface FinalUnit {
  readonly v: 1;
  /** The first page of each scan. The worker that runs the step plans the others. */
  readonly pages: readonly PlanPage[];
}

export interface LoadPlan extends ScanPlan {
  /** Set when an earlier run with the same request id has done the work. */
  readonly committed?: Facts;
  /** How long its finished units can be kept for a repeat, if at all. */
  readonly keepsMs?: number;
}
