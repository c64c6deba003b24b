import { Decimal128, type Document, Double, ObjectId, UUID } from "mongodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { collect } from "../../../shared/runtime/concurrency.ts";
import { type MongoDeployment, startSingle } from "../../../testing/mongodb.ts";
import { eventually } from "../../../testing/processes.ts";
import { readOptions } from "../options.ts";
import { byProbes } from "../schema/draw.ts";
import { describeNamespace } from "../server/catalog.ts";
import { Deployment } from "../server/deployment.ts";
import { Survey } from "../survey.ts";
import { createIn, numbered, numbers } from "../testing/documents.ts";
import { type MongoScanOptions, plan, scanRows } from "../testing/scan.ts";
import { parseUri } from "../uri.ts";

let mongo: MongoDeployment;
beforeAll(async () => {
  mongo = await startSingle();
});
afterAll(() => mongo.stop());

const db = () => mongo.client.db("d");
const collection = (name: string) => db().collection<Document & { _id: number }>(name);
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);

/** The rows of a scan, and how many documents the server examined for it, planning included. */
async function profiled(source: string, how: MongoScanOptions) {
  const examined = async () => (await db().admin().serverStatus()).metrics.queryExecutor.scannedObjects;
  const before = await examined();
  const rows = numbers(await scanRows(source, how));
  return { rows, examined: (await examined()) - before };
}

