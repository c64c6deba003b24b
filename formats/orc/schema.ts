import {
  BINARY,
  BOOL,
  childFields,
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
  MAX_NESTING,
  type TimeUnit,
  UTF8,
  UUID,
} from "../../shared/columns/types.ts";
import { damaged, overLimit, unsupported } from "../file-fault.ts";
import type { FieldPath } from "../format.ts";
import { EDGES, geometryType, parseCrs } from "../geo.ts";
import { FROM_HYBRID, type Rebase } from "../rebase.ts";
import type { Ticks, TimestampUnits } from "../wide-timestamps.ts";
import { isInt64, SPARK_TYPE, withSparkType } from "../writer-metadata.ts";
import { hasFarTimestamp } from "./far-timestamps.ts";
import type { Message } from "./protobuf.ts";
import type { Tail } from "./tail.ts";

const TYPE = { kind: 1, subtypes: 2, fieldNames: 3, precision: 5, scale: 6, attributes: 7, crs: 8, edges: 9 };
const PAIR = { key: 1, value: 2 };
const MAX_TYPES = 100_000;
const MAX_PRECISION = 38;
/** Hive 0.11 declared neither precision nor scale. */
const UNDECLARED_DECIMAL: DataType = { kind: "decimal", precision: 38, scale: 18 };

/** The kinds in the order of their numbers, each with its Arrow type unless `arrowType` must work that out. */
const PLAIN_TYPES = {
  boolean: BOOL,
  byte: INT8,
  short: INT16,
  int: INT32,
  long: INT64,
  float: FLOAT32,
  double: FLOAT64,
  string: UTF8,
  binary: BINARY,
  timestamp: undefined,
  list: undefined,
  map: undefined,
  struct: undefined,
  union: undefined,
  decimal: undefined,
  date: DATE,
  varchar: UTF8,
  char: UTF8,
  instant: undefined,
  geometry: undefined,
  geography: undefined,
};
type TypeKind = keyof typeof PLAIN_TYPES;
const KINDS = Object.keys(PLAIN_TYPES) as TypeKind[];

/** A column of the file, nested ones too, with the Arrow type that it becomes. */
export interface OrcColumn {
  readonly id: number;
  readonly kind: TypeKind;
  readonly type: DataType;
  readonly children: readonly OrcColumn[];
  /** For a date or a timestamp in the hybrid calendar. */
  readonly rebase?: Rebase;
  /** For a timestamp that is stored as one. */
  readonly ticks?: Ticks;
}

/** The top-level columns and their fields, in step. */
export interface OrcSchema {
  readonly fields: readonly Field[];
  readonly columns: readonly OrcColumn[];
  /** Whether they are the fields of a struct, column 0. A file of any other type has one column, `value`. */
  readonly isStruct: boolean;
}

export function parseSchema(tail: Tail, units: TimestampUnits, usesWriterMetadata: boolean): OrcSchema {
  const { types, isHybrid } = tail;
  const writerUnit = usesWriterMetadata && tail.isFromSpark ? "us" : undefined;
  const isRebased = usesWriterMetadata && isHybrid && !types.slice(1, 2).some(isOfTableFormat);
  if (types.length > MAX_TYPES) throw overLimit(`its schema has more than ${MAX_TYPES} types`);
  let nextId = 0;

  const parse = (id: number, depth: number, path: FieldPath): OrcColumn => {
    // Types are numbered in the order of this walk, which also rules out cycles.
    if (id !== nextId++ || id >= types.length) throw damaged("its types do not form a tree");
    if (depth > MAX_NESTING) throw overLimit(`its types nest more than ${MAX_NESTING} deep`);
    const stored = types[id];
    const kind = KINDS[stored.number(TYPE.kind) ?? 0];
    if (kind === undefined) throw unsupported(`ORC type kind ${stored.number(TYPE.kind)}`);
    const subtypes = stored.numbers(TYPE.subtypes);
    const names = childNames(kind, stored, subtypes.length);
    if (names.length !== subtypes.length) throw damaged(`a ${kind} type has ${subtypes.length} children`);
    if (new Set(names).size < names.length) throw unsupported("a struct with two fields of one name");
    const stepTo = (index: number): string | number => (kind === "list" || kind === "map" ? index : names[index]);
    const childDepth = depth + (kind === "map" ? 2 : 1);
    const children = subtypes.map((child, index) => parse(child, childDepth, [...path, stepTo(index)]));
    const fields = children.map((child, index) => field(names[index], child.type));
    const isFar = (): boolean => hasFarTimestamp(tail.statisticsOf(id));
    const ticks = kind === "timestamp" || kind === "instant" ? units.ticksFor(path, { writerUnit, isFar }) : undefined;
    const type = arrowType(kind, stored, fields, ticks?.unit);
    const rebase = isRebased && (type.kind === "date" || type.kind === "timestamp") ? FROM_HYBRID : undefined;
    return { id, kind, children, type: usesWriterMetadata ? withAttributes(type, stored) : type, rebase, ticks };
  };

  const root = parse(0, 0, KINDS[types[0]?.number(TYPE.kind) ?? 0] === "struct" ? [] : ["value"]);
  if (root.kind !== "struct") return { fields: [field("value", root.type)], columns: [root], isStruct: false };
  return { fields: childFields(root.type), columns: root.children, isStruct: true };
}

