import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import type { Column } from "../../../shared/columns/column.ts";
import { type Caster, losslessCaster } from "../../../shared/columns/compute/cast.ts";
import { type DataType, INT32 } from "../../../shared/columns/types.ts";
import type { Compress } from "../../codecs/compress.ts";
import { Encoding } from "../encodings/index.ts";
import { Physical } from "../leaf-type.ts";
import { type ColumnMetaData, PAGE_HEADER, PageType, type StoredPageHeader } from "../metadata.ts";
import { encodeThrift } from "../thrift.ts";
import { ChunkBounds } from "./bounds.ts";
import { ChunkDictionary } from "./dictionary.ts";
import { PageBody } from "./page-body.ts";
import type { Node, Stored } from "./schema.ts";
import type { Entries } from "./shred.ts";
import { borrowBuilder, giveBackBuilder } from "./spare-builders.ts";

const PAGE_ENTRIES = 20_000;
const PAGE_BYTES = 512 * 1024;

const { PLAIN, RLE, RLE_DICTIONARY } = Encoding;

/** A page is encoded in one synchronous step, so all of a thread's chunks share these. */
const body = new PageBody();
const numbers = new ColumnBuilder(INT32);

/** One leaf's pages in one row group. Values wait until they fill a page, which always ends with a row. */
export class ChunkWriter {
  /** Headers and compressed bodies, in the file's order once the chunk is finished. */
  readonly parts: Uint8Array[] = [];
  compressedBytes = 0;
  uncompressedBytes = 0;
  private readonly stored: Stored;
  private readonly type: DataType;
  /** Undefined outside of lists. */
  private readonly repetitions?: ColumnBuilder;
  /** Undefined or empty while each waiting entry has a value. */
  private definitions?: ColumnBuilder;
  /** The waiting values, without the nulls. */
  private readonly values: ColumnBuilder;
  private readonly bounds: ChunkBounds;
  private readonly encodings = new Set<number>([RLE, PLAIN]);
  private dictionary?: ChunkDictionary;
  private isDictionaryFull = false;
  private cast?: Caster;
  private waitingEntries = 0;
  private entryCount = 0;
  private nullCount = 0;

  constructor(
    private readonly leaf: Node,
    private readonly compress: Compress,
  ) {
    const { type } = leaf.field;
    this.stored = leaf.stored as Stored;
    this.type = type.kind === "int" && type.bits < 32 ? INT32 : type;
    if (leaf.repetition > 0) this.repetitions = borrowBuilder(INT32);
    this.values = borrowBuilder(this.type);
    this.bounds = new ChunkBounds(this.type, this.stored);
    if (ChunkDictionary.supports(this.type)) this.dictionary = new ChunkDictionary(this.type);
  }

  /** Estimates its size in the file, assuming that waiting values compress as well as earlier ones did. */
  get size(): number {
    const entryBytes = this.entryCount === 0 ? undefined : this.compressedBytes / this.entryCount;
    const waiting = entryBytes === undefined ? this.values.byteSize() : entryBytes * this.waitingEntries;
    return this.compressedBytes + Math.ceil(waiting) + (this.dictionary?.distinct.byteSize() ?? 0);
  }

  get heldBytes(): number {
    const levels = (this.definitions?.byteSize() ?? 0) + (this.repetitions?.byteSize() ?? 0);
    return this.compressedBytes + levels + this.values.byteSize() + (this.dictionary?.distinct.byteSize() ?? 0);
  }

  append(column: Column, { count, rows, repetitions }: Entries): void {
    this.cast ??= losslessCaster(column.type, this.type) as Caster;
    if (repetitions !== undefined) extend(this.repetitions as ColumnBuilder, count).set(repetitions);
    if (rows === undefined) this.values.appendRange(this.cast(column), 0, count);
    else {
      numbers.reset();
      const present = extend(numbers, count);
      const definitions = this.definitionsUpTo(this.waitingEntries + count).subarray(this.waitingEntries);
      const presentCount = splitEntries(rows, present, definitions);
      this.values.appendRows(this.cast(column), present.subarray(0, presentCount));
    }
    this.waitingEntries += count;
    if (this.waitingEntries >= PAGE_ENTRIES || this.values.byteSize() >= PAGE_BYTES) this.writeDataPage();
  }

