// The 64-bit hashes that Bloom filters are made with. Only a filter's literals are hashed, so speed does not matter.
import { dataViewOf } from "../shared/columns/column.ts";

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: bigint): bigint => wrap(value << bits) | (wrap(value) >> (64n - bits));
const foldHigh = (value: bigint, bits: bigint): bigint => wrap(value) ^ (wrap(value) >> bits);

const PRIMES = [
  0x9e3779b185ebca87n,
  0xc2b2ae3d27d4eb4fn,
  0x165667b19e3779f9n,
  0x85ebca77c2b2ae63n,
  0x27d4eb2f165667c5n,
];

/** XXH64 with seed 0: https://github.com/Cyan4973/xxHash/blob/dev/doc/xxhash_spec.md */
export function xxHash64(bytes: Uint8Array): bigint {
  const [p1, p2, p3, p4, p5] = PRIMES;
  const view = dataViewOf(bytes);
  const round = (sum: bigint, lane: bigint): bigint => wrap(rotate(sum + lane * p2, 31n) * p1);
  let at = 0;
  let hash = p5;
  if (bytes.length >= 32) {
    let sums = [p1 + p2, p2, 0n, -p1];
    for (; at + 32 <= bytes.length; at += 32)
      sums = sums.map((sum, i) => round(sum, view.getBigUint64(at + i * 8, true)));
    hash = rotate(sums[0], 1n) + rotate(sums[1], 7n) + rotate(sums[2], 12n) + rotate(sums[3], 18n);
    for (const sum of sums) hash = wrap((hash ^ round(0n, sum)) * p1 + p4);
  }
  hash += BigInt(bytes.length);
  for (; at + 8 <= bytes.length; at += 8) hash = rotate(hash ^ round(0n, view.getBigUint64(at, true)), 27n) * p1 + p4;
  for (; at + 4 <= bytes.length; at += 4) hash = rotate(hash ^ (BigInt(view.getUint32(at, true)) * p1), 23n) * p2 + p3;
  for (; at < bytes.length; at++) hash = rotate(hash ^ (BigInt(bytes[at]) * p5), 11n) * p1;
  return foldHigh(foldHigh(foldHigh(hash, 33n) * p2, 29n) * p3, 32n);
}

const ORC_SEED = 104_729n;

/** ORC's variant of Murmur3, which keeps one of the two lanes of the 128-bit hash. */
export function orcMurmur3(bytes: Uint8Array): bigint {
  const padded = new Uint8Array(bytes.length + 8);
  padded.set(bytes);
  const view = dataViewOf(padded);
  const mixedAt = (at: number): bigint =>
    wrap(rotate(view.getBigUint64(at, true) * 0x87c37b91114253d5n, 31n) * 0x4cf5ad432745937fn);
  let at = 0;
  let hash = ORC_SEED;
  for (; at + 8 <= bytes.length; at += 8) hash = rotate(hash ^ mixedAt(at), 27n) * 5n + 0x52dce729n;
  hash ^= mixedAt(at) ^ BigInt(bytes.length);
  return foldHigh(foldHigh(foldHigh(hash, 33n) * 0xff51afd7ed558ccdn, 33n) * 0xc4ceb9fe1a85ec53n, 33n);
}

/** Thomas Wang's hash of an integer, with the signed shifts that ORC and Paimon use. */
export function wangHash(value: bigint): bigint {
  const fold = (key: bigint, bits: bigint): bigint => BigInt.asIntN(64, key) ^ (BigInt.asIntN(64, key) >> bits);
  return wrap(fold(fold(fold((value << 21n) - value - 1n, 24n) * 265n, 14n) * 21n, 28n) * 0x80000001n);
}

/** The bits of an IEEE 754 number, as a signed integer. */
export function bitsOfFloat(value: number, bits: 32 | 64): bigint {
  if (bits === 32) return BigInt(new Int32Array(Float32Array.of(value).buffer)[0]);
  return new BigInt64Array(Float64Array.of(value).buffer)[0];
}

/** The bits that a hash sets in a Bloom filter of ORC or Paimon. */
export function bloomBits(hash: bigint, hashCount: number, bitCount: number): number[] {
  const [low, high] = [Number(BigInt.asIntN(32, hash)), Number(BigInt.asIntN(32, hash >> 32n))];
  return Array.from({ length: hashCount }, (_, i) => {
    const combined = (low + Math.imul(i + 1, high)) | 0;
    return (combined < 0 ? ~combined : combined) % bitCount;
  });
}
