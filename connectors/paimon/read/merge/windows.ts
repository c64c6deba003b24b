import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column } from "../../../../shared/columns/column.ts";
import { keyComparator, type RowComparator } from "../../../../shared/columns/compute/compare.ts";
import { joinLazily, joinNow } from "../../../../shared/columns/joined-column.ts";
import { forAll } from "../../../../shared/runtime/for-all.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import { type PaimonField, toDataType } from "../../model/types.ts";
import { Gatherer } from "../gatherer.ts";
import { countOf, RowList } from "../rows.ts";
import { type KeyGroups, KeySorter } from "./key-sorter.ts";
import type { SortedRows } from "./sorted-run.ts";

const WINDOW_BYTES = 1.5 * BATCH_BYTES;
const RUNS_PULLED_AT_ONCE = 8;

export interface RowShape {
  readonly fields: readonly PaimonField[];
  readonly keyIndexes: readonly number[];
  /** For each field, whether the merge only picks rows of it. Such a field's builder may hold anything. */
  readonly isCarried?: readonly boolean[];
}

/** Rows of several runs in key order. All versions of a key are in one batch, each with its level. */
interface InterleavedRows {
  readonly batch: Batch;
  readonly levels: Int32Array;
}

export type Run = AsyncGenerator<SortedRows | InterleavedRows, void>;

/** Every version of some consecutive keys, from all runs, in one batch. Valid until the next pull. */
export interface Window extends KeyGroups {
  /** It may have rows that `order` does not list. */
  readonly batch: Batch;
  /** For each row of the batch, the level of the rows that it came from. */
  readonly levels: Int32Array;
  /** What the batch is a view of, free to be appended to. Absent only if each key has one version. */
  readonly builders?: readonly ColumnBuilder[];
}

/** A run, and how far its batch in hand is used. */
class RunHead {
  batch: Batch = { rowCount: 0, columns: [] };
  keys: Column[] = [];
  /** That of all rows, or of each if they are interleaved. */
  level: number | Int32Array = 0;
  rowBytes = 0;
  /** Rows from `start` up to `end` go into the next window. */
  start = 0;
  end = 0;
  private readonly gatherer = new Gatherer();

  constructor(
    readonly source: Run,
    private readonly keyIndexes: readonly number[],
  ) {}

  get isUsedUp(): boolean {
    return this.start === this.batch.rowCount;
  }

  /** Stays used up at the end of the run. */
  async pull(): Promise<void> {
    let next = await this.source.next();
    while (!next.done && countOf(next.value) === 0) next = await this.source.next();
    if (next.done) return;
    this.batch = this.gatherer.gather(next.value);
    this.keys = this.keyIndexes.map((index) => this.batch.columns[index]);
    this.level = "levels" in next.value ? next.value.levels : next.value.level;
    this.rowBytes = byteSize(this.batch.columns) / this.batch.rowCount;
    this.start = 0;
  }
}

/**
 * Walks sorted runs side by side, with one batch of each in memory. A window reaches to the lowest key at which a
 * batch ends: no run can have more versions of the keys up to there. Equal keys keep the order of `runs`.
 */
export async function* windowsOf(runs: readonly Run[], shape: RowShape): AsyncGenerator<Window> {
  const stage = stager(shape);
  let heads = runs.map((run) => new RunHead(run, shape.keyIndexes));
  try {
    for (;;) {
      const usedUp = heads.filter((head) => head.isUsedUp);
      await forAll(usedUp, (head) => head.pull(), RUNS_PULLED_AT_ONCE);
      heads = heads.filter((head) => !head.isUsedUp);
      if (heads.length === 0) return;
      const parts = chooseWindow(heads);
      yield stage(parts);
      for (const head of parts) head.start = head.end;
    }
  } finally {
    await Promise.allSettled(runs.map((run) => run.return()));
  }
}

/** Sets each head's `end`, and gives those that have rows for the window. */
function chooseWindow(heads: readonly RunHead[]): RunHead[] {
  for (const head of heads) head.end = head.batch.rowCount;
  const first = heads.reduce((a, b) => (keyComparator(a.keys, b.keys)(a.end - 1, b.end - 1) <= 0 ? a : b));
  let parts = cutAt(heads, first, first.end - 1);
  const bytesOf = (head: RunHead): number => (head.end - head.start) * head.rowBytes;
  while (parts.length > 1) {
    const bytes = parts.reduce((sum, head) => sum + bytesOf(head), 0);
    const longest = parts.reduce((a, b) => (a.end - a.start >= b.end - b.start ? a : b));
    const rows = longest.end - longest.start;
    if (bytes <= WINDOW_BYTES) break;
    parts = cutAt(parts, longest, longest.start + Math.floor((rows - 1) * (BATCH_BYTES / bytes)));
    if (longest.end - longest.start === rows) break; // The versions of one key cannot be parted.
  }
  return parts;
}

/** Ends every head after the key in row `row` of `bound`. */
function cutAt(heads: readonly RunHead[], bound: RunHead, row: number): RunHead[] {
  for (const head of heads) {
    const compare: RowComparator = keyComparator(head.keys, bound.keys);
    head.end = firstFailing(head.start, head.end, (own) => compare(own, row) <= 0);
  }
  return heads.filter((head) => head.end > head.start);
}

/** Lays the runs' parts end to end, so that all that follows works on the row numbers of a single batch. */
function stager({ fields, keyIndexes, isCarried }: RowShape): (parts: readonly RunHead[]) => Window {
  const builders = fields.map(({ type }) => new ColumnBuilder(toDataType(type)));
  const sorter = new KeySorter();
  const levelList = new RowList();
  return (parts) => {
    const [{ batch, start, end, level }] = parts;
    if (parts.length === 1 && typeof level === "number") {
      return { batch, levels: levelList.sized(end).fill(level, start), ...sorter.alreadySorted(start, end) };
    }
    const edges = [0];
    for (const [i, { start, end }] of parts.entries()) edges.push(edges[i] + end - start);
    const rowCount = edges[parts.length];
    const levels = levelList.sized(rowCount);
    for (const [i, part] of parts.entries()) {
      if (typeof part.level === "number") levels.fill(part.level, edges[i], edges[i + 1]);
      else levels.set(part.level.subarray(part.start, part.end), edges[i]);
    }
    const columns = builders.map((builder, i) => {
      const ranges = parts.map(({ batch, start, end }) => ({ column: batch.columns[i], start, end }));
      return isCarried?.[i] ? joinLazily(builder, ranges) : joinNow(builder, ranges);
    });
    const keys = keyIndexes.map((index) => columns[index]);
    return { batch: { rowCount, columns }, levels, builders, ...sorter.sort(keys, edges) };
  };
}
