// Huffman codes for the bytes that COUNTS counts, and their description.
import { COUNTS, HUFFMAN, STATE_TABLE_BYTES, STATE_TABLES, WORK } from "./layout";
import { bitsFor, describeStates, firstState, lowBits, nextState } from "./states";

const MAX_LENGTH = 11;
const WEIGHTS_LOG = 6;
const WEIGHT_STATES = STATE_TABLES + 3 * STATE_TABLE_BYTES;
/** The used bytes, rarest first, each below its count. */
const SORTED = WORK + 1024;
/** The leaves in that order, and then the inner nodes: first their counts, then their parents, and then their depths. */
const NODES = SORTED + 1024;
const WEIGHTS = NODES + 2048;
const BY_WEIGHT = WEIGHTS + 256;

let longest = 0;

/** At least two bytes must be used. It fills HUFFMAN, and returns how many bits the codes would take in all. */
export function buildCodes(): i32 {
  const used = sortByCount();
  findDepths(used);
  limitDepths(used);
  memory.fill(WEIGHTS, 0, 256 + 64);
  let total = 0;
  for (let i = 0; i < used; i++) {
    const entry = load<i32>(SORTED + 4 * i);
    const weight = longest + 1 - node(i);
    store<u8>(WEIGHTS + (entry & 255), weight);
    add(BY_WEIGHT + 4 * weight, 1 << (weight - 1));
    total += (entry >> 8) * node(i);
  }
  // The lightest bytes have the lowest codes.
  for (let weight = 1, before = 0; weight <= longest; weight++) {
    const shares = load<i32>(BY_WEIGHT + 4 * weight);
    store<i32>(BY_WEIGHT + 4 * weight, before >> (weight - 1));
    before += shares;
  }
  for (let byte = 0; byte < 256; byte++) {
    const weight: i32 = load<u8>(WEIGHTS + byte);
    store<i32>(HUFFMAN + 4 * byte, (load<i32>(BY_WEIGHT + 4 * weight) << 8) | (longest + 1 - weight));
    add(BY_WEIGHT + 4 * weight, 1);
  }
  return total;
}

@inline function add(address: i32, amount: i32): void {
  store<i32>(address, load<i32>(address) + amount);
}

@inline function node(index: i32): i32 {
  return load<i32>(NODES + 4 * index);
}

@inline function setNode(index: i32, value: i32): void {
  store<i32>(NODES + 4 * index, value);
}

/** Each byte's place is the number of entries below its own, which vectors count without a branch. */
function sortByCount(): i32 {
  let used = 0;
  for (let byte = 0; byte < 256; byte++) {
    const count = load<i32>(COUNTS + 4 * byte);
    if (count > 0) setNode(used++, (count << 8) | byte);
  }
  v128.store(NODES + 4 * used, i32x4.splat(i32.MAX_VALUE));
  for (let i = 0; i < used; i++) {
    const entry = i32x4.splat(node(i));
    let below = i32x4.splat(0);
    for (let at = 0; at < 4 * used; at += 16) below = i32x4.sub(below, i32x4.lt_s(v128.load(at, NODES), entry));
    below = i32x4.add(below, i32x4.shuffle(below, below, 2, 3, 0, 1));
    store<i32>(SORTED + 4 * (i32x4.extract_lane(below, 0) + i32x4.extract_lane(below, 1)), node(i));
  }
  return used;
}

/** The leaves and the new nodes are two queues that each stay in order. */
function findDepths(used: i32): void {
  for (let i = 0; i < used; i++) setNode(i, load<i32>(SORTED + 4 * i) >> 8);
  const root = 2 * used - 2;
  for (let made = used, leaf = 0, inner = used; made <= root; made++) {
    let sum = 0;
    for (let child = 0; child < 2; child++) {
      const least = leaf < used && (inner == made || node(leaf) <= node(inner)) ? leaf++ : inner++;
      sum += node(least);
      setNode(least, made);
    }
    setNode(made, sum);
  }
  setNode(root, 0);
  for (let i = root - 1; i >= 0; i--) setNode(i, node(node(i)) + 1);
}

/** Cuts the deepest codes short, makes room for them by lengthening the next rarest, and gives back what that overdid. */
function limitDepths(used: i32): void {
  let excess = -(1 << MAX_LENGTH);
  for (let i = 0; i < used; i++) {
    setNode(i, min(node(i), MAX_LENGTH));
    excess += 1 << (MAX_LENGTH - node(i));
  }
  for (let i = 0; excess > 0; ) {
    while (node(i) == MAX_LENGTH) i++;
    setNode(i, node(i) + 1);
    excess -= 1 << (MAX_LENGTH - node(i));
  }
  while (excess < 0) {
    for (let i = used - 1; i >= 0; i--) {
      if (1 << (MAX_LENGTH - node(i)) > -excess) continue;
      excess += 1 << (MAX_LENGTH - node(i));
      setNode(i, node(i) - 1);
    }
  }
  longest = 0;
  for (let i = 0; i < used; i++) longest = max(longest, node(i));
}

/** Writes the weights of all bytes before the last used one, and returns where they end. It is -1 if the format cannot. */
export function describeCodes(out: i32): i32 {
  let count = 255;
  while (load<u8>(WEIGHTS + count) == 0) count--;
  const size = compressWeights(count, out + 1) - out - 1;
  if (size > 0 && size < 128 && (count > 128 || size < (count + 1) >> 1)) {
    store<u8>(out, size);
    return out + 1 + size;
  }
  if (count > 128) return -1;
  store<u8>(WEIGHTS + count, 0);
  store<u8>(out++, 127 + count);
  for (let i = 0; i < count; i += 2) store<u8>(out++, (load<u8>(WEIGHTS + i) << 4) | load<u8>(WEIGHTS + i, 1));
  return out;
}

/** Two states take turns. It writes nothing if all weights are equal, since the reader could not tell where they end. */
function compressWeights(count: i32, out: i32): i32 {
  memory.fill(BY_WEIGHT, 0, 64);
  for (let i = 0; i < count; i++) add(BY_WEIGHT + 4 * load<u8>(WEIGHTS + i), 1);
  if (load<i32>(BY_WEIGHT + 4 * load<u8>(WEIGHTS)) == count) return out;
  out = describeStates(WEIGHT_STATES, BY_WEIGHT, MAX_LENGTH + 1, count, WEIGHTS_LOG, out);
  let state = firstState(WEIGHT_STATES, load<u8>(WEIGHTS + count - 1));
  let other = firstState(WEIGHT_STATES, load<u8>(WEIGHTS + count - 2));
  let pending: u64 = 0;
  let bits = 0;
  for (let i = count - 3; i >= 0; i--) {
    const weight: i32 = load<u8>(WEIGHTS + i);
    const sent = bitsFor(WEIGHT_STATES, weight, state);
    const next = nextState(WEIGHT_STATES, weight, state, sent);
    pending |= lowBits(state, sent) << bits;
    bits += sent;
    state = other;
    other = next;
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  const ending = lowBits(state, WEIGHTS_LOG) | (lowBits(other, WEIGHTS_LOG) << WEIGHTS_LOG) | (1 << (2 * WEIGHTS_LOG));
  store<u64>(out, pending | (ending << bits));
  return out + ((bits + 2 * WEIGHTS_LOG) >> 3) + 1;
}
