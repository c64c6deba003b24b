import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { holdSource } from "../../connectors/holding.ts";
import { abortLoad, commitLoad, planRest } from "../../connectors/loading.ts";
import { Coordinator } from "../../coordinator/coordinator.ts";
import { loadStatusOf } from "../../coordinator/loads/load-status.ts";
import { randomId } from "../../coordinator/scheduling/ids.ts";
import { planLoadRequest, planRequest } from "../../query/planning.ts";
import type { AttemptOrder } from "../../shared/dispatch/job-actor.ts";
import { MemoryBus } from "../../shared/dispatch/memory-bus.ts";
import { MemoryStore } from "../../shared/jobs/memory-store.ts";
import type { LoadRequest, ScanRequest } from "../../shared/jobs/request.ts";
import type { OutputEncoding } from "../../shared/jobs/spec.ts";
import { processBudget } from "../../shared/reader/frame-budget.ts";
import type { OpenAttempt, RowsMessage } from "../../shared/reader/reader.ts";
import { systemClock as clock } from "../../shared/runtime/clock.ts";
import type { RunUnit } from "../../worker/attempt.ts";
import type { WorkerFinals, workerFinals } from "../../worker/final/worker-finals.ts";
import { UnitHost } from "../../worker/unit-host.ts";
import type { UnitThreads } from "../../worker/unit-threads.ts";
import { awaitLoad } from "../await-load.ts";
import type { LoadControl, OpenedScan, Receipt, RunControl } from "../engine.ts";
import { planListener } from "../plan-listener.ts";

const POLL_MS = 10;
/** The store is this process's memory, so planning does not run far ahead of the reader. */
const PAGES_AHEAD = 32;
const NEVER = Number.MAX_SAFE_INTEGER / 2;
const ignore = (): void => {};
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export type UnitRunner = Pick<UnitThreads, "size" | "settle" | "close"> & { readonly run: RunUnit };

/** A coordinator and a worker in this process, with memory in place of NATS and gRPC. It runs one job and closes. */
export class EmbeddedCluster {
  private readonly host: UnitHost;
  private readonly coordinator: Coordinator<AttemptOrder>;
  private readonly finals?: WorkerFinals;
  private readonly open: OpenAttempt<AttemptOrder> = ({ ticket }, cursor, signal) =>
    this.host.openClaimed(ticket, cursor, signal);

  /** `finalsOf` is given for a query, so that no other job loads the code for SQL. */
  constructor(
    private readonly runner: UnitRunner,
    finalsOf?: typeof workerFinals,
  ) {
    const bus = new MemoryBus();
    const run = runner.run.bind(runner);
    const finals = finalsOf?.(
      {
        clock,
        log,
        bus,
        budget: processBudget,
        readsAhead: true,
        open: this.open,
        dispatcher: async () => this.coordinator.dispatcher,
      },
      runner.size,
    );
    this.finals = finals;
    // The scans of a query share the slots, and one that the engine has paused must make room for the others.
    const shared = finals !== undefined;
    this.host = new UnitHost({
      clock,
      bus,
      worker: "embedded",
      address: "",
      count: runner.size,
      run,
      finals: finals?.steps,
      shared,
    });
    this.coordinator = new Coordinator({
      clock,
      bus,
      store: new MemoryStore(),
      log,
      limits: {
        jobs: 1,
        units: NEVER,
        ticketMs: NEVER,
        maxTicketMs: NEVER,
        abandonMs: NEVER,
        keepEndedMs: NEVER,
        pagesAhead: PAGES_AHEAD,
      },
      uniqueId: randomId,
      connectors: {
        planScan: (scan, _parallelism, _streams, signal) => planRequest(scan, { signal }, runner.size),
        planRest,
        planLoad: (load, order, signal) => planLoadRequest(load, { signal }, order),
        commit: commitLoad,
        async abort(load, receipts, signal) {
          // So that nothing is written behind the clean-up's back.
          await Promise.all([runner.settle(), finals?.helpers.settle()]);
          await abortLoad(load, receipts, signal);
        },
      },
      hold: holdSource,
      issueTicket: (order) => order,
      open: this.open,
    });
  }

  async scan(request: ScanRequest, control: RunControl): Promise<OpenedScan> {
    const { coordinator } = this;
    let encoding: OutputEncoding | undefined;
    const open: OpenAttempt<AttemptOrder> = (assignment, ...rest) =>
      this.open({ ...assignment, ticket: { ...assignment.ticket, encoding } }, ...rest);
    const prefer = (preferred: OutputEncoding): void => {
      encoding = preferred;
    };
    try {
      const job = await coordinator.submit({ request, streams: 1, readOnce: true }, control.signal);
      const stream = { job: job.id, stream: 0, createdAt: job.createdAt };
      const onPlanned = planListener(control);
      const reader = { ...control, open, onPlanned, budget: processBudget };
      const { fields, outline, frames } = await coordinator.dispatcher.read(stream, reader);
      onPlanned(outline);
      return { ...outline, fields, frames: this.closingAfter(frames), prefer, cancelIfUnread: () => this.close() };
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async load({ scan, ...into }: LoadRequest, control: LoadControl): Promise<Receipt> {
    const { coordinator } = this;
    try {
      const submission = { request: scan, into, requestId: control.requestId, streams: 1, readOnce: false };
      const { id } = await coordinator.submit(submission, control.signal);
      const status = async () => loadStatusOf(await coordinator.jobs.get(id));
      return await awaitLoad({ status, cancel: () => coordinator.cancel(id), pollMs: POLL_MS }, control);
    } finally {
      await this.close();
    }
  }

  private async *closingAfter(frames: AsyncIterable<RowsMessage>): AsyncGenerator<RowsMessage> {
    try {
      for await (const rows of frames) {
        yield rows;
        // While a thread has frames ready, Node takes up to a thousand in a row, and no timer or Ctrl-C gets a turn.
        await turnOfEventLoop();
      }
    } finally {
      await this.close();
    }
  }

  private async close(): Promise<void> {
    this.coordinator.close();
    this.host.close();
    await Promise.all([this.runner.close(), this.finals?.helpers.close()]);
  }
}
