import { expect, test } from "vitest";
import { sharesOf, verdictOf } from "./slow-side.ts";

test("every time goes to one side, and other figures to none", () => {
  const profile = {
    "source ms": 100,
    "decode ms": 200,
    "SQL ms": 100,
    "waiting for the reader ms": 600,
    "bytes read": 9e9,
  };
  expect(sharesOf(profile, false)).toEqual([
    { side: "source", part: 0.1 },
    { side: "workers", part: 0.3 },
    { side: "reader", part: 0.6 },
  ]);
  expect(sharesOf({ "bytes read": 5 }, false)).toEqual([]);
});

test.each([
  [{ "source ms": 900, "decode ms": 100 }, false, "The source is the slow side"],
  [{ "source ms": 400, "decode ms": 300, "merge ms": 300 }, false, "The workers are the slow side"],
  [{ "decode ms": 100, "waiting for the reader ms": 900 }, false, "The reader is the slow side"],
  [{ "decode ms": 100, "writing ms": 900 }, true, "Writing is the slow side"],
  [{ "source ms": 400, "decode ms": 300, "writing ms": 300 }, true, "No side is much slower than the others"],
  [{ "decode ms": 499, "bytes read": 9e9 }, false, "Too little work to name a slow side"],
])("the verdict on %o", (profile, isLoad, heading) => {
  expect(verdictOf(profile, isLoad)[0]).toBe(heading);
});
