import { clearBit, setBit } from "../../../shared/columns/bitmap.ts";
import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { formatType } from "../../../shared/columns/schema/format-type.ts";
import { type DataType, FLOAT64, UTF8 } from "../../../shared/columns/types.ts";
import { isIdentifier, parseIdentifier } from "../../../shared/columns/values/identifiers.ts";
import { appendScalar, type Scalar } from "../../../shared/columns/values/scalar.ts";
import { fractionDigits, parseNumber, scalarFromText } from "../../../shared/columns/values/text.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { schemaHint } from "../advice.ts";
import { LOWER_CASE, startsWith } from "../ascii.ts";
import type { KernelParser } from "../cell-block.ts";
import { shown } from "../fault.ts";
import { DATE, DOUBLE, INTEGER, MAY_HAVE_ZONE, MAY_LACK_ZONE, TIMESTAMP } from "../kernels/layout.ts";
import { floatParser } from "./floats.ts";
import { identifierParser } from "./identifiers.ts";
import { decimalParser, integerParser } from "./integers.ts";
import type { Parser } from "./parser.ts";
import { reorderDate, reordered } from "./reorder-date.ts";
import { MAX_SPELLING_LENGTH } from "./respell.ts";
import { plainMark, readMoment, readNumber, type Spelling } from "./spelling.ts";
import { parseDate, timeParser, timestampParser } from "./temporal.ts";

const TRUE = Buffer.from("true");
const FALSE = Buffer.from("false");
const APPENDED = Symbol("appended");

/** Writes text to a column of any type that is not text itself, nor nested. */
export class CellWriter {
  /** The fast way, for plain spellings. What it refuses goes to `appendFamiliar` or `append`. */
  readonly parse: Parser;
  /** Takes some of what `parse` takes, a column at a time. */
  readonly kernel: KernelParser | undefined;
  private lastNullWord = Buffer.alloc(0);

  constructor(
    private readonly builder: ColumnBuilder,
    /** The top-level column, for messages. */
    private readonly name: string,
    private readonly spelling: Spelling,
  ) {
    this.parse = parserFor(builder.type, name, spelling);
    this.kernel = kernelFor(builder.type, spelling);
  }

  /** Appends the spellings that fill whole files, without making a string: a word for null, or a date in another order. */
  appendFamiliar(bytes: Uint8Array, start: number, end: number): boolean {
    const { builder, lastNullWord } = this;
    if (end - start === lastNullWord.length && startsWith(bytes, start, lastNullWord)) {
      builder.appendNull();
      return true;
    }
    const { kind } = builder.type;
    const length = kind === "date" || kind === "timestamp" ? reorderDate(bytes, start, end, this.spelling) : 0;
    return length > 0 && this.appendPlain(reordered, length);
  }

  /** Appends a value in any spelling, or else returns what is wrong with it. */
  append(written: string): string | undefined {
    const text = written.trim();
    const { builder, spelling } = this;
    const value = text.length > MAX_SPELLING_LENGTH ? undefined : this.valueOf(text);
    if (typeof value === "string") return `${value} Set ${this.hint(UTF8)} to keep the text.`;
    if (value === undefined) {
      if (!spelling.meansNull?.(text))
        return misfit(shown(written), builder.type, this.name, spelling) + (spelling.nullAdvice?.(text) ?? "");
      this.lastNullWord = Buffer.from(written);
      builder.appendNull();
    } else if (value !== APPENDED) appendScalar(builder, value);
    return undefined;
  }

  private hint(type: DataType): string {
    return schemaHint(this.spelling.schema ?? [], this.name, type);
  }

  private appendPlain(bytes: Uint8Array, length: number): boolean {
    const { builder } = this;
    builder.reserve(1);
    if (!this.parse(bytes, 0, length, builder, builder.length)) return false;
    builder.length++;
    return true;
  }

  /** A string is a message, and undefined a value that does not fit. */
  private valueOf(text: string): Scalar | typeof APPENDED | string | undefined {
    const { spelling } = this;
    const { type } = this.builder;
    switch (type.kind) {
      case "bool":
        if (/^(true|yes)$/i.test(text) || (spelling.declared && /^(t|y|on|1)$/i.test(text))) return true;
        return /^(false|no)$/i.test(text) || (spelling.declared && /^(f|n|off|0)$/i.test(text)) ? false : undefined;
      case "date":
      case "time":
      case "timestamp": {
        const moment = readMoment(text, spelling);
        if (moment === undefined || "ambiguity" in moment) return moment?.ambiguity;
        const iso = Buffer.from(type.kind === "date" ? moment.text.replace(/T00:00:00$/, "") : moment.text);
        return this.appendPlain(iso, iso.length) ? APPENDED : undefined;
      }
      case "null":
        return undefined;
      case "fixedBinary":
        return isIdentifier(type) ? parseIdentifier(text, type) : undefined;
      default: {
        const number = readNumber(spelling.declared ? text.replace(/\s?\p{Sc}\s?/u, "") : text, spelling);
        if (number === undefined || "ambiguity" in number) return number?.ambiguity;
        if (number.code && !spelling.declared) return undefined;
        if (type.kind !== "float") return scalarFromText(number.text, type);
        const value = floatOf(number.text, type.bits);
        if (value === undefined || spelling.declared || !losesDigits(number.text, value)) return value;
        return `${number.text} would lose digits in a column of DOUBLE. Set ${this.hint(FLOAT64)} to round it.`;
      }
    }
  }
}

