// The command line and a real cluster against a replica set with authentication.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Document, ObjectId, UUID } from "mongodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect, type Progress } from "../client/index.ts";
import { MapFollower } from "../connectors/mongodb/testing/follower.ts";
import { list, plan, scanRows } from "../connectors/mongodb/testing/scan.ts";
import { MONGO_ROOT, type MongoDeployment, startReplicaSet } from "../testing/mongodb.ts";
import { eventually, freePort, scratchFolder } from "../testing/processes.ts";
import { rowsOfIpc } from "../testing/rows.ts";
import { type Cluster, startCluster } from "./support/cluster.ts";
import { trawl } from "./support/trawl.ts";

const COUNT = 24_000;
const EVERYWHERE = { writeConcern: { w: 3 } };
const READER = { user: "reader", password: "reader's secret" };
const VIEWER = { user: "viewer", password: "viewer's secret" };
const SCHEMA = "_id INT, version INT, rank INT, text STRING";
const options = { schema: "_id INT" };

let mongo: MongoDeployment;
let nextId = COUNT;
const orders = () =>
  mongo.client.db("shop").collection<{ _id: number; version: number; rank: number; text: string }>("orders");
const ids = (rows: Document[]) => rows.map(({ _id }) => Number(_id)).sort((a, b) => a - b);
const upTo = (count: number) => [...Array(count).keys()];

beforeAll(async () => {
  mongo = await startReplicaSet();
  const [shop, admin] = [mongo.client.db("shop"), mongo.client.db("admin")];
  await orders().insertMany(
    upTo(COUNT).map((_id) => ({ _id, version: 0, rank: (_id * 7919) % COUNT, text: `${_id}`.padEnd(1000, ".") })),
  );
  await orders().createIndex({ rank: 1 });
  await shop.createCollection("small", { validator: { $jsonSchema: { properties: { _id: { bsonType: "int" } } } } });
  await shop.collection<{ _id: number }>("small").insertMany(upTo(50).map((_id) => ({ _id })));
  await shop.createCollection("few", { viewOn: "orders", pipeline: [{ $match: { _id: { $lt: 3 } } }] });
  const privileges = ["few", "small"].map((collection) => ({
    resource: { db: "shop", collection },
    actions: ["find"],
  }));
  await admin.command({ createRole: "viewing", privileges, roles: [] });
  await admin.command({ createUser: VIEWER.user, pwd: VIEWER.password, roles: ["viewing"] });
  await admin.command({
    createUser: READER.user,
    pwd: READER.password,
    roles: [{ role: "read", db: "shop" }],
    ...EVERYWHERE,
  });
});
afterAll(() => mongo.stop());

test("the schema that trawl prints is one that it takes, and the read role is enough for ranges", async () => {
  const source = mongo.uri("shop.orders", "", READER);
  const schema = (await trawl(["schema", source, "-o", "mongodb.schema-mode=sample"])).stdout.toString();
  expect(schema).toBe("_id BIGINT,\nversion BIGINT,\nrank BIGINT,\ntext STRING,\n_rest JSON FROM $REST\n");
  const flags = ["-o", `mongodb.schema=${schema}`, "--columns", "_id"];
  const planned = await trawl(["plan", source, ...flags]);
  expect(planned.stdout.toString().split("\n").length).toBeGreaterThan(3);
  expect(planned.stderr).toMatch(/snapshot at cluster time \d+:\d+/);
  expect(planned.stdout + planned.stderr).not.toMatch(/secret|reader/);
  expect(ids(rowsOfIpc((await trawl(["scan", source, ...flags, "--format", "arrow"])).stdout))).toEqual(upTo(COUNT));
});

test("find on a namespace is enough to list and read it", async () => {
  const source = (namespace: string) => mongo.uri(namespace, "", VIEWER);
  expect((await trawl(["ls", source("shop")])).stdout.toString()).toMatch(/^view +few\ncollection +small\n$/);
  expect(await list(source(""), { options: { databases: "a,b" } })).toMatchObject([{ name: "a" }, { name: "b" }]);
  expect(ids(await scanRows(source("shop.few"), { options: { "schema-mode": "sample" } }))).toEqual([0, 1, 2]);
  const ranged = await plan(source("shop.small"), { options: { ...options, "split-size": "200" } });
  expect([ranged.units.length > 1, ids(await ranged.rows())]).toEqual([true, upTo(50)]);
  expect((await plan(source("shop.small"))).warnings).toEqual([expect.stringContaining("cannot see its validator")]);
  const denied = { code: "ACCESS_DENIED" };
  await expect(plan(source("shop.small"), { options: { "schema-mode": "validator" } })).rejects.toMatchObject(denied);
  await expect(plan(source("shop.orders"))).rejects.toMatchObject(denied);
});

