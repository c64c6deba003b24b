import { bufferOf, NO_BYTES } from "../../shared/columns/column.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { overLimit, unsupported } from "../file-fault.ts";
import type { FieldPath, OpenOptions } from "../format.ts";
import { withBytesInMemory } from "../preload.ts";
import { TimestampUnits } from "../wide-timestamps.ts";
import type { KeyValues } from "../writer-metadata.ts";
import { readerOf } from "./blame.ts";
import { withWriterMetadata } from "./hints/index.ts";
import { hasFarBound, INT96_UNIT } from "./int96.ts";
import {
  type ColumnChunk,
  type ColumnMetaData,
  type ColumnOrder,
  FILE_META_DATA,
  type FileMetaData,
} from "./metadata.ts";
import { type Leaf, readSchema, type Schema } from "./schema.ts";
import { decodeThrift, natural, type PackedList, present } from "./thrift.ts";

const MAGIC_BYTES = 4;
const TRAILER_BYTES = 8;
const MAX_FOOTER_BYTES = 256 * 1024 * 1024;
// The first read holds most footers, and all of a small file.
const LOCAL_TAIL_BYTES = 64 * 1024;
const REMOTE_TAIL_BYTES = 256 * 1024;
// parquet-mr before 1.2.9 left the dictionary page's header out of a chunk's size (PARQUET-816).
const SHORT_CHUNK_WRITER = /^parquet-mr($| version 1\.([01]\.|2\.[0-8]\b))/;
const SHORT_CHUNK_SLACK_BYTES = 100;

export interface Footer {
  /** It serves from memory what was read with the footer, and its reads fail only with a TrawlError. */
  readonly file: InputFile;
  readonly schema: Schema;
  /** Row groups with no rows are left out. */
  readonly rowGroups: readonly RowGroup[];
  readonly farTimestamps: readonly FieldPath[];
  readonly createdBy: string;
  /** For each leaf, the order that its statistics follow; empty if the file does not say. */
  readonly columnOrders: readonly ColumnOrder[];
  /** Where the pages end. */
  readonly dataEnd: number;
  /** The whole file, if it is so small that the first read brought it. */
  readonly contents?: Uint8Array;
}

export interface RowGroup {
  readonly rowCount: number;
  /** Its first byte, or a later one where that is needed to keep positions rising. It decides which range reads it. */
  readonly position: number;
  /** One for each leaf; `chunkOf` reads those that a scan needs. */
  readonly columns: PackedList<ColumnChunk>;
}

export interface Chunk {
  readonly start: number;
  readonly end: number;
  readonly codec: number;
  readonly rowCount: number;
  /** Values and nulls, and for a repeated column also empty lists. */
  readonly entryCount: number;
  /** The size of its pages when decompressed, as the footer says. Nothing checks it. */
  readonly pageBytes: number;
}

export async function readFooter(file: InputFile, how: OpenOptions): Promise<Footer> {
  if (file.size < MAGIC_BYTES + TRAILER_BYTES) throw new Error(`it has only ${file.size} bytes`);
  const read = readerOf(file);
  const tailBytes = Math.min(file.size, file.remote ? REMOTE_TAIL_BYTES : LOCAL_TAIL_BYTES);
  const tail = bufferOf(await read(file.size - tailBytes, tailBytes));
  const magic = tail.toString("latin1", tailBytes - MAGIC_BYTES);
  if (magic === "PARE") throw unsupported("Parquet encryption");
  if (magic !== "PAR1") throw new Error("it does not end in PAR1, so it is cut, unfinished or of another format");

  const length = tail.readUInt32LE(tailBytes - TRAILER_BYTES);
  const dataEnd = file.size - TRAILER_BYTES - length;
  if (dataEnd < MAGIC_BYTES) throw new Error("its footer is longer than the file");
  if (length > MAX_FOOTER_BYTES) throw overLimit(`its footer has ${length} bytes, and the limit is 256 MiB`);
  const startInTail = tailBytes - TRAILER_BYTES - length;
  const bytes = startInTail >= 0 ? tail.subarray(startInTail, -TRAILER_BYTES) : await read(dataEnd, length);
  const metadata = decodeThrift(FILE_META_DATA, bytes)?.value;
  if (metadata === undefined) throw new Error("its footer is cut");

  const keyValues = keyValuesOf(metadata);
  const createdBy = metadata.createdBy ?? "";
  const stored = readSchema(present(metadata.schema), keyValues);
  const units = new TimestampUnits(INT96_UNIT, how);
  const schema = withWriterMetadata(stored, keyValues, createdBy, how.options, ({ index }, path, writerUnit) =>
    units.ticksFor(path, { writerUnit, isFar: () => hasFarBound(metadata, index) }),
  );
  return {
    file: withBytesInMemory({ uri: file.uri, size: file.size, remote: file.remote, read, close: () => file.close() }, [
      { start: file.size - tailBytes, bytes: tail },
    ]),
    schema,
    rowGroups: readRowGroups(metadata, schema, dataEnd),
    farTimestamps: units.farTimestamps,
    createdBy,
    columnOrders: metadata.columnOrders ?? [],
    dataEnd,
    contents: tailBytes === file.size ? new Uint8Array(tail.buffer, tail.byteOffset, tailBytes) : undefined,
  };
}

