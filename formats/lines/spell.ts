// Numbers, dates and times as the ASCII that every text output shares. But for floats, the kernels spell what
// `scalarToText` spells.
import { bitmapBytes } from "../../shared/columns/bitmap.ts";
import type { Column } from "../../shared/columns/column.ts";
import { byteWidth, type DataType } from "../../shared/columns/types.ts";
import { isUnsigned } from "../../shared/columns/values/numbers.ts";
import { fractionDigits, hasZone } from "../../shared/columns/values/text.ts";
import { arena, kernels } from "./kernels/index.ts";
import { LEAST_POWER, POWER_COUNT, POWERS, WITH_CLOCK, WITH_DATE, WITH_ZONE } from "./kernels/layout.ts";

/** Enough for any timestamp and for a number of 8 bytes, leading zeros of a fraction aside. */
const CELL_BYTES = 40;
const SPELLED = new Set(["bool", "int", "float", "decimal", "duration", "date", "time", "timestamp"]);

export function isSpelled(type: DataType): boolean {
  return SPELLED.has(type.kind) && !(type.kind === "decimal" && type.scale < 0);
}

/**
 * Leaves the text of some rows in the arena, and returns the address of `count` + 1 addresses that divide it. A null has
 * the text of whatever lies under it. JSON has no NaN or Infinity, so with `forJson` those are strings.
 */
export function spell({ type, values }: Column, first: number, count: number, forJson = false): number {
  const width = byteWidth(type);
  const scale = type.kind === "decimal" ? type.scale : "unit" in type ? fractionDigits(type.unit) : 0;
  const cells = arena.take(4 * (count + 1));
  const text = arena.take(count * (CELL_BYTES * Math.ceil((width + 1) / 17) + scale));
  arena.words[cells / 4] = text;
  const input =
    type.kind === "bool"
      ? arena.copyIn(values.subarray(first >>> 3, bitmapBytes(first + count)))
      : arena.copyIn(values.subarray(first * width, (first + count) * width));
  if (type.kind === "bool") kernels.spellBooleans(input, first & 7, count, cells);
  else if (type.kind === "float") {
    storePowers();
    kernels.spellFloats(input, width, Number(forJson), count, cells);
  } else if (type.kind === "date" || type.kind === "time" || type.kind === "timestamp") {
    const parts = (type.kind === "time" ? 0 : WITH_DATE) | (type.kind === "date" ? 0 : WITH_CLOCK);
    kernels.spellMoments(input, width, parts | (hasZone(type) ? WITH_ZONE : 0), scale, count, cells);
  } else kernels.spellIntegers(input, width, !isUnsigned(type), scale, count, cells);
  arena.top = arena.words[cells / 4 + count];
  return cells;
}

let hasPowers = false;

function storePowers(): void {
  if (hasPowers) return;
  hasPowers = true;
  const table = new BigUint64Array(arena.bytes.buffer, POWERS, 2 * POWER_COUNT);
  for (let i = 0; i < POWER_COUNT; i++) {
    const exponent = LEAST_POWER + i;
    const shift = 127 - Math.floor(exponent * Math.log2(10));
    const numerator = (10n ** BigInt(Math.max(exponent, 0))) << BigInt(Math.max(shift, 0));
    const denominator = (10n ** BigInt(Math.max(-exponent, 0))) << BigInt(Math.max(-shift, 0));
    const leading = (numerator + denominator - 1n) / denominator;
    table.set([leading, leading >> 64n], 2 * i);
  }
}
