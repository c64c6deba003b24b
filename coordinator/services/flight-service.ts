import type { handleServerStreamingCall } from "@grpc/grpc-js";
import type { Action__Output } from "../../proto/generated/arrow/flight/protocol/Action.ts";
import type { FlightEndpoint__Output } from "../../proto/generated/arrow/flight/protocol/FlightEndpoint.ts";
import type { FlightInfo } from "../../proto/generated/arrow/flight/protocol/FlightInfo.ts";
import type { FlightServiceHandlers } from "../../proto/generated/arrow/flight/protocol/FlightService.ts";
import type { Result } from "../../proto/generated/arrow/flight/protocol/Result.ts";
import { readableJob } from "../../shared/dispatch/stored-reading.ts";
import { schemaBytes, withinBudget } from "../../shared/grpc/flight-data.ts";
import { flightProto } from "../../shared/grpc/protos.ts";
import { streaming, unary } from "../../shared/grpc/server.ts";
import { openTicket } from "../../shared/grpc/tickets.ts";
import { isPlanning, type JobRecord, refusalOf } from "../../shared/jobs/job-record.ts";
import { systemClock as clock } from "../../shared/runtime/clock.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { Sealer } from "../../shared/runtime/sealing.ts";
import { ADMINISTRATOR } from "../../shared/server/caller.ts";
import { isJobId } from "../scheduling/ids.ts";
import { type FlightParts, flightInfo, readable, rowsOf } from "./flight-info.ts";
import { jobTicketIn } from "./flight-sql/handles.ts";
import { handshake } from "./flight-sql/handshake.ts";
import { unpack } from "./flight-sql/messages.ts";
import { bindParameters, SqlCall, STATEMENT_ACTIONS } from "./flight-sql/service.ts";
import { SESSION_ACTIONS, sessionAction } from "./flight-sql/session.ts";
import { timestampOf } from "./job-messages.ts";
import { parseCommand, submissionOf } from "./submission.ts";

const LISTED_FLIGHTS = 100;
const ACTIONS = [
  { type: "CancelFlightInfo", description: "Cancels the job of a FlightInfo and revokes its tickets." },
  { type: "RenewFlightEndpoint", description: "Makes all tickets of an endpoint's job last longer." },
  ...STATEMENT_ACTIONS,
  ...SESSION_ACTIONS,
];

export function flightService(parts: FlightParts): FlightServiceHandlers {
  const { coordinator, planner } = parts;
  /** The job that a descriptor from ListFlights names. */
  const listedJob = async (path: readonly string[]): Promise<JobRecord | undefined> => {
    if (path.length !== 1 || !isJobId(path[0])) return undefined;
    const job = await coordinator.jobs.get(path[0]);
    if (job.readOnceLeaseMs === undefined) return readable(job);
    throw new TrawlError("INVALID_REQUEST", `Job ${job.id} is read once, by the client that submitted it.`);
  };
  const act: handleServerStreamingCall<Action__Output, Result> = streaming(async function* (action, signal, headers) {
    if (action.type === "CancelFlightInfo") yield { body: await cancel(parts, action.body) };
    else if (action.type === "RenewFlightEndpoint") yield { body: await renew(parts, action.body) };
    else for (const body of await new SqlCall(parts, headers, signal).act(action)) yield { body };
  });
  return {
    Handshake: (call) => handshake(parts.security, call),
    GetFlightInfo: unary(async (descriptor, signal, host, headers) => {
      const sql = unpack(descriptor.cmd);
      if (sql !== undefined) {
        return {
          ...(await new SqlCall(parts, headers, signal).info(sql, descriptor.cmd)),
          flightDescriptor: descriptor,
        };
      }
      const listed = await listedJob(descriptor.path);
      if (listed !== undefined) return { ...(await flightInfo(parts, listed)), flightDescriptor: descriptor };
      const submission = submissionOf(parseCommand(descriptor.cmd));
      const job = readable(await coordinator.submit(submission, signal));
      return { ...(await flightInfo(parts, job, submission.direct ? host : undefined)), flightDescriptor: descriptor };
    }),
    GetSchema: unary(async ({ cmd, path }, signal, _host, headers) => {
      const sql = unpack(cmd);
      if (sql !== undefined) return { schema: await new SqlCall(parts, headers, signal).schema(sql) };
      const listed = await listedJob(path);
      if (listed !== undefined) return { schema: (await flightInfo(parts, listed)).schema };
      return { schema: schemaBytes(await planner.schema(submissionOf(parseCommand(cmd)).request, signal)) };
    }),
    ListFlights: streaming(async function* () {
      for (const job of (await coordinator.index.search(ADMINISTRATOR, { limit: LISTED_FLIGHTS })).jobs) {
        const hasNoStreamsYet = job.plan.log?.arranged === true && isPlanning(job);
        if (hasNoStreamsYet || job.readOnceLeaseMs !== undefined || refusalOf(job, clock.now()) !== undefined) continue;
        // Not the job's command, which may hold secrets.
        yield { ...(await flightInfo(parts, job)), flightDescriptor: { type: "PATH", path: [job.id] } } as FlightInfo;
      }
    }),
    DoGet: streaming(({ ticket }, signal, headers) => {
      const sql = unpack(ticket);
      if (sql !== undefined) return new SqlCall(parts, headers, signal).rows(sql);
      return withinBudget(parts.budget, rowsOf(parts, ticket, signal), "received");
    }),
    DoPut: (call) => bindParameters(parts, call),
    ListActions: streaming(async function* () {
      yield* ACTIONS;
    }),
    DoAction: (call) =>
      SESSION_ACTIONS.some(({ type }) => type === call.request.type) ? sessionAction(parts.catalogs, call) : act(call),
  };
}

async function cancel({ coordinator, sealer }: FlightParts, body: Buffer): Promise<Buffer> {
  const [endpoint] = flightProto.CancelFlightInfoRequest.deserialize(body).info?.endpoint ?? [];
  const ticket = ticketOf(sealer, endpoint);
  const job = ticket && (await coordinator.cancel(ticket.kind === "attempt" ? ticket.offer.job : ticket.job));
  const status = job?.ended?.reason === "cancelled" ? "CANCEL_STATUS_CANCELLED" : "CANCEL_STATUS_NOT_CANCELLABLE";
  return flightProto.CancelFlightInfoResult.serialize({ status });
}

/** The ticket stays the same, since the job's record says how long it lasts. */
async function renew({ coordinator, sealer }: FlightParts, body: Buffer): Promise<Buffer> {
  const { endpoint } = flightProto.RenewFlightEndpointRequest.deserialize(body);
  const ticket = ticketOf(sealer, endpoint);
  if (ticket === undefined) return flightProto.FlightEndpoint.serialize({ ...endpoint });
  if (ticket.kind === "attempt") throw new TrawlError("INVALID_REQUEST", "An attempt's ticket cannot be renewed.");
  await readableJob(coordinator.jobs, ticket, clock.now());
  const { expiresAt } = await coordinator.renew(ticket.job);
  return flightProto.FlightEndpoint.serialize({ ...endpoint, expirationTime: timestampOf(expiresAt) });
}

/** Undefined for an endpoint of Flight SQL that has no job, and so neither runs nor expires. */
function ticketOf(sealer: Sealer, endpoint?: FlightEndpoint__Output | null) {
  const bytes = jobTicketIn(sealer, endpoint?.ticket?.ticket ?? Buffer.alloc(0));
  return bytes && openTicket(sealer, bytes).ticket;
}