test("each failure has its own message, without the password", async () => {
  const nowhere = `mongodb://reader:secret@127.0.0.1:${await freePort()}/shop.orders?serverSelectionTimeoutMS=300`;
  const cases = [
    [mongo.uri("shop.oders", "", READER), 2, /no collection or view shop.oders. Did you mean "orders"/],
    [mongo.uri("shop.orders", "", { ...READER, password: "wrong secret" }), 1, /Authentication failed/],
    [nowhere, 1, /Cannot reach MongoDB at 127.0.0.1/],
  ] as const;
  for (const [source, status, message] of cases) {
    const result = await trawl(["scan", source]);
    expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toContain("secret");
  }
});

test("data comes from the member that the whole read preference names", async () => {
  const getMores = async () => (await mongo.onEach({ serverStatus: 1 })).map((status) => status.opcounters.getmore);
  const defaults = {
    ...options,
    "batch-size": "5",
    "read-preference": "secondary",
    "read-preference-tags": "use:other",
  };
  const tags = "readPreferenceTags=use:none&readPreferenceTags=use:reports&maxStalenessSeconds=120";
  const scan = await plan(mongo.uri("shop.small", tags), { options: defaults });
  for (let round = 0; round < 5; round++) {
    const before = await getMores();
    const rows = [];
    for await (const batch of scan.read(0)) {
      if (rows.push(...batch.rows) > 5) continue;
      const open = await mongo.onEach({
        aggregate: 1,
        pipeline: [{ $currentOp: { allUsers: true, idleCursors: true } }, { $match: { ns: "shop.small" } }],
        cursor: {},
      });
      expect(open.map((reply) => reply.cursor.firstBatch.length > 0)).toEqual([false, false, true]);
    }
    expect(ids(rows)).toEqual(upTo(50));
    expect((await getMores())[2] - before[2]).toBeGreaterThanOrEqual(9);
  }
  const unmatched = plan(mongo.uri("shop.small", "serverSelectionTimeoutMS=2000"), { options: defaults });
  await expect(unmatched).rejects.toThrow("matches the read preference");
});

test("a limit leaves no cursor open when the process has ended", async () => {
  const flags = [
    "-o",
    `mongodb.schema=${SCHEMA}`,
    "-o",
    "mongodb.batch-size=10",
    "--where",
    "version >= 0",
    "--limit",
    "25",
  ];
  const { stdout } = await trawl(["scan", mongo.uri("shop.orders"), ...flags, "--format", "arrow"]);
  expect(rowsOfIpc(stdout)).toHaveLength(25);
  expect(await mongo.openCursors("shop.orders")).toBe(0);
});

test("a catalog's schema keeps its BSON types, and the profile reaches the command line and the job's record", async () => {
  const catalogs = join(scratchFolder(), "catalogs.json");
  const source = mongo.uri("shop.{}", "authMechanismProperties=SERVICE_NAME:unused", READER);
  writeFileSync(catalogs, JSON.stringify({ shop: { source } }));
  const cluster = await startCluster({ workers: 1, coordinatorFlags: ["--catalogs", catalogs] });
  const remote = (...args: string[]) => trawl([...args, "--coordinator", cluster.address]);
  try {
    const { stdout } = await remote("schema", "catalog:shop/few");
    expect(stdout.toString()).toBe("document JSON FROM $ROOT,\nbson BSON FROM $ROOT\n");
    expect((await remote("scan", mongo.uri("shop.small"))).stderr).toContain("not allowed");
    const { stderr } = await remote(
      "scan",
      "catalog:shop/small",
      "--where",
      "_id < 10",
      "-o",
      "mongodb.pushdown=off",
      "--profile",
    );
    // A document that is one int called _id takes 14 bytes.
    for (const line of ["rows: 10\n", "documents: 50\n", "bson bytes: 700\n", "source ms", "decode ms", "filter ms"]) {
      expect(stderr).toContain(`trawl: ${line}`);
    }
    const id = (await remote("jobs")).stdout.toString().split("\n")[1].split(" ")[0];
    const job = JSON.parse((await remote("jobs", id)).stdout.toString());
    expect(job).toMatchObject({
      version: expect.stringContaining("cluster time"),
      progress: { profile: { documents: 50 } },
    });
  } finally {
    await cluster.stop();
  }
});

