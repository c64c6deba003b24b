// The second section of a block: three codes for each sequence, and their extra bits, in one stream that is read backwards.
import { COUNTS, SEQUENCES, STATE_TABLE_BYTES, STATE_TABLES } from "./layout";
import { bitsFor, describeStates, firstState, lowBits, nextState, onlySymbol } from "./states";

const ONE_SYMBOL = 1;
const WITH_TABLE = 2;
// The kinds of code, in the order of their tables. Each is also the place of its byte in a sequence's last word.
const LITERAL = 0;
const OFFSET = 1;
const MATCH = 2;
const CODES = 12;
const MAX_SYMBOLS = 53;

// The extra bits of each code, whose ranges follow each other. A range starts at a multiple of its size.
const LITERAL_BITS = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
]);
const MATCH_BITS = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
  1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
]);
/** The codes of the lengths below this. From there on each code has twice the range of the one before. */
const LISTED = 128;
const LITERAL_CODES = memory.data(LISTED);
const MATCH_CODES = memory.data(LISTED);
const LOGS = memory.data(3);

// These run when the module starts.
listCodes(LITERAL_BITS, LITERAL_CODES);
listCodes(MATCH_BITS, MATCH_CODES);

function listCodes(bits: usize, codes: usize): void {
  for (let code = 0, value = 0; value < LISTED; value += 1 << load<u8>(bits + code++)) {
    memory.fill(codes + value, code as u8, 1 << load<u8>(bits + code));
  }
}

export function writeSequences(count: i32, out: i32): i32 {
  if (count < 128) store<u8>(out++, count);
  else if (count < 0x7f00) store<u16>((out += 2) - 2, (count >> 8) + 128 + (count << 8));
  else store<u32>((out += 3) - 3, 255 + ((count - 0x7f00) << 8));
  if (count == 0) return out;
  countCodes(count);
  const modesAt = out++;
  let modes = 0;
  for (let kind = LITERAL; kind <= MATCH; kind++) {
    const counts = COUNTS + 1024 * kind;
    const symbol: i32 = load<u8>(SEQUENCES + kind, CODES);
    const isAlone = load<i32>(counts + 4 * symbol) == count;
    // There are then more states than sequences, or than symbols.
    const log = isAlone ? 0 : min(max(30 - clz(count), count < 32 ? 5 : 6), kind == OFFSET ? 8 : 9);
    store<u8>(LOGS + kind, log);
    modes |= (isAlone ? ONE_SYMBOL : WITH_TABLE) << (6 - 2 * kind);
    if (isAlone) {
      onlySymbol(tableOf(kind), symbol);
      store<u8>(out++, symbol);
    } else out = describeStates(tableOf(kind), counts, MAX_SYMBOLS, count, log, out);
  }
  store<u8>(modesAt, modes);
  return encode(SEQUENCES + 16 * (count - 1), out);
}

@inline function tableOf(kind: i32): i32 {
  return STATE_TABLES + STATE_TABLE_BYTES * kind;
}

function countCodes(count: i32): void {
  memory.fill(COUNTS, 0, 3 * 1024);
  for (let at = SEQUENCES; at < SEQUENCES + 16 * count; at += 16) {
    const literals = load<i32>(at);
    const matched = load<i32>(at, 4);
    const literal: i32 = literals < LISTED ? load<u8>(LITERAL_CODES + literals) : 50 - clz(literals);
    const match: i32 = matched < LISTED ? load<u8>(MATCH_CODES + matched) : 67 - clz(matched);
    const offset = 31 - clz(load<i32>(at, 8));
    store<i32>(at, literal | (offset << 8) | (match << 16), CODES);
    store<i32>(4 * literal, load<i32>(4 * literal, COUNTS) + 1, COUNTS);
    store<i32>(4 * offset, load<i32>(4 * offset, COUNTS + 1024) + 1, COUNTS + 1024);
    store<i32>(4 * match, load<i32>(4 * match, COUNTS + 2048) + 1, COUNTS + 2048);
  }
}

/** From the sequence at `at` back to the first. */
function encode(at: i32, out: i32): i32 {
  let literal: i32 = load<u8>(at, CODES + LITERAL);
  let offset: i32 = load<u8>(at, CODES + OFFSET);
  let match: i32 = load<u8>(at, CODES + MATCH);
  let literalState = firstState(tableOf(LITERAL), literal);
  let offsetState = firstState(tableOf(OFFSET), offset);
  let matchState = firstState(tableOf(MATCH), match);
  let pending: u64 = 0;
  let bits = 0;
  for (;;) {
    // Short lengths have no extra bits, and then one word holds the whole sequence.
    const literalBits: i32 = load<u8>(LITERAL_BITS + literal);
    const matchBits: i32 = load<u8>(MATCH_BITS + match);
    if (literalBits | matchBits) {
      store<u64>(out, pending);
      out += bits >> 3;
      pending >>= bits & ~7;
      bits &= 7;
      pending |= (lowBits(load<i32>(at), literalBits) | (lowBits(load<i32>(at, 4), matchBits) << literalBits)) << bits;
      bits += literalBits + matchBits;
    }
    pending |= lowBits(load<i32>(at, 8), offset) << bits;
    bits += offset;
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
    if (at == SEQUENCES) break;
    at -= 16;
    literal = load<u8>(at, CODES + LITERAL);
    offset = load<u8>(at, CODES + OFFSET);
    match = load<u8>(at, CODES + MATCH);
    let sent = bitsFor(tableOf(OFFSET), offset, offsetState);
    pending |= lowBits(offsetState, sent) << bits;
    bits += sent;
    offsetState = nextState(tableOf(OFFSET), offset, offsetState, sent);
    sent = bitsFor(tableOf(MATCH), match, matchState);
    pending |= lowBits(matchState, sent) << bits;
    bits += sent;
    matchState = nextState(tableOf(MATCH), match, matchState, sent);
    sent = bitsFor(tableOf(LITERAL), literal, literalState);
    pending |= lowBits(literalState, sent) << bits;
    bits += sent;
    literalState = nextState(tableOf(LITERAL), literal, literalState, sent);
  }
  pending |= lowBits(matchState, load<u8>(LOGS, MATCH)) << bits;
  bits += load<u8>(LOGS, MATCH);
  pending |= lowBits(offsetState, load<u8>(LOGS, OFFSET)) << bits;
  bits += load<u8>(LOGS, OFFSET);
  pending |= lowBits(literalState, load<u8>(LOGS, LITERAL)) << bits;
  bits += load<u8>(LOGS, LITERAL);
  store<u64>(out, pending | ((1 as u64) << bits));
  return out + (bits >> 3) + 1;
}
