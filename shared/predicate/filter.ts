import type { Batch, Column } from "../columns/column.ts";
import { resolveColumn } from "../columns/schema/resolve.ts";
import { childFields, type Field } from "../columns/types.ts";
import { cached } from "../runtime/cached.ts";
import { pairComparator } from "./column-pair.ts";
import { dropNulls, keepWhere, kernelOf } from "./kernels.ts";
import { ACCEPTS, accepts } from "./order.ts";
import type { ColumnRef, ColumnTest, Predicate } from "./predicate.ts";

/** Moves those of the first `count` rows that match to the front, in order, and returns how many they are. */
type Step = (batch: Batch, rows: Int32Array, count: number) => number;

/** 0, 1, 2 and so on, for all filters of a thread. */
let everyRow = new Int32Array(0);

/** Applies a predicate exactly to batches of `fields`, which must include the columns that it reads. */
export class RowFilter {
  private readonly root: Step;
  /** The selection, then a working copy for each level of nested ORs. */
  private readonly selections: Int32Array[] = [];

  constructor(
    predicate: Predicate,
    private readonly fields: readonly Field[],
  ) {
    this.root = this.compile(predicate, 1);
  }

  /** The matching rows in rising order, valid until the next call. */
  select(batch: Batch): Int32Array {
    const { rowCount } = batch;
    if (rowCount > everyRow.length) everyRow = new Int32Array(Math.ceil(rowCount * 1.25)).map((_, row) => row);
    const rows = this.copyAt(0, everyRow, rowCount);
    return rows.subarray(0, this.root(batch, rows, rowCount));
  }

  private copyAt(level: number, rows: Int32Array, count: number): Int32Array {
    if (!(this.selections[level]?.length >= count)) this.selections[level] = new Int32Array(Math.ceil(count * 1.25));
    this.selections[level].set(rows.subarray(0, count));
    return this.selections[level];
  }

  private compile(predicate: Predicate, level: number): Step {
    switch (predicate.kind) {
      case "constant":
        return (_batch, _rows, count) => (predicate.value ? count : 0);
      case "and":
        return allOf(gatherLists(predicate.operands, true).map((operand) => this.compile(operand, level)));
      case "or": {
        // What matches is what is left after taking away the rows that every operand rejects.
        const steps = gatherLists(predicate.operands, false).map((operand) => this.compile(operand, level + 2));
        if (steps.length === 1) return steps[0];
        return this.rejectedBy(allOf(steps.map((step) => this.rejectedBy(step, level + 1))), level);
      }
      case "isNull": {
        const { present } = this.locate(predicate.column);
        return predicate.negated ? present : this.rejectedBy(present, level);
      }
      case "compareColumns": {
        const [left, right] = [this.locate(predicate.left), this.locate(predicate.right)];
        const mask = ACCEPTS[predicate.op];
        const compared: Step = (batch, rows, count) => {
          const compare = pairComparator(left.columnOf(batch), right.columnOf(batch));
          return keepWhere(rows, count, (row) => accepts(mask, compare(row)));
        };
        return allOf([left.present, right.present, compared]);
      }
      default: {
        const { present, columnOf } = this.locate(predicate.column);
        const kernel = kernelOf(predicate);
        return allOf([present, (batch, rows, count) => kernel(columnOf(batch), rows, count)]);
      }
    }
  }

  /** Keeps the rows that `step` does not. */
  private rejectedBy(step: Step, level: number): Step {
    return (batch, rows, count) => {
      const matches = this.copyAt(level, rows, count);
      const matchCount = step(batch, matches, count);
      if (matchCount === 0 || matchCount === count) return count - matchCount;
      matches[matchCount] = -1; // Ends the walk without a test of its own.
      let kept = 0;
      for (let i = 0; i < count; i++) {
        const row = rows[i];
        const rejected = +(matches[i - kept] !== row);
        rows[kept] = row;
        kept += rejected;
      }
      return kept;
    };
  }

  /** `present` keeps the rows where neither the column nor any struct around it is null. */
  private locate({ path }: ColumnRef): { present: Step; columnOf: (batch: Batch) => Column } {
    let fields = this.fields;
    const [top, ...nested] = path.map((name) => {
      const field = resolveColumn(name, fields);
      const index = fields.indexOf(field);
      fields = childFields(field.type);
      return index;
    });
    return {
      columnOf: (batch) => nested.reduce((column, index) => column.children[index], batch.columns[top]),
      present: (batch, rows, count) => {
        let column = batch.columns[top];
        for (const index of nested) {
          count = dropNulls(column, rows, count);
          column = column.children[index];
        }
        return dropNulls(column, rows, count);
      },
    };
  }
}

function allOf(steps: readonly Step[]): Step {
  return (batch, rows, count) => {
    for (let i = 0; i < steps.length && count > 0; i++) count = steps[i](batch, rows, count);
    return count;
  };
}

/** Turns `a = 1 OR a = 2` into an IN, or with `negated` `a <> 1 AND a <> 2` into a NOT IN: one pass, however long. */
function gatherLists(operands: readonly Predicate[], negated: boolean): Predicate[] {
  const groups = new Map<string | number, Predicate[]>();
  for (const [position, operand] of operands.entries()) {
    const listed = operand.kind === "compare" && operand.op === (negated ? "<>" : "=");
    const key = listed ? JSON.stringify(operand.column.path) : position;
    cached(groups, key, () => []).push(operand);
  }
  return [...groups.values()].map((group) => {
    if (group.length === 1) return group[0];
    const tests = group as (ColumnTest & { kind: "compare" })[];
    return { kind: "in", column: tests[0].column, values: tests.map((test) => test.value), negated };
  });
}
