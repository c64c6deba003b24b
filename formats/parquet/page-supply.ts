import { collect, mapAhead } from "../../shared/runtime/concurrency.ts";
import type { ByteRange } from "../format.ts";
import { overlapsSpans } from "../row-spans.ts";
import type { ChunkSource } from "./chunk-bytes.ts";
import type { Chunk, Footer } from "./footer.ts";
import { Prefetcher } from "./prefetch.ts";
import type { Leaf } from "./schema.ts";
import type { PageLocations } from "./skipping/page-index.ts";
import type { WantedGroup } from "./skipping/wanted-rows.ts";

const INDEXES_AT_ONCE = 8;

/** Consecutive pages of one chunk, or all of it. */
export interface ChunkPart extends ByteRange {
  readonly chunk: Chunk;
  readonly firstRow: number;
  readonly endRow: number;
  /** Undefined for some of the pages of a leaf in a list, since no index counts their entries. */
  readonly entryCount?: number;
  /** What lies before the chunk's data pages, unless this part is the whole chunk. */
  readonly dictionary?: ByteRange;
}

type HasWantedRow = (start: number, end: number) => boolean;

interface LeafParts {
  readonly queue: ChunkPart[];
  last?: ChunkPart;
}

/** Settles which pages of some leaves are read, as it becomes known which rows are wanted, and fetches them ahead. */
export class PageSupply {
  readonly contents: Uint8Array | undefined;
  private readonly parts: ReadonlyMap<Leaf, LeafParts>;
  private readonly prefetcher: Prefetcher | undefined;
  /** The first group of which more rows may be wanted. */
  private nextGroup = 0;

  constructor(
    private readonly footer: Footer,
    private readonly leaves: readonly Leaf[],
    private readonly groups: readonly WantedGroup[],
  ) {
    const { file, contents } = footer;
    this.contents = contents;
    this.parts = new Map(leaves.map((leaf) => [leaf, { queue: [] }]));
    if (file.remote && contents === undefined) this.prefetcher = new Prefetcher(file.read);
  }

  /** Adds the pages of all the groups' spans from `row` on. Nothing can be added after that. */
  async planRest(row: number): Promise<void> {
    const rest = this.groups.slice(this.nextGroup).filter(({ end }) => end > row);
    this.nextGroup = this.groups.length;
    const isCut = ({ start, end, spans: [first] }: WantedGroup): boolean =>
      row > start || first.start > start || first.end < end;
    await this.locate(rest.filter(isCut));
    for (const group of rest) this.plan(group, (start, end) => end > row && overlapsSpans(group.spans, start, end));
  }

  /** Adds the pages that hold some rows before `endRow`. Later calls want later rows. */
  async planRows(hasWantedRow: HasWantedRow, endRow: number): Promise<void> {
    const { groups } = this;
    const touched: WantedGroup[] = [];
    for (let i = this.nextGroup; i < groups.length && groups[i].start < endRow; i++) {
      if (hasWantedRow(groups[i].start, groups[i].end)) touched.push(groups[i]);
      if (groups[i].end <= endRow) this.nextGroup = i + 1;
    }
    await this.locate(touched);
    for (const group of touched) this.plan(group, hasWantedRow);
  }

  /** The leaf's next part that ends after `row`. The parts before it are given up. */
  partWith(leaf: Leaf, row: number): ChunkPart {
    const { queue } = this.parts.get(leaf) as LeafParts;
    for (;;) {
      const part = queue.shift();
      if (part === undefined) throw new Error("a chunk does not have the rows of its row group");
      if (part.endRow > row) return part;
      this.sourceOf(part).release();
      if (part.dictionary && queue[0]?.chunk !== part.chunk) this.sourceOf(part.dictionary).release();
    }
  }

  /** For a part or its dictionary. */
  sourceOf(range: ByteRange): ChunkSource {
    return this.prefetcher?.sourceOf(range) ?? { read: this.footer.file.read, release: () => {} };
  }

  close(): void {
    this.prefetcher?.close();
  }

  private async locate(groups: readonly WantedGroup[]): Promise<void> {
    await collect(mapAhead(groups, INDEXES_AT_ONCE, async ({ pageIndex }) => pageIndex?.locate(this.leaves)));
  }

  private plan(group: WantedGroup, hasWantedRow: HasWantedRow): void {
    const ranges: ByteRange[] = [];
    for (const [leaf, parts] of this.parts) {
      const chunk = group.chunks.get(leaf) as Chunk;
      const plannedRow = parts.last?.endRow ?? 0;
      if (plannedRow >= group.end) continue;
      const locations = group.pageIndex?.locationsOf(leaf);
      const isNew = (start: number, end: number): boolean =>
        group.start + start >= plannedRow && hasWantedRow(group.start + start, group.start + end);
      const runs = locations ? runsOfPages(locations, isNew) : [];
      const { start, end, entryCount } = chunk;
      if (locations === undefined || (runs[0]?.first === 0 && runs[0].end === locations.rows.length - 1)) {
        parts.last = { chunk, start, end, firstRow: group.start, endRow: group.end, entryCount };
        parts.queue.push(parts.last);
        ranges.push(parts.last);
        continue;
      }
      const { offsets, rows } = locations;
      for (const run of runs) {
        const isFirst = parts.last?.chunk !== chunk;
        const dictionary = isFirst ? { start, end: offsets[0] } : (parts.last?.dictionary as ByteRange);
        parts.last = {
          chunk,
          start: offsets[run.first],
          end: offsets[run.end],
          firstRow: group.start + rows[run.first],
          endRow: group.start + rows[run.end],
          entryCount: leaf.maxRepetition === 0 ? rows[run.end] - rows[run.first] : undefined,
          dictionary,
        };
        parts.queue.push(parts.last);
        ranges.push(...(isFirst ? [dictionary] : []), parts.last);
      }
    }
    this.prefetcher?.plan(ranges);
  }
}

function runsOfPages({ rows }: PageLocations, isWanted: HasWantedRow): { first: number; end: number }[] {
  const runs: { first: number; end: number }[] = [];
  for (let page = 0; page < rows.length - 1; page++) {
    if (!isWanted(rows[page], rows[page + 1])) continue;
    if (runs.at(-1)?.end === page) runs[runs.length - 1].end++;
    else runs.push({ first: page, end: page + 1 });
  }
  return runs;
}
