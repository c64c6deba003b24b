import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { mapAhead } from "../../shared/runtime/concurrency.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { checkBatch } from "../decoded-batch.ts";
import { namingFile, namingFileInEach, unsupported } from "../file-fault.ts";
import type { Format, FormatBatch, FormatFile, OpenOptions, ReadRequest } from "../format.ts";
import { type RowSpan, spansWithin } from "../row-spans.ts";
import { TimestampUnits } from "../wide-timestamps.ts";
import { usesWriterMetadata, WRITER_METADATA } from "../writer-metadata.ts";
import { BloomFilters } from "./bloom-filters.ts";
import { rowAt, splitStripes } from "./ranges.ts";
import { type OrcSchema, parseSchema, withDescendants } from "./schema.ts";
import { StripePruner } from "./statistics.ts";
import { openStripe, type StripeScan } from "./stripe-reader.ts";
import { readTail, type Stripe, type Tail } from "./tail.ts";

const TIMESTAMP_UNIT = "orc.timestamp-unit";

export const orc: Format = {
  optionNames: [TIMESTAMP_UNIT, WRITER_METADATA],
  open: (file, how) => namingFile(file.uri, openOrc(file, how)),
};

async function openOrc(file: InputFile, how: OpenOptions): Promise<FormatFile> {
  const units = new TimestampUnits(TIMESTAMP_UNIT, how);
  const tail = await readTail(file);
  const schema = parseSchema(tail, units, usesWriterMetadata(how.options));
  const pruner = new StripePruner(tail, schema);
  return {
    fields: schema.fields,
    farTimestamps: units.farTimestamps,
    async split(targetBytes, predicate) {
      const stripes = await namingFile(file.uri, pruner.matchingStripes(predicate, tail.stripes));
      return splitStripes(tail, stripes, targetBytes);
    },
    countRows: ({ start, end } = { start: 0, end: file.size }) => rowAt(tail, end) - rowAt(tail, start),
    read: (request) => namingFileInEach(file.uri, readRows(tail, schema, pruner, request)),
  };
}

/** A position needs no `seek`: the footer says which stripe has a row, and its index where. */
async function* readRows(
  tail: Tail,
  schema: OrcSchema,
  pruner: StripePruner,
  request: ReadRequest,
): AsyncGenerator<FormatBatch> {
  const { predicate = ALWAYS, range = { start: 0, end: tail.file.size }, endRow = Number.POSITIVE_INFINITY } = request;
  const blooms = new BloomFilters(tail, pruner, predicate);
  const scan: StripeScan = { tail, schema, pruner, predicate, blooms, ...project(tail, schema, request.columns) };
  const base = rowAt(tail, range.start);
  const end = Math.min(endRow, rowAt(tail, range.end) - base);
  const asked = spansWithin(request.candidates ?? [{ start: 0, end }], request.from?.row ?? 0, end);
  const rowsOf = ({ firstRow, rowCount }: Stripe): RowSpan[] => {
    const first = firstRow - base;
    return spansWithin(asked, first, first + rowCount).map(({ start, end }) => ({
      start: start - first,
      end: end - first,
    }));
  };
  const stripes = await pruner.matchingStripes(
    predicate,
    tail.stripes.filter((stripe) => rowsOf(stripe).length > 0),
  );
  const opened = mapAhead(stripes, tail.file.remote ? 2 : 1, (stripe) => openStripe(scan, stripe, rowsOf(stripe)));
  for await (const batches of opened) {
    for await (const { batch, firstRow } of batches ?? []) {
      const next = { row: firstRow - base + batch.rowCount };
      yield { batch: checkBatch(scan.fields, batch), firstRow: firstRow - base, next };
    }
  }
}

function project(tail: Tail, schema: OrcSchema, names: readonly string[]): Pick<StripeScan, "fields" | "columns"> {
  const fields = names.map((name) => resolveColumn(name, schema.fields));
  const columns = fields.map((field) => schema.columns[schema.fields.indexOf(field)]);
  // Without the key there is only a mask, such as nulls or hashes, that would pass for the data.
  const encrypted = columns.findIndex((column) =>
    withDescendants(column).some(({ id }) => tail.encryptedColumns.has(id)),
  );
  if (encrypted >= 0) throw unsupported(`encryption for column ${JSON.stringify(names[encrypted])}`);
  return { fields, columns };
}
