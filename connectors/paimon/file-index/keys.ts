// How file indexes store the values of each type.
import { floorDivide } from "../../../shared/columns/values/numbers.ts";
import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { compareValues } from "../../../shared/predicate/order.ts";
import type { ColumnTest } from "../../../shared/predicate/predicate.ts";
import type { PaimonType } from "../model/types.ts";
import type { Cursor } from "./index-bytes.ts";

/** With a longer list, asking an index takes longer than reading the column. */
const MAX_KEYS = 1000;

export interface KeyType {
  readonly root: PaimonType["root"];
  readonly isBytes: boolean;
  /** Whether no two values have the same key. If two may, keys only tell which rows might equal a value. */
  readonly isExact: boolean;
  keyOf(value: Scalar): Scalar;
  read(cursor: Cursor): Scalar;
}

/** What one kind of index is asked: which rows might pass a test of its column. */
export interface Question {
  readonly test: ColumnTest;
  readonly keys: KeyType;
}

const readInt = (cursor: Cursor): Scalar => BigInt(cursor.int());
const readLong = (cursor: Cursor): Scalar => cursor.bytes(8).readBigInt64BE();
const readBytes = (cursor: Cursor): Scalar => cursor.bytes(cursor.int());

const READERS: Partial<Record<PaimonType["root"], KeyType["read"]>> = {
  BOOLEAN: (cursor) => cursor.byte() !== 0,
  TINYINT: (cursor) => BigInt(cursor.bytes(1).readInt8()),
  SMALLINT: (cursor) => BigInt(cursor.bytes(2).readInt16BE()),
  INT: readInt,
  DATE: readInt,
  TIME: readInt,
  BIGINT: readLong,
  DECIMAL: readLong,
  TIMESTAMP: readLong,
  TIMESTAMP_LTZ: readLong,
  FLOAT: (cursor) => cursor.bytes(4).readFloatBE(),
  DOUBLE: (cursor) => cursor.bytes(8).readDoubleBE(),
  CHAR: readBytes,
  VARCHAR: readBytes,
  BINARY: readBytes,
  VARBINARY: readBytes,
};

/** Undefined where what is read of a data file may differ from what its index was given. */
export function keyTypeOf(type: PaimonType, isOrc: boolean): KeyType | undefined {
  const { root } = type;
  const read = READERS[root];
  const precision = "precision" in type ? type.precision : 0;
  const isTimestamp = root === "TIMESTAMP" || root === "TIMESTAMP_LTZ";
  // ORC pads a CHAR and passes timestamps through a time zone. A TIMESTAMP(0) is read in seconds and indexed in milliseconds.
  const differs = isTimestamp ? isOrc || precision === 0 : root === "CHAR" && isOrc;
  if (read === undefined || differs || (root === "DECIMAL" && precision > 18)) return undefined;
  const dropsNanos = isTimestamp && precision > 6;
  const keyOf = (value: Scalar): Scalar => (dropsNanos ? floorDivide(value as bigint, 1000n) : value);
  return { root, isBytes: read === readBytes, isExact: !dropsNanos, keyOf, read };
}

/** The rising keys that a test of equality names. Undefined for other tests, and where keys cannot answer it. */
export function equalityOf(test: ColumnTest, type: KeyType): { keys: Scalar[]; negated: boolean } | undefined {
  const isComparison = test.kind === "compare" && (test.op === "=" || test.op === "<>");
  if (!isComparison && test.kind !== "in") return undefined;
  const [values, negated] = test.kind === "in" ? [test.values, test.negated] : [[test.value], test.op === "<>"];
  if (values.length > MAX_KEYS || (negated && !type.isExact)) return undefined;
  return { keys: values.map(type.keyOf).sort(compareValues), negated };
}
