import { listFixer } from "../../../../formats/fixed-lists.ts";
import { storesVariants, unshredder } from "../../../../formats/variant/unshred.ts";
import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { type Column, isValid, makeColumn } from "../../../../shared/columns/column.ts";
import { losslessCaster, nullCaster } from "../../../../shared/columns/compute/cast.ts";
import { offsetsOf } from "../../../../shared/columns/compute/compare.ts";
import { childFields, type DataType } from "../../../../shared/columns/types.ts";
import { floorDivide } from "../../../../shared/columns/values/numbers.ts";
import { appendScalar, scalarAt } from "../../../../shared/columns/values/scalar.ts";
import type { TimeZone } from "../../../../shared/columns/values/time-zone.ts";
import { notSupported, type TrawlError } from "../../../../shared/runtime/errors.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import { nanosPerTick } from "../../model/binary-row.ts";
import { isSameAtomicType, type PaimonField, type PaimonType, toDataType } from "../../model/types.ts";
import { javaText } from "./java-text.ts";
import { restoreType, withoutPadding } from "./stored-type.ts";
import { mayFail, type ValueCast, valueCast } from "./value-cast.ts";

/** Told of a value that does not cast, which is then null in the result. */
export type OnFailure = (row: number, reason: string) => void;

/** Its result shares memory with its argument, and is valid until its next call. */
export type ColumnConverter = (column: Column, onFailure: OnFailure) => Column;

export interface Conversion {
  readonly zone: TimeZone;
  /** Whether instants were stored less the writer's UTC offset, as Paimon does in ORC by default. */
  readonly shiftedInstants: boolean;
  /** Whether CHAR values were padded by the format, as in ORC. Java reads those without trailing spaces. */
  readonly paddedChars: boolean;
  /** The error for a file whose column does not have the shape that its schema gives it. */
  misfit(how?: string): TrawlError;
}

/** From a column as it was decoded, through the type that it was written with, to the type that is read. */
export function converter(
  decoded: DataType,
  written: PaimonType,
  wanted: PaimonType,
  how: Conversion,
): ColumnConverter {
  if (!sharesData(written, wanted)) return nullCaster(toDataType(wanted));
  if (written.root === "ROW" && wanted.root === "ROW") return rowConverter(decoded, written, wanted, how);
  const [writtenEntry, wantedEntry] = [entryOf(written), entryOf(wanted)];
  if (written.root === wanted.root && writtenEntry && wantedEntry) {
    return entriesConverter(decoded, writtenEntry, wantedEntry, toDataType(wanted), how);
  }
  const restore =
    writtenEntry || written.root === "ROW" ? converter(decoded, written, written, how) : leaf(decoded, written, how);
  if (isSameAtomicType(written, wanted)) return restore;
  const cast = castConverter(written, wanted, how.zone);
  return (column, onFailure) => cast(restore(column, onFailure), onFailure);
}

/** Whether reading `written` as `wanted` may fail for some values. Refuses a change that it cannot read at all. */
export function checkEvolution(name: string, written: PaimonType, wanted: PaimonType, zone: TimeZone): boolean {
  if (written.root === "ROW" && wanted.root === "ROW") {
    const results = wanted.fields.flatMap((field) =>
      sameId(written, field).map((old) => checkEvolution(`${name}.${field.name}`, old.type, field.type, zone)),
    );
    return results.includes(true);
  }
  const [writtenEntry, wantedEntry] = [entryOf(written), entryOf(wanted)];
  if (written.root === wanted.root && writtenEntry && wantedEntry) {
    return checkEvolution(name, writtenEntry, wantedEntry, zone);
  }
  if (isSameAtomicType(written, wanted)) return false;
  if (valueCast(written, wanted, zone)) return mayFail(written, wanted);
  throw notSupported(
    `The column ${name} was altered from ${written.root} to ${wanted.root}, a cast that trawl cannot make. ` +
      "Leave it out with --columns, or have Paimon compact the table fully.",
  );
}

/** The one child of a collection, where a map's is a row of key and value. */
function entryOf(type: PaimonType): PaimonType | undefined {
  const pair = (key: PaimonType, value: PaimonType): PaimonType => ({
    root: "ROW",
    nullable: false,
    fields: [
      { id: 0, name: "key", type: { ...key, nullable: false } },
      { id: 1, name: "value", type: value },
    ],
  });
  if (type.root === "MAP") return pair(type.key, type.value);
  if (type.root === "MULTISET") return pair(type.element, { root: "INT", nullable: true });
  return "element" in type ? type.element : undefined;
}

function sameId(row: { readonly fields: readonly PaimonField[] }, field: PaimonField): PaimonField[] {
  return row.fields.filter(({ id }) => id === field.id);
}

