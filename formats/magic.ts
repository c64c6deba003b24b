import { bufferOf } from "../shared/columns/column.ts";
import type { FormatName } from "./registry.ts";

/** How the files of each binary format start, read as Latin-1. */
export const MAGIC: Partial<Record<FormatName, RegExp>> = {
  parquet: /^PAR[1E]/,
  orc: /^ORC/,
  avro: /^Obj\cA/,
  arrow: /^(ARROW1|FEA1|\xff{4})/,
};

export function binaryFormatOf(head: Uint8Array): FormatName | undefined {
  const text = bufferOf(head).toString("latin1", 0, 8);
  return (Object.keys(MAGIC) as FormatName[]).find((name) => MAGIC[name]?.test(text));
}
