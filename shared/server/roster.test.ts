import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MemoryBus } from "../dispatch/memory-bus.ts";
import { followRoster, RosterAnnouncer } from "./roster.ts";

const clock = {
  now: () => Date.now(),
  after(ms, action) {
    const timer = setTimeout(action, ms);
    return () => clearTimeout(timer);
  },
};
const accounts = (...names) => names.map((name) => ({ name, tokenHash: name, isAdmin: false }));
let bus: MemoryBus;
let known: string[];

function startWorker() {
  followRoster(clock, bus, (heard) => {
    known = heard.map(({ name }) => name);
  });
}

async function after(ms) {
  await vi.advanceTimersByTimeAsync(ms);
  return known;
}

beforeEach(() => {
  vi.useFakeTimers();
  bus = new MemoryBus();
});

afterEach(() => vi.useRealTimers());

test("a token that one coordinator has revoked stays revoked while another still has the old file", async () => {
  const [first] = ["a", "b"].map((name) => new RosterAnnouncer(clock, bus, name, accounts("ada", "bob")));
  startWorker();
  expect(await after(10)).toEqual(["ada", "bob"]);
  first.replace(accounts("ada"));
  expect(await after(0)).toEqual(["ada"]);
  expect(await after(60_000)).toEqual(["ada"]);
});

test("a worker that missed a change learns of it from the next announcement", async () => {
  const coordinator = new RosterAnnouncer(clock, bus, "a", accounts("ada"));
  startWorker();
  await after(10);
  vi.spyOn(bus, "publish").mockImplementationOnce(() => {});
  coordinator.replace([]);
  expect(await after(0)).toEqual(["ada"]);
  expect(await after(2_000)).toEqual([]);
});

test("the users outlive their coordinator, until one without users takes its place", async () => {
  const coordinator = new RosterAnnouncer(clock, bus, "a", accounts("ada"));
  startWorker();
  await after(10);
  coordinator.close();
  expect(await after(60_000)).toEqual(["ada"]);
  new RosterAnnouncer(clock, bus, "b", []);
  expect(await after(2_000)).toEqual([]);
});
