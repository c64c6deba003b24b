// Made-up objects of one row each, behind a proxy that lets a test decide when each request is answered.

import { once } from "node:events";
import { Agent, request as forward, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { serveOnLoopback } from "../../shared/storage/testing/http-server.ts";
import { startMadeUpBucket } from "../../shared/storage/testing/made-up-bucket.ts";

/** With it, each object is one unit, and planning opens none but its sample. */
export const UNIT_AN_OBJECT = { "source.split.target-size": "1kb" };
/** With it, trawl does not give up on a request that a test holds. */
export const PATIENT = { "s3.timeout-ms": "600000" };

export interface BucketRequest {
  readonly operation: "list" | "get";
  readonly bucket: string;
  /** The numbers of the objects in the answer. */
  readonly objects: readonly number[];
  /** Aborts when the answer has been sent or the caller has gone. */
  readonly closed: AbortSignal;
}

export interface HeldBucket {
  /** The AWS variables that reach it. */
  readonly env: Record<string, string>;
  /** The same as `s3.*` options. */
  readonly options: Record<string, string>;
  /** The prefix of each listing request. */
  readonly listed: readonly string[];
  /** A request is answered once this has resolved. */
  hold: (request: BucketRequest) => unknown;
  /** While it is set, every request is denied. */
  refuse?: boolean;
  stop(): Promise<void>;
}

export function flatKey(object: number): string {
  return `events/part-${`${object}`.padStart(8, "0")}.csv`;
}

/** In a bucket of any name, object `n` has the ETag `n`, and is a CSV file whose only row has the id `n`. */
export async function startHeldBucket(count: number, keyOf = flatKey): Promise<HeldBucket> {
  const upstream = await startMadeUpBucket({ count, keyOf, bodyOf: (object) => `id\n${object}\n` });
  const agent = new Agent({ keepAlive: true });
  const proxy = await serveOnLoopback(async ({ method, url = "", headers }, response) => {
    const closing = new AbortController();
    response.on("close", () => closing.abort("closed"));
    try {
      const passed = forward(upstream.options["s3.endpoint"] + url, { agent, method, headers }).end();
      const [reply] = (await once(passed, "response")) as IncomingMessage[];
      const body = await text(reply);
      const operation = url.includes("list-type=") ? "list" : "get";
      const etags = operation === "list" ? body.match(/(?<=<ETag>&quot;)\d+/g) : reply.headers.etag?.match(/\d+/);
      const objects = Array.from(etags ?? [], Number);
      await store.hold({ operation, bucket: url.split(/[/?]/)[1], objects, closed: closing.signal });
      if (store.refuse) response.writeHead(403).end("<Error><Code>AccessDenied</Code></Error>");
      else response.writeHead(reply.statusCode as number, reply.headers).end(body);
    } catch {
      // The bucket was stopped with this request under way.
      response.destroy();
    }
  });
  const options: Record<string, string> = { ...upstream.options, "s3.endpoint": `http://127.0.0.1:${proxy.port}` };
  const store: HeldBucket = {
    options,
    env: {
      AWS_ENDPOINT_URL: options["s3.endpoint"],
      AWS_REGION: options["s3.region"],
      AWS_ACCESS_KEY_ID: options["s3.access-key"],
      AWS_SECRET_ACCESS_KEY: options["s3.secret-key"],
    },
    listed: upstream.listed,
    hold: () => undefined,
    async stop() {
      await Promise.all([proxy.stop(), upstream.stop()]);
      agent.destroy();
    },
  };
  return store;
}