export function withDescendants(column: OrcColumn): OrcColumn[] {
  return [column, ...column.children.flatMap(withDescendants)];
}

function childNames(kind: TypeKind, stored: Message, count: number): string[] {
  if (kind === "struct") return stored.texts(TYPE.fieldNames);
  if (kind === "union") return Array.from({ length: count }, (_, index) => `member${index}`);
  if (kind === "map") return ["key", "value"];
  return kind === "list" ? ["item"] : [];
}

function arrowType(kind: TypeKind, stored: Message, fields: Field[], unit: TimeUnit = "ns"): DataType {
  switch (kind) {
    case "timestamp":
      return { kind: "timestamp", unit };
    case "instant":
      return { kind: "timestamp", unit, zone: "UTC" };
    case "decimal":
      return decimalType(stored.number(TYPE.precision) ?? 0, stored.number(TYPE.scale) ?? 0);
    case "geometry":
      return geometryType(parseCrs(stored.texts(TYPE.crs)[0]));
    case "geography":
      return geometryType({ ...parseCrs(stored.texts(TYPE.crs)[0]), edges: edgesOf(stored) });
    case "list":
      return { kind: "list", item: fields[0] };
    case "map":
      return { kind: "map", key: { ...fields[0], nullable: false }, value: fields[1] };
    default:
      return PLAIN_TYPES[kind] ?? { kind: "struct", fields };
  }
}

function edgesOf(geography: Message): unknown {
  const number = geography.number(TYPE.edges) ?? 0;
  if (number >= EDGES.length) throw unsupported(`geography edges of kind ${number}`);
  return EDGES[number];
}

function decimalType(precision: number, scale: number): DataType {
  if (precision === 0) return UNDECLARED_DECIMAL;
  if (precision > MAX_PRECISION || scale > precision) throw damaged(`it has the type decimal(${precision}, ${scale})`);
  return { kind: "decimal", precision, scale };
}

/** What Spark, Iceberg and Paimon say of a column in its type's attributes. */
function attributesOf(type: Message): Map<string, string> {
  return new Map(type.messages(TYPE.attributes).map((pair) => [pair.texts(PAIR.key)[0], pair.texts(PAIR.value)[0]]));
}

function withAttributes(stored: DataType, type: Message): DataType {
  if (!isInt64(stored) && stored.kind !== "binary") return stored;
  const attributes = attributesOf(type);
  if (stored.kind === "binary") return attributes.get("iceberg.binary-type") === "UUID" ? UUID : stored;
  if (attributes.get("iceberg.long-type") === "TIME") return { kind: "time", unit: "us" };
  return withSparkType(stored, attributes.get(SPARK_TYPE));
}

/** These store days as Arrow counts them, but leave Java's default calendar in the footer. */
function isOfTableFormat(type: Message): boolean {
  const attributes = attributesOf(type);
  return attributes.has("iceberg.id") || attributes.has("paimon.id");
}

export function idsOf(columns: readonly OrcColumn[]): number[] {
  return columns.flatMap(withDescendants).map(({ id }) => id);
}
