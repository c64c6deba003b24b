import { dataViewOf } from "../../../shared/columns/column.ts";
import { kernels, memory } from "../../../shared/columns/kernels/index.ts";
import {
  CONSUMED,
  INPUT,
  INVALID,
  LEFT_IN_RUN,
  PHASE,
  REPEATED,
  WINDOW_BYTES,
} from "../../../shared/columns/kernels/layout.ts";
import { pageEnded } from "./decoder.ts";

/** The hybrid of repeated and bit-packed runs, in which levels, dictionary indices and some booleans are stored. */
export class RleDecoder {
  private at = 0;
  private leftInRun = 0;
  private repeated = 0;
  private phase = -1;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly width: number,
  ) {
    if (width > 32) throw new Error(`a page has a bit width of ${width}`);
  }

  /** Passes the next `count` values if it is already known that they all are `value`. */
  skipRepeated(value: number, count: number): boolean {
    if (this.phase >= 0 || this.repeated !== value || this.leftInRun < count) return false;
    this.leftInRun -= count;
    return true;
  }

  /** Decodes the next `count` values into the kernels' memory. They must be no wider than a byte. */
  readBytes(address: number, count: number): void {
    this.read(kernels.readByteRuns, 1, address, count);
  }

  /** As `readBytes`, but the next read gives the same values again. */
  peekBytes(address: number, count: number): void {
    const { at, leftInRun, repeated, phase } = this;
    this.readBytes(address, count);
    [this.at, this.leftInRun, this.repeated, this.phase] = [at, leftInRun, repeated, phase];
  }

  readWords(address: number, count: number): void {
    this.read(kernels.readWordRuns, 4, address, count);
  }

  private read(readRuns: typeof kernels.readWordRuns, size: number, address: number, count: number): void {
    const { state } = memory;
    state[LEFT_IN_RUN] = this.leftInRun;
    state[REPEATED] = this.repeated;
    state[PHASE] = this.phase;
    for (let done = 0; done < count; ) {
      const likelyBytes = (((count - done) * (this.width + 1)) >>> 3) + 128;
      const window = this.bytes.subarray(this.at, this.at + Math.min(likelyBytes, WINDOW_BYTES));
      memory.bytes.set(window, INPUT);
      const decoded = readRuns(window.length, this.width, address + done * size, count - done);
      if (decoded === INVALID) throw new Error("a run of values is malformed");
      if (decoded === 0 && state[CONSUMED] === 0) throw pageEnded();
      this.at += state[CONSUMED];
      done += decoded;
    }
    this.leftInRun = state[LEFT_IN_RUN];
    this.repeated = state[REPEATED];
    this.phase = state[PHASE];
  }
}

/** Splits off a section that begins with its length in 4 bytes. */
export function splitPrefixed(bytes: Uint8Array): [section: Uint8Array, rest: Uint8Array] {
  const end = bytes.length < 4 ? Number.POSITIVE_INFINITY : 4 + dataViewOf(bytes).getUint32(0, true);
  if (end > bytes.length) throw pageEnded();
  return [bytes.subarray(4, end), bytes.subarray(end)];
}
