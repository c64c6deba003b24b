// One cell at a time, for the values within nested ones and for outputs with a layout of their own.
import type { Column } from "../../shared/columns/column.ts";
import { offsetsOf } from "../../shared/columns/compute/compare.ts";
import type { IdentifierType } from "../../shared/columns/types.ts";
import { isIdentifier, writeIdentifier } from "../../shared/columns/values/identifiers.ts";
import { scalarAt } from "../../shared/columns/values/scalar.ts";
import { scalarToText } from "../../shared/columns/values/text.ts";
import { arena } from "./kernels/index.ts";
import { isSpelled, spell } from "./spell.ts";
import type { WriteCell } from "./text-sink.ts";

const [EQUALS] = Buffer.from("=");
const BASE64 = Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
const IDENTIFIER_BYTES = 36;
const ROWS_AT_ONCE = 2048;

/**
 * For the rows that are not null of any column that is neither a string nor nested. No such text needs escaping. A column of
 * one row is read anew on each call, so its owner may put one value after another there.
 */
export function scalarWriter(column: Column, forJson = false): WriteCell {
  const { type } = column;
  if (isSpelled(type)) return (column.length === 1 ? singleWriter : spelledWriter)(column, forJson);
  if (isIdentifier(type)) return identifierWriter(column, type);
  if (type.kind === "binary" || type.kind === "fixedBinary") return base64Writer(column);
  return (sink, row) => sink.ascii(scalarToText(scalarAt(column, row), type));
}

function singleWriter(column: Column, forJson: boolean): WriteCell {
  return (sink) => {
    const word = arena.borrow(() => spell(column, 0, 1, forJson)) / 4;
    sink.copy(arena.bytes, arena.words[word], arena.words[word + 1]);
  };
}

/** Rows are asked for in order, so the ones after the first are spelled with it. */
function spelledWriter(column: Column, forJson: boolean): WriteCell {
  let first = 0;
  let count = 0;
  let ends: Int32Array;
  let text: Uint8Array;
  return (sink, row) => {
    if (row < first || row >= first + count) {
      [first, count] = [row, Math.min(column.length - row, ROWS_AT_ONCE)];
      const word = arena.borrow(() => spell(column, first, count, forJson)) / 4;
      ends = arena.words.slice(word, word + count + 1);
      text = arena.bytes.slice(ends[0], ends[count]);
    }
    sink.copy(text, ends[row - first] - ends[0], ends[row - first + 1] - ends[0]);
  };
}

function identifierWriter({ values }: Column, type: IdentifierType): WriteCell {
  return (sink, row) => {
    sink.reserve(IDENTIFIER_BYTES);
    sink.length = writeIdentifier(type, values, row * type.width, sink.bytes, sink.length);
  };
}

function base64Writer(column: Column): WriteCell {
  const { values } = column;
  const offsets = offsetsOf(column);
  return (sink, row) => {
    const end = offsets[row + 1];
    sink.reserve(Math.ceil((end - offsets[row]) / 3) * 4);
    for (let at = offsets[row]; at < end; at += 3) {
      const left = end - at;
      const group = (values[at] << 16) | (left > 1 ? values[at + 1] << 8 : 0) | (left > 2 ? values[at + 2] : 0);
      sink.byte(BASE64[group >>> 18]);
      sink.byte(BASE64[(group >>> 12) & 63]);
      sink.byte(left > 1 ? BASE64[(group >>> 6) & 63] : EQUALS);
      sink.byte(left > 2 ? BASE64[group & 63] : EQUALS);
    }
  };
}
