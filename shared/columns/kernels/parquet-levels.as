// Levels are as good as random, so no loop here branches on one: each takes sixteen at a time, and moves the results for
// those that begin a slot to the front. `Levels` in ../parquet/schema.ts explains the thresholds.
import { runningSums, storeEightWords } from "./flags";
import { DEFINITIONS, FLAGS, INVALID, ITEMS, LAST_DEFINITION, OFFSETS, REPETITIONS, SET_BITS } from "./layout";
import { getState, setState } from "./state";

// Runs when the module starts.
for (let byte = 0; byte < 256; byte++) {
  for (let left = byte, at = byte * 8; left != 0; left &= left - 1) store<u8>(at++, ctz(left), SET_BITS);
}

/** Flags the slots among `count` DEFINITIONS, and returns how many slots there are. */
export function flagSlots(count: i32, slotDefinition: i32, definition: i32): i32 {
  v128.store(count, i8x16.splat(-1), DEFINITIONS);
  let slots = 0;
  for (let at = 0; at < count; at += 16) {
    const levels = v128.load(at, DEFINITIONS);
    slots = keepFlags(atLeast(levels, definition), i8x16.bitmask(atLeast(levels, slotDefinition)), slots);
  }
  return slots;
}

/**
 * As `flagSlots`, for a field with lists below it, which takes REPETITIONS too. For a list it also writes where each
 * slot's items start to OFFSETS, counting on from ITEMS, and checks that only a list with items is continued.
 */
export function findSlots(count: i32, repetition: i32, slotDefinition: i32, definition: i32, isList: bool): i32 {
  store<u8>(DEFINITIONS - 1, getState(LAST_DEFINITION));
  v128.store(count, i8x16.splat(-1), DEFINITIONS);
  v128.store(count, i8x16.splat(0), REPETITIONS);
  let items = getState(ITEMS);
  let slots = 0;
  let broken = i8x16.splat(0);
  for (let at = 0; at < count; at += 16) {
    const levels = v128.load(at, DEFINITIONS);
    const depths = v128.load(at, REPETITIONS);
    const continues = atLeast(depths, repetition + 1);
    const slotBits = i8x16.bitmask(v128.andnot(atLeast(levels, slotDefinition), continues));
    if (isList) {
      const hasItem = atLeast(levels, definition + 1);
      const hadItem = atLeast(v128.load(at, DEFINITIONS - 1), definition + 1);
      broken = v128.or(broken, v128.andnot(continues, v128.and(hasItem, hadItem)));
      const startsItem = i8x16.abs(v128.andnot(hasItem, atLeast(depths, repetition + 2)));
      const sums = runningSums(startsItem);
      const before = i8x16.sub(sums, startsItem);
      storeEightWords(OFFSETS + slots * 4, chosenOfFirstHalf(before, slotBits), items);
      storeEightWords(OFFSETS + (slots + popcnt(slotBits & 255)) * 4, chosenOfSecondHalf(before, slotBits), items);
      items += i8x16.extract_lane_u(sums, 15);
    }
    slots = keepFlags(atLeast(levels, definition), slotBits, slots);
  }
  setState(ITEMS, items);
  setState(LAST_DEFINITION, load<u8>(count, DEFINITIONS - 1));
  return v128.any_true(broken) ? INVALID : slots;
}

/** How many of `count` REPETITIONS begin a row. */
export function countRows(count: i32): i32 {
  v128.store(count, i8x16.splat(1), REPETITIONS);
  let rows = 0;
  for (let at = 0; at < count; at += 16) rows += 16 - popcnt(i8x16.bitmask(atLeast(v128.load(at, REPETITIONS), 1)));
  return rows;
}

/** Whether any of `count` levels at `from` is above `most`. */
export function anyLevelAbove(from: i32, count: i32, most: i32): bool {
  let highest = i8x16.splat(0);
  v128.store(from + count, highest);
  for (let at = 0; at < count; at += 16) highest = i8x16.max_u(highest, v128.load(from + at));
  return v128.any_true(i8x16.gt_u(highest, i8x16.splat(most as i8)));
}

@inline function atLeast(levels: v128, least: i32): v128 {
  return i8x16.gt_s(levels, i8x16.splat((least - 1) as i8));
}

/** Adds a flag to the first `slots` FLAGS for each lane that `slotBits` has, and returns how many they are then. */
@inline function keepFlags(isValid: v128, slotBits: i32, slots: i32): i32 {
  const flags = i8x16.abs(isValid);
  v128.store(slots, chosenOfFirstHalf(flags, slotBits), FLAGS);
  v128.store(slots + popcnt(slotBits & 255), chosenOfSecondHalf(flags, slotBits), FLAGS);
  return slots + popcnt(slotBits);
}

@inline function chosenOfFirstHalf(lanes: v128, bits: i32): v128 {
  return i8x16.swizzle(lanes, v128.load64_zero((bits & 255) * 8, SET_BITS));
}

@inline function chosenOfSecondHalf(lanes: v128, bits: i32): v128 {
  return chosenOfFirstHalf(i64x2.shuffle(lanes, lanes, 1, 1), bits >> 8);
}
