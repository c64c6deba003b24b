// The committed tables that Java wrote, with its answers.
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { scratchFolder } from "../processes.ts";
import { DATABASE, type Options, type ReadCase } from "./script.ts";

export const ARCHIVE = join(ROOT, "testing/paimon/fixtures.tar.gz");
export const CASES_FILE = "cases.jsonl";
/** Tables with file indexes, and the file in that archive with the rows that Java reads of each. */
export const INDEXED_ARCHIVE = join(ROOT, "testing/paimon/indexed.tar.gz");
export const INDEXED_ANSWERS = "answers.json";

export interface Fixtures {
  warehouse: string;
  cases: ReadCase[];
}

/** Unpacks a copy of its own, which the caller may change. */
export function unpackFixtures(): Fixtures {
  const warehouse = scratchFolder();
  execFileSync("tar", ["-xzf", ARCHIVE, "-C", warehouse]);
  return { warehouse, cases: readCases(warehouse) };
}

export function appendCases(warehouse: string, cases: ReadCase[]): void {
  appendFileSync(join(warehouse, CASES_FILE), cases.map((answered) => `${JSON.stringify(answered)}\n`).join(""));
}

export function readCases(warehouse: string): ReadCase[] {
  const lines = readFileSync(join(warehouse, CASES_FILE), "utf8").trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line));
}

export function casesByTable(cases: ReadCase[]): [string, ReadCase[]][] {
  const tables = new Set(cases.map(({ table }) => table));
  return [...tables].map((table) => [table, cases.filter((question) => question.table === table)]);
}

export function findCase(cases: ReadCase[], table: string, kind: string): ReadCase {
  const found = cases.find((candidate) => candidate.table === table && candidate.kind === kind);
  if (found === undefined) throw new Error(`The fixtures have no "${kind}" read of ${table}.`);
  return found;
}

/** `warehouse` is a folder or an S3 URI. */
export function tableFolder(warehouse: string, table: string): string {
  return `${warehouse}/${DATABASE}/${table}`;
}

export function sourceOf(warehouse: string, { table, system }: ReadCase): string {
  return `paimon:${tableFolder(warehouse, table)}${system === undefined ? "" : `$${system}`}`;
}

/** The oracle's JVM runs in UTC, and knows the table by a relative path. */
export function optionsOf({ table, options, split }: ReadCase): Options {
  return { "time-zone": "UTC", ...options, ...(split && { "splits.table-path": `${DATABASE}/${table}` }) };
}

/** The arguments of `trawl scan` or `trawl plan` for a case, but for its split. */
export function argumentsOf(warehouse: string, question: ReadCase): string[] {
  const { auditLog, columns, where, limit } = question;
  return [
    sourceOf(warehouse, question),
    ...Object.entries(optionsOf(question)).flatMap(([key, value]) => ["-o", `${key}=${value}`]),
    ...(auditLog ? ["--audit-log"] : []),
    ...(columns ? ["--columns", columns.join(",")] : []),
    ...(where ? ["--where", where] : []),
    ...(limit ? ["--limit", String(limit)] : []),
  ];
}
