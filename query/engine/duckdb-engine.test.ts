import { afterAll, describe, expect, test, vi } from "vitest";
import { byteSize, viewAs } from "../../shared/columns/column.ts";
import { utf8 } from "../../shared/columns/testing/arbitraries.ts";
import { BOOL, DATE, FLOAT64, field, INT32, INT64, OBJECT_ID, UTF8, UUID } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { corruptData } from "../../shared/runtime/errors.ts";
import { DuckDbEngine } from "./duckdb-engine.ts";
import { ENGINE_VERSION } from "./engine.ts";
import { cellsOf, query, rowsOf, tableOf } from "./testing/run.ts";

const engine = new DuckDbEngine();
afterAll(() => engine.close());

const upTo = (count) => Array.from({ length: count }, (_, i) => BigInt(i));
const numbers = (name, count, batchRows) =>
  tableOf(
    name,
    [field("n", INT64), field("text", UTF8)],
    [upTo(count), upTo(count).map((n) => utf8(`n${n}`))],
    batchRows,
  );
const TABLE = numbers("t", 0).table;
const fullBatch = { rowCount: 50_000, columns: [columnOf(INT64, upTo(50_000))] };

test("the version that specs name is the one that runs", async () => {
  expect(await rowsOf(engine, "SELECT 'duckdb-' || version()[2:]")).toEqual([[ENGINE_VERSION]]);
});

describe("trees", () => {
  test("have positions in bytes, and null where there is none", async () => {
    const { node } = await engine.parse("SELECT 'é', x");
    expect([node.select_list[1].query_location, node.from_table.query_location]).toEqual([13, null]);
  });

  test("print with their numbers and strings unchanged", async () => {
    const sql = `SELECT 1.50, '"query_location":null 1.0' FROM t TABLESAMPLE 10% (bernoulli, 9007199254740993)`;
    const printed = await engine.print(await engine.parse(sql));
    expect(printed).toMatch(/^SELECT 1\.50, '"query_location":null 1\.0' FROM t .*10\.0 PERCENT.*9007199254740993/);
  });

  test("a syntax error has its place", async () => {
    await expect(engine.parse("SELECT 1 +* 2 FRM FRM")).rejects.toMatchObject({
      code: "INVALID_REQUEST",
      details: { kind: "Parser", position: 18 },
    });
  });
});

test("the facts of a macro come from what it calls", async () => {
  const facts = await engine.functions(["SUM", "wavg", "ago", "random", "lower", "localtimestamp", "no_such"]);
  expect(
    [...facts].map(([name, { isAggregate, isMacro, stability }]) => [name, isAggregate, isMacro, stability]),
  ).toEqual([
    ["sum", true, false, "consistent"],
    ["wavg", true, true, "consistent"],
    ["ago", false, true, "run"],
    ["random", false, false, "volatile"],
    ["lower", false, false, "consistent"],
    ["localtimestamp", false, false, "run"],
  ]);
});

describe("describing", () => {
  test("gives the types of the result and of the parameters", async () => {
    const sql = "SELECT sum(n) AS a, max(text) AS a FROM t WHERE n > $low AND text LIKE $pattern";
    expect(await engine.describe({ sql, tables: [TABLE] })).toEqual({
      fields: [field("a", { kind: "decimal", precision: 38, scale: 0 }), field("a", UTF8)],
      sqlTypes: ["HUGEINT", "VARCHAR"],
      parameters: [
        { name: "low", type: INT64 },
        { name: "pattern", type: UTF8 },
      ],
      isResolved: true,
    });
  });

  test("leaves open what only a parameter's value can settle", async () => {
    expect(await engine.describe({ sql: "SELECT ? AS p", tables: [] })).toMatchObject({
      fields: [],
      isResolved: false,
    });
    const { fields } = await engine.describe({
      sql: "SELECT ? AS p",
      tables: [],
      parameters: [{ type: DATE, value: 1n }],
    });
    expect(fields).toEqual([field("p", DATE)]);
  });

  test("names an unknown column and its place", async () => {
    await expect(engine.describe({ sql: "SELECT txet FROM t", tables: [TABLE] })).rejects.toMatchObject({
      code: "UNKNOWN_COLUMN",
      details: { name: "txet", position: 7 },
    });
  });
});

