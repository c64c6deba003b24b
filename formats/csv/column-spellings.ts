import type { DataType } from "../../shared/columns/types.ts";
import { optionHint, spellControls } from "../text/advice.ts";
import { COMMA, isDigit, MINUS } from "../text/ascii.ts";
import type { DateOrder } from "../text/options.ts";
import { type DecimalMark, MAX_SPELLING_LENGTH, respellMoment, respellNumber } from "../text/values/respell.ts";
import { orderShownBy, type Spelling } from "../text/values/spelling.ts";
import type { Lines } from "../text/window.ts";
import { isNullWord, isValue } from "./cells.ts";
import { SEMICOLON } from "./layout/dialect.ts";
import type { CsvOptions } from "./options.ts";
import { type Dialect, Tokenizer } from "./tokenizer.ts";

const MAX_NULL_WORD_LENGTH = 40;

/** A column's decimal mark or order of dates, where another file could contradict it or be contradicted by it. */
export interface Convention {
  readonly of: "decimal mark" | "order of dates";
  /** A value that is read the usual way for want of evidence. Undefined if the file shows the other way. */
  readonly assumedFor?: string;
}

/**
 * The spellings that the head of a file shows. They are no part of the planned types, so each reader of the file works
 * them out again from the same bytes, and only as far as it needs them.
 */
export class ColumnSpellings {
  /** By column: an order of dates that the head leaves open and later rows show. Only planning can find these. */
  readonly lateOrders = new Map<number, DateOrder>();
  private readonly marks = new Map<number, DecimalMark | "either" | undefined>();
  private readonly orders = new Map<number, DateOrder | undefined>();
  private readonly tokenizer: Tokenizer;
  /** The cells of the rows that were needed so far, in the tokenizer's form. */
  private readonly blocks: Int32Array[] = [];
  private readonly unread: Lines;

  constructor(
    data: Lines,
    private readonly dialect: Dialect,
    private readonly width: number,
    private readonly options: CsvOptions,
  ) {
    this.unread = { ...data };
    this.tokenizer = new Tokenizer(dialect, width);
  }

  spellingOf(column: number, declared: boolean): Spelling {
    const { options } = this;
    const nullWords = once(() => new Set([...this.texts(column)].filter(isNullWord)));
    const decimal = once(() => options.decimal ?? this.decimalOf(column)); // Plain integers never ask.
    return {
      declared,
      schema: options.schema,
      get decimal() {
        return decimal();
      },
      pointInDoubt: this.dialect.delimiter === SEMICOLON,
      statedOrder: options.dateOrder,
      evidentOrder: once(() => this.orderOf(column)),
      // A marker in a column with a stated type is an error like any other misfit.
      meansNull: (text) => text === "" || (options.nullWords?.includes(text) ?? (!declared && isNullWord(text))),
      nullAdvice: (text) => {
        if (text.includes(",") || text.length > MAX_NULL_WORD_LENGTH) return "";
        // The option replaces both the words stated before and those that count without it.
        const words = new Set([...(options.nullWords ?? [...this.fileNullWords(), ...nullWords()]), text]);
        return ` Set ${optionHint("csv.null", spellControls([...words].join(",")))} if that means null, in any column.`;
      },
    };
  }

  /** Call it after inference, which has asked for the mark or the order wherever a value depends on it. */
  conventionOf(column: number, { kind }: DataType): Convention | undefined {
    if (kind === "date" || kind === "timestamp") {
      if (!this.orders.has(column)) return undefined;
      const order = this.orderOf(column);
      if (order !== undefined) return order === "mdy" ? { of: "order of dates" } : undefined;
      return this.assumed("order of dates", column, (text) => {
        const readings = respellMoment(text)?.readings;
        return readings?.dmy !== readings?.mdy;
      });
    }
    if ((kind !== "float" && kind !== "int" && kind !== "decimal") || !this.marks.has(column)) return undefined;
    const mark = this.decimalOf(column);
    if (mark === ",") return { of: "decimal mark" };
    if (mark === "." || this.markIn(column) !== "either") return undefined;
    return this.assumed("decimal mark", column, (text) => text.includes("."));
  }

  private assumed(of: Convention["of"], column: number, isInDoubt: (text: string) => boolean): Convention | undefined {
    for (const text of this.texts(column)) if (isInDoubt(text)) return { of, assumedFor: text };
    return undefined;
  }

