// Seeded histories of a real MongoDB, followed into a Paimon table on MinIO while trawl's processes are killed.
// TRAWL_FOLLOW_SEEDS=FIRST-LAST runs other seeds. Odd ones use a replica set, and even ones a sharded cluster.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { afterAll, expect, onTestFailed, onTestFinished, test } from "vitest";
import { RemoteEngine } from "../../client/remote.ts";
import { ignoring } from "../../shared/runtime/errors.ts";
import { openStorage } from "../../shared/storage/open-storage.ts";
import { startMinio } from "../../testing/minio.ts";
import { startReplicaSet, startShardedCluster } from "../../testing/mongodb.ts";
import { DATABASE } from "../../testing/paimon/script.ts";
import { spellIpc } from "../../testing/paimon/spelling.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { unordered } from "../../testing/rows.ts";
import { Random } from "../paimon/histories/random.ts";
import { Java } from "../paimon/java.ts";
import { PyPaimon } from "../paimon/pypaimon.ts";
import { startCluster } from "../support/cluster.ts";
import { trawl } from "../support/trawl.ts";
import { Follower } from "./follower.ts";
import { startTripwire } from "./histories/tripwire.ts";
import { OrderWriter } from "./histories/writer.ts";

const [first, last = first] = (process.env.TRAWL_FOLLOW_SEEDS ?? "1").split("-").map(Number);
const SEEDS = Array.from({ length: last - first + 1 }, (_, i) => first + i);
const PATIENCE_MS = 180_000;
const { signal } = new AbortController();

/** What is loaded, and the row that a document then gives, if any. */
const SELECTIONS = [
  {
    flags: (uri) => [uri],
    rowOf: ({ _id, total = null, note = null }) => [_id, total, note],
  },
  {
    flags: (uri) => [uri, "--where", "total >= 40"],
    rowOf: ({ _id, total, note = null }) => total >= 40 && [_id, total, note],
  },
  {
    flags: (uri) => ["--sql", "SELECT _id AS id, total * 2 AS twice FROM o WHERE total < 60", "--table", `o=${uri}`],
    key: "id",
    rowOf: ({ _id, total }) => total < 60 && [_id, total * 2],
  },
];

const warehouse = scratchFolder();
const minio = await startMinio();
const [tripwire, java, pypaimon] = [await startTripwire(minio.port), new Java(warehouse), new PyPaimon()];
await minio.put("s3://lake/made", "");
const env = { ...minio.env, AWS_ENDPOINT_URL: tripwire.endpoint };
afterAll(() => Promise.all([tripwire, java, pypaimon, minio].map((service) => service.stop())));

function kept(service) {
  onTestFinished(async () => void (await service.stop()));
  return service;
}

async function startMongo(isSharded) {
  const mongo = kept(await (isSharded ? startShardedCluster() : startReplicaSet()));
  await mongo.client.db("shop").createCollection("orders");
  if (!isSharded) return { mongo, stepDown: () => mongo.stepDown() };
  const [[router], [primary]] = [mongo.servers, mongo.backends];
  await router.command({ shardCollection: "shop.orders", key: { side: 1 } });
  await router.command({ split: "shop.orders", middle: { side: 1 } });
  for (const side of [0, 1]) await router.command({ moveChunk: "shop.orders", find: { side }, to: `shard${side}` });
  // No other member of that shard can be elected, so the same one comes back in a new term.
  const stepDown = async () => {
    await primary.command({ replSetStepDown: 1, force: true });
    await eventually("a primary", () => primary.command({ replSetStepUp: 1 }).catch(() => false));
  };
  return { mongo, stepDown };
}

/**
 * Java has no S3 here, and a table's files name each other by relative paths. A compaction that was being planned when its
 * follower was cancelled may still commit, so this says whether the table stood still during the copy.
 */
async function copyForJava(table, name) {
  const storage = openStorage({ options: minio.options, signal });
  const list = async () => (await storage.list(table, { recursive: true })).files;
  const [files, folder] = [await list(), `${warehouse}/${DATABASE}/${name}`];
  rmSync(folder, { recursive: true, force: true });
  for (const { uri } of files) {
    const path = folder + uri.slice(table.length);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, (await storage.readAll(uri).catch(ignoring("FILE_MISSING"))) ?? "");
  }
  return isDeepStrictEqual(await list(), files);
}

