// Plans and commits loads, the same way for every target and wherever it runs.

import { createHash } from "node:crypto";
import { pagesOf } from "../shared/jobs/pages.ts";
import type { Facts, LoadPlan, PlannedUnit, PlanPage, ScanPlan } from "../shared/jobs/plan.ts";
import { addPage, NO_TOTALS } from "../shared/jobs/plan-totals.ts";
import type { LoadRequest } from "../shared/jobs/request.ts";
import { type JobSpec, type LoadSpec, type LoadUnit, outputFields } from "../shared/jobs/spec.ts";
import { hasCode, invalidRequest, TrawlError } from "../shared/runtime/errors.ts";
import { redactError } from "../shared/runtime/redact.ts";
import type { Access } from "../shared/storage/open-storage.ts";
import { type PlanningAccess, planScan, planScanRest } from "./planning.ts";
import { kindOf, loadTarget } from "./registry.ts";
import { requestHashOf } from "./request-hash.ts";
import type { Target, Upkeep } from "./target.ts";

const REPEATED =
  "An earlier run with this request id has committed, so nothing was written. It may have read an older version of the source.";

/** What interrupts a commit and does not pass by itself. */
const LASTING_REFUSALS = ["ACCESS_DENIED", "UNAUTHENTICATED", "NOT_ALLOWED", "CORRUPT_DATA", "UNSUPPORTED"] as const;

export interface LoadOrder {
  readonly job: string;
  readonly run: string;
  readonly parallelism: number;
  readonly targetAllow?: readonly string[];
}

/** Each unit of a load is a list of the source's units. A query brings its own `planRows`. */
export async function planLoad(
  request: LoadRequest,
  bounds: PlanningAccess,
  order: LoadOrder,
  planRows = planScan,
): Promise<LoadPlan> {
  const { job, run, parallelism, targetAllow: allow } = order;
  const { target, targetOptions: options } = request;
  if (target === "") throw invalidRequest("The request names no target.");
  if ((request.scan.seed ?? request.scan.shard) !== undefined)
    throw invalidRequest("A load takes no seed and no shard.");
  const place = { connector: kindOf(target), options, allow };
  // A target that can only be read is refused before the source is planned.
  const { needsWholePlan, keyColumns } = await loadTarget(place.connector);
  const asked = { target, job, requestHash: requestHashOf(request), run };
  const upkeep = await withTarget(place, bounds.signal, async (kind, access) =>
    kind.planUpkeep?.({ ...asked, parallelism }, access),
  );
  if (upkeep !== undefined) {
    if (String(request.scan.sources) === target && request.scan.sql === undefined) return asLoadPlan(upkeep, place);
    throw invalidRequest("A compaction loads no rows, so its source must be its target. Use trawl compact.");
  }
  const first = await planRows(request.scan, bounds, parallelism, 1, keyColumns?.(options));
  let scan = needsWholePlan ? await whole(first, bounds.signal) : first;
  const hash = createHash("sha256").update(
    JSON.stringify([scan.version, scan.spec.readFields, scan.spec.where, scan.spec.limit]),
  );
  if (scan.spec.v > 1)
    hash.update(
      JSON.stringify([
        scan.spec.unitSql,
        scan.spec.final?.text,
        scan.spec.final?.scans.map(({ spec }) => [spec.where, spec.unitSql]),
      ]),
    );
  for (const { unit } of scan.units) hash.update(JSON.stringify(unit));
  const facts = {
    ...asked,
    planHash: hash.digest("hex"),
    unitCount: scan.units.length,
    fields: outputFields(scan.spec),
    ...scan.key,
    interval: request.scan.changes?.interval,
  };
  const prepared = await withTarget(place, bounds.signal, (kind, access) => kind.prepare(facts, access));
  if ("committed" in prepared) {
    return { ...scan, units: [], rest: undefined, committed: prepared.committed, warnings: [REPEATED] };
  }
  if (prepared.maxUnits !== undefined && scan.rest !== undefined) scan = await whole(scan, bounds.signal);
  return {
    ...scan,
    ...asLoadPage(scan, 0, scan.spec.limit === undefined ? prepared.maxUnits : 1),
    spec: { ...scan.spec, load: { ...place, targetSpec: prepared.spec } },
    warnings: [...scan.warnings, ...(prepared.warnings ?? [])],
    keepsMs: scan.isRepeatable ? prepared.keepsMs : undefined,
  };
}