/** Values can be large, so only those that are asked for are decoded. */
function keyValuesOf({ keyValueMetadata = [] }: FileMetaData): KeyValues {
  const values = new Map(keyValueMetadata.map(({ key, value = NO_BYTES }) => [key, bufferOf(value)]));
  return { get: (key) => values.get(key)?.toString() };
}

function readRowGroups(metadata: FileMetaData, { leaves }: Schema, dataEnd: number): RowGroup[] {
  const groups: RowGroup[] = [];
  const flatLeaf = leaves.find((leaf) => leaf.maxRepetition === 0);
  let position = 0;
  let rowsInGroups = 0;
  for (const group of present(metadata.rowGroups)) {
    const columns = present(group.columns);
    const rowCount = natural(group.numRows);
    if (columns.length !== leaves.length) throw new Error("a row group does not have the columns of the schema");
    // A scan of no columns reads no pages, so the row count is checked here against one column's count of values.
    const flatChunk = flatLeaf && columns.at(flatLeaf.index).metaData;
    if (flatChunk !== undefined && flatChunk.numValues !== rowCount) throw countsDisagree();
    if (rowCount === 0) continue;
    const firstChunk = columns.length > 0 ? columns.at(0).metaData : undefined;
    const start = firstChunk ? firstPageOf(firstChunk) : 0;
    position = Math.max(position + 1, Math.min(start, dataEnd));
    groups.push({ rowCount, position, columns });
    rowsInGroups += rowCount;
  }
  // Early parquet-rs left the total at 0.
  if (metadata.numRows !== rowsInGroups && metadata.numRows !== 0) throw countsDisagree();
  return groups;
}

export function chunkOf(footer: Footer, { columns, rowCount }: RowGroup, leaf: Leaf): Chunk {
  const column = columns.at(leaf.index);
  if (column.cryptoMetadata || column.encryptedColumnMetadata) throw unsupported("Parquet encryption");
  if (column.filePath) throw unsupported(`data kept in another file (${column.filePath})`);
  const metadata = present(column.metaData);
  if (metadata.type !== leaf.physical) throw new Error("a chunk's type is not that of the schema");
  const entryCount = natural(metadata.numValues);
  if (leaf.maxRepetition === 0 ? entryCount !== rowCount : entryCount < rowCount) throw countsDisagree();
  const start = firstPageOf(metadata);
  const end = start + natural(metadata.totalCompressedSize);
  if (start < MAGIC_BYTES || end > footer.dataEnd) throw new Error("a chunk lies outside the file's data");
  const slack = SHORT_CHUNK_WRITER.test(footer.createdBy) ? SHORT_CHUNK_SLACK_BYTES : 0;
  const [codec, pageBytes] = [natural(metadata.codec), metadata.totalUncompressedSize ?? 0];
  return { start, end: Math.min(end + slack, footer.dataEnd), codec, rowCount, entryCount, pageBytes };
}

/** Some writers give 0 as the offset of a page that is absent. */
function firstPageOf(metadata: ColumnMetaData): number {
  const data = natural(metadata.dataPageOffset);
  const dictionary = metadata.dictionaryPageOffset ?? 0;
  return dictionary > 0 && (dictionary < data || data === 0) ? dictionary : data;
}

function countsDisagree(): Error {
  return new Error("the row counts in its footer disagree");
}
