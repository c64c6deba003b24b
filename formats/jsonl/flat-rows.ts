// The usual lines of a file without nested columns, found by a kernel and converted a column at a time.
import type { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type CellBlock, copyColumn, type KernelParser, parseColumn } from "../text/cell-block.ts";
import { arena, kernels } from "../text/kernels/index.ts";
import { IS_PARSED, KEY, KEY_BYTES, KEY_WORDS } from "../text/kernels/layout.ts";
import type { Lines } from "../text/window.ts";

/** With more keys, searching for one that is out of order would take too long. */
export const MAX_FLAT_KEYS = 256;
/** The text is copied for the kernel, so after it has stopped early it gets less. */
const BLOCK_BYTES = { least: 8 * 1024, most: 128 * 1024 };
const BLOCK_CELLS = 32 * 1024;

export interface FlatColumn {
  readonly name: string;
  /** Undefined if the read does not want it. */
  readonly builder?: ColumnBuilder;
  /** Appends the value at a position. Undefined for text, which is copied. */
  readonly append?: (start: number) => void;
  readonly parser?: KernelParser;
}

export class FlatRows {
  private readonly names: Uint8Array;
  /** The kernel's description of the keys, with addresses that count from the start of `names`. */
  private readonly keys: Int32Array;
  private blockBytes = BLOCK_BYTES.most;

  constructor(private readonly columns: readonly FlatColumn[]) {
    const names = columns.map(({ name }) => Buffer.from(JSON.stringify(name)));
    this.names = Buffer.concat(names);
    this.keys = new Int32Array(KEY_WORDS * columns.length);
    for (let i = 0, at = 0; i < columns.length; at += names[i++].length) {
      this.keys[KEY_WORDS * i + KEY] = at;
      this.keys[KEY_WORDS * i + KEY_BYTES] = names[i].length;
      this.keys[KEY_WORDS * i + IS_PARSED] = Number(columns[i].append !== undefined);
    }
  }

  /** As `RowScanner.scan`, but it stops at the first line that is unusual. */
  scan(lines: Lines, stop: number, maxRows: number): number {
    return arena.borrow(() => {
      const { position: start } = lines;
      const width = this.columns.length;
      const textBytes = Math.min(lines.end - start, this.blockBytes);
      const text = arena.copyIn(lines.bytes.subarray(start, start + textBytes));
      const names = arena.copyIn(this.names);
      const keys = arena.copyIn(this.keys);
      for (let i = 0; i < width; i++) arena.words[keys / 4 + KEY_WORDS * i + KEY] += names;
      const most = Math.min(maxRows, Math.ceil(BLOCK_CELLS / width));
      const cells = arena.take(8 * width * most);
      const rows = kernels.findJsonCells(
        text,
        0,
        Math.min(stop - start, textBytes),
        textBytes,
        keys,
        width,
        most,
        cells,
      );
      const block = { text, textBytes, cells, width, rows };
      for (let place = 0; place < width && rows > 0; place++) this.convert(block, place, start);
      lines.position = start + arena.words[cells / 4 - 1];
      this.blockBytes = Math.min(4 * (lines.position - start) + BLOCK_BYTES.least, BLOCK_BYTES.most);
      return rows;
    });
  }

  private convert(block: CellBlock, place: number, start: number): void {
    const { builder, append, parser } = this.columns[place];
    if (builder === undefined) return;
    builder.reserve(block.rows);
    if (append === undefined) {
      copyColumn(block, place, builder);
      return;
    }
    const first = builder.length;
    const finish = (row: number): void => {
      const cell = block.cells / 4 + 2 * (row * block.width + place);
      builder.length = first + row;
      if (arena.words[cell + 1] === 0) builder.appendNull();
      else append(start + arena.words[cell]);
    };
    if (parser !== undefined) parseColumn(block, place, parser, builder, finish);
    else for (let row = 0; row < block.rows; row++) finish(row);
    builder.length = first + block.rows;
  }
}
