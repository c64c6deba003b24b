/** Longer text is copied faster by TypedArray.set than by a loop. */
const LONG_BYTES = 128;

/** A growing buffer of text. Only `reserve` makes room; `byte` counts on it. */
export class TextSink {
  bytes = new Uint8Array(64 * 1024);
  length = 0;

  reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const grown = new Uint8Array(Math.max(this.length + count, this.bytes.length * 2));
    grown.set(this.bytes.subarray(0, this.length));
    this.bytes = grown;
  }

  byte(value: number): void {
    this.bytes[this.length++] = value;
  }

  /** Like all the methods below, makes its own room. */
  put(value: number): void {
    this.reserve(1);
    this.byte(value);
  }

  ascii(text: string): void {
    this.reserve(text.length);
    for (let i = 0; i < text.length; i++) this.bytes[this.length + i] = text.charCodeAt(i);
    this.length += text.length;
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    this.reserve(end - start);
    const { bytes } = this;
    if (end - start >= LONG_BYTES) bytes.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end; ) bytes[to++] = source[from++];
    this.length += end - start;
  }

  /** Empties the sink. What it returns is valid until the next write. */
  take(): Uint8Array {
    const written = this.bytes.subarray(0, this.length);
    this.length = 0;
    return written;
  }
}

/** Appends one row's value of the column that it was made for. */
export type WriteCell = (sink: TextSink, row: number) => void;
