// https://github.com/apache/parquet-format/blob/master/BloomFilter.md
import { dataViewOf } from "../../../shared/columns/column.ts";
import { sameType } from "../../../shared/columns/types.ts";
import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { type Lookup, lookupsOf, storedForms, withoutAbsent } from "../../../shared/predicate/lookups.ts";
import type { ColumnTest, Predicate } from "../../../shared/predicate/predicate.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import { bitsOfFloat, xxHash64 } from "../../bloom-hashes.ts";
import type { ByteRange } from "../../format.ts";
import { fetchTogether, withBytesInMemory } from "../../preload.ts";
import type { Footer, RowGroup } from "../footer.ts";
import { Physical } from "../leaf-type.ts";
import { BLOOM_FILTER_HEADER } from "../metadata.ts";
import type { Leaf } from "../schema.ts";
import { leafAt } from "../statistics.ts";
import { decodeThrift, natural } from "../thrift.ts";

const BLOCK_BYTES = 32;
const SALTS = [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];
const HEADER_BYTES = 64;
/** A remote filter up to this size is fetched with its header, which saves a round trip. */
const SMALL_FILTER_BYTES = 64 * 1024;

/** For each value of a lookup, the hashes that it may be stored under; undefined where they are not known. */
type Hashes = readonly (readonly bigint[] | undefined)[];

/** Asks the Bloom filters of one file's row groups for the values that a predicate looks for. */
export class BloomFilters {
  private readonly lookups: readonly Lookup[];
  private readonly hashes = new Map<Lookup, Hashes>();

  constructor(
    private readonly footer: Footer,
    private readonly predicate: Predicate,
  ) {
    this.lookups = lookupsOf(predicate);
  }

  /** The predicate without the values that the row group does not hold. */
  async narrow(group: RowGroup): Promise<Predicate> {
    const answers = new Map<ColumnTest, boolean[] | undefined>();
    for (const lookup of this.lookups) answers.set(lookup.test, await this.mightHold(group, lookup));
    return withoutAbsent(this.predicate, ({ test }, valueIndex) => answers.get(test)?.[valueIndex] ?? true);
  }

  private async mightHold(group: RowGroup, lookup: Lookup): Promise<boolean[] | undefined> {
    const { footer } = this;
    const leaf = leafAt(footer.schema.columns, lookup.column.path);
    if (leaf === undefined || leaf.unknown !== undefined || !sameType(leaf.type, lookup.column.type)) return undefined;
    const { metaData, cryptoMetadata } = group.columns.at(leaf.index);
    // Some writers give 0 as the offset of what is absent.
    if (!metaData?.bloomFilterOffset || cryptoMetadata) return undefined;
    const hashes = cached(this.hashes, lookup, () => lookup.values.map((value) => hashesOf(value, leaf)));
    if (hashes.every((forms) => forms === undefined)) return undefined;
    const holds = await readBlocks(footer, natural(metaData.bloomFilterOffset), metaData.bloomFilterLength, hashes);
    return holds && hashes.map((forms) => forms?.some(holds) ?? true);
  }
}

/** Reads only the blocks that `hashes` fall into. Undefined for a kind of filter that is not known. */
async function readBlocks(
  { file, dataEnd }: Footer,
  start: number,
  length: number | undefined,
  hashes: Hashes,
): Promise<((hash: bigint) => boolean) | undefined> {
  if (start >= dataEnd) throw malformed();
  const isFetchedWhole = file.remote && length !== undefined && length <= SMALL_FILTER_BYTES;
  const bytes = await file.read(start, Math.min(Math.max(isFetchedWhole ? length : 0, HEADER_BYTES), dataEnd - start));
  const header = decodeThrift(BLOOM_FILTER_HEADER, bytes);
  if (!header?.value.algorithm?.block || !header.value.hash?.xxHash || !header.value.compression?.none)
    return undefined;
  const [firstBlock, size] = [start + header.length, natural(header.value.numBytes)];
  if (size === 0 || size % BLOCK_BYTES !== 0 || firstBlock + size > dataEnd) throw malformed();

  const blockOf = (hash: bigint): number =>
    firstBlock + Number(((hash >> 32n) * BigInt(size / BLOCK_BYTES)) >> 32n) * BLOCK_BYTES;
  const starts = new Set(hashes.flatMap((forms) => forms?.map(blockOf) ?? []));
  const ranges = [...starts].map((block): ByteRange => ({ start: block, end: block + BLOCK_BYTES }));
  const fetched = await fetchTogether(withBytesInMemory(file, [{ start, bytes }]), ranges);
  const blocks = new Map(fetched.map((block) => [block.start, dataViewOf(block.bytes)]));
  return (hash) => {
    const [block, key] = [blocks.get(blockOf(hash)) as DataView, Number(BigInt.asIntN(32, hash))];
    return SALTS.every((salt, word) => (block.getUint32(word * 4, true) >>> (Math.imul(key, salt) >>> 27)) & 1);
  };
}

function hashesOf(value: Scalar, leaf: Leaf): bigint[] | undefined {
  const forms = storedForms(value)?.flatMap((form) => plainForms(form, leaf));
  return forms?.length ? forms.map(xxHash64) : undefined;
}

/** Every way in which the leaf may store a value, without a byte array's length. None if that is not known. */
function plainForms(value: Scalar, { physical, storedWidth, type, rebase, storesMillis }: Leaf): Uint8Array[] {
  if (value instanceof Uint8Array) return [value];
  if (typeof value === "number") {
    if (physical !== Physical.FLOAT && physical !== Physical.DOUBLE) return [];
    return [littleEndian(bitsOfFloat(value, physical === Physical.FLOAT ? 32 : 64), storedWidth)];
  }
  if (typeof value !== "bigint" || rebase !== undefined) return [];
  if (physical === Physical.FIXED_LEN_BYTE_ARRAY && type.kind === "decimal") {
    return [littleEndian(value, storedWidth).reverse()];
  }
  if (physical !== Physical.INT32 && physical !== Physical.INT64) return [];
  const stored = storesMillis ? value * 1000n : value;
  // Some writers extend the sign of an unsigned value too.
  const forms = type.kind === "int" && !type.signed ? [stored, BigInt.asIntN(type.bits, stored)] : [stored];
  return forms.map((form) => littleEndian(form, storedWidth));
}

function littleEndian(value: bigint, width: number): Uint8Array {
  return Uint8Array.from({ length: width }, (_, byte) => Number((value >> BigInt(byte * 8)) & 0xffn));
}

function malformed(): Error {
  return new Error("a Bloom filter is malformed");
}
