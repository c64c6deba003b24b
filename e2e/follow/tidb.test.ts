// A TiDB table into Doris. MinIO, NATS and our own processes are real; TiDB, TiCDC and Doris are stand-ins.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { startMinio } from "../../testing/minio.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { FeedMaker } from "../../testing/ticdc.ts";
import { startTidb, type Tidb } from "../../testing/tidb.ts";
import { startCluster } from "../support/cluster.ts";
import { type Doris, startDoris } from "../support/doris.ts";
import { trawl } from "../support/trawl.ts";
import { Follower } from "./follower.ts";
import { History } from "./history.ts";

const SEQUENCE = 'PROPERTIES ("function_column.sequence_type" = "BIGINT")';
const RANGE_READ = /^SELECT `\w+`, `\w+`.* ORDER BY `id`/;
const SUMS = "SELECT shelf, SUM(amount) AS amount FROM orders GROUP BY shelf ORDER BY shelf";
let tidb: Tidb;
let doris: Doris;
let started: { stop(): Promise<void> }[] = [];

beforeAll(async () => {
  tidb = await startTidb();
});
beforeEach(async () => {
  doris = await startDoris();
});
afterEach(async () => {
  await Promise.all([doris, ...started].map((server) => server.stop()));
  started = [];
});
afterAll(() => tidb.stop());

function keep<Started extends { stop(): Promise<void> }>(server: Started): Started {
  started.push(server);
  return server;
}

const sourceRows = () => tidb.rows("SELECT * FROM orders ORDER BY id");
const firstCopy = () => ["-o", `initial=${tidb.uri("shop.orders")}`];

test("a seeded history, with repeated and cut files and writes during the first copy, leaves Doris equal to TiDB", async () => {
  doris.settings.oldSchemaApi = true; // The precision of "seen" then comes from another API.
  const minio = keep(await startMinio());
  const feed = new FeedMaker("s3://lake/feed", { put: minio.put });
  const history = new History(tidb, feed, "one machine");
  await history.begin();
  await history.advance();
  const table = ["-t", "table=shop.orders", "-t", "key=id", "-t", "sequence=true"];
  doris.createTable(`${(await trawl(["schema", tidb.uri("shop.orders"), "--as", "doris", ...table])).stdout}`);
  const args = [
    feed.source,
    doris.uri("shop.orders"),
    ...firstCopy(),
    "--state",
    "s3://lake/state/orders",
    ...minio.flags,
  ];
  const writes = [0, 2].map((skip) => tidb.inject({ on: RANGE_READ, skip, before: () => history.advance() }));
  const copied = await sourceRows();

  // Killed as the first changes arrive, which shows the first copy as it was.
  let follower = keep(new Follower(args));
  const kill = doris.inject({ on: "load", kind: "lose-request", times: 0, before: () => follower.stop() });
  const hold = doris.inject({ on: "schema", skip: 1, before: () => Object.assign(kill, { times: 1 }) });
  await follower.exited;
  expect(
    [...writes, hold, kill].map(({ fired }) => fired),
    follower.output,
  ).toEqual([1, 1, 1, 1]);
  expect(doris.rows("shop.orders")).toEqual(copied);
  expect(await sourceRows()).not.toEqual(copied);

  follower = keep(new Follower(args));
  for (let round = 0; round < 3; round++) {
    const before = Date.now();
    await follower.reaches(await history.advance(25));
    expect(doris.rows("shop.orders")).toEqual(await sourceRows());
    expect(follower.reports.at(-1)?.lagSeconds).toSatisfy((lag) => lag > 0 && lag < 1 + (Date.now() - before) / 1000);
  }
  for (const kind of ["insert", "update", "delete", "swap", "cut file", "repeated file"])
    expect(history.counts[kind], kind).toBeGreaterThan(3);
  await follower.stop("SIGTERM");
  expect([follower.child.exitCode, follower.output.includes("s3cret")]).toEqual([143, false]);
});

test.each(["Unique", "Aggregate"])(
  "so does a %s table, with workers, the coordinator and the command killed and replies lost",
  async (model) => {
    const isSum = model === "Aggregate";
    const feed = new FeedMaker(scratchFolder(), { protocol: isSum ? "csv" : "canal-json" });
    const history = new History(tidb, feed, model, isSum);
    const [cluster] = await Promise.all([startCluster({ coordinators: 2, workers: 1 }).then(keep), history.begin()]);
    doris.createTable(
      isSum
        ? "CREATE TABLE shop.orders (shelf INT, amount DECIMAL(38,6) SUM) AGGREGATE KEY(shelf)"
        : `CREATE TABLE shop.orders (id BIGINT, shelf INT, note STRING, amount DECIMAL(30,6), seen DATETIME(6)) UNIQUE KEY(id) ${SEQUENCE}`,
    );
    const args = [
      feed.source,
      doris.uri("shop.orders"),
      ...firstCopy(),
      "--state",
      scratchFolder(),
      "--coordinator",
      cluster.address,
    ];
    if (isSum) args.push("--columns", "shelf,amount");
    const killWorkers = async () => {
      await Promise.all(cluster.workers.map((worker) => worker.stop()));
      await cluster.addWorker();
    };
    const restartCommand = async () => {
      await follower.stop();
      follower = keep(new Follower(args));
    };
    const faults = [
      tidb.inject({ on: RANGE_READ, before: () => history.advance() }),
      tidb.inject({ on: RANGE_READ, skip: 1, cutAfterBytes: 400 }),
      doris.inject({ on: "load", kind: "lose-reply" }),
      doris.inject({ on: "load", skip: 1, before: restartCommand }),
    ];
    let follower = keep(new Follower(args));
    const catchUp = async (position: bigint) => {
      await eventually(
        `the follower reports ${position}`,
        () => follower.hasReached(position) || (!follower.running && follower.child.signalCode === null),
      );
      expect(doris.rows("shop.orders"), follower.output).toEqual(await (isSum ? tidb.rows(SUMS) : sourceRows()));
    };
    await eventually("the first copy's faults fire", () => faults.every(({ fired }) => fired));
    await catchUp(await history.advance());

    faults.push(doris.inject({ on: "load", kind: "lose-reply", before: killWorkers }));
    await catchUp(await history.advance());

    // The command has only ever asked the first coordinator, so that one owns the load.
    const killOwners = () => Promise.all([cluster.coordinators[0].stop(), restartCommand()]);
    faults.push(doris.inject({ on: isSum ? "commit" : "load", kind: "lose-reply", before: killOwners }));
    await catchUp(await history.advance());

    expect(faults.map(({ fired }) => fired)).toEqual([1, 1, 1, 1, 1, 1]);
    expect(cluster.workers.map(({ running }) => running)).toEqual([false, true]);
    expect(cluster.coordinators[1].logged("load adopted")).not.toEqual([]);
    expect(doris.labelsRefused).toBeGreaterThan(0);
  },
);

