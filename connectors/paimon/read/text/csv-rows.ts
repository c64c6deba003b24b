import type { Options } from "../../../../shared/runtime/options.ts";
import { BLANK } from "../casts/java-text.ts";
import { MAX_LINE_LENGTH, rowTooLong } from "./lines.ts";

/** Cuts Paimon's CSV into cells. Java's reader breaks on a line end in a value; this gives back what its writer wrote. */
export class CsvRows {
  readonly lineDelimiter: string;
  private readonly delimiter: string;
  private readonly quote: string;
  private readonly escape: string;
  private readonly nullText: string;
  private skipsHeader: boolean;
  private cells: (string | null)[] = [];
  private cell = "";
  private isQuoted = false;
  private hadQuotes = false;

  constructor(
    options: Options,
    private readonly uri: string,
  ) {
    const stored = (...names: string[]): string | undefined =>
      names.map((name) => options[name]).find((it) => it !== undefined);
    this.lineDelimiter = stored("csv.line-delimiter", "lineSep") || "\n";
    this.delimiter = stored("csv.field-delimiter", "field-delimiter", "seq", "delimiter") || ",";
    this.quote = (stored("csv.quote-character", "quote") ?? '"').charAt(0);
    this.escape = (stored("csv.escape-character", "escape") ?? "\\").charAt(0);
    this.nullText = stored("csv.null-literal", "nullvalue") ?? "";
    this.skipsHeader = stored("csv.include-header", "header")?.trim().toLowerCase() === "true";
  }

  /** The row that this line ends, if it ends one. A blank line has no cells. */
  take(line: string): (string | null)[] | undefined {
    const isBlank = !this.isQuoted && BLANK.test(line);
    if (!isBlank) this.cut(line);
    if (this.isQuoted) {
      this.cell += this.lineDelimiter;
      if (this.cell.length > MAX_LINE_LENGTH) throw rowTooLong(this.uri);
      return undefined;
    }
    if (!isBlank) this.endCell();
    const { cells, skipsHeader } = this;
    [this.cells, this.skipsHeader] = [[], false];
    return skipsHeader ? undefined : cells;
  }

  private endCell(): void {
    this.cells.push(this.cell === this.nullText && !this.hadQuotes ? null : this.cell);
    [this.cell, this.hadQuotes] = ["", false];
  }

  private cut(line: string): void {
    const { delimiter, quote, escape: escaper } = this;
    let start = 0;
    for (let at = 0; at < line.length; at++) {
      const char = line[at];
      const endsCell = !this.isQuoted && line.startsWith(delimiter, at);
      if (!endsCell && char !== quote && char !== escaper) continue;
      this.cell += line.slice(start, at);
      const next = line[at + 1];
      if (endsCell) {
        this.endCell();
        at += delimiter.length - 1;
      } else if (char === escaper ? next === quote || next === escaper : this.isQuoted && next === quote) {
        this.cell += line[++at];
      } else if (char === quote) [this.isQuoted, this.hadQuotes] = [!this.isQuoted, true];
      start = at + 1;
    }
    this.cell += line.slice(start);
  }
}
