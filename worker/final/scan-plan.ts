import { withoutCountedUnits } from "../../query/job/counted-units.ts";
import { type JobRecord, newStream } from "../../shared/jobs/job-record.ts";
import { JobStore } from "../../shared/jobs/job-store.ts";
import { MemoryStore } from "../../shared/jobs/memory-store.ts";
import type { PlanRest } from "../../shared/jobs/pages.ts";
import type { PlanPage } from "../../shared/jobs/plan.ts";
import { addPage, NO_TOTALS } from "../../shared/jobs/plan-totals.ts";
import type { JobSpec } from "../../shared/jobs/spec.ts";
import { finishedPlan, type JobTerms, Plans, type StreamPlan } from "../../shared/jobs/stream-plan.ts";
import type { Clock } from "../../shared/runtime/clock.ts";
import type { Log } from "../../shared/runtime/log.ts";

const PAGES_AHEAD = 8;

export interface ScanPlanContext {
  readonly clock: Clock;
  readonly log: Log;
  readonly planRest: PlanRest;
}

/** The plan of one of a final step's scans. Its log is in memory, because a step that starts again reads all anew. */
export async function openScanPlan(
  context: ScanPlanContext,
  { id, ...terms }: JobTerms & Pick<JobRecord, "id">,
  spec: JobSpec,
  first: PlanPage,
): Promise<StreamPlan> {
  const { clock, log } = context;
  const { units, counts, warnings, rest } = first;
  const summary = { version: "", counts, warnings };
  if (rest === undefined)
    return { ...finishedPlan(spec, summary, units.length, (index) => units[index].unit), ...terms };
  const planRest: PlanRest = async function* (...task) {
    for await (const page of context.planRest(...task)) yield withoutCountedUnits(spec, page);
  };
  const totals = addPage(NO_TOTALS, first);
  const draft: JobRecord = {
    v: 2,
    id,
    ...terms,
    requestHash: "",
    source: "",
    summary,
    plan: { name: id, chunks: 0, log: { pages: 1, isOpen: true, arranged: false, onDemand: spec.limit !== undefined } },
    createdAt: clock.now(),
    expiresAt: Number.MAX_SAFE_INTEGER,
    streams: [newStream(totals)],
  };
  const jobs = new JobStore(new MemoryStore(), clock);
  const job = await jobs.create(draft, { v: 1, spec, streams: [] }, { v: 1, units, totals, rest });
  const plans = new Plans({
    jobs,
    clock,
    log,
    planning: { planRest, maxUnits: Number.MAX_SAFE_INTEGER, pagesAhead: PAGES_AHEAD },
  });
  (await plans.log(job)).lead();
  return plans.stream(job, 0);
}
