import { type Batch, byteSize } from "../../../shared/columns/column.ts";
import { type Compress, type Compression, loadCompressor } from "../../codecs/compress.ts";
import type { ColumnMetaData } from "../metadata.ts";
import { ChunkWriter } from "./chunk.ts";
import type { FileSchema } from "./schema.ts";
import { shred } from "./shred.ts";

/** A row group is held in memory, compressed, until it reaches one of these. */
export const ROW_GROUP_BYTES = 32 * 1024 * 1024;
const ROW_GROUP_ROWS = 1024 * 1024;
/** Some readers decode a row group at a time. */
const ROW_GROUP_DECODED_BYTES = 256 * 1024 * 1024;

const CODECS: Readonly<Record<Compression, number>> = { none: 0, snappy: 1, gzip: 2, zstd: 6 };

/** It can go anywhere in a file of its schema: the offsets of its chunks count from its own start. */
export interface EncodedRowGroup {
  readonly rowCount: number;
  readonly chunks: readonly ColumnMetaData[];
  readonly parts: readonly Uint8Array[];
}

export async function openRowGroupWriter(
  schema: FileSchema,
  compression: Compression,
  mostBytes = ROW_GROUP_BYTES,
): Promise<RowGroupWriter> {
  return new RowGroupWriter(schema, CODECS[compression], await loadCompressor(compression), mostBytes);
}

/** Encodes one row group after another. It never reuses bytes that it has handed out. */
export class RowGroupWriter {
  rowCount = 0;
  private decodedBytes = 0;
  private chunks: ChunkWriter[] = [];

  constructor(
    private readonly schema: FileSchema,
    private readonly codec: number,
    private readonly compress: Compress,
    private readonly mostBytes: number,
  ) {}

  /** Estimates what the open row group will take in the file. */
  get size(): number {
    return this.chunks.reduce((bytes, chunk) => bytes + chunk.size, 0);
  }

  get isFull(): boolean {
    const heldBytes = this.chunks.reduce((bytes, chunk) => bytes + chunk.heldBytes, 0);
    return (
      this.rowCount >= ROW_GROUP_ROWS || this.decodedBytes >= ROW_GROUP_DECODED_BYTES || heldBytes >= this.mostBytes
    );
  }

  append({ rowCount, columns }: Batch): void {
    if (rowCount === 0) return;
    if (this.rowCount === 0) this.chunks = this.schema.leaves.map((leaf) => new ChunkWriter(leaf, this.compress));
    let next = 0;
    for (const [i, node] of this.schema.columns.entries()) {
      shred(node, columns[i], { count: rowCount }, (leaf, entries) => this.chunks[next++].append(leaf, entries));
    }
    this.rowCount += rowCount;
    this.decodedBytes += byteSize(columns);
  }

  /** Ends the open row group, which must have rows. */
  take(): EncodedRowGroup {
    let offset = 0;
    const chunks = this.chunks.map((chunk) => {
      const metaData = chunk.finish(offset, this.codec);
      offset += chunk.compressedBytes;
      return metaData;
    });
    const group = { rowCount: this.rowCount, chunks, parts: this.chunks.flatMap((chunk) => chunk.parts) };
    [this.chunks, this.rowCount, this.decodedBytes] = [[], 0, 0];
    return group;
  }
}
