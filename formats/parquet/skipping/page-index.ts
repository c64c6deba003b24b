// https://github.com/apache/parquet-format/blob/master/PageIndex.md
import type { ColumnRef, ColumnStats, Predicate } from "../../../shared/predicate/predicate.ts";
import { mightMatch } from "../../../shared/predicate/prune.ts";
import { mapLeaves } from "../../../shared/predicate/rewrite.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";
import type { ByteRange } from "../../format.ts";
import { fetchTogether } from "../../preload.ts";
import { addSpan, type RowSpan } from "../../row-spans.ts";
import { chunkOf, type Footer, type RowGroup } from "../footer.ts";
import { COLUMN_INDEX, OFFSET_INDEX } from "../metadata.ts";
import type { Leaf } from "../schema.ts";
import { decodeBounds, isKnownOrder, leafAt, statedStatsOf, statsOf } from "../statistics.ts";
import { decodeThrift, natural, present, type ThriftType } from "../thrift.ts";

const MAX_INDEX_BYTES = 16 * 1024 * 1024;

/** Where each data page of a chunk starts. Both lists end with the chunk's end. */
export interface PageLocations {
  readonly offsets: readonly number[];
  /** Counted from the start of the row group. */
  readonly rows: readonly number[];
}

interface PageStatistics {
  readonly rows: readonly number[];
  readonly pages: readonly ColumnStats[];
}

/** The page index of one row group, read as far as it is asked for. */
export class PageIndex {
  private readonly locations = new Map<Leaf, PageLocations | undefined>();

  constructor(
    private readonly footer: Footer,
    private readonly group: RowGroup,
  ) {}

  /** Undefined unless the leaf was located, and has an index that fits its chunk. */
  locationsOf(leaf: Leaf): PageLocations | undefined {
    return this.locations.get(leaf);
  }

  async locate(leaves: readonly Leaf[]): Promise<void> {
    const unread = leaves.filter((leaf) => !this.locations.has(leaf));
    for (const [i, index] of (await this.readEach(OFFSET_INDEX, "offsetIndex", unread)).entries()) {
      const leaf = unread[i];
      const pages = index ? present(index.pageLocations) : [];
      const { start, end } = chunkOf(this.footer, this.group, leaf);
      const offsets = [...pages.map(({ offset }) => natural(offset)), end];
      const rows = [...pages.map(({ firstRowIndex }) => natural(firstRowIndex)), this.group.rowCount];
      const follows = pages.every(
        ({ compressedPageSize = 0 }, page) =>
          rows[page] < rows[page + 1] &&
          compressedPageSize > 0 &&
          offsets[page] + compressedPageSize === offsets[page + 1],
      );
      this.locations.set(leaf, follows && rows[0] === 0 && offsets[0] >= start ? { offsets, rows } : undefined);
    }
  }

  /** The rows of the group that lie in pages which might match. On a sorted column those are few. */
  async matchingRows(predicate: Predicate): Promise<RowSpan[]> {
    const { footer, group } = this;
    const known = new Map<ColumnRef, { leaf?: Leaf; stats?: ColumnStats }>();
    const about = (column: ColumnRef) =>
      cached(known, column, () => ({
        leaf: leafAt(footer.schema.columns, column.path),
        stats: statsOf(footer, group, column),
      }));
    // A column's pages are trusted only if the bounds of its whole chunk are valid.
    const trusted = new Map<Leaf, ColumnStats>();
    mapLeaves(predicate, (test) => {
      for (const column of test.kind === "compareColumns" ? [test.left, test.right] : [test.column]) {
        const [{ leaf }, stats] = [about(column), statedStatsOf(footer, group, column)];
        if (leaf && stats?.min !== undefined && isKnownOrder(footer.columnOrders[leaf.index], leaf))
          trusted.set(leaf, stats);
      }
      return test;
    });
    const indexed = await this.readStatistics(trusted);
    const edges = [...new Set([0, group.rowCount, ...[...indexed.values()].flatMap(({ rows }) => rows)])];
    edges.sort((a, b) => a - b);
    const spans: RowSpan[] = [];
    for (const [i, start] of edges.slice(0, -1).entries()) {
      const statsThere = (column: ColumnRef): ColumnStats | undefined => {
        const { leaf, stats } = about(column);
        const index = leaf && indexed.get(leaf);
        return index?.pages[firstFailing(0, index.pages.length, (page) => index.rows[page + 1] <= start)] ?? stats;
      };
      if (mightMatch(predicate, statsThere)) addSpan(spans, start, edges[i + 1]);
    }
    return spans;
  }

  private async readStatistics(chunks: ReadonlyMap<Leaf, ColumnStats>): Promise<Map<Leaf, PageStatistics>> {
    const leaves = [...chunks.keys()];
    const [indexes] = await Promise.all([this.readEach(COLUMN_INDEX, "columnIndex", leaves), this.locate(leaves)]);
    const indexed = new Map<Leaf, PageStatistics>();
    for (const [i, leaf] of leaves.entries()) {
      const [index, rows] = [indexes[i], this.locationsOf(leaf)?.rows];
      if (index === undefined || rows === undefined) continue;
      const { nullPages = [], minValues = [], maxValues = [], nullCounts = [] } = index;
      if ([nullPages, minValues, maxValues].some((list) => list.length !== rows.length - 1)) throw malformed();
      const countsAgree =
        nullCounts.every((count) => count >= 0) &&
        nullCounts.reduce((sum, count) => sum + count, 0) === chunks.get(leaf)?.nullCount;
      const pages = nullPages.map((isAllNull, page): ColumnStats => {
        const rowCount = rows[page + 1] - rows[page];
        // Some writers mark a page as all null when they only lack its bounds, so its null count must agree.
        if (isAllNull) return nullCounts[page] === rowCount ? { nullCount: rowCount, rowCount } : {};
        const bounds = decodeBounds(minValues[page], maxValues[page], leaf);
        return { ...bounds, nullCount: countsAgree ? nullCounts[page] : undefined };
      });
      indexed.set(leaf, { rows, pages });
    }
    return indexed;
  }

  /** Undefined for a leaf that has no such index. */
  private async readEach<Value>(
    type: ThriftType<Value>,
    kind: "offsetIndex" | "columnIndex",
    leaves: readonly Leaf[],
  ): Promise<(Value | undefined)[]> {
    const ranges = new Map<Leaf, ByteRange>();
    for (const leaf of leaves) {
      const chunk = this.group.columns.at(leaf.index);
      const [start, length] = [chunk[`${kind}Offset`], chunk[`${kind}Length`]];
      if (!start || chunk.cryptoMetadata || natural(length) > MAX_INDEX_BYTES) continue;
      const end = natural(start) + natural(length);
      if (end > this.footer.dataEnd) throw malformed();
      ranges.set(leaf, { start, end });
    }
    const fetched = await fetchTogether(this.footer.file, [...ranges.values()]);
    let next = 0;
    return leaves.map((leaf) => {
      if (!ranges.has(leaf)) return undefined;
      const struct = decodeThrift(type, fetched[next++].bytes);
      if (struct === undefined) throw malformed();
      return struct.value;
    });
  }
}

function malformed(): Error {
  return new Error("its page index is malformed");
}