test("it waits for a table's first change, and stops at a new column and at a TRUNCATE with all before them loaded", async () => {
  const [feed, state] = [new FeedMaker(scratchFolder()), scratchFolder()];
  const create = (columns: string) =>
    doris.createTable(`CREATE TABLE shop.orders (${columns}) UNIQUE KEY(id) ${SEQUENCE}`);
  const insert = (...after: string[]) => feed.flush([{ commitTs: tidb.now(), after }]);
  const args = [feed.source, doris.uri("shop.orders"), "--state", state, "--threads", "1"];
  const failure = async (...more: string[]) => {
    const { status, stderr } = await trawl(["load", ...args, "--follow", ...more]);
    return `${status} ${stderr}`;
  };
  create("id INT");
  await feed.checkpoint(tidb.now() - (60_000n << 18n));
  const first = keep(new Follower(args));
  await first.until("it reports", () => first.reports.length > 0);
  expect(first.output).toContain("no change of this table yet");
  expect(first.reports[0].lagSeconds).toBeGreaterThan(59);

  await feed.define(tidb.now(), ["id INT KEY"]);
  await insert("1");
  await feed.define(tidb.now(), ["id INT KEY", "n INT"], "ALTER TABLE orders ADD n INT", 5);
  await insert("2", "20");
  const truncatedAt = tidb.now();
  await feed.define(truncatedAt, ["id INT KEY", "n INT"], "TRUNCATE TABLE orders", 11);
  await insert("3", "30");
  const end = tidb.now();
  await feed.checkpoint(end);
  await first.exited;
  expect([first.child.exitCode, first.output, doris.rows("shop.orders")]).toEqual([
    2,
    expect.stringMatching(/no column.*n\b/),
    [{ id: "1" }],
  ]);

  create("id INT, n INT");
  expect(await failure()).toMatch(
    new RegExp(`^1 .*"TRUNCATE TABLE orders" at ${truncatedAt} truncates the table.*ticdc.accept-ddl=${truncatedAt}`),
  );
  expect(doris.rows("shop.orders")).toEqual([{ id: "2", n: "20" }]);
  expect(readdirSync(state)).toEqual([
    expect.stringMatching(/^claim-000000000002-/),
    ...["2.done", "2.json", "3.json"].map((name) => `interval-00000000000${name}`),
  ]);

  create("id INT, n INT");
  await keep(new Follower([...args, "-o", `ticdc.accept-ddl=${truncatedAt}`])).reaches(end - 1n);
  expect(doris.rows("shop.orders")).toEqual([{ id: "3", n: "30" }]);

  args[1] = doris.uri("shop.other");
  expect(await failure()).toMatch(/^2 .*Give each follower its own --state/);
  writeFileSync(join(state, "interval-000000000004.json"), '{"v":2}');
  expect(await failure()).toMatch(/^1 .*needs a newer trawl/);
});

test.each([
  ["was there before the changefeed", ""],
  ["was created in the feed", "CREATE TABLE orders"],
])("it stops when changes of a table that %s have expired while it was stopped", async (_, query) => {
  const [feed, now] = [new FeedMaker(scratchFolder(), { storeClockMs: 0 }), tidb.now()];
  const daysAgo = (days: number) => now - (BigInt(days * 86_400_000) << 18n);
  const args = [feed.source, doris.uri("shop.orders"), "--state", scratchFolder(), "--threads", "1"];
  doris.createTable(`CREATE TABLE shop.orders (id INT) UNIQUE KEY(id) ${SEQUENCE}`);
  await feed.define(daysAgo(10), ["id INT KEY"], query, query ? 3 : 0);
  await feed.flush([{ commitTs: daysAgo(9), after: ["9"] }]);
  const position = daysAgo(7);
  await feed.checkpoint(position + 1n);
  const first = keep(new Follower(args));
  await first.reaches(position);
  await first.stop();

  for (const days of [6, 1]) await feed.flush([{ commitTs: daysAgo(days), after: [`${days}`] }]);
  await feed.checkpoint(now);
  feed.expire(now, 3);
  const second = keep(new Follower(args));
  await eventually("it ends or goes on", () => !second.running || second.hasReached(now - 1n));
  expect([second.child.exitCode, doris.rows("shop.orders")]).toEqual([1, [{ id: "9" }]]);
  expect(second.output).toContain(`ticdc.accept-gap=${position}`);

  await keep(new Follower([...args, "-o", `ticdc.accept-gap=${position}`])).reaches(now - 1n);
  expect(doris.rows("shop.orders")).toEqual([{ id: "1" }, { id: "9" }]);
});
