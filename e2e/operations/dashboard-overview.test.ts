// Is the cluster healthy, and where is my job? The tests build on each other's jobs.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { Nats } from "../../shared/nats/connection.ts";
import { NatsBus } from "../../shared/nats/nats-bus.ts";
import { Sealer } from "../../shared/runtime/sealing.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { CLUSTER_KEY, startCluster } from "../support/cluster.ts";
import { PATIENT, startHeldBucket, UNIT_AN_OBJECT } from "../support/held-bucket.ts";
import { ScanService } from "../support/scan-service.ts";
import { SlowStore } from "../support/slow-store.ts";
import { userShell } from "../support/user-shell.ts";
import { launchBrowser } from "./browser.ts";
import { DashboardPage } from "./dashboard-page.ts";
import { newestJob } from "./observed.ts";

const folder = scratchFolder();
/** Oldest first. */
const pending = [];
let cluster;
let coordinator;
let service;
let browser;
let tab;
let page;
let bucket;
let longJob;

beforeAll(async () => {
  [cluster, browser, bucket] = await Promise.all([
    startCluster({ workers: 0, env: { TRAWL_HTTP: "127.0.0.1:0" } }),
    launchBrowser(),
    startHeldBucket(40),
  ]);
  [coordinator] = cluster.coordinators;
  service = new ScanService(coordinator.address);
  tab = await DashboardPage.open(browser, coordinator);
  ({ page } = tab);
});

afterEach(() => expect(tab.mishaps).toEqual([]));
afterAll(() => {
  service.client.close();
  return Promise.all([browser.close(), cluster.stop(), bucket.stop()]);
});

async function submitUnread(count, name = "unread.csv") {
  const source = join(folder, name);
  writeFileSync(source, "id\n1\n");
  for (let n = 0; n < count; n++) pending.push((await service.submit({ sources: [source] })).id);
}

const listed = () => expect.poll(() => tab.listedJobs(), { timeout: 60_000 });
const focusedText = () => page.evaluate(() => document.activeElement.textContent);
const selectedText = () => page.evaluate(() => getSelection().toString());
const topOf = async (job) => (await page.locator(`#jobs a:has-text("${job}")`).boundingBox()).y;

test("it says that there are no workers, then that all is well, and gives a first command that works", async () => {
  await tab.go();
  await tab.shows("#health", "The cluster has no workers");
  await cluster.addWorker();
  await tab.shows("#health", /The cluster is healthy\s*trawl [\d.]+ NATS is connected. 1 worker with 1 slot/);
  await tab.shows("#pages", "No jobs yet.");
  await tab.expectFits("empty");

  const { stdout, stderr } = await userShell()(
    `${await page.locator("#first-job pre").first().innerText()} --format csv`,
  );
  expect({ stderr, stdout: stdout.toString() }).toEqual({ stderr: "", stdout: "count_star()\n1000000\n" });
  await tab.shows("#jobs tr", /query\s*succeeded\s*SELECT count/);
});

test("the totals count a long job behind 52 pending ones, and it stays in sight when it fails", async () => {
  const store = new SlowStore(bucket);
  store.answerWhile(() => coordinator.logged("job planned").length < 2);
  const options = { ...bucket.options, ...UNIT_AN_OBJECT, ...PATIENT };
  const scan = connect(cluster.address).scan({ source: "s3://lake/events/", options }).toTable();
  const failure = scan.catch((error) => error);
  await eventually("a worker reads", () => coordinator.logged("job planned").length === 2 && store.waiting() > 0);
  longJob = newestJob(cluster);
  await submitUnread(52);

  await tab.shows("#cluster-figures", /Running jobs1 and 52 pending.*Units left40 /);
  expect(await page.locator("#states a").allTextContents()).toEqual([
    "all 54",
    "running 1",
    "pending 52",
    "failed 0",
    "succeeded 1",
    "cancelled 0",
    "expired 0",
  ]);
  await listed().toEqual([longJob, ...pending.toReversed().slice(0, 24)]);

  bucket.refuse = true;
  store.answerWhile(() => true);
  expect(await failure).toMatchObject({ code: "ACCESS_DENIED" });
  await tab.shows("#jobs tr:first-child", new RegExp(`^${longJob}scanfaileds3://lake/events/.*denied`, "i"));
  await tab.expectFits("busy");
});

