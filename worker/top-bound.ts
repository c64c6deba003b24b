import { selectionOf } from "../connectors/planning.ts";
import { type ResultColumn, resultColumn } from "../query/columns/from-engine.ts";
import { inputColumn } from "../query/columns/to-engine.ts";
import type { Batch } from "../shared/columns/column.ts";
import { resolveColumn } from "../shared/columns/schema/resolve.ts";
import { type DataType, sameType } from "../shared/columns/types.ts";
import { type Scalar, scalarAt } from "../shared/columns/values/scalar.ts";
import { scalarFromText } from "../shared/columns/values/text.ts";
import type { JobSpec, UnitTop } from "../shared/jobs/spec.ts";
import { RowFilter } from "../shared/predicate/filter.ts";
import { combine } from "../shared/predicate/rewrite.ts";
import { reaching } from "../shared/predicate/top-rows.ts";
import { ignoring } from "../shared/runtime/errors.ts";

/**
 * Keeps from the engine the rows that an earlier window of the same attempt has beaten. An attempt's frames are accepted
 * in order, so the final step has that window's rows whenever it lacks the beaten ones.
 */
export class TopBound {
  /** The unit's own filter, and the bound. Undefined until there is one. */
  filter?: RowFilter;
  private readonly type: DataType;
  private readonly result: ResultColumn;

  constructor(
    private readonly spec: JobSpec,
    private readonly top: UnitTop,
  ) {
    const key = resolveColumn(top.column, spec.readFields);
    this.type = key.type;
    this.result = resultColumn(inputColumn(key, key.name).type, key.name);
    if (top.bound !== undefined) this.narrow(scalarFromText(top.bound, this.type) ?? null);
  }

  /** Takes a window's output, which is in order and in the engine's own storage. */
  learn({ rowCount, columns }: Batch): void {
    const { rows, position } = this.top;
    if (rowCount < rows || !sameType(this.result.type, this.type)) return;
    try {
      this.narrow(scalarAt(this.result.fromStorage(columns[position]), rows - 1));
    } catch (thrown) {
      // A value that no result may hold, such as an infinite date, may yet be beaten.
      ignoring("UNSUPPORTED")(thrown);
    }
  }

  private narrow(value: Scalar): void {
    if (value === null) return;
    const { predicate, fields } = selectionOf(this.spec);
    const bound = reaching(this.top, this.type, value instanceof Uint8Array ? Uint8Array.from(value) : value);
    this.filter = new RowFilter(combine("and", [bound, predicate]), fields);
  }
}
