import { notSupported } from "../../../shared/runtime/errors.ts";
import {
  booleanOption,
  bytesOption,
  checkOptionNames,
  choiceOption,
  integerOption,
  invalidOption,
  type Options,
} from "../../../shared/runtime/options.ts";
import { STORAGE_OPTIONS } from "../../../shared/storage/open-storage.ts";
import { hasPrimaryKey, type TableSchema } from "../model/schema.ts";
import { isEnabled, splitNames, storedChoice } from "../model/stored-options.ts";
import { checkKeyedTable, REFUSED_WITH_KEY } from "./keyed/rules.ts";
import { UPKEEP_OPTIONS } from "./upkeep-options.ts";

export const NULL_ON_MISSING = "blob-write-null-on-missing-file";
export const NULL_ON_FAILURE = "blob-write-null-on-fetch-failure";
export const OTHER_WRITERS = "other-writers";

const DYNAMIC_OVERWRITE = "dynamic-partition-overwrite";
const MIB = 1024 * 1024;
/** Java's. */
const DEFAULT_FILE_BYTES = { append: 256 * MIB, keyed: 128 * MIB };
/** Each slot of a worker has one, so a table's larger `write-buffer-size` is not taken. */
const MAX_BUFFER_BYTES = 128 * MIB;

const TUNING_FLAGS = [NULL_ON_MISSING, NULL_ON_FAILURE, DYNAMIC_OVERWRITE, "write-only"];
/** Table options that a new table stores, and that a request may set for one load into an existing table. */
const TUNING = [
  "target-file-size",
  "blob.target-file-size",
  "metadata.stats-mode",
  "write-buffer-size",
  ...TUNING_FLAGS,
  ...UPKEEP_OPTIONS,
];

/** Table options that mean something only with a primary key, with their defaults. */
export const KEY_LAYOUT: Options = {
  "bucket-key": "",
  "merge-engine": "deduplicate",
  "sequence.field": "",
  "sequence.field.sort-order": "ascending",
  "ignore-delete": "false",
  "changelog-producer": "none",
  "deletion-vectors.enabled": "false",
};

/** Table options that decide where files go and what they hold, with their defaults. */
const LAYOUT: Options = {
  "row-tracking.enabled": "false",
  "data-evolution.enabled": "false",
  "partition.legacy-name": "true",
  "partition.default-name": "__DEFAULT_PARTITION__",
  "data-file.path-directory": "",
  bucket: "-1",
  ...KEY_LAYOUT,
};

const BOOLEANS = [
  "row-tracking.enabled",
  "data-evolution.enabled",
  "partition.legacy-name",
  "ignore-delete",
  "deletion-vectors.enabled",
];
const CHOICES = [...BOOLEANS, "bucket", "merge-engine", "sequence.field.sort-order", "changelog-producer"];
export const COLUMN_LISTS = ["bucket-key", "sequence.field"];
const OWN_OPTIONS = [
  "mode",
  "partition-by",
  "primary-key",
  "sequence-column",
  "sequence-value",
  "blob-field",
  "time-zone",
  "compact-strategy",
  OTHER_WRITERS,
];
const CATALOG_OPTIONS = [
  "warehouse",
  "metastore",
  "uri",
  "token",
  "token.provider",
  "prefix",
  "data-token.enabled",
  "dlf.oss-endpoint",
];

/** Stored options that ask more of a writer than trawl does, unless they have the harmless value given. */
const REFUSED: Readonly<Record<string, readonly [harmless: string, why: string]>> = {
  type: ["table", "it is not a plain table"],
  "manifest.format": ["avro", "its manifests are not Avro"],
  "data-file.external-paths.strategy": ["none", "its files belong outside its folder"],
  "blob-descriptor-field": ["", "it keeps descriptors inside its data files"],
  "blob.stored-descriptor-fields": ["", "it keeps descriptors inside its data files"],
  "blob-view-field": ["", "its BLOBs refer to other tables"],
  "video-frame-field": ["", "its BLOBs are packed as video"],
  "chain-table.enabled": ["false", "its partitions are chained across branches"],
  "metastore.partitioned-table": ["false", "its metastore would not learn of new partitions"],
  "metadata.iceberg.storage": ["disabled", "its Iceberg metadata would fall behind"],
  "commit.callbacks": ["", "each commit has to run Java code"],
};

