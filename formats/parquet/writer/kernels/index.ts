import { Arena } from "../../../../shared/runtime/wasm-arena.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { ARENA } from "./layout.ts";

/** See the *.as files beside this one. Addresses are of bytes. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  numberValues(
    values: number,
    width: number,
    offsets: number,
    count: number,
    most: number,
    numbers: number,
    firsts: number,
    seed: number,
  ): number;
  moveOffsets(offsets: number, count: number, shift: number): void;
  findExtremes(values: number, width: number, count: number, isDouble: boolean, rows: number): void;
  prefixLengths(values: number, offsets: number, count: number, out: number): void;
  narrowDecimals(values: number, width: number, size: number, count: number, out: number): 0 | 1;
  writeRuns(words: number, count: number, width: number, out: number): number;
}

export const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as Kernels;

export const arena = new Arena(kernels.memory, ARENA);

/** The arena never shrinks, so more bytes than this stay out of it. */
export const MAX_KERNEL_BYTES = 4 * 1024 * 1024;
