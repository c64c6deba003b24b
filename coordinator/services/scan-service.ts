import type { ServerDuplexStream } from "@grpc/grpc-js";
import type { Job } from "../../proto/generated/trawl/v1/Job.ts";
import type { JobMessage as JobProto } from "../../proto/generated/trawl/v1/JobMessage.ts";
import type { ReaderMessage__Output } from "../../proto/generated/trawl/v1/ReaderMessage.ts";
import type { ScanServiceHandlers } from "../../proto/generated/trawl/v1/ScanService.ts";
import { canRun, versionOf } from "../../shared/dispatch/old-workers.ts";
import { toStatus } from "../../shared/grpc/errors.ts";
import { schemaBytes } from "../../shared/grpc/flight-data.ts";
import { decodeReaderMessage, encodeJobMessage } from "../../shared/grpc/link-messages.ts";
import { callerOf, streaming, unary } from "../../shared/grpc/server.ts";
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
import { PROTOCOL, VERSION } from "../../shared/runtime/version.ts";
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
    Submit: unary(async (request, signal, _host, headers): Promise<Job> => {
      const job = await coordinator.submit(submissionOf(request, callerOf(headers)), signal);
      if (job.ended) return jobMessage(job);
      const { spec } = await coordinator.jobs.plans.head(job);
      const tickets = streamTickets(sealer, job);
      const streams = job.streams.map(({ units, bytes }, i) => ({ ticket: tickets[i], units, bytes }));
      return { ...jobMessage(job), schema: { arrow: schemaBytes(outputFields(spec)) }, streams, limit: spec.limit };
    }),
    Load: unary(async ({ scan, target, targetOptions }, signal, _host, headers) => {
      if (scan === null) throw new TrawlError("INVALID_REQUEST", 'A load needs a "scan" that names its source.');
      const submission = {
        ...submissionOf(scan, callerOf(headers)),
        readOnce: false,
        wholePlan: false,
        into: { target, targetOptions },
      };
      return jobMessage(await coordinator.submit(submission, signal));
    }),
    Follow: unary(async ({ load, state, pollMs = DEFAULT_POLL_MS, stateProbe }, signal, _host, headers) => {
      if (!load?.scan || load.target === "" || state === "" || load.scan.requestId !== "")
        throw invalidRequest('A follower needs a "load" with a source, a target and no request id, and a "state".');
      const { target, targetOptions } = load;
      const submission = { ...submissionOf(load.scan, callerOf(headers)), into: { target, targetOptions } };
      const request = { scan: submission.request, target, targetOptions, state, pollMs };
      const start = () => (coordinator.followers as Followers).start(request, stateProbe || undefined, signal);
      return jobMessage(await coordinator.recordingFailure(submission, start));
    }),
    GetJob: unary(async ({ id }, _signal, _host, headers) =>
      jobMessage(await coordinator.jobOf(callerOf(headers), id)),
    ),
    Watch: streaming(async function* ({ id }, signal, headers) {
      for (let shown = ""; !signal.aborted; await sleep(systemClock, WATCH_MS, signal)) {
        const job = await coordinator.jobOf(callerOf(headers), id);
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
    List: unary(async ({ limit, states, user, source, idPrefix, pageToken }, _signal, _host, headers) => {
      const { jobs, total, nextPage } = await coordinator.index.search(callerOf(headers), {
        states: states.map(statusOfState),
        user,
        source,
        idPrefix,
        limit: Math.min(limit || LISTED_JOBS.usual, LISTED_JOBS.most),
        page: pageToken,
      });
      return { jobs: jobs.map(jobMessage), total, nextPageToken: nextPage };
    }),
    ListUnits: streaming(async function* ({ id }, _signal, headers) {
      const job = await coordinator.jobOf(callerOf(headers), id);
      const follower = new AttemptFollower(coordinator.jobs, systemClock, id);
      const attempts = (await collect(follower.newlyEnded())).flat().concat(follower.open);
      yield { omittedAttempts: follower.omitted };
      for (const units of inParts(unitMessages(job, attempts))) yield { units };
    }),
    Cancel: unary(async ({ id }, _signal, _host, headers) => {
      await coordinator.jobOf(callerOf(headers), id);
      return jobMessage(await coordinator.cancel(id));
    }),
    ListWorkers: unary(async () => {
      const workers = coordinator.registry.workers.map((presence) => {
        const { worker: name, address, slots, busy } = presence;
        const tooOld = !canRun(presence, { protocol: PROTOCOL });
        return { name, address, version: versionOf(presence), slots, busy, tooOld };
      });
      return { workers: workers.sort((a, b) => (a.name < b.name ? -1 : 1)), coordinatorVersion: VERSION };
    }),
    Attach: (call) => attach(parts, call),
    Plan: streaming(async function* (message, signal, headers) {
      const { request } = submissionOf(message, callerOf(headers));
      const plan = await coordinator.inspect(request, () =>
        planner.planScan(request, coordinator.parallelism, 1, signal),
      );
      const listing = listingOf(plan, planner.planRest, signal);
      const whole = message.followsPlan ? undefined : await collect(listing);
      for await (const { summary, lines } of whole ?? listing) {
        yield { summary: summaryMessage(whole?.at(-1)?.summary ?? summary) };
        for (const units of inParts(lines)) yield { units };
      }
    }),
    GetSchema: unary(async (message, signal, _host, headers) => {
      const { request } = submissionOf(message, callerOf(headers));
      const { fields, facts } = await coordinator.inspect(request, () => planner.schemaWithFacts(request, signal));
      return { arrow: schemaBytes(fields), facts: [...facts] };
    }),
    Browse: streaming(async function* (message, signal, headers) {
      const { request } = submissionOf(message, callerOf(headers));
      for (const entries of inParts(await planner.list(request, signal))) yield { entries };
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
    const ticket = bytes && openTicket(sealer, bytes, callerOf(call.metadata)).ticket;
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
