import {
  BINARY,
  BOOL,
  DATE,
  type DataType,
  type Field,
  FLOAT32,
  FLOAT64,
  field,
  INT8,
  INT16,
  INT32,
  INT64,
  type TimeUnit,
  UTF8,
} from "../../../shared/columns/types.ts";

/** Paimon's own types. Casts on read and the BinaryRow layout depend on lengths and precisions that Arrow drops. */
export type PaimonType = { readonly nullable: boolean } & (
  | { readonly root: PlainRoot }
  | { readonly root: "CHAR" | "VARCHAR" | "BINARY" | "VARBINARY"; readonly length: number }
  | { readonly root: "DECIMAL"; readonly precision: number; readonly scale: number }
  | { readonly root: "TIME" | "TIMESTAMP" | "TIMESTAMP_LTZ"; readonly precision: number }
  | { readonly root: "ARRAY" | "MULTISET"; readonly element: PaimonType }
  | { readonly root: "VECTOR"; readonly element: PaimonType; readonly length: number }
  | { readonly root: "MAP"; readonly key: PaimonType; readonly value: PaimonType }
  | { readonly root: "ROW"; readonly fields: readonly PaimonField[] }
);

export interface PaimonField {
  readonly id: number;
  readonly name: string;
  readonly type: PaimonType;
  /** Whether Java writes a default value in place of a null. */
  readonly hasDefault?: boolean;
}

/** The length of STRING and BYTES. */
export const MAX_LENGTH = 2 ** 31 - 1;

const PLAIN_TYPES = {
  BOOLEAN: BOOL,
  TINYINT: INT8,
  SMALLINT: INT16,
  INT: INT32,
  BIGINT: INT64,
  FLOAT: FLOAT32,
  DOUBLE: FLOAT64,
  DATE,
  BLOB: { kind: "binary", large: true },
  VARIANT: {
    kind: "struct",
    fields: [field("value", BINARY, false), field("metadata", BINARY, false)],
    annotation: "variant",
  },
  // Well-known binary.
  GEOMETRY: BINARY,
  GEOGRAPHY: BINARY,
} satisfies Record<string, DataType>;

type PlainRoot = keyof typeof PLAIN_TYPES;

export function isPlainRoot(name: string): name is PlainRoot {
  return Object.hasOwn(PLAIN_TYPES, name);
}

/** For types without children: equal but for nullability. */
export function isSameAtomicType(a: PaimonType, b: PaimonType): boolean {
  const [x, y] = [a, b] as Partial<Record<"length" | "precision" | "scale", number>>[];
  return a.root === b.root && x.length === y.length && x.precision === y.precision && x.scale === y.scale;
}

export function toField({ id, name, type }: PaimonField): Field {
  return { name, type: toDataType(type), nullable: type.nullable, id };
}

export function toDataType(type: PaimonType): DataType {
  switch (type.root) {
    case "CHAR":
    case "VARCHAR":
      return UTF8;
    case "BINARY":
    case "VARBINARY":
      return BINARY;
    case "DECIMAL":
      return { kind: "decimal", precision: type.precision, scale: type.scale };
    case "TIME":
      return { kind: "time", unit: "ms" };
    case "TIMESTAMP":
      return { kind: "timestamp", unit: unitOf(type.precision) };
    case "TIMESTAMP_LTZ":
      return { kind: "timestamp", unit: unitOf(type.precision), zone: "UTC" };
    case "ARRAY":
      return { kind: "list", item: child("item", type.element) };
    case "VECTOR":
      return { kind: "fixedList", item: child("item", type.element), size: type.length };
    case "MULTISET":
      return { kind: "map", key: mapKey(type.element), value: field("value", INT32) };
    case "MAP":
      return { kind: "map", key: mapKey(type.key), value: child("value", type.value) };
    case "ROW":
      return { kind: "struct", fields: type.fields.map(toField) };
    default:
      return PLAIN_TYPES[type.root];
  }
}

export function unitOf(precision: number): TimeUnit {
  if (precision === 0) return "s";
  return precision <= 3 ? "ms" : precision <= 6 ? "us" : "ns";
}

function child(name: string, type: PaimonType): Field {
  return field(name, toDataType(type), type.nullable);
}

function mapKey(type: PaimonType): Field {
  return field("key", toDataType(type), false);
}
