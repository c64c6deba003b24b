// The body of a Stream Load, and the headers that describe it.
import { encodeJsonLines } from "../../../formats/jsonl/write.ts";
import { type Cells, encodeLines, linesOf } from "../../../formats/lines/lines.ts";
import { TextSink, type WriteCell } from "../../../formats/lines/text-sink.ts";
import { type Batch, type Column, isValid, makeColumn, NO_BYTES } from "../../../shared/columns/column.ts";
import { field, UTF8 } from "../../../shared/columns/types.ts";
import { notSupported, type TrawlError } from "../../../shared/runtime/errors.ts";
import { isNested, parseColumnType } from "../column-type.ts";
import { dorisType } from "../create-table.ts";
import type { Headers } from "../exchange.ts";
import type { Mapping } from "../mapping.ts";
import { quoteName, type TableColumn } from "../table.ts";
import { deleteSigns, sequenceValues } from "./changes.ts";
import { nestedWriter, plainWriter } from "./nested.ts";
import { refuseRounding } from "./rounding.ts";

const DELETE_SIGN = "__DORIS_DELETE_SIGN__";
export const SEQUENCE = "__trawl_sequence";
// Releases of Doris have misread quoted CSV in several ways, so ours has no quotes: it has separators that text rarely
// holds, and a mark before each text, which the `columns` header takes off again, so that the text \N is not NULL.
const [FIELD_END, LINE_END, TEXT_MARK] = Buffer.from("\x01\x02'");
const FORMAT_HEADERS = {
  json: { format: "json", read_json_by_line: "true", num_as_string: "true" },
  csv: { format: "csv", column_separator: "\\x01", line_delimiter: "\\x02" },
};

export function bodyHeaders(mapping: Mapping): Headers {
  const derived: string[] = [];
  const sent = namesOf(mapping).map((name, i) => {
    if (mapping.format === "json" || mapping.columns[i]?.family !== "text") return quoteName(name);
    derived.push(`${quoteName(name)}=substring(__trawl_${i},2)`);
    return `__trawl_${i}`;
  });
  return {
    ...FORMAT_HEADERS[mapping.format],
    columns: [...sent, ...derived].join(","),
    strict_mode: "true",
    max_filter_ratio: "0",
    timezone: "+00:00",
    ...(mapping.order && { "function_column.sequence_col": SEQUENCE }),
  };
}

/** Each chunk is valid until the next pull. */
export async function* encodeBody(mapping: Mapping, batches: AsyncIterable<Batch>): AsyncGenerator<Uint8Array> {
  const names = namesOf(mapping);
  async function* sent(): AsyncGenerator<Batch> {
    for await (const batch of batches) yield { rowCount: batch.rowCount, columns: columnsOf(mapping, batch) };
  }
  const fields = names.map((name) => field(name, UTF8));
  if (mapping.format === "json") return yield* encodeJsonLines(fields, sent());
  const labels = names.map((_, i) => (i > 0 ? Uint8Array.of(FIELD_END) : NO_BYTES));
  const layout = { labels: [...labels, Uint8Array.of(LINE_END)], nullText: Buffer.from("\\N") };
  const cellsOf = (column: Column, i: number): Cells =>
    csvCells(column, names[i], mapping.columns[i]?.family === "text");
  yield* encodeLines(linesOf(layout, cellsOf), sent());
}

function namesOf({ columns, rowKind, model, order }: Mapping): string[] {
  const hasSign = model === "Unique" && rowKind !== undefined;
  return [...columns.map(({ name }) => name), ...(hasSign ? [DELETE_SIGN] : []), ...(order ? [SEQUENCE] : [])];
}

function columnsOf(mapping: Mapping, batch: Batch): Column[] {
  const { columns, rowKind, table, model, order, round } = mapping;
  const signs = rowKind === undefined ? undefined : deleteSigns(batch.columns[rowKind], table, model);
  if (!round) for (const column of columns) refuseRounding(batch.columns[column.source], column);
  const sent = columns.map((into) => nestedAsText(asDorisReads(batch.columns[into.source]), into, mapping));
  if (signs && model === "Unique") sent.push(signs);
  if (order) sent.push(sequenceValues(batch, order, signs));
  return sent;
}

/** Where Doris does not tell a column's members, they are taken to be those of the source. */
function nestedAsText(column: Column, into: TableColumn, { round, hasEscapes = false }: Mapping): Column {
  const type = isNested(into.type) && (parseColumnType(into.type) ?? parseColumnType(dorisType(column.type)));
  if (!type || type.kind === "scalar") return column;
  return asText(column, nestedWriter(column, type, { column: into.name, round, hasEscapes }));
}

/** An instant loses its Z, with which a nested one loads as NULL. A map's keys become text, which makes it an object. */
function asDorisReads(column: Column): Column {
  const { type, length } = column;
  if (type.kind === "timestamp") return makeColumn({ kind: "timestamp", unit: type.unit }, length, column);
  const children = column.children.map(asDorisReads);
  if (type.kind === "map" && type.key.type.kind !== "utf8") {
    const [keys, values] = children[0].children;
    children[0] = { ...children[0], children: [asText(keys, plainWriter(keys)), values] };
  }
  return makeColumn(type, length, { ...column, children });
}

function asText(column: Column, write: WriteCell): Column {
  const { length, nullCount, validity } = column;
  const [sink, offsets] = [new TextSink(), new Int32Array(length + 1)];
  for (let row = 0; row < length; row++) {
    if (isValid(column, row)) write(sink, row);
    offsets[row + 1] = sink.length;
  }
  return makeColumn(UTF8, length, { nullCount, validity, offsets, values: sink.take() });
}

function csvCells(column: Column, name: string, isMarked: boolean): Cells {
  const write = column.type.kind === "utf8" ? textWriter(column, name, isMarked) : plainWriter(column);
  if (!isMarked) return { column, write };
  const marked: WriteCell = (sink, row) => {
    sink.put(TEXT_MARK);
    write(sink, row);
  };
  return { column, write: marked, isSpecial: true };
}

function textWriter({ values, offsets }: Column, name: string, isMarked: boolean): WriteCell {
  const refuse = (what: string): TrawlError =>
    notSupported(`Column "${name}" holds ${what}, which CSV cannot carry. Use -t format=json.`);
  return (sink, row) => {
    const [start, end] = [offsets[row], offsets[row + 1]];
    if (!isMarked && end - start === 2 && values[start] === 0x5c && values[start + 1] === 0x4e) throw refuse("\\N");
    sink.reserve(end - start);
    for (let at = start; at < end; at++) {
      if (values[at] === FIELD_END || values[at] === LINE_END) throw refuse("the character U+0001 or U+0002");
      sink.byte(values[at]);
    }
  };
}
