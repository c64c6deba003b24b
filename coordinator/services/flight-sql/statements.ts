// Prepares and runs queries.
import type { FlightInfo } from "../../../proto/generated/arrow/flight/protocol/FlightInfo.ts";
import type { QueryDescription } from "../../../query/job/plan-query.ts";
import { bufferOf } from "../../../shared/columns/column.ts";
import { encodeSchema } from "../../../shared/columns/ipc/messages.ts";
import { type Field, field, NULL, UTF8 } from "../../../shared/columns/types.ts";
import { schemaBytes } from "../../../shared/grpc/flight-data.ts";
import { type ScanRequest, sqlRequest } from "../../../shared/jobs/request.ts";
import { outputFields } from "../../../shared/jobs/spec.ts";
import { type FlightParts, flightInfo, readable } from "../flight-info.ts";
import { type ResultRows, type Statement, sealResult, sealStatement } from "./handles.ts";
import { jdbcField, jdbcParameterType } from "./jdbc-types.ts";
import { checkIsServed, pack } from "./messages.ts";
import type { Session } from "./session.ts";

/** ADBC's driver collects garbage after nearly every small batch. It takes messages of 16 MB, and JDBC's of any size. */
const LEAST_BATCH_BYTES = 4 * 1024 * 1024;

export class Statements {
  constructor(
    private readonly parts: FlightParts,
    private readonly session: Session,
    private readonly signal: AbortSignal,
  ) {}

  unprepared(text: string): Statement {
    checkIsServed(text);
    return { text, defaults: this.session.defaults, parameterNames: [], parameters: [] };
  }

  /** Gives a packed ActionCreatePreparedStatementResult. */
  async prepare(text: string): Promise<Buffer> {
    const statement = this.unprepared(text);
    const described = await this.planning(statement, (request) => this.parts.planner.describe(request, this.signal));
    const { fields, parameters } = this.session.isJava ? await this.settle(statement, described) : described;
    const parameterNames = parameters.map(({ name }) => name);
    return pack("ActionCreatePreparedStatementResult", {
      preparedStatementHandle: sealStatement(this.parts.sealer, { ...statement, parameterNames }, this.session.caller),
      datasetSchema: this.schemaOf(fields),
      parameterSchema: this.schemaOf(parameters.map(({ name, type }) => field(name, type ?? NULL))),
    });
  }

  async schema(statement: Statement): Promise<Buffer> {
    return this.schemaOf(await this.fieldsOf(statement));
  }

  /** A query that reads no table is answered in its ticket, unless it is too slow or too large for that. */
  async execute(statement: Statement): Promise<FlightInfo> {
    const { coordinator, planner } = this.parts;
    const { streams } = this.session;
    const request = this.requestOf(statement);
    const parallelism = Math.max(coordinator.parallelism, streams);
    const plan = await this.planning(statement, () => planner.planScan(request, parallelism, streams, this.signal));
    const fields = outputFields(plan.spec);
    const schema = this.schemaOf(fields);
    const { final } = plan.spec;
    const batches =
      final?.scans.length === 0 ? await planner.constant({ text: final.text, fields }, this.signal) : undefined;
    if (batches !== undefined) {
      const messages = batches.map(({ header, body }) => [base64(header), base64(body)] as const);
      const ticket = this.ticketOf({ messages: [[base64(encodeSchema(fields)), ""], ...messages] });
      return { schema, endpoint: [{ ticket }], totalRecords: -1, totalBytes: -1, ordered: true };
    }
    const spec = { ...plan.spec, leastBatchBytes: LEAST_BATCH_BYTES };
    const job = await coordinator.submit({ request, streams, readOnce: false, plan: { ...plan, spec } }, this.signal);
    const info = await flightInfo(this.parts, readable(job));
    const endpoint = info.endpoint?.map((own) => ({
      ...own,
      ticket: this.ticketOf({ stream: base64(own.ticket?.ticket as Uint8Array) }),
    }));
    return { ...info, schema, endpoint, ordered: endpoint?.length === 1 };
  }

  /**
   * JDBC binds only what has a type, and takes a query without columns for an update. So a parameter whose type the query
   * leaves open, as in `SELECT ?`, is text.
   */
  private async settle(statement: Statement, described: QueryDescription): Promise<QueryDescription> {
    const parameters = described.parameters.map(({ name, type = UTF8 }) => ({
      name,
      type: jdbcParameterType(type),
      text: null,
    }));
    if (described.fields.length > 0) return { parameters, fields: described.fields };
    return { parameters, fields: await this.fieldsOf({ ...statement, parameters }) };
  }

  private fieldsOf(statement: Statement): Promise<Field[]> {
    return this.planning(statement, (request) => this.parts.planner.schema(request, this.signal));
  }

  private planning<Result>(statement: Statement, step: (request: ScanRequest) => Promise<Result>): Promise<Result> {
    return this.parts.coordinator.inspect(this.requestOf(statement), step);
  }

  private requestOf({ text, defaults, parameters }: Statement): ScanRequest {
    return { ...sqlRequest(text, { defaults, parameters }), user: this.session.caller.user };
  }

  private schemaOf(fields: readonly Field[]): Buffer {
    return schemaBytes(this.session.isJava ? fields.map(jdbcField) : fields);
  }

  private ticketOf(rows: ResultRows): { ticket: Buffer } {
    return { ticket: sealResult(this.parts.sealer, { ...rows, isJava: this.session.isJava }, this.session.caller) };
  }
}

function base64(bytes: Uint8Array): string {
  return bufferOf(bytes).toString("base64");
}
