// What each of trawl's types is in SQL, and how its columns become DuckDB's storage.
import { getBit } from "../../shared/columns/bitmap.ts";
import { type Column, isValid, makeColumn, viewAs } from "../../shared/columns/column.ts";
import { BSON_TYPE } from "../../shared/columns/schema/bson-types.ts";
import { formatType } from "../../shared/columns/schema/format-type.ts";
import {
  BINARY,
  byteWidth,
  childFields,
  type DataType,
  type Field,
  isVariant,
  namesOf,
} from "../../shared/columns/types.ts";
import { identifierSpeller, isIdentifier } from "../../shared/columns/values/identifiers.ts";
import { halfToNumber } from "../../shared/columns/values/scalar.ts";
import { notSupported } from "../../shared/runtime/errors.ts";
import { kernels, memory } from "./kernels/index.ts";
import { INPUT, OUTPUT, WINDOW_BYTES } from "./kernels/layout.ts";
import { reverseUuids, storeProduct, WORD } from "./numbers.ts";
import { Scratch } from "./scratch.ts";
import { decimalWidth, type FlatId, rawBytes, type SqlType } from "./sql-type.ts";

export interface InputColumn {
  type: SqlType;
  /** Why DuckDB cannot hold the column. `type` is then only a stand-in, which lets a statement be bound. */
  refusal?: string;
  /** Its result is valid until its next call. A variant stays in Parquet's encoding; see variants.ts. */
  toStorage(column: Column): Column;
}

type TypeOf<Kind> = Extract<DataType, { kind: Kind }>;

