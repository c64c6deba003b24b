// The encodings that pages are written in: https://parquet.apache.org/docs/file-format/data-pages/encodings/
import { type Column, viewAs } from "../../../shared/columns/column.ts";
import { formatType } from "../../../shared/columns/schema/format-type.ts";
import { byteWidth } from "../../../shared/columns/types.ts";
import { schemaMismatch } from "../../../shared/runtime/errors.ts";
import { GrowingBytes } from "../growing-bytes.ts";
import { Physical } from "../leaf-type.ts";
import { arena, kernels, MAX_KERNEL_BYTES } from "./kernels/index.ts";
import type { Stored } from "./schema.ts";

const GROUP = 8;
const JULIAN_DAY_OF_1970 = 2_440_588;
/** A day's nanoseconds are this times 2^16. */
const DAY_IN_STEPS = 1_318_359_375;

/** The uncompressed bytes of one page, in a buffer that the next page reuses. */
export class PageBody extends GrowingBytes {
  appendLevels(levels: Int32Array, highest: number): void {
    const start = this.extend(4);
    // Each part but the last is whole groups, so the next part's runs follow on.
    for (let at = 0; at < levels.length; at += MAX_KERNEL_BYTES / 4) {
      const part = levels.subarray(at, at + MAX_KERNEL_BYTES / 4);
      arena.borrow(() => this.appendRuns(arena.copyIn(part), part.length, bitsFor(highest)));
    }
    this.view.setInt32(start, this.length - start - 4, true);
  }

  /** As `appendLevels`, where all are the highest. */
  appendHighestLevels(count: number, highest: number): void {
    const start = this.extend(4);
    this.appendVarint(2 * count);
    for (let rest = highest; rest > 0; rest >>>= 8) this.appendByte(rest);
    this.view.setInt32(start, this.length - start - 4, true);
  }

  /** The indices lie in the arena. The dictionary has at most 2^16 values. */
  appendIndices(address: number, count: number, dictionarySize: number): void {
    const width = bitsFor(Math.max(dictionarySize - 1, 1));
    this.appendByte(width);
    this.appendRuns(address, count, width);
  }

  /** The column has no nulls, and its integers have at least 32 bits. */
  appendPlain(column: Column, { physical, length }: Stored): void {
    if (physical === Physical.BYTE_ARRAY) this.appendByteArrays(column);
    else if (physical === Physical.INT96) this.appendInt96(column);
    else if (column.type.kind === "decimal")
      this.appendDecimals(column, length ?? (physical === Physical.INT32 ? 4 : 8));
    else this.appendBytes(column.values);
  }

  private appendRuns(address: number, count: number, width: number): void {
    // At worst every eight values have a header of their own.
    const out = arena.take(Math.ceil(count / GROUP) * (width + 5));
    this.appendBytes(arena.bytes.subarray(out, kernels.writeRuns(address, count, width, out)));
  }

  private appendByteArrays({ length, offsets, values }: Column): void {
    const size = 4 * length + values.length;
    let at = this.extend(size);
    if (size <= MAX_KERNEL_BYTES) {
      arena.borrow(() => {
        const out = arena.take(size);
        kernels.prefixLengths(arena.copyIn(values), arena.copyIn(offsets), length, out);
        this.bytes.set(arena.bytes.subarray(out, out + size), at);
      });
      return;
    }
    for (let row = 0; row < length; row++) {
      const value = values.subarray(offsets[row], offsets[row + 1]);
      this.view.setInt32(at, value.length, true);
      this.bytes.set(value, at + 4);
      at += 4 + value.length;
    }
  }

  private appendDecimals({ type, values }: Column, size: number): void {
    const width = byteWidth(type);
    for (let at = 0; at < values.length; at += MAX_KERNEL_BYTES) {
      const part = values.subarray(at, at + MAX_KERNEL_BYTES);
      const count = part.length / width;
      arena.borrow(() => {
        const out = arena.take(count * size);
        if (!kernels.narrowDecimals(arena.copyIn(part), width, size, count, out)) {
          this.length = 0;
          throw schemaMismatch(`A value has more digits than its type, ${formatType(type)}, allows.`);
        }
        this.appendBytes(arena.bytes.subarray(out, out + count * size));
      });
    }
  }

  /** Nanoseconds of the day, then the Julian day. Without its low 16 bits an int64 is exact in a double. */
  private appendInt96({ length, values }: Column): void {
    let at = this.extend(12 * length);
    const words = viewAs(Int32Array, values);
    for (let row = 0; row < length; row++, at += 12) {
      const steps = words[2 * row + 1] * 65_536 + (words[2 * row] >>> 16);
      const days = Math.floor(steps / DAY_IN_STEPS);
      const stepsOfDay = steps - days * DAY_IN_STEPS;
      this.view.setInt32(at, (stepsOfDay << 16) | (words[2 * row] & 0xffff), true);
      this.view.setInt32(at + 4, stepsOfDay >>> 16, true);
      this.view.setInt32(at + 8, days + JULIAN_DAY_OF_1970, true);
    }
  }
}

function bitsFor(value: number): number {
  return 32 - Math.clz32(value);
}
