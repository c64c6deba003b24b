// A job as Flight shows it and serves it, whether it came as a JSON command or by Flight SQL.
import type { FlightData } from "../../proto/generated/arrow/flight/protocol/FlightData.ts";
import type { FlightInfo } from "../../proto/generated/arrow/flight/protocol/FlightInfo.ts";
import { canRun } from "../../shared/dispatch/old-workers.ts";
import { describeFrame, flightStream, schemaBytes } from "../../shared/grpc/flight-data.ts";
import type { FlightPeers } from "../../shared/grpc/flight-peers.ts";
import { resumableStream } from "../../shared/grpc/resumable-stream.ts";
import { openTicket } from "../../shared/grpc/tickets.ts";
import { isPlanning, type JobRecord, refusalOf } from "../../shared/jobs/job-record.ts";
import { type JobSpec, outputFields } from "../../shared/jobs/spec.ts";
import type { FrameBudget } from "../../shared/reader/frame-budget.ts";
import { systemClock as clock } from "../../shared/runtime/clock.ts";
import type { Log } from "../../shared/runtime/log.ts";
import type { Caller } from "../../shared/server/caller.ts";
import type { ServerSecurity } from "../../shared/server/security.ts";
import { countedInCrowd } from "./crowded.ts";
import { streamTickets, timestampOf } from "./job-messages.ts";
import { relayFrames } from "./relay.ts";
import type { ServiceParts } from "./scan-service.ts";

export interface FlightParts extends ServiceParts {
  readonly workers: FlightPeers;
  readonly budget: FrameBudget;
  readonly log: Log;
  readonly security: ServerSecurity;
}

export function rowsOf(
  parts: FlightParts,
  bytes: Uint8Array,
  caller: Caller,
  signal: AbortSignal,
): AsyncIterable<FlightData> {
  const { coordinator, sealer, workers, budget, log } = parts;
  const { ticket, cursor } = openTicket(sealer, bytes, caller);
  if (ticket.kind === "attempt") {
    const onParked = (): void => log.debug({ job: ticket.offer.job }, "relayed attempt parked");
    const frames = relayFrames({ workers, budget, order: ticket, ticket: bytes, cursor, signal, onParked });
    return flightStream(outputFields(ticket.spec), frames, describeFrame);
  }
  const stream = resumableStream(coordinator.dispatcher, sealer, ticket, {
    signal,
    budget,
    open: (assignment, from, ended) => workers.openAttempt(assignment, from, ended),
    bytesFrom: (assignment) => workers.bytesFrom(assignment),
  });
  return countedInCrowd(stream);
}

/** Flight's -1 means unknown. The bytes are those that the source stores, since Arrow's are known only afterwards. */
function totalsOf(job: JobRecord, { where, limit, unitSql }: JobSpec): Pick<FlightInfo, "totalRecords" | "totalBytes"> {
  const { streams } = job;
  const isKnown = (where ?? unitSql) === undefined && !isPlanning(job);
  const rows = streams.reduce((sum, stream) => sum + (stream.rows ?? Number.NaN), 0);
  return {
    totalRecords: isKnown && !Number.isNaN(rows) ? Math.min(rows, limit ?? rows) : -1,
    totalBytes: isKnown && limit === undefined ? streams.reduce((sum, { bytes }) => sum + bytes, 0) : -1,
  };
}

export function readable(job: JobRecord): JobRecord {
  const refusal = refusalOf(job, clock.now());
  if (refusal !== undefined) throw refusal;
  return job;
}

/** With `ownAddress`, each endpoint lists the workers, starting at a different one, and then this coordinator. */
export async function flightInfo(
  { coordinator, sealer, security }: FlightParts,
  job: JobRecord,
  ownAddress?: string,
): Promise<FlightInfo> {
  const { spec } = await coordinator.jobs.plans.head(job);
  const scheme = security.tls ? "grpc+tls" : "grpc";
  const workers = coordinator.registry.workers.filter((worker) => canRun(worker, job)).map(({ address }) => address);
  const endpoint = streamTickets(sealer, job).map((ticket, i) => {
    const first = i % Math.max(workers.length, 1);
    const addresses = ownAddress === undefined ? [] : [...workers.slice(first), ...workers.slice(0, first), ownAddress];
    const location = addresses.map((address) => ({ uri: `${scheme}://${address}` }));
    return { ticket: { ticket }, location, expirationTime: timestampOf(job.expiresAt) };
  });
  const { version, warnings } = job.summary;
  const appMetadata = Buffer.from(JSON.stringify({ job: job.id, version, warnings }));
  return { schema: schemaBytes(outputFields(spec)), endpoint, ...totalsOf(job, spec), appMetadata };
}
