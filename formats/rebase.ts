// Turns dates and timestamps that a writer counted in its own calendar or zone into Arrow's.

import { type Column, isValid, viewAs } from "../shared/columns/column.ts";
import { type DataType, TICKS_PER_SECOND } from "../shared/columns/types.ts";
import { daysOfHybrid, FIRST_GREGORIAN_DAY } from "../shared/columns/values/calendar.ts";
import { floorDivide } from "../shared/columns/values/numbers.ts";
import { START_OF_1900, TimeZone } from "../shared/columns/values/time-zone.ts";
import { overLimit } from "./file-fault.ts";
import { type KeyValues, sparkVersionOf, writerZone } from "./writer-metadata.ts";

const DAY_SECONDS = 86_400;
const WORD = 2 ** 32;
/** Rebasing can swap two times that lie near a Julian leap day or a change of offset, but none further apart. */
const MAX_DISORDER_SECONDS = 3 * DAY_SECONDS;

export interface Rebase {
  /** Times from this second on are stored as they are meant. */
  readonly until: number;
  /** The seconds to add to an earlier one. Both count from 1970. */
  shiftAt(seconds: number): number;
}

/** For each kind of value in one file; undefined where there is nothing to do. */
export interface Rebases {
  readonly dates?: Rebase;
  readonly instants?: Rebase;
  readonly int96?: Rebase;
}

/** For dates, and for times whose calendar changes at midnight as they are counted. */
export const FROM_HYBRID: Rebase = {
  until: FIRST_GREGORIAN_DAY * DAY_SECONDS,
  shiftAt(seconds) {
    const days = Math.floor(seconds / DAY_SECONDS);
    return (daysOfHybrid(days) - days) * DAY_SECONDS;
  },
};

/** By the keys that Spark and Hive put into Parquet and Avro files. */
export function rebasesOf(metadata: KeyValues): Rebases {
  const version = sparkVersionOf(metadata);
  return version === undefined ? hiveRebases(metadata) : sparkRebases(metadata, version);
}

function sparkRebases(metadata: KeyValues, version: string): Rebases {
  const [major, minor] = version.split(".").map((part) => Number.parseInt(part, 10));
  const has = (key: string): boolean => metadata.get(`org.apache.spark.${key}`) !== undefined;
  const zone = metadata.get("org.apache.spark.timeZone") ?? "UTC";
  // Spark asks java.util.TimeZone for the zone, which takes a name such as "+08:00" or "UTC+8" for UTC.
  const instants = hybridInstants(/^(UTC?)?[+-]/.test(zone) ? "UTC" : zone, true);
  return {
    ...((major < 3 || has("legacyDateTime")) && { dates: FROM_HYBRID, instants }),
    ...((major < 3 || (major === 3 && minor === 0) || has("legacyINT96")) && { int96: instants }),
  };
}

function hiveRebases(metadata: KeyValues): Rebases {
  const zone = metadata.get("writer.time.zone");
  const isLegacyZone = metadata.get("writer.zone.conversion.legacy") === "true";
  const isHybridAvro = metadata.get("writer.proleptic") === "false";
  return {
    dates: isHybridAvro || metadata.get("writer.date.proleptic") === "false" ? FROM_HYBRID : undefined,
    instants: isHybridAvro ? hybridInstants(zone ?? "UTC", isLegacyZone) : undefined,
    int96: zone === undefined || new TimeZone(zone).isUtc ? undefined : toWallClocks(zone, isLegacyZone),
  };
}

/** Keeps what the writer's clock and calendar showed. The zone is looked up only if a value needs it. */
function hybridInstants(zoneName: string, isLegacyZone: boolean): Rebase {
  let zone: TimeZone | undefined;
  return {
    until: START_OF_1900,
    shiftAt(seconds) {
      zone ??= writerZone(zoneName);
      const stored = seconds + (isLegacyZone ? zone.legacyOffsetAt(seconds) : zone.offsetAt(seconds));
      const wallClock = stored + FROM_HYBRID.shiftAt(stored);
      return wallClock - zone.offsetAtWallClock(wallClock) - seconds;
    },
  };
}

/** Hive's timestamps are wall clocks, which it moves from its own zone to UTC to store them as INT96. */
function toWallClocks(zoneName: string, isLegacyZone: boolean): Rebase {
  let zone: TimeZone | undefined;
  return {
    until: Number.POSITIVE_INFINITY,
    shiftAt(seconds) {
      zone ??= writerZone(zoneName);
      return isLegacyZone ? zone.legacyOffsetAt(seconds) : zone.offsetAt(seconds);
    },
  };
}

/** For any type but Parquet's INT96. A timestamp with no zone is never stored in the hybrid calendar. */
export function rebaseFor(type: DataType, { dates, instants }: Rebases): Rebase | undefined {
  if (type.kind === "date") return dates;
  return type.kind === "timestamp" && type.zone !== undefined && type.unit !== "ns" ? instants : undefined;
}

/** Changes the values of a date or timestamp column in place, but for the rows that `isValue` denies. */
export function rebaseValues(
  rebase: Rebase,
  type: DataType,
  values: Uint8Array,
  isValue?: (row: number) => boolean,
): void {
  const words = viewAs(Int32Array, values);
  if (type.kind !== "timestamp") {
    const until = rebase.until / DAY_SECONDS;
    for (let row = 0; row < words.length; row++) {
      if (words[row] < until) words[row] += rebase.shiftAt(words[row] * DAY_SECONDS) / DAY_SECONDS;
    }
    return;
  }
  const ticksPerSecond = TICKS_PER_SECOND[type.unit];
  const ticks = viewAs(BigInt64Array, values);
  // The high word alone clears the times that most files hold.
  const lastHighWord = Math.floor((rebase.until * Number(ticksPerSecond)) / WORD);
  for (let row = 0; row < ticks.length; row++) {
    if (words[2 * row + 1] > lastHighWord || isValue?.(row) === false) continue;
    const rebased = rebaseTicks(rebase, ticks[row], ticksPerSecond);
    if (rebased !== BigInt.asIntN(64, rebased)) throw overLimit("a timestamp lies outside the range of its unit");
    ticks[row] = rebased;
  }
}

/** Changes every date and instant in a column that the caller has built, at any depth. */
export function rebaseColumn(rebases: Rebases, column: Column): void {
  const rebase = rebaseFor(column.type, rebases);
  if (rebase !== undefined) rebaseValues(rebase, column.type, column.values, (row) => isValid(column, row));
  for (const child of column.children) rebaseColumn(rebases, child);
}

/** From a lower (-1) or upper (1) bound of stored values to one of the values that are read. */
export function rebaseBound(rebase: Rebase, type: DataType, bound: bigint, side: -1 | 1): bigint {
  if (type.kind !== "timestamp") return rebaseTicks(rebase, bound * BigInt(DAY_SECONDS), 1n) / BigInt(DAY_SECONDS);
  const ticksPerSecond = TICKS_PER_SECOND[type.unit];
  if (bound / ticksPerSecond > rebase.until + MAX_DISORDER_SECONDS) return bound;
  return rebaseTicks(rebase, bound, ticksPerSecond) + BigInt(side * MAX_DISORDER_SECONDS) * ticksPerSecond;
}

function rebaseTicks(rebase: Rebase, ticks: bigint, ticksPerSecond: bigint): bigint {
  const seconds = Number(floorDivide(ticks, ticksPerSecond));
  return seconds < rebase.until ? ticks + BigInt(rebase.shiftAt(seconds)) * ticksPerSecond : ticks;
}
