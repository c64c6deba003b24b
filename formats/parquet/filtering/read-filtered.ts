// Late materialisation: the filter's columns are decoded first, and of the others only the rows that pass.
import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column } from "../../../shared/columns/column.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import { bytesOfRows } from "../../column-bands.ts";
import type { FormatBatch } from "../../format.ts";
import type { RowSpan } from "../../row-spans.ts";
import { blame } from "../blame.ts";
import type { Footer } from "../footer.ts";
import { PageSupply } from "../page-supply.ts";
import { RowReader } from "../row-reader.ts";
import type { SchemaNode } from "../schema.ts";
import type { WantedGroup } from "../skipping/wanted-rows.ts";
import { LeafPicker } from "./leaf-picker.ts";
import { LeafScanner } from "./leaf-scanner.ts";
import { selectsRowIn } from "./selection.ts";
import type { Stage } from "./stages.ts";
import { type Candidates, Survivors } from "./survivors.ts";

const UNTESTED_ROWS = 64 * 1024;
const JUDGED_ROWS = 32 * 1024;
const MAX_PICKED_SHARE = 0.5;

/** The rows of `groups` that pass all `stages`, of which there is at least one. */
export async function* readFiltered(
  footer: Footer,
  groups: readonly WantedGroup[],
  columns: readonly SchemaNode[],
  stages: readonly Stage[],
): AsyncGenerator<FormatBatch> {
  const [first] = stages;
  const isScanned = first.columns.length === 1 && first.columns[0].children.length === 0;
  let candidates = isScanned ? scan(footer, groups, first) : everyRow(groups);
  let decoded = isScanned ? first.columns : [];
  for (const stage of stages.slice(Number(isScanned))) {
    decoded = [...decoded, ...stage.columns];
    candidates = narrow(widen(footer, groups, candidates, stage.columns), decoded, stage);
  }
  const late = [...new Set(columns)].filter((column) => !decoded.includes(column));
  const places = new Map([...decoded, ...late].map((column, i) => [column, i]));
  for await (const { start, end, rows, columns: found } of widen(footer, groups, candidates, late)) {
    const batch = { rowCount: rows.length, columns: columns.map((column) => found[places.get(column) as number]) };
    const next = { row: end };
    if (rows.length === end - start) yield { batch, firstRow: start, next };
    else yield { batch, firstRow: start, rowOffsets: rows, next };
  }
}

/** Picking most of the rows costs more than decoding them all. So it stops there, and returns the position of the rest. */
export async function* whileSelective(
  batches: AsyncIterable<FormatBatch>,
): AsyncGenerator<FormatBatch, FormatBatch["next"] | undefined> {
  let [seen, kept] = [0, 0];
  for await (const found of batches) {
    seen += found.next.row - found.firstRow;
    kept += found.batch.rowCount;
    yield found;
    if (seen >= JUDGED_ROWS && kept > seen * MAX_PICKED_SHARE) return found.next;
  }
  return undefined;
}

/** From the first to the last row of a group that passes all `stages`. Only the tested columns are read. */
export async function hullOfMatches(
  footer: Footer,
  group: WantedGroup,
  stages: readonly Stage[],
): Promise<RowSpan | undefined> {
  let hull: RowSpan | undefined;
  for await (const { batch, firstRow, rowOffsets } of readFiltered(footer, [group], [], stages)) {
    if (batch.rowCount === 0) continue;
    const [first, last] = [rowOffsets?.[0] ?? 0, rowOffsets?.at(-1) ?? batch.rowCount - 1];
    hull = { start: hull?.start ?? firstRow + first, end: firstRow + last + 1 };
  }
  return hull;
}

/** The first stage, where it tests one flat column. */
async function* scan(footer: Footer, groups: readonly WantedGroup[], stage: Stage): AsyncGenerator<Candidates> {
  const [column] = stage.columns;
  const supply = new PageSupply(footer, column.leaves, groups);
  const scanner = new LeafScanner(column, stage.predicate, supply);
  const survivors = new Survivors([column.field.type]);
  try {
    await supply.planRest(0);
    let row = groups[0].spans[0].start;
    survivors.restartAt(row);
    for (const { start, end } of groups.flatMap(({ spans }) => spans)) {
      for (let next = start; next < end; next = row) {
        if (survivors.isReadyAt(next)) {
          yield survivors.release(row);
          survivors.restartAt(next);
        }
        row = await scanner.scan(next, end, survivors);
      }
    }
    yield survivors.release(row);
  } catch (thrown) {
    throw blame(thrown, footer.file.uri, column.field.name);
  } finally {
    scanner.close();
    supply.close();
  }
}

