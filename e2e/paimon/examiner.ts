import { reorderedRows } from "../../testing/paimon/departures.ts";
import type { Answer, Options, Read, ReadCase, Value } from "../../testing/paimon/script.ts";
import { unordered } from "../../testing/rows.ts";
import { type Java, JavaError } from "./java.ts";

type Narrowing = Pick<ReadCase, "where" | "columns" | "limit">;

const MAX_SPLITS = 2;

/** Where a key or a bound is bytes, Java prints the address of their array. */
function withoutAddresses({ columns, splits }: Answer): string[] {
  const rows = splits.flatMap((split) => split.rows);
  return columns.filter((_, i) => !rows.some((row) => String(row[i]).includes("[B@")));
}

/** Java leaves nanoseconds in the creation time of a tag, though the column is a TIMESTAMP(3). */
function inMilliseconds(answer: Answer): Answer {
  const cut = (_: string, millis: string): string => `${millis.replace(/\.?0*$/, "")}"`;
  return JSON.parse(JSON.stringify(answer).replace(/(?<=T\d\d:\d\d:\d\d)(\.\d{3})\d+"/g, cut));
}

/**
 * Asks Java about one table, and keeps each question with its answer as a case. trawl reads as the newest release
 * does, so that one answers also for a table of an older `writer`, which only serializes the splits.
 */
export class Examiner {
  readonly cases: ReadCase[] = [];
  readonly serializations: Read["serialize"][];
  private readonly unorderedColumns: string[];

  constructor(
    private readonly java: Java,
    private readonly table: string,
    tableOptions: Options = {},
    private readonly writer = java,
  ) {
    this.serializations = writer.atLeast("2.0") ? ["bare", "framed", "object"] : ["bare", "object"];
    // Java keeps these in a HashSet or a HashMap.
    this.unorderedColumns = Object.keys(tableOptions).flatMap(
      (key) => /^fields\.(.*)\.(distinct|nested-key)$/.exec(key)?.[1] ?? [],
    );
  }

  /** `narrowing.where` must be `read.filter` in SQL. With `read.serialize`, some of Java's splits become cases too. */
  async ask(kind: string, read: Read, narrowing: Narrowing = {}): Promise<ReadCase> {
    const { options, auditLog, system } = read;
    const question = {
      table: this.table,
      kind,
      system,
      options,
      auditLog,
      unordered: this.unorderedColumns,
      ...narrowing,
    };
    let answer: Answer;
    try {
      answer = await this.java.read(this.table, read);
    } catch (error) {
      if (!(error instanceof JavaError)) throw error;
      return this.keep({ ...question, expect: { error: error.message } });
    }
    question.columns ??= read.rowIds ? answer.columns : undefined;
    if (system === "files") question.columns ??= withoutAddresses(answer);
    if (system === "tags") answer = inMilliseconds(answer);
    if (system === "schemas") question.unordered = ["options"];
    const columns = question.columns ?? answer.columns;
    const project = (rows: Value[][]): Value[][] =>
      rows.map((row) => columns.map((name) => row[answer.columns.indexOf(name)]));
    const earlier = await this.earlierSideOf(read);
    const answered = (rows: Value[][]): Pick<ReadCase, "expect" | "reordered"> => {
      const reordered = reorderedRows({ columns: answer.columns, rows }, earlier, this.unorderedColumns);
      return {
        expect: { columns, rows: project(rows) },
        ...(reordered.length > 0 && { reordered: project(reordered) }),
      };
    };
    const whole = this.keep({ ...question, ...answered(answer.splits.flatMap((split) => split.rows)) });
    for (const { bytes, rows } of (await this.splitsOf(read, answer)).slice(0, MAX_SPLITS)) {
      this.keep({ ...question, kind: `${kind}, ${read.serialize} split`, split: bytes, ...answered(rows) });
    }
    return whole;
  }

  /** The rows that a diff compared with. Any other read has none. */
  private async earlierSideOf({ options, auditLog, rowIds }: Read): Promise<Value[][]> {
    const hasTags = /^\D/.test(options["incremental-between"] ?? "") && !options["incremental-between-tag-to-snapshot"];
    const isDiff = hasTags || options["incremental-between-scan-mode"] === "diff";
    if (!isDiff || !this.java.atLeast("2.0")) return [];
    const { splits } = await this.java.read(this.table, { options, auditLog, rowIds, earlierSide: true });
    return splits.flatMap((split) => split.rows);
  }

  /** An older release's splits are of use where it agrees with the newest on the whole read. */
  private async splitsOf(read: Read, answer: Answer): Promise<Answer["splits"]> {
    if (read.serialize === undefined) return [];
    if (this.writer === this.java) return answer.splits;
    const rowsOf = ({ splits }: Answer): string => String(unordered(splits.flatMap((split) => split.rows)));
    const older = await this.writer.read(this.table, read).catch(() => undefined);
    return older !== undefined && rowsOf(older) === rowsOf(answer) ? older.splits : [];
  }

  keep(answered: ReadCase): ReadCase {
    this.cases.push(answered);
    return answered;
  }
}
