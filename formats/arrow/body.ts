// The buffers of one batch. A batch may be as large as its file, so they are read in slices unless they are compressed.
import { bufferOf, NO_BYTES } from "../../shared/columns/column.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { loadCodec } from "../codecs/load-codec.ts";
import { badCompression, damaged, overLimit, unsupported } from "../file-fault.ts";
import { FileWindow } from "../file-window.ts";
import type { Table } from "./flatbuffer.ts";
import type { Message } from "./messages.ts";
import { BATCH } from "./vocabulary.ts";

const CODEC = { lz4: 0, zstd: 1 };
const SIZE_BYTES = 8;
const NOT_COMPRESSED = -1;
const MAX_UNPACKED_BYTES = 2 ** 31 - 1;
/** A body up to this size is read whole, whichever columns are wanted. */
export const LOCAL_WHOLE_BYTES = 256 * 1024;
export const REMOTE_WHOLE_BYTES = 8 * 1024 * 1024;
/** All the buffers of a larger remote body share this for reading ahead. */
const REMOTE_STEPS_BYTES = 32 * 1024 * 1024;
const MIN_STEP_BYTES = 64 * 1024;

type Read = (start: number, length: number) => Promise<Uint8Array>;

export interface Region {
  /** Aligned for any typed array, and valid until the next call. */
  read(start: number, length: number): Promise<Uint8Array>;
  /** All its bytes, which the caller may keep while the batch is read. */
  whole(): Promise<Uint8Array>;
}

/** Hands out a batch's arrays and buffers in the order in which a schema lists them. */
export class Body {
  readonly rowCount: number;
  private readonly nodes: number[];
  private readonly buffers: number[];
  private readonly variadicCounts: number[];
  private readonly codec?: number;
  private readonly taken = { nodes: 0, buffers: 0, variadicCounts: 0 };
  private held?: Promise<Uint8Array>;

  constructor(
    header: Table,
    readonly message: Message,
    private readonly file: InputFile,
    private readonly window: FileWindow,
  ) {
    this.rowCount = header.long(BATCH.rowCount) ?? 0;
    if (!Number.isSafeInteger(this.rowCount) || this.rowCount < 0) throw misfit();
    this.nodes = header.longs(BATCH.nodes, 2);
    this.buffers = header.longs(BATCH.buffers, 2);
    this.variadicCounts = header.longs(BATCH.variadicCounts, 1);
    const compression = header.table(BATCH.compression);
    this.codec = compression && (compression.byte(0) ?? CODEC.lz4);
  }

  nextArray(): { length: number; nullCount: number } {
    return { length: this.next("nodes"), nullCount: this.next("nodes") };
  }

  nextVariadicCount(): number {
    return this.next("variadicCounts");
  }

  nextRegion(): Region {
    const [offset, size] = [this.next("buffers"), this.next("buffers")];
    if (size > 0 && this.message.bodyStart + offset + size > this.message.end) throw misfit();
    const { codec } = this;
    let read: Read | undefined;
    let unpacked: Promise<Uint8Array> | undefined;
    const whole = async (): Promise<Uint8Array> => {
      if (size > MAX_UNPACKED_BYTES) throw tooLarge();
      const stored = size === 0 ? NO_BYTES : await this.readerOf(offset, size)(0, size);
      return codec === undefined || size === 0 ? stored : unpack(codec, stored);
    };
    return {
      whole,
      read: async (start, length) => {
        if (length === 0) return NO_BYTES;
        if (codec === undefined) {
          if (start + length > size) throw misfit();
          read ??= this.readerOf(offset, size);
          return aligned(await read(start, length));
        }
        unpacked ??= whole();
        const bytes = await unpacked;
        if (start + length > bytes.length) throw misfit();
        return aligned(bytes.subarray(start, start + length));
      },
    };
  }

  private next(list: keyof Body["taken"]): number {
    const number = this[list][this.taken[list]++];
    if (!(number >= 0)) throw misfit();
    return number;
  }

  private readerOf(offset: number, size: number): Read {
    const { file } = this;
    const { bodyStart, end } = this.message;
    if (end - bodyStart <= (file.remote ? REMOTE_WHOLE_BYTES : LOCAL_WHOLE_BYTES)) {
      this.held ??= this.window.read(bodyStart, end - bodyStart);
      const { held } = this;
      return async (start, length) => (await held).subarray(offset + start, offset + start + length);
    }
    const step = file.remote ? Math.max(Math.floor(REMOTE_STEPS_BYTES / this.buffers.length), MIN_STEP_BYTES) : 0;
    const window = new FileWindow(file, bodyStart + offset + size, step);
    return (start, length) => window.read(bodyStart + offset + start, length);
  }
}

/** Each compressed buffer starts with its size. */
async function unpack(codec: number, stored: Uint8Array): Promise<Uint8Array> {
  if (stored.length < SIZE_BYTES) throw misfit();
  const size = Number(bufferOf(stored).readBigInt64LE(0));
  const packed = stored.subarray(SIZE_BYTES);
  if (size === NOT_COMPRESSED) return packed;
  if (size === 0) return NO_BYTES;
  if (size > MAX_UNPACKED_BYTES) throw tooLarge();
  if (codec !== CODEC.lz4 && codec !== CODEC.zstd) throw unsupported(`the Arrow compression number ${codec}`);
  const bytes = await (codec === CODEC.lz4 ? unlz4(packed) : unzstd(packed, size)).catch((thrown) => {
    throw badCompression(codec === CODEC.lz4 ? "LZ4" : "zstd", thrown);
  });
  if (bytes.length !== size) throw misfit();
  return bytes;
}

async function unlz4(packed: Uint8Array): Promise<Uint8Array> {
  return (await import("lz4-napi")).decompressFrameSync(bufferOf(packed));
}

async function unzstd(packed: Uint8Array, size: number): Promise<Uint8Array> {
  const codec = await loadCodec("zstd");
  const bytes = new Uint8Array(codec.decompress(packed, Math.max(size, 0)));
  codec.release?.();
  return bytes;
}

function aligned(bytes: Uint8Array): Uint8Array {
  return bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
}

export function misfit(): Error {
  return damaged("a batch's buffers do not fit its schema");
}

function tooLarge(): Error {
  return overLimit("one buffer of a batch takes more than 2 GiB; write the file in smaller batches");
}
