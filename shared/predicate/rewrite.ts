import { ALWAYS, type ColumnRef, type ColumnTest, type Predicate } from "./predicate.ts";

export const NEVER: Predicate = { kind: "constant", value: false };

type Leaf = ColumnTest | Extract<Predicate, { kind: "compareColumns" }>;

/** An AND or OR with its constants folded and operands of its own kind spliced in. */
export function combine(kind: "and" | "or", parts: readonly Predicate[]): Predicate {
  const operands: Predicate[] = [];
  for (const part of parts) {
    if (part.kind === kind) for (const operand of part.operands) operands.push(operand);
    else if (part.kind !== "constant") operands.push(part);
    else if (part.value === (kind === "or")) return part;
  }
  if (operands.length === 0) return kind === "and" ? ALWAYS : NEVER;
  return operands.length === 1 ? operands[0] : { kind, operands };
}

export function mapLeaves(predicate: Predicate, replace: (leaf: Leaf) => Predicate): Predicate {
  if (predicate.kind === "constant") return predicate;
  if (!("operands" in predicate)) return replace(predicate);
  const operands = predicate.operands.map((operand) => mapLeaves(operand, replace));
  return combine(predicate.kind, operands);
}

function columnsOfLeaf(leaf: Leaf): ColumnRef[] {
  return leaf.kind === "compareColumns" ? [leaf.left, leaf.right] : [leaf.column];
}

/** The top-level columns that a predicate reads, each once. */
export function columnsOf(predicate: Predicate): string[] {
  const names = new Set<string>();
  mapLeaves(predicate, (leaf) => {
    for (const column of columnsOfLeaf(leaf)) names.add(column.path[0]);
    return ALWAYS;
  });
  return [...names];
}

/** Replaces each test of one column. A comparison of two columns becomes TRUE. */
export function mapTests(predicate: Predicate, replace: (test: ColumnTest) => Predicate): Predicate {
  return mapLeaves(predicate, (leaf) => (leaf.kind === "compareColumns" ? ALWAYS : replace(leaf)));
}

/** A predicate of the kept columns alone, which passes at least the rows that the whole one does. */
export function restrictTo(predicate: Predicate, keep: (column: ColumnRef) => boolean): Predicate {
  return mapLeaves(predicate, (leaf) => (columnsOfLeaf(leaf).every((column) => keep(column)) ? leaf : ALWAYS));
}
