// A data file's index lies in its manifest entry if it is small, and else in a file of its own.
// https://paimon.apache.org/docs/master/concepts/spec/fileindex/
import type { RowSpan } from "../../../formats/row-spans.ts";
import type { ColumnTest, Predicate } from "../../../shared/predicate/predicate.ts";
import type { InputFile } from "../../../shared/storage/storage.ts";
import { keyFields } from "../model/schema.ts";
import { type BranchSpec, schemaOf } from "../model/spec.ts";
import { storedChoice } from "../model/stored-options.ts";
import { isSameAtomicType } from "../model/types.ts";
import type { UnitFile } from "../model/unit.ts";
import { askBitmap } from "./bitmap.ts";
import { askBloomFilter } from "./bloom-filter.ts";
import { type Cursor, IndexBytes, UnusableIndex } from "./index-bytes.ts";
import { keyTypeOf, type Question } from "./keys.ts";
import { askRangeBitmap } from "./range-bitmap.ts";
import { type RowSet, RowSets } from "./row-sets.ts";

const MAGIC = 1_493_475_289_347_502n;
const HEAD_BYTES = 128;
/** Bitmaps count rows in signed 32-bit numbers. */
const MAX_ROWS = 2 ** 31 - 1;

/** The cheapest first. */
const KINDS: Record<string, (index: IndexBytes, question: Question, sets: RowSets) => Promise<RowSet>> = {
  "bloom-filter": askBloomFilter,
  bitmap: askBitmap,
  "range-bitmap": askRangeBitmap,
};

type IndexedFile = Pick<UnitFile, "uri" | "schemaId" | "rowCount">;

export function readsFileIndexes({ options }: BranchSpec): boolean {
  return storedChoice(options, "file-index.read.enabled", "true") !== "false";
}

/**
 * The rows of a data file that might match, by its index. Undefined if the index cannot be used, which costs only time.
 * In a table with a primary key, the file must hold no retraction, since an index may lack the keys of those.
 */
export async function rowsByIndex(
  branch: BranchSpec,
  file: IndexedFile,
  index: InputFile,
  predicate: Predicate,
): Promise<RowSpan[] | undefined> {
  if (file.rowCount > MAX_ROWS) return undefined;
  const sets = new RowSets(file.rowCount);
  try {
    const bytes = new IndexBytes(index);
    const [listed] = await bytes.parse(HEAD_BYTES, readHead);
    const parts = new Map([...listed].map(([name, { start, length }]) => [name, bytes.part(start, length)]));
    const ask = async (test: ColumnTest): Promise<RowSet> => {
      const asked = questionOf(branch, file, test);
      let rows: RowSet = true;
      for (const [kind, askIndex] of Object.entries(KINDS)) {
        const part = asked && parts.get(`${kind} ${asked.name}`);
        if (part && rows === true) rows = await askIndex(part, asked, sets);
      }
      return rows;
    };
    return sets.spansOf(await evaluate(predicate, ask, sets));
  } catch (thrown) {
    if (thrown instanceof UnusableIndex) return undefined;
    throw thrown;
  } finally {
    sets.free();
  }
}

/** Where each index lies, by its kind and its column's name. */
function readHead(cursor: Cursor): Map<string, { start: number; length: number }> {
  if (cursor.bytes(8).readBigInt64BE() !== MAGIC || cursor.int() !== 1) throw new UnusableIndex();
  cursor.int(); // The length of the head.
  const text = (): string => cursor.bytes(cursor.bytes(2).readUInt16BE()).toString();
  const indexes = cursor.list(() => {
    const column = text();
    return cursor.list(() => [`${text()} ${column}`, { start: cursor.int(), length: cursor.int() }] as const);
  });
  // The index of a map's key that no row has starts at -1.
  return new Map(indexes.flat().filter(([, { start }]) => start >= 0));
}

async function evaluate(
  predicate: Predicate,
  ask: (test: ColumnTest) => Promise<RowSet>,
  sets: RowSets,
): Promise<RowSet> {
  if (predicate.kind === "constant") return predicate.value;
  if (!("operands" in predicate)) return predicate.kind === "compareColumns" || ask(predicate);
  const isAnd = predicate.kind === "and";
  let rows: RowSet = isAnd;
  for (const operand of predicate.operands) {
    const ofOperand = await evaluate(operand, ask, sets);
    rows = isAnd ? sets.and(rows, ofOperand) : sets.or([rows, ofOperand]);
    if (rows === !isAnd) break;
  }
  return rows;
}

/** With the column's name in the file's schema. Undefined if the column has been added or given another type since. */
function questionOf(
  branch: BranchSpec,
  file: IndexedFile,
  test: ColumnTest,
): (Question & { name: string }) | undefined {
  const { schema, options } = branch;
  const [name, ...nested] = test.column.path;
  const wanted = nested.length === 0 ? schema.fields.find((field) => field.name === name) : undefined;
  const written = schemaOf(branch, file).fields.find(({ id }) => id === wanted?.id);
  if (!wanted || !written || !isSameAtomicType(written.type, wanted.type)) return undefined;
  // A partition's value comes from the manifest. An index has the copy of a key that lies among the values, which an
  // engine that combines versions may have left null.
  const keepsRows = ["deduplicate", "first-row"].includes(storedChoice(options, "merge-engine", "deduplicate"));
  if (schema.partitionKeys.includes(name) || (!keepsRows && keyFields(schema).includes(wanted))) return undefined;
  const keys = keyTypeOf(written.type, file.uri.endsWith(".orc"));
  return keys && { test, keys, name: written.name };
}
