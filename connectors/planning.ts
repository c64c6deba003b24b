// Turns a request into a plan, the same way for every source and wherever it runs.
import { resolveColumn } from "../shared/columns/schema/resolve.ts";
import type { Field } from "../shared/columns/types.ts";
import type { PlanHints, PlanPage, ScanPlan } from "../shared/jobs/plan.ts";
import type { ChangeRules, ScanRequest } from "../shared/jobs/request.ts";
import type { ChangeWork, JobSpec } from "../shared/jobs/spec.ts";
import { bindWhere } from "../shared/predicate/bind.ts";
import { ALWAYS, type Predicate } from "../shared/predicate/predicate.ts";
import { columnsOf } from "../shared/predicate/rewrite.ts";
import type { TopRows } from "../shared/predicate/top-rows.ts";
import { invalidRequest, TrawlError } from "../shared/runtime/errors.ts";
import { redactError } from "../shared/runtime/redact.ts";
import type { Access } from "../shared/storage/open-storage.ts";
import { hasKinds, logFields } from "./change-rows.ts";
import { CONNECTORS, kindOf, loadSource } from "./registry.ts";
import type { Entry, Plan, Selection, Table, UnitPage } from "./source.ts";

const REPEATABLE_PARALLELISM = 16;

export type PlanningAccess = Omit<Access, "options">;

export function planScan(
  request: ScanRequest,
  bounds: PlanningAccess,
  parallelism: number,
  streams = 1,
  keyColumns: readonly string[] = [],
): Promise<ScanPlan> {
  const hints = hintsFor(request, parallelism, streams);
  return withTable(request, bounds, (table) =>
    (request.changes ? planChanges : planTable)(
      { table, request, allow: bounds.allow },
      chooseColumns(table, request.columns, keyColumns),
      hints,
    ),
  );
}

export function changeKeyOf({ changeKey, primaryKey }: Table<unknown, unknown>): readonly string[] {
  return changeKey ?? primaryKey ?? [];
}

/** A first copy without kinds is filtered as any scan is. */
async function planChanges(opened: OpenTable, chosen: readonly Field[], hints: PlanHints): Promise<ScanPlan> {
  const { table, request } = opened;
  const rules = request.changes as ChangeRules;
  const changeKey = changeKeyOf(table);
  const values = chosen.map(({ name }) => name).filter((name) => !changeKey.includes(name));
  const key = { changeKey, ...(table.deletesByKey && { lackedByDeletes: values }) };
  const known = [...table.fields, ...(table.hiddenFields ?? [])];
  const text = hasKinds(chosen) ? request.where : undefined;
  if (text === undefined && !rules.isLog) return { ...(await planTable(opened, chosen, hints)), key };
  const tested = columnsOf(bind(text, known));
  const read = [...chosen, ...known.filter((field) => tested.includes(field.name) && !chosen.includes(field))];
  const unfiltered = text === undefined ? opened : { ...opened, request: { ...request, where: undefined } };
  const plan = await planTable(unfiltered, read, hints);
  const unitSql: ChangeWork = {
    work: "changes",
    fields: rules.isLog ? logFields(chosen, rules) : chosen,
    where: text === undefined ? undefined : { text, fields: known },
    key: key.changeKey,
    isLog: rules.isLog,
    order: rules.order,
  };
  return { ...plan, spec: { ...plan.spec, v: 3, unitSql }, key };
}

export interface OpenTable extends Pick<PlanningAccess, "allow"> {
  readonly table: Table<unknown, unknown>;
  readonly request: ScanRequest;
}

