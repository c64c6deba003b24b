// The columns of a source that say what changed and when, and which of them the table stores.
import { findColumn, resolveColumn } from "../../../shared/columns/schema/resolve.ts";
import type { Field } from "../../../shared/columns/types.ts";
import { invalidRequest, schemaMismatch } from "../../../shared/runtime/errors.ts";
import { invalidOption, type Options } from "../../../shared/runtime/options.ts";
import { COMMIT_TS, ROW_KIND } from "../../changes.ts";
import type { WriteSpec } from "./spec.ts";

export function changeColumns(fields: readonly Field[], request: Options): NonNullable<WriteSpec["changes"]> {
  const { "sequence-column": column, "sequence-value": value } = request;
  const kind = fields.find(({ name }) => name === ROW_KIND);
  if (kind !== undefined && kind.type.kind !== "utf8") {
    throw schemaMismatch(`The column ${ROW_KIND} must be text: +I, -U, +U or -D.`);
  }
  const kindIndex = kind && fields.indexOf(kind);
  if (value !== undefined) {
    if (column !== undefined) throw invalidRequest("Give sequence-column or sequence-value, not both.");
    if (!/^\d+$/.test(value.trim())) throw invalidOption("sequence-value", value, "a whole number");
    return kind === undefined ? {} : { kind: kindIndex, order: "equal" };
  }
  const order = column === undefined ? kind && findColumn(COMMIT_TS, fields) : resolveColumn(column, fields);
  if (order !== undefined && order.type.kind !== "int") {
    throw schemaMismatch(`The sequence column ${order.name} must be an integer. For other types use sequence.field.`);
  }
  return { kind: kindIndex, order: order && fields.indexOf(order) };
}
