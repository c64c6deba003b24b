import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import type { Bus } from "../../shared/dispatch/bus.ts";
import type { LedgerListener } from "../../shared/dispatch/reading-ledger.ts";
import { addGauge, metricsRoute } from "../../shared/http/metrics-route.ts";
import type { Route } from "../../shared/http/server.ts";
import { OUTCOMES } from "../../shared/jobs/attempt-record.ts";
import { lagSecondsOf } from "../../shared/jobs/follower-record.ts";
import type { Coordinator } from "../coordinator.ts";
import type { JobIndex } from "../scheduling/job-index.ts";

export function coordinatorMetrics({ dispatcher, registry: cluster, index }: Coordinator<Uint8Array>, bus: Bus): Route {
  const registry = new Registry();
  const gauge = addGauge.bind(null, registry);
  gauge("trawl_queue_depth", "Attempts that wait for a slot.", () => dispatcher.total("queued"));
  gauge("trawl_units_left", "Unfinished units of the readings under way.", () => dispatcher.total("unitsLeft"));
  gauge("trawl_attempts_running", "Attempts that have a slot.", () => dispatcher.total("running"));
  gauge("trawl_cluster_jobs", "Pending and running jobs of the cluster.", () => index.unfinished);
  gauge("trawl_cluster_workers", "Workers of the cluster.", () => cluster.workers.length);
  gauge("trawl_cluster_slots", "Slots of all workers.", () => cluster.slots);
  followerLags(registry, index);
  dispatcher.listener = counters(registry);
  return metricsRoute(registry, bus);
}

/** Every coordinator reports every follower, so that the lag of one whose coordinator has died goes on growing. */
function followerLags(registry: Registry, index: JobIndex): void {
  const lags: Gauge = new Gauge({
    name: "trawl_follower_lag_seconds",
    help: "How far a follower's target is behind its source, or how long its first copy has taken.",
    labelNames: ["job_id"],
    registers: [registry],
    collect() {
      lags.reset();
      for (const { id, follower, createdAt } of index.followers)
        lags.set({ job_id: id }, lagSecondsOf({ reachedAt: follower?.reachedAt ?? createdAt }, Date.now()) ?? 0);
    },
  });
}

function counters(registry: Registry): LedgerListener {
  const registers = [registry];
  const counter = (name: string, help: string, outcomes: readonly string[] = []): Counter => {
    const made = new Counter({ name, help, registers, labelNames: outcomes.length > 0 ? ["outcome"] : [] });
    // A series that begins at 1 hides its first event from rate().
    for (const outcome of outcomes) made.inc({ outcome }, 0);
    return made;
  };
  const attempts = counter("trawl_attempts_total", "Ended attempts.", OUTCOMES);
  const readings = counter("trawl_readings_total", "Ended readings.", [
    "succeeded",
    "failed",
    "cancelled",
    "abandoned",
  ]);
  const stragglers = counter("trawl_stragglers_total", "Ended attempts beside which a second one was started.");
  const rows = counter("trawl_rows_total", "Rows of ended attempts.");
  const bytes = counter("trawl_bytes_total", "Arrow bytes of ended attempts.");
  const seconds = new Histogram({
    name: "trawl_attempt_duration_seconds",
    help: "From a slot's claim to the attempt's end.",
    buckets: exponentialBuckets(1 / 64, 4, 9),
    registers,
  });
  return {
    attemptEnded(record) {
      attempts.inc({ outcome: record.outcome });
      if (record.straggler) stragglers.inc();
      rows.inc(record.rows);
      bytes.inc(record.bytes);
      seconds.observe((record.end - record.start) / 1000);
    },
    readingEnded(outcome) {
      const isCancelled = outcome.state === "failed" && outcome.error.code === "CANCELLED";
      readings.inc({ outcome: isCancelled ? "cancelled" : outcome.state });
    },
  };
}
