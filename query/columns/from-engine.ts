// What each of DuckDB's types is in a result, and how its storage becomes one of trawl's columns.
import { bitmapBytes, setBit } from "../../shared/columns/bitmap.ts";
import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { type Column, isValid, makeColumn, viewAs } from "../../shared/columns/column.ts";
import {
  BINARY,
  BOOL,
  byteWidth,
  childFields,
  DATE,
  type DataType,
  FLOAT32,
  FLOAT64,
  field,
  NULL,
  UTF8,
  UUID,
  VARIANT,
} from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { notSupported, type TrawlError } from "../../shared/runtime/errors.ts";
import { reverseUuids, someValue, storeProduct, WORD } from "./numbers.ts";
import { Scratch } from "./scratch.ts";
import { decimalWidth, type SqlType, spell } from "./sql-type.ts";

export interface ResultColumn {
  type: DataType;
  /** Its result is valid until its next call. It refuses a value that the type cannot hold. */
  fromStorage(column: Column): Column;
}

const integer = (bits: 8 | 16 | 32 | 64, signed: boolean): DataType => ({ kind: "int", bits, signed });

const SAME_LAYOUT: Partial<Record<SqlType["id"], DataType>> = {
  NULL,
  TINYINT: integer(8, true),
  SMALLINT: integer(16, true),
  INTEGER: integer(32, true),
  BIGINT: integer(64, true),
  UTINYINT: integer(8, false),
  USMALLINT: integer(16, false),
  UINTEGER: integer(32, false),
  UBIGINT: integer(64, false),
  FLOAT: FLOAT32,
  DOUBLE: FLOAT64,
  DATE,
  TIME: { kind: "time", unit: "us" },
  TIME_NS: { kind: "time", unit: "ns" },
  TIMESTAMP_S: { kind: "timestamp", unit: "s" },
  TIMESTAMP_MS: { kind: "timestamp", unit: "ms" },
  TIMESTAMP: { kind: "timestamp", unit: "us" },
  TIMESTAMP_NS: { kind: "timestamp", unit: "ns" },
  TIMESTAMPTZ: { kind: "timestamp", unit: "us", zone: "UTC" },
  TIMESTAMPTZ_NS: { kind: "timestamp", unit: "ns", zone: "UTC" },
  VARCHAR: UTF8,
  JSON: { kind: "utf8", annotation: "json" },
  BLOB: BINARY,
  GEOMETRY: { kind: "binary", annotation: "wkb" },
};

const MAX_WORD = 2 ** 31 - 1;
const SECONDS_IN_DAY = 86_400;
const MAX_DECIMAL = 10n ** 38n - 1n;
/** A 128-bit number whose top word is nearer to zero than this has at most 38 digits. */
const SAFE_TOP_WORD = Number(MAX_DECIMAL >> 96n);

/** `name` is that of the whole column, for messages. Throws if no type of Arrow's can stand for this one. */
export function resultColumn(type: SqlType, name: string): ResultColumn {
  const refuse = (what: string): TrawlError =>
    notSupported(`Column "${name}" of the result holds ${what}, which Arrow cannot. Cast it to VARCHAR.`);
  const same = SAME_LAYOUT[type.id];
  if (same !== undefined) return checked(same, (column) => checkTimes(column, same, refuse));
  switch (type.id) {
    case "BOOLEAN":
      return rewritten(BOOL, ({ values }, out) => {
        out.fill(0);
        for (let row = 0; row < values.length; row++) if (values[row] !== 0) setBit(out, row);
      });
    case "HUGEINT":
    case "UHUGEINT":
      return checked({ kind: "decimal", precision: 38, scale: 0 }, (column) => {
        if (hasTooManyDigits(column, type.id === "HUGEINT")) throw refuse(`a ${type.id} of more than 38 digits`);
      });
    case "DECIMAL":
      return decimals(type.precision, type.scale);
    case "UUID":
      return rewritten(UUID, (column, out) => reverseUuids(column, out, 0));
    case "INTERVAL":
      return rewritten({ kind: "duration", unit: "us" }, (column, out) => toDurations(column, out, refuse));
    case "ENUM":
      return enums(type.values);
    case "VARIANT":
      return checked(VARIANT, () => {});
    case "LIST":
    case "ARRAY": {
      const part = resultColumn(type.item, name);
      const item = field("item", part.type);
      return nested(type.id === "LIST" ? { kind: "list", item } : { kind: "fixedList", item, size: type.size }, [part]);
    }
    case "MAP": {
      const [key, value] = [resultColumn(type.key, name), resultColumn(type.value, name)];
      const map: DataType = { kind: "map", key: field("key", key.type, false), value: field("value", value.type) };
      return nested(map, [nested(childFields(map)[0].type, [key, value])]);
    }
    case "STRUCT":
    case "TUPLE": {
      const parts = type.members.map((member) => resultColumn(member.type, name));
      const fields = type.members.map((member, i) => field(member.name || `element${i + 1}`, parts[i].type));
      return nested({ kind: "struct", fields }, parts);
    }
    default:
      throw notSupported(
        `Column "${name}" of the result has the type ${spell(type)}, which trawl cannot return. Cast it to VARCHAR.`,
      );
  }
}