describe("parameters", () => {
  test.each([
    [BOOL, true, "true"],
    [INT64, -(2n ** 63n), "-9223372036854775808"],
    [FLOAT64, 0.1, "0.1"],
    [{ kind: "decimal", precision: 30, scale: 2 }, -105n, "-1.05"],
    [DATE, 19_000n, "2022-01-08"],
    [{ kind: "time", unit: "ms" }, 1500n, "00:00:01.5"],
    [{ kind: "timestamp", unit: "ns" }, 1n, "1970-01-01 00:00:00.000000001"],
    [{ kind: "timestamp", unit: "s", zone: "UTC" }, 60n, "1970-01-01 00:01:00+00"],
    [{ kind: "duration", unit: "ms" }, 2000n, "00:00:02"],
    [UTF8, utf8("'); --é"), "'); --é"],
    [UUID, new Uint8Array(16).fill(0xab, 0, 1), "ab000000-0000-0000-0000-000000000000"],
    [OBJECT_ID, new Uint8Array(12).fill(1), "01".repeat(12)],
    [{ kind: "list", item: field("item", INT32) }, [null, 2n], "[NULL, 2]"],
    [INT32, null, null],
  ])("%j keeps its value", async (type, value, text) => {
    expect(await rowsOf(engine, "SELECT ?::VARCHAR", [], { parameters: [{ type, value }] })).toEqual([[text]]);
  });

  test("a missing one is an error", async () => {
    await expect(query(engine, "SELECT ?")).rejects.toThrow("has 1 parameter, and was given 0");
  });
});

describe("inputs", () => {
  test.each([
    ["SELECT max(text) FROM t", "n999", [[1]]],
    ["SELECT count(*) FROM t", 7000, [[]]],
    ["SELECT count(*) FROM t WHERE false", 0, []],
    ["SELECT count(*) FROM t a JOIN t b ON a.n = b.n + 1", 6999, [[0]]],
    [
      "WITH c AS NOT MATERIALIZED (FROM t) SELECT (SELECT min(text) FROM c) || (SELECT max(n) FROM c)",
      "n06999",
      [[0, 1]],
    ],
    [
      "WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r, t WHERE n = i AND i < 5) SELECT max(i) FROM r",
      5,
      [[0]],
    ],
    ["SELECT count(*) FROM t a WHERE n > (SELECT avg(n) FROM t b WHERE b.n % 2 = a.n % 2)", 3500, [expect.any(Array)]],
    ["SELECT sum(c) FROM (SELECT count(*) OVER (PARTITION BY n % 2) c FROM t)", 24_500_000, [[0]]],
  ])("%s reads its columns at most once", async (sql, answer, reads) => {
    const table = numbers("t", 7000, 3000);
    expect([await rowsOf(engine, sql, [table]), table.reads]).toEqual([[[answer]], reads]);
  });

  test("any text names a table, which may have no columns", async () => {
    const odd = { table: { name: `s3://b/"x"; 'y'`, fields: [] }, input: () => [{ rowCount: 3, columns: [] }] };
    const sql = `SELECT count(*) FROM "S3://b/""x""; 'y'", u`;
    expect(await rowsOf(engine, sql, [odd, numbers("u", 10)])).toEqual([[30]]);
  });

  test("two tables can be open at once", async () => {
    const sql = "SELECT count(*) FILTER (a.text = b.text) FROM a POSITIONAL JOIN b";
    expect(await rowsOf(engine, sql, [numbers("a", 9000, 700), numbers("b", 9000, 2500)])).toEqual([[9000]]);
  });

  test("an input's error fails the run unchanged", async () => {
    const error = corruptData("A bad page.");
    function* input() {
      yield fullBatch;
      throw error;
    }
    await expect(query(engine, "SELECT sum(n) FROM t", [{ table: TABLE, input }])).rejects.toBe(error);
  });

  test("a limit leaves an endless input", async () => {
    const left = vi.fn();
    function* input() {
      try {
        for (let i = 0; i < 10_000; i++) yield fullBatch;
        throw new Error("The limit did not stop the scan.");
      } finally {
        left();
      }
    }
    expect(await rowsOf(engine, "SELECT n FROM t LIMIT 2", [{ table: TABLE, input }])).toEqual([[0], [1]]);
    await vi.waitFor(() => expect(left).toHaveBeenCalledOnce());
    expect(await rowsOf(engine, "SELECT 1")).toEqual([[1]]);
  });
});

describe("results", () => {
  test("keep their order over many batches", async () => {
    let [next, batches] = [599_999, 0];
    for await (const batch of engine.run(
      { sql: "SELECT i::INT FROM range(600000) r(i) ORDER BY i DESC", tables: [] },
      [],
    )) {
      const { buffer, byteOffset } = batch.columns[0].values;
      expect(new Int32Array(buffer, byteOffset, batch.rowCount).every((value) => value === next--)).toBe(true);
      batches++;
    }
    expect([next, batches]).toEqual([-1, 2]);
  });

  test.each([
    ["SELECT i::INT, repeat('x', CASE WHEN i < 500 THEN 20000 ELSE 1 END) FROM range(3000) r(i)", 3000],
    ["SELECT i::INT, 1::DECIMAL(4), 2::DECIMAL(4) FROM range(300000) r(i)", 300_000],
  ])("%s comes in batches that a gRPC client accepts", async (sql, rows) => {
    let next = 0;
    for await (const { columns } of engine.run({ sql, tables: [] }, [])) {
      expect(byteSize(columns)).toBeLessThan(4_000_000);
      expect(viewAs(Int32Array, columns[0].values).every((value) => value === next++)).toBe(true);
    }
    expect(next).toBe(rows);
  });

  test("are made only a few batches ahead of their reader", async () => {
    let pulled = 0;
    function* input() {
      for (; pulled < 200; pulled++) yield fullBatch;
    }
    let rows = 0;
    for await (const batch of engine.run({ sql: "SELECT n FROM t", tables: [TABLE] }, [input])) {
      rows += batch.rowCount;
      expect(pulled - rows / fullBatch.rowCount).toBeLessThan(30);
    }
    expect(rows).toBe(200 * fullBatch.rowCount);
  });

  test("fail without advice to change a setting", async () => {
    await expect(query(engine, "SELECT 1 // i FROM range(1) r(i)", [])).rejects.toThrow(/ for this expression\.$/);
  });

  test("end in an error, never short, when a late row fails", async () => {
    const sql = "SELECT CASE WHEN i < 3000000 THEN i ELSE error('too late') END FROM range(4000000) r(i)";
    let rows = 0;
    const reading = (async () => {
      for await (const batch of engine.run({ sql, tables: [] }, [])) rows += batch.rowCount;
    })();
    await expect(reading).rejects.toMatchObject({ code: "INVALID_REQUEST", message: "too late" });
    expect(rows).toBeGreaterThan(0);
  });
});

