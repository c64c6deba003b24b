// Splits one SELECT over one table into a query for each unit and what is left of it for the final step.
import type { ScanTop } from "../contract.ts";
import { areAlike } from "../filters/comparands.ts";
import type { Analysis } from "../scopes/analysis.ts";
import { lookUp } from "../scopes/binding.ts";
import { column, integer, limit, named, select } from "../tree/build.ts";
import {
  type Expression,
  integerOf,
  isAllItems,
  type Modifier,
  modifierOf,
  type Order,
  type Select,
} from "../tree/nodes.ts";
import { mapOperands, someExpression } from "../tree/walk.ts";
import { countsRows, splitAggregate, sumOfCounts, type UnitColumns } from "./aggregates.ts";

/** The column of a scan that only counts. */
export const COUNT_COLUMN = "rows";

/** What the final query calls the result of the per-unit one. */
export const PARTS = "parts";

export interface Split {
  readonly unit: Select;
  /** The clauses that replace those of the SELECT, which then reads `unit`'s result as `alias` and has no WHERE. */
  readonly final: Partial<Select>;
  readonly alias: string;
  readonly top?: ScanTop;
}

/** The select list of a per-unit query, in which nothing stands twice. */
class Parts implements UnitColumns {
  readonly items: Expression[] = [];
  readonly keyPositions: number[] = [];
  private readonly positions = new Map<string, number>();

  constructor(private readonly analysis: Analysis) {}

  find(value: Expression): Expression | undefined {
    const position = this.positions.get(this.analysis.identityOf(value));
    return position === undefined ? undefined : column(PARTS, this.items[position].alias);
  }

  key(value: Expression): Expression {
    if (!this.find(value)) this.keyPositions.push(this.items.length);
    return this.partial(value);
  }

  partial(value: Expression): Expression {
    const known = this.find(value);
    if (known) return known;
    this.positions.set(this.analysis.identityOf(value), this.items.length);
    this.items.push(named(value, `trawl_${this.items.length + 1}`));
    return column(PARTS, `trawl_${this.items.length}`);
  }
}

export class SelectSplitter {
  private readonly parts: Parts;

  /** `where` is the SELECT's own, without aliases. It and the FROM clause can run on a unit. */
  constructor(
    private readonly analysis: Analysis,
    private readonly node: Select,
    private readonly where: Expression | null,
  ) {
    this.parts = new Parts(analysis);
  }

  /** `typeOf` gives the type of an aggregate's argument where that is needed. */
  aggregate(typeOf: (argument: Expression | undefined) => string | undefined): Split | undefined {
    const { analysis, node, parts } = this;
    const keys = analysis.groupKeys(node);
    if (!keys) return undefined;
    const identities = new Set(keys.map((key) => analysis.identityOf(key)));
    const isDoubtful = identities.size < keys.length || keys.some((key) => analysis.isConstant(key));
    if (node.group_sets.length > 1 && isDoubtful) return undefined;
    const group_expressions = keys.map((key) => parts.key(key));
    const isKey = (value: Expression): boolean => identities.has(analysis.identityOf(value));

    const rewrite = (value: Expression): Expression | undefined => {
      if (value.type === "GROUPING_FUNCTION") return mapOperands(value, (key) => parts.find(key));
      if (analysis.isConstant(value)) return value;
      if (isKey(value)) return parts.find(value);
      if (!analysis.isAggregate(value)) return this.rewriteOperands(value, rewrite);
      if (!analysis.isPortable([value.arguments, value.filter])) return undefined;
      return splitAggregate(value, typeOf(value), parts, (operand) => analysis.isConstant(operand));
    };
    const final = this.rewriteClauses(rewrite, analysis.keyBeforeAlias(node, identities));
    if (!final || parts.items.length === 0) return undefined;

    const ordinals = parts.keyPositions.map((position) => integer(position + 1));
    const unit = this.unit({ group_expressions: ordinals, group_sets: oneSet(ordinals) });
    const group_sets = node.aggregate_handling === "FORCE_AGGREGATES" ? oneSet(keys) : node.group_sets;
    return {
      unit,
      alias: PARTS,
      final: { ...final, group_expressions, group_sets, aggregate_handling: "STANDARD_HANDLING" },
    };
  }

  /** The clauses for a SELECT whose aggregates are all `count(*)`, over a scan that only counts. */
  count(): Partial<Select> | undefined {
    const { analysis, node } = this;
    if (node.group_expressions.length > 0 || !analysis.hasAggregate(node.select_list)) return undefined;
    const rewrite = (value: Expression): Expression | undefined => {
      if (!analysis.isAggregate(value)) return this.rewriteOperands(value, rewrite);
      return countsRows(value) ? sumOfCounts(column(PARTS, COUNT_COLUMN)) : undefined;
    };
    return this.rewriteClauses(rewrite, () => false);
  }

  distinct(): Split | undefined {
    const { analysis, node, parts } = this;
    const items = node.select_list.map((item) => analysis.withoutAliases(item));
    if (!items.every((item) => item !== undefined) || !analysis.isPortable(items)) return undefined;
    for (const item of items) if (!analysis.isConstant(item)) parts.key(item);
    const final = this.rewriteClauses((value) => (analysis.isConstant(value) ? value : parts.find(value)));
    if (!final || parts.items.length === 0) return undefined;
    return {
      unit: this.unit({ modifiers: [{ type: "DISTINCT_MODIFIER", distinct_on_targets: [] }] }),
      final,
      alias: PARTS,
    };
  }

