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
import { type RunningServer, type ServerSettings, secureServer } from "../shared/server/settings.ts";
import { Coordinator, type Limits } from "./coordinator.ts";
import { dashboardRoutes } from "./dashboard/routes.ts";
import { Followers } from "./followers/followers.ts";
import type { Reach } from "./planning/catalogs.ts";
import { Planner } from "./planning/planner.ts";
import { randomId } from "./scheduling/ids.ts";
import { flightService } from "./services/flight-service.ts";
import { scanService } from "./services/scan-service.ts";

/** Our own client goes on at another coordinator, but a stock client's stream cannot, so it gets time to end. */
const STOP_GRACE_MS = 5_000;

export interface CoordinatorSettings extends ServerSettings, Reach {
  readonly limits: Limits;
}

export async function startCoordinator(settings: CoordinatorSettings): Promise<RunningServer> {
  const { listen, security, limits, log } = settings;
  const isBounded = settings.allow !== undefined || settings.catalogs !== undefined;
  const sealer = secureServer(settings, isBounded ? [] : ["an allow list (--allow) or catalogs (--catalogs)"]);
  const nats = await Nats.connect(settings.nats, sealer, log);
  const bus = new NatsBus(nats);
  const workers = new FlightPeers(security);
  const planner = new Planner(settings);
  const coordinator = new Coordinator<Uint8Array>({
    clock,
    bus,
    store: new NatsStore(nats),
    log,
    limits: { ...limits, reservesRoom: true },
    uniqueId: randomId,
    connectors: planner,
    hold: holdSource,
    followers: (context, index) => new Followers({ ...context, planner }, index, limits.jobs),
    open: (assignment, cursor, signal) => workers.openAttempt(assignment, cursor, signal),
    bytesFrom: (assignment) => workers.bytesFrom(assignment),
    issueTicket: (attempt) => sealTicket(sealer, { v: 1, kind: "attempt", ...attempt }),
  });
  const routes = settings.http
    ? [(await import("./services/metrics.ts")).coordinatorMetrics(coordinator, bus), ...dashboardRoutes(coordinator)]
    : [];
  await sleep(clock, ROLL_CALL_MS); // So that the first job is planned for all workers.

  const budget = new FrameBudget(settings.memoryBytes);
  const parts = { coordinator, planner, sealer, workers, budget, log, security, catalogs: settings.catalogs ?? {} };
  const grpc = await serveGrpc(listen, security, (server) => {
    server.addService(trawlProto.ScanService.service, scanService(parts));
    server.addService(flightProto.FlightService.service, flightService(parts));
  });
  let stopping = false;
  const http = settings.http && (await serveHttp(settings.http, security, () => bus.connected && !stopping, routes));
  log.info({ address: `${listen.host}:${grpc.port}`, http: http && `${settings.http?.host}:${http.port}` }, "ready");

  return {
    async stop() {
      stopping = true;
      await grpc.close(STOP_GRACE_MS);
      for (const part of [http, coordinator, planner, workers]) await part?.close();
      await nats.close();
    },
  };
}