/** `output` takes the place of the request's columns, and may be empty. */
export async function planTable(
  { table, request, allow }: OpenTable,
  output: readonly Field[],
  hints: PlanHints,
  top?: TopRows,
): Promise<ScanPlan & { bound?: string }> {
  const { options, where, limit, seed, shard } = request;
  const known = [...table.fields, ...(table.hiddenFields ?? [])];
  const predicate = bind(where, known);
  const tested = new Set(columnsOf(predicate));
  const fields = [...output, ...known.filter((field) => tested.has(field.name) && !output.includes(field))];
  const plan = await table.plan({ fields, predicate, limit: limitForPlanning(limit, hints), top }, hints);
  const spec: JobSpec = {
    v: 1,
    connector: sourceKindOf(request),
    connectorSpec: plan.spec,
    options,
    allow,
    readFields: fields,
    outputCount: output.length,
    where: where === undefined ? undefined : { text: where, fields: known },
    limit,
    ...((await loadSource(sourceKindOf(request))).hold && { needsHold: true }),
    ordered: seed === undefined ? undefined : true,
  };
  const page = pageOf(plan, hints);
  const warnings = [...page.warnings, ...(shard === undefined ? [] : shardWarnings(plan))];
  return {
    ...page,
    ...(limit === 0 && { units: [], rest: undefined }),
    spec,
    version: plan.version,
    isRepeatable: plan.repeatableWith !== undefined,
    ...(plan.bound !== undefined && { bound: plan.bound }),
    warnings,
  };
}

/** The `rest` of a `PlanPage`. */
interface Rest {
  readonly v: 1;
  readonly hints: PlanHints;
  readonly ofSource: unknown;
}

export async function* planScanRest(spec: JobSpec, rest: unknown, signal: AbortSignal): AsyncGenerator<PlanPage> {
  const { v, hints, ofSource } = rest as Rest;
  const { connector, connectorSpec, options, allow, limit } = spec;
  const source = await loadSource(connector);
  if (v !== 1 || source.planRest === undefined) throw new TrawlError("UNSUPPORTED", "A newer trawl began this plan.");
  const selection = { ...selectionOf(spec), limit: limitForPlanning(limit, hints) };
  const task = { spec: connectorSpec, selection, hints, rest: ofSource };
  try {
    for await (const page of source.planRest(task, { options, allow, signal })) yield pageOf(page, hints);
  } catch (error) {
    throw redactError(error, options);
  }
}

function pageOf({ units, counts = {}, warnings = [], rest }: UnitPage<unknown>, hints: PlanHints): PlanPage {
  return {
    units,
    counts,
    warnings,
    rest: rest === undefined ? undefined : ({ v: 1, hints, ofSource: rest } satisfies Rest),
  };
}

/** Shards and shuffles must come out the same on any machine, so their units do not follow its number of slots. */
export function hintsFor({ seed, shard }: ScanRequest, parallelism: number, wished: number): PlanHints {
  if (seed === undefined && shard === undefined) return wished > 1 ? { parallelism, streams: wished } : { parallelism };
  const streams = shard?.count ?? wished;
  return { parallelism: Math.max(streams, REPEATABLE_PARALLELISM), streams };
}

/** A limit counts the rows of one shard, or the first after a shuffle, so it must leave no unit out of their plan. */
function limitForPlanning(limit: number | undefined, { streams }: PlanHints): number | undefined {
  return streams === undefined ? limit : undefined;
}

function shardWarnings({ repeatableWith, version }: Plan<unknown, unknown>): string[] {
  if (repeatableWith === undefined) {
    const advice = 'Submit one job with "streams" to a cluster, and give each reader a stream.';
    throw new TrawlError(
      "UNSUPPORTED",
      `This source is cut anew for each scan, so its shards could overlap. ${advice}`,
    );
  }
  const pins = Object.entries(repeatableWith).map(([name, value]) => `-o ${name}=${value}`);
  if (pins.length === 0) return [];
  return [
    `This is a shard of ${version}. If the source may change before the others start, give all ${pins.join(" ")}.`,
  ];
}

/** The `Selection` that planning used, rebuilt on a worker. */
export function selectionOf({ readFields, where, limit }: JobSpec): Selection {
  return { fields: readFields, predicate: bind(where?.text, where?.fields ?? []), limit };
}

