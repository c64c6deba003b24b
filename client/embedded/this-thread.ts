// The command line reads units on its own thread where that beats starting one more: for a small file, and on
// two cores for local files and queries.
import { stat } from "node:fs/promises";
import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { loadSource } from "../../connectors/registry.ts";
import { NO_BYTES } from "../../shared/columns/column.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import type { UnitTask } from "../../shared/jobs/spec.ts";
import type { Frame } from "../../shared/reader/frame.ts";
import { allocateBytes, HUGE_BYTES } from "../../shared/runtime/huge-buffers.ts";
import { COLLECT_LESS, collectMore, OPTIMIZE_LATER, setV8Flags } from "../../shared/runtime/v8-flags.ts";
import { waitInLine } from "../../shared/runtime/wait-in-line.ts";
import type { RunUnit } from "../../worker/attempt.ts";
import type { UnitRunner } from "./cluster.ts";

const SMALL_BYTES = 1024 * 1024;
/** The other thread's frames wait while this one makes a batch, which takes long whenever it starts new pages. */
export const FRAMES_AHEAD = 10;
/** Each turn of the event loop delivers one of those frames. Ctrl-C also arrives only there. */
const TURNS_A_FRAME = 6;
/** Another thread sets V8's flags sooner, but only if it gets a unit. */
const LOADING_MS = 500;

/**
 * Judged before planning, since a large scan starts its threads by then. So only a plain local file qualifies, and in a
 * query only if no quotes could name another source.
 */
export async function isSmall({ sources, sql }: ScanRequest): Promise<boolean> {
  if (sql?.text.includes("'")) return false;
  const all = sql === undefined ? sources : Object.values(sql.tables).flatMap((table) => table.sources);
  const stats = all.length === 1 ? await stat(all[0]).catch(() => undefined) : undefined;
  return stats?.isFile() === true && stats.size <= SMALL_BYTES;
}

/** A guess, which only speed depends on. A thread that also delivers the output would leave a server waiting. */
export function seemsLocal({ sources, options }: ScanRequest): boolean {
  return !JSON.stringify([sources, options]).includes("://");
}

/** Stands in for a pool of threads, with this thread and those of `others`. */
export function withThisThread(others: UnitRunner): UnitRunner {
  const free: RunUnit[] = [runHere, ...Array(others.size).fill(others.run.bind(others))];
  const waiting = new Set<(run: RunUnit) => void>();
  const connectors = new Set<string>();
  setTimeout(setV8Flags, LOADING_MS, [...OPTIMIZE_LATER, ...COLLECT_LESS]).unref();
  return {
    size: free.length,
    async *run(task, signal) {
      const run = free.shift() ?? (await waitInLine(waiting, signal));
      if (run === runHere) connectors.add(task.spec.connector);
      try {
        yield* run(task, signal);
      } finally {
        const [next] = waiting;
        if (waiting.delete(next)) next(run);
        else free.push(run);
      }
    },
    settle: () => others.settle(),
    async close() {
      for (const kind of connectors) (await loadSource(kind)).closeIdle?.();
      await others.close();
    },
  };
}

async function* runHere(task: UnitTask, signal: AbortSignal): AsyncGenerator<Frame> {
  const { runTask } = await import("../../worker/run-task.ts");
  let memory: Uint8Array = NO_BYTES;
  // A frame is valid only until the next pull, so one piece of memory serves them all.
  const allocate = (bytes: number): Uint8Array => {
    if (bytes > memory.length || memory.length >= HUGE_BYTES)
      memory = allocateBytes(bytes >= HUGE_BYTES ? bytes : Math.ceil(bytes * 1.25));
    return memory.subarray(0, bytes);
  };
  let collectAsUsual: (() => void) | undefined;
  const expectOldGarbage = (): void => {
    collectAsUsual ??= collectMore();
  };
  try {
    for await (const frame of runTask(task, { signal, allocate, expectOldGarbage })) {
      yield frame;
      for (let turn = 0; turn < TURNS_A_FRAME; turn++) await turnOfEventLoop();
      signal.throwIfAborted();
    }
  } finally {
    collectAsUsual?.();
  }
}