  /** For a SELECT that computes all its items for every row. Undefined if the units would have nothing to do. */
  expressions(): Split | undefined {
    const { analysis, parts } = this;
    // Of an item that must stay, only the columns move: a CASE in it may keep some rows from the rest.
    const columnsOf = (value: Expression): Expression | undefined =>
      analysis.binding.references.get(value)?.column ? parts.key(value) : this.rewriteOperands(value, columnsOf);
    const final = this.rewriteClauses((value) => {
      if (analysis.isConstant(value)) return value;
      return analysis.isPortable(value) ? parts.key(value) : columnsOf(value);
    });
    const hasWork = this.where !== null || parts.items.some((item) => item.class !== "COLUMN_REF");
    return final && hasWork && parts.items.length > 0 ? { unit: this.unit({}), final, alias: PARTS } : undefined;
  }

  /** Each window gives its first rows, as they are. The items are computed in the final step, for those rows alone. */
  top(rows: number): Split | undefined {
    const { analysis, node } = this;
    const [source, another] = lookUp(analysis.binding.queries, node).sources;
    const order = modifierOf(node, "ORDER_MODIFIER");
    if (another || !source.names || (order && !lookUp(analysis.binding.queries, node).names)) return undefined;
    const modifiers: Modifier[] = [];
    if (order) {
      const orders = (order.orders ?? []).flatMap((key) => {
        const keys = isAllItems(key.expression)
          ? node.select_list
          : [analysis.orderedItem(node, key.expression) ?? key.expression];
        return keys.map((value) => ({ ...key, expression: analysis.withoutAliases(value) }));
      });
      const known = orders.flatMap(({ expression, ...key }) => (expression ? [{ ...key, expression }] : []));
      if (known.length < orders.length || !analysis.isPortable(known)) return undefined;
      const varying = known.filter(({ expression }) => !analysis.isConstant(expression));
      if (varying.length > 0) modifiers.push({ ...order, orders: varying });
    }
    const reads = analysis.readsOf([node.select_list, node.modifiers]).filter((read) => read.source === source);
    const positions = new Set(reads.map(({ index }) => index));
    const isWhole = positions.has(undefined);
    const { alias } = source.from;
    const { names } = source;
    const kept = [...names.keys()].filter((index) => isWhole || positions.has(index));
    const items = kept.map((index) => column(alias, names[index]));
    if (items.length === 0) return undefined;
    const unit = this.unit({ select_list: items, modifiers: [...modifiers, limit(rows)] });
    return { unit, final: {}, alias, top: this.topBy(modifiers[0]?.orders?.[0], kept, rows) };
  }

  /** Undefined unless the key is a column of the table that a filter orders as DuckDB does. */
  private topBy(key: Order | undefined, kept: readonly number[], rows: number): ScanTop | undefined {
    const found = key && this.analysis.binding.references.get(key.expression)?.column;
    const field = found?.path.length === 0 ? found.source.table?.fields[found.index] : undefined;
    if (!key || !found || !field || !areAlike(field.type, field.type)) return undefined;
    const position = kept.indexOf(found.index);
    if (position < 0 || (key.null_order !== "ORDER_DEFAULT" && key.null_order !== "NULLS LAST")) return undefined;
    return { rows, column: field.name, isDescending: key.type === "DESCENDING", position, ranksAll: !this.where };
  }

  private unit(clauses: Partial<Select>): Select {
    return select(this.parts.items, this.node.from_table, { where_clause: this.where, ...clauses });
  }

  /** Undefined for whatever reads the table by itself, since the final step no longer has it. */
  private rewriteOperands(
    value: Expression,
    rewrite: (operand: Expression) => Expression | undefined,
  ): Expression | undefined {
    const { references, queries } = this.analysis.binding;
    const reference = references.get(value);
    if (reference && !(reference.isLambdaParameter && reference.reads.length === 0)) return undefined;
    if (value.subquery && lookUp(queries, value.subquery.node).isCorrelated) return undefined;
    return mapOperands(value, rewrite);
  }

  /** The clauses after WHERE and GROUP BY, with each of their expressions rewritten. */
  private rewriteClauses(
    rewrite: (value: Expression) => Expression | undefined,
    isKey?: (name: Expression) => boolean,
  ): Partial<Select> | undefined {
    const { analysis, node } = this;
    const { names } = lookUp(analysis.binding.queries, node);
    if (!names) return undefined;
    let isComplete = true;
    const change = (value: Expression, isHaving = false): Expression => {
      const plain = analysis.withoutAliases(value, isHaving ? isKey : undefined);
      const changed = plain && rewrite(plain);
      isComplete &&= changed !== undefined;
      return changed ?? value;
    };
    const changeKey = (key: Expression): Expression => {
      const item = analysis.orderedItem(node, key);
      if (item) return integer(node.select_list.indexOf(item) + 1);
      return isAllItems(key) || integerOf(key) !== undefined ? key : change(key);
    };
    const select_list = node.select_list.map((item, index) => named(change(item), names[index]));
    const modifiers = node.modifiers.map((modifier) => ({
      ...modifier,
      ...(modifier.orders && {
        orders: modifier.orders.map((key) => ({ ...key, expression: changeKey(key.expression) })),
      }),
      ...(modifier.distinct_on_targets && { distinct_on_targets: modifier.distinct_on_targets.map(changeKey) }),
    }));
    // Whether a name in QUALIFY is a column or an alias, when it could be both, depends on the grouping.
    const isShadowed = (name: Expression): boolean => {
      const reference = analysis.binding.references.get(name);
      return reference !== undefined && reference.items.length > 0 && reference.reads.length > 0;
    };
    if (someExpression(node.qualify, isShadowed)) return undefined;
    const having = node.having && change(node.having, true);
    const qualify = node.qualify && change(node.qualify);
    return isComplete ? { select_list, modifiers, having, qualify } : undefined;
  }
}

function oneSet(keys: readonly Expression[]): number[][] {
  return keys.length > 0 ? [keys.map((_, index) => index)] : [];
}
