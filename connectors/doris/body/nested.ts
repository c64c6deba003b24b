// The text from which Doris casts an ARRAY, MAP or STRUCT. It looks like JSON, but a STRUCT needs all of the table's
// fields, in the table's order and in lower case, and text has other rules (see nested-items.ts).
import { itemsWriter, jsonWriter } from "../../../formats/jsonl/write.ts";
import { scalarWriter } from "../../../formats/lines/scalars.ts";
import { TextSink, type WriteCell } from "../../../formats/lines/text-sink.ts";
import { bufferOf, type Column, isValid } from "../../../shared/columns/column.ts";
import { offsetsOf } from "../../../shared/columns/compute/compare.ts";
import { childFields, isVariant } from "../../../shared/columns/types.ts";
import { numbersOf } from "../../../shared/columns/values/numbers.ts";
import { invalidRequest, schemaMismatch, TrawlError } from "../../../shared/runtime/errors.ts";
import type { ColumnType, ScalarType, StructField } from "../column-type.ts";
import { INTEGER_BITS, itemWriter, type NestedRules, quoteText, shown, USE_JSON } from "./nested-items.ts";

const [COMMA, COLON, QUOTE, APOSTROPHE, BACKSLASH] = Buffer.from(",:\"'\\");
const [OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from("[]{}");
const JSON_STRING_OR_NUMBER = /("[^"\\]*(?:\\.[^"\\]*)*")|-?\d[\d.e+-]*/gi;
const scratch = new TextSink();

type WriteParsed = (sink: TextSink, value: unknown) => void;

/** Throws at once if the types cannot go together, and otherwise at the first value that Doris would alter. */
export function nestedWriter(column: Column, into: ColumnType, rules: NestedRules): WriteCell {
  if (column.type.kind === "null") return (sink) => sink.ascii("null");
  const write = valueWriter(column, into, rules);
  return (sink, row) => (isValid(column, row) ? write(sink, row) : sink.ascii("null"));
}

function valueWriter(column: Column, into: ColumnType, rules: NestedRules): WriteCell {
  const { type, children } = column;
  if (into.kind === "scalar") return leafWriter(column, into, rules);
  if (into.kind === "array" && (type.kind === "list" || type.kind === "fixedList")) {
    return itemsWriter(offsetsOf(column), OPEN_LIST, nestedWriter(children[0], into.item, rules), CLOSE_LIST);
  }
  if (into.kind === "map" && type.kind === "map") {
    const [keys, values] = children[0].children;
    const [writeKey, writeValue] = [nestedWriter(keys, into.key, rules), nestedWriter(values, into.value, rules)];
    const writeEntry: WriteCell = (sink, entry) => {
      writeKey(sink, entry);
      sink.put(COLON);
      writeValue(sink, entry);
    };
    return itemsWriter(column.offsets, OPEN_MAP, writeEntry, CLOSE_MAP);
  }
  if (into.kind === "struct" && type.kind === "struct" && !isVariant(type)) {
    const names = type.fields.map(({ name }) => name);
    const writers = positionsOf(into.fields, names, rules).map(
      (at, i): WriteCell =>
        at < 0 ? (sink) => sink.ascii("null") : nestedWriter(children[at], into.fields[i].type, rules),
    );
    const labels = labelsOf(into.fields, rules);
    return (sink, row) => {
      for (let i = 0; i < writers.length; i++) {
        sink.ascii(labels[i]);
        writers[i](sink, row);
      }
      sink.ascii("}");
    };
  }
  const isObject = into.kind !== "array" && (type.kind === "struct" || type.kind === "map");
  if (type.kind !== "utf8" && !isObject && !isVariant(type))
    throw wrongShape(`a value of the kind ${type.kind}`, into, rules);
  const [read, write] = [bytesReader(column), parsedWriter(into, rules)];
  return (sink, row) => write(sink, parseJson(read(row), into, rules));
}

function leafWriter(column: Column, into: ScalarType, rules: NestedRules): WriteCell {
  const { type } = column;
  if (type.kind === "int" && type.bits + Number(!type.signed) <= INTEGER_BITS[into.name]) return scalarWriter(column);
  const [read, write] = [bytesReader(column), itemWriter(into, rules)];
  const checked: WriteCell = (sink, row) => write(sink, read(row));
  if (type.kind === "utf8" && /^(STRING|TEXT)$/.test(into.name)) return simpleTextWriter(column, checked);
  if (type.kind !== "float" || !(into.name === "DOUBLE" || (into.name === "FLOAT" && type.bits < 64))) return checked;
  const [numbers, direct] = [numbersOf(column), scalarWriter(column)];
  return (sink, row) => (Number.isFinite(numbers[row]) ? direct : checked)(sink, row);
}

/** Most text has no quote or backslash, and is copied without making a string of it. */
function simpleTextWriter({ values, offsets }: Column, otherwise: WriteCell): WriteCell {
  return (sink, row) => {
    for (let at = offsets[row]; at < offsets[row + 1]; at++) {
      if (values[at] === QUOTE || values[at] === APOSTROPHE || values[at] === BACKSLASH) return otherwise(sink, row);
    }
    sink.put(QUOTE);
    sink.copy(values, offsets[row], offsets[row + 1]);
    sink.put(QUOTE);
  };
}

/** A value's text, with one character for each byte of its UTF-8. */
function bytesReader(column: Column): (row: number) => string {
  const [values, { offsets }] = [bufferOf(column.values), column];
  if (column.type.kind === "utf8") return (row) => values.toString("latin1", offsets[row], offsets[row + 1]);
  const write = plainWriter(column);
  return (row) => {
    write(scratch, row);
    return bufferOf(scratch.take()).toString("latin1");
  };
}

/** For any column but one of strings. */
export function plainWriter(column: Column): WriteCell {
  return childFields(column.type).length > 0 ? jsonWriter(column) : scalarWriter(column);
}

/** For each field of the table, where it is among the source's names, or -1. */
function positionsOf(fields: readonly StructField[], names: readonly string[], { column }: NestedRules): number[] {
  const indexOfField = new Map(fields.map(({ name }, i) => [name, i]));
  const positions = fields.map(() => -1);
  for (const [at, name] of names.entries()) {
    const i = indexOfField.get(name.toLowerCase());
    if (i === undefined) {
      throw new TrawlError(
        "UNKNOWN_COLUMN",
        `The STRUCT in column "${column}" has no field "${name}". Add it in Doris.`,
      );
    }
    if (positions[i] >= 0) {
      const what = `Two fields would fill "${fields[i].name}" in column "${column}": Doris ignores letter case`;
      throw invalidRequest(`${what}. ${USE_JSON}`);
    }
    positions[i] = at;
  }
  return positions;
}

/** What goes before each field's value. Doris compares a name byte for byte, without unescaping it. */
function labelsOf(fields: readonly StructField[], rules: NestedRules): string[] {
  const unescaped = { ...rules, hasEscapes: false };
  return fields.map(({ name }, i) => `${i === 0 ? "{" : ","}${quoteText(bytesOf(name), unescaped)}:`);
}

function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Numbers come back as strings, so that they keep every digit. */
function parseJson(bytes: string, into: ColumnType, rules: NestedRules): unknown {
  const text = Buffer.from(bytes, "latin1").toString();
  try {
    return JSON.parse(text.replace(JSON_STRING_OR_NUMBER, (token, string) => string ?? `"${token}"`));
  } catch {
    throw wrongShape(`${shown(bytes)}, which is not JSON,`, into, rules);
  }
}

/** The slow way: for JSON text, and between a STRUCT and a MAP. */
function parsedWriter(into: ColumnType, rules: NestedRules): WriteParsed {
  const write = presentWriter(into, rules);
  const wanted = into.kind === "scalar" ? "single value" : into.kind === "array" ? "list" : "object";
  return (sink, value) => {
    if (value === null || value === undefined) return sink.ascii("null");
    const found = typeof value !== "object" ? "single value" : Array.isArray(value) ? "list" : "object";
    if (found !== wanted) throw wrongShape(`a JSON ${found}`, into, rules);
    write(sink, value);
  };
}

function presentWriter(into: ColumnType, rules: NestedRules): WriteParsed {
  if (into.kind === "scalar") {
    const write = itemWriter(into, rules);
    return (sink, value) => write(sink, bytesOf(`${value}`));
  }
  if (into.kind === "struct") {
    const [labels, writers] = [labelsOf(into.fields, rules), into.fields.map(({ type }) => parsedWriter(type, rules))];
    return (sink, object) => {
      const values = Object.values(object as object);
      for (const [i, at] of positionsOf(into.fields, Object.keys(object as object), rules).entries()) {
        sink.ascii(labels[i]);
        writers[i](sink, values[at]);
      }
      sink.ascii("}");
    };
  }
  const writeKey = into.kind === "map" ? parsedWriter(into.key, rules) : undefined;
  const writeValue = parsedWriter(into.kind === "map" ? into.value : into.item, rules);
  return (sink, collection) => {
    sink.ascii(writeKey ? "{" : "[");
    for (const [i, [key, value]] of Object.entries(collection as object).entries()) {
      if (i > 0) sink.put(COMMA);
      if (writeKey) {
        writeKey(sink, key);
        sink.put(COLON);
      }
      writeValue(sink, value);
    }
    sink.ascii(writeKey ? "}" : "]");
  };
}

function wrongShape(found: string, into: ColumnType, { column }: NestedRules): TrawlError {
  const wanted = into.kind === "scalar" ? into.name : into.kind.toUpperCase();
  return schemaMismatch(`Column "${column}" has ${found} where Doris has ${wanted}. ${USE_JSON}`);
}
