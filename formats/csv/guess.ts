import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { BOOL, DATE, type DataType, FLOAT64, INT64, NULL, UTF8 } from "../../shared/columns/types.ts";
import { schemaHint } from "../text/advice.ts";
import { type Remark, shown } from "../text/fault.ts";
import type { DateOrder } from "../text/options.ts";
import { commonTextType, typeOfNumber } from "../text/unify.ts";
import { parseBool } from "../text/values/cell-writer.ts";
import { floatParser } from "../text/values/floats.ts";
import { parseInt64 } from "../text/values/integers.ts";
import type { Parser } from "../text/values/parser.ts";
import { MAX_SPELLING_LENGTH, respellMoment } from "../text/values/respell.ts";
import { orderShownBy, plainMark, readMoment, readNumber, type Spelling } from "../text/values/spelling.ts";
import { parseDate, timeParser, timestampParser } from "../text/values/temporal.ts";

const MOMENTS: readonly (readonly [DataType, Parser])[] = [
  [DATE, parseDate],
  ...(["us", "ns"] as const).flatMap((unit): [DataType, Parser][] => [
    [{ kind: "timestamp", unit }, timestampParser(unit, "never")],
    [{ kind: "timestamp", unit, zone: "UTC" }, timestampParser(unit, "always")],
    [{ kind: "time", unit }, timeParser(unit)],
  ]),
];

/** How many cells are still looked at once a column is text, to tell a few strays from real text. */
const CELLS_AFTER_TEXT = 12;
const AMOUNT = /^[-(]?\p{Sc} ?-?[\d.,]+\)?$|^-?[\d.,]+\s?\p{Sc}$/u;

const scratch = new ColumnBuilder(INT64);
scratch.reserve(1);

/** The narrowest type that holds every cell shown to it. */
export class TypeGuess {
  private type = NULL;
  /** Accepts the plain values of `type`, so that most cells cost one call. */
  private parse: Parser = () => false;
  /** Whether some value leaves no doubt that the column is not text. */
  private convincing = false;
  private readonly answers = new Set<string>();
  private sawNullWord = false;
  private sawCode = false;
  private valueCount = 0;
  private cellsAfterText = 0;
  private readonly strays: { offset: number; text: string }[] = [];
  /** The first value with two meanings. It matters only if the column does not turn out to be text. */
  private firstAmbiguity?: Remark;
  private firstOrder?: DateOrder;

  constructor(private readonly spelling: Spelling) {}

  /** Whether more cells would change nothing. */
  get isSettled(): boolean {
    return this.cellsAfterText > CELLS_AFTER_TEXT;
  }

  get ambiguity(): Remark | undefined {
    return this.type === UTF8 ? undefined : this.firstAmbiguity;
  }

  /** The order of day and month that its values showed, where the file's head showed none. */
  get lateOrder(): DateOrder | undefined {
    return this.type === UTF8 ? undefined : this.firstOrder;
  }

  /** Why a column that the user will take for numbers or dates is text, if it is. */
  surprise(name: string): Remark | undefined {
    const { strays } = this;
    if (strays.length === 0 || this.sawCode) return undefined;
    const amounts = strays.every(({ text }) => AMOUNT.test(text));
    if (!amounts && this.valueCount < 2 * strays.length) return undefined;
    const way = amounts
      ? ` Set ${schemaHint(this.spelling.schema ?? [], name, FLOAT64)} to drop the currency signs.`
      : (this.spelling.nullAdvice?.(strays[0].text) ?? "");
    return {
      offset: strays[0].offset,
      column: name,
      message: `read as text because of ${shown(strays[0].text)}.${way}`,
    };
  }

  result(): DataType {
    if (this.type.kind === "null") return this.sawNullWord ? UTF8 : NULL; // NA is also Namibia.
    return this.convincing || this.answers.size === 2 ? this.type : UTF8;
  }

  see(bytes: Buffer, start: number, end: number, base: number): void {
    if (this.parse(bytes, start, end, scratch, 0)) {
      this.convincing = true;
      this.valueCount++;
    } else {
      const text = bytes.toString("utf8", start, Math.min(end, start + MAX_SPELLING_LENGTH)).trim();
      const type = end - start > MAX_SPELLING_LENGTH ? UTF8 : this.typeOf(text, base + start);
      const common = commonTextType(this.type, type);
      if (type === UTF8 || (common === UTF8 && this.type !== UTF8)) this.strays.push({ offset: base + start, text });
      else if (type !== NULL) this.valueCount++;
      if (common !== this.type) this.widenTo(common);
    }
    if (this.type === UTF8) this.cellsAfterText++;
  }

  private widenTo(type: DataType): void {
    this.type = type;
    if (type.kind === "float") this.parse = floatParser(64, plainMark(this.spelling));
    else if (type.kind === "bool") this.parse = parseBool;
    else this.parse = MOMENTS.find(([moment]) => moment === type)?.[1] ?? parseInt64;
  }

  private typeOf(text: string, offset: number): DataType {
    if (this.spelling.meansNull?.(text)) {
      this.sawNullWord ||= text !== "";
      return NULL;
    }
    if (/^(yes|no)$/i.test(text)) {
      this.answers.add(text.toLowerCase()); // It takes both: NO alone may be Norway.
      return BOOL;
    }
    if (/^(true|false)$/i.test(text)) return this.sure(BOOL);

    const number = readNumber(text, this.spelling);
    if (number !== undefined) {
      if ("ambiguity" in number) return this.unsure(FLOAT64, offset, number.ambiguity);
      this.sawCode ||= number.code;
      if (number.code) return UTF8;
      return number.doubtful ? typeOfNumber(number.text) : this.sure(typeOfNumber(number.text));
    }
    const moment = readMoment(text, this.spelling);
    if (moment === undefined) return UTF8;
    if ("ambiguity" in moment) return this.unsure(DATE, offset, moment.ambiguity);
    const isOpen = (this.spelling.statedOrder ?? this.firstOrder) === undefined;
    if (isOpen && /^\d\d?\D\d/.test(text) && this.spelling.evidentOrder?.() === undefined) {
      const respelled = respellMoment(text);
      this.firstOrder = respelled && orderShownBy(respelled);
    }
    const iso = Buffer.from(moment.text);
    return this.sure(MOMENTS.find(([, parse]) => parse(iso, 0, iso.length, scratch, 0))?.[0] ?? UTF8);
  }

  private sure(type: DataType): DataType {
    this.convincing = true;
    return type;
  }

  private unsure(type: DataType, offset: number, message: string): DataType {
    this.firstAmbiguity ??= { offset, message };
    return this.sure(type);
  }
}
