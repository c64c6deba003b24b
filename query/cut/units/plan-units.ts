// Decides, from the top of the query down, what each table's units do beyond filtering, and how many rows they need.
import type { QueryScan } from "../contract.ts";
import type { Analysis } from "../scopes/analysis.ts";
import { lookUp, type Source } from "../scopes/binding.ts";
import { inputName } from "../table-names.ts";
import { select, table } from "../tree/build.ts";
import {
  argumentsOf,
  type Expression,
  type From,
  integerOf,
  isExpression,
  isJoin,
  isQuery,
  modifierOf,
  type Query,
  type Select,
} from "../tree/nodes.ts";
import { branchesOf, findAll, walk } from "../tree/walk.ts";
import { needsArgumentType } from "./aggregates.ts";
import { PARTS, SelectSplitter, type Split } from "./split-select.ts";

/** What the scan of one table does. */
export interface UnitPlan {
  /** It holds the use of the table, which is no longer in the rest of the query. */
  readonly query?: Select;
  /** The SELECT that `query` is the first half of. */
  readonly split?: Select;
  readonly work?: QueryScan["unitWork"];
  readonly top?: QueryScan["top"];
  readonly limit?: number;
  /** The rest of the query adds up the scan's counts itself. */
  readonly isCounted?: boolean;
  /** The scan's rows are the query's. */
  readonly isWhole?: boolean;
}

/** What the reader of a query wants of it. */
interface Demand {
  /** It looks at no more than this many of the first rows. */
  readonly rows?: number;
  /** It takes every column of every row. */
  readonly isTotal?: boolean;
}

export interface UnitPlanning {
  readonly analysis: Analysis;
  /** The uses that are their table's only one, each with whether it reads any column. */
  readonly soleUses: ReadonlyMap<Source, { readonly hasColumns: boolean }>;
  /** False leaves all SQL to the final step. */
  readonly maySplit: boolean;
  /** The types of a query's columns, as DuckDB spells them. */
  typesOf(query: Select): Promise<string[]>;
}

/** Rewrites each SELECT that it splits to read its units' results. */
export async function planUnits(tree: Query, planning: UnitPlanning): Promise<Map<Source, UnitPlan>> {
  const planner = new UnitPlanner(planning);
  if (!planner.planWhole(tree)) await planner.plan(tree, { isTotal: true });
  return planner.plans;
}

class UnitPlanner {
  readonly plans = new Map<Source, UnitPlan>();
  private readonly analysis: Analysis;

  constructor(private readonly planning: UnitPlanning) {
    this.analysis = planning.analysis;
  }

  /** Plans a query that needs no final step, if this is one. */
  planWhole(node: Query): boolean {
    if (node.type !== "SELECT_NODE" || !this.planning.maySplit) return false;
    const [modifier, another] = node.modifiers;
    const limit = modifier && rowsTaken(node);
    if (another || (modifier && (limit === undefined || offsetOf(node) !== 0))) return false;
    const use = this.rowWiseUse(node);
    if (!use || !this.planning.soleUses.get(use)?.hasColumns) return false;
    // An expression would be computed for the first rows of every unit, and might fail on one that is not wanted.
    if (modifier && !this.onlyPicksColumns(node)) return false;
    this.plans.set(use, { query: { ...node, modifiers: [] }, work: "rows", limit, isWhole: true });
    return true;
  }

  async plan(node: Query, demand: Demand): Promise<void> {
    const hasLimit = modifierOf(node, "LIMIT_MODIFIER") !== undefined;
    const rows = hasLimit ? rowsTaken(node, demand.rows) : demand.rows;
    const isTotal = demand.isTotal && !hasLimit;
    const isOrdered = modifierOf(node, "ORDER_MODIFIER") !== undefined;
    const demands = new Map<Query, Demand>();
    if (node.type === "SELECT_NODE") {
      await this.split(node, { rows, isTotal });
      const isDirect = rows !== undefined && !isOrdered && !node.where_clause && this.analysis.isOneToOne(node);
      const source = isDirect ? this.sourceOfFirstRows(node.from_table) : undefined;
      if (source && this.planning.soleUses.has(source)) this.plans.set(source, { limit: rows });
      if (source?.query && !source.cte) demands.set(source.query.node, { rows });
    } else if (node.type === "SET_OPERATION_NODE" && node.setop_type.startsWith("UNION")) {
      const isDirect = node.setop_all && !isOrdered;
      for (const branch of branchesOf(node)) demands.set(branch, { rows: isDirect ? rows : undefined, isTotal });
    }
    const inner: Query[] = [];
    walk(Object.values(node), (member) => {
      if (isQuery(member)) inner.push(member);
      return !isQuery(member);
    });
    for (const query of inner) await this.plan(query, demands.get(query) ?? {});
  }

  /** The source of which the first rows are enough for as many first rows of a FROM clause. */
  private sourceOfFirstRows(from: From): Source | undefined {
    if (from.sample) return undefined;
    if (!isJoin(from)) return this.analysis.binding.sources.get(from);
    return from.join_type === "LEFT" && from.ref_type === "REGULAR" ? this.sourceOfFirstRows(from.left) : undefined;
  }

