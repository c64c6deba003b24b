// A record is a row of the table's columns, followed by its sequence number and its kind.
import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { type Batch, type Column, isValid, makeColumn, viewAs } from "../../../../shared/columns/column.ts";
import { losslessCaster } from "../../../../shared/columns/compute/cast.ts";
import { type Field, INT8, INT64 } from "../../../../shared/columns/types.ts";
import { notSupported, schemaMismatch } from "../../../../shared/runtime/errors.ts";
import { kindsOf } from "../../../row-kinds.ts";
import type { TableSchema } from "../../model/schema.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { isEnabled } from "../../model/stored-options.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import { engineName, ignoresDeletes, sequenceFields } from "../../read/engines/rules.ts";
import { Gatherer } from "../../read/gatherer.ts";
import { UPDATE_BEFORE } from "../../read/rows.ts";
import { conformer } from "../columns.ts";
import { branchSpecOf, type WriteSpec } from "../spec.ts";

export function recordFields(schema: TableSchema): PaimonField[] {
  return [...schema.fields, SEQUENCE_NUMBER, VALUE_KIND];
}

/**
 * Turns a unit's batches, in turn, into records that are valid until the next call. Their sequence numbers only order
 * the unit's rows among themselves.
 */
export function recordMaker(spec: WriteSpec, sourceFields: readonly Field[]): (batch: Batch) => Batch {
  const { schema, changes = {} } = spec;
  const branch = branchSpecOf(spec);
  const conform = conformer(spec, sourceFields);
  const isKept = kindFilter(branch);
  const kept = new Gatherer();
  const sequenceIndexes = sequenceFields(branch).map((field) => schema.fields.indexOf(field));
  let rowsBefore = 0;
  return (source) => {
    let batch = source;
    const kindsIn = ({ columns, rowCount }: Batch): Uint8Array =>
      changes.kind === undefined ? new Uint8Array(rowCount) : kindsOf(columns[changes.kind]);
    let kinds = kindsIn(batch);
    if (isKept !== undefined && !kinds.every(isKept)) {
      batch = kept.gather({ batch, picked: Int32Array.from(kinds.keys()).filter((row) => isKept(kinds[row])) });
      kinds = kindsIn(batch);
    }
    const { rowCount } = batch;
    const retracts = changes.kind !== undefined && kinds.some(isRetraction);
    if (retracts) checkRetractable(spec, branch);
    const { columns } = conform(batch, (field, column) => {
      if (!retracts) return column;
      if (schema.fields.indexOf(field) === sequenceIndexes[0]) checkOrderable(field, column, kinds);
      const lacksValues = !field.type.nullable && column.nullCount > 0 && !schema.primaryKeys.includes(field.name);
      return lacksValues ? withBlankRetractions(column, kinds) : column;
    });
    const { order } = changes;
    const sequence =
      typeof order === "number"
        ? orderColumn(batch.columns[order], sourceFields[order].name)
        : counting(rowCount, rowsBefore, order === "equal" ? 0 : 1);
    rowsBefore += order === "equal" ? 0 : rowCount;
    return { rowCount, columns: [...columns, sequence, makeColumn(INT8, rowCount, { values: kinds })] };
  };
}

function isRetraction(kind: number): boolean {
  return (kind & 1) === 1;
}

/** Undefined if the table keeps every kind. */
function kindFilter(branch: BranchSpec): ((kind: number) => boolean) | undefined {
  if (ignoresDeletes(branch)) return (kind) => !isRetraction(kind);
  return isEnabled(branch.options, "ignore-update-before") ? (kind) => kind !== UPDATE_BEFORE : undefined;
}

function checkRetractable({ root }: WriteSpec, branch: BranchSpec): void {
  if (engineName(branch) === "deduplicate") return;
  throw notSupported(
    `The source has a retraction (-U or -D), which trawl cannot write into ${root}: it has ` +
      `merge-engine=${engineName(branch)}. Leave retractions out with --where, or set ignore-delete on the table.`,
  );
}

/** Java would take such a retraction, and then let every version of its key outlive it. */
function checkOrderable({ name }: PaimonField, column: Column, kinds: Uint8Array): void {
  if (column.nullCount === 0 || !kinds.some((kind, row) => isRetraction(kind) && !isValid(column, row))) return;
  throw schemaMismatch(
    `A retraction (-U or -D) has NULL in ${name}, which is the table's sequence.field, so it would delete nothing. ` +
      "Give retractions a value there, or use a table without sequence.field.",
  );
}

/** A retraction may bring only its key, but Java's files have a value in every NOT NULL column. It gets zero or nothing. */
function withBlankRetractions(column: Column, kinds: Uint8Array): Column {
  const builder = new ColumnBuilder(column.type);
  let start = 0;
  for (let row = 0; row < column.length; row++) {
    if (isValid(column, row)) continue;
    if (!isRetraction(kinds[row])) return column;
    builder.appendRange(column, start, row);
    builder.appendNull();
    start = row + 1;
  }
  builder.appendRange(column, start, column.length);
  return { ...builder.finish(), nullCount: 0 };
}

function orderColumn(column: Column, name: string): Column {
  if (column.nullCount > 0) throw schemaMismatch(`The sequence column ${name} holds a NULL.`);
  // Only an unsigned 64-bit integer has no such cast, and it has the same layout.
  const { values } = losslessCaster(column.type, INT64)?.(column) ?? column;
  return makeColumn(INT64, column.length, { values });
}

function counting(length: number, first: number, step: number): Column {
  const words = new Int32Array(2 * length);
  for (let row = 0, value = first; row < length; row++, value += step) {
    words[2 * row] = value;
    words[2 * row + 1] = value / 2 ** 32;
  }
  return makeColumn(INT64, length, { values: viewAs(Uint8Array, words) });
}
