// Roaring's portable format: https://github.com/RoaringBitmap/RoaringFormatSpec
import { BitmapInput, littleEndian } from "./bytes.ts";
import { type Container, encodeContainer, formWithoutRuns, readContainer, unite } from "./container.ts";

const COOKIE = { plain: 12_346, withRuns: 12_347 };
/** A bitmap with runs and fewer containers than this stores no offsets. */
const FEWEST_WITH_OFFSETS = 4;

/** Throws a RangeError if either is no such bitmap. */
export function union32(kept: Uint8Array, added: Uint8Array): Uint8Array {
  const containers = parse(kept);
  unite(containers, parse(added));
  return serialize(containers);
}

function parse(bytes: Uint8Array): Map<number, Container> {
  const input = new BitmapInput(bytes);
  const [cookie, rest] = [input.unsigned(2), input.unsigned(2)];
  const hasRuns = cookie === COOKIE.withRuns;
  if (!hasRuns && (cookie !== COOKIE.plain || rest !== 0)) throw new RangeError("Its first bytes are unknown.");
  const count = hasRuns ? rest + 1 : input.unsigned(4);
  const runFlags = input.take(hasRuns ? Math.ceil(count / 8) : 0);
  const header = new BitmapInput(input.take(4 * count));
  if (!hasRuns || count >= FEWEST_WITH_OFFSETS) input.take(4 * count);
  const containers = new Map<number, Container>();
  for (let i = 0; i < count; i++) {
    const [key, cardinality] = [header.unsigned(2), header.unsigned(2) + 1];
    const isRuns = hasRuns && runFlags[i >>> 3] & (1 << (i & 7));
    containers.set(key, readContainer(input, isRuns ? "runs" : formWithoutRuns(cardinality), cardinality));
  }
  return containers;
}

function serialize(containers: ReadonlyMap<number, Container>): Uint8Array {
  const parts = [...containers].sort(([a], [b]) => a - b).map(([key, it]) => ({ key, ...encodeContainer(it) }));
  const runFlags = Buffer.alloc(Math.ceil(parts.length / 8));
  for (const [i, { form }] of parts.entries()) if (form === "runs") runFlags[i >>> 3] |= 1 << (i & 7);
  const hasRuns = runFlags.some((flags) => flags !== 0);
  const head = Buffer.concat([
    ...(hasRuns
      ? [littleEndian(2, [COOKIE.withRuns, parts.length - 1]), runFlags]
      : [littleEndian(4, [COOKIE.plain, parts.length])]),
    littleEndian(
      2,
      parts.flatMap(({ key, cardinality }) => [key, cardinality - 1]),
    ),
  ]);
  const offsets: number[] = [];
  if (!hasRuns || parts.length >= FEWEST_WITH_OFFSETS) {
    let offset = head.length + 4 * parts.length;
    for (const { bytes } of parts) {
      offsets.push(offset);
      offset += bytes.length;
    }
  }
  return Buffer.concat([head, littleEndian(4, offsets), ...parts.map(({ bytes }) => bytes)]);
}
