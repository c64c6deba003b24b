import { type Document, Double, MaxKey, MongoClient } from "mongodb";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { collect } from "../../shared/runtime/concurrency.ts";
import { type MongoDeployment, RELEASES, startShardedCluster } from "../../testing/mongodb.ts";
import { createIn, numbered, numbers } from "./testing/documents.ts";
import { MapFollower } from "./testing/follower.ts";
import { list, plan, scanRows } from "./testing/scan.ts";
import { mixedIds } from "./testing/values.ts";

const options = { schema: "n INT", "batch-size": "3" };

describe.each(RELEASES)("MongoDB %s", (release) => {
  let mongo: MongoDeployment;
  beforeAll(async () => {
    mongo = await startShardedCluster(release);
    await mongo.servers[0].command({ enableSharding: "d", primaryShard: "shard0" });
  });
  afterAll(() => mongo.stop());

  /** Moves a chunk, from a key on, to `shard1`. */
  async function moveFrom(namespace: string, key: Document): Promise<void> {
    await mongo.servers[0].command({ split: namespace, middle: key });
    await mongo.servers[0].command({ moveChunk: namespace, find: key, to: "shard1" });
  }

  /** Side 0 is on one shard, side 1 on the other. */
  async function shard(name: string, documents: Document[], settings: Document = {}): Promise<string> {
    const collection = await mongo.client.db("d").createCollection(name, settings);
    const [router] = mongo.servers;
    await router.command({ shardCollection: `d.${name}`, key: { side: 1 }, collation: { locale: "simple" } });
    await moveFrom(`d.${name}`, { side: 1 });
    if (documents.length > 0) await collection.insertMany(documents, { forceServerObjectId: true });
    return mongo.uri(`d.${name}`);
  }

  test.runIf(release === "newest")("140 collections are listed 20 times behind two routers", async () => {
    const names = Array.from({ length: 140 }, (_, n) => `c${n}`).sort();
    await Promise.all(names.map((name) => mongo.client.db("many").createCollection(name)));
    for (let round = 0; round < 20; round++) {
      expect(await list(mongo.uri("many"))).toEqual(names.map((name) => ({ name, kind: "collection" })));
    }
    expect(await list(mongo.uri())).toContainEqual({ name: "many", kind: "database" });
  });

  test("an _id that both shards hold is read twice, wherever a unit resumes", async () => {
    const equals = [[100, new Double(100)], [{ a: 1 }, { a: new Double(1) }], ...mixedIds(2).map((id) => [id, id])];
    const documents = equals.flatMap((pair, i) => pair.map((_id, side) => ({ _id, side, n: 2 * i + side })));
    const scan = await plan(await shard("twice", documents), { options: { ...options, "split-size": "600" } });
    const { rows, attempts } = await scan.resumedRows();
    expect(numbers(rows)).toEqual(numbers(documents));
    expect(scan.units.length).toBeGreaterThan(1);
    expect(attempts).toBeGreaterThan(2 * scan.units.length);
    expect(await mongo.openCursors("d.twice")).toBe(0);
  });

  test("so are _ids that only a collation makes equal, and a view over shards", async () => {
    const documents = Array.from({ length: 40 }, (_, n) => ({ _id: `${"kK"[n % 2]}${n >> 1}`, side: n % 2, n }));
    const collation = { locale: "en", strength: 2 };
    const source = await shard("blind", documents, { collation });
    await mongo.client.db("d").createCollection("view", { viewOn: "blind", pipeline: [], collation });
    for (const name of [source, mongo.uri("d.view")]) {
      const scan = await plan(name, { options: { ...options, "split-size": "500" } });
      expect(scan.spec.resume).toBe("spool");
      expect(numbers((await scan.resumedRows()).rows)).toEqual(numbers(documents));
    }
  });

  test.each([1, "hashed"])("a collection sharded by _id: %s loses no _id", async (order) => {
    const namespace = `d.by${order}`;
    const [router] = mongo.servers;
    await router.command({ shardCollection: namespace, key: { _id: order } });
    // The copies that the move leaves behind must not be read.
    // MongoDB 5.0 has no chunk for a shard key of MaxKey.
    const ids = mixedIds(3).filter((id) => release !== "5.0" || !(id instanceof MaxKey));
    const documents = ids.map((_id, n) => ({ _id, n }));
    await mongo.client
      .db("d")
      .collection(`by${order}`)
      .insertMany(documents as Document[], { forceServerObjectId: true });
    if (order === 1) {
      await router.command({ split: namespace, middle: { _id: "z" } });
      await moveFrom(namespace, { _id: 1 });
    }
    for (const snapshot of ["on", "off"]) {
      const scan = await plan(mongo.uri(namespace), { options: { ...options, snapshot, "split-size": "300" } });
      expect(numbers((await scan.resumedRows()).rows)).toEqual(numbers(documents));
    }
  });

  test("the snapshot has what went through the other router, and nothing later", async () => {
    await shard("fresh", []);
    const writer = new MongoClient(`mongodb://${mongo.servers[1].address}`);
    const write = (n: number) =>
      writer
        .db("d")
        .collection("fresh")
        .insertOne({ n, side: n % 2 });
    for (let n = 0; n < 10; n += 2) {
      await write(n);
      await write(n + 1);
      const scan = await plan(`mongodb://${mongo.servers[0].address}/d.fresh`, { options });
      await writer
        .db("d")
        .collection("fresh")
        .updateMany({}, { $inc: { n: 100 } });
      expect(numbers(await scan.rows())).toEqual([...Array(n + 2).keys()]);
      await writer
        .db("d")
        .collection("fresh")
        .updateMany({}, { $inc: { n: -100 } });
    }
    await writer.close();
  });

  test("an index gives each document of both shards once, in units that resume", async () => {
    const documents = Array.from({ length: 60 }, (_, n) => ({ _id: n >> 1, side: n % 2, n }));
    const source = await shard("indexed", documents);
    await mongo.client.db("d").collection("indexed").createIndex({ n: 1 });
    const scan = await plan(source, { options: { ...options, "split-size": "300" }, where: "n >= 30" });
    expect([scan.spec.usesIndex, scan.units.length > 2]).toEqual([true, true]);
    expect(numbers((await scan.resumedRows()).rows)).toEqual(numbers(documents.slice(30)));
  });

  test("a follower keeps up with moved shard keys, moved chunks and transactions over both shards", async () => {
    const documents = numbered(6).map((document) => ({ ...document, side: document.n % 2 }));
    const follower = new MapFollower(await shard("followed", documents), {
      "mongodb.schema": "_id NUMBER, n NUMBER, side NUMBER",
      "mongodb.batch-size": "2",
    });
    const collection = mongo.client.db("d").collection<{ _id: number; n: number; side: number }>("followed");
    const expectEqual = async () => {
      await follower.step();
      const rows = follower.rows.sort((a, b) => Number(a._id) - Number(b._id));
      expect(rows).toEqual(await collection.find().sort({ _id: 1 }).toArray());
    };
    await expectEqual();
    await collection.updateOne({ _id: 0, side: 0 }, { $set: { side: 1 } });
    await collection.updateOne({ _id: 1, side: 1 }, { $set: { side: 0 } });
    await expectEqual();
    await mongo.client.withSession((session) =>
      session.withTransaction(async () => {
        await collection.updateMany({}, { $inc: { n: 10 } }, { session });
        await collection.deleteOne({ _id: 3, side: 1 }, { session });
      }),
    );
    await expectEqual();
    await mongo.servers[0].command({ moveChunk: "d.followed", find: { side: 0 }, to: "shard1" });
    expect(await follower.step()).toEqual([]);
    await collection.insertOne({ _id: 9, n: 9, side: 1 });
    await expectEqual();
  });

  test("a scan fails by name while the majority of a shard lacks acknowledged writes", async () => {
    const source = await shard("lagging", [
      { n: 0, side: 0 },
      { n: 1, side: 1 },
    ]);
    const impatient = { ...options, "catch-up-timeout-ms": "300" };
    await mongo.backends[1].whileBehind(async () => {
      await mongo.client
        .db("d")
        .collection("lagging")
        .insertOne({ n: 2, side: 0 }, { writeConcern: { w: 1 } });
      await expect(scanRows(source, { options: impatient })).rejects.toThrow("lags behind the primary");
      const fromSecondaries = `${source}?readPreference=secondaryPreferred`;
      await expect(scanRows(fromSecondaries, { options: { ...impatient, snapshot: "off" } })).rejects.toThrow(
        "lags behind the primary",
      );
    });
    expect(numbers(await scanRows(source, { options }))).toEqual([0, 1, 2]);
  });

  test("a collection that is first sharded during the scan fails it for good", async () => {
    const scan = await plan(await createIn(mongo, "unsharded", numbered(5)), { options });
    await mongo.onEach({ shardCollection: "d.unsharded", key: { _id: 1 } });
    await expect(scan.rows()).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
  });

  test.runIf(release !== "5.0")(
    "a database that moves to another shard during the scan fails it for good",
    async () => {
      await mongo.servers[0].command({ enableSharding: "moving", primaryShard: "shard0" });
      await mongo.client.db("moving").collection("c").insertOne({ n: 0 });
      const scan = await plan(mongo.uri("moving.c"), { options });
      await mongo.onEach({ movePrimary: "moving", to: "shard1" });
      await expect(scan.rows()).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
    },
  );

  test("a read without a snapshot resumes when a secondary deletes a moved chunk under it", async () => {
    const documents = numbered(30).map((document) => ({ ...document, side: 0 }));
    const source = `${await shard("orphans", documents)}?readPreference=secondaryPreferred`;
    const scan = await plan(source, { options: { ...options, snapshot: "off" } });
    // An old secondary does not end the read, so its cursor's age has to.
    expect(scan.spec.maxCursorAgeMs).toBe(release === "5.0" ? 600_000 : undefined);
    const batches = scan.read(0);
    const delivered = [(await batches.next()).value];
    await mongo.servers[0].command({ moveChunk: "d.orphans", find: { side: 0 }, to: "shard1", _waitForDelete: true });
    await mongo.client
      .db("d")
      .collection("barrier")
      .insertOne({}, { writeConcern: { w: 2 } });
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + (scan.spec.maxCursorAgeMs ?? 0));
    const failure = await (async () => {
      for await (const batch of batches) delivered.push(batch);
    })().catch((error) => error);
    clock.mockRestore();
    expect(failure).toMatchObject({ code: "SOURCE_UNAVAILABLE" });
    delivered.push(...(await collect(scan.read(0, delivered.at(-1)?.next))));
    expect(numbers(delivered.flatMap((batch) => batch?.rows ?? []))).toEqual(numbers(documents));
  });
});
