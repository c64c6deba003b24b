import { bufferOf, NO_BYTES } from "../../../shared/columns/column.ts";
import type { InputFile } from "../../../shared/storage/storage.ts";

/** An index that is cut, contradicts itself or its data file, or has a version that is not known. */
export class UnusableIndex extends Error {}

/** Thrown at the end of the bytes in hand. It is made once, because a longer read often follows. */
const CUT = new UnusableIndex();

/** Reads big-endian values in turn. */
export class Cursor {
  at = 0;
  private readonly buffer: Buffer;

  constructor(bytes: Uint8Array) {
    this.buffer = bufferOf(bytes);
  }

  bytes(length: number): Buffer {
    if (length < 0) throw new UnusableIndex();
    if (this.at + length > this.buffer.length) throw CUT;
    this.at += length;
    return this.buffer.subarray(this.at - length, this.at);
  }

  byte(): number {
    return this.bytes(1)[0];
  }

  int(): number {
    return this.bytes(4).readInt32BE();
  }

  /** A count and then so many items. */
  list<Item>(readItem: () => Item): Item[] {
    return this.repeat(this.int(), readItem);
  }

  repeat<Item>(count: number, readItem: () => Item): Item[] {
    const items: Item[] = [];
    while (items.length < count) items.push(readItem());
    return items;
  }

  expectVersion(version: number): void {
    if (this.byte() !== version) throw new UnusableIndex();
  }
}

/** A stretch of an index file, of which only the parts that are asked for are read. */
export class IndexBytes {
  constructor(
    private readonly file: InputFile,
    private readonly start = 0,
    readonly length = file.size,
    /** The first bytes of the stretch, as far as they have been read. */
    private held: Uint8Array = NO_BYTES,
  ) {}

  get isRemote(): boolean {
    return this.file.remote;
  }

  part(start: number, length = this.length - start): IndexBytes {
    if (start < 0 || length < 0 || start + length > this.length) throw new UnusableIndex();
    return new IndexBytes(this.file, this.start + start, length, this.held.subarray(start, start + length));
  }

  /** The first `length` bytes. */
  async read(length = this.length): Promise<Uint8Array> {
    const { held } = this;
    if (length > held.length) {
      const more = await this.file.read(this.start + held.length, length - held.length);
      this.held = held.length === 0 ? more : Buffer.concat([held, more]);
    }
    return this.held.subarray(0, length);
  }

  /** Parses what the stretch begins with, whose size is only guessed, and gives the stretch after it. */
  async parse<Value>(guessedBytes: number, read: (cursor: Cursor) => Value): Promise<[Value, rest: IndexBytes]> {
    for (let length = Math.max(guessedBytes, this.held.length); ; length *= 2) {
      const cursor = new Cursor(await this.read(Math.min(length, this.length)));
      try {
        return [read(cursor), this.part(cursor.at)];
      } catch (thrown) {
        if (thrown !== CUT || length >= this.length) throw thrown;
      }
    }
  }
}
