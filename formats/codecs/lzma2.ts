// LZMA2, the compression inside an xz block: chunks of up to 2 MiB, each stored as it is or coded with LZMA.
import { overLimit } from "../file-fault.ts";
import type { Feed } from "./feed.ts";

const MAX_DICTIONARY_BYTES = 256 * 1024 * 1024; // Four times that of xz -9.
const MIN_SLIDE_BYTES = 4 * 1024 * 1024;
/** The least first byte of a chunk that is coded, and of one that also resets each of these. */
const CONTROL = { coded: 0x80, state: 0xa0, properties: 0xc0, dictionary: 0xe0 };
const STORED = { afterReset: 1, plain: 2 };

// Where each model's probabilities start.
const STATES = 12;
const IS_MATCH = 0;
const IS_REPEAT = IS_MATCH + STATES * 16;
const IS_OLDER = IS_REPEAT + STATES;
const IS_THIRD = IS_OLDER + STATES;
const IS_FOURTH = IS_THIRD + STATES;
const IS_LONG = IS_FOURTH + STATES;
const SLOTS = IS_LONG + STATES * 16;
const NEAR = SLOTS + 4 * 64;
const LOW_BITS = NEAR + 128;
const LENGTH_MODEL = 2 + 2 * 16 * 8 + 256;
const MATCH_LENGTHS = LOW_BITS + 16;
const REPEAT_LENGTHS = MATCH_LENGTHS + LENGTH_MODEL;
const LITERALS = REPEAT_LENGTHS + LENGTH_MODEL;
const LITERAL_MODEL = 0x300;
/** The states from here on follow a match. */
const AFTER_MATCH = 7;
const SIGN = 1 << 31;

/** Decodes one block. Each piece is the caller's to keep. */
export async function* unlzma2(feed: Feed, dictionaryBytes: number): AsyncGenerator<Uint8Array> {
  const decoder = new Decoder(dictionaryBytes);
  let least = CONTROL.dictionary;
  for (let [control] = await feed.take(1); control !== 0; [control] = await feed.take(1)) {
    const isCoded = control >= CONTROL.coded;
    const isValid = isCoded
      ? control >= least
      : control <= (least === CONTROL.dictionary ? STORED.afterReset : STORED.plain);
    if (!isValid) throw damaged();
    const header = await feed.take(!isCoded ? 2 : control >= CONTROL.properties ? 5 : 4);
    const size = (isCoded ? (control & 31) << 16 : 0) + (header[0] << 8) + header[1] + 1;
    if (control === STORED.afterReset || control >= CONTROL.dictionary) decoder.forget();
    if (control >= CONTROL.properties) decoder.setProperties(header[4]);
    if (control >= CONTROL.state) decoder.resetState();
    if (control !== STORED.plain) least = isCoded ? CONTROL.coded : CONTROL.properties;
    const input = await feed.take(isCoded ? (header[2] << 8) + header[3] + 1 : size);
    yield isCoded ? decoder.decode(input, size) : decoder.store(input);
  }
}

class Decoder {
  /** The text so far, or at least its last `dictionaryBytes`. It slides by multiples of 16, as positions are modelled. */
  private text = new Uint8Array(0);
  private length = 0;
  private readonly odds = new Uint16Array(LITERALS + 16 * LITERAL_MODEL);
  private state = 0;
  /** The last four distances, less one. */
  private readonly distances = new Int32Array(4);
  private contextBits = 0;
  private literalMask = 0;
  private positionMask = 0;
  // The range decoder. Both numbers are unsigned, but kept as signed ones, which need no allocation.
  private range = 0;
  private code = 0;
  private input: Uint8Array = this.text;
  private at = 0;

  constructor(private readonly dictionaryBytes: number) {}

  forget(): void {
    this.length = 0;
  }

  setProperties(byte: number): void {
    const [literalBits, positionBits] = [Math.floor(byte / 9) % 5, Math.floor(byte / 45)];
    this.contextBits = byte % 9;
    if (this.contextBits + literalBits > 4 || positionBits > 4) throw damaged();
    this.literalMask = (1 << literalBits) - 1;
    this.positionMask = (1 << positionBits) - 1;
  }

  resetState(): void {
    this.odds.fill(1024);
    this.distances.fill(0);
    this.state = 0;
  }

  store(bytes: Uint8Array): Uint8Array {
    this.reserve(bytes.length);
    this.text.set(bytes, this.length);
    this.length += bytes.length;
    return bytes.slice();
  }

  decode(input: Uint8Array, size: number): Uint8Array {
    this.reserve(size);
    const start = this.length;
    this.input = input;
    this.range = -1;
    this.code = (input[1] << 24) | (input[2] << 16) | (input[3] << 8) | input[4];
    this.at = 5;
    while (this.length < start + size) {
      const position = this.length & this.positionMask;
      if (this.bit(IS_MATCH + this.state * 16 + position) === 0) this.literal();
      else
        this.copy(this.bit(IS_REPEAT + this.state) === 0 ? this.match(position) : this.repeat(position), start + size);
    }
    if (this.at !== input.length || this.code !== 0) throw damaged();
    return this.text.slice(start, this.length);
  }

