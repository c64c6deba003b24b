// The plan of a query that has a final step: one unit, which holds the first page of each scan.
import type { Field } from "../../shared/columns/types.ts";
import type { FinalUnit, ScanPlan } from "../../shared/jobs/plan.ts";
import { addPage, addUnits, NO_TOTALS } from "../../shared/jobs/plan-totals.ts";
import type { FinalSql, JobSpec } from "../../shared/jobs/spec.ts";
import { SCAN_UNITS } from "../../shared/reader/scans-progress.ts";
import { ENGINE_VERSION } from "../engine/engine.ts";

/** For a unit that does not know its rows. Only the tables' sizes relative to each other matter much. */
const STORED_BYTES_A_ROW = 50;
/** DuckDB's own guess of what a filter keeps. */
const KEPT_BY_FILTER = 0.2;
/** A plan of several pages is at least this many times as large as its first. */
const PAGES_GUESSED = 10;

export interface PlannedInput {
  readonly input: string;
  readonly label: string;
  readonly plan: ScanPlan;
  readonly isReadWhole?: boolean;
}

/** `allow` bounds what the result's rows may refer to, such as the blobs that a load fetches. */
export function finalPlan(
  text: string,
  fields: readonly Field[],
  inputs: readonly PlannedInput[],
  { allow, patienceMs }: Pick<JobSpec, "allow"> & Pick<FinalSql, "patienceMs">,
): ScanPlan {
  const plans = inputs.map(({ plan }) => plan);
  const scans = inputs.map(({ input, plan, isReadWhole }) => ({
    input,
    isReadWhole,
    spec: plan.spec,
    estimatedRows: estimateRows(plan),
  }));
  // One table's credentials must never be sent to where another's rows point.
  const reach = plans.length === 1 ? plans[0].spec : { options: {}, allow };
  const spec: JobSpec = {
    v: 2,
    connector: "",
    connectorSpec: null,
    options: reach.options,
    allow: reach.allow,
    readFields: fields,
    outputCount: fields.length,
    ...(plans.some((plan) => plan.spec.needsHold) && { needsHold: true }),
    final: { text, engine: ENGINE_VERSION, scans, patienceMs },
  };
  const unit: FinalUnit = {
    v: 1,
    pages: plans.map(({ units, counts, warnings, rest }) => ({ units, counts, warnings, rest })),
  };
  const { units, bytes, counts, warnings } = plans.reduce(addPage, NO_TOTALS);
  return {
    spec,
    version: versionOf(inputs),
    units: [{ unit, bytes }],
    counts: { ...counts, [SCAN_UNITS.first]: units },
    warnings,
  };
}

function versionOf(inputs: readonly PlannedInput[]): string {
  if (inputs.length === 1) return inputs[0].plan.version;
  return inputs.map(({ label, plan }) => `${label}: ${plan.version}`).join("; ") || "no table is read";
}

function estimateRows({ spec, units, rest }: ScanPlan): number {
  const { bytes, rows = bytes / STORED_BYTES_A_ROW } = addUnits(NO_TOTALS, units);
  const kept = rows * (spec.where === undefined ? 1 : KEPT_BY_FILTER) * (rest === undefined ? 1 : PAGES_GUESSED);
  return Math.ceil(Math.min(kept, spec.limit ?? kept));
}
