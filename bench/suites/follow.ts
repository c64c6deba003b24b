import { setTimeout as sleep } from "node:timers/promises";
import type { ClientSession, Collection } from "mongodb";
import { positionOf } from "../../connectors/mongodb/changes/position.ts";
import { Follower } from "../../e2e/follow/follower.ts";
import { startCluster } from "../../e2e/support/cluster.ts";
import { startDoris } from "../../e2e/support/doris.ts";
import { trawl } from "../../e2e/support/trawl.ts";
import { serveOnLoopback } from "../../shared/storage/testing/http-server.ts";
import { startSingle } from "../../testing/mongodb.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { FeedMaker } from "../../testing/ticdc.ts";
import { cpuSecondsOf, megabytesOf, QUIET_SERVERS } from "../servers.ts";
import type { Case, Command, Contest } from "../suite.ts";

const POLL_SECONDS = 1;
/** An hour of flushes, all of which the follower has to rule out at each poll. */
const EARLIER_FILES = 720;
const ROWS_A_FILE = 100;

const DOCUMENTS = 200_000;
const SCHEMA = "_id INT, round INT, price DOUBLE, placed TIMESTAMP(3), status STRING, note STRING";
/** Each tenth of a second, which makes 20,000 changes a second. More updates would leave the server no time to stream them. */
const TICK = { ms: 100, updates: 500, inserts: 1_000, deletes: 500 };
const STEADY_SECONDS = Number(process.env.TRAWL_BENCH_FOLLOW_SECONDS ?? 90);

type Orders = Collection<{ _id: number; round: number }>;

/** A command to time, which has this process do `work` and ends when that is done. */
async function commandFor(work: () => Promise<unknown>): Promise<{ command: Command; stop(): Promise<void> }> {
  const { port, stop } = await serveOnLoopback((_, response) => void work().then(() => response.end()));
  const ask = `http.get("http://127.0.0.1:${port}", { agent: false }, (reply) => reply.resume())`;
  return { command: [process.execPath, "-e", ask], stop };
}

function ordersFrom(first: number, count: number): { _id: number; round: number }[] {
  return Array.from({ length: count }, (_, i) => {
    const _id = first + i;
    return { _id, round: 0, price: _id + 0.5, placed: new Date(_id), status: "open", note: `order ${_id} of many` };
  });
}

/** A collection that is followed into a Paimon table, whose first copy is done. */
async function followedOrders(onCluster: boolean) {
  const [mongo, cluster] = await Promise.all([
    startSingle(),
    onCluster ? startCluster({ workers: 1, slots: 2, env: QUIET_SERVERS }) : undefined,
  ]);
  const orders: Orders = mongo.client.db("bench").collection("orders");
  const session: ClientSession = mongo.client.startSession();
  await orders.insertMany(ordersFrom(0, DOCUMENTS), { session });
  const table = `paimon:${scratchFolder()}/bench.db/orders`;
  const flags = [
    "-o",
    `mongodb.schema=${SCHEMA}`,
    "--state",
    scratchFolder(),
    ...(cluster ? ["--coordinator", cluster.address] : []),
  ];
  const follower = new Follower([mongo.uri("bench.orders"), table, ...flags], `${POLL_SECONDS}s`);
  const position = (): bigint => positionOf(session.operationTime as { t: number; i: number });
  await follower.reaches(position());
  return {
    orders,
    session,
    follower,
    processes: cluster ? [...cluster.coordinators, ...cluster.workers] : [follower],
    /** A report comes after the commit of its snapshot. */
    caughtUp: () => follower.reaches(position()),
    async checkRows(): Promise<void> {
      const sums = { _id: null, n: { $sum: 1 }, weight: { $sum: { $multiply: ["$_id", { $add: ["$round", 1] }] } } };
      const [{ n, weight }] = await orders.aggregate([{ $group: sums }]).toArray();
      const query = `SELECT count(*), sum(_id::BIGINT * (round + 1)) FROM '${table}'`;
      const found = `${(await trawl(["sql", query, "--format", "csv"])).stdout}`.trim().split("\n")[1];
      if (found !== `${n},${weight}`) throw new Error(`The table has ${found}, and the collection ${n},${weight}.`);
    },
    async stop(): Promise<void> {
      await Promise.all([follower.stop(), cluster?.stop(), mongo.stop()]);
    },
  };
}

/** Each run starts just after a poll, which is the longest wait. */
async function latency(onCluster: boolean): Promise<Contest> {
  const { orders, session, caughtUp, checkRows, stop } = await followedOrders(onCluster);
  const timed = await commandFor(() =>
    orders.updateOne({ _id: 7 }, { $inc: { round: 1 } }, { session }).then(caughtUp),
  );
  return {
    trawl: timed.command,
    peers: [],
    maxSeconds: POLL_SECONDS + 2,
    runs: 9,
    figures: () => checkRows().then(() => []),
    close: () => timed.stop().then(stop),
  };
}

