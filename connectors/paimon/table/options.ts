import { invalidRequest, notSupported } from "../../../shared/runtime/errors.ts";
import { booleanOption, checkOptionNames, invalidOption, type Options } from "../../../shared/runtime/options.ts";
import { STORAGE_OPTIONS } from "../../../shared/storage/open-storage.ts";
import type { TableSchema } from "../model/schema.ts";
import { isEnabled, storedChoice } from "../model/stored-options.ts";

/** Each of these names a version or an interval, so a scan has at most one. */
export const VERSION_OPTIONS = [
  "scan.snapshot-id",
  "scan.tag-name",
  "scan.timestamp-millis",
  "scan.timestamp",
  "scan.watermark",
  "scan.version",
  "incremental-between",
  "incremental-between-timestamp",
] as const;

const BOOLEAN_OPTIONS = [
  "incremental-between-tag-to-snapshot",
  "deletion-vectors.merge-on-read",
  "blob-as-descriptor",
  "file-index.read.enabled",
];

/** Table options that a request may override. */
const READ_OPTIONS = [
  ...VERSION_OPTIONS,
  ...BOOLEAN_OPTIONS,
  "scan.mode",
  "scan.bucket",
  "timestamp-unit",
  "scan.fallback-branch",
  "scan.primary-branch",
  "incremental-between-scan-mode",
  "incremental-between-fingerprints",
  "incremental-diff",
  "source.split.target-size",
  "source.split.open-file-cost",
];

const CATALOG_OPTIONS = [
  "metastore",
  "uri",
  "warehouse",
  "token",
  "token.provider",
  "prefix",
  "data-token.enabled",
  "dlf.oss-endpoint",
];

/** Java's ways of choosing files that trawl does not have. */
const REFUSED_OPTIONS = ["incremental-to-auto-tag", "scan.file-creation-time-millis", "scan.creation-time-millis"];

const REFUSED_WHEN_ENABLED: Readonly<Record<string, string>> = {
  "query-auth.enabled": "its row filters and column masks would not be enforced",
  "chain-table.enabled": "its partitions are chained across branches",
  "pk-clustering-override": "its files are not sorted by key",
};

export function checkRequestOptions(options: Options): void {
  refuseOptions(options);
  if ("table-read.sequence-number.enabled" in options) {
    throw invalidRequest(
      "table-read.sequence-number.enabled can only be stored in the table. Ask for the column _SEQUENCE_NUMBER instead.",
    );
  }
  const headers = Object.keys(options).filter((name) => name.startsWith("header."));
  const others = ["branch", "time-zone", "splits.table-path"];
  checkOptionNames(options, [...READ_OPTIONS, ...others, ...CATALOG_OPTIONS, ...headers, ...STORAGE_OPTIONS]);
  for (const name of BOOLEAN_OPTIONS) booleanOption(options, name);
}

/** The request's read options over the stored ones. A version that it names replaces any that the table stores. */
export function effectiveOptions(stored: Options, request: Options): Options {
  const choosesVersion = (name: string): boolean =>
    name === "scan.mode" || [...VERSION_OPTIONS, ...REFUSED_OPTIONS].includes(name);
  const overridden = Object.keys(request).some(choosesVersion);
  return Object.fromEntries([
    ...Object.entries(stored).filter(([name]) => !(overridden && choosesVersion(name))),
    ...Object.entries(request).filter(([name]) => READ_OPTIONS.includes(name)),
  ]);
}

/**
 * Java reads an old snapshot with its own columns and the latest options. Where those name a column that was added or
 * renamed since, it fails; the options of that time serve instead.
 */
export function storedOptionsFor(schema: TableSchema, latest: TableSchema): Options {
  const newer = latest.fields.filter(
    ({ id, name }) => !schema.fields.some((old) => old.id === id && old.name === name),
  );
  const mentioned = Object.entries(latest.options).flatMap(([name, value]) => {
    if (name === "sequence.field" || name === "bucket-key") return value.split(",");
    if (!name.startsWith("fields.")) return [];
    const columns = name.slice("fields.".length, name.lastIndexOf("."));
    return (name.endsWith(".sequence-group") ? `${columns},${value}` : columns).split(",");
  });
  return newer.some(({ name }) => mentioned.some((column) => column.trim() === name)) ? schema.options : latest.options;
}

/** Refuses the kinds of table that would give wrong rows if read as an ordinary one. */
export function checkTableKind(options: Options, table: string): void {
  refuseOptions(options);
  const refuse = (option: string, why: string): never => {
    throw notSupported(`${table} has ${option}=${options[option]}, which trawl cannot read: ${why}.`);
  };
  if (!["table", "materialized-table"].includes(storedChoice(options, "type", "table"))) {
    refuse("type", "it is not made of Paimon snapshots");
  }
  for (const [option, why] of Object.entries(REFUSED_WHEN_ENABLED)) if (isEnabled(options, option)) refuse(option, why);
  if (isEnabled(options, "postpone.merge-on-read") && storedChoice(options, "bucket", "-1") === "-2") {
    refuse("postpone.merge-on-read", "rows without a bucket would have to be shuffled");
  }
  if (storedChoice(options, "batch-scan-mode", "none") !== "none")
    refuse("batch-scan-mode", "it is for compaction jobs");
}

function refuseOptions(options: Options): void {
  const name = REFUSED_OPTIONS.find((refused) => refused in options);
  if (name !== undefined) throw notSupported(`The Paimon option ${name} is not supported.`);
}

/** The zone that a JVM on this machine would use, unless the request names one. */
export function timeZoneOf(options: Options): string {
  const name = options["time-zone"]?.trim();
  try {
    // Intl takes 20 ms to start, so it is spared where the answer is plain.
    if ((name ?? process.env.TZ) === "UTC") return "UTC";
    return new Intl.DateTimeFormat("en-US", { timeZone: name }).resolvedOptions().timeZone ?? "UTC";
  } catch {
    throw invalidOption("time-zone", name ?? "", "an IANA zone such as Asia/Shanghai");
  }
}