function checked(type: DataType, check: (column: Column) => void): ResultColumn {
  const fromStorage = (column: Column): Column => {
    check(column);
    return makeColumn(type, column.length, column);
  };
  return { type, fromStorage };
}

function rewritten(type: DataType, write: (column: Column, out: Uint8Array) => void): ResultColumn {
  const scratch = new Scratch();
  const fromStorage = (column: Column): Column => {
    const values = scratch.take(type.kind === "bool" ? bitmapBytes(column.length) : column.length * byteWidth(type));
    write(column, values);
    return makeColumn(type, column.length, { ...column, values });
  };
  return { type, fromStorage };
}

function nested(type: DataType, parts: ResultColumn[]): ResultColumn {
  const fromStorage = (column: Column): Column =>
    makeColumn(type, column.length, { ...column, children: parts.map((p, i) => p.fromStorage(column.children[i])) });
  return { type, fromStorage };
}

/** DuckDB's infinities are the greatest number and its negation, which any other reader would take for a real day. */
function checkTimes(column: Column, type: DataType, refuse: (what: string) => TrawlError): void {
  if (type.kind === "date") {
    if (someValue(column, 4, (words, at) => Math.abs(words[at]) === MAX_WORD)) throw refuse("an infinite DATE");
  } else if (type.kind === "timestamp") {
    if (someValue(column, 8, isInfinite)) throw refuse("an infinite TIMESTAMP");
  } else if (type.kind === "time") {
    const day = SECONDS_IN_DAY * (type.unit === "ns" ? 1e9 : 1e6);
    if (someValue(column, 8, (words, at) => words[at + 1] * WORD + (words[at] >>> 0) >= day)) {
      throw refuse("the TIME 24:00:00");
    }
  }
}

function isInfinite(words: Int32Array, at: number): boolean {
  return (words[at + 1] === MAX_WORD && words[at] === -1) || (words[at + 1] === ~MAX_WORD && words[at] === 1);
}

function hasTooManyDigits(column: Column, isSigned: boolean): boolean {
  return someValue(column, 16, (words, at) => {
    const top = isSigned ? words[at + 3] : words[at + 3] >>> 0;
    if (Math.abs(top) < SAFE_TOP_WORD) return false;
    const value = [2, 1, 0].reduce((sum, word) => (sum << 32n) + BigInt(words[at + word] >>> 0), BigInt(top));
    return value > MAX_DECIMAL || value < -MAX_DECIMAL;
  });
}

function decimals(precision: number, scale: number): ResultColumn {
  const type: DataType = { kind: "decimal", precision, scale };
  const width = decimalWidth(precision);
  if (width === 16) return checked(type, () => {});
  return rewritten(type, ({ values, length }, out) => {
    const from = width === 2 ? viewAs(Int16Array, values) : viewAs(Int32Array, values);
    const to = viewAs(Int32Array, out);
    for (let row = 0; row < length; row++) {
      const low = from[width === 8 ? row * 2 : row];
      const high = width === 8 ? from[row * 2 + 1] : low >> 31;
      to[row * 4] = low;
      to[row * 4 + 1] = high;
      to[row * 4 + 2] = high >> 31;
      to[row * 4 + 3] = high >> 31;
    }
  });
}

/** A day is always 24 hours, since the session's zone is UTC. A month has no one length. */
function toDurations(column: Column, out: Uint8Array, refuse: (what: string) => TrawlError): void {
  const [from, to] = [viewAs(Int32Array, column.values), viewAs(Int32Array, out)];
  for (let row = 0; row < column.length; row++) {
    if (!isValid(column, row)) continue;
    if (from[row * 4] !== 0) throw refuse("an INTERVAL with months");
    const seconds = from[row * 4 + 1] * SECONDS_IN_DAY;
    const daysFit = storeProduct(to, row * 2, seconds, Math.floor(seconds / WORD), 1_000_000);
    const low = (to[row * 2] >>> 0) + (from[row * 4 + 2] >>> 0);
    const high = to[row * 2 + 1] + from[row * 4 + 3] + Math.floor(low / WORD);
    if (!daysFit || (high | 0) !== high) throw refuse("an INTERVAL of more than 292,000 years");
    to[row * 2] = low;
    to[row * 2 + 1] = high;
  }
}

function enums(values: string[]): ResultColumn {
  const dictionary = columnOf(UTF8, [...values.map((value) => Buffer.from(value)), null]);
  const builder = new ColumnBuilder(UTF8);
  const fromStorage = (column: Column): Column => {
    const width = byteWidth(column.type);
    const codes =
      width === 1 ? column.values : viewAs<ArrayLike<number>>(width === 2 ? Uint16Array : Int32Array, column.values);
    const rows = Int32Array.from(codes);
    for (let row = 0; row < rows.length; row++) if (!isValid(column, row)) rows[row] = values.length;
    builder.reset();
    builder.appendRows(dictionary, rows);
    return builder.finish();
  };
  return { type: UTF8, fromStorage };
}