  /** Completes `parts`, which are to be written at `offset`, and describes them. It is the last call. */
  finish(offset: number, codec: number): ColumnMetaData {
    if (this.waitingEntries > 0) this.writeDataPage();
    const dataBytes = this.compressedBytes;
    const hasDictionary = this.encodings.has(RLE_DICTIONARY);
    if (hasDictionary) this.writeDictionaryPage((this.dictionary as ChunkDictionary).distinct.finish());
    const { min, max } = this.bounds.encode();
    for (const builder of [this.repetitions, this.definitions, this.values]) {
      if (builder !== undefined) giveBackBuilder(builder);
    }
    return {
      type: this.stored.physical,
      encodings: [...this.encodings],
      pathInSchema: this.leaf.path,
      codec,
      numValues: this.entryCount,
      totalUncompressedSize: this.uncompressedBytes,
      totalCompressedSize: this.compressedBytes,
      dataPageOffset: offset + this.compressedBytes - dataBytes,
      dictionaryPageOffset: hasDictionary ? offset : undefined,
      statistics: { nullCount: this.nullCount, maxValue: max, minValue: min },
    };
  }

  /** The levels of the first `count` waiting entries. Those that were not set yet say that there is a value. */
  private definitionsUpTo(count: number): Int32Array {
    this.definitions ??= borrowBuilder(INT32);
    extend(this.definitions, count - this.definitions.length).fill(this.leaf.definition);
    return this.definitions.words.subarray(0, count);
  }

  private writeDataPage(): void {
    const { length } = this.values;
    const header = this.encodeWaiting();
    this.parts.push(...this.takePage(header, header.dataPageHeader?.encoding === PLAIN ? length : 0));
  }

  /** Moves the waiting values to `body`, so that a huge one is not held twice while it is compressed. */
  private encodeWaiting(): StoredPageHeader {
    const { leaf, repetitions, definitions, waitingEntries: count } = this;
    const values = this.values.finish();
    if (repetitions !== undefined) body.appendLevels(repetitions.words.subarray(0, count), leaf.repetition);
    if (leaf.definition > 0) {
      if (!definitions?.length) body.appendHighestLevels(count, leaf.definition);
      else body.appendLevels(this.definitionsUpTo(count), leaf.definition);
    }
    const encoding = this.appendIndices(values) ? RLE_DICTIONARY : PLAIN;
    if (encoding === PLAIN) {
      body.appendPlain(values, this.stored);
      this.bounds.include(values);
    }
    const dataPageHeader = { numValues: count, encoding, definitionLevelEncoding: RLE, repetitionLevelEncoding: RLE };
    this.encodings.add(encoding);
    this.entryCount += count;
    this.nullCount += count - values.length;
    this.waitingEntries = 0;
    for (const builder of [repetitions, definitions, this.values]) builder?.reset();
    return { type: PageType.DATA, dataPageHeader };
  }

  /** False once a page brings too many new values or the dictionary is full. The chunk's later pages are plain too. */
  private appendIndices(values: Column): boolean {
    const { dictionary } = this;
    if (dictionary === undefined || this.isDictionaryFull || values.length === 0) return false;
    if (dictionary.appendIndices(values, body)) return true;
    this.isDictionaryFull = true;
    if (dictionary.distinct.length === 0) this.dictionary = undefined;
    return false;
  }

  private writeDictionaryPage(values: Column): void {
    body.appendPlain(values, this.stored);
    const dictionaryPageHeader = { numValues: values.length, encoding: PLAIN };
    this.parts.unshift(...this.takePage({ type: PageType.DICTIONARY, dictionaryPageHeader }, values.length));
    this.bounds.include(values);
  }

  /** The body ends with `plainValues` plain values. */
  private takePage(details: StoredPageHeader, plainValues: number): Uint8Array[] {
    const plain = body.take();
    const wordBytes = this.stored.physical === Physical.INT64 ? 8 * plainValues : 0;
    const compressed = this.compress(plain, plain.length - wordBytes);
    const sizes = { uncompressedPageSize: plain.length, compressedPageSize: compressed.length };
    const header = encodeThrift(PAGE_HEADER, { ...sizes, ...details });
    this.uncompressedBytes += header.length + plain.length;
    this.compressedBytes += header.length + compressed.length;
    return [header, compressed];
  }
}

/** Adds `count` integers, for the caller to fill. */
function extend(builder: ColumnBuilder, count: number): Int32Array {
  builder.reserve(count);
  builder.length += count;
  return builder.words.subarray(builder.length - count, builder.length);
}

/** Lists the rows of the entries that have a value, and lowers the definition levels of the others. */
function splitEntries(rows: Int32Array, present: Int32Array, definitions: Int32Array): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    if (rows[i] >= 0) present[count++] = rows[i];
    else definitions[i] = ~rows[i];
  }
  return count;
}
