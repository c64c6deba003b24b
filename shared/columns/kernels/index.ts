import { growTo } from "../../runtime/wasm-memory.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { STATE } from "./layout.ts";

/** See the *.as files beside this one. Addresses are of bytes. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  readByteRuns(length: number, width: number, out: number, count: number): number;
  readWordRuns(length: number, width: number, out: number, count: number): number;
  highest(from: number, count: number): number;
  magnitudeBits(count: number): void;
  gather(table: number, width: number, first: number, count: number): void;
  gatherBytes(starts: number, longest: number, first: number, count: number, base: number): number;
  placeStrings(starts: number, count: number, address: number): number;
  readByteArrays(length: number, count: number, base: number): number;
  widenTo128(width: number, isBigEndian: boolean, count: number): void;
  flagSlots(count: number, slotDefinition: number, definition: number): number;
  findSlots(count: number, repetition: number, slotDefinition: number, definition: number, isList: boolean): number;
  anyLevelAbove(from: number, count: number, most: number): 0 | 1;
  countRows(count: number): number;
  packFlags(count: number, skipped: number): number;
  sumFlags(count: number): number;
  readOrcRuns(length: number, version: number, signed: boolean, wanted: number): number;
  findCsvCells(
    length: number,
    stop: number,
    most: number,
    width: number,
    delimiter: number,
    quote: number,
    base: number,
    keepBlank: boolean,
  ): number;
  narrowTo32(count: number): number;
  readOrcDecimals(length: number, scale: number, count: number): number;
  integersAscend(width: number, count: number): 0 | 1;
  leadingBytes(offsets: number, bytes: number, skipped: number, count: number, out: number): void;
  rankIntegers(
    from: number,
    width: number,
    count: number,
    lowest: bigint,
    shift: number,
    rowBits: number,
    out: number,
  ): void;
  mergeEntries(left: number, right: number, end: number, out: number): void;
  splitEntries(entries: number, count: number, rowBits: number, order: number, starts: number): number;
}

/** One instance serves all readers of a thread. */
export const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as Kernels;

/** Views of the kernels' memory. Growing it replaces them, so nobody keeps one. */
export const memory = viewsOfMemory();

export function growMemory(size: number): void {
  if (size <= memory.bytes.length) return;
  growTo(kernels.memory, size);
  Object.assign(memory, viewsOfMemory());
}

function viewsOfMemory(): { bytes: Uint8Array; words: Int32Array; state: Int32Array } {
  const { buffer } = kernels.memory;
  return { bytes: new Uint8Array(buffer), words: new Int32Array(buffer), state: new Int32Array(buffer, STATE, 8) };
}

export function bytesAt(address: number, length: number): Uint8Array {
  return memory.bytes.subarray(address, address + length);
}

export function wordsAt(address: number, count: number): Int32Array {
  return memory.words.subarray(address >>> 2, (address >>> 2) + count);
}
