import { type Document, Long } from "mongodb";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type MongoDeployment, startSingle } from "../../../testing/mongodb.ts";
import { eventually } from "../../../testing/processes.ts";
import { createIn, numbered, numbers } from "../testing/documents.ts";
import { MapFollower } from "../testing/follower.ts";
import { list, plan, scanRows } from "../testing/scan.ts";
import { mixedIds } from "../testing/values.ts";

const schema = "_id NUMBER, n NUMBER";
const typed = { "mongodb.schema": schema };

let mongo: MongoDeployment;
beforeAll(async () => {
  mongo = await startSingle();
});
afterAll(() => mongo.stop());

const db = () => mongo.client.db("d");
const collection = (name: string) => db().collection<Document & { _id: number | string | object }>(name);
const byId = (rows: Document[]) => rows.toSorted((a, b) => Number(a._id) - Number(b._id));
const stored = async (name: string) => byId(await collection(name).find().toArray());
const present = async (source: string) => (await list(source, { options: { changes: "0", schema } }))[0].name;
const stopped = (words: string) => ({
  code: "SOURCE_CHANGED",
  message: expect.stringMatching(new RegExp(`${words}.*start with a new --state`)),
});

async function following(name: string, documents: Document[], options: Record<string, string> = typed, settings = {}) {
  const follower = new MapFollower(await createIn(mongo, name, documents, settings), options);
  await follower.step();
  return follower;
}

test("an _id of another type stops a follower, with a remedy that keeps the key", async () => {
  const follower = await following("retyped", numbered(2), {});
  await collection("retyped").insertOne({ _id: "text" });
  await expect(follower.step()).rejects.toThrow(/JSON takes any\)\. A follower with that key must then start afresh/);
});

test("an interval gives each changed document once, as it was at the interval's end", async () => {
  const source = await createIn(mongo, "net", numbered(5));
  const net = collection("net");
  const from = await present(source);
  await net.insertMany([5, 6, 7].map((n) => ({ _id: n, n })));
  await net.updateMany({ _id: { $in: [0, 5] } }, { $inc: { n: 10 } });
  await net.replaceOne({ _id: 1 }, { other: true });
  await net.updateOne({ _id: 2 }, { $set: { n: -1 } });
  await net.deleteMany({ _id: { $in: [2, 6] } });
  const to = await present(source);
  await net.deleteOne({ _id: 0 });
  await net.updateMany({}, { $set: { n: 99 } });
  const scan = await plan(source, { options: { schema, changes: `${from},${to}`, "batch-size": "1" } });
  const expected = [
    { rowkind: "+U", _id: 0, n: 10 },
    { rowkind: "+U", _id: 1, n: null },
    { rowkind: "+U", _id: 5, n: 15 },
    { rowkind: "+I", _id: 7, n: 7 },
    { rowkind: "-D", _id: 6, n: null },
    { rowkind: "-D", _id: 2, n: null },
  ];
  // A slow machine stretches the interval over several units, which may each give a key.
  if (scan.units.length === 1) expect(await scan.rows()).toEqual(expected);
  const states = (rows: Document[]) => new Set(rows.map(({ rowkind, _id, n }) => `${rowkind[0]} ${_id} ${n}`));
  expect(states((await scan.resumedRows()).rows)).toEqual(states(expected));
  expect(await scanRows(source, { options: { schema, changes: `${to},${to}` } })).toEqual([]);
  expect(await mongo.openCursors("d.net")).toBe(0);
});

test("a transaction that is longer than a run of events is resumed within itself", async () => {
  const follower = await following("long", numbered(1));
  await mongo.client.withSession((session) =>
    session.withTransaction(async () => {
      await collection("long").insertMany(numbered(10_100).slice(1), { session });
      await collection("long").deleteMany({ _id: { $in: [0, 7, 10_050] } }, { session });
    }),
  );
  const rows = await follower.step();
  expect(byId(follower.rows)).toEqual(await stored("long"));
  expect(rows.filter(({ rowkind }) => rowkind === "+I")).toHaveLength(10_097);
  expect(await follower.step()).toEqual([]);
});

test("with no option, documents are whole and keyed by an _id of any type", async () => {
  const ids = mixedIds(1);
  const follower = await following("mixed", [{ _id: 1234 }, { _id: "first" }], {});
  await collection("mixed").insertMany(
    ids.map((_id, n) => ({ _id, n })),
    { forceServerObjectId: true },
  );
  await follower.step();
  const documents = (rows: Document[]) => rows.map(({ document }) => document).sort();
  expect(Object.keys(follower.rows[0])).toEqual(["_id", "document", "bson"]);
  expect(documents(follower.rows)).toEqual(documents(await scanRows(mongo.uri("d.mixed"))));
  expect(follower.rows).toHaveLength(ids.length + 2);
  await collection("mixed").deleteMany({});
  await follower.step();
  expect(follower.rows).toEqual([]);
});

test.each([
  ["BIGINT", 1, Long.ONE, {}, [{ _id: 1n, n: 2 }]],
  ["JSON", 1, Long.ONE, {}, [{ _id: '{"$numberLong":"1"}', n: 2 }]],
  ["STRING", "a", "A", { collation: { locale: "en", strength: 2 } }, [{ _id: "A", n: 2 }]],
])(
  "a %s key is right when an _id is replaced by one that the server holds equal",
  async (type, old, _id, settings, rows) => {
    const follower = await following(
      type,
      [{ _id: old, n: 1 }],
      { "mongodb.schema": `_id ${type}, n NUMBER` },
      settings,
    );
    await collection(type).deleteMany({});
    await collection(type).insertOne({ _id, n: 2 });
    await follower.step();
    expect(follower.rows).toEqual(rows);
  },
);

