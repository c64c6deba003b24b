import { bufferOf } from "../../../../../shared/columns/column.ts";

/** Little-endian numbers from a serialized bitmap. Reading past its end throws a RangeError. */
export class BitmapInput {
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bufferOf(bytes);
  }

  unsigned(width: 1 | 2 | 4): number {
    this.at += width;
    return this.bytes.readUIntLE(this.at - width, width);
  }

  take(length: number): Buffer {
    this.at += length;
    if (this.at > this.bytes.length) throw new RangeError("The bitmap is cut.");
    return this.bytes.subarray(this.at - length, this.at);
  }
}

export function littleEndian(width: 1 | 2 | 4, values: readonly number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [i, value] of values.entries()) bytes.writeUIntLE(value, i * width, width);
  return bytes;
}
