import { type Batch, type Column, isValid, NO_BYTES } from "../../shared/columns/column.ts";
import { offsetsOf } from "../../shared/columns/compute/compare.ts";
import type { DataType, Field } from "../../shared/columns/types.ts";
import { cached } from "../../shared/runtime/cached.ts";
import { encodeLines, linesOf, type WriteLines } from "../lines/lines.ts";
import { scalarWriter } from "../lines/scalars.ts";
import { TextSink, type WriteCell } from "../lines/text-sink.ts";
import { variantWriter } from "../variant/json.ts";
import { JSON_SUSPECTS, writeJsonString } from "./write-strings.ts";

const [QUOTE, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",:[]{}');
const ENTRY_FIELDS = [{ name: "key" }, { name: "value" }];
const NULL_TEXT = Buffer.from("null");
const LINE_END = Buffer.from("}\n");

/** One object a line. */
export function jsonLines(fields: Names): WriteLines {
  const [first = NO_BYTES, ...others] = labelsOf(fields);
  const start = Buffer.concat([Uint8Array.of(OPEN_OBJECT), first]);
  const labels = fields.length > 0 ? [start, ...others, LINE_END] : [Buffer.concat([start, LINE_END])];
  return linesOf({ labels, nullText: NULL_TEXT, isJson: true }, (column) => ({
    column,
    write: valueWriter(column),
    isQuoted: !isBare(column.type),
    suspects: column.type.kind === "utf8" ? JSON_SUSPECTS : undefined,
  }));
}

/** Each chunk is valid until the next pull. */
export function encodeJsonLines(
  fields: readonly Field[],
  batches: AsyncIterable<Batch | Uint8Array>,
): AsyncIterable<Uint8Array> {
  return encodeLines(jsonLines(fields), batches);
}

export function jsonWriter(column: Column): WriteCell {
  const write = valueWriter(column);
  if (column.nullCount === 0) return write;
  return (sink, row) => (isValid(column, row) ? write(sink, row) : sink.ascii("null"));
}

function valueWriter(column: Column): WriteCell {
  const { type, values, offsets, children } = column;
  if (isBare(type)) return scalarWriter(column, true);
  switch (type.kind) {
    case "utf8":
      return (sink, row) => writeJsonString(sink, values, offsets[row], offsets[row + 1]);
    case "struct":
      return type.annotation === "variant" ? variantWriter(column, valueWriter) : objectWriter(type.fields, children);
    case "list":
    case "fixedList":
      return itemsWriter(offsetsOf(column), OPEN_LIST, jsonWriter(children[0]), CLOSE_LIST);
    case "map":
      return mapWriter(column);
    default:
      return quoted(scalarWriter(column));
  }
}

function isBare({ kind }: DataType): boolean {
  return kind === "bool" || kind === "int" || kind === "float";
}

function quoted(write: WriteCell): WriteCell {
  return (sink, row) => {
    sink.put(QUOTE);
    write(sink, row);
    sink.put(QUOTE);
  };
}

type Names = readonly Pick<Field, "name">[];

const labelsOfFields = new WeakMap<Names, Uint8Array[]>();

/** What goes before each value: a comma, but for the first, the name and a colon. */
function labelsOf(fields: Names): Uint8Array[] {
  return cached(labelsOfFields, fields, () => {
    const sink = new TextSink();
    return fields.map((field, i) => {
      if (i > 0) sink.put(COMMA);
      writeJsonString(sink, Buffer.from(field.name));
      sink.put(COLON);
      return sink.take().slice();
    });
  });
}

function objectWriter(fields: Names, columns: readonly Column[]): WriteCell {
  const labels = labelsOf(fields);
  const writers = columns.map(jsonWriter);
  return (sink, row) => {
    sink.put(OPEN_OBJECT);
    for (let i = 0; i < writers.length; i++) {
      sink.copy(labels[i]);
      writers[i](sink, row);
    }
    sink.put(CLOSE_OBJECT);
  };
}

export function itemsWriter(offsets: Int32Array, open: number, writeItem: WriteCell, close: number): WriteCell {
  return (sink, row) => {
    sink.put(open);
    for (let item = offsets[row]; item < offsets[row + 1]; item++) {
      if (item > offsets[row]) sink.put(COMMA);
      writeItem(sink, item);
    }
    sink.put(close);
  };
}

/** An object where the keys are strings, else a list of `{"key":…,"value":…}`. */
function mapWriter({ offsets, children: [entries] }: Column): WriteCell {
  if (entries.children[0].type.kind !== "utf8") {
    return itemsWriter(offsets, OPEN_LIST, objectWriter(ENTRY_FIELDS, entries.children), CLOSE_LIST);
  }
  const [writeKey, writeValue] = [valueWriter(entries.children[0]), jsonWriter(entries.children[1])];
  const writeMember: WriteCell = (sink, entry) => {
    writeKey(sink, entry);
    sink.put(COLON);
    writeValue(sink, entry);
  };
  return itemsWriter(offsets, OPEN_OBJECT, writeMember, CLOSE_OBJECT);
}
