// The schema of a table that a load creates.

import { formatType, INTEGER_NAMES } from "../../../shared/columns/schema/format-type.ts";
import { resolveColumn } from "../../../shared/columns/schema/resolve.ts";
import type { DataType, Field } from "../../../shared/columns/types.ts";
import { withIdentifiersAsText } from "../../../shared/columns/values/identifiers.ts";
import { fractionDigits } from "../../../shared/columns/values/text.ts";
import { invalidRequest, notSupported } from "../../../shared/runtime/errors.ts";
import { invalidOption, type Options } from "../../../shared/runtime/options.ts";
import { ROW_KIND } from "../../changes.ts";
import type { TableSchema } from "../model/schema.ts";
import { isEnabled, listOption } from "../model/stored-options.ts";
import { MAX_LENGTH, type PaimonField, type PaimonType, toField } from "../model/types.ts";
import type { OfferedColumn } from "./columns.ts";
import { MAX_BUCKETS } from "./keyed/rules.ts";
import { COLUMN_LISTS, KEY_LAYOUT } from "./options.ts";

export const RESERVED_NAME = /^(_KEY_.*|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|_ROW_ID|rowkind)$/;
const NO_PARTITION_KEYS = ["BLOB", "VARBINARY", "ARRAY", "MAP", "ROW"];

/** Enough for a few workers to compact side by side, and few enough that a small load makes few files. */
const DEFAULT_BUCKETS = 4;

export interface TableKeys {
  readonly partitionBy: readonly string[];
  readonly primaryKey: readonly string[];
}

export function newSchema(inputs: readonly OfferedColumn[], keys: TableKeys, given: Options): TableSchema {
  const { partitionBy } = keys;
  const ids = { next: 0 };
  const fields = inputs.map((input) => newField(input, ids));
  const blobs = inputs.filter(({ isBlob }) => isBlob).map(({ name }) => name);
  const partitionKeys = partitionBy.map((name) => resolveColumn(name, inputs).name);
  for (const { name, type } of fields.filter((field) => partitionKeys.includes(field.name))) {
    if (NO_PARTITION_KEYS.includes(type.root))
      throw invalidRequest(`Cannot partition by ${name}, which is ${type.root}.`);
  }
  if (new Set(partitionKeys).size < partitionKeys.length) throw invalidRequest("partition-by names a column twice.");
  if (blobs.length === fields.length)
    throw invalidRequest("A Paimon table needs at least one column that is not a BLOB.");
  const needed = {
    ...(blobs.length > 0 && { "blob-field": blobs.join(","), "data-evolution.enabled": "true" }),
    ...((blobs.length > 0 || isEnabled(given, "data-evolution.enabled")) && { "row-tracking.enabled": "true" }),
  };
  const denied = Object.keys(needed).find((name) => given[name] === "false");
  if (denied !== undefined) throw invalidRequest(`A table with BLOB columns or data evolution needs ${denied}=true.`);
  const options = { bucket: "-1", "file.format": "parquet", ...given, ...needed };
  const schema = { id: 0, fields, partitionKeys, primaryKeys: [], options };
  if (keys.primaryKey.length > 0) return withPrimaryKey(schema, keys.primaryKey, given);
  const stray = Object.keys(KEY_LAYOUT).find((name) => name in given);
  if (stray !== undefined) throw invalidRequest(`${stray} is for tables with a primary key. Give -t primary-key.`);
  return schema;
}

