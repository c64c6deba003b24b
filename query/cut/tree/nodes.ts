// DuckDB's parse tree, as `json_serialize_sql` gives it. Only the members that trawl reads or writes are named.

export interface Expression {
  /** Such as "COLUMN_REF", "CONSTANT", "FUNCTION", "COMPARISON", "OPERATOR" or "SUBQUERY". */
  class: string;
  type: string;
  alias: string;
  query_location?: number | null;
  column_names?: string[];
  literal?: { kind: string; text: string };
  /** A parameter's name or number. */
  identifier?: string;

  function_name?: string;
  /** In `a.lower()` this is `a` and `lower`. */
  qualified_name?: { path: string[] };
  arguments?: { name: string; expression: Expression }[];
  filter?: Expression | null;
  order_bys?: { type: string; orders: Order[] };
  distinct?: boolean;
  export_state?: boolean;

  children?: Expression[];
  child?: Expression | null;
  left?: Expression;
  right?: Expression;
  input?: Expression;
  lower?: Expression;
  upper?: Expression;
  type_expr?: Expression;
  type_name?: string;
  subquery?: { node: Query };
  /** A lambda's parameters. With a single arrow it may instead be a JSON value, whose path is `expr`. */
  lhs?: Expression;
  expr?: Expression | null;
  syntax_type?: string;

  relation_name?: string;
  /** A star that is written as `COLUMNS(...)` or `ORDER BY ALL`. */
  columns?: boolean;
  exclude_list?: string[];
  qualified_exclude_list?: QualifiedName[];
  replace_list?: { key: string; value: Expression }[];
  rename_list?: { key: QualifiedName; value: string }[];
}

export interface QualifiedName {
  table: string;
  column: string;
}

export interface Order {
  expression: Expression;
  type?: "ORDER_DEFAULT" | "ASCENDING" | "DESCENDING";
  null_order?: "ORDER_DEFAULT" | "NULLS FIRST" | "NULLS LAST";
}

export interface Modifier {
  type: "DISTINCT_MODIFIER" | "ORDER_MODIFIER" | "LIMIT_MODIFIER";
  distinct_on_targets?: Expression[];
  orders?: Order[];
  limit?: Expression | null;
  offset?: Expression | null;
  limit_type?: string;
}

/** One item of a FROM clause, or a join of two. */
export interface From {
  /** Such as "BASE_TABLE", "SUBQUERY", "JOIN", "TABLE_FUNCTION" or "EMPTY". */
  type: string;
  alias: string;
  sample: object | null;
  query_location?: number | null;
  column_name_alias?: string[];
  table_name?: string;
  qualified_name?: { path: string[] };
  at_clause?: object | null;
  subquery?: { node: Query };
  function?: Expression;
  with_ordinality?: string;
  /** What a PIVOT or UNPIVOT reads. */
  source?: From;
}

export interface Join extends From {
  left: From;
  right: From;
  condition: Expression | null;
  join_type: string;
  /** "REGULAR", "CROSS", "NATURAL", "ASOF", "POSITIONAL" or "NEAREST". */
  ref_type: string;
  using_columns: string[];
  ranking_expression?: Expression | null;
}

export interface Cte {
  key: string;
  value: { aliases: string[]; materialized: string; query_node: Query };
}

interface QueryBase {
  modifiers: Modifier[];
  cte_map: { map: Cte[] };
}

export interface Select extends QueryBase {
  type: "SELECT_NODE";
  select_list: Expression[];
  from_table: From;
  where_clause: Expression | null;
  group_expressions: Expression[];
  /** Indices into `group_expressions`. A plain GROUP BY has one set. */
  group_sets: number[][];
  /** "FORCE_AGGREGATES" is GROUP BY ALL. */
  aggregate_handling: "STANDARD_HANDLING" | "FORCE_AGGREGATES";
  having: Expression | null;
  sample: object | null;
  qualify: Expression | null;
}

interface SetOperation extends QueryBase {
  type: "SET_OPERATION_NODE";
  setop_type: string;
  setop_all: boolean;
  children: Query[];
}

interface RecursiveCte extends QueryBase {
  type: "RECURSIVE_CTE_NODE";
  cte_name: string;
  left: Query;
  right: Query;
}

export type Query = Select | SetOperation | RecursiveCte;

export function isExpression(node: object): node is Expression {
  return "class" in node;
}

export function isQuery(node: object): node is Query {
  return "cte_map" in node;
}

export function isFrom(node: object): node is From {
  return "sample" in node && "alias" in node;
}

export function isJoin(from: From): from is Join {
  return from.type === "JOIN";
}

/** DuckDB compares names without regard to the case of ASCII letters, and of those alone. */
export function fold(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function functionName({ function_name }: Expression): string {
  return fold(function_name ?? "");
}

export function argumentsOf(call: Expression): Expression[] {
  return (call.arguments ?? []).map(({ expression }) => expression);
}

/** Whether a function is called by its bare name, as opposed to `main.lower(a)` and `a.lower()`. */
export function isPlainCall(expression: Expression): boolean {
  return expression.class === "FUNCTION" && expression.qualified_name?.path.length === 1;
}

export function integerOf({ literal }: Expression): number | undefined {
  return literal?.kind === "INTEGER" ? Number(literal.text.replaceAll("_", "")) : undefined;
}

/** Whether a key of ORDER BY is ALL, which stands for the select list and not for the tables' columns. */
export function isAllItems(key: Expression): boolean {
  const changes = [key.exclude_list, key.qualified_exclude_list, key.replace_list].flatMap((list) => list?.length ?? 0);
  return key.columns === true && !key.expr && !key.relation_name && changes.every((count) => count === 0);
}

export function modifierOf(query: Query, type: Modifier["type"]): Modifier | undefined {
  return query.modifiers.find((modifier) => modifier.type === type);
}
