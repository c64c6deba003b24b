// Whether trawl's answer is Java's.
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { ReadCase, ResultRows, Value } from "./script.ts";

const MAX_ROWS_SHOWN = 3;

/** Says how `answer` differs from Java's, if it does. Where Java failed, trawl must fail too, and not from a bug. */
export function differenceFrom(
  { expect, unordered = [], limit }: ReadCase,
  answer: ResultRows | TrawlError,
): string | undefined {
  if (answer instanceof TrawlError) {
    if (answer.code === "INTERNAL") return `trawl fails: ${(answer.cause as Error).stack ?? answer.message}`;
    return "error" in expect ? undefined : `trawl fails: ${answer.code}: ${answer.message}`;
  }
  if ("error" in expect) return `trawl gives ${answer.rows.length} rows, and Java fails: ${expect.error}`;
  if (String(answer.columns) !== String(expect.columns)) return `columns ${answer.columns}, not ${expect.columns}`;
  const [ours, theirs] = [answer.rows, expect.rows];
  const { extra, missing } = mismatchOf(answer, expect, unordered);
  if (extra.length === 0 && ours.length === Math.min(theirs.length, limit ?? theirs.length)) return undefined;
  return [
    `${ours.length} rows against Java's ${theirs.length}, of ${expect.columns}`,
    ...extra.slice(0, MAX_ROWS_SHOWN).map((line) => `only trawl: ${line}`),
    ...missing.slice(0, MAX_ROWS_SHOWN).map((line) => `only Java:  ${line}`),
  ].join("\n");
}

/** The rows, as JSON, that only trawl gives and that only Java gives. */
export function mismatchOf(
  answer: ResultRows,
  expected: ResultRows,
  unordered: string[],
): { extra: string[]; missing: string[] } {
  const [ours, theirs] = [lines(answer, unordered), lines(expected, unordered)];
  return { extra: without(ours, theirs), missing: without(theirs, ours) };
}

function isPair(value: Value): boolean {
  return Array.isArray(value) && value.length === 2;
}

function lines({ columns, rows }: ResultRows, unordered: string[]): string[] {
  return rows.map((row) => lineOf(row, columns, unordered)).sort();
}

/** A row as JSON, the same in whatever order its maps and its `unordered` columns are. */
export function lineOf(row: Value[], columns: string[], unordered: string[]): string {
  const cell = (value: Value, index: number): Value => {
    if (!unordered.includes(columns[index])) return sortMaps(value);
    return Array.isArray(value)
      ? sorted(value)
      : sortMaps(columns[index] === "options" ? JSON.parse(String(value)) : value);
  };
  return JSON.stringify(row.map(cell));
}

/** Java passes maps through a HashMap, so a list of pairs is compared in any order. */
export function sortMaps(value: Value): Value {
  if (value === null || typeof value !== "object") return value;
  if (!Array.isArray(value))
    return Object.fromEntries(
      Object.entries(value)
        .sort()
        .map(([key, part]) => [key, sortMaps(part)]),
    );
  const items = value.map(sortMaps);
  return items.every(isPair) ? sorted(items) : items;
}

function sorted(items: Value[]): Value[] {
  return items
    .map((item) => JSON.stringify(item))
    .sort()
    .map((text) => JSON.parse(text));
}

/** Each line of `others` cancels one equal line. */
function without(all: string[], others: string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  return all.filter((line) => {
    const count = counts.get(line) ?? 0;
    counts.set(line, count - 1);
    return count <= 0;
  });
}