  private readonly fileNullWords = once(() => {
    const words = new Set(this.dialect.nullWords.map((word) => Buffer.from(word).toString()));
    for (let column = 0; column < this.width; column++) {
      const texts = [...new Set(this.texts(column))];
      const found = texts.filter(isNullWord);
      // In a column of text, NA is no null.
      if (found.length === 0 || !texts.every((text) => isNullWord(text) || isValue(text))) continue;
      for (const word of found) words.add(word);
    }
    return words;
  });

  private readonly fileMark = once(() => this.unanimous((column) => this.markIn(column), "either"));
  private readonly fileOrder = once(() => this.unanimous((column) => this.orderIn(column)));

  private orderOf(column: number): DateOrder | undefined {
    return this.orderIn(column) ?? this.fileOrder() ?? this.lateOrders.get(column);
  }

  private decimalOf(column: number): DecimalMark | undefined {
    const own = this.markIn(column);
    const mark = own === "either" ? this.fileMark() : own;
    return mark === "either" ? undefined : mark;
  }

  private unanimous<Answer>(answerOf: (column: number) => Answer | undefined, abstention?: Answer): Answer | undefined {
    const answers = new Set(Array.from({ length: this.width }, (_, column) => answerOf(column)));
    answers.delete(undefined);
    answers.delete(abstention);
    return answers.size === 1 ? [...answers][0] : undefined;
  }

  /** The decimal mark of the first unambiguous number; "either" if every number with a mark is ambiguous. */
  private markIn(column: number): DecimalMark | "either" | undefined {
    if (this.marks.has(column)) return this.marks.get(column);
    let mark: DecimalMark | "either" | undefined;
    for (const text of this.texts(column)) {
      if (isNullWord(text)) continue;
      const point = respellNumber(text, ".");
      const comma = respellNumber(text, ",");
      if (point !== undefined && point.text === comma?.text) continue;
      if (point === undefined && comma === undefined) mark = undefined;
      else if (comma === undefined) mark = ".";
      else if (point !== undefined || !text.includes(",")) mark = "either";
      else mark = this.dialect.delimiter === COMMA ? undefined : ","; // Among commas, "1,5" is as likely a list.
      if (mark !== "either") break;
    }
    this.marks.set(column, mark);
    return mark;
  }

  /** The order of day and month in the first unambiguous date. */
  private orderIn(column: number): DateOrder | undefined {
    if (this.orders.has(column)) return this.orders.get(column);
    let order: DateOrder | undefined;
    for (const text of this.texts(column)) {
      if (isNullWord(text)) continue;
      const moment = respellMoment(text);
      if (moment === undefined || moment.shortYear) break;
      order = orderShownBy(moment);
      if (order !== undefined) break;
    }
    this.orders.set(column, order);
    return order;
  }

  /** A column's cells in the head, except those that reveal no spelling: empty cells, plain integers and nulls. */
  private *texts(column: number): Generator<string> {
    const { bytes } = this.unread;
    for (let block = 0; block < this.blocks.length || this.readBlock(); block++) {
      const cells = this.blocks[block];
      for (let slot = this.nextTelling(cells, 2 * column); slot >= 0; ) {
        const cellEnd = cells[slot + 1] < 0 ? ~cells[slot + 1] : cells[slot + 1];
        const end = Math.min(cellEnd, cells[slot] + MAX_SPELLING_LENGTH);
        const text = bytes.toString("utf8", cells[slot], end).trim();
        if (text !== "" && !this.options.nullWords?.includes(text)) yield text;
        slot = this.nextTelling(cells, slot + 2 * this.width);
      }
    }
  }

  private nextTelling(cells: Int32Array, from: number): number {
    const { bytes } = this.unread;
    for (let slot = from; slot < cells.length; slot += 2 * this.width) {
      const end = cells[slot + 1];
      if (end < 0) return slot;
      for (let at = cells[slot]; at < end; at++)
        if (!isDigit(bytes[at]) && (bytes[at] !== MINUS || at > cells[slot])) return slot;
    }
    return -1;
  }

  private readBlock(): boolean {
    const rows = this.tokenizer.scan(this.unread, this.unread.end, Number.POSITIVE_INFINITY);
    if (rows > 0) this.blocks.push(this.tokenizer.cells.slice(0, 2 * rows * this.width));
    return rows > 0;
  }
}

function once<Result>(compute: () => Result): () => Result {
  let known: [Result] | undefined;
  return () => {
    known ??= [compute()];
    return known[0];
  };
}
