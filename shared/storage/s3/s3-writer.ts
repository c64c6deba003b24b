import { CopyObjectCommand, ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { TrawlError } from "../../runtime/errors.ts";
import { forAll } from "../../runtime/for-all.ts";
import type { Options } from "../../runtime/options.ts";
import type { OutputFile, StorageWriter } from "../writable.ts";
import { ObjectChanges } from "./changes.ts";
import type { KeyIssuer } from "./expiring-keys.ts";
import { S3Storage } from "./s3-storage.ts";
import { MultipartUpload, S3OutputFile } from "./upload.ts";

/** Larger objects are copied in parts, so that no request is silent for long. */
const COPY_PART_BYTES = 64 * 1024 * 1024;
const MAX_PARTS = 10_000;
const REQUESTS_AT_ONCE = 8;

export class S3Writer implements StorageWriter {
  private readonly reader: S3Storage;

  constructor(
    private readonly options: Options,
    private readonly signal: AbortSignal,
    keyIssuer?: KeyIssuer,
  ) {
    this.reader = new S3Storage(options, signal, keyIssuer);
  }

  async create(uri: string): Promise<OutputFile> {
    return new S3OutputFile(uri, this.object(uri));
  }

  async put(uri: string, bytes: Uint8Array): Promise<void> {
    await this.object(uri).put(bytes);
  }

  async putIfAbsent(uri: string, bytes: Uint8Array): Promise<boolean> {
    return this.object(uri).putIfAbsent(bytes);
  }

  async move(from: string, to: string): Promise<void> {
    const [source, target] = [this.object(from), this.object(to)];
    const file = await this.reader.stat(from);
    if (file === undefined) throw new TrawlError("FILE_MISSING", `${from} does not exist.`);
    const CopySource = [source.name.Bucket, ...source.name.Key.split("/")].map(encodeURIComponent).join("/");
    if (file.size > COPY_PART_BYTES) await copyInParts(CopySource, file.size, target);
    else await target.send("CopyObject", new CopyObjectCommand({ ...target.name, CopySource }), file.size);
    await source.remove();
  }

  async remove(uri: string): Promise<void> {
    await this.object(uri).remove();
  }

  async removeFolder(folder: string): Promise<void> {
    const uncancelled = new S3Storage(this.options, new AbortController().signal);
    const { files } = await uncancelled.list(folder, { recursive: true });
    await forAll(files, ({ uri }) => this.remove(uri), REQUESTS_AT_ONCE);
    // Listing uploads takes a permission of its own, and what is left of them is never seen as an object.
    await this.abortUploads(folder).catch(() => {});
  }

  /** A prefix with no objects is gone already. */
  async removeIfEmpty(): Promise<void> {}

  private async abortUploads(folder: string): Promise<void> {
    const prefix = this.object(`${folder}/`);
    const { Bucket, Key: Prefix } = prefix.name;
    const { Uploads = [] } = await prefix.send(
      "ListMultipartUploads",
      new ListMultipartUploadsCommand({ Bucket, Prefix }),
    );
    const ours = Uploads.filter(({ Key }) => Key?.startsWith(Prefix));
    const abort = ({ Key, UploadId }: (typeof ours)[number]): Promise<void> =>
      new MultipartUpload(this.object(`s3://${Bucket}/${Key}`), UploadId).abort();
    await forAll(ours, abort, REQUESTS_AT_ONCE);
  }

  private object(uri: string): ObjectChanges {
    return new ObjectChanges(uri, this.reader.connectionTo(uri), this.reader, this.signal);
  }
}

async function copyInParts(source: string, size: number, target: ObjectChanges): Promise<void> {
  const partBytes = Math.max(COPY_PART_BYTES, Math.ceil(size / MAX_PARTS));
  const parts = Array.from({ length: Math.ceil(size / partBytes) }, (_, index) => index);
  const upload = await MultipartUpload.start(target);
  const copy = (index: number): Promise<void> =>
    upload.copyPart(index, source, index * partBytes, Math.min((index + 1) * partBytes, size));
  try {
    await forAll(parts, copy, REQUESTS_AT_ONCE);
    await upload.complete();
  } catch (error) {
    await upload.abort();
    throw error;
  }
}