  private literal(): void {
    const { text, length, state, contextBits } = this;
    const before = length === 0 ? 0 : text[length - 1];
    const model =
      LITERALS + LITERAL_MODEL * (((length & this.literalMask) << contextBits) + (before >> (8 - contextBits)));
    let symbol = 1;
    if (state >= AFTER_MATCH) {
      // The byte after the last match is a likely one, until a bit differs.
      for (let likely = text[length - this.distances[0] - 1]; symbol < 0x100; likely <<= 1) {
        const expected = (likely >> 7) & 1;
        symbol = (symbol << 1) | this.bit(model + ((1 + expected) << 8) + symbol);
        if ((symbol & 1) !== expected) break;
      }
    }
    while (symbol < 0x100) symbol = (symbol << 1) | this.bit(model + symbol);
    text[this.length++] = symbol;
    this.state = state < 4 ? 0 : state < 10 ? state - 3 : state - 6;
  }

  /** Like `repeat`, it makes the match's distance the latest, and gives its length. */
  private match(position: number): number {
    const length = this.matchLength(MATCH_LENGTHS, position);
    const slot = this.tree(SLOTS + 64 * Math.min(length - 2, 3), 6);
    const bits = (slot >> 1) - 1;
    let distance = slot < 4 ? slot : (2 | (slot & 1)) << bits;
    if (slot >= 14) distance += (this.evenBits(bits - 4) << 4) + this.reversedTree(LOW_BITS, 4);
    else if (slot >= 4) distance += this.reversedTree(NEAR + distance - slot, bits);
    this.promote(3, distance);
    this.state = this.state < AFTER_MATCH ? 7 : 10;
    return length;
  }

  private repeat(position: number): number {
    const { state } = this;
    if (this.bit(IS_OLDER + state) === 1) {
      const age = this.bit(IS_THIRD + state) === 0 ? 1 : 2 + this.bit(IS_FOURTH + state);
      this.promote(age, this.distances[age]);
    } else if (this.bit(IS_LONG + state * 16 + position) === 0) {
      this.state = state < AFTER_MATCH ? 9 : 11;
      return 1;
    }
    this.state = state < AFTER_MATCH ? 8 : 11;
    return this.matchLength(REPEAT_LENGTHS, position);
  }

  private promote(age: number, distance: number): void {
    const { distances } = this;
    for (let i = age; i > 0; i--) distances[i] = distances[i - 1];
    distances[0] = distance;
  }

  private copy(count: number, limit: number): void {
    const { text, length } = this;
    const back = this.distances[0] + 1;
    if (back <= 0 || back > length || back > this.dictionaryBytes || length + count > limit) throw damaged();
    for (let to = length; to < length + count; to++) text[to] = text[to - back];
    this.length += count;
  }

  private matchLength(model: number, position: number): number {
    if (this.bit(model) === 0) return 2 + this.tree(model + 2 + 8 * position, 3);
    if (this.bit(model + 1) === 0) return 10 + this.tree(model + 2 + 8 * (16 + position), 3);
    return 18 + this.tree(model + 2 + 8 * 32, 8);
  }

  private tree(model: number, bits: number): number {
    let node = 1;
    for (let i = 0; i < bits; i++) node = (node << 1) | this.bit(model + node);
    return node - (1 << bits);
  }

  private reversedTree(model: number, bits: number): number {
    let value = 0;
    for (let i = 0, node = 1; i < bits; i++) {
      node = (node << 1) | this.bit(model + node);
      value |= (node & 1) << i;
    }
    return value;
  }

  private evenBits(count: number): number {
    let value = 0;
    for (let i = 0; i < count; i++) {
      this.range >>>= 1;
      const bit = (this.code ^ SIGN) < (this.range ^ SIGN) ? 0 : 1;
      this.code = (this.code - (this.range & -bit)) | 0;
      value = (value << 1) | bit;
      if (this.range >>> 24 === 0) this.shift();
    }
    return value;
  }

  private bit(model: number): number {
    const odds = this.odds[model];
    const bound = Math.imul(this.range >>> 11, odds);
    let bit = 0;
    if ((this.code ^ SIGN) < (bound ^ SIGN)) {
      this.range = bound;
      this.odds[model] = odds + ((2048 - odds) >> 5);
    } else {
      this.range = (this.range - bound) | 0;
      this.code = (this.code - bound) | 0;
      this.odds[model] = odds - (odds >> 5);
      bit = 1;
    }
    if (this.range >>> 24 === 0) this.shift();
    return bit;
  }

  private shift(): void {
    this.range <<= 8;
    this.code = (this.code << 8) | this.input[this.at++];
  }

  /** Memory follows the text that is really there, not the size that a header states. */
  private reserve(count: number): void {
    const { text, dictionaryBytes } = this;
    if (this.length + count <= text.length) return;
    const dropped = Math.max(this.length - dictionaryBytes, 0) & ~15;
    const kept = text.subarray(dropped, this.length);
    if (kept.length > MAX_DICTIONARY_BYTES + 16) throw overLimit("its xz data needs a dictionary above 256 MiB");
    const size = Math.min(
      2 * (kept.length + count),
      dictionaryBytes + Math.max(dictionaryBytes >>> 2, MIN_SLIDE_BYTES),
    );
    if (size > text.length) {
      this.text = new Uint8Array(size);
      this.text.set(kept);
    } else text.copyWithin(0, dropped, this.length);
    this.length = kept.length;
  }
}

function damaged(): Error {
  return new Error("it is damaged");
}
