export const COMPRESSIONS = ["zstd", "snappy", "gzip", "none"] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/** Compresses one block, on the calling thread. The result is the caller's to keep. */
export type Compress = (input: Uint8Array) => Uint8Array;

const LOADERS: Readonly<Record<Compression, () => Promise<Compress>>> = {
  zstd: async () => (await import("./zstd-writer/index.ts")).zstd,
  snappy: async () => (await import("hysnappy")).snappyCompressor(),
  gzip: async () => (await import("node:zlib")).gzipSync,
  none: async () => (input) => new Uint8Array(input),
};

const loaded: Partial<Record<Compression, Promise<Compress>>> = {};

export function loadCompressor(name: Compression): Promise<Compress> {
  loaded[name] ??= LOADERS[name]();
  return loaded[name];
}
