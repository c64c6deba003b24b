// A columnar reader holds a page of every column, which for thousands of columns is too much. Such rows are decoded one
// band of neighbouring columns after another, into a temporary file, and the bands are then joined again.
import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { BatchBuilder } from "../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column } from "../shared/columns/column.ts";
import { byteWidth, type Field, hasOffsets } from "../shared/columns/types.ts";
import { BatchSpill, type SpilledBatch } from "./batch-spill.ts";
import type { FormatBatch } from "./format.ts";

const MIB = 1024 * 1024;
/** Bands take time, so columns that are fewer than this, or that hold less, are read side by side. */
const WIDE = { leaves: 200, heldBytes: 64 * MIB };
const BAND_BYTES = 24 * MIB;
/** The join holds one block of each band. */
const JOIN_BYTES = 16 * MIB;
const MIN_BLOCK_BYTES = 64 * 1024;
/** The first row waits until this many are spilled. Each later round takes twice as many, since it opens every column again. */
const FIRST_ROUND_CELLS = 64 * MIB;

/** Some of the columns of a read, by their indexes. */
export interface Band {
  readonly start: number;
  readonly end: number;
}

export type Rows = Pick<FormatBatch, "batch" | "firstRow">;

/** Yields exactly the rows from `start` up to `end`, in the band's columns. */
export type ReadBand = (band: Band, start: number, end: number) => AsyncIterable<Rows>;

/** Undefined if the columns are best read side by side. `heldBytes` estimates that of each leaf of a column. */
export function bandsOf<Node>(columns: readonly Node[], heldBytes: (column: Node) => number[]): Band[] | undefined {
  const sizes = columns.map(heldBytes);
  if (sizes.flat().length < WIDE.leaves) return undefined;
  const bands: Band[] = [];
  let [start, inBand, inAll] = [0, 0, 0];
  for (const [i, ofLeaves] of sizes.entries()) {
    for (const bytes of ofLeaves) inBand += bytes;
    if (inBand < BAND_BYTES && i < columns.length - 1) continue;
    bands.push({ start, end: i + 1 });
    [start, inBand, inAll] = [i + 1, 0, inAll + inBand];
  }
  return inAll > WIDE.heldBytes && bands.length > 1 ? bands : undefined;
}

/** The rows from `start` up to `end`, in all of `fields`. */
export async function* readInBands(
  fields: readonly Field[],
  bands: readonly Band[],
  readBand: ReadBand,
  { start, end }: { start: number; end: number },
): AsyncGenerator<Rows> {
  const blockBytes = Math.max(JOIN_BYTES / bands.length, MIN_BLOCK_BYTES);
  for (let rows = Math.ceil(FIRST_ROUND_CELLS / fields.length); start < end; start += rows, rows *= 2) {
    const rowBytes = new Float32Array(Math.min(rows, end - start));
    const spill = new BatchSpill("spill the columns of a wide file", "read fewer columns with --columns");
    try {
      const spilled: SpilledBand[] = [];
      for (const band of bands) {
        const stored = new SpilledBand(fields.slice(band.start, band.end), spill);
        await stored.write(readBand(band, start, start + rowBytes.length), blockBytes, rowBytes);
        spilled.push(stored);
      }
      yield* join(spilled, rowBytes, start);
    } finally {
      spill.close();
    }
  }
}

function* join(bands: readonly SpilledBand[], rowBytes: Float32Array, start: number): Generator<Rows> {
  for (let row = 0; row < rowBytes.length; ) {
    const first = row;
    for (let bytes = rowBytes[row++]; row < rowBytes.length && bytes + rowBytes[row] <= BATCH_BYTES; ) {
      bytes += rowBytes[row++];
    }
    const rowCount = row - first;
    yield { batch: { rowCount, columns: bands.flatMap((band) => band.take(rowCount)) }, firstRow: start + first };
  }
}

/** The rows of one band, which are written whole and then taken in turn. */
class SpilledBand {
  private readonly blocks: SpilledBatch[] = [];
  private readonly loaded: Generator<Batch, void>;
  private readonly taken: BatchBuilder;
  private block: Batch = { rowCount: 0, columns: [] };
  private rowInBlock = 0;

  constructor(
    private readonly fields: readonly Field[],
    private readonly spill: BatchSpill,
  ) {
    this.loaded = spill.load(fields, this.blocks);
    this.taken = new BatchBuilder(fields);
  }

  /** Adds each row's size in this band to `rowBytes`. */
  async write(batches: AsyncIterable<Rows>, blockBytes: number, rowBytes: Float32Array): Promise<void> {
    const block = new BatchBuilder(this.fields);
    let row = 0;
    for await (const { batch } of batches) {
      addRowBytes(batch.columns, rowBytes.subarray(row, row + batch.rowCount));
      row += batch.rowCount;
      const step = Math.ceil(batch.rowCount / Math.ceil((byteSize(batch.columns) + 1) / blockBytes));
      for (let start = 0; start < batch.rowCount; start += step) {
        block.reset();
        block.appendRange(batch, start, Math.min(start + step, batch.rowCount));
        this.blocks.push(this.spill.store(this.fields, block.finish()));
      }
      await turnOfEventLoop(); // Local files never yield to it, and a cancel arrives only there.
    }
  }

  /** The next `rows` rows, valid until the next call. */
  take(rows: number): readonly Column[] {
    const { taken } = this;
    taken.reset();
    while (taken.rowCount < rows) {
      if (this.rowInBlock === this.block.rowCount)
        [this.block, this.rowInBlock] = [this.loaded.next().value as Batch, 0];
      const end = Math.min(this.rowInBlock + rows - taken.rowCount, this.block.rowCount);
      taken.appendRange(this.block, this.rowInBlock, end);
      this.rowInBlock = end;
    }
    return taken.finish().columns;
  }
}

function addRowBytes(columns: readonly Column[], rowBytes: Float32Array): void {
  let inEveryRow = 0;
  for (const column of columns) {
    if (column.offsets.length === 0 && column.children.length === 0) inEveryRow += bytesOfRows(column, 0, 1);
    else for (let row = 0; row < rowBytes.length; row++) rowBytes[row] += bytesOfRows(column, row, row + 1);
  }
  for (let row = 0; row < rowBytes.length; row++) rowBytes[row] += inEveryRow;
}

/** About what those rows take in a batch. */
export function bytesOfRows({ type, offsets, children }: Column, start: number, end: number): number {
  const rows = end - start;
  if (hasOffsets(type)) {
    const [first, last] = [offsets[start], offsets[end]];
    return 4 * rows + (children.length === 0 ? last - first : bytesOfRows(children[0], first, last));
  }
  const size = type.kind === "fixedList" ? type.size : 1;
  let bytes = rows * (byteWidth(type) || 1);
  for (const child of children) bytes += bytesOfRows(child, start * size, end * size);
  return bytes;
}
