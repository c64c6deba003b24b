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
/** The last byte of that word says how many extra bits there are. They replace the first two words. */
const EXTRA_BITS = 15;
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
  if (takeNoBits(count)) count = 1;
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

/** Whether all sequences are the same, and without extra bits. The stream for one of them is then that for all. */
function takeNoBits(count: i32): bool {
  if (load<i32>(SEQUENCES) >= 16 || load<i32>(SEQUENCES, 4) >= 32) return false;
  const lengths = load<u64>(SEQUENCES);
  for (let at = SEQUENCES; at < SEQUENCES + 16 * count; at += 16) {
    if (load<u64>(at) != lengths || load<i32>(at, 8) != 1) return false;
  }
  return true;
}

function countCodes(count: i32): void {
  memory.fill(COUNTS, 0, 3 * 1024);
  for (let at = SEQUENCES, end = at + 16 * count; at < end; at += 16) {
    let literal = load<i32>(at);
    let match = load<i32>(at, 4);
    const offset = 31 - clz(load<i32>(at, 8));
    let extra = (load<i32>(at, 8) ^ (1 << offset)) as u32 as u64;
    let extraBits = offset;
    // Short lengths are their own codes.
    if ((literal >> 4) | (match >> 5)) {
      const literals = literal;
      const matched = match;
      literal = literals < LISTED ? load<u8>(LITERAL_CODES + literals) : 50 - clz(literals);
      match = matched < LISTED ? load<u8>(MATCH_CODES + matched) : 67 - clz(matched);
      const literalBits: i32 = load<u8>(LITERAL_BITS + literal);
      const matchBits: i32 = load<u8>(MATCH_BITS + match);
      extra = (((extra << matchBits) | lowBits(matched, matchBits)) << literalBits) | lowBits(literals, literalBits);
      extraBits += literalBits + matchBits;
    }
    store<u64>(at, extra);
    store<i32>(at, literal | (offset << 8) | (match << 16) | (extraBits << 24), CODES);
    store<i32>(4 * literal, load<i32>(4 * literal, COUNTS) + 1, COUNTS);
    store<i32>(4 * offset, load<i32>(4 * offset, COUNTS + 1024) + 1, COUNTS + 1024);
    store<i32>(4 * match, load<i32>(4 * match, COUNTS + 2048) + 1, COUNTS + 2048);
  }
}

/** From the sequence at `at` back to the first. */
function encode(at: i32, out: i32): i32 {
  let literalState = firstState(tableOf(LITERAL), load<u8>(at, CODES + LITERAL));
  let offsetState = firstState(tableOf(OFFSET), load<u8>(at, CODES + OFFSET));
  let matchState = firstState(tableOf(MATCH), load<u8>(at, CODES + MATCH));
  let pending: u64 = 0;
  let bits = 0;
  for (;;) {
    const extraBits: i32 = load<u8>(at, EXTRA_BITS);
    // Unless its lengths are long, one word holds the whole sequence.
    if (bits + extraBits > 63) {
      store<u64>(out, pending);
      out += bits >> 3;
      pending >>= bits & ~7;
      bits &= 7;
    }
    pending |= load<u64>(at) << bits;
    bits += extraBits;
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
    if (at == SEQUENCES) break;
    at -= 16;
    let symbol: i32 = load<u8>(at, CODES + OFFSET);
    let sent = bitsFor(tableOf(OFFSET), symbol, offsetState);
    pending |= lowBits(offsetState, sent) << bits;
    bits += sent;
    offsetState = nextState(tableOf(OFFSET), symbol, offsetState, sent);
    symbol = load<u8>(at, CODES + MATCH);
    sent = bitsFor(tableOf(MATCH), symbol, matchState);
    pending |= lowBits(matchState, sent) << bits;
    bits += sent;
    matchState = nextState(tableOf(MATCH), symbol, matchState, sent);
    symbol = load<u8>(at, CODES + LITERAL);
    sent = bitsFor(tableOf(LITERAL), symbol, literalState);
    pending |= lowBits(literalState, sent) << bits;
    bits += sent;
    literalState = nextState(tableOf(LITERAL), symbol, literalState, sent);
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
