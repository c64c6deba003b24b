// libzstd, through Python, writes the frames, judges the damaged ones, and reads those that we write.
import { createHash } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { collect } from "../../shared/runtime/concurrency.ts";
import { runPython } from "../../testing/python.ts";
import { KernelCodec } from "./kernel-codec.ts";
import { unzstd } from "./zstd-stream.ts";
import { zstd as compress } from "./zstd-writer/index.ts";

const SEEDS = Number(process.env.ZSTD_SEEDS ?? 250);
const MAX_BYTES = 4_000_000;

const WRITER = `
import base64, hashlib, json, random, struct, sys
try: from compression import zstd
except ImportError: from backports import zstd
P = zstd.CompressionParameter

def piece(r, earlier, size):
    kind = r.randrange(7)
    if kind == 0: return r.randbytes(size)
    if kind == 1: return (r.randbytes(r.randint(1, 40)) * size)[:size]
    if kind == 2: return bytes(r.choices(r.randbytes(r.randint(1, 12)), k=size))
    if kind == 3: return bytes(min(int(r.expovariate(0.05)), 255) for _ in range(size))
    if kind == 4: return b"".join(struct.pack("<q", n * 3 + r.randrange(2)) for n in range(size // 8))
    if kind == 5: return earlier[r.randint(0, len(earlier)):][:size]
    return b" ".join(r.choices([r.randbytes(r.randint(2, 9)) for _ in range(30)], k=size // 6))

def digest(data): return hashlib.sha1(data).hexdigest()

for seed in range(int(sys.argv[1])):
    r = random.Random(seed)
    plain = b""
    for _ in range(r.randint(0, 5)): plain += piece(r, plain, int(2 ** r.uniform(0, 18)))
    options = {P.compression_level: r.choice([-5, 1, 1, 3, 7, 13, 19]), P.checksum_flag: r.random() < 0.3}
    if r.random() < 0.3: options[P.window_log] = r.randint(10, 16)
    writer = zstd.ZstdCompressor(options=options)
    cuts = sorted(r.randint(0, len(plain)) for _ in range(r.choice([0, 0, 3, 40])))
    stored = b"".join(writer.compress(plain[a:b], writer.FLUSH_BLOCK) for a, b in zip([0] + cuts, cuts))
    stored += writer.compress(plain[cuts[-1] if cuts else 0:], writer.FLUSH_FRAME)
    damages = []
    for _ in range(12):
        at, bit = int(len(stored) ** r.random()) - 1, 1 << r.randrange(8)
        try: verdict = digest(zstd.decompress(stored[:at] + bytes([stored[at] ^ bit]) + stored[at + 1:]))
        except zstd.ZstdError as error: verdict = str(error)
        damages.append([at, bit, verdict])
    print(json.dumps([base64.b64encode(stored).decode(), digest(plain), damages]))`;

const digest = (bytes) => createHash("sha1").update(bytes).digest("hex");
let frames;

async function streamed(stored, chunkBytes) {
  const starts = Array.from({ length: Math.ceil(stored.length / chunkBytes) }, (_, i) => i * chunkBytes);
  return Buffer.concat(await collect(unzstd(starts.map((at) => stored.subarray(at, at + chunkBytes)))));
}

beforeAll(async () => {
  const lines = (await runPython(["-c", WRITER, `${SEEDS}`])).trim().split("\n");
  frames = lines.map((line) => JSON.parse(line)).map(([text, ...rest]) => [Buffer.from(text, "base64"), ...rest]);
});

test("seeded data at every level, in blocks and windows of all sizes, comes back", () => {
  expect(frames).toHaveLength(SEEDS);
  for (const [seed, [stored, expected]] of frames.entries()) {
    expect(digest(new KernelCodec("zstd").decompress(stored, MAX_BYTES)), `seed ${seed}`).toBe(expected);
  }
});

