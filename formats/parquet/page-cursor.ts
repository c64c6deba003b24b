import { STEP } from "../../shared/columns/kernels/layout.ts";
import { HUGE_BYTES } from "../../shared/runtime/huge-buffers.ts";
import type { Codec } from "../codecs/codec.ts";
import { unsupported } from "../file-fault.ts";
import type { ByteRange } from "../format.ts";
import { ChunkBytes } from "./chunk-bytes.ts";
import { loadPageCodec } from "./compression.ts";
import { pageEnded, type ValueDecoder } from "./encodings/decoder.ts";
import { Dictionary, type ValueTest } from "./encodings/dictionary.ts";
import { decoderFor, usesDictionary } from "./encodings/index.ts";
import { RleDecoder } from "./encodings/rle.ts";
import type { Chunk } from "./footer.ts";
import type { PageStreams } from "./leaf-buffer.ts";
import type { ChunkPart, PageSupply } from "./page-supply.ts";
import { type Page, type PageHeader, readPageBody, readPageHeader, unpackPage } from "./pages.ts";
import type { Leaf } from "./schema.ts";

const USUAL_PAGE_BYTES = 1024 * 1024;
const READER_BYTES = 12 * 1024;
const UNKNOWN = Number.POSITIVE_INFINITY;

const NO_VALUES: ValueDecoder = {
  read() {
    throw pageEnded();
  },
};

/** About what a `PageCursor` holds of a chunk: a page as stored, that page decompressed, and a dictionary. */
export function heldByCursor({ start, end, pageBytes }: Chunk): number {
  return READER_BYTES + Math.min(end - start, USUAL_PAGE_BYTES) + 2 * Math.min(pageBytes, USUAL_PAGE_BYTES);
}

/** Opens the data pages of one leaf in turn, and counts the entries and rows that are taken from them. */
export class PageCursor {
  /** It has `entriesInPage` entries left. */
  page: PageStreams | undefined;
  entriesInPage = 0;
  /** The next row to begin, counted from the start of the read's range. */
  row = 0;
  private readonly bytes: ChunkBytes;
  private part: ChunkPart | undefined;
  private entriesInPart = 0;
  private codec: { id: number; codec: Codec } | undefined;
  private dictionary: Dictionary | undefined;
  /** Writers give up on a dictionary that grows too large, so a read that starts within a chunk may never need it. */
  private storedDictionary: { header: PageHeader; stored: Uint8Array } | undefined;

  /** With a `test`, which no null may pass, pages whose dictionary has no passing value are not opened. */
  constructor(
    private readonly leaf: Leaf,
    private readonly supply: PageSupply,
    private readonly test?: ValueTest,
  ) {
    this.bytes = new ChunkBytes(supply.contents);
  }

  /** Whether the last row that began is known to have ended, without a look at the next entry. */
  get isBetweenRows(): boolean {
    return this.leaf.maxRepetition === 0 || this.entriesInPart === 0;
  }

  get entriesPerRow(): number {
    const { entryCount, rowCount } = (this.part as ChunkPart).chunk;
    return entryCount / rowCount;
  }

  /** Whether nothing of the open page can belong to `row`, which has not begun, or to a later row. */
  pageEndsBefore(row: number): boolean {
    if (this.entriesInPage === 0) return true;
    return row >= (this.leaf.maxRepetition === 0 ? this.row + this.entriesInPage : (this.part as ChunkPart).endRow);
  }

  /** How many of the open page's next `entries` entries, at least one, make a step that takes about `bytes` at most. */
  step(entries: number, bytes: number): number {
    const most = Math.min(entries, this.entriesInPage, STEP, Math.ceil(bytes / Math.max(this.leaf.storedWidth, 1)));
    return this.page?.values.fit?.(most, bytes) ?? most;
  }

  /** Notes that `entries` entries were taken, which began `rows` rows. */
  advance(entries: number, rows: number, startsRow: boolean): void {
    const { firstRow, endRow } = this.part as ChunkPart;
    const startsWithinRow = this.row === firstRow && !startsRow;
    this.entriesInPage -= entries;
    this.entriesInPart -= entries;
    this.row += rows;
    if (this.row > endRow || (this.entriesInPart === 0 && this.row < endRow) || startsWithinRow) {
      throw new Error("a chunk does not have the rows of its row group");
    }
  }

