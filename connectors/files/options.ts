import { FORMAT_NAMES, type FormatName, loadFormat } from "../../formats/registry.ts";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import type { Field } from "../../shared/columns/types.ts";
import {
  booleanOption,
  bytesOption,
  checkOptionNames,
  choiceOption,
  integerOption,
  invalidOption,
  type Options,
  UnknownOption,
} from "../../shared/runtime/options.ts";
import { STORAGE_OPTIONS } from "../../shared/storage/open-storage.ts";

const UNIT_BYTES = "source.split.target-size";
const OWN_OPTIONS = [
  "format",
  "hive.partitioning",
  "hive.stored",
  "hive.types",
  "schema.max-files",
  "table.raw-files",
  UNIT_BYTES,
  ...STORAGE_OPTIONS,
];
const FORMAT_ALIASES = { tsv: "csv", json: "jsonl", ndjson: "jsonl", feather: "arrow", ipc: "arrow" } as const;
const ALIASES = Object.keys(FORMAT_ALIASES) as (keyof typeof FORMAT_ALIASES)[];
const DEFAULT_SCHEMA_FILES = 100;

export interface FilesOptions {
  readonly format?: FormatName | "listing";
  /** Options that the name of the format stands for. */
  readonly implied: Options;
  readonly partitioning: boolean;
  readonly partitionTypes: readonly Field[];
  /** Whether a partition column that the files store too must have its folder's value there. */
  readonly checksStored: boolean;
  /** Whether the files of a table, such as one of Delta or Iceberg, are read like any others. */
  readonly allowsTables: boolean;
  readonly schemaFiles: number;
  readonly unitBytes?: number;
}

export function parseOptions(options: Options): FilesOptions {
  const format = choiceOption(options, "format", [...FORMAT_NAMES, "listing", ...ALIASES] as const);
  const unitBytes = bytesOption(options, UNIT_BYTES);
  if (unitBytes === 0) throw invalidOption(UNIT_BYTES, options[UNIT_BYTES], "more than 0");
  return {
    format: isAlias(format) ? FORMAT_ALIASES[format] : format,
    implied: format === "tsv" ? { "csv.delimiter": "\t" } : {},
    partitioning: booleanOption(options, "hive.partitioning") ?? true,
    partitionTypes: options["hive.types"] === undefined ? [] : parseFields(options["hive.types"]),
    checksStored: choiceOption(options, "hive.stored", ["check", "ignore"] as const) !== "ignore",
    allowsTables: booleanOption(options, "table.raw-files") ?? false,
    schemaFiles: integerOption(options, "schema.max-files", 1) ?? DEFAULT_SCHEMA_FILES,
    unitBytes,
  };
}

function isAlias(format = ""): format is keyof typeof FORMAT_ALIASES {
  return format in FORMAT_ALIASES;
}

/** Finds a misspelt option before any request is sent: `s3.endpont` must not send one to AWS. */
export async function checkAnyFormatTakes(options: Options): Promise<void> {
  const names = [...OWN_OPTIONS];
  // Formats are loaded only while some option is unexplained, and those with options come last in the registry.
  for (const format of [...FORMAT_NAMES].reverse()) {
    if (Object.keys(options).every((name) => names.includes(name))) return;
    names.push(...(await loadFormat(format)).optionNames);
  }
  checkOptionNames(options, names);
}

export function checkFormatTakes(options: Options, format: string, optionNames: readonly string[]): void {
  const unused = Object.keys(options).find((name) => !OWN_OPTIONS.includes(name) && !optionNames.includes(name));
  if (unused === undefined) return;
  throw new UnknownOption(unused, `Option "${unused}" does not apply to the format ${format}. Leave it out.`);
}
