// Puts a unit's rows into the reader's output format, on the thread that read them. Whatever would gain nothing from that,
// or make too large a frame, stays a record batch, which the reader encodes itself.
import { csvLines } from "../formats/csv/write.ts";
import type { Encoded } from "../formats/encoded.ts";
import { jsonLines } from "../formats/jsonl/write.ts";
import { TextSink } from "../formats/lines/text-sink.ts";
import { openRowGroupWriter, ROW_GROUP_BYTES } from "../formats/parquet/writer/row-group.ts";
import { fileSchema } from "../formats/parquet/writer/schema.ts";
import { BatchBuilder } from "../shared/columns/builder.ts";
import { BATCH_BYTES, byteSize } from "../shared/columns/column.ts";
import type { Field } from "../shared/columns/types.ts";
import type { OutputEncoding } from "../shared/jobs/spec.ts";
import type { Nulled } from "../shared/reader/nulled.ts";
import { addFigures } from "../shared/reader/profile.ts";
import type { UnitBatch } from "./filtered-batches.ts";

const MAX_TEXT_BYTES = 16 * 1024 * 1024;
/** A unit with less gives record batches, so that the reader can put the rows of many in one row group. */
const LEAST_GROUP_BYTES = 2 * BATCH_BYTES;
/** A row group is one frame, so it is smaller than a load's, unless many columns would then swell the file's footer. */
const GROUP_BYTES = { least: 6 * 1024 * 1024, perColumn: 64 * 1024 };
/** An attempt that is parked loses its open row group. */
const GROUP_MS = 5_000;

interface EncodedRows extends Omit<UnitBatch, "batch"> {
  readonly rowCount: number;
  readonly what: Encoded;
  /** Valid until the next pull. */
  readonly parts: readonly Uint8Array[];
}

type Batches = AsyncIterable<UnitBatch>;
type Output = AsyncGenerator<UnitBatch | EncodedRows>;

/** A thread runs one unit at a time. */
let sink = new TextSink();

export function encodedRows(encoding: OutputEncoding, fields: readonly Field[], batches: Batches): Output {
  return encoding === "parquet" ? asRowGroups(fields, batches) : asLines(encoding, fields, batches);
}

async function* asLines(encoding: OutputEncoding, fields: readonly Field[], batches: Batches): Output {
  let formulas = 0;
  const onFormula = encoding === "csv" ? (): void => void formulas++ : undefined;
  const write = encoding === "jsonl" ? jsonLines(fields) : csvLines(fields.length, { onFormula });
  let isTooLong = false;
  for await (const found of batches) {
    const { batch, ...place } = found;
    [formulas, sink.length] = [0, 0];
    const isEncoded = !isTooLong && batch.rowCount > 0 && byteSize(batch.columns) < MAX_TEXT_BYTES / 2;
    for (const _ of isEncoded ? write(sink, batch) : []) {
      isTooLong = sink.length > MAX_TEXT_BYTES;
      if (isTooLong) break;
    }
    if (isTooLong && sink.length > 0) sink = new TextSink();
    yield isEncoded && !isTooLong
      ? { ...place, rowCount: batch.rowCount, what: { formulas }, parts: [sink.take()] }
      : found;
  }
}

async function* asRowGroups(fields: readonly Field[], batches: Batches): Output {
  const schema = fileSchema(fields, false);
  const mostBytes = Math.min(
    Math.max(GROUP_BYTES.perColumn * schema.leaves.length, GROUP_BYTES.least),
    ROW_GROUP_BYTES,
  );
  const groups = await openRowGroupWriter(schema, "zstd", mostBytes);
  let held: BatchBuilder | undefined = new BatchBuilder(fields);
  let nulled: Nulled | undefined;
  let dueAt = performance.now() + GROUP_MS;
  for await (const { batch, next, isLast, ...found } of batches) {
    nulled = addFigures(nulled, found.nulled);
    if (held !== undefined && held.byteSize() + byteSize(batch.columns) >= LEAST_GROUP_BYTES) {
      groups.append(held.finish());
      held = undefined;
    }
    if (held === undefined) groups.append(batch);
    else held.appendRange(batch, 0, batch.rowCount);
    if (!isLast && !groups.isFull && performance.now() < dueAt) continue;
    if (groups.rowCount === 0) yield { batch: held?.finish() ?? batch, next, nulled, isLast };
    else {
      const { rowCount, chunks, parts } = groups.take();
      yield { rowCount, what: { chunks }, parts, next, nulled, isLast };
    }
    held?.reset();
    [nulled, dueAt] = [undefined, performance.now() + GROUP_MS];
  }
}
