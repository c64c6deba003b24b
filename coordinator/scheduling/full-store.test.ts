import { randomBytes } from "node:crypto";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { cancelled, newStream } from "../../shared/jobs/job-record.ts";
import { MemoryStore } from "../../shared/jobs/memory-store.ts";
import { ignoringFull } from "../../shared/jobs/store.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { JobIndex } from "./job-index.ts";

const FULL = { code: "RESOURCE_EXHAUSTED", message: expect.stringContaining("is full") };
const HOUR_MS = 3_600_000;
const log = { debug() {}, info() {}, warn() {} };
const noise = (bytes) => randomBytes(bytes).toString("base64");
let store;
let index;
let jobs;
let count;

beforeEach(() => {
  vi.useFakeTimers();
  store = new MemoryStore();
  store.maxBytes = 2 ** 20;
  index = new JobIndex(store, systemClock, log, { keepEndedMs: HOUR_MS, reservesRoom: true }, () => {});
  jobs = index.jobs;
  count = 0;
});

afterEach(() => {
  index.close();
  vi.useRealTimers();
});

async function submit(bytes, more = {}) {
  const now = Date.now();
  const times = { createdAt: now, expiresAt: now + 10_000 };
  const streams = [newStream({ units: 100, bytes: 0 })];
  const draft = { v: 1, id: `${++count}`, plan: { name: `${now}-${count}` }, streams, ...times, ...more };
  const job = await jobs.create(draft, { v: 1, spec: noise(bytes) });
  await index.reserveRoom();
  return job;
}

async function fill() {
  for (let bytes = 2 ** 16; bytes >= 1; ) if (!(await submit(bytes).catch(ignoringFull))) bytes /= 4;
}

test("a refused job leaves nothing behind", async () => {
  await fill();
  const keys = await store.keys("plan.*.*.*");
  expect(keys).toHaveLength((await jobs.ids()).length);
  expect(store.maxBytes - store.bytes).toBeLessThan(1_000);
});

test("a load's receipts find room, though new jobs try to take it after each one", async () => {
  const load = await submit(1, { load: { phase: "writing" }, summary: { counts: {} } });
  await fill();
  const receipts = Array.from({ length: 100 }, (_, unit) => ({ v: 1, unit, receipt: noise(2_000) }));
  for (const receipt of receipts) {
    await jobs.plans.freezeReceipt(load, receipt);
    await expect(submit(1)).rejects.toMatchObject(FULL);
  }
  expect(await jobs.plans.receipts(load)).toEqual(receipts);
});

test("a load whose receipts fill the store can still write its record", async () => {
  const load = await submit(1, { load: { phase: "writing" }, summary: { counts: {} } });
  const freeze = (unit, bytes) => jobs.plans.freezeReceipt(load, { unit, receipt: noise(bytes) }).catch(ignoringFull);
  let unit = 0;
  for (let round = 1; round <= 5; round++) {
    for (let bytes = 2 ** 16; bytes >= 1; ) if (!(await freeze(unit++, bytes))) bytes /= 4;
    expect(await jobs.update(load.id, (job) => ({ ...job, source: `${round}` }))).toMatchObject({ source: `${round}` });
  }
  expect(store.bytes).toBeGreaterThan(0.9 * store.maxBytes);
});

test("with no reserve left, a cancel removes the plan first and is then recorded", async () => {
  const { id } = await submit(10_000);
  await store.remove("reserve.*");
  store.maxBytes = store.bytes;
  await expect(jobs.update(id, (job) => job)).rejects.toMatchObject(FULL);
  await jobs.end(id, (job) => cancelled(job, Date.now()));
  expect((await jobs.get(id)).ended.reason).toBe("cancelled");
});

test("jobs expire from a store that takes no write at all", async () => {
  await fill();
  store.maxBytes = 0;
  await vi.advanceTimersByTimeAsync(20_000);
  expect(store.bytes).toBe(0);
});

test("a store that is full of ended jobs frees itself before they are due", async () => {
  const ended = { ended: { at: Date.now(), reason: "read" }, source: noise(30_000) };
  await vi.advanceTimersByTimeAsync(120_000);
  while (await submit(1, ended).catch(ignoringFull));
  await expect(submit(30_000)).rejects.toMatchObject(FULL);
  await vi.advanceTimersByTimeAsync(3_000);
  expect(await submit(500_000)).toMatchObject({ id: `${count}` });
});
