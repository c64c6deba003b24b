// Sorts a unit's records by bucket and key, and merges the versions of each key, in bounded memory.
import { BatchSpill, largestOf, type SpilledBatch } from "../../../../formats/batch-spill.ts";
import { BatchBuilder, ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, makeColumn, viewAs } from "../../../../shared/columns/column.ts";
import { takeRows } from "../../../../shared/columns/kernels/take.ts";
import { type Field, INT32 } from "../../../../shared/columns/types.ts";
import { isBytes } from "../../../../shared/columns/values/numbers.ts";
import { cached } from "../../../../shared/runtime/cached.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import { keyFields } from "../../model/schema.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { type PaimonField, toField } from "../../model/types.ts";
import { createEngine } from "../../read/engines/create-engine.ts";
import { Gatherer } from "../../read/gatherer.ts";
import { versionArranger } from "../../read/merge/versions.ts";
import { type Run, type Window, windowsOf } from "../../read/merge/windows.ts";
import { RowList } from "../../read/rows.ts";
import { recordFields } from "./records.ts";
import { RowSorter, type SortedOrder } from "./sort-rows.ts";

/** A merge holds one block of each run. */
const BLOCK_BYTES = BATCH_BYTES / 2;
const MERGE_BYTES = 32 * 1024 * 1024;
/** What sorting takes for each row: its place and its word, twice, and its bucket. */
const SORT_BYTES_PER_ROW = 21;

/** Records with ascending, distinct keys. Each batch is valid until the next pull. */
export type SortedRecords = AsyncIterable<Batch>;

/** The sorted rows of one bucket are places `start` up to `end` of the order. */
interface Stretch extends SortedOrder {
  readonly batch: Batch;
  readonly start: number;
  readonly end: number;
}

export class WriteBuffer {
  private readonly fields: PaimonField[];
  private readonly columns: Field[];
  private readonly keyIndexes: number[];
  private readonly held: BatchBuilder;
  private readonly heldBuckets = new ColumnBuilder(INT32);
  private readonly sorter = new RowSorter();
  private hasFullRoom = false;
  private readonly block: BatchBuilder;
  private readonly spill = new BatchSpill("sort the rows for a Paimon table", "load the source in parts");
  /** The runs of each bucket, oldest first. */
  private readonly spilled = new Map<number, SpilledBatch[][]>();
  /** A run in memory is merged into another, so each of the two needs buffers of its own. */
  private readonly mergeHeld: (window: Window) => Batch;
  private readonly mergeRuns: (window: Window) => Batch;

  constructor(
    branch: BranchSpec,
    private readonly maxBytes: number,
    private readonly pulse: () => Promise<void>,
  ) {
    this.fields = recordFields(branch.schema);
    this.columns = this.fields.map(toField);
    this.keyIndexes = keyFields(branch.schema).map((field) => this.fields.indexOf(field));
    this.held = new BatchBuilder(this.columns);
    this.block = new BatchBuilder(this.columns);
    this.mergeHeld = versionMerger(branch, this.fields);
    this.mergeRuns = versionMerger(branch, this.fields);
  }

  /** `buckets` has, for each record, a number that stands for its partition and bucket. */
  async add(records: Batch, buckets: Int32Array): Promise<void> {
    const { held } = this;
    const rowCount = held.rowCount + records.rowCount;
    if (held.byteSize() + byteSize(records.columns) + rowCount * SORT_BYTES_PER_ROW > this.maxBytes) {
      for (const [bucket, stretch] of this.sort()) {
        cached(this.spilled, bucket, () => []).push(await this.store(this.readHeld(stretch)));
      }
      held.reset();
      this.heldBuckets.reset();
    }
    if (!this.hasFullRoom && held.byteSize() > BATCH_BYTES) this.makeFullRoom();
    // Each batch is sorted while it is in the processor's cache. To take rows in their final order then reads from a few
    // dozen places that each move forward, which is several times as fast as reading all over the buffer.
    const column = makeColumn(INT32, buckets.length, { values: viewAs(Uint8Array, buckets) });
    const { order } = this.sorter.sort([column, ...this.keyIndexes.map((index) => records.columns[index])]);
    for (const [i, builder] of held.columns.entries()) takeRows(builder, records.columns[i], order);
    held.rowCount += records.rowCount;
    takeRows(this.heldBuckets, column, order);
  }

  /** One bucket after another. Each must be read to its end before the next. */
  *finish(): Generator<[bucket: number, records: SortedRecords]> {
    const stretches = this.sort();
    for (const bucket of new Set([...stretches.keys(), ...this.spilled.keys()])) {
      yield [bucket, this.readBucket(this.spilled.get(bucket) ?? [], stretches.get(bucket))];
    }
  }

  close(): void {
    this.spill.close();
  }

