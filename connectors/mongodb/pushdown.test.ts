import fc from "fast-check";
import { Binary, BSON, Decimal128, type Document, Double, Long, ObjectId, UUID } from "mongodb";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { collect } from "../../shared/runtime/concurrency.ts";
import { type MongoDeployment, RELEASES, startStandalone } from "../../testing/mongodb.ts";
import { unordered } from "../../testing/rows.ts";
import { createIn, numbered, numbers } from "./testing/documents.ts";
import { type MongoScanOptions, openForFilters, plan, scanRows } from "./testing/scan.ts";

const CASE_BLIND = { collation: { locale: "en", strength: 2 } };
const NUMBERED = { schema: "n INT" };

describe.each(RELEASES)("MongoDB %s", (release) => {
  let mongo: MongoDeployment;
  beforeAll(async () => {
    mongo = await startStandalone(undefined, release);
  });
  afterAll(() => mongo.stop());

  const db = () => mongo.client.db("d");
  const create = (name: string, documents: Document[], options?: Document) => createIn(mongo, name, documents, options);

  const schema =
    "n INT, i INT, f DOUBLE, x NUMBER, s STRING, m DECIMAL(9,2), t TIMESTAMPTZ(6), b BOOLEAN, o OBJECTID, u UUID, r STRUCT<i INT, s STRING>, p INT FROM r.i";
  const strings = ["", "a", "A", "ab", "b", "B", "é", "a\n", "a%"];
  const id = (digit: number) => `${digit}`.repeat(24);
  const uuid = (digit: number) => [8, 4, 4, 4, 12].map((length) => `${digit}`.repeat(length)).join("-");
  const values = {
    i: [-1, 0, 5, Long.fromInt(7)],
    f: [Number.NaN, -Infinity, -0, 0.1, 5, Infinity].map((value) => new Double(value)),
    x: [Number.NaN, 0.1, 5, Long.fromInt(7)],
    s: strings,
    m: ["0.1", "5", "5.00", "-7.25"].map(Decimal128.fromString),
    t: [new Date(-1), new Date(0), new Date(1)],
    b: [true, false],
    o: [1, 9].map((digit) => new ObjectId(id(digit))),
    u: [1, 9].map((digit) => new UUID(uuid(digit))),
    r: [{}, { i: 5, s: "a" }, { i: null }, { i: 0, s: "B" }],
  };
  const misfits = [
    [5],
    [null],
    [1, 9],
    "5",
    5.5,
    new BSON.BSONSymbol("a"),
    { i: 5, s: 5 },
    [{ i: 5 }],
    Decimal128.fromString("0.001"),
  ];
  const documents = (odd: unknown[]) => {
    const model = Object.entries(values).map(([name, fitting]) => [
      name,
      fc.constantFrom<unknown>(...fitting, ...fitting, null, ...odd),
    ]);
    const sample = fc.sample(fc.record(Object.fromEntries(model), { requiredKeys: [] }), { seed: 2, numRuns: 150 });
    return sample.map((document, n) => ({ ...document, n, at: new Date(n) }));
  };
  const numeric = ["-1", "0", "0.1", "5", "7"];
  const quoted = strings.map((text) => `'${text}'`);
  const instants = ["00", "00.0005", "00.001"].map((seconds) => `TIMESTAMP '1970-01-01 00:00:${seconds}'`);
  const literals = {
    i: numeric,
    f: numeric,
    x: numeric,
    m: numeric,
    "r.i": numeric,
    p: numeric,
    s: quoted,
    "r.s": quoted,
    t: instants,
    b: ["TRUE", "FALSE"],
    u: [1, 5].map((digit) => `'${uuid(digit)}'`),
    o: [1, 5].map((digit) => `'${id(digit)}'`),
  };
  const leaf = fc.constantFrom(...Object.entries(literals)).chain(([column, choices]) => {
    const literal = fc.constantFrom(...choices);
    const likes = column.endsWith("s") ? ["LIKE 'a%'", "LIKE 'a_'", "LIKE 'é%'", "LIKE 'a!%' ESCAPE '!'"] : [];
    return fc
      .oneof(
        fc.tuple(fc.constantFrom("=", "<>", "<", "<=", ">", ">="), literal).map((parts) => parts.join(" ")),
        fc.tuple(literal, literal).map((pair) => `IN (${pair})`),
        fc.constantFrom("IS NULL", ...likes),
      )
      .map((rest) => `${column} ${rest}`);
  });
  const { predicate } = fc.letrec<{ predicate: string }>((tie) => ({
    predicate: fc.oneof(
      { maxDepth: 2 },
      leaf,
      tie("predicate").map((inner) => `NOT (${inner})`),
      fc.tuple(tie("predicate"), fc.constantFrom("AND", "OR"), tie("predicate")).map((parts) => `(${parts.join(" ")})`),
    ),
  }));

  test.each([
    ["clean", "error", {}],
    ["dirty", "null", {}],
    ["blind", "null", CASE_BLIND],
    ["indexed", "null", {}],
    ["timed", "null", { timeseries: { timeField: "at" } }],
  ])("seeded predicates give the same rows on and off (%s)", async (name, mismatch, settings) => {
    const source = await create(name, documents(mismatch === "null" ? misfits : []), settings);
    const indexed = name === "indexed" ? ["i", "f", "x", "s", "m", "t", "b", "o", "u", "r.i", "r.s"] : [];
    for (const path of indexed)
      await db()
        .collection(name)
        .createIndex({ [path]: 1 });
    const sent = { on: 0, off: 0 };
    const open = (pushdown: string) =>
      openForFilters(source, { options: { schema, mismatch, pushdown }, columns: ["n"] });
    const tables = { on: await open("on"), off: await open("off") };
    onTestFinished(async () => void (await Promise.all([tables.on.close(), tables.off.close()])));
    for (const where of fc.sample(predicate, { seed: name.charCodeAt(0), numRuns: 60 })) {
      const results = (["on", "off"] as const).map(async (pushdown) => {
        const scan = await tables[pushdown].plan(where);
        const batches = (await Promise.all(scan.units.map((_, unit) => collect(scan.read(unit))))).flat();
        for (const batch of batches) sent[pushdown] += batch.sent;
        return unordered(batches.flatMap((batch) => batch.rows));
      });
      expect(await results[0], where).toEqual(await results[1]);
    }
    // Values of the wrong type are sent too, to be counted.
    expect(sent.on).toBeLessThan(sent.off * (mismatch === "null" ? 0.95 : 0.8));
  });

  test("a filter does not hide a tested field of the wrong type", async () => {
    const source = await create("hidden", [
      { i: 1, r: {} },
      { i: "5", r: 5 },
    ]);
    for (const where of ["i = 5", "p = 5"]) {
      await expect(scanRows(source, { options: { schema }, columns: ["n"], where })).rejects.toMatchObject({
        code: "SCHEMA_MISMATCH",
      });
    }
  });

  test("a filter does not hide a UUID of the legacy subtype", async () => {
    const source = await create("legacy", [{ u: new Binary(new UUID(uuid(1)).buffer, 3) }]);
    await expect(scanRows(source, { options: { schema }, where: `u = '${uuid(1)}'` })).rejects.toThrow("subtype 3");
  });

  const YEARS = [1900, 1969, 1971, 2020, 2040, 2200];
  const series = (name: string, years: number[]) =>
    create(
      name,
      years.map((n) => ({ n, at: new Date(`${n}-06-01`) })),
      { timeseries: { timeField: "at" } },
    );

  test.each([
    ["error", YEARS],
    ["null", YEARS],
    ["error", [1971, 2020]],
  ])("a time series is filtered by times before 1970 and after 2038 (mismatch=%s, %j)", async (mismatch, years) => {
    const source = await series(`${mismatch}${years.length}`, years);
    const options = { schema: "n INT, at TIMESTAMPTZ(3)", mismatch };
    const table = await openForFilters(source, { options });
    onTestFinished(table.close);
    const matching = async (where: string) => numbers(await (await table.plan(where)).rows());
    for (const year of YEARS) {
      expect(await matching(`at < '${year}-06-01'`)).toEqual(years.filter((other) => other < year));
      expect(await matching(`at >= '${year}-06-01'`)).toEqual(years.filter((other) => other >= year));
      expect(await matching(`at = '${year}-06-01'`)).toEqual(years.filter((other) => other === year));
    }
  });

  test.runIf(release === "newest")("a filter on the time skips buckets of a time series", async () => {
    const how = { options: { schema: "n INT, at TIMESTAMPTZ(3)" }, where: "at > '2029-01-01'" };
    const scan = await plan(
      await series(
        "skipped",
        Array.from({ length: 30 }, (_, n) => 2000 + n),
      ),
      how,
    );
    await db().command({ profile: 2 });
    expect(numbers(await scan.rows())).toEqual([2029]);
    await db().command({ profile: 0 });
    const read = await db().collection("system.profile").findOne({ "command.find": "skipped" });
    expect(read?.docsExamined).toBeLessThan(3);
  });

  describe("identifiers", () => {
    const hex = (n: number, length: number) => (n * 0x1f3).toString(16).padStart(length, "0");
    const kinds = {
      OBJECTID: { textOf: (n: number) => `c0ffee${hex(n, 18)}`, fromText: (text: string) => new ObjectId(text) },
      UUID: {
        textOf: (n: number) => `c0ffee00-0000-4000-8000-${hex(n, 12)}`,
        fromText: (text: string) => new UUID(text),
      },
    };
    const validator = { $jsonSchema: { properties: { n: { bsonType: "int" } } } };

    /** The rows of a scan, and how many documents the server examined and sent for its units. */
    async function profiled(source: string, how: MongoScanOptions) {
      const scan = await plan(source, how);
      await db()
        .collection("system.profile")
        .drop()
        .catch(() => {});
      await db().command({ profile: 2 });
      const rows = numbers(await scan.rows());
      await db().command({ profile: 0 });
      const reads = await db()
        .collection("system.profile")
        .find({ "command.hint": { _id: 1 } })
        .toArray();
      const sum = (figure: string) => reads.reduce((all, read) => all + read[figure], 0);
      return { rows, examined: sum("docsExamined"), sent: sum("nreturned"), units: scan.units.length };
    }

    describe.each(Object.entries(kinds))("%s", (type, { textOf, fromText }) => {
      const documents = numbered(300).map(({ n }) => ({ _id: fromText(textOf(n)), n, r: { id: fromText(textOf(n)) } }));
      const filters = (column: string): [string, number[]][] => [
        [`${column} = '${textOf(150).toUpperCase()}'`, [150]],
        [`${column} IN ('${textOf(3)}', '${textOf(290)}')`, [3, 290]],
        [`${column} > '${textOf(297)}'`, [298, 299]],
        [`${column} BETWEEN '${textOf(100)}' AND '${textOf(102)}' AND n >= 0`, [100, 101, 102]],
      ];
      let source: string;
      beforeAll(async () => {
        source = await create(type, documents, { validator });
      });

      test.each([{}, { "schema-mode": "sample" }, { schema: `_id ${type}, n INT`, mismatch: "null" }])(
        "a filter on _id uses the index with %j",
        async (options) => {
          for (const [where, rows] of filters("_id")) {
            const found = await profiled(source, { options: { ...options, "split-size": "8kb" }, where });
            expect(found, where).toMatchObject({ rows, examined: rows.length });
          }
        },
      );

      test("a filter on a nested field reaches the server", async () => {
        const mapped = { schema: `n INT, id ${type} FROM r.id` };
        for (const [column, options] of [
          ["r.id", { "schema-mode": "sample" }],
          ["id", mapped],
        ] as const) {
          for (const [where, rows] of filters(column)) {
            expect(await profiled(source, { options, where }), where).toMatchObject({ rows, sent: rows.length });
          }
        }
      });

      test("a lookup by _id is one unit, however large the collection", async () => {
        const units = async (where: string) => (await plan(source, { options: { "split-size": "1kb" }, where })).units;
        expect(await units(filters("_id")[1][0])).toHaveLength(1);
        expect((await units(filters("_id")[2][0])).length).toBeGreaterThan(1);
      });

      test.runIf(release !== "5.0")("a filter on _id narrows the scan of a clustered collection", async () => {
        const settings = { validator, clusteredIndex: { key: { _id: 1 }, unique: true } };
        const [[where, rows]] = filters("_id");
        const found = await profiled(await create(`clustered${type}`, documents, settings), { where });
        // The server stops at the first document past the bound.
        expect(found).toMatchObject({ rows, examined: 2 });
      });
    });

    test("a filter on _id does not hide one of another type", async () => {
      const source = await create("oddId", [{ _id: new ObjectId(id(1)) }, { _id: id(5) }]);
      for (const schema of ["_id OBJECTID", "_id FIXED_BINARY(12)"]) {
        await expect(scanRows(source, { options: { schema }, where: `_id = '${id(5)}'` })).rejects.toMatchObject({
          code: "SCHEMA_MISMATCH",
        });
      }
    });
  });

  test("the server sends only the fields that are read", async () => {
    const source = await create("wide", [{ n: 1, large: "x".repeat(100_000) }]);
    await db().command({ profile: 2 });
    expect(await scanRows(source, { options: NUMBERED })).toEqual([{ n: 1n }]);
    await db().command({ profile: 0 });
    const read = await db()
      .collection("system.profile")
      .findOne({ ns: "d.wide", "command.hint": { $exists: true } });
    expect(read?.responseLength).toBeLessThan(1000);
  });
});
