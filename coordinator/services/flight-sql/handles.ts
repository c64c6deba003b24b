// What a client holds between calls. Each has all that the next call needs, so any coordinator can serve it. They are
// sealed, since a query may quote credentials, and serve only the user who got them.
import type { SqlParameter } from "../../../shared/jobs/request.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import type { Sealer } from "../../../shared/runtime/sealing.ts";
import { type Caller, checkHolder } from "../../../shared/server/caller.ts";
import type { NameDefaults } from "../../planning/catalog-tables.ts";
import { decode, pack, sqlProto, unpack } from "./messages.ts";

export interface Statement {
  readonly text: string;
  /** As they were when it was prepared. */
  readonly defaults: NameDefaults;
  readonly parameterNames: readonly string[];
  readonly parameters: readonly SqlParameter[];
}

/** In base64: the ticket of a job's stream, or the messages of a result that needed no job. */
export type ResultRows =
  { readonly stream: string } | { readonly messages: readonly (readonly [header: string, body: string])[] };

type ResultTicket = ResultRows & { readonly isJava: boolean };

export function sealStatement(sealer: Sealer, statement: Statement, { user }: Caller): Buffer {
  return sealer.sealJson("statement", { ...statement, user, v: 1 });
}

/** Takes the body of a CommandPreparedStatementQuery. */
export function openStatement(sealer: Sealer, command: Buffer, caller: Caller): Statement {
  return open(
    sealer,
    "statement",
    decode(sqlProto.CommandPreparedStatementQuery, command).preparedStatementHandle,
    caller,
  );
}

export function sealResult(sealer: Sealer, ticket: ResultTicket, { user }: Caller): Buffer {
  return pack("TicketStatementQuery", { statementHandle: sealer.sealJson("result", { ...ticket, user, v: 1 }) });
}

export function openResult(sealer: Sealer, body: Buffer, caller: Caller): ResultTicket {
  return open(sealer, "result", decode(sqlProto.TicketStatementQuery, body).statementHandle, caller);
}

/** The job's ticket within any ticket that a client has. Undefined if that is of Flight SQL, and has no job. */
export function jobTicketIn(sealer: Sealer, bytes: Buffer, caller: Caller): Buffer | undefined {
  const message = unpack(bytes);
  if (message === undefined) return bytes;
  const ticket = message.name === "TicketStatementQuery" ? openResult(sealer, message.body, caller) : undefined;
  return ticket && "stream" in ticket ? Buffer.from(ticket.stream, "base64") : undefined;
}

function open<Value>(sealer: Sealer, purpose: string, sealed: Buffer, caller: Caller): Value {
  const value = sealer.openJson<Value & { v: number; user?: string }>(purpose, sealed);
  if (value?.v !== 1)
    throw invalidRequest(`The ${purpose}'s handle is damaged, or is from a cluster with another key or version.`);
  checkHolder(caller, value, `${purpose}'s handle`);
  return value;
}
