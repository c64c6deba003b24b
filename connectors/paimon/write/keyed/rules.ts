// Which tables with a primary key trawl writes, and what their options say about buckets.
import { invalidRequest, notSupported } from "../../../../shared/runtime/errors.ts";
import { integerOption } from "../../../../shared/runtime/options.ts";
import { fieldsNamed, keyFields, type TableSchema } from "../../model/schema.ts";
import { listOption, storedChoice } from "../../model/stored-options.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import { createEngine } from "../../read/engines/create-engine.ts";

/** That one unit writes to. Each gets a file, and the unit's receipt must have room for them all. */
export const MAX_BUCKETS = 10_000;
const ENGINES = ["deduplicate", "partial-update", "aggregation"] as const;

const NOT_KEYS = ["ARRAY", "MAP", "ROW", "MULTISET", "VECTOR", "VARIANT", "BLOB", "GEOMETRY", "GEOGRAPHY"];
const LOOKS_UP = "each compaction would have to look up the earlier versions of its keys";
const INDEXED = "its indexes would fall behind";

/** As `REFUSED` in `options.ts`, for tables with a key. */
export const REFUSED_WITH_KEY: Readonly<Record<string, readonly [harmless: string, why: string]>> = {
  "changelog-producer": ["none", "its changelog would lack the loaded rows"],
  "deletion-vectors.enabled": ["false", LOOKS_UP],
  "force-lookup": ["false", LOOKS_UP],
  "bucket-function.type": ["default", "its buckets are chosen by another hash"],
  "rowkind.field": ["", "it takes the kind of a change from one of its columns"],
  "sequence.snapshot-ordering": ["false", "its versions are ordered by snapshot"],
  "primary-key.nullable": ["false", "its keys may be NULL"],
  "pk-clustering-override": ["false", "its files are not sorted by key"],
  ...Object.fromEntries(
    ["vector", "btree", "bitmap", "multivalue", "full-text"].map((kind) => [`pk-${kind}.index.columns`, ["", INDEXED]]),
  ),
};

export function bucketCountOf({ options }: TableSchema): number {
  return integerOption(options, "bucket", -2) ?? -1;
}

export function bucketKeyOf(schema: TableSchema): readonly PaimonField[] {
  const names = listOption(schema.options, "bucket-key");
  return names.length === 0 ? keyFields(schema) : fieldsNamed(schema, names);
}

export function checkKeyedTable(schema: TableSchema, table: string): void {
  const { options, primaryKeys, partitionKeys, fields } = schema;
  const refuse = (what: string, why: string): never => {
    throw notSupported(`${table} has ${what}, which trawl cannot write: ${why}.`);
  };
  const buckets = bucketCountOf(schema);
  if (buckets === -2) refuse("postponed buckets (bucket=-2)", "only Java moves its rows to where readers see them");
  if (buckets < 1) refuse("dynamic buckets (bucket=-1)", "an index says which bucket holds each key");
  const engine = storedChoice(options, "merge-engine", "deduplicate");
  if (!ENGINES.some((name) => name === engine)) refuse(`merge-engine=${engine}`, `it writes ${ENGINES.join(", ")}`);
  const blob = fields.find(({ type }) => type.root === "BLOB");
  if (blob !== undefined) refuse(`a primary key and the BLOB column ${blob.name}`, "BLOBs go into append tables");
  const outside = partitionKeys.find((name) => !primaryKeys.includes(name));
  if (outside !== undefined) {
    throw invalidRequest(`The partition column ${outside} must be a part of the primary key. Add it to primary-key.`);
  }
  if (keyFields(schema).length === 0)
    throw invalidRequest("The primary key needs a column that is not in partition-by.");
  for (const { name, type } of keyFields(schema)) {
    if (NOT_KEYS.includes(type.root)) throw invalidRequest(`${name} is ${type.root}, which a primary key cannot be.`);
  }
  const stray = bucketKeyOf(schema).find((field) => !keyFields(schema).includes(field));
  if (stray !== undefined) {
    throw invalidRequest(`bucket-key names ${stray.name}, but takes only key columns that are not in partition-by.`);
  }
  // A load would leave versions that trawl can neither compact nor read.
  const sketch = Object.keys(options).find(
    (name) => /aggregate-function$/.test(name) && /_sketch$/.test(options[name]),
  );
  if (sketch !== undefined) throw notSupported(`The table has ${sketch}=${options[sketch]}, which trawl cannot merge.`);
  // This refuses an aggregate function that trawl lacks.
  createEngine({ name: "", schema, fileSchemas: [], options }, [...fields, SEQUENCE_NUMBER, VALUE_KIND]);
}
