import { type Batch, type Column, isValid } from "../../shared/columns/column.ts";
import { offsetsOf } from "../../shared/columns/compute/compare.ts";
import type { Field } from "../../shared/columns/types.ts";
import { numbersOf } from "../../shared/columns/values/numbers.ts";
import { cached } from "../../shared/runtime/cached.ts";
import { variantWriter } from "../variant/json.ts";
import { scalarWriter } from "./write-scalars.ts";
import { TextSink, type WriteCell } from "./write-sink.ts";
import { writeJsonString } from "./write-strings.ts";

const [QUOTE, COMMA, COLON, NEWLINE, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",:\n[]{}');
const ENTRY_FIELDS = [{ name: "key" }, { name: "value" }];
const CHUNK_BYTES = 256 * 1024;

/** One object a line. Each chunk is valid until the next pull. */
export async function* encodeJsonLines(
  fields: readonly Field[],
  batches: AsyncIterable<Batch>,
): AsyncIterable<Uint8Array> {
  const sink = new TextSink();
  for await (const batch of batches) yield* encodeLines(sink, batch.rowCount, objectWriter(fields, batch.columns));
}

/** In chunks, since the text of a batch can be many times its size. */
export function* encodeLines(
  sink: TextSink,
  rowCount: number,
  writeRow: WriteCell,
  end = NEWLINE,
): Iterable<Uint8Array> {
  for (let row = 0; row < rowCount; row++) {
    writeRow(sink, row);
    sink.put(end);
    if (sink.length >= CHUNK_BYTES) yield sink.take();
  }
  if (sink.length > 0) yield sink.take();
}

export function jsonWriter(column: Column): WriteCell {
  const write = valueWriter(column);
  if (column.nullCount === 0) return write;
  return (sink, row) => (isValid(column, row) ? write(sink, row) : sink.ascii("null"));
}

function valueWriter(column: Column): WriteCell {
  const { type, values, offsets, children } = column;
  switch (type.kind) {
    case "bool":
    case "int":
      return scalarWriter(column);
    case "float": {
      // JSON has no NaN or Infinity, so those are strings.
      const numbers = numbersOf(column);
      const bare = scalarWriter(column);
      const named = quoted(bare);
      return (sink, row) => (Number.isFinite(numbers[row]) ? bare(sink, row) : named(sink, row));
    }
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
