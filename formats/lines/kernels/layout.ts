// The memory of the kernels that write text. Both TypeScript and the AssemblyScript sources (*.as) import this file.
//
// A column's cells are given by two lists of addresses, `starts` and `ends`. Kernels move whole vectors, so they read and
// write a little beyond their data.

/** The leading 128 bits of each power of ten that a double needs, rounded up. The compiler's own tables lie below. */
export const POWERS = 4096;
export const LEAST_POWER = -292;
export const POWER_COUNT = 617;
/** What the caller copies in, and what kernels write, lies from here on. */
export const ARENA = 16384;

// The words that describe one column to `joinCells`.
export const STARTS = 0;
export const ENDS = 1;
/** The address of a bitmap, or 0 for a column with no nulls. */
export const VALIDITY = 2;
export const LABEL = 3;
export const LABEL_BYTES = 4;
/** 1 if each cell that is not null gets quotes. */
export const QUOTES = 5;
export const COLUMN_WORDS = 6;

// The rules by which `findSuspects` picks strings. The first 32 bytes are a set of bytes, in the order that it needs.
/** A byte for each value of a byte, with the two bits below. */
export const EDGES = 32;
export const AS_FIRST_BYTE = 1;
export const AS_LAST_BYTE = 2;
export const IF_EMPTY = EDGES + 256;
export const RULES_BYTES = IF_EMPTY + 1;

// What `spellMoments` writes.
export const WITH_DATE = 1;
export const WITH_CLOCK = 2;
export const WITH_ZONE = 4;
