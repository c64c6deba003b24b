import { schemaMismatch, type TrawlError } from "../../runtime/errors.ts";
import { ColumnBuilder } from "../builder.ts";
import { type Column, isValid, makeColumn, viewAs } from "../column.ts";
import { formatType } from "../schema/format-type.ts";
import {
  BINARY,
  byteWidth,
  childFields,
  type DataType,
  type Field,
  sameType,
  TICKS_PER_SECOND,
  UTF8,
} from "../types.ts";
import { identifierSpeller, isIdentifier } from "../values/identifiers.ts";
import { countSteps, fitsNumber, isBytes, isUnsigned, numbersOf, stepOf } from "../values/numbers.ts";
import { ConstantColumn, scalarAt } from "../values/scalar.ts";
import { hasZone, scalarToText } from "../values/text.ts";
import { offsetsOf } from "./compare.ts";

/** Its result shares memory with its argument, and is valid until its next call. */
export type Caster = (column: Column) => Column;

type TypeOf<Kind> = Extract<DataType, { kind: Kind }>;

const MAX_PRECISION = 76;
const INTEGER_DIGITS = { 8: 3, 16: 5, 32: 10, 64: 19 };

/** The narrowest type that holds every value of both. Structs are united by name. */
export function commonType(a: DataType, b: DataType): DataType | undefined {
  if (a.kind === "null") return b;
  if (b.kind === "null") return a;
  if (a.kind === "struct" && b.kind === "struct") {
    const fields = commonFields(a.fields, b.fields);
    // A variant has exactly its two parts.
    if ((a.annotation ?? b.annotation) !== undefined && fields?.length !== Math.min(a.fields.length, b.fields.length))
      return undefined;
    return fields && (a.annotation === b.annotation ? { ...a, fields } : { kind: "struct", fields });
  }
  if (a.kind === "map" && b.kind === "map") {
    const key = commonField(a.key, b.key);
    const value = commonField(a.value, b.value);
    return key && value && { kind: "map", key, value };
  }
  if ("item" in a && "item" in b) {
    const item = commonField(a.item, b.item);
    const sameSize = a.kind === "fixedList" && b.kind === "fixedList" && a.size === b.size;
    return item && (sameSize ? { ...a, item } : { kind: "list", item });
  }
  if (isBytes(a) && isBytes(b)) return commonBytes(a, b);
  if (sameType(a, b)) return a;
  return commonNumber(a, b) ?? commonNumber(b, a) ?? commonTime(a, b) ?? commonTime(b, a);
}

/** An annotation is kept only if it is true of the values of both. Any bytes of the right width are an identifier. */
function commonBytes(a: DataType, b: DataType): DataType {
  if (a.kind === "fixedBinary" && sameType(a, b)) return isIdentifier(a) ? a : b;
  if (a.kind === "utf8" && b.kind === "utf8" && a.annotation === b.annotation) return a;
  if ([a, b].some(isText) && [a, b].every((type) => isText(type) || isIdentifier(type))) return UTF8;
  const large = [a, b].some((type) => type.kind === "binary" && type.large);
  const agree = a.kind === "binary" && b.kind === "binary" && a.annotation === b.annotation && a.geo === b.geo;
  return { ...(agree ? a : BINARY), ...(large && { large }) };
}

function isText(type: DataType): boolean {
  return type.kind === "utf8";
}

function commonField(a: Field, b: Field): Field | undefined {
  const type = commonType(a.type, b.type);
  return type && { ...a, type, nullable: a.nullable || b.nullable };
}

function commonFields(a: readonly Field[], b: readonly Field[]): Field[] | undefined {
  const onlyInB = new Map(b.map((field) => [field.name, field]));
  const fields: Field[] = [];
  for (const field of a) {
    const other = onlyInB.get(field.name);
    const common = other ? commonField(field, other) : { ...field, nullable: true };
    if (!common) return undefined;
    fields.push(common);
    onlyInB.delete(field.name);
  }
  for (const field of onlyInB.values()) fields.push({ ...field, nullable: true });
  return fields;
}

