// Admits a query and opens its tables, each once, so that its schema and its rows are of one version.
import { type OpenTable, openTable, type PlanningAccess } from "../../connectors/planning.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { ScanRequest, SqlRequest, SqlTable } from "../../shared/jobs/request.ts";
import { hasCode, invalidRequest, TrawlError } from "../../shared/runtime/errors.ts";
import { type Options, UnknownOption } from "../../shared/runtime/options.ts";
import { redactError } from "../../shared/runtime/redact.ts";
import { type AdmittedQuery, admitQuery } from "../cut/admit.ts";
import type { TableName } from "../cut/contract.ts";
import { type FindInCatalogs, scanRequestOf, TableFinder } from "./table-requests.ts";
import { threadEngine } from "./thread-engine.ts";

const SAID_IN_SQL = ["sources", "columns", "where", "limit", "auditLog", "splits", "seed", "shard"] as const;

/** Without the two functions, a query reaches anything and knows no catalog. `allow` bounds what is in no catalog. */
export interface QueryAccess extends PlanningAccess {
  readonly findInCatalogs?: FindInCatalogs;
  /** Replaces a catalog's name by what it stands for, and says what that one table may reach. */
  readonly bind?: (request: ScanRequest) => Omit<OpenTable, "table">;
}

export interface QueryTable extends OpenTable {
  readonly label: string;
  /** Those that the query can name. */
  readonly fields: readonly Field[];
}

export interface FollowedTable {
  readonly name: string;
  readonly source: ScanRequest;
}

export interface OpenQuery {
  readonly request: ScanRequest;
  readonly sql: SqlRequest;
  readonly query: AdmittedQuery;
  readonly tables: readonly QueryTable[];
}

export async function withOpenQuery<Result>(
  request: ScanRequest,
  access: QueryAccess,
  use: (opened: OpenQuery) => Promise<Result>,
): Promise<Result> {
  const sql = request.sql as SqlRequest;
  checkHasOnlySql(request.changes ? { ...request, auditLog: false } : request);
  const opener = new TableOpener(request, sql, access);
  try {
    const finder = new TableFinder(sql, access.findInCatalogs);
    // Two names for one source are one table, so that the query sees only one version of it.
    const identify = (name: TableName): string =>
      JSON.stringify(scanRequestOf(finder.find(name), request.options, sql));
    const query = await admitQuery(sql.text, threadEngine(), access.signal, identify);
    finder.checkOptionsAreUsed(query.tables);
    const opened = await opener.openAll(query.tables.map((name) => finder.find(name)));
    const tables = opened.map((table, i) => ({
      ...table,
      label: query.tables[i].label,
      fields: fieldsFor(sql.text, table),
    }));
    return await use({ request, sql, query, tables }).catch((error) => {
      throw withAdvice(error, tables);
    });
  } catch (error) {
    throw opener.optionSets.reduce(redactError, error);
  } finally {
    await opener.close();
  }
}

/** The one table of a follower's query: its name among the request's `tables`, and the request that reads it whole. */
export async function followedTable(request: ScanRequest, access: QueryAccess): Promise<FollowedTable> {
  const sql = request.sql as SqlRequest;
  checkHasOnlySql(request);
  const { tables, isExplain } = await admitQuery(sql.text, threadEngine(), access.signal);
  if (tables.length !== 1 || isExplain) throw invalidRequest("With --follow, a query is one SELECT from one table.");
  const finder = new TableFinder(sql, access.findInCatalogs);
  const source = scanRequestOf(finder.find(tables[0]), request.options, sql);
  finder.checkOptionsAreUsed(tables);
  return { name: tables[0].parts.join("."), source };
}

function withAdvice(error: unknown, tables: readonly QueryTable[]): unknown {
  if (!hasCode(error, "UNKNOWN_COLUMN")) return error;
  const advice = tables.flatMap(({ label, table }) =>
    table.adviceOnColumns ? `${label}: ${table.adviceOnColumns}` : [],
  );
  return new TrawlError(error.code, [error.message, ...advice].join("\n"));
}

function checkHasOnlySql(request: ScanRequest): void {
  const given = SAID_IN_SQL.find((name) => {
    const value = request[name];
    return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
  });
  if (given !== undefined)
    throw invalidRequest(`A request with a query cannot also have "${given}". Say it all in SQL.`);
}

/** A hidden column, such as `_ROW_ID`, must stay out of the `*` of a query that does not mention it. */
function fieldsFor(text: string, { table }: OpenTable): Field[] {
  const words = new Set(text.toLowerCase().split(/\W+/));
  return [...table.fields, ...(table.hiddenFields ?? []).filter(({ name }) => words.has(name.toLowerCase()))];
}

/** Gives each table those of the request's options that it knows. One that no table knows is an error. */
class TableOpener {
  /** Whatever has been given to a source, for hiding secrets. */
  readonly optionSets: Options[];
  private readonly opened: OpenTable[] = [];
  private readonly refusals: UnknownOption[] = [];

  constructor(
    private readonly request: ScanRequest,
    private readonly sql: SqlRequest,
    private readonly access: QueryAccess,
  ) {
    this.optionSets = [request.options];
  }

  async openAll(tables: readonly SqlTable[]): Promise<OpenTable[]> {
    const opening = tables.map((table) => this.open(table, this.request.options, tables.length));
    // All must have settled before any is closed.
    await Promise.allSettled(opening);
    return Promise.all(opening);
  }

  async close(): Promise<void> {
    await Promise.all(this.opened.map(({ table }) => table.close?.()));
  }

  private async open(found: SqlTable, shared: Options, tableCount: number): Promise<OpenTable> {
    const { bind = (request) => ({ request, allow: this.access.allow }), signal } = this.access;
    const { request, allow } = bind({ ...scanRequestOf(found, shared, this.sql), auditLog: this.request.auditLog });
    this.optionSets.push(request.options);
    try {
      const opened = { request, allow, table: await openTable(request, { allow, signal }) };
      this.opened.push(opened);
      return opened;
    } catch (error) {
      if (!(error instanceof UnknownOption) || !Object.hasOwn(shared, error.option)) throw error;
      this.refusals.push(error);
      if (this.refusals.filter(({ option }) => option === error.option).length === tableCount) throw error;
      const { [error.option]: _, ...others } = shared;
      return this.open(found, others, tableCount);
    }
  }
}
