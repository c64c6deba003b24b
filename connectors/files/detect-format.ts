import { isUtf8 } from "node:buffer";
import {
  MAGIC_BYTES,
  refusalOf,
  WRAPPED_ENDINGS,
  wrappingOfContent,
  wrappingOfName,
} from "../../formats/codecs/wrappings.ts";
import { binaryFormatOf, MAGIC } from "../../formats/magic.ts";
import type { FormatName } from "../../formats/registry.ts";
import { bufferOf } from "../../shared/columns/column.ts";
import { notSupported, TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { SAVED_INPUT } from "../../shared/storage/standard-input.ts";
import type { FileInfo, InputFile, Storage } from "../../shared/storage/storage.ts";
import { baseName } from "../../shared/storage/uri.ts";
import { withoutQuery } from "../../shared/storage/web/url.ts";
import { adviseOnePartition } from "./partitions.ts";

const named = (extensions: string): RegExp => new RegExp(`\\.(${extensions})${WRAPPED_ENDINGS}$`, "i");

const EXTENSIONS: Readonly<Record<FormatName, RegExp>> = {
  parquet: named("parquet|parq|pqt?"),
  orc: named("orc"),
  avro: named("avro"),
  arrow: named("arrows?|feather|ipc"),
  csv: named("csv|tsv|tab"),
  jsonl: named("jsonl|ndjson|json"),
};

/** For the first bytes, read as Latin-1. Arrays of other things than objects are JSON too, and are refused as such. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: `jq --seq` puts this character before each object.
const STARTS_AS_JSON = /^(\xef\xbb\xbf)?\s*(\x1e?\{\s*["}]|\[\s*([{["]|-?\d[\d.]*\s*,|\]\s*$))/;

const NAME_THE_FORMAT = "-o format=parquet, orc, avro, arrow, csv or jsonl";

/** By the files' extensions, which must agree; where none has a known one, as in Hive, by the first file's content. */
export async function detectFormat(
  files: readonly FileInfo[],
  storage: Storage,
  options: Options,
): Promise<FormatName> {
  const byName = checkOneFormat(files);
  if (byName !== undefined) return byName;
  const input = storage.open(files[0]);
  const format = await formatOfContent(input, options).finally(() => input.close());
  if (format !== undefined) return format;
  // A pipe has no name that could say so.
  if (baseName(input.uri) === SAVED_INPUT) return "csv";
  throw new TrawlError("INVALID_REQUEST", `Cannot tell the format of ${input.uri}. Name it with ${NAME_THE_FORMAT}.`);
}

/** Gives the format that the extensions agree on, or undefined if none is known. */
export function checkOneFormat(files: readonly FileInfo[]): FormatName | undefined {
  const known = files.find((file) => formatOfName(file.uri) !== undefined);
  const format = known && formatOfName(known.uri);
  if (format === undefined || files.every((file) => EXTENSIONS[format].test(withoutQuery(file.uri)))) return format;
  throw mixedFormats(files);
}

/** The glob that it advises is for the format with the most bytes, and has every ending that those files have. */
function mixedFormats(files: readonly FileInfo[]): TrawlError {
  const kinds = (Object.keys(EXTENSIONS) as FormatName[]).map((format) => {
    const own = files.filter(({ uri }) => EXTENSIONS[format].test(withoutQuery(uri)));
    return { format, own, weight: own.reduce((sum, { size }) => sum + size + 1, 0) };
  });
  const { format, own } = kinds.reduce((most, kind) => (kind.weight > most.weight ? kind : most));
  const others = files.filter(({ uri }) => !EXTENSIONS[format].test(withoutQuery(uri)));
  const endings = [...new Set(own.map(({ uri }) => EXTENSIONS[format].exec(withoutQuery(uri))?.[0]))];
  const glob = `**/*${endings.length === 1 ? endings[0] : `{${endings}}`}`;
  // Almost any text passes for CSV, so only a format that checks its magic number may be advised for all.
  const canCheck = format in MAGIC && others.every(({ uri }) => formatOfName(uri) === undefined);
  return new TrawlError(
    "INVALID_REQUEST",
    `The files are of mixed formats: ${own[0].uri} is ${format}, but ${others[0].uri} is ` +
      `${formatOfName(others[0].uri) ?? "not named so"}. A glob such as '${glob}' reads only the ${format} files, ` +
      `and leaves out the others.${canCheck ? ` If those are ${format} too, add -o format=${format}.` : ""}` +
      adviseOnePartition(own[0].uri, others[0].uri),
  );
}

function formatOfName(uri: string): FormatName | undefined {
  return (Object.keys(EXTENSIONS) as FormatName[]).find((name) => EXTENSIONS[name].test(withoutQuery(uri)));
}

/** Almost any text passes for CSV, so this never says so. */
async function formatOfContent(input: InputFile, options: Options): Promise<FormatName | undefined> {
  const head = await input.read(0, Math.min(MAGIC_BYTES, input.size));
  const stored = formatOfHead(head);
  if (stored !== undefined) return stored;
  const wrapping = wrappingOfContent(head) ?? (isUtf8(head) ? undefined : wrappingOfName(input.uri));
  if (wrapping === undefined && options.encoding === undefined) return undefined;
  if (wrapping !== undefined && wrapping.compression === undefined)
    throw notSupported(`${input.uri} ${refusalOf(wrapping)}`);
  const { TextSource } = await import("../../formats/text/source.ts");
  const { textOptions } = await import("../../formats/text/options.ts");
  const coding = { compression: wrapping?.compression, encoding: textOptions(options).encoding };
  for await (const chunk of new TextSource(input, coding).chunks(0, 0)) return formatOfHead(chunk);
  return undefined;
}

function formatOfHead(head: Uint8Array): FormatName | undefined {
  const text = bufferOf(head).toString("latin1", 0, MAGIC_BYTES);
  return STARTS_AS_JSON.test(text) ? "jsonl" : binaryFormatOf(head);
}
