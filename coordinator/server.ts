import { holdSource } from "../connectors/holding.ts";
import { ROLL_CALL_MS } from "../shared/dispatch/worker-registry.ts";
import { FlightPeers } from "../shared/grpc/flight-peers.ts";
import { flightProto, trawlProto } from "../shared/grpc/protos.ts";
import { serveGrpc } from "../shared/grpc/server.ts";
import { sealTicket } from "../shared/grpc/tickets.ts";
import { serveHttp } from "../shared/http/server.ts";
import { Nats } from "../shared/nats/connection.ts";
import { NatsBus } from "../shared/nats/nats-bus.ts";
import { NatsStore } from "../shared/nats/nats-store.ts";
import { FrameBudget } from "../shared/reader/frame-budget.ts";
import { systemClock as clock, sleep } from "../shared/runtime/clock.ts";
import { VERSION } from "../shared/runtime/version.ts";
import { RosterAnnouncer } from "../shared/server/roster.ts";
import { type RunningServer, type ServerSettings, secureServer } from "../shared/server/settings.ts";
import { Coordinator, type Limits } from "./coordinator.ts";
import { dashboardRoutes } from "./dashboard/routes.ts";
import { Followers } from "./followers/followers.ts";
import { Planner } from "./planning/planner.ts";
import { randomId } from "./scheduling/ids.ts";
import { flightService } from "./services/flight-service.ts";
import { scanService } from "./services/scan-service.ts";
import { type Access, accountsOf, reachOf } from "./users.ts";

/** Our own client goes on at another coordinator, but a stock client's stream cannot, so it gets time to end. */
const STOP_GRACE_MS = 5_000;

export interface CoordinatorSettings extends ServerSettings {
  readonly access: Access;
  readonly limits: Limits;
}

export interface RunningCoordinator extends RunningServer {
  /** Holds at once for new requests, ends the calls of revoked tokens, and tells the workers. */
  setAccess(access: Access): void;
}

export async function startCoordinator(settings: CoordinatorSettings): Promise<RunningCoordinator> {
  const { listen, security, limits, log } = settings;
  let { access } = settings;
  const isBounded = (access.reach.allow ?? access.reach.catalogs) !== undefined;
  const sealer = secureServer(settings, isBounded ? [] : ["an allow list (--allow) or catalogs (--catalogs)"]);
  const nats = await Nats.connect(settings.nats, sealer, log);
  const bus = new NatsBus(nats);
  const workers = new FlightPeers(security);
  security.gate.replace(accountsOf(access));
  const roster = new RosterAnnouncer(clock, bus, randomId(), accountsOf(access));
  const planner = new Planner((user) => reachOf(access, user));
  const coordinator = new Coordinator<Uint8Array>({
    clock,
    bus,
    store: new NatsStore(nats),
    log,
    limits: { ...limits, reservesRoom: true },
    users: security.gate,
    maxJobsOf: (user) => access.users.get(user)?.maxJobs,
    uniqueId: randomId,
    connectors: planner,
    hold: holdSource,
    followers: (context, index) => new Followers({ ...context, planner }, index, limits.jobs),
    open: (assignment, cursor, signal) => workers.openAttempt(assignment, cursor, signal),
    bytesFrom: (assignment) => workers.bytesFrom(assignment),
    issueTicket: (attempt) => sealTicket(sealer, { v: 1, kind: "attempt", ...attempt }),
  });
  const metrics = settings.http ? [(await import("./services/metrics.ts")).coordinatorMetrics(coordinator, bus)] : [];
  await sleep(clock, ROLL_CALL_MS); // So that the first job is planned for all workers.

  const budget = new FrameBudget(settings.memoryBytes);
  const parts = { coordinator, planner, sealer, workers, budget, log, security };
  const grpc = await serveGrpc(listen, security, (server) => {
    server.addService(trawlProto.ScanService.service, scanService(parts));
    server.addService(flightProto.FlightService.service, flightService(parts));
  });
  const entrance = {
    host: ["0.0.0.0", "[::]"].includes(listen.host) ? undefined : listen.host,
    port: grpc.port,
    hasTls: security.tls !== undefined,
    needsToken: security.token !== undefined,
  };
  const routes = [...metrics, ...dashboardRoutes({ coordinator, entrance, hasNats: () => bus.connected })];
  let stopping = false;
  const http = settings.http && (await serveHttp(settings.http, security, () => bus.connected && !stopping, routes));
  log.info(
    { version: VERSION, address: `${listen.host}:${grpc.port}`, http: http && `${settings.http?.host}:${http.port}` },
    "ready",
  );

  return {
    setAccess(next) {
      access = next;
      security.gate.replace(accountsOf(access));
      roster.replace(accountsOf(access));
    },
    async stop() {
      stopping = true;
      await grpc.close(STOP_GRACE_MS);
      for (const part of [http, roster, coordinator, planner, workers]) await part?.close();
      await nats.close();
    },
  };
}