function asLoadPlan({ spec, units, version }: Upkeep<unknown>, place: Omit<LoadSpec, "targetSpec">): LoadPlan {
  const noSource = { connector: place.connector, connectorSpec: null, options: {}, readFields: [], outputCount: 0 };
  return {
    spec: { v: 1, ...noSource, load: { ...place, targetSpec: spec } },
    units: units.map(({ unit: work, bytes }, index) => ({
      unit: { index, sourceUnits: [], work } satisfies LoadUnit,
      bytes,
    })),
    version,
    counts: {},
    warnings: [],
  };
}

/** The `rest` of a load's page. */
interface LoadRest {
  readonly nextIndex: number;
  readonly ofScan: unknown;
}

/** The later pages of a scan or a load. */
export async function* planRest(spec: JobSpec, rest: unknown, signal: AbortSignal): AsyncGenerator<PlanPage> {
  if (spec.load === undefined) return yield* planScanRest(spec, rest, signal);
  let { nextIndex, ofScan } = rest as LoadRest;
  for await (const found of planScanRest(spec, ofScan, signal)) {
    const page = asLoadPage(found, nextIndex, spec.limit === undefined ? undefined : 1);
    nextIndex += page.units.length;
    yield page;
  }
}

/** Under a limit only one writer runs at a time, so a page is one unit, which makes fewer files. */
function asLoadPage({ units, counts, warnings, rest }: PlanPage, firstIndex: number, maxUnits?: number): PlanPage {
  const groups = inGroups(units, maxUnits).map((group, i) => ({
    unit: { index: firstIndex + i, sourceUnits: group.map(({ unit }) => unit) } satisfies LoadUnit,
    bytes: group.reduce((sum, { bytes }) => sum + bytes, 0),
  }));
  const next: LoadRest = { nextIndex: firstIndex + groups.length, ofScan: rest };
  return { units: groups, counts, warnings, rest: rest === undefined ? undefined : next };
}

async function whole(first: ScanPlan, signal: AbortSignal): Promise<ScanPlan> {
  const units: PlannedUnit[] = [];
  let totals = NO_TOTALS;
  for await (const page of pagesOf(first, planScanRest, signal)) {
    for (const unit of page.units) units.push(unit);
    totals = addPage(totals, page);
  }
  return { ...first, units, counts: totals.counts, warnings: totals.warnings, rest: undefined };
}

function inGroups<Unit>(units: readonly Unit[], most = units.length): Unit[][] {
  const count = Math.min(most, units.length);
  const startOf = (group: number): number => Math.floor((group * units.length) / count);
  return Array.from({ length: count }, (_, group) => units.slice(startOf(group), startOf(group + 1)));
}

export function commitLoad(load: LoadSpec, receipts: readonly unknown[], signal: AbortSignal): Promise<Facts> {
  return withTarget(load, signal, (target, access) =>
    target.commit(load.targetSpec, receipts, access).catch(explainRefusal),
  );
}

function explainRefusal(thrown: unknown): never {
  const { retryable, message, cause } = TrawlError.from(thrown);
  const isRefused = retryable && LASTING_REFUSALS.some((code) => hasCode(cause, code));
  throw isRefused ? new TrawlError("COMMIT_INCOMPLETE", message) : thrown;
}

export function abortLoad(load: LoadSpec, receipts: readonly unknown[], signal: AbortSignal): Promise<void> {
  return withTarget(load, signal, (target, access) => target.abort(load.targetSpec, receipts, access));
}

export async function withTarget<Result>(
  { connector, options, allow }: Omit<LoadSpec, "targetSpec">,
  signal: AbortSignal,
  use: (target: Target, access: Access) => Promise<Result>,
): Promise<Result> {
  try {
    return await use(await loadTarget(connector), { options, allow, signal });
  } catch (error) {
    throw redactError(error, options);
  }
}
