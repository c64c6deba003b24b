import { Arena } from "../../../shared/runtime/wasm-arena.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { ARENA } from "./layout.ts";

/** See the *.as files beside this one. Addresses are of bytes. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  parseCells(
    text: number,
    cells: number,
    stride: number,
    count: number,
    kind: number,
    detail: number,
    out: number,
    left: number,
  ): number;
  copyCells(
    text: number,
    cells: number,
    stride: number,
    count: number,
    base: number,
    out: number,
    offsets: number,
    nulls: number,
  ): number;
  findJsonCells(
    text: number,
    at: number,
    stop: number,
    end: number,
    keys: number,
    width: number,
    most: number,
    cells: number,
  ): number;
}

export const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as Kernels;

export const arena = new Arena(kernels.memory, ARENA);
