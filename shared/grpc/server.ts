import { readFileSync } from "node:fs";
import {
  type handleServerStreamingCall,
  type handleUnaryCall,
  Metadata,
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  type ServerInterceptor,
  type ServerUnaryCall,
  type ServerWritableStream,
} from "@grpc/grpc-js";
import type { PackageDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { HealthImplementation } from "grpc-health-check";
import type { Cancel } from "../runtime/clock.ts";
import { messageOf, TrawlError } from "../runtime/errors.ts";
import { packageFile } from "../runtime/package-file.ts";
import { onAbort } from "../runtime/signals.ts";
import { VERSION, VERSION_HEADER } from "../runtime/version.ts";
import type { HostPort } from "../server/address.ts";
import type { Caller } from "../server/caller.ts";
import type { Gate } from "../server/gate.ts";
import { passwordAsToken, type ServerSecurity } from "../server/security.ts";
import { toStatus } from "./errors.ts";
import { sendingBodiesInPlace } from "./large-messages.ts";
import { flightProto } from "./protos.ts";

const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
/** Generous, because a client that is merely busy cannot answer a ping either. */
const KEEPALIVE_MS = 60_000;
const HANDSHAKE = "/arrow.flight.protocol.FlightService/Handshake";

const callers = new WeakMap<Metadata, Caller>();

export interface GrpcServer {
  readonly port: number;
  /** Refuses new calls, and gives those under way `graceMs` to end. */
  close(graceMs: number): Promise<void>;
}

/** Serves health and reflection too. The token is checked before a request's body is read. */
export async function serveGrpc(
  listen: HostPort,
  security: ServerSecurity,
  addServices: (server: Server) => void,
): Promise<GrpcServer> {
  const server = new Server({
    interceptors: [sendingBodiesInPlace(flightProto.FlightService.service.DoGet), admitting(security.gate)],
    "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
    "grpc.keepalive_time_ms": KEEPALIVE_MS,
    "grpc.keepalive_timeout_ms": KEEPALIVE_MS,
    "grpc.enable_channelz": 0,
  });
  addServices(server);
  new HealthImplementation({ "": "SERVING" }).addToServer(server);
  new ReflectionService(compiledDescriptors()).addToServer(server);
  const { tls } = security;
  const address = `${listen.host}:${listen.port}`;
  const port = await new Promise<number>((resolve, reject) => {
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
      : ServerCredentials.createInsecure();
    server.bindAsync(address, credentials, (error, bound) => (error ? reject(error) : resolve(bound)));
  }).catch((cause) => {
    throw new TrawlError("CLUSTER_UNAVAILABLE", `Cannot listen on ${address}: ${messageOf(cause)}`);
  });
  const close = (graceMs: number): Promise<void> =>
    new Promise((resolve) => {
      const force = (): void => {
        clearTimeout(timer);
        server.forceShutdown();
        resolve();
      };
      const timer = setTimeout(force, graceMs);
      server.tryShutdown(force);
    });
  return { port, close };
}

/** Reflection reads nothing else of a package definition. */
function compiledDescriptors(): PackageDefinition {
  const files: string[] = JSON.parse(readFileSync(packageFile("dist/descriptors.json"), "utf8"));
  return {
    all: { fileDescriptorProtos: files.map((file) => Buffer.from(file, "base64")) },
  } as unknown as PackageDefinition;
}

/** Who made the call that came with these headers. */
export function callerOf(headers: Metadata): Caller {
  const caller = callers.get(headers);
  if (caller === undefined) throw new TrawlError("INTERNAL", "A call has passed no check of its token.");
  return caller;
}

/** Checks each call's token. A call whose token is revoked later sends nothing more, whatever its handler does. */
function admitting(gate: Gate): ServerInterceptor {
  return ({ path }, call) => {
    let revoked: AbortSignal | undefined;
    let forget: Cancel | undefined;
    const admit = (headers: Metadata): void => {
      const header = headers.get("authorization")[0]?.toString();
      const caller = gate.admit(path === HANDSHAKE ? passwordAsToken(header) : header);
      callers.set(headers, caller);
      revoked = caller.revoked;
      forget = onAbort(revoked, () => call.sendStatus(toStatus(revoked?.reason)));
    };
    return new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata(headers, proceed) {
            try {
              admit(headers);
            } catch (refusal) {
              return call.sendStatus(toStatus(refusal));
            }
            proceed(headers);
          },
          onCancel: () => forget?.(),
        }),
      sendMessage: (message, next) => revoked?.aborted || next(message),
    });
  };
}

/** Sends the headers at once, which tells a client that the server is alive. The signal aborts when the call ends. */
function accept(call: ServerUnaryCall<unknown, unknown> | ServerWritableStream<unknown, unknown>): AbortSignal {
  const controller = new AbortController();
  call.on("cancelled", () => controller.abort());
  if (call.cancelled) controller.abort();
  const headers = new Metadata();
  headers.set(VERSION_HEADER, VERSION);
  call.sendMetadata(headers);
  return controller.signal;
}

export function unary<Request, Reply>(
  answer: (request: Request, signal: AbortSignal, host: string, headers: Metadata) => Promise<Reply>,
): handleUnaryCall<Request, Reply> {
  return async (call, respond) => {
    try {
      respond(null, await answer(call.request, accept(call), call.getHost(), call.metadata));
    } catch (error) {
      respond(toStatus(error));
    }
  };
}

/** Pulls the next reply only when the last is on its way, and always ends with a status. */
export function streaming<Request, Reply>(
  answer: (request: Request, signal: AbortSignal, headers: Metadata) => AsyncIterable<Reply>,
): handleServerStreamingCall<Request, Reply> {
  return async (call) => {
    const signal = accept(call);
    try {
      for await (const reply of answer(call.request, signal, call.metadata)) {
        await new Promise<void>((sent) => {
          const forget = onAbort(signal, sent);
          call.write(reply, () => {
            forget();
            sent();
          });
        });
        signal.throwIfAborted();
      }
      call.end();
    } catch (error) {
      call.emit("error", toStatus(error));
    }
  };
}
