import { type Command, InvalidArgumentError } from "commander";
import type { Job, RemoteEngine } from "../../client/remote.ts";
import { JOB_STATUSES, type JobStatus } from "../../shared/jobs/job-record.ts";
import { invalidRequest, TrawlError } from "../../shared/runtime/errors.ts";
import { addClusterFlags, type ClusterFlags, clusterOf, USUAL_ADDRESS } from "../cluster-flags.ts";
import { wholeNumber } from "../flag-values.ts";
import { interruptible } from "../interrupt.ts";
import { type ListingFlags, listingFormatFlag, printListing } from "../output/listing.ts";
import { printLines, tell } from "../terminal.ts";
import { linesOf, listingOf, recordOf } from "./job-views.ts";

const USUAL_LIMIT = 100;
const JOBS_A_CALL = 200;

interface JobsFlags extends ClusterFlags, ListingFlags {
  state?: JobStatus[];
  user?: string;
  source?: string;
  limit?: number;
  all?: boolean;
  page?: string;
}

export function addJobCommands(program: Command): void {
  const jobs = program
    .command("jobs")
    .description("list a cluster's jobs, or print one as JSON, with the rows, bytes and attempts of each unit")
    .argument("[id]")
    .option("--state <names>", `only jobs in any of these states: ${JOB_STATUSES.join(", ")}`, states)
    .option("--user <name>", "only this user's jobs")
    .option("--source <text>", "only jobs with this text in their source, target or query")
    .option("--limit <n>", `the most jobs to list, newest first (default: ${USUAL_LIMIT})`, wholeNumber(1))
    .option("--all", "list every job")
    .option("--page <token>", "go on after the page that ended with this token")
    .addOption(listingFormatFlag());
  addClusterFlags(jobs, USUAL_ADDRESS).action((id: string | undefined, flags: JobsFlags) =>
    interruptible(async (signal) => {
      const cluster = await clusterOf(flags);
      await (id === undefined ? printJobs(cluster, flags, signal) : printJob(cluster, id, flags, signal));
    }),
  );

  const cancel = program.command("cancel").description("stop jobs and revoke their tickets").argument("<id...>");
  addClusterFlags(cancel, USUAL_ADDRESS).action((ids: string[], flags: ClusterFlags) =>
    interruptible(async (signal) => cancelAll(await clusterOf(flags), ids, signal)),
  );
}

function states(text: string, earlier: JobStatus[] = []): JobStatus[] {
  const named = text.split(",").map((name) => JOB_STATUSES.find((status) => status === name.trim().toLowerCase()));
  if (named.includes(undefined)) throw new InvalidArgumentError(`The states are ${JOB_STATUSES.join(", ")}.`);
  return [...earlier, ...(named as JobStatus[])];
}

async function printJobs(cluster: RemoteEngine, flags: JobsFlags, signal: AbortSignal): Promise<void> {
  const { state = [], user, source, all, limit = all ? Number.POSITIVE_INFINITY : USUAL_LIMIT } = flags;
  // From an unset variable, it would list everyone's jobs to a script that then cancels them.
  if (user === "" || source === "") throw invalidRequest(`--${user === "" ? "user" : "source"} is empty.`);
  const states = state.map((name) => `JOB_STATE_${name.toUpperCase() as Uppercase<JobStatus>}` as const);
  const jobs: Job[] = [];
  let [pageToken, total] = [flags.page, 0];
  do {
    const wanted = Math.min(limit - jobs.length, JOBS_A_CALL);
    const page = await cluster.jobs(signal, { states, user, source, pageToken, limit: wanted });
    jobs.push(...page.jobs);
    [pageToken, total] = [page.nextPageToken, page.total];
  } while (pageToken && jobs.length < limit);
  await printListing(listingOf(jobs), flags);
  if (pageToken) tell(`These are ${jobs.length} of ${total} jobs. For older ones, add --page ${pageToken} or --all.`);
}

async function printJob(cluster: RemoteEngine, id: string, flags: JobsFlags, signal: AbortSignal): Promise<void> {
  const stray = (["state", "user", "source", "limit", "all", "page"] as const).find(
    (name) => flags[name] !== undefined,
  );
  if (stray !== undefined) throw invalidRequest(`--${stray} is for the list of jobs, and not for one job.`);
  const job = await cluster.job(id, signal);
  if (!["table", "json", "jsonl"].includes(flags.format)) return printListing(listingOf([job]), flags);
  const lines = linesOf(job, await cluster.units(id, signal));
  await printLines(flags.format === "jsonl" ? [JSON.stringify(JSON.parse(lines.join("")))] : lines);
}

/** An id that is unknown does not keep the others from being cancelled. */
async function cancelAll(cluster: RemoteEngine, ids: readonly string[], signal: AbortSignal): Promise<void> {
  let failure: TrawlError | undefined;
  for (const id of new Set(ids)) {
    try {
      const { state } = recordOf(await cluster.cancel(id, signal));
      if (state === "running")
        tell(`Load ${id} is being cancelled, unless its commit had begun. See "trawl jobs ${id}".`);
      else tell(state === "cancelled" ? `Job ${id} is cancelled.` : `Job ${id} had already ${state}.`);
    } catch (thrown) {
      if (failure !== undefined) tell(failure.message);
      failure = TrawlError.from(thrown);
      if (!failure.isWrongRequest) break;
    }
  }
  if (failure !== undefined) throw failure;
}
