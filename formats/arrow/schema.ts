// The schema of an IPC file, with how each field is stored.
import { withAnnotation } from "../../shared/columns/schema/annotations.ts";
import {
  BINARY,
  BOOL,
  byteWidth,
  DATE,
  type DataType,
  type Field,
  field,
  MAX_NESTING,
  NULL,
  type TimeUnit,
  UTF8,
} from "../../shared/columns/types.ts";
import { damaged, overLimit, unsupported } from "../file-fault.ts";
import { arrowZone } from "../parquet/hints/hint.ts";
import type { Table } from "./flatbuffer.ts";
import { FIELD, KIND, metadataOf, UNITS } from "./vocabulary.ts";

const MAX_FIELDS = 200_000;
const MAX_FIXED_SIZE = 16 * 1024 * 1024;
const DECIMAL_DIGITS: Readonly<Record<number, number>> = { 32: 9, 64: 18, 128: 38, 256: 76 };

/** The buffers of each layout. Views have further ones, whose number each batch states. */
export const BUFFER_COUNTS = {
  null: 0,
  runs: 0,
  struct: 1,
  fixedList: 1,
  sparseUnion: 1,
  denseUnion: 2,
  bits: 2,
  fixed: 2,
  list: 2,
  dictionary: 2,
  views: 2,
  bytes: 3,
  listViews: 3,
};

export interface StoredField {
  /** What trawl makes of it. */
  readonly field: Field;
  readonly layout: keyof typeof BUFFER_COUNTS;
  /** The bytes of a value, an offset or a dictionary's index. */
  readonly width: number;
  /** Those that follow it in a batch. */
  readonly children: readonly StoredField[];
  readonly dictionary?: { readonly id: number; readonly isSigned: boolean; readonly values: StoredField };
  /** Names a type in or below it that trawl lacks. */
  readonly unknown?: string;
}

type Storage = Partial<Omit<StoredField, "field">> & { readonly type: DataType };

export function readSchema(schema: Table): StoredField[] {
  if (schema.short(0) === 1) throw unsupported("big-endian numbers");
  // Fields may share their bytes, so the header's size does not bound their number.
  let count = 0;
  const childrenOf = (parent: Table, vector: number, depth: number): StoredField[] =>
    Array.from({ length: parent.count(vector) }, (_, i) => {
      if (++count > MAX_FIELDS) throw overLimit(`it has more than ${MAX_FIELDS} fields`);
      if (depth > MAX_NESTING) throw overLimit(`its types are nested more than ${MAX_NESTING} deep`);
      const table = parent.item(vector, i) as Table;
      // Nothing makes a writer keep NOT NULL, and only at the top is it simple to check.
      return storedField(
        table,
        childrenOf(table, FIELD.children, depth + 1),
        depth > 0 || table.byte(FIELD.nullable) === 1,
      );
    });
  return childrenOf(schema, 1, 0);
}

function storedField(table: Table, children: readonly StoredField[], nullable: boolean): StoredField {
  const { type, ...storage } = storageOf(table.byte(FIELD.typeKind), table.table(FIELD.type), children);
  const described = field(
    table.text(FIELD.name) ?? "",
    withAnnotation(type, metadataOf(table)),
    nullable || type.kind === "null",
  );
  const unknown = storage.unknown ?? children.find((child) => child.unknown)?.unknown;
  const values: StoredField = {
    layout: "fixed",
    width: byteWidth(type),
    ...storage,
    field: described,
    children,
    unknown,
  };
  if (children.length > 0 && ["null", "bits", "fixed", "views", "bytes"].includes(values.layout)) throw malformed();
  const encoding = table.table(FIELD.dictionary);
  if (encoding === undefined) return values;
  const index = encoding.table(1);
  const bits = index === undefined ? 32 : oneOf(index.int(0), [8, 16, 32, 64]);
  const dictionary = { id: encoding.long(0) ?? 0, isSigned: index === undefined || index.byte(1) === 1, values };
  return { field: described, layout: "dictionary", width: bits / 8, children: [], dictionary, unknown };
}

