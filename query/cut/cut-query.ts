// The second half of cutting a query: given its tables' fields, what each scan does and what is left for the final step.
import { type Field, namesOf } from "../../shared/columns/types.ts";
import { cached } from "../../shared/runtime/cached.ts";
import { hasCode } from "../../shared/runtime/errors.ts";
import { type Description, type FunctionFacts, type SqlEngine, SqlError, type Table } from "../engine/engine.ts";
import type { AdmittedQuery } from "./admit.ts";
import { addChangeColumns, carryChanges } from "./changes.ts";
import type { CutOptions, CutQuery, QueryScan } from "./contract.ts";
import { shieldFieldCasts } from "./field-casts.ts";
import { Constants } from "./filters/constants.ts";
import { foldConstants } from "./filters/fold-constants.ts";
import { pushFilters } from "./filters/push-filters.ts";
import { bindParameters, fixClock } from "./fixed-values.ts";
import { bindingError } from "./messages.ts";
import { pruneColumns } from "./prune-columns.ts";
import { makeScan, replaceByEmpty, type TableRead } from "./scans.ts";
import { Analysis } from "./scopes/analysis.ts";
import { bind } from "./scopes/bind.ts";
import type { Source } from "./scopes/binding.ts";
import { inlineCtes } from "./scopes/inline-ctes.ts";
import { neededUses } from "./scopes/needed.ts";
import { inputName } from "./table-names.ts";
import { Dialect } from "./tree/dialect.ts";
import { functionName, isExpression, modifierOf, type Query } from "./tree/nodes.ts";
import { findAll, walk } from "./tree/walk.ts";
import { planUnits } from "./units/plan-units.ts";

type Tables = CutOptions["tables"];

/** A query that DuckDB accepts as it stands, with no parameter or clock left in it. */
interface Prepared {
  readonly tree: Query;
  readonly tables: Tables;
  readonly functions: ReadonlyMap<string, FunctionFacts>;
  readonly sqlTypes: readonly string[];
  readonly dialect: Dialect;
}

type Work = Pick<CutQuery, "scans" | "finalSql">;

/** The result's columns and the parameters' types, for a statement that is prepared before it has values. */
export async function describeQuery(
  query: AdmittedQuery,
  tables: Tables,
  engine: SqlEngine,
  signal?: AbortSignal,
): Promise<Description> {
  const dialect = new Dialect(engine, signal);
  return describe(query, await dialect.print(query.tree), tables, dialect);
}

/** The result has exactly the columns, types and rows of the query as it was written. */
export async function cutQuery(
  query: AdmittedQuery,
  options: CutOptions,
  engine: SqlEngine,
  signal?: AbortSignal,
): Promise<CutQuery> {
  const { tables, parameters = [], nowMs, changes } = options;
  const dialect = new Dialect(engine, signal);
  const tree = structuredClone(query.tree);
  if (changes !== undefined) addChangeColumns(tree, tables[0], changes);
  bindParameters(tree, query.parameters, parameters);
  const unfixedClock = fixClock(tree, bind(tree, tables), nowMs);
  const sql = await dialect.print(tree);
  const { fields, sqlTypes } = await describe(query, sql, tables, dialect);

  const names = new Set(
    findAll(tree, isExpression)
      .map(functionName)
      .filter((name) => name !== ""),
  );
  const functions = await engine.functions([...names.add("count_star")], signal);
  if (changes !== undefined) {
    inlineCtes(tree, bind(tree, tables));
    const key = carryChanges(tree, new Analysis(bind(tree, tables), functions), changes);
    // The rewritten tree holds some nodes several times, and cutting changes nodes where they stand.
    const rewritten = { ...query, tree: JSON.parse(JSON.stringify(tree)), parameters: [] };
    return { ...(await cutQuery(rewritten, { tables, nowMs }, engine, signal)), key };
  }
  const prepared = { tree, tables, functions, sqlTypes, dialect };
  const volatile = unfixedClock ?? volatilePart(tree, functions);
  const uncut = (): Work => ({
    scans: tables.map((all, table) => ({ table, input: inputName(table), columns: namesOf(all), fields: all })),
    finalSql: sql,
  });
  // A collation is lost between the two halves of a query.
  const maySplit = !findAll(tree, isExpression).some((node) => node.class === "COLLATE");
  let work: Work | undefined;
  if (tables.length > 0 && maySplit) work = await tryToCut(prepared, true);
  if (tables.length > 0) work ??= await tryToCut(prepared, false);
  return { fields, ...(work ?? uncut()), isOrdered: isOrdered(tree), ...(volatile !== undefined && { volatile }) };
}

function inputsOf(tables: Tables): Table[] {
  return tables.map((fields, index) => ({ name: inputName(index), fields }));
}

