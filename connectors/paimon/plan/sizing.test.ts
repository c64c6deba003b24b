import { expect, test } from "vitest";
import { NOTHING, Sizing } from "./sizing.ts";

test.each([
  ["a small merge gets one part a slot", "merge", 100, {}, 2],
  ["a large merge gets two", "merge", 400, {}, 4],
  ["column slices get two", "evolution", 100, {}, 4],
  ["a size that the request names holds", "merge", 100, { "source.split.target-size": "25mb" }, 4],
])("%s", (_, mode, mebibytes, requestOptions, parts) => {
  const piece = { mode, bytes: mebibytes * 2 ** 20, files: Array(5).fill({ rowCount: 1e6 }) };
  const sizing = new Sizing({ options: {}, context: { requestOptions } }, [piece], { parallelism: 2 }, NOTHING);
  expect(sizing.partsOf(piece)).toBe(parts);
});
