import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { credentials, Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished, test, vi } from "vitest";
import { HUGE_BYTES } from "../runtime/huge-buffers.ts";
import { Gate } from "../server/gate.ts";
import { callMetadata, messagesOf, openClient, withShortBuffer } from "./client.ts";
import { freedOnceCopied, showingSockets } from "./internals.ts";
import { flightProto } from "./protos.ts";
import { serveGrpc, streaming } from "./server.ts";

const { signal } = new AbortController();

async function clientOf(bodies) {
  const server = new Server();
  server.addService(flightProto.FlightService.service, {
    DoGet(call) {
      for (const dataBody of bodies) call.write({ dataHeader: Buffer.from("head"), dataBody });
      call.end();
    },
  });
  const port = await new Promise((bound) =>
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) => bound(port)),
  );
  const client = openClient(flightProto.FlightService, `127.0.0.1:${port}`, {}, 20_000);
  onTestFinished(() => {
    client.close();
    server.forceShutdown();
  });
  return client;
}

test("grpc-js sends a body that was not copied into a buffer first", async () => {
  const bodies = [0, 127, 128, 20_000].map((length) => Buffer.alloc(length, length % 251));
  const serialized = flightProto.FlightService.service.DoGet.responseSerialize({ dataBody: bodies[3] });
  expect(serialized).not.toBeInstanceOf(Uint8Array);
  const received = [];
  for await (const { dataHeader, dataBody } of messagesOf((await clientOf(bodies)).DoGet({}), signal)) {
    received.push([String(dataHeader), dataBody]);
  }
  expect(received).toEqual(bodies.map((body) => ["head", body]));
});

test("a body that is marked for it is freed once it has been copied", () => {
  const dataBody = Buffer.alloc(200_000, 7);
  const { responseSerialize, responseDeserialize } = flightProto.FlightService.service.DoGet;
  const serialized = responseSerialize(freedOnceCopied({ dataBody }));
  const sent = Buffer.alloc(serialized.byteLength);
  serialized.copy(sent, 0);
  expect(dataBody.length).toBe(0);
  expect(responseDeserialize(sent).dataBody.equals(Buffer.alloc(200_000, 7))).toBe(true);
});

test("a huge body is sent in slices and gathered in place between ordinary replies, and a cancel in the middle of it ends the call", async () => {
  const huge = Buffer.alloc(HUGE_BYTES + 11, "a pattern of 23 letters");
  const bodies = [Buffer.from("before"), huge, Buffer.from("after")];
  const ended = vi.fn();
  const DoGet = streaming(async function* () {
    try {
      for (const dataBody of bodies) yield { dataHeader: Buffer.from("head"), dataBody };
    } finally {
      ended();
    }
  });
  const security = { token: "a token", gate: new Gate("a token") };
  const server = await serveGrpc({ host: "127.0.0.1", port: 0 }, security, (grpc) =>
    grpc.addService(flightProto.FlightService.service, { DoGet }),
  );
  const client = openClient(flightProto.FlightService, `127.0.0.1:${server.port}`, {}, 20_000);
  const allocations = vi.spyOn(Buffer, "allocUnsafe");
  const joins = vi.spyOn(Buffer, "concat");
  onTestFinished(() => {
    vi.restoreAllMocks();
    client.close();
    return server.close(0);
  });
  const read = () => messagesOf(client.DoGet({}, callMetadata(security)), signal);
  const received = [];
  for await (const { dataHeader, dataBody } of read()) {
    received.push([String(dataHeader), dataBody.equals(bodies[received.length])]);
  }
  expect(received).toEqual(bodies.map(() => ["head", true]));
  // The one huge allocation is the client's.
  expect(allocations.mock.calls.filter(([bytes]) => bytes >= HUGE_BYTES).length).toBe(1);
  expect(joins.mock.results.filter(({ value }) => value.length >= HUGE_BYTES).length).toBe(0);
  for await (const _ of read()) break;
  await vi.waitFor(() => expect(ended).toHaveBeenCalledTimes(2), 60_000);
});

test("a paused stream holds one message, not sixteen", async () => {
  const client = await clientOf(Array(40).fill(Buffer.alloc(10)));
  const call = withShortBuffer(() => client.DoGet({}));
  const messages = messagesOf(call, signal);
  await messages.next();
  await sleep(100);
  expect(call.readableLength).toBeLessThanOrEqual(1);
  expect(client.DoGet({}).on("error", () => {}).readableHighWaterMark).toBe(16);
  await messages.return(undefined);
});

test("a socket that has ended, and that the server leaves open, keeps no process alive", async () => {
  const accepted = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => accepted.push(socket)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const insecure = credentials.createInsecure();
  const createConnector = insecure._createSecureConnector.bind(insecure);
  const connected = new Promise((resolve) => {
    insecure._createSecureConnector = (...settings) => {
      const connector = createConnector(...settings);
      const connect = connector.connect;
      return { ...connector, connect: (socket) => connect(socket).finally(() => resolve(socket)) };
    };
  });
  const client = new flightProto.FlightService(
    `127.0.0.1:${server.address().port}`,
    showingSockets(insecure, () => {}),
  );
  onTestFinished(() => {
    client.close();
    for (const socket of accepted) socket.destroy();
    server.close();
  });
  client.getChannel().getConnectivityState(true);
  const socket = await connected;
  await sleep(50);
  const unref = vi.spyOn(socket, "unref");
  socket.emit("finish");
  expect(unref).toHaveBeenCalled();
});
