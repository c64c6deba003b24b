// INT96 is the nanoseconds of the day, and then a Julian day.
import type { ColumnBuilder } from "../../shared/columns/builder.ts";
import { dataViewOf } from "../../shared/columns/column.ts";
import { isBeyondNanos, type Ticks } from "../wide-timestamps.ts";
import type { FileMetaData } from "./metadata.ts";

export const INT96_UNIT = "parquet.timestamp-unit";

const WIDTH = 12;
const WORD = 2 ** 32;
const JULIAN_DAY_OF_1970 = 2_440_588;
const DAY_SECONDS = 86_400;
const NANOS_PER_SECOND = 1e9;
/** Spark's microseconds overflow as it moves them to the Julian epoch, from the year 287,565 on. It reads them back. */
const FIRST_SOUND_SECOND = -(2 ** 63) / 1e6;

export function appendInt96(ticks: Ticks, bytes: Uint8Array, count: number, target: ColumnBuilder): void {
  const source = dataViewOf(bytes);
  const { words, length } = target;
  for (let i = 0; i < count; i++) {
    const nanos = nanosOfDay(source, i * WIDTH);
    if (!Number.isSafeInteger(nanos)) throw new Error("an INT96 timestamp has an absurd time of day");
    const wholes = Math.floor(nanos / NANOS_PER_SECOND);
    const second = midnightOf(source, i * WIDTH) + wholes;
    const nano = nanos - wholes * NANOS_PER_SECOND;
    if (second < FIRST_SOUND_SECOND && nanos <= 0 && ticks.unit === "us") {
      target.view.setBigInt64((length + i) * 8, BigInt(second) * 1_000_000n + BigInt(Math.floor(nano / 1000)), true);
    } else ticks.write(words, (length + i) * 2, second, nano);
  }
}

/** Writers disagree on the order of INT96, but a bound in any order is one of the values. */
export function hasFarBound({ rowGroups = [] }: FileMetaData, leaf: number): boolean {
  return rowGroups.some(({ columns }) => {
    const { min, max, minValue, maxValue } =
      (columns && leaf < columns.length && columns.at(leaf).metaData?.statistics) || {};
    return [min, max, minValue, maxValue].some((bound) => {
      if (bound?.length !== WIDTH) return false;
      const view = dataViewOf(bound);
      return isBeyondNanos(midnightOf(view, 0) * 1000 + Math.floor(nanosOfDay(view, 0) / 1e6));
    });
  });
}

function nanosOfDay(view: DataView, at: number): number {
  return view.getInt32(at + 4, true) * WORD + view.getUint32(at, true);
}

function midnightOf(view: DataView, at: number): number {
  return (view.getInt32(at + 8, true) - JULIAN_DAY_OF_1970) * DAY_SECONDS;
}
