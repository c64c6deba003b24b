import { bufferOf } from "../../shared/columns/column.ts";
import { mapAhead } from "../../shared/runtime/concurrency.ts";
import { corruptData, messageOf, notSupported, TrawlError } from "../../shared/runtime/errors.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { refusalOf, wrappingOfContent, wrappingOfName } from "../codecs/wrappings.ts";
import { FileFault, nameFile } from "../file-fault.ts";
import type { ByteRange } from "../format.ts";
import { binaryFormatOf } from "../magic.ts";
import { CR, LF } from "./ascii.ts";
import { type Remark, shown, TextFault } from "./fault.ts";
import { HEAD_BYTES } from "./limits.ts";
import type { TextCoding } from "./options.ts";
import type { Text } from "./window.ts";

const MIN_RANGE_BYTES = 8; // So that no cut falls inside a byte order mark.
const LOCAL_READ_BYTES = 256 * 1024; // Stays in a core's cache.
const REMOTE_READ_BYTES = 4 * 1024 * 1024;
const REMOTE_READS_AHEAD = 4;
const FIRST_READ_BYTES = HEAD_BYTES + 64 * 1024; // The head and, nearly always, the rest of its last line.
const MAX_RECOUNT_BYTES = 16 * 1024 ** 3; // Finding a line means reading all before it: an error should not take hours.
const WARNING_RECOUNT_BYTES = 64 * 1024 * 1024;

/** A file as UTF-8 text. Offsets count bytes of that text, after any decompression and decoding. */
export class TextSource implements Text {
  constructor(
    readonly file: InputFile,
    readonly coding: TextCoding,
    /** Kept, so that a small file is fetched once for its head and its rows. */
    private firstBytes?: Uint8Array,
  ) {}

  /** Unless an option names the compression, the file's first bytes do, or else its name. */
  static async open(file: InputFile, { compression, encoding }: TextCoding): Promise<TextSource> {
    if (compression !== undefined) return new TextSource(file, { compression, encoding });
    const firstBytes = await file.read(0, Math.min(file.size, FIRST_READ_BYTES));
    const found = wrappingOfContent(firstBytes);
    if (found && found.compression === undefined) throw notSupported(`${file.uri} ${refusalOf(found)}`);
    return new TextSource(
      file,
      { compression: (found ?? wrappingOfName(file.uri))?.compression, encoding },
      firstBytes,
    );
  }

  /** Whether the text is the file's own bytes. */
  get isStoredPlainly(): boolean {
    const { compression = "none", encoding } = this.coding;
    return compression === "none" && encoding === undefined;
  }

  /** Whether a reader can start anywhere. */
  get seekable(): boolean {
    return this.isStoredPlainly;
  }

  /** Even ranges. A row belongs to the one that holds its first byte. */
  split(targetBytes: number): ByteRange[] {
    const { size } = this.file;
    const count = this.seekable ? Math.ceil(size / Math.max(targetBytes, MIN_RANGE_BYTES)) : 1;
    const cut = (index: number): number => (index === count ? size : Math.floor((size / count) * index));
    return Array.from({ length: count }, (_, index) => ({ start: cut(index), end: cut(index + 1) }));
  }

  async *chunks(start: number, until: number): AsyncGenerator<Uint8Array> {
    if (this.seekable) return yield* this.stored(start, until);
    let offset = 0;
    for await (const chunk of this.decoded(until)) {
      if (offset + chunk.length > start) yield chunk.subarray(Math.max(start - offset, 0));
      offset += chunk.length;
    }
  }

  /** Names the likeliest cause. Brotli and Hadoop's codecs have no magic number, so only a name tells of them. */
  notUtf8(offset: number): Error {
    const { uri } = this.file;
    const named = wrappingOfName(uri);
    if (named && named.compression === undefined && offset < HEAD_BYTES)
      return notSupported(`${uri} ${refusalOf(named)}`);
    const format = this.firstBytes && offset < HEAD_BYTES ? binaryFormatOf(this.firstBytes) : undefined;
    if (format !== undefined)
      return corruptData(`${uri} is not text, and starts as ${format} does. Set -o format=${format} to read it so.`);
    const advice = "Name its encoding, as in -o encoding=windows-1252 or -o encoding=utf-16le for Windows' two.";
    return new TextFault("CORRUPT_DATA", offset, `the text is not UTF-8. ${advice}`);
  }

