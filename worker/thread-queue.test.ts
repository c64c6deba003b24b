import { expect, test } from "vitest";
import { ThreadQueue } from "./thread-queue.ts";

test("an owner with one stream gets as many turns as one with three, whose streams take theirs in order", () => {
  const queue = new ThreadQueue({ after: () => () => {} }, 1);
  const started = [];
  for (const reading of ["a1", "a1", "a2", "a3", "b1", "b1", "b1"]) {
    const attempt = { reading, start: () => started.push(attempt), parkIfStalled: () => false, makeWay: () => false };
    queue.add(attempt, reading, reading[0]);
  }
  for (const attempt of started) queue.remove(attempt);
  expect(started.map(({ reading }) => reading)).toEqual(["a1", "b1", "a2", "b1", "a3", "b1", "a1"]);
});