  /**
   * Leaves the open page, and opens the next that may hold a part of `row` or of a later row. Pages before it are not
   * decompressed, where headers tell. If the test rules that page out, it is passed too, and none is open.
   */
  async nextPage(row: number): Promise<void> {
    const { bytes, leaf } = this;
    this.page = undefined; // It may be huge, and so may the next.
    if (this.entriesInPart === 0 || row >= (this.part as ChunkPart).endRow) await this.openPart(row);
    else if (this.entriesInPage > 0) this.advance(this.entriesInPage, this.entriesInPage, true);
    for (;;) {
      const header = await readPageHeader(bytes);
      const { entryCount } = header;
      if (header.isDictionary) await this.storeDictionary(header, row > this.row);
      else if (entryCount > this.entriesInPart) throw new Error("a page has more values than its chunk");
      else if (entryCount === 0) bytes.advance(header.storedBytes);
      else if (leaf.maxRepetition === 0 && this.row + entryCount <= row) this.passPage(header);
      else {
        if (usesDictionary(header.encoding)) this.loadDictionary();
        if (usesDictionary(header.encoding) && this.dictionary?.passingCount === 0) return this.passPage(header);
        return this.openPage(unpackPage(await readPageBody(bytes, header), header, leaf, this.codec?.codec as Codec));
      }
    }
  }

  /** Frees what the open chunk holds. Its owner calls this last. */
  closeChunk(): void {
    this.bytes.close();
    this.codec?.codec.release?.();
    this.dictionary?.free();
    this.dictionary = undefined;
    this.storedDictionary = undefined;
  }

  private passPage({ storedBytes, entryCount }: PageHeader): void {
    this.bytes.advance(storedBytes);
    this.entriesInPage = entryCount;
    this.advance(entryCount, entryCount, true);
  }

  private async openPart(row: number): Promise<void> {
    const part = this.supply.partWith(this.leaf, row);
    const { chunk, dictionary } = part;
    if (chunk !== this.part?.chunk) {
      this.closeChunk();
      if (this.codec?.id !== chunk.codec) this.codec = { id: chunk.codec, codec: await loadPageCodec(chunk.codec) };
      if (dictionary !== undefined && dictionary.start < dictionary.end) {
        this.openBytes(dictionary);
        const header = await readPageHeader(this.bytes);
        if (!header.isDictionary) throw new Error("its page index leaves out a page");
        await this.storeDictionary(header, true);
      }
    }
    this.openBytes(part);
    this.part = part;
    this.row = part.firstRow;
    this.entriesInPart = part.entryCount ?? UNKNOWN;
    this.entriesInPage = 0;
  }

  private openBytes(range: ByteRange): void {
    this.bytes.close();
    this.bytes.open(range, this.supply.sourceOf(range));
  }

  private async storeDictionary(header: PageHeader, mayBeUnused: boolean): Promise<void> {
    if (this.dictionary ?? this.storedDictionary) throw new Error("a chunk has two dictionaries");
    const stored = await readPageBody(this.bytes, header);
    const isOverwritten = mayBeUnused && stored.length < HUGE_BYTES;
    this.storedDictionary = { header, stored: isOverwritten ? new Uint8Array(stored) : stored };
    if (!mayBeUnused) this.loadDictionary();
  }

  private loadDictionary(): void {
    if (this.storedDictionary === undefined) return;
    const { stored, header } = this.storedDictionary;
    const page = unpackPage(stored, header, this.leaf, this.codec?.codec as Codec);
    this.storedDictionary = undefined;
    const { type, storedWidth } = this.leaf;
    if (type.kind === "null") return;
    if (type.kind === "bool") throw unsupported("a dictionary of booleans");
    if (page.entryCount * (storedWidth || 4) > page.values.length) throw pageEnded();
    this.dictionary = new Dictionary(type, page.entryCount, page.values.length);
    this.dictionary.load(decoderFor(this.leaf, page), this.test);
    this.codec?.codec.release?.(); // Pages of indices are much smaller, and the next dictionary can use its buffer.
  }

  private openPage(page: Page): void {
    const { leaf } = this;
    // A page of nulls may lack even the header of its encoding.
    const hasValues = page.values.length > 0 && leaf.type.kind !== "null";
    this.page = {
      repetitions: new RleDecoder(page.repetitions, 32 - Math.clz32(leaf.maxRepetition)),
      definitions: new RleDecoder(page.definitions, 32 - Math.clz32(leaf.maxDefinition)),
      values: hasValues ? decoderFor(leaf, page, this.dictionary) : NO_VALUES,
      isChecked: usesDictionary(page.encoding),
    };
    this.entriesInPage = page.entryCount;
    if (this.entriesInPart === UNKNOWN && this.bytes.remaining === 0) this.entriesInPart = page.entryCount;
  }
}
