import {
  BINARY,
  BOOL,
  DATE,
  type DataType,
  FLOAT32,
  FLOAT64,
  INT32,
  INT64,
  NULL,
  UTF8,
  UUID,
} from "../../shared/columns/types.ts";
import { EDGES, geometryType, parseCrs } from "../geo.ts";
import type { Rebase } from "../rebase.ts";
import type { Ticks } from "../wide-timestamps.ts";
import type { KeyValues } from "../writer-metadata.ts";
import { Converted, type LogicalType, type SchemaElement } from "./metadata.ts";
import { natural, present } from "./thrift.ts";

export const Physical = {
  BOOLEAN: 0,
  INT32: 1,
  INT64: 2,
  INT96: 3,
  FLOAT: 4,
  DOUBLE: 5,
  BYTE_ARRAY: 6,
  FIXED_LEN_BYTE_ARRAY: 7,
} as const;

const PHYSICAL_NAMES = Object.keys(Physical);
const PHYSICAL_WIDTHS = [0, 4, 8, 12, 4, 8, 0];
const MAX_DECIMAL_PRECISION = 76;
const JSON_TEXT: DataType = { kind: "utf8", annotation: "json" };
const UNITS = ["ms", "us", "ns"] as const;
const EARLY_NULL_TYPE = 24; // Early parquet-cpp marked a null column with this converted type.
const CONVERTED_TYPES: Partial<Record<number, DataType>> = {
  [Converted.UTF8]: UTF8,
  [Converted.ENUM]: UTF8,
  [Converted.JSON]: JSON_TEXT,
  [Converted.DATE]: DATE,
  [Converted.TIME_MILLIS]: { kind: "time", unit: "ms" },
  [Converted.TIME_MICROS]: { kind: "time", unit: "us" },
  [Converted.TIMESTAMP_MILLIS]: { kind: "timestamp", unit: "ms", zone: "UTC" },
  [Converted.TIMESTAMP_MICROS]: { kind: "timestamp", unit: "us", zone: "UTC" },
  [EARLY_NULL_TYPE]: NULL,
};

/** How a leaf's values are stored, and what they become. */
export interface LeafType {
  readonly physical: number;
  /** Bytes in a stored value; 0 for booleans and byte arrays. */
  readonly storedWidth: number;
  readonly type: DataType;
  /** What trawl does not understand about it. `type` is then the stored type, and reading the column is refused. */
  readonly unknown?: string;
  readonly rebase?: Rebase;
  /** Whether the seconds of its type are stored as milliseconds. */
  readonly storesMillis?: boolean;
  /** Set for every INT96, once its unit is chosen. */
  readonly int96?: Ticks;
}

export function readLeafType(element: SchemaElement, metadata?: KeyValues): LeafType {
  const physical = natural(element.type);
  if (physical >= PHYSICAL_NAMES.length) {
    return { physical, storedWidth: 0, type: BINARY, unknown: `physical type ${physical}` };
  }
  const storedWidth = PHYSICAL_WIDTHS[physical] ?? natural(element.typeLength);
  if (physical === Physical.FIXED_LEN_BYTE_ARRAY && storedWidth === 0) throw new Error("a fixed length is 0");
  const stored = { physical, storedWidth, type: storedType(physical, storedWidth) };
  const { logicalType: logical, convertedType: converted } = element;
  if (logical === undefined && converted === undefined) return stored;

  const type = logical ? logicalType(logical, stored, metadata) : convertedType(element, stored);
  if (type !== undefined && canHold(stored, type)) return { ...stored, type };
  const name = logical ? `logical type ${logical.memberId ?? 0}` : `converted type ${converted}`;
  const meaning = type === undefined ? name : `${name} (${Object.values(type).join(" ")})`;
  return { ...stored, unknown: `${meaning} on ${PHYSICAL_NAMES[physical]}` };
}

function storedType(physical: number, width: number): DataType {
  const types = [BOOL, INT32, INT64, { kind: "timestamp", unit: "ns" } as const, FLOAT32, FLOAT64, BINARY];
  return types[physical] ?? { kind: "fixedBinary", width };
}

function logicalType(logical: LogicalType, stored: LeafType, metadata?: KeyValues): DataType | undefined {
  const { decimal, time, timestamp, geometry, geography } = logical;
  if (logical.string || logical.enum) return UTF8;
  if (logical.json) return JSON_TEXT;
  if (logical.bson) return stored.type;
  if (logical.date) return DATE;
  if (logical.null) return NULL;
  if (logical.uuid) return UUID;
  if (logical.float16) return { kind: "float", bits: 16 };
  if (logical.integer) return integer(natural(logical.integer.bitWidth), logical.integer.isSigned === true);
  if (decimal) return { kind: "decimal", precision: natural(decimal.precision), scale: natural(decimal.scale) };
  if (geometry) return geometryType(parseCrs(geometry.crs, metadata));
  if (geography) {
    const edges = EDGES[geography.algorithm ?? 0];
    return edges === undefined ? undefined : geometryType({ ...parseCrs(geography.crs, metadata), edges });
  }
  const clock = time ?? timestamp;
  const unit = clock && UNITS.find((name) => present(clock.unit)[name]);
  if (unit === undefined) return undefined;
  if (time) return { kind: "time", unit };
  return timestamp?.isAdjustedToUtc ? { kind: "timestamp", unit, zone: "UTC" } : { kind: "timestamp", unit };
}

function convertedType(element: SchemaElement, stored: LeafType): DataType | undefined {
  const converted = natural(element.convertedType);
  if (converted === Converted.DECIMAL) {
    return { kind: "decimal", precision: natural(element.precision), scale: natural(element.scale ?? 0) };
  }
  if (converted === Converted.BSON || converted === Converted.INTERVAL) return stored.type;
  const signed = converted >= Converted.INT_8;
  const bits = 8 * 2 ** (converted - (signed ? Converted.INT_8 : Converted.UINT_8));
  return CONVERTED_TYPES[converted] ?? integer(bits, signed);
}

function integer(bits: number, signed: boolean): DataType | undefined {
  return bits === 8 || bits === 16 || bits === 32 || bits === 64 ? { kind: "int", bits, signed } : undefined;
}

function canHold({ physical, storedWidth, type: storedAs }: LeafType, type: DataType): boolean {
  if (type === storedAs) return true;
  switch (type.kind) {
    case "utf8":
    case "binary":
      return physical === Physical.BYTE_ARRAY;
    case "int":
      return physical === (type.bits === 64 ? Physical.INT64 : Physical.INT32);
    case "date":
      return physical === Physical.INT32;
    case "time":
      return physical === (type.unit === "ms" ? Physical.INT32 : Physical.INT64);
    case "timestamp":
      return physical === Physical.INT64;
    case "float":
      return physical === Physical.FIXED_LEN_BYTE_ARRAY && storedWidth === 2;
    case "fixedBinary":
      return physical === Physical.FIXED_LEN_BYTE_ARRAY && storedWidth === type.width;
    case "decimal":
      return (
        (storedAs.kind === "int" || physical >= Physical.BYTE_ARRAY) &&
        type.precision >= Math.max(type.scale, 1) &&
        type.precision <= MAX_DECIMAL_PRECISION
      );
    default:
      return true;
  }
}