  /** Growing by doubling would copy the rows several times. Room that is never written takes no memory. */
  private makeFullRoom(): void {
    const { held } = this;
    const times = this.maxBytes / (held.byteSize() + held.rowCount * SORT_BYTES_PER_ROW);
    for (const builder of [...held.columns, this.heldBuckets]) {
      builder.reserve(Math.ceil(held.rowCount * times));
      if (isBytes(builder.type)) builder.reserveBytes(Math.ceil(builder.offsets[builder.length] * times));
    }
    this.hasFullRoom = true;
  }

  private sort(): Map<number, Stretch> {
    const batch = this.held.finish();
    const sorted = this.sorter.sort([
      this.heldBuckets.finish(),
      ...this.keyIndexes.map((index) => batch.columns[index]),
    ]);
    const bucketAt = (place: number): number => this.heldBuckets.words[sorted.order[place]];
    const stretches = new Map<number, Stretch>();
    for (let start = 0, end = 0; start < batch.rowCount; start = end) {
      const bucket = bucketAt(start);
      end = firstFailing(start, batch.rowCount, (place) => bucketAt(place) === bucket);
      stretches.set(bucket, { ...sorted, batch, start, end });
    }
    return stretches;
  }

  private async *readHeld({ batch, order, repeats, start, end }: Stretch): SortedRecords {
    const { block } = this;
    const step = Math.ceil((BLOCK_BYTES * batch.rowCount) / byteSize(batch.columns));
    const [places, startList] = [new RowList(), new RowList()];
    for (let from = start, to = start; from < end; from = to) {
      to = Math.min(from + step, end);
      while (to < end && repeats[to] === 1) to++;
      block.reset();
      block.appendRows(batch, order.subarray(from, to));
      if (!repeats.subarray(from, to).includes(1)) {
        yield block.finish();
        continue;
      }
      const starts = startList.sized(to - from + 1);
      let keys = 0;
      for (let place = from; place < to; place++) if (repeats[place] === 0) starts[keys++] = place - from;
      starts[keys] = to - from;
      const groups = { order: places.range(0, to - from), starts: starts.subarray(0, keys + 1) };
      yield this.mergeHeld({ ...groups, batch: block.finish(), builders: block.columns, levels: new Int32Array(0) });
    }
  }

  private async *readBucket(spilled: readonly SpilledBatch[][], stretch: Stretch | undefined): SortedRecords {
    const load = (run: readonly SpilledBatch[]): Iterable<Batch> => this.spill.load(this.columns, run);
    let runs = spilled;
    for (let groups = groupsOf(runs); groups.length > 1; groups = groupsOf(runs)) {
      const fewer: SpilledBatch[][] = [];
      for (const group of groups) fewer.push(await this.store(this.merge(group.map(load))));
      runs = fewer;
    }
    yield* this.merge([...runs.map(load), ...(stretch === undefined ? [] : [this.readHeld(stretch)])]);
  }

  private async *merge(runs: readonly (SortedRecords | Iterable<Batch>)[]): SortedRecords {
    if (runs.length === 1) return yield* runs[0];
    async function* asRun(batches: SortedRecords | Iterable<Batch>): Run {
      for await (const batch of batches) yield { batch, level: 0 };
    }
    const shape = { fields: this.fields, keyIndexes: this.keyIndexes };
    for await (const window of windowsOf(runs.map(asRun), shape)) yield this.mergeRuns(window);
  }

  private async store(records: SortedRecords): Promise<SpilledBatch[]> {
    const blocks: SpilledBatch[] = [];
    for await (const batch of records) {
      blocks.push(this.spill.store(this.columns, batch));
      await this.pulse();
    }
    return blocks;
  }
}

/** Neighbours that can be merged at once. */
function groupsOf(runs: readonly SpilledBatch[][]): SpilledBatch[][][] {
  const largest = runs.reduce((most, run) => Math.max(most, largestOf(run)), BLOCK_BYTES);
  const size = Math.max(2, Math.floor(MERGE_BYTES / largest));
  return Array.from({ length: Math.ceil(runs.length / size) }, (_, i) => runs.slice(i * size, (i + 1) * size));
}

/** Gives one record for each key of a window, by the table's merge engine, as Java's write buffer does. */
function versionMerger(branch: BranchSpec, fields: readonly PaimonField[]): (window: Window) => Batch {
  const arrangeVersions = versionArranger(branch, fields);
  const engine = createEngine(branch, fields);
  const gatherer = new Gatherer();
  return (window) => {
    const { batch, order, starts, builders = [] } = window;
    if (starts.length > order.length) return gatherer.gather({ batch, picked: order });
    arrangeVersions(window);
    return gatherer.gather(engine({ batch, order, starts, builders }));
  };
}
