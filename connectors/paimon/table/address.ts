import { invalidRequest, notSupported } from "../../../shared/runtime/errors.ts";
import { choiceOption, type Options } from "../../../shared/runtime/options.ts";
import { type Access, openStorage, STORAGE_OPTIONS } from "../../../shared/storage/open-storage.ts";
import { resolveLocation } from "../../../shared/storage/uri.ts";
import { RestCatalog } from "../catalog/rest-catalog.ts";
import type { TableCommitter } from "../catalog/rest-commits.ts";
import { tableAccess } from "../catalog/table-access.ts";
import { MAIN_BRANCH, type TableHome } from "../metadata/branch.ts";
import type { Vending } from "../model/spec.ts";

const METADATA_TABLES = [
  "branches",
  "files",
  "manifests",
  "options",
  "partitions",
  "schemas",
  "snapshots",
  "tags",
] as const;
const SYSTEM_TABLES = ["ro", ...METADATA_TABLES] as const;
/** Java's other system tables, but for the audit log. */
const REFUSED_TABLES =
  "aggregation_fields binlog buckets consumers file_indexes file_key_ranges row_tracking statistics table_indexes".split(
    " ",
  );

export type MetadataTable = (typeof METADATA_TABLES)[number];

/** What follows `paimon:`, as in `db.orders$branch_fix$audit_log`. */
export interface PaimonAddress {
  /** A path, or with a catalog a name. */
  readonly target: string;
  readonly branch: string;
  readonly auditLog: boolean;
}

export interface Located {
  readonly home: TableHome;
  /** All that workers need to reach the files. */
  readonly storageOptions: Options;
  readonly vending?: Vending;
  readonly committer?: TableCommitter;
}

/** Takes a system table other than the audit log off the end of a source. Java ignores the case of its name too. */
export function splitSystemTable(source: string): { source: string; system?: "ro" | MetadataTable } {
  const [, table, spelling = ""] = /^(.*)\$(\w+)\/*$/s.exec(source) ?? [];
  const name = spelling.toLowerCase();
  if (REFUSED_TABLES.includes(name)) {
    const known = [...SYSTEM_TABLES, "audit_log"].map((it) => `$${it}`).join(", ");
    const hint = name === "row_tracking" ? " Ask for _ROW_ID and _SEQUENCE_NUMBER with --columns." : "";
    throw notSupported(`The system table $${name} is not supported. trawl reads ${known}.${hint}`);
  }
  const system = SYSTEM_TABLES.find((known) => known === name);
  return system === undefined ? { source } : { source: table, system };
}

export function parseAddress(source: string, options: Options): PaimonAddress {
  const { system } = splitSystemTable(source);
  if (system !== undefined)
    throw invalidRequest(`The system table $${system} can only be scanned. Name the table itself.`);
  const text = source.slice("paimon:".length).replace(/(?<=[^/])\/+$/, "");
  const table = text.replace(/\$audit_log$/i, "");
  const [, target, branch] = /^(.*?)(?:\$branch_([^/$]+))?$/s.exec(table) as (string | undefined)[];
  const option = options.branch?.trim() || undefined;
  if (branch !== undefined && option !== undefined && branch !== option) {
    throw invalidRequest(`The source names branch ${branch}, but the option branch names ${option}.`);
  }
  return { target: target ?? "", branch: branch ?? option ?? MAIN_BRANCH, auditLog: table !== text };
}

export function usesRestCatalog(options: Options): boolean {
  if (options.metastore === undefined) return options.uri !== undefined;
  if (["hive", "jdbc"].includes(options.metastore.trim().toLowerCase())) {
    throw notSupported(`metastore=${options.metastore} is not supported. Give the table's path instead.`);
  }
  return choiceOption(options, "metastore", ["rest", "filesystem"]) === "rest";
}

/** Nothing, a database, or a database and a table. */
export function splitName(name: string): string[] {
  const dot = name.indexOf(".");
  const parts = dot < 0 ? [name] : [name.slice(0, dot), name.slice(dot + 1)];
  if (name !== "" && parts.some((part) => part === "" || part.includes("/"))) {
    throw invalidRequest(`With a catalog, write the source as paimon:DATABASE.TABLE, not ${name}.`);
  }
  return name === "" ? [] : parts;
}

/** A table; without a REST catalog, perhaps the folder of a warehouse or a database. */
export async function locate(target: string, access: Access): Promise<Located> {
  if (!usesRestCatalog(access.options)) return atPath(pathOf(target, access.options), access);
  const [database, name] = splitName(target);
  if (name === undefined) throw invalidRequest("Name the table as paimon:DATABASE.TABLE.");
  const { path, options, authority, vending, committer } = await (await RestCatalog.connect(access)).table(
    database,
    name,
  );
  const { home, storageOptions } = atPath(path, { ...access, options }, vending);
  return { home: { ...home, authority }, storageOptions, vending, committer };
}

function pathOf(target: string, { metastore, warehouse }: Options): string {
  if (warehouse === undefined) {
    if (metastore === undefined && target !== "") return target;
    throw invalidRequest("Give the table's path after paimon:, or the option warehouse and its name.");
  }
  const names = splitName(target).map((name, i) => (i === 0 ? `${name}.db` : name));
  return [warehouse.replace(/\/$/, ""), ...names].join("/");
}

function atPath(path: string, access: Access, vending?: Vending): Located {
  const { uri, options } = resolveLocation(path, access.options);
  const storageOptions = Object.fromEntries(Object.entries(options).filter(([name]) => STORAGE_OPTIONS.includes(name)));
  return {
    home: { root: uri, storage: openStorage(tableAccess(access, { storageOptions, vending })) },
    storageOptions,
  };
}
