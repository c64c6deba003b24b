import { describe, expect, onTestFinished, test } from "vitest";
import { serveOnLoopback } from "../../shared/storage/testing/http-server.ts";
import { eventually } from "../../testing/processes.ts";
import type { Doris, DorisFault } from "../support/doris.ts";
import { type DorisRows, eachWithDoris, failure, loadRows, PAIRS, pairsIn, prepareJob } from "./job.ts";

let doris: Doris;
eachWithDoris((started) => {
  doris = started;
});

const UNITS: DorisRows[] = [
  [
    [1, 1],
    [2, 1],
  ],
  [[1, 10]],
  [
    [1, 100],
    [3, 100],
  ],
];
const SUMS = "1=111 2=1 3=100";
const sums = () => pairsIn(doris, "shop.sums");
const statesOfLoads = () => doris.transactions.filter(({ label }) => /-\d+-\d+$/.test(label)).map(({ state }) => state);
const summing = (shape = {}) => prepareJob(doris.uri("shop.sums"), PAIRS, shape);
type Job = Awaited<ReturnType<typeof summing>>;
const writeAll = (job: Job) => Promise.all(UNITS.map((rows, unit) => job.write(unit, rows)));

/** Starts an attempt whose load stays RUNNING until it is released. */
async function stalled(job: Job, rows: DorisRows) {
  let release = () => {};
  const fault = doris.inject({ on: "load", before: () => new Promise<void>((resolve) => (release = resolve)) });
  const receipt = job.write(0, rows);
  receipt.catch(() => {});
  await eventually("the load stalls", () => fault.fired === 1);
  return { receipt, release };
}