/** It has kept up if the last change is readable as soon as a single one would be. The server shares the machine. */
async function steadyChanges(onCluster: boolean): Promise<Contest> {
  const { orders, session, follower, processes, caughtUp, checkRows, stop } = await followedOrders(onCluster);
  const megabytes: number[] = [];
  const cpuSeconds = (): number => processes.reduce((sum, one) => sum + cpuSecondsOf(one), 0);
  const seconds = { writing: 0, catchingUp: 0, cpu: -cpuSeconds() };
  const ticks = (STEADY_SECONDS * 1_000) / TICK.ms;
  let [oldest, earlierReports] = [0, 0];
  const timed = await commandFor(async () => {
    const start = performance.now();
    earlierReports = follower.reports.length;
    for (let tick = 0; tick < ticks; tick++, oldest += TICK.deletes) {
      const updated = oldest + ((tick * 7_919 * TICK.updates) % (DOCUMENTS - TICK.updates));
      await orders.updateMany(
        { _id: { $gte: updated, $lt: updated + TICK.updates } },
        { $inc: { round: 1 } },
        { session },
      );
      await orders.insertMany(ordersFrom(DOCUMENTS + tick * TICK.inserts, TICK.inserts), { session });
      await orders.deleteMany({ _id: { $gte: oldest, $lt: oldest + TICK.deletes } }, { session });
      megabytes.push(processes.reduce((sum, one) => sum + megabytesOf(one, "VmRSS"), 0));
      await sleep(start + (tick + 1) * TICK.ms - performance.now());
    }
    seconds.writing = (performance.now() - start) / 1_000;
    await caughtUp();
    seconds.catchingUp = (performance.now() - start) / 1_000 - seconds.writing;
    seconds.cpu += cpuSeconds();
  });
  const peakOfThird = (third: number): number =>
    Math.max(...megabytes.slice((third * megabytes.length) / 3, ((third + 1) * megabytes.length) / 3));
  return {
    trawl: timed.command,
    peers: [],
    runs: 1,
    async figures() {
      await checkRows();
      const lags = follower.reports.slice(earlierReports).map(({ lagSeconds = 0 }) => lagSeconds);
      return [
        {
          name: "time of the writes over that at 20,000 a second",
          value: seconds.writing / STEADY_SECONDS,
          unit: "",
          most: 1.02,
        },
        {
          name: "from the last change until it is readable",
          value: seconds.catchingUp,
          unit: " s",
          most: POLL_SECONDS + 2,
        },
        { name: "trawl's CPU for 20,000 changes", value: seconds.cpu / STEADY_SECONDS, unit: " s" },
        { name: "highest lag", value: Math.max(...lags), unit: " s" },
        { name: "peak memory in the last third", value: peakOfThird(2), unit: " MB" },
        { name: "that over the peak in the second third", value: peakOfThird(2) / peakOfThird(1), unit: "", most: 1.1 },
      ];
    },
    close: () => timed.stop().then(stop),
  };
}

export const cases: Case[] = [
  {
    // The timed command asks this process to move the checkpoint past a change, and ends when Doris shows that change.
    // Each run starts just after a poll, which is the longest wait.
    name: "follow/latency",
    async prepare() {
      const [doris, feed] = [await startDoris(), new FeedMaker(scratchFolder())];
      const sequence = 'PROPERTIES ("function_column.sequence_type" = "BIGINT")';
      doris.createTable(`CREATE TABLE shop.orders (id INT, round INT) UNIQUE KEY(id) ${sequence}`);
      let [round, latest] = [0, 0n];
      const now = (): bigint => {
        latest = (BigInt(Date.now()) << 18n) + (latest % (1n << 18n)) + 1n;
        return latest;
      };
      const commit = (): Promise<string> => {
        const [commitTs, value] = [now(), `${++round}`];
        return feed.flush(Array.from({ length: ROWS_A_FILE }, (_, id) => ({ commitTs, after: [`${id}`, value] })));
      };
      await feed.define(now(), ["id INT KEY", "round INT"]);
      while (round < EARLIER_FILES) await commit();
      await feed.checkpoint(now());
      const follower = new Follower(
        [feed.source, doris.uri("shop.orders"), "--state", scratchFolder()],
        `${POLL_SECONDS}s`,
      );
      await follower.reaches(latest - 1n);
      const timed = await commandFor(async () => {
        await commit();
        await feed.checkpoint(now());
        await follower.until("it loads the change", () =>
          doris.rows("shop.orders").every((row) => row.round === `${round}`),
        );
      });
      return {
        trawl: timed.command,
        peers: [],
        maxSeconds: POLL_SECONDS + 1,
        runs: 9,
        async close() {
          await Promise.all([timed.stop(), follower.stop(), doris.stop()]);
        },
      };
    },
  },
  { name: "follow/mongodb-latency", prepare: () => latency(false) },
  { name: "follow/mongodb-latency-on-a-cluster", prepare: () => latency(true) },
  { name: "follow/mongodb-steady", prepare: () => steadyChanges(false) },
  { name: "follow/mongodb-steady-on-a-cluster", prepare: () => steadyChanges(true) },
];
