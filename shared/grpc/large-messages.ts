// grpc-js makes a second whole copy of each message that it sends or receives. For a large one, these do without.
import type { ServerHttp2Stream } from "node:http2";
import type { MethodDefinition, ServerInterceptingCall, ServerInterceptor } from "@grpc/grpc-js";
import { StreamDecoder } from "@grpc/grpc-js/build/src/stream-decoder.js";
import type { FlightData } from "../../proto/generated/arrow/flight/protocol/FlightData.ts";
import type { Ticket } from "../../proto/generated/arrow/flight/protocol/Ticket.ts";
import { freeBuffer } from "../runtime/free-buffer.ts";
import { freeAfterUse, HUGE_BYTES } from "../runtime/huge-buffers.ts";

/** A flag for compression, and the length of the message. */
const PREFIX_BYTES = 5;
/** The key of field 1000, `data_body`, which is length-delimited. */
const BODY_KEY = [0xc2, 0x3e];
const LARGE_BYTES = 64 * 1024;
const SLICE_BYTES = 4 * 1024 * 1024;
const BETWEEN_MESSAGES = 0;

/** The private members of a `StreamDecoder`, and one of ours. */
interface DecoderState {
  readState: number;
  readonly readCompressFlag: Buffer;
  readonly readPartialSize: Buffer;
  readonly readMessageSize: number;
  readPartialMessage: Buffer[];
  readMessageRemaining: number;
  largeMessage?: Buffer;
}

const toFree = new WeakSet<FlightData>();

/** Marks a reply whose body nothing needs once it has been sent. */
export function freedOnceSent(reply: FlightData): FlightData {
  toFree.add(reply);
  return reply;
}

/**
 * Writes a reply with a large body to the call's HTTP/2 stream itself. It must be a server's first interceptor, since only
 * that one gets the call that has the stream.
 */
export function sendingBodiesInPlace(DoGet: MethodDefinition<Ticket, FlightData>): ServerInterceptor {
  return ({ path }, call) => {
    if (path !== DoGet.path) return call as ServerInterceptingCall;
    const sendCopy = call.sendMessage.bind(call);
    call.sendMessage = async (reply: FlightData, sent) => {
      const { dataBody, ...rest } = reply;
      if (!(dataBody instanceof Uint8Array) || dataBody.length < LARGE_BYTES) return sendCopy(reply, sent);
      if (dataBody.length >= HUGE_BYTES) freeAfterUse(dataBody.buffer);
      const { stream } = call as unknown as { stream: ServerHttp2Stream };
      // After a reset the socket may still be reading the body, so its owner must not hear that it is free.
      if (!(await writeMessage(stream, DoGet.responseSerialize(rest), dataBody))) return;
      if (toFree.has(reply)) freeBuffer(dataBody);
      sent();
    };
    return call as ServerInterceptingCall;
  };
}

/** Whether the socket has taken all of it. It goes in slices, since TLS makes a copy of all that it is given. */
async function writeMessage(stream: ServerHttp2Stream, otherFields: Uint8Array, body: Uint8Array): Promise<boolean> {
  if (!stream.writable) return false;
  const head = Buffer.concat([
    new Uint8Array(PREFIX_BYTES),
    otherFields,
    Uint8Array.of(...BODY_KEY, ...varint(body.length)),
  ]);
  head.writeUInt32BE(head.length - PREFIX_BYTES + body.length, 1);
  stream.cork();
  stream.write(head);
  for (let at = 0; at < body.length; at += SLICE_BYTES) {
    const failure = await new Promise((written) => {
      stream.write(body.subarray(at, at + SLICE_BYTES), written);
      stream.uncork();
    });
    if (failure || !stream.writable || stream.closed) return false;
  }
  return true;
}

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value % 0x80) | 0x80, ...varint(Math.floor(value / 0x80))];
}

/**
 * Makes grpc-js copy the pieces of a large message to their place as they arrive. It would keep them all until the last, and
 * the C library does not give so many small allocations back to the system.
 */
export function gatherLargeMessagesInPlace(): void {
  const writeAsUsual = StreamDecoder.prototype.write;
  StreamDecoder.prototype.write = function (data) {
    const state = this as unknown as DecoderState;
    const { readMessageSize: size, readMessageRemaining: missing } = state;
    if (size < LARGE_BYTES || missing === 0) return writeAsUsual.call(this, data);
    const message = state.largeMessage ?? Buffer.allocUnsafe(PREFIX_BYTES + size);
    if (state.largeMessage === undefined) {
      message.set(Buffer.concat([state.readCompressFlag, state.readPartialSize, ...state.readPartialMessage]));
      state.readPartialMessage = [];
    }
    const copied = data.copy(message, message.length - missing);
    state.readMessageRemaining -= copied;
    state.largeMessage = copied < missing ? message : undefined;
    if (copied < missing) return [];
    state.readState = BETWEEN_MESSAGES;
    return [message, ...this.write(data.subarray(copied))];
  };
}
