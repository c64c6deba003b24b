// Each file is read by its own first MiB. What one file leaves open, the other files of the scan may contradict.
import type { Field } from "../../shared/columns/types.ts";
import { schemaMismatch } from "../../shared/runtime/errors.ts";
import { shown } from "../text/fault.ts";
import type { DateOrder } from "../text/options.ts";
import type { Convention } from "./column-spellings.ts";
import { delimiterHint } from "./layout/dialect.ts";
import { HEADER_ADVICE, type Verdict } from "./layout/first-row.ts";
import type { CsvLayout } from "./layout/layout.ts";

/** What planning found in one file. */
export interface Findings {
  readonly uri: string;
  readonly delimiter: number;
  readonly names: readonly string[];
  /** Undefined if an option says whether there is a header. */
  readonly verdict?: Verdict;
  /** By column name. */
  readonly conventions: ReadonlyMap<string, Convention>;
  readonly lateOrders: ReadonlyMap<number, DateOrder>;
}

/** How Spark, Hadoop, Hive, Redshift, Snowflake, Trino and Glue name their output. Most write no header by default. */
const PART_FILE = /(^|\/)(part[-_.]?(\w-)?\d|\d{6}_\d|data_\d+_\d+_\d|\d{8}_\d{6}_\d{5}_|[^/]*\d[-_]part[-_])[^/]*$/i;

/** Refuses a first line that may be data, unless the file itself or another one shows that it is a header. */
export function checkHeaders(all: readonly Findings[]): void {
  const files = all.filter(({ names }) => names.length > 0);
  const nameSets = files.map(({ names }) => new Set(names.map((name) => name.toLowerCase())));
  const isInDoubt = ({ uri, names, verdict }: Findings, index: number): boolean => {
    if (verdict === undefined || verdict.kind === "header") return false;
    const mayLackHeader = verdict.kind === "unknown" && PART_FILE.test(uri);
    if (files.length === 1) return mayLackHeader;
    // Parts may start with equal rows too. One header is seldom written both ways, as `Oslo,active` is.
    if (mayLackHeader && [/^\p{Lu}\p{Ll}/u, /^\p{Ll}/u].every((style) => names.some((name) => style.test(name))))
      return true;
    const own = nameSets[index];
    const agrees = (other: ReadonlySet<string>): boolean => {
      const shared = [...own].filter((name) => other.has(name)).length;
      return shared >= (verdict.kind === "likely header" ? 1 : Math.min(own.size, other.size));
    };
    return !nameSets.some((other) => other !== own && agrees(other));
  };
  const doubtful =
    files.find((file, index) => file.verdict?.kind === "unknown" && isInDoubt(file, index)) ?? files.find(isInDoubt);
  if (doubtful === undefined) return;
  const other = files.find(({ names }) => `${names}` !== `${doubtful.names}`);
  const reason =
    other === undefined
      ? "and part files often have no header"
      : `since ${other.uri} starts with ${shown(other.names.join(", "))}`;
  const ways = other === undefined ? "" : " If only some files have one, scan those apart.";
  const problem = `${doubtful.uri} starts with ${shown(doubtful.names.join(", "))}. That may be data, ${reason}.`;
  throw schemaMismatch(`${problem} ${HEADER_ADVICE}${ways}`);
}

/** Without names to match, a file that is cut at another character would put its values in the wrong columns. */
export function checkDelimiters(all: readonly Findings[]): void {
  const files = all.filter(({ names }) => names.length > 1);
  const odd = files.find(({ delimiter }) => delimiter !== files[0].delimiter);
  if (odd === undefined) return;
  const [a, b] = [files[0], odd].map(({ uri, delimiter }) => `${shown(String.fromCharCode(delimiter))} in ${uri}`);
  const ways = `Set ${delimiterHint(files[0].delimiter)} or ${delimiterHint(odd.delimiter)} for all, or scan them apart.`;
  throw schemaMismatch(`The delimiter seems to be ${a} but ${b}. ${ways}`);
}

const CONVENTION_ADVICE = {
  "decimal mark": "Set -o 'csv.decimal=,' or -o 'csv.decimal=.' for all files, or scan them apart.",
  "order of dates": "Set -o date-order=mdy or -o date-order=dmy for all files, or scan them apart.",
};

/**
 * By the convention and the column's name in lower case: a file that shows the other way than the usual one. By a
 * file and a column's place: the order of dates that only rows after its head show.
 */
export type Unusual = Readonly<Record<string, string>>;

/** Refuses to read a value such as `1.234` the usual way in one file while another file shows the other way. */
export function checkConventions(files: readonly Findings[]): Unusual | undefined {
  const unusual: Record<string, string> = {};
  for (const { uri, conventions, lateOrders } of files) {
    for (const [column, order] of lateOrders) unusual[lateKeyOf(uri, column)] = order;
    for (const [name, { of, assumedFor }] of conventions) if (assumedFor === undefined) unusual[keyOf(of, name)] = uri;
  }
  for (const { uri, conventions } of files) {
    for (const [name, convention] of conventions) checkConvention(uri, name, convention, unusual);
  }
  return Object.keys(unusual).length > 0 ? unusual : undefined;
}

/** Gives a reader of the file what planning found after its head. */
export function restoreLateOrders(uri: string, { names, spellings }: CsvLayout, unusual: Unusual): void {
  for (const column of names.keys()) {
    const order = unusual[lateKeyOf(uri, column)];
    if (order === "dmy" || order === "mdy") spellings.lateOrders.set(column, order);
  }
}

/** As `checkConventions`, for a file that planning did not look at. */
export function checkBeyondSample(
  uri: string,
  { spellings }: CsvLayout,
  fields: readonly Field[],
  unusual: Unusual,
): void {
  for (const [column, { name, type }] of fields.entries()) {
    const spelling = spellings.spellingOf(column, false);
    // A column has a convention only once its mark or its order has been asked for, as inference does.
    if (keyOf("decimal mark", name) in unusual) void spelling.decimal;
    if (keyOf("order of dates", name) in unusual) spelling.evidentOrder?.();
    const convention = spellings.conventionOf(column, type);
    if (convention !== undefined) checkConvention(uri, name, convention, unusual);
  }
}

function checkConvention(uri: string, name: string, { of, assumedFor }: Convention, unusual: Unusual): void {
  const other = unusual[keyOf(of, name)];
  if (assumedFor === undefined || other === undefined) return;
  const problem = `${shown(assumedFor)} has two readings, and ${other} has another ${of} than the usual one.`;
  throw schemaMismatch(`${uri}, column ${shown(name)}: ${problem} ${CONVENTION_ADVICE[of]}`);
}

function lateKeyOf(uri: string, column: number): string {
  return `late order in column ${column} of ${uri}`;
}

function keyOf(of: Convention["of"], name: string): string {
  return `${of} in ${name.toLowerCase()}`;
}