function commonNumber(a: DataType, b: DataType): DataType | undefined {
  if (a.kind === "float" && b.kind === "float") return a.bits > b.bits ? a : b;
  if (a.kind === "float" && b.kind === "int" && b.bits < 64) {
    return { kind: "float", bits: b.bits === 32 || a.bits === 64 ? 64 : 32 };
  }
  if (a.kind === "int" && b.kind === "int") {
    if (a.signed === b.signed) return a.bits > b.bits ? a : b;
    const bits = Math.max(...[a, b].map((type) => (type.signed ? type.bits : type.bits * 2)));
    if (bits <= 64) return { kind: "int", bits: bits as 16 | 32 | 64, signed: true };
  }
  const x = asDecimal(a);
  const y = asDecimal(b);
  if (!x || !y) return undefined;
  const scale = Math.max(x.scale, y.scale);
  const precision = Math.max(x.precision - x.scale, y.precision - y.scale) + scale;
  return precision <= MAX_PRECISION ? { kind: "decimal", precision, scale } : undefined;
}

function asDecimal(type: DataType): TypeOf<"decimal"> | undefined {
  if (type.kind !== "int") return type.kind === "decimal" ? type : undefined;
  return { kind: "decimal", precision: type.bits === 64 && !type.signed ? 20 : INTEGER_DIGITS[type.bits], scale: 0 };
}

function commonTime(a: DataType, b: DataType): DataType | undefined {
  if (hasZone(a) !== hasZone(b)) return undefined;
  if (a.kind === "timestamp" && b.kind === "date") return a;
  if (a.kind !== b.kind || !("unit" in a && "unit" in b)) return undefined;
  const unit = TICKS_PER_SECOND[a.unit] > TICKS_PER_SECOND[b.unit] ? a.unit : b.unit;
  const zonesDiffer = a.kind === "timestamp" && b.kind === "timestamp" && a.zone !== b.zone;
  return zonesDiffer ? { kind: "timestamp", unit, zone: "UTC" } : { ...a, unit };
}

/**
 * Undefined unless `to` holds all that `from` can. The one exception is a finer time unit, which covers fewer years:
 * a value beyond them is SCHEMA_MISMATCH. Struct fields are matched by name, and those that `from` lacks are null.
 */
export function losslessCaster(from: DataType, to: DataType): Caster | undefined {
  if (sameType(from, to)) return (column) => relabel(column, to);
  if (from.kind === "null") return nullCaster(to);
  if (from.kind === "struct" && to.kind === "struct") return structCaster(from, to);
  if (childFields(from).length > 0) return itemsCaster(from, to);
  if (isIdentifier(from) && to.kind === "utf8") return identifierSpeller(from, to);
  const rezoned = from.kind === "timestamp" && to.kind === "timestamp" && hasZone(from) && hasZone(to);
  const common = commonType(rezoned ? { ...from, zone: to.zone } : from, to);
  if (!common || !sameType(common, to)) return undefined;
  if (isBytes(to)) return (column) => makeColumn(to, column.length, { ...column, offsets: offsetsOf(column) });
  return fitsNumber(to) && byteWidth(from) < byteWidth(to) ? numberCaster(to) : integerCaster(from, to);
}

function relabel(column: Column, type: DataType): Column {
  if (column.type === type) return column;
  const children = childFields(type).map((child, i) => relabel(column.children[i], child.type));
  return makeColumn(type, column.length, { ...column, children });
}

export function nullCaster(to: DataType): Caster {
  const nulls = new ConstantColumn(to, null);
  return (column) => nulls.ofLength(column.length);
}

function structCaster(from: TypeOf<"struct">, to: TypeOf<"struct">): Caster | undefined {
  const unused = new Map(from.fields.map((field, index) => [field.name, index]));
  const parts: Caster[] = [];
  for (const field of to.fields) {
    const index = unused.get(field.name);
    const cast = index === undefined ? nullCaster(field.type) : losslessCaster(from.fields[index].type, field.type);
    if (!cast) return undefined;
    parts.push(index === undefined ? cast : (column) => cast(column.children[index]));
    unused.delete(field.name);
  }
  if (unused.size > 0) return undefined;
  return (column) => makeColumn(to, column.length, { ...column, children: parts.map((part) => part(column)) });
}

