// What is stored for a job whose first page has been planned.
import { createHash } from "node:crypto";
import { type JobRecord, type LoadRecord, newStream } from "../../shared/jobs/job-record.ts";
import type { ScanPlan } from "../../shared/jobs/plan.ts";
import type { PlanHead, StoredPage } from "../../shared/jobs/plan-store.ts";
import { addPage, addUnits, NO_TOTALS } from "../../shared/jobs/plan-totals.ts";
import type { LoadRequest, ScanRequest } from "../../shared/jobs/request.ts";
import type { ErrorData } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { PROTOCOL } from "../../shared/runtime/version.ts";
import { shownNames, shownRequest } from "./shown-request.ts";
import { arrangeStreams } from "./streams.ts";

const MAX_ERROR_LENGTH = 4_000;
/** Without such a source, a query may be repeated from another directory, as schedulers do. */
const RELATIVE_SOURCE = /(from|join)\s*'(?!(\w+:)?\/|[\w+:]+:\/\/|catalog:)/i;

export interface Submission {
  readonly request: ScanRequest;
  readonly streams: number;
  readonly requestId?: string;
  readonly readOnce: boolean;
  /** The reader must know every unit before it starts. */
  readonly wholePlan?: boolean;
  /** If the caller has already planned the scan. */
  readonly plan?: ScanPlan;
  /** A follower's own loads do not count against its user's limit of jobs, since the follower does. */
  readonly isOfFollower?: boolean;
  /** Makes it a load. */
  readonly into?: Omit<LoadRequest, "scan">;
}

export interface NewJob {
  readonly record: JobRecord;
  readonly head: PlanHead;
  readonly firstPage?: StoredPage;
}

type Identity = Pick<JobRecord, "id" | "createdAt" | "expiresAt" | "readOnceLeaseMs"> &
  Pick<LoadRecord, "keeps"> & { readonly planName: string };

export function streamCountOf({ request, into, streams }: Submission): number {
  return request.limit === undefined && into === undefined ? streams : 1;
}

/** A plan of one page is stored with its head. A longer one becomes a log, which is planned on from there. */
export function newJob(
  { planName: name, keeps, ...identity }: Identity,
  submission: Submission,
  plan: ScanPlan,
): NewJob {
  const { request, into } = submission;
  const { spec, units, rest } = plan;
  // A query's limit and its final step are known only from its plan.
  const streamCount = (spec.limit ?? spec.final) === undefined ? streamCountOf(submission) : 1;
  const totals = addPage(NO_TOTALS, plan);
  const common = {
    ...identity,
    v: 2 as const,
    requestHash: hashOf(submission),
    ...shownRequest(request, plan),
    summary: { version: plan.version, counts: totals.counts, warnings: totals.warnings },
    protocol: PROTOCOL,
    needsHold: spec.needsHold,
    patienceMs: request.patienceMs,
    load:
      into &&
      ({ target: shownNames([into.target]), connector: spec.load?.connector, phase: "writing", keeps } as const),
  };
  if (rest === undefined) {
    const streams = arrangeStreams(units, streamCount, request).map((order) => order.map((unit) => units[unit]));
    return {
      record: {
        ...common,
        plan: { name, chunks: 0 },
        streams: streams.map((own) => newStream(addUnits(NO_TOTALS, own))),
      },
      head: { v: spec.v, spec, streams: streams.map((own) => own.map(({ unit }) => unit)) },
    };
  }
  const arranged = streamCount > 1 || (request.seed ?? request.shard) !== undefined || submission.wholePlan === true;
  const log = { pages: 1, isOpen: true, arranged, onDemand: spec.limit !== undefined && !arranged };
  const streams = Array.from({ length: streamCount }, () => newStream(arranged ? NO_TOTALS : totals));
  return {
    record: { ...common, plan: { name, chunks: 0, log }, streams },
    head: { v: spec.v, spec, streams: [] },
    firstPage: { v: 1, units, totals, rest },
  };
}

/**
 * The record of a request that failed before it had a plan. It ends as "aborted", so that a repeat under the same request
 * id is planned afresh and takes its place.
 */
export function unplannedJob(
  { planName: name, id, createdAt }: Pick<Identity, "id" | "createdAt" | "planName">,
  submission: Submission,
  failure: ErrorData,
  now: number,
): JobRecord {
  const { request, into } = submission;
  const error = { ...failure, message: failure.message.slice(0, MAX_ERROR_LENGTH) };
  return {
    v: 1,
    id,
    createdAt,
    expiresAt: now,
    requestHash: hashOf(submission),
    ...shownRequest(request),
    summary: { version: "", counts: {}, warnings: [] },
    plan: { name, chunks: 0 },
    streams: [{ ...newStream(NO_TOTALS), state: "failed", error, seenAt: now }],
    load: into && { target: shownNames([into.target]), phase: "aborting", error },
    ended: { at: now, reason: "aborted" },
  };
}

/** Stored jobs are compared by it, so a request that needs no newer member must keep its hash. */
export function hashOf({ request, streams, readOnce, into }: Submission): string {
  const { sources, options, columns, where, limit, auditLog, splits, seed, shard, sql } = request;
  const sorted = (pairs: Options = {}): unknown => Object.entries(pairs).sort(([a], [b]) => (a < b ? -1 : 1));
  const scan = [sources, sorted(options), columns, where, limit, auditLog, splits.map(sha256)];
  const order = (seed ?? shard) === undefined ? [] : [seed, shard];
  const tables = Object.entries(sql?.tables ?? {}).map(([name, table]) =>
    JSON.stringify([name, table.sources, sorted(table.options)]),
  );
  const query =
    sql === undefined
      ? []
      : [sql.text, tables.sort(), sql.parameters, sql.defaults, RELATIVE_SOURCE.test(sql.text) && sql.directory];
  return sha256(
    JSON.stringify([scan, streams, readOnce, into?.target, sorted(into?.targetOptions), ...order, ...query]),
  );
}

function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}
