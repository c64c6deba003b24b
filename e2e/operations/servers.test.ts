import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "../../client/index.ts";
import { ROOT } from "../../scripts/tools.ts";
import { startMinio } from "../../testing/minio.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { TrawlServer } from "../support/cluster.ts";
import { UNIT_A_FILE, writeEvents } from "../support/events.ts";
import { nameOf, newestJob, recordOf, startObservedCluster, TOKEN, urlOf } from "./observed.ts";

const SIGNED = { authorization: `Bearer ${TOKEN}` };
const ABOUT_NO_JOB = ["ready", "users received", "worker joined", "worker left", "worker lost"];
/** Eight bytes an id, with or without a validity bitmap. */
const UNITS_OF_IDS = [0, 1, 2].map((unit) => ({ unit, rows: 1_000, bytes: expect.toBeOneOf([8_000, 8_125]) }));

let events;
let minio;
let cluster;
let coordinator;
/** Another coordinator, which has no token and runs no job. */
let bystander;
let client;
let scanned;

beforeAll(async () => {
  [events, minio, cluster] = await Promise.all([writeEvents(3, 1_000), startMinio(), startObservedCluster(0)]);
  [coordinator] = cluster.coordinators;
  client = connect(cluster.address, { token: TOKEN });
  [bystander] = await Promise.all([
    TrawlServer.start(["coordinator", "--nats", cluster.nats.url, "--http", "127.0.0.1:0"]),
    minio.upload(events.folder, "s3://lake/events"),
  ]);
});

afterAll(() => Promise.all([minio.stop(), cluster.stop(), bystander.stop()]));

function statusOf(server, path, headers = {}, method = "GET") {
  return new Promise((resolve, reject) => {
    const asking = request(urlOf(server, path), { method, headers, agent: false }, (reply) => {
      resolve(reply.statusCode);
      reply.destroy();
    });
    asking.on("error", reject).end();
  });
}

const textOf = async (server, path) => (await fetch(urlOf(server, path), { headers: SIGNED })).text();

