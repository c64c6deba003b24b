import { collect, mapAhead } from "../../../shared/runtime/concurrency.ts";
import type { PlanHints, PlannedUnit } from "../../source.ts";
import { toUnitFile } from "../metadata/data-file.ts";
import type { PaimonUnit } from "../model/unit.ts";
import { type BranchView, METADATA_READS } from "../table/branch-view.ts";
import { cutByKeys } from "./key-cuts.ts";
import type { Piece } from "./piece.ts";
import { cutByLiveRows, cutByRows } from "./row-cuts.ts";
import { type Amount, NOTHING, Sizing, SMALLEST_TARGET } from "./sizing.ts";

export interface FormedUnits {
  readonly units: PlannedUnit<PaimonUnit>[];
  /** Of these pieces and those before. */
  readonly amount: Amount;
}

/**
 * Cuts large pieces and packs small ones, so that units are of about one size and enough for every slot. A plan in
 * pages gives the amount of the pages `before`.
 */
export async function formUnits(
  view: BranchView,
  pieces: readonly Piece[],
  hints: PlanHints,
  before?: Amount,
): Promise<FormedUnits> {
  const sizing = new Sizing(view, pieces, hints, before ?? NOTHING);
  const toCut = pieces.filter((piece) => needsCutting(piece, sizing));
  const cuts = new Map(
    await collect(mapAhead(toCut, METADATA_READS, async (it) => [it, await cut(it, sizing)] as const)),
  );
  const bins = pack(cuts.size === 0 ? pieces : pieces.flatMap((piece) => cuts.get(piece) ?? piece), sizing);
  const isSettled = sizing.isAsked || before !== undefined || hints.streams !== undefined;
  return { units: (isSettled ? bins : fillLastRound(bins, hints.parallelism)).map(toUnit), amount: sizing.total };
}

/** Units of one size run in rounds. Where the last round would leave half of the slots idle, its files are cut. */
function fillLastRound(bins: readonly Piece[][], parallelism: number): Piece[][] {
  const inLastRound = bins.length % parallelism;
  return bins.flatMap((bin, i) => {
    const [piece] = bin;
    if (i < bins.length - inLastRound || bin.length > 1 || !isWhole(piece) || !isCutByRows(piece)) return [bin];
    const parts = Math.min(parallelism / inLastRound, piece.bytes / SMALLEST_TARGET);
    return cutByRows(piece, Math.floor(parts)).map((part) => [part]);
  });
}

function isWhole(piece: Piece): boolean {
  return piece.keyRange === undefined && piece.rowRange === undefined;
}

function isOneFile({ mode }: Piece): boolean {
  return mode === "raw" || mode === "stream";
}

function isCutByRows(piece: Piece): boolean {
  return isOneFile(piece) || piece.mode === "evolution";
}

function needsCutting(piece: Piece, sizing: Sizing): boolean {
  if (piece.mode === "evolution" && sizing.isForStreams) return false;
  const mustBeCounted = sizing.isForStreams && piece.exactRows === undefined && isOneFile(piece);
  return piece.bytes >= sizing.target * 1.5 || sizing.streamShareOf(piece) > 1 || mustBeCounted;
}

async function cut(piece: Piece, sizing: Sizing): Promise<Piece[]> {
  const needed = sizing.partsOf(piece);
  if (!isCutByRows(piece)) return cutByKeys(piece, Math.round(piece.bytes / sizing.target), needed);
  return sizing.isForStreams ? cutByLiveRows(piece, needed) : cutByRows(piece, needed);
}

/** Neighbours of one bucket and mode share a unit while they fit. A range is a unit by itself. */
function pack(pieces: readonly Piece[], sizing: Sizing): Piece[][] {
  const bins: Piece[][] = [];
  let [filled, shared] = [0, 0];
  for (const piece of pieces) {
    const [weight, share] = [sizing.weightOf(piece), sizing.streamShareOf(piece)];
    const bin = bins.at(-1);
    const alike = bin?.[0].place === piece.place && bin[0].mode === piece.mode && isWhole(bin[0]) && isWhole(piece);
    if (alike && filled + weight <= sizing.target && shared + share <= 1) {
      bin.push(piece);
      [filled, shared] = [filled + weight, shared + share];
    } else {
      bins.push([piece]);
      [filled, shared] = [weight, share];
    }
  }
  return bins;
}

/** One unit of pieces that share a place and a mode. */
export function toUnit(pieces: readonly Piece[]): PlannedUnit<PaimonUnit> {
  const [{ place, mode, before, keyRange, rowRange }] = pieces;
  const { view, snapshotId, partition, bucket } = place;
  const filesOf = (side: "files" | "before") =>
    pieces.flatMap((piece) => piece[side] ?? []).map((file) => toUnitFile(file, view.keyed));
  const unit: PaimonUnit = {
    v: 1,
    mode,
    branch: view.name,
    snapshotId,
    schemaId: view.schema.id,
    partition: partition.described,
    bucket,
    files: filesOf("files"),
    before: before && filesOf("before"),
    keyRange,
    rowRange,
  };
  const rows = pieces.reduce((sum, { exactRows = Number.NaN }) => sum + exactRows, 0);
  return { unit, bytes: pieces.reduce((bytes, piece) => bytes + piece.bytes, 0), ...(rows >= 0 && { rows }) };
}
