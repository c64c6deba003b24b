import type { AttemptRecord } from "../../../shared/jobs/attempt-record.ts";
import type { FeedLine, JobDetail } from "../views.ts";
import { jsonLines, request } from "./api.ts";
import { byId } from "./dom.ts";
import { showIncidents } from "./incidents.ts";
import { showSummary } from "./job-summary.ts";
import { type Bar, layOut } from "./layout.ts";
import { Rates } from "./rates.ts";
import { Timeline } from "./timeline.ts";

export interface JobListeners {
  /** A part of a long list of attempts has come. */
  onLife(): void;
  onUpdate(): void;
}

const timeline = new Timeline();
let shown: JobDetail | undefined;

export async function watchJob(id: string, signal: AbortSignal, { onLife, onUpdate }: JobListeners): Promise<void> {
  const rates = new Rates();
  const ended: AttemptRecord[] = [];
  let laidOutFor = "";
  if (id !== shown?.id) timeline.zoomTo(undefined);
  for await (const line of jsonLines<FeedLine>(await request(`jobs/${id}`, { signal }))) {
    if ("ended" in line) {
      ended.push(...line.ended);
      onLife();
      continue;
    }
    const { job, now, open } = line;
    const workers = line.workers.map(({ worker }) => worker);
    const contents = JSON.stringify([ended.length, open, workers]);
    if (contents !== laidOutFor) {
      const layout = layOut(ended.concat(open));
      showIncidents(layout, job.streams, zoomOn);
      byId("units").hidden = layout.bars.length === 0;
      timeline.show(layout, new Set(workers));
    }
    laidOutFor = contents;
    shown = job;
    rates.update(job.status === "running" ? [{ ...job.progress, id, seenAt: job.seenAt }] : [], now);
    showSummary(line, rates.of(id));
    onUpdate();
  }
}

function zoomOn({ attempt, next }: Bar): void {
  const end = Math.max(attempt.end, next?.attempt.end ?? 0);
  const margin = (end - attempt.start) / 2;
  timeline.zoomTo({ from: attempt.start - margin, to: end + margin });
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function effectOfCancel({ load, follower }: JobDetail): string {
  if (follower) return "Its target will get no more changes.";
  return load ? (load.afterFailure ?? "What it has written will be removed.") : "Its readers will get an error.";
}

byId("cancel").addEventListener("click", async () => {
  const job = shown as JobDetail;
  if (!confirm(`Cancel job ${job.id}? ${effectOfCancel(job)}`)) return;
  await request(`jobs/${job.id}/cancel`, { method: "POST" }).catch((error) => {
    alert(`The job may not have been cancelled. ${error.message}`);
  });
});