/** Java reads a row of which every stored field was dropped as null, and so a collection of such rows. */
function sharesData(written: PaimonType, wanted: PaimonType): boolean {
  if (written.root === "ARRAY" && wanted.root === "ARRAY") return sharesData(written.element, wanted.element);
  if (written.root === "MAP" && wanted.root === "MAP") return sharesData(written.value, wanted.value);
  if (written.root !== "ROW" || wanted.root !== "ROW") return true;
  return wanted.fields.some((field) => sameId(written, field).some((old) => sharesData(old.type, field.type)));
}

function rowConverter(
  decoded: DataType,
  written: PaimonType & { root: "ROW" },
  wanted: PaimonType & { root: "ROW" },
  how: Conversion,
): ColumnConverter {
  if (decoded.kind !== "struct") throw how.misfit();
  const parts = wanted.fields.map((field): ColumnConverter => {
    const [old] = sameId(written, field);
    if (old === undefined) return nullCaster(toDataType(field.type));
    const index = decoded.fields.findIndex(({ name }) => name === old.name);
    if (index < 0 && !old.type.nullable) throw how.misfit(`without its field ${old.name}`);
    if (index < 0) return nullCaster(toDataType(field.type));
    const convert = converter(decoded.fields[index].type, old.type, field.type, how);
    return (column, onFailure) => convert(column.children[index], onFailure);
  });
  const type = toDataType(wanted);
  return (column, onFailure) => {
    const underValue: OnFailure = (row, reason) => isValid(column, row) && onFailure(row, reason);
    return makeColumn(type, column.length, { ...column, children: parts.map((part) => part(column, underValue)) });
  };
}

function entriesConverter(
  decoded: DataType,
  written: PaimonType,
  wanted: PaimonType,
  type: DataType,
  how: Conversion,
): ColumnConverter {
  // Avro has a map whose keys are not strings as a list of pairs, which Arrow lays out as a map anyway.
  const renamed = decoded.kind === "map" && {
    ...decoded,
    key: { ...decoded.key, name: "key" },
    value: { ...decoded.value, name: "value" },
  };
  if (!renamed && !("item" in decoded)) throw how.misfit();
  const convert = converter(childFields(renamed || decoded)[0].type, written, wanted, how);
  const toFixed = type.kind === "fixedList" && decoded.kind === "list" ? listFixer(type, how.misfit) : undefined;
  return (column, onFailure) => {
    const offsets = offsetsOf(column);
    const rowOf = (entry: number): number => firstFailing(0, column.length, (row) => offsets[row + 1] <= entry);
    const entries = convert(column.children[0], (entry, reason) => onFailure(rowOf(entry), reason));
    if (toFixed) return toFixed(column, entries);
    return makeColumn(type, column.length, { ...column, children: [entries] });
  };
}

function leaf(decoded: DataType, written: PaimonType, how: Conversion): ColumnConverter {
  if (written.root === "VARIANT" && storesVariants(decoded)) return unshredder(toDataType(written));
  const restore = restoreType(decoded, toDataType(written), how.misfit);
  if (restore === undefined) throw how.misfit();
  if (written.root === "CHAR" && how.paddedChars) return withoutPadding();
  if (written.root !== "TIMESTAMP_LTZ" || !how.shiftedInstants || how.zone.isUtc) return restore;
  // Java makes this shift with java.util.TimeZone, and its casts with java.time.
  const ticksPerSecond = 1_000_000_000n / nanosPerTick(written.precision);
  const shift = eachValue(written, written, how.zone, (value) => {
    const offset = how.zone.legacyOffsetAt(Number(floorDivide(value as bigint, ticksPerSecond)));
    return (value as bigint) + BigInt(offset) * ticksPerSecond;
  });
  return (column, onFailure) => shift(restore(column), onFailure);
}

function castConverter(from: PaimonType, to: PaimonType, zone: TimeZone): ColumnConverter {
  const widens =
    to.root === "VARCHAR" || to.root === "VARBINARY" ? "length" in from && from.length <= to.length : isNumber(to);
  const widen = widens ? losslessCaster(toDataType(from), toDataType(to)) : undefined;
  const cast = valueCast(from, to, zone);
  if (cast === undefined) throw notSupported(`trawl cannot cast ${from.root} to ${to.root}.`);
  return widen ?? eachValue(from, to, zone, cast);
}

function isNumber(type: PaimonType): boolean {
  return ["int", "float", "decimal"].includes(toDataType(type).kind);
}

/** Slow, but only for old files of a column whose type changed by more than a widening. */
function eachValue(from: PaimonType, to: PaimonType, zone: TimeZone, cast: ValueCast): ColumnConverter {
  const builder = new ColumnBuilder(toDataType(to));
  return (column, onFailure) => {
    builder.reset();
    for (let row = 0; row < column.length; row++) {
      const value = scalarAt(column, row);
      const result = value === null ? null : cast(value);
      if (result === undefined) {
        onFailure(row, `${JSON.stringify(javaText(value, from, zone).slice(0, 80))} is not a valid ${to.root}`);
      }
      appendScalar(builder, result ?? null);
    }
    return builder.finish();
  };
}
