// A Roaring container holds the lowest 16 bits of the values that share their other bits. The choice among its three
// forms follows Java's library, so that a merged bitmap has the bytes that Java gives.
import { type BitmapInput, littleEndian } from "./bytes.ts";

const BITMAP_BYTES = 8192;
const MAX_ARRAY_VALUES = 4096;

export type Form = "runs" | "bitmap" | "array";

export interface Container {
  /** The first value of each run and the one after its last, in ascending order. No two runs touch. */
  readonly edges: readonly number[];
  /** Java leaves a container of runs as it is where another form would be as small. */
  readonly hadRuns: boolean;
}

export function formWithoutRuns(cardinality: number): Form {
  return cardinality > MAX_ARRAY_VALUES ? "bitmap" : "array";
}

export function readContainer(input: BitmapInput, form: Form, cardinality: number): Container {
  const edges: number[] = [];
  if (form === "bitmap") {
    const bits = input.take(BITMAP_BYTES);
    for (let value = 0; value < BITMAP_BYTES * 8; value++) {
      if (bits[value >>> 3] & (1 << (value & 7))) addRun(edges, value, value + 1);
    }
  } else {
    for (let count = form === "runs" ? input.unsigned(2) : cardinality; count > 0; count--) {
      const start = input.unsigned(2);
      const end = start + 1 + (form === "runs" ? input.unsigned(2) : 0);
      if (start < (edges.at(-1) ?? 0) || end > BITMAP_BYTES * 8) throw new RangeError("Its values are out of order.");
      addRun(edges, start, end);
    }
  }
  if (edges.length === 0) throw new RangeError("A container is empty.");
  return { edges, hadRuns: form === "runs" };
}

/** Adds the containers of `other` to `into`. New keys come after those that it has. */
export function unite<Key>(into: Map<Key, Container>, other: ReadonlyMap<Key, Container>): void {
  for (const [key, added] of other) {
    const kept = into.get(key);
    into.set(key, kept === undefined ? added : union(kept, added));
  }
}

export function encodeContainer({ edges, hadRuns }: Container): { form: Form; cardinality: number; bytes: Buffer } {
  const runs: [start: number, length: number][] = [];
  for (let at = 0; at < edges.length; at += 2) runs.push([edges[at], edges[at + 1] - edges[at]]);
  const cardinality = runs.reduce((sum, [, length]) => sum + length, 0);
  const runBytes = 2 + 4 * runs.length;
  if (runBytes < BITMAP_BYTES && (hadRuns ? runBytes <= 2 * cardinality + 2 : runBytes < 2 * cardinality)) {
    const bytes = littleEndian(2, [runs.length, ...runs.flatMap(([start, length]) => [start, length - 1])]);
    return { form: "runs", cardinality, bytes };
  }
  const form = formWithoutRuns(cardinality);
  const bytes = Buffer.alloc(form === "array" ? 2 * cardinality : BITMAP_BYTES);
  let at = 0;
  for (const [start, length] of runs) {
    for (let value = start; value < start + length; value++) {
      if (form === "array") at = bytes.writeUInt16LE(value, at);
      else bytes[value >>> 3] |= 1 << (value & 7);
    }
  }
  return { form, cardinality, bytes };
}

function union(a: Container, b: Container): Container {
  const edges: number[] = [];
  for (let i = 0, j = 0; i < a.edges.length || j < b.edges.length; ) {
    if (j === b.edges.length || a.edges[i] <= b.edges[j]) addRun(edges, a.edges[i++], a.edges[i++]);
    else addRun(edges, b.edges[j++], b.edges[j++]);
  }
  return { edges, hadRuns: a.hadRuns || b.hadRuns };
}

/** Runs must come in the order of their starts. */
function addRun(edges: number[], start: number, end: number): void {
  const last = edges.length - 1;
  if (last > 0 && start <= edges[last]) edges[last] = Math.max(edges[last], end);
  else edges.push(start, end);
}
