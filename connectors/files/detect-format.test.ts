import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { files } from "./index.ts";

const folder = scratchFolder();
const TEXT = `id,city\n${"1,Oslo\n".repeat(50)}`;
const WRITE = `
import bz2, lzma, os, sys, tarfile, zipfile
import pyarrow as pa
os.chdir(sys.argv[1])
text = open("t.csv", "rb").read()
for name, packed in {"t.csv.lz4": pa.compress(text, "lz4", asbytes=True), "t.csv.lzma": lzma.compress(text, lzma.FORMAT_ALONE),
                     "t.csv.bz2": bz2.compress(text), "t.tsv.xz": lzma.compress(text.replace(b",", b"\\t"))}.items():
    open(name, "wb").write(packed)
with zipfile.ZipFile("t.zip", "w") as archive:
    archive.write("t.csv")
with tarfile.open("t.tar.gz", "w:gz") as archive:
    archive.add("t.csv")
`;

beforeAll(async () => {
  const written = {
    "t.csv": TEXT,
    "t.csv.br": brotliCompressSync(TEXT),
    "t.csv.deflate": deflateSync(TEXT),
    "salted.csv": "Salted__12345678",
    "salted.parquet": "Salted__12345678",
    "t.csv.asc": "-----BEGIN PGP MESSAGE-----\n\nabcd\n",
    "t.parquet.gz": gzipSync("PAR1 and so on"),
    "parquet.csv": Buffer.from("PAR1\x15\xff", "latin1"),
    "arrow.json": Buffer.from("ARROW1\0\0\xff", "latin1"),
    matrix: "[[1,2],[3,4]]",
    "encrypted-footer": "PARE and so on PARE",
    "delivery-1": gzipSync('{"id":1,"city":"Oslo"}{"id":2}'),
  };
  for (const [name, content] of Object.entries(written)) writeFileSync(join(folder, name), content);
  await runPython(["-c", WRITE, folder]);
});

const open = (name: string) =>
  files.open({ sources: [join(folder, name)] }, { options: {}, signal: new AbortController().signal });

test.each(["t.csv.bz2", "t.tsv.xz", "delivery-1"])("%s opens with no option", async (name) => {
  expect((await open(name)).fields.map((field) => field.name)).toEqual(["id", "city"]);
});

test.each([
  ["t.csv.lz4", "compressed with LZ4"],
  ["t.csv.lzma", "compressed with LZMA"],
  ["t.csv.br", "compressed with Brotli"],
  ["t.csv.deflate", "compressed with deflate"],
  ["t.zip", "a zip archive"],
  ["t.tar.gz", "a tar archive"],
  ["salted.csv", "encrypted with OpenSSL"],
  ["salted.parquet", "encrypted with OpenSSL"],
  ["t.csv.asc", "encrypted with OpenPGP"],
  ["t.parquet.gz", "compressed with gzip as a whole"],
  ["encrypted-footer", "Parquet encryption"],
])("%s is refused as %s", async (name, cause) => {
  await expect(open(name)).rejects.toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining(cause) });
});

test.each([
  ["parquet.csv", "Set -o format=parquet "],
  ["arrow.json", "Set -o format=arrow "],
  ["matrix", "each item of the array is a row"],
])("the refusal of %s names what it really is", async (name, cause) => {
  await expect(open(name)).rejects.toThrow(cause);
});