test("inferred columns wait for the first documents, and then stay", async () => {
  const follower = await following("inferred", [], { "mongodb.schema-mode": "sample" });
  expect(follower.last).toBeUndefined();
  await collection("inferred").insertOne({ _id: "a", n: 1 });
  await follower.step();
  await collection("inferred").replaceOne({ _id: "a" }, { late: true });
  await follower.step();
  expect(follower.rows).toEqual([{ _id: "a", n: null, _rest: '{"late":true}' }]);
});

test("a property that a validator gains becomes a column", async () => {
  const validator = (...names: string[]) => ({
    $jsonSchema: { properties: Object.fromEntries(names.map((name) => [name, { bsonType: "int" }])) },
  });
  const follower = await following("gains", numbered(1), {}, { validator: validator("_id", "n") });
  await db().command({ collMod: "gains", validator: validator("_id", "late", "n") });
  await collection("gains").updateOne({}, { $set: { late: 7 } });
  await follower.step();
  expect(follower.rows).toEqual([{ _id: 0n, n: 0n, _rest: null, late: 7n }]);
});

test.each([
  ["dropped", (name: string) => collection(name).drop()],
  [
    "renamed",
    (name: string) =>
      collection(name)
        .rename("away")
        .then((away) => away.rename(name)),
  ],
  [
    "replaced",
    (name: string) =>
      collection(name)
        .aggregate([{ $out: name }])
        .toArray(),
  ],
])("a collection that is %s stops the follower with the remedy", async (name, change) => {
  const follower = await following(name, numbered(2));
  await change(name);
  await expect(follower.step()).rejects.toMatchObject(stopped(name));
});

test("a drop behind other changes is not taken for their deletion", async () => {
  const follower = await following("anew", numbered(2));
  await collection("anew").updateMany({}, { $inc: { n: 1 } });
  await collection("anew").drop();
  await createIn(mongo, "anew", numbered(1));
  await expect(follower.step()).rejects.toMatchObject(stopped("dropped"));
  const changes = `${follower.last?.to}`;
  await expect(scanRows(mongo.uri("d.anew"), { options: { schema, changes } })).rejects.toThrow(
    "d.anew was dropped at",
  );
});

test("a collection with another UUID is followed on only when the user accepts that UUID", async () => {
  const follower = await following("resharded", numbered(1));
  const last = { to: `${follower.last?.to}`, toMark: "0".repeat(32) };
  await collection("resharded").updateOne({}, { $set: { n: 1 } });
  const failure = await follower.feed.head(last).catch((error) => error);
  const [, uuid] = /accept-uuid=(\w+)/.exec(failure.message) ?? [];
  const accepting = new MapFollower(mongo.uri("d.resharded"), { ...typed, "accept-uuid": uuid });
  accepting.last = last;
  expect(await accepting.step()).toEqual([{ rowkind: "+U", _id: 0, n: 1 }]);
});

test("what has no changes, and bounds that are wrong, are refused by name", async () => {
  const source = await createIn(mongo, "refused", [{ _id: 1, rowkind: "x" }]);
  const view = await createIn(mongo, "view", [], { viewOn: "refused", pipeline: [] });
  await expect(new MapFollower(view).step()).rejects.toThrow("which is a view");
  await expect(new MapFollower(source, { "mongodb.schema-mode": "sample" }).step()).rejects.toThrow("FROM rowkind");
  expect(() => new MapFollower(source, { "mongodb.schema": "n INT" })).toThrow("needs a column");
  for (const changes of ["2,1", "yesterday", "1,2,3", "99999999999:1"]) {
    await expect(plan(source, { options: { changes } })).rejects.toThrow("FROM,TO");
  }
  await expect(plan(source, { options: { changes: "1:1,4000000000:1" } })).rejects.toThrow("has not reached");
});

test("a copy and an interval that outlast their snapshots still end at the collection", async () => {
  const follower = new MapFollower(await createIn(mongo, "slow", numbered(20)), {
    ...typed,
    "mongodb.batch-size": "2",
  });
  const slow = collection("slow");
  await mongo.onEach({ setParameter: 1, minSnapshotHistoryWindowInSeconds: 0 });
  for (const round of [1, 2]) {
    const scan = await follower.next();
    const options = { schema, snapshot: "on", "cluster-time": `${follower.last?.to}` };
    const isExpired = async () => {
      await slow.updateMany({}, { $inc: { n: 100 } });
      return scanRows(mongo.uri("d.slow"), { options }).then(
        () => false,
        ({ message }) => message.includes("expired"),
      );
    };
    await slow.deleteOne({ _id: 10 + round });
    await slow.insertOne({ _id: 20 + round, n: 0 });
    await eventually("the snapshot expires", isExpired);
    expect(follower.apply((await scan?.resumedRows())?.rows ?? [])).not.toEqual([]);
  }
  await follower.step();
  expect(byId(follower.rows)).toEqual(await stored("slow"));
  expect(numbers(follower.rows)).toHaveLength(20);
});