describe("as users type it", () => {
  const idOf = (n: number) => `66f00d0000000000000000a${n}`;
  const keyOf = (n: number) => `3b241101-e2bb-4255-8caf-4136c566a96${n}`;
  const nulling = ["-o", "mongodb.schema=_id INT, size INT, _rest JSON FROM $REST", "-o", "mongodb.mismatch=null"];
  const warning = /(\d+) values of column "size" did not fit its type/g;

  let cluster: Cluster;
  beforeAll(async () => {
    const shop = mongo.client.db("shop");
    await shop
      .collection("keyed")
      .insertMany(upTo(4).map((n) => ({ _id: new ObjectId(idOf(n)), key: new UUID(keyOf(n)) })));
    await shop
      .collection<{ _id: number }>("sizes")
      .insertMany(upTo(200).map((_id) => ({ _id, size: _id % 8 === 0 ? "XL" : _id })));
    cluster = await startCluster({ workers: 1 });
  });
  afterAll(() => cluster.stop());

  describe.each(["embedded", "through a cluster"])("%s", (way) => {
    const run = (command: string, collection: string, ...flags: string[]) =>
      trawl([
        command,
        mongo.uri(`shop.${collection}`),
        ...flags,
        ...(way === "embedded" ? [] : ["--coordinator", cluster.address]),
      ]);
    const printed = (stdout: Buffer) =>
      stdout
        .toString()
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    const sampled = ["-o", "mongodb.schema-mode=sample", "--columns", "_id,key", "--format", "jsonl"];

    test.each([
      [`_id = '${idOf(1)}'`, [1]],
      [`_id > '${idOf(1)}'`, [2, 3]],
      [`key = '${keyOf(2)}'`, [2]],
    ])("identifiers are compared and printed as their text: %s", async (where, found) => {
      const { stdout } = await run("scan", "keyed", ...sampled, "--where", where);
      expect(printed(stdout)).toEqual(found.map((n) => ({ _id: idOf(n), key: keyOf(n) })));
    });

    test("whole documents are found by their _id, and loaded twice into a table with that key", async () => {
      const table = `paimon:${scratchFolder()}/shop.db/keyed`;
      await run("load", "keyed", table, "-t", "primary-key=_id");
      const again = await run("load", "keyed", table, "-t", "primary-key=_id", "--where", `_id = '${idOf(1)}'`);
      expect(printed(again.stdout)).toMatchObject([{ rows: 1 }]);
      const { stdout } = await trawl(["scan", table, "--columns", "document", "--format", "jsonl"]);
      expect(
        printed(stdout)
          .map(({ document }) => JSON.parse(document)._id.$oid)
          .sort(),
      ).toEqual(upTo(4).map(idOf));
    });

    test("nulled values are counted in a warning, and stay in _rest", async () => {
      const cut = ["-o", "mongodb.split-size=1kb", "-o", "mongodb.batch-size=7"];
      const { stdout, stderr } = await run("scan", "sizes", ...nulling, ...cut, "--format", "jsonl");
      expect(printed(stdout).sort((a, b) => a._id - b._id)).toEqual(
        upTo(200).map((_id) =>
          _id % 8 === 0 ? { _id, size: null, _rest: '{"size":"XL"}' } : { _id, size: _id, _rest: null },
        ),
      );
      expect([...stderr.matchAll(warning)].map(([, count]) => count)).toEqual(["25"]);
    });

    test("nulled values are counted in a load's receipt", async () => {
      const { stdout } = await run("load", "sizes", join(scratchFolder(), "sizes"), ...nulling);
      expect(JSON.parse(stdout.toString())).toMatchObject({ rows: 200, "nulled.size": 25 });
    });
  });
});

