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
  /** Newest first by default. By `activity`, running jobs come first, and a finished job counts from its end. */
  readonly order?: "activity";
  readonly limit: number;
  /** The `nextPage` of the page before. */
  readonly page?: string;
}

export interface JobPage {
  readonly jobs: JobRecord[];
  /** The matches on all pages. */
  readonly total: number;
  /** Absent on the last page. It names a place in the order, so jobs that come or go meanwhile shift no page. */
  readonly nextPage?: string;
  /** Absent on the first page, and empty if the page before is the first. */
  readonly previousPage?: string;
  /** The matches on the pages before. */
  readonly skipped: number;
}

interface Place {
  readonly time: number;
  readonly id: string;
}

/** Later than any job's time, so that running jobs come first. */
const FAR_FUTURE = 1e14;

export function matches(known: Known, caller: Caller, { states, user, source, idPrefix }: JobSearch): boolean {
  return (
    mayUse(caller, known) &&
    (!states?.length || states.includes(known.status)) &&
    (!user || known.user === user) &&
    (!idPrefix || known.id.startsWith(idPrefix.toLowerCase())) &&
    (!source || known.searchText.includes(source.toLowerCase()))
  );
}

function latestFirst(a: Place, b: Place): number {
  return b.time - a.time || Number(a.id > b.id) - Number(a.id < b.id);
}

function timeOf({ createdAt, lastEventAt, status }: Known, order: JobSearch["order"]): number {
  if (order !== "activity") return createdAt;
  return status === "running" ? FAR_FUTURE + createdAt : lastEventAt;
}

export function pageOf(
  matching: readonly Known[],
  { limit, page, order }: JobSearch,
): Omit<JobPage, "jobs"> & { readonly ids: string[] } {
  const places = matching.map((known) => ({ id: known.id, time: timeOf(known, order) })).sort(latestFirst);
  const after = page ? placeOf(page) : undefined;
  const skipped = after === undefined ? 0 : places.filter((place) => latestFirst(after, place) >= 0).length;
  const pageFrom = (start: number): string => (start > 0 ? `${places[start - 1].time}-${places[start - 1].id}` : "");
  return {
    ids: places.slice(skipped, skipped + limit).map(({ id }) => id),
    total: places.length,
    skipped,
    nextPage: skipped + limit < places.length ? pageFrom(skipped + limit) : undefined,
    previousPage: after && pageFrom(skipped - limit),
  };
}

function placeOf(page: string): Place {
  const parts = /^(\d+(?:\.\d+)?)-([\da-f]+)$/.exec(page);
  if (parts === null) throw invalidRequest("The page token is not one that a list of jobs gave.");
  return { time: Number(parts[1]), id: parts[2] };
}