function itemsCaster(from: DataType, to: DataType): Caster | undefined {
  if (from.kind === "map" && to.kind === "map") {
    const key = losslessCaster(from.key.type, to.key.type);
    const value = losslessCaster(from.value.type, to.value.type);
    if (!key || !value) return undefined;
    const entryType = childFields(to)[0].type;
    return (column) => {
      const { length, children } = column.children[0];
      const entries = makeColumn(entryType, length, { children: [key(children[0]), value(children[1])] });
      return makeColumn(to, column.length, { ...column, children: [entries] });
    };
  }
  if (!("item" in from && "item" in to)) return undefined;
  if (to.kind === "fixedList" && (from.kind !== "fixedList" || from.size !== to.size)) return undefined;
  const item = losslessCaster(from.item.type, to.item.type);
  if (!item) return undefined;
  return (column) => {
    const offsets = to.kind === "list" ? offsetsOf(column) : undefined;
    return makeColumn(to, column.length, { ...column, offsets, children: [item(column.children[0])] });
  };
}

/** A caster that keeps the nulls and has `fill` write the values into a buffer that it reuses. */
export function valuesCaster(to: DataType, fill: (source: Column, target: Column) => void): Caster {
  const buffer = new ColumnBuilder(to);
  return (source) => {
    buffer.reserve(source.length);
    const values = buffer.values.subarray(0, source.length * buffer.width);
    const target = makeColumn(to, source.length, { ...source, values });
    fill(source, target);
    return target;
  };
}

function numberCaster(to: DataType): Caster {
  return valuesCaster(to, (source, target) => (numbersOf(target) as Float64Array).set(numbersOf(source)));
}

const WORD = 2 ** 32;
const MAX_FACTOR = 1_000_000n; // A 32-bit word times this is still exact in a double.

/** Widens and rescales integers of any width, as two's complement numbers in 32-bit words. */
function integerCaster(from: DataType, to: DataType): Caster {
  const factors = smallFactors(countSteps(stepOf(from), stepOf(to)).floor);
  const fromWords = Math.max(byteWidth(from) >>> 2, 1);
  const toWords = byteWidth(to) >>> 2;
  // Only time units can overflow, and two spare words are enough to see it.
  const words = new Int32Array("unit" in to && factors.length > 0 ? toWords + 2 : toWords);
  const signed = !isUnsigned(from);
  return valuesCaster(to, (source, target) => {
    const input = fromWords === 1 ? numbersOf(source) : viewAs(Int32Array, source.values);
    const output = viewAs(Int32Array, target.values);
    for (let row = 0; row < source.length; row++) {
      for (let i = 0; i < fromWords; i++) words[i] = input[row * fromWords + i];
      for (let i = fromWords; i < words.length; i++) words[i] = signed ? words[i - 1] >> 31 : 0;
      for (let i = 0; i < factors.length; i++) multiply(words, factors[i]);
      for (let i = 0; i < toWords; i++) output[row * toWords + i] = words[i];
      for (let i = toWords; i < words.length; i++) {
        if (words[i] !== words[toWords - 1] >> 31 && isValid(source, row)) throw outOfRange(source, row, to);
      }
    }
  });
}

/** Splits a power of ten, or 86,400 times one, into factors that `multiply` takes. */
function smallFactors(product: bigint): number[] {
  if (product <= MAX_FACTOR) return product === 1n ? [] : [Number(product)];
  const factor = product % MAX_FACTOR === 0n ? MAX_FACTOR : 1000n;
  return [Number(factor), ...smallFactors(product / factor)];
}

function multiply(words: Int32Array, factor: number): void {
  let carry = 0;
  for (let i = 0; i < words.length; i++) {
    const product = (words[i] >>> 0) * factor + carry;
    carry = Math.floor(product / WORD);
    words[i] = product - carry * WORD;
  }
}

function outOfRange(source: Column, row: number, to: DataType): TrawlError {
  const value = scalarToText(scalarAt(source, row), source.type);
  return schemaMismatch(`The value ${value} is outside the range of ${formatType(to)}.`);
}
