import { readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { StoredPositions } from "./positions.ts";
import { openStateFolder } from "./state-folder.ts";

const PAIR = { source: "ticdc:/f/d/t", target: "doris:d.t" };

function twoFollowers() {
  const folder = openStateFolder(scratchFolder(), {}, {}, new AbortController().signal);
  return { folder, old: new StoredPositions(folder, PAIR), next: new StoredPositions(folder, PAIR) };
}

test("a follower that slept through a takeover cannot begin an interval, even under a number that is free again", async () => {
  const { old, next } = twoFollowers();
  await old.claim();
  const { interval: first } = await old.begin(undefined, { to: "1" });
  await old.finish(first);
  await next.claim();
  let last = first;
  for (const to of ["2", "3"]) {
    ({ interval: last } = await next.begin(last, { to }));
    await next.finish(last);
  }
  await expect(old.begin(first, { to: "9" })).rejects.toThrow("Another follower has taken over");
  expect(await next.latest()).toEqual({ interval: last, done: true });
  expect(last.follower).toBe(first.follower);
});

test("of two followers that claim at once, exactly one goes on", async () => {
  const { old, next } = twoFollowers();
  await Promise.all([old.claim(), next.claim()]);
  const outcomes = await Promise.allSettled([old.latest(), next.latest()]);
  expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test("a follower that moves keeps its claim, and stops where the folder does not hold it", async () => {
  const { folder, old } = twoFollowers();
  const moved = new StoredPositions(folder, PAIR, await old.claim());
  expect(await moved.latest()).toBeUndefined();
  for (const name of readdirSync(folder.uri)) rmSync(`${folder.uri}/${name}`);
  await expect(moved.latest()).rejects.toThrow("not the same folder for every coordinator");
});
