// Finds where a row starts in the middle of a file, without reading all before it and without guessing.
//
// A line starts either a row or inside a quoted field. From a line a little before the cut, both readings are followed
// until one breaks the grammar or both reach the same row. Only a row that starts before the cut may break a reading:
// if that was the true one, the reader of an earlier range meets the same row and fails the scan. Without a proof, the
// search starts further back, at worst at the first row.
import { bufferOf } from "../../shared/columns/column.ts";
import { NO_BYTE } from "../text/ascii.ts";
import { TextFault } from "../text/fault.ts";
import { MAX_ROW_BYTES } from "../text/limits.ts";
import { scanRows } from "../text/read.ts";
import { type Lines, type Text, type TextWindow, withWindow } from "../text/window.ts";
import { NEEDS_MORE, type Tokenizer } from "./tokenizer.ts";

const FIRST_STEP_BACK = 256;
const BROKEN = Number.NaN;

/** The first row or blank line that starts at or after `offset`. Rows start at `dataStart`. */
export async function rowStart(source: Text, tokenizer: Tokenizer, dataStart: number, offset: number): Promise<number> {
  if (offset <= dataStart || tokenizer.dialect.quote === NO_BYTE) return Math.max(offset, dataStart);
  let known: number | undefined;
  for (let back = FIRST_STEP_BACK; known === undefined; back *= 4) {
    known = offset - back <= dataStart ? dataStart : await provenStart(source, tokenizer, offset - back, offset);
  }
  if (known >= offset) return known;
  return withWindow(source, known, offset, async (window) => {
    while ((await scanRows(window, tokenizer, offset, Number.POSITIVE_INFINITY)) > 0);
    return window.offset;
  });
}

/** A true row start, from `from` on, that is not past the first at or after `offset`; undefined if there is no proof. */
export async function provenStart(
  source: Text,
  tokenizer: Tokenizer,
  from: number,
  offset: number,
): Promise<number | undefined> {
  if (!(await quoteFollows(source, tokenizer.dialect.quote, from))) return from;
  return withWindow(source, from, from, async (window) => {
    if (!(await window.fill())) return from;
    const outside = new Reading(window, tokenizer, false);
    const inside = new Reading(window, tokenizer, true);
    const firstIfOutside = outside.offset;
    await inside.advance();
    const firstIfInside = inside.offset;
    for (;;) {
      if (Number.isNaN(inside.offset)) return firstIfOutside;
      if (Number.isNaN(outside.offset)) return firstIfInside;
      if (inside.offset === outside.offset) return inside.offset;
      const behind = inside.offset < outside.offset ? inside : outside;
      if (behind.offset >= offset) return undefined;
      await behind.advance();
    }
  });
}

/** With no quote before the longest allowed row would end, the next line cannot start inside quotes. */
async function quoteFollows(source: Text, quote: number, from: number): Promise<boolean> {
  let seen = 0;
  for await (const chunk of source.chunks(from, from)) {
    if (bufferOf(chunk).includes(quote)) return true;
    seen += chunk.length;
    if (seen > MAX_ROW_BYTES) break;
  }
  return false;
}

/** One way to read the text from a line start on. */
class Reading {
  /** Where it has got to, or BROKEN. */
  offset: number;

  constructor(
    private readonly window: TextWindow,
    private readonly tokenizer: Tokenizer,
    private inQuotes: boolean,
  ) {
    this.offset = window.offset;
  }

  /** Passes one row or blank line. The window drops what lies before it, so the other reading must not be behind. */
  async advance(): Promise<void> {
    const { window } = this;
    window.position = this.offset - window.base;
    this.offset = BROKEN;
    for (let more = true; more; more = await window.fill().catch(unlessTooLong)) {
      try {
        if (window.position === window.end || !this.step(window)) continue;
        this.offset = window.offset;
      } catch (thrown) {
        if (!(thrown instanceof TextFault)) throw thrown;
      }
      return;
    }
  }

  private step(lines: Lines): boolean {
    const { tokenizer } = this;
    const start = lines.position;
    if (!this.inQuotes) {
      tokenizer.scan(lines, start + 1, 1);
      return lines.position > start;
    }
    const closing = tokenizer.closingQuote(lines, start);
    if (closing === NEEDS_MORE) return false;
    const after = tokenizer.afterQuote(lines, closing + 1);
    const next =
      lines.bytes[after] === tokenizer.dialect.delimiter ? tokenizer.readRow(lines, after + 1, 0) : after + 1;
    if (next === NEEDS_MORE) return false;
    lines.position = next;
    this.inQuotes = false;
    return true;
  }
}

/** A row past the limit breaks a reading. Bad UTF-8 says nothing about either. */
function unlessTooLong(thrown: unknown): false {
  if (thrown instanceof TextFault && thrown.code === "LIMIT_EXCEEDED") return false;
  throw thrown;
}
