// Pages are encoded here, straight from Arrow buffers, because whole-file libraries take several times pyarrow's CPU
// time.
import { type Batch, viewAs } from "../../shared/columns/column.ts";
import { encodeSchema, messagePrefix } from "../../shared/columns/ipc/messages.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { Compression } from "../codecs/compress.ts";
import type { BatchWriter, ByteSink } from "../format.ts";
import { ARROW_SCHEMA } from "./hints/arrow-schema.ts";
import { formatGeoParquet, GEOPARQUET } from "./hints/geoparquet.ts";
import { COLUMN_CHUNK, FILE_META_DATA, type RowGroupMetaData } from "./metadata.ts";
import { encodeThrift, PackedList } from "./thrift.ts";
import { type EncodedRowGroup, openRowGroupWriter, type RowGroupWriter } from "./writer/row-group.ts";
import { type FileSchema, fileSchema } from "./writer/schema.ts";

const MAGIC = Buffer.from("PAR1");

export interface ParquetSettings {
  /** By default zstd. */
  readonly compression?: Compression;
  /** Stores nanosecond timestamps as INT96. */
  readonly int96?: boolean;
}

/** Refuses fields that Parquet cannot hold. */
export function checkParquetFields(fields: readonly Field[]): void {
  fileSchema(fields, false);
}

export async function openParquetWriter(
  fields: readonly Field[],
  sink: ByteSink,
  { compression = "zstd", int96 = false }: ParquetSettings = {},
): Promise<ParquetWriter> {
  const schema = fileSchema(fields, int96);
  const groups = await openRowGroupWriter(schema, compression);
  await sink.write(MAGIC);
  return new ParquetWriter(schema, sink, groups);
}

/** The bytes of one zstd Parquet file. Row groups that were encoded elsewhere go in between the batches' own. */
export async function* encodeParquet(
  fields: readonly Field[],
  batches: AsyncIterable<Batch | EncodedRowGroup>,
): AsyncIterable<Uint8Array> {
  const ready: Uint8Array[] = [];
  const writer = await openParquetWriter(fields, { write: async (bytes) => void ready.push(bytes) });
  for await (const batch of batches) {
    await ("parts" in batch ? writer.writeRowGroup(batch) : writer.write(batch));
    yield* ready.splice(0);
  }
  await writer.finish();
  yield* ready;
}

/** It never reuses bytes that it has handed to the sink. */
class ParquetWriter implements BatchWriter {
  rowCount = 0;
  private offset = MAGIC.length;
  private readonly rowGroups: RowGroupMetaData[] = [];

  constructor(
    private readonly schema: FileSchema,
    private readonly sink: ByteSink,
    private readonly groups: RowGroupWriter,
  ) {}

  get size(): number {
    return this.offset + this.groups.size;
  }

  async write(batch: Batch): Promise<void> {
    this.groups.append(batch);
    this.rowCount += batch.rowCount;
    if (this.groups.isFull) await this.flush();
  }

  async writeRowGroup(group: EncodedRowGroup): Promise<void> {
    await this.flush();
    this.rowCount += group.rowCount;
    await this.place(group);
  }

  private async flush(): Promise<void> {
    if (this.groups.rowCount > 0) await this.place(this.groups.take());
  }

  private async place({ rowCount, chunks, parts }: EncodedRowGroup): Promise<void> {
    const start = this.offset;
    const moved = (offset?: number): number | undefined => (offset === undefined ? undefined : start + offset);
    const columns = chunks.map((chunk) => ({
      fileOffset: 0,
      metaData: {
        ...chunk,
        dataPageOffset: moved(chunk.dataPageOffset),
        dictionaryPageOffset: moved(chunk.dictionaryPageOffset),
      },
    }));
    for (const part of parts) {
      this.offset += part.length;
      await this.sink.write(part);
    }
    this.rowGroups.push({
      columns: PackedList.of(COLUMN_CHUNK, columns),
      totalByteSize: chunks.reduce((bytes, { totalUncompressedSize = 0 }) => bytes + totalUncompressedSize, 0),
      numRows: rowCount,
      fileOffset: start,
      totalCompressedSize: this.offset - start,
    });
  }

  async finish(): Promise<void> {
    await this.flush();
    const { fields, elements, leaves } = this.schema;
    const arrowSchema = encodeSchema(fields);
    const geo = formatGeoParquet(fields);
    const embedded = Buffer.concat([messagePrefix(arrowSchema), arrowSchema]).toString("base64");
    const metadata = encodeThrift(FILE_META_DATA, {
      version: 2,
      schema: elements,
      numRows: this.rowCount,
      rowGroups: this.rowGroups,
      keyValueMetadata: [
        { key: ARROW_SCHEMA, value: Buffer.from(embedded) },
        ...(geo === undefined ? [] : [{ key: GEOPARQUET, value: Buffer.from(geo) }]),
      ],
      // Readers parse this to know whose statistics to distrust.
      createdBy: "trawl version 1.0.0",
      columnOrders: leaves.map(() => ({ typeOrder: {} })),
    });
    const footer = Buffer.concat([metadata, viewAs(Uint8Array, Int32Array.of(metadata.length)), MAGIC]);
    await this.sink.write(footer);
    this.offset += footer.length;
  }
}
