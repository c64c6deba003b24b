import { bufferOf } from "../columns/column.ts";
import type { AttemptOrder } from "../dispatch/job-actor.ts";
import type { StreamRef } from "../dispatch/stored-reading.ts";
import { OUTPUT_ENCODINGS, type OutputEncoding } from "../jobs/spec.ts";
import type { StreamPosition } from "../reader/schedule.ts";
import { TrawlError } from "../runtime/errors.ts";
import type { Sealer } from "../runtime/sealing.ts";
import { type Caller, checkHolder } from "../server/caller.ts";
import { trawlProto } from "./protos.ts";

/** A whole stream, from its start. The job's record says until when it may be read. */
interface StreamTicket extends StreamRef {
  readonly v: 1;
  readonly kind: "stream";
}

/** The rest of a stream. Its version is 2 so that a release which knows only 1 does not read the stream from its start. */
interface PositionTicket extends StreamRef, Omit<StreamPosition, "open"> {
  readonly v: 2;
  readonly kind: "position";
  readonly open: readonly (readonly [unit: number, base64Cursor: string])[];
}

export type ReadingTicket = StreamTicket | PositionTicket;

/** One unit, with all that its worker needs. It is good only while a slot of that worker holds the claim. */
interface AttemptTicket extends AttemptOrder {
  readonly v: 1;
  readonly kind: "attempt";
}

type Ticket = ReadingTicket | AttemptTicket;

interface OpenedTicket {
  readonly ticket: Ticket;
  readonly cursor: Uint8Array;
  /** One that this release does not know is left to the reader. */
  readonly encoding?: OutputEncoding;
}

export function sealTicket(sealer: Sealer, ticket: Ticket): Uint8Array {
  return trawlProto.Ticket.serialize({ sealed: sealer.sealJson("ticket", ticket) });
}

export function sealPosition(
  sealer: Sealer,
  { job, stream, createdAt, user }: StreamRef,
  position: StreamPosition,
): Uint8Array {
  const open = position.open.map(([unit, cursor]) => [unit, bufferOf(cursor).toString("base64")] as const);
  return sealTicket(sealer, { v: 2, kind: "position", job, stream, createdAt, user, ...position, open });
}

export function positionOf(ticket: ReadingTicket): StreamPosition | undefined {
  if (ticket.kind === "stream") return undefined;
  const open = ticket.open.map(([unit, cursor]) => [unit, new Uint8Array(Buffer.from(cursor, "base64"))] as const);
  return { next: ticket.next, open, rows: ticket.rows };
}

/** Two protobuf messages in a row are read as one with the fields of both. */
export function withCursor(ticket: Uint8Array, cursor: Uint8Array): Buffer {
  return Buffer.concat([ticket, trawlProto.Ticket.serialize({ cursor })]);
}

export function withEncoding(ticket: Uint8Array, encoding: OutputEncoding | undefined): Buffer {
  return Buffer.concat([ticket, trawlProto.Ticket.serialize({ encoding })]);
}

/** A ticket is no key: it serves only its job's owner and the administrators. */
export function openTicket(sealer: Sealer, bytes: Uint8Array, caller: Caller): OpenedTicket {
  const opened = unsealed(sealer, bytes);
  checkHolder(caller, opened.ticket, "ticket");
  return opened;
}

function unsealed(sealer: Sealer, bytes: Uint8Array): OpenedTicket {
  try {
    const { sealed, cursor, encoding: asked } = trawlProto.Ticket.deserialize(bufferOf(bytes));
    const ticket = sealer.openJson<Ticket>("ticket", sealed);
    const encoding = OUTPUT_ENCODINGS.find((known) => known === asked);
    if (ticket?.v === 1 || ticket?.v === 2) return { ticket, cursor: new Uint8Array(cursor), encoding };
  } catch {
    // Not even protobuf.
  }
  throw new TrawlError("INVALID_REQUEST", "The ticket is damaged, or is from a cluster with another key or version.");
}
