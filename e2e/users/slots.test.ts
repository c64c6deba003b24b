// How users share slots, with the real job actors, readers and workers on virtual time. Two coordinators run the readings.
import { expect, test } from "vitest";
import { encodeEmptyBatch } from "../../shared/columns/ipc/messages.ts";
import { finishedPlan } from "../../shared/jobs/stream-plan.ts";
import { readStream } from "../../shared/reader/reader.ts";
import { sleep } from "../../shared/runtime/clock.ts";
import { Cluster } from "../simulation/cluster.ts";
import { FIELDS } from "../simulation/data.ts";
import { routesOf } from "../simulation/routes.ts";
import { World } from "../simulation/world.ts";

const FRAME_MS = 200;
const EMPTY = encodeEmptyBatch(FIELDS);
const cursorAt = (frame) => (frame === 0 ? new Uint8Array(0) : new Uint8Array(Uint32Array.of(frame).buffer));

class Office {
  readonly world = new World(1);
  readonly cluster = new Cluster(this.world);
  /** By user: the slots in use now and at most, and the frames that were made. */
  readonly busy = {};
  readonly peak = {};
  made = {};
  private jobs = 0;

  constructor(slots, limits = {}) {
    this.cluster.users = { hasUsers: true, maxSlotsOf: (user) => limits[user] };
    for (const place of [0, 1]) this.cluster.startCoordinator(place);
    for (let i = 0; i < slots / 2; i++) this.cluster.startWorker(2, (process) => this.runner(process));
  }

  /** Gives the job's frames, each of which counts as one row. */
  read(user, units, framesAUnit) {
    const { process, coordinator } = this.cluster.coordinators[this.jobs % 2];
    const spec = { v: 1, connector: user, options: {}, readFields: FIELDS, outputCount: FIELDS.length };
    const summary = { version: "", counts: {}, warnings: [] };
    const plan = { ...finishedPlan(spec, summary, units, () => framesAUnit), user };
    const reading = { job: `${++this.jobs}`, stream: 0, epoch: 1 };
    const attach = (tell) => coordinator.dispatcher.spawn(reading, plan, tell);
    return readStream({
      ...routesOf(this.cluster, process),
      clock: process,
      fields: FIELDS,
      plan: plan.outline,
      attach,
    });
  }

  async count(frames) {
    let rows = 0;
    for await (const { rowCount } of frames) rows += rowCount;
    return rows;
  }

  wait(ms) {
    return this.settle(sleep(this.cluster.client, ms));
  }

  async settle(promise, withinMs = 600_000) {
    let isSettled = false;
    const settling = promise.finally(() => {
      isSettled = true;
    });
    expect(await this.world.runUntil(() => isSettled, this.world.now + withinMs), "in time").toBe(true);
    return settling;
  }

  /** The slots that each user keeps busy on average, once the shares have settled. */
  async measure(ms = 10_000) {
    await this.wait(5_000);
    this.made = {};
    await this.wait(ms);
    return Object.fromEntries(Object.entries(this.made).map(([user, frames]) => [user, (frames * FRAME_MS) / ms]));
  }

  private runner(process) {
    const office = this;
    return async function* ({ spec: { connector: user }, unit: frames, cursor }, signal) {
      office.busy[user] = (office.busy[user] ?? 0) + 1;
      office.peak[user] = Math.max(office.peak[user] ?? 0, office.busy[user]);
      signal.addEventListener("abort", () => office.busy[user]--, { once: true });
      const first = cursor.length === 0 ? 0 : new Uint32Array(cursor.slice().buffer)[0];
      for (let at = first; at < frames; at++) {
        await sleep(process, FRAME_MS, signal);
        signal.throwIfAborted();
        office.made[user] = (office.made[user] ?? 0) + 1;
        const ending = at === frames - 1 ? { kind: "complete", rows: frames - first } : undefined;
        yield { ...EMPTY, rowCount: 1, start: cursorAt(at), end: cursorAt(at + 1), ending };
      }
    };
  }
}

async function office(slots, limits) {
  const made = new Office(slots, limits);
  await made.wait(2_000);
  return made;
}

const UNIT_LENGTHS = [
  ["short", 2],
  ["long", 300],
];

test.each(UNIT_LENGTHS)(
  "a user with one job gets as many slots as one with twenty, with %s units",
  async (_, frames) => {
    const shared = await office(8);
    for (let job = 0; job < 20; job++) void shared.count(shared.read("ada", 1_000, frames));
    expect((await shared.measure(3_000)).ada).toBeGreaterThan(7);
    void shared.count(shared.read("bob", 1_000, frames));
    const { ada, bob } = await shared.measure();
    expect(bob).toBeGreaterThan(3.5);
    expect(ada).toBeGreaterThan(3.3);
  },
);

test("what one user does not want goes to the other", async () => {
  const shared = await office(8);
  void shared.count(shared.read("ada", 1_000, 10));
  void shared.count(shared.read("bob", 1, 1_000));
  const { ada, bob } = await shared.measure();
  expect([Math.round(ada), Math.round(bob)]).toEqual([7, 1]);
});

test.each(UNIT_LENGTHS)(
  "a limit holds over more jobs than slots, and all of them end, with %s units",
  async (_, frames) => {
    const shared = await office(8, { ada: 3 });
    const units = Math.ceil(60 / frames);
    const jobs = Array.from({ length: 7 }, () => shared.count(shared.read("ada", units, frames)));
    void shared.count(shared.read("bob", 10_000, 10));
    const { ada, bob } = await shared.measure();
    expect(ada).toBeGreaterThan(2);
    expect(bob).toBeGreaterThan(4.5);
    expect(await shared.settle(Promise.all(jobs))).toEqual(jobs.map(() => units * frames));
    expect(shared.peak.ada).toBe(3);
  },
);

test("with a limit of one slot, neither a paused reader nor a long unit holds up the user's next job", async () => {
  const shared = await office(4, { ada: 1 });
  const paused = shared.read("ada", 4, 20);
  await shared.settle(paused.next());
  expect(await shared.settle(shared.count(shared.read("ada", 2, 2)), 15_000)).toBe(4);
  void shared.count(shared.read("ada", 1, 10_000));
  await shared.wait(5_000);
  expect(await shared.settle(shared.count(shared.read("ada", 2, 2)), 15_000)).toBe(4);
  expect(await shared.settle(shared.count(paused))).toBe(79);
  expect(shared.peak.ada).toBe(1);
});
