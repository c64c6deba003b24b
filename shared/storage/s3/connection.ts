import http from "node:http";
import https from "node:https";
import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { cached } from "../../runtime/cached.ts";
import { ExpiringKeys, type KeyIssuer } from "./expiring-keys.ts";
import { isDirectoryBucket } from "./express.ts";
import { profileRegion } from "./profile.ts";
import type { S3Settings } from "./settings.ts";
import { Throttle } from "./throttle.ts";
import { MAX_BUFFERED_BYTES, unseenWorkMs } from "./upload-pace.ts";

const MAX_CONNECTIONS = 32;
const MAX_KNOWN_REGIONS = 1_000;

/** Least recently used first. One that is dropped needs no closing, since all share the thread's sockets. */
const connections = new Map<string, S3Connection>();

/** Outlives the request, so that a thread's units share credentials, S3 Express sessions and one throttle. */
export function connectionFor(settings: S3Settings, issuer?: KeyIssuer): S3Connection {
  const key = JSON.stringify([settings, issuer?.id]);
  const connection = connections.get(key) ?? new S3Connection(settings, issuer);
  connections.delete(key);
  connections.set(key, connection);
  if (connections.size > MAX_CONNECTIONS) connections.delete(connections.keys().next().value as string);
  return connection;
}

/** The SDK clients for one set of settings: one for each region in use, and one for directory buckets. */
export class S3Connection {
  readonly throttle = new Throttle();
  private readonly clients = new Map<string, S3Client>();
  private readonly regions = new Map<string, string>();
  private readonly keys?: ExpiringKeys;

  constructor(
    public settings: S3Settings,
    issuer?: KeyIssuer,
  ) {
    this.keys = issuer && new ExpiringKeys(issuer, settings.credentials);
  }

  get hasExpiringKeys(): boolean {
    return this.keys !== undefined;
  }

  async renewKeysIfDue(signal: AbortSignal): Promise<void> {
    await this.keys?.renewIfDue(signal);
    if (this.keys === undefined || this.keys.current === this.settings.credentials) return;
    this.settings = { ...this.settings, credentials: this.keys.current };
    this.clients.clear();
  }

  clientFor(bucket: string): S3Client {
    const isExpress = isDirectoryBucket(bucket);
    const region = this.regions.get(bucket) ?? this.settings.region;
    const key = `${isExpress} ${region}`;
    return cached(this.clients, key, () => (isExpress ? this.expressClient() : this.ordinaryClient(region)));
  }

  /** The next request starts over with new credentials and a new session. */
  discard(client: S3Client): void {
    for (const [key, known] of this.clients) {
      if (known !== client) continue;
      this.clients.delete(key);
      this.keys?.expire();
    }
  }

  /** Remembers where the store says a bucket is, so that only the first request is redirected. */
  moveBucket(bucket: string, region: string): void {
    if (this.regions.size >= MAX_KNOWN_REGIONS) this.regions.clear();
    this.regions.set(bucket, region);
  }

  private ordinaryClient(region: string | undefined): S3Client {
    const { endpoint, pathStyle, anonymous } = this.settings;
    return new S3Client({
      // An upload's socket is idle while the network's buffers drain.
      ...this.sharedConfig(unseenWorkMs(MAX_BUFFERED_BYTES)),
      // Within one of AWS's partitions a wrong guess costs one redirect. GovCloud and China are partitions of their own.
      region: region ?? profileRegion() ?? "us-east-1",
      endpoint,
      forcePathStyle: pathStyle,
      ...(anonymous && {
        credentials: { accessKeyId: "", secretAccessKey: "" },
        signer: { sign: async (request) => request },
      }),
    });
  }

  /** Any endpoint is ignored: the SDK derives the zone's host, and creates and refreshes the sessions. */
  private expressClient(): S3Client {
    const config = { region: this.settings.region, ignoreConfiguredEndpointUrls: true };
    const client = new S3Client({ ...this.sharedConfig(), ...config });
    // The SDK remembers a failed CreateSession for ever, and would answer every later request with it.
    client.middlewareStack.add(
      (next, context) => (args) =>
        next(args).catch((error) => {
          if (context.commandName === "CreateSessionCommand") this.discard(client);
          throw error;
        }),
      { step: "initialize" },
    );
    return client;
  }

  private sharedConfig(extraIdleMs = 0): S3ClientConfig {
    // We pin a release that supports this Node, so its notice about later releases is only noise to our users.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    return {
      credentials: this.settings.credentials,
      // The SDK would not retry a cut body, and its retries would multiply ours.
      maxAttempts: 1,
      // The signature covers the body already, and not every store knows the newer checksums.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: {
        httpAgent: http.globalAgent,
        httpsAgent: https.globalAgent,
        // Ends a request for credentials or a session that hangs, which no signal of ours reaches.
        socketTimeout: 2 * this.settings.timeoutMs + extraIdleMs,
      },
    };
  }
}
