import type { Command } from "commander";
import type { Job } from "../../client/remote.ts";
import type { UnitList__Output as UnitList } from "../../proto/generated/trawl/v1/UnitList.ts";
import { decodeProgress } from "../../shared/grpc/link-messages.ts";
import { summaryOf } from "../../shared/grpc/summary-message.ts";
import { withScans } from "../../shared/reader/scans-progress.ts";
import { describeWait } from "../../shared/runtime/patience.ts";
import { addClusterFlags, type ClusterFlags, clusterOf, USUAL_ADDRESS } from "../cluster-flags.ts";
import { interruptible } from "../interrupt.ts";
import { alignColumns, printLines, tell } from "../terminal.ts";

export function addJobCommands(program: Command): void {
  const jobs = program
    .command("jobs")
    .description("list a cluster's newest jobs, or print one as JSON, with the rows, bytes and attempts of each unit")
    .argument("[id]");
  addClusterFlags(jobs, USUAL_ADDRESS).action((id: string | undefined, flags: ClusterFlags) =>
    interruptible(async (signal) => {
      const cluster = await clusterOf(flags);
      if (id === undefined) await printLines(tableOf(await cluster.jobs(signal)));
      else await printLines(linesOf(await cluster.job(id, signal), await cluster.units(id, signal)));
    }),
  );

  const cancel = program.command("cancel").description("stop a job and revoke its tickets").argument("<id>");
  addClusterFlags(cancel, USUAL_ADDRESS).action((id: string, flags: ClusterFlags) =>
    interruptible(async (signal) => {
      const { state } = recordOf(await (await clusterOf(flags)).cancel(id, signal));
      if (state === "running")
        tell(`Load ${id} is being cancelled, unless its commit had begun. See "trawl jobs ${id}".`);
      else tell(state === "cancelled" ? `Job ${id} is cancelled.` : `Job ${id} had already ${state}.`);
    }),
  );
}

function timeOf(stamp: Job["createdAt"]): string | undefined {
  return stamp === null ? undefined : new Date(stamp.seconds * 1000 + stamp.nanos / 1e6).toISOString();
}

function recordOf(job: Job) {
  const outline = { ...summaryOf(job.plan), unitCount: job.units };
  const { progress, unitCount: units } = withScans(outline, decodeProgress(job.progress));
  const { id, state, source, target, receipt, plan, error, createdAt, finishedAt, expiresAt } = job;
  const profile = Object.entries(progress.profile ?? {}).map(([name, value]) => [name, Math.round(value)]);
  return {
    id,
    state: state.replace("JOB_STATE_", "").toLowerCase(),
    source,
    columns: job.selection?.columns.length ? job.selection.columns : undefined,
    where: job.selection?.where || undefined,
    limit: job.selection?.limit,
    target: target || undefined,
    ...(job.follower && {
      stateFolder: job.follower.state,
      position: job.follower.position || undefined,
      lagSeconds: job.follower.lagSeconds,
    }),
    version: plan?.version,
    warnings: plan?.warnings,
    units,
    planning: job.planning || undefined,
    progress: { ...progress, profile: Object.fromEntries(profile) },
    receipt: receipt ? JSON.parse(receipt) : undefined,
    error: error ?? undefined,
    createdAt: timeOf(createdAt),
    finishedAt: timeOf(finishedAt),
    expiresAt: timeOf(expiresAt),
  };
}

/** One JSON object, in which each unit has a line of its own. */
function linesOf(job: Job, parts: readonly UnitList[]): string[] {
  const record = { ...recordOf(job), omittedAttempts: parts[0].omittedAttempts || undefined, unitRecords: [] };
  const units = parts.flatMap((part) => part.units).map((unit) => JSON.stringify(unitRecordOf(unit)));
  return [
    ...JSON.stringify(record, null, 2).split("\n").slice(0, -2),
    '  "unitRecords": [',
    ...units.map((unit, i) => `    ${unit}${i < units.length - 1 ? "," : ""}`),
    "  ]",
    "}",
  ];
}

function unitRecordOf({ stream, unit, rows, bytes, attempts }: UnitList["units"][number]): object {
  const shown = attempts.map(({ worker, outcome, startedAt, durationMs, rows, bytes, straggler, error }) => ({
    worker,
    outcome,
    startedAt: timeOf(startedAt),
    durationMs,
    rows,
    bytes,
    straggler: straggler || undefined,
    error: error ?? undefined,
  }));
  return { stream, unit, rows, bytes, attempts: shown };
}

function tableOf(jobs: readonly Job[]): string[] {
  const rows = jobs.map(recordOf).map(({ id, state, createdAt, units, planning, progress, source }) => {
    return [
      id,
      state,
      `${createdAt?.slice(0, 19)}Z`,
      `${progress.units}/${units}${planning ? "+" : ""}`,
      `${progress.rows}`,
      source,
    ];
  });
  const [head, ...lines] = alignColumns([["ID", "STATE", "CREATED", "UNITS", "ROWS", "SOURCE"], ...rows]);
  return [head, ...jobs.map((job, i) => [lines[i], ...remarksOn(job).map((remark) => `(${remark})`)].join("  "))];
}

function remarksOn({ follower, progress }: Job): string[] {
  const lag = follower?.lagSeconds === undefined ? "" : `, lag ${follower.lagSeconds.toFixed(1)} s`;
  const position = follower?.position
    ? `follower at position ${follower.position}${lag}`
    : "follower with no position yet";
  return [...(follower ? [position] : []), ...(progress?.waiting ? [describeWait(progress.waiting)] : [])];
}
