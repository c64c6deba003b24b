import type { Document } from "mongodb";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type MongoDeployment, RELEASES, startPair, startSingle } from "../../testing/mongodb.ts";
import { eventually } from "../../testing/processes.ts";
import { createIn, numbered, numbers } from "./testing/documents.ts";
import { MapFollower } from "./testing/follower.ts";
import { plan, scanRows } from "./testing/scan.ts";

const options = { schema: "n INT" };
const impatient = { ...options, "catch-up-timeout-ms": "300" };
const ON_PRIMARY_ONLY = { writeConcern: { w: 1 } };
const lagging = { code: "SOURCE_UNAVAILABLE", message: expect.stringContaining("lags behind the primary") };

describe.each(RELEASES)("MongoDB %s", (release) => {
  let mongo: MongoDeployment;
  beforeAll(async () => {
    mongo = await startPair(release);
  });
  afterAll(() => mongo.stop());

  const db = () => mongo.client.db("d");
  const addLate = (name: string, n: number) => db().collection(name).insertOne({ n }, ON_PRIMARY_ONLY);

  test("a scan fails by name while the majority lacks acknowledged writes, and its remedy works", async () => {
    const source = await createIn(mongo, "stale", numbered(3));
    await mongo.servers[1].whileBehind(async () => {
      await addLate("stale", 3);
      await addLate("new", 0);
      await expect(scanRows(source, { options: impatient })).rejects.toMatchObject(lagging);
      await expect(scanRows(mongo.uri("d.new"), { options: impatient })).rejects.toMatchObject(lagging);
      expect(numbers(await scanRows(source, { options: { ...options, snapshot: "off" } }))).toEqual([0, 1, 2, 3]);
    });
  });

  test("a scan waits for a majority that catches up", async () => {
    const source = await createIn(mongo, "late", numbered(3));
    const { rows } = await mongo.servers[1].whileBehind(async () => {
      await addLate("late", 3);
      const rows = scanRows(source, { options });
      const waiting = { currentOp: 1, "command.find": "late", "command.readConcern.level": "snapshot" };
      const isWaiting = async () => (await mongo.servers[0].command(waiting)).inprog.length > 0;
      await eventually("planning waits", isWaiting, 15_000);
      return { rows };
    });
    expect(numbers(await rows)).toEqual([0, 1, 2, 3]);
  });

  test.each(["auto", "off"])("a secondary that lags gives no old rows with snapshot=%s", async (snapshot) => {
    const source = `${await createIn(mongo, snapshot, numbered(3))}&readPreference=secondary`;
    await mongo.servers[1].whileBehind(async () => {
      await addLate(snapshot, 3);
      await expect(scanRows(source, { options: { ...impatient, snapshot } })).rejects.toMatchObject(lagging);
    });
    expect(numbers(await scanRows(source, { options: { ...options, snapshot } }))).toEqual([0, 1, 2, 3]);
  });

  test("a unit that meets a secondary that lags fails by name, to be tried again", async () => {
    const source = await createIn(mongo, "unit", numbered(3));
    const scan = await mongo.servers[1].whileBehind(async () => {
      await addLate("unit", 3);
      const scan = await plan(source, { options: { ...impatient, snapshot: "off" } });
      // As if planning had met another secondary, which was up to date.
      Object.assign(scan.spec.uri, { parameters: [...scan.spec.uri.parameters, ["readpreference", "secondary"]] });
      await expect(scan.rows()).rejects.toMatchObject(lagging);
      return scan;
    });
    Object.assign(scan.spec, { catchUpTimeoutMs: 30_000 });
    expect(numbers(await scan.rows())).toEqual([0, 1, 2, 3]);
  });

  test("a secondary that the user names alone is read as it stands", async () => {
    await createIn(mongo, "named", numbered(3));
    const [, secondary] = mongo.servers;
    const source = `mongodb://${secondary.address}/d.named?directConnection=true`;
    // A member acknowledges a write once it has stored it, which can be before it has applied it.
    await eventually(
      "the secondary has the rows",
      async () => (await scanRows(source, { options }).catch(() => [])).length === 3,
    );
    await secondary.whileBehind(async () => {
      await addLate("named", 3);
      expect(numbers(await scanRows(source, { options }))).toEqual([0, 1, 2]);
    });
  });

  test("a capped collection and a view of it are read, with a snapshot where the server has one", async () => {
    const capped = await createIn(mongo, "capped", numbered(5), { capped: true, size: 1e5 });
    for (const source of [capped, await createIn(mongo, "ofCapped", [], { viewOn: "capped", pipeline: [] })]) {
      const scan = await plan(source, { options });
      expect(numbers(await scan.rows())).toEqual([0, 1, 2, 3, 4]);
      expect(scan.version).toMatch(release === "5.0" ? /^no snapshot .*capped/ : /^snapshot/);
    }
  });

  test.runIf(release === "5.0")("snapshot=on names the capped collection as the obstacle", async () => {
    const source = await createIn(mongo, "insisted", numbered(1), { capped: true, size: 1e5 });
    await expect(plan(source, { options: { snapshot: "on" } })).rejects.toThrow("capped collection keeps no snapshots");
  });

  test("a follower takes no change that only the primary has", async () => {
    const follower = new MapFollower(await createIn(mongo, "followed", numbered(1)), {
      "mongodb.schema": "_id INT, n INT",
      "mongodb.catch-up-timeout-ms": "300",
    });
    await eventually("the first copy", () => follower.step().catch(() => undefined));
    await mongo.servers[1].whileBehind(async () => {
      await db()
        .collection("followed")
        .updateOne({}, { $set: { n: 1 } }, ON_PRIMARY_ONLY);
      await expect(follower.step()).rejects.toMatchObject(lagging);
    });
    await eventually("the change", () => follower.step().catch(() => undefined));
    expect(numbers(follower.rows)).toEqual([1]);
  });

  test("a follower whose position has left the oplog stops with the remedy", async () => {
    // The server cuts its oplog only after a checkpoint of its own.
    const small = await startSingle(release, ["--oplogSize", "1", "--syncdelay", "1"]);
    onTestFinished(() => small.stop());
    const follower = new MapFollower(await createIn(small, "lost", numbered(1)));
    await follower.step();
    const oldest = () => small.client.db("local").collection("oplog.rs").findOne();
    await eventually("the oplog moves on", async () => {
      await small.client
        .db("d")
        .collection("filler")
        .insertOne({ text: "x".repeat(100_000) });
      return (await oldest())?.ns === "d.filler";
    });
    await expect(follower.step()).rejects.toMatchObject({
      code: "SOURCE_CHANGED",
      message: expect.stringMatching(/oplog no longer holds.*minRetentionHours.*new --state/),
    });
  });

  test("a view of a collection that does not exist has no rows", async () => {
    const source = await createIn(mongo, "ofNothing", [], { viewOn: "nothing", pipeline: [] });
    expect(await scanRows(source, { options })).toEqual([]);
  });

  test("a collection that $out replaces gives the rows of its snapshot, or fails for good", async () => {
    const scan = await plan(await createIn(mongo, "replaced", numbered(5)), { options });
    const pipeline: Document[] = [{ $limit: 2 }, { $out: "replaced" }];
    await db().collection("replaced").aggregate(pipeline).toArray();
    if (release === "5.0") await expect(scan.rows()).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
    else expect(numbers(await scan.rows())).toEqual([0, 1, 2, 3, 4]);
  });
});
