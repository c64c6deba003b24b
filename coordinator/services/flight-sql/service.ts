// Sends each call of Flight SQL to the code that answers it.
import type { Metadata, ServerDuplexStream } from "@grpc/grpc-js";
import type { Action__Output } from "../../../proto/generated/arrow/flight/protocol/Action.ts";
import type { FlightData, FlightData__Output } from "../../../proto/generated/arrow/flight/protocol/FlightData.ts";
import type { FlightInfo } from "../../../proto/generated/arrow/flight/protocol/FlightInfo.ts";
import type { PutResult } from "../../../proto/generated/arrow/flight/protocol/PutResult.ts";
import { messagePrefix } from "../../../shared/columns/ipc/messages.ts";
import { toStatus } from "../../../shared/grpc/errors.ts";
import { schemaBytes, withinBudget } from "../../../shared/grpc/flight-data.ts";
import { callerOf } from "../../../shared/grpc/server.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { type FlightParts, rowsOf } from "../flight-info.ts";
import { type Listing, listingOf, listingStream } from "./browsing.ts";
import { openResult, openStatement, type Statement, sealStatement } from "./handles.ts";
import { jdbcStream } from "./jdbc-types.ts";
import { decode, notServed, type SqlMessage, sqlProto, unpack } from "./messages.ts";
import { ParameterRow } from "./parameters.ts";
import { type Session, sessionOf } from "./session.ts";
import { sqlInfo } from "./sql-info.ts";
import { Statements } from "./statements.ts";

const SQL_INFO = "CommandGetSqlInfo";

export const STATEMENT_ACTIONS = [
  { type: "CreatePreparedStatement", description: "Gives a query's columns and parameters, and a handle to run it." },
  { type: "ClosePreparedStatement", description: "Does nothing, since the server keeps nothing for a handle." },
];

/** One call of a client. */
export class SqlCall {
  private readonly session: Session;
  private readonly statements: Statements;

  constructor(
    private readonly parts: FlightParts,
    headers: Metadata,
    private readonly signal: AbortSignal,
  ) {
    this.session = sessionOf(headers);
    this.statements = new Statements(parts, this.session, signal);
  }

  /** A command about the server or its catalogs is its own ticket. */
  async info(command: SqlMessage, packed: Buffer): Promise<FlightInfo> {
    const statement = this.statementOf(command);
    if (statement !== undefined) return this.statements.execute(statement);
    const endpoint = [{ ticket: { ticket: packed } }];
    return { schema: await this.schema(command), endpoint, totalRecords: -1, totalBytes: -1 };
  }

  async schema(command: SqlMessage): Promise<Buffer> {
    const statement = this.statementOf(command);
    if (statement !== undefined) return this.statements.schema(statement);
    if (command.name !== SQL_INFO) return schemaBytes(this.listing(command).fields);
    const [{ header }] = await sqlInfo([]);
    return Buffer.concat([messagePrefix(header), header]);
  }

  async *rows(ticket: SqlMessage): AsyncGenerator<FlightData> {
    if (ticket.name === "TicketStatementQuery") yield* this.result(ticket.body);
    else if (ticket.name !== SQL_INFO) yield* listingStream(this.listing(ticket));
    else {
      const messages = await sqlInfo(decode(sqlProto.CommandGetSqlInfo, ticket.body).info);
      yield* messages.map(({ header, body }) => ({ dataHeader: header, dataBody: body }));
    }
  }

  /** Gives the bodies of the action's results. */
  async act({ type, body }: Action__Output): Promise<Buffer[]> {
    if (type === "ClosePreparedStatement") return [];
    if (type !== "CreatePreparedStatement") throw notServed(type);
    const { query } = decode(sqlProto.ActionCreatePreparedStatementRequest, decode(sqlProto.Packed, body).value);
    return [await this.statements.prepare(query)];
  }

  private result(handle: Buffer): AsyncIterable<FlightData> | Iterable<FlightData> {
    const ticket = openResult(this.parts.sealer, handle, this.session.caller);
    const bytes = (text: string): Buffer => Buffer.from(text, "base64");
    const forClient = <Rows extends AsyncIterable<FlightData> | FlightData[]>(rows: Rows) =>
      ticket.isJava ? jdbcStream(rows) : rows;
    if ("messages" in ticket) {
      return forClient(ticket.messages.map(([header, body]) => ({ dataHeader: bytes(header), dataBody: bytes(body) })));
    }
    return withinBudget(
      this.parts.budget,
      forClient(rowsOf(this.parts, bytes(ticket.stream), this.session.caller, this.signal)),
      "received",
    );
  }

  private statementOf({ name, body }: SqlMessage): Statement | undefined {
    if (name === "CommandPreparedStatementQuery") return openStatement(this.parts.sealer, body, this.session.caller);
    if (name !== "CommandStatementQuery") return undefined;
    return this.statements.unprepared(decode(sqlProto.CommandStatementQuery, body).query);
  }

  private listing(command: SqlMessage): Listing {
    const { planner } = this.parts;
    const { isJava, caller } = this.session;
    const catalogs = planner.catalogsOf(caller.user);
    const listing = listingOf(command, {
      catalogs,
      isJava,
      browse: (query) => planner.browse(query, catalogs, this.signal),
    });
    if (listing === undefined) throw notServed(command.name);
    return listing;
  }
}

/** Answers with a new handle, which holds the values. */
export async function bindParameters(
  { sealer }: FlightParts,
  call: ServerDuplexStream<FlightData__Output, PutResult>,
): Promise<void> {
  try {
    const caller = callerOf(call.metadata);
    const row = new ParameterRow();
    let statement: Statement | undefined;
    // The reply follows the last message, so the call must outlive this loop.
    for await (const message of call.iterator({ destroyOnReturn: false })) {
      statement ??= openStatement(sealer, commandOfPut(message), caller);
      row.add(message);
    }
    if (statement === undefined) throw invalidRequest("DoPut came with no message.");
    const preparedStatementHandle = sealStatement(
      sealer,
      { ...statement, parameters: row.boundTo(statement.parameterNames) },
      caller,
    );
    call.write({ appMetadata: sqlProto.DoPutPreparedStatementResult.serialize({ preparedStatementHandle }) });
    call.end();
  } catch (error) {
    call.emit("error", toStatus(error));
  }
}

function commandOfPut({ flightDescriptor }: FlightData__Output): Buffer {
  const command = flightDescriptor === null ? undefined : unpack(flightDescriptor.cmd);
  if (command?.name !== "CommandPreparedStatementQuery") throw notServed(command?.name ?? "Ingestion with DoPut");
  return command.body;
}
