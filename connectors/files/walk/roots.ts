// What one path of a request names: a file, or a folder and a glob to match inside it.

import { type ErrorData, hasCode } from "../../../shared/runtime/errors.ts";
import { type FileInfo, LISTING_PAGE, type Storage } from "../../../shared/storage/storage.ts";
import { isS3 } from "../../../shared/storage/uri.ts";
import { isWeb, withoutQuery } from "../../../shared/storage/web/url.ts";
import { looksLikeGlob } from "../glob.ts";
import { enterPartition, isPartitionFolder, type Partition } from "../partitions.ts";

/** Plain JSON, so that every page of a plan takes a path to mean the same. */
export interface Root {
  readonly uri: string;
  readonly file?: FileInfo;
  /** The file's folder, or the part of the path before its first pattern. */
  readonly folder: string;
  readonly pattern: string;
  readonly partition: Partition;
  /** Why the path could not be read as one file. */
  readonly denial?: ErrorData;
}

export async function resolveRoot(uri: string, storage: Storage, partitioning: boolean): Promise<Root> {
  const { file, denial } = await fileAt(uri, storage);
  const segments = (isWeb(uri) ? withoutQuery(uri) : uri.replace(/\/$/, "/**")).split("/");
  const literal = file === undefined ? await countLiteralSegments(segments, storage) : segments.length - 1;
  // The partition folders that a path ends in count too, so that a glob means the same when a shell expands it.
  let first = literal;
  while (partitioning && first > 0 && isPartitionFolder(segments[first - 1])) first--;
  return {
    uri,
    file,
    denial,
    folder: segments.slice(0, literal).join("/") || "/",
    pattern: file !== undefined || literal === segments.length ? "**" : segments.slice(literal).join("/"),
    partition: segments.slice(first, literal).reduce<Partition>(enterPartition, []),
  };
}

async function fileAt(uri: string, storage: Storage): Promise<Pick<Root, "file" | "denial">> {
  if (isWeb(uri)) return { file: await storage.stat(uri) };
  if (uri.endsWith("/")) return {};
  try {
    const file = await storage.stat(uri);
    // Some tools mark a folder in S3 with an empty object of the same name.
    return file?.size === 0 && (await isFolder(uri, storage)) ? {} : { file };
  } catch (error) {
    // Where only some prefixes may be listed, S3 answers 403 for any absent key, such as a folder's or a glob's.
    if (!hasCode(error, "ACCESS_DENIED") || !isS3(uri)) throw error;
    return { denial: error.toData() };
  }
}

async function isFolder(uri: string, storage: Storage): Promise<boolean> {
  const { files, folders, isCut = false } = await storage.list(uri, { stopAfter: LISTING_PAGE });
  return isCut || files.length + folders.length > 0;
}

/** A folder that exists is taken literally, whatever characters its name has. */
async function countLiteralSegments(segments: readonly string[], storage: Storage): Promise<number> {
  for (const [at, segment] of segments.entries()) {
    if (segment === "**") return at;
    if (looksLikeGlob(segment) && !(await isFolder(segments.slice(0, at + 1).join("/"), storage))) return at;
  }
  return segments.length;
}
