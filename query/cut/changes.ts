// Rewrites a query over a table into one over its changes. Each SELECT passes on the kind and the order of a change, its
// WHERE turns an update that fails into a delete, and of a retraction it computes only what depends on the key alone.
import { COMMIT_TS, ROW_KIND } from "../../connectors/changes.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { ChangeKey } from "../../shared/jobs/plan.ts";
import type { ChangeRules } from "../../shared/jobs/request.ts";
import { invalidRequest, type TrawlError } from "../../shared/runtime/errors.ts";
import type { ChangeOptions } from "./contract.ts";
import type { Analysis } from "./scopes/analysis.ts";
import { lookUp, type Source } from "./scopes/binding.ts";
import { tableIndexOf } from "./table-names.ts";
import { allOf, call, cast, choose, column, literal, named, operator, select, star, subquery } from "./tree/build.ts";
import { type Expression, fold, isFrom, type Query, type Select } from "./tree/nodes.ts";
import { conjunctsOf, findAll, isOneColumn, overwrite } from "./tree/walk.ts";

/** What one column of a SELECT is made of. */
interface Lineage {
  /** The table's columns that it reads. Undefined if that is not certain. */
  readonly reads?: readonly string[];
  /** It is one of them, unchanged. */
  readonly isPlain: boolean;
}

/** What a SELECT reads or gives, with the expressions for a change's kind and order. */
interface Level {
  readonly columns: readonly Lineage[];
  readonly kind: Expression;
  readonly order: Expression;
}

const UNKNOWN: Lineage = { isPlain: false };

/** Lets a query name the kind and the order also where the rows lack them, as in a first copy. */
export function addChangeColumns(tree: Query, fields: readonly Field[], rules: ChangeRules): void {
  const missing = [named(literal("STRING", "+I"), ROW_KIND), named(orderOf(rules), COMMIT_TS)].filter(
    ({ alias }) => !fields.some(({ name }) => name === alias),
  );
  if (missing.length === 0) return;
  for (const from of findAll(tree, isFrom).filter((item) => tableIndexOf(item) !== undefined)) {
    const whole = select([...missing, star()], { ...from, sample: null, column_name_alias: [] });
    overwrite(from, { ...subquery(whole, "", from.column_name_alias), sample: from.sample });
  }
}

/** The tree's CTEs must have been inlined. Gives the key of the result's rows, if the result has it. */
export function carryChanges(tree: Query, analysis: Analysis, options: ChangeOptions): ChangeKey | undefined {
  const rewriter = new ChangeRewriter(analysis, options);
  const { columns, kind, order } = rewriter.rewrite(tree);
  const top = tree as Select;
  const items = top.select_list.slice(0, columns.length);
  const names = items.map((item) => rewriter.nameOf(item));
  const isSystem = (at: number): boolean => {
    if (![ROW_KIND, COMMIT_TS].includes(fold(names[at]))) return false;
    if (items[at].class === "COLUMN_REF" && fold(items[at].column_names?.at(-1) ?? "") === fold(names[at])) return true;
    throw invalidRequest(`With --follow, trawl fills the column ${names[at]} itself. Give yours another name.`);
  };
  const own = items.flatMap((_, at) => (isSystem(at) ? [] : at));
  const hasOrder = options.isLog || options.order === undefined;
  const [kindName, orderName] = [kind, order].map(({ alias }) => alias);
  const kept = [kind, order, ...own.map((at) => items[at])];
  const inner = subquery({ ...top, select_list: kept }, "trawl_changes");
  const system = [
    ...(options.isLog || options.hasKinds ? [named(column(kindName), ROW_KIND)] : []),
    ...(hasOrder ? [named(column(orderName), COMMIT_TS)] : []),
  ];
  Object.assign(top, select([...system, { ...star(), exclude_list: [kindName, orderName] }], inner));
  const outputs = own.map((at) => ({ ...columns[at], name: names[at] }));
  const key = keyOf(outputs, options.key);
  const lackedByDeletes = outputs
    .filter((output) => !isInEveryChange(output, options.key) && (options.deletesByKey || !output.isPlain))
    .map(({ name }) => name);
  return key && { ...key, ...(lackedByDeletes.length > 0 && { lackedByDeletes }) };
}

function isInEveryChange({ reads }: Lineage, key: readonly string[]): boolean {
  return reads?.every((name) => name === ROW_KIND || name === COMMIT_TS || key.includes(name)) ?? false;
}

class ChangeRewriter {
  private depth = 0;

  constructor(
    private readonly analysis: Analysis,
    private readonly options: ChangeOptions,
  ) {}

  nameOf(item: Expression): string {
    const found = this.analysis.binding.references.get(item)?.column;
    const spelled = found?.path.length === 0 ? found.source.names?.[found.index] : item.column_names?.at(-1);
    return item.alias || (spelled ?? "");
  }

