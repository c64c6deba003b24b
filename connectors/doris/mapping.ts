// Which source column goes to which column of the table, and what orders the changes.
import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import { type DataType, type Field, namesOf } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { invalidRequest, TrawlError } from "../../shared/runtime/errors.ts";
import { didYouMean } from "../../shared/runtime/nearest.ts";
import { booleanOption, choiceOption, invalidOption, type Options } from "../../shared/runtime/options.ts";
import { COMMIT_TS, MAX_ORDER, ROW_KIND } from "../changes.ts";
import type { SequenceSource } from "./body/changes.ts";
import { nestedWriter } from "./body/nested.ts";
import type { NestedRules } from "./body/nested-items.ts";
import { typeUnknown } from "./body/rounding.ts";
import { isNested, parseColumnType } from "./column-type.ts";
import type { DorisTable, Model, TableColumn } from "./table.ts";

export interface Mapping {
  readonly table: string;
  readonly model: Model;
  readonly format: "json" | "csv";
  /** Whether Doris may round what its column has no room for. */
  readonly round: boolean;
  /** As in `DorisTable`. */
  readonly hasEscapes?: boolean;
  /** `source`, here and below, is an index into the source's fields. */
  readonly columns: readonly (TableColumn & { readonly source: number })[];
  readonly rowKind?: number;
  readonly order?: SequenceSource;
}

export function mappingOf(fields: readonly Field[], table: DorisTable, options: Options): Mapping {
  const { name, model, hasEscapes } = table;
  const byName = new Map(table.columns.map((column) => [column.name.toLowerCase(), column]));
  const order = orderOf(fields, options);
  const kindAt = fields.findIndex((field) => field.name === ROW_KIND && field.type.kind === "utf8");
  // A Duplicate table with that column keeps a log of the changes.
  const rowKind = kindAt < 0 || (model === "Duplicate" && byName.has(ROW_KIND)) ? undefined : kindAt;
  const columns = fields.flatMap((field, source) => {
    const column = byName.get(field.name.toLowerCase());
    if (column) return { ...column, source };
    if (source === rowKind || source === order?.source || field.name === COMMIT_TS) return [];
    const nearest = didYouMean(field.name, namesOf(table.columns));
    const remedy = "Add it to the table, or leave it out with --columns.";
    throw new TrawlError("UNKNOWN_COLUMN", `${name} has no column "${field.name}".${nearest} ${remedy}`);
  });
  checkCoverage(columns, table);
  if (model === "Unique" && rowKind !== undefined && order === undefined) {
    const remedy =
      "Give -t sequence-column=NAME, or -t sequence-value=N if each key changes once. " +
      "Of Paimon's changes, only those of -o incremental-between-scan-mode=net promise that.";
    throw invalidRequest(`The rows are changes, and nothing tells their order. ${remedy}`);
  }
  const format = choiceOption(options, "format", ["json", "csv"]) ?? "json";
  const round = booleanOption(options, "round") ?? false;
  for (const column of columns) checkNested(fields[column.source].type, column, { round, hasEscapes });
  const ordered = model === "Unique" ? order : undefined;
  return { table: name, model, format, round, hasEscapes, columns, rowKind, order: ordered };
}

/** Refuses, before anything is written, the types that cannot go together. */
function checkNested(type: DataType, into: TableColumn, rules: Omit<NestedRules, "column">): void {
  if (!isNested(into.type)) return;
  const known = parseColumnType(into.type);
  if (known) nestedWriter(columnOf(type, []), known, { ...rules, column: into.name });
  else if (!rules.round) throw typeUnknown(`the types inside column "${into.name}", and stores NULL for what misfits`);
}

function checkCoverage(columns: readonly TableColumn[], table: DorisTable): void {
  const filled = new Set<string>();
  for (const { name } of columns) {
    if (filled.has(name)) throw invalidRequest(`Two columns would fill "${name}": Doris ignores letter case.`);
    filled.add(name);
  }
  if (filled.size === 0) throw invalidRequest(`The source has no column of ${table.name}.`);
  const missing = table.columns.find(({ name, isKey }) => isKey && !filled.has(name));
  if (missing && table.model === "Unique") {
    throw invalidRequest(`The source lacks "${missing.name}", a key of ${table.name}.`);
  }
}

function orderOf(fields: readonly Field[], options: Options): SequenceSource | undefined {
  const { "sequence-column": name, "sequence-value": value } = options;
  if (value !== undefined) {
    if (name !== undefined) throw invalidRequest("Give sequence-column or sequence-value, not both.");
    if (/^\d{1,19}$/.test(value) && BigInt(value) <= MAX_ORDER) return { value };
    throw invalidOption("sequence-value", value, `a whole number from 0 to ${MAX_ORDER}`);
  }
  const field = name === undefined ? fields.find((one) => one.name === COMMIT_TS) : resolveColumn(name, fields);
  if (field === undefined) return undefined;
  if (field.type.kind !== "int") throw invalidOption("sequence-column", field.name, "a column of integers");
  return { source: fields.indexOf(field) };
}
