// Readers that stop reading hold a bounded part of a server, hold up nobody, and lose nothing.
import { spawn } from "node:child_process";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { eventually } from "../../testing/processes.ts";
import { startCluster } from "../support/cluster.ts";
import { UNIT_A_FILE, verdictOn, writeEvents } from "../support/events.ts";
import { withFlight } from "../support/flight.ts";
import { TRAWL } from "../support/trawl.ts";

/** Each reader takes one batch, and the rest only when `finish` is called. */
const PAUSING = `
def pause(info, relay=client):
    [endpoint] = info.endpoints
    server = flight.connect(endpoint.locations[0]) if endpoint.locations else relay
    reader = server.do_get(endpoint.ticket)
    return server, reader, reader.read_chunk().data

def finish(paused):
    _, reader, first = paused
    return verdict(pa.concat_tables([pa.table(first), reader.read_all()]), given["source"])
`;

let events;
let cluster;

beforeAll(async () => {
  // The coordinator has room for four attempts at full frames.
  const shape = { workers: 1, slots: 2, coordinatorFlags: ["--memory", "64MB"] };
  [events, cluster] = await Promise.all([writeEvents(2, 150_000), startCluster(shape)]);
});

afterAll(() => cluster?.stop());

const opened = () => cluster.workers[0].logged("attempt opened");

test.for(["relay", "direct"])(
  "six paused %s readers of two slots let a seventh through, and then read on",
  async (via) => {
    const parkedBefore = cluster.workers[0].logged("attempt parked").length;
    const script = `${PAUSING}
# On a busy machine gRPC would widen its window until a whole scan fits, and nobody would have to wait.
narrow = flight.connect("grpc://" + sys.argv[1], generic_options=[("grpc.http2.bdp_probe", 0)])
paused = [pause(submit(via="${via}"), narrow) for _ in range(6)]
time.sleep(2)
result = [verdict(read(submit().endpoints[0].ticket), given["source"]), *map(finish, paused)]`;
    const verdicts = await withFlight(cluster.address, { source: events.folder, options: UNIT_A_FILE }, script);
    expect(verdicts).toEqual(Array(7).fill("same"));
    if (via === "direct") expect(cluster.workers[0].logged("attempt parked").length).toBeGreaterThan(parkedBefore);
    // Seven readers of two units each, of which some were given up and opened again.
    else expect(opened().length).toBeGreaterThan(14);
  },
);

test("when paused streams fill --memory a new one is refused by name, until one has ended", async () => {
  const coordinator = await cluster.addCoordinator(["--memory", "16MB"]);
  const script = `${PAUSING}
paused, message = [], None
while message is None and len(paused) < 80:
    message = refusal(lambda: paused.append(pause(submit())))
    time.sleep(0.7)  # A stream stands still only once its client's buffers are full.
verdicts = sorted({finish(one) for one in paused[4:]})
result = [message, verdicts, finish(pause(submit()))]`;
  const [message, verdicts, later] = await withFlight(coordinator.address, { source: events.folder }, script);
  expect(message).toMatch(/The server is full. Its 16 MB .* raise its --memory/);
  expect([...verdicts, later]).toEqual(["same", "same"]);
});

test("the relay parks the attempts of a frozen client when its room is needed", async () => {
  const coordinator = await cluster.addCoordinator(["--memory", "16MB"]);
  const flags = ["--format", "arrow", "-o", "source.split.target-size=1b", "--via", "relay"];
  const { stdout } = await pausedScan([...flags, "--coordinator", coordinator.address], 2_000);
  expect(await verdictOn(stdout, events)).toBe("same");
  expect(coordinator.logged("relayed attempt parked").length).toBeGreaterThan(0);
});

test("--profile counts a pause that outlasts its attempt, and all the rows before the filter", async () => {
  const parkedBefore = cluster.workers[0].logged("attempt parked").length;
  const flags = [
    "--format",
    "arrow",
    "--profile",
    "--where",
    "id >= 0",
    "--coordinator",
    cluster.coordinators[0].address,
  ];
  const wasParked = () =>
    eventually("parking", () => cluster.workers[0].logged("attempt parked").length > parkedBefore);
  const { stdout, stderr, pauseMs } = await pausedScan(flags, 0, wasParked);
  const figure = (name) => Number(new RegExp(`trawl: ${name}: (\\d+)`).exec(stderr)[1]);
  expect(await verdictOn(stdout, events)).toBe("same");
  expect([figure("rows before the filter"), figure("rows")]).toEqual([300_000, 300_000]);
  expect(figure("waiting for the reader ms")).toBeGreaterThan(0.9 * pauseMs);
});

/** A scan whose output is left unread from its first batch on: until the condition holds, and then for `ms`. */
async function pausedScan(flags, ms, condition = async () => {}) {
  const scan = spawn(process.execPath, [TRAWL, "scan", events.folder, ...flags]);
  onTestFinished(() => scan.kill("SIGKILL"));
  await eventually("its first batch", () => scan.stdout.read(0) === null && scan.stdout.readableLength > 10_000);
  const start = performance.now();
  await condition();
  await sleep(ms);
  const pauseMs = performance.now() - start;
  const [stdout, stderr] = await Promise.all([buffer(scan.stdout), text(scan.stderr)]);
  return { stdout, stderr, pauseMs };
}
