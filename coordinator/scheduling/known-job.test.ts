import { expect, test } from "vitest";
import { excessOf } from "./known-job.ts";

test("one user's flood of jobs pushes out only that user's oldest", () => {
  const jobs = [{ user: "ada", at: 0 }, ...[1, 2, 3, 4].map((at) => ({ user: "bob", at }))];
  const excess = (most) => excessOf(jobs, most, ({ at }) => at).map(({ at }) => at);
  expect([5, 4, 2].map(excess)).toEqual([[], [1], [1, 2, 3]]);
});
