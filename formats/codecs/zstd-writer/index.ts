import { allocateBytes } from "../../../shared/runtime/huge-buffers.ts";
import { growTo } from "../../../shared/runtime/wasm-memory.ts";
import { KERNELS_BASE64 } from "./binary.ts";
import { FRAME_BYTES, INPUT, MEMORY_BYTES, OUTPUT } from "./layout.ts";

/** See main.as. */
interface Kernels {
  readonly memory: WebAssembly.Memory;
  compress(length: number, wordsAt: number): number;
}

const kernels = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNELS_BASE64, "base64")))
  .exports as unknown as Kernels;
growTo(kernels.memory, MEMORY_BYTES);
const memory = new Uint8Array(kernels.memory.buffer);

function frameOf(input: Uint8Array, wordsAt: number): Uint8Array {
  memory.set(input, INPUT);
  return memory.subarray(OUTPUT, OUTPUT + kernels.compress(input.length, wordsAt));
}

/** zstd data may be several frames in a row. */
export function zstd(input: Uint8Array, wordsAt = input.length): Uint8Array {
  if (input.length <= FRAME_BYTES) return frameOf(input, wordsAt).slice();
  const output = allocateBytes(input.length + (input.length >>> 10)); // A frame adds less than one byte to 1,024.
  let size = 0;
  for (let at = 0; at < input.length; at += FRAME_BYTES) {
    const frame = frameOf(
      input.subarray(at, at + FRAME_BYTES),
      at > wordsAt ? wordsAt % 8 : Math.min(wordsAt - at, FRAME_BYTES),
    );
    output.set(frame, size);
    size += frame.length;
  }
  return output.subarray(0, size);
}
