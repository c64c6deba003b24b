// One GET for a range of a file, with its redirects and retries. It sends no credentials of any kind.
import { get as getPlain, type IncomingMessage } from "node:http";
import { get as getSecure } from "node:https";
import {
  invalidRequest,
  messageOf,
  notFound,
  notSupported,
  sourceUnavailable,
  TrawlError,
} from "../../runtime/errors.ts";
import { backOff, retry } from "../../runtime/retry.ts";
import { normalizeUrl, withoutQuery } from "./url.ts";

const MAX_REDIRECTS = 10;
const MAX_TRIES = 5;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;
const SILENCE_MS = 30_000;
const REDIRECTS = [301, 302, 303, 307, 308];
/** All of a file, a range of it, and a range that it lacks. */
export const STATUS = { whole: 200, range: 206, beyondEnd: 416 };
const BAD_TLS = /CERT|^EPROTO$|^ERR_(SSL|TLS)|^UNABLE_TO/;

export interface WebAccess {
  readonly signal: AbortSignal;
  /** Throws for a URL that this request may not reach. */
  check(url: string): void;
}

/** A failure that may pass. */
class Busy extends Error {
  constructor(
    message: string,
    readonly pauseMs: number,
  ) {
    super(message);
  }
}

/** `use` gets a reply with a `STATUS`. If it throws anything but a TrawlError, the request is repeated. */
export function getRange<Result>(
  url: string,
  start: number,
  end: number,
  access: WebAccess,
  use: (reply: IncomingMessage) => Promise<Result>,
): Promise<Result> {
  const shown = withoutQuery(url);
  const tryOnce = async (): Promise<Result> => {
    const reply = await follow(url, `bytes=${start}-${end - 1}`, access);
    try {
      checkStatus(reply, shown);
      return await use(reply);
    } finally {
      // An unread body would hold its socket.
      if (!reply.readableEnded) reply.destroy();
    }
  };
  const pauseAfter = (thrown: unknown, failures: number): number => {
    if (thrown instanceof TrawlError) throw thrown;
    const { code = "" } = thrown as NodeJS.ErrnoException;
    const reason = messageOf(thrown).split("\n", 1)[0] || code;
    if (BAD_TLS.test(code)) {
      throw invalidRequest(
        `TLS failed for ${shown}: ${reason}. To trust a private authority, name its file in NODE_EXTRA_CA_CERTS.`,
      );
    }
    if (failures === MAX_TRIES)
      throw sourceUnavailable(`Cannot read ${shown}: ${reason}. Check that the server is up and within reach.`);
    return Math.min(
      Math.max(backOff(failures, FIRST_PAUSE_MS), thrown instanceof Busy ? thrown.pauseMs : 0),
      MAX_PAUSE_MS,
    );
  };
  return retry(tryOnce, { pauseAfter, signal: access.signal });
}

async function follow(first: string, range: string, { signal, check }: WebAccess): Promise<IncomingMessage> {
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    check(url);
    const reply = await send(url, range, signal);
    const { location } = reply.headers;
    if (location === undefined || !REDIRECTS.includes(reply.statusCode as number)) return reply;
    reply.destroy();
    const next = normalizeUrl(location, url);
    if (url.startsWith("https:") && !next.startsWith("https:"))
      throw notSupported(`${withoutQuery(first)} redirects from HTTPS to plain HTTP.`);
    url = next;
  }
  throw notSupported(`${withoutQuery(first)} redirects more than ${MAX_REDIRECTS} times.`);
}

function send(url: string, range: string, signal: AbortSignal): Promise<IncomingMessage> {
  signal.throwIfAborted();
  // Ranges count the bytes as they are sent, so the server must not compress them on the way.
  const headers = { range, "accept-encoding": "identity", "user-agent": "trawl" };
  return new Promise((resolve, reject) => {
    let answer: IncomingMessage | undefined;
    const request = (url.startsWith("https:") ? getSecure : getPlain)(url, { headers, signal, timeout: SILENCE_MS });
    request.on("response", (reply) => {
      answer = reply;
      resolve(reply);
    });
    request.on("timeout", () => (answer ?? request).destroy(new Error(`no answer for ${SILENCE_MS / 1000} s`)));
    request.on("error", reject);
  });
}

function checkStatus({ statusCode: status = 0, headers }: IncomingMessage, shown: string): void {
  if (Object.values(STATUS).includes(status)) return;
  if (status === 408 || status === 429 || status >= 500)
    throw new Busy(`HTTP ${status}`, 1000 * Number(headers["retry-after"]) || 0);
  const forS3 =
    headers["x-amz-request-id"] === undefined
      ? ""
      : ` This is an S3 store: to sign in, give s3://BUCKET/KEY and the option s3.endpoint=${new URL(shown).origin}.`;
  if (status === 404 || status === 410)
    throw notFound(`No file at ${shown} (HTTP ${status}). A URL names one file, not a folder or a glob.${forS3}`);
  if (status === 401 || status === 403) {
    throw new TrawlError(
      "ACCESS_DENIED",
      `Access to ${shown} was denied (HTTP ${status}). trawl sends no credentials, so the URL must be public, or signed and not expired.${forS3}`,
    );
  }
  throw invalidRequest(`The server refused the request for ${shown} (HTTP ${status}).${forS3}`);
}
