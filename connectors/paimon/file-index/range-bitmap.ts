// The range-bitmap index: the sorted distinct values of a column, and for each bit of their ranks a bitmap of rows.
import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { compareValues } from "../../../shared/predicate/order.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";
import { type Cursor, type IndexBytes, UnusableIndex } from "./index-bytes.ts";
import { equalityOf, type KeyType, type Question } from "./keys.ts";
import type { RowSet, RowSets } from "./row-sets.ts";

const HEAD_BYTES = 64;
/** Each range of ranks takes a pass over all bitmaps. With more of them, reading the column is faster. */
const MAX_RANGES = 16;

/** The ranks from the first up to, but without, the second. */
type Ranks = readonly [number, number];

export async function askRangeBitmap(index: IndexBytes, { test, keys }: Question, sets: RowSets): Promise<RowSet> {
  const equality = equalityOf(test, keys);
  const isOrdering = test.kind === "compare" && test.op !== "=" && test.op !== "<>" && keys.isExact;
  if (equality === undefined && !isOrdering && test.kind !== "isNull") return true;
  const [head, body] = await readSection(index, (cursor) => {
    if (cursor.int() !== sets.rowCount) throw new UnusableIndex();
    const count = cursor.int();
    return { count, bounds: cursor.repeat(count > 0 ? 2 : 0, () => keys.read(cursor)), dictionaryBytes: cursor.int() };
  });
  const { count, dictionaryBytes } = head;
  if (count <= 0) return test.kind === "isNull" && !test.negated;
  const dictionary = new RankDictionary(body.part(0, dictionaryBytes), keys, count, head.bounds);
  const rowsOf = (ranges: readonly Ranks[]): Promise<RowSet> =>
    rowsWithRanks(body.part(dictionaryBytes), ranges, count, sets);

  if (test.kind === "isNull") return test.negated || sets.without(true, await rowsOf([[0, count]]));
  if (test.kind === "compare" && isOrdering) {
    const edge = await dictionary.rankOf(test.value, test.op === "<=" || test.op === ">");
    // Where all values pass, only nulls could be skipped.
    const [start, end] = test.op.startsWith("<") ? [0, edge] : [edge, count];
    return end - start === count || rowsOf([[start, end]]);
  }
  const held: Ranks[] = [];
  for (const key of equality?.keys ?? []) {
    const [start, end] = [await dictionary.rankOf(key, false), await dictionary.rankOf(key, true)];
    if (start < end) held.push([start, end]);
  }
  if (held.length > MAX_RANGES) return true;
  if (!equality?.negated) return rowsOf(held);
  const edges = [0, ...held.flat(), count];
  return rowsOf(Array.from({ length: held.length + 1 }, (_, gap) => [edges[2 * gap], edges[2 * gap + 1]]));
}

/** Every section begins with the length of its head, and that with a version. */
function readSection<Head>(section: IndexBytes, read: (cursor: Cursor) => Head): Promise<[Head, IndexBytes]> {
  return section.parse(HEAD_BYTES, (cursor) => {
    const end = cursor.int() + 4;
    cursor.expectVersion(1);
    const head = read(cursor);
    cursor.bytes(end - cursor.at);
    return head;
  });
}

/** Some neighbouring values. Its head holds the first, and `others` the rest. */
interface Chunk {
  readonly first: Scalar;
  readonly rank: number;
  readonly otherCount: number;
  readonly others: IndexBytes;
  otherKeys?: Scalar[];
}

class RankDictionary {
  private chunks: Chunk[] | undefined;

  constructor(
    private readonly bytes: IndexBytes,
    private readonly keys: KeyType,
    private readonly count: number,
    private readonly bounds: readonly Scalar[],
  ) {}

  /** How many values lie below `key`, and with `withEqual` also at it. */
  async rankOf(key: Scalar, withEqual: boolean): Promise<number> {
    const counts = (value: Scalar): boolean => compareValues(value, key) < Number(withEqual);
    if (!counts(this.bounds[0])) return 0;
    if (counts(this.bounds[1])) return this.count;
    this.chunks ??= await this.readChunks();
    const { chunks } = this;
    const chunk = chunks[firstFailing(0, chunks.length, (i) => counts(chunks[i].first)) - 1];
    if (chunk === undefined) throw new UnusableIndex();
    const { others, otherCount } = chunk;
    chunk.otherKeys ??= (await others.parse(others.length, (it) => it.repeat(otherCount, () => this.keys.read(it))))[0];
    const { otherKeys } = chunk;
    return chunk.rank + 1 + firstFailing(0, otherCount, (i) => counts(otherKeys[i]));
  }

  private async readChunks(): Promise<Chunk[]> {
    const [[count, offsetsBytes, headsBytes], body] = await readSection(this.bytes, (it) =>
      it.repeat(3, () => it.int()),
    );
    const values = body.part(offsetsBytes + headsBytes);
    const [chunks] = await body.part(offsetsBytes, headsBytes).parse(headsBytes, (cursor) =>
      cursor.repeat(count, (): Chunk => {
        cursor.expectVersion(1);
        const first = this.keys.read(cursor);
        const [rank, offset, otherCount, ...lengths] = cursor.repeat(5, () => cursor.int());
        // Strings come after a table of their offsets.
        const others = this.keys.isBytes
          ? values.part(offset + lengths[0], lengths[1])
          : values.part(offset, lengths[0]);
        return { first, rank, otherCount, others };
      }),
    );
    return chunks;
  }
}

async function rowsWithRanks(
  section: IndexBytes,
  all: readonly Ranks[],
  count: number,
  sets: RowSets,
): Promise<RowSet> {
  const ranges = all.filter(([start, end]) => start < end);
  if (ranges.length === 0) return false;
  const [{ presentBytes, places }, body] = await readSection(section, (cursor) => {
    const [bitCount, presentBytes] = [cursor.byte(), cursor.int(), cursor.int()];
    return { presentBytes, places: cursor.repeat(bitCount, () => [cursor.int(), cursor.int()]) };
  });
  if (count > 2 ** places.length) throw new UnusableIndex();
  const needsBits = ranges.some(([start, end]) => end - start < count);
  await body.read(needsBits ? body.length : Math.min(presentBytes, body.length));
  const present = await sets.read(body.part(0, presentBytes));
  const bits: RowSet[] = [];
  for (const [offset, length] of needsBits ? places : [])
    bits.push(await sets.read(body.part(presentBytes + offset, length)));
  // From the lowest bit up, `rows` holds those whose bits so far make a number of at least those of `rank`.
  const atLeast = (rank: number): RowSet =>
    rank < count &&
    bits.reduce<RowSet>((rows, set, bit) => ((rank >>> bit) & 1 ? sets.and(rows, set) : sets.or([rows, set])), present);
  const found: RowSet[] = [];
  for (const [start, end] of ranges) found.push(await sets.without(atLeast(start), atLeast(end)));
  return sets.or(found);
}
