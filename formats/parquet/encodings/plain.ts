import { copyBits } from "../../../shared/columns/bitmap.ts";
import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { dataViewOf } from "../../../shared/columns/column.ts";
import { kernels, memory } from "../../../shared/columns/kernels/index.ts";
import { CONSUMED, INPUT, WINDOW_BYTES } from "../../../shared/columns/kernels/layout.ts";
import { appendStagedStrings } from "../../../shared/columns/kernels/staged.ts";
import type { HugeValues } from "../huge-values.ts";
import type { Converter } from "./convert.ts";
import { pageEnded, type ValueDecoder } from "./decoder.ts";

const LONG_VALUE_BYTES = 1024; // From here on a copy of its own costs a value less than the way through a kernel.
const USUAL_PAGE_BYTES = 1536 * 1024; // Up to this, taking too much of a page is cheaper than measuring its values.
/** From this share of the values on, decoding all and taking some is faster than copying each. */
const MAX_PICKED_SHARE = 1 / 8;

const picked = new Uint8Array(WINDOW_BYTES);

export function plainFixed(bytes: Uint8Array, width: number, convert: Converter): ValueDecoder {
  let at = 0;
  return {
    read(target, count) {
      const end = at + count * width;
      if (end > bytes.length) throw pageEnded();
      convert(bytes.subarray(at, end), width, count, target);
      at = end;
    },
    pick(target, count, picks) {
      if (picks.length > count * MAX_PICKED_SHARE) return false;
      const end = at + count * width;
      if (end > bytes.length) throw pageEnded();
      if (picks.length > 0) convert(pickFixed(bytes, at, width, picks), width, picks.length, target);
      at = end;
      return true;
    },
  };
}

/** The result is valid until the next call. */
function pickFixed(bytes: Uint8Array, start: number, width: number, picks: Int32Array): Uint8Array {
  const size = picks.length * width;
  const out = size <= picked.length ? picked : new Uint8Array(size);
  for (let i = 0, to = 0; i < picks.length; i++) {
    for (let from = start + picks[i] * width, end = from + width; from < end; from++) out[to++] = bytes[from];
  }
  return out.subarray(0, size);
}

export function plainBooleans(bytes: Uint8Array): ValueDecoder {
  let bit = 0;
  return {
    read(target, count) {
      if (bit + count > bytes.length * 8) throw pageEnded();
      target.reserve(count);
      copyBits(bytes, bit, target.values, target.length, count);
      bit += count;
      target.length += count;
    },
  };
}

/** Each value follows its length in 4 bytes. */
export class PlainByteArrays implements ValueDecoder {
  private readonly view: DataView;
  private readonly bytesPerEntry: number;
  private at = 0;

  constructor(
    private readonly bytes: Uint8Array,
    entryCount: number,
  ) {
    this.view = dataViewOf(bytes);
    this.bytesPerEntry = bytes.length / entryCount;
  }

  fit(count: number, bytes: number): number {
    if (this.bytes.length - this.at <= USUAL_PAGE_BYTES) return count;
    for (let fitted = 0, end = this.at; fitted < count && end + 4 <= this.bytes.length; fitted++) {
      if (end - this.at > bytes) return fitted;
      end += 4 + this.view.getUint32(end, true);
    }
    return count;
  }

  read(target: ColumnBuilder, count: number, huge: HugeValues): void {
    const { bytes } = this;
    target.reserve(count);
    for (const end = target.length + count; target.length < end; ) {
      const start = this.at + 4;
      const length = start <= bytes.length ? this.view.getUint32(this.at, true) : 0;
      if (start + length > bytes.length) throw pageEnded();
      if (length < LONG_VALUE_BYTES) this.readWindow(target, end - target.length);
      else {
        huge.append(target, bytes.subarray(start, start + length));
        this.at = start + length;
      }
    }
  }

  pick(target: ColumnBuilder, count: number, picks: Int32Array, huge: HugeValues): boolean {
    if (picks.length > count * MAX_PICKED_SHARE) return false;
    let next = 0;
    for (let i = 0; i < picks.length; i++) {
      this.pass(picks[i] - next);
      const start = this.at + 4;
      this.pass(1);
      if (this.at - start < LONG_VALUE_BYTES) target.appendBytes(this.bytes, start, this.at);
      else huge.append(target, this.bytes.subarray(start, this.at));
      next = picks[i] + 1;
    }
    this.pass(count - next);
    return true;
  }

  private pass(count: number): void {
    const { view } = this;
    const { length } = this.bytes;
    let { at } = this;
    for (; count > 0 && at + 4 <= length; count--) at += 4 + view.getUint32(at, true);
    if (count > 0 || at > length) throw pageEnded();
    this.at = at;
  }

  /** Reads as many of `count` values as a guess at their size takes in, and at least the first. */
  private readWindow(target: ColumnBuilder, count: number): void {
    const likelyBytes = Math.ceil(count * this.bytesPerEntry) + 4 + LONG_VALUE_BYTES;
    const window = this.bytes.subarray(this.at, this.at + Math.min(likelyBytes, WINDOW_BYTES));
    memory.bytes.set(window, INPUT);
    appendStagedStrings(target, kernels.readByteArrays(window.length, count, target.offsets[target.length]));
    this.at += memory.state[CONSUMED];
  }
}
