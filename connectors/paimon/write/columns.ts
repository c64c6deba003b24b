// From the source's columns to the table's: which feeds which, and their casts.

import { type Batch, type Column, makeColumn } from "../../../shared/columns/column.ts";
import { type Caster, losslessCaster } from "../../../shared/columns/compute/cast.ts";
import { formatType } from "../../../shared/columns/schema/format-type.ts";
import { findColumn, resolveColumn } from "../../../shared/columns/schema/resolve.ts";
import { BINARY, type Field, NULL, namesOf } from "../../../shared/columns/types.ts";
import { isBytes } from "../../../shared/columns/values/numbers.ts";
import { invalidRequest, notSupported, schemaMismatch } from "../../../shared/runtime/errors.ts";
import { didYouMean } from "../../../shared/runtime/nearest.ts";
import { checkedCaster, typeAdvice } from "../../checked-cast.ts";
import type { TableSchema } from "../model/schema.ts";
import { type PaimonField, type PaimonType, toField } from "../model/types.ts";
import { checkConstraints } from "./constraints.ts";
import { checkedNarrowing } from "./narrow.ts";
import type { WriteSpec } from "./spec.ts";

const UNWRITTEN_TYPES = ["MULTISET", "VECTOR", "VARIANT", "GEOMETRY", "GEOGRAPHY", "BLOB"];

/** A column that the load offers to the table. */
export interface OfferedColumn extends Field {
  /** Its index among the source's columns. */
  readonly source: number;
  readonly isBlob: boolean;
}

export function isBlob({ type }: PaimonField): boolean {
  return type.root === "BLOB";
}

/** An entry of `blobFields` is a column to turn into a BLOB, or `NEW:COLUMN`, which keeps the column and adds one. */
export function inputsOf(fields: readonly Field[], blobFields: readonly string[]): OfferedColumn[] {
  // Only another table's BLOB is read as large binary.
  const inputs = fields.map((field, source) => ({
    ...field,
    source,
    isBlob: field.type.kind === "binary" && field.type.large === true,
  }));
  for (const entry of blobFields) {
    const colon = findColumn(entry, fields) === undefined ? entry.indexOf(":") : -1;
    const input = inputs[fields.indexOf(resolveColumn(entry.slice(colon + 1).trim(), fields))];
    if (colon > 0) inputs.push({ ...input, name: entry.slice(0, colon).trim(), isBlob: true });
    else input.isBlob = true;
  }
  const twice = inputs.find(({ name }, i) => inputs.findIndex((other) => other.name === name) !== i);
  if (twice !== undefined) throw invalidRequest(`Two columns are named ${twice.name}.`);
  return inputs;
}

/** `WriteSpec.sources`. Nothing of the source is dropped, and a column that it lacks is NULL. */
export function matchColumns(
  inputs: readonly OfferedColumn[],
  schema: TableSchema,
  table: string,
): WriteSpec["sources"] {
  const columns = schema.fields.map(toField);
  const matched = new Map<string, OfferedColumn>();
  for (const input of inputs) {
    const column = findColumn(input.name, columns);
    if (column === undefined) {
      const hint = didYouMean(input.name, namesOf(columns));
      throw schemaMismatch(`${table} has no column ${input.name}.${hint} Choose the source's columns with --columns.`);
    }
    const rival = matched.get(column.name);
    if (rival !== undefined) throw schemaMismatch(`Both ${rival.name} and ${input.name} match column ${column.name}.`);
    matched.set(column.name, input);
  }
  return schema.fields.map((field) => {
    checkType(field, table);
    const input = matched.get(field.name);
    if (input === undefined && (field.hasDefault || !field.type.nullable)) {
      const kind = field.hasDefault ? "has a default value that trawl does not apply" : "is NOT NULL";
      throw schemaMismatch(`The source has no column ${field.name}, which in ${table} ${kind}.`);
    }
    if (input?.isBlob && input.type.kind === "utf8" && !isBlob(field)) {
      throw schemaMismatch(`Column ${field.name} of ${table} is not a BLOB, so blob-field cannot name it.`);
    }
    if (input !== undefined) casterTo(field, input);
    return input?.source ?? null;
  });
}

export function checkType(field: PaimonField, table: string): void {
  const visit = (type: PaimonType): void => {
    if (UNWRITTEN_TYPES.includes(type.root)) {
      const what = type.root === "BLOB" ? "nested BLOB" : type.root;
      throw notSupported(`Column ${field.name} of ${table} holds a ${what}, which trawl cannot write.`);
    }
    if ("element" in type) visit(type.element);
    if ("key" in type) [type.key, type.value].forEach(visit);
    if ("fields" in type) for (const child of type.fields) visit(child.type);
  };
  if (!isBlob(field)) visit(field.type);
}

/** A BLOB column keeps its text, which is a URI. */
function casterTo(field: PaimonField, { type: from }: Pick<Field, "type">): Caster {
  const to = isBlob(field) ? (from.kind === "utf8" ? from : BINARY) : toField(field).type;
  const caster =
    losslessCaster(from, to) ??
    checkedNarrowing(from, to, field.name) ??
    (isBlob(field) ? undefined : checkedCaster(from, to, field.name));
  if (caster !== undefined) return caster;
  const source = `Column ${field.name} is ${formatType(from)} in the source`;
  if (isBlob(field) && !isBytes(from)) throw schemaMismatch(`${source}, but a BLOB takes bytes, descriptors or URIs.`);
  const advice = typeAdvice(field.name, from, to);
  throw schemaMismatch(`${source}, and the table's ${formatType(to)} cannot hold all its values. ${advice}`);
}

/** Gives batches of the table's columns, valid until its next call. `amend` sees each column before its constraints do. */
export function conformer(
  { schema, sources }: WriteSpec,
  fields: readonly Field[],
): (batch: Batch, amend?: (field: PaimonField, column: Column) => Column) => Batch {
  const casters = schema.fields.map((field, i) => casterTo(field, fields[sources[i] ?? -1] ?? { type: NULL }));
  return ({ rowCount, columns }, amend = (_, column) => column) => ({
    rowCount,
    columns: casters.map((cast, i) => {
      const column = amend(schema.fields[i], cast(columns[sources[i] ?? -1] ?? makeColumn(NULL, rowCount, {})));
      checkConstraints(schema.fields[i], column);
      return column;
    }),
  });
}
