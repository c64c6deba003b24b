import { parse, stringify } from "lossless-json";
import { SCHEMA_VERSION } from "../../metadata/schema-json.ts";
import type { TableSchema } from "../../model/schema.ts";
import type { PaimonField, PaimonType } from "../../model/types.ts";
import type { AddedColumn } from "../spec.ts";

type TypeJson = string | { type: string; element?: TypeJson; key?: TypeJson; value?: TypeJson; fields?: FieldJson[] };

interface FieldJson {
  readonly id: number;
  readonly name: string;
  readonly type: TypeJson;
}

/** Hands out field ids in the order in which Java does. */
interface Ids {
  highest: number;
}

/** For a result of `newSchema`, whose strings and bytes have no length. */
export function schemaJson(
  { fields, partitionKeys, primaryKeys, options }: TableSchema,
  ids: Ids = { highest: -1 },
): object {
  return { fields: fields.map((field) => fieldJson(field, ids)), partitionKeys, primaryKeys, options };
}

export function schemaFile(schema: TableSchema): Uint8Array {
  const ids = { highest: -1 };
  const json = { version: SCHEMA_VERSION, id: schema.id, ...schemaJson(schema, ids) };
  return Buffer.from(JSON.stringify({ ...json, highestFieldId: ids.highest, timeMillis: Date.now() }, null, 2));
}

/** The file that follows a stored one. It keeps what trawl does not read, such as comments, defaults and secrets. */
export function nextSchemaFile(stored: string, added: readonly AddedColumn[]): Uint8Array {
  const json = parse(stored) as { id: unknown; highestFieldId: unknown; fields: FieldJson[] };
  const ids = { highest: Number(json.highestFieldId) };
  for (const { path, type } of added) {
    let parent = { type: "ROW", fields: json.fields } as Exclude<TypeJson, string>;
    for (const name of path.slice(0, -1)) {
      const inner = parent.fields?.find((field) => field.name === name)?.type ?? parent[name as "element" | "value"];
      parent = inner as typeof parent;
    }
    parent.fields?.push(fieldJson({ name: path[path.length - 1], type }, ids));
  }
  const next = { ...json, id: Number(json.id) + 1, highestFieldId: ids.highest, timeMillis: Date.now() };
  return Buffer.from(stringify(next, undefined, 2) as string);
}

function fieldJson({ name, type }: Omit<PaimonField, "id">, ids: Ids): FieldJson {
  return { id: ++ids.highest, name, type: typeJson(type, ids) };
}

export function typeJson(type: PaimonType, ids: Ids = { highest: -1 }): TypeJson {
  const text = sqlName(type) + (type.nullable ? "" : " NOT NULL");
  if ("element" in type) return { type: text, element: typeJson(type.element, ids) };
  if ("key" in type) return { type: text, key: typeJson(type.key, ids), value: typeJson(type.value, ids) };
  return "fields" in type ? { type: text, fields: type.fields.map((field) => fieldJson(field, ids)) } : text;
}

function sqlName(type: PaimonType): string {
  if (type.root === "VARCHAR") return "STRING";
  if (type.root === "VARBINARY") return "BYTES";
  if (type.root === "DECIMAL") return `DECIMAL(${type.precision}, ${type.scale})`;
  if (type.root === "TIMESTAMP_LTZ") return `TIMESTAMP(${type.precision}) WITH LOCAL TIME ZONE`;
  return "precision" in type ? `${type.root}(${type.precision})` : type.root;
}
