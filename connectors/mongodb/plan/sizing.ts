import { BSON, type Document } from "mongodb";
import { UNITS_PER_STREAM } from "../../stream-units.ts";
import type { CollectionSize } from "../survey.ts";
import type { Planning } from "./opened.ts";

export const MEBIBYTE = 1024 * 1024;
export const MAX_UNIT_BYTES = 64 * MEBIBYTE;
const MIN_UNIT_BYTES = 2 * MEBIBYTE;
const UNITS_A_SLOT = 4;
const MAX_UNITS = 20_000;
/** A filter must leave room in a command of 16 MiB. */
const MAX_FILTER_BYTES = 7 * MEBIBYTE;

/** How many units suit this much to read. It may be 0. */
export function unitCount({ options, hints }: Planning, { bytes, documents }: CollectionSize): number {
  const fairShare = bytes / (hints.parallelism * UNITS_A_SLOT);
  const unitBytes = options.splitBytes ?? Math.min(Math.max(fairShare, MIN_UNIT_BYTES), MAX_UNIT_BYTES);
  const wanted = Math.max(Math.round(bytes / Math.max(unitBytes, 1)), (hints.streams ?? 0) * UNITS_PER_STREAM);
  return Math.min(wanted, documents, MAX_UNITS);
}

export function fitsCommand(filter: Document): boolean {
  return BSON.calculateObjectSize(filter) <= MAX_FILTER_BYTES;
}

/** As a spec or a unit holds a filter. */
export function encodeFilter(filter: Document): string {
  return Buffer.from(BSON.serialize(filter)).toString("base64");
}
