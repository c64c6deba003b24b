// Tells from a file's name or its first bytes that it is compressed, archived or encrypted as a whole.

/** Those that trawl undoes for text. */
export const COMPRESSIONS = ["gzip", "zstd", "bzip2", "xz"] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/** Enough for every magic number; that of tar is the furthest in. */
export const MAGIC_BYTES = 512;

export interface Wrapping {
  /** Completes "The file is". */
  readonly what: string;
  readonly compression?: Compression;
  /** Alternatives of a pattern. */
  readonly endings: string;
  readonly ending: RegExp;
  /** For the first bytes, read as Latin-1. */
  readonly magic?: RegExp;
}

function wrapping(what: string, endings: string, magic?: string): Wrapping {
  const ending = new RegExp(`\\.(${endings})$`, "i");
  return { what, endings, ending, magic: magic === undefined ? undefined : new RegExp(`^(${magic})`, "s") };
}

function compressed(name: string, endings: string, magic?: string): Wrapping {
  const compression = COMPRESSIONS.find((known) => known === name);
  return { ...wrapping(`compressed with ${name}`, endings, magic), compression };
}

const WRAPPINGS: readonly Wrapping[] = [
  compressed("gzip", "gz|gzip|bgz", "\x1f\x8b\x08"),
  // pzstd starts with a frame to skip, which holds four bytes.
  compressed("zstd", "zst|zstd", "\\(\xb5/\xfd|P\\*M\x18\x04\0\0\0\\(\xb5/\xfd"),
  compressed("bzip2", "bz2|bzip2", "BZh[1-9](1AY&SY|\x17rE8P\x90)"),
  compressed("xz", "xz", "\xfd7zXZ\0"),
  compressed("LZ4", "lz4", '\x04"M\x18|\x02!L\x18'),
  compressed("Snappy", "snappy|sz", "\xff\x06\0\0sNaPpY|\x82SNAPPY\0"),
  compressed("Brotli", "br|brotli"),
  compressed("LZO", "lzo|lzo_deflate", "\x89LZO\0"),
  compressed("lzip", "lz", "LZIP\x01"),
  compressed("LZMA, the forerunner of xz", "lzma", "]\0\0"),
  compressed("deflate (zlib)", "deflate|zz|zlib", "x[\x9c\xda]"),
  compressed("Unix compress", "z", "\x1f\x9d"),
  wrapping("a zip archive (an Excel workbook is one too)", "zip|xlsx|ods", "PK\x03\x04"),
  wrapping("a 7z archive", "7z", "7z\xbc\xaf'\x1c"),
  wrapping("a RAR archive", "rar", "Rar!\x1a\x07"),
  wrapping("a tar archive", "tar|tgz|tbz2|txz", ".{257}ustar(\0|  \0)"),
  wrapping(
    "encrypted with OpenPGP",
    "gpg|pgp|asc",
    "-----BEGIN PGP MESSAGE|[\x8c\xc3][\x04-\x7f][\x04-\x06]|\xc1..?[\x03\x06]|(\x85[\0-\x02].|\x84[^\0-\x1f])\x03",
  ),
  wrapping("encrypted with age", "age", "age-encryption\\.org/|-----BEGIN AGE ENCRYPTED"),
  wrapping("encrypted with OpenSSL", "enc", "Salted__"),
];

/** A pattern for what may follow a format's own extension. */
export const WRAPPED_ENDINGS = `(\\.(${WRAPPINGS.map(({ endings }) => endings).join("|")}))*`;

export function wrappingOfName(name: string): Wrapping | undefined {
  return WRAPPINGS.find(({ ending }) => ending.test(name));
}

export function wrappingOfContent(head: Uint8Array): Wrapping | undefined {
  const text = Buffer.from(head.subarray(0, MAGIC_BYTES)).toString("latin1");
  return WRAPPINGS.find(({ magic }) => magic?.test(text));
}

/** Completes a sentence that starts with the file's name. */
export function refusalOf({ what, compression }: Wrapping): string {
  if (compression !== undefined)
    return `is ${what} as a whole, which trawl undoes only once, and only for CSV and JSON. Unpack it first.`;
  const step = what.startsWith("encrypted") ? "Decrypt" : "Unpack";
  return `is ${what}, which trawl cannot read. ${step} it first, or pipe it in: - stands for standard input.`;
}
