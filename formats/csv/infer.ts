import { type Field, UTF8 } from "../../shared/columns/types.ts";
import { didYouMean } from "../../shared/runtime/nearest.ts";
import { schemaHint } from "../text/advice.ts";
import { declaredFor, withDeclared } from "../text/declared.ts";
import { type Remark, TextFault } from "../text/fault.ts";
import type { RowScanner } from "../text/read.ts";
import { type Excerpt, linesOf, type SampleSize, sampleRows, scanUpTo, unlessLate } from "../text/sample.ts";
import type { TextSource } from "../text/source.ts";
import { settleTextType } from "../text/unify.ts";
import { withWindow } from "../text/window.ts";
import { provenStart } from "./boundary.ts";
import type { ColumnSpellings } from "./column-spellings.ts";
import { FooterLines } from "./footer.ts";
import { TypeGuess } from "./guess.ts";
import type { CsvLayout } from "./layout/layout.ts";
import type { CsvOptions } from "./options.ts";
import { DataTokenizer } from "./repeated-header.ts";
import { Tokenizer } from "./tokenizer.ts";

/** Infers the types of a file's columns from a sample of its rows. */
export async function inferFields(
  source: TextSource,
  layout: CsvLayout,
  options: CsvOptions & SampleSize,
): Promise<{ fields: Field[]; remarks: Remark[] }> {
  const { names, spellings, dataStart } = layout;
  const guesses = declaredFor(names, options.schema).map((declared, column) =>
    declared ? undefined : new TypeGuess(spellings.spellingOf(column, false)),
  );
  const tokenizer = new DataTokenizer(layout.dialect, layout.width, layout.repeated);
  const rows = samplerOf(tokenizer, guesses, new FooterLines(layout, options));
  const skipper = new Tokenizer(layout.dialect, layout.width);
  const see = async (excerpt: Excerpt): Promise<void> => {
    const text = linesOf(excerpt);
    const start = await provenStart(text, skipper, excerpt.start + 1, excerpt.start + excerpt.bytes.length / 2);
    if (start !== undefined)
      await withWindow(text, start, 0, (window) => scanUpTo(window, rows, Number.POSITIVE_INFINITY));
  };
  const whole = await sampleRows(source, { rows, skipper, see }, dataStart, options).catch(unlessLate);
  if (spellings.lateOrders.size === 0 && settleOrders(guesses, spellings)) return inferFields(source, layout, options);
  const fields = withDeclared(names, options.schema, (column) => {
    const guess = guesses[column] as TypeGuess;
    if (guess.ambiguity !== undefined) {
      const message = `${guess.ambiguity.message} Set ${schemaHint(options.schema, names[column], UTF8)} to keep the text.`;
      throw new TextFault("SCHEMA_MISMATCH", guess.ambiguity.offset, message, names[column]);
    }
    return whole ? guess.result() : settleTextType(guess.result());
  });
  const absent = fields.slice(names.length).map(({ name }) => ({
    offset: Math.max(dataStart - 1, 0),
    column: name,
    message: `the option schema names it, but the file lacks it, so it is null there.${didYouMean(name, names)}`,
  }));
  return { fields, remarks: [...absent, ...guesses.flatMap((guess, column) => guess?.surprise(names[column]) ?? [])] };
}

/**
 * A file that is sorted by date may reach the 13th of a month only after its head. Gives each column in doubt the order
 * that its own later values show, or else those of the other columns, and answers whether there was one.
 */
function settleOrders(guesses: readonly (TypeGuess | undefined)[], { lateOrders }: ColumnSpellings): boolean {
  const shown = [...new Set(guesses.flatMap((guess) => guess?.lateOrder ?? []))];
  for (const [column, guess] of guesses.entries()) {
    const order = guess?.lateOrder ?? (shown.length === 1 ? shown[0] : undefined);
    if (order !== undefined && guess?.ambiguity !== undefined) lateOrders.set(column, order);
  }
  return lateOrders.size > 0;
}

/** Shows each cell to its column's guess. */
function samplerOf(tokenizer: Tokenizer, guesses: readonly (TypeGuess | undefined)[], footer: FooterLines): RowScanner {
  const { cells, width } = tokenizer;
  return {
    scan(lines, stop, maxRows) {
      const rows = tokenizer.scan(lines, stop, maxRows);
      footer.see(tokenizer, lines, rows);
      for (const [column, guess] of guesses.entries()) {
        for (let slot = 2 * column; slot < 2 * rows * width && guess?.isSettled === false; slot += 2 * width) {
          const end = cells[slot + 1];
          if (end !== 0) guess.see(lines.bytes, cells[slot], end < 0 ? ~end : end, lines.base);
        }
      }
      return rows;
    },
    checkLastRows: (window) => footer.check(window),
    unfinished: (lines) => tokenizer.unfinished(lines),
  };
}
