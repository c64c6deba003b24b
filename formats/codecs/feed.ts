import { dataViewOf } from "../../shared/columns/column.ts";

/** A decoder may read this far beyond `end` before it looks whether it has. */
const FEED_SLACK = 256;

/** Gathers the chunks of a stream, so that a decoder has each of its units in one piece. */
export class Feed {
  bytes = new Uint8Array(FEED_SLACK);
  view = dataViewOf(this.bytes);
  position = 0;
  end = 0;
  private dropped = 0;
  private readonly chunks: AsyncIterator<Uint8Array>;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  /** How many bytes of the stream lie before `position`. */
  get offset(): number {
    return this.dropped + this.position;
  }

  /** Makes `count` bytes available from `position` on, or else all that are left. It may move the bytes. */
  async has(count: number): Promise<boolean> {
    while (this.end - this.position < count) {
      const { done, value } = await this.chunks.next();
      if (done) return false;
      if (this.end + value.length + FEED_SLACK > this.bytes.length) this.makeRoom(value.length);
      this.bytes.set(value, this.end);
      this.end += value.length;
    }
    return true;
  }

  /** The result is valid until the next call. */
  async take(count: number): Promise<Uint8Array> {
    if (!(await this.has(count))) throw new Error("it is cut");
    this.position += count;
    return this.bytes.subarray(this.position - count, this.position);
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private makeRoom(count: number): void {
    const kept = this.bytes.subarray(this.position, this.end);
    const needed = kept.length + count + FEED_SLACK;
    if (2 * needed > this.bytes.length) this.bytes = new Uint8Array(3 * needed);
    this.bytes.set(kept);
    this.view = dataViewOf(this.bytes);
    this.dropped += this.position;
    this.position = 0;
    this.end = kept.length;
  }
}
