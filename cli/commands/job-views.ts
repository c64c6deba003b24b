// Jobs as the command line prints them.
import type { Job } from "../../client/remote.ts";
import type { UnitList__Output as UnitList } from "../../proto/generated/trawl/v1/UnitList.ts";
import { decodeProgress } from "../../shared/grpc/link-messages.ts";
import { summaryOf } from "../../shared/grpc/summary-message.ts";
import { withScans } from "../../shared/reader/scans-progress.ts";
import { describeWait } from "../../shared/runtime/patience.ts";
import type { Listing } from "../output/listing.ts";
import { alignColumns } from "../terminal.ts";

const COLUMNS = {
  id: "text",
  state: "text",
  user: "text",
  createdAt: "text",
  finishedAt: "text",
  unitsDone: "number",
  units: "number",
  rows: "number",
  bytes: "number",
  source: "text",
  target: "text",
  columns: "text",
  where: "text",
  limit: "number",
  query: "text",
  errorCode: "text",
  error: "text",
} as const;

export function listingOf(jobs: readonly Job[]): Listing {
  const records = jobs.map(recordOf);
  const rows = records.map(({ id, state, user, createdAt, finishedAt, units, progress, error, ...asked }) => {
    const { source, target, columns, where, limit, query } = asked;
    const counts = { unitsDone: progress.units, units, rows: progress.rows, bytes: progress.bytes };
    const request = { source, target, columns: columns?.join(","), where, limit, query };
    return {
      id,
      state,
      user,
      createdAt,
      finishedAt,
      ...counts,
      ...request,
      errorCode: error?.code,
      error: error?.message,
    };
  });
  return { table: () => tableOf(jobs), records, columns: COLUMNS, rows };
}

function timeOf(stamp: Job["createdAt"]): string | undefined {
  return stamp === null ? undefined : new Date(stamp.seconds * 1000 + stamp.nanos / 1e6).toISOString();
}

export function recordOf(job: Job) {
  const outline = { ...summaryOf(job.plan), unitCount: job.units };
  const { progress, unitCount: units } = withScans(outline, decodeProgress(job.progress));
  const { id, state, source, target, receipt, plan, error, createdAt, finishedAt, expiresAt } = job;
  const profile = Object.entries(progress.profile ?? {}).map(([name, value]) => [name, Math.round(value)]);
  return {
    id,
    state: state.replace("JOB_STATE_", "").toLowerCase(),
    user: job.user || undefined,
    source,
    query: job.query || undefined,
    tables: job.tables.length > 0 ? job.tables : undefined,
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
export function linesOf(job: Job, parts: readonly UnitList[]): string[] {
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

/** A cluster without users has no column for them. */
function tableOf(jobs: readonly Job[]): string[] {
  const ifUsers = (cell: string): string[] => (jobs.some(({ user }) => user !== "") ? [cell] : []);
  const rows = jobs.map(recordOf).map(({ id, state, user = "-", createdAt, units, planning, progress, ...asked }) => {
    const source = asked.target === undefined ? asked.source : `${asked.source} -> ${asked.target}`;
    const done = `${progress.units}/${units}${planning ? "+" : ""}`;
    return [id, state, ...ifUsers(user), `${createdAt?.slice(0, 19)}Z`, done, `${progress.rows}`, source];
  });
  const names = ["ID", "STATE", ...ifUsers("USER"), "CREATED", "UNITS", "ROWS", "SOURCE"];
  const [head, ...lines] = alignColumns([names, ...rows]);
  return [head, ...jobs.map((job, i) => [lines[i], ...remarksOn(job).map((remark) => `(${remark})`)].join("  "))];
}

function remarksOn({ follower, progress, state, error }: Job): string[] {
  const lag = follower?.lagSeconds === undefined ? "" : `, lag ${follower.lagSeconds.toFixed(1)} s`;
  const position = follower?.position
    ? `follower at position ${follower.position}${lag}`
    : "follower with no position yet";
  return [
    ...(follower ? [position] : []),
    ...(progress?.waiting ? [describeWait(progress.waiting)] : []),
    ...(state === "JOB_STATE_FAILED" && error ? [error.code] : []),
  ];
}
