// Makes the scan of one table, and points the query's uses of that table at what the scan gives.
import { type Field, field, INT64, sameType } from "../../shared/columns/types.ts";
import { quoteName } from "../columns/sql-type.ts";
import { type QueryScan, WINDOW_INPUT } from "./contract.ts";
import type { PushedFilters } from "./filters/push-filters.ts";
import { SCREENED } from "./filters/screens.ts";
import { combine } from "./filters/translate.ts";
import type { Binding, Source } from "./scopes/binding.ts";
import { inputName, rename } from "./table-names.ts";
import { allOf, column, select, subquery, table } from "./tree/build.ts";
import type { Dialect } from "./tree/dialect.ts";
import { type From, isQuery, type Query, type Select } from "./tree/nodes.ts";
import { findAll, overwrite } from "./tree/walk.ts";
import type { UnitPlan } from "./units/plan-units.ts";
import { COUNT_COLUMN } from "./units/split-select.ts";

export interface TableRead {
  readonly table: number;
  readonly fields: readonly Field[];
  /** The positions of the columns that any use reads, in rising order. */
  readonly positions: readonly number[];
  readonly uses: readonly Source[];
}

/** Lists the names that a use knows its columns by, unless they are the table's own. */
function nameColumns({ from, names = [] }: Source, { fields, positions }: TableRead): void {
  const isSame = positions.every((position) => names[position] === fields[position].name);
  from.column_name_alias = isSame ? [] : positions.map((position) => names[position]);
}

function replaceBy(from: From, query: Query): void {
  overwrite(from, { ...subquery(structuredClone(query), "", from.column_name_alias), sample: from.sample });
}

/** For uses whose rows cannot matter. Each becomes a table of the same types with no rows. */
export async function replaceByEmpty(read: TableRead, dialect: Dialect): Promise<void> {
  const fields = read.positions.map((position) => read.fields[position]);
  const types = fields.length > 0 ? (await dialect.describe("FROM t", [{ name: "t", fields }])).sqlTypes : [];
  const items = fields.map(({ name }, index) => `NULL::${types[index]} AS ${quoteName(name)}`);
  const empty = await dialect.parse(`SELECT ${items.join(", ") || "NULL AS trawl_row"} LIMIT 0`);
  for (const use of read.uses) {
    nameColumns(use, read);
    replaceBy(use.from, empty);
  }
}

/** A row for each row that was counted. The two steps keep any one list short. */
function countedRowsSql(input: string): string {
  const starts = `SELECT "${COUNT_COLUMN}" AS n, unnest(range(0, "${COUNT_COLUMN}", 1024)) AS start FROM ${input}`;
  return `SELECT unnest(range(least(n - start, 1024))) AS trawl_row FROM (${starts})`;
}

export async function makeScan(
  read: TableRead,
  pushed: ReadonlyMap<From, PushedFilters>,
  plan: UnitPlan,
  binding: Binding,
  dialect: Dialect,
): Promise<QueryScan & { sqlTypes?: string[] }> {
  const { uses, positions } = read;
  const input = inputName(read.table);
  const filters = uses.map(({ from }) => combine("AND", pushed.get(from)?.filters ?? []));
  const where = combine("OR", [...new Map(filters.map((filter) => [filter?.text, filter])).values()])?.text;
  const scanOf = (fields: readonly Field[]): QueryScan => ({
    table: read.table,
    input,
    columns: fields.map(({ name }) => name),
    ...(where !== undefined && { where }),
    ...(plan.limit !== undefined && { limit: plan.limit }),
    fields,
  });
  const columns = positions.map((position) => read.fields[position]);
  const picked = plan.isWhole && plan.query ? pickedColumns(plan.query, binding) : undefined;
  for (const use of uses) nameColumns(use, read);

  if (columns.length === 0) {
    const rows = plan.isCounted ? undefined : await dialect.parse(countedRowsSql(input));
    if (rows) for (const { from } of uses) replaceBy(from, rows);
    return { ...scanOf([]), fields: [field(COUNT_COLUMN, INT64, false)] };
  }
  const [use] = uses;
  const screened = uses.length === 1 && !plan.isWhole ? screenedWindow(use, read, pushed, plan) : undefined;
  const query = plan.query ?? screened;
  if (!query) return scanOf(columns);
  if (plan.query && screened) overwrite(use.from, subquery(screened));
  else if (plan.query) rename(use.from, WINDOW_INPUT);

  const unitSql = await dialect.print(query);
  const { fields, sqlTypes } = await dialect.describe(
    unitSql,
    [{ name: WINDOW_INPUT, fields: columns }],
    !plan.isWhole,
  );
  if (picked?.every(({ type }, index) => sameType(type, fields[index].type))) return { ...scanOf(picked), sqlTypes };
  const top = plan.top && { ...plan.top, ranksAll: plan.top.ranksAll && !screened };
  return { ...scanOf(columns), unitSql, unitWork: plan.work ?? "rows", ...(top && { top }), fields, sqlTypes };
}

/** The rows of a window that pass the screens of those conditions that the per-unit query does not have itself. */
function screenedWindow(
  { from, names = [] }: Source,
  { positions }: TableRead,
  pushed: ReadonlyMap<From, PushedFilters>,
  plan: UnitPlan,
): Select | undefined {
  const moved = new Set<Query | undefined>([plan.split, ...findAll(plan.query, isQuery)]);
  const screens = pushed.get(from)?.screens.filter(({ rowsOf }) => !rowsOf || !moved.has(rowsOf)) ?? [];
  if (screens.length === 0 || plan.limit !== undefined) return undefined;
  const items = positions.map((position) => column(SCREENED, names[position]));
  const where_clause = allOf(screens.map(({ test }) => test));
  return select(items, table(WINDOW_INPUT, SCREENED, from.column_name_alias), { where_clause });
}

/** The table's columns that a query gives, if it does nothing but pick each of them once. */
function pickedColumns(node: Select, binding: Binding): Field[] | undefined {
  const inner = node.from_table.subquery?.node;
  const available =
    inner?.type === "SELECT_NODE" ? pickedColumns(inner, binding) : binding.sources.get(node.from_table)?.table?.fields;
  if (!available || node.where_clause) return undefined;
  const picked = node.select_list.flatMap((item) => {
    const found = binding.references.get(item)?.column;
    return found?.path.length === 0 ? available[found.index] : [];
  });
  return new Set(picked).size === node.select_list.length ? picked : undefined;
}