describe("a filter on indexed fields", () => {
  const COUNT = 3300;
  const schema =
    "n INT, email STRING, at TIMESTAMPTZ(3), price DOUBLE, total DECIMAL(9,2), key UUID, shop INT, rank INT, " +
    "code STRING, tag STRING, state STRING, city STRING FROM address.city";
  const options = { schema };
  const keyOf = (n: number) => `00000000-0000-4000-8000-${`${n}`.padStart(12, "0")}`;
  const time = (n: number) => `'${new Date(n * 1000).toISOString()}'`;
  // The order of the _ids is not that of any index.
  const documents = numbered(COUNT).map(({ n }) => ({
    ...{ _id: (n * 7919) % COUNT, n, email: `u${n}`, at: new Date(n * 1000), price: n === 0 ? Number.NaN : n / 2 },
    ...{ total: Decimal128.fromString(`${n}.50`), key: new UUID(keyOf(n)), shop: n % 3, rank: n, code: `c${n}` },
    ...{ tag: `t${n}`, state: n < 50 ? "open" : "done", address: { city: `city${n}` } },
  }));
  let source: string;
  beforeAll(async () => {
    source = await createIn(mongo, "indexed", documents);
    const keys = [{ email: 1 }, { at: -1 }, { price: 1 }, { total: 1 }, { key: 1 }, { shop: 1, rank: 1 }];
    await collection("indexed").createIndexes([
      ...[...keys, { code: "hashed" }, { "address.city": 1 }].map((key) => ({ key })),
      { key: { tag: 1 }, partialFilterExpression: { state: "open" } },
    ]);
  });

  test.each<[string, number[]]>([
    ["email = 'u7'", [7]],
    ["email LIKE 'u329%'", [329, ...range(3290, 3300)]],
    [`at >= ${time(3297)}`, [3297, 3298, 3299]],
    ["price > 1649", [0, 3299]],
    ["total <= 1.5", [0, 1]],
    [`key IN ('${keyOf(4)}', '${keyOf(5)}')`, [4, 5]],
    ["shop = 1 AND rank BETWEEN 10 AND 15", [10, 13]],
    ["code = 'c9'", [9]],
    ["city = 'city8'", [8]],
    ["tag = 't3' AND state = 'open'", [3]],
    [`email = 'u1' OR at = ${time(2)}`, [1, 2]],
    ["email IN ('u1', 'u2') AND n > 1", [2]],
    ["email IS NULL", []],
  ])("examines little more than it finds: %s", async (where, rows) => {
    const found = await profiled(source, { options, where });
    expect(found.rows).toEqual(rows);
    expect(found.examined).toBeLessThanOrEqual(2 * rows.length + 1);
  });

  test.each([
    ["plain", []],
    ["unwinding", [{ $set: { one: [1] } }, { $unwind: "$one" }]],
  ])("narrows the read of a %s view too", async (name, pipeline) => {
    const view = await createIn(mongo, name, [], { viewOn: "indexed", pipeline });
    const found = await profiled(view, { options, where: "email = 'u7'" });
    expect(found.rows).toEqual([7]);
    expect(found.examined).toBeLessThanOrEqual(3);
    const scan = await plan(view, { options, where: `at >= ${time(3290)} AND n > 3290` });
    expect(numbers((await scan.resumedRows()).rows)).toEqual(range(3291, COUNT));
  });

  test("gives the rows that a partial index lacks", async () => {
    expect(numbers(await scanRows(source, { options, where: "tag = 't99'" }))).toEqual([99]);
  });

  test("is read along _id if it keeps much of the collection, or a limit ends that soon", async () => {
    const usesIndex = async (n: number, limit?: number) =>
      (await plan(source, { options, where: `at >= ${time(n)}`, limit })).spec.usesIndex;
    expect([await usesIndex(2250), await usesIndex(2000), await usesIndex(2250, 1)]).toEqual([
      true,
      undefined,
      undefined,
    ]);
  });

  test.each<[string, number[]]>([
    [`at >= ${time(3000)}`, range(3000, COUNT)],
    ["price >= 1500", [0, ...range(3000, COUNT)]],
    ["shop = 0 AND rank < 900", range(0, 300).map((n) => 3 * n)],
  ])("is cut into even units that resume: %s", async (where, expected) => {
    const scan = await plan(source, { options: { schema, "split-size": "16kb", "batch-size": "25" }, where });
    const sizes = [];
    for (const unit of scan.units.keys())
      sizes.push((await collect(scan.read(unit))).flatMap(({ rows }) => rows).length);
    expect(Math.max(...sizes)).toBeLessThan(100);
    expect(numbers((await scan.resumedRows()).rows)).toEqual(expected);
  });

  test("stays at its snapshot while documents move between its units, and the index is dropped", async () => {
    const moving = await createIn(mongo, "moving", numbered(200));
    await collection("moving").createIndex({ n: 1 });
    const scan = await plan(moving, {
      options: { schema: "n INT", "split-size": "500", "batch-size": "9" },
      where: "n >= 100",
    });
    await collection("moving").updateMany({}, [{ $set: { n: { $subtract: [250, "$n"] } } }]);
    await collection("moving").dropIndexes();
    expect(scan.units.length).toBeGreaterThan(3);
    expect(numbers((await scan.resumedRows()).rows)).toEqual(range(100, 200));
  });

  test("without a snapshot gives a document once, although the index gives it twice", async () => {
    const moved = await createIn(mongo, "moved", numbered(2000).slice(1500));
    await collection("moved").createIndex({ n: 1 });
    const scan = await plan(moved, { options: { schema: "_id INT, n INT", snapshot: "off" }, where: "n >= 0" });
    const yielding = { configureFailPoint: "setYieldAllLocksHang", data: { namespace: "d.moved" } };
    const [{ was }] = await mongo.onEach({ setParameter: 1, internalQueryExecYieldIterations: 100 });
    const [{ count }] = await mongo.onEach({ ...yielding, mode: "alwaysOn" });
    const batches = collect(scan.read(0));
    await mongo.onEach({ waitForFailPoint: yielding.configureFailPoint, timesEntered: count + 1, maxTimeMS: 60_000 });
    await collection("moved").updateOne({ _id: 1500 }, { $set: { n: 9999 } });
    await mongo.onEach({ ...yielding, mode: "off" });
    await mongo.onEach({ setParameter: 1, internalQueryExecYieldIterations: was });
    expect((await batches).flatMap(({ rows }) => rows.map(({ _id }) => Number(_id)))).toEqual(range(1500, 2000));
    expect(scan.counted.documents).toBe(501);
  });

  test("does not hide a value of the wrong type, nor give its row twice", async () => {
    const dirty = await createIn(mongo, "dirty", [
      ...numbered(5),
      { _id: 5, n: 5, a: "x", b: 1 },
      { _id: 6, n: 6, a: 1, b: "x" },
    ]);
    await collection("dirty").createIndexes([{ key: { a: 1, b: 1 } }, { key: { n: 1 } }]);
    const typed = { schema: "n INT, a INT, b INT" };
    await expect(scanRows(dirty, { options: typed, where: "a = 2" })).rejects.toThrow(/"a".*_id 5 /);
    const lenient = { ...typed, mismatch: "null" };
    const second = await plan(dirty, { options: lenient, where: "a = 1 AND b = 2" });
    expect(await second.resumedRows()).toMatchObject({ rows: [], nulled: { a: 1, b: 1 } });
    const either = await plan(dirty, { options: lenient, where: "a = 2 OR n = 5" });
    expect([either.spec.usesIndex, numbers(await either.rows())]).toEqual([true, [5]]);
  });
});

