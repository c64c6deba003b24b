// The bitmap index: the distinct values of a column, each with a bitmap of its rows.
import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { compareValues } from "../../../shared/predicate/order.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";
import { type Cursor, type IndexBytes, UnusableIndex } from "./index-bytes.ts";
import { equalityOf, type KeyType, type Question } from "./keys.ts";
import type { RowSet, RowSets } from "./row-sets.ts";

const HEAD_BYTES = 1024;

/** Where a bitmap lies among the others. A negative offset stands for the one row `-1 - offset`. */
interface Place {
  readonly offset: number;
  readonly length: number;
}

interface Entry extends Place {
  readonly key: Scalar;
}

interface Directory {
  readonly nulls?: Place;
  readonly bitmaps: IndexBytes;
  /** The entries of some rising keys, perhaps among others. */
  entriesNear(keys: readonly Scalar[]): Promise<Entry[]>;
}

export async function askBitmap(index: IndexBytes, { test, keys }: Question, sets: RowSets): Promise<RowSet> {
  const equality = equalityOf(test, keys);
  if (equality === undefined && test.kind !== "isNull") return true;
  const [version, rest] = await index.parse(HEAD_BYTES, (cursor) => cursor.byte());
  // Before Paimon 1.1, which brought version 2, the writer kept strings in buffers that were then reused.
  if (version !== 2 && (version !== 1 || keys.isBytes)) return true;
  const { nulls, bitmaps, entriesNear } = await (version === 1 ? readWhole : readInBlocks)(rest, keys, sets.rowCount);
  const rowsAt = async ({ offset, length }: Place): Promise<RowSet> =>
    offset < 0 ? sets.range(-1 - offset, -offset) : sets.read(bitmaps.part(offset, length));

  const wanted = equality?.keys ?? [];
  const isWanted = ({ key }: Entry): boolean => {
    const at = firstFailing(0, wanted.length, (i) => compareValues(wanted[i], key) < 0);
    return at < wanted.length && compareValues(wanted[at], key) === 0;
  };
  const places: Place[] = (await entriesNear(wanted)).filter(isWanted);
  const negated = test.kind === "isNull" ? test.negated : equality?.negated;
  if (nulls !== undefined && (negated || test.kind === "isNull")) places.push(nulls);
  const found: RowSet[] = [];
  for (const place of places) found.push(await rowsAt(place));
  return negated ? sets.without(true, sets.or(found)) : sets.or(found);
}

/** Gives the number of distinct values, and whether there are nulls. */
function readCounts(cursor: Cursor, rowCount: number): [number, boolean] {
  if (cursor.int() !== rowCount) throw new UnusableIndex();
  return [cursor.int(), cursor.byte() !== 0];
}

/** Version 1 lists all values with their offsets. Each bitmap ends where the next begins. */
async function readWhole(index: IndexBytes, keys: KeyType, rowCount: number): Promise<Directory> {
  const [{ nullsOffset, listed }, bitmaps] = await index.parse(HEAD_BYTES, (cursor) => {
    const [count, hasNulls] = readCounts(cursor, rowCount);
    const nullsOffset = hasNulls ? cursor.int() : undefined;
    return { nullsOffset, listed: cursor.repeat(count, () => ({ key: keys.read(cursor), offset: cursor.int() })) };
  });
  const ends = [...listed.map(({ offset }) => offset), bitmaps.length].sort((a, b) => a - b);
  const placeOf = (offset: number): Place => {
    const end = ends[firstFailing(0, ends.length, (i) => ends[i] <= offset)] ?? offset;
    return { offset, length: end - offset };
  };
  const entriesNear = async (): Promise<Entry[]> => listed.map(({ key, offset }) => ({ key, ...placeOf(offset) }));
  return { nulls: nullsOffset === undefined ? undefined : placeOf(nullsOffset), bitmaps, entriesNear };
}

/** Version 2 sorts the values into blocks, and lists the first value of each. */
async function readInBlocks(index: IndexBytes, keys: KeyType, rowCount: number): Promise<Directory> {
  const [{ nulls, blocks, blocksEnd }, body] = await index.parse(HEAD_BYTES, (cursor) => {
    const [, hasNulls] = readCounts(cursor, rowCount);
    return {
      nulls: hasNulls ? { offset: cursor.int(), length: cursor.int() } : undefined,
      blocks: cursor.list(() => ({ first: keys.read(cursor), offset: cursor.int() })),
      blocksEnd: cursor.int(),
    };
  });
  const entriesNear = async (wanted: readonly Scalar[]): Promise<Entry[]> => {
    const numbers = new Set<number>();
    for (const key of wanted) {
      const end = firstFailing(0, blocks.length, (i) => compareValues(blocks[i].first, key) <= 0);
      // The two zeros are equal, and a block may end between them.
      for (const number of key === 0 ? [end - 2, end - 1] : [end - 1]) if (number >= 0) numbers.add(number);
    }
    const entries: Entry[][] = [];
    for (const number of numbers) {
      const { offset } = blocks[number];
      const block = body.part(offset, (blocks[number + 1]?.offset ?? blocksEnd) - offset);
      const [inBlock] = await block.parse(block.length, (cursor) =>
        cursor.list(() => ({ key: keys.read(cursor), offset: cursor.int(), length: cursor.int() })),
      );
      entries.push(inBlock);
    }
    return entries.flat();
  };
  return { nulls, bitmaps: body.part(blocksEnd), entriesNear };
}
