// ORDER BY with LIMIT skips rows that cannot come first. The expected rows are sorted here, in JavaScript.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Double } from "mongodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSingle, startStandalone } from "../../testing/mongodb.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { trawl } from "../support/trawl.ts";

const scatter = (id, prime, range) => (id * prime) % range;
const rowsOf = (count) =>
  Array.from({ length: count }, (_, id) => ({
    id,
    price: id % 11 === 0 ? null : id % 20_011 === 5 ? Number.NaN : scatter(id, 7919, 30_011) / 4 - 1000,
    rank: scatter(id, 104_729, 500),
    name: `é${scatter(id, 613, 99_991)}`,
    rare: id % 25_000 === 1 ? id : null,
  }));

function firstIds(rows, key, direction, limit, areNullsFirst = false) {
  const placeOf = (value) => (value === null ? (areNullsFirst ? -9 : 9) : Number.isNaN(value) ? direction : 0);
  const compare = (a, b) => placeOf(a) - placeOf(b) || (a < b ? -direction : a > b ? direction : 0);
  return rows
    .toSorted((a, b) => compare(a[key], b[key]) || a.id - b.id)
    .slice(0, limit)
    .map(({ id }) => id);
}

async function ask(sql, source, ...flags) {
  const args = ["sql", sql, "--table", `t=${source}`, "--format", "jsonl", "--profile", ...flags];
  const { status, stdout, stderr } = await trawl(args);
  const lines = stdout.toString().split("\n").slice(0, -1);
  const figure = (name) => Number(new RegExp(`trawl: ${name}: (\\d+)`).exec(stderr)?.[1]);
  return { status, stderr, ids: lines.map((line) => Number(JSON.parse(line).id)), figure };
}

describe("of a file", () => {
  const rows = rowsOf(400_000);
  const file = join(scratchFolder(), "rows.csv");
  writeFileSync(file, ["id,price,rank,name,rare", ...rows.map((row) => Object.values(row).join())].join("\n"));
  const schema = "schema=id BIGINT, price DOUBLE, rank DECIMAL(9,2), name STRING, rare INT";
  const askFile = (sql) => ask(sql, file, "-o", schema, "-o", "source.split.target-size=1gb");

  test.each([
    ["price DESC, id LIMIT 40", firstIds(rows, "price", -1, 40)],
    ["price NULLS FIRST, id LIMIT 5", firstIds(rows, "price", 1, 5, true)],
    ["rank DESC, id LIMIT 20 OFFSET 790", firstIds(rows, "rank", -1, 810).slice(790)],
    ["name, id LIMIT 9", firstIds(rows, "name", 1, 9)],
    ["rare DESC, id LIMIT 20", firstIds(rows, "rare", -1, 20)],
  ])("ORDER BY %s", async (order, ids) => {
    expect((await askFile(`SELECT id FROM t ORDER BY ${order}`)).ids).toEqual(ids);
  });

  test("only rows that pass every condition set the bound", async () => {
    const passing = rows.filter(({ id, rank }) => id % 1000 === 999 && rank > 3);
    const { ids } = await askFile("SELECT id FROM t WHERE id % 1000 = 999 AND rank > 3 ORDER BY price, id LIMIT 7");
    expect(ids).toEqual(firstIds(passing, "price", 1, 7));
  });

  test("rows that the first window has beaten give no later window a row", async () => {
    const { ids, figure } = await askFile("SELECT id, name FROM t ORDER BY id LIMIT 3");
    expect([ids, figure("rows into the final step")]).toEqual([[0, 1, 2], 3]);
  });
});

describe.each([
  ["a standalone MongoDB", startStandalone, Number.NaN],
  ["a replica set", startSingle, expect.any(Number)],
])("of %s", (_, start, foundByIndex) => {
  const rows = rowsOf(60_000);
  const schema = "mongodb.schema=id INT, price DOUBLE, rank INT, name STRING, rare INT";
  let mongo;
  const orders = () => mongo.client.db("d").collection("orders");
  const askMongo = (sql, threads = 2) => ask(sql, mongo.uri("d.orders"), "-o", schema, "--threads", `${threads}`);
  beforeAll(async () => {
    mongo = await start();
    await orders().insertMany(
      rows.map((row) => ({ ...row, price: row.price === null ? null : new Double(row.price) })),
    );
  });
  afterAll(() => mongo.stop());

  test.each([
    ["price", -1, 2],
    ["price", 1, 4],
    ["name", -1, 2],
  ])("the server keeps back most documents: by %s %d on %d threads", async (key, direction, threads) => {
    const order = `${key} ${direction < 0 ? "DESC" : "ASC"}`;
    const { ids, figure } = await askMongo(`SELECT id FROM t WHERE rank > 99 ORDER BY ${order}, id LIMIT 10`, threads);
    const passing = rows.filter(({ rank }) => rank > 99);
    expect(ids).toEqual(firstIds(passing, key, direction, 10));
    expect(figure("documents")).toBeLessThan(rows.length / 4);
  });

  test("a sample with too few values sets no bound", async () => {
    expect((await askMongo("SELECT id FROM t ORDER BY rare, id LIMIT 6")).ids).toEqual(firstIds(rows, "rare", 1, 6));
  });

  test("a condition that the scan cannot apply leaves the sample out", async () => {
    const { ids } = await askMongo("SELECT id FROM t WHERE id % 5000 = 3 ORDER BY price, id LIMIT 10");
    const passing = rows.filter(({ id }) => id % 5000 === 3);
    expect(ids).toEqual(firstIds(passing, "price", 1, 10));
  });

  test("an index on the key is used only with a snapshot", async () => {
    await orders().createIndex({ rank: 1 });
    const { ids, figure } = await askMongo("SELECT id FROM t ORDER BY rank DESC, id LIMIT 10");
    expect([ids, figure("documents found by index")]).toEqual([firstIds(rows, "rank", -1, 10), foundByIndex]);
  });

  test.runIf(start === startSingle)("a scan of the past takes no bound from the present", async () => {
    const { operationTime } = await mongo.client.db("d").command({ ping: 1 });
    await orders().updateMany({}, { $inc: { id: 100_000 } });
    const past = `mongodb.cluster-time=${operationTime.t}:${operationTime.i}`;
    const { ids } = await ask("FROM t ORDER BY id DESC LIMIT 3", mongo.uri("d.orders"), "-o", schema, "-o", past);
    expect(ids).toEqual([59_999, 59_998, 59_997]);
  });

  test("a key of another type still fails the query", async () => {
    await orders().insertOne({ id: -1, price: "99999" });
    const { status, stderr } = await askMongo("SELECT id FROM t ORDER BY price DESC LIMIT 10");
    expect([status, stderr]).toEqual([1, expect.stringContaining("price")]);
  });
});
