export type TimeUnit = "s" | "ms" | "us" | "ns";

/**
 * The Arrow types that trawl produces, as plain JSON so that a schema can travel in a job spec. An `annotation` says
 * what the values stand for, and changes nothing about their layout.
 */
export type DataType =
  | { kind: "null" }
  | { kind: "bool" }
  | { kind: "int"; bits: 8 | 16 | 32 | 64; signed: boolean }
  | { kind: "float"; bits: 16 | 32 | 64 }
  /** 128 bits up to precision 38, 256 above. */
  | { kind: "decimal"; precision: number; scale: number }
  /** Days since 1970, in 32 bits. */
  | { kind: "date" }
  /** 32 bits for s and ms, 64 for us and ns. */
  | { kind: "time"; unit: TimeUnit }
  /** With a zone an instant, without one a wall clock. */
  | { kind: "timestamp"; unit: TimeUnit; zone?: string }
  | { kind: "duration"; unit: TimeUnit }
  | { kind: "utf8"; annotation?: "json" }
  /**
   * Offsets are 32 bits in memory either way; `large` widens them on the way out. A geometry is "wkb", and its `geo` is
   * GeoArrow's JSON with the reference system and the edges.
   */
  | { kind: "binary"; large?: boolean; annotation?: "wkb"; geo?: string }
  | { kind: "fixedBinary"; width: number; annotation?: "uuid" | "objectId" }
  | { kind: "list"; item: Field }
  | { kind: "fixedList"; item: Field; size: number }
  /** Laid out as a list of one struct child, `entries`; see `childFields`. */
  | { kind: "map"; key: Field; value: Field }
  | { kind: "struct"; fields: Field[]; annotation?: "variant" };

export type IdentifierType = { kind: "fixedBinary"; width: number; annotation: "uuid" | "objectId" };

export interface Field {
  name: string;
  type: DataType;
  nullable: boolean;
  /** The table format's field id, where there is one. */
  id?: number;
  /** Goes into the Arrow field. See bson-types.ts for what MongoDB keeps here. */
  metadata?: Readonly<Record<string, string>>;
}

export const NULL: DataType = { kind: "null" };
export const BOOL: DataType = { kind: "bool" };
export const INT8: DataType = { kind: "int", bits: 8, signed: true };
export const INT16: DataType = { kind: "int", bits: 16, signed: true };
export const INT32: DataType = { kind: "int", bits: 32, signed: true };
export const INT64: DataType = { kind: "int", bits: 64, signed: true };
export const FLOAT32: DataType = { kind: "float", bits: 32 };
export const FLOAT64: DataType = { kind: "float", bits: 64 };
export const DATE: DataType = { kind: "date" };
export const UTF8: DataType = { kind: "utf8" };
export const BINARY: DataType = { kind: "binary" };
export const UUID: IdentifierType = { kind: "fixedBinary", width: 16, annotation: "uuid" };
export const OBJECT_ID: IdentifierType = { kind: "fixedBinary", width: 12, annotation: "objectId" };
/** Paimon's has the same parts in the other order. */
export const VARIANT: DataType = {
  kind: "struct",
  fields: [field("metadata", BINARY, false), field("value", BINARY, false)],
  annotation: "variant",
};

export const TICKS_PER_SECOND: Readonly<Record<TimeUnit, bigint>> = {
  s: 1n,
  ms: 1_000n,
  us: 1_000_000n,
  ns: 1_000_000_000n,
};

/** Deepest nesting of types that any reader accepts; pyarrow refuses an IPC schema much deeper. */
export const MAX_NESTING = 60;

export function field(name: string, type: DataType, nullable = true): Field {
  return { name, type, nullable };
}

export function isVariant(type: DataType): boolean {
  return type.kind === "struct" && type.annotation === "variant";
}

export function namesOf(fields: readonly { readonly name: string }[]): string[] {
  return fields.map(({ name }) => name);
}

/** Bytes a value takes in `Column.values`; 0 for the types that have no fixed width in bytes. */
export function byteWidth(type: DataType): number {
  switch (type.kind) {
    case "int":
    case "float":
      return type.bits / 8;
    case "decimal":
      return type.precision > 38 ? 32 : 16;
    case "date":
      return 4;
    case "time":
      return type.unit === "s" || type.unit === "ms" ? 4 : 8;
    case "timestamp":
    case "duration":
      return 8;
    case "fixedBinary":
      return type.width;
    default:
      return 0;
  }
}

export function hasOffsets(type: DataType): boolean {
  return type.kind === "utf8" || type.kind === "binary" || type.kind === "list" || type.kind === "map";
}

/** The fields of a column's `children`, in Arrow's layout. */
export function childFields(type: DataType): Field[] {
  switch (type.kind) {
    case "list":
    case "fixedList":
      return [type.item];
    case "map":
      return [field("entries", { kind: "struct", fields: [type.key, type.value] }, false)];
    case "struct":
      return type.fields;
    default:
      return [];
  }
}

/**
 * Whether columns of one type can stand in for the other. Nullability, ids, annotations and list items' names do not
 * count.
 */
export function sameType(a: DataType, b: DataType): boolean {
  return signature(a) === signature(b);
}

function signature(type: DataType): string {
  switch (type.kind) {
    case "struct":
      return `struct<${type.fields.map((child) => JSON.stringify(child.name) + signature(child.type))}>`;
    case "map":
      return `map<${signature(type.key.type)},${signature(type.value.type)}>`;
    case "list":
      return `list<${signature(type.item.type)}>`;
    case "fixedList":
      return `list<${signature(type.item.type)},${type.size}>`;
    case "binary":
    case "utf8":
      return type.kind;
    case "fixedBinary":
      return `binary<${type.width}>`;
    default:
      return JSON.stringify(type, Object.keys(type).sort());
  }
}
