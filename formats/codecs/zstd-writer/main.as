// Compresses to zstd frames: https://www.rfc-editor.org/rfc/rfc8878
// It gives about the sizes of libzstd's level 1. That library, built for WebAssembly, keeps its bits in 32-bit words and is
// much slower. After a change here or in layout.ts, run `npm run build:kernels`.
import { BLOCK_BYTES, INPUT, OUTPUT } from "./layout";
import { writeLiterals } from "./literals";
import { findMatches, keepOffsets, literalCount, startFrame } from "./matches";
import { writeSequences } from "./sequences";

const MAGIC: u32 = 0xfd2fb528;
/** One segment, whose size follows in four bytes. */
const DESCRIPTOR = 0xa0;
const COMPRESSED_BLOCK = 2;

/** Makes one frame at OUTPUT of `length` bytes of INPUT, and returns its size. */
export function compress(length: i32): i32 {
  store<u32>(OUTPUT, MAGIC);
  store<u8>(OUTPUT + 4, DESCRIPTOR);
  store<i32>(OUTPUT + 5, length);
  startFrame();
  let out = OUTPUT + 9;
  let start = INPUT;
  do {
    const size = min(INPUT + length - start, BLOCK_BYTES);
    out = writeBlock(start, size, start + size == INPUT + length, out);
    start += size;
  } while (start < INPUT + length);
  return out - OUTPUT;
}

function writeBlock(start: i32, size: i32, isLast: bool, out: i32): i32 {
  const body = out + 3;
  const sequences = findMatches(start, start + size);
  let stored = writeSequences(sequences, writeLiterals(literalCount, body)) - body;
  const isCompressed = stored < size - (size >> 7);
  if (isCompressed) keepOffsets();
  else memory.copy(body, start, (stored = size));
  const header = (stored << 3) | ((isCompressed ? COMPRESSED_BLOCK : 0) << 1) | i32(isLast);
  store<u16>(out, header);
  store<u8>(out, header >> 16, 2);
  return body + stored;
}
