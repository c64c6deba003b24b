// Makes nodes of the tree. Values and names go in as data, and DuckDB's printer quotes them.
import type { Expression, From, Modifier, Query, Select } from "./nodes.ts";

function expression(kind: string, type: string, members: object): Expression {
  return { class: kind, type, alias: "", ...members };
}

export function literal(kind: "INTEGER" | "STRING" | "BOOLEAN" | "HEX" | "NULL_LITERAL", text: string): Expression {
  return expression("CONSTANT", "VALUE_CONSTANT", { literal: { kind, text } });
}

export function integer(value: number | bigint): Expression {
  return literal("INTEGER", String(value));
}

export function column(...names: string[]): Expression {
  return expression("COLUMN_REF", "COLUMN_REF", { column_names: names });
}

export function named(value: Expression, alias: string): Expression {
  return { ...value, alias };
}

export function call(name: string, ...operands: Expression[]): Expression {
  return expression("FUNCTION", "FUNCTION", {
    function_name: name,
    qualified_name: { path: [name] },
    arguments: operands.map((operand) => ({ name: "", expression: operand })),
    filter: null,
    order_bys: { type: "ORDER_MODIFIER", orders: [] },
    distinct: false,
    is_operator: false,
    export_state: false,
  });
}

export function operator(type: string, ...children: Expression[]): Expression {
  return expression("OPERATOR", `OPERATOR_${type}`, { children });
}

/** `sqlType` is a name with optional numbers, such as DATE or DECIMAL(10,2). */
export function cast(child: Expression, sqlType: string): Expression {
  const [name, ...numbers] = sqlType.split(/[(,)]/).filter((part) => part !== "");
  const type_expr = expression("TYPE", "TYPE", {
    type_name: name,
    qualified_name: { path: [name] },
    children: numbers.map((text) => literal("INTEGER", text)),
  });
  return expression("CAST", "OPERATOR_CAST", { child, try_cast: false, type_expr });
}

/** A CASE. Without `otherwise` it is NULL where no condition holds. */
export function choose(cases: [Expression, Expression][], otherwise = literal("NULL_LITERAL", "NULL")): Expression {
  const case_checks = cases.map(([when_expr, then_expr]) => ({ when_expr, then_expr }));
  return expression("CASE", "CASE_EXPR", { case_checks, else_expr: otherwise });
}

/** Null when there are none, as for an absent WHERE. */
export function allOf(conditions: readonly Expression[]): Expression | null {
  if (conditions.length <= 1) return conditions[0] ?? null;
  return expression("CONJUNCTION", "CONJUNCTION_AND", { children: conditions });
}

export function table(name: string, alias = "", columnNames: string[] = []): From {
  const qualified_name = { path: [name] };
  return { type: "BASE_TABLE", alias, sample: null, table_name: name, qualified_name, column_name_alias: columnNames };
}

export function subquery(node: Query, alias = "", columnNames: string[] = []): From {
  return { type: "SUBQUERY", alias, sample: null, subquery: { node }, column_name_alias: columnNames };
}

export function select(items: Expression[], from?: From, clauses: Partial<Select> = {}): Select {
  return {
    type: "SELECT_NODE",
    modifiers: [],
    cte_map: { map: [] },
    select_list: items,
    from_table: from ?? { type: "EMPTY", alias: "", sample: null },
    where_clause: null,
    group_expressions: [],
    group_sets: [],
    aggregate_handling: "STANDARD_HANDLING",
    having: null,
    sample: null,
    qualify: null,
    ...clauses,
  };
}

export function values(rows: Expression[][]): From {
  const from = { type: "EXPRESSION_LIST", alias: "list", sample: null, values: rows };
  return from;
}

export function star(): Expression {
  return expression("STAR", "STAR", { columns: false });
}

export function limit(rows: number): Modifier {
  return { type: "LIMIT_MODIFIER", limit: integer(rows), offset: null, limit_type: "ROW_COUNT" };
}
