import { sleep, systemClock } from "../../../shared/runtime/clock.ts";
import type { Overview, WorkerView } from "../views.ts";
import { request } from "./api.ts";
import { byId, code, element, fillFigures, fillText } from "./dom.ts";
import { fill, keyed } from "./fill.ts";
import { count, roughly, size, sum } from "./format.ts";
import { showHealth } from "./health.ts";
import { keepingRowInPlace, listQuery, showJobs } from "./job-list.ts";
import { Rates } from "./rates.ts";

const REFRESH_MS = 1_000;

/** It outlives a search, so that typing does not blank the speeds. */
const rates = new Rates();

export async function watchOverview(signal: AbortSignal, onUpdate: () => void): Promise<void> {
  for (; !signal.aborted; await sleep(systemClock, REFRESH_MS, signal)) {
    const overview: Overview = await (await request(`overview?${listQuery()}`, { signal })).json();
    const { now, user, running, workers } = overview;
    document.title = "trawl";
    rates.update(running, now);
    fillText("caller", user ?? "");
    keepingRowInPlace(() => {
      showHealth(overview);
      showTotals(overview);
      showJobs(overview, rates);
    });
    fill(byId("workers"), workers.toSorted((a, b) => a.worker.localeCompare(b.worker)).map(workerItem));
    onUpdate();
  }
}

function showTotals({ workers, counts, running }: Overview): void {
  const total = (part: "rows" | "bytes"): number => sum(running, ({ id }) => rates.of(id)?.[part] ?? 0);
  fillFigures("cluster-figures", {
    "Running jobs": [count(counts.running), counts.pending > 0 ? `and ${count(counts.pending)} pending` : ""],
    "Busy slots": [count(sum(workers, busySlots)), `of ${count(sum(workers, ({ slots }) => slots))}`],
    "Units left": [count(sum(running, ({ unitsLeft }) => unitsLeft))],
    Throughput: [`${size(total("bytes"))}/s`, `${roughly(Math.round(total("rows")))} rows/s`],
  });
}

/** A stock client's direct stream takes no slot, and may wait for a thread. */
function busySlots({ busy, slots }: WorkerView): number {
  return Math.min(busy, slots);
}

function workerItem(view: WorkerView): Node {
  const { worker, address, slots, version, isTooOld } = view;
  const busy = busySlots(view);
  const marks = Array.from({ length: slots }, (_, slot) => element("span", slot < busy ? "running" : ""));
  const facts = element("div", "faint", `${address} · ${busy} of ${slots} busy`);
  const release = element("span", isTooOld ? "cause straggler" : "faint", isTooOld ? `${version}, too old` : version);
  return keyed(worker, element("li", "", code(worker), " ", release, facts, element("div", "slots", ...marks)));
}
