import { growTo } from "./wasm-memory.ts";

/** Kernels move whole vectors, so they read and write up to this far beyond their data. */
const SLACK = 64;

/** A WebAssembly memory, used as a stack: whoever takes room puts `top` back before it yields or returns. */
export class Arena {
  /** Growing replaces these views, so nobody keeps one. */
  bytes: Uint8Array;
  words: Int32Array;

  constructor(
    private readonly memory: WebAssembly.Memory,
    public top: number,
  ) {
    this.bytes = new Uint8Array(memory.buffer);
    this.words = new Int32Array(memory.buffer);
  }

  /** Returns the address of the room, which is that of a word. */
  take(bytes: number): number {
    const address = (this.top + SLACK) & ~3;
    this.top = address + bytes;
    if (this.top + SLACK > this.bytes.length) {
      growTo(this.memory, this.top + SLACK);
      this.bytes = new Uint8Array(this.memory.buffer);
      this.words = new Int32Array(this.memory.buffer);
    }
    return address;
  }

  copyIn(data: Uint8Array | Int32Array): number {
    const address = this.take(data.byteLength);
    if (data instanceof Int32Array) this.words.set(data, address / 4);
    else this.bytes.set(data, address);
    return address;
  }

  /** Frees afterwards all the room that `work` took. */
  borrow<Result>(work: () => Result): Result {
    const { top } = this;
    try {
      return work();
    } finally {
      this.top = top;
    }
  }
}
