// What happened to my job? After each test, neither the page nor its data may hold a credential.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { startMinio } from "../../testing/minio.ts";
import { startStandalone } from "../../testing/mongodb.ts";
import { Daemon, eventually, scratchFolder } from "../../testing/processes.ts";
import { writeEvents } from "../support/events.ts";
import { PATIENT, startHeldBucket, UNIT_AN_OBJECT } from "../support/held-bucket.ts";
import { SlowStore } from "../support/slow-store.ts";
import { TRAWL, trawl } from "../support/trawl.ts";
import { launchBrowser } from "./browser.ts";
import { DashboardPage } from "./dashboard-page.ts";
import { nameOf, newestJob, startObservedCluster, TOKEN, urlOf } from "./observed.ts";

const LOGIN = { user: "mongo-reader", password: "mongo-p@ss/word" };
const USERS = { ada: { token: "the-token-of-ada-0123456789" }, bob: { token: "the-token-of-bob-0123456789" } };
const WRONG_PASSWORD = "a-wrong-password";

let cluster;
let coordinator;
let client;
let browser;
let tab;
let minio;
let mongo;
let events;
let secrets;

beforeAll(async () => {
  const usersFile = join(scratchFolder(), "users.json");
  const allow = [dirname(dirname(usersFile))];
  writeFileSync(usersFile, JSON.stringify({ ada: { ...USERS.ada, allow }, bob: { ...USERS.bob, allow } }));
  [cluster, browser, minio, mongo, events] = await Promise.all([
    startObservedCluster(2, ["--users", usersFile]),
    launchBrowser(),
    startMinio(),
    startStandalone(),
    writeEvents(1, 450_000),
  ]);
  [coordinator] = cluster.coordinators;
  client = connect(cluster.address, { token: TOKEN, via: "direct" });
  await mongo.client.db("shop").command({ createUser: LOGIN.user, pwd: LOGIN.password, roles: ["read"] });
  await mongo.client
    .db("shop")
    .collection("users")
    .insertMany([{ order: "1" }, { order: "2" }]);
  await minio.put("s3://lake/orders/a.csv", "id,amount\n1,50\n2,150\n3,250\n4,350\n");
  const { "s3.access-key": accessKey, "s3.secret-key": secretKey } = minio.options;
  secrets = [
    TOKEN,
    accessKey,
    secretKey,
    LOGIN.user,
    LOGIN.password,
    encodeURIComponent(LOGIN.password),
    WRONG_PASSWORD,
  ];
  tab = await DashboardPage.open(browser, coordinator);
  await tab.go();
  await tab.signIn(TOKEN);
});

