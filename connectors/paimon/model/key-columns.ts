// A data file has each key column twice, unless it was written in thin mode: as `_KEY_name`, by which it is sorted, and
// among the values. Paimon 0.9 can leave the latter null in a row that it merged from a retraction.
import type { Field } from "../../../shared/columns/types.ts";
import { keyFields, type TableSchema } from "./schema.ts";
import { type PaimonField, toField } from "./types.ts";

/** The table's columns under every name that a data file of this schema may have them. */
export function dataFileFields(schema: TableSchema): Field[] {
  return [...keyFields(schema).map(asKeyColumn), ...schema.fields].map(toField);
}

/** `field` of the file's schema, renamed to its `_KEY_` column if the file has one. */
export function preferKeyColumn(schema: TableSchema, field: PaimonField, inFile: readonly Field[]): PaimonField {
  if (!keyFields(schema).some(({ id }) => id === field.id)) return field;
  const key = asKeyColumn(field);
  return inFile.some(({ name }) => name === key.name) ? key : field;
}

export function asKeyColumn(field: PaimonField): PaimonField {
  return { ...field, name: `_KEY_${field.name}` };
}
