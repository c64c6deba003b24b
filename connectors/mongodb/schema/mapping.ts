// What a column of a MongoDB schema means: which BSON values it takes, and where in a document they are.
import { BSON_PATH, BSON_TYPE, type BsonTypeName, bsonField } from "../../../shared/columns/schema/bson-types.ts";
import { formatType } from "../../../shared/columns/schema/format-type.ts";
import {
  BOOL,
  childFields,
  type DataType,
  type Field,
  FLOAT64,
  field,
  INT32,
  INT64,
  OBJECT_ID,
  UTF8,
} from "../../../shared/columns/types.ts";
import { invalidRequest, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { TypeName } from "../bson/layout.ts";
import { MAX_MAPPED_FIELDS } from "../bson/limits.ts";

const NUMBERS = ["int", "long", "double", "decimal"] as const;

/** The BSON types, besides null, that each kind of column takes. */
export const ACCEPTED_TYPES = {
  bool: ["bool"],
  integer: NUMBERS,
  double: NUMBERS,
  float: NUMBERS,
  decimal: NUMBERS,
  decimal128: NUMBERS,
  milliseconds: ["date"],
  /** A date in any other unit. */
  time: ["date"],
  string: ["string"],
  objectId: ["objectId"],
  binary: ["binData"],
  uuid: ["binData"],
  bsonBinary: ["binData"],
  bsonTimestamp: ["timestamp"],
  struct: ["object"],
  map: ["object"],
  bson: ["object"],
  list: ["array"],
} as const satisfies Record<string, readonly TypeName[]>;

/** `json` takes every value. */
export type ColumnKind = keyof typeof ACCEPTED_TYPES | "json";

/** Each takes any number that it holds exactly. */
export const NUMERIC_KINDS: readonly ColumnKind[] = ["integer", "double", "float", "decimal", "decimal128"];

const NAMED_KINDS: Record<BsonTypeName, ColumnKind> = {
  OBJECTID: "objectId",
  UUID: "uuid",
  DECIMAL128: "decimal128",
  NUMBER: "double",
  JSON: "json",
  BSON: "bson",
  BSON_BINARY: "bsonBinary",
  BSON_TIMESTAMP: "bsonTimestamp",
};

const SCALAR_TYPES: Partial<Record<TypeName, DataType | BsonTypeName>> = {
  bool: BOOL,
  int: INT32,
  long: INT64,
  double: FLOAT64,
  string: UTF8,
  date: { kind: "timestamp", unit: "ms", zone: "UTC" },
  objectId: "OBJECTID",
  timestamp: "BSON_TIMESTAMP",
};

/** The column for a BSON type whose name says all about its values. */
export function scalarField(name: string, bsonType: TypeName): Field | undefined {
  const type = SCALAR_TYPES[bsonType];
  return type && (typeof type === "string" ? bsonField(name, type) : field(name, type));
}

export function kindOf({ name, type, metadata }: Field): ColumnKind {
  const named = metadata?.[BSON_TYPE] as BsonTypeName | undefined;
  const kind = named === undefined ? plainKind(type) : NAMED_KINDS[named];
  if (kind !== undefined) return kind;
  const remedy = type.kind === "fixedBinary" ? "OBJECTID, UUID, DECIMAL128 or BINARY" : "JSON, which takes any value";
  throw invalid(`no BSON type is read as ${formatType(type)}, the type of "${name}". Use ${remedy}.`);
}

function plainKind(type: DataType): ColumnKind | undefined {
  switch (type.kind) {
    case "bool":
    case "decimal":
    case "binary":
    case "struct":
    case "list":
      return type.kind;
    case "int":
      return "integer";
    case "float":
      return ({ 16: undefined, 32: "float", 64: "double" } as const)[type.bits];
    case "timestamp":
      return type.unit === "ms" ? "milliseconds" : "time";
    case "date":
      return "time";
    case "utf8":
      return "string";
    case "fixedBinary":
      return type.width === 12 ? "objectId" : undefined;
    case "map":
      return kindOf(type.key) === "string" ? "map" : undefined;
    default:
      return undefined;
  }
}

/** Whether a column holds one field, the whole document, or what the other columns leave out. */
export function originOf({ metadata }: Field): "field" | "$ROOT" | "$REST" {
  const path = metadata?.[BSON_PATH];
  return path === "$ROOT" || path === "$REST" ? path : "field";
}

/** The names that lead from the enclosing document to a field's values. */
export function pathOf(field: Field): string[] {
  const path = field.metadata?.[BSON_PATH];
  return path === undefined || originOf(field) !== "field" ? [field.name] : JSON.parse(path);
}

/** The column that holds each document's `_id`. */
export function idColumnOf(fields: readonly Field[]): Field | undefined {
  return fields.find((field) => originOf(field) === "field" && JSON.stringify(pathOf(field)) === '["_id"]');
}

/** The column, and then each struct's field, that the names of a filter's column lead through. */
export function fieldsAlong(names: readonly string[], columns: readonly Field[]): Field[] {
  const field = columns.find(({ name }) => name === names[0]);
  return field === undefined ? [] : [field, ...fieldsAlong(names.slice(1), childFields(field.type))];
}

/** Whether a query can name the field: the server reads dots and dollars as syntax, and the driver `_bsontype`. */
export function isPlainName(name: string): boolean {
  return name !== "" && name !== "_bsontype" && !name.startsWith("$") && !name.includes(".");
}

export function countMapped(fields: readonly Field[]): number {
  return fields.reduce((sum, field) => sum + 1 + countMapped(mappedChildren(field)), 0);
}

/** A user's schema, with every field nullable, since old documents may lack any. */
export function checkedMapping(fields: readonly Field[]): Field[] {
  if (countMapped(fields) > MAX_MAPPED_FIELDS) throw invalid(`it maps more than ${MAX_MAPPED_FIELDS} fields.`);
  for (const field of fields) {
    const origin = originOf(field);
    if (origin === "$REST" && kindOf(field) !== "json") throw invalid("a column FROM $REST must be JSON.");
    if (origin === "$ROOT" && !["json", "bson", "map", "struct"].includes(kindOf(field))) {
      throw invalid("a column FROM $ROOT must be JSON, BSON, a MAP or a STRUCT.");
    }
  }
  return fields.map(nullable);
}

function mappedChildren(field: Field): Field[] {
  if (field.type.kind === "map") return [field.type.value];
  return field.metadata?.[BSON_TYPE] === undefined ? childFields(field.type) : [];
}

function nullable(field: Field): Field {
  const kind = kindOf(field);
  if (pathOf(field).some((name) => name.includes("\0"))) throw invalid("a BSON name cannot hold a zero byte.");
  const children = mappedChildren(field).map(nullable);
  if (children.some((child) => originOf(child) !== "field")) throw invalid("only a column can be FROM $ROOT or $REST.");
  // FIXED_BINARY(12) holds ObjectIds too, and a filter must know that to take their text.
  let type = kind === "objectId" ? OBJECT_ID : field.type;
  if (type.kind === "list") type = { ...type, item: children[0] };
  else if (type.kind === "map") type = { ...type, value: children[0] };
  else if (children.length > 0) type = { kind: "struct", fields: children };
  return { ...field, type, nullable: true };
}

function invalid(reason: string): TrawlError {
  return invalidRequest(`Option mongodb.schema is wrong: ${reason}`);
}
