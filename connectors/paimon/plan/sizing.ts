import { bytesOption } from "../../../shared/runtime/options.ts";
import type { PlanHints } from "../../source.ts";
import { UNITS_PER_STREAM } from "../../stream-units.ts";
import { allFiles } from "../model/unit.ts";
import type { BranchView } from "../table/branch-view.ts";
import type { Piece } from "./piece.ts";

const MIB = 1024 * 1024;
/** Java's default split size. */
const LARGEST_TARGET = 128 * MIB;
/** Below this, starting a unit costs more than sharing its work saves. */
export const SMALLEST_TARGET = 2 * MIB;
/** What opening a file is worth in bytes read. It also bounds the files of a unit, and so the size of its JSON. */
const OPEN_FILE_COST = MIB / 4;
/** Two a slot even out slow units. More would not pay, as each cut inside a file repeats some reading. */
const UNITS_PER_SLOT = 2;
/** A range of keys seeks in every file of a merge. Unless it then reads this much of each, one unit a slot is faster. */
const WORTHWHILE_FILE_PART = 8 * MIB;
/** Bounds the cuts in one piece when a request names a tiny target, unless the slots need more. */
const MAX_CUTS_IN_FILES = 64;

/** How much some pieces hold. */
export interface Amount {
  /** Bytes, with the cost of opening the files. */
  readonly weight: number;
  readonly bytes: number;
  readonly rows: number;
  /** Whether every piece knows how many rows it gives. If not, streams are balanced by bytes. */
  readonly isExact: boolean;
}

export const NOTHING: Amount = { weight: 0, bytes: 0, rows: 0, isExact: true };

/**
 * How large units should be. A plan in pages does not know its total, so each page goes by the amount up to its own
 * end. Its units are therefore never too large, and those of the first pages may be smaller than they need be.
 */
export class Sizing {
  readonly total: Amount;
  /** Units are packed up to this weight, and cut down to it between files. */
  readonly target: number;
  /** The request named the size. */
  readonly isAsked: boolean;
  readonly isForStreams: boolean;
  /** Pieces larger than this are cut inside their files. */
  private readonly share: number;
  private readonly openFileCost: number;

  constructor(
    { options, context }: BranchView,
    pieces: readonly Piece[],
    private readonly hints: PlanHints,
    before: Amount,
  ) {
    this.openFileCost = bytesOption(options, "source.split.open-file-cost") ?? OPEN_FILE_COST;
    const sum = (amountOf: (piece: Piece) => number): number => pieces.reduce((all, it) => all + amountOf(it), 0);
    this.total = {
      weight: before.weight + sum((piece) => this.weightOf(piece)),
      bytes: before.bytes + sum(({ bytes }) => bytes),
      rows: before.rows + sum(rowsOf),
      isExact: before.isExact && pieces.every(({ exactRows }) => exactRows !== undefined),
    };
    const { parallelism, streams } = hints;
    const { weight } = this.total;
    const asked = bytesOption(context.requestOptions, "source.split.target-size");
    const largest = bytesOption(options, "source.split.target-size") ?? LARGEST_TARGET;
    const fair = parallelism <= 1 ? weight : Math.max(SMALLEST_TARGET, weight / (parallelism * UNITS_PER_SLOT));
    this.share = Math.max(1, asked ?? fair);
    this.target = Math.max(1, asked ?? Math.min(fair, largest));
    this.isAsked = asked !== undefined;
    this.isForStreams = streams !== undefined;
  }

  weightOf({ bytes, files }: Piece): number {
    return Math.max(bytes, files.length * this.openFileCost);
  }

  /** A piece's size, where 1 is the most that a unit may hold for streams to be even. It is 0 without streams. */
  streamShareOf(piece: Piece): number {
    if (this.hints.streams === undefined) return 0;
    const { rows, bytes, isExact } = this.total;
    const units = this.hints.streams * UNITS_PER_STREAM;
    const byRows = rowsOf(piece) / Math.max(1, Math.floor(rows / units));
    return isExact ? byRows : Math.max(byRows, (piece.bytes * units) / Math.max(1, bytes));
  }

  /** Into how many parts a piece must be cut, inside its files if need be. */
  partsOf(piece: Piece): number {
    const most = Math.max(MAX_CUTS_IN_FILES, this.hints.parallelism * UNITS_PER_SLOT);
    let parts = Math.min(Math.round(piece.bytes / this.share), most);
    const isCostly = piece.mode === "merge" && piece.bytes / parts < piece.files.length * WORTHWHILE_FILE_PART;
    if (isCostly && !this.isAsked) parts = Math.ceil(parts / UNITS_PER_SLOT);
    return Math.max(parts, Math.ceil(this.streamShareOf(piece)));
  }
}

/** Stored rows stand in for an unknown count. Key ranges share their files, so they have no count of their own. */
function rowsOf(piece: Piece): number {
  if (piece.exactRows !== undefined || piece.keyRange !== undefined) return piece.exactRows ?? 0;
  return allFiles(piece).reduce((rows, { rowCount }) => rows + rowCount, 0);
}
