import { ALWAYS, type Predicate } from "../../../shared/predicate/predicate.ts";
import { mightMatch } from "../../../shared/predicate/prune.ts";
import { collect, mapAhead } from "../../../shared/runtime/concurrency.ts";
import type { ReadRequest } from "../../format.ts";
import { type RowSpan, spansWithin } from "../../row-spans.ts";
import type { Chunk, Footer, RowGroup } from "../footer.ts";
import type { Leaf } from "../schema.ts";
import { statsOf } from "../statistics.ts";
import { BloomFilters } from "./bloom-filter.ts";
import { PageIndex } from "./page-index.ts";

/** A row group with fewer rows and bytes has too few pages for its index to be worth reading. */
const MIN_INDEXED_ROWS = 8192;
/** Fewer remote bytes arrive sooner than the answer of an index does. */
const MIN_INDEXED_BYTES = 128 * 1024;
const GROUPS_AT_ONCE = 8;

/** What a read wants of one row group. Rows are counted from the start of the read's range. */
export interface WantedGroup extends RowSpan {
  /** Not empty. */
  readonly spans: readonly RowSpan[];
  readonly chunks: ReadonlyMap<Leaf, Chunk>;
  /** Undefined if it is not worth reading. */
  readonly pageIndex?: PageIndex;
}

export function groupMightMatch(footer: Footer, group: RowGroup, predicate: Predicate): boolean {
  return mightMatch(predicate, (column) => statsOf(footer, group, column));
}

/** The rows of `groups` that a request asks for, less those that statistics, Bloom filters or page indexes rule out. */
export async function findWantedRows(
  footer: Footer,
  groups: readonly RowGroup[],
  request: ReadRequest,
  chunksOf: (group: RowGroup) => ReadonlyMap<Leaf, Chunk>,
): Promise<WantedGroup[]> {
  const { predicate = ALWAYS, endRow = Number.POSITIVE_INFINITY } = request;
  const fromRow = request.from?.row ?? 0;
  const asked = spansWithin(request.candidates ?? [{ start: 0, end: endRow }], fromRow, endRow);
  const blooms = new BloomFilters(footer, predicate);

  const narrow = async ({ group, start }: { group: RowGroup; start: number }): Promise<WantedGroup | undefined> => {
    const end = start + group.rowCount;
    let spans = spansWithin(asked, start, end);
    if (spans.length === 0 || !groupMightMatch(footer, group, predicate)) return undefined;
    const chunks = chunksOf(group);
    const isLarge = [...chunks.values()].reduce((sum, chunk) => sum + chunk.end - chunk.start, 0) >= MIN_INDEXED_BYTES;
    const readsCheaply = !footer.file.remote || footer.contents !== undefined;
    const narrowed = isLarge || readsCheaply ? await blooms.narrow(group) : predicate;
    if (narrowed !== predicate && !groupMightMatch(footer, group, narrowed)) return undefined;
    if (!isLarge && !(readsCheaply && group.rowCount >= MIN_INDEXED_ROWS)) return { start, end, spans, chunks };
    const pageIndex = new PageIndex(footer, group);
    if (narrowed.kind !== "constant") {
      const matching = await pageIndex.matchingRows(narrowed);
      spans = matching.flatMap((rows) => spansWithin(asked, start + rows.start, start + rows.end));
    }
    return spans.length > 0 ? { start, end, spans, chunks, pageIndex } : undefined;
  };

  let nextRow = 0;
  const placed = groups.map((group) => {
    nextRow += group.rowCount;
    return { group, start: nextRow - group.rowCount };
  });
  const wanted = await collect(mapAhead(placed, footer.file.remote ? GROUPS_AT_ONCE : 1, narrow));
  return wanted.filter((group) => group !== undefined);
}
