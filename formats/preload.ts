import { collect, mapAhead } from "../shared/runtime/concurrency.ts";
import type { InputFile } from "../shared/storage/storage.ts";
import type { Fetched } from "./file-window.ts";
import type { ByteRange } from "./format.ts";

const MAX_GAP_BYTES = 256 * 1024; // Costs less to fetch than a request does.
const MAX_REQUEST_BYTES = 8 * 1024 * 1024;
const CONCURRENT_REQUESTS = 8;

/** The same file, except that a read which lies within one of `parts` costs nothing. */
export function withBytesInMemory(file: InputFile, parts: readonly Fetched[]): InputFile {
  const read: InputFile["read"] = async (offset, length, into) => {
    const part = parts.find(({ start, bytes }) => offset >= start && offset + length <= start + bytes.length);
    if (part === undefined) return file.read(offset, length, into);
    const bytes = part.bytes.subarray(offset - part.start, offset - part.start + length);
    into?.set(bytes);
    return into?.subarray(0, length) ?? bytes;
  };
  return { uri: file.uri, size: file.size, remote: file.remote, read, close: () => file.close() };
}

/** Fetches ranges that do not overlap in few, concurrent requests, and returns their bytes in the same order. */
export async function fetchTogether(file: InputFile, ranges: readonly ByteRange[]): Promise<Fetched[]> {
  const requests: { start: number; end: number; ranges: ByteRange[] }[] = [];
  for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = requests.at(-1);
    const maxGap = file.remote ? MAX_GAP_BYTES : 0;
    if (last && range.start - last.end <= maxGap && range.end - last.start <= MAX_REQUEST_BYTES) {
      last.end = Math.max(last.end, range.end);
      last.ranges.push(range);
    } else requests.push({ ...range, ranges: [range] });
  }
  const fetched = mapAhead(requests, CONCURRENT_REQUESTS, async (request) => {
    const bytes = await file.read(request.start, request.end - request.start);
    // Copies, so that the gaps are not kept in memory.
    return request.ranges.map((range): [ByteRange, Fetched] => {
      const part = bytes.subarray(range.start - request.start, range.end - request.start);
      return [range, { start: range.start, bytes: part.length < bytes.length ? new Uint8Array(part) : part }];
    });
  });
  const byRange = new Map((await collect(fetched)).flat());
  return ranges.map((range) => byRange.get(range) as Fetched);
}
