import { type Batch, type Column, NO_BYTES } from "../../shared/columns/column.ts";
import { type Field, UTF8 } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { jsonWriter } from "../jsonl/write.ts";
import { INVISIBLE_BYTES, writeVisible } from "../jsonl/write-strings.ts";
import { encodeLines, linesOf, type WriteLines } from "../lines/lines.ts";
import { scalarWriter } from "../lines/scalars.ts";
import { suspectsOf } from "../lines/suspects.ts";
import { TextSink, type WriteCell } from "../lines/text-sink.ts";
import { FORMULA_STARTS, looksLikeFormula } from "./formulas.ts";

const [QUOTE, SPACE, APOSTROPHE] = Buffer.from(`" '`);
const BOM_FIRST_BYTE = 0xef;

/** RFC 4180's characters, and the separators that a reader might guess instead of the comma. */
const QUOTED_BYTES = Buffer.from('",\r\n\t;|\x01');
const NEEDS_QUOTES = new Uint8Array(256);
for (const byte of QUOTED_BYTES) NEEDS_QUOTES[byte] = 1;

export interface CsvStyle {
  /** Spells out control characters, for a terminal. */
  readonly visible?: boolean;
  /** If given, text that a spreadsheet would run gets a leading apostrophe, and this is called for each such cell. */
  readonly onFormula?: () => void;
}

/** A line a row. A null is an empty cell and an empty string is `""`. */
export function csvLines(columnCount: number, style: CsvStyle): WriteLines {
  const scratch = new TextSink();
  const labels = Array.from({ length: columnCount }, (_, i) => Buffer.from(i > 0 ? "," : ""));
  const suspects = suspectsOf({
    anywhere: [...QUOTED_BYTES, ...(style.visible ? INVISIBLE_BYTES : [])],
    first: [SPACE, BOM_FIRST_BYTE, ...(style.onFormula ? FORMULA_STARTS : [])],
    last: [SPACE],
    empty: true,
  });
  return linesOf({ labels: [...labels, Buffer.from("\n")], nullText: NO_BYTES }, (column) => ({
    column,
    write: cellWriter(column, scratch, style),
    suspects: column.type.kind === "utf8" ? suspects : undefined,
  }));
}

/** A header, then the rows. Each chunk is valid until the next pull. */
export function encodeCsv(
  fields: readonly Field[],
  batches: AsyncIterable<Batch | Uint8Array>,
  style: CsvStyle = {},
): AsyncIterable<Uint8Array> {
  async function* withHeader(): AsyncIterable<Batch | Uint8Array> {
    yield { rowCount: 1, columns: fields.map((field) => columnOf(UTF8, [Buffer.from(field.name)])) };
    yield* batches;
  }
  return encodeLines(csvLines(fields.length, style), withHeader());
}

function cellWriter(column: Column, scratch: TextSink, { visible, onFormula }: CsvStyle): WriteCell {
  const { type, values, offsets } = column;
  const viaScratch = (write: WriteCell): WriteCell => {
    return (sink, row) => {
      scratch.length = 0;
      write(scratch, row);
      writeCell(sink, scratch.bytes, 0, scratch.length);
    };
  };
  switch (type.kind) {
    case "utf8": {
      const text: WriteCell = visible
        ? (sink, row) => writeVisible(sink, values, offsets[row], offsets[row + 1])
        : (sink, row) => sink.copy(values, offsets[row], offsets[row + 1]);
      const plain: WriteCell = visible
        ? viaScratch(text)
        : (sink, row) => writeCell(sink, values, offsets[row], offsets[row + 1]);
      if (onFormula === undefined) return plain;
      const guarded = viaScratch((sink, row) => {
        onFormula();
        sink.put(APOSTROPHE);
        text(sink, row);
      });
      return (sink, row) => (looksLikeFormula(values, offsets[row], offsets[row + 1]) ? guarded : plain)(sink, row);
    }
    case "binary":
      return viaScratch(scalarWriter(column));
    case "list":
    case "fixedList":
    case "map":
    case "struct":
      return viaScratch(jsonWriter(column));
    default:
      return scalarWriter(column);
  }
}

/** Copies the text as it is while looking for a reason to quote, and starts again if there was one. */
function writeCell(sink: TextSink, text: Uint8Array, start: number, end: number): void {
  sink.reserve(2 * (end - start) + 2);
  const { bytes } = sink;
  let to = sink.length;
  // Readers trim spaces and drop a byte order mark.
  let quote = +(start === end || text[start] === SPACE || text[end - 1] === SPACE || text[start] === BOM_FIRST_BYTE);
  for (let at = start; at < end; at++) {
    const byte = text[at];
    bytes[to++] = byte;
    quote |= NEEDS_QUOTES[byte];
  }
  if (quote) {
    to = sink.length;
    bytes[to++] = QUOTE;
    for (let at = start; at < end; at++) {
      if (text[at] === QUOTE) bytes[to++] = QUOTE;
      bytes[to++] = text[at];
    }
    bytes[to++] = QUOTE;
  }
  sink.length = to;
}
