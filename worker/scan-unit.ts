import { encodedMessage } from "../formats/encoded.ts";
import { encodeBatch } from "../shared/columns/ipc/messages.ts";
import { outputFields, type UnitTask } from "../shared/jobs/spec.ts";
import type { Frame } from "../shared/reader/frame.ts";
import type { TaskContext } from "../shared/runtime/thread-server.ts";
import { Profiler } from "./profiler.ts";
import { unitBatches } from "./unit-batches.ts";

/** Frames a unit's rows on the thread that made them, which is the only time they are copied there. */
export async function* scanUnit(task: UnitTask, { signal, allocate }: TaskContext): AsyncGenerator<Frame> {
  const fields = outputFields(task.spec);
  const profiler = new Profiler();
  let start = task.cursor;
  let rows = 0;
  const batches = unitBatches(task, signal, profiler, task.spec.limit);
  // The reader cuts the last frame at a limit, which it can do only to a record batch.
  const encoding = task.spec.limit === undefined ? task.encoding : undefined;
  const output = encoding ? (await import("./encoded-rows.ts")).encodedRows(encoding, fields, batches) : batches;
  for await (const found of output) {
    const { next: end, nulled, isLast } = found;
    const { rowCount } = "batch" in found ? found.batch : found;
    rows += rowCount;
    const ending = isLast ? ({ kind: "complete", rows } as const) : undefined;
    const message =
      "batch" in found ? encodeBatch(fields, found.batch, allocate) : encodedMessage(found.what, found.parts, allocate);
    profiler.lap("batch" in found ? "framing" : "encoding");
    yield {
      ...message,
      rowCount,
      start,
      end,
      ending,
      nulled,
      profile: profiler.take(),
    };
    profiler.lap("waiting for the reader");
    start = end;
  }
}
