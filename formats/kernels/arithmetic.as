// Arithmetic on 64-bit numbers, for the kernels that read text and those that write it.

/** Of ten, within 64 bits. */
export const MAX_POWER = 19;
const TENS = memory.data(8 * (MAX_POWER + 1), 8);

// Runs when the module starts.
for (let i = 0, power: u64 = 1; i <= MAX_POWER; i++, power *= 10) store<u64>(TENS + 8 * i, power);

@inline export function powerOfTen(exponent: i32): u64 {
  return load<u64>(TENS + 8 * exponent);
}

/** The upper 64 bits of the product's 128. */
@inline export function highProduct(a: u64, b: u64): u64 {
  const lowA = a & 0xffffffff;
  const lowB = b & 0xffffffff;
  const cross = (a >> 32) * lowB + ((lowA * lowB) >> 32);
  return (a >> 32) * (b >> 32) + (cross >> 32) + ((lowA * (b >> 32) + (cross & 0xffffffff)) >> 32);
}