const MAX_PRECISION = 38;
const MAX_ARRAY_SIZE = 100_000;
const INTEGERS = { 8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT" } as const;
const TIMESTAMPS = { s: "TIMESTAMP_S", ms: "TIMESTAMP_MS", us: "TIMESTAMP", ns: "TIMESTAMP_NS" } as const;
const MICROSECONDS = { s: 1_000_000, ms: 1_000, us: 1 };

/** `name` is that of the whole column, for messages. */
export function inputColumn({ type, metadata }: Field, name: string): InputColumn {
  switch (type.kind) {
    case "null":
      return unchanged("NULL");
    case "bool":
      return rewritten({ id: "BOOLEAN" }, 1, ({ values }, out) => {
        for (let row = 0; row < out.length; row++) out[row] = getBit(values, row);
      });
    case "int":
      return unchanged(`${type.signed ? "" : "U"}${INTEGERS[type.bits]}`);
    case "float":
      if (type.bits === 16) return rewritten({ id: "FLOAT" }, 4, widenHalves);
      return unchanged(type.bits === 32 ? "FLOAT" : "DOUBLE");
    case "decimal":
      return decimals(type);
    case "date":
      return unchanged("DATE");
    case "time":
      if (type.unit === "ns") return unchanged("TIME_NS");
      return type.unit === "us" ? unchanged("TIME") : inMicroseconds("TIME", type, name);
    case "timestamp":
      if (type.zone === undefined) return unchanged(TIMESTAMPS[type.unit]);
      if (type.unit === "ns") return unchanged("TIMESTAMPTZ_NS");
      return type.unit === "us" ? unchanged("TIMESTAMPTZ") : inMicroseconds("TIMESTAMPTZ", type, name);
    case "duration":
      return inMicroseconds("INTERVAL", type, name);
    case "utf8":
      return unchanged(type.annotation === "json" || metadata?.[BSON_TYPE] === "JSON" ? "JSON" : "VARCHAR");
    case "binary":
      return unchanged("BLOB");
    case "fixedBinary":
      return fixedBytes(type);
    case "struct":
      return isVariant(type) ? variants(type) : structs(type, name);
    default:
      return lists(type, name);
  }
}

function unchanged(id: FlatId): InputColumn {
  return { type: { id }, toStorage: (column) => column };
}

function rewritten(type: SqlType, width: number, write: (column: Column, out: Uint8Array) => void): InputColumn {
  const scratch = new Scratch();
  const toStorage = (column: Column): Column => {
    const values = scratch.take(column.length * width);
    write(column, values);
    return makeColumn(rawBytes(width), column.length, { ...column, values });
  };
  return { type, toStorage };
}

function widenHalves(column: Column, out: Uint8Array): void {
  const [from, to] = [viewAs(Uint16Array, column.values), viewAs(Float32Array, out)];
  for (let row = 0; row < to.length; row++) to[row] = halfToNumber(from[row]);
}

function decimals({ precision, scale }: TypeOf<"decimal">): InputColumn {
  if (precision > MAX_PRECISION || scale < 0 || scale > precision) {
    return { ...unchanged("DOUBLE"), refusal: `SQL's decimals have at most ${MAX_PRECISION} digits, scale included` };
  }
  const type: SqlType = { id: "DECIMAL", precision, scale };
  const width = decimalWidth(precision);
  if (width === 16) return { type, toStorage: (column) => column };
  return rewritten(type, width, ({ values }, out) => {
    for (let at = 0; at < values.length; at += WINDOW_BYTES) {
      const part = values.subarray(at, at + WINDOW_BYTES);
      memory.bytes.set(part, INPUT);
      kernels.narrow(width, part.length / 16);
      out.set(memory.bytes.subarray(OUTPUT, OUTPUT + (part.length / 16) * width), (at / 16) * width);
    }
  });
}

/** An interval's microseconds come after its months and days, which stay zero. */
function inMicroseconds(id: FlatId, type: TypeOf<"time" | "timestamp" | "duration">, name: string): InputColumn {
  const step = id === "INTERVAL" ? 4 : 2;
  const isNarrow = byteWidth(type) === 4;
  const factor = type.unit === "ns" ? undefined : MICROSECONDS[type.unit];
  return rewritten({ id }, step * 4, (column, out) => {
    const [from, to] = [viewAs(Int32Array, column.values), viewAs(Int32Array, out)];
    for (let row = 0, at = step - 2; row < column.length; row++, at += step) {
      const low = isNarrow ? from[row] : from[row * 2];
      const high = isNarrow ? low >> 31 : from[row * 2 + 1];
      const isExact = factor ? storeProduct(to, at, low, high, factor) : storeThousandth(to, at, low, high);
      if (isExact || !isValid(column, row)) continue;
      const problem = factor ? "beyond the 292,000 years that SQL counts" : "with nanoseconds, which an INTERVAL lacks";
      throw notSupported(`Column "${name}" holds a ${formatType(type)} ${problem}. Leave it out of the query.`);
    }
  });
}

function storeThousandth(out: Int32Array, at: number, low: number, high: number): boolean {
  const highQuotient = Math.floor(high / 1000);
  const rest = (high - highQuotient * 1000) * WORD + (low >>> 0);
  out[at] = rest / 1000;
  out[at + 1] = highQuotient;
  return rest % 1000 === 0;
}

function fixedBytes(type: TypeOf<"fixedBinary">): InputColumn {
  if (type.annotation === "uuid") return rewritten({ id: "UUID" }, 16, (column, out) => reverseUuids(column, out, 15));
  if (isIdentifier(type)) return { type: { id: "VARCHAR" }, toStorage: identifierSpeller(type, BINARY) };
  const scratch = new Scratch();
  const toStorage = (column: Column): Column => {
    const offsets = viewAs(Int32Array, scratch.take(column.length * 4 + 4));
    for (let row = 0; row < offsets.length; row++) offsets[row] = row * type.width;
    return makeColumn(BINARY, column.length, { ...column, offsets });
  };
  return { type: { id: "BLOB" }, toStorage };
}

function variants({ fields }: TypeOf<"struct">): InputColumn {
  const toStorage = (column: Column): Column =>
    fields[0].name === "metadata" ? column : { ...column, children: column.children.toReversed() };
  return { type: { id: "VARIANT", members: [] }, toStorage };
}

/** SQL's names ignore the case of ASCII letters. */
export function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

function structs({ fields }: TypeOf<"struct">, name: string): InputColumn {
  const parts = fields.map((part) => inputColumn(part, name));
  const names = new Set(namesOf(fields).map(foldCase));
  if (names.size < fields.length || names.has("")) {
    const distinct = new Map(fields.map((part, i) => [foldCase(part.name) || "_", parts[i].type]));
    const type: SqlType = { id: "STRUCT", members: [...distinct].map(([name, type]) => ({ name, type })) };
    return { ...nested(type, parts), refusal: "the fields of SQL's structs need names that differ in more than case" };
  }
  return nested({ id: "STRUCT", members: fields.map((part, i) => ({ name: part.name, type: parts[i].type })) }, parts);
}

function lists(type: TypeOf<"list" | "fixedList" | "map">, name: string): InputColumn {
  if (type.kind === "map") {
    const [key, value] = [inputColumn(type.key, name), inputColumn(type.value, name)];
    const map: SqlType = { id: "MAP", key: key.type, value: value.type };
    return nested(map, [nested(map, [key, value])]);
  }
  const item = inputColumn(childFields(type)[0], name);
  const list = nested({ id: "LIST", item: item.type }, [item]);
  if (type.kind === "list") return list;
  if (type.size < 1 || type.size > MAX_ARRAY_SIZE) {
    return { ...list, refusal: `SQL's arrays of a fixed size have 1 to ${MAX_ARRAY_SIZE} items` };
  }
  return { ...list, type: { id: "ARRAY", item: item.type, size: type.size } };
}

function nested(type: SqlType, parts: InputColumn[]): InputColumn {
  return {
    type,
    refusal: parts.find((part) => part.refusal)?.refusal,
    toStorage: (column) => ({ ...column, children: parts.map((part, i) => part.toStorage(column.children[i])) }),
  };
}