  /** Appends the kind and the order to the select list. The level that it gives holds those two items. */
  rewrite(node: Query): Level {
    const { analysis } = this;
    if (node.type !== "SELECT_NODE") throw notPerRow("a UNION, INTERSECT or EXCEPT");
    checkPerRow(node, analysis);
    const source = lookUp(analysis.binding.sources, node.from_table);
    const input = this.inputOf(source);
    const where = node.where_clause && analysis.withoutAliases(node.where_clause);
    if (where === undefined) throw notPerRow("a WHERE in which a name may be either a column or an alias");
    const lineageOf = (value: Expression): Lineage => this.lineageOf(value, input);
    const onlyChooses = (condition: Expression): boolean => {
      const lineage = lineageOf(condition);
      return lineage.reads?.includes(ROW_KIND) || this.survivesRetraction(lineage);
    };
    const conditions = conjunctsOf(where);
    const test = allOf(conditions.filter((condition) => !onlyChooses(condition)));
    const number = ++this.depth;
    const newKind = test === null ? input.kind : kindAfter(test, input.kind);
    const kind = named(newKind, `trawl_kind_${number}`);
    const isLive = begins(newKind, "+");
    const isKept = test === null ? [] : [operator("IS_NOT_NULL", newKind)];
    const columns = node.select_list.map(lineageOf);
    // A retraction has not passed the filter, so a log must not show its values.
    const hides = test !== null && this.options.isLog && this.options.key.length > 0;
    const items = node.select_list.map((item, at) => {
      const isSafe = (item.class === "COLUMN_REF" && !hides) || this.survivesRetraction(columns[at]);
      return isSafe || !isOneColumn(item) ? item : named(choose([[isLive, named(item, "")]]), this.nameOf(item));
    });
    const order = named(input.order, `trawl_order_${number}`);
    node.select_list = [...items, kind, order];
    node.where_clause = allOf([...conditions.filter(onlyChooses), ...isKept]);
    return { columns, kind, order };
  }

  private inputOf({ from, table, names = [] }: Source): Level {
    if (table === undefined) {
      const { columns, kind, order } = this.rewrite((from.subquery as { node: Query }).node);
      return { columns, kind: column(from.alias, kind.alias), order: column(from.alias, order.alias) };
    }
    const stored = (name: string): Expression | undefined => {
      const at = table.fields.findIndex((field) => field.name === name);
      return at < 0 ? undefined : column(from.alias, names[at]);
    };
    return {
      columns: table.fields.map(({ name }) => ({ reads: [name], isPlain: true })),
      kind: stored(ROW_KIND) ?? literal("STRING", "+I"),
      order: stored(COMMIT_TS) ?? orderOf(this.options),
    };
  }

  private lineageOf(written: Expression, input: Level): Lineage {
    const value = isOneColumn(written) ? this.analysis.withoutAliases(written) : undefined;
    if (value === undefined) return UNKNOWN;
    const parts = this.analysis
      .readsOf(value)
      .map(({ index }) => (index === undefined ? UNKNOWN : input.columns[index]));
    if (parts.some(({ reads }) => reads === undefined)) return UNKNOWN;
    const isPlain = this.analysis.binding.references.get(value)?.column?.path.length === 0 && parts[0].isPlain;
    return { reads: parts.flatMap(({ reads = [] }) => reads), isPlain };
  }

  /** Whether a retraction holds all that it reads, if there can be one. */
  private survivesRetraction(lineage: Lineage): boolean {
    return !this.options.hasKinds || isInEveryChange(lineage, this.options.key);
  }
}

function checkPerRow(node: Select, analysis: Analysis): void {
  const { from_table: from, select_list: items } = node;
  if (node.cte_map.map.length > 0) throw notPerRow("a CTE that is recursive, materialized or read twice");
  if (from.subquery === undefined && tableIndexOf(from) === undefined) throw notPerRow("a join or a table function");
  if (node.modifiers.length > 0) throw notPerRow("ORDER BY, LIMIT or DISTINCT");
  if (from.sample || !analysis.isOneToOne(node)) throw notPerRow("an aggregate, a window, unnest or a sample");
  if (!analysis.isPortable([items.filter(isOneColumn), node.where_clause]))
    throw notPerRow("a subquery in an expression, or a function such as random()");
}

function notPerRow(what: string): TrawlError {
  return invalidRequest(`With --follow, a query must turn each row into at most one row, and this one has ${what}.`);
}

function orderOf({ order = "0" }: ChangeRules): Expression {
  return cast(literal("STRING", order), "BIGINT");
}

function begins(kind: Expression, start: string): Expression {
  return call("starts_with", kind, literal("STRING", start));
}

/** NULL for an insert that fails the test. The test is not computed for a retraction. */
function kindAfter(test: Expression, kind: Expression): Expression {
  const ofRow = choose([
    [test, kind],
    [begins(kind, "+U"), literal("STRING", "-D")],
  ]);
  return choose([[begins(kind, "+"), ofRow]], kind);
}

/** Each column of the key as it is or, failing that, whatever is computed from it. */
function keyOf(columns: readonly (Lineage & { name: string })[], key: readonly string[]): ChangeKey | undefined {
  const fixed = columns.filter(({ reads }) => reads?.every((name) => key.includes(name)));
  const parts = key.map((name) => {
    const reading = fixed.filter(({ reads }) => reads?.includes(name));
    return (reading.find(({ isPlain }) => isPlain) ?? reading[0])?.name;
  });
  if (parts.some((name) => name === undefined)) return undefined;
  return {
    changeKey: [...new Set(parts)] as string[],
    keyParts: Object.fromEntries(fixed.map(({ name, reads = [] }) => [name, reads])),
  };
}
