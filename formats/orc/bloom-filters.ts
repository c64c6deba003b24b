import type { Scalar } from "../../shared/columns/values/scalar.ts";
import { lookupsOf, storedForms, withoutAbsent } from "../../shared/predicate/lookups.ts";
import type { ColumnTest, Predicate } from "../../shared/predicate/predicate.ts";
import { cached } from "../../shared/runtime/cached.ts";
import { bitsOfFloat, bloomBits, orcMurmur3, wangHash } from "../bloom-hashes.ts";
import { damaged } from "../file-fault.ts";
import type { Message } from "./protobuf.ts";
import type { OrcColumn } from "./schema.ts";
import type { StripePruner } from "./statistics.ts";
import { readRowIndex, type StripeLayout } from "./stripe-layout.ts";
import type { Tail } from "./tail.ts";

const BLOOM_FILTER = { hashCount: 1, bits: 3 };
const MAX_HASH_COUNT = 1024;
/** The C++ writer hashed integers in another way before 1.6.12 and 1.7.1 (ORC-1024), and before 1.6.11 gave no version. */
const MISHASHING_CPP = /^($|1\.6\.(\d|1[01])(\D|$)|1\.7\.0(\D|$))/;
/** From 1582-10-15 on, the calendars agree. */
const FIRST_GREGORIAN_DAY = -141_427n;

/** Asks the Bloom filters of one file's stripes for the values that a predicate looks for. */
export class BloomFilters {
  private readonly columns = new Map<ColumnTest, OrcColumn>();
  /** For each value of a lookup, the hashes that it may be stored under; undefined where they are not known. */
  private readonly hashes = new Map<ColumnTest, (bigint[] | undefined)[]>();

  constructor(
    private readonly tail: Tail,
    pruner: StripePruner,
    private readonly predicate: Predicate,
  ) {
    const isTrusted = tail.writer === "java" || (tail.writer === "c++" && !MISHASHING_CPP.test(tail.softwareVersion));
    for (const { test, column: ref, values } of isTrusted ? lookupsOf(predicate) : []) {
      const column = pruner.leafAt(ref);
      const isHashed = column !== undefined && values.some((value) => hashesOf(value, column, tail) !== undefined);
      if (isHashed) this.columns.set(test, column);
    }
  }

  /** Gives, for a group of the stripe's rows, the predicate without the values that the group does not hold. */
  async narrowerFor(layout: StripeLayout): Promise<(group: number) => Predicate> {
    const ids = new Set([...this.columns.values()].map(({ id }) => id));
    const filters = await readRowIndex(this.tail, layout, [...ids], "bloomFilter");
    if (filters.size === 0) return () => this.predicate;
    return (group) => {
      const ofGroup = new Map([...filters].map(([id, filterOf]) => [id, filterOf(group)]));
      return withoutAbsent(this.predicate, ({ test, values }, valueIndex) => {
        const column = this.columns.get(test);
        const filter = column && ofGroup.get(column.id);
        if (filter === undefined) return true;
        const hashes = cached(this.hashes, test, () =>
          values.map((value) => hashesOf(value, column as OrcColumn, this.tail)),
        );
        return hashes[valueIndex]?.some((hash) => mightHold(filter, hash)) ?? true;
      });
    };
  }
}

function mightHold(filter: Message, hash: bigint): boolean {
  const [hashCount, bits] = [filter.number(BLOOM_FILTER.hashCount), filter.bytes(BLOOM_FILTER.bits)];
  if (!hashCount || !bits?.length) return true;
  if (hashCount > MAX_HASH_COUNT || bits.length % 8 !== 0) throw damaged("a Bloom filter is malformed");
  return bloomBits(hash, hashCount, bits.length * 8).every((bit) => (bits[bit >>> 3] >>> (bit & 7)) & 1);
}

/** Writers differ in what they hash of decimals, timestamps and padded strings, so those have no known hashes. */
function hashesOf(value: Scalar, { kind, type }: OrcColumn, { writer }: Tail): bigint[] | undefined {
  // The C++ writer hashes a byte after it has overwritten it, and a float before it has rounded it.
  if (writer === "c++" && (kind === "byte" || kind === "float")) return undefined;
  if (value instanceof Uint8Array)
    return ["string", "varchar", "binary"].includes(kind) ? [orcMurmur3(value)] : undefined;
  if (typeof value === "number") return storedForms(value)?.map((form) => wangHash(bitsOfFloat(form as number, 64)));
  if (typeof value !== "bigint") return undefined;
  return type.kind === "int" || (kind === "date" && value >= FIRST_GREGORIAN_DAY) ? [wangHash(value)] : undefined;
}
