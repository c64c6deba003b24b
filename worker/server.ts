import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { FlightData } from "../proto/generated/arrow/flight/protocol/FlightData.ts";
import type { Ticket__Output } from "../proto/generated/arrow/flight/protocol/Ticket.ts";
import type { AttemptOrder } from "../shared/dispatch/job-actor.ts";
import { UserShares } from "../shared/dispatch/user-shares.ts";
import { describeFrame, flightStream, withinBudget } from "../shared/grpc/flight-data.ts";
import { flightProto } from "../shared/grpc/protos.ts";
import { callerOf, serveGrpc, streaming } from "../shared/grpc/server.ts";
import { openTicket } from "../shared/grpc/tickets.ts";
import { serveHttp } from "../shared/http/server.ts";
import { JobStore } from "../shared/jobs/job-store.ts";
import { outputFields } from "../shared/jobs/spec.ts";
import { Plans } from "../shared/jobs/stream-plan.ts";
import { Nats } from "../shared/nats/connection.ts";
import { NatsBus } from "../shared/nats/nats-bus.ts";
import { NatsStore } from "../shared/nats/nats-store.ts";
import type { Frame } from "../shared/reader/frame.ts";
import { FrameBudget } from "../shared/reader/frame-budget.ts";
import { systemClock as clock } from "../shared/runtime/clock.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import { VERSION } from "../shared/runtime/version.ts";
import type { HostPort } from "../shared/server/address.ts";
import type { Caller } from "../shared/server/caller.ts";
import { followRoster } from "../shared/server/roster.ts";
import { type RunningServer, type ServerSettings, secureServer } from "../shared/server/settings.ts";
import type { RunUnit } from "./attempt.ts";
import { serveStream } from "./direct-stream.ts";
import { clusterFinals } from "./final/cluster-finals.ts";
import { UnitHost } from "./unit-host.ts";
import { type UnitThreads, unitThreads } from "./unit-threads.ts";

/** Parked attempts end at once, but a stock client's direct stream cannot move, so it gets time to end. */
const STOP_GRACE_MS = 8_000;

export interface WorkerSettings extends ServerSettings {
  /** Where readers reach it. With port 0, the port that it listens on. */
  readonly advertise?: HostPort;
  readonly slots: number;
}

export async function startWorker(settings: WorkerSettings): Promise<RunningServer> {
  const { listen, security, slots, log } = settings;
  const sealer = secureServer(settings);
  const budget = new FrameBudget(settings.memoryBytes);
  const threads = unitThreads(slots, true);
  threads.warm(slots);
  const spareThread = unitThreads(1, true);
  const nats = await Nats.connect(settings.nats, sealer, log);
  const bus = new NatsBus(nats);
  const stopFollowingUsers = followRoster(clock, bus, (accounts) => {
    security.gate.replace(accounts);
    log.debug({ users: accounts.length }, "users received");
  });
  const jobs = new JobStore(new NatsStore(nats), clock);
  const plans = new Plans({ jobs, clock, log });
  const metrics = settings.http && (await import("./metrics.ts")).workerMetrics(slots, bus);
  const runOn = (pool: UnitThreads): RunUnit => (metrics ? metrics.counted(pool.run.bind(pool)) : pool.run.bind(pool));
  const worker = `${hostname()}-${randomBytes(3).toString("hex")}`;
  // The host announces the port, and so can start only once that is bound.
  let host: UnitHost | undefined;

  const openOwn = (order: AttemptOrder, cursor: Uint8Array, signal: AbortSignal): AsyncIterable<Frame> => {
    log.debug({ ...order.offer, ...order.numbers, resumed: cursor.length > 0 }, "attempt opened");
    return (host as UnitHost).openClaimed(order, cursor, signal);
  };
  const users = security.gate;
  const finals = clusterFinals({
    users,
    jobs,
    plans,
    clock,
    log,
    bus,
    worker,
    slots,
    budget,
    sealer,
    security,
    openOwn,
  });
  // It hears every reading of the cluster, so a worker makes it only once it must.
  let userShares: UserShares | undefined;
  const sharesFor = (user: string | undefined): UserShares | undefined => {
    if (users.maxSlotsOf(user) === undefined) return undefined;
    userShares ??= new UserShares(clock, bus, users);
    return userShares;
  };

  const doGet = ({ ticket: bytes }: Ticket__Output, caller: Caller, signal: AbortSignal): AsyncIterable<FlightData> => {
    const { ticket, cursor, encoding } = openTicket(sealer, bytes, caller);
    if (host === undefined) throw new TrawlError("WORKER_LOST", "The worker is still starting.");
    if (ticket.kind !== "attempt") {
      const context = { jobs, plans, clock, log, bus, sealer, host, budget, worker, slots };
      return serveStream({ ...context, userShares: sharesFor(ticket.user) }, ticket, signal);
    }
    // Otherwise it would answer that the claim has lapsed, and the reader would try for ever.
    if (ticket.address !== address)
      throw new TrawlError("WORKER_LOST", `Another worker answers at ${ticket.address}. Check --advertise.`);
    return flightStream(outputFields(ticket.spec), openOwn({ ...ticket, encoding }, cursor, signal), describeFrame);
  };
  const grpc = await serveGrpc(listen, security, (server) => {
    server.addService(flightProto.FlightService.service, {
      DoGet: streaming((ticket: Ticket__Output, signal, headers) =>
        withinBudget(budget, doGet(ticket, callerOf(headers), signal), "borrowed"),
      ),
    });
  });
  const address = advertisedAddress(settings, grpc.port);
  const onCrash = (error: TrawlError, job?: string): void =>
    log.error({ job, error: error.message }, "a slot starts afresh");
  host = new UnitHost({
    clock,
    bus,
    worker,
    address,
    count: slots,
    run: runOn(threads),
    runSpare: runOn(spareThread),
    finals: finals.steps,
    shared: true,
    users,
    onCrash,
    onParked: (job) => log.debug({ job }, "attempt parked"),
  });
  let stopping = false;
  const routes = metrics ? [metrics.route] : [];
  const http = settings.http && (await serveHttp(settings.http, security, () => bus.connected && !stopping, routes));
  log.info({ version: VERSION, worker, address, slots, http: http && `${settings.http?.host}:${http.port}` }, "ready");

  return {
    async stop() {
      stopping = true;
      await host.drain();
      await grpc.close(STOP_GRACE_MS);
      for (const part of [http, host, userShares, finals, threads, spareThread]) await part?.close();
      stopFollowingUsers();
      await nats.close();
    },
  };
}

function advertisedAddress({ listen, advertise }: WorkerSettings, port: number): string {
  if (advertise !== undefined) return `${advertise.host}:${advertise.port || port}`;
  return `${listen.host === "0.0.0.0" || listen.host === "[::]" ? hostname() : listen.host}:${port}`;
}
