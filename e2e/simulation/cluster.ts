// The real coordinator, worker and reader, joined by simulated connections in place of gRPC.

import { Coordinator } from "../../coordinator/coordinator.ts";
import type { AttemptOrder } from "../../shared/dispatch/job-actor.ts";
import type { StreamRef } from "../../shared/dispatch/stored-reading.ts";
import type { UserLimits } from "../../shared/dispatch/user-shares.ts";
import type { UnitTask } from "../../shared/jobs/spec.ts";
import type { Frame } from "../../shared/reader/frame.ts";
import { FrameBudget } from "../../shared/reader/frame-budget.ts";
import type { Attach } from "../../shared/reader/link.ts";
import type { RowsMessage } from "../../shared/reader/reader.ts";
import type { StreamPosition } from "../../shared/reader/schedule.ts";
import { Channel } from "../../shared/runtime/channel.ts";
import { sleep } from "../../shared/runtime/clock.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { RunUnit } from "../../worker/attempt.ts";
import { UnitHost } from "../../worker/unit-host.ts";
import type { Consumer } from "./consumer.ts";
import { connectorsOf, type Dataset } from "./data.ts";
import { NatsClient, NatsServer } from "./nats.ts";
import { finalStepsOf } from "./queries.ts";
import { FRAMES_IN_TRANSIT, routesOf } from "./routes.ts";
import { Connection, Process, type World } from "./world.ts";

const CALL_TIMEOUT_MS = 4_000;
/** From no room for a second attempt to plenty. The frames here are small, and are taken to be full at first. */
const BUDGET_BYTES = [10_000, 30e6, 512e6, 512e6];
const LIMITS = {
  jobs: 10,
  units: 1e6,
  ticketMs: 600_000,
  maxTicketMs: 600_000,
  abandonMs: 40_000,
  keepEndedMs: 600_000,
  reservesRoom: true,
};

export type Ticket = AttemptOrder;

export interface Worker {
  readonly process: Process;
  readonly host: UnitHost;
  slowUntil: number;
}

export class Cluster {
  readonly nats: NatsServer;
  readonly datasets = new Map<string, Dataset>();
  /** A restarted coordinator takes the place of the dead one, as it would its address. */
  readonly coordinators: { process: Process; coordinator: Coordinator<Ticket>; budget: FrameBudget }[] = [];
  readonly workers = new Map<string, Worker>();
  /** How often each thing worth testing has happened. */
  readonly seen: Record<string, number> = {};
  /** The process of all jobs' clients, which share one budget. */
  readonly client: Process;
  readonly clientBudget: FrameBudget;
  readonly consumers: Consumer[] = [];
  /** Jobs that have not ended, and whose consumer is not paused. */
  activeJobs = 0;
  patienceMs?: number;
  users?: UserLimits;
  onUnitStarted?: (worker: Worker, task: UnitTask) => void;
  running = 0;
  private ids = 0;

  constructor(readonly world: World) {
    this.nats = new NatsServer(world);
    this.client = new Process(world, "client");
    this.clientBudget = new FrameBudget(world.pick(BUDGET_BYTES));
  }

  /** All of trawl's that are alive. */
  get processes(): Process[] {
    const servers = [...this.coordinators, ...this.workers.values()].map(({ process }) => process);
    return [this.client, ...servers.filter(({ alive }) => alive)];
  }

