import { lookupOf } from "../../../shared/predicate/lookups.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { columnsOf, combine } from "../../../shared/predicate/rewrite.ts";
import type { SchemaNode } from "../schema.ts";

/** Some operands of a filter's AND. Only the rows that passed the stages before are decoded for it. */
export interface Stage {
  /** Those that it tests and no earlier stage does. */
  readonly columns: readonly SchemaNode[];
  readonly predicate: Predicate;
}

/**
 * One stage for each flat column that has tests of its own, and a last one for all other tests. Tests of columns that
 * are not among `columns` are left out.
 */
export function stagesOf(predicate: Predicate, columns: readonly SchemaNode[]): Stage[] {
  const byName = new Map(columns.map((column) => [column.field.name, column]));
  const ofOneColumn = new Map<SchemaNode, Predicate[]>();
  const others = { columns: new Set<SchemaNode>(), operands: [] as Predicate[] };
  const operands = predicate.kind === "and" ? predicate.operands : [predicate];
  for (const operand of operands.toSorted((a, b) => likelyShare(a) - likelyShare(b))) {
    const tested = columnsOf(operand).map((name) => byName.get(name));
    if (tested.length === 0 || !tested.every((column) => column !== undefined)) continue;
    if (tested.length === 1 && tested[0].children.length === 0) {
      ofOneColumn.set(tested[0], [...(ofOneColumn.get(tested[0]) ?? []), operand]);
    } else {
      for (const column of tested) others.columns.add(column);
      others.operands.push(operand);
    }
  }
  const stages = [...ofOneColumn].map(([column, tests]) => ({ columns: [column], predicate: combine("and", tests) }));
  if (others.operands.length === 0) return stages;
  const unread = [...others.columns].filter((column) => !ofOneColumn.has(column));
  return [...stages, { columns: unread, predicate: combine("and", others.operands) }];
}

/** A rank, from the tests that usually keep few rows to those that keep most. */
function likelyShare(predicate: Predicate): number {
  if (!("column" in predicate)) return 1;
  if (lookupOf(predicate) !== undefined) return 0;
  return (predicate.kind === "compare" ? predicate.op === "<>" : predicate.negated) ? 2 : 1;
}
