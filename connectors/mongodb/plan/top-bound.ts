// For ORDER BY with LIMIT, a random sample gives a value that enough documents reach. The server then sends only those.
import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { resolveColumn } from "../../../shared/columns/schema/resolve.ts";
import { type Scalar, scalarAt } from "../../../shared/columns/values/scalar.ts";
import { scalarFromText, scalarToText } from "../../../shared/columns/values/text.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import { compareValues } from "../../../shared/predicate/order.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { fallingShort, reaching, type TopRows } from "../../../shared/predicate/top-rows.ts";
import { DocumentDecoder } from "../bson/row-decoder.ts";
import { conjunctsFor } from "../pushdown.ts";
import { hasKey, mayCollate } from "../server/catalog.ts";
import { namespaceOf } from "../uri.ts";
import type { Planning } from "./opened.ts";

const SAMPLE = { fewest: 1000, aRow: 20, most: 20_000, mostBytes: 64 * 1024 * 1024 };
/** Each document of the sample stands for at least this many, so a few changes cannot leave too few at the bound. */
const LEAST_WEIGHT = 50;

export interface TopBound {
  readonly text: string;
  readonly predicate: Predicate;
  /** It also keeps what is null or of another kind than the value, so such a document still fails the scan. */
  readonly query: Document;
  /** About how much of the collection passes it and the scan's own filter. */
  readonly share: number;
}

export async function sampleBound(planning: Planning): Promise<TopBound | undefined> {
  const { survey, options, size, selection } = planning;
  const { top, fields } = selection;
  if (top === undefined || !options.pushdown || !hasKey(survey.namespace)) return undefined;
  // The sample shows the present.
  if (options.clusterTime !== undefined) return undefined;
  const drawn = Math.max(SAMPLE.fewest, SAMPLE.aRow * top.rows);
  const isCheap = drawn <= SAMPLE.most && (drawn * size.bytes) / size.documents <= SAMPLE.mostBytes;
  if (!isCheap || drawn * LEAST_WEIGHT > size.documents) return undefined;

  const keys = await sampleKeys(planning, top, drawn);
  const direction = top.isDescending ? -1 : 1;
  const ranked = keys.filter((key) => key !== null).sort((a, b) => direction * compareValues(a, b));
  const value = ranked.at(top.rows - 1);
  if (value === undefined) return undefined;
  const { type } = resolveColumn(top.column, fields);
  const text = scalarToText(value, type);
  // Workers get the bound as text, which not every value survives.
  if (!isDeepStrictEqual(scalarFromText(text, type), value instanceof Uint8Array ? Uint8Array.from(value) : value))
    return undefined;
  const rules = { fields, mismatch: options.mismatch, mayCollate: mayCollate(survey.namespace) };
  const [beaten] = conjunctsFor(fallingShort(top, type, value), rules);
  const passing = keys.filter((key) => key === null || direction * compareValues(key, value) <= 0);
  const share = passing.length / drawn;
  return beaten && { text, predicate: reaching(top, type, value), query: { $nor: [beaten.query] }, share };
}

/** Of the documents that pass the scan's filter. */
async function sampleKeys({ survey, selection, spec }: Planning, top: TopRows, drawn: number): Promise<Scalar[]> {
  const { fields, predicate } = selection;
  // Whether a misfit is an error is for the scan to say, which may never meet it.
  const rows = new DocumentDecoder(fields, { ...spec, mismatch: "null", namespace: namespaceOf(spec.uri) });
  for await (const { bson, starts } of survey.distinctSample(drawn))
    for (const start of starts) rows.append(bson, start);
  const batch = rows.finish();
  const key = batch.columns[fields.findIndex(({ name }) => name === top.column)];
  return Array.from(new RowFilter(predicate, fields).select(batch), (row) => scalarAt(key, row));
}
