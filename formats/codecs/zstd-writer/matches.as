// Finds repeats greedily, by a table of where each seven bytes were last seen. Places count from INPUT, so an empty
// slot names the first byte, which is as good a guess as any.
import { HASH_BITS, INPUT, LITERALS, SEEN, SEQUENCES } from "./layout";

const MULTIPLIER: u64 = 0x9e3779b97f4a7c15;
/** Whole words are read, so the last bytes of a block start no match. */
const MARGIN = 12;
/** After each 2^this bytes without a match, the search takes longer steps. */
const PATIENCE_BITS = 6;
const WORD = 8;
const MIN_MATCH = 3;
const SAMPLED_WORDS = 32;

export let literalCount = 0;
/** The latest offset, as the decoder has it after the blocks so far, and as it will if it gets this one. */
let latest = 0;
let nextLatest = 0;

export function startFrame(): void {
  memory.fill(SEEN, 0, 4 << HASH_BITS);
  latest = 1;
}

export function keepOffset(): void {
  latest = nextLatest;
}

/** Fills LITERALS and SEQUENCES, and returns the number of sequences. */
export function findMatches(anchor: i32, end: i32): i32 {
  let repeated = latest;
  let literals = LITERALS;
  let sequence = SEQUENCES;
  // The first offset then points into the input.
  for (let at = max(anchor, 1); at < end - MARGIN; ) {
    const word = wordAt(at);
    const nextWord = wordAt(at + 1);
    const slot = slotOf(word);
    const nextSlot = slotOf(nextWord);
    let from = load<i32>(slot, SEEN);
    const nextFrom = load<i32>(nextSlot, SEEN);
    store<i32>(slot, at, SEEN);
    store<i32>(nextSlot, at + 1, SEEN);
    let value = 0;
    if (load<u32>(at + 2 - repeated, INPUT) == ((word >> 16) as u32)) {
      at += 2;
      from = at - repeated;
      value = 1;
    } else {
      // One branch for both places is mispredicted less often than two.
      const missed = i32(load<u32>(from, INPUT) != (word as u32));
      if (missed & i32(load<u32>(nextFrom, INPUT) != (nextWord as u32))) {
        at += 2 + ((at - anchor) >> PATIENCE_BITS);
        continue;
      }
      from = select<i32>(nextFrom, from, missed);
      at += missed;
    }
    const offset = at - from;
    const after = endOfMatch(at + 4, offset, end);
    // The value 1 means the latest offset only after a literal.
    at -= min(WORD - newBytes(load<u64>(at, INPUT - WORD), load<u64>(from, INPUT - WORD)), min(at - anchor - value, from));
    if (value == 0) {
      repeated = offset;
      value = offset + 3;
    }
    copyLiterals(anchor, at - anchor, literals);
    literals += at - anchor;
    addSequence(sequence, at - anchor, after - at, value);
    sequence += 16;
    at = anchor = after;
  }
  nextLatest = repeated;
  return endBlock(anchor, end, literals, sequence);
}

/**
 * As `findMatches`, for 64-bit numbers. Most columns' numbers share their high bytes with the one before, and finding
 * that needs no table. No number gives fewer literals than is usual, since sequences that are alike cost nothing.
 */
export function findMatchesInWords(at: i32, end: i32): i32 {
  const usual = usualNewBytes(at, end);
  if (usual == 0) return findMatches(at, end);
  let previous = at < WORD ? ~wordAt(at) : wordAt(at - WORD);
  let literals = LITERALS;
  let unmatched = 0;
  let sequence = SEQUENCES;
  for (; at + WORD <= end; at += WORD) {
    const word = wordAt(at);
    const fresh = max(newBytes(word, previous), usual);
    previous = word;
    store<u64>(literals, word);
    if (fresh > WORD - MIN_MATCH) {
      literals += WORD;
      unmatched += WORD;
      continue;
    }
    literals += fresh;
    addSequence(sequence, unmatched + fresh, WORD - fresh, 1);
    sequence += 16;
    unmatched = 0;
  }
  nextLatest = WORD;
  if (latest != WORD) store<i32>(SEQUENCES, WORD + 3, 8);
  return endBlock(at, end, literals, sequence);
}

/** The median of a sample. It is 0 if over a quarter repeat whole or share too little, which the table serves better. */
function usualNewBytes(start: i32, end: i32): i32 {
  const step = ((end - start) / SAMPLED_WORDS) & -WORD;
  if (step == 0) return 0;
  // Each byte counts the numbers with as many new bytes as its place. Those that do not suit go to the lowest.
  let counts: u64 = 0;
  for (let i = 1; i < SAMPLED_WORDS; i++) {
    const fresh = newBytes(wordAt(start + i * step), wordAt(start + i * step - WORD));
    counts += (1 as u64) << (fresh > WORD - MIN_MATCH ? 0 : 8 * fresh);
  }
  if (((counts & 255) as i32) > SAMPLED_WORDS / 4) return 0;
  let median = 0;
  for (let below = 0; below < SAMPLED_WORDS / 2; below += (counts >> (8 * ++median)) as u8);
  return median;
}

/** How many low bytes are left without the high ones that both share. */
@inline function newBytes(word: u64, previous: u64): i32 {
  return WORD - ((clz(word ^ previous) as i32) >> 3);
}

/** Makes literals of the rest, and returns the number of sequences. */
function endBlock(rest: i32, end: i32, literals: i32, sequence: i32): i32 {
  memory.copy(literals, INPUT + rest, end - rest);
  literalCount = literals + end - rest - LITERALS;
  return (sequence - SEQUENCES) >> 4;
}

@inline function wordAt(at: i32): u64 {
  return load<u64>(at, INPUT);
}

@inline function slotOf(word: u64): i32 {
  return ((((word << 8) * MULTIPLIER) >> (64 - HASH_BITS)) as i32) << 2;
}

@inline function endOfMatch(at: i32, offset: i32, end: i32): i32 {
  let same = sameBytes(at, offset);
  for (at += same; same == 16; at += same) {
    if (at >= end) break;
    same = sameBytes(at, offset);
  }
  return min(at, end);
}

/** Of the next 16. */
@inline function sameBytes(at: i32, offset: i32): i32 {
  return ctz(~i8x16.bitmask(i8x16.eq(v128.load(at, INPUT), v128.load(at - offset, INPUT))));
}

@inline function copyLiterals(from: i32, length: i32, to: i32): void {
  v128.store(to, v128.load(from, INPUT));
  if (length > 16) for (let done = 16; done < length; done += 16) v128.store(to + done, v128.load(from + done, INPUT));
}

@inline function addSequence(at: i32, literalLength: i32, matchLength: i32, offsetValue: i32): void {
  store<i32>(at, literalLength);
  store<i32>(at, matchLength - MIN_MATCH, 4);
  store<i32>(at, offsetValue, 8);
}
