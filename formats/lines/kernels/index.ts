import { Arena } from "../../../shared/runtime/wasm-arena.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { ARENA } from "./layout.ts";

/** See the *.as files beside this one. Addresses are of bytes. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  spellBooleans(bits: number, firstBit: number, count: number, cells: number): void;
  spellIntegers(values: number, width: number, isSigned: boolean, scale: number, count: number, cells: number): void;
  spellFloats(values: number, width: number, quotes: number, count: number, cells: number): void;
  spellMoments(values: number, width: number, parts: number, digits: number, count: number, cells: number): void;
  moveOffsets(offsets: number, count: number, shift: number): void;
  findSuspects(cells: number, count: number, rules: number, found: number): number;
  joinCells(columns: number, count: number, rows: number, firstBit: number, out: number): number;
}

export const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as Kernels;

export const arena = new Arena(kernels.memory, ARENA);
