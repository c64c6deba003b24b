import type { UnitTask } from "../shared/jobs/spec.ts";
import type { Frame } from "../shared/reader/frame.ts";
import { packageFile } from "../shared/runtime/package-file.ts";
import { ThreadPool } from "../shared/runtime/thread-pool.ts";
import { COLLECT_LESS, OPTIMIZE_LATER } from "../shared/runtime/v8-flags.ts";

/** "warm engine" starts the thread's SQL engine before a unit needs it. */
export type ThreadTask = UnitTask | "warm engine";

export type UnitThreads = ThreadPool<ThreadTask, Frame>;

export function unitThreads(size: number, ownsProcess: boolean, framesAhead?: number): UnitThreads {
  return new ThreadPool(
    packageFile("dist/thread.cjs"),
    size,
    [...OPTIMIZE_LATER, ...(ownsProcess ? COLLECT_LESS : [])],
    framesAhead,
  );
}
