// The xz container: https://tukaani.org/xz/xz-file-format.txt
import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { bufferOf, viewAs } from "../../shared/columns/column.ts";
import { unsupported } from "../file-fault.ts";
import { Feed } from "./feed.ts";
import { unlzma2 } from "./lzma2.ts";

const MAGIC = "fd377a585a00";
const FOOTER_MAGIC = "YZ";
const EDGE_BYTES = 12;
const MAX_NUMBER_BYTES = 9;
const LZMA2 = 0x21;
const MAX_DICTIONARY_CODE = 40;

interface Checksum {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
}

const CHECKSUMS: Readonly<Record<number, (() => Checksum) | undefined>> = {
  0: () => ({ update() {}, digest: () => new Uint8Array(0) }),
  1: newCrc32,
  4: newCrc64,
  10: () => createHash("sha256"),
};

/** A file may hold several streams, with zeros between them. */
export async function* unxz(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const feed = new Feed(chunks);
  try {
    do {
      yield* readStream(feed);
      while ((await feed.has(4)) && feed.view.getInt32(feed.position) === 0) feed.position += 4;
    } while (await feed.has(1));
  } finally {
    await feed.close();
  }
}

async function* readStream(feed: Feed): AsyncGenerator<Uint8Array> {
  const header = bufferOf(await feed.take(EDGE_BYTES));
  if (header.toString("hex", 0, 6) !== MAGIC) throw new Error("it is not xz data");
  checkHeader(header.subarray(6));
  const newChecksum = CHECKSUMS[header.readUInt16BE(6)];
  if (newChecksum === undefined) throw unsupported("an unknown kind of xz checksum");
  let unindexed = 0;
  while ((await feed.has(1)) && feed.bytes[feed.position] !== 0) {
    const dictionaryBytes = dictionaryOf(await feed.take(4 * (feed.bytes[feed.position] + 1)));
    const checksum = newChecksum();
    for await (const piece of unlzma2(feed, dictionaryBytes)) {
      checksum.update(piece);
      unindexed += piece.length;
      yield piece;
    }
    await feed.take(-feed.offset & 3);
    const digest = checksum.digest();
    if (!bufferOf(await feed.take(digest.length)).equals(digest)) throw new Error("its checksum does not match");
  }
  // The index tells of a block that is missing as a whole.
  await feed.take(1);
  for (let blocks = await takeNumber(feed); blocks > 0; blocks--) {
    await takeNumber(feed);
    unindexed -= await takeNumber(feed);
  }
  const footer = bufferOf(await feed.take((-feed.offset & 3) + 4 + EDGE_BYTES));
  if (unindexed !== 0 || !footer.toString("latin1").endsWith(FOOTER_MAGIC)) throw new Error("its index is damaged");
}

function checkHeader(bytes: Uint8Array): void {
  const stated = bufferOf(bytes).readUInt32LE(bytes.length - 4);
  if (crc32(bytes.subarray(0, -4)) !== stated) throw new Error("a header is damaged");
}

function dictionaryOf(header: Uint8Array): number {
  checkHeader(header);
  const flags = header[1];
  let at = 2;
  for (const hasSize of [flags & 0x40, flags & 0x80]) if (hasSize) while (header[at++] >= 0x80);
  if ((flags & 0x3f) !== 0 || header[at] !== LZMA2)
    throw unsupported("an xz filter for programs or samples (BCJ or delta)");
  const code = header[at + 2];
  if (!(code <= MAX_DICTIONARY_CODE)) throw new Error("a header is damaged");
  return Math.min((2 | (code & 1)) * 2 ** ((code >> 1) + 11), 2 ** 30);
}

async function takeNumber(feed: Feed): Promise<number> {
  for (let value = 0, i = 0; i < MAX_NUMBER_BYTES; i++) {
    const [byte] = await feed.take(1);
    value += (byte & 0x7f) * 128 ** i;
    if (byte < 0x80) return value;
  }
  throw new Error("its index is damaged");
}

function newCrc32(): Checksum {
  const crc = new Uint32Array(1);
  return { update: (bytes) => crc.fill(crc32(bytes, crc[0])), digest: () => viewAs(Uint8Array, crc) };
}

/** The low and the high half of each entry. */
const CRC64_TABLE = viewAs(
  Int32Array,
  BigUint64Array.from({ length: 256 }, (_, byte) => {
    let crc = BigInt(byte);
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1n) ^ (crc & 1n ? 0xc96c5795d7870f42n : 0n);
    return crc;
  }),
);

function newCrc64(): Checksum {
  const crc = new Int32Array(2);
  return {
    update(bytes) {
      let [low, high] = [~crc[0], ~crc[1]];
      for (let i = 0; i < bytes.length; i++) {
        const entry = 2 * ((low ^ bytes[i]) & 255);
        low = ((low >>> 8) | (high << 24)) ^ CRC64_TABLE[entry];
        high = (high >>> 8) ^ CRC64_TABLE[entry + 1];
      }
      crc.set([~low, ~high]);
    },
    digest: () => viewAs(Uint8Array, crc),
  };
}
