// Converts whole columns of cells with the kernels, which take the plainest spellings and hand back the rest.
import type { ColumnBuilder } from "../../shared/columns/builder.ts";
import { arena, kernels } from "./kernels/index.ts";

/** The kernels' memory never shrinks, so a block with more text stays out of it. */
export const MAX_BLOCK_BYTES = 1024 * 1024;
/** For fewer rows, calling a kernel for each column costs more than it saves. */
export const MIN_BLOCK_ROWS = 16;

/** The arguments with which `parseCells` gives what a column's own parser gives. */
export interface KernelParser {
  readonly kind: number;
  readonly detail: number;
}

/** Some rows of `width` cells in the arena. `text` is the address of position 0. */
export interface CellBlock {
  readonly text: number;
  readonly textBytes: number;
  readonly cells: number;
  readonly width: number;
  readonly rows: number;
}

/** Fills the builder's next rows, which are reserved, but leaves its length. `finish` is called for each row that is left. */
export function parseColumn(
  { text, cells, width, rows }: CellBlock,
  place: number,
  { kind, detail }: KernelParser,
  builder: ColumnBuilder,
  finish: (row: number) => void,
): void {
  const { top } = arena;
  const out = arena.take(rows * builder.width);
  const left = arena.take(4 * rows);
  const leftCount = kernels.parseCells(text, cells + 8 * place, 8 * width, rows, kind, detail, out, left);
  builder.values.set(arena.bytes.subarray(out, out + rows * builder.width), builder.length * builder.width);
  for (let i = 0; i < leftCount; i++) finish(arena.words[left / 4 + i]);
  arena.top = top;
}

/** Appends the cells as strings. It does nothing and returns false if one holds escapes. */
export function copyColumn(
  { text, textBytes, cells, width, rows }: CellBlock,
  place: number,
  builder: ColumnBuilder,
): boolean {
  const { top } = arena;
  const [out, offsets, nulls] = [arena.take(textBytes), arena.take(4 * rows), arena.take(4 * rows)];
  arena.top = top;
  const first = builder.length;
  const base = builder.offsets[first];
  const nullCount = kernels.copyCells(text, cells + 8 * place, 8 * width, rows, base, out, offsets, nulls);
  if (nullCount < 0) return false;
  const { words, bytes } = arena;
  const size = (words[offsets / 4 + rows - 1] - base) | 0;
  builder.reserveBytes(size);
  builder.values.set(bytes.subarray(out, out + size), base);
  builder.offsets.set(words.subarray(offsets / 4, offsets / 4 + rows), first + 1);
  for (let i = 0; i < nullCount; i++) builder.markNull(first + words[nulls / 4 + i]);
  builder.length += rows;
  return true;
}