test("a stream comes back, wherever its chunks end", async () => {
  for (const [seed, [stored, expected]] of frames.entries()) {
    const chunkBytes = stored.length < 5000 ? 1 : 1 + seed * 37;
    expect(digest(await streamed(stored, chunkBytes)), `seed ${seed}`).toBe(expected);
  }
  const all = Buffer.concat(frames.map(([stored]) => stored));
  expect(digest(await streamed(all, 1 << 20))).toBe(digest(new KernelCodec("zstd").decompress(all, 2 ** 30)));
});

test.each([10, 17, 23])("a long stream copies from the far end of a window of 2^%i bytes", async (windowLog) => {
  const script = `
import base64, hashlib, random
try: from compression import zstd
except ImportError: from backports import zstd
P = zstd.CompressionParameter
plain = random.Random(1).randbytes(2 ** ${windowLog} * 15 // 16 - 1)
plain *= 30_000_000 // len(plain)
writer = zstd.ZstdCompressor(options={P.window_log: ${windowLog}, P.checksum_flag: 1, P.enable_long_distance_matching: ${windowLog} > 20})
stored = writer.compress(plain[:77], writer.FLUSH_BLOCK) + writer.compress(plain[77:], writer.FLUSH_FRAME)
print(base64.b64encode(stored).decode(), hashlib.sha1(plain).hexdigest())`;
  const [text, expected] = (await runPython(["-c", script])).trim().split(" ");
  expect(digest(await streamed(Buffer.from(text, "base64"), 100_000))).toBe(expected);
});

test("a stream may have a window of 128 MiB, and no more", async () => {
  const frame = (window) => Buffer.from(`28b52ffd00${window}09000061`, "hex");
  expect(`${await streamed(frame("88"), 99)}`).toBe("a");
  await expect(streamed(frame("89"), 99)).rejects.toThrow("window above 128 MiB");
});

test("a stream that is cut at any byte is refused", async () => {
  const [stored] = frames.find(([stored]) => stored.length > 100 && stored.length < 400 && stored[4] & 4);
  for (let end = 1; end < stored.length; end++) {
    await expect(streamed(stored.subarray(0, end), 7)).rejects.toThrow("it is cut");
  }
});

test.each([
  ["block", SEEDS, (stored) => new KernelCodec("zstd").decompress(stored, MAX_BYTES)],
  ["stream", SEEDS / 5, (stored) => streamed(stored, 30_000)],
])("a %s with a flipped bit is refused, or read as libzstd reads it", async (_, seeds, decompress) => {
  const outcomes = new Set();
  for (const [seed, [stored, original, damages]] of frames.slice(0, seeds).entries()) {
    for (const [at, bit, verdict] of damages) {
      let outcome = "refused";
      try {
        outcome = digest(await decompress(stored.with(at, stored[at] ^ bit)));
      } catch (error) {
        expect(error.message).toMatch(/^cannot decompress zstd|^a block expands/);
      }
      // Damage to the window's size goes unnoticed while the earlier output is still in memory.
      expect(["refused", verdict, original], `seed ${seed}, byte ${at}`).toContain(outcome);
      outcomes.add(outcome === "refused");
    }
  }
  expect(outcomes.size).toBe(2);
});

test("a skippable frame is passed over", async () => {
  const stored = Buffer.concat([Buffer.from("532a4d1800001000", "hex"), Buffer.alloc(1 << 20), frames[1][0]]);
  expect(digest(new KernelCodec("zstd").decompress(stored, MAX_BYTES))).toBe(frames[1][1]);
  expect(digest(await streamed(stored, 5000))).toBe(frames[1][1]);
  await expect(streamed(stored.subarray(0, 9000), 5000)).rejects.toThrow("it is cut");
});

test("a frame that needs a dictionary says so", () => {
  expect(() => new KernelCodec("zstd").decompress(Buffer.from("28b52ffd21070109000061", "hex"), 1)).toThrow(
    "dictionary",
  );
});