async function metricsOf(server) {
  const samples = (await textOf(server, "/metrics")).matchAll(/^(trawl_\S+) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}

test("the queue is seen to wait for a worker, and to drain when one comes", async () => {
  const options = { ...minio.options, ...UNIT_A_FILE };
  const table = client.scan({ source: "s3://lake/events", options, columns: ["id"] }).toTable();
  await eventually("a queue", async () => (await metricsOf(coordinator)).trawl_queue_depth > 0);
  expect(await metricsOf(coordinator)).toMatchObject({
    trawl_units_left: 3,
    trawl_attempts_running: 0,
    trawl_cluster_jobs: 1,
  });
  const worker = await cluster.addWorker();
  expect((await table).numRows).toBe(3_000);
  scanned = newestJob(cluster);

  expect(await metricsOf(coordinator)).toMatchObject({
    trawl_queue_depth: 0,
    trawl_units_left: 0,
    trawl_attempts_running: 0,
    trawl_cluster_jobs: 0,
    trawl_cluster_workers: 1,
    trawl_cluster_slots: 1,
    trawl_rows_total: 3_000,
    'trawl_attempts_total{outcome="complete"}': 3,
    'trawl_readings_total{outcome="succeeded"}': 1,
  });
  expect(await metricsOf(worker)).toMatchObject({
    trawl_worker_rows_total: 3_000,
    trawl_worker_slots: 1,
    trawl_worker_slots_busy: 0,
  });
});

test("the manual names every metric", async () => {
  const manual = readFileSync(join(ROOT, "docs/operations.md"), "utf8");
  const served = (await textOf(coordinator, "/metrics")) + (await textOf(cluster.workers[0], "/metrics"));
  const namesIn = (text, pattern) => new Set([...text.matchAll(pattern)].map(([, name]) => name));
  expect(namesIn(manual, /\b(trawl_\w+)/g)).toEqual(namesIn(served, /^# TYPE (trawl_\w+)/gm));
});

test("any coordinator has the record of a finished scan, and no secret is in it", async () => {
  const record = await recordOf(bystander, scanned);
  expect(record).toMatchObject({ state: "succeeded", version: "each file as it was when listed", units: 3 });
  expect(Date.parse(record.finishedAt)).toBeGreaterThan(Date.parse(record.createdAt));
  expect(record.unitRecords).toMatchObject(UNITS_OF_IDS);
  for (const { attempts } of record.unitRecords) {
    expect(attempts.at(-1)).toMatchObject({ worker: nameOf(cluster.workers[0]), outcome: "complete" });
  }
  const logs = [coordinator, ...cluster.workers].map(({ output }) => output);
  const told = [JSON.stringify(record), await textOf(coordinator, "/dashboard/overview"), ...logs].join("\n");
  for (const secret of [minio.options["s3.secret-key"], TOKEN]) expect(told).not.toContain(secret);
});

test("the record of a load has the rows and bytes that each unit wrote", async () => {
  const target = join(scratchFolder(), "copy");
  await client.load({ source: events.folder, options: UNIT_A_FILE, columns: ["id"], target });
  const { unitRecords, ...record } = await recordOf(bystander, newestJob(cluster));
  expect(record).toMatchObject({ state: "succeeded", target: expect.stringContaining(target) });
  expect(unitRecords).toMatchObject(UNITS_OF_IDS);
});

test("every log line is JSON, and names its job unless it is about a server", () => {
  const jobs = coordinator.logged("job planned").map(({ job }) => job);
  for (const { output } of [coordinator, ...cluster.workers]) {
    const lines = output
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const named = lines.filter(({ msg }) => !ABOUT_NO_JOB.includes(msg)).map(({ job }) => job);
    expect(new Set(named)).toEqual(new Set(jobs));
  }
});

test("only the probes and the page's own files need no token", async () => {
  const job = `/dashboard/jobs/${scanned}`;
  for (const path of ["/healthz", "/readyz", "/", "/main.js"]) expect(await statusOf(coordinator, path)).toBe(200);
  for (const [path, method] of [["/metrics"], ["/dashboard/overview"], [job], [`${job}/cancel`, "POST"]]) {
    expect(await statusOf(coordinator, path, {}, method)).toBe(401);
    expect(await statusOf(coordinator, path, { authorization: "Bearer wrong" }, method)).toBe(401);
    expect(await statusOf(coordinator, path, SIGNED, method)).toBe(200);
  }
  expect(await statusOf(coordinator, `${job}/cancel`, SIGNED)).toBe(405);
  expect(await statusOf(cluster.workers[0], "/metrics")).toBe(401);
});

test("a coordinator with no token answers its own page, and no other web site", async () => {
  const cancel = (headers) => statusOf(bystander, `/dashboard/jobs/${scanned}/cancel`, headers, "POST");
  expect(await cancel({ origin: urlOf(bystander, ""), "sec-fetch-site": "same-origin" })).toBe(200);
  expect(await cancel({ origin: "https://example.com" })).toBe(403);
  expect(await cancel({ "sec-fetch-site": "cross-site" })).toBe(403);
  expect(await cancel({ host: "example.com", origin: "http://example.com" })).toBe(403);
});

test("without NATS a server is alive but not ready, until NATS is back", async () => {
  const servers = [coordinator, ...cluster.workers];
  const becomes = (status) =>
    Promise.all(
      servers.map((server) =>
        server.until("readiness changes", async () => (await statusOf(server, "/readyz")) === status),
      ),
    );
  await cluster.nats.stop();
  await becomes(503);
  for (const server of servers) {
    expect(await statusOf(server, "/healthz")).toBe(200);
    expect((await metricsOf(server)).trawl_nats_connected).toBe(0);
  }
  expect(JSON.parse(await textOf(coordinator, "/dashboard/overview"))).not.toHaveProperty("list");
  await cluster.nats.resume();
  await becomes(200);
});
