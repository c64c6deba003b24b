import { expect, test } from "vitest";
import { finalPlan } from "../../query/job/final-plan.ts";
import { makeColumn } from "../../shared/columns/column.ts";
import { field, INT32 } from "../../shared/columns/types.ts";
import { MemoryBus } from "../../shared/dispatch/memory-bus.ts";
import { START_OF_UNIT } from "../../shared/reader/frame.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { FinalSteps } from "./final-steps.ts";

const ONE_ROW = { rowCount: 1, columns: [makeColumn(INT32, 1, { values: new Uint8Array(4) })] };

test("paused readers keep only so many engines, and another query can start once one of them has left", async () => {
  let engines = 0;
  async function* run() {
    engines++;
    try {
      yield* [ONE_ROW, ONE_ROW];
    } finally {
      engines--;
    }
  }
  const context = { clock: systemClock, bus: new MemoryBus(), engine: { run }, width: 1, dispatcher: async () => {} };
  const steps = new FinalSteps(context);
  const { spec, units } = finalPlan("query", [field("n", INT32)], [], {});
  const order = { offer: { job: "job", epoch: 1 }, spec, unit: units[0].unit };
  const pauseAfterFirstRow = async () => {
    const frames = steps.open(order, START_OF_UNIT, new AbortController().signal);
    while ((await frames.next()).value.rowCount === 0);
    return frames;
  };

  const paused = await Promise.all(Array.from({ length: 4 }, pauseAfterFirstRow));
  await expect(pauseAfterFirstRow()).rejects.toMatchObject({
    code: "RESOURCE_EXHAUSTED",
    retryable: true,
    message: expect.stringContaining("limit of 4 queries"),
  });
  expect(engines).toBe(4);

  await paused.pop().return();
  await expect.poll(() => engines).toBe(3);
  paused.push(await pauseAfterFirstRow());
  await Promise.all(paused.map((frames) => frames.return()));
  await expect.poll(() => engines).toBe(0);
});

test("a scan that skipped rows by a bound fails if too few of those that set it are left", async () => {
  async function* run(_statement, [input]) {
    yield* input([0]);
  }
  const fields = [field("n", INT32)];
  const top = { rows: 1, column: "n", isDescending: true, position: 0, bound: "7" };
  const scan = { v: 2, readFields: fields, outputCount: 1, unitSql: { work: "reduce", text: "", fields, top } };
  const plan = { spec: scan, version: "", units: [], counts: {}, warnings: [] };
  const { spec, units } = finalPlan("query", fields, [{ input: "t", label: "t", plan }], {});
  const context = { clock: systemClock, bus: new MemoryBus(), engine: { run }, width: 1, dispatcher: async () => {} };
  const order = { offer: { job: "job", epoch: 1 }, spec, unit: units[0].unit };
  const frames = new FinalSteps(context).open(order, START_OF_UNIT, new AbortController().signal);
  await expect(collect(frames)).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
});