  private async split(node: Select, { rows, isTotal }: Demand): Promise<void> {
    const { analysis, planning } = this;
    const use = planning.maySplit && !node.sample ? this.useUnder(node.from_table) : undefined;
    const where = node.where_clause && analysis.withoutAliases(node.where_clause);
    if (!use || where === undefined || !analysis.isPortable(where)) return;
    const splitter = new SelectSplitter(analysis, node, where);
    const input = inputName(use.table?.index ?? 0);

    if (!planning.soleUses.get(use)?.hasColumns) {
      const clauses = where === null && this.keepsEveryRow(node.from_table) ? splitter.count() : undefined;
      if (!clauses) return;
      Object.assign(node, clauses, { from_table: table(input, PARTS) });
      this.plans.set(use, { isCounted: true });
      return;
    }
    let split: Split | undefined;
    let work: UnitPlan["work"] = "rows";
    const distinct = modifierOf(node, "DISTINCT_MODIFIER");
    const isOrdered = modifierOf(node, "ORDER_MODIFIER") !== undefined;
    if (analysis.isGrouped(node)) {
      [split, work] = [splitter.aggregate(await this.argumentTypes(node)), "aggregate"];
    } else if (distinct && !distinct.distinct_on_targets?.length && !analysis.hasWindow(node)) {
      [split, work] = [splitter.distinct(), "distinct"];
    } else if (rows !== undefined && analysis.isOneToOne(node)) {
      if (isOrdered || where) [split, work] = [splitter.top(rows), isOrdered ? "top" : "rows"];
    } else if (isTotal && !node.qualify && !distinct) split = splitter.expressions();
    if (!split) return;
    Object.assign(node, split.final, { from_table: table(input, split.alias), where_clause: null });
    this.plans.set(use, { query: split.unit, split: node, work, top: split.top });
  }

  private async argumentTypes(node: Select): Promise<(aggregate: Expression | undefined) => string | undefined> {
    const { analysis } = this;
    const typed = new Map<string, Expression>();
    const clauses = [node.select_list, node.having, node.qualify, node.modifiers];
    walk(clauses, (inner) => {
      const aggregate =
        isExpression(inner) &&
        analysis.isAggregate(inner) &&
        needsArgumentType(inner) &&
        analysis.withoutAliases(inner);
      const [argument] = aggregate ? argumentsOf(aggregate) : [];
      if (aggregate && argument && analysis.isPortable(argument))
        typed.set(analysis.identityOf(aggregate), { ...argument, alias: "" });
      return !isQuery(inner);
    });
    const types = typed.size > 0 ? await this.planning.typesOf(select([...typed.values()], node.from_table)) : [];
    const byIdentity = new Map([...typed.keys()].map((identity, index) => [identity, types[index]]));
    return (aggregate) => aggregate && byIdentity.get(analysis.identityOf(aggregate));
  }

  /** The one table that a FROM clause reads, if the clause treats each of its rows by itself. */
  private useUnder(from: From): Source | undefined {
    if (from.sample) return undefined;
    if (isJoin(from)) {
      const isLateral =
        from.right.function !== undefined && !from.right.sample && /^(?:REGULAR|CROSS)$/.test(from.ref_type);
      const isPortable = this.analysis.isPortable([from.right.function?.arguments, from.condition]);
      return isLateral && isPortable && /^(?:INNER|LEFT)$/.test(from.join_type) ? this.useUnder(from.left) : undefined;
    }
    const source = this.analysis.binding.sources.get(from);
    if (source && this.planning.soleUses.has(source)) return source;
    const inner = from.subquery?.node;
    return inner?.type === "SELECT_NODE" && inner.modifiers.length === 0 ? this.rowWiseUse(inner) : undefined;
  }

  /** As `useUnder`, for a whole SELECT apart from its modifiers. */
  private rowWiseUse(node: Select): Source | undefined {
    const { analysis } = this;
    if (node.sample || node.qualify || node.cte_map.map.length > 0 || analysis.isGrouped(node)) return undefined;
    const items = node.select_list.filter((item) => !this.isOwnStar(item));
    const isPortable = analysis.isPortable(items, true) && analysis.isPortable(node.where_clause);
    return isPortable ? this.useUnder(node.from_table) : undefined;
  }

  /** A star that is left, such as `s.*` or `COLUMNS('a.*')`, with nothing in it that must wait for the final step. */
  private isOwnStar(item: Expression): boolean {
    const { analysis } = this;
    return (
      item.class === "STAR" &&
      !lookUp(analysis.binding.references, item).isOuter &&
      analysis.isPortable([item.expr, item.replace_list])
    );
  }

  private keepsEveryRow(from: From): boolean {
    const inner = from.subquery?.node;
    if (inner?.type !== "SELECT_NODE") return !isJoin(from);
    return !inner.where_clause && this.analysis.isOneToOne(inner) && this.keepsEveryRow(inner.from_table);
  }

  private onlyPicksColumns(node: Select): boolean {
    const selects = findAll(node, isQuery);
    return selects.every(
      (inner) =>
        inner.type === "SELECT_NODE" &&
        !inner.where_clause &&
        !isJoin(inner.from_table) &&
        inner.select_list.every((item) => item.class === "COLUMN_REF"),
    );
  }
}

function offsetOf(node: Query): number | undefined {
  const offset = modifierOf(node, "LIMIT_MODIFIER")?.offset;
  return offset ? integerOf(offset) : 0;
}

/** How many rows a query's LIMIT and OFFSET look at, when its reader wants at most `wanted`. Undefined if that is open. */
function rowsTaken(node: Query, wanted = Number.POSITIVE_INFINITY): number | undefined {
  const modifier = modifierOf(node, "LIMIT_MODIFIER");
  if (modifier?.limit_type !== "ROW_COUNT") return undefined;
  const limit = modifier.limit ? integerOf(modifier.limit) : Number.POSITIVE_INFINITY;
  const rows = Math.min(limit ?? Number.NaN, wanted) + (offsetOf(node) ?? Number.NaN);
  return Number.isSafeInteger(rows) && rows > 0 ? rows : undefined;
}
