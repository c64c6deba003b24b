import { bitsOfFloat, bloomBits, wangHash, xxHash64 } from "../../../formats/bloom-hashes.ts";
import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { lookupOf, storedForms } from "../../../shared/predicate/lookups.ts";
import type { ColumnTest } from "../../../shared/predicate/predicate.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import { type IndexBytes, UnusableIndex } from "./index-bytes.ts";
import type { KeyType, Question } from "./keys.ts";

const MAX_HASH_COUNT = 1024;
/** About what a read costs besides its bytes. Of a filter that is larger, only the bytes that are tested are read. */
const LOCAL_READ_BYTES = 1024;
const REMOTE_READ_BYTES = 256 * 1024;

/** A test's hashes serve all files. Undefined where they are not known. */
const hashesOfTests = new WeakMap<ColumnTest, { hashes?: bigint[] }>();

/** Whether any row might pass. The index is the number of hashes, and then the bits. */
export async function askBloomFilter(index: IndexBytes, question: Question): Promise<boolean> {
  const { hashes } = cached(hashesOfTests, question.test, () => ({ hashes: hashesOf(question) }));
  if (hashes === undefined) return true;
  const readsWhole = index.length <= hashes.length * (index.isRemote ? REMOTE_READ_BYTES : LOCAL_READ_BYTES);
  const [hashCount, bits] = await index.parse(readsWhole ? index.length : 4, (cursor) => cursor.int());
  if (hashCount < 1 || hashCount > MAX_HASH_COUNT || bits.length === 0) throw new UnusableIndex();
  const isSet = async (bit: number): Promise<boolean> =>
    ((await bits.part(bit >>> 3, 1).read())[0] & (1 << (bit & 7))) > 0;
  for (const hash of hashes) {
    const tested = bloomBits(hash, hashCount, bits.length * 8);
    while (tested.length > 0 && (await isSet(tested[0]))) tested.shift();
    if (tested.length === 0) return true;
  }
  return false;
}

function hashesOf({ test, keys }: Question): bigint[] | undefined {
  const forms = lookupOf(test)?.values.map((value) => storedForms(keys.keyOf(value)));
  if (keys.root === "BOOLEAN" || keys.root === "DECIMAL" || !forms?.every((form) => form !== undefined))
    return undefined;
  return forms.flat().map((key) => hashOf(key, keys));
}

function hashOf(key: Scalar, { root }: KeyType): bigint {
  if (key instanceof Uint8Array) return xxHash64(key);
  return wangHash(typeof key === "number" ? bitsOfFloat(key, root === "FLOAT" ? 32 : 64) : (key as bigint));
}