const REFUSED_WITHOUT_KEY: typeof REFUSED = { bucket: ["-1", "it has buckets but no primary key"] };

export interface WriteSettings {
  readonly bufferBytes: number;
  readonly fileBytes: number;
  readonly blobFileBytes: number;
  readonly nullOnMissing: boolean;
  readonly nullOnFailure: boolean;
}

export function checkTargetOptions(options: Options): void {
  const headers = Object.keys(options).filter((name) => name.startsWith("header."));
  const others = [...OWN_OPTIONS, ...CATALOG_OPTIONS, ...headers];
  checkOptionNames(options, [...TUNING, ...Object.keys(LAYOUT), ...others, ...STORAGE_OPTIONS]);
  for (const name of BOOLEANS) booleanOption(options, name);
  choiceOption(options, "sequence.field.sort-order", ["ascending", "descending"]);
  integerOption(options, "bucket", -2);
  if (/^\/|:|(^|\/)\.\.(\/|$)/.test(options["data-file.path-directory"] ?? "")) {
    throw invalidOption("data-file.path-directory", options["data-file.path-directory"], "a folder inside the table");
  }
}

/** Those of the request's options that are table options. */
export function tableOptions(request: Options): Options {
  const isFlag = (name: string): boolean => [...BOOLEANS, ...TUNING_FLAGS].includes(name);
  const given = Object.keys(request).filter((name) => TUNING.includes(name) || Object.hasOwn(LAYOUT, name));
  // Sizes are respelled as Java parses them: it knows no "MiB".
  const spell = (name: string): string => {
    if (isFlag(name)) return String(booleanOption(request, name));
    if (CHOICES.includes(name)) return storedChoice(request, name, "");
    return name.endsWith("-size") ? request[name].trim().replace(/ib$/i, "b") : request[name];
  };
  return Object.fromEntries(given.map((name) => [name, spell(name)]));
}

export function writeSettings(schema: TableSchema, options: Options): WriteSettings {
  const size = (name: string): number | undefined => {
    const bytes = bytesOption(options, name);
    if (bytes === 0) throw invalidOption(name, options[name], "a size above 0");
    return bytes;
  };
  const fileBytes = size("target-file-size") ?? DEFAULT_FILE_BYTES[hasPrimaryKey(schema) ? "keyed" : "append"];
  return {
    bufferBytes: Math.min(size("write-buffer-size") ?? MAX_BUFFER_BYTES, MAX_BUFFER_BYTES),
    fileBytes,
    blobFileBytes: size("blob.target-file-size") ?? fileBytes,
    nullOnMissing: booleanOption(options, NULL_ON_MISSING) ?? false,
    nullOnFailure: booleanOption(options, NULL_ON_FAILURE) ?? false,
  };
}

/** As in Java, the option means nothing for a table without partitions. */
export function overwritesDynamically({ partitionKeys }: TableSchema, options: Options): boolean {
  return partitionKeys.length > 0 && (booleanOption(options, DYNAMIC_OVERWRITE) ?? true);
}

/** The first option by which files written for the one would not fit the other. */
export function layoutDifference(a: Options, b: Options): string | undefined {
  const valueIn = (options: Options, name: string): string => {
    const value = CHOICES.includes(name) ? storedChoice(options, name, LAYOUT[name]) : (options[name] ?? LAYOUT[name]);
    return COLUMN_LISTS.includes(name) ? splitNames(value).join() : value;
  };
  return Object.keys(LAYOUT).find((name) => valueIn(a, name) !== valueIn(b, name));
}

export function tracksRows({ options }: TableSchema): boolean {
  return isEnabled(options, "row-tracking.enabled");
}

/** Refuses the tables that trawl's files and commits would leave wrong. */
export function checkWritable(schema: TableSchema, table: string): void {
  const { options } = schema;
  if (hasPrimaryKey(schema)) checkKeyedTable(schema, table);
  const refused = { ...REFUSED, ...(hasPrimaryKey(schema) ? REFUSED_WITH_KEY : REFUSED_WITHOUT_KEY) };
  for (const [name, [harmless, why]] of Object.entries(refused)) {
    if (storedChoice(options, name, harmless) === harmless) continue;
    throw notSupported(`${table} has ${name}=${options[name]}, which trawl cannot write: ${why}.`);
  }
}