/** Every other column is nullable, since a delete may bring only its key. */
function withPrimaryKey(schema: TableSchema, key: readonly string[], given: Options): TableSchema {
  const resolve = (option: string, names: readonly string[]): string[] => {
    const resolved = names.map((name) => resolveColumn(name, schema.fields.map(toField)).name);
    if (new Set(resolved).size < names.length) throw invalidRequest(`${option} names a column twice.`);
    return resolved;
  };
  const primaryKeys = resolve("primary-key", key);
  const lists = COLUMN_LISTS.map((name) => [name, resolve(name, listOption(given, name)).join()]);
  const bucket = given.bucket ?? String(DEFAULT_BUCKETS);
  if (Number(bucket) === 0 || Number(bucket) > MAX_BUCKETS) {
    throw invalidOption("bucket", bucket, `a whole number from 1 to ${MAX_BUCKETS}`);
  }
  const tracking = ["row-tracking.enabled", "data-evolution.enabled"].find((name) => isEnabled(given, name));
  if (tracking !== undefined) throw invalidRequest(`${tracking} is for tables without a primary key.`);
  return {
    ...schema,
    fields: schema.fields.map((field) => ({
      ...field,
      type: { ...field.type, nullable: !primaryKeys.includes(field.name) },
    })),
    primaryKeys,
    options: { ...schema.options, bucket, ...Object.fromEntries(lists.filter(([name]) => name in given)) },
  };
}

/** It and the fields inside it take their ids from `ids`. */
export function newField(input: Field & { readonly isBlob?: boolean }, ids: { next: number }): PaimonField {
  const convert = (field: Field): PaimonField => ({ id: ids.next++, name: field.name, type: typeOf(field, convert) });
  if (input.isBlob !== undefined && RESERVED_NAME.test(input.name)) {
    const remedy =
      input.name === ROW_KIND
        ? "To apply the rows as changes, load them into a table with -t primary-key. To keep it, rename it with --sql."
        : "Leave it out.";
    throw invalidRequest(`Paimon reserves the column name ${input.name}. ${remedy}`);
  }
  // Always nullable, so that a later load may turn a failure into NULL.
  if (input.isBlob) return { id: ids.next++, name: input.name, type: { root: "BLOB", nullable: true } };
  // Paimon has no type for an ObjectId or a UUID, and as bytes no filter by its usual text would find it.
  return convert({ ...input, type: withIdentifiersAsText(input.type) });
}

function typeOf({ name, type, nullable }: Field, convert: (field: Field) => PaimonField): PaimonType {
  const inner = (child: Field): PaimonType => typeOf({ ...child, name }, convert);
  switch (type.kind) {
    case "list":
    case "fixedList":
      return { root: "ARRAY", nullable, element: inner(type.item) };
    case "map":
      return { root: "MAP", nullable, key: inner(type.key), value: inner(type.value) };
    case "struct":
      if (type.fields.length > 0) return { root: "ROW", nullable, fields: type.fields.map(convert) };
  }
  const atomic = atomicTypeOf(type, nullable);
  if (atomic !== undefined) return atomic;
  throw notSupported(`No Paimon type holds all of ${name} (${formatType(type)}). Leave it out.`);
}

function atomicTypeOf(type: DataType, nullable: boolean): PaimonType | undefined {
  switch (type.kind) {
    case "bool":
      return { root: "BOOLEAN", nullable };
    case "int":
      if (type.signed) return { root: INTEGER_NAMES[type.bits], nullable };
      if (type.bits === 64) return { root: "DECIMAL", nullable, precision: 20, scale: 0 };
      return { root: INTEGER_NAMES[(type.bits * 2) as 16 | 32 | 64], nullable };
    case "float":
      return { root: type.bits === 64 ? "DOUBLE" : "FLOAT", nullable };
    case "decimal": {
      const scale = Math.max(type.scale, 0);
      const precision = Math.max(type.precision - type.scale, 0) + scale;
      return precision <= 38 ? { root: "DECIMAL", nullable, precision, scale } : undefined;
    }
    case "date":
      return { root: "DATE", nullable };
    case "time":
      return { root: "TIME", nullable, precision: Math.min(fractionDigits(type.unit), 3) };
    case "timestamp":
      return {
        root: type.zone === undefined ? "TIMESTAMP" : "TIMESTAMP_LTZ",
        nullable,
        precision: fractionDigits(type.unit),
      };
    case "null":
    case "utf8":
      return { root: "VARCHAR", nullable, length: MAX_LENGTH };
    case "binary":
    case "fixedBinary":
      return { root: "VARBINARY", nullable, length: MAX_LENGTH };
    default:
      return undefined;
  }
}
