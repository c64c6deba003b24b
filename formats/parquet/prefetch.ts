import type { ByteRange } from "../format.ts";
import type { ReadBytes } from "./blame.ts";
import type { ChunkSource } from "./chunk-bytes.ts";

const KIB = 1024;
const MIB = 1024 * KIB;
/** What one round of requests brings of a row group. The reads under way on a thread share it, as in a merge. */
const SHARED_WINDOW_BYTES = 16 * MIB;
const MIN_WINDOW_BYTES = 2 * MIB;
const MIN_PIECE_BYTES = 128 * KIB;
/** Bytes that nobody wants, but that cost less than another request. */
const MAX_GAP_BYTES = 64 * KIB;
const MAX_REQUEST_BYTES = 4 * MIB;
const MAX_REQUESTS_AHEAD = 16;

let openPrefetchers = 0;

/** One ranged read. */
interface Request {
  start: number;
  end: number;
  /** How many chunks have yet to pass it. */
  users: number;
  bytes?: Promise<Uint8Array>;
}

/**
 * Fetches chunks of a remote file ahead of their decoders, in bounded memory. Large chunks are cut into pieces in
 * proportion to their size, so that all columns advance together; small neighbours share a request.
 */
export class Prefetcher {
  private readonly windowBytes = Math.max(SHARED_WINDOW_BYTES / ++openPrefetchers, MIN_WINDOW_BYTES);
  /** In the order in which they are likely to be needed. */
  private readonly requests: Request[] = [];
  private readonly requestsOf = new Map<ByteRange, Request[]>();
  private nextAhead = 0;
  private heldBytes = 0;
  private inFlight = 0;

  constructor(private readonly read: ReadBytes) {}

  sourceOf(chunk: ByteRange): ChunkSource {
    const requests = this.requestsOf.get(chunk) as Request[];
    const releaseBefore = (offset: number): void => {
      while (requests.length > 0 && requests[0].end <= offset) this.release(requests.shift() as Request);
    };
    const read: ReadBytes = async (offset, length, into = new Uint8Array(length)) => {
      releaseBefore(offset);
      const needed = requests.filter((request) => request.start < offset + length);
      const parts = needed.map((request) => this.start(request));
      this.runAhead();
      for (const [i, bytes] of (await Promise.all(parts)).entries()) {
        const { start } = needed[i];
        into.set(bytes.subarray(Math.max(offset - start, 0), offset + length - start), Math.max(start - offset, 0));
      }
      return into.subarray(0, length);
    };
    return { read, release: () => releaseBefore(Number.POSITIVE_INFINITY) };
  }

  /** Starts nothing more. Requests under way end by themselves, or when the file is closed. */
  close(): void {
    this.nextAhead = this.requests.length;
    openPrefetchers--;
  }

  /** Adds the wanted chunks of one row group, or parts of them. */
  plan(chunks: readonly ByteRange[]): void {
    const rounds = chunks.reduce((sum, { start, end }) => sum + end - start, 0) / this.windowBytes;
    const pieces: { chunk: ByteRange; start: number; end: number; due: number }[] = [];
    for (const chunk of chunks) {
      const size = chunk.end - chunk.start;
      const step = Math.ceil(Math.min(Math.max(size / rounds, MIN_PIECE_BYTES), MAX_REQUEST_BYTES));
      for (let at = 0; at < size; at += step) {
        pieces.push({
          chunk,
          start: chunk.start + at,
          end: Math.min(chunk.start + at + step, chunk.end),
          due: at / size,
        });
      }
      this.requestsOf.set(chunk, []);
    }
    pieces.sort((a, b) => a.due - b.due || a.start - b.start);
    const maxBytes = Math.min(MAX_REQUEST_BYTES, this.windowBytes / 2);
    for (const { chunk, start, end, due } of pieces) {
      let request = this.requests.at(-1);
      const isWaiting = request !== undefined && request.bytes === undefined && request.users > 0;
      const isNear = request !== undefined && start >= request.end && start - request.end <= MAX_GAP_BYTES;
      if (request === undefined || !isWaiting || !isNear || due > 0 || end - request.start > maxBytes) {
        request = { start, end, users: 0 };
        this.requests.push(request);
      }
      request.end = end;
      request.users++;
      this.requestsOf.get(chunk)?.push(request);
    }
  }

  private runAhead(): void {
    while (
      this.nextAhead < this.requests.length &&
      this.inFlight < MAX_REQUESTS_AHEAD &&
      this.heldBytes < 2 * this.windowBytes
    ) {
      const request = this.requests[this.nextAhead++];
      if (request.users > 0) this.start(request);
    }
  }

  private start(request: Request): Promise<Uint8Array> {
    if (request.bytes === undefined) {
      this.heldBytes += request.end - request.start;
      this.inFlight++;
      request.bytes = this.read(request.start, request.end - request.start);
      request.bytes.then(
        () => {
          this.inFlight--;
          this.runAhead();
        },
        () => {}, // Whoever needs the bytes gets the failure.
      );
    }
    return request.bytes;
  }

  private release(request: Request): void {
    if (--request.users > 0 || request.bytes === undefined) return;
    this.heldBytes -= request.end - request.start;
    request.bytes = undefined;
  }
}