function describe(query: AdmittedQuery, sql: string, tables: Tables, dialect: Dialect): Promise<Description> {
  const namesIn = (fields: readonly Field[]): string[] =>
    fields.flatMap(({ name, type }) => [name, ...(type.kind === "struct" ? namesIn(type.fields) : [])]);
  return dialect.describe(sql, inputsOf(tables)).catch((thrown) => {
    throw bindingError(query.text, query.tree, tables.flatMap(namesIn), thrown);
  });
}

/** Undefined if DuckDB refuses a rewritten part, or gives the result other types. A plainer cut is then tried. */
async function tryToCut(prepared: Prepared, maySplit: boolean): Promise<Work | undefined> {
  try {
    const { sqlTypes, ...work } = await cut(prepared, maySplit);
    return JSON.stringify(sqlTypes) === JSON.stringify(prepared.sqlTypes) ? work : undefined;
  } catch (thrown) {
    // A rewritten part may read a column that DuckDB cannot hold and that the query itself does not use.
    if (thrown instanceof SqlError || hasCode(thrown, "UNSUPPORTED")) return undefined;
    throw thrown;
  }
}

async function cut(
  { tables, functions, dialect, ...prepared }: Prepared,
  maySplit: boolean,
): Promise<Work & { sqlTypes?: string[] }> {
  const tree = structuredClone(prepared.tree);
  const analyze = (): Analysis => new Analysis(bind(tree, tables), functions);
  const written = bind(tree, tables);
  shieldFieldCasts(tree, written);
  inlineCtes(tree, written);

  const constants = new Constants(dialect);
  const whole = analyze();
  await foldConstants(tree, whole, constants);
  const pushed = await pushFilters(tree, whole, constants);
  if (!maySplit) for (const reached of pushed.values()) reached.screens = [];
  const columns = pruneColumns(tree, whole);

  const analysis = analyze();
  const { binding } = analysis;
  const needed = neededUses(tree, binding);
  const readOf = (table: number, uses: Source[]): TableRead => {
    const positions = [...new Set(uses.flatMap(({ from }) => columns.get(from) ?? []))].sort((a, b) => a - b);
    return { table, fields: tables[table], positions, uses };
  };
  const reads = [...needed].map(([table, uses]) => readOf(table, uses)).sort((a, b) => a.table - b.table);
  const plans = await planUnits(tree, {
    analysis,
    soleUses: new Map(
      reads.flatMap(({ uses, positions }) =>
        uses.length === 1 ? [[uses[0], { hasColumns: positions.length > 0 }]] : [],
      ),
    ),
    maySplit,
    typesOf: async (query) => (await dialect.describe(await dialect.print(query), inputsOf(tables))).sqlTypes,
  });

  const unneeded = new Map<number, Source[]>();
  for (const source of binding.sources.values()) {
    const index = source.table?.index;
    if (index !== undefined && !needed.get(index)?.includes(source)) cached(unneeded, index, () => []).push(source);
  }
  for (const [table, uses] of unneeded) await replaceByEmpty(readOf(table, uses), dialect);

  const scans: QueryScan[] = [];
  for (const read of reads) {
    const plan = plans.get(read.uses[0]) ?? {};
    const { sqlTypes, ...scan } = await makeScan(read, pushed, plan, binding, dialect);
    if (plan.isWhole) return { scans: [scan], sqlTypes };
    scans.push(scan);
  }
  const finalSql = await dialect.print(tree);
  const { sqlTypes } = await dialect.describe(
    finalSql,
    scans.map(({ input, fields }) => ({ name: input, fields })),
  );
  return { scans, finalSql, sqlTypes };
}

/** A SELECT keeps the order of a subquery or CTE that it reads alone. */
function isOrdered(tree: Query): boolean {
  const ctes = new Map<string | undefined, Query>();
  for (let node: Query | undefined = tree; node; ) {
    if (modifierOf(node, "ORDER_MODIFIER")) return true;
    for (const { key, value } of node.cte_map.map) ctes.set(key, value.query_node);
    if (node.type !== "SELECT_NODE") return false;
    node = node.from_table.subquery?.node ?? ctes.get(node.from_table.table_name);
  }
  return false;
}

/** These are volatile to DuckDB only so that it does not compute them early. */
const RAISING = ["error", "assert_true", "json_group_object"];

function volatilePart(tree: Query, functions: ReadonlyMap<string, FunctionFacts>): string | undefined {
  let found: string | undefined;
  walk(tree, (node) => {
    if ("sample" in node && node.sample) found ??= "sampling";
    const name = isExpression(node) ? functionName(node) : "";
    const { stability = "consistent" } = functions.get(name) ?? {};
    if (stability !== "consistent" && !RAISING.includes(name)) found ??= `${name}()`;
  });
  return found;
}
