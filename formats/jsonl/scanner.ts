import { dataViewOf } from "../../shared/columns/column.ts";
import { MAX_NESTING } from "../../shared/columns/types.ts";
import {
  BACKSLASH,
  COLON,
  COMMA,
  CR,
  isDigit,
  LF,
  LOWER_CASE,
  LOWER_E,
  MINUS,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  startsWith,
  TAB,
  ZERO,
} from "../text/ascii.ts";
import { shown, TextFault } from "../text/fault.ts";
import type { RowScanner } from "../text/read.ts";
import type { Lines } from "../text/window.ts";
import { findEitherOrControl, fourOf } from "../text/words.ts";

export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const START_OF_NULL = 0x6e;
export const START_OF_TRUE = 0x74;
export const START_OF_FALSE = 0x66;
const LOWER_U = 0x75;
const QUOTES = fourOf(QUOTE);
const BACKSLASHES = fourOf(BACKSLASH);

/** The last three are no JSON, but Python writes them. */
const WORDS = ["null", "true", "false", "NaN", "Infinity", "-Infinity"].map((word) => Buffer.from(word));
const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

export class JsonSyntaxFault extends TextFault {
  constructor(offset: number, problem: string, mayBeValid = false) {
    super("CORRUPT_DATA", offset, mayBeValid ? problem : `invalid JSON: ${problem}`);
  }
}

