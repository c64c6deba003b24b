// Finite state entropy, for encoding. A table has 512 next states of 16 bits, and then two words for each symbol.
import { WORK } from "./layout";

const SYMBOLS = 1024;
/** A state plus this has, above 16 bits, how many of its bits the symbol sends. */
const BITS_DELTA = SYMBOLS;
/** The rest of the state plus this is the place of the next state. */
const PLACE_DELTA = SYMBOLS + 4;

/**
 * Scales the words at `counts`, of which at least two are not zero, to a sum of 2^`log`. It builds their table, writes
 * its description at `out` and returns where that ends.
 */
export function describeStates(table: i32, counts: i32, symbols: i32, total: i32, log: i32, out: i32): i32 {
  while (load<i32>(counts + 4 * symbols - 4) == 0) symbols--;
  scale(counts, symbols, total, 1 << log);
  build(table, counts, symbols, log);
  let pending = (log - 5) as u64;
  let bits = 4;
  for (let symbol = 0, left = 1 << log; left > 0; ) {
    // A number from 0 to left + 1. The lowest few take a bit less.
    const count = load<i32>(counts + 4 * symbol++);
    const width = 32 - clz(left + 1);
    const shortValues = (1 << width) - 2 - left;
    const value = count + 1;
    pending |= ((value >= 1 << (width - 1) ? value + shortValues : value) as u64) << bits;
    bits += width - i32(value < shortValues);
    left -= count;
    for (let zeros = count == 0 ? 3 : 0; zeros == 3; bits += 2) {
      for (zeros = 0; zeros < 3 && load<i32>(counts + 4 * symbol) == 0; zeros++) symbol++;
      pending |= (zeros as u64) << bits;
    }
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  return out + i32(bits > 0);
}

/** What rounding leaves over or short is settled, one at a time, with the symbol that has most. */
function scale(counts: i32, symbols: i32, total: i32, size: i32): void {
  let sum = 0;
  for (let at = counts; at < counts + 4 * symbols; at += 4) {
    const count = load<i32>(at);
    if (count > 0) store<i32>(at, max((count * size + (total >> 1)) / total, 1));
    sum += load<i32>(at);
  }
  while (sum != size) {
    let most = counts;
    for (let at = counts; at < counts + 4 * symbols; at += 4) if (load<i32>(at) > load<i32>(most)) most = at;
    const step = sum < size ? 1 : -1;
    store<i32>(most, load<i32>(most) + step);
    sum += step;
  }
}

function build(table: i32, counts: i32, symbols: i32, log: i32): void {
  const size = 1 << log;
  const places = WORK + 512;
  for (let symbol = 0, place = 0, before = 0; symbol < symbols; symbol++) {
    const count = load<i32>(counts + 4 * symbol);
    for (let i = 0; i < count; i++) {
      store<u8>(WORK + place, symbol);
      place = (place + (size >> 1) + (size >> 3) + 3) & (size - 1);
    }
    const mostBits = log - 31 + clz(max(count - 1, 1));
    store<i32>(table + 8 * symbol, (mostBits << 16) - (count << mostBits), BITS_DELTA);
    store<i32>(table + 8 * symbol, table + 2 * (before - count), PLACE_DELTA);
    store<i32>(places + 4 * symbol, before);
    before += count;
  }
  for (let state = 0; state < size; state++) {
    const counter = places + 4 * load<u8>(WORK + state);
    store<u16>(table + 2 * load<i32>(counter), size + state);
    store<i32>(counter, load<i32>(counter) + 1);
  }
}

/** A table for one symbol alone, which sends no bits. Its state is always 1. */
export function onlySymbol(table: i32, symbol: i32): void {
  store<u16>(table, 1);
  store<i32>(table + 8 * symbol, -1, BITS_DELTA);
  store<i32>(table + 8 * symbol, table - 2, PLACE_DELTA);
}

/** The state for the last symbol, which is encoded first. It is the one that sends most bits. */
export function firstState(table: i32, symbol: i32): i32 {
  const delta = load<i32>(table + 8 * symbol, BITS_DELTA);
  const bits = (delta + 0x8000) >> 16;
  return nextState(table, symbol, (bits << 16) - delta, bits);
}

/** How many of the state's low bits are sent on the way to the symbol. */
@inline export function bitsFor(table: i32, symbol: i32, state: i32): i32 {
  return (state + load<i32>(table + 8 * symbol, BITS_DELTA)) >> 16;
}

@inline export function nextState(table: i32, symbol: i32, state: i32, bits: i32): i32 {
  return load<u16>(load<i32>(table + 8 * symbol, PLACE_DELTA) + 2 * (state >> bits));
}

@inline export function lowBits(value: i32, count: i32): u64 {
  return (value & ((1 << count) - 1)) as u32 as u64;
}
