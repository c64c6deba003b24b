import { BatchBuilder } from "../builder.ts";
import { BATCH_BYTES } from "../column.ts";
import type { Field } from "../types.ts";
import { appendScalar } from "../values/scalar.ts";
import { encodeBatch, type IpcMessage } from "./messages.ts";

export type Row = readonly (string | bigint | Uint8Array | null)[];

/** For short lists that a program has made itself. Each batch is valid until the next pull. */
export async function* batchesOfRows(
  fields: readonly Field[],
  rows: readonly Row[],
): AsyncGenerator<IpcMessage & { readonly rowCount: number }> {
  const batch = new BatchBuilder(fields);
  for (const [at, row] of rows.entries()) {
    for (const [i, value] of row.entries())
      appendScalar(batch.columns[i], typeof value === "string" ? Buffer.from(value) : value);
    batch.rowCount++;
    if (batch.byteSize() < BATCH_BYTES && at < rows.length - 1) continue;
    yield { ...encodeBatch(fields, batch.finish()), rowCount: batch.rowCount };
    batch.reset();
  }
}
