import fc from "fast-check";
import { BSON, Decimal128, type Document, Long, ObjectId, UUID } from "mongodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Field } from "../../shared/columns/types.ts";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { type MongoDeployment, startStandalone } from "../../testing/mongodb.ts";
import { eventually } from "../../testing/processes.ts";
import { rowsOfBatch } from "../../testing/rows.ts";
import { mongodb } from "./index.ts";
import { createIn, numbered, numbers } from "./testing/documents.ts";
import { list, plan, scanRows } from "./testing/scan.ts";
import { anyDocument, bsonOf } from "./testing/values.ts";
import { parseUri } from "./uri.ts";

const NUMBERED = { schema: "n INT" };

let mongo: MongoDeployment;
beforeAll(async () => {
  mongo = await startStandalone();
});
afterAll(() => mongo.stop());

const db = () => mongo.client.db("d");
const create = (name: string, documents: Document[], options?: Document) => createIn(mongo, name, documents, options);

describe("schemas", () => {
  test("auto falls back to whole documents, exact to the byte, and says why", async () => {
    const documents = [{ a: null }, {}, ...fc.sample(anyDocument, { seed: 3, numRuns: 100 })].map((rest, _id) => ({
      _id,
      rest,
    }));
    const scan = await plan(await create("whole", documents));
    expect(scan.warnings).toEqual([expect.stringMatching(/no \$jsonSchema.*mongodb.schema-mode=sample/)]);
    expect(scan.version).toMatch(/^no snapshot .*standalone/);
    expect(await scan.rows()).toEqual(
      documents.map((document) => ({
        document: BSON.EJSON.stringify(document, { relaxed: false }),
        bson: `0x${bsonOf(document).toString("hex")}`,
      })),
    );
    await expect(plan(mongo.uri("d.whole"), { options: { "schema-mode": "validator" } })).rejects.toThrow(
      "no $jsonSchema",
    );
    await expect(plan(mongo.uri("d.whole"), { options: { snapshot: "on" } })).rejects.toThrow("keeps no snapshots");
  });

  test("a validator is pinned by a plan, and read anew by the next", async () => {
    const validator = (bsonType: string) => ({ $jsonSchema: { required: ["a"], properties: { a: { bsonType } } } });
    const source = await create("valid", [{ a: 1 }, {}], { validator: validator("int") });
    const before = await plan(source, { options: { "schema-mode": "validator" } });
    await db().command({ collMod: "valid", validator: validator("string") });
    expect([before.schema, before.warnings]).toEqual(["a INT", []]);
    expect(await before.rows()).toEqual([{ a: 1n }, { a: null }]);
    await expect(scanRows(source)).rejects.toThrow(/"a" of d.valid is read as STRING.*type int/);
  });

  const declaringA = { validator: { $jsonSchema: { properties: { a: { bsonType: "int" } } } } };

  test("auto keeps the fields that a validator does not declare", async () => {
    const documents = [{ _id: "x", a: 1, b: true }, { _id: "y" }];
    expect(await scanRows(await create("undeclared", documents, declaringA))).toEqual([
      { a: 1n, _id: "x", _rest: '{"b":true}' },
      { a: null, _id: "y", _rest: null },
    ]);
  });

  test.each([
    ["none", [], "OBJECTID"],
    ["objectIds", [new ObjectId(), new ObjectId()], "OBJECTID"],
    ["uuids", [new UUID(), new UUID()], "UUID"],
    ["integers", [1, Long.MAX_VALUE], "BIGINT"],
    ["mixed", [new ObjectId(), "a", new ObjectId()], "JSON"],
    ["documents", [{ a: 1 }, { b: 1 }, { c: 1 }], "JSON"],
  ])("an undeclared _id gets the type that suits all of them (%s)", async (name, ids, type) => {
    const documents = ids.map((_id) => ({ _id }));
    const scan = await plan(await create(name, documents, declaringA));
    expect(scan.schema).toBe(`a INT, _id ${type}, _rest JSON FROM $REST`);
  });

  test("a sampled schema can be given back, and keeps a field that the sample missed", async () => {
    const common = (_id: number) => ({
      _id,
      price: Decimal128.fromString(_id % 2 === 0 ? "1.5" : "20.25"),
      score: _id / 2,
      any: _id % 2 === 0 ? "x" : 1,
      "a.b": { tags: [new UUID("00".repeat(16))] },
    });
    const source = await create("sampled", [0, 1].map(common));
    const { schema } = await plan(source, { options: { "schema-mode": "sample" } });
    expect(schema).toBe(
      "_id BIGINT, price DECIMAL(38,2), score NUMBER, any JSON, `a.b` STRUCT<tags ARRAY<UUID>>, _rest JSON FROM $REST",
    );
    await db()
      .collection<Document>("sampled")
      .insertOne({ ...common(2), rare: true } as Document);
    const rows = await scanRows(source, { options: { schema }, columns: ["price", "_rest"] });
    expect(rows).toEqual([
      { price: 150n, _rest: null },
      { price: 2025n, _rest: null },
      { price: 150n, _rest: '{"rare":true}' },
    ]);
  });
});

