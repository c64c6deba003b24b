import type { UnitTask } from "../shared/jobs/spec.ts";
import type { Frame } from "../shared/reader/frame.ts";
import { packageFile } from "../shared/runtime/package-file.ts";
import { ThreadPool } from "../shared/runtime/thread-pool.ts";
import { COLLECT_LESS, OPTIMIZE_LATER } from "../shared/runtime/v8-flags.ts";

/** The second starts the thread's SQL engine, and loads those connectors, before a unit needs them. */
export type ThreadTask = UnitTask | { readonly warmsForQueryOf: readonly string[] };

export type UnitThreads = ThreadPool<ThreadTask, Frame>;

export function unitThreads(size: number, ownsProcess: boolean, framesAhead?: number): UnitThreads {
  return new ThreadPool(
    packageFile("dist/thread.cjs"),
    size,
    [...OPTIMIZE_LATER, ...(ownsProcess ? COLLECT_LESS : [])],
    framesAhead,
  );
}
