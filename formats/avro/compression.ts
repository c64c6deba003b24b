import { crc32 } from "node:zlib";
import { dataViewOf } from "../../shared/columns/column.ts";
import { loadCodec } from "../codecs/load-codec.ts";
import { badCompression, damaged, overLimit, unsupported } from "../file-fault.ts";
import { MAX_BLOCK_BYTES } from "./container.ts";

/** The result is valid until the next call. */
type Decompress = (block: Uint8Array) => Uint8Array | Promise<Uint8Array>;

const CRC_BYTES = 4;

const LOADERS = new Map<string, () => Promise<Decompress>>([
  ["null", async () => (block) => block],
  ["deflate", () => loadShared("deflate")],
  ["zstandard", () => loadShared("zstd")],
  ["snappy", loadSnappy],
  ["bzip2", () => loadStream("bzip2")],
  ["xz", () => loadStream("xz")],
]);

export async function loadDecompressor(codec: string): Promise<Decompress> {
  const load = LOADERS.get(codec);
  if (load === undefined) throw unsupported(`the Avro codec ${JSON.stringify(codec)}`);
  const decompress = await load();
  return async (block) => {
    try {
      return await decompress(block);
    } catch (thrown) {
      throw badCompression(codec, thrown);
    }
  };
}

async function loadShared(name: "deflate" | "zstd"): Promise<Decompress> {
  const codec = await loadCodec(name);
  return (block) => codec.decompress(block, MAX_BLOCK_BYTES);
}

async function loadSnappy(): Promise<Decompress> {
  const codec = await loadCodec("snappy");
  return (block) => {
    const bytes = codec.decompress(block.subarray(0, -CRC_BYTES), MAX_BLOCK_BYTES);
    const expected = dataViewOf(block).getUint32(block.length - CRC_BYTES);
    if (crc32(bytes) !== expected) throw damaged("a block does not match its checksum");
    return bytes;
  };
}

async function loadStream(name: "bzip2" | "xz"): Promise<Decompress> {
  const { decompressStream } = await import("../codecs/stream.ts");
  return async (block) => {
    async function* whole(): AsyncGenerator<Uint8Array> {
      yield block;
    }
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of decompressStream(name, whole())) {
      size = checkedSize(size + chunk.length);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  };
}

function checkedSize(bytes: number): number {
  if (bytes > MAX_BLOCK_BYTES) throw overLimit(`a block unpacks to more than ${MAX_BLOCK_BYTES >>> 20} MiB`);
  return bytes;
}