describe("mismatch=null", () => {
  const options = { schema: "n INT, a INT, b STRING, _rest JSON FROM $REST", mismatch: "null", "batch-size": "3" };
  const documents = numbered(20).map(({ n }) => ({ _id: n, n, a: n % 4 === 0 ? `a${n}` : n, b: n % 10 === 0 || "b" }));

  test.each(["key", "replay", "spool"])("counts each value once when a unit resumes by %s", async (resume) => {
    const collection = await create(`nulled-${resume}`, documents);
    const view = await create(`nulled-${resume}-view`, [], { viewOn: `nulled-${resume}`, pipeline: [] });
    const scan = await (resume === "key"
      ? plan(collection, { options })
      : plan(view, { options: { ...options, resume } }));
    const { rows, nulled } = await scan.resumedRows();
    expect([scan.spec.resume, numbers(rows), nulled]).toEqual([resume, numbers(documents), { a: 5, b: 2 }]);
  });

  test("counts the values that a pushed filter tests", async () => {
    const scan = await plan(await create("tested", documents), { options, where: "a = 5", columns: ["n"] });
    expect(await scan.resumedRows()).toMatchObject({ rows: [{ n: 5n }], nulled: { a: 5 } });
  });

  test("keeps in _rest the value of a column that is not selected", async () => {
    const scan = await plan(await create("unselected", documents), { options, where: "n = 4", columns: ["_rest"] });
    const { rows, nulled } = await scan.resumedRows();
    expect([rows, nulled]).toEqual([[{ n: 4n, _rest: '{"_id":{"$numberInt":"4"},"a":"a4"}' }], {}]);
  });
});

describe("filters that would mislead", () => {
  const id = "0123456789abcdef01234567";
  const uuid = "6f1c2a90-7b3e-4d55-9c11-0a2b3c4d5e6f";
  const options = { schema: "_id JSON, n INT, s STRING, r STRUCT<u JSON>, d DECIMAL128" };
  let source: string;
  beforeAll(async () => {
    source = await create("misleading", [
      { _id: new ObjectId(id), n: 0, r: { u: new UUID(uuid) } },
      { _id: "it's", n: 1, r: { u: true } },
      {
        _id: 7,
        n: 2,
        r: {
          u: new Map([
            ["b", "x"],
            ["1", "y"],
          ]),
        },
      },
    ]);
  });
  const matching = async (where: string) => numbers(await scanRows(source, { options, where }));

  test.each([
    ["_id", `'${id}'`, 0],
    ["_id", `'{"$oid": "${id}"}'`, 0],
    ["r.u", `'${uuid}'`, 0],
    ["_id", "'it''s'", 1],
    ["_id", "'7'", 2],
  ])("JSON column %s refuses %s, and names the text that finds the row", async (column, literal, n) => {
    const failure = await matching(`n >= 0 AND ${column} = ${literal}`).catch((error) => error);
    expect(failure).toMatchObject({ code: "INVALID_PREDICATE" });
    const [, advised] = /Write the value as ('.*')\. Or/.exec(failure.message) ?? [];
    expect(await matching(`${column} = ${advised}`)).toEqual([n]);
  });

  test.each([
    `_id > '${id}'`,
    `_id NOT IN ('true', '${id}')`,
    "_id LIKE '0123%'",
    "_id LIKE '%s'",
    "_id = s",
    "d = '1.5'",
  ])("%s is refused", (where) => expect(matching(where)).rejects.toMatchObject({ code: "INVALID_PREDICATE" }));

  test.each([
    ["_id LIKE '%0123%'", 0],
    [`_id LIKE '"it%'`, 1],
    ["r.u LIKE 't%'", 1],
    [`r.u = '{"b":"x","1":"y"}'`, 2],
  ])("%s tests the JSON text", async (where, n) => expect(await matching(where)).toEqual([n]));

  test("a filter on a field of whole documents says how to get columns", async () => {
    await expect(plan(source, { where: "n = 1" })).rejects.toThrow(/"n".*mongodb.schema-mode=sample/);
  });

  test("asking for a field of whole documents says how to get columns", async () => {
    await expect(plan(source, { columns: ["DOCUMENT", "n"] })).rejects.toThrow(/"n".*mongodb.schema-mode=sample/);
  });
});