describe("the statuses of a load", () => {
  const ROWS = [[1, 5]];
  const unique = () => prepareJob(doris.uri("shop.unique"), PAIRS);

  test.each(["publish-timeout", "lose-reply"] as const)("%s is a success, and nothing is sent again", async (kind) => {
    const fault = doris.inject({ on: "load", kind });
    await (await unique()).write(0, ROWS);
    expect([fault.fired, statesOfLoads(), pairsIn(doris, "shop.unique")]).toEqual([1, ["VISIBLE"], "1=5"]);
  });

  test.each(["fail", "lock-timeout", "lose-request", "unavailable"] as const)(
    "%s is retryable, under the same label",
    async (kind) => {
      const [job, fault] = [await unique(), doris.inject({ on: "load", kind })];
      await expect(job.write(0, ROWS)).rejects.toMatchObject({ retryable: true });
      await job.write(0, ROWS);
      expect([fault.fired, statesOfLoads(), pairsIn(doris, "shop.unique")]).toEqual([1, ["ABORTED", "VISIBLE"], "1=5"]);
      expect(doris.transactions[0].label).toBe(doris.transactions[1].label);
    },
  );

  test("FINISHED keeps a late attempt from overwriting newer rows", async () => {
    const job = await unique();
    await job.write(0, ROWS);
    await loadRows(doris.uri("shop.unique"), PAIRS, [[1, 6]]);
    await job.write(0, ROWS);
    expect(pairsIn(doris, "shop.unique")).toBe("1=6");
  });

  test("RUNNING is no success: the label is taken over once its load has failed", async () => {
    const job = await unique();
    const fault = doris.inject({
      on: "load",
      kind: "fail",
      before: () => eventually("it is refused", () => doris.labelsRefused > 0),
    });
    const outcomes = await Promise.allSettled([job.write(0, ROWS), job.write(0, ROWS)]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect([fault.fired, pairsIn(doris, "shop.unique")]).toEqual([1, "1=5"]);
  });

  test("a stalled load is passed by, and aborted before it can overwrite newer rows", async () => {
    const job = await unique();
    const first = await stalled(job, ROWS);
    await job.abort(await job.write(0, ROWS));
    await loadRows(doris.uri("shop.unique"), PAIRS, [[1, 6]]);
    first.release();
    await expect(first.receipt).rejects.toThrow(/aborted/);
    expect(pairsIn(doris, "shop.unique")).toBe("1=6");
  });

  test("a stalled load is not passed by if the next attempt may have other rows", async () => {
    const job = await prepareJob(doris.uri("shop.unique"), PAIRS, { rowsMayDiffer: true });
    const first = await stalled(job, ROWS);
    await expect(job.write(0, [[2, 7]])).rejects.toMatchObject({ retryable: true });
    first.release();
    await first.receipt;
    await job.commit(await job.write(0, [[2, 7]]));
    expect(pairsIn(doris, "shop.unique")).toBe("1=5");
  });

  test("strict mode rejects a value that does not convert, and the error has Doris's reason", async () => {
    const refused = loadRows(doris.uri("shop.unique"), "k INT, v STRING", [
      [1, "1"],
      [2, "many"],
    ]);
    const reason =
      /\(1 rejected\)\. Reason: column\(v\) value is incorrect while strict mode is true, src value is many/;
    await expect(refused).rejects.toMatchObject(failure("SCHEMA_MISMATCH", reason));
    expect(doris.rows("shop.unique")).toEqual([]);
  });

  test("a source that fails midway leaves none of its unit's rows", async () => {
    async function* failing() {
      yield ROWS;
      throw new Error("the source broke");
    }
    await expect((await unique()).stream(0, failing())).rejects.toThrow("the source broke");
    await eventually("Doris gives up", () => statesOfLoads()[0] === "ABORTED");
    expect(doris.rows("shop.unique")).toEqual([]);
  });

  test.each([
    ["tablet 10023 does not exist", true],
    ["transaction [7] not found", true],
    ["Table [t] does not exist in database [shop]", false],
    ["Column has no default value. column: v", false],
  ])("an ANALYSIS_ERROR that says %j may pass: %s", async (words, retryable) => {
    const job = await unique();
    const answer = JSON.stringify({ Status: "Fail", Message: `[ANALYSIS_ERROR]errCode = 2, detailMessage = ${words}` });
    const backend = await serveOnLoopback((request, response) =>
      request.resume().on("end", () => response.end(answer)),
    );
    onTestFinished(backend.stop);
    doris.settings.redirectTo = `http://127.0.0.1:${backend.port}`;
    await expect(job.write(0, ROWS)).rejects.toMatchObject({ retryable, message: expect.stringContaining(words) });
  });

  test("a missing table is named, and a unit with no rows is no load", async () => {
    await expect(prepareJob(doris.uri("shop.nope"), PAIRS)).rejects.toMatchObject(failure("NOT_FOUND", /shop.nope/));
    expect(await loadRows(doris.uri("shop.sums"), PAIRS, [])).toMatchObject({ loads: 0 });
    expect(doris.transactions).toEqual([]);
  });
});

test("a label names one unit of one plan, request, job and table, however its batches are cut", async () => {
  const labelsAfter = async (table: string, shape: object, unit = 0, parts = [UNITS[0]]) => {
    await (await prepareJob(doris.uri(table), PAIRS, { id: "aa", ...shape })).stream(unit, parts);
    return new Set(doris.transactions.map(({ label }) => label)).size;
  };
  const rowByRow = UNITS[0].map((row) => [row]);
  expect([
    await labelsAfter("shop.sums", {}),
    await labelsAfter("shop.sums", {}, 0, rowByRow),
    await labelsAfter("shop.sums", {}, 1),
    await labelsAfter("shop.sums", { id: "bb" }),
    await labelsAfter("shop.sums", { planHash: "01" }),
    await labelsAfter("shop.sums", { requestHash: "01" }),
    await labelsAfter("shop.sums", { options: { "max-loads": "2" } }),
    await labelsAfter("shop.duplicate", {}),
  ]).toEqual([1, 1, 2, 3, 4, 5, 6, 7]);
});

describe("two-phase commit", () => {
  test.each([
    ["shop.sums", SUMS],
    ["shop.duplicate", "1=1 1=10 1=100 2=1 3=100"],
  ])("%s shows nothing before the commit, and each row once after repeats", async (table, expected) => {
    const job = await prepareJob(doris.uri(table), PAIRS);
    await writeAll(job);
    const receipts = await writeAll(job);
    expect([doris.rows(table), statesOfLoads()]).toEqual([[], Array(3).fill("PRECOMMITTED")]);
    await Promise.allSettled([job.commit(...receipts), job.commit(...receipts)]);
    await job.commit(...receipts);
    await writeAll(job);
    await job.abort(...receipts);
    expect(pairsIn(doris, table)).toBe(expected);
  });

  const faults = (["load", "mark", "commit", "state"] as const).flatMap((on) =>
    (["lose-reply", "lose-request", "unavailable", "fail"] as const).map((kind): DorisFault => ({ on, kind, skip: 1 })),
  );
  test.each(faults)("a SUM counts nothing twice after $kind on $on", async (injected) => {
    const job = await summing();
    const fault = doris.inject(injected);
    const retried = <Result>(step: () => Promise<Result>) =>
      step().catch((error) => (error.retryable ? step() : Promise.reject(error)));
    const receipts = await Promise.all(UNITS.map((rows, unit) => retried(() => job.write(unit, rows))));
    await retried(() => job.commit(...receipts));
    expect([fault.fired, sums()]).toEqual([1, SUMS]);
  });

  test("of two pre-committed attempts one is committed, even if two runs choose differently", async () => {
    const job = await summing({ id: "aa" });
    const first = await stalled(job, UNITS[0]);
    const second = await job.write(0, UNITS[0]);
    first.release();
    await first.receipt;
    expect(statesOfLoads()).toEqual(["PRECOMMITTED", "PRECOMMITTED"]);
    doris.inject({ on: "mark", kind: "fail", skip: 4 }); // So that the next run does not know that it is done.
    await expect(job.commit(second)).rejects.toMatchObject({ retryable: true });
    const again = await summing({ id: "aa" });
    const receipt = await again.write(0, UNITS[0]);
    await again.commit(receipt);
    await again.abort(receipt);
    expect([statesOfLoads(), sums()]).toEqual([["ABORTED", "VISIBLE", "ABORTED"], "1=1 2=1"]);
  });

  test("an abort frees the loads that have no receipt too", async () => {
    const job = await summing();
    await writeAll(job);
    await job.abort();
    expect([statesOfLoads(), sums()]).toEqual([Array(3).fill("ABORTED"), ""]);
  });

  test("if one pre-commit has expired, none is committed", async () => {
    const job = await summing();
    const early = await job.write(0, UNITS[0]);
    doris.expirePrecommits();
    const refused = job.commit(early, await job.write(1, UNITS[1]));
    await expect(refused).rejects.toMatchObject(failure("OUTPUT_FAILED", /aborted 1 of the 2 .* No row is visible/));
    expect(sums()).toBe("");
  });

  test("a commit that was cut short is finished by a run with the same id and plan, and by no other", async () => {
    const job = await summing({ id: "aa" });
    const receipts = await writeAll(job);
    doris.inject({ on: "commit", skip: 1, before: () => doris.expirePrecommits() });
    await expect(job.commit(...receipts)).rejects.toThrow(/The rows of 1 are visible/);
    await expect(summing({ id: "aa", planHash: "01" })).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
    const again = await summing({ id: "aa" });
    await again.commit(...(await writeAll(again)));
    expect(sums()).toBe(SUMS);
    expect((await summing({ id: "aa", planHash: "01" })).prepared).toHaveProperty("committed");
  });

  test("a load that Doris has forgotten counts neither as committed nor as lost", async () => {
    const job = await summing();
    const receipts = await writeAll(job);
    doris.transactions.length = 0;
    await expect(job.commit(...receipts)).rejects.toMatchObject(failure("SOURCE_UNAVAILABLE", /no longer knows 3/));
  });
});
