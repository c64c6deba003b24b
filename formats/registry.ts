import type { Format } from "./format.ts";
import { withWholeVariants } from "./variant/format.ts";

/** Each is loaded on first use, so that a scan pays only for the decoders it needs. */
const FORMATS = {
  arrow: async () => withWholeVariants((await import("./arrow/index.ts")).arrow),
  parquet: async () => withWholeVariants((await import("./parquet/index.ts")).parquet),
  orc: async () => (await import("./orc/index.ts")).orc,
  avro: async () => (await import("./avro/index.ts")).avro,
  csv: async () => (await import("./csv/index.ts")).csv,
  jsonl: async () => (await import("./jsonl/index.ts")).jsonl,
} satisfies Record<string, () => Promise<Format>>;

export type FormatName = keyof typeof FORMATS;

export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

export function loadFormat(name: FormatName): Promise<Format> {
  return FORMATS[name]();
}
