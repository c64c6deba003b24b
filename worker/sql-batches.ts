// Per-unit SQL. It runs over one window of batches at a time, and a window's output carries the cursor after it.
import { WINDOW_INPUT } from "../query/cut/contract.ts";
import type { PreparedStatement } from "../query/engine/engine.ts";
import { checkEngineVersion, threadEngine } from "../query/job/thread-engine.ts";
import { BatchBuilder } from "../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize } from "../shared/columns/column.ts";
import { scannedFields, type UnitSql, type UnitTask } from "../shared/jobs/spec.ts";
import type { Nulled } from "../shared/reader/nulled.ts";
import { addFigures } from "../shared/reader/profile.ts";
import { filteredBatches, type UnitBatch } from "./filtered-batches.ts";
import type { Profiler } from "./profiler.ts";
import { cursorOf, type InputBatch, inputFrom, positionAfter, positionOf } from "./sql-position.ts";
import { TopBound } from "./top-bound.ts";

const MIB = 1024 * 1024;
/** A window of a reduction grows for as long as its output stays small. An attempt that is parked loses one window. */
const WINDOW = { firstBytes: 8 * MIB, maxBytes: 64 * MIB, smallOutputBytes: 6 * MIB, maxMs: 1_000 };

/** This thread's last reduction. Its next unit goes on with the same size of window, since most units hold only a few. */
let lastWindow = { text: "", bytes: 0 };

type EngineSql = Extract<UnitSql, { text: string }>;

export async function* sqlBatches(
  task: UnitTask,
  sql: EngineSql,
  signal: AbortSignal,
  profiler: Profiler,
  limit?: number,
): AsyncGenerator<UnitBatch> {
  checkEngineVersion(sql.engine);
  let start = positionOf(task.cursor);
  const fields = scannedFields(task.spec);
  const bound = sql.top && new TopBound(task.spec, sql.top);
  const filtered = filteredBatches({ ...task, cursor: start.source }, signal, profiler, limit, bound);
  const batches = inputFrom(start, filtered, fields);
  const tables = [{ name: WINDOW_INPUT, fields }];
  // The source's first batch is read meanwhile.
  const preparing = threadEngine().prepare({ sql: sql.text, tables, isPartial: sql.isPartial }, signal);
  const prepared = preparing.catch(() => undefined);
  const held = new BatchBuilder(sql.fields);
  let windowBytes = sql.work === "rows" ? 0 : WINDOW.firstBytes;
  if (lastWindow.text === sql.text) windowBytes = lastWindow.bytes;
  // The sooner the first window ends, the fewer rows go to the engine.
  if (bound) windowBytes = 0;
  try {
    for (let isLast = false; !isLast; held.reset()) {
      const window = new Window(batches, (await batches.next()).value as InputBatch, windowBytes, profiler);
      const windowRows = window.last.batch.rowCount;
      let made = 0;
      for await (const batch of window.run(await preparing, signal)) {
        if (sql.work === "rows" && held.byteSize() >= BATCH_BYTES) {
          profiler.lap("SQL");
          yield { batch: held.finish(), next: cursorOf({ ...start, windowRows, sentRows: made }), isLast: false };
          held.reset();
        }
        held.appendRange(batch, Math.min(Math.max(start.sentRows - made, 0), batch.rowCount), batch.rowCount);
        made += batch.rowCount;
      }
      profiler.lap("SQL");
      [start, isLast] = [positionAfter(window.last), window.last.isLast];
      if (sql.work === "reduce") {
        const isSmall = held.byteSize() < WINDOW.smallOutputBytes;
        windowBytes = isSmall
          ? Math.min(Math.max(2 * windowBytes, WINDOW.firstBytes), WINDOW.maxBytes)
          : WINDOW.firstBytes;
        lastWindow = { text: sql.text, bytes: windowBytes };
      }
      const batch = held.finish();
      bound?.learn(batch);
      yield { batch, next: cursorOf(start), nulled: window.nulled, isLast };
    }
  } finally {
    void prepared.then((statement) => statement?.close());
    await batches.return(undefined);
  }
}

/** Some batches in a row. The engine pulls them as it works, so none is copied or kept. */
class Window {
  nulled?: Nulled;
  private pulling?: Promise<void>;
  private readonly startedAt = performance.now();

  constructor(
    private readonly batches: AsyncIterator<InputBatch>,
    public last: InputBatch,
    private bytesLeft: number,
    private readonly profiler: Profiler,
  ) {
    this.nulled = last.nulled;
  }

  async *run(statement: PreparedStatement, signal: AbortSignal): AsyncGenerator<Batch> {
    if (this.last.batch.rowCount === 0) return;
    yield* statement.run([(columns) => this.rows(columns)], signal);
    this.bytesLeft = 0;
    // An engine that has had enough rows does not wait for the batch that it last asked for.
    await this.pulling;
  }

  private async *rows(wanted: readonly number[]): AsyncGenerator<Batch> {
    for (;;) {
      const { rowCount, columns } = this.last.batch;
      this.bytesLeft -= byteSize(columns);
      if (rowCount > 0) yield { rowCount, columns: wanted.map((column) => columns[column]) };
      if (this.last.isLast || this.bytesLeft <= 0 || performance.now() - this.startedAt > WINDOW.maxMs) return;
      this.profiler.lap("SQL");
      this.pulling = this.batches.next().then(({ value }) => {
        this.last = value;
        this.nulled = addFigures(this.nulled, this.last.nulled);
      });
      await this.pulling;
    }
  }
}