test.each([
  ["INT", (n: number) => n, "7"],
  ["STRING", (n: number) => `k${n}`, "'k7'"],
])("a lookup by an _id of type %s examines one document", async (type, idOf, literal) => {
  const source = await createIn(
    mongo,
    type,
    range(0, 50).map((n) => ({ _id: idOf(n), n })),
  );
  const how = { options: { schema: `_id ${type}, n INT` }, where: `_id = ${literal}` };
  expect(await profiled(source, how)).toEqual({ rows: [7], examined: 1 });
});

test("a mismatch in a view names an _id that is not selected", async () => {
  await createIn(mongo, "misfit", [{ _id: 41, n: "x" }]);
  const view = await createIn(mongo, "misfitView", [], { viewOn: "misfit", pipeline: [] });
  await expect(scanRows(view, { options: { schema: "n INT" } })).rejects.toThrow("_id 41 ");
});

test("a filter finds numbers of every BSON type, and does not hide a fraction that it was meant to keep", async () => {
  const values = [5, new Double(5), Decimal128.fromString("5.0"), 7.5];
  const source = await createIn(
    mongo,
    "numbers",
    values.map((v, n) => ({ v, n })),
  );
  for (const type of ["INT", "DOUBLE", "DECIMAL(5,1)"]) {
    const options = { schema: `n INT, v ${type}`, mismatch: "null" };
    expect(numbers(await scanRows(source, { options, where: "v = 5" }))).toEqual([0, 1, 2]);
    expect(await scanRows(source, { options, where: "v IS NOT NULL" })).toHaveLength(type === "INT" ? 3 : 4);
  }
  for (const where of ["v > 7.2", "v >= 7.2", "v < 7.8 AND v > 6"]) {
    await expect(scanRows(source, { options: { schema: "v INT" }, where })).rejects.toThrow("DOUBLE takes fractions");
  }
});

