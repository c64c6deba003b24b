import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";

/** Answers as a web server does that supports ranges. It sends at most `most` bytes. */
export function sendRange(
  request: IncomingMessage,
  response: ServerResponse,
  bytes: Uint8Array,
  most = bytes.length,
): void {
  const [start, last] = (request.headers.range ?? "").slice("bytes=".length).split("-").map(Number);
  if (start >= bytes.length) {
    response.writeHead(416, { "content-range": `bytes */${bytes.length}` }).end();
    return;
  }
  const part = bytes.subarray(start, Math.min(last + 1, start + most));
  const etag = `"${createHash("md5").update(bytes).digest("hex")}"`;
  response
    .writeHead(206, { etag, "content-range": `bytes ${start}-${start + part.length - 1}/${bytes.length}` })
    .end(part);
}
