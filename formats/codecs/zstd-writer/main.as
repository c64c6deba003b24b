// Compresses to zstd frames: https://www.rfc-editor.org/rfc/rfc8878
// It gives about the sizes of libzstd's level 1. That library, built for WebAssembly, keeps its bits in 32-bit words and is
// much slower. After a change here or in layout.ts, run `npm run build:kernels`.
import { BLOCK_BYTES, INPUT, OUTPUT } from "./layout";
import { writeLiterals } from "./literals";
import { findMatches, findMatchesInWords, keepOffset, literalCount, startFrame } from "./matches";
import { writeSequences } from "./sequences";

const MAGIC: u32 = 0xfd2fb528;
/** One segment, whose size follows in four bytes. */
const DESCRIPTOR = 0xa0;
const COMPRESSED_BLOCK = 2;
/** The first words get a block of their own, which sets the offset, so that all sequences of the next may be alike. */
const FIRST_WORDS_BYTES = 256;

/** Makes one frame at OUTPUT of `length` bytes of INPUT, and returns its size. 64-bit numbers begin at `wordsAt`. */
export function compress(length: i32, wordsAt: i32): i32 {
  store<u32>(OUTPUT, MAGIC);
  store<u8>(OUTPUT + 4, DESCRIPTOR);
  store<i32>(OUTPUT + 5, length);
  startFrame();
  let out = OUTPUT + 9;
  let start = 0;
  do {
    let size = min(length - start, BLOCK_BYTES);
    if (start <= wordsAt) size = min(size, start < wordsAt ? wordsAt - start : FIRST_WORDS_BYTES);
    const sequences = start < wordsAt ? findMatches(start, start + size) : findMatchesInWords(start, start + size);
    out = writeBlock(start, size, sequences, start + size == length, out);
    start += size;
  } while (start < length);
  return out - OUTPUT;
}

function writeBlock(start: i32, size: i32, sequences: i32, isLast: bool, out: i32): i32 {
  const body = out + 3;
  let stored = writeSequences(sequences, writeLiterals(literalCount, body)) - body;
  const isCompressed = stored < size - (size >> 7);
  if (isCompressed) keepOffset();
  else memory.copy(body, INPUT + start, (stored = size));
  const header = (stored << 3) | ((isCompressed ? COMPRESSED_BLOCK : 0) << 1) | i32(isLast);
  store<u16>(out, header);
  store<u8>(out, header >> 16, 2);
  return body + stored;
}
