// A query over changes must leave a target equal to what DuckDB makes of the same query over the table.
import { afterAll, expect, test } from "vitest";
import { field, INT64, UTF8 } from "../../shared/columns/types.ts";
import { applied, randomChanges } from "../../testing/changes.ts";
import { DuckDbEngine } from "../engine/duckdb-engine.ts";
import { comparable, plan, runCut, runUncut } from "./testing/run-cut.ts";

const engine = new DuckDbEngine({ threads: 1 });
afterAll(() => engine.close());

const text = (value) => (value === null ? null : Buffer.from(value));
const FIELDS = [field("id", INT64), field("n", INT64), field("s", UTF8)];
const { changes, table } = randomChanges("queries", 160, (random) => [
  random.pick([null, 0n, 1n, 5n, 20n, 70n]),
  text(random.pick([null, "7", "42", "x"])),
]);
const TABLE = { t: { fields: FIELDS, rows: [...table].map(([id, row]) => [id, ...row]) } };
const CHANGES = {
  t: {
    fields: [field("rowkind", UTF8), field("_commit_ts", INT64), ...FIELDS],
    rows: changes.map(({ kind, order, key, row = [null, null] }) => [text(kind), order, key, ...row]),
  },
};
const RULES = { isLog: false, key: ["id"], hasKinds: true };
const namesOf = (fields) => fields.map(({ name }) => name);

test.each([
  "SELECT * FROM t",
  "FROM t WHERE n > 3",
  "SELECT id AS k, upper(s) AS u, n + 1 FROM t WHERE n > 3 OR s = 'x'",
  "SELECT * EXCLUDE (s) REPLACE (n * 2 AS n) FROM t WHERE id % 2 = 0 AND n IS NULL",
  "SELECT id, CAST(s AS INT) AS number FROM t WHERE s <> 'x'",
  "SELECT id, n * 2 AS twice, twice + 1 AS more FROM t WHERE more > 10",
  "SELECT 'k' || id AS k, 'eu' AS region, coalesce(n, -1) AS n FROM t WHERE s IS NOT NULL",
  "SELECT id, coalesce(n::TEXT, 'fails for a delete')::INT AS m FROM t WHERE n >= 0",
  "SELECT k, v + 1 AS w FROM (SELECT id, CAST(s AS INT) FROM t WHERE s <> 'x') AS x(k, v) WHERE v > 10",
  "WITH a AS (SELECT * FROM t WHERE n < 50), b AS (SELECT id, n, s FROM a WHERE s <> 'x') SELECT id, s::INT - n AS d FROM b WHERE s::INT > n",
  "SELECT id, p.* FROM (SELECT id, {a: n, b: s} AS p FROM t) WHERE p.a <> 5",
  "SELECT x.id, list_transform([1, 2], lambda i: i * x.n) AS l FROM t x WHERE x.n IN (1, 20)",
])("%s", async (sql) => {
  const expected = await runUncut(engine, sql, TABLE);
  const { cut, fields, rows } = await runCut(engine, sql, CHANGES, { changes: RULES, windowRows: () => 100 });
  expect(cut.finalSql).toBeUndefined();
  expect(namesOf(fields)).toEqual(["rowkind", "_commit_ts", ...namesOf(expected.fields)]);
  expect(fields.slice(2).map(({ type }) => type)).toEqual(expected.fields.map(({ type }) => type));
  const keyAt = namesOf(expected.fields).indexOf(cut.key.changeKey[0]);
  const target = applied(
    rows.map(([kind, order, ...row]) => [`${Buffer.from(kind)}`, order, comparable([row[keyAt]])[0], row]),
  );
  expect(expected.rows.length).toBeGreaterThan(0);
  expect(comparable(target).sort()).toEqual(comparable(expected.rows).sort());
});

test("a condition on the kind or the key only chooses changes", async () => {
  const sql = "SELECT id FROM t WHERE rowkind = '-U' AND id < 20";
  const { rows } = await runCut(engine, sql, CHANGES, { changes: RULES, windowRows: () => 100 });
  const chosen = changes.filter(({ kind, key }) => kind === "-U" && key < 20);
  expect(comparable(rows)).toEqual(comparable(chosen.map(({ order, key }) => [text("-U"), order, key])));
});

test("a filtered log shows only the key of a row that has not passed", async () => {
  const how = { changes: { ...RULES, isLog: true }, windowRows: () => 100 };
  const { fields, rows } = await runCut(engine, "FROM t WHERE n = 5", CHANGES, how);
  expect(namesOf(fields)).toEqual(namesOf(CHANGES.t.fields));
  expect(new Set(rows.map(([kind, , id, n]) => `${Buffer.from(kind)} ${typeof id} ${n}`))).toEqual(
    new Set(["+I bigint 5", "+U bigint 5", "-U bigint null", "-D bigint null"]),
  );
});

test("a first copy is filtered at the source, and gets a kind and an order only for a log", async () => {
  const sql = "SELECT id, _commit_ts AS seen FROM t WHERE n = 70";
  const ids = [...table].filter(([, [n]]) => n === 70n).map(([id]) => id);
  const copy = { key: ["id"], hasKinds: false, order: "9" };
  const plain = await runCut(engine, sql, TABLE, { changes: { ...copy, isLog: false } });
  expect([plain.cut.scans[0].where, plain.rows]).toEqual(['"n" = 70', ids.map((id) => [id, 9n])]);
  const log = await runCut(engine, sql, TABLE, { changes: { ...copy, isLog: true } });
  expect(comparable(log.rows)).toEqual(comparable(ids.map((id) => [text("+I"), 9n, id, 9n])));
});

test.each([
  [
    "SELECT id % 4 AS part, id AS k, 'eu' AS region, n FROM t",
    { changeKey: ["k"], keyParts: { part: ["id"], k: ["id"], region: [] } },
  ],
  [
    "SELECT id, n + 1 AS next, _commit_ts + 1 AS at FROM t",
    { changeKey: ["id"], keyParts: { id: ["id"] }, lackedByDeletes: ["next"] },
  ],
  ["SELECT n AS id FROM t", undefined],
  ["SELECT id + n AS k FROM t", undefined],
])("the key of %s", async (sql, key) => {
  expect((await plan(engine, sql, CHANGES, [], RULES)).cut.key).toEqual(key);
});

test.each([
  ["SELECT id, sum(n) FROM t GROUP BY id", "an aggregate"],
  ["SELECT id, row_number() OVER () FROM t", "a window"],
  ["SELECT id, unnest([n, n]) FROM t", "unnest"],
  ["SELECT * FROM (FROM t LIMIT 3)", "LIMIT"],
  ["SELECT DISTINCT id FROM t", "DISTINCT"],
  ["SELECT a.id FROM t a JOIN t b USING (n)", "a join"],
  ["SELECT id FROM t UNION ALL SELECT id FROM t", "a UNION"],
  ["SELECT id FROM t WHERE n > (SELECT avg(n) FROM t)", "a subquery"],
  ["SELECT id, random() FROM t", "random()"],
  ["SELECT id, s AS rowkind FROM t", "Give yours another name"],
])("%s is refused", async (sql, cause) => {
  await expect(plan(engine, sql, CHANGES, [], RULES)).rejects.toThrow(cause);
});
