import type { Compression } from "./wrappings.ts";
import { unzstd } from "./zstd-stream.ts";

const CHUNK_BYTES = 256 * 1024;

/**
 * Decompresses any number of members or frames in bounded memory. A chunk of `chunks` need only be valid until the next
 * is pulled; those yielded are the caller's to keep. Bad or cut data is a plain Error; errors of `chunks` pass through.
 */
export async function* decompressStream(
  name: Compression,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  if (name === "bzip2") yield* (await import("./bzip2.ts")).bunzip2(chunks);
  else if (name === "xz") yield* (await import("./xz.ts")).unxz(chunks);
  else yield* name === "gzip" ? gunzip(chunks) : unzstd(chunks);
}

async function* gunzip(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const [{ createGunzip }, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream/promises")]);
  const inflater = createGunzip({ chunkSize: CHUNK_BYTES });
  async function* copies(): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) yield Buffer.from(chunk);
  }
  // A failure on either side destroys the inflater, and so reaches the loop below.
  const feeding = pipeline(copies(), inflater).catch(() => {});
  try {
    yield* inflater;
  } finally {
    inflater.destroy();
    await feeding;
  }
}
