// Finds jobs among those that a coordinator knows. These functions do no I/O.
import type { JobRecord, JobStatus } from "../../shared/jobs/job-record.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { type Caller, mayUse } from "../../shared/server/caller.ts";
import type { Known } from "./known-job.ts";

/** A job must pass every filter that is given. An empty one counts as not given. */
export interface JobSearch {
  /** Any of these. */
  readonly states?: readonly JobStatus[];
  readonly user?: string;
  /** A part of the job's source, target or query, in any letter case. */
  readonly source?: string;
  readonly idPrefix?: string;
  readonly limit: number;
  /** The `nextPage` of the page before. */
  readonly page?: string;
}

export interface JobPage {
  /** Newest first. */
  readonly jobs: JobRecord[];
  /** The matches on all pages. */
  readonly total: number;
  /** Absent on the last page. It names a place in the order, so jobs that come or go meanwhile shift no page. */
  readonly nextPage?: string;
}

type Place = Pick<Known, "createdAt" | "id">;

export function matches(known: Known, caller: Caller, { states, user, source, idPrefix }: JobSearch): boolean {
  return (
    mayUse(caller, known) &&
    (!states?.length || states.includes(known.status)) &&
    (!user || known.user === user) &&
    (!idPrefix || known.id.startsWith(idPrefix.toLowerCase())) &&
    (!source || known.searchText.includes(source.toLowerCase()))
  );
}

export function newestFirst(a: Place, b: Place): number {
  return b.createdAt - a.createdAt || Number(a.id > b.id) - Number(a.id < b.id);
}

export function pageOf(
  matching: readonly Known[],
  { limit, page }: JobSearch,
): Omit<JobPage, "jobs"> & { readonly ids: string[] } {
  const after = page ? placeOf(page) : undefined;
  const rest = matching.filter((known) => after === undefined || newestFirst(after, known) < 0).sort(newestFirst);
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  const ids = rest.slice(0, limit).map(({ id }) => id);
  return { ids, total: matching.length, nextPage: last && `${last.createdAt}-${last.id}` };
}

function placeOf(page: string): Place {
  const parts = /^(\d+(?:\.\d+)?)-([\da-f]+)$/.exec(page);
  if (parts === null) throw invalidRequest("The page token is not one that a list of jobs gave.");
  return { createdAt: Number(parts[1]), id: parts[2] };
}
