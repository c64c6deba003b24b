import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { hasCode, invalidRequest, notSupported } from "../../runtime/errors.ts";
import { onAbort } from "../../runtime/signals.ts";
import {
  changedDuringScan,
  checkRange,
  type FileInfo,
  type InputFile,
  type Listing,
  type Storage,
} from "../storage.ts";
import { getRange, STATUS, type WebAccess } from "./request.ts";
import { withoutQuery } from "./url.ts";

const PROBE_BYTES = 256;
/** A server without ranges sends all of a file to each of its readers, who hold it in memory. */
const MAX_WHOLE_BYTES = 64 * 1024 * 1024;
/** Starts the version of such a file, which is a hash of its bytes. */
const WHOLE = "whole:";
const WEB_PAGE = /^\s*<(!doctype html|html)/i;

/** Files on web servers, which can be read but not listed. */
export class WebStorage implements Storage {
  constructor(private readonly access: WebAccess) {}

  /** It asks with GET, since a signed URL is good for one method only. */
  stat(uri: string): Promise<FileInfo> {
    return getRange(uri, 0, PROBE_BYTES, this.access, async (reply) => {
      if (reply.statusCode === STATUS.beyondEnd) return { uri, size: 0, etag: "" };
      const bytes = await readWhole(reply, uri);
      if (WEB_PAGE.test(bytes.toString("utf8", 0, PROBE_BYTES))) {
        throw invalidRequest(
          `${withoutQuery(uri)} is a web page. Give the URL of the file itself, which sites often call "raw" or "download".`,
        );
      }
      const modified = Date.parse(reply.headers["last-modified"] ?? "");
      const times = Number.isNaN(modified) ? {} : { modifiedMs: modified };
      if (reply.statusCode === STATUS.whole) return { uri, size: bytes.length, etag: hashOf(bytes), ...times };
      return { uri, size: rangeOf(reply, uri).size, etag: versionOf(reply), ...times };
    });
  }

  async list(folder: string): Promise<Listing> {
    throw invalidRequest(`${withoutQuery(folder)} cannot be listed. A URL names one file, not a folder or a glob.`);
  }

  readAll(uri: string): Promise<Uint8Array> {
    return getRange(uri, 0, Number.MAX_SAFE_INTEGER, this.access, (reply) => readWhole(reply, uri));
  }

  open(file: FileInfo): InputFile {
    const { uri, size, etag } = file;
    const closing = new AbortController();
    setMaxListeners(0, closing.signal);
    const forget = onAbort(this.access.signal, () => closing.abort(this.access.signal.reason));
    const access = { ...this.access, signal: closing.signal };
    let whole: Promise<Buffer> | undefined;
    const readAll = async (reply: IncomingMessage): Promise<Buffer> => {
      const bytes = await readWhole(reply, uri);
      if (hashOf(bytes) !== etag) throw changed(uri);
      return bytes;
    };
    const read = async (offset: number, length: number, into?: Uint8Array): Promise<Uint8Array> => {
      checkRange(file, offset, length);
      const bytes = into?.subarray(0, length) ?? new Uint8Array(length);
      if (length === 0) return bytes;
      if (etag?.startsWith(WHOLE)) {
        whole ??= getRange(uri, 0, size, access, readAll);
        bytes.set((await whole).subarray(offset, offset + length));
      } else await readRange(file, offset, bytes, access);
      return bytes;
    };
    return {
      uri,
      size,
      remote: true,
      read: (...range) =>
        read(...range).catch((thrown) => Promise.reject(hasCode(thrown, "NOT_FOUND") ? changed(uri) : thrown)),
      close() {
        forget();
        closing.abort();
      },
    };
  }
}

/** A reply that breaks off, or that a server has kept short, is continued from where it ended. */
async function readRange(
  { uri, size, etag }: FileInfo,
  offset: number,
  bytes: Uint8Array,
  access: WebAccess,
): Promise<void> {
  for (let filled = 0; filled < bytes.length; ) {
    const before = filled;
    await getRange(uri, offset + before, offset + bytes.length, access, async (reply) => {
      if (reply.statusCode === STATUS.beyondEnd || versionOf(reply) !== etag) throw changed(uri);
      // A server may answer a request for every byte as if no range had been given.
      const isAll = reply.statusCode === STATUS.whole && bytes.length - before === size;
      const sent = isAll ? { start: 0, size: Number(reply.headers["content-length"] ?? size) } : rangeOf(reply, uri);
      if (sent.size !== size) throw changed(uri);
      if (sent.start !== offset + before) throw badRange(uri);
      try {
        for await (const chunk of reply as AsyncIterable<Uint8Array>) {
          if (filled + chunk.length > bytes.length) throw badRange(uri);
          bytes.set(chunk, filled);
          filled += chunk.length;
        }
      } catch (thrown) {
        if (filled === before || hasCode(thrown, "UNSUPPORTED")) throw thrown;
      }
      if (filled === before) throw new Error("the reply is empty");
    });
  }
}

async function readWhole(reply: IncomingMessage, uri: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const checkSize = (bytes: number): void => {
    if (bytes <= MAX_WHOLE_BYTES) return;
    const way = "Download it, or pipe it in: - stands for standard input.";
    throw notSupported(`The server of ${withoutQuery(uri)} sends no ranges, which a file above 64 MiB needs. ${way}`);
  };
  checkSize(Number(reply.headers["content-length"] ?? 0));
  let size = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function rangeOf({ statusCode, headers }: IncomingMessage, uri: string): { start: number; size: number } {
  const [, start, size] = /^bytes (\d+)-\d+\/(\d{1,15})$/.exec(headers["content-range"] ?? "") ?? [];
  if (statusCode !== STATUS.range || size === undefined) throw badRange(uri);
  return { start: Number(start), size: Number(size) };
}

function versionOf({ headers }: IncomingMessage): string {
  return headers.etag?.replace(/^W\//, "") ?? headers["last-modified"] ?? "";
}

function hashOf(bytes: Uint8Array): string {
  return WHOLE + createHash("sha256").update(bytes).digest("base64url");
}

function changed(uri: string): Error {
  return changedDuringScan(withoutQuery(uri), " If its server makes it anew for each request, download it first.");
}

function badRange(uri: string): Error {
  return notSupported(
    `The server of ${withoutQuery(uri)} did not send the range that was asked for. Download the file first.`,
  );
}
