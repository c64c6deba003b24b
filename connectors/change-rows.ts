// What becomes of a source's changes on their way: a filter turns a row that leaves it into a delete, and a log gets the
// kind and the order of every row.
import { BatchBuilder, ColumnBuilder } from "../shared/columns/builder.ts";
import { type Batch, type Column, makeColumn } from "../shared/columns/column.ts";
import { type Field, field, INT64, UTF8 } from "../shared/columns/types.ts";
import { ConstantColumn } from "../shared/columns/values/scalar.ts";
import type { ChangeRules } from "../shared/jobs/request.ts";
import type { ChangeWork } from "../shared/jobs/spec.ts";
import { bindWhere } from "../shared/predicate/bind.ts";
import { RowFilter } from "../shared/predicate/filter.ts";
import type { Predicate } from "../shared/predicate/predicate.ts";
import { columnsOf } from "../shared/predicate/rewrite.ts";
import { notSupported } from "../shared/runtime/errors.ts";
import { COMMIT_TS, ROW_KIND } from "./changes.ts";

const [PLUS, MINUS, INSERT, DELETE] = Buffer.from("+-ID");
const KIND_BYTES = 2;

const isSystem = ({ name }: Field): boolean => name === ROW_KIND || name === COMMIT_TS;

export function hasKinds(fields: readonly Field[]): boolean {
  return fields.some(({ name }) => name === ROW_KIND);
}

export function checkOrderIsFree(fields: readonly Field[], { order }: ChangeRules): void {
  if (order !== undefined && fields.some(({ name }) => name === COMMIT_TS))
    throw notSupported(`The source has a column named ${COMMIT_TS}, which its changes would have twice.`);
}

/** The same columns for a first copy as for later changes, in which a retraction may hold only its key. */
export function logFields(output: readonly Field[], rules: ChangeRules): Field[] {
  checkOrderIsFree(output, rules);
  const own = output.filter((column) => !isSystem(column)).map((column) => ({ ...column, nullable: true }));
  return [field(ROW_KIND, UTF8, false), field(COMMIT_TS, INT64, false), ...own];
}

/** Gives a function from batches of `read` to batches of the work's fields, each valid until its next call. */
export function changeRows(work: ChangeWork, read: readonly Field[]): (batch: Batch) => Batch {
  const retract = work.where && retractor(bindWhere(work.where.text, work.where.fields), work.key, read);
  const kindAt = read.findIndex(({ name }) => name === ROW_KIND);
  const hides = retract !== undefined && work.isLog && work.key.length > 0;
  const pickers = work.fields.map(({ name }): ((batch: Batch) => Column) => {
    const at = read.findIndex((column) => column.name === name);
    if (hides && at >= 0 && !isSystem(read[at]) && !work.key.includes(name)) {
      const builder = new ColumnBuilder(read[at].type);
      return ({ columns }) => withoutRetracted(columns[at], columns[kindAt], builder);
    }
    if (at >= 0) return ({ columns }) => columns[at];
    const constant =
      name === ROW_KIND
        ? new ConstantColumn(UTF8, Buffer.from("+I"))
        : new ConstantColumn(INT64, BigInt(work.order ?? 0));
    return ({ rowCount }) => constant.ofLength(rowCount);
  });
  return (given) => {
    const batch = retract?.(given) ?? given;
    return { rowCount: batch.rowCount, columns: pickers.map((pick) => pick(batch)) };
  };
}

/** A retraction has not passed the filter, so a log must not show its values. */
function withoutRetracted(column: Column, kinds: Column, builder: ColumnBuilder): Column {
  builder.reset();
  let start = 0;
  for (let row = 0; row < column.length; row++) {
    if (kinds.values[kinds.offsets[row]] === PLUS) continue;
    builder.appendRange(column, start, row);
    builder.appendNull();
    start = row + 1;
  }
  builder.appendRange(column, start, column.length);
  return builder.finish();
}

/**
 * A condition on the key or on the kind only chooses changes, since no update can make a row leave it. Under any other, a
 * retraction stays, an insert that fails is dropped, and an update that fails becomes a delete.
 */
function retractor(predicate: Predicate, key: readonly string[], fields: readonly Field[]): (batch: Batch) => Batch {
  const conditions = predicate.kind === "and" ? predicate.operands : [predicate];
  const onlyChooses = (condition: Predicate): boolean => {
    const names = columnsOf(condition);
    return names.includes(ROW_KIND) || names.every((name) => key.includes(name));
  };
  const [choice, test] = [true, false].map(
    (chooses) =>
      new RowFilter({ kind: "and", operands: conditions.filter((one) => onlyChooses(one) === chooses) }, fields),
  );
  const kindAt = fields.findIndex(({ name }) => name === ROW_KIND);
  const kept = new BatchBuilder(fields);
  return (batch) => {
    const kinds = batch.columns[kindAt];
    const [chosen, passing] = [choice.select(batch), test.select(batch)];
    const rows = new Int32Array(chosen.length);
    const values = new Uint8Array(chosen.length * KIND_BYTES);
    let [count, next] = [0, 0];
    for (const row of chosen) {
      while (next < passing.length && passing[next] < row) next++;
      const at = kinds.offsets[row];
      const leaves = kinds.values[at] === PLUS && passing[next] !== row;
      if (leaves && kinds.values[at + 1] === INSERT) continue;
      values[count * KIND_BYTES] = leaves ? MINUS : kinds.values[at];
      values[count * KIND_BYTES + 1] = leaves ? DELETE : kinds.values[at + 1];
      rows[count++] = row;
    }
    kept.reset();
    kept.appendRows(batch, rows.subarray(0, count));
    const offsets = new Int32Array(count + 1).map((_, row) => row * KIND_BYTES);
    const newKinds = makeColumn(UTF8, count, { offsets, values: values.subarray(0, count * KIND_BYTES) });
    return { rowCount: count, columns: kept.finish().columns.with(kindAt, newKinds) };
  };
}
