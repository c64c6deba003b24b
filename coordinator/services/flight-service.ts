import type { handleServerStreamingCall } from "@grpc/grpc-js";
import type { Action__Output } from "../../proto/generated/arrow/flight/protocol/Action.ts";
import type { FlightEndpoint__Output } from "../../proto/generated/arrow/flight/protocol/FlightEndpoint.ts";
import type { FlightInfo } from "../../proto/generated/arrow/flight/protocol/FlightInfo.ts";
import type { FlightServiceHandlers } from "../../proto/generated/arrow/flight/protocol/FlightService.ts";
import type { Result } from "../../proto/generated/arrow/flight/protocol/Result.ts";
import { readableJob } from "../../shared/dispatch/stored-reading.ts";
import { schemaBytes, withinBudget } from "../../shared/grpc/flight-data.ts";
import { flightProto } from "../../shared/grpc/protos.ts";
import { callerOf, streaming, unary } from "../../shared/grpc/server.ts";
import { openTicket } from "../../shared/grpc/tickets.ts";
import { isPlanning, type JobRecord, refusalOf } from "../../shared/jobs/job-record.ts";
import { systemClock as clock } from "../../shared/runtime/clock.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { Sealer } from "../../shared/runtime/sealing.ts";
import type { Caller } from "../../shared/server/caller.ts";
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
  const listedJob = async (path: readonly string[], caller: Caller): Promise<JobRecord | undefined> => {
    if (path.length !== 1 || !isJobId(path[0])) return undefined;
    const job = await coordinator.jobOf(caller, path[0]);
    if (job.readOnceLeaseMs === undefined) return readable(job);
    throw new TrawlError("INVALID_REQUEST", `Job ${job.id} is read once, by the client that submitted it.`);
  };
  const act: handleServerStreamingCall<Action__Output, Result> = streaming(async function* (action, signal, headers) {
    if (action.type === "CancelFlightInfo") yield { body: await cancel(parts, action.body, callerOf(headers)) };
    else if (action.type === "RenewFlightEndpoint") yield { body: await renew(parts, action.body, callerOf(headers)) };
    else for (const body of await new SqlCall(parts, headers, signal).act(action)) yield { body };
  });
  return {
    Handshake: handshake,
    GetFlightInfo: unary(async (descriptor, signal, host, headers) => {
      const sql = unpack(descriptor.cmd);
      if (sql !== undefined) {
        return {
          ...(await new SqlCall(parts, headers, signal).info(sql, descriptor.cmd)),
          flightDescriptor: descriptor,
        };
      }
      const listed = await listedJob(descriptor.path, callerOf(headers));
      if (listed !== undefined) return { ...(await flightInfo(parts, listed)), flightDescriptor: descriptor };
      const submission = submissionOf(parseCommand(descriptor.cmd), callerOf(headers));
      const job = readable(await coordinator.submit(submission, signal));
      return { ...(await flightInfo(parts, job, submission.direct ? host : undefined)), flightDescriptor: descriptor };
    }),
    GetSchema: unary(async ({ cmd, path }, signal, _host, headers) => {
      const sql = unpack(cmd);
      if (sql !== undefined) return { schema: await new SqlCall(parts, headers, signal).schema(sql) };
      const listed = await listedJob(path, callerOf(headers));
      if (listed !== undefined) return { schema: (await flightInfo(parts, listed)).schema };
      const { request } = submissionOf(parseCommand(cmd), callerOf(headers));
      return { schema: schemaBytes(await coordinator.inspect(request, () => planner.schema(request, signal))) };
    }),
    ListFlights: streaming(async function* (_criteria, _signal, headers) {
      for (const job of (await coordinator.index.search(callerOf(headers), { limit: LISTED_FLIGHTS })).jobs) {
        const hasNoStreamsYet = job.plan.log?.arranged === true && isPlanning(job);
        if (hasNoStreamsYet || job.readOnceLeaseMs !== undefined || refusalOf(job, clock.now()) !== undefined) continue;
        // Not the job's command, which may hold secrets.
        yield { ...(await flightInfo(parts, job)), flightDescriptor: { type: "PATH", path: [job.id] } } as FlightInfo;
      }
    }),
    DoGet: streaming(({ ticket }, signal, headers) => {
      const sql = unpack(ticket);
      if (sql !== undefined) return new SqlCall(parts, headers, signal).rows(sql);
      return withinBudget(parts.budget, rowsOf(parts, ticket, callerOf(headers), signal), "received");
    }),
    DoPut: (call) => bindParameters(parts, call),
    ListActions: streaming(async function* () {
      yield* ACTIONS;
    }),
    DoAction: (call) =>
      SESSION_ACTIONS.some(({ type }) => type === call.request.type) ? sessionAction(planner, call) : act(call),
  };
}

async function cancel({ coordinator, sealer }: FlightParts, body: Buffer, caller: Caller): Promise<Buffer> {
  const [endpoint] = flightProto.CancelFlightInfoRequest.deserialize(body).info?.endpoint ?? [];
  const ticket = ticketOf(sealer, caller, endpoint);
  const job = ticket && (await coordinator.cancel(ticket.kind === "attempt" ? ticket.offer.job : ticket.job));
  const status = job?.ended?.reason === "cancelled" ? "CANCEL_STATUS_CANCELLED" : "CANCEL_STATUS_NOT_CANCELLABLE";
  return flightProto.CancelFlightInfoResult.serialize({ status });
}

/** The ticket stays the same, since the job's record says how long it lasts. */
async function renew({ coordinator, sealer }: FlightParts, body: Buffer, caller: Caller): Promise<Buffer> {
  const { endpoint } = flightProto.RenewFlightEndpointRequest.deserialize(body);
  const ticket = ticketOf(sealer, caller, endpoint);
  if (ticket === undefined) return flightProto.FlightEndpoint.serialize({ ...endpoint });
  if (ticket.kind === "attempt") throw new TrawlError("INVALID_REQUEST", "An attempt's ticket cannot be renewed.");
  await readableJob(coordinator.jobs, ticket, clock.now());
  const { expiresAt } = await coordinator.renew(ticket.job);
  return flightProto.FlightEndpoint.serialize({ ...endpoint, expirationTime: timestampOf(expiresAt) });
}

/** Undefined for an endpoint of Flight SQL that has no job, and so neither runs nor expires. */
function ticketOf(sealer: Sealer, caller: Caller, endpoint?: FlightEndpoint__Output | null) {
  const bytes = jobTicketIn(sealer, endpoint?.ticket?.ticket ?? Buffer.alloc(0), caller);
  return bytes && openTicket(sealer, bytes, caller).ticket;
}
