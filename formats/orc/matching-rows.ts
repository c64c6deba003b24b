import type { Predicate } from "../../shared/predicate/predicate.ts";
import { columnsOf } from "../../shared/predicate/rewrite.ts";
import { addSpan, overlapsSpans, type RowSpan, spansWithin } from "../row-spans.ts";
import type { BloomFilters } from "./bloom-filters.ts";
import { hasRowIndex } from "./ranges.ts";
import { idsOf, type OrcSchema } from "./schema.ts";
import type { StripePruner } from "./statistics.ts";
import { ENTRY, type RowIndex, readRowIndex, type StripeLayout } from "./stripe-layout.ts";
import type { Tail } from "./tail.ts";

/** Each run reads the stripe's dictionaries again, so only the widest gaps are skipped. */
const MAX_RUNS = 8;

export interface StripeFilter {
  readonly tail: Tail;
  readonly schema: OrcSchema;
  readonly pruner: StripePruner;
  readonly predicate: Predicate;
  readonly blooms: BloomFilters;
}

/** Of the `wanted` rows of a stripe, those in the groups that statistics and Bloom filters leave, in a few runs. */
export async function matchingRows(scan: StripeFilter, layout: StripeLayout, wanted: RowSpan[]): Promise<RowSpan[]> {
  const { tail, schema, pruner, predicate, blooms } = scan;
  const { stripe } = layout;
  if (!hasRowIndex(tail, stripe)) return fewRuns(wanted, Number.POSITIVE_INFINITY);
  if (predicate.kind === "constant") return fewRuns(wanted, tail.groupRows);
  const names = columnsOf(predicate);
  const tested = schema.columns.filter((_, index) => names.includes(schema.fields[index].name));
  // The statistics of a lone group are those of its stripe.
  const index: RowIndex = await readRowIndex(tail, layout, stripe.rowCount > tail.groupRows ? idsOf(tested) : []);
  const groups = Array.from({ length: Math.ceil(stripe.rowCount / tail.groupRows) }, (_, number) => {
    const [start, end] = [number * tail.groupRows, Math.min((number + 1) * tail.groupRows, stripe.rowCount)];
    const statisticsOf = (id: number) => index.get(id)?.(number)?.message(ENTRY.statistics);
    return { number, start, end, statisticsOf };
  }).filter(
    ({ start, end, statisticsOf }) =>
      overlapsSpans(wanted, start, end) && pruner.mightMatch(predicate, end - start, statisticsOf),
  );
  if (groups.length === 0) return [];
  const predicateIn = await blooms.narrowerFor(layout);
  const matching = groups.filter(({ number, start, end, statisticsOf }) => {
    const narrowed = predicateIn(number);
    return narrowed === predicate || pruner.mightMatch(narrowed, end - start, statisticsOf);
  });
  return fewRuns(
    matching.flatMap(({ start, end }) => spansWithin(wanted, start, end)),
    tail.groupRows,
  );
}

/** Closes the gaps of up to `maxGap` rows, and then all but the widest. */
function fewRuns(spans: readonly RowSpan[], maxGap: number): RowSpan[] {
  const gaps = spans.slice(1).map(({ start }, i) => start - spans[i].end);
  const closed = Math.max(gaps.sort((a, b) => b - a)[MAX_RUNS - 1] ?? 0, maxGap);
  const runs: RowSpan[] = [];
  for (const { start, end } of spans) addSpan(runs, start, end, closed);
  return runs;
}
