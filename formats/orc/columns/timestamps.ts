import { viewAs } from "../../../shared/columns/column.ts";
import type { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import { damaged } from "../../file-fault.ts";
import type { Rebase } from "../../rebase.ts";
import type { Ticks } from "../../wide-timestamps.ts";
import type { IntegerRuns } from "../streams/integer-runs.ts";
import type { ValueReader } from "./column-reader.ts";
import { fixedWidthReader } from "./numbers.ts";
import { Scratch } from "./scratch.ts";

const WORD = 2 ** 32;
const NANOS_PER_SECOND = 1e9;
const START_OF_2015 = 1_420_070_400;
const MAX_SECONDS = 8e12; // About 250,000 years, as far as time zones can be looked up.
/** The lowest three bits of the nanoseconds say how many final zeros were dropped. */
const DROPPED_ZEROS = [1, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];

interface Clock {
  readonly ticks: Ticks;
  readonly zone: TimeZone;
  /** Whether the writer took its offsets from java.util.TimeZone. */
  readonly isLegacyZone: boolean;
  readonly rebase: Rebase | undefined;
}

/** Gives what the clock in the writer's zone showed; for an instant that zone is UTC. */
export function timestampReader(seconds: IntegerRuns, nanos: IntegerRuns, clock: Clock): ValueReader {
  const scratch = new Scratch();
  return fixedWidthReader(8, async (count) => {
    const [wholes, fractions] = [await seconds.takeWords(count), await nanos.takeWords(count)];
    const values = scratch.bytes(count * 8);
    toTicks(wholes, fractions, clock, viewAs(Int32Array, values));
    return values;
  });
}

function toTicks(seconds: Int32Array, nanos: Int32Array, clock: Clock, words: Int32Array): void {
  const { ticks, zone, isLegacyZone, rebase } = clock;
  const epoch = START_OF_2015 - zone.offsetAtWallClock(START_OF_2015);
  for (let at = 0; at < words.length; at += 2) {
    // Some writers give a time before 1970 a negative fraction.
    const nano = ((nanos[at] >>> 3) | (nanos[at + 1] << 29)) * DROPPED_ZEROS[nanos[at] & 7];
    let second = seconds[at + 1] * WORD + (seconds[at] >>> 0) + epoch;
    if (Math.abs(nano) >= NANOS_PER_SECOND || Math.abs(second) > MAX_SECONDS) throw damaged("a timestamp is absurd");
    // Java divided milliseconds toward zero, and the others copy it.
    if (second < 0 && nano > 999_999) second--;
    if (!zone.isUtc) second += isLegacyZone ? zone.legacyOffsetAt(second) : zone.offsetAt(second);
    if (rebase !== undefined && second < rebase.until) second += rebase.shiftAt(second);
    ticks.write(words, at, second, nano);
  }
}
