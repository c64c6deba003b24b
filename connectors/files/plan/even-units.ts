// For streams: units of equally many rows, and equally many for each stream. A cut may fall inside a row group.
import { isRemote } from "../../../shared/storage/uri.ts";
import type { PlannedUnit } from "../../source.ts";
import { UNITS_PER_STREAM } from "../../stream-units.ts";
import { SMALL_OBJECT_BYTES } from "../open-file.ts";
import type { FilesSpec, FilesUnit } from "../spec.ts";
import type { Piece } from "./pieces.ts";
import { MAX_FILES_PER_UNIT, unitOf } from "./units.ts";

/** From S3, a part of a Parquet row group fetches the pages before it too, so such parts should be few. */
const REMOTE_PARQUET = { unitBytes: 64 * 1024 * 1024, minUnitsPerStream: 4 };
/** A unit may have this share of rows more or fewer, if that spares a cut. */
const TOLERANCE = 0.005;
/** However small the target size is, it cuts no piece into parts of fewer rows. */
const MIN_PART_ROWS = 1_000;

interface Wishes {
  readonly streams: number;
  /** Of the plan's rows so far, the share that these pieces hold. */
  readonly share: number;
  readonly unitBytes: number;
  readonly format: FilesSpec["format"];
}

export function unitsPerStream(pieces: readonly Piece[], { streams, share, unitBytes, format }: Wishes): number {
  const bytes = pieces.reduce((sum, piece) => sum + piece.bytes, 0) / streams;
  const isDearToCut =
    format === "parquet" && pieces.some(({ file }) => isRemote(file.uri) && file.size > SMALL_OBJECT_BYTES);
  const affordable = Math.max(bytes / REMOTE_PARQUET.unitBytes, REMOTE_PARQUET.minUnitsPerStream);
  const fine = Math.min(UNITS_PER_STREAM * share, isDearToCut ? affordable : UNITS_PER_STREAM);
  const parts = pieces.reduce((sum, { rows = 0 }) => sum + Math.max(rows / MIN_PART_ROWS, 1), 0);
  const bySize = Math.min(bytes / unitBytes, parts / streams);
  return Math.ceil(Math.max(fine, bySize, (2 * pieces.length) / streams / MAX_FILES_PER_UNIT, 1));
}

/** About `count` units that hold the pieces in order. Each piece must know its rows. */
export function evenUnits(pieces: readonly Piece[], count: number): PlannedUnit<FilesUnit>[] {
  const total = pieces.reduce((sum, { rows = 0 }) => sum + rows, 0);
  const units = Math.max(Math.min(count, total), 1);
  const slack = (total / units) * TOLERANCE;
  const groups: Piece[][] = [[]];
  let [done, number] = [0, 1];
  const roomLeft = (): number => Math.round((total * number) / units) - done;
  for (const piece of pieces) {
    const { rows = 0 } = piece;
    let first = 0;
    do {
      const isFull = roomLeft() <= slack && number < units;
      if (isFull) number++;
      if (isFull || groups[groups.length - 1].length === MAX_FILES_PER_UNIT) groups.push([]);
      const end = rows - first <= roomLeft() + slack ? rows : first + roomLeft();
      groups[groups.length - 1].push(end - first === rows ? piece : partOf(piece, first, end));
      done += end - first;
      first = end;
    } while (first < rows);
  }
  return pieces.length === 0 ? [] : groups.map(unitOf);
}

function partOf({ file, bytes, rows = 0 }: Piece, first: number, end: number): Piece {
  const bytesBefore = (row: number): number => Math.round((bytes * row) / rows);
  return { file: { ...file, rows: { first, end } }, bytes: bytesBefore(end) - bytesBefore(first), rows: end - first };
}
