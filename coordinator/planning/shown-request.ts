// What a job's record says of its request, for people. It holds no credentials, and long texts are cut short.
import { redactQuery, redactValue } from "../../query/cut/query-text.ts";
import { namesOf } from "../../shared/columns/types.ts";
import type { JobRecord } from "../../shared/jobs/job-record.ts";
import type { ScanPlan } from "../../shared/jobs/plan.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import { type JobSpec, scannedFields } from "../../shared/jobs/spec.ts";
import { redactUris } from "../../shared/runtime/redact.ts";

const MAX_NAME_LENGTH = 1_000;
const MAX_QUERY_LENGTH = 10_000;
/** A request that was refused may be of any size. The margin keeps a credential that spans the last cut whole. */
const MAX_REDACTED_LENGTH = 4 * MAX_QUERY_LENGTH;

/** Without a plan, as for a request that failed before it had one. */
export function shownRequest(
  request: ScanRequest,
  plan?: ScanPlan,
): Pick<JobRecord, "user" | "source" | "query" | "tables" | "selection"> {
  const { user, sql } = request;
  if (sql === undefined) return { user, source: shownNames(request.sources), selection: shownSelection(request) };
  const query = plan?.query ?? redactQuery(sql.text.slice(0, MAX_REDACTED_LENGTH));
  const tables = Object.entries(sql.tables)
    .filter(([, { sources }]) => sources.length > 0)
    .map(([name, { sources }]) => `${shownNames([name])}=${shownNames(sources)}`);
  return {
    user,
    source: query.replace(/\s+/g, " ").trim().slice(0, MAX_NAME_LENGTH),
    query: query.slice(0, MAX_QUERY_LENGTH),
    tables: tables.length > 0 ? fitting(tables, MAX_QUERY_LENGTH) : undefined,
    selection: plan && selectionOfQuery(plan.spec),
  };
}

export function shownNames(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAME_LENGTH).map((name) => redactValue(name.slice(0, MAX_REDACTED_LENGTH)));
  return shown.join(" ").slice(0, MAX_NAME_LENGTH);
}

/** What was pushed into the scan of a query that has only one. */
function selectionOfQuery(job: JobSpec): JobRecord["selection"] {
  const [spec, ...others] = job.final?.scans.map((scan) => scan.spec) ?? [job];
  if (spec === undefined || others.length > 0) return undefined;
  return shownSelection({ columns: namesOf(scannedFields(spec)), where: spec.where?.text, limit: spec.limit });
}

function shownSelection({
  columns,
  where,
  limit,
}: Pick<ScanRequest, "columns" | "where" | "limit">): JobRecord["selection"] {
  return {
    columns: fitting(columns, MAX_NAME_LENGTH),
    where: where && redactUris(where.slice(0, MAX_REDACTED_LENGTH)).slice(0, MAX_NAME_LENGTH),
    limit,
  };
}

function fitting(texts: readonly string[], maxLength: number): string[] {
  let length = 0;
  const kept = texts.filter((text) => {
    length += text.length + 1;
    return length <= maxLength;
  });
  return kept.length < texts.length ? [...kept, `and ${texts.length - kept.length} more`] : kept;
}
