import type { TableSchema } from "./schema.ts";
import type { PaimonField, PaimonType } from "./types.ts";

const MICROS = 6;

/**
 * `type` with microseconds for its nanoseconds, which then reach every year. With `like`, only where that type has a
 * timestamp with no more than microseconds. Paimon lays both out alike, in files and in statistics.
 */
export function inMicros(type: PaimonType, like?: PaimonType): PaimonType {
  if (like !== undefined && like.root !== type.root) return type;
  if (type.root === "TIMESTAMP" || type.root === "TIMESTAMP_LTZ") {
    const keepsNanos = like !== undefined && "precision" in like && like.precision > MICROS;
    return type.precision > MICROS && !keepsNanos ? { ...type, precision: MICROS } : type;
  }
  if (type.root === "ROW") return { ...type, fields: fieldsInMicros(type.fields, (like as typeof type)?.fields) };
  if (type.root === "MAP") {
    const other = like as typeof type | undefined;
    return { ...type, key: inMicros(type.key, other?.key), value: inMicros(type.value, other?.value) };
  }
  return "element" in type ? { ...type, element: inMicros(type.element, (like as typeof type)?.element) } : type;
}

export function fieldsInMicros(fields: readonly PaimonField[], like?: readonly PaimonField[]): PaimonField[] {
  return fields.map((field) => {
    const other = like?.find(({ id }) => id === field.id);
    return like !== undefined && other === undefined ? field : { ...field, type: inMicros(field.type, other?.type) };
  });
}

/** The columns whose every digit decides which rows a table has: its keys, and what orders the versions of a key. */
export function orderingColumns(
  { primaryKeys, partitionKeys }: TableSchema,
  options: TableSchema["options"],
): string[] {
  const groups = Object.keys(options).flatMap((name) => /^fields\.(.*)\.sequence-group$/.exec(name)?.[1] ?? []);
  const lists = [options["sequence.field"] ?? "", options["bucket-key"] ?? "", ...groups];
  return [...primaryKeys, ...partitionKeys, ...lists.flatMap((list) => list.split(",").map((name) => name.trim()))];
}
