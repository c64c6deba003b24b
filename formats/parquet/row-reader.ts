import { BATCH_BYTES, type Batch } from "../../shared/columns/column.ts";
import { byteWidth, type DataType, hasOffsets } from "../../shared/columns/types.ts";
import { Assembler } from "./assemble.ts";
import { blame } from "./blame.ts";
import type { Chunk } from "./footer.ts";
import type { LeafRows } from "./leaf-buffer.ts";
import type { LeafReader } from "./leaf-reader.ts";
import type { Leaf, SchemaNode } from "./schema.ts";

const MAX_BATCH_ROWS = 128 * 1024;
const MAX_BATCH_BYTES = 1.5 * BATCH_BYTES;
/** What all leaves together may decode beyond twice their last batch, when values turn out longer than before. */
const SURPRISE_BYTES = 4 * BATCH_BYTES;
const GUESSED_STRING_BYTES = 16;

/** Reads some columns side by side, and cuts them into batches by their size in bytes. */
export class RowReader<Reader extends LeafReader> {
  readonly readers: readonly Reader[];
  private readonly assemblers: Assembler[];
  /** For each reader, as last seen. */
  private readonly bytesPerRow: number[];
  private readonly maxRows: number;
  private readonly taken = new Map<Leaf, LeafRows>();
  /** The column to name if something fails. */
  private current: string | undefined;

  /** `sample` has the chunks of a row group, from which the size of the first batch is guessed. */
  constructor(
    private readonly uri: string,
    private readonly columns: readonly SchemaNode[],
    sample: ReadonlyMap<Leaf, Chunk>,
    openLeaf: (leaf: Leaf, isNested: boolean) => Reader,
  ) {
    this.readers = [...new Set(columns)].flatMap(({ leaves, children }) =>
      leaves.map((leaf) => openLeaf(leaf, children.length > 0)),
    );
    this.assemblers = columns.map((column) => new Assembler(column));
    this.bytesPerRow = this.readers.map(({ leaf }) => guessRowBytes(leaf, sample.get(leaf) as Chunk));
    const paddedBytes = columns.reduce((bytes, { field }) => bytes + fixedListBytes(field.type), 0);
    this.maxRows = Math.min(Math.ceil(BATCH_BYTES / paddedBytes), MAX_BATCH_ROWS);
  }

  /** Calls `prepare` for each leaf in turn, and names the leaf if that fails. */
  async prepareEach(prepare: (reader: Reader) => Promise<void>): Promise<void> {
    try {
      for (const reader of this.readers) {
        this.current = reader.leaf.path;
        await prepare(reader);
      }
    } catch (thrown) {
      throw blame(thrown, this.uri, this.current);
    }
  }

  /** The next batch, of 1 to `maxRows` rows. `addedBytes` tells what the caller will add to so many rows. */
  async next(maxRows: number, addedBytes: (rows: number) => number = () => 0): Promise<Batch> {
    try {
      this.dropTaken();
      return this.take(this.cut(await this.fill(maxRows), addedBytes));
    } catch (thrown) {
      throw blame(thrown, this.uri, this.current);
    }
  }

  close(): void {
    for (const reader of this.readers) reader.close();
  }

  private async fill(maxRows: number): Promise<number> {
    const rowBytes = this.bytesPerRow.reduce((sum, bytes) => sum + bytes, 0);
    let rows = Math.min(Math.ceil(BATCH_BYTES / rowBytes), maxRows, this.maxRows);
    for (let i = 0; i < this.readers.length; i++) {
      const reader = this.readers[i];
      const maxBytes = Math.ceil(2 * rows * this.bytesPerRow[i] + SURPRISE_BYTES / this.readers.length);
      this.current = reader.leaf.path;
      rows = reader.fillFromPage(rows, maxBytes) ?? (await reader.fill(rows, maxBytes));
    }
    return rows;
  }

  /** How many of the buffered rows make a batch. */
  private cut(rows: number, addedBytes: (rows: number) => number): number {
    for (;;) {
      let total = addedBytes(rows);
      for (let i = 0; i < this.readers.length; i++) {
        const bytes = this.readers[i].buffer.bytesOf(rows);
        this.bytesPerRow[i] = bytes / rows;
        total += bytes;
      }
      if (total <= MAX_BATCH_BYTES || rows === 1) return rows;
      rows = Math.max(1, Math.floor((rows * BATCH_BYTES) / total));
    }
  }

  private take(rowCount: number): Batch {
    for (const { leaf, buffer } of this.readers) {
      this.current = leaf.path;
      this.taken.set(leaf, buffer.take(rowCount));
    }
    const rowsOf = (leaf: Leaf): LeafRows => this.taken.get(leaf) as LeafRows;
    const columns = this.assemblers.map((assembler, i) => {
      this.current = this.columns[i].field.name;
      return assembler.assemble(rowCount, rowsOf);
    });
    return { rowCount, columns };
  }

  private dropTaken(): void {
    if (this.taken.size === 0) return;
    for (const { buffer } of this.readers) buffer.dropTaken();
    this.taken.clear();
  }
}

/** What is decoded beyond a batch is copied again for each of the next ones, so the first one's size should be near. */
function guessRowBytes({ type }: Leaf, { rowCount, entryCount, pageBytes }: Chunk): number {
  if (hasOffsets(type)) return Math.max(GUESSED_STRING_BYTES * entryCount, pageBytes) / rowCount;
  return ((byteWidth(type) + 1 / 8) * entryCount) / rowCount;
}

/** What lists of a fixed size take in a row even if they are null, and so have no items in the file. */
function fixedListBytes(type: DataType, isItem = false): number {
  if (type.kind === "fixedList") return type.size * fixedListBytes(type.item.type, true);
  if (type.kind === "struct")
    return type.fields.reduce((bytes, child) => bytes + fixedListBytes(child.type, isItem), 0);
  return isItem ? byteWidth(type) || 4 : 0;
}
