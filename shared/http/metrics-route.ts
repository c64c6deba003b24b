import { collectDefaultMetrics, Gauge, type Registry } from "prom-client";
import type { Bus } from "../dispatch/bus.ts";
import { TrawlError } from "../runtime/errors.ts";
import { VERSION } from "../runtime/version.ts";
import { type Route, reply } from "./server.ts";

/** A gauge that is read when it is scraped. */
export function addGauge(registry: Registry, name: string, help: string, read: () => number): void {
  const gauge: Gauge = new Gauge({ name, help, registers: [registry], collect: () => gauge.set(read()) });
}

/** Serves the registry, with what every server reports added. */
export function metricsRoute(registry: Registry, bus: Bus): Route {
  collectDefaultMetrics({ register: registry });
  addGauge(registry, "trawl_nats_connected", "1 while the server reaches NATS.", () => Number(bus.connected));
  const help = "Always 1, with the server's version as its label.";
  new Gauge({ name: "trawl_build_info", help, labelNames: ["version"], registers: [registry] }).set(
    { version: VERSION },
    1,
  );
  return {
    method: "GET",
    path: "/metrics",
    async answer(response, _, { caller }) {
      if (!caller.isAdmin)
        throw new TrawlError("ACCESS_DENIED", "Metrics cover all users, so only administrators see them.");
      reply(response, registry.contentType, await registry.metrics());
    },
  };
}
