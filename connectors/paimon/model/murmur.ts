/** The 32-bit Murmur3 of the first `count` words, with Paimon's seed. It is the hash code of a BinaryRow. */
export function murmur3(words: Int32Array, count = words.length): number {
  let hash = 42;
  for (let at = 0; at < count; at++) {
    hash ^= Math.imul(rotate(Math.imul(words[at], 0xcc9e2d51), 15), 0x1b873593);
    hash = (Math.imul(rotate(hash, 13), 5) + 0xe6546b64) | 0;
  }
  hash ^= count * 4;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}
