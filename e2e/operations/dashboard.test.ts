import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { connect } from "../../client/index.ts";
import { VERSION } from "../../shared/runtime/version.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { UNIT_A_FILE, writeEvents } from "../support/events.ts";
import { launchBrowser } from "./browser.ts";
import { DashboardPage } from "./dashboard-page.ts";
import { storeHugeJob } from "./huge-job.ts";
import { nameOf, newestJob, recordOf, startObservedCluster, TOKEN, urlOf } from "./observed.ts";

const MARKUP = `<img src=x onerror="document.title='ran'">`;
const FAILED_RED = [0xd9, 0x2d, 0x3a];

let events;
let cluster;
let coordinator;
let client;
let browser;
let page;
let tab;

beforeAll(async () => {
  // A unit is far larger than all that can be in transit, so one that has just begun to arrive is still running.
  [events, cluster, browser] = await Promise.all([writeEvents(2, 450_000), startObservedCluster(2), launchBrowser()]);
  [coordinator] = cluster.coordinators;
  client = connect(cluster.address, { token: TOKEN, via: "direct" });
  tab = await DashboardPage.open(browser, coordinator);
  ({ page } = tab);
});

afterEach(() => expect(tab.mishaps).toEqual([]));
afterAll(() => Promise.all([browser.close(), cluster.stop()]));

const shown = (selector, hasText) => tab.shows(selector, hasText);
const cellsOf = (selector) => page.locator(`${selector} td`).allTextContents();
const openJob = (job) => tab.go(`job/${job}`);

/** A point of the page inside the timeline's first patch of this colour. */
function pointOf(colour) {
  const find = (wanted) => {
    const canvas = document.getElementById("timeline");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const { left, top } = canvas.getBoundingClientRect();
    const matches = (at) => data[at + 3] === 255 && wanted.every((part, i) => data[at + i] === part);
    const down = 4 * canvas.width;
    for (let at = 0; at < data.length; at += 4) {
      // Letters are thinner than this.
      const isPatch = matches(at) && [4, 8, 4 * down, 4 * down + 4, 4 * down + 8].every((step) => matches(at + step));
      if (isPatch) return [left + (at % down) / 4 + 1, top + Math.floor(at / down) + 2];
    }
  };
  return eventually("the colour is painted", () => page.evaluate(find, colour));
}

/** Aims anew until the tooltip says this, since the canvas is painted later than the text around it. Returns the point. */
function hoverOn(colour, hasText, leftwards = 0) {
  return eventually(`the tooltip ${hasText}`, async () => {
    const [x, y] = await pointOf(colour);
    await page.mouse.move(x - leftwards, y);
    return (await page.locator("#tooltip", { hasText }).isVisible()) && [x, y];
  });
}

test("it asks for the token, and then shows the workers with their slots", async () => {
  await page.goto(urlOf(coordinator));
  await tab.signIn("a wrong one");
  await shown("#problem", "The token is wrong.");
  expect(await page.locator("#workers li").count()).toBe(0);

  await tab.signIn(TOKEN);
  for (const worker of cluster.workers)
    await shown("#workers li", `${nameOf(worker)} ${VERSION}${worker.address} · 0 of 1 busy`);
});

test("a running job is cancelled with its button", async () => {
  const batches = client.scan({ source: events.folder, options: UNIT_A_FILE })[Symbol.asyncIterator]();
  await batches.next();
  const job = await eventually("the job", () => newestJob(cluster));
  await shown("#jobs tr", `${job}scanrunning${events.folder}0 / 2`);
  await page.click(`a:has-text("${job}")`);
  page.once("dialog", (dialog) => dialog.accept());
  await page.click("#cancel");
  await shown("#job-facts .badge", "cancelled");
  expect(await page.isVisible("#cancel")).toBe(false);
  const readOn = async () => {
    for await (const _ of batches);
  };
  await expect(readOn()).rejects.toMatchObject({ code: "CANCELLED" });
});

test("a job that waits shows for what, in the list and on its page", async () => {
  const signalWorkers = (signal) => cluster.workers.map(({ child }) => child.kill(signal));
  signalWorkers("SIGSTOP");
  const table = client.scan({ source: events.folder, columns: ["id"], limit: 1 }).toTable();
  try {
    await page.goto(urlOf(coordinator));
    await shown("#jobs .cause", "of at most 5 min: The cluster has no workers.");
    await shown("#health", "The cluster has no workers");
    await openJob(newestJob(cluster));
    await shown("#job-notes li", "The cluster has no workers.");
  } finally {
    signalWorkers("SIGCONT");
  }
  expect((await table).numRows).toBe(1);
  await page.goto(urlOf(coordinator));
  for (const worker of cluster.workers) await shown("#workers li", nameOf(worker));
});

