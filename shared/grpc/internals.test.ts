import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { credentials, Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished, test, vi } from "vitest";
import { HUGE_BYTES } from "../runtime/huge-buffers.ts";
import { Gate } from "../server/gate.ts";
import { callMetadata, messagesOf, openClient, withShortBuffer } from "./client.ts";
import { showingSockets } from "./internals.ts";
import { freedOnceSent } from "./large-messages.ts";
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

async function served(DoGet) {
  const security = { token: "a token", gate: new Gate("a token") };
  const server = await serveGrpc({ host: "127.0.0.1", port: 0 }, security, (grpc) =>
    grpc.addService(flightProto.FlightService.service, { DoGet: streaming(DoGet) }),
  );
  const client = openClient(flightProto.FlightService, `127.0.0.1:${server.port}`, {}, 20_000);
  onTestFinished(() => {
    client.close();
    return server.close(0);
  });
  return () =>
    messagesOf(
      withShortBuffer(() => client.DoGet({}, callMetadata(security))),
      signal,
    );
}

test("bodies arrive whole though each is overwritten or freed as soon as the next is asked for", async () => {
  const lengths = [0, 127, 128, 65_535, 65_536, 200_000, 9_000_001, ...Array(30).fill(1_000_000)];
  const memory = Buffer.alloc(Math.max(...lengths));
  const marked = Buffer.alloc(200_000, 7);
  const read = await served(async function* () {
    for (const [i, length] of lengths.entries()) yield { dataBody: memory.fill(i).subarray(0, length) };
    yield freedOnceSent({ dataBody: marked });
  });
  const expected = [...lengths.map((length, i) => Buffer.alloc(length, i)), Buffer.alloc(200_000, 7)];
  const matches = [];
  for await (const { dataBody } of read()) {
    matches.push(expected[matches.length].equals(Buffer.from(dataBody)));
    await sleep(5);
  }
  expect([matches, marked.length]).toEqual([expected.map(() => true), 0]);
});

test("a body that a cancel leaves half sent is neither freed nor given back", async () => {
  const bodies = [];
  const ended = vi.fn();
  const read = await served(async function* () {
    try {
      while (bodies.push(Buffer.alloc(3_000_000)) < 100) yield freedOnceSent({ dataBody: bodies.at(-1) });
    } finally {
      ended();
    }
  });
  const messages = read();
  await messages.next();
  await sleep(300);
  await messages.return();
  await vi.waitFor(() => expect(ended).toHaveBeenCalled(), 60_000);
  expect([bodies.length < 100, bodies.at(-1).length]).toEqual([true, 3_000_000]);
});

test("a huge body is sent in slices and gathered in place between ordinary replies, and a cancel in the middle of it ends the call", async () => {
  const huge = Buffer.alloc(HUGE_BYTES + 11, "a pattern of 23 letters");
  const bodies = [Buffer.from("before"), huge, Buffer.from("after")];
  const ended = vi.fn();
  const read = await served(async function* () {
    try {
      for (const dataBody of bodies) yield { dataHeader: Buffer.from("head"), dataBody };
    } finally {
      ended();
    }
  });
  const allocations = vi.spyOn(Buffer, "allocUnsafe");
  const joins = vi.spyOn(Buffer, "concat");
  onTestFinished(() => {
    vi.restoreAllMocks();
  });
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
