import { limitExceeded } from "../../runtime/errors.ts";
import { BATCH_BYTES } from "../column.ts";
import { growMemory } from "./index.ts";
import { HEAP } from "./layout.ts";

/** The kernels' memory never shrinks, so a column with huge values stays out. */
export const MAX_STAGED_BYTES = 4 * BATCH_BYTES;
const MAX_ADDRESS = 2 ** 31 - 1; // Kernels take addresses as signed numbers.
const OVERREAD_BYTES = 64;
const SMALLEST_BLOCK_BITS = 8;

/** Free addresses by the logarithm of their size. Rounding up wastes addresses, but no memory that is ever touched. */
const freeBlocks: number[][] = Array.from({ length: 33 }, () => []);
let top = HEAP;
let blocksInUse = 0;

/** A piece of the kernels' memory that outlives a call. Its owner must free it. */
export class Block {
  readonly address: number;
  private readonly sizeBits: number;

  constructor(bytes: number) {
    this.sizeBits = Math.max(Math.ceil(Math.log2(bytes + OVERREAD_BYTES)), SMALLEST_BLOCK_BITS);
    this.address = freeBlocks[this.sizeBits]?.pop() ?? extend(2 ** this.sizeBits);
    blocksInUse++;
  }

  free(): void {
    freeBlocks[this.sizeBits].push(this.address);
    if (--blocksInUse > 0) return;
    for (const addresses of freeBlocks) addresses.length = 0;
    top = HEAP;
  }
}

function extend(bytes: number): number {
  if (top + bytes > MAX_ADDRESS)
    throw limitExceeded("the dictionaries in use take more than 2 GiB; read fewer columns");
  growMemory(top + bytes);
  top += bytes;
  return top - bytes;
}
