// The memory of the Parquet writer's kernels. Both TypeScript and the AssemblyScript sources (*.as) import this file.

export const MAX_DICTIONARY_VALUES = 65_536;

// The compiler puts constant tables first.
/** The hash table, of which a part is used. A slot is a word: a value's number plus one, or zero. */
export const SLOTS = 4096;
/** By their number plus one: the distinct values if they have up to 16 bytes, and otherwise their address and length. */
export const KEYS = SLOTS + 4 * 4 * MAX_DICTIONARY_VALUES;
export const ARENA = KEYS + 16 * (MAX_DICTIONARY_VALUES + 1);
