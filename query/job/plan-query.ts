// Turns a query into the plan of one job, the same way wherever it runs.
import { checkOrderIsFree, hasKinds } from "../../connectors/change-rows.ts";
import { type LoadOrder, planLoad } from "../../connectors/loading.ts";
import { changeKeyOf, hintsFor, planTable } from "../../connectors/planning.ts";
import { type Field, field, UTF8 } from "../../shared/columns/types.ts";
import type { LoadPlan, ScanPlan } from "../../shared/jobs/plan.ts";
import type { ChangeRules, LoadRequest, ScanRequest } from "../../shared/jobs/request.ts";
import type { UnitSql } from "../../shared/jobs/spec.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import type { ChangeOptions, CutQuery, QueryScan } from "../cut/contract.ts";
import { cutQuery, describeQuery } from "../cut/cut-query.ts";
import { explainQuery } from "../cut/explain.ts";
import { type Description, ENGINE_VERSION } from "../engine/engine.ts";
import { withoutCountedUnits } from "./counted-units.ts";
import { finalPlan } from "./final-plan.ts";
import { type OpenQuery, type QueryAccess, type QueryTable, withOpenQuery } from "./open-query.ts";
import { parametersOf } from "./parameters.ts";
import { threadEngine } from "./thread-engine.ts";

const EXPLAIN_FIELDS = [field("plan", UTF8)];

export type QueryDescription = Pick<Description, "fields" | "parameters">;

export function planQuery(
  request: ScanRequest,
  access: QueryAccess,
  parallelism: number,
  streams = 1,
): Promise<ScanPlan> {
  return withOpenQuery(request, access, async (opened) =>
    planCut(opened, await cut(opened, access.signal), access, parallelism, streams),
  );
}

export function planQueryLoad(request: LoadRequest, access: QueryAccess, order: LoadOrder): Promise<LoadPlan> {
  return withOpenQuery(request.scan, access, async (opened) => {
    if (opened.query.isExplain) throw invalidRequest("A load cannot take EXPLAIN. To see the plan, use trawl sql.");
    const parts = await cut(opened, access.signal);
    if (parts.volatile !== undefined) {
      const why = "a part that is written again after a failure must get the same rows";
      throw invalidRequest(
        `A load cannot use ${parts.volatile}, because ${why}. Derive the value from columns, as with hash().`,
      );
    }
    const sources = opened.tables.flatMap((table) => table.request.sources);
    const scan = { ...request.scan, sources, sql: { ...opened.sql, text: opened.query.redacted } };
    return planLoad({ ...request, scan }, access, order, () => planCut(opened, parts, access, order.parallelism, 1));
  });
}

/** Reads no row. It uses the parameters' values if the request has any, since the result's types may depend on them. */
export function describeRequest(request: ScanRequest, access: QueryAccess): Promise<QueryDescription> {
  return withOpenQuery(request, access, async (opened) => {
    const { fields, parameters } = await describe(opened, access.signal);
    return { fields: opened.query.isExplain ? EXPLAIN_FIELDS : withDistinctNames(fields), parameters };
  });
}

async function describe(opened: OpenQuery, signal: AbortSignal): Promise<QueryDescription> {
  const { sql, query, tables } = opened;
  if (sql.parameters.length === 0)
    return describeQuery(
      query,
      tables.map(({ fields }) => fields),
      threadEngine(),
      signal,
    );
  const parameters = parametersOf(sql, query.parameters).map(({ type }, i) => ({ name: query.parameters[i], type }));
  return { fields: [...(await cut(opened, signal)).fields], parameters };
}

async function cut({ request, sql, query, tables }: OpenQuery, signal: AbortSignal): Promise<CutQuery> {
  if (request.changes && tables.length !== 1) throw invalidRequest("A query over changes reads one table.");
  const changes = request.changes && changeOptionsOf(tables[0], request.changes);
  const options = {
    tables: tables.map(({ fields }) => fields),
    parameters: parametersOf(sql, query.parameters),
    nowMs: Date.now(),
    changes,
  };
  const parts = await cutQuery(query, options, threadEngine(), signal);
  if (changes === undefined || changes.isLog || parts.key !== undefined) return parts;
  const key = changes.key.join(", ");
  throw invalidRequest(`The query must select the source's key (${key}), since a delete holds nothing else.`);
}

