import { randomUUID } from "node:crypto";
import type { SchemaWithFacts } from "../connectors/planning.ts";
import type { Entry } from "../connectors/source.ts";
import type { Job__Output } from "../proto/generated/trawl/v1/Job.ts";
import type { JobList__Output } from "../proto/generated/trawl/v1/JobList.ts";
import type { ListRequest } from "../proto/generated/trawl/v1/ListRequest.ts";
import type { Schema__Output } from "../proto/generated/trawl/v1/Schema.ts";
import type { UnitList__Output } from "../proto/generated/trawl/v1/UnitList.ts";
import type { WorkerList__Output } from "../proto/generated/trawl/v1/WorkerList.ts";
import type { Field } from "../shared/columns/types.ts";
import { decodeProgress } from "../shared/grpc/link-messages.ts";
import { summaryOf } from "../shared/grpc/summary-message.ts";
import { withEncoding } from "../shared/grpc/tickets.ts";
import type { ListedPage } from "../shared/jobs/pages.ts";
import type { PlanOutline } from "../shared/jobs/plan.ts";
import type { FollowRequest, LoadRequest, ScanRequest } from "../shared/jobs/request.ts";
import type { OutputEncoding } from "../shared/jobs/spec.ts";
import { processBudget } from "../shared/reader/frame-budget.ts";
import { NO_PROGRESS } from "../shared/reader/link.ts";
import { type RowsMessage, readStream } from "../shared/reader/reader.ts";
import { systemClock as clock } from "../shared/runtime/clock.ts";
import { type ErrorData, TrawlError } from "../shared/runtime/errors.ts";
import { headerSecret } from "../shared/runtime/secrets.ts";
import { parseHostPort } from "../shared/server/address.ts";
import type { ClientSecurity } from "../shared/server/security.ts";
import { awaitLoad, type RunningLoad } from "./await-load.ts";
import { Coordinators, type PatientCall, type UnaryCall } from "./coordinators.ts";
import type { Engine, LoadControl, OpenedScan, Receipt, RunControl } from "./engine.ts";
import { fieldsOf, requestMessage } from "./messages.ts";
import { planListener } from "./plan-listener.ts";
import { Routes, type Via } from "./routes.ts";

const CANCEL_PATIENCE_MS = 3_000;
const LOAD_POLL_MS = 100;

export interface ClusterSettings {
  /** `HOST:PORT`, or several separated by commas. `grpc+tls://` before one asks for TLS. */
  readonly coordinators: string;
  readonly token?: string;
  /** PEM of the authority that signed the servers' certificates. It asks for TLS too. */
  readonly ca?: Buffer;
  readonly via?: Via;
}

export type Job = Job__Output;

/** An idle connection keeps no process alive, so there is nothing to close. */
export class RemoteEngine implements Engine {
  private readonly coordinators: Coordinators;
  private readonly security: ClientSecurity;