test("jobs are found by state, id and source, page by page, and the address holds the search", async () => {
  await submitUnread(1, "Needle & thread.csv");
  const newestFirst = pending.toReversed();
  await page.click('#states a:has-text("pending")');
  await listed().toEqual(newestFirst.slice(0, 25));
  await page.click("text=Older");
  await listed().toEqual(newestFirst.slice(25, 50));
  await page.keyboard.press("Enter");
  await tab.shows("#pages", "51–53 of 53");
  await page.click("text=Newer");
  await listed().toEqual(newestFirst.slice(25, 50));

  await page.keyboard.press("/");
  await page.keyboard.type("needle & t");
  await listed().toEqual([newestFirst[0]]);
  await page.reload();
  await listed().toEqual([newestFirst[0]]);
  expect(await page.inputValue("[name=source]")).toBe("needle & t");
  const { createdAt } = await service.job(newestFirst[0]);
  const submitted = new Date(1_000 * createdAt.seconds + createdAt.nanos / 1e6).toISOString();
  expect(await page.getAttribute("#jobs time", "datetime")).toBe(submitted);

  await page.fill("[name=source]", "");
  await page.fill("[name=id]", ` ${longJob.slice(0, 8).toUpperCase()}`);
  await tab.shows("#pages", "No job matches.");
  await page.click('#states a:has-text("all")');
  await listed().toEqual([longJob]);
});

test("the keyboard reaches a job, and focus, selection and scroll outlast updates and Back", async () => {
  await tab.go();
  await page.setViewportSize({ width: 1200, height: 500 });
  onTestFinished(() => page.setViewportSize({ width: 1200, height: 1000 }));
  await listed().toHaveLength(25);
  const job = (await tab.listedJobs())[23];
  await page.keyboard.press("/");
  for (let presses = 0; presses < 2 + 24; presses++) await page.keyboard.press("Tab");
  expect(await focusedText()).toBe(job);
  await page
    .locator(`tr:has-text("${job}") .clamped`)
    .first()
    .evaluate((node) => getSelection().selectAllChildren(node));
  const selected = await selectedText();
  expect(selected).toBe(join(folder, "unread.csv"));
  const isAsLeft = async (top) => {
    expect([await focusedText(), await selectedText()]).toEqual([job, selected]);
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(500);
    expect(Math.abs((await topOf(job)) - top)).toBeLessThan(2);
  };

  // These would push the job onto the second page.
  const top = await topOf(job);
  await submitUnread(3);
  await tab.shows("#jobs tr:first-child", pending.at(-1));
  await isAsLeft(top);

  await page.keyboard.press("Enter");
  await tab.shows("#job-notes", /Waiting for a reader. Without a reader it expires at/);
  expect(await page.title()).toBe(`Job ${job.slice(0, 8)} · ${selected.slice(0, 60)} · trawl`);
  expect([await focusedText(), await page.evaluate(() => scrollY)]).toEqual([selected, 0]);
  await submitUnread(1);
  await page.goBack();
  await tab.shows("#jobs tr:first-child", pending.at(-1));
  await isAsLeft(top);
  expect(await page.title()).toBe("trawl");
});

test.each(["list", "job"])(
  "a hung coordinator shows as stale at the foot of the %s, until it answers",
  async (screen) => {
    await tab.go(screen === "job" ? `job/${longJob}` : "?");
    await page.setViewportSize({ width: 390, height: 500 });
    await tab.shows(screen === "job" ? "#job-facts" : "#jobs", longJob);
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    coordinator.child.kill("SIGSTOP");
    try {
      await tab.shows("#alarm", /The coordinator is not answering. This page is stale: it shows \d/);
      expect(await page.evaluate(() => scrollY)).toBeGreaterThan(100);
      expect((await page.locator("#alarm").boundingBox()).y).toSatisfy((y) => y >= 0 && y < 100);
      await tab.expectFits(`stale-${screen}`);
    } finally {
      coordinator.child.kill("SIGCONT");
    }
    await page.locator("#alarm").waitFor({ state: "hidden" });
  },
);

test("a worker of an older release is named", async () => {
  const nats = await Nats.connect({ url: cluster.nats.url }, new Sealer(CLUSTER_KEY), pino({ level: "silent" }));
  const bus = new NatsBus(nats);
  // This is all that a worker of 0.1.0 says of itself.
  const announce = (slots) =>
    bus.publish("presence", { worker: "veteran", address: cluster.workers[0].address, slots, busy: 0 });
  const timer = setInterval(announce, 500, 1);
  onTestFinished(() => {
    clearInterval(timer);
    return nats.close();
  });
  await tab.go();
  await tab.shows("#health", "1 worker cannot run new jobs");
  await tab.shows("#workers li", "veteran 0.1.0, too old");
});

test("a coordinator that has lost NATS says so", async () => {
  await tab.go();
  await cluster.nats.stop();
  await tab.shows("#health", "This coordinator has lost NATS");
  await cluster.nats.resume();
  await tab.shows("#health", "The cluster is healthy");
  await tab.shows("#jobs", longJob);
});