test("a killed worker's unit is seen to move to another", async () => {
  const timesSeen = new Uint8Array(events.files * events.rowsInFile);
  let struck;
  for await (const batch of client.scan({ source: events.folder, options: UNIT_A_FILE, columns: ["id", "note"] })) {
    const ids = batch.getChild("id").toArray();
    for (const id of ids) timesSeen[Number(id)]++;
    if (struck !== undefined) continue;
    const unit = Math.floor(Number(ids[0]) / events.rowsInFile);
    struck = await eventually("the attempt", () =>
      coordinator.logged("attempt started").findLast((line) => line.job === newestJob(cluster) && line.unit === unit),
    );
    await Promise.all([cluster.workers.find((worker) => nameOf(worker) === struck.worker).stop(), openJob(struck.job)]);
  }
  expect(timesSeen.findIndex((times) => times !== 1)).toBe(-1);

  const { job, unit, worker } = struck;
  const heir = nameOf(cluster.workers.find(({ running }) => running));
  await shown("#job-facts .badge", "succeeded");
  await shown("#incidents tr", heir);
  expect((await cellsOf("#incidents")).slice(1, 6)).toEqual([
    `${unit}`,
    "failed",
    worker,
    heir,
    expect.stringMatching(/^Lost the connection/),
  ]);
  await hoverOn(FAILED_RED, new RegExp(`^Unit ${unit}: failed.*Next attempt on ${heir}$`, "s"));

  const { rows, attempts } = (await recordOf(coordinator, job)).unitRecords[unit];
  expect(rows).toBe(events.rowsInFile);
  expect(attempts[0]).toMatchObject({ worker, outcome: "failed", error: { code: "WORKER_LOST" } });
  expect(attempts[0].rows).toBeGreaterThan(0);
  expect(attempts.at(-1)).toMatchObject({ worker: heir, outcome: "complete" });
});

test("markup in a file's name and in an error stays text", async () => {
  const source = join(scratchFolder(), `${MARKUP}.jsonl`);
  writeFileSync(source, `${'{"a":1}\n'.repeat(300_000)}{"a":`);
  await expect(client.scan({ source }).toTable()).rejects.toThrow(MARKUP);
  await page.goto(urlOf(coordinator, "/#"));
  await shown("#jobs .cause", MARKUP);
  await openJob(newestJob(cluster));
  for (const place of ["#job-source", "#job-notes", "#incidents"]) await shown(place, MARKUP);
  expect([await page.locator("main img").count(), await page.title()]).toEqual([0, expect.stringMatching(/^Job /)]);
});

test("a job that is not kept shows why, and nothing of the last one", async () => {
  await openJob("abc123");
  await shown("#problem", 'There is no job "abc123"');
  expect(await page.isVisible("#job")).toBe(false);
});

test("among 100,000 units, the one that failed is painted, listed and can be zoomed in on", {
  timeout: 300_000,
}, async () => {
  const job = await storeHugeJob(cluster.nats.url, 100_000, 61_803, MARKUP);
  await openJob(job);
  await page.getByLabel("100,001 attempts on 8 workers").waitFor();
  expect(await page.locator("#job *").count()).toBeLessThan(300);
  expect((await cellsOf("#incidents")).slice(1)).toEqual(["61803", "failed", "worker-3", "worker-4", MARKUP]);

  const [x] = await hoverOn(FAILED_RED, `Unit 61803: failed 200 ms on worker-3 0 rows, 0 B ${MARKUP}`);

  await page.locator("#incidents button").press("Enter");
  await eventually("the zoom", async () => (await pointOf(FAILED_RED))[0] < x - 100);
  await hoverOn(FAILED_RED, /^Unit 617(63|71|79|87): complete/, 40);

  await page.focus("#timeline");
  await page.keyboard.press("0");
  await eventually("the whole job", async () => Math.abs((await pointOf(FAILED_RED))[0] - x) < 5);
  for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
  await shown("#tooltip", /^Unit 1: complete/);
  for (const key of ["Escape", "+"]) await page.keyboard.press(key);
  await eventually("the zoom", async () => (await pointOf(FAILED_RED))[0] > x + 50);
  await page.keyboard.press("ArrowRight");
  await eventually("the move", async () => (await pointOf(FAILED_RED))[0] < x - 50);
  await tab.expectFits("huge");

  const { unitRecords } = await recordOf(coordinator, job);
  expect(unitRecords).toHaveLength(100_000);
  expect(unitRecords.findIndex(({ unit, rows }, place) => unit !== place || rows !== 1)).toBe(-1);
});
