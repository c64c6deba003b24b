import { notSupported } from "../runtime/errors.ts";
import type { Options } from "../runtime/options.ts";
import { AllowList } from "./allow-list.ts";
import { LocalStorage } from "./local.ts";
import { readMeter } from "./read-meter.ts";
import type { KeyIssuer } from "./s3/expiring-keys.ts";
import { S3_OPTIONS } from "./s3/settings.ts";
import type { FileInfo, InputFile, Listing, ListOptions, Storage } from "./storage.ts";
import { isRemote, isS3 } from "./uri.ts";
import { isWeb } from "./web/url.ts";
import type { OutputFile, StorageWriter, WritableStorage } from "./writable.ts";

/** What one request may use and reach. */
export interface Access {
  readonly options: Options;
  /** Path and URI prefixes that bound every read and write, and the S3 endpoints that options may name. Undefined: no bound. */
  readonly allow?: readonly string[];
  readonly signal: AbortSignal;
  /** Set if the S3 keys in `options` expire. */
  readonly keyIssuer?: KeyIssuer;
}

/** The options that `openStorage` reads. */
export const STORAGE_OPTIONS: readonly string[] = S3_OPTIONS;

export function openStorage(access: Access): Storage {
  return new RoutingStorage(access);
}

/** Also reads files on web servers. Only a user may name those: a path inside a table must not make trawl call a host. */
export function openStorageWithWeb(access: Access): Storage {
  return new RoutingStorage(access, true);
}

export function openWritableStorage(access: Access): WritableStorage {
  return new RoutingWriter(access);
}

/** Checks each URI against the allow list and hands it to its store. */
class RoutingStorage implements Storage {
  private readonly allowList?: AllowList;
  private readonly local: LocalStorage;
  private s3?: Promise<Storage>;
  private web?: Promise<Storage>;

  constructor(
    protected readonly access: Access,
    private readonly readsWeb = false,
  ) {
    this.allowList = access.allow && new AllowList(access.allow);
    this.local = new LocalStorage(access.signal);
  }

  async stat(uri: string): Promise<FileInfo | undefined> {
    return (await this.storeOf(uri)).stat(uri);
  }

  async list(folder: string, how?: ListOptions): Promise<Listing> {
    const listing = await (await this.storeOf(folder)).list(folder, how);
    return isS3(folder) || this.allowList === undefined ? listing : this.checkLinks(listing);
  }

  /** The size of a file that a link leads to is not for this request to see either. */
  private checkLinks(listing: Listing): Listing {
    for (const { uri } of listing.files) this.allowList?.check(uri, this.access.options);
    const { next } = listing;
    return next === undefined ? listing : { ...listing, next: async () => this.checkLinks(await next()) };
  }

  async readAll(uri: string): Promise<Uint8Array> {
    const bytes = await (await this.storeOf(uri)).readAll(uri);
    readMeter.bytes += bytes.length;
    return bytes;
  }

  open(file: FileInfo): InputFile {
    let opening: Promise<InputFile> | undefined;
    let input: InputFile | undefined;
    let closed = false;
    const openInStore = async (): Promise<InputFile> => {
      input = (await this.storeOf(file.uri)).open(file);
      if (closed) input.close();
      return input;
    };
    return {
      uri: file.uri,
      size: file.size,
      remote: isRemote(file.uri),
      read: async (offset, length, into) => {
        opening ??= openInStore();
        readMeter.bytes += length;
        return (input ?? (await opening)).read(offset, length, into);
      },
      close: () => {
        closed = true;
        input?.close();
      },
    };
  }

  protected check(uri: string): void {
    const [scheme] = /^[a-z][a-z0-9+.-]*:\/\//i.exec(uri) ?? [];
    if (scheme !== undefined && !(this.readsWeb ? isRemote : isS3)(uri))
      throw notSupported(`Files at ${scheme} cannot be read.`);
    this.allowList?.check(uri, this.access.options);
  }

  private async storeOf(uri: string): Promise<Storage> {
    const { options, signal } = this.access;
    this.check(uri);
    if (isWeb(uri)) {
      const check = (url: string): void => this.check(url);
      this.web ??= import("./web/web-storage.ts").then(({ WebStorage }) => new WebStorage({ signal, check }));
      return this.web;
    }
    if (!isS3(uri)) return this.local;
    this.s3 ??= import("./s3/s3-storage.ts").then(
      ({ S3Storage }) => new S3Storage(options, signal, this.access.keyIssuer),
    );
    return this.s3;
  }
}

class RoutingWriter extends RoutingStorage implements StorageWriter {
  private localWriter?: Promise<StorageWriter>;
  private s3Writer?: Promise<StorageWriter>;

  async create(uri: string): Promise<OutputFile> {
    return (await this.writerOf(uri)).create(uri);
  }

  async put(uri: string, bytes: Uint8Array): Promise<void> {
    return (await this.writerOf(uri)).put(uri, bytes);
  }

  async putIfAbsent(uri: string, bytes: Uint8Array): Promise<boolean> {
    return (await this.writerOf(uri)).putIfAbsent(uri, bytes);
  }

  async move(from: string, to: string): Promise<void> {
    this.check(from);
    if (isS3(from) !== isS3(to)) throw notSupported(`${from} cannot be moved to another store.`);
    return (await this.writerOf(to)).move(from, to);
  }

  async remove(uri: string): Promise<void> {
    return (await this.writerOf(uri)).remove(uri);
  }

  async removeFolder(folder: string): Promise<void> {
    return (await this.writerOf(folder)).removeFolder(folder);
  }

  async removeIfEmpty(folder: string): Promise<void> {
    const writer = await this.writerOf(folder).catch(() => undefined);
    await writer?.removeIfEmpty(folder);
  }

  private async writerOf(uri: string): Promise<StorageWriter> {
    const { options, signal } = this.access;
    this.check(uri);
    if (isS3(uri)) {
      this.s3Writer ??= import("./s3/s3-writer.ts").then(
        ({ S3Writer }) => new S3Writer(options, signal, this.access.keyIssuer),
      );
      return this.s3Writer;
    }
    this.localWriter ??= import("./local-writer.ts").then(({ LocalWriter }) => new LocalWriter(signal));
    return this.localWriter;
  }
}
