import { availableParallelism } from "node:os";
import { kindOf, loadSource } from "../../connectors/registry.ts";
import { listingOf } from "../../shared/jobs/pages.ts";
import type { ScanRequest, SqlRequest } from "../../shared/jobs/request.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { type UnitThreads, unitThreads } from "../../worker/unit-threads.ts";
import type { Engine } from "../engine.ts";
import type { EmbeddedCluster, UnitRunner } from "./cluster.ts";
import { FRAMES_AHEAD, isSmall, seemsLocal, withThisThread } from "./this-thread.ts";

/** Started before planning, whose time then hides theirs. A small scan needs no more. */
const EARLY_THREADS = 2;

const planning = () => import("../../connectors/planning.ts");

/**
 * `ownsProcess` lets a scan hold up the calling thread, which a library must not do to its host. `keepsThreads` is for
 * a caller that runs one short job after another until its process ends.
 */
export function embeddedEngine(
  threadCount = availableParallelism(),
  ownsProcess = false,
  keepsThreads = false,
): Engine {
  const kept = keepsThreads ? unitThreads(threadCount, false) : undefined;
  /** `runnerOf` says where units run. By default it is on `poolSize` threads. */
  const start = async (
    { sql }: ScanRequest,
    poolSize = threadCount,
    runnerOf: (threads: UnitThreads) => UnitRunner = kept ? borrowed : (threads) => threads,
  ): Promise<EmbeddedCluster> => {
    const threads = kept ?? unitThreads(poolSize, ownsProcess, poolSize < threadCount ? FRAMES_AHEAD : undefined);
    // Planning waits for this one, so it starts first.
    if (sql !== undefined) (await import("../../query/job/thread-engine.ts")).threadEngine().warm();
    threads.warm(EARLY_THREADS);
    if (sql !== undefined) warmForQuery(threads, sql);
    const finals = sql && (await import("../../worker/final/worker-finals.ts")).workerFinals;
    return new (await import("./cluster.ts")).EmbeddedCluster(runnerOf(threads), finals);
  };
  const startScan = async (request: ScanRequest): Promise<EmbeddedCluster> => {
    if (!ownsProcess || kept) return start(request);
    if (await isSmall(request)) return start(request, 0, withThisThread);
    // With more threads than two, this one is needed for their output.
    return threadCount === 2 && (request.sql || seemsLocal(request))
      ? start(request, 1, withThisThread)
      : start(request);
  };
  return {
    scan: async (request, control) => (await startScan(request)).scan(request, control),
    load: async (request, control) => (await start(request.scan)).load(request, control),
    async *plan(request, signal) {
      const { planScan, planScanRest } = await planning();
      yield* listingOf(await planScan(request, { signal }, threadCount), planScanRest, signal);
    },
    schema: async (request, signal) => (await import("../../query/planning.ts")).requestSchema(request, { signal }),
    list: async (request, signal) => (await planning()).listSource(request, { signal }),
  };
}

function borrowed(threads: UnitThreads): UnitRunner {
  const settle = (): Promise<void> => threads.settle();
  return { size: threads.size, run: threads.run.bind(threads), settle, close: settle };
}

/** Planning first waits for the engine, so every thread has time to load code. A failure shows again when that is needed. */
function warmForQuery(threads: UnitThreads, { text, tables }: SqlRequest): void {
  const { signal } = new AbortController();
  const quoted = text.split("'").filter((_, part) => part % 2 === 1);
  const sources = [...new Set([...Object.values(tables).flatMap((table) => table.sources), ...quoted].map(kindOf))];
  for (const kind of sources) loadSource(kind).catch(() => {});
  for (let i = 0; i < Math.min(EARLY_THREADS, threads.size); i++)
    collect(threads.run({ warmsForQueryOf: sources }, signal)).catch(() => {});
}
