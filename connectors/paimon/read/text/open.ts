// JSON and CSV data files. They are Java's own dialects, so the readers of ordinary text files do not fit them.
import { parse as parseLossless } from "lossless-json";
import type { FormatBatch, FormatFile, ReadRequest } from "../../../../formats/format.ts";
import { asObject } from "../../../../formats/json-object.ts";
import { BatchBuilder } from "../../../../shared/columns/builder.ts";
import { BATCH_BYTES } from "../../../../shared/columns/column.ts";
import { appendScalar } from "../../../../shared/columns/values/scalar.ts";
import { corruptData } from "../../../../shared/runtime/errors.ts";
import type { InputFile } from "../../../../shared/storage/storage.ts";
import { asKeyColumn } from "../../model/key-columns.ts";
import { fieldsNamed, hasPrimaryKey, keyFields, type TableSchema } from "../../model/schema.ts";
import { schemaOf } from "../../model/spec.ts";
import { ROW_ID, SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import { type PaimonField, toField } from "../../model/types.ts";
import type { UnitFile } from "../../model/unit.ts";
import type { UnitScan } from "../scan.ts";
import { CsvRows } from "./csv-rows.ts";
import { linesOf } from "./lines.ts";
import { memberOf, valueParser } from "./values.ts";

const MAX_BATCH_ROWS = 8192;
const MAX_QUOTED = 80;
/** Java quotes its numbers. Another writer's bare ones may be too long for a double. */
const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/;

/** A line of JSON, or the cells of a row of CSV. */
type StoredRow = string | (string | null)[];

export async function openTextFile(
  scan: UnitScan,
  file: UnitFile,
  input: InputFile,
  format: "json" | "csv",
  onFarTimestamp: (column: string) => void,
): Promise<FormatFile> {
  const { options } = scan.branch;
  const schema = schemaOf(scan.branch, file);
  const storedRows = (): AsyncIterable<StoredRow[]> =>
    format === "json"
      ? linesOf(input, options["json.line-delimiter"] || "\n")
      : csvRows(input, new CsvRows(options, file.uri));
  const fields = layoutOf(schema, file, await firstOf(storedRows()));

  const cellsOf = (row: StoredRow, number: number): ((column: number) => unknown) => {
    if (typeof row === "string") {
      const object = parseObject(row, file, number);
      return (column) => memberOf(object, fields[column].name);
    }
    if (row.length === 0 || row.length === fields.length) return (column) => row[column];
    throw corruptData(
      `${file.uri} has ${row.length} values in row ${number + 1}, and its schema has ${fields.length} columns.`,
    );
  };

  async function* read({ columns, from, endRow = Number.POSITIVE_INFINITY }: ReadRequest): AsyncGenerator<FormatBatch> {
    const wanted = columns.map((name) => fields.findIndex((field) => field.name === name));
    const builder = new BatchBuilder(wanted.map((column) => toField(fields[column])));
    let [row, firstRow, length] = [0, from?.row ?? 0, 0];
    const parsers = wanted.map((column) => {
      const { name, type } = fields[column];
      return valueParser(type, {
        zone: scan.zone,
        onFarTimestamp: () => onFarTimestamp(name),
        invalid: (stored, { root }) => {
          const quoted = JSON.stringify(stored).slice(0, MAX_QUOTED);
          return corruptData(
            `${file.uri} has ${quoted} in row ${row + 1} of the column ${name}, which is not a valid ${root}.`,
          );
        },
      });
    });
    const finish = (): FormatBatch => ({ batch: builder.finish(), firstRow, next: { row } });
    for await (const rows of storedRows()) {
      for (const stored of rows) {
        if (row >= endRow) break;
        if (row >= firstRow) {
          const cell = cellsOf(stored, row);
          for (const [i, column] of wanted.entries()) appendScalar(builder.columns[i], parsers[i](cell(column)));
          builder.rowCount++;
          length += typeof stored === "string" ? stored.length : stored.reduce((sum, it) => sum + (it?.length ?? 0), 0);
        }
        row++;
        if (builder.rowCount < MAX_BATCH_ROWS && length < BATCH_BYTES) continue;
        yield finish();
        builder.reset();
        [firstRow, length] = [row, 0];
      }
      if (row >= endRow) break;
    }
    if (builder.rowCount > 0) yield finish();
  }

  return { fields: fields.map(toField), split: async () => [{ start: 0, end: input.size }], read };
}

async function* csvRows(input: InputFile, rows: CsvRows): AsyncGenerator<StoredRow[]> {
  for await (const lines of linesOf(input, rows.lineDelimiter)) {
    yield lines.map((line) => rows.take(line)).filter((cells) => cells !== undefined);
  }
}

async function firstOf(chunks: AsyncIterable<StoredRow[]>): Promise<StoredRow | undefined> {
  for await (const rows of chunks) if (rows.length > 0) return rows[0];
  return undefined;
}

/** Only a row shows whether the file was written in thin mode, without `_KEY_` columns, or has stored row ids. */
function layoutOf(schema: TableSchema, file: UnitFile, first: StoredRow = []): PaimonField[] {
  const values = file.writeColumns ? fieldsNamed(schema, file.writeColumns) : schema.fields;
  const isKeyed = hasPrimaryKey(schema);
  const least = isKeyed ? [SEQUENCE_NUMBER, VALUE_KIND, ...values] : [...values];
  const optional = isKeyed ? keyFields(schema).map(asKeyColumn) : [ROW_ID, SEQUENCE_NUMBER];
  const hasOptional =
    typeof first === "string"
      ? Object.hasOwn(parseObject(first, file, 0), optional[0]?.name)
      : first.length > least.length;
  if (!hasOptional) return least;
  return isKeyed ? [...optional, ...least] : [...least, ...optional];
}

function parseObject(line: string, { uri }: UnitFile, row: number): Record<string, unknown> {
  let object: Record<string, unknown> | undefined;
  try {
    object = asObject(LONG_NUMBER.test(line) ? parseLossless(line, null, (digits) => digits) : JSON.parse(line));
  } catch {
    // The parser's message would quote the row.
  }
  if (object === undefined) throw corruptData(`${uri} is cut or damaged: line ${row + 1} is not a JSON object.`);
  return object;
}
