import { randomBytes } from "node:crypto";
import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { withTarget } from "../connectors/loading.ts";
import { BatchBuilder } from "../shared/columns/builder.ts";
import { type Batch, byteSize } from "../shared/columns/column.ts";
import { encodeEmptyBatch } from "../shared/columns/ipc/messages.ts";
import { type LoadSpec, type LoadUnit, outputFields, type UnitTask } from "../shared/jobs/spec.ts";
import { type Frame, START_OF_UNIT } from "../shared/reader/frame.ts";
import type { Nulled } from "../shared/reader/nulled.ts";
import { addFigures } from "../shared/reader/profile.ts";
import { receiptFrame } from "../shared/reader/receipt.ts";
import { Channel } from "../shared/runtime/channel.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import type { UnitBatch } from "./filtered-batches.ts";
import { Profiler } from "./profiler.ts";
import { unitBatches } from "./unit-batches.ts";

/** Tells the thread's supervisor, and the user's progress bar, that rows still move. */
const SIGN_OF_LIFE_MS = 250;

export type LoadBatch = Pick<UnitBatch, "batch" | "nulled">;
type BatchesOf = (...unit: Parameters<typeof unitBatches>) => AsyncIterable<LoadBatch>;

/** Writes a unit to the target. Its frames hold no rows of the source; the last one holds the receipt. */
export async function* loadUnit(
  { spec, unit }: UnitTask,
  load: LoadSpec,
  signal: AbortSignal,
  batchesOf: BatchesOf = unitBatches,
): AsyncGenerator<Frame> {
  const { index, sourceUnits, work } = unit as LoadUnit;
  const fields = outputFields(spec);
  const empty = encodeEmptyBatch(fields);
  const frames = new Channel<Frame>();
  const limit = spec.limit ?? Number.POSITIVE_INFINITY;
  const read = { rows: 0, bytes: 0, toTheEnd: work !== undefined };
  let nulled: Nulled | undefined;

  const cutToLimit = (batch: Batch): Batch => {
    if (read.rows + batch.rowCount <= limit) return batch;
    const kept = new BatchBuilder(fields);
    kept.appendRange(batch, 0, limit - read.rows);
    return kept.finish();
  };

  const profiler = new Profiler();
  let shownAt = performance.now();
  const pulse = async (): Promise<void> => {
    if (performance.now() - shownAt > SIGN_OF_LIFE_MS) {
      shownAt = performance.now();
      frames.push({ ...empty, rowCount: 0, start: START_OF_UNIT, end: START_OF_UNIT, profile: profiler.take() });
    }
    await turnOfEventLoop(); // Local files never yield to it, and a cancel arrives only there.
    signal.throwIfAborted();
  };

  async function* batches(): AsyncGenerator<Batch> {
    for (const sourceUnit of sourceUnits) {
      if (read.rows === limit) break;
      for await (const found of batchesOf(
        { spec, unit: sourceUnit, cursor: START_OF_UNIT },
        signal,
        profiler,
        limit - read.rows,
      )) {
        const batch = cutToLimit(found.batch);
        nulled = addFigures(nulled, found.nulled);
        read.rows += batch.rowCount;
        read.bytes += byteSize(batch.columns);
        if (batch.rowCount > 0) yield batch;
        profiler.count("rows written", batch.rowCount);
        profiler.lap("writing");
        await pulse();
      }
    }
    read.toTheEnd = true;
  }

  const sourceAccess = { options: spec.options, allow: spec.allow, signal };
  const attempt = randomBytes(8).toString("hex");
  const rowsMayDiffer = spec.final !== undefined;
  const task = { spec: load.targetSpec, fields, rowsMayDiffer, unit: index, work, attempt, sourceAccess, pulse };
  const writing = withTarget(load, signal, async (target, access) => {
    const receipt = await target.write(task, batches(), access);
    if (!read.toTheEnd) throw new TrawlError("INTERNAL", `The target stopped before the end of unit ${index}.`);
    profiler.lap("writing");
    frames.push({
      ...receiptFrame({ unit: index, rows: read.rows, bytes: read.bytes, nulled, receipt }),
      profile: profiler.take(),
    });
  }).then(
    () => frames.close(),
    (error) => frames.close(error),
  );
  try {
    yield* frames;
  } finally {
    await writing; // A cancelled write is still removing its files.
  }
}
