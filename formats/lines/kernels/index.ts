import { growTo } from "../../../shared/runtime/wasm-memory.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { ARENA, SLACK } from "./layout.ts";

/** See the *.as files beside this one. Addresses are of bytes. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  spellBooleans(bits: number, firstBit: number, count: number, cells: number): void;
  spellIntegers(values: number, width: number, isSigned: boolean, scale: number, count: number, cells: number): void;
  spellFloats(values: number, width: number, quotes: number, count: number, cells: number): void;
  spellMoments(values: number, width: number, parts: number, digits: number, count: number, cells: number): void;
  placeCells(cells: number, count: number, shift: number): void;
  findSuspects(cells: number, count: number, rules: number, found: number): number;
  joinCells(columns: number, count: number, rows: number, firstBit: number, out: number): number;
}

export const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as Kernels;

/**
 * The kernels' memory, used as a stack: whoever takes room puts `top` back before it yields or returns. Growing replaces the
 * views, so nobody keeps one.
 */
export const arena = {
  top: ARENA,
  bytes: new Uint8Array(kernels.memory.buffer),
  words: new Int32Array(kernels.memory.buffer),
};

/** Returns the address of the room, which is that of a word. */
export function take(bytes: number): number {
  const address = (arena.top + SLACK) & ~3;
  arena.top = address + bytes;
  if (arena.top + SLACK > arena.bytes.length) {
    growTo(kernels.memory, arena.top + SLACK);
    arena.bytes = new Uint8Array(kernels.memory.buffer);
    arena.words = new Int32Array(kernels.memory.buffer);
  }
  return address;
}

export function copyIn(bytes: Uint8Array): number {
  const address = take(bytes.length);
  arena.bytes.set(bytes, address);
  return address;
}