describe("a sample", () => {
  const sampled = async (source: string, more = {}) =>
    (await plan(source, { options: { "schema-mode": "sample", ...more } })).schema;

  test("of a small collection has all documents, and numbers of several types share a column", async () => {
    const documents = [...numbered(2500), { _id: 2500, n: Decimal128.fromString("0.25"), last: true }];
    expect(await sampled(await createIn(mongo, "small", documents))).toBe(
      "_id BIGINT, n DECIMAL(38,2), last BOOLEAN, _rest JSON FROM $REST",
    );
  });

  test("of a part is the same on every run, and comes from all over the collection", async () => {
    const documents = range(0, 3000).map((_id) => ({ _id, [`block${Math.floor(_id / 100)}`]: 1, [`own${_id}`]: 1 }));
    const source = await createIn(mongo, "part", documents);
    const schema = await sampled(source, { "sample-size": "400" });
    expect([schema.match(/block/g)?.length, schema.match(/own/g)?.length]).toEqual([30, 400]);
    expect(await sampled(source, { "sample-size": "400" })).toBe(schema);
  });

  const hex = (n: number, digits: number) => (n * 977).toString(16).padStart(digits, "0");
  test.each<[string, (n: number) => unknown, number]>([
    ["numbers", (n) => n * 3, 20],
    ["dates", (n) => new Date(n), 20],
    ["objectIds", (n) => new ObjectId(hex(n, 8).padEnd(24, "0")), 20],
    ["uuids", (n) => new UUID(hex(n, 8).padEnd(32, "0")), 20],
    ["strings", (n) => `k${String.fromCharCode(48 + Math.floor(n / 40), 48 + (n % 40))}`, 20],
    ["documents", (n) => ({ n }), 3],
  ])("of a huge collection is drawn from places between its outer _ids (%s)", async (name, idOf, places) => {
    const source = await createIn(
      mongo,
      `probed-${name}`,
      range(0, 2000).map((n) => ({ _id: idOf(n), n })),
    );
    const deployment = new Deployment(parseUri(source));
    const namespace = await describeNamespace(db(), `probed-${name}`);
    const replies = await collect(
      byProbes(new Survey(deployment, namespace, readOptions({}), new AbortController().signal), 200),
    );
    await deployment.close();
    // Each document ends with the int n.
    const drawn = replies.flatMap(({ bson, starts }) =>
      starts.map((start) => bson.int32(start + bson.int32(start) - 5)),
    );
    expect([drawn.length, new Set(drawn.map((n) => Math.floor(n / 100))).size]).toEqual([200, places]);
  });
});

test.each(["d.system.profile", "config.transactions"])("%s is read without a snapshot", async (namespace) => {
  await db().command({ profile: 2 });
  await collection("noted").insertOne({ _id: Math.random() });
  await db().command({ profile: 0 });
  const scan = await plan(mongo.uri(namespace), { options: { "schema-mode": "sample" } });
  expect(scan.version).toBe(`no snapshot (${namespace.replace(/^\w+\./, "")} keeps none)`);
  expect(await scan.rows()).not.toEqual([]);
});

test("a scan that may outlast its snapshot is settled at planning", async () => {
  const source = await createIn(mongo, "outlasting", numbered(20));
  const view = await createIn(mongo, "outlastingView", [], { viewOn: "outlasting", pipeline: [] });
  await mongo.onEach({ setParameter: 1, minSnapshotHistoryWindowInSeconds: 0 });
  const options = { schema: "_id INT, n INT", "batch-size": "2" };
  const strict = await plan(source, { options: { ...options, snapshot: "on" } });
  const [scan, ofView] = [await plan(source, { options }), await plan(view, { options })];
  expect([scan.version, ...scan.warnings].join()).toMatch(/while the server keeps it.*for 0 s.*snapshot=on/);
  expect([ofView.version, ...ofView.warnings].join()).toMatch(/^no snapshot.*reads without one/);
  const batches = scan.read(0);
  const { rows } = (await batches.next()).value;
  const failure = await eventually("the snapshot expires", async () => {
    await collection("outlasting").updateMany({}, { $inc: { n: 100 } });
    return strict.rows().then(
      () => undefined,
      (error) => error,
    );
  });
  expect(failure).toMatchObject({ code: "SOURCE_CHANGED" });
  for await (const batch of batches) rows.push(...batch.rows);
  expect(rows.map(({ _id }) => Number(_id))).toEqual(range(0, 20));
  expect(scan.counted["units past the snapshot"]).toBe(1);
  expect(await ofView.rows()).toHaveLength(20);
});
