import { Counter, Registry } from "prom-client";
import type { Bus } from "../shared/dispatch/bus.ts";
import { addGauge, metricsRoute } from "../shared/http/metrics-route.ts";
import type { Route } from "../shared/http/server.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import type { RunUnit } from "./attempt.ts";

/** The metrics count what goes through the results of `counted`. */
export function workerMetrics(slots: number, bus: Bus): { route: Route; counted(run: RunUnit): RunUnit } {
  const registry = new Registry();
  const counter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers: [registry] });
  const attempts = counter("trawl_worker_attempts_total", "Attempts started.");
  const failures = counter("trawl_worker_failures_total", "Attempts that failed here.", ["code"]);
  const rows = counter("trawl_worker_rows_total", "Rows made for readers of scans.");
  const bytes = counter("trawl_worker_bytes_total", "Arrow bytes made for readers of scans.");
  let busy = 0;
  addGauge(registry, "trawl_worker_slots", "Units that it can run at once.", () => slots);
  addGauge(registry, "trawl_worker_slots_busy", "Units that it is running.", () => Math.min(busy, slots));

  const counted = (runUnit: RunUnit): RunUnit =>
    async function* (task, signal) {
      attempts.inc();
      busy++;
      try {
        for await (const frame of runUnit(task, signal)) {
          if (task.spec.load === undefined) {
            rows.inc(frame.rowCount);
            bytes.inc(frame.body.length);
          }
          yield frame;
        }
      } catch (error) {
        if (!signal.aborted) failures.inc({ code: TrawlError.from(error).code });
        throw error;
      } finally {
        busy--;
      }
    };
  return { route: metricsRoute(registry, bus), counted };
}
