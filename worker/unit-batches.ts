import { changeRows } from "../connectors/change-rows.ts";
import { countBatch } from "../query/job/counted-units.ts";
import { scannedFields, type UnitTask } from "../shared/jobs/spec.ts";
import { filteredBatches, type UnitBatch } from "./filtered-batches.ts";
import type { Profiler } from "./profiler.ts";

/**
 * What a unit gives to the reader or the target, from the task's cursor on. Each batch holds all rows up to its cursor, and
 * is valid until the next pull. It stops soon after `limit` rows.
 */
export async function* unitBatches(
  task: UnitTask,
  signal: AbortSignal,
  profiler: Profiler,
  limit?: number,
): AsyncGenerator<UnitBatch> {
  const { unitSql } = task.spec;
  if (unitSql !== undefined && "text" in unitSql) {
    return yield* (await import("./sql-batches.ts")).sqlBatches(task, unitSql, signal, profiler, limit);
  }
  const batches = filteredBatches(task, signal, profiler, limit);
  if (unitSql === undefined || unitSql.work === "copy") return yield* batches;
  const change = unitSql.work === "changes" ? changeRows(unitSql, scannedFields(task.spec)) : undefined;
  for await (const found of batches)
    yield { ...found, batch: change?.(found.batch) ?? countBatch(found.batch.rowCount) };
}