  constructor(private readonly settings: ClusterSettings) {
    const { ca } = settings;
    const addresses = settings.coordinators.split(",").map((text) => {
      const { host, port } = parseHostPort(text.trim().replace(/^grpc(\+tls|\+tcp)?:\/\//, ""), "--coordinator");
      return `${host}:${port}`;
    });
    this.security = {
      token: headerSecret("The token (TRAWL_TOKEN)", settings.token),
      tls: ca !== undefined || settings.coordinators.includes("grpc+tls://") ? { ca } : undefined,
    };
    this.coordinators = new Coordinators(addresses, this.security);
  }

  async scan(request: ScanRequest, control: RunControl): Promise<OpenedScan> {
    // The id makes a submit that is repeated at another coordinator find the same job.
    const message = { ...requestMessage(request), requestId: randomUUID(), readOnce: true, followsPlan: true };
    const job = await this.coordinators.ask<Job>(
      (client, ...rest) => client.Submit(message, ...rest),
      control.signal,
      submitting(request, control),
      noveltyOf(request),
    );
    if (job.schema === null) throw new TrawlError("CANCELLED", `Job ${job.id} ended before it could be read.`);
    const fields = fieldsOf(job.schema);
    const onPlanned = planListener(control, job.id);
    let isUnread = true;
    let encoding: OutputEncoding | undefined;
    const prefer = (preferred: OutputEncoding): void => {
      encoding = preferred;
    };
    const read = (): AsyncGenerator<RowsMessage> => {
      isUnread = false;
      return this.read(job, fields, request, { ...control, onPlanned }, encoding);
    };
    const cancelIfUnread = async (): Promise<void> => {
      // If no coordinator answers, the job is abandoned in time.
      if (isUnread) await this.cancel(job.id, AbortSignal.timeout(CANCEL_PATIENCE_MS)).catch(() => {});
    };
    try {
      onPlanned(outlineOf(job));
    } catch (error) {
      await cancelIfUnread();
      throw error;
    }
    return { ...outlineOf(job), job: job.id, fields, frames: { [Symbol.asyncIterator]: read }, prefer, cancelIfUnread };
  }

  async load({ scan, target, targetOptions }: LoadRequest, control: LoadControl): Promise<Receipt> {
    const { requestId = randomUUID() } = control;
    const message = {
      scan: { ...requestMessage(scan), requestId },
      target,
      targetOptions,
    };
    const started = await this.coordinators.ask<Job>(
      (client, ...rest) => client.Load(message, ...rest),
      control.signal,
      submitting(scan, control),
      noveltyOf(scan),
    );
    const { id } = started;
    const { signal } = new AbortController();
    // A load goes on without its client, so the client waits for the cluster as long as the load itself would.
    const status: RunningLoad["status"] = async (waiting) => {
      const getJob: UnaryCall<Job> = (client, ...rest) => client.GetJob({ id }, ...rest);
      const job = await this.coordinators
        .ask(getJob, waiting?.signal ?? signal, waiting && { ...waiting, patienceMs: scan.patienceMs })
        .catch(({ code, message }: TrawlError) => {
          throw new TrawlError(
            code,
            `${message} Load ${id} may still finish: see "trawl jobs ${id}", or run it again with the request id ${requestId}.`,
          );
        });
      const { progress, receipt, error } = job;
      return {
        progress: decodeProgress(progress),
        outline: outlineOf(job),
        receipt: receipt === "" ? undefined : JSON.parse(receipt),
        error: error === null ? undefined : namingId(TrawlError.fromData(error).toData(), requestId),
      };
    };
    return awaitLoad({ status, cancel: () => this.cancel(id, signal), pollMs: LOAD_POLL_MS, job: id }, control);
  }

  follow(
    { scan, target, targetOptions, ...how }: FollowRequest,
    stateProbe: string | undefined,
    signal: AbortSignal,
  ): Promise<Job> {
    const message = { load: { scan: requestMessage(scan), target, targetOptions }, ...how, stateProbe };
    return this.coordinators.ask((client, ...rest) => client.Follow(message, ...rest), signal, {
      patienceMs: scan.patienceMs,
    });
  }

  async *plan(request: ScanRequest, signal: AbortSignal): AsyncGenerator<ListedPage> {
    const parts = this.coordinators.stream(
      (client, metadata) => client.Plan({ ...requestMessage(request), followsPlan: true }, metadata),
      signal,
      noveltyOf(request),
    );
    let summary = summaryOf(null);
    for await (const part of parts) {
      if (part.summary !== null) summary = summaryOf(part.summary);
      yield { summary, lines: part.units };
    }
  }

  async schema(request: ScanRequest, signal: AbortSignal): Promise<SchemaWithFacts> {
    const message = requestMessage(request);
    const schema: Schema__Output = await this.coordinators.ask(
      (client, ...rest) => client.GetSchema(message, ...rest),
      signal,
      undefined,
      noveltyOf(request),
    );
    return { fields: fieldsOf(schema), facts: schema.facts };
  }

  async list(request: ScanRequest, signal: AbortSignal): Promise<Entry[]> {
    const parts = await this.coordinators.gather(
      (client, metadata) => client.Browse(requestMessage(request), metadata),
      signal,
    );
    return parts.flatMap(({ entries }) => entries);
  }

  jobs(signal: AbortSignal, search: ListRequest = {}): Promise<JobList__Output> {
    const novelty =
      search.states?.length || search.user || search.source || search.pageToken ? "filters and pages" : undefined;
    return this.coordinators.ask((client, ...rest) => client.List(search, ...rest), signal, undefined, novelty);
  }

  workers(signal: AbortSignal): Promise<WorkerList__Output> {
    return this.coordinators.ask((client, ...rest) => client.ListWorkers({}, ...rest), signal);
  }

  job(id: string, signal: AbortSignal, patient?: PatientCall): Promise<Job> {
    return this.coordinators.ask((client, ...rest) => client.GetJob({ id }, ...rest), signal, patient);
  }

  units(id: string, signal: AbortSignal): Promise<UnitList__Output[]> {
    return this.coordinators.gather((client, metadata) => client.ListUnits({ id }, metadata), signal);
  }

  cancel(id: string, signal: AbortSignal): Promise<Job> {
    return this.coordinators.ask((client, ...rest) => client.Cancel({ id }, ...rest), signal);
  }

  private async *read(
    job: Job,
    fields: Field[],
    { limit = job.limit, seed, patienceMs }: ScanRequest,
    control: RunControl,
    encoding?: OutputEncoding,
  ): AsyncGenerator<RowsMessage> {
    const routes = new Routes(this.settings.via ?? "auto", this.coordinators, this.security);
    try {
      yield* readStream<Uint8Array>({
        ...control,
        clock,
        fields,
        limit,
        patienceMs,
        ordered: seed !== undefined,
        plan: outlineOf(job),
        budget: processBudget,
        attach: (onMessage) => this.coordinators.attach(job.streams[0].ticket, onMessage),
        open: (assignment, cursor, signal) =>
          routes.open({ ...assignment, ticket: withEncoding(assignment.ticket, encoding) }, cursor, signal),
        bytesFrom: (assignment) => routes.bytesFrom(assignment),
      });
    } finally {
      routes.close();
    }
  }
}

/** Advice to repeat a load is of no use without its request id, which this client may have made up. */
function namingId(error: ErrorData, requestId: string): ErrorData {
  return {
    ...error,
    message: error.message.replace("the same request id", () => `the same request id (${requestId})`),
  };
}

function noveltyOf({ sql, changes, shard, seed }: ScanRequest): string | undefined {
  if (sql !== undefined) return "SQL";
  if (changes !== undefined) return "this kind of follower";
  return (shard ?? seed) === undefined ? undefined : "shards and seeds";
}

function submitting({ patienceMs }: ScanRequest, { onProgress }: RunControl): PatientCall {
  return { patienceMs, onWait: (waiting) => onProgress?.({ ...NO_PROGRESS, waiting }) };
}

function outlineOf({ plan, units, planning }: Job): PlanOutline {
  return { ...summaryOf(plan), unitCount: units, planning };
}