function changeOptionsOf({ table, fields }: QueryTable, rules: ChangeRules): ChangeOptions {
  checkOrderIsFree(fields, rules);
  return { ...rules, key: changeKeyOf(table), hasKinds: hasKinds(fields), deletesByKey: table.deletesByKey };
}

async function planCut(
  { request, query, tables }: OpenQuery,
  parts: CutQuery,
  { allow }: QueryAccess,
  parallelism: number,
  streams: number,
): Promise<ScanPlan> {
  const { scans, finalSql } = parts;
  const fields = withDistinctNames(parts.fields);
  const result = finalSql === undefined ? fields : undefined;
  const planning = scans.map((scan) => planQueryScan(tables[scan.table], scan, result, parallelism, streams));
  // A table must not be closed while it is being planned.
  await Promise.allSettled(planning);
  const plans = await Promise.all(planning);
  if (query.isExplain) {
    const lines = explainQuery(query, parts, plans.map(linesOf)).map((line) => `'${line.replaceAll("'", "''")}'`);
    const text = `SELECT unnest([${lines.join(", ")}])`;
    return { ...finalPlan(text, EXPLAIN_FIELDS, [], { allow }), query: query.redacted };
  }
  if (finalSql === undefined) return { ...plans[0], query: query.redacted, key: parts.key };
  const inputs = scans.map(({ input, table, unitWork }, i) => ({
    input,
    label: tables[table].label,
    isReadWhole: unitWork === "aggregate" || unitWork === "top",
    plan: plans[i],
  }));
  return {
    ...finalPlan(finalSql, fields, inputs, { allow, patienceMs: request.patienceMs }),
    query: query.redacted,
    key: parts.key,
  };
}

/** `result` is given if the scan's rows go straight to the user. Only then can there be several streams. */
async function planQueryScan(
  table: QueryTable,
  scan: QueryScan,
  result: readonly Field[] | undefined,
  parallelism: number,
  streams: number,
): Promise<ScanPlan> {
  const { where, limit } = scan;
  const request = { ...table.request, where, limit };
  const output = scan.columns.map((column) => table.fields.find(({ name }) => name === column) as Field);
  const hints = hintsFor(request, parallelism, result !== undefined && limit === undefined ? streams : 1);
  const { bound, ...plan } = await planTable(
    { ...table, request },
    output,
    hints,
    scan.top?.ranksAll ? scan.top : undefined,
  );
  const spec = { ...plan.spec, v: 2, unitSql: unitSqlOf(scan, result, bound) } as const;
  return { ...plan, ...withoutCountedUnits(spec, plan), spec };
}

function unitSqlOf(scan: QueryScan, result?: readonly Field[], bound?: string): UnitSql {
  const fields = result ?? scan.fields;
  if (scan.columns.length === 0) return { work: "count", fields };
  if (scan.unitSql === undefined) return { work: "copy", fields };
  const work = (scan.unitWork ?? "rows") === "rows" ? "rows" : "reduce";
  const top = scan.top && { ...scan.top, bound };
  return { work, fields, text: scan.unitSql, engine: ENGINE_VERSION, isPartial: result === undefined, top };
}

function linesOf({ version, units, counts, rest, warnings }: ScanPlan): string[] {
  return [
    `version: ${version}`,
    `units: ${units.length}${rest === undefined ? "" : " so far; the rest is planned while these are read"}`,
    ...Object.entries(counts).map(([name, count]) => `${name}: ${count}`),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}

/** A second `id` becomes `id_1`, as in a subquery of DuckDB's. JSON, Parquet and tables cannot hold a name twice. */
function withDistinctNames(fields: readonly Field[]): Field[] {
  const taken = new Set(fields.map(({ name }) => name.toLowerCase()));
  const seen = new Set<string>();
  return fields.map((column) => {
    let { name } = column;
    if (seen.has(name.toLowerCase())) for (let n = 1; taken.has(name.toLowerCase()); n++) name = `${column.name}_${n}`;
    for (const names of [taken, seen]) names.add(name.toLowerCase());
    return { ...column, name };
  });
}
