import type { S3Client } from "@aws-sdk/client-s3";
import { backOff, retry } from "../../runtime/retry.ts";
import type { S3Connection } from "./connection.ts";
import { isDirectoryBucket } from "./express.ts";
import { bucketRegionOf, explain, type Operation, Stalled, statusOf, type Trouble, troubleOf } from "./failure.ts";
import { unseenWorkMs } from "./upload-pace.ts";

/** A request fails once its failures in a row add up to this cost: ten throttled tries, or three silent ones. */
const MAX_COST = 10;
const COST: Readonly<Record<Trouble, number>> = {
  throttled: 1,
  transient: 1.25,
  unreachable: 2,
  stalled: 4,
  expired: 4,
  moved: 4,
  final: MAX_COST,
};
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 4_000;

export interface RequestAttempt {
  readonly client: S3Client;
  /** Fires when the caller leaves, and when the store has been silent for too long. */
  readonly abortSignal: AbortSignal;
  /** Reports that bytes arrived, which restarts the time limit and forgets the earlier failures. */
  progressed(): void;
  /** Reports that the network took more of an upload. That restarts only the time limit, since a repeat sends it all again. */
  sent(): void;
}

/** Runs `work` until it succeeds or fails for good, in a bounded time without progress. */
export async function request<Result>(
  connection: S3Connection,
  operation: Operation,
  signal: AbortSignal,
  work: (attempt: RequestAttempt) => Promise<Result>,
): Promise<Result> {
  const { throttle, settings } = connection;
  const timeoutMs = settings.timeoutMs + unseenWorkMs(operation.bytes ?? 0);
  let failures = 0;
  let spent = 0;
  const renew = (): void => {
    failures = 0;
    spent = 0;
  };
  const tryOnce = async (): Promise<Result> => {
    await throttle.acquire(signal);
    let client: S3Client | undefined;
    try {
      if (connection.hasExpiringKeys) await connection.renewKeysIfDue(signal);
      client = connection.clientFor(operation.bucket);
      const result = await attempt(client, timeoutMs, signal, renew, work);
      throttle.speedUp();
      return result;
    } catch (thrown) {
      signal.throwIfAborted();
      // OSS and MinIO answer expired keys as they answer wrong ones.
      const trouble = connection.hasExpiringKeys && statusOf(thrown) === 403 ? "expired" : troubleOf(thrown);
      failures++;
      spent += COST[trouble];
      if (trouble === "throttled") throttle.slowDown();
      // A stalled client may be waiting for a session or for credentials that never come.
      if (client && (trouble === "expired" || trouble === "stalled")) connection.discard(client);
      if (trouble === "moved" && !isDirectoryBucket(operation.bucket)) {
        connection.moveBucket(operation.bucket, bucketRegionOf(thrown) as string);
      }
      throw thrown;
    } finally {
      throttle.release();
    }
  };
  const pauseAfter = (thrown: unknown): number => {
    if (spent >= MAX_COST) throw explain(thrown, operation, failures, connection.settings);
    return backOff(failures, FIRST_PAUSE_MS, MAX_PAUSE_MS) * (0.5 + Math.random() / 2);
  };
  return retry(tryOnce, { pauseAfter, signal });
}

async function attempt<Result>(
  client: S3Client,
  timeoutMs: number,
  signal: AbortSignal,
  onProgress: () => void,
  work: (attempt: RequestAttempt) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const ending = new AbortController();
  const leave = (): void => ending.abort(signal.reason);
  const timer = setTimeout(() => ending.abort(new Stalled(`no answer for ${timeoutMs} ms (s3.timeout-ms)`)), timeoutMs);
  const progressed = (): void => {
    timer.refresh();
    onProgress();
  };
  signal.addEventListener("abort", leave);
  try {
    // The SDK heeds the signal only while a request is on the wire, not while it waits for credentials or a session.
    return await new Promise((resolve, reject) => {
      ending.signal.addEventListener("abort", () => reject(ending.signal.reason));
      work({ client, abortSignal: ending.signal, progressed, sent: () => timer.refresh() }).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", leave);
  }
}
