// What TypeScript and the AssemblyScript sources (*.as) of the kernels that read text both need.
//
// A cell is two words, its start and its end in the text, as in ../../csv/tokenizer.ts. An end of 0 is a null. Kernels move
// whole vectors, so they read and write a little beyond their data.

/** The compiler's own tables lie below. */
export const ARENA = 4096;

// What `parseCells` makes of a cell.
export const INTEGER = 0;
export const DOUBLE = 1;
export const DATE = 2;
export const TIMESTAMP = 3;
// The bits of a timestamp's `detail`, above its four bits for the digits after the second.
export const MAY_HAVE_ZONE = 16;
export const MAY_LACK_ZONE = 32;

// The words that describe one key to `findJsonCells`.
/** The address of the key with its quotes. */
export const KEY = 0;
export const KEY_BYTES = 1;
/** 1 if the value goes to a parser, which then checks it. A string then keeps its quotes, so that the parser refuses it. */
export const IS_PARSED = 2;
export const KEY_WORDS = 3;
