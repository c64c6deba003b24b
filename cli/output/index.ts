import { extname } from "node:path";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { redactUris } from "../../shared/runtime/redact.ts";
import { refuseMistypedUrl } from "../../shared/storage/mistyped-url.ts";
import { writeArrow } from "./arrow.ts";
import { openDestination, ReaderGone } from "./destination.ts";
import { type Result, rowsOf } from "./result.ts";

export const OUTPUT_FORMATS = ["table", "arrow", "jsonl", "csv", "parquet"] as const;
type OutputFormat = (typeof OUTPUT_FORMATS)[number];

export interface OutputFlags {
  format?: OutputFormat;
  out?: string;
  csvVerbatim?: boolean;
}

type Encoder = (result: Result, terminalWidth: number | undefined, flags: OutputFlags) => AsyncIterable<Uint8Array>;

/** Loaded on first use, so that Arrow output starts without them. */
const ENCODERS: Readonly<Record<Exclude<OutputFormat, "arrow">, () => Promise<Encoder>>> = {
  async table() {
    const { encodeTable } = await import("./table.ts");
    return (result, terminalWidth) => encodeTable(result.fields, rowsOf(result), terminalWidth);
  },
  jsonl: async () => (await import("./lines.ts")).encodeJsonLinesOutput,
  csv: async () => (await import("./lines.ts")).encodeCsvOutput,
  parquet: async () => (await import("./parquet.ts")).encodeParquetOutput,
};

const FORMAT_OF_EXTENSION: Readonly<Record<string, OutputFormat>> = {
  ".arrow": "arrow",
  ".arrows": "arrow",
  ".ipc": "arrow",
  ".jsonl": "jsonl",
  ".ndjson": "jsonl",
  ".json": "jsonl",
  ".csv": "csv",
  ".parquet": "parquet",
  ".pq": "parquet",
};

/** Resolves when all is written, or when the reader of a pipe has gone. */
export async function writeResult(result: Result, how: OutputFlags): Promise<void> {
  if (how.out !== undefined) checkPath(how.out);
  const format = how.format ?? FORMAT_OF_EXTENSION[extname(how.out ?? "").toLowerCase()] ?? "table";
  const destination = await openDestination(how.out);
  try {
    if (destination.terminalWidth !== undefined && (format === "arrow" || format === "parquet")) {
      throw invalidRequest(`The ${format} format is binary. Pipe it to a program, or use --out.`);
    }
    if (format === "arrow") await writeArrow(result, destination);
    else {
      const encode = await ENCODERS[format]();
      for await (const bytes of encode(result, destination.terminalWidth, how)) await destination.write(bytes);
    }
    destination.commit();
  } catch (error) {
    if (!(error instanceof ReaderGone)) throw error;
  } finally {
    destination.close();
  }
}

function checkPath(path: string): void {
  if (path === "" || path.endsWith("/") || /^[a-z][a-z\d+]*:\/\//i.test(path)) {
    throw invalidRequest(`--out takes the path of a local file, not "${redactUris(path)}".`);
  }
  refuseMistypedUrl(path);
  if (/\.(gz|zst|bz2|xz|zip)$/i.test(path)) {
    throw invalidRequest(`--out does not compress ${path}. Pipe the output to a compressor.`);
  }
}
