// bzip2, whose blocks are undone in four steps: Huffman codes, move-to-front, the Burrows-Wheeler sort, and runs.
import { Feed } from "./feed.ts";

const STREAM_MAGIC = 0x425a68;
const [BLOCK_MAGIC, END_MAGIC] = [0x314159265359, 0x177245385090];
const BYTES_PER_LEVEL = 100_000;
const MAX_CODE_BITS = 20;
const QUICK_BITS = 10;
const GROUP_SYMBOLS = 50;
/** The symbols 0 and 1 are the digits of a run's length. */
const RUN_SYMBOLS = 2;
const MAX_TABLE_BYTES = 64 * 1024;
const CHUNK_BYTES = 256 * 1024;
const LONGEST_RUN = 255;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  return crc;
});

/** Hadoop and pbzip2 write several streams in one file. */
export async function* bunzip2(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const feed = new Feed(chunks);
  const bits = new Bits(feed);
  let links = new Int32Array(0);
  try {
    do {
      await feed.has(4);
      const level = bits.read(24) === STREAM_MAGIC ? bits.read(8) - 0x30 : 0;
      if (level < 1 || level > 9) throw new Error("it is not bzip2 data");
      const maxBytes = level * BYTES_PER_LEVEL;
      if (links.length !== maxBytes) links = new Int32Array(maxBytes);
      for (let combined = 0; ; ) {
        await feed.has((maxBytes * MAX_CODE_BITS) / 8 + MAX_TABLE_BYTES);
        const magic = bits.read(24) * 2 ** 24 + bits.read(24);
        const crc = (bits.read(16) << 16) | bits.read(16);
        if (magic === END_MAGIC && crc === combined) break;
        if (magic !== BLOCK_MAGIC) throw damaged();
        if (bits.read(1) === 1) throw new Error("it has randomised blocks, which bzip2 last wrote in 1999");
        const origin = bits.read(24);
        const length = readSymbols(bits, links);
        if (origin >= length) throw damaged();
        yield* undoRuns(undoSort(links.subarray(0, length), origin), crc);
        combined = ((combined << 1) | (combined >>> 31)) ^ crc;
      }
      bits.read(-bits.used & 7);
    } while (await feed.has(1));
  } finally {
    await feed.close();
  }
}

class Bits {
  /** Of the byte at the feed's position. */
  used = 0;

  constructor(readonly feed: Feed) {}

  /** At most 24 bits, highest first. */
  read(count: number): number {
    const word = this.feed.view.getInt32(this.feed.position) << this.used;
    this.moveTo(8 * this.feed.position + this.used + count);
    return count === 0 ? 0 : word >>> (32 - count);
  }

  moveTo(bit: number): void {
    if (bit > 8 * this.feed.end) throw new Error("it is cut");
    this.feed.position = bit >>> 3;
    this.used = bit & 7;
  }
}

/** A canonical Huffman code. An entry is a symbol times 32 plus the length of its code. */
class Code {
  /** By the next QUICK_BITS bits; 0 where the code is longer. */
  readonly quick = new Int32Array(1 << QUICK_BITS);
  /** For each length, the first code that is longer, and what a code must lose to be a place in `symbols`. */
  private readonly limits = new Int32Array(MAX_CODE_BITS + 1);
  private readonly bases = new Int32Array(MAX_CODE_BITS + 1);
  private readonly symbols: number[] = [];

  constructor(bits: Bits, symbolCount: number) {
    let current = bits.read(5);
    const lengths = Array.from({ length: symbolCount }, () => {
      while (bits.read(1) === 1) current += 1 - 2 * bits.read(1);
      if (current < 1 || current > MAX_CODE_BITS) throw damaged();
      return current;
    });
    for (let length = 1, code = 0; length <= MAX_CODE_BITS; length++, code *= 2) {
      this.bases[length] = code - this.symbols.length;
      for (let symbol = lengths.indexOf(length); symbol >= 0; symbol = lengths.indexOf(length, symbol + 1), code++) {
        this.symbols.push(symbol);
        const spare = QUICK_BITS - length;
        if (spare >= 0) this.quick.fill(symbol * 32 + length, code << spare, (code + 1) << spare);
      }
      this.limits[length] = code;
    }
  }

  longEntry(word: number): number {
    for (let length = QUICK_BITS + 1; length <= MAX_CODE_BITS; length++) {
      const code = word >>> (32 - length);
      if (code < this.limits[length]) return this.symbols[code - this.bases[length]] * 32 + length;
    }
    throw damaged();
  }
}

