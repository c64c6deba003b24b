import { isUtf8 } from "node:buffer";
import { dataViewOf } from "../../shared/columns/column.ts";
import { afterLine, CR, LF, startsWith } from "./ascii.ts";
import { TextFault } from "./fault.ts";
import { MAX_ROW_BYTES } from "./limits.ts";

const FILL_BYTES = 256 * 1024;
export const SPARE_BYTES = 8; // For the line end that a last line may lack, and for parsers that read a word at a time.
const BYTE_ORDER_MARK = Uint8Array.of(0xef, 0xbb, 0xbf);

export interface Text {
  /** The text from `start` to its end, each chunk valid until the next. Nothing past `until` is fetched ahead. */
  chunks(start: number, until: number): AsyncGenerator<Uint8Array>;
  /** The error for bytes at this offset that are not UTF-8. */
  notUtf8?(offset: number): Error;
}

/** Whole lines of valid UTF-8. The byte before `end` is LF or CR, so a loop that stops at those needs no other bound. */
export interface Lines {
  readonly bytes: Buffer;
  /** The same memory, with SPARE_BYTES after `end`. */
  readonly view: DataView;
  /** The text offset of `bytes[0]`. */
  readonly base: number;
  /** Where the next row starts; a parser advances it. */
  position: number;
  readonly end: number;
  /** Whether the byte before `bytes[0]` is CR. */
  readonly afterCr?: boolean;
}

/**
 * Slides over a source from the first line that starts at or after `start`. CR and LF each end a line, so CRLF is a
 * line end and a blank line, and may be cut anywhere.
 */
export class TextWindow implements Lines {
  bytes = Buffer.alloc(0);
  view = dataViewOf(this.bytes);
  base: number;
  position = 0;
  end = 0;
  afterCr = false;
  private filled = 0;
  private pending: Uint8Array = new Uint8Array(0);
  private exhausted = false;
  private started = false;
  private readonly chunks: AsyncGenerator<Uint8Array>;

  constructor(
    private readonly source: Text,
    private readonly start: number,
    until: number,
  ) {
    this.base = start <= BYTE_ORDER_MARK.length ? 0 : start - 1;
    this.chunks = source.chunks(this.base, until);
  }

  get offset(): number {
    return this.base + this.position;
  }

  /** Drops what lies before `position` and adds at least one line; false when there is none. */
  async fill(): Promise<boolean> {
    if (this.position > 0) this.afterCr = this.bytes[this.position - 1] === CR;
    this.bytes.copyWithin(0, this.position, this.filled);
    this.base += this.position;
    this.filled -= this.position;
    this.end -= this.position;
    this.position = 0;
    const known = this.end;
    const least = this.started ? known : Math.max(this.start - 1 - this.base, 0);
    while (this.end <= least && !this.exhausted) {
      if (this.filled > MAX_ROW_BYTES) throw rowTooLong(this.base);
      // Doubling keeps the parser's repeated attempts at one long row linear.
      await this.take(Math.min(this.filled + Math.max(this.filled, FILL_BYTES), MAX_ROW_BYTES + 1));
      const fresh = this.bytes.subarray(known, this.filled);
      const afterLf = fresh.lastIndexOf(LF) + 1;
      this.end = known + afterLf + fresh.subarray(afterLf).lastIndexOf(CR) + 1;
    }
    if (this.end <= least) {
      this.end = known;
      return false;
    }
    if (!this.started) this.position = this.firstLine();
    this.started = true;
    this.checkUtf8(Math.max(known, this.position));
    return true;
  }

  async close(): Promise<void> {
    await this.chunks.return(undefined);
  }

  private firstLine(): number {
    if (this.base === 0 && startsWith(this.bytes, 0, BYTE_ORDER_MARK)) return BYTE_ORDER_MARK.length;
    return this.start === 0 ? 0 : afterLine(this.bytes, this.start - 1 - this.base);
  }

  private async take(wanted: number): Promise<void> {
    while (this.filled < wanted) {
      if (this.pending.length === 0) {
        const { done, value } = await this.chunks.next();
        if (done) {
          this.exhausted = true;
          const last = this.bytes[this.filled - 1];
          if (this.filled > 0 && last !== LF && last !== CR) this.bytes[this.filled++] = LF;
          return;
        }
        this.pending = value;
      }
      const piece = this.pending.subarray(0, wanted - this.filled);
      if (this.filled + piece.length + SPARE_BYTES > this.bytes.length) {
        const larger = Buffer.allocUnsafe(2 * (this.filled + piece.length) + SPARE_BYTES);
        this.bytes.copy(larger, 0, 0, this.filled);
        this.bytes = larger;
        this.view = dataViewOf(larger);
      }
      this.bytes.set(piece, this.filled);
      this.filled += piece.length;
      this.pending = this.pending.subarray(piece.length);
    }
  }

  private checkUtf8(start: number): void {
    if (isUtf8(this.bytes.subarray(start, this.end))) return;
    let line = start;
    while (isUtf8(this.bytes.subarray(line, afterLine(this.bytes, line)))) line = afterLine(this.bytes, line);
    const offset = this.base + line;
    throw this.source.notUtf8?.(offset) ?? new TextFault("CORRUPT_DATA", offset, "the text is not UTF-8.");
  }
}

function rowTooLong(offset: number): TextFault {
  const limit = `${MAX_ROW_BYTES / 1024 ** 2} MiB`;
  return new TextFault("LIMIT_EXCEEDED", offset, `the row is longer than ${limit}, or a quote in it is never closed.`);
}

/** Lends `use` a window, and closes it. */
export async function withWindow<Result>(
  source: Text,
  start: number,
  until: number,
  use: (window: TextWindow) => Promise<Result>,
): Promise<Result> {
  const window = new TextWindow(source, start, until);
  try {
    return await use(window);
  } finally {
    await window.close();
  }
}
