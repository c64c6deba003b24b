// The Arrow schema that pyarrow, Polars, arrow-rs and trawl embed. The numbers are those of Arrow's Schema.fbs.
import { withAnnotation } from "../../../shared/columns/schema/annotations.ts";
import { childFields, type DataType, type TimeUnit } from "../../../shared/columns/types.ts";
import { Table } from "../../arrow/flatbuffer.ts";
import { FIELD, HEADER_KIND, KIND, MESSAGE, metadataOf, UNITS } from "../../arrow/vocabulary.ts";
import { isInt64 } from "../../writer-metadata.ts";
import { arrowZone, type Hint } from "./hint.ts";

export const ARROW_SCHEMA = "ARROW:schema";
/**
 * Parquet has no unit of seconds, so trawl stores milliseconds and says "s" under this key of the field's metadata. The
 * field's type cannot say it, because Polars would then take a time's milliseconds for seconds.
 */
export const MEANT_UNIT = "trawl.unit";

const SCHEMA_FIELDS = 1;
const TYPE = { unit: 0, zone: 1, listSize: 0 };
const TELLING_KINDS = new Set<number | undefined>([
  KIND.date,
  KIND.time,
  KIND.timestamp,
  KIND.struct,
  KIND.fixedList,
  KIND.duration,
  KIND.largeBinary,
]);
const MILLISECONDS = 1; // The default unit of a date, a time and a duration. That of a timestamp is seconds.
/** A null takes the room of all its items, so a longer list is read as one of any size. */
const MAX_FIXED_ITEMS = 1024 * 1024;

/** `isOwn` says that trawl wrote the file. This and the hint's methods throw a RangeError if the schema is damaged. */
export function arrowHint(base64: string, isOwn: boolean): Hint | undefined {
  const bytes = Buffer.from(base64, "base64");
  // Arrow before 0.15 wrote the length with no marker before it.
  const message = Table.rootOf(bytes.subarray(bytes.readInt32LE(0) === -1 ? 8 : 4));
  const schema = message.byte(MESSAGE.headerKind) === HEADER_KIND.schema ? message.table(MESSAGE.header) : undefined;
  return schema && { refine: (stored) => stored, child: childrenOf(schema, SCHEMA_FIELDS, isOwn) };
}

/** A struct's fields must agree in place and name. Writers rename the items of lists and maps. */
function childrenOf(parent: Table, vector: number, isOwn: boolean, isEntry = false): Hint["child"] {
  return (stored, index, name) => {
    const field = parent.item(vector, index);
    if (field === undefined || saysNothing(field)) return undefined;
    if (stored.kind === "struct" && !isEntry && field.text(FIELD.name) !== name) return undefined;
    const child = childrenOf(field, FIELD.children, isOwn, stored.kind === "map");
    const isStruct = field.byte(FIELD.typeKind) === KIND.struct;
    return {
      refine: (type) => refine(type, field, isOwn),
      timestampUnit: timestampUnitOf(field),
      child: (type, ...place) => ((type.kind === "struct") === isStruct ? child(type, ...place) : undefined),
    };
  };
}

function timestampUnitOf(field: Table): TimeUnit | undefined {
  return field.byte(FIELD.typeKind) === KIND.timestamp
    ? UNITS[field.table(FIELD.type)?.short(TYPE.unit) ?? 0]
    : undefined;
}

/** True of most fields, which then cost little in a file of many columns. */
function saysNothing(field: Table): boolean {
  const isPlain = !TELLING_KINDS.has(field.byte(FIELD.typeKind));
  return isPlain && field.count(FIELD.children) === 0 && field.count(FIELD.metadata) === 0;
}

function refine(stored: DataType, field: Table, isOwn: boolean): DataType {
  const [kind, type] = [field.byte(FIELD.typeKind), field.table(FIELD.type)];
  if (type === undefined) return stored;
  if (kind === KIND.fixedList && stored.kind === "list") {
    const size = type.int(TYPE.listSize) ?? 0;
    const fits = size > 0 && size * fixedItems(stored.item.type) <= MAX_FIXED_ITEMS;
    return fits ? { kind: "fixedList", item: stored.item, size } : stored;
  }
  const metadata = metadataOf(field);
  const isScaled = isOwn && metadata[MEANT_UNIT] === "s" && "unit" in stored && stored.unit === "ms";
  const meant: DataType = isScaled ? { ...stored, unit: "s" } : stored;
  if (kind === KIND.timestamp) return refineTimestamp(meant, type);
  if (kind === KIND.date || kind === KIND.time || kind === KIND.duration) {
    return refineTicks(meant, kind, UNITS[type.short(TYPE.unit) ?? MILLISECONDS]);
  }
  const sized = isOwn && kind === KIND.largeBinary && stored.kind === "binary" ? { ...stored, large: true } : stored;
  return "annotation" in stored ? sized : withAnnotation(sized, metadata);
}

// arrow-rs stores as plain integers the times that Parquet has no type for: seconds, and a date64's milliseconds.

function refineTimestamp(stored: DataType, type: Table): DataType {
  const zone = type.text(TYPE.zone);
  const isSeconds = (type.short(TYPE.unit) ?? 0) === 0;
  if (isInt64(stored) && isSeconds) return { kind: "timestamp", unit: "s", ...(zone && { zone: arrowZone(zone) }) };
  return stored.kind === "timestamp" && stored.zone && zone ? { ...stored, zone: arrowZone(zone) } : stored;
}

function refineTicks(stored: DataType, kind: number, unit: TimeUnit | undefined): DataType {
  if (kind === KIND.duration) return isInt64(stored) && unit ? { kind: "duration", unit } : stored;
  if (kind === KIND.date) return isInt64(stored) && unit === "ms" ? { kind: "timestamp", unit } : stored;
  return unit === "s" && stored.kind === "int" && stored.bits === 32 && stored.signed ? { kind: "time", unit } : stored;
}

/** The values that one null of this type stands for. */
function fixedItems(type: DataType): number {
  if (type.kind === "fixedList") return type.size * fixedItems(type.item.type);
  return type.kind === "struct" ? childFields(type).reduce((sum, child) => sum + fixedItems(child.type), 0) : 1;
}
