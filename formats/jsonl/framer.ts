// Turns JSON in any layout into JSON Lines: one array of objects, indented objects, or objects back to back. It only
// finds where each object ends. What is inside is checked by the parser, as for any line.
import { BACKSLASH, COLON, COMMA, CR, LF, QUOTE, SPACE, TAB } from "../text/ascii.ts";
import { shown } from "../text/fault.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT } from "./scanner.ts";

/** `jq --seq` and RFC 7464 put this before each object. */
const RECORD_SEPARATOR = 0x1e;
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];

/** Where the framer is while it is in no object. */
export enum Place {
  Outside,
  ArrayStart,
  AfterItem,
  AfterComma,
}

const EXPECTED = {
  [Place.Outside]: "a JSON object, or an array of them",
  [Place.ArrayStart]: "an object, since each item of the array is a row",
  [Place.AfterItem]: "a comma or ]",
  [Place.AfterComma]: "an object after the comma",
};

const IS_PUNCTUATION = new Uint8Array(256);
for (const byte of Buffer.from('{}[],:"')) IS_PUNCTUATION[byte] = 1;

export class Framer {
  /** The bytes taken in, and those given out. */
  read = 0;
  written = 0;
  /** The input's line on which the last byte given out stood, or the problem stands. */
  line = 1;
  /** Once this is set, nothing more is given out. */
  problem?: string;
  /** Whether the problem is an item that JSON allows, but that is no row. */
  mayBeValid = false;
  private inputLine = 1;
  private afterCr = false;
  private depth = 0;
  private inString = false;
  private isEscaped = false;
  /** The last byte of the current object that was not white space, and whether some has been dropped since. */
  private last = 0;
  private hasGap = false;
  /** A line keeps its spaces, so that a value kept as text is the same as in JSON Lines. Indentation is dropped. */
  private isIndented = false;
  private output = new Uint8Array(0);

  /** It stops once it has given out `limit` bytes in all. */
  constructor(
    private place = Place.Outside,
    private readonly limit = Number.POSITIVE_INFINITY,
  ) {}

  get hasStopped(): boolean {
    return this.problem !== undefined || this.written >= this.limit;
  }

  /** The result is valid until the next call. */
  push(input: Uint8Array): Uint8Array {
    if (this.output.length < 2 * input.length + 1) this.output = new Uint8Array(2 * input.length + 1);
    const { output } = this;
    const most = Math.min(this.limit - this.written, output.length);
    let [at, length] = [0, 0];
    while (at < input.length && length < most && this.problem === undefined) {
      if (this.inString) {
        const count = this.copyString(input, at, length);
        at += count;
        length += count;
        continue;
      }
      const byte = input[at++];
      if (byte === LF || byte === CR) this.endLine(byte === LF && (at > 1 ? input[at - 2] === CR : this.afterCr));
      else if (byte === SPACE || byte === TAB) {
        if (this.depth > 0 && !this.isIndented) output[length++] = byte;
        else this.hasGap = true;
      } else if (this.depth > 0 || this.startsObject(input, at - 1)) length = this.putInObject(byte, length);
    }
    if (at > 0) this.afterCr = input[at - 1] === CR;
    this.read += at;
    this.written += length;
    return output.subarray(0, length);
  }

  finish(): void {
    if (this.depth > 0) this.problem ??= "the text ends inside an object. Is the file cut?";
    else if (this.place !== Place.Outside) this.problem ??= "the array is never closed. Is the file cut?";
  }

  private endLine(isSecondHalf: boolean): void {
    if (!isSecondHalf) this.inputLine++;
    this.isIndented = true;
    this.hasGap = true;
  }

  /** Gives the number of bytes that it copied. */
  private copyString(input: Uint8Array, start: number, to: number): number {
    const { output } = this;
    let at = start;
    let { isEscaped } = this;
    for (let out = to; at < input.length; ) {
      const byte = input[at++];
      output[out++] = byte;
      if (byte === LF || byte === CR) {
        this.problem = "expected a closing quote, but the line ends. Is it cut?";
        return at - 1 - start;
      }
      if (byte === QUOTE && !isEscaped) {
        this.inString = false;
        break;
      }
      isEscaped = byte === BACKSLASH && !isEscaped;
    }
    this.isEscaped = isEscaped;
    return at - start;
  }

  private putInObject(byte: number, start: number): number {
    const { output, last } = this;
    let length = start;
    if (byte === OPEN_OBJECT && this.depth > 0 && last !== COLON && last !== COMMA && last !== OPEN_ARRAY) {
      this.problem = "an object is not closed where the next starts. Is it cut, or is a comma missing?";
      return length;
    }
    // Without a space, `1 2` would pass for 12.
    if (this.hasGap && !IS_PUNCTUATION[last] && !IS_PUNCTUATION[byte]) output[length++] = SPACE;
    output[length++] = byte;
    this.line = this.inputLine;
    this.last = byte;
    this.hasGap = false;
    if (byte === QUOTE) this.inString = true;
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) this.depth++;
    else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --this.depth === 0) output[length++] = LF;
    return length;
  }

  private startsObject(input: Uint8Array, at: number): boolean {
    const byte = input[at];
    const { place } = this;
    this.line = this.inputLine;
    if (byte === OPEN_OBJECT && place !== Place.AfterItem) {
      if (place !== Place.Outside) this.place = Place.AfterItem;
      this.isIndented = false;
      return true;
    }
    if (byte === OPEN_ARRAY && place === Place.Outside) this.place = Place.ArrayStart;
    else if (byte === COMMA && place === Place.AfterItem) this.place = Place.AfterComma;
    else if (byte === CLOSE_ARRAY && (place === Place.ArrayStart || place === Place.AfterItem))
      this.place = Place.Outside;
    else if (byte !== RECORD_SEPARATOR && byte !== BYTE_ORDER_MARK[this.read + at]) {
      const [found] = Buffer.from(input.subarray(at, at + 24))
        .toString()
        .split(/[\r\n]/);
      const isItem = place === Place.ArrayStart || place === Place.AfterComma;
      this.mayBeValid = isItem && /^(["[]|-?\d|null|true|false)/.test(found);
      this.problem = `expected ${EXPECTED[this.mayBeValid ? Place.ArrayStart : place]}, but found ${shown(found)}.`;
    }
    return false;
  }
}