export async function scanSchema(request: ScanRequest, bounds: PlanningAccess): Promise<Field[]> {
  return (await schemaWithFacts(request, bounds)).fields;
}

export function schemaWithFacts(request: ScanRequest, bounds: PlanningAccess): Promise<SchemaWithFacts> {
  return withTable(request, bounds, async (table) => ({
    fields: chooseColumns(table, request.columns),
    facts: table.facts ?? [],
  }));
}

/** What `trawl schema` prints. */
export interface SchemaWithFacts {
  readonly fields: Field[];
  readonly facts: readonly string[];
}

export type TableOutline = Pick<Table<unknown, unknown>, "fields" | "primaryKey">;

export function outlineTable(request: ScanRequest, bounds: PlanningAccess): Promise<TableOutline> {
  return withTable(request, bounds, async ({ fields, primaryKey }) => ({ fields, primaryKey }));
}

export async function listSource(
  request: ScanRequest,
  bounds: PlanningAccess,
  isWanted?: (table: string) => boolean,
): Promise<Entry[]> {
  const source = await loadSource(sourceKindOf(request));
  return source.list(request.sources[0], { ...bounds, options: request.options }, isWanted).catch((error) => {
    throw redactError(error, request.options);
  });
}

function bind(where: string | undefined, fields: readonly Field[]): Predicate {
  return where === undefined ? ALWAYS : bindWhere(where, fields);
}

function chooseColumns(
  table: Table<unknown, unknown>,
  names: readonly string[],
  keyColumns: readonly string[] = [],
): Field[] {
  const hiddenKey = table.hiddenFields?.filter(({ name }) => keyColumns.includes(name)) ?? [];
  if (names.length === 0) return [...hiddenKey, ...table.fields];
  const known = [...table.fields, ...(table.hiddenFields ?? [])];
  const chosen = new Set<Field>();
  for (const name of names) {
    const field = resolveColumn(name, known);
    if (chosen.has(field)) throw new TrawlError("INVALID_REQUEST", `Column "${name}" is asked for twice.`);
    chosen.add(field);
  }
  return [...chosen];
}

function sourceKindOf(request: ScanRequest): string {
  const { sources } = request;
  if (request.sql !== undefined)
    throw invalidRequest("This call takes no query. To see a query's plan, put EXPLAIN before it.");
  if (sources.length === 0 || sources.includes("")) throw invalidRequest("The request names no source.");
  if (sources[0].startsWith("catalog:"))
    throw invalidRequest("Catalogs are a coordinator's. Name one with --coordinator.");
  if (sources.length > 1 && sources.some((source) => kindOf(source) !== "files")) {
    throw invalidRequest("Only files can be scanned from several sources at once. Scan each table by itself.");
  }
  const kind = kindOf(sources[0]);
  for (const [owner, { members = {} }] of CONNECTORS) {
    for (const [name, refusal] of Object.entries(members)) {
      const value = request[name as keyof ScanRequest];
      if (owner !== kind && (Array.isArray(value) ? value.length > 0 : value)) throw invalidRequest(refusal);
    }
  }
  return kind;
}

/** The caller closes the table, and hides the options' secrets in errors. */
export async function openTable(request: ScanRequest, bounds: PlanningAccess): Promise<Table<unknown, unknown>> {
  return (await loadSource(sourceKindOf(request))).open(request, { ...bounds, options: request.options });
}

async function withTable<Result>(
  request: ScanRequest,
  bounds: PlanningAccess,
  use: (table: Table<unknown, unknown>) => Promise<Result>,
): Promise<Result> {
  let table: Table<unknown, unknown> | undefined;
  try {
    table = await openTable(request, bounds);
    return await use(table);
  } catch (error) {
    throw redactError(error, request.options);
  } finally {
    await table?.close?.();
  }
}
