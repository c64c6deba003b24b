// Whether the cluster can run a job, and the command that submits one.
import type { Entrance, Overview } from "../views.ts";
import { byId, type Child, code, element, fillText } from "./dom.ts";
import { fill } from "./fill.ts";
import { counted, sum } from "./format.ts";

interface Health {
  readonly tone: "succeeded" | "straggler" | "failed";
  readonly verdict: string;
  readonly reasons: readonly (readonly Child[])[];
}

let hadJobs: boolean | undefined;

export function showHealth(overview: Overview): void {
  const { tone, verdict, reasons } = healthOf(overview);
  byId("health").className = `note ${tone}`;
  fillText("health-verdict", verdict);
  fill(
    byId("health-reasons"),
    reasons.map((parts) => element("li", "", ...parts)),
  );
  fill(byId("first-job-commands"), firstJobs(overview.entrance));
  // Only a change opens or closes it, so that it stays as the user has left it.
  const hasJobs = Object.values(overview.counts).some((jobs) => jobs > 0);
  if (hadJobs === undefined || (hadJobs && !hasJobs)) byId<HTMLDetailsElement>("first-job").open = !hasJobs;
  hadJobs = hasJobs;
}

function healthOf({ list, workers, running, version }: Overview): Health {
  if (list === undefined) {
    const reason = "No job can be submitted or listed until it is back. Check that NATS is running.";
    return { tone: "failed", verdict: "This coordinator has lost NATS", reasons: [[reason]] };
  }
  if (workers.length === 0) {
    const reason = ["Jobs wait until one joins. Start it with ", code("trawl worker"), " and the cluster's settings."];
    return { tone: "straggler", verdict: "The cluster has no workers", reasons: [reason] };
  }
  const slots = sum(workers, (worker) => worker.slots);
  const facts = [
    `trawl ${version}. NATS is connected. ${counted(workers.length, "worker")} with ${counted(slots, "slot")}.`,
  ];
  const old = workers.filter(({ isTooOld }) => isTooOld).length;
  if (old > 0) {
    const verdict = `${old === workers.length ? "No worker can" : `${counted(old, "worker")} cannot`} run new jobs`;
    return { tone: "straggler", verdict, reasons: [facts, ["Upgrade the workers that are marked as too old below."]] };
  }
  const waiting = running.filter(({ isWaiting }) => isWaiting).length;
  if (waiting === 0) return { tone: "succeeded", verdict: "The cluster is healthy", reasons: [facts] };
  const verdict = `The cluster is up, but an outage holds up ${counted(waiting, "job")}`;
  return { tone: "straggler", verdict, reasons: [facts, ["Each says in the list what it waits for."]] };
}

function firstJobs({ host = location.hostname, port, hasTls, needsToken }: Entrance): Node[] {
  const cluster = `--coordinator ${hasTls ? "grpc+tls://" : ""}${host}:${port}`;
  const token = needsToken ? [" Both need your token in ", code("TRAWL_TOKEN"), "."] : [];
  return [
    element(
      "p",
      "",
      "The first command needs no data. In the second, name a source that the servers can read.",
      ...token,
    ),
    element("pre", "", `trawl sql "SELECT count(*) FROM range(1000000)" ${cluster}`),
    element("pre", "", `trawl scan SOURCE --limit 10 ${cluster}`),
  ];
}
