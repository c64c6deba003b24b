// The lines of a JSON or CSV data file, which Paimon compresses with one of Hadoop's codecs.
import { pipeline, Readable } from "node:stream";
import { createInflate } from "node:zlib";
import { loadCodec } from "../../../../formats/codecs/load-codec.ts";
import { decompressStream } from "../../../../formats/codecs/stream.ts";
import { dataViewOf } from "../../../../shared/columns/column.ts";
import { corruptData, limitExceeded, messageOf, notSupported, TrawlError } from "../../../../shared/runtime/errors.ts";
import type { InputFile } from "../../../../shared/storage/storage.ts";

const READ_BYTES = 1024 * 1024;
const MAX_BLOCK_BYTES = 64 * 1024 * 1024;
export const MAX_LINE_LENGTH = 256 * 1024 * 1024;

const UNPACKERS: Readonly<Record<string, (file: InputFile) => AsyncIterable<Uint8Array>>> = {
  json: chunksOf,
  csv: chunksOf,
  gz: (file) => decompressStream("gzip", chunksOf(file)),
  zst: (file) => decompressStream("zstd", chunksOf(file)),
  bz2: (file) => decompressStream("bzip2", chunksOf(file)),
  deflate: (file) => pipeline(Readable.from(chunksOf(file)), createInflate(), () => {}),
  snappy: (file) => hadoopBlocks(file, "snappy"),
  lz4: (file) => hadoopBlocks(file, "lz4"),
};

/** Many lines at a time, without their delimiters. */
export async function* linesOf(file: InputFile, delimiter: string): AsyncGenerator<string[]> {
  let head = "";
  /** The end of the text so far, where a delimiter may have begun. Only this is searched again. */
  let tail = "";
  for await (const text of textOf(file)) {
    const lines = (tail + text).split(delimiter);
    const rest = lines.pop() as string;
    if (lines.length > 0) [lines[0], head] = [head + lines[0], ""];
    const cut = Math.max(rest.length - delimiter.length + 1, 0);
    [head, tail] = [head + rest.slice(0, cut), rest.slice(cut)];
    if (head.length > MAX_LINE_LENGTH) throw rowTooLong(file.uri);
    yield lines;
  }
  if (head + tail !== "") yield [head + tail];
}

export function rowTooLong(uri: string): TrawlError {
  return limitExceeded(`${uri} has a row of over ${MAX_LINE_LENGTH} characters.`);
}

async function* textOf(file: InputFile): AsyncGenerator<string> {
  const extension = file.uri.slice(file.uri.lastIndexOf(".") + 1);
  if (!Object.hasOwn(UNPACKERS, extension)) {
    throw notSupported(`${file.uri} has the compression "${extension}", which trawl cannot read.`);
  }
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const chunk of UNPACKERS[extension](file)) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (thrown) {
    throw thrown instanceof TrawlError ? thrown : corruptData(`${file.uri} is cut or damaged: ${messageOf(thrown)}`);
  }
}

async function* chunksOf(file: InputFile): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += READ_BYTES) yield await read(file, at, Math.min(READ_BYTES, file.size - at));
}

/** Each frame is its plain size, and then blocks that each follow their stored size. */
async function* hadoopBlocks(file: InputFile, name: "snappy" | "lz4"): AsyncGenerator<Uint8Array> {
  const codec = await loadCodec(name);
  let at = 0;
  const take = (length: number): Promise<Uint8Array> => {
    if (length > MAX_BLOCK_BYTES) throw new Error(`a block claims ${length} bytes`);
    at += length;
    return read(file, at - length, length);
  };
  const takeSize = async (): Promise<number> => dataViewOf(await take(4)).getUint32(0);
  while (at < file.size) {
    for (let left = await takeSize(); left > 0; ) {
      const block = codec.decompress(await take(await takeSize()), Math.min(left, MAX_BLOCK_BYTES));
      if (block.length === 0) throw new Error("a block is empty");
      left -= block.length;
      yield block;
    }
  }
}

/** Fails only with a TrawlError, so that a cancellation is not taken for damage. */
function read(file: InputFile, at: number, length: number): Promise<Uint8Array> {
  return file.read(at, length).catch((thrown) => Promise.reject(TrawlError.from(thrown)));
}
