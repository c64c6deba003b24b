import {
  type BigIntStats,
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  opendirSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, TrawlError } from "../runtime/errors.ts";
import { yieldNowAndThen } from "../runtime/event-loop.ts";
import { listInOrder, listSpread, type UnorderedFolder } from "./in-order.ts";
import { readMeter } from "./read-meter.ts";
import {
  changedDuringScan,
  checkRange,
  cutShort,
  type FileInfo,
  type InputFile,
  type Listing,
  type ListOptions,
  type Storage,
  sortListing,
} from "./storage.ts";
import { compareUtf8 } from "./uri.ts";

const ABSENT = ["ENOENT", "ENOTDIR", "EISDIR", "ELOOP", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"];
/** The first pass over a folder sorts few names, so that the first files come soon. */
const NAMES_HELD = [30_000, 500_000] as const;

/** Calls are synchronous inside: units run on their own threads, where a hop to libuv's pool only costs time. */
export class LocalStorage implements Storage {
  constructor(private readonly signal: AbortSignal) {}

  async stat(uri: string): Promise<FileInfo | undefined> {
    const stats = statPath(uri);
    if (stats === undefined || stats.isDirectory()) return undefined;
    if (stats.isFile()) return describe(uri, stats);
    throw new TrawlError(
      "INVALID_REQUEST",
      `${uri} is a pipe or a device, which cannot be read twice. Save it to a file, or pipe it in: - stands for standard input.`,
    );
  }

  /** Follows links, except one back to a folder that it is in. A link that leads nowhere is an empty file. */
  async list(folder: string, how: ListOptions = {}): Promise<Listing> {
    const { recursive, namePrefix, spread, stopAfter = Number.POSITIVE_INFINITY } = how;
    if (!statPath(folder)?.isDirectory()) return { files: [], folders: [] };
    if (spread !== undefined) return listSpread(this.namesIn(folder, how), spread.count);
    if (!recursive) return listInOrder(this.namesIn(folder, how), stopAfter);
    const { files, folders: pending } = await this.list(folder, { namePrefix });
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      const inner = await this.list(next);
      for (const file of inner.files) files.push(file);
      for (const subfolder of inner.folders) pending.push(subfolder);
    }
    return sortListing({ files, folders: [] });
  }

  /** Only names are held. A file's size and time are asked for when its turn comes. */
  private namesIn(folder: string, { namePrefix = "", after = "", spread }: ListOptions): UnorderedFolder<string> {
    const pass = async (visit: (key: string) => void): Promise<void> => {
      this.signal.throwIfAborted();
      forEachEntry(folder, (entry) => {
        const key = entry.name.startsWith(namePrefix) ? keyOf(folder, entry) : undefined;
        if (key !== undefined && compareUtf8(key, after) > 0 && spread?.isWanted(key) !== false) visit(key);
      });
    };
    return { pass, keyOf: String, listingOf: (keys) => listingOf(folder, keys), held: NAMES_HELD };
  }

  async readAll(uri: string): Promise<Uint8Array> {
    this.signal.throwIfAborted();
    return onDisk(uri, () => readFileSync(uri));
  }

  open({ uri, size, etag }: FileInfo): InputFile {
    let descriptor: number | undefined;
    let pinned = etag;
    let closed = false;
    const read = async (offset: number, length: number, into?: Uint8Array): Promise<Uint8Array> => {
      await yieldNowAndThen();
      this.signal.throwIfAborted();
      if (closed) throw new TrawlError("CANCELLED", `${uri} was closed.`);
      checkRange({ uri, size }, offset, length);
      const bytes = into?.subarray(0, length) ?? new Uint8Array(length);
      return onDisk(uri, () => {
        // Without O_NONBLOCK, opening a named pipe would wait for a writer.
        descriptor ??= openSync(uri, constants.O_RDONLY | constants.O_NONBLOCK);
        const startedAt = performance.now();
        let filled = 0;
        for (let got = -1; filled < length && got !== 0; filled += got) {
          got = readSync(descriptor, bytes, filled, length - filled, offset + filled);
        }
        readMeter.blockedMs += performance.now() - startedAt;
        const current = describe(uri, fstatSync(descriptor, { bigint: true })).etag;
        pinned ??= current;
        if (current !== pinned) throw changedDuringScan(uri);
        if (filled < length) throw cutShort({ uri, size });
        return bytes;
      });
    };
    const close = (): void => {
      if (!closed && descriptor !== undefined) closeSync(descriptor);
      closed = true;
    };
    return { uri, size, remote: false, read, close };
  }
}

function forEachEntry(folder: string, visit: (entry: Dirent) => void): void {
  onDisk(folder, () => {
    const entries = opendirSync(folder, { bufferSize: 256 });
    try {
      for (let entry = entries.readSync(); entry !== null; entry = entries.readSync()) visit(entry);
    } finally {
      entries.closeSync();
    }
  });
}

function keyOf(folder: string, entry: Dirent): string | undefined {
  if (!entry.isSymbolicLink()) return entry.isDirectory() ? `${entry.name}/` : entry.name;
  const path = join(folder, entry.name);
  const stats = statPath(path);
  if (!stats?.isDirectory()) return entry.name;
  return isAbove(stats, path) ? undefined : `${entry.name}/`;
}

function listingOf(folder: string, keys: readonly string[]): Listing {
  const listing: Listing = { files: [], folders: [] };
  for (const key of keys) {
    if (key.endsWith("/")) {
      listing.folders.push(join(folder, key.slice(0, -1)));
      continue;
    }
    const uri = join(folder, key);
    const stats = statPath(uri);
    if (stats === undefined) listing.files.push({ uri, size: 0 });
    else if (stats.isFile()) listing.files.push(describe(uri, stats));
  }
  return sortListing(listing);
}

function statPath(path: string): BigIntStats | undefined {
  try {
    return onDisk(path, () => statSync(path, { bigint: true, throwIfNoEntry: false }));
  } catch (error) {
    if ((error as TrawlError).code === "FILE_MISSING") return undefined;
    throw error;
  }
}

function isAbove(folder: BigIntStats, path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  const stats = statPath(parent);
  return (stats?.ino === folder.ino && stats.dev === folder.dev) || isAbove(folder, parent);
}

function describe(uri: string, stats: BigIntStats): FileInfo {
  return { uri, size: Number(stats.size), etag: `${stats.size}-${stats.mtimeNs}`, modifiedMs: Number(stats.mtimeMs) };
}

function onDisk<Result>(path: string, action: () => Result): Result {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof TrawlError) throw cause;
    const { code } = cause as NodeJS.ErrnoException;
    if (ABSENT.includes(code ?? "")) throw new TrawlError("FILE_MISSING", `${path} does not exist.`);
    if (code === "EACCES" || code === "EPERM") throw new TrawlError("ACCESS_DENIED", `No permission to read ${path}.`);
    throw new TrawlError("SOURCE_UNAVAILABLE", `Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}
