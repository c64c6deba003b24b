// The attempts of a job as they are stored. Times are the clock of the server that ran the reading.
import type { AttemptReport } from "../reader/link.ts";
import type { ErrorData } from "../runtime/errors.ts";

export const OUTCOMES: readonly AttemptReport["outcome"][] = ["complete", "parked", "failed", "dropped"];

export interface AttemptRecord {
  readonly stream: number;
  /** Counts the readings of the stream. */
  readonly epoch: number;
  readonly unit: number;
  readonly worker: string;
  /** Nobody saw the end of a `lost` attempt, so its rows are unknown. */
  readonly outcome: AttemptReport["outcome"] | "running" | "lost";
  readonly start: number;
  /** Of a running or lost attempt, when it was last seen. */
  readonly end: number;
  readonly rows: number;
  readonly bytes: number;
  /** A second attempt was started beside this one. */
  readonly straggler?: boolean;
  /** It was parked because its worker was stopping. */
  readonly drained?: boolean;
  readonly error?: ErrorData;
}

/** A page of one reading's attempts. The last page is rewritten as it grows; `ended` is only ever appended to. */
export interface AttemptPage {
  readonly v: 1;
  readonly ended: readonly AttemptRecord[];
  readonly running: readonly AttemptRecord[];
  /** Attempts that ended after the bound was reached. */
  readonly omitted: number;
  /** If it has not been rewritten by then, its server is gone. Without it, the page is final. */
  readonly staleAt?: number;
}
