// Arrow IPC messages and frames as Flight carries them.
import type { FlightData, FlightData__Output } from "../../proto/generated/arrow/flight/protocol/FlightData.ts";
import { encodeSchema, type IpcMessage, messagePrefix } from "../columns/ipc/messages.ts";
import type { Field } from "../columns/types.ts";
import type { Frame } from "../reader/frame.ts";
import type { FrameBudget } from "../reader/frame-budget.ts";
import { freedOnceSent } from "./large-messages.ts";
import { decodeWait } from "./link-messages.ts";
import { trawlProto } from "./protos.ts";

/** A schema outside a stream of data has its IPC prefix. */
export function schemaBytes(fields: readonly Field[]): Buffer {
  const header = encodeSchema(fields);
  return Buffer.concat([messagePrefix(header), header]);
}

/** The schema, then the batches. */
export async function* flightStream<Message extends IpcMessage>(
  fields: readonly Field[],
  messages: AsyncIterable<Message>,
  describe?: (message: Message) => Uint8Array,
): AsyncGenerator<FlightData> {
  yield { dataHeader: encodeSchema(fields) };
  for await (const message of messages) {
    yield { dataHeader: message.header, dataBody: message.body, appMetadata: describe?.(message) };
  }
}

/**
 * The replies of a DoGet, each counted against the budget until its client has taken it. A server that only passes on
 * what it has received frees each body once that is sent, and does not wait for the collector.
 */
export async function* withinBudget(
  budget: FrameBudget,
  replies: AsyncIterable<FlightData>,
  bodies: "received" | "borrowed",
): AsyncGenerator<FlightData> {
  budget.checkRoomForStream();
  for await (const reply of replies) {
    const release = budget.holdUnsent(reply.dataBody?.length ?? 0);
    try {
      yield bodies === "received" ? freedOnceSent(reply) : reply;
    } finally {
      release();
    }
  }
}

export function describeFrame(frame: Frame): Uint8Array {
  const { rowCount, start, end, ending, profile, nulled, bytesAtRelay, waiting, warnings } = frame;
  return trawlProto.Frame.serialize({
    rows: rowCount,
    start,
    end,
    ending: ending?.kind,
    attemptRows: ending?.rows,
    drained: ending?.drained,
    profile,
    nulled,
    bytesAtRelay,
    waiting,
    warnings: warnings && [...warnings],
  });
}

/**
 * The frames of an attempt's DoGet. A reader leaves at the last frame, so that one waits for the end of the call: to
 * cancel it would reset the stream, and an HTTP/2 server drops a connection that resets a thousand in quick succession.
 */
export async function* framesOf(
  messages: AsyncIterable<FlightData__Output>,
  onBytesAtRelay: (bytes: number) => void,
): AsyncGenerator<Frame> {
  let isSchema = true;
  let last: Frame | undefined;
  for await (const message of messages) {
    if (!isSchema) {
      const frame = frameOf(message);
      if (frame.bytesAtRelay) onBytesAtRelay(frame.bytesAtRelay);
      else if (frame.ending === undefined) yield frame;
      else last = frame;
    }
    isSchema = false;
  }
  if (last !== undefined) yield last;
}

function frameOf({ dataHeader: header, dataBody: body, appMetadata }: FlightData__Output): Frame {
  const {
    rows: rowCount,
    start,
    end,
    ending: kind,
    attemptRows: rows,
    drained,
    profile,
    nulled,
    bytesAtRelay,
    waiting,
    warnings,
  } = trawlProto.Frame.deserialize(appMetadata);
  const ending = kind === "complete" || kind === "parked" ? ({ kind, rows, drained } as const) : undefined;
  return {
    header,
    body,
    rowCount,
    start,
    end,
    profile,
    nulled,
    ending,
    bytesAtRelay,
    waiting: decodeWait(waiting),
    warnings,
  };
}
