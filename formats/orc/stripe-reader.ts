import { BATCH_BYTES, type Batch } from "../../shared/columns/column.ts";
import type { Field } from "../../shared/columns/types.ts";
import { type Band, bandsOf, readInBands } from "../column-bands.ts";
import { MAX_ROW_BYTES, rowTooLarge } from "../decoded-batch.ts";
import { hullOf, type RowSpan } from "../row-spans.ts";
import { allOf, ColumnReader } from "./columns/column-reader.ts";
import { structReader } from "./columns/nested.ts";
import { openColumn } from "./columns/open-column.ts";
import { matchingRows, type StripeFilter } from "./matching-rows.ts";
import { hasRowIndex } from "./ranges.ts";
import { idsOf, type OrcColumn } from "./schema.ts";
import { heldByStreams, StripeStreams } from "./streams/stripe-streams.ts";
import { ENTRY, type RowIndex, readRowIndex, StripeLayout } from "./stripe-layout.ts";
import { readMessage, type Stripe, type Tail } from "./tail.ts";

const MAX_BATCH_ROWS = 65_536;
const FIRST_BATCH_ROWS = 4096;
const ROOT = 0;

/** What all the stripes of one read share. */
export interface StripeScan extends StripeFilter {
  readonly fields: Field[];
  readonly columns: readonly OrcColumn[];
}

/** `firstRow` counts from the start of the file. */
type Batches = AsyncIterable<{ batch: Batch; firstRow: number }>;

/**
 * Fetches the footer, the index if it helps, and the first bytes of each stream. The result yields the wanted rows, which
 * count from the start of the stripe, but for groups that the predicate rules out.
 */
export async function openStripe(scan: StripeScan, stripe: Stripe, wanted: RowSpan[]): Promise<Batches | undefined> {
  if (scan.columns.length === 0) {
    const nothing = new ColumnReader({ kind: "struct", fields: [] }, undefined, structReader([]));
    return batchesOf(stripe, nothing, wanted[0].start, hullOf(wanted));
  }
  const footer = await readMessage(scan.tail, { start: stripe.footerStart, end: stripe.end });
  const layout = new StripeLayout(stripe, footer);
  const [first, ...others] = await matchingRows(scan, layout, wanted);
  if (first === undefined) return undefined;
  const opened = await openRun(scan, layout, first);
  async function* allRuns(): Batches {
    yield* opened;
    for (const run of others) yield* await openRun(scan, layout, run);
  }
  return allRuns();
}

async function openRun(scan: StripeScan, layout: StripeLayout, rows: RowSpan): Promise<Batches> {
  const bands = bandsOf(scan.columns, (column) => idsOf([column]).map((id) => heldByStreams(layout, id)));
  if (bands === undefined) return openColumns(scan, layout, rows);
  const { firstRow } = layout.stripe;
  async function* readBand(band: Band, start: number, end: number): Batches {
    const [fields, columns] = [scan.fields.slice(band.start, band.end), scan.columns.slice(band.start, band.end)];
    yield* await openColumns({ ...scan, fields, columns }, layout, { start: start - firstRow, end: end - firstRow });
  }
  return readInBands(scan.fields, bands, readBand, { start: firstRow + rows.start, end: firstRow + rows.end });
}

function isIndexed(tail: Tail, stripe: Stripe): boolean {
  return hasRowIndex(tail, stripe) && stripe.rowCount > tail.groupRows;
}

async function openColumns(scan: StripeScan, layout: StripeLayout, rows: RowSpan): Promise<Batches> {
  const { tail, schema } = scan;
  const { stripe } = layout;
  const hasNullRows = schema.isStruct && layout.streamOf(ROOT, "present") !== undefined;
  const ids = [...(hasNullRows ? [ROOT] : []), ...idsOf(scan.columns)];
  const group = isIndexed(tail, stripe) ? Math.floor(rows.start / tail.groupRows) : 0;
  const positions = group > 0 ? positionsOf(await readRowIndex(tail, layout, ids), ids, group) : undefined;
  const streams = new StripeStreams(tail, layout, ids.length, positions);
  const root = new ColumnReader(
    { kind: "struct", fields: scan.fields },
    hasNullRows ? streams.present(ROOT) : undefined,
    structReader(scan.columns.map((column) => openColumn(column, streams))),
  );
  await streams.preload();
  return batchesOf(stripe, root, positions ? group * tail.groupRows : 0, rows);
}

/** The streams stand at `row`. The rows from there to `start` are decoded and dropped. */
async function* batchesOf(stripe: Stripe, root: ColumnReader, row: number, { start, end }: RowSpan): Batches {
  for (let guess = FIRST_BATCH_ROWS; row < end; ) {
    const { rowCount, bytes } = await rowsThatFit(root, Math.min((row < start ? start : end) - row, guess));
    const { children } = await root.read(allOf(rowCount));
    if (row >= start) yield { batch: { rowCount, columns: children }, firstRow: stripe.firstRow + row };
    row += rowCount;
    guess = Math.min(Math.ceil((rowCount * BATCH_BYTES) / bytes), MAX_BATCH_ROWS);
  }
}

/** Measures before anything is built, because one row may be a million times as large as the last. */
async function rowsThatFit(root: ColumnReader, guess: number): Promise<{ rowCount: number; bytes: number }> {
  for (let rowCount = guess; ; rowCount = Math.ceil(rowCount / 4)) {
    const allowed = rowCount === 1 ? MAX_ROW_BYTES : 2 * BATCH_BYTES;
    const budget = { bytes: allowed };
    await root.measure(allOf(rowCount), budget);
    if (budget.bytes >= 0) return { rowCount, bytes: allowed - budget.bytes };
    if (rowCount === 1) throw rowTooLarge();
  }
}

/** Undefined unless every column has an index; the rows before the wanted ones are then decoded and dropped. */
function positionsOf(index: RowIndex, ids: readonly number[], group: number): Map<number, number[]> | undefined {
  const positions = new Map<number, number[]>();
  for (const id of ids) {
    const numbers = index.get(id)?.(group)?.numbers(ENTRY.positions);
    if (numbers === undefined) return undefined;
    positions.set(id, numbers);
  }
  return positions;
}
