import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ROOT } from "../../scripts/tools.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { scanRows } from "./testing/scan.ts";

const folder = scratchFolder();
const FAR = [-62_135_596_800_000_000n, 253_402_300_799_999_999n, -1n];
const NEAR = 1_700_000_000_123_456n;

beforeAll(() => runPython([join(ROOT, "connectors/files/testing/write_timestamps.py"), folder]));

const timesOf = async (name, how?) => (await scanRows(join(folder, name), how)).map(({ at }) => at);

/** Runs the scan again with each option that its refusal names, in order. */
async function afterAdvice(name, how = {}) {
  const refusal = await timesOf(name, how).catch((thrown) => thrown);
  expect(refusal).toMatchObject({ code: "LIMIT_EXCEEDED" });
  const advice = [...refusal.message.matchAll(/-o ([\w.-]+)=(\w+)/g)];
  const again = ([, option, value]) =>
    timesOf(name, { ...how, options: { [option]: value } }).catch(({ code }) => code);
  return Promise.all(advice.map(again));
}

test.each(["spark.parquet", "arrow.parquet", "days/b.orc"])(
  "%s has the years 1 and 9999 with no option",
  async (name) => {
    expect(await timesOf(name)).toEqual(FAR);
    expect(await timesOf(name, { where: "at >= TIMESTAMP '9999-12-31 00:00:00'" })).toEqual([FAR[1]]);
  },
);

test.each(["nested.parquet", "nested.orc"])("%s has them inside a map", async (name) => {
  const [entries] = await timesOf(name);
  expect(entries.map(([, { until }]) => until)).toEqual(FAR);
});

test("one file with far years gives microseconds to the others", async () => {
  expect(await timesOf("days/a.orc")).toEqual([NEAR * 1000n]);
  expect(await timesOf("days")).toEqual([NEAR, ...FAR]);
});

test("a far year that nothing announces is refused, with an option that reads it", async () => {
  expect(await afterAdvice("unmarked.parquet")).toEqual([FAR]);
});

test.each(["= TIMESTAMP '0001-01-01 00:00:00'", "IN (TIMESTAMP '0001-01-01 00:00:00')", "< DATE '1000-01-01'"])(
  "a filter for such a year, at %s, is refused too, and does not come out empty",
  async (test) => {
    expect(await afterAdvice("unmarked.parquet", { where: `at ${test}` })).toEqual([[FAR[0]]]);
  },
);

test("no digit is dropped unless an option says so", async () => {
  expect(await afterAdvice("not-really-spark.parquet")).toEqual([[NEAR], [NEAR * 1000n + 789n]]);
  expect(await afterAdvice("mixed")).toEqual([[NEAR, ...FAR], "LIMIT_EXCEEDED"]);
});
