import { STEP } from "../../shared/columns/kernels/layout.ts";
import { LeafBuffer, type PageStreams } from "./leaf-buffer.ts";
import { PageCursor } from "./page-cursor.ts";
import type { PageSupply } from "./page-supply.ts";
import type { Leaf } from "./schema.ts";

const SKIP_BYTES = 1024 * 1024;

/** Decodes rows of one leaf, page by page, into its buffer. Subclasses say which rows. */
export abstract class LeafReader {
  readonly buffer: LeafBuffer;
  protected readonly cursor: PageCursor;

  constructor(
    readonly leaf: Leaf,
    protected readonly isNested: boolean,
    supply: PageSupply,
  ) {
    this.buffer = new LeafBuffer(leaf, isNested);
    this.cursor = new PageCursor(leaf, supply);
  }

  /** Buffers `rows` whole rows, or fewer but at least one if they pass `maxBytes`. Returns how many it holds. */
  async fill(rows: number, maxBytes: number): Promise<number> {
    for (;;) {
      const held = this.fillFromPage(rows, maxBytes);
      if (held !== undefined) return held;
      await this.cursor.nextPage(this.neededRow());
    }
  }

  /** As `fill`, without the cost of a promise; undefined if it needs another page first. */
  fillFromPage(rows: number, maxBytes: number): number | undefined {
    for (;;) {
      const whole = this.buffer.rowsBegun - Number(this.isRowOpen());
      if (whole >= rows) return rows;
      const room = maxBytes - this.buffer.byteSize;
      if (whole > 0 && room <= 0) return whole;
      if (this.cursor.pageEndsBefore(this.neededRow())) return undefined;
      this.decode(this.cursor.page as PageStreams, rows - whole, Math.max(room, maxBytes >>> 3));
    }
  }

  close(): void {
    this.cursor.closeChunk();
  }

  /** Whether the buffer's last row may have more entries. */
  protected abstract isRowOpen(): boolean;
  /** The first row of which more entries are needed. */
  protected abstract neededRow(): number;
  /** Takes one step towards `rows` more whole rows. */
  protected abstract decode(page: PageStreams, rows: number, bytes: number): void;
}

/** Decodes every row from some row on. */
export class RunReader extends LeafReader {
  /** Comes before any other call. */
  async startAt(row: number): Promise<void> {
    await this.cursor.nextPage(row);
    for (let rows = row - this.cursor.row; rows > 0; ) {
      const dropped = await this.fill(Math.min(rows, STEP), SKIP_BYTES);
      this.buffer.take(dropped);
      this.buffer.dropTaken();
      rows -= dropped;
    }
  }

  /** A row of lists is known to be whole only when the next begins, or its pages end. */
  protected isRowOpen(): boolean {
    return !this.cursor.isBetweenRows && this.buffer.rowsBegun > 0;
  }

  protected neededRow(): number {
    return this.cursor.row - Number(!this.cursor.isBetweenRows);
  }

  protected decode(page: PageStreams, rows: number, bytes: number): void {
    const { cursor, buffer } = this;
    buffer.expectRows(rows);
    const count = cursor.step(this.leaf.maxRepetition > 0 ? Math.ceil(rows * cursor.entriesPerRow) + 16 : rows, bytes);
    cursor.advance(count, buffer.append(page, count), buffer.startsRow(count));
  }
}