function storageOf(kind: number | undefined, details: Table | undefined, children: readonly StoredField[]): Storage {
  const isLarge =
    kind === KIND.largeBinary || kind === KIND.largeUtf8 || kind === KIND.largeList || kind === KIND.largeListView;
  const width = isLarge ? 8 : 4;
  const item = (): Field => children[oneOf(children.length, [1]) - 1].field;
  switch (kind) {
    case KIND.binary:
    case KIND.largeBinary:
      return { type: BINARY, layout: "bytes", width };
    case KIND.utf8:
    case KIND.largeUtf8:
      return { type: UTF8, layout: "bytes", width };
    case KIND.binaryView:
    case KIND.utf8View:
      return { type: kind === KIND.utf8View ? UTF8 : BINARY, layout: "views" };
    case KIND.list:
    case KIND.largeList:
      return { type: { kind: "list", item: item() }, layout: "list", width };
    case KIND.listView:
    case KIND.largeListView:
      return { type: { kind: "list", item: item() }, layout: "listViews", width };
    case KIND.fixedList:
      return { type: { kind: "fixedList", item: item(), size: sizeOf(details) }, layout: "fixedList" };
    case KIND.struct:
      return { type: { kind: "struct", fields: children.map((child) => child.field) }, layout: "struct" };
    case KIND.map: {
      const entry = item().type;
      if (entry.kind !== "struct" || entry.fields.length !== 2) throw malformed();
      return {
        type: { kind: "map", key: { ...entry.fields[0], nullable: false }, value: entry.fields[1] },
        layout: "list",
        width,
      };
    }
    case KIND.runs:
      if (children.length !== 2 || children[0].layout !== "fixed" || children[0].field.type.kind !== "int")
        throw malformed();
      return { type: children[1].field.type, layout: "runs" };
    case KIND.union:
      return {
        type: BINARY,
        layout: details?.short(0) === 1 ? "denseUnion" : "sparseUnion",
        unknown: "Arrow's union type",
      };
    default:
      return scalarStorage(kind, details);
  }
}

function scalarStorage(kind: number | undefined, details: Table | undefined): Storage {
  const unit = (usual: number): TimeUnit => UNITS[oneOf(details?.short(0) ?? usual, [0, 1, 2, 3])];
  switch (kind) {
    case KIND.null:
      return { type: NULL, layout: "null" };
    case KIND.bool:
      return { type: BOOL, layout: "bits" };
    case KIND.int: {
      const signed = details?.byte(1) === 1;
      // Polars has integers of 128 bits.
      if (details?.int(0) !== 128)
        return { type: { kind: "int", bits: oneOf(details?.int(0), [8, 16, 32, 64] as const), signed } };
      return {
        type: { kind: "decimal", precision: 38, scale: 0 },
        unknown: signed ? undefined : "unsigned integers of 128 bits",
      };
    }
    case KIND.float:
      return { type: { kind: "float", bits: ([16, 32, 64] as const)[oneOf(details?.short(0) ?? 0, [0, 1, 2])] } };
    case KIND.decimal: {
      const [precision, scale, bits] = [details?.int(0) ?? 0, details?.int(1) ?? 0, details?.int(2) ?? 128];
      if (!(precision >= 1 && precision <= DECIMAL_DIGITS[bits]) || Math.abs(scale) > 127) throw malformed();
      return { type: { kind: "decimal", precision, scale }, width: bits / 8 };
    }
    case KIND.date:
      return { type: DATE, width: unit(1) === "s" ? 4 : 8 };
    case KIND.time:
      return { type: { kind: "time", unit: unit(1) } };
    case KIND.duration:
      return { type: { kind: "duration", unit: unit(1) } };
    case KIND.timestamp: {
      const zone = details?.text(1);
      return { type: { kind: "timestamp", unit: unit(0), ...(zone && { zone: arrowZone(zone) }) } };
    }
    case KIND.fixedBinary:
      return { type: { kind: "fixedBinary", width: sizeOf(details) } };
    case KIND.interval:
      return { type: BINARY, unknown: "Arrow's calendar interval type" };
    default:
      throw unsupported(`the Arrow type number ${kind}`);
  }
}

function sizeOf(details: Table | undefined): number {
  const size = details?.int(0) ?? 0;
  if (size < 0) throw malformed();
  if (size > MAX_FIXED_SIZE) throw overLimit(`a type has a fixed size above ${MAX_FIXED_SIZE}`);
  return size;
}

function oneOf<Choice extends number>(value: number | undefined, choices: readonly Choice[]): Choice {
  if (!choices.includes(value as Choice)) throw malformed();
  return value as Choice;
}

function malformed(): Error {
  return damaged("its schema is malformed");
}