async function* everyRow(groups: readonly WantedGroup[]): AsyncGenerator<Candidates> {
  const mostRows = groups.reduce((most, { start, end }) => Math.max(most, end - start), 0);
  const all = new Int32Array(Math.min(mostRows, UNTESTED_ROWS)).map((_, row) => row);
  for (const span of groups.flatMap(({ spans }) => spans)) {
    for (let start = span.start; start < span.end; start += UNTESTED_ROWS) {
      const end = Math.min(start + UNTESTED_ROWS, span.end);
      yield { start, end, rows: all.subarray(0, end - start), columns: [], isDense: true };
    }
  }
}

/** Keeps the candidates that pass a stage. `decoded` are their columns. */
async function* narrow(
  input: AsyncIterable<Candidates>,
  decoded: readonly SchemaNode[],
  { predicate }: Stage,
): AsyncGenerator<Candidates> {
  const fields = decoded.map(({ field }) => field);
  const filter = new RowFilter(predicate, fields);
  const survivors = new Survivors(fields.map(({ type }) => type));
  let reached: number | undefined;
  for await (const { start, end, rows, columns } of input) {
    if (reached !== undefined && (survivors.isReadyAt(start) || byteSize(columns) >= BATCH_BYTES)) {
      yield survivors.release(reached);
      reached = undefined;
    }
    if (reached === undefined) survivors.restartAt(start);
    const batch: Batch = { rowCount: rows.length, columns };
    survivors.addMatches(batch, filter.select(batch), start, rows);
    reached = end;
  }
  if (reached !== undefined) yield survivors.release(reached);
}

/** Adds columns to the candidates, and cuts those into batches by their size in bytes. */
async function* widen(
  footer: Footer,
  groups: readonly WantedGroup[],
  input: AsyncIterable<Candidates>,
  added: readonly SchemaNode[],
): AsyncGenerator<Candidates> {
  if (added.length === 0) return yield* input;
  const { uri } = footer.file;
  const leaves = added.flatMap((column) => column.leaves);
  const supply = new PageSupply(footer, leaves, groups);
  const reader = new RowReader(
    uri,
    added,
    groups[0].chunks,
    (leaf, isNested) => new LeafPicker(leaf, isNested, supply),
  );
  const noRows = added.map(({ field }) => new ColumnBuilder(field.type).finish());
  const slicer = new Slicer();
  try {
    for await (const candidates of input) {
      const { rows, isDense } = candidates;
      if (rows.length === 0) {
        yield { ...candidates, columns: [...candidates.columns, ...noRows] };
        continue;
      }
      // Fetching only what each batch needs would leave the network idle while it is decoded.
      if (isDense && footer.file.remote) await supply.planRest(candidates.start + rows[0]);
      else await supply.planRows((start, end) => selectsRowIn(candidates, start, end), candidates.end);
      for (const picker of reader.readers) picker.select(candidates);
      for (let done = 0; done < rows.length; ) {
        const carriedBytes = (count: number): number =>
          candidates.columns.reduce((bytes, column) => bytes + bytesOfRows(column, done, done + count), 0);
        const { rowCount, columns } = await reader.next(rows.length - done, carriedBytes);
        const part = slicer.slice(candidates, done, done + rowCount);
        yield { ...part, columns: [...part.columns, ...columns] };
        done += rowCount;
      }
    }
  } catch (thrown) {
    throw blame(thrown, uri);
  } finally {
    reader.close();
    supply.close();
  }
}

class Slicer {
  private builders: ColumnBuilder[] | undefined;
  private rows = new Int32Array(0);

  /** The candidates from index `first` up to `end`, valid until the next call. Neighbouring slices leave no row out. */
  slice(whole: Candidates, first: number, end: number): Candidates {
    if (end - first === whole.rows.length) return whole;
    this.builders ??= whole.columns.map(({ type }) => new ColumnBuilder(type));
    const columns = this.builders.map((builder, i): Column => {
      builder.reset();
      builder.appendRange(whole.columns[i], first, end);
      return builder.finish();
    });
    if (end - first > this.rows.length) this.rows = new Int32Array(whole.rows.length);
    const rows = this.rows.subarray(0, end - first);
    const shift = first === 0 ? 0 : whole.rows[first];
    for (let i = 0; i < rows.length; i++) rows[i] = whole.rows[first + i] - shift;
    const endRow = end < whole.rows.length ? whole.start + whole.rows[end] : whole.end;
    return { start: whole.start + shift, end: endRow, rows, columns, isDense: whole.isDense };
  }
}