/**
 * JSON's grammar, on bytes. Each method takes a position and returns the one after what it read. None passes a line
 * end, and one follows every line, so none needs another bound.
 */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  view = dataViewOf(this.bytes);
  base = 0;
  /** Whether the last string held an escape. */
  escaped = false;

  use({ bytes, view, base }: Lines): void {
    this.bytes = bytes;
    this.view = view;
    this.base = base;
  }

  /** Hands the position of each line's object to `readObject`, which returns the one after it; see RowScanner. */
  scanLines(lines: Lines, stop: number, maxRows: number, readObject: (at: number) => number): number {
    const { bytes } = lines;
    this.use(lines);
    let rows = 0;
    while (rows < maxRows && lines.position < stop) {
      let at = this.skipSpace(lines.position);
      if (bytes[at] !== LF && bytes[at] !== CR) {
        if (bytes[at] !== OPEN_OBJECT) throw this.expected("a JSON object", at);
        at = this.skipSpace(readObject(at));
        if (bytes[at] !== LF && bytes[at] !== CR) throw this.expected("the end of the line after its one object", at);
        rows++;
      }
      lines.position = at + 1;
    }
    return rows;
  }

  rowScanner(readObject: (at: number) => number): RowScanner {
    return { scan: (lines, stop, maxRows) => this.scanLines(lines, stop, maxRows, readObject) };
  }

  skipSpace(start: number): number {
    const { bytes } = this;
    let at = start;
    for (let byte = bytes[at]; byte <= SPACE && (byte === SPACE || byte === TAB); byte = bytes[at]) at++;
    return at;
  }

  /** After a member or an item: the position of the next, or of `close` if there is none. */
  afterPart(start: number, close: number): number {
    if (this.bytes[start] === COMMA && this.bytes[start + 1] === QUOTE) return start + 1;
    let at = this.skipSpace(start);
    if (this.bytes[at] === close) return at;
    if (this.bytes[at] !== COMMA) throw this.expected(`a comma or ${String.fromCharCode(close)}`, at);
    at = this.skipSpace(at + 1);
    if (this.bytes[at] === close) throw this.expected("more after the comma", at);
    return at;
  }

  skipKey(start: number): number {
    if (this.bytes[start] !== QUOTE) throw this.expected("a key in double quotes", start);
    return this.skipString(start);
  }

  /** From the end of a key to its value. */
  skipColon(start: number): number {
    if (this.bytes[start] === COLON) return this.skipSpace(start + 1);
    const at = this.skipSpace(start);
    if (this.bytes[at] !== COLON) throw this.expected("a colon", at);
    return this.skipSpace(at + 1);
  }

  skipValue(start: number, depth: number): number {
    const { bytes } = this;
    const first = bytes[start];
    if (first === QUOTE) return this.skipString(start);
    if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) return this.skipLiteral(start);
    this.checkDepth(start, depth);
    const close = first === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
    let at = this.skipSpace(start + 1);
    while (bytes[at] !== close) {
      if (first === OPEN_OBJECT) at = this.skipColon(this.skipKey(at));
      at = this.afterPart(this.skipValue(at, depth + 1), close);
    }
    return at + 1;
  }

  checkDepth(at: number, depth: number): void {
    if (depth < MAX_NESTING) return;
    throw new TextFault("LIMIT_EXCEEDED", this.base + at, `values are nested more than ${MAX_NESTING} deep.`);
  }

  skipString(start: number): number {
    const { bytes, view } = this;
    this.escaped = false;
    for (let at = start + 1; ; at++) {
      at = findEitherOrControl(view, at, QUOTES, BACKSLASHES);
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte === BACKSLASH) {
        this.escaped = true;
        at++;
        if (bytes[at] === LOWER_U ? this.hexAt(at + 1) < 0 : ESCAPED[bytes[at]] === 0)
          throw this.expected("an escape", at - 1);
      } else if (byte === LF || byte === CR) throw this.expected("a closing quote", at);
    }
  }

  /** A number, or a word such as null. */
  skipLiteral(start: number): number {
    const { bytes } = this;
    let at = bytes[start] === MINUS ? start + 1 : start;
    if (!isDigit(bytes[at])) {
      for (let i = 0; i < WORDS.length; i++) if (startsWith(bytes, start, WORDS[i])) return start + WORDS[i].length;
      throw this.expected("a value", start);
    }
    at = bytes[at] === ZERO ? at + 1 : this.skipDigits(at);
    if (bytes[at] === POINT) at = this.skipDigits(at + 1);
    if ((bytes[at] | LOWER_CASE) !== LOWER_E) return at;
    return this.skipDigits(bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1);
  }

  /** Copies the inside of a skipped string without its escapes, and returns where it ends in `target`. */
  unescape(start: number, end: number, target: Uint8Array, to: number): number {
    const { bytes } = this;
    let out = to;
    for (let at = start; at < end; ) {
      if (bytes[at] !== BACKSLASH) target[out++] = bytes[at++];
      else if (bytes[at + 1] !== LOWER_U) {
        target[out++] = ESCAPED[bytes[at + 1]];
        at += 2;
      } else {
        const code = this.codePointAt(at);
        at += code > 0xffff ? 12 : 6;
        const following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        target[out++] = following === 0 ? code : (0xff80 >> following) | (code >> (6 * following));
        for (let shift = 6 * (following - 1); shift >= 0; shift -= 6) target[out++] = 0x80 | ((code >> shift) & 0x3f);
      }
    }
    return out;
  }

  /** The string that was skipped last, from its opening quote to after its closing one. Not for hot loops. */
  stringAt(start: number, end: number): string {
    if (!this.escaped) return this.bytes.toString("utf8", start + 1, end - 1);
    const plain = Buffer.allocUnsafe(end - start);
    return plain.toString("utf8", 0, this.unescape(start + 1, end - 1, plain, 0));
  }

  private codePointAt(at: number): number {
    const code = this.hexAt(at + 2);
    if (code >> 11 !== 0x1b) return code;
    const low = this.bytes[at + 6] === BACKSLASH && this.bytes[at + 7] === LOWER_U ? this.hexAt(at + 8) : 0;
    if (code >> 10 === 0x36 && low >> 10 === 0x37) return 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    const message = `\\u${code.toString(16)} is half of a surrogate pair, which UTF-8 cannot hold.`;
    throw new TextFault("CORRUPT_DATA", this.base + at, message);
  }

  /** Four hexadecimal digits, or -1. */
  private hexAt(start: number): number {
    let code = 0;
    for (let at = start; at < start + 4; at++) {
      const byte = this.bytes[at];
      const letter = (byte | LOWER_CASE) - 0x61;
      if (!isDigit(byte) && letter >>> 0 > 5) return -1;
      code = (code << 4) | (isDigit(byte) ? byte - ZERO : letter + 10);
    }
    return code;
  }

  private skipDigits(start: number): number {
    const { bytes } = this;
    let at = start;
    while (isDigit(bytes[at])) at++;
    if (at === start) throw this.expected("a digit", at);
    return at;
  }

  private expected(what: string, at: number): TextFault {
    const [rest] = this.bytes.toString("utf8", at, at + 24).split(/[\r\n]/);
    const found = rest === "" ? "the line ends" : `found ${shown(rest)}`;
    return new JsonSyntaxFault(this.base + at, `expected ${what}, but ${found}.`);
  }
}