/** The first answer of a route, or the first state of a job's feed. */
async function dataOf(path) {
  const { body } = await fetch(urlOf(coordinator, `/dashboard/${path}`), {
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  let text = "";
  for await (const part of body.pipeThrough(new TextDecoderStream())) {
    text += part;
    if (/"omitted":\d+}\n/.test(text)) break;
  }
  return text;
}

afterEach(async () => {
  const overview = await dataOf("overview");
  const feeds = await Promise.all(JSON.parse(overview).list.jobs.map(({ id }) => dataOf(`jobs/${id}`)));
  const everything = [await tab.page.content(), overview, ...feeds].join();
  expect(feeds.length).toBeGreaterThan(0);
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
  expect(tab.mishaps).toEqual([]);
});

afterAll(() => Promise.all([browser.close(), cluster.stop(), minio.stop(), mongo.stop()]));

async function open(job, state) {
  await tab.go(`job/${job}`);
  await tab.shows("#job-facts", new RegExp(`^${state}.*${job}`));
}

const newestFailure = () => coordinator.logged("planning failed").at(-1).job;

test("a load from S3 to S3 shows its columns, filter, limit and receipt", async () => {
  const { options } = minio;
  const selection = { columns: ["id", "amount"], where: "amount > 100", limit: 2 };
  const target = "s3://lake/copy";
  const receipt = await client.load({
    source: "s3://lake/orders/",
    options,
    ...selection,
    target,
    targetOptions: options,
  });
  await open(receipt.job, "succeeded");
  await tab.shows("#job-notes", "The load committed 2 rows.");
  expect(await tab.facts("request-facts")).toMatchObject({
    Target: target,
    Columns: "id, amount",
    Filter: "amount > 100",
    Limit: "2",
  });
  expect(await tab.facts("receipt-facts")).toMatchObject({ rows: "2", files: "1", bytes: `${receipt.bytes}` });
  await tab.expectFits("load");
});

test("a load that fails half way says that it kept nothing", async () => {
  const { options } = minio;
  await minio.put("s3://lake/cut/a.jsonl", '{"a":1}\n');
  await minio.put("s3://lake/cut/b.jsonl", `${'{"a":1}\n'.repeat(300_000)}{"a":`);
  const request = {
    source: "s3://lake/cut/",
    options: { ...options, "source.split.target-size": "1mb" },
    targetOptions: options,
  };
  await expect(client.load({ ...request, target: "s3://lake/never" })).rejects.toThrow("b.jsonl");
  await open(newestJob(cluster), "failed");
  await tab.shows("#job-notes", /b\.jsonl.*The load kept nothing: the target has none of its rows\./);
  await expect(client.scan({ source: "s3://lake/never/", options }).toTable()).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
  await tab.expectFits("failed-load");
});

test("a query of MongoDB and S3 shows its text and tables", async () => {
  const users = mongo.uri("shop.users", "authSource=shop", LOGIN);
  const sql = `SELECT sum(amount) AS total\nFROM '${users}' u\nJOIN orders ON orders.id = (u.document ->> 'order')::INT\nWHERE amount > 20`;
  const table = await client
    .scan({ sql, tables: { orders: { source: "s3://lake/orders/", options: minio.options } } })
    .toTable();
  expect(`${table.get(0).total}`).toBe("200");
  await open(newestJob(cluster), "succeeded");
  expect(await tab.facts("request-facts")).toMatchObject({
    Query: sql.replace(/\/\/.*@/, "//***@"),
    Tables: "orders=s3://lake/orders/",
  });
  await tab.expectFits("query");
});

test("a request that fails in planning shows why", async () => {
  const source = mongo.uri("shop.users", "authSource=shop", { ...LOGIN, password: WRONG_PASSWORD });
  const { message, code } = await client
    .scan({ source })
    .toTable()
    .catch((error) => error);
  await open(newestFailure(), "failed");
  await tab.shows("#job-notes", `Planning failed. ${message} (${code})`);
  await tab.expectFits("unplanned");
});

test("a reader that pauses is the slow side, and one that has gone leaves no speed on show", async () => {
  const args = [TRAWL, "scan", events.folder, "--format", "arrow", "--coordinator", cluster.address];
  const planned = coordinator.logged("job planned").length;
  // Nothing reads its output.
  const reader = spawn(process.execPath, args, { env: { ...process.env, TRAWL_TOKEN: TOKEN } });
  onTestFinished(() => reader.kill("SIGKILL"));
  const { job } = await eventually("the job", () => coordinator.logged("job planned")[planned]);
  await open(job, "running");
  await tab.shows("#slow-side", "The reader is the slow side");

  reader.kill("SIGKILL");
  await tab.shows("#job-notes", /Its reader has gone\. Nothing has been read since \d.* expires at \d/);
  expect(await tab.facts("job-figures")).toMatchObject({ "Arrow data": expect.stringMatching(/^[\d.]+ MB$/) });
  await tab.expectFits("reader-gone");
  await tab.go();
  await tab.shows("#jobs tr", new RegExp(`^${job}scanpending.*Its reader has gone`));
  expect(await tab.page.locator("#jobs").innerText()).not.toMatch(/B\/s\b/);
  await tab.expectFits("jobs");
});

test("a query that computes much has the workers as its slow side", async () => {
  await client.scan({ sql: `SELECT max(sha256(repeat(note || id, 12))) FROM '${events.folder}'` }).toTable();
  await open(newestJob(cluster), "succeeded");
  await tab.shows("#slow-side", "The workers are the slow side");
});

test("a follower shows its position, and a lag that grows while it is held up", async () => {
  const [table, target, state] = ["table", "changes", "state"].map((name) => join(scratchFolder(), name));
  const append = () => trawl(["load", "s3://lake/orders/", `paimon:${table}`, ...minio.flags, "-t", "mode=append"]);
  expect(await append()).toMatchObject({ status: 0 });
  const flags = ["--follow", "--state", state, "--coordinator", cluster.address];
  const follower = new Daemon(process.execPath, [TRAWL, "load", `paimon:${table}`, target, ...flags], {
    TRAWL_TOKEN: TOKEN,
  });
  onTestFinished(() => follower.stop());
  await tab.go("?source=changes");
  await tab.shows("#jobs tr", /followerrunning.*lag \d/);
  await tab.page.click("#jobs tr:has-text('follower') a");
  await tab.shows("#request-facts", /Position1(?!\d)/);

  const signalWorkers = (signal) => cluster.workers.map(({ child }) => child.kill(signal));
  signalWorkers("SIGSTOP");
  try {
    await append();
    await tab.shows("#job-figures", /^Lag(([6-9]|\d\d)\.\d s|\d+ min)/);
    await tab.shows("#request-facts", /Position1Loading now/);
    await tab.expectFits("follower");
  } finally {
    signalWorkers("SIGCONT");
  }
  await tab.shows("#request-facts", /Position2/);
  await tab.shows("#job-figures", /^Lag(\d+ ms|[1-4]\.\d s) Rows8/);
  tab.page.once("dialog", (dialog) => dialog.accept());
  await tab.page.click("#cancel");
  await tab.shows("#job-facts", /^cancelled/);
});

test("an administrator finds a job by its user, and a user sees only their own", async () => {
  const scan = { source: events.folder, columns: ["id"], limit: 1 };
  await connect(cluster.address, { token: USERS.ada.token }).scan(scan).toTable();
  const adas = newestJob(cluster);
  await connect(cluster.address, { token: USERS.bob.token }).scan(scan).toTable();
  const bobs = newestJob(cluster);
  await tab.go();
  await tab.page.fill("[name=user]", "ada");
  await tab.shows("#pages", /^1–1 of 1$/);
  await tab.shows("#jobs tr", `${adas}scan by ada`);

  await tab.go();
  await tab.page.click("#sign-out");
  await tab.signIn(USERS.bob.token);
  await tab.shows("#caller", "bob");
  expect([await tab.listedJobs(), await tab.page.isVisible("[name=user]")]).toEqual([[bobs], false]);
  await tab.shows("#states a", /^all 1$/);
  expect(await tab.page.content()).not.toContain(adas);
  await tab.go(`job/${adas}`);
  await tab.shows("#problem", "There is no job");
  const reply = await fetch(urlOf(coordinator, `/dashboard/overview?held=${adas}`), {
    headers: { authorization: `Bearer ${USERS.bob.token}` },
  });
  expect((await reply.json()).list).toEqual({ jobs: [expect.objectContaining({ id: bobs })], total: 1, skipped: 0 });
  await tab.page.click("#sign-out");
  await tab.signIn(TOKEN);
  await tab.shows("#job-facts", "User ada");
});

test("a drained worker's unit is seen to move, in a scan whose source is the slow side", async () => {
  const bucket = await startHeldBucket(4);
  onTestFinished(() => bucket.stop());
  const planned = coordinator.logged("job planned").length;
  const store = new SlowStore(bucket);
  store.answerWhile(() => coordinator.logged("job planned").length === planned);
  const options = { ...bucket.options, ...UNIT_AN_OBJECT, ...PATIENT };
  const scan = client.scan({ source: "s3://lake/events/", options }).toTable();
  const { job } = await eventually("the job", () => coordinator.logged("job planned")[planned]);
  const plannedAt = Date.now();
  await eventually("both workers wait for the source", () => store.waiting() === 2);
  // However slow the machine, the source has to take longer than the workers took to start.
  const held = sleep(2_000 + 3 * (Date.now() - plannedAt));

  const [leaver, heir] = cluster.workers.map(nameOf);
  const { unit } = coordinator.logged("attempt started").findLast((line) => line.job === job && line.worker === leaver);
  await cluster.workers[0].stop("SIGTERM");
  await open(job, "running");
  await held;
  store.answerWhile(() => true);
  expect([...(await scan).getChild("id")].map(Number).sort()).toEqual([0, 1, 2, 3]);

  await tab.shows("#incidents tr", new RegExp(`s${unit}drained${leaver}${heir}The worker was told to stop`));
  await tab.shows("#slow-side", "The source is the slow side");
  await tab.expectFits("drained");
});