describe("no cursor stays open", () => {
  const options = { ...NUMBERED, "batch-size": "2" };

  test("after an error", async () => {
    const source = await create("left", [...numbered(10), { _id: 10, n: "x" }, ...numbered(30).slice(11)]);
    await expect(scanRows(source, { options })).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
    expect(await mongo.openCursors("d.left")).toBe(0);
  });

  test("when a query is cancelled or times out before its first reply", async () => {
    await create("seed", numbered(1));
    const spread = (name: string) => [{ $set: { [name]: { $range: [0, 20_000] } } }, { $unwind: `$${name}` }];
    const pipeline = [...spread("a"), ...spread("b"), { $group: { _id: null, n: { $max: "$b" } } }];
    const source = await create("slow", [], { viewOn: "seed", pipeline });
    const controller = new AbortController();
    const rows = (await plan(source, { options, signal: controller.signal })).rows();
    await eventually("the query runs", () => mongo.openCursors("d.slow"));
    controller.abort();
    await expect(rows).rejects.toMatchObject({ code: "CANCELLED" });
    expect(await mongo.openCursors("d.slow")).toBe(0);
    const planning = new AbortController();
    const sampled = plan(source, { options: { "schema-mode": "sample" }, signal: planning.signal });
    await eventually("the sample runs", () => mongo.openCursors("d.slow"));
    planning.abort();
    await expect(sampled).rejects.toMatchObject({ code: "CANCELLED" });
    expect(await mongo.openCursors("d.slow")).toBe(0);
    await expect(scanRows(source, { options: { ...options, "query-timeout-ms": "50" } })).rejects.toThrow(
      "query-timeout-ms",
    );
    await expect(scanRows(source, { options: { ...options, "read-timeout-ms": "1000" } })).rejects.toThrow(
      "read-timeout-ms",
    );
    await eventually("the query ends", async () => (await mongo.openCursors("d.slow")) === 0, 5000);
  });
});

test("a stored spec whose identifiers have metadata and no annotation is still read", async () => {
  const [id, key] = ["ab".repeat(12), "cd".repeat(16)];
  const source = await create("stored", [{ _id: new ObjectId(id), key: new UUID(key) }]);
  const fields: Field[] = [
    { name: "_id", type: { kind: "fixedBinary", width: 12 }, nullable: true, metadata: { "bson.type": "OBJECTID" } },
    { name: "key", type: { kind: "fixedBinary", width: 16 }, nullable: true, metadata: { "bson.type": "UUID" } },
  ];
  const uri = { ...parseUri(source), database: "d", collection: "stored" };
  const spec = { v: 1, uri, schema: fields, mismatch: "error", resume: "key", isSharded: false } as const;
  const selection = { fields, predicate: ALWAYS };
  const task = { spec, unit: { v: 1, namespace: "d.stored" } as const, selection, cursor: new Uint8Array(0) };
  const rows = [];
  for await (const { batch } of mongodb.read(task, { options: {}, signal: new AbortController().signal })) {
    rows.push(...rowsOfBatch(fields, batch));
  }
  expect(rows).toEqual([{ _id: `0x${id}`, key: `0x${key}` }]);
});

test("planning and listing leave no connection open", async () => {
  const source = `${await create("tidy", numbered(3))}?appName=tidy&timeoutMS=60000`;
  const open = async () => {
    const pipeline = [{ $currentOp: { idleConnections: true } }, { $match: { appName: "tidy" } }];
    return (await mongo.client.db("admin").aggregate(pipeline).toArray()).length;
  };
  const scan = await plan(source, { options: { "schema-mode": "sample", "batch-size": "1" } });
  await list(source);
  await expect(plan(source.replace("d.tidy", "d.absent"))).rejects.toMatchObject({ code: "NOT_FOUND" });
  await eventually("they are closed", async () => (await open()) === 0, 20_000);
  expect(await scan.rows()).toHaveLength(3);
  expect(await open()).toBeGreaterThan(0); // A reader's are kept for its next unit.
});

test("a server's error gives its code and not the value that it quotes", async () => {
  await create("secrets", [{ n: "hunter2" }]);
  const source = await create("failing", [], { viewOn: "secrets", pipeline: [{ $set: { n: { $toInt: "$n" } } }] });
  await expect(scanRows(source)).rejects.toThrow(/^(?!.*hunter2).*d.failing \(code 241, ConversionFailure\)/);
});
