// Writers keep the common parts of variants in typed columns, and each file in its own way. This joins them again:
// https://parquet.apache.org/docs/file-format/types/variantshredding/
import { getBit } from "../../shared/columns/bitmap.ts";
import { type Column, isValid, makeColumn } from "../../shared/columns/column.ts";
import { type Caster, losslessCaster } from "../../shared/columns/compute/cast.ts";
import { formatType } from "../../shared/columns/schema/format-type.ts";
import { BINARY, byteWidth, childFields, type DataType, sameType } from "../../shared/columns/types.ts";
import { notSupported } from "../../shared/runtime/errors.ts";
import { BASIC, Cell, Container, Dictionary, damagedVariant, FIXED_TYPES, PRIMITIVE, partOf } from "./encoding.ts";
import { ValueSink } from "./value-sink.ts";

/** Appends a row's value. It answers false, and appends nothing, if the row has none. */
type WriteValue = (row: number) => boolean;

interface Output {
  readonly sink: ValueSink;
  readonly dictionary: Dictionary;
}

const MAX_SHORT_STRING = 63;

/** Whether the type has the parts of a variant, shredded or not. */
export function storesVariants(type: DataType): boolean {
  const parts = new Map(type.kind === "struct" ? type.fields.map((part) => [part.name, part.type.kind]) : []);
  const known = ["metadata", "value", "typed_value"].filter((name) => parts.has(name)).length;
  return (
    parts.get("metadata") === "binary" &&
    (parts.get("value") ?? "binary") === "binary" &&
    known > 1 &&
    known === parts.size
  );
}

/** For columns of a type that `storesVariants`. `type` is a struct of `metadata` and `value`, in either order. */
export function unshredder(type: DataType): Caster {
  const sink = new ValueSink();
  return (stored) => {
    const metadata = { ...(partOf(stored, "metadata") as Column), type: BINARY, nullCount: 0 };
    const whole = partOf(stored, "typed_value") === undefined ? partOf(stored, "value") : undefined;
    const value =
      whole?.nullCount === 0
        ? { ...whole, type: BINARY }
        : joined(stored, { sink, dictionary: new Dictionary(metadata) });
    const children = childFields(type).map(({ name }) => (name === "value" ? value : metadata));
    return makeColumn(type, stored.length, { ...stored, children });
  };
}

function joined(stored: Column, output: Output): Column {
  const { sink, dictionary } = output;
  const write = groupWriter(stored, output);
  const offsets = new Int32Array(stored.length + 1);
  sink.length = 0;
  for (let row = 0; row < stored.length; row++) {
    const isNull = !isValid(stored, row) || stored.children.every((part) => isBlank(part, row));
    if (!isNull) dictionary.moveTo(row);
    if (!isNull && !write(row)) sink.number(PRIMITIVE.null, 1);
    offsets[row + 1] = sink.length;
  }
  return makeColumn(BINARY, stored.length, { offsets, values: sink.bytes.subarray(0, sink.length) });
}

/** A required variant inside a null struct has nothing in any part. */
function isBlank(part: Column, row: number): boolean {
  return !isValid(part, row) || (part.type.kind === "binary" && part.offsets[row] === part.offsets[row + 1]);
}

/** For a struct of `value`, `typed_value` or both. */
function groupWriter(group: Column, output: Output): WriteValue {
  const [value, typed] = [partOf(group, "value"), partOf(group, "typed_value")];
  if ((value ?? typed) === undefined || (value !== undefined && value.type.kind !== "binary"))
    throw oddShredding(group.type);
  const cell = value && new Cell(value);
  const writeTyped = typed && typedWriter(typed, output);
  return (row) => {
    if (!isValid(group, row)) return false;
    cell?.moveTo(row);
    const rest = cell !== undefined && cell.end > cell.start ? cell : undefined;
    if (typed !== undefined && isValid(typed, row)) {
      if (rest !== undefined && (typed.type.kind !== "struct" || (rest.bytes[rest.start] & 3) !== BASIC.object)) {
        throw damagedVariant("it has both a typed and an untyped value");
      }
      writeTyped?.(row, rest);
    } else if (rest === undefined) return false;
    else output.sink.copy(rest.bytes, rest.start, rest.end);
    return true;
  };
}

/** `rest` has the fields of an object that are not shredded. */
type WriteTyped = (row: number, rest?: Cell) => void;

