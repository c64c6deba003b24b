// Cuts one file that needs no merging, or one group of column slices, into ranges of rows.
import { rowsInGroup } from "../model/sections.ts";
import { type DeletionVector, readDeletionVector } from "../read/files/deletion-vector.ts";
import { mayRetract, type Piece } from "./piece.ts";

const ROWS_AT_ONCE = 65_536;

/** Into parts with equally many stored rows. */
export function cutByRows(piece: Piece, wanted: number): Piece[] {
  const rowCount = rowsInGroup(piece.files);
  const parts = Math.min(wanted, rowCount);
  if (parts <= 1) return [piece];
  const edges = evenEdges(rowCount, parts);
  return partsBetween(piece, edges, piece.exactRows === rowCount ? edges : undefined);
}

/** Into parts that give equally many rows. It reads the file's deletion vector, since deleted rows often lie together. */
export async function cutByLiveRows(piece: Piece, wanted: number): Promise<Piece[]> {
  const [file] = piece.files;
  if (file.deletionVector === undefined || mayRetract(piece.place, file)) return cutByRows(piece, wanted);
  const vector = await readDeletionVector(piece.place.view.context.home.storage, file.deletionVector);
  let live = 0;
  for (const { count } of liveRows(vector, file.rowCount)) live += count;
  const parts = Math.min(wanted, live);
  if (parts <= 1) return [{ ...piece, exactRows: live }];
  const liveEdges = evenEdges(live, parts);
  const edges = [0];
  let passed = 0;
  for (const { start, count, offsets } of liveRows(vector, file.rowCount)) {
    while (liveEdges[edges.length] < passed + count) {
      const index = liveEdges[edges.length] - passed;
      edges.push(start + (offsets?.[index] ?? index));
    }
    passed += count;
  }
  return partsBetween(piece, [...edges, file.rowCount], liveEdges);
}

/** The rows that are left in each stretch of a file. Without `offsets`, all of that stretch are. */
function* liveRows(
  vector: DeletionVector,
  rowCount: number,
): Generator<{ start: number; count: number; offsets?: Int32Array }> {
  for (let start = 0; start < rowCount; start += ROWS_AT_ONCE) {
    const stored = Math.min(ROWS_AT_ONCE, rowCount - start);
    const offsets = vector.survivorsOf(start, stored);
    yield { start, count: offsets?.length ?? stored, offsets };
  }
}

function evenEdges(rows: number, parts: number): number[] {
  return Array.from({ length: parts + 1 }, (_, part) => Math.floor((rows * part) / parts));
}

/** `rowsBefore` tells how many rows the file gives before each edge, where that is known. */
function partsBetween(piece: Piece, edges: readonly number[], rowsBefore?: readonly number[]): Piece[] {
  return edges.slice(1).map((end, part) => ({
    ...piece,
    rowRange: { start: edges[part], end },
    bytes: Math.ceil(piece.bytes / (edges.length - 1)),
    exactRows: rowsBefore && rowsBefore[part + 1] - rowsBefore[part],
  }));
}
