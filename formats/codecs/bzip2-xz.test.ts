import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { collect } from "../../shared/runtime/concurrency.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { decompressStream } from "./stream.ts";

const WRITE = `
import bz2, lzma, pathlib, random, sys
rng = random.Random(5)
words = [rng.randbytes(rng.randrange(1, 9)).hex().encode() for _ in range(2000)]
text = b" ".join(rng.choices(words, k=20_000))
texts = {
    "empty": b"",
    "short": b"aaaa",
    "runs": b"".join(bytes([rng.randrange(3)]) * n for n in range(700)),
    "mixed": text + rng.randbytes(150_000) + text,
    "long": text[:3001] * 2500,
}
folder = pathlib.Path(sys.argv[1])
def filters(**options):
    return {"filters": [{"id": lzma.FILTER_LZMA2, "preset": 1, **options}]}
for name, plain in texts.items():
    (folder / name).write_bytes(plain)
    if name != "long":
        for level in [1, 9]:
            (folder / f"{name}.{level}.bzip2").write_bytes(bz2.compress(plain, level))
        (folder / f"{name}.default.xz").write_bytes(lzma.compress(plain))
        (folder / f"{name}.sha.xz").write_bytes(lzma.compress(plain, check=lzma.CHECK_SHA256, **filters(lc=0, lp=4, pb=4)))
    (folder / f"{name}.crc32.xz").write_bytes(lzma.compress(plain, check=lzma.CHECK_CRC32, **filters(dict_size=4096)))
(folder / "delta").write_bytes(lzma.compress(text, filters=[{"id": lzma.FILTER_DELTA}, *filters()["filters"]]))
`;

const folder = scratchFolder();
const read = (name: string) => readFileSync(join(folder, name));

beforeAll(() => runPython(["-c", WRITE, folder]));

async function unpack(codec, packed: Buffer, step = 50_001): Promise<Buffer> {
  async function* chunks() {
    for (let at = 0; at < packed.length; at += step) yield packed.subarray(at, at + step);
  }
  return Buffer.concat(await collect(decompressStream(codec, chunks())));
}

describe.each([
  ["bzip2", "runs.1.bzip2", 8],
  ["xz", "runs.default.xz", 13],
])("%s", (codec, sample, count) => {
  test("gives what Python compressed", async () => {
    const names = readdirSync(folder).filter((name) => name.endsWith(codec));
    expect(names).toHaveLength(count);
    for (const name of names)
      expect((await unpack(codec, read(name))).equals(read(name.split(".")[0])), name).toBe(true);
  });

  test("gives every stream of a file, however its bytes arrive", async () => {
    const padding = Buffer.alloc(codec === "xz" ? 8 : 0);
    const text = await unpack(codec, Buffer.concat([read(sample), padding, read(sample)]), 1);
    expect(text.equals(Buffer.concat([read("runs"), read("runs")]))).toBe(true);
  });

  test("refuses a file that is cut, and never gives other bytes for a damaged one", async () => {
    const [packed, plain] = [read(sample), read("runs")];
    for (let at = packed.length - 1; at > 0; at -= 13) {
      await expect(unpack(codec, packed.subarray(0, at))).rejects.toThrow(/cut|damaged/);
      const text = await unpack(codec, Buffer.from(packed.with(at, packed[at] ^ 4))).catch(() => plain);
      expect(text.equals(plain)).toBe(true);
    }
  });
});

test("an xz filter is named in its refusal", async () => {
  await expect(unpack("xz", read("delta"))).rejects.toThrow("delta");
});
