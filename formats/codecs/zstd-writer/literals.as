// The first section of a block: the bytes that no match gave.
import { buildCodes, describeCodes } from "./huffman";
import { COUNTS, HUFFMAN, LITERALS } from "./layout";

const RAW = 0;
const RUN = 1;
const CODED = 2;
/** Fewer would hardly pay for the description of their codes. */
const LEAST_CODED = 64;
/** This many are counted first, since packed numbers often have little to gain. */
const SAMPLE_BYTES = 2048;
/** Codes that would need more bits than this for a byte are not worth their time. */
const MOST_BITS: f32 = 7.2;

export function writeLiterals(count: i32, out: i32): i32 {
  if (count < LEAST_CODED || seemsRandom(count)) return writePlain(RAW, count, out);
  countBytes(LITERALS, count);
  if (load<i32>(COUNTS + 4 * load<u8>(LITERALS)) == count) return writePlain(RUN, count, out);
  const worthwhile = count - (count >> 6) - 16;
  const codedBytes = buildCodes() >> 3;
  const headerBytes = count < 1024 ? 3 : count < 16384 ? 4 : 5;
  const jumps = codedBytes < worthwhile ? describeCodes(out + headerBytes) : -1;
  if (jumps < 0 || jumps - out + codedBytes >= worthwhile) return writePlain(RAW, count, out);
  const quarter = (count + 3) >> 2;
  let end = jumps + 6;
  for (let stream = 0; stream < 4; stream++) {
    const start = end;
    end = encodeStream(LITERALS + stream * quarter, LITERALS + min((stream + 1) * quarter, count), start);
    if (stream < 3) store<u16>(jumps + 2 * stream, end - start);
  }
  const sizes = (count as u64) | (((end - out - headerBytes) as u64) << (4 * headerBytes - 2));
  const header = (sizes << 4) | ((((headerBytes - 2) << 2) | CODED) as u64);
  for (let i = 0; i < headerBytes; i++) store<u8>(out + i, (header >> (8 * i)) as u8);
  return end;
}

function writePlain(kind: i32, count: i32, out: i32): i32 {
  const headerBytes = count < 32 ? 1 : count < 4096 ? 2 : 3;
  store<i32>(out, kind | (headerBytes == 1 ? count << 3 : (count << 4) | (headerBytes == 2 ? 4 : 12)));
  const stored = kind == RUN ? 1 : count;
  memory.copy(out + headerBytes, LITERALS, stored);
  return out + headerBytes + stored;
}

/** Judges by the entropy of a sample. */
function seemsRandom(count: i32): bool {
  if (count < SAMPLE_BYTES) return false;
  countBytes(LITERALS + ((count - SAMPLE_BYTES) >> 1), SAMPLE_BYTES);
  let bits: f32 = 0;
  for (let at = 0; at < 1024; at += 4) {
    const times = load<i32>(at, COUNTS) as f32;
    // The bits of a float are close to its logarithm, times 2^23, plus a constant.
    bits += times * ((reinterpret<i32>(SAMPLE_BYTES as f32) - reinterpret<i32>(times)) as f32);
  }
  return bits > MOST_BITS * (SAMPLE_BYTES as f32) * ((1 << 23) as f32);
}

/** Four histograms take turns, since an increment must wait for the one before it at the same place. */
function countBytes(at: i32, count: i32): void {
  const end = at + count;
  memory.fill(COUNTS, 0, 4096);
  for (; at + 4 <= end; at += 4) {
    increment(4 * load<u8>(at));
    increment(4 * load<u8>(at, 1) + 1024);
    increment(4 * load<u8>(at, 2) + 2048);
    increment(4 * load<u8>(at, 3) + 3072);
  }
  for (; at < end; at++) increment(4 * load<u8>(at));
  for (let byte = COUNTS; byte < COUNTS + 1024; byte += 16) {
    const half = i32x4.add(v128.load(byte), v128.load(byte, 1024));
    v128.store(byte, i32x4.add(half, i32x4.add(v128.load(byte, 2048), v128.load(byte, 3072))));
  }
}

@inline function increment(place: i32): void {
  store<i32>(place, load<i32>(place, COUNTS) + 1, COUNTS);
}

/** It is read backwards, so the last byte goes in first. Four codes fit a word beside what is left of the last byte. */
function encodeStream(start: i32, at: i32, out: i32): i32 {
  let pending: u64 = 0;
  let bits = 0;
  while ((at - start) & 3) {
    const entry = codeAt(--at);
    pending |= ((entry >> 8) as u64) << bits;
    bits += entry & 255;
  }
  for (; ; at -= 4) {
    store<u64>(out, pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
    if (at == start) break;
    const a = codeAt(at - 1);
    const b = codeAt(at - 2);
    const c = codeAt(at - 3);
    const d = codeAt(at - 4);
    // A shift uses only the low bits of its count, which are those of the lengths.
    const first = ((a >> 8) | ((b >> 8) << a)) as u64;
    const second = ((c >> 8) | ((d >> 8) << c)) as u64;
    pending |= (first | (second << (a + b))) << bits;
    bits += (a + b + c + d) & 255;
  }
  store<u8>(out, (pending as i32) | (1 << bits));
  return out + 1;
}

@inline function codeAt(at: i32): i32 {
  return load<i32>(4 * load<u8>(at), HUFFMAN);
}