  note(what: string): void {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  startCoordinator(
    place: number,
    connectors = (process: Process) => connectorsOf(process, this.datasets, this.note.bind(this)),
  ): void {
    const process = new Process(this.world, `coordinator-${place}`);
    const nats = new NatsClient(this.nats, process);
    const say = (facts: { outcome?: string; epoch?: number; error?: string }, message: string): void => {
      // A client that resumes a final step is refused, which is no retry.
      if (message === "attempt ended" && !facts.error?.includes("after its first rows"))
        this.note(`attempt ${facts.outcome}`);
      if ((facts.epoch ?? 0) > 1 && (message === "load adopted" || message === "reading started"))
        this.note(`${message} again`);
      if (message === "planning goes on") this.note(message);
    };
    const coordinator = new Coordinator<Ticket>({
      clock: process,
      bus: nats,
      store: nats,
      log: { debug: say, info: say, warn: say, error: say },
      limits: LIMITS,
      users: this.users,
      uniqueId: () => (this.ids++).toString(16),
      connectors: connectors(process),
      issueTicket: (attempt) => attempt,
      ...routesOf(this, process),
    });
    this.coordinators[place] = { process, coordinator, budget: new FrameBudget(this.world.pick(BUDGET_BYTES)) };
  }

  startWorker(slots = this.world.between(1, 2), runUnit?: (process: Process) => RunUnit): void {
    const { world } = this;
    const name = `worker-${this.workers.size}`;
    const process = new Process(world, name);
    const cluster = this;
    async function* run(task: UnitTask, signal: AbortSignal): AsyncGenerator<Frame> {
      cluster.onUnitStarted?.(worker, task);
      if (task.cursor.length > 0) cluster.note("unit resumed");
      const pause = async (): Promise<void> => {
        await sleep(process, world.between(20, 250) * (worker.slowUntil > world.now ? 10 : 1), signal);
        signal.throwIfAborted();
      };
      const leave = (): void => {
        if (process.onDeath.delete(leave)) cluster.running--;
      };
      cluster.running++;
      process.onDeath.add(leave);
      try {
        yield* (cluster.datasets.get(task.spec.connector) as Dataset).read(task, pause);
      } finally {
        leave();
      }
    }
    const bus = new NatsClient(this.nats, process);
    const host = new UnitHost({
      clock: process,
      bus,
      worker: name,
      address: name,
      count: slots,
      run: runUnit?.(process) ?? run,
      finals: finalStepsOf(this, process, bus),
      shared: true,
      users: this.users,
    });
    const worker = { process, host, slowUntil: 0 };
    this.workers.set(name, worker);
  }

  /** Tries the coordinators in turn until one answers, as our client does. */
  async call<Reply>(client: Process, request: (coordinator: Coordinator<Ticket>) => Promise<Reply>): Promise<Reply> {
    for (let turn = this.world.between(0, 1); ; turn++, await sleep(client, 200)) {
      const { process: server, coordinator } = this.coordinators[turn % this.coordinators.length];
      const outcome = await new Promise<{ reply: Reply } | TrawlError | undefined>((resolve) => {
        const settle = (result?: { reply: Reply } | TrawlError): void => {
          cancel();
          connection.leave(server);
          resolve(result);
        };
        const cancel = client.after(CALL_TIMEOUT_MS, settle);
        const connection = new Connection(client, server, (survivor) => survivor === client && settle());
        const answer = (result: { reply: Reply } | TrawlError): void => connection.send(client, () => settle(result));
        connection.send(server, () => void request(coordinator).then((reply) => answer({ reply }), answer));
      });
      if (outcome === undefined) this.note("call repeated");
      else if ("reply" in outcome) return outcome.reply;
      else if (outcome.code !== "CLUSTER_UNAVAILABLE") throw outcome;
    }
  }

  attacher(client: Process, stream: StreamRef): Attach<Ticket> {
    let turn = this.world.between(0, 1);
    return (onMessage) => {
      const { process: server, coordinator } = this.coordinators[turn++ % this.coordinators.length];
      let link: ReturnType<Attach<Ticket>> | undefined;
      let open = true;
      const error = new TrawlError("CLUSTER_UNAVAILABLE", "The connection was reset.").toData();
      const connection = new Connection(client, server, (survivor) => {
        if (survivor === server) link?.close();
        else if (open) onMessage({ type: "closed", error });
      });
      connection.send(server, () => {
        link = coordinator.dispatcher.attach(stream, (message) =>
          connection.send(client, () => open && onMessage(message)),
        );
      });
      return {
        send: (message) => connection.send(server, () => link?.send(message)),
        close() {
          open = false;
          connection.leave(server);
        },
      };
    };
  }

  /** One DoGet of a stock client, whose reader a coordinator runs. Later batches may be in transit when it breaks. */
  async *relay(client: Process, stream: StreamRef, from?: StreamPosition): AsyncGenerator<RowsMessage> {
    const { process: server, coordinator, budget } = this.world.pick(this.coordinators);
    const batches = new Channel<RowsMessage>();
    const credits = new Channel<null>();
    const call = new AbortController();
    const connection = new Connection(client, server, (survivor) => {
      if (survivor === client) return batches.close(new TrawlError("CLUSTER_UNAVAILABLE", "The connection was reset."));
      call.abort();
      credits.close();
    });
    connection.send(server, async () => {
      const credit = credits[Symbol.asyncIterator]();
      const reader = { ...routesOf(this, server), signal: call.signal, budget, from, withPositions: true };
      try {
        for await (const batch of (await coordinator.dispatcher.read(stream, reader)).frames) {
          connection.send(client, () => batches.push(batch));
          if ((await credit.next()).done) return;
        }
        connection.send(client, () => batches.close());
      } catch (error) {
        connection.send(client, () => batches.close(error));
      }
    });
    for (let i = 1; i < FRAMES_IN_TRANSIT; i++) credits.push(null);
    try {
      for await (const batch of batches) {
        yield batch;
        connection.send(server, () => credits.push(null));
      }
    } finally {
      connection.leave(server);
    }
  }
}