describe("a prepared statement", () => {
  test.each(["SELECT count(*) FROM t WHERE n >= ?", "SELECT count(*) FROM t a JOIN t b USING (n) WHERE n >= ?"])(
    "%s sees only the window of each run",
    async (sql) => {
      const prepared = await engine.prepare({ sql, tables: [TABLE], parameters: [{ type: INT64, value: 1n }] });
      for (const count of [5, 0, 3000, 2]) {
        expect(await cellsOf(prepared.run([numbers("t", count).input]), 1)).toEqual([[BigInt(Math.max(count - 1, 0))]]);
      }
      prepared.close();
    },
  );

  test("a unit's statement that is prepared again, or after another, answers for its own input", async () => {
    const ask = async (sql, values) =>
      (await query(engine, sql, [tableOf("t", [field("n", INT32)], [values])], { isPartial: true })).cells[0].length;
    const [distinct, all] = ["SELECT DISTINCT n FROM t", "SELECT n FROM t"];
    const counts = [await ask(distinct, [1n, 1n]), await ask(distinct, [1n, 2n, 3n]), await ask(all, [1n, 1n])];
    expect(counts).toEqual([1, 3, 2]);
  });

  test("runs again after a limit has cut a window short", async () => {
    const prepared = await engine.prepare({ sql: "SELECT n FROM t LIMIT 1", tables: [TABLE] });
    for (const first of upTo(20)) {
      const input = () => [{ rowCount: 1, columns: [columnOf(INT64, [first])] }, fullBatch, fullBatch];
      expect(await cellsOf(prepared.run([input]), 1)).toEqual([[first]]);
    }
    prepared.close();
  });
});

describe("the lock", () => {
  test.each([
    "SELECT 1; SELECT 2",
    "",
    "CREATE TABLE x (a INT)",
    "SET threads = 4",
    "INSTALL httpfs",
    "ATTACH 'x.db'",
    "COPY t TO 'x.csv'",
    "PRAGMA version",
    "EXPLAIN SELECT 1",
    "SELECT 1\0; SELECT 2",
    "DESCRIBE t",
    "FROM (SHOW TABLES)",
    "WITH gone AS (DELETE FROM t RETURNING *) FROM gone",
    "FROM read_text('package.json')",
    "FROM 'package.json'",
    "FROM t WHERE n IN (FROM Query('SELECT 1'))",
    "FROM duckdb_settings()",
    "FROM information_schema.tables",
    "FROM trawl_table_0()",
    "WITH duckdb_views AS (FROM duckdb_views) FROM duckdb_views",
    "FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views",
    "SELECT Current_Setting('temp_directory')",
    "SELECT ('temp_directory').current_setting()",
    "SELECT json_serialize_plan('SELECT 1')",
  ])("refuses %j", async (sql) => {
    const { message } = await engine.describe({ sql, tables: [TABLE] }).catch((thrown) => thrown);
    expect(message).toMatch(/^(A query (must|may|cannot)|The query has no table)/);
  });

  test("admits the table functions that only compute", async () => {
    const sql = "SELECT count(*) FROM range(2), generate_series(1, 3), unnest([1, 2]), json_each('[1]'), (VALUES (1))";
    expect(await rowsOf(engine, sql)).toEqual([[12]]);
  });

  test("keeps one statement's tables and seed from the next", async () => {
    const [[, seeded]] = await rowsOf(engine, "SELECT setseed(0.5), random()");
    await rowsOf(engine, "SELECT setseed(0.5) FROM t a, t b", [numbers("t", 1)]);
    expect(await rowsOf(engine, "SELECT random()")).not.toEqual([[seeded]]);
    await expect(query(engine, "FROM t")).rejects.toMatchObject({ code: "NOT_FOUND" });
  });
});
