import type { OpenedScan } from "../../client/engine.ts";
import { type Encoded, encodedOf } from "../../formats/encoded.ts";
import type { Batch } from "../../shared/columns/column.ts";
import { decodeBatch } from "../../shared/columns/ipc/messages.ts";
import type { RowsMessage } from "../../shared/reader/reader.ts";

export type Result = Pick<OpenedScan, "fields" | "frames" | "prefer">;

/** Each item is valid until the next pull. `ofEncoded` is for the frames that came in the format that was preferred. */
export async function* rowsOf<Rows = never>(
  { fields, frames }: Result,
  ofEncoded?: (encoded: Encoded, frame: RowsMessage) => Rows,
): AsyncIterable<Batch | Rows> {
  for await (const frame of frames) {
    if (frame.rowCount === 0) continue;
    const encoded = encodedOf(frame);
    yield encoded && ofEncoded ? ofEncoded(encoded, frame) : decodeBatch(fields, frame);
  }
}
