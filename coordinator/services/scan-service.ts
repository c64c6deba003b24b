import type { ServerDuplexStream } from "@grpc/grpc-js";
import type { Job } from "../../proto/generated/trawl/v1/Job.ts";
import type { JobMessage as JobProto } from "../../proto/generated/trawl/v1/JobMessage.ts";
import type { ReaderMessage__Output } from "../../proto/generated/trawl/v1/ReaderMessage.ts";
import type { ScanServiceHandlers } from "../../proto/generated/trawl/v1/ScanService.ts";
import { toStatus } from "../../shared/grpc/errors.ts";
import { schemaBytes } from "../../shared/grpc/flight-data.ts";
import { decodeReaderMessage, encodeJobMessage } from "../../shared/grpc/link-messages.ts";
import { streaming, unary } from "../../shared/grpc/server.ts";
import { summaryMessage } from "../../shared/grpc/summary-message.ts";
import { openTicket } from "../../shared/grpc/tickets.ts";
import { isUnfinished } from "../../shared/jobs/job-record.ts";
import { listingOf } from "../../shared/jobs/pages.ts";
import { outputFields } from "../../shared/jobs/spec.ts";
import type { JobLink, JobMessage } from "../../shared/reader/link.ts";
import { sleep, systemClock } from "../../shared/runtime/clock.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { invalidRequest, TrawlError } from "../../shared/runtime/errors.ts";
import type { Sealer } from "../../shared/runtime/sealing.ts";
import { ADMINISTRATOR } from "../../shared/server/caller.ts";
import type { Coordinator } from "../coordinator.ts";
import { DEFAULT_POLL_MS } from "../followers/follow.ts";
import type { Followers } from "../followers/followers.ts";
import type { Planner } from "../planning/planner.ts";
import { AttemptFollower } from "../scheduling/attempt-follower.ts";
import { jobMessage, statusOfState, streamTickets, unitMessages } from "./job-messages.ts";
import { submissionOf } from "./submission.ts";

const WATCH_MS = 500;
const LISTED_JOBS = { usual: 100, most: 1_000 };
const ITEMS_A_REPLY = 200;

export interface ServiceParts {
  readonly coordinator: Coordinator<Uint8Array>;
  readonly planner: Planner;
  readonly sealer: Sealer;
}

export function scanService(parts: ServiceParts): ScanServiceHandlers {
  const { coordinator, planner, sealer } = parts;
  return {
    Submit: unary(async (request, signal): Promise<Job> => {
      const job = await coordinator.submit(submissionOf(request), signal);
      if (job.ended) return jobMessage(job);
      const { spec } = await coordinator.jobs.plans.head(job);
      const tickets = streamTickets(sealer, job);
      const streams = job.streams.map(({ units, bytes }, i) => ({ ticket: tickets[i], units, bytes }));
      return { ...jobMessage(job), schema: { arrow: schemaBytes(outputFields(spec)) }, streams, limit: spec.limit };
    }),
    Load: unary(async ({ scan, target, targetOptions }, signal) => {
      if (scan === null) throw new TrawlError("INVALID_REQUEST", 'A load needs a "scan" that names its source.');
      const submission = { ...submissionOf(scan), readOnce: false, wholePlan: false, into: { target, targetOptions } };
      return jobMessage(await coordinator.submit(submission, signal));
    }),
    Follow: unary(async ({ load, state, pollMs = DEFAULT_POLL_MS, stateProbe }, signal) => {
      if (!load?.scan || load.target === "" || state === "" || load.scan.requestId !== "")
        throw invalidRequest('A follower needs a "load" with a source, a target and no request id, and a "state".');
      const { target, targetOptions } = load;
      const request = { scan: submissionOf(load.scan).request, target, targetOptions, state, pollMs };
      return jobMessage(await (coordinator.followers as Followers).start(request, stateProbe || undefined, signal));
    }),
    GetJob: unary(async ({ id }) => jobMessage(await coordinator.jobs.get(id))),
    Watch: streaming(async function* ({ id }, signal) {
      for (let shown = ""; !signal.aborted; await sleep(systemClock, WATCH_MS, signal)) {
        const job = await coordinator.jobs.get(id);
        const message = jobMessage(job);
        const now = JSON.stringify([
          message.state,
          message.progress,
          message.units,
          message.planning,
          job.follower?.reportCount,
        ]);
        if (now !== shown) yield message;
        if (!isUnfinished(job)) return;
        shown = now;
      }
    }),
    List: unary(async ({ limit, states, user, source, idPrefix, pageToken }) => {
      const { jobs, total, nextPage } = await coordinator.index.search(ADMINISTRATOR, {
        states: states.map(statusOfState),
        user,
        source,
        idPrefix,
        limit: Math.min(limit || LISTED_JOBS.usual, LISTED_JOBS.most),
        page: pageToken,
      });
      return { jobs: jobs.map(jobMessage), total, nextPageToken: nextPage };
    }),
    ListUnits: streaming(async function* ({ id }) {
      const job = await coordinator.jobs.get(id);
      const follower = new AttemptFollower(coordinator.jobs, systemClock, id);
      const attempts = (await collect(follower.newlyEnded())).flat().concat(follower.open);
      yield { omittedAttempts: follower.omitted };
      for (const units of inParts(unitMessages(job, attempts))) yield { units };
    }),
    Cancel: unary(async ({ id }) => jobMessage(await coordinator.cancel(id))),
    Attach: (call) => attach(parts, call),
    Plan: streaming(async function* (request, signal) {
      const plan = await planner.planScan(submissionOf(request).request, coordinator.parallelism, 1, signal);
      const listing = listingOf(plan, planner.planRest, signal);
      const whole = request.followsPlan ? undefined : await collect(listing);
      for await (const { summary, lines } of whole ?? listing) {
        yield { summary: summaryMessage(whole?.at(-1)?.summary ?? summary) };
        for (const units of inParts(lines)) yield { units };
      }
    }),
    GetSchema: unary(async (request, signal) => ({
      arrow: schemaBytes(await planner.schema(submissionOf(request).request, signal)),
    })),
    Browse: streaming(async function* (request, signal) {
      for (const entries of inParts(await planner.list(submissionOf(request).request, signal))) yield { entries };
    }),
  };
}

function* inParts<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let at = 0; at < items.length; at += ITEMS_A_REPLY) yield items.slice(at, at + ITEMS_A_REPLY);
}

function attach(
  { coordinator, sealer }: ServiceParts,
  call: ServerDuplexStream<ReaderMessage__Output, JobProto>,
): void {
  let link: JobLink | undefined;
  const start = ({ ticket: bytes, followsPlan }: ReaderMessage__Output): JobLink => {
    const ticket = bytes && openTicket(sealer, bytes).ticket;
    if (ticket?.kind !== "stream")
      throw new TrawlError("INVALID_REQUEST", "The first message must hold a stream's ticket.");
    const tell = (message: JobMessage<Uint8Array>): void => {
      // A reader that did not ask for these may not know what to make of them.
      if (message.type !== "planned" || followsPlan) call.write(encodeJobMessage(message));
      if (message.type === "closed") call.end();
    };
    return coordinator.dispatcher.attach(ticket, tell, followsPlan);
  };
  call.on("data", (message: ReaderMessage__Output) => {
    try {
      const said = decodeReaderMessage(message);
      if (link === undefined) link = start(message);
      else if (said !== undefined) link.send(said);
    } catch (error) {
      call.emit("error", toStatus(error));
    }
  });
  call.on("cancelled", () => link?.close());
}
