import { encodeParquet } from "../../formats/parquet/write.ts";
import { type Result, rowsOf } from "./result.ts";

export function encodeParquetOutput(result: Result): AsyncIterable<Uint8Array> {
  result.prefer?.("parquet");
  return encodeParquet(
    result.fields,
    rowsOf(result, ({ chunks = [] }, { rowCount, body }) => ({ rowCount, chunks, parts: [body] })),
  );
}