/** The bytes that occur in a block, and the code of each group of its symbols. */
function readTables(bits: Bits): { used: number[]; groups: Code[] } {
  const used: number[] = [];
  const rows = bits.read(16);
  for (let byte = 0; byte < 256; byte++) if (rows & (0x8000 >> (byte >> 4)) && bits.read(1)) used.push(byte);
  const order = Array.from({ length: bits.read(3) }, (_, i) => i);
  const selectors = Array.from({ length: bits.read(15) }, () => {
    let rank = 0;
    while (rank < order.length && bits.read(1) === 1) rank++;
    if (rank === order.length) throw damaged();
    order.unshift(order.splice(rank, 1)[0]);
    return order[0];
  });
  const codes = order.map(() => new Code(bits, used.length + RUN_SYMBOLS));
  return { used, groups: selectors.map((selector) => codes[selector]) };
}

/** Puts the sorted bytes of a block into `block`, and gives their number. */
function readSymbols(bits: Bits, block: Int32Array): number {
  const { used, groups } = readTables(bits);
  const recent = Uint8Array.from(used);
  const { view, position } = bits.feed;
  let bit = 8 * position + bits.used;
  let [length, run, digit] = [0, 0, 1];
  for (const code of groups) {
    const { quick } = code;
    for (let i = 0; i < GROUP_SYMBOLS; i++) {
      const word = view.getInt32(bit >>> 3) << (bit & 7);
      const entry = quick[word >>> (32 - QUICK_BITS)] || code.longEntry(word);
      const symbol = entry >> 5;
      bit += entry & 31;
      if (symbol < RUN_SYMBOLS) {
        run += digit << symbol;
        digit *= 2;
        if (length + run > block.length) throw damaged();
        continue;
      }
      for (digit = 1; run > 0; run--) block[length++] = recent[0];
      if (symbol > recent.length) {
        bits.moveTo(bit);
        return length;
      }
      if (length === block.length) throw damaged();
      const byte = recent[symbol - 1];
      for (let rank = symbol - 1; rank > 0; rank--) recent[rank] = recent[rank - 1];
      recent[0] = byte;
      block[length++] = byte;
    }
    bits.moveTo(bit);
  }
  throw damaged();
}

/** Each entry of `links` has a byte in its low bits, and gets the place of the next above them. */
function undoSort(links: Int32Array, origin: number): Uint8Array {
  const places = new Int32Array(257);
  for (let i = 0; i < links.length; i++) places[links[i] + 1]++;
  for (let byte = 1; byte < 256; byte++) places[byte] += places[byte - 1];
  for (let i = 0; i < links.length; i++) links[places[links[i] & 255]++] |= i << 8;
  const bytes = new Uint8Array(links.length);
  for (let i = 0, link = links[origin]; i < bytes.length; i++) {
    link = links[link >> 8];
    bytes[i] = link;
  }
  return bytes;
}

/** Four equal bytes are followed by the number of further ones. */
function* undoRuns(bytes: Uint8Array, expectedCrc: number): Generator<Uint8Array> {
  const state = { at: 0, last: -1, repeats: 0, crc: -1 };
  while (state.at < bytes.length) {
    const chunk = expandSome(bytes, state);
    if (state.at === bytes.length && ~state.crc !== expectedCrc) throw new Error("its checksum does not match");
    yield chunk;
  }
}

function expandSome(bytes: Uint8Array, state: Record<"at" | "last" | "repeats" | "crc", number>): Uint8Array {
  const chunk = new Uint8Array(Math.min(2 * bytes.length, CHUNK_BYTES) + LONGEST_RUN);
  let { at, last, repeats, crc } = state;
  let length = 0;
  for (; at < bytes.length && length + LONGEST_RUN <= chunk.length; at++) {
    const byte = bytes[at];
    if (repeats === 4) {
      for (let left = byte; left > 0; left--) chunk[length++] = last;
      repeats = 0;
    } else {
      repeats = byte === last ? repeats + 1 : 1;
      last = byte;
      chunk[length++] = byte;
    }
  }
  for (let i = 0; i < length; i++) crc = (crc << 8) ^ CRC_TABLE[(crc >>> 24) ^ chunk[i]];
  Object.assign(state, { at, last, repeats, crc });
  return chunk.subarray(0, length);
}

function damaged(): Error {
  return new Error("it is damaged");
}