function typedWriter(column: Column, output: Output): WriteTyped {
  const { sink } = output;
  const { type, values, offsets } = column;
  switch (type.kind) {
    case "null":
      return () => {};
    case "struct":
      return objectWriter(column, output);
    case "list":
      return arrayWriter(column, output);
    case "bool":
      return (row) => sink.number((getBit(values, row) ? PRIMITIVE.true : PRIMITIVE.false) << 2, 1);
    case "utf8":
    case "binary":
      return (row) => {
        const length = offsets[row + 1] - offsets[row];
        if (type.kind === "utf8" && length <= MAX_SHORT_STRING) sink.number((length << 2) | BASIC.shortString, 1);
        else {
          sink.number((type.kind === "utf8" ? PRIMITIVE.string : PRIMITIVE.binary) << 2, 1);
          sink.number(length, 4);
        }
        sink.copy(values, offsets[row], offsets[row + 1]);
      };
    case "decimal": {
      if (type.precision > 38 || type.scale < 0) throw oddShredding(type);
      const step = type.precision <= 9 ? 0 : type.precision <= 18 ? 1 : 2;
      return (row) => {
        sink.number(((PRIMITIVE.decimal4 + step) << 2) | (type.scale << 8), 2);
        sink.copy(values, 16 * row, 16 * row + (4 << step));
      };
    }
    default:
      return fixedWriter(column, sink);
  }
}

function fixedWriter(column: Column, sink: ValueSink): WriteTyped {
  const stored = column.type;
  const candidates = [...FIXED_TYPES].filter(([, type]) => type.kind === stored.kind && losslessCaster(stored, type));
  const found = candidates.find(([, type]) => sameType(stored, type)) ?? candidates[0];
  if (found === undefined) throw oddShredding(stored);
  const [id, type] = found;
  const { values } = (losslessCaster(stored, type) as Caster)(column);
  const width = byteWidth(type);
  return (row) => {
    sink.number(id << 2, 1);
    sink.copy(values, row * width, (row + 1) * width);
  };
}

function arrayWriter({ offsets, children }: Column, output: Output): WriteTyped {
  const { sink } = output;
  const writeItem = groupWriter(children[0], output);
  const starts: number[] = [];
  return (row) => {
    const start = sink.length;
    starts.length = 0;
    for (let item = offsets[row]; item < offsets[row + 1]; item++) {
      starts.push(sink.length - start);
      if (!writeItem(item)) sink.number(PRIMITIVE.null, 1);
    }
    sink.insertHeader(start, starts);
  };
}

function objectWriter(column: Column, output: Output): WriteTyped {
  const { sink, dictionary } = output;
  const fields = childFields(column.type)
    .map(({ name }, i) => ({ name: Buffer.from(name), write: groupWriter(column.children[i], output), id: 0 }))
    .sort((a, b) => a.name.compare(b.name));
  const [ids, starts]: number[][] = [[], []];
  return (row, rest) => {
    const start = sink.length;
    ids.length = 0;
    starts.length = 0;
    const others = rest && new Container(rest, rest.start);
    // The other fields keep their bytes and their places, since an object's values may lie in any order.
    if (rest && others) sink.copy(rest.bytes, others.values, others.startOf(others.count));
    let other = 0;
    const addOthersUpTo = (name?: Buffer): void => {
      for (; others !== undefined && other < others.count; other++) {
        const id = others.idOf(other);
        const order = name === undefined ? -1 : dictionary.compare(id, name);
        if (order > 0) return;
        if (order === 0) continue;
        ids.push(id);
        starts.push(others.startOf(other) - others.values);
      }
    };
    for (const field of fields) {
      addOthersUpTo(field.name);
      const at = sink.length - start;
      if (!field.write(row)) continue;
      field.id = idOf(field.name, field.id, dictionary);
      ids.push(field.id);
      starts.push(at);
    }
    addOthersUpTo();
    sink.insertHeader(start, starts, ids);
  };
}

/** Most rows have the dictionary of the row before, so the search starts where it ended then. */
function idOf(name: Buffer, likely: number, dictionary: Dictionary): number {
  for (let i = 0; i < dictionary.size; i++) {
    const id = (likely + i) % dictionary.size;
    if (dictionary.compare(id, name) === 0) return id;
  }
  throw damagedVariant(`its metadata lacks the name of the field ${JSON.stringify(name.toString())}`);
}

function oddShredding(type: DataType): Error {
  return notSupported(`A VARIANT is shredded into ${formatType(type)}, which Parquet's specification does not allow.`);
}