const READER = `
import base64, hashlib, json, sys
try: from compression import zstd
except ImportError: from backports import zstd
plains = [zstd.decompress(base64.b64decode(line)) for line in sys.stdin]
print(json.dumps([[hashlib.sha1(plain).hexdigest() for plain in plains], sum(len(zstd.compress(plain, 1)) for plain in plains)]))`;

test("libzstd reads what we compress, which is about as small as its own level 1", async () => {
  const plains = frames.map(([stored]) => Buffer.from(new KernelCodec("zstd").decompress(stored, MAX_BYTES)));
  // Each byte is about twice as rare as the one before, which needs longer codes than the format allows.
  const skewed = Buffer.from(
    Array.from({ length: 140_000 }, (_, i) => Math.clz32(Math.imul(i ^ (i >>> 3), 0x9e3779b1) * 7)),
  );
  const counting = Buffer.from(Int32Array.from({ length: 100_000 }, (_, i) => (i % 3 ? i >>> 9 : i * i)).buffer);
  const short = Array.from({ length: 300 }, (_, length) => plains[length % plains.length].subarray(0, length));
  plains.push(skewed, counting, Buffer.alloc(300_000), Buffer.concat(plains.slice(0, 80)), ...short);
  const ours = plains.map((plain) => compress(plain));
  const input = ours.map((stored) => `${Buffer.from(stored).toString("base64")}\n`).join("");
  const [digests, theirBytes] = JSON.parse(await runPython(["-c", READER], { input: Buffer.from(input) }));
  expect(digests).toEqual(plains.map(digest));
  expect(ours.reduce((bytes, stored) => bytes + stored.length, 0)).toBeLessThan(1.1 * theirBytes);
});

test("libzstd reads what we compress as 64-bit numbers, whatever they are and wherever they begin", async () => {
  const noise = (row) => BigInt(Math.imul(Math.imul(row, 0x9e3779b1) ^ (row >>> 2), 0x85ebca6b + 2 * row) >>> 0);
  const shapes = [
    (row) => BigInt(row),
    (row) => noise(row) >> 14n,
    (row) => -noise(row),
    (row) => 1_700_000_000_000_000n + BigInt(row) * 2_500_000n + (noise(row) >> 12n),
    (row) => (row % 9 === 0 ? noise(row) << 31n : noise(row) >> 20n),
    (row) => (row % 5000 < 900 ? noise(row) * noise(row + 1) : noise(row) >> 8n),
    (row) => ((row >> 14) % 2 ? BigInt((row % 100) >> 2) << 40n : noise(row) << 8n),
  ];
  const cases = frames.slice(0, 60).map(([stored], seed) => {
    const plain = Buffer.from(new KernelCodec("zstd").decompress(stored, MAX_BYTES));
    return [plain, Math.min(seed, plain.length)];
  });
  for (const shape of shapes) {
    const words = Buffer.from(BigInt64Array.from({ length: 150_000 }, (_, row) => shape(row)).buffer);
    for (const [before, bytes] of [
      [0, 256],
      [0, 5000],
      [3, 40_000],
      [9, 264],
      [140_001, words.length],
      [1_050_003, 9000],
    ]) {
      cases.push([Buffer.concat([Buffer.alloc(before, "levels"), words.subarray(0, bytes)]), before]);
    }
  }
  const ours = cases.map(([plain, wordsAt]) => compress(plain, wordsAt));
  const input = ours.map((stored) => `${Buffer.from(stored).toString("base64")}\n`).join("");
  const [digests, theirBytes] = JSON.parse(await runPython(["-c", READER], { input: Buffer.from(input) }));
  expect(digests).toEqual(cases.map(([plain]) => digest(plain)));
  expect(ours.map((stored) => digest(new KernelCodec("zstd").decompress(stored, MAX_BYTES)))).toEqual(digests);
  expect(ours.reduce((bytes, stored) => bytes + stored.length, 0)).toBeLessThan(1.1 * theirBytes);
});