test.each([
  ["along _id", undefined],
  ["by an index", "rank < 6000"],
])("a scan %s during writes, with a worker killed and the primary stepped down, is of its time", async (_, where) => {
  const cluster = await startCluster({ workers: 2 });
  const expected = await orders()
    .find(where ? { rank: { $lt: 6000 } } : {})
    .sort({ _id: 1 })
    .toArray();
  // A slow server keeps units half read while the faults happen.
  const pace = (mode: unknown) =>
    mongo.onEach({
      configureFailPoint: "failCommand",
      mode,
      data: { failCommands: ["getMore"], appName: "trawl", blockConnection: true, blockTimeMS: 300 },
    });
  let writes = 0;
  const write = async () => {
    const _id = (++writes * 7919) % COUNT;
    await orders().updateMany({ _id: { $gte: _id, $lt: _id + 200 } }, { $inc: { version: 1, rank: -1500 } });
    await orders().deleteOne({ _id: COUNT - writes });
    await orders().insertOne({ _id: nextId++, version: 0, rank: 0, text: "late" });
  };
  try {
    await pace("alwaysOn");
    const request = {
      source: mongo.uri("shop.orders", "", READER),
      options: { "mongodb.schema": SCHEMA, "mongodb.batch-size": "100" },
      where,
    };
    const { spec } = await plan(request.source, { options: { schema: SCHEMA }, where });
    expect(spec.usesIndex).toBe(where && true);
    const rows: Document[] = [];
    let retries = 0;
    const onProgress = (progress: Progress) => {
      retries = progress.retries;
    };
    for await (const batch of connect(cluster.address).scan(request, { onProgress })) {
      if (writes === 0) {
        await write();
        await eventually("both workers read", async () => (await mongo.openCursors("shop.orders")) >= 2);
        await cluster.workers[0].stop();
        const { from, to } = await mongo.stepDown();
        expect(to).not.toBe(from);
        await pace("off");
      }
      if (writes < 8) await write();
      for (const row of batch) rows.push(row.toJSON());
    }
    expect(writes).toBeGreaterThan(3);
    expect(retries).toBeGreaterThan(0);
    expect(rows.sort((a, b) => a._id - b._id)).toEqual(expected);
    for (const server of [...cluster.coordinators, ...cluster.workers]) expect(server.output).not.toContain("secret");
  } finally {
    await cluster.stop();
    await pace("off");
  }
});

test("a follower with the read role stays equal to the collection when the primary steps down in an interval", async () => {
  const followed = mongo.client.db("shop").collection<{ _id: number; n: number }>("followed");
  await followed.insertMany(upTo(20).map((_id) => ({ _id, n: 0 })));
  const follower = new MapFollower(mongo.uri("shop.followed", "", READER), {
    "mongodb.schema": "_id NUMBER, n NUMBER",
    "mongodb.batch-size": "3",
  });
  await follower.step();
  await followed.updateMany({}, { $inc: { n: 1 } });
  await followed.deleteOne({ _id: 4 });
  const expected = await followed.find().sort({ _id: 1 }).toArray();
  const interval = await follower.next();
  const { from, to } = await mongo.stepDown();
  expect(to).not.toBe(from);
  await followed.deleteOne({ _id: 5 });
  follower.apply((await interval?.resumedRows())?.rows ?? []);
  expect(follower.rows).toEqual(expected);
  await follower.step();
  expect(follower.rows).toEqual(await followed.find().sort({ _id: 1 }).toArray());
});

test("planning warns of a short snapshot window, an expired snapshot names the remedy, and the remedy works", async () => {
  await mongo.onEach({ setParameter: 1, minSnapshotHistoryWindowInSeconds: 0 });
  const source = mongo.uri("shop.small", "", MONGO_ROOT);
  const [pinned, unpinned] = [
    await plan(source, { options: { snapshot: "on" } }),
    await plan(source, { options: { snapshot: "off" } }),
  ];
  expect(pinned.warnings).toEqual([expect.stringContaining("keeps its snapshot for 0 s")]);
  expect([unpinned.version, unpinned.warnings]).toEqual(["no snapshot (mongodb.snapshot=off)", []]);
  const failure = await eventually("the snapshot expires", async () => {
    await orders().updateOne({ _id: 0 }, { $inc: { version: 1 } });
    return pinned.rows().then(
      () => undefined,
      (error) => error,
    );
  });
  expect(failure).toMatchObject({ code: "SOURCE_CHANGED", message: expect.stringContaining("mongodb.snapshot=off") });
  expect(ids(await unpinned.rows())).toEqual(upTo(50));
});
