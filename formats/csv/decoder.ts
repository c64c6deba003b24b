import { BatchBuilder, type ColumnBuilder } from "../../shared/columns/builder.ts";
import type { Field } from "../../shared/columns/types.ts";
import { type CellBlock, copyColumn, MAX_BLOCK_BYTES, MIN_BLOCK_ROWS, parseColumn } from "../text/cell-block.ts";
import { declaredFor } from "../text/declared.ts";
import { shown, TextFault } from "../text/fault.ts";
import { arena } from "../text/kernels/index.ts";
import type { RowDecoder } from "../text/read.ts";
import type { TextSource } from "../text/source.ts";
import { CellWriter } from "../text/values/cell-writer.ts";
import type { Lines, TextWindow } from "../text/window.ts";
import { COPY_SLACK, copyWords } from "../text/words.ts";
import { rowStart } from "./boundary.ts";
import { FooterLines } from "./footer.ts";
import type { CsvLayout } from "./layout/layout.ts";
import type { CsvOptions } from "./options.ts";
import { DataTokenizer } from "./repeated-header.ts";
import { Tokenizer } from "./tokenizer.ts";

const LONG_COPY_BYTES = 256; // From here on a native copy repays the call.

interface WantedColumn {
  readonly name: string;
  /** Its place in a row; undefined if the file lacks it. */
  readonly place?: number;
  readonly builder: ColumnBuilder;
  /** Undefined for text, which is copied. */
  readonly writer?: CellWriter;
}

/** Tokenizes a block of rows, then converts it column by column, so that each loop sees one type. */
export class CsvDecoder implements RowDecoder {
  readonly builder: BatchBuilder;
  private readonly tokenizer: Tokenizer;
  private readonly footer: FooterLines;
  private readonly columns: WantedColumn[];

  constructor(
    private readonly source: TextSource,
    private readonly layout: CsvLayout,
    fields: readonly Field[],
    options: CsvOptions,
  ) {
    this.builder = new BatchBuilder(fields);
    this.tokenizer = new DataTokenizer(layout.dialect, layout.width, layout.repeated);
    this.footer = new FooterLines(layout, options);
    const places = new Map(layout.names.map((name, place) => [name, place]));
    const declared = declaredFor(layout.names, options.schema);
    this.columns = fields.map(({ name, type }, index) => {
      const place = places.get(name);
      const builder = this.builder.columns[index];
      if (place === undefined || type.kind === "utf8" || type.kind === "binary") return { name, place, builder };
      const spelling = layout.spellings.spellingOf(place, declared[place] !== undefined);
      return { name, place, builder, writer: new CellWriter(builder, name, spelling) };
    });
  }

  rowStart(offset: number): Promise<number> {
    const { dialect, width, dataStart } = this.layout;
    return rowStart(this.source, new Tokenizer(dialect, width), dataStart, offset);
  }

  scan(lines: Lines, stop: number, maxRows: number): number {
    const start = lines.position;
    const rows = this.tokenizer.scan(lines, stop, maxRows);
    if (rows === 0) return 0;
    this.footer.see(this.tokenizer, lines, rows);
    arena.borrow(() => {
      const block = this.blockOf(lines, start, rows);
      for (const { name, place, builder, writer } of this.columns) {
        builder.reserve(rows);
        if (place === undefined) builder.appendNulls(rows);
        else if (writer !== undefined) this.convert(lines, block, place, rows, builder, writer, name);
        else if (block === undefined || !copyColumn(block, place, builder))
          this.copyText(lines, 2 * place, rows, builder);
      }
    });
    for (let place = this.layout.names.length; place < this.layout.width; place++) this.checkEmpty(lines, place, rows);
    return rows;
  }

  checkLastRows(window: TextWindow): Promise<void> {
    return this.footer.check(window);
  }

  unfinished(lines: Lines): never {
    return this.tokenizer.unfinished(lines);
  }

  /** Copies the rows that were just scanned to the kernels, unless that would not pay. */
  private blockOf({ bytes, position }: Lines, start: number, rows: number): CellBlock | undefined {
    const { cells, width } = this.tokenizer;
    const textBytes = position - start;
    if (rows < MIN_BLOCK_ROWS || textBytes > MAX_BLOCK_BYTES || this.columns.length === 0) return undefined;
    const text = arena.copyIn(bytes.subarray(start, position)) - start;
    return { text, textBytes, cells: arena.copyIn(cells.subarray(0, 2 * rows * width)), width, rows };
  }

  private convert(
    lines: Lines,
    block: CellBlock | undefined,
    place: number,
    rows: number,
    builder: ColumnBuilder,
    writer: CellWriter,
    name: string,
  ): void {
    const { bytes } = lines;
    const { cells, width } = this.tokenizer;
    const { parse, kernel } = writer;
    const first = builder.length;
    const convertCell = (index: number): void => {
      const row = first + index;
      const slot = 2 * (index * width + place);
      const start = cells[slot];
      const end = cells[slot + 1];
      if (end === 0 || end === start) builder.markNull(row);
      else if (end < 0 || !parse(bytes, start, end, builder, row)) {
        builder.length = row;
        if (end > 0 && writer.appendFamiliar(bytes, start, end)) return;
        const problem = writer.append(this.tokenizer.textAt(bytes, slot));
        if (problem === undefined) return;
        const offset = lines.base + start;
        throw this.footer.faultAt(offset) ?? new TextFault("SCHEMA_MISMATCH", offset, problem, name);
      }
    };
    if (block !== undefined && kernel !== undefined) parseColumn(block, place, kernel, builder, convertCell);
    else for (let index = 0; index < rows; index++) convertCell(index);
    builder.length = first + rows;
  }

  private copyText({ bytes, view: input }: Lines, firstSlot: number, rows: number, builder: ColumnBuilder): void {
    const { cells, width } = this.tokenizer;
    const slotsEnd = 2 * rows * width;
    let total = 0;
    for (let slot = firstSlot; slot < slotsEnd; slot += 2 * width) {
      const end = cells[slot + 1];
      if (end !== 0) total += (end < 0 ? ~end : end) - cells[slot];
    }
    let out = builder.reserveBytes(total + COPY_SLACK);
    const { offsets, values, view } = builder;
    let row = builder.length;
    for (let slot = firstSlot; slot < slotsEnd; slot += 2 * width) {
      const start = cells[slot];
      const end = cells[slot + 1];
      if (end === 0) builder.markNull(row);
      else if (end < 0) out = this.tokenizer.unescape(bytes, start, ~end, values, out);
      else {
        if (end - start >= LONG_COPY_BYTES) bytes.copy(values, out, start, end);
        else copyWords(input, start, end, view, out);
        out += end - start;
      }
      offsets[++row] = out;
    }
    builder.length = row;
  }

  private checkEmpty({ bytes, base }: Lines, place: number, rows: number): void {
    const { tokenizer } = this;
    for (let slot = 2 * place; slot < 2 * rows * tokenizer.width; slot += 2 * tokenizer.width) {
      if (tokenizer.isEmpty(slot)) continue;
      const message = `${shown(tokenizer.textAt(bytes, slot))} stands in column ${place + 1}, which has no name. Give it one in the header.`;
      throw new TextFault("SCHEMA_MISMATCH", base + tokenizer.cells[slot], message);
    }
  }
}
