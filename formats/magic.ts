import { bufferOf } from "../shared/columns/column.ts";

/** How the files of each binary format start, read as Latin-1. */
export const MAGIC = {
  parquet: /^PAR[1E]/,
  orc: /^ORC/,
  avro: /^Obj\cA/,
  arrow: /^(ARROW1|FEA1|\xff{4})/,
};

type BinaryFormat = keyof typeof MAGIC;

export function binaryFormatOf(head: Uint8Array): BinaryFormat | undefined {
  const text = bufferOf(head).toString("latin1", 0, 8);
  return (Object.keys(MAGIC) as BinaryFormat[]).find((name) => MAGIC[name].test(text));
}
