export const COMPRESSIONS = ["zstd", "snappy", "gzip", "none"] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/**
 * Compresses one block, on the calling thread. The result is the caller's to keep. `wordsAt` is a hint that from this
 * byte on the block holds 64-bit numbers.
 */
export type Compress = (input: Uint8Array, wordsAt?: number) => Uint8Array;

const LOADERS: Readonly<Record<Compression, () => Promise<Compress>>> = {
  zstd: async () => (await import("./zstd-writer/index.ts")).zstd,
  snappy: async () => (await import("hysnappy")).snappyCompressor(),
  gzip: async () => {
    const { gzipSync } = await import("node:zlib");
    return (input) => gzipSync(input);
  },
  none: async () => (input) => new Uint8Array(input),
};

const loaded: Partial<Record<Compression, Promise<Compress>>> = {};

export function loadCompressor(name: Compression): Promise<Compress> {
  loaded[name] ??= LOADERS[name]();
  return loaded[name];
}
