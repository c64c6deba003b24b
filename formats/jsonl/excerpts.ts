// Finds the rows in a piece from the middle of a JSON file, for inference only.
import { bufferOf } from "../../shared/columns/column.ts";
import type { RowScanner } from "../text/read.ts";
import { type Excerpt, linesOf, scanUpTo } from "../text/sample.ts";
import { withWindow } from "../text/window.ts";
import { Framer, Place } from "./framer.ts";

export function seeLines(rows: RowScanner, excerpt: Excerpt): Promise<void> {
  return withWindow(linesOf(excerpt), excerpt.start + 1, 0, (window) =>
    scanUpTo(window, rows, Number.POSITIVE_INFINITY),
  );
}

/**
 * Objects follow each other in an array inside a row too. That array mostly ends within the excerpt, and the framer then
 * finds no row. If it is longer, its items lack the key that the rows start with, unless they are of the rows' kind.
 */
export async function seeFramed(rows: RowScanner, { start, bytes }: Excerpt, firstKey: string): Promise<void> {
  const text = bufferOf(bytes).toString("latin1");
  const between = /\}\s*(,\s*)?(?=\{\s*"([^"]*)"\s*:)/g;
  for (let found = between.exec(text); found !== null; found = between.exec(text)) {
    if (found[1] !== undefined && Buffer.from(found[2], "latin1").toString() !== firstKey) continue;
    const framer = new Framer(found[1] === undefined ? Place.Outside : Place.AfterComma);
    const lines = framer.push(bytes.subarray(between.lastIndex));
    if (framer.problem === undefined)
      return seeLines(rows, { start, bytes: Buffer.concat([Buffer.from("\n"), lines]) });
    between.lastIndex += Math.max(framer.read - 1, 0);
  }
}
