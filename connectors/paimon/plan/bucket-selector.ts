import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import type { ManifestEntry } from "../metadata/manifests.ts";
import { encodeRow } from "../model/binary-row-writer.ts";
import { murmur3 } from "../model/murmur.ts";
import { fieldsNamed, keyFields } from "../model/schema.ts";
import { type BranchSpec, schemaOf } from "../model/spec.ts";
import { storedChoice } from "../model/stored-options.ts";
import { isSameAtomicType, type PaimonField } from "../model/types.ts";

/** With more keys than this, nearly every bucket is wanted anyway. */
const MAX_KEYS = 1000;

/** Finds the fixed buckets that can hold a match, where a predicate names every column of the bucket key. */
export class BucketSelector {
  private readonly fields: readonly PaimonField[];
  /** For each wanted key, its bucket among so many. Undefined when any bucket may match. */
  private readonly choosers?: ((totalBuckets: number) => number)[];
  private readonly wanted = new Map<number, Set<number>>();
  private readonly hashesAlike = new Map<number, boolean>();

  constructor(
    private readonly branch: BranchSpec,
    predicate: Predicate,
  ) {
    const names = branch.options["bucket-key"]?.trim() ? branch.options["bucket-key"].split(",") : undefined;
    this.fields = names === undefined ? keyFields(branch.schema) : fieldsNamed(branch.schema, names);
    const known = this.fields.length > 0 && this.fields.length === (names ?? this.fields).length;
    const keys =
      known && storedChoice(branch.options, "bucket", "-1") !== "-1" ? keysOf(predicate, this.fields) : undefined;
    const types = this.fields.map(({ type }) => type);
    const hash = storedChoice(branch.options, "bucket-function.type", "default");
    if (hash === "default") {
      const hashes = keys?.map((key) => murmur3(new Int32Array(Uint8Array.from(encodeRow(key, types)).buffer, 4)));
      this.choosers = hashes?.map((code) => (total) => Math.abs(code % total));
    } else if (hash === "mod") {
      this.choosers = keys?.map(
        ([key]) =>
          (total) =>
            (Number((key as bigint) % BigInt(total)) + total) % total,
      );
    }
  }

  mightHold({ bucket, totalBuckets, file }: ManifestEntry): boolean {
    const { choosers } = this;
    if (choosers === undefined || bucket < 0 || totalBuckets <= 0) return true;
    // A key that was written as another type had other bytes, and so another hash.
    const alike = cached(this.hashesAlike, file.schemaId, () => {
      const stored = schemaOf(this.branch, file).fields;
      return this.fields.every((key) =>
        stored.some(({ id, type }) => id === key.id && isSameAtomicType(type, key.type)),
      );
    });
    const wanted = cached(this.wanted, totalBuckets, () => new Set(choosers.map((choose) => choose(totalBuckets))));
    return !alike || wanted.has(bucket);
  }
}

function keysOf(predicate: Predicate, fields: readonly PaimonField[]): Scalar[][] | undefined {
  let keys: Scalar[][] = [[]];
  for (const { name, type } of fields) {
    // Zero and minus zero are equal, with different bytes.
    const values = type.root === "FLOAT" || type.root === "DOUBLE" ? undefined : valuesOf(predicate, name);
    if (values === undefined || keys.length * values.length > MAX_KEYS) return undefined;
    keys = keys.flatMap((key) => values.map((value) => [...key, value]));
  }
  return keys;
}

/** Values among which the column must be for a row to match; undefined when it may be anything. */
function valuesOf(predicate: Predicate, name: string): readonly Scalar[] | undefined {
  if ("operands" in predicate) {
    const lists = predicate.operands.map((operand) => valuesOf(operand, name)).filter((list) => list !== undefined);
    if (predicate.kind === "and") return lists.sort((a, b) => a.length - b.length)[0];
    return lists.length === predicate.operands.length ? lists.flat() : undefined;
  }
  if (!("column" in predicate) || predicate.column.path.length > 1 || predicate.column.path[0] !== name)
    return undefined;
  if (predicate.kind === "compare" && predicate.op === "=") return [predicate.value];
  return predicate.kind === "in" && !predicate.negated ? predicate.values : undefined;
}
