// A VARIANT as JSON text. Dates, times, UUIDs and binaries are spelled as in columns of their own.
import { isUtf8 } from "node:buffer";
import { type Column, makeColumn } from "../../shared/columns/column.ts";
import { BINARY, byteWidth, type DataType } from "../../shared/columns/types.ts";
import { cached } from "../../shared/runtime/cached.ts";
import { limitExceeded, notSupported } from "../../shared/runtime/errors.ts";
import { writeJsonString } from "../jsonl/write-strings.ts";
import { scalarWriter } from "../lines/scalars.ts";
import type { TextSink, WriteCell } from "../lines/text-sink.ts";
import { BASIC, Cell, Container, Dictionary, damagedVariant, FIXED_TYPES, PRIMITIVE, partOf } from "./encoding.ts";

/** As deep as Spark parses JSON. */
const MAX_DEPTH = 1000;
const MAX_SCALE = 38;
const WORDS = ["null", "true", "false"];

/** The one value of the columns that the writers of primitives read. */
const scratch = new Uint8Array(16);
const writers = new Map<number, WriteCell>();

/** `writerOf` gives the writer of any other column. */
export function variantWriter(column: Column, writerOf: (column: Column) => WriteCell): WriteCell {
  const cell = new Cell(partOf(column, "value") as Column);
  const dictionary = new Dictionary(partOf(column, "metadata") as Column);
  const { bytes } = cell;
  /** Members could share their bytes, and so make a few bytes stand for any amount of text. */
  let unwritten = 0;

  function spend(count: number): void {
    unwritten -= count;
    if (unwritten < 0) throw damagedVariant("its parts overlap");
  }

  function writeValue(sink: TextSink, at: number, depth: number): void {
    const first = cell.number(at, 1);
    spend(1);
    if ((first & 3) === BASIC.primitive) writePrimitive(sink, first >> 2, at + 1);
    else if ((first & 3) === BASIC.shortString) writeString(sink, at + 1, first >> 2);
    else if (depth === MAX_DEPTH) throw limitExceeded(`A VARIANT value is nested more than ${MAX_DEPTH} deep.`);
    else writeMembers(sink, new Container(cell, at), (first & 3) === BASIC.object, depth);
  }

  function writeMembers(sink: TextSink, members: Container, isObject: boolean, depth: number): void {
    sink.ascii(isObject ? "{" : "[");
    for (let i = 0; i < members.count; i++) {
      if (i > 0) sink.ascii(",");
      if (isObject) {
        const id = members.idOf(i);
        writeText(sink, dictionary.bytes, dictionary.startOf(id), dictionary.startOf(id + 1));
        sink.ascii(":");
      }
      writeValue(sink, members.startOf(i), depth + 1);
    }
    sink.ascii(isObject ? "}" : "]");
  }

  function writeString(sink: TextSink, at: number, length: number): void {
    spend(length);
    writeText(sink, bytes, at, cell.after(at, length));
  }

  function writePrimitive(sink: TextSink, id: number, at: number): void {
    if (id < WORDS.length) sink.ascii(WORDS[id]);
    else if (id === PRIMITIVE.string) writeString(sink, at + 4, cell.number(at, 4));
    else if (id === PRIMITIVE.binary) {
      const values = bytes.subarray(at + 4, cell.after(at + 4, cell.number(at, 4)));
      spend(values.length);
      writerOf(makeColumn(BINARY, 1, { offsets: Int32Array.of(0, values.length), values }))(sink, 0);
    } else if (id >= PRIMITIVE.decimal4 && id <= PRIMITIVE.decimal16) {
      const scale = cell.number(at, 1);
      if (scale > MAX_SCALE) throw damagedVariant(`a decimal has the scale ${scale}`);
      load(at + 1, 4 << (id - PRIMITIVE.decimal4));
      cached(writers, ~scale, () => scalarWriter(inScratch({ kind: "decimal", precision: 38, scale })))(sink, 0);
    } else {
      const type = FIXED_TYPES.get(id);
      if (type === undefined) throw notSupported(`A VARIANT holds a value of the unknown type ${id}.`);
      load(at, byteWidth(type));
      cached(writers, id, () => writerOf(inScratch(type)))(sink, 0);
    }
  }

  function load(at: number, size: number): void {
    const sign = bytes[cell.after(at, size) - 1] < 0x80 ? 0 : 0xff;
    for (let i = 0; i < scratch.length; i++) scratch[i] = i < size ? bytes[at + i] : sign;
  }

  return (sink, row) => {
    cell.moveTo(row);
    dictionary.moveTo(row);
    unwritten = cell.end - cell.start;
    writeValue(sink, cell.start, 0);
  };
}

function inScratch(type: DataType): Column {
  return makeColumn(type, 1, { values: scratch.subarray(0, byteWidth(type)) });
}

function writeText(sink: TextSink, bytes: Uint8Array, start: number, end: number): void {
  let bits = 0;
  for (let at = start; at < end; at++) bits |= bytes[at];
  if (end < start || (bits >= 0x80 && !isUtf8(bytes.subarray(start, end))))
    throw damagedVariant("a string is not UTF-8");
  writeJsonString(sink, bytes, start, end);
}