export function misfit(
  value: string,
  type: DataType,
  column: string,
  { declared, schema = [] }: Pick<Spelling, "declared" | "schema">,
): string {
  const problem = `${value} does not fit the type ${formatType(type)}`;
  if (declared) return `${problem} that the option schema gives it.`;
  const ways = `Set ${schemaHint(schema, column, UTF8)} or another type, or set -o sample-size=all to look at every row (and raise schema.max-files, if this file was not sampled)`;
  return `${problem}, which was inferred from a sample. ${ways}.`;
}

function floatOf(text: string, bits: number): number | undefined {
  const double = Number(text);
  const value = bits === 64 ? double : nearestFloat32(text, double);
  return !Number.isFinite(value) && /\d/.test(text) ? undefined : value;
}

/** Whether a long number, such as an id or `id.0`, is neither the double's exact value nor how it is printed. */
function losesDigits(text: string, value: number): boolean {
  const [, whole, fraction = ""] = /^(-?\d{16,})(\.\d*)?$/.exec(text) ?? [];
  if (whole === undefined) return false;
  const written = whole + fraction.replace(/\.?0*$/, "");
  // A double of 16 whole digits has at most 3 more behind the point.
  const exact = Number.isInteger(value) ? String(BigInt(value)) : value.toFixed(3).replace(/0+$/, "");
  return written !== exact && written !== String(value);
}

function nearestFloat32(text: string, double: number): number {
  const nearest = Math.fround(double);
  const other = 2 * double - nearest;
  const exact = Number.isFinite(other) && other !== nearest && Math.fround(other) === other && parseNumber(text);
  if (!exact) return nearest;
  // The double is halfway between two floats, so it is a multiple of 2^-150, and the text must break the tie.
  const excess = (exact.numerator << 150n) - BigInt(double * Number(1n << 150n)) * exact.denominator;
  return excess === 0n ? nearest : excess > 0n ? Math.max(nearest, other) : Math.min(nearest, other);
}

export const parseBool: Parser = (bytes, start, end, out, row) => {
  const word = end - start === TRUE.length ? TRUE : FALSE;
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if ((bytes[start + i] | LOWER_CASE) !== word[i]) return false;
  if (word === TRUE) setBit(out.values, row);
  else clearBit(out.values, row);
  return true;
};

function offsetRule(zone: string | undefined, { declared }: Spelling): "never" | "always" | "optional" {
  if (zone === undefined) return "never";
  return declared && zone === "UTC" ? "optional" : "always";
}

function kernelFor(type: DataType, spelling: Spelling): KernelParser | undefined {
  if (type.kind === "int" && type.bits === 64 && type.signed) return { kind: INTEGER, detail: 0 };
  if (type.kind === "float" && type.bits === 64) return { kind: DOUBLE, detail: plainMark(spelling) };
  if (type.kind === "date") return { kind: DATE, detail: 0 };
  if (type.kind !== "timestamp") return undefined;
  const rule = offsetRule(type.zone, spelling);
  const zones = (rule === "never" ? 0 : MAY_HAVE_ZONE) | (rule === "always" ? 0 : MAY_LACK_ZONE);
  return { kind: TIMESTAMP, detail: fractionDigits(type.unit) | zones };
}

function parserFor(type: DataType, name: string, spelling: Spelling): Parser {
  switch (type.kind) {
    case "null":
      return () => false;
    case "bool":
      return parseBool;
    case "int":
      return integerParser(type.bits, type.signed);
    case "decimal":
      return decimalParser(type.precision, type.scale, plainMark(spelling));
    case "date":
      return parseDate;
    case "time":
      return timeParser(type.unit);
    case "timestamp":
      return timestampParser(type.unit, offsetRule(type.zone, spelling));
    default:
      if (isIdentifier(type)) return identifierParser(type);
      if (type.kind === "float" && type.bits > 16) return floatParser(type.bits, plainMark(spelling));
      throw invalidRequest(`Column ${shown(name)} cannot be read from text as ${formatType(type)}.`);
  }
}
