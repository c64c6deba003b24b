import { selectionOf } from "../connectors/planning.ts";
import { loadSource } from "../connectors/registry.ts";
import type { SourceBatch } from "../connectors/source.ts";
import { BatchBuilder } from "../shared/columns/builder.ts";
import { BATCH_BYTES, byteSize } from "../shared/columns/column.ts";
import { checkValues } from "../shared/columns/compute/check-values.ts";
import { takeRows } from "../shared/columns/kernels/take.ts";
import { scannedFields, type UnitTask } from "../shared/jobs/spec.ts";
import { RowFilter } from "../shared/predicate/filter.ts";
import type { Nulled } from "../shared/reader/nulled.ts";
import { addFigures } from "../shared/reader/profile.ts";
import type { Profiler } from "./profiler.ts";

/** A smaller batch is copied together with the next ones, since each has a fixed cost all the way to the user. */
const FULL_ENOUGH_BYTES = BATCH_BYTES / 4;
/** Such a batch has a large value, which a client's limit on messages may leave no room beside. */
const LARGE_BYTES = 2 * BATCH_BYTES;
/** Rows are not held back for longer, and a filter that finds nothing still shows progress. */
const MAX_GAP_MS = 200;

export interface UnitBatch extends SourceBatch {
  readonly isLast: boolean;
}

/**
 * The output columns of the rows that pass the exact filter, from the task's cursor on. It stops soon after `limit`
 * rows but does not cut there, so that a batch always holds all rows up to its cursor. `narrowed` may come to hold a
 * stricter filter, which then takes the place of the task's.
 */
export async function* filteredBatches(
  { spec, unit, cursor }: UnitTask,
  signal: AbortSignal,
  profiler: Profiler,
  limit = Number.POSITIVE_INFINITY,
  narrowed?: { readonly filter?: RowFilter },
): AsyncGenerator<UnitBatch> {
  const source = await loadSource(spec.connector);
  const selection = selectionOf(spec);
  const filter = spec.where === undefined ? undefined : new RowFilter(selection.predicate, selection.fields);
  const fields = scannedFields(spec);
  const held = new BatchBuilder(fields);
  const { leastBatchBytes = FULL_ENOUGH_BYTES } = spec;
  const fullBytes = Math.max(leastBatchBytes, BATCH_BYTES - FULL_ENOUGH_BYTES);
  let position = cursor;
  let nulled: Nulled | undefined;
  let rows = 0;
  let releasedAt = performance.now();

  function* release(batch = held.finish(), isLast = false): Generator<UnitBatch> {
    checkValues(fields, batch);
    profiler.lap("filter");
    yield { batch, next: position, nulled, isLast };
    nulled = undefined;
    held.reset();
    releasedAt = performance.now();
  }

  const access = { options: spec.options, allow: spec.allow, signal };
  const task = { spec: spec.connectorSpec, unit, selection, cursor, count: profiler.count };
  for await (const found of source.read(task, access)) {
    const { batch, next } = found;
    profiler.lapInSource();
    profiler.count("rows before the filter", batch.rowCount);
    const output = { rowCount: batch.rowCount, columns: batch.columns.slice(0, spec.outputCount) };
    const matches = (narrowed?.filter ?? filter)?.select(batch);
    const whole = matches === undefined || matches.length === batch.rowCount;
    const bytes = byteSize(output.columns);
    const standsAlone = whole && bytes >= leastBatchBytes;
    if ((standsAlone || bytes > LARGE_BYTES) && held.rowCount > 0) yield* release();
    position = new Uint8Array(next); // A view of a larger buffer would take all of it to the other thread.
    nulled = addFigures(nulled, found.nulled);
    if (standsAlone) yield* release(output);
    else {
      if (whole) held.appendRange(output, 0, output.rowCount);
      else {
        for (const [i, column] of held.columns.entries()) takeRows(column, output.columns[i], matches);
        held.rowCount += matches.length;
      }
      const overdue = performance.now() - releasedAt > MAX_GAP_MS;
      if (overdue || held.byteSize() >= fullBytes) yield* release();
    }
    rows += matches?.length ?? batch.rowCount;
    profiler.lap("filter");
    if (rows >= limit) break;
  }
  profiler.lapInSource();
  yield* release(held.finish(), true);
}
