import { NO_BYTES } from "../../shared/columns/column.ts";
import { allocateBytes, HUGE_BYTES } from "../../shared/runtime/huge-buffers.ts";
import type { ByteRange } from "../format.ts";
import { borrowBuffer, giveBack } from "../spare-buffers.ts";
import type { ReadBytes } from "./blame.ts";

const HUGE_STEP_BYTES = 8 * 1024 * 1024;

/** Gives the bytes of one chunk, at rising offsets. */
export interface ChunkSource {
  readonly read: ReadBytes;
  /** Says that nothing more will be read. */
  release(): void;
}

/** A cursor over one column's chunks that holds about a page of them, in a buffer that it reuses. */
export class ChunkBytes {
  private source: ChunkSource | undefined;
  private position = 0;
  private end = 0;
  private buffer = NO_BYTES;
  private held: Uint8Array = this.buffer;
  private heldAt = 0;

  /** With a small file's `contents`, nothing is read or copied. */
  constructor(private readonly contents?: Uint8Array) {}

  get remaining(): number {
    return this.end - this.position;
  }

  open({ start, end }: ByteRange, source: ChunkSource): void {
    this.source = source;
    this.position = start;
    this.end = end;
    this.held = this.contents ?? NO_BYTES;
    this.heldAt = 0;
  }

  close(): void {
    this.source?.release();
    this.source = undefined;
    giveBack(this.buffer);
    this.buffer = NO_BYTES;
    this.held = NO_BYTES;
  }

  /** The next `length` bytes if they are held already. They must be within `remaining`, and last until `load`. */
  peek(length: number): Uint8Array | undefined {
    const start = this.position - this.heldAt;
    return length === 0 || start + length <= this.held.length ? this.held.subarray(start, start + length) : undefined;
  }

  /** As `peek`, for bytes that are not all held. It reads `aheadBytes` more than it must. */
  async load(length: number, aheadBytes: number): Promise<Uint8Array> {
    if (length >= HUGE_BYTES) return this.loadHuge(length);
    const kept = this.held.subarray(this.position - this.heldAt);
    const size = Math.min(length + aheadBytes, this.remaining);
    const buffer = size > this.buffer.length ? borrowBuffer(size) : this.buffer;
    buffer.set(kept);
    if (buffer !== this.buffer) giveBack(this.buffer);
    this.buffer = NO_BYTES; // A read that fails may still write, so its buffer is never given back.
    const { read } = this.source as ChunkSource;
    await read(this.position + kept.length, size - kept.length, buffer.subarray(kept.length));
    this.buffer = buffer;
    this.held = buffer.subarray(0, size);
    this.heldAt = this.position;
    return this.held.subarray(0, length);
  }

  advance(length: number): void {
    this.position += length;
  }

  /** The result is the caller's alone. It is read in steps, so that a prefetcher never holds all of it too. */
  private async loadHuge(length: number): Promise<Uint8Array> {
    const { read } = this.source as ChunkSource;
    const kept = this.held.subarray(this.position - this.heldAt);
    const huge = allocateBytes(length);
    huge.set(kept);
    this.held = NO_BYTES;
    for (let at = kept.length; at < length; at += HUGE_STEP_BYTES) {
      await read(this.position + at, Math.min(HUGE_STEP_BYTES, length - at), huge.subarray(at));
    }
    return huge;
  }
}