test.each(SEEDS)("the table of seed %i equals its collection", { timeout: 900_000 }, async (seed) => {
  const random = new Random(`faults ${seed}`);
  const [{ mongo, stepDown }, cluster] = await Promise.all([
    startMongo(seed % 2 === 0),
    startCluster({ coordinators: 2, workers: 1, slots: 2, env }).then(kept),
  ]);
  const orders = mongo.client.db("shop").collection("orders");
  const writer = kept(new OrderWriter(mongo.client, orders, new Random(`writes ${seed}`)));
  const { flags, rowOf, key = "_id" } = SELECTIONS[seed % SELECTIONS.length];
  const table = `s3://lake/wh/shop.db/orders${seed}`;
  const targetOptions = {
    bucket: random.between(1, 3),
    "num-sorted-run.compaction-trigger": 3,
    "manifest.merge-min-count": 5,
    "snapshot.num-retained.max": 20,
  };
  const args = [
    ...[...flags(mongo.uri("shop.orders")), `paimon:${table}`, "--state", `s3://lake/state/${seed}`, "--threads", "1"],
    ...["-o", "mongodb.schema=_id INT, total INT, note STRING"],
    ...Object.entries(targetOptions).flatMap(([name, value]) => ["-t", `${name}=${value}`]),
  ];
  const outputs = [];
  onTestFailed(() => console.error(outputs.map(({ output }) => output.slice(-3_000)).join("\n")));
  const startCommand = (...more) => outputs[outputs.push(kept(new Follower([...args, ...more], "400ms", env))) - 1];
  const strike = (moment, action) => tripwire.at(moment, random.pick(["before", "after"]), action);
  const expected = async () => unordered((await orders.find().toArray()).map(rowOf).filter(Boolean));
  const readByTrawl = async () =>
    unordered(
      spellIpc((await trawl(["scan", `paimon:${table}`, "--format", "arrow"], { env: minio.env })).stdout).rows,
    );

  // The command by itself. The first writes fall between the first copy's cluster time and its reading.
  await writer.fill();
  let command = startCommand();
  await tripwire.at("storing the first position", "after", () => writer.write(40));
  writer.start();
  const restartCommand = async () => {
    await command.stop();
    command = startCommand();
  };
  await strike(random.pick(["writing a file", "committing an interval"]), restartCommand);
  await strike(random.pick(["storing a position", "finishing an interval", "committing an interval"]), restartCommand);
  await strike(random.pick(["compacting", "committing a compaction"]), restartCommand);
  await command.reaches(await writer.pause());
  expect(await readByTrawl()).toEqual(await expected());

  // A follower on the cluster takes the state over from the command, and loses its own client at once.
  writer.start();
  const client = startCommand("--coordinator", cluster.address);
  await client.until("it has a job", () => client.job);
  await client.stop();
  await command.exited;
  expect(command.output).toContain("Another follower has taken over");
  const running = (servers) => servers.filter((server) => server.running);
  const epochAt = (server) => server.logged("follower adopted").at(-1)?.epoch ?? 0;
  const killWorker = () =>
    Promise.all([...running(cluster.workers).map((worker) => worker.stop()), cluster.addWorker()]);
  const killOwner = async () => {
    await running(cluster.coordinators)
      .toSorted((a, b) => epochAt(b) - epochAt(a))[0]
      .stop();
    if (running(cluster.coordinators).length === 0) await cluster.addCoordinator();
  };
  const faults = [
    () => strike("writing a file", killWorker),
    () => strike("compacting", killWorker),
    () => strike("committing an interval", killOwner),
    () => strike("committing a compaction", killOwner),
    () => strike("storing a position", stepDown),
  ];
  for (const fault of random.sample(faults, faults.length)) await fault();

  const end = await writer.pause();
  const remote = new RemoteEngine({ coordinators: running(cluster.coordinators)[0].address });
  const hasCaughtUp = async () => {
    const { follower, error } = await remote.job(client.job, signal);
    expect(error).toBeNull();
    return BigInt(follower.position) >= end;
  };
  await eventually("the follower catches up", hasCaughtUp, PATIENCE_MS);
  await remote.cancel(client.job, signal);
  const isIdle = async () => (await remote.jobs(signal)).jobs.every(({ state }) => state !== "JOB_STATE_RUNNING");
  await eventually("the last compaction ends", isIdle, PATIENCE_MS);

  const rows = await expected();
  await eventually("a whole copy", () => copyForJava(table, `orders${seed}`), PATIENCE_MS);
  const ofJava = await java.read(`orders${seed}`, { options: {} });
  expect(await readByTrawl()).toEqual(rows);
  expect(unordered(ofJava.splits.flatMap((split) => split.rows))).toEqual(rows);
  const keys = writer.ids().map((id) => ({ [key]: id }));
  const byKey = new Map(rows.map((row) => JSON.parse(row)).map((row) => [row[0], row]));
  expect(await java.lookUp(`orders${seed}`, keys)).toEqual(writer.ids().map((id) => byKey.get(id) ?? null));
  expect(unordered(await pypaimon.rows(table, minio))).toEqual(rows);
  expect(Object.keys(writer.counts)).toHaveLength(8);
  expect(Math.max(...cluster.coordinators.map(epochAt))).toBeGreaterThan(1);
});