  /** Turns a parser's fault into an error that names the file and the line; passes anything else through. */
  async explain(thrown: unknown): Promise<unknown> {
    return thrown instanceof TextFault
      ? new TrawlError(thrown.code, await this.describe(thrown, MAX_RECOUNT_BYTES), { cause: thrown })
      : thrown;
  }

  async describe({ offset, column, message }: Remark, maxRecountBytes = WARNING_RECOUNT_BYTES): Promise<string> {
    const place = offset > maxRecountBytes ? `byte ${offset}` : `line ${await this.lineAt(offset)}`;
    return `${this.file.uri}, ${place}${column === undefined ? "" : `, column ${shown(column)}`}: ${message}`;
  }

  protected async lineAt(offset: number): Promise<number> {
    let line = 1;
    let left = offset;
    let afterCr = false;
    for await (const chunk of this.chunks(0, offset)) {
      const bytes = bufferOf(chunk.subarray(0, left));
      for (let at = bytes.indexOf(CR); at >= 0; at = bytes.indexOf(CR, at + 1)) line++;
      for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) {
        if (!(at === 0 ? afterCr : bytes[at - 1] === CR)) line++;
      }
      afterCr = bytes.at(-1) === CR;
      left -= bytes.length;
      if (left === 0) break;
    }
    return line;
  }

  private async *stored(start: number, until: number): AsyncGenerator<Uint8Array> {
    const { file } = this;
    let offset = start;
    if (offset < Math.min(file.size, HEAD_BYTES)) {
      this.firstBytes ??= await file.read(0, Math.min(file.size, FIRST_READ_BYTES));
      yield this.firstBytes.subarray(offset);
      offset = this.firstBytes.length;
    }
    const aheadEnd = Math.min(until, file.size);
    if (file.remote && offset < aheadEnd) {
      const read = (at: number): Promise<Uint8Array> => file.read(at, Math.min(REMOTE_READ_BYTES, aheadEnd - at));
      yield* mapAhead(steps(offset, aheadEnd, REMOTE_READ_BYTES), REMOTE_READS_AHEAD, read);
      offset = aheadEnd;
    }
    let buffer: Uint8Array | undefined;
    for (const at of steps(offset, file.size, LOCAL_READ_BYTES)) {
      buffer ??= new Uint8Array(LOCAL_READ_BYTES);
      yield await file.read(at, Math.min(LOCAL_READ_BYTES, file.size - at), buffer);
    }
  }

  private async *decoded(until: number): AsyncGenerator<Uint8Array> {
    const { file } = this;
    const { compression = "none", encoding } = this.coding;
    let chunks: AsyncIterable<Uint8Array> = this.stored(0, until);
    if (compression !== "none" && file.size > 0) {
      chunks = unlessWrapped((await import("../codecs/stream.ts")).decompressStream(compression, chunks), compression);
    }
    try {
      yield* encoding === undefined ? chunks : asUtf8(chunks, encoding);
    } catch (cause) {
      if (cause instanceof FileFault) throw nameFile(file.uri, cause);
      if (cause instanceof TrawlError || (cause as Error).name === "AbortError") throw cause;
      const problem =
        (cause as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA"
          ? `is not ${encoding} text. The option encoding must name the one it was saved in.`
          : `is cut or damaged, or is not ${compression} data (see the option compression): ${messageOf(cause)}`;
      throw new TrawlError("CORRUPT_DATA", `${file.uri} ${problem}`, { cause });
    }
  }
}

/** Refuses an archive inside a compressed file, such as a `.tar.gz`. */
async function* unlessWrapped(chunks: AsyncIterable<Uint8Array>, compression: string): AsyncGenerator<Uint8Array> {
  let isFirst = true;
  for await (const chunk of chunks) {
    const inner = isFirst ? wrappingOfContent(chunk) : undefined;
    if (inner !== undefined)
      throw new FileFault("UNSUPPORTED", `holds, inside its ${compression} data, what ${refusalOf(inner)}`);
    isFirst = false;
    yield chunk;
  }
}

async function* asUtf8(chunks: AsyncIterable<Uint8Array>, encoding: string): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

function* steps(start: number, end: number, step: number): Generator<number> {
  for (let at = start; at < end; at += step) yield at;
}
