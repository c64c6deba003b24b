// The final step of a query. To its reader it is a unit like any other, except that it cannot be resumed.
import type { SqlEngine, TableInput } from "../../query/engine/engine.ts";
import { checkEngineVersion } from "../../query/job/thread-engine.ts";
import { type Batch, viewAs } from "../../shared/columns/column.ts";
import { encodeBatch, encodeEmptyBatch } from "../../shared/columns/ipc/messages.ts";
import type { Bus } from "../../shared/dispatch/bus.ts";
import type { Dispatcher } from "../../shared/dispatch/dispatcher.ts";
import { type AttemptOrder, JOB_CANCELLED } from "../../shared/dispatch/job-actor.ts";
import type { FinalUnit } from "../../shared/jobs/plan.ts";
import { type FinalSql, type LoadUnit, outputFields, type UnitTask } from "../../shared/jobs/spec.ts";
import type { Frame } from "../../shared/reader/frame.ts";
import type { Nulled } from "../../shared/reader/nulled.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import { onAbort } from "../../shared/runtime/signals.ts";
import { Attempt } from "../attempt.ts";
import type { FinalStepHost } from "../unit-host.ts";
import { FinalScans, type ScansContext } from "./final-scans.ts";
import { afterReadingAhead } from "./read-ahead.ts";
import { Turns } from "./turns.ts";

/** With this, an attempt's number and its reading's epoch make one number, which no other attempt of the job has. */
const ATTEMPTS_A_READING = 2 ** 20;
/** Each step keeps a process of the engine until its result is read, so paused readers must not add them without end. */
const ENGINES_A_TURN = 4;

/** A result's batches, and what its sources read as NULL, which is known once the last batch has been taken. */
export interface Result {
  readonly batches: AsyncIterable<Batch>;
  nulled(): Nulled | undefined;
}

export interface FinalContext extends ScansContext {
  readonly bus: Bus;
  readonly engine: Pick<SqlEngine, "run">;
  /** How many steps may work towards their first row at once. */
  readonly width: number;
  /** Takes the engine only once a lone scan of partial results is read, so that the units can use that process till then. */
  readonly readsAhead?: boolean;
  /** Lends a dispatcher that knows the cluster's workers, until the signal aborts. */
  dispatcher(signal: AbortSignal): Promise<Dispatcher<AttemptOrder>>;
  /** Writes the result to the target of the task's load. The last frame holds the receipt. */
  write(task: UnitTask, result: Result, signal: AbortSignal): AsyncIterable<Frame>;
}

/** The final steps of one worker. They hold no slot, so they can never keep their own scans from running. */
export class FinalSteps implements FinalStepHost {
  private readonly turns: Turns;
  /** Those that could start again elsewhere, because they have given no row. */
  private readonly movable = new Set<Attempt>();
  private engines = 0;

  constructor(private readonly context: FinalContext) {
    this.turns = new Turns(context.width);
  }

  async *open(order: AttemptOrder, cursor: Uint8Array, signal: AbortSignal): AsyncGenerator<Frame> {
    const { clock, bus } = this.context;
    const {
      offer: { job, epoch: readingEpoch },
      spec,
      unit,
      numbers,
      pulseMs,
    } = order;
    const final = spec.final as FinalSql;
    checkEngineVersion(final.engine);
    const epoch = (readingEpoch - 1) * ATTEMPTS_A_READING + (numbers?.attempt ?? 1);
    const pages = (spec.load === undefined ? unit : (unit as LoadUnit).sourceUnits[0]) as FinalUnit;
    const scans = new FinalScans(this.context, { job, epoch }, final, pages, order.user);
    const stop = new AbortController();
    const cleanUps = [
      onAbort(signal, () => stop.abort(signal.reason)),
      // The reader may be frozen, and the engine must not wait for it.
      bus.subscribe("cancelled", (ended) => ended.job === job && stop.abort(TrawlError.fromData(JOB_CANCELLED))),
    ];
    const attempt: Attempt = new Attempt({
      clock,
      task: { spec, unit, cursor },
      signal: stop.signal,
      pulseMs,
      yields: false,
      run: (task, ended) => this.run(task, scans, epoch, ended, () => this.movable.delete(attempt)),
      onFree: () => {},
    });
    this.movable.add(attempt);
    attempt.start();
    try {
      for await (const frame of attempt) yield scans.reportOn(frame);
    } finally {
      this.movable.delete(attempt);
      for (const cleanUp of cleanUps) cleanUp();
    }
  }

  drain(): void {
    for (const attempt of this.movable) attempt.park(true);
  }

  private async *run(
    task: UnitTask,
    scans: FinalScans,
    epoch: number,
    signal: AbortSignal,
    onRows: () => void,
  ): AsyncGenerator<Frame> {
    const { engine, dispatcher, write, width } = this.context;
    const { text: sql, scans: inputs } = task.spec.final as FinalSql;
    const tables = inputs.map(({ input, spec, estimatedRows }) => ({
      name: input,
      fields: outputFields(spec),
      estimatedRows,
    }));
    let start = refuseResume(task.cursor);
    const endTurn = await this.turns.take(signal);
    try {
      if (++this.engines > ENGINES_A_TURN * width) throw tooManyResults(ENGINES_A_TURN * width);
      const sources = scans.inputs(dispatcher(signal), signal);
      const run = (...from: TableInput[]): AsyncIterable<Batch> => engine.run({ sql, tables }, from, signal);
      const waits = this.context.readsAhead && inputs.length === 1 && inputs[0].isReadWhole;
      const batches = waits ? afterReadingAhead(sources[0], tables[0].fields, run) : run(...sources);
      if (task.spec.load !== undefined) return yield* write(task, { batches, nulled: () => scans.nulled }, signal);
      const fields = outputFields(task.spec);
      let rows = 0;
      for await (const batch of batches) {
        // From here on its reader sets the pace, and one that has paused must not hold up other queries.
        endTurn();
        onRows();
        rows += batch.rowCount;
        // With the epoch in every cursor, a reader cannot accept the rows of two attempts.
        const end = viewAs(Uint8Array, Float64Array.of(epoch, rows));
        yield { ...encodeBatch(fields, batch), rowCount: batch.rowCount, start, end };
        start = end;
      }
      const ending = { kind: "complete", rows } as const;
      yield { ...encodeEmptyBatch(fields), rowCount: 0, start, end: start, ending, nulled: scans.nulled };
    } finally {
      this.engines--;
      endTurn();
    }
  }
}

/** It is worth a retry, so the query tries other workers, and waits as for an outage. */
function tooManyResults(limit: number): TrawlError {
  const cause = `A worker is at its limit of ${limit} queries whose results are not yet read to their end.`;
  return new TrawlError("RESOURCE_EXHAUSTED", `${cause} Close some readers, or add workers.`);
}

/** A second run could order or choose its rows differently, so it must never continue the first. */
function refuseResume(cursor: Uint8Array): Uint8Array {
  if (cursor.length === 0) return cursor;
  const what = "The query's final step was interrupted after its first rows, and cannot go on from there";
  throw new TrawlError("UNIT_FAILED", `${what}. Run the query again.`);
}
