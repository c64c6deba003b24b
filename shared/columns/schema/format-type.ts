// Prints types and schemas in SQL's spelling, as type-syntax.ts reads them.

import type { DataType, Field } from "../types.ts";
import { fractionDigits } from "../values/text.ts";
import { BSON_PATH, BSON_TYPE } from "./bson-types.ts";

export const INTEGER_NAMES = { 8: "TINYINT", 16: "SMALLINT", 32: "INT", 64: "BIGINT" } as const;
const FLOAT_NAMES = { 16: "FLOAT16", 32: "FLOAT", 64: "DOUBLE" };
export const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;

export function formatFields(fields: readonly Field[]): string {
  return fields.map((field) => `${quoteName(field.name)} ${formatTyped(field)}${formatPath(field)}`).join(", ");
}

function formatPath({ metadata }: Field): string {
  const path = metadata?.[BSON_PATH];
  if (path === undefined) return "";
  return ` FROM ${path.startsWith("$") ? path : JSON.parse(path).map(quoteName).join(".")}`;
}

function quoteName(name: string): string {
  return PLAIN_NAME.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;
}

export function formatTyped(field: Field): string {
  return (field.metadata?.[BSON_TYPE] ?? formatType(field.type)) + (field.nullable ? "" : " NOT NULL");
}

export function formatType(type: DataType): string {
  switch (type.kind) {
    case "null":
    case "date":
      return type.kind.toUpperCase();
    case "bool":
      return "BOOLEAN";
    case "int":
      return (type.signed ? "" : "U") + INTEGER_NAMES[type.bits];
    case "float":
      return FLOAT_NAMES[type.bits];
    case "decimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "time":
    case "duration":
      return `${type.kind.toUpperCase()}(${fractionDigits(type.unit)})`;
    case "timestamp":
      if (type.zone === undefined) return `TIMESTAMP(${fractionDigits(type.unit)})`;
      return `TIMESTAMPTZ(${fractionDigits(type.unit)})${type.zone === "UTC" ? "" : ` '${type.zone}'`}`;
    case "utf8":
      return "STRING";
    case "binary":
      return type.large ? "LARGE_BINARY" : "BINARY";
    case "fixedBinary":
      if (type.annotation !== undefined) return type.annotation.toUpperCase();
      return `FIXED_BINARY(${type.width})`;
    case "list":
      return `ARRAY<${formatTyped(type.item)}>`;
    case "fixedList":
      return `ARRAY<${formatTyped(type.item)}, ${type.size}>`;
    case "map":
      return `MAP<${formatType(type.key.type)}, ${formatTyped(type.value)}>`;
    case "struct":
      return type.annotation === "variant" ? "VARIANT" : `STRUCT<${formatFields(type.fields)}>`;
  }
}
