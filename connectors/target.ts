import type { Batch } from "../shared/columns/column.ts";
import type { Field } from "../shared/columns/types.ts";
import type { ChangeKey, Facts, PlannedUnit } from "../shared/jobs/plan.ts";
import type { Options } from "../shared/runtime/options.ts";
import type { Access } from "../shared/storage/open-storage.ts";

/**
 * One kind of destination for `trawl load`. `write` runs on worker threads, the rest where the job is planned, though
 * not always in the same process. `access.options` are the target's own (`-t`). `Spec` and `Receipt` are plain JSON and
 * are stored, so each carries a version `v`. Every error is a TrawlError, and none quotes a secret.
 */
export interface Target<Spec = unknown, Receipt = unknown> {
  /** `prepare` then waits for the whole plan, which `planHash` and `unitCount` are otherwise not about. */
  readonly needsWholePlan?: true;
  /** The columns that its options name as a key. A load of all columns also reads the source's hidden ones among them. */
  keyColumns?(options: Options): readonly string[];
  /**
   * Plans work on the target itself, such as a compaction, if the options ask for that. The request's source is then
   * not read: `write` gets each unit as `work`, and no rows.
   */
  planUpkeep?(request: UpkeepRequest, access: Access): Promise<Upkeep<Spec> | undefined>;
  /** Checks the options, the schema and the target's state, and changes nothing. */
  prepare(request: TargetRequest, access: Access): Promise<Prepared<Spec>>;
  /**
   * Writes one unit from its beginning, under names private to the attempt or, as Doris's labels, that the target
   * takes only once; nothing becomes visible that a repeat would show twice.
   * Several attempts at a unit may run at once, or wake up after the commit, and one receipt of them
   * is kept. It removes what it wrote, as far as it can, before it fails. A receipt takes at most about 1 MB deflated.
   */
  write(task: WriteTask<Spec>, batches: AsyncIterable<Batch>, access: Access): Promise<Receipt>;
  /**
   * Makes exactly these receipts visible, one a unit, and none for a source with no rows. It is repeated after a crash
   * and may run twice at once, always with the same receipts, and takes effect once. An error that is not retryable
   * promises that nothing has become visible, unless it says what has and a new run of the job would add just the rest.
   * A retryable error may have the refusal that interrupted the commit as its `cause`.
   */
  commit(spec: Spec, receipts: readonly Receipt[], access: Access): Promise<Facts>;
  /** Removes what the job wrote and no commit has made visible. It runs after a failure and after a commit alike. */
  abort(spec: Spec, receipts: readonly Receipt[], access: Access): Promise<void>;
}

/** Only a follower gives a key. A target that applies changes by its own key calls `checkChangeKey`. */
export interface TargetRequest extends Partial<ChangeKey> {
  /** As the user wrote it, with a local path made absolute. */
  readonly target: string;
  /** Hexadecimal. The same for every run with one request id, so that a repeat can find what an earlier run committed. */
  readonly job: string;
  /**
   * Hexadecimal, and the same only for the same request, whatever the source holds by then. Store it with the commit.
   * When the job has a commit with another hash, `prepare` and `commit` throw `requestIdReused()`.
   */
  readonly requestHash: string;
  /** Hexadecimal, and new each time the job is planned: for names that an earlier run's clean-up must not touch. */
  readonly run: string;
  /** Hexadecimal. The same only if the job has the same units of the same version of the source. */
  readonly planHash: string;
  /** The job has at most this many units. */
  readonly unitCount: number;
  readonly fields: readonly Field[];
  /** Set by a follower, which loads its intervals one after another under rising numbers. */
  readonly interval?: { readonly follower: string; readonly number: number };
}

export interface UpkeepRequest extends Pick<TargetRequest, "target" | "job" | "requestHash" | "run"> {
  /** How many units can run at once. */
  readonly parallelism: number;
}

export interface Upkeep<Spec> {
  readonly spec: Spec;
  readonly units: readonly PlannedUnit[];
  /** The version of the target that it works on, for people. */
  readonly version: string;
}

export type Prepared<Spec> =
  /**
   * The spec travels sealed, so it may hold secrets. Past `maxUnits`, neighbouring units are written as one. With
   * `keepsMs`, written units stay hidden and can still be committed that long after the load has given up in an outage.
   */
  | {
      readonly spec: Spec;
      readonly maxUnits?: number;
      readonly warnings?: readonly string[];
      readonly keepsMs?: number;
    }
  /** An earlier run of this job has committed: there is nothing to do. Give `rows` among the facts. */
  | { readonly committed: Facts };

export interface WriteTask<Spec> {
  readonly spec: Spec;
  /** Of every batch. The batches hold the same rows in the same order for every attempt, but may be cut differently. */
  readonly fields: readonly Field[];
  /** The exception: a query's final step makes the rows, and a LIMIT or a tie may choose others each time. */
  readonly rowsMayDiffer?: boolean;
  readonly unit: number;
  /** A unit of `planUpkeep`. */
  readonly work?: unknown;
  /** Hexadecimal, and never the same twice. */
  readonly attempt: string;
  /** The source's options and allow list, for what its rows refer to. */
  readonly sourceAccess: Access;
  /** For long work between two batches: it shows that the attempt lives, and throws once that is cancelled. */
  pulse(): Promise<void>;
}
