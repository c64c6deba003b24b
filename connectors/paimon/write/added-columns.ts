// The columns, and the fields inside columns, that a source has gained since its table was made.
import { findColumn } from "../../../shared/columns/schema/resolve.ts";
import type { DataType, Field } from "../../../shared/columns/types.ts";
import { schemaMismatch } from "../../../shared/runtime/errors.ts";
import type { TableSchema } from "../model/schema.ts";
import { type PaimonField, type PaimonType, toField } from "../model/types.ts";
import type { OfferedColumn } from "./columns.ts";
import { newField } from "./new-table.ts";
import type { AddedColumn } from "./spec.ts";

/** Whether the table lacks the column. Letter case counts only where the source has both spellings. */
export function isNewColumn({ name }: Field, inputs: readonly Field[], schema: TableSchema): boolean {
  const column = findColumn(name, schema.fields.map(toField));
  return column === undefined || (column.name !== name && inputs.some((other) => other.name === column.name));
}

/** The ids of the new fields are only for this load's files, which readers match to their schema by name. */
export function withAddedColumns(
  stored: TableSchema,
  inputs: readonly OfferedColumn[],
  table: string,
): { schema: TableSchema; added: AddedColumn[] } {
  const ids = { next: Math.max(...stored.fields.map(highestId)) + 1 };
  const added: AddedColumn[] = [];
  const add = (input: Field, parents: readonly string[]): PaimonField => {
    const path = [...parents, input.name];
    if (!input.nullable) {
      throw schemaMismatch(
        `${table} has no column ${path.join(".")}, and it cannot be added: it is NOT NULL in the source, and the ` +
          "table's rows have no value for it. Leave it out, or add it to the table first.",
      );
    }
    const field = newField(input, ids);
    added.push({ path, type: field.type });
    return field;
  };
  const widen = (type: PaimonType, from: DataType | undefined, path: readonly string[]): PaimonType => {
    if (type.root === "ARRAY" && from?.kind === "list") {
      return { ...type, element: widen(type.element, from.item.type, [...path, "element"]) };
    }
    if (type.root === "MAP" && from?.kind === "map") {
      return { ...type, value: widen(type.value, from.value.type, [...path, "value"]) };
    }
    if (type.root !== "ROW" || from?.kind !== "struct") return type;
    const kept = type.fields.map((field) => {
      const offered = from.fields.find(({ name }) => name === field.name);
      return { ...field, type: widen(field.type, offered?.type, [...path, field.name]) };
    });
    const fresh = from.fields.filter(({ name }) => !kept.some((field) => field.name === name));
    return { ...type, fields: [...kept, ...fresh.map((field) => add(field, path))] };
  };
  const fresh = inputs.filter((input) => isNewColumn(input, inputs, stored));
  const known = inputs.filter((input) => !fresh.includes(input));
  const columns = stored.fields.map(toField);
  const typeFor = new Map(known.map(({ name, type }) => [findColumn(name, columns)?.name, type]));
  const kept = stored.fields.map((field) => ({
    ...field,
    type: widen(field.type, typeFor.get(field.name), [field.name]),
  }));
  const blob = fresh.find(({ isBlob }) => isBlob);
  if (blob !== undefined) throw schemaMismatch(`${table} has no column ${blob.name}, and a BLOB cannot be added.`);
  return { schema: { ...stored, fields: [...kept, ...fresh.map((input) => add(input, []))] }, added };
}

function highestId({ id, type }: PaimonField): number {
  const inner = "element" in type ? [type.element] : "key" in type ? [type.key, type.value] : [];
  const children = "fields" in type ? type.fields : inner.map((part) => ({ id, name: "", type: part }));
  return children.reduce((most, child) => Math.max(most, highestId(child)), id);
}
