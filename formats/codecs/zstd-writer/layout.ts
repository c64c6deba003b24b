// The memory of the zstd compressor. Both TypeScript and the AssemblyScript sources (*.as) import this file.

export const BLOCK_BYTES = 128 * 1024;
/** Longer input becomes several frames in a row. */
export const FRAME_BYTES = 1024 * 1024;
export const HASH_BITS = 14;
const SLACK = 256;

// The compiler puts constant tables first.
/** Four histograms of 256 words. */
export const COUNTS = 4096;
/** Scratch for building codes. */
export const WORK = COUNTS + 4096;
/** For each byte, a word: its Huffman code above 8 bits of length. */
export const HUFFMAN = WORK + 8192;
/** Four tables of finite state entropy; see states.as. */
export const STATE_TABLES = HUFFMAN + 1024;
export const STATE_TABLE_BYTES = 2048;
/** For each hash, the place in the input at which it was last seen. */
export const SEEN = STATE_TABLES + 4 * STATE_TABLE_BYTES;
export const LITERALS = SEEN + (4 << HASH_BITS);
/** Each is four words: the literal length, the match length less 3, the offset's value, and a byte for each one's code. */
export const SEQUENCES = LITERALS + BLOCK_BYTES + SLACK;
export const INPUT = SEQUENCES + 4 * BLOCK_BYTES + SLACK;
/** It has room for a last block that turns out longer than its input. */
export const OUTPUT = INPUT + FRAME_BYTES + SLACK;
export const MEMORY_BYTES = OUTPUT + FRAME_BYTES + 4 * BLOCK_BYTES;
