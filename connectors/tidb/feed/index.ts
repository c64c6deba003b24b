import { type Field, field } from "../../../shared/columns/types.ts";
import { TrawlError } from "../../../shared/runtime/errors.ts";
import { type Access, openStorage } from "../../../shared/storage/open-storage.ts";
import type { Storage } from "../../../shared/storage/storage.ts";
import { baseName, resolveLocation } from "../../../shared/storage/uri.ts";
import type { Entry, Source, SourceRequest, Table } from "../../source.ts";
import { holdsDates, type ZeroDates } from "../columns.ts";
import { millisOf } from "../timestamps.ts";
import { listLayout, parentOf, readCheckpoint } from "./folder.ts";
import { readOptions } from "./options.ts";
import { planFiles } from "./plan.ts";
import { readFiles } from "./read.ts";
import { readSchemas, type SchemaVersion } from "./schemas.ts";
import { COMMIT_TS, type FeedSpec, type FeedUnit, ROW_KIND, type StoredUnit } from "./spec.ts";

export const ticdc: Source<FeedSpec, StoredUnit> = { open, read: readFiles, list };

function locate(source: string, access: Access): { location: string; folder: string; storage: Storage } {
  const location = source.slice("ticdc:".length);
  const { uri, options } = resolveLocation(location, access.options);
  return { location, folder: uri, storage: openStorage({ ...access, options }) };
}

async function open({ sources }: SourceRequest, access: Access): Promise<Table<FeedSpec, FeedUnit>> {
  const options = readOptions(access.options);
  const { location, folder: table, storage } = locate(sources[0], access);
  const checkpoint = await readCheckpoint(storage, parentOf(parentOf(table)));
  if (checkpoint === undefined) throw noFeed(table);
  const { end = checkpoint - 1n } = options;
  if (end >= checkpoint) {
    throw new TrawlError(
      "SOURCE_UNAVAILABLE",
      `The feed is complete only below its checkpoint ${checkpoint}, and ticdc.end-ts is ${end}.`,
    );
  }
  const schemas = await readSchemas(storage, table, checkpoint - 1n, options.virtualColumns);
  if (schemas.length === 0) {
    throw new TrawlError(
      "NOT_FOUND",
      `${table} has no schema file. TiCDC writes one with a table's first change; trawl ls lists the tables.`,
    );
  }
  const schema = schemas.findLast(({ version }) => version <= end) ?? schemas[0];
  return {
    fields: fieldsOf(schema, options.encoding.zeroDates),
    changeKey: schema.columns.filter(({ isKey }) => isKey).map(({ name }) => name),
    plan: (selection, hints) =>
      planFiles({ storage, location, table, checkpoint, end, schemas, options }, selection, hints),
  };
}

function fieldsOf({ columns }: SchemaVersion, zeroDates: ZeroDates): Field[] {
  const taken = columns.find(({ name }) => name === ROW_KIND.name || name === COMMIT_TS.name);
  if (taken)
    throw new TrawlError(
      "UNSUPPORTED",
      `The table has a column named ${taken.name}, which its changes would have twice.`,
    );
  // A delete may hold only the key, and an older row lacks a column that was added.
  const values = columns.map(({ name, type, isKey }) =>
    field(name, type, !isKey || (zeroDates === "null" && holdsDates(type))),
  );
  return [ROW_KIND, COMMIT_TS, ...values];
}

/** A changefeed's databases, a database's tables, or a table's schema versions; each after the checkpoint. */
async function list(source: string, access: Access): Promise<Entry[]> {
  const { virtualColumns } = readOptions(access.options);
  const { folder, storage } = locate(source, access);
  const levels = { database: folder, table: parentOf(folder), schema: parentOf(parentOf(folder)) };
  for (const [kind, prefix] of Object.entries(levels)) {
    const checkpoint = await readCheckpoint(storage, prefix);
    if (checkpoint === undefined) continue;
    const head = { kind: "checkpoint", name: `${checkpoint}`, details: timeOf(checkpoint) };
    if (kind === "schema") {
      const schemas = await readSchemas(storage, folder, checkpoint - 1n, virtualColumns);
      const entryOf = ({ version, query }: SchemaVersion): Entry => ({
        kind,
        name: `${version}`,
        details: { ...timeOf(version), ...(query && { ddl: query.replace(/\s+/g, " ") }) },
      });
      const newestDay = (await listLayout(storage, folder, checkpoint)).dated.at(-1)?.name;
      return [{ ...head, details: { ...head.details, ...(newestDay && { newestDay }) } }, ...schemas.map(entryOf)];
    }
    const names = (await storage.list(folder)).folders.map(baseName);
    return [head, ...names.filter((name) => kind === "database" || name !== "meta").map((name) => ({ kind, name }))];
  }
  throw noFeed(folder);
}

function timeOf(timestamp: bigint): Record<string, string> {
  return { time: new Date(millisOf(timestamp)).toISOString() };
}

function noFeed(folder: string): TrawlError {
  const remedy = "Write ticdc:PREFIX/DATABASE/TABLE, where the changefeed has written PREFIX/metadata.";
  return new TrawlError("NOT_FOUND", `${folder} is not a table's folder in a TiCDC feed. ${remedy}`);
}
