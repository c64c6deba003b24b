// The table options that say when files are compacted, manifests merged and snapshots expired, with Java's defaults.
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { integerOption, invalidOption, type Options } from "../../../shared/runtime/options.ts";

/** The default of each, and its least value. */
const NUMBERS = {
  "num-sorted-run.compaction-trigger": [5, 1],
  "num-levels": [6, 2],
  "compaction.max-size-amplification-percent": [200, 0],
  "compaction.size-ratio": [1, 0],
  "compaction.min.file-num": [5, 1],
  "manifest.merge-min-count": [30, 1],
  "snapshot.num-retained.min": [10, 1],
  "snapshot.num-retained.max": [2 ** 31 - 1, 1],
  "snapshot.expire.limit": [50, 1],
} as const;
const TIME_RETAINED = "snapshot.time-retained";

export const UPKEEP_OPTIONS = [...Object.keys(NUMBERS), TIME_RETAINED];

/** Java's labels for a duration. A bare number is milliseconds. */
const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(d|days?)$/, 86_400_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(m|min|minutes?)$/, 60_000],
  [/^(s|secs?|seconds?)$/, 1_000],
  [/^(|ms|millis?|milliseconds?)$/, 1],
  [/^(µs|micros?|microseconds?)$/, 1e-3],
  [/^(ns|nanos?|nanoseconds?)$/, 1e-6],
];

export function upkeepNumber(options: Options, name: keyof typeof NUMBERS): number {
  const [fallback, least] = NUMBERS[name];
  const given = integerOption(options, name, least);
  if (given !== undefined && given >= 2 ** 31) throw invalidOption(name, options[name], "below 2147483648");
  if (given !== undefined || name !== "num-levels") return given ?? fallback;
  return Math.min(upkeepNumber(options, "num-sorted-run.compaction-trigger") + 1, 2 ** 31 - 1);
}

export function timeRetainedMs(options: Options): number {
  const text = options[TIME_RETAINED] ?? "1 h";
  const [, count, label] = /^(\d+)\s*(\S*)$/.exec(text.trim().toLowerCase()) ?? [];
  const unit = label === undefined ? undefined : UNITS.find(([labels]) => labels.test(label));
  if (unit === undefined) throw invalidOption(TIME_RETAINED, text, "a duration such as 30 min");
  return Number(count) * unit[1];
}

export function checkUpkeepOptions(options: Options): void {
  for (const name of Object.keys(NUMBERS)) upkeepNumber(options, name as keyof typeof NUMBERS);
  timeRetainedMs(options);
  const [min, max] = (["min", "max"] as const).map((end) => upkeepNumber(options, `snapshot.num-retained.${end}`));
  if (min <= max) return;
  throw invalidRequest(
    `snapshot.num-retained.max is ${max}, so snapshot.num-retained.min must be lowered from ${min}.`,
  );
}
