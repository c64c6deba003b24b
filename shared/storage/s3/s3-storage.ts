import { setMaxListeners } from "node:events";
import { HeadObjectCommand } from "@aws-sdk/client-s3";
import { hasCode, TrawlError } from "../../runtime/errors.ts";
import type { Options } from "../../runtime/options.ts";
import { checkRange, type FileInfo, type InputFile, type Listing, type ListOptions, type Storage } from "../storage.ts";
import { connectionFor, type S3Connection } from "./connection.ts";
import type { KeyIssuer } from "./expiring-keys.ts";
import { checkDirectoryBucket, isDirectoryBucket } from "./express.ts";
import { listObjects } from "./list.ts";
import { parseS3Uri } from "./location.ts";
import { PinnedObject } from "./object.ts";
import { request } from "./request.ts";
import { parseSettings } from "./settings.ts";

const MAX_KEY_BYTES = 1024;
/** Made once, since a stack trace for each of many small objects shows in a profile. */
const CLOSED = new TrawlError("CANCELLED", "An object was closed while it was being read.");

export class S3Storage implements Storage {
  private readonly connection: S3Connection;

  constructor(
    private readonly options: Options,
    private readonly signal: AbortSignal,
    keyIssuer?: KeyIssuer,
  ) {
    this.connection = connectionFor(parseSettings(options), keyIssuer);
    setMaxListeners(0, signal);
  }

  async stat(uri: string): Promise<FileInfo | undefined> {
    const connection = this.connectionTo(uri);
    const { bucket, key } = parseS3Uri(uri);
    if (key === "" || key.endsWith("/") || Buffer.byteLength(key) > MAX_KEY_BYTES) return undefined;
    try {
      const head = await request(connection, { name: "HeadObject", bucket, key }, this.signal, (attempt) =>
        attempt.client.send(new HeadObjectCommand({ Bucket: bucket, Key: key }), { abortSignal: attempt.abortSignal }),
      );
      return { uri, size: head.ContentLength ?? 0, etag: head.ETag, modifiedMs: head.LastModified?.getTime() };
    } catch (error) {
      if (hasCode(error, "FILE_MISSING")) return undefined;
      throw error;
    }
  }

  async list(folder: string, how: ListOptions = {}): Promise<Listing> {
    const connection = this.connectionTo(folder);
    if (Buffer.byteLength(parseS3Uri(folder).key) >= MAX_KEY_BYTES) return { files: [], folders: [] };
    return listObjects(connection, folder, how, this.signal);
  }

  async readAll(uri: string): Promise<Uint8Array> {
    return new PinnedObject(this.connectionTo(uri), uri, this.signal).readAll();
  }

  open(file: FileInfo): InputFile {
    const { uri, size, etag } = file;
    const closing = new AbortController();
    setMaxListeners(0, closing.signal);
    const object = new PinnedObject(this.connectionTo(uri), uri, closing.signal, etag);
    const read = async (offset: number, length: number, into?: Uint8Array): Promise<Uint8Array> => {
      this.signal.throwIfAborted();
      checkRange(file, offset, length);
      const cancel = (): void => closing.abort(this.signal.reason);
      this.signal.addEventListener("abort", cancel);
      try {
        return await object.readInto(into?.subarray(0, length) ?? new Uint8Array(length), offset, size);
      } finally {
        this.signal.removeEventListener("abort", cancel);
      }
    };
    return { uri, size, remote: true, read, close: () => closing.abort(CLOSED) };
  }

  /** A path found inside a table has passed no check yet. */
  connectionTo(uri: string): S3Connection {
    const { bucket } = parseS3Uri(uri);
    if (isDirectoryBucket(bucket)) checkDirectoryBucket(bucket, this.options);
    return this.connection;
  }
}
