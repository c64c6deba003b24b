// The files themselves as the result: rows for `-o format=listing`, entries for `trawl ls`.

import { type Field, field, INT64, UTF8 } from "../../shared/columns/types.ts";
import { columnOf, type Scalar } from "../../shared/columns/values/scalar.ts";
import { type FileInfo, MAX_LISTED, type Storage, tooManyListed } from "../../shared/storage/storage.ts";
import { baseName, compareUtf8 } from "../../shared/storage/uri.ts";
import { isWeb } from "../../shared/storage/web/url.ts";
import type { Entry, SourceBatch } from "../source.ts";
import { FileFinder } from "./finder.ts";
import { type Cursor, encodeCursor } from "./spec.ts";
import { NO_PRUNING } from "./walk/walk.ts";

export const LISTING_FIELDS = [
  field("uri", UTF8, false),
  field("size", INT64, false),
  field("etag", UTF8),
  field("modified", { kind: "timestamp", unit: "ms", zone: "UTC" }),
];

export function* readListing(
  files: readonly FileInfo[],
  cursor: Cursor,
  fields: readonly Field[],
): Generator<SourceBatch> {
  const rows = files.slice(cursor.file).map(rowOf);
  if (rows.length === 0) return;
  const columns = fields.map(({ name, type }) =>
    columnOf(
      type,
      rows.map((row) => row[name]),
    ),
  );
  yield { batch: { rowCount: rows.length, columns }, next: encodeCursor({ file: files.length }) };
}

function rowOf({ uri, size, etag, modifiedMs }: FileInfo): Record<string, Scalar> {
  return {
    uri: Buffer.from(uri),
    size: BigInt(size),
    etag: etag === undefined ? null : Buffer.from(etag.replaceAll('"', "")),
    modified: modifiedMs === undefined ? null : BigInt(modifiedMs),
  };
}

/** A folder's own files and subfolders by name, or the files that a path or glob names by URI. */
export async function listEntries(uri: string, storage: Storage): Promise<Entry[]> {
  const { files, folders } = isWeb(uri) ? { files: [], folders: [] } : await storage.list(uri);
  if (files.length + folders.length === 0) {
    return (await findAll(uri, storage)).map((file) => fileEntry(file.uri, file));
  }
  return [
    ...folders.map((folder) => ({ name: baseName(folder), kind: "folder" })),
    ...files.map((file) => fileEntry(baseName(file.uri), file)),
  ].sort((a, b) => compareUtf8(a.name, b.name));
}

async function findAll(uri: string, storage: Storage): Promise<FileInfo[]> {
  const found: FileInfo[] = [];
  for await (const { files = [] } of (await FileFinder.of([uri], storage)).walk(NO_PRUNING, "eager").steps()) {
    if (found.push(...files) > MAX_LISTED) throw tooManyListed(uri);
  }
  return found;
}

function fileEntry(name: string, { size, modifiedMs }: FileInfo): Entry {
  const modified = modifiedMs === undefined ? "" : new Date(modifiedMs).toISOString();
  return { name, kind: "file", details: { size: String(size), modified } };
}
