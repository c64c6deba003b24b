import { canRun, versionOf } from "../../shared/dispatch/old-workers.ts";
import type { Asked } from "../../shared/http/server.ts";
import { JOB_STATUSES } from "../../shared/jobs/job-record.ts";
import { systemClock as clock } from "../../shared/runtime/clock.ts";
import { ignoring } from "../../shared/runtime/errors.ts";
import { PROTOCOL, VERSION } from "../../shared/runtime/version.ts";
import type { Coordinator } from "../coordinator.ts";
import { viewOf } from "./job-views.ts";
import type { Entrance, JobList, Overview } from "./views.ts";

const JOBS_A_PAGE = 25;

export interface DashboardParts {
  readonly coordinator: Coordinator<Uint8Array>;
  readonly entrance: Entrance;
  hasNats(): boolean;
}

export async function overviewOf({ coordinator, entrance, hasNats }: DashboardParts, asked: Asked): Promise<Overview> {
  const { index, registry } = coordinator;
  const { caller } = asked;
  // The search comes first, since it brings the counts up to date.
  const list = hasNats() ? await listOf(coordinator, asked) : undefined;
  return {
    now: clock.now(),
    user: caller.user,
    isAdmin: caller.isAdmin,
    entrance,
    version: VERSION,
    workers: registry.workers.map((worker) => ({
      ...worker,
      version: versionOf(worker),
      isTooOld: !canRun(worker, { protocol: PROTOCOL }),
    })),
    counts: index.counts(caller),
    running: index.paces(caller),
    list,
  };
}

async function listOf(coordinator: Coordinator<Uint8Array>, { caller, query }: Asked): Promise<JobList> {
  const given = (name: string): string | undefined => query.get(name)?.trim() || undefined;
  const { jobs, ...page } = await coordinator.index.search(caller, {
    states: JOB_STATUSES.filter((status) => status === given("state")),
    idPrefix: given("id"),
    source: given("source"),
    user: given("user"),
    page: given("page"),
    order: "activity",
    limit: JOBS_A_PAGE,
  });
  const heldId = given("held");
  const isPushedOut = heldId !== undefined && !jobs.some(({ id }) => id === heldId);
  const held = isPushedOut ? await coordinator.jobOf(caller, heldId).catch(ignoring("NOT_FOUND")) : undefined;
  const now = clock.now();
  return { ...page, jobs: jobs.map((job) => viewOf(job, now)), held: held && viewOf(held, now) };
}
