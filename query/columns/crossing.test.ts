// Columns into DuckDB and out again. A round trip alone would hide a mistake that both directions share, so each
// direction is also compared with SQL's own literals.
import { createHash } from "node:crypto";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { makeColumn } from "../../shared/columns/column.ts";
import { anyType, FLAT_TYPES, ticksPerSecond, utf8, valueOfType } from "../../shared/columns/testing/arbitraries.ts";
import { BINARY, childFields, field, INT32, INT64, OBJECT_ID, UTF8, UUID } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { DuckDbEngine } from "../engine/duckdb-engine.ts";
import { cellsOf, query, rowsOf, tableOf } from "../engine/testing/run.ts";

const engine = new DuckDbEngine();
afterAll(() => engine.close());

const hex = (bytes) => Buffer.from(bytes).toString("hex");
const listOf = (type) => ({ kind: "list", item: field("item", type) });
const structOf = (members) => ({ kind: "struct", fields: Object.entries(members).map(([n, type]) => field(n, type)) });
const one = (type, cells, batchRows) => tableOf("t", [field("c", type)], [cells], batchRows);
const isHeld = (type) => !(type.precision > 38) && childFields(type).every((child) => isHeld(child.type));
const TYPES = [
  ...FLAT_TYPES.filter(isHeld),
  ...[4, 9, 10, 19].map((precision) => ({ kind: "decimal", precision, scale: 1 })),
  ...["s", "ms", "ns"].map((unit) => ({ kind: "timestamp", unit, zone: "Asia/Tokyo" })),
  UUID,
  OBJECT_ID,
];

const inMicroseconds = ({ kind, unit, zone }) => kind === "duration" || (unit !== "ns" && (kind === "time" || zone));

/** Brings a drawn value into the range that SQL has. */
function held(type, cell) {
  if (cell === null) return null;
  if (type.kind === "struct") return cell.map((part, i) => held(type.fields[i].type, part));
  if (type.kind === "map") {
    return [...new Map(cell.map(([key, value]) => [hex(key), [key, held(type.value.type, value)]])).values()];
  }
  if (Array.isArray(cell)) return cell.map((item) => held(childFields(type)[0].type, item));
  if (type.kind === "date") return cell % 2_000_000_000n;
  if (type.kind !== "timestamp" && type.kind !== "duration") return cell;
  if (type.unit !== "ns") return cell % (9n * 10n ** 12n * ticksPerSecond(type.unit));
  return type.kind === "duration" ? (cell / 1000n) * 1000n : cell % (9n * 10n ** 18n);
}

/** The same value, in the type that a result has for it. */
function returned(type, cell) {
  if (cell === null) return null;
  if (type.kind === "struct") return cell.map((part, i) => returned(type.fields[i].type, part));
  if (Array.isArray(cell)) return cell.map((item) => returned(childFields(type)[0].type, item));
  if (type.annotation === "objectId") return utf8(hex(cell));
  return inMicroseconds(type) ? (cell * 1_000_000n) / ticksPerSecond(type.unit) : cell;
}

function draw(type, count, seed) {
  return fc.sample(fc.option(valueOfType(type)), { numRuns: count, seed }).map((cell) => held(type, cell));
}

/** The value as SQL spells it, with no help from the code under test. */
function literal(type, cell) {
  if (cell === null) return "NULL";
  const micros = () => `'${(cell * 1_000_000n) / ticksPerSecond(type.unit)}'::BIGINT`;
  switch (type.kind) {
    case "float":
      return `'${Object.is(cell, -0) ? "-0" : cell}'::DOUBLE`;
    case "decimal": {
      const digits = `${cell < 0n ? -cell : cell}`.padStart(type.scale + 1, "0");
      const point = digits.length - type.scale;
      return `'${cell < 0n ? "-" : ""}${digits.slice(0, point)}.${digits.slice(point)}'`;
    }
    case "date":
      return `DATE '1970-01-01' + ${cell}`;
    case "time": {
      const perSecond = ticksPerSecond(type.unit);
      const clock = new Date(Number(cell / perSecond) * 1000).toISOString().slice(11, 19);
      return `'${clock}.${`${(cell % perSecond) * (10n ** 9n / perSecond)}`.padStart(9, "0")}'`;
    }
    case "timestamp":
      return type.unit === "ns" ? `make_timestamp_ns('${cell}'::BIGINT)` : `make_timestamp(${micros()})`;
    case "duration":
      return `to_microseconds(${micros()})`;
    case "utf8":
      return `decode(unhex('${hex(cell)}'))`;
    case "binary":
    case "fixedBinary":
      return type.annotation ? `'${hex(cell)}'` : `unhex('${hex(cell)}')`;
    default:
      return `'${cell}'`;
  }
}

describe.each(TYPES.map((type) => [JSON.stringify(type), type]))("%s", (_, type) => {
  const cells = draw(type, 60, 7);
  const literals = async () => {
    const { sqlTypes } = await engine.describe({ sql: "FROM t", tables: [one(type, cells).table] });
    return `(VALUES ${cells.map((cell, i) => `(${i}, (${literal(type, cell)})::${sqlTypes[0]})`)}) v(i, c)`;
  };

  test("goes in as the values that SQL's literals have", async () => {
    const table = tableOf("t", [field("i", INT32), field("c", type)], [cells.map((_, i) => BigInt(i)), cells], 17);
    const same = "t.c IS NOT DISTINCT FROM v.c AND hash(t.c) = hash(v.c)";
    const sql = `SELECT count(*) FILTER (${same}) FROM t JOIN ${await literals()} USING (i)`;
    expect(await rowsOf(engine, sql, [table])).toEqual([[cells.length]]);
  });

  test("comes out of SQL's literals", async () => {
    const { cells: result } = await query(engine, `SELECT c FROM ${await literals()} ORDER BY i`);
    expect(result).toEqual([cells.map((cell) => returned(type, cell))]);
  });
});

describe("seeded batches", () => {
  const types = [
    ...TYPES,
    ...fc
      .sample(anyType.filter(isHeld), { numRuns: 400, seed: 3 })
      .filter((t) => childFields(t).length > 0)
      .slice(0, 60),
    { kind: "null" },
    structOf({}),
  ];
  const fields = types.map((type, i) => field(`c${i}`, type));
  // Rows repeat with a period that no chunk or byte of a bitmap shares.
  const cells = types
    .map((type, i) => draw(type, 101, i))
    .map((some) => Array.from({ length: 2500 }, (_, row) => some[row % 101]));
  const expected = cells.map((column, i) => column.map((cell) => returned(types[i], cell)));
  const shown = (column) =>
    JSON.stringify(column, (_, cell) =>
      cell instanceof Uint8Array ? hex(cell) : typeof cell === "object" ? cell : Object.is(cell, -0) ? "-0" : `${cell}`,
    );
  const expectCells = (actual, wanted) => {
    for (const [i, type] of types.entries())
      expect(shown(actual[i]) === shown(wanted[i]), JSON.stringify(type)).toBe(true);
  };

  test("of every type cross both ways unchanged", async () => {
    expectCells((await query(engine, "FROM t", [tableOf("t", fields, cells, 2300)])).cells, expected);
  });

  test("keep their values through a self-join, a filter and a sort", async () => {
    const numbered = tableOf("t", [...fields, field("n", INT64)], [...cells, cells[0].map((_, row) => BigInt(row))]);
    const result = await query(engine, "SELECT a.* FROM t a JOIN t b USING (n) WHERE n % 3 = 0 ORDER BY n DESC", [
      numbered,
    ]);
    expectCells(
      result.cells,
      expected.map((column) => column.filter((_, row) => row % 3 === 0).reverse()),
    );
  });

  test("keep their values through a partial result", async () => {
    const partial = await query(engine, "FROM t", [tableOf("t", fields, cells)], { isPartial: true });
    expectCells((await query(engine, "FROM p", [tableOf("p", partial.fields, partial.cells, 999)])).cells, expected);
  });
});

describe("nested values", () => {
  test("go in as SQL sees them", async () => {
    const type = structOf({
      tags: listOf(UTF8),
      pair: { kind: "fixedList", item: field("item", INT32), size: 2 },
      map: { kind: "map", key: field("key", UTF8, false), value: field("value", listOf(INT32)) },
    });
    const long = "a string that does not lie inline";
    const cells = [[[utf8(long), null], [1n, null], [[utf8("k"), [7n]]]], null, [[], null, []]];
    expect(await rowsOf(engine, "SELECT to_json(c), c.tags[1], c.map['k'][1] FROM t", [one(type, cells)])).toEqual([
      [`{"tags":["${long}",null],"pair":[1,null],"map":{"k":[7]}}`, long, 7],
      [null, null, null],
      ['{"tags":[],"pair":null,"map":{}}', null, null],
    ]);
  });

  test("have no parts where a struct is null, whatever lies under it", async () => {
    const type = structOf({ x: INT32 });
    const column = makeColumn(type, 2, {
      nullCount: 1,
      validity: Uint8Array.of(2),
      children: [columnOf(INT32, [5n, 6n])],
    });
    const table = {
      table: { name: "t", fields: [field("c", type)] },
      input: () => [{ rowCount: 2, columns: [column] }],
    };
    expect(await rowsOf(engine, "SELECT c.x FROM t", [table])).toEqual([[null], [6]]);
  });

  test("may have more items than a chunk has rows", async () => {
    const items = Array.from({ length: 9000 }, (_, i) => (i % 10 === 0 ? null : utf8(`the item with number ${i}`)));
    const rows = await rowsOf(engine, "SELECT list_count(c), c[9000], c[8990:8992] FROM t", [
      one(listOf(UTF8), [items]),
    ]);
    expect(rows).toEqual([
      [8100, "the item with number 8999", ["the item with number 8989", null, "the item with number 8991"]],
    ]);
  });

  test("come out of slices, which leave items in no list", async () => {
    const sql = "SELECT [i, i + 1, i + 2][2:2], [['x' || i], NULL, []][2:], (i, NULL::INT[2]) FROM range(3000) r(i)";
    const expected = Array.from({ length: 3000 }, (_, i) => [[i + 1], [null, []], [i, null]]);
    expect(await rowsOf(engine, sql)).toEqual(expected);
  });
});

describe("special types", () => {
  test("strings of any length keep their bytes, also beyond the kernels' window", async () => {
    const lengths = [0, 12, 13, 131_050, 5, 12, 12, 40, 300_000, 1, 131_071, 0, 12];
    const texts = lengths.map((length, i) => `${i}abcdefghijklm`.padEnd(length, "z").slice(0, length));
    const expected = texts.map((text) => [text, createHash("md5").update(text).digest("hex")]);
    expect(await rowsOf(engine, "SELECT c, md5(c) FROM t", [one(UTF8, texts.map(utf8))])).toEqual(expected);
  });

  test("a long string that is not UTF-8 is refused", async () => {
    const table = one(UTF8, [new Uint8Array(20).fill(0xff)]);
    await expect(query(engine, "FROM t", [table])).rejects.toMatchObject({ code: "CORRUPT_DATA" });
  });

  test("decimals of a large batch are all narrowed", async () => {
    const cells = Array.from({ length: 20_001 }, (_, i) => BigInt(-i));
    const table = one({ kind: "decimal", precision: 9, scale: 0 }, cells, cells.length);
    expect(await rowsOf(engine, "SELECT sum(c), min(c) FROM t", [table])).toEqual([[-200_010_000, -20_000]]);
  });

  test("a 16-bit float is a FLOAT", async () => {
    const type = { kind: "float", bits: 16 };
    const values = Uint8Array.of(0x00, 0x3c, 0x00, 0xc1, 0xff, 0x7b);
    const input = () => [{ rowCount: 3, columns: [makeColumn(type, 3, { values })] }];
    const rows = await rowsOf(engine, "FROM t", [{ table: { name: "t", fields: [field("c", type)] }, input }]);
    expect(rows).toEqual([[1], [-2.5], [65504]]);
  });

  test("JSON stays JSON", async () => {
    const json = { kind: "utf8", annotation: "json" };
    const { fields, cells } = await query(engine, "SELECT c, to_json({c: c}), c->>'a' FROM t", [
      one(json, [utf8('{"a":1}')]),
    ]);
    expect(fields.map(({ type }) => type)).toEqual([json, json, UTF8]);
    expect(cells).toEqual([[utf8('{"a":1}')], [utf8('{"c":{"a":1}}')], [utf8("1")]]);
  });

  // By Parquet's VariantEncoding.md: a dictionary of "a", and an object whose one field is the 8-bit integer 42.
  const [metadata, value] = [Uint8Array.of(1, 1, 0, 1, 0x61), Uint8Array.of(2, 1, 0, 0, 2, 0x0c, 42)];
  const VARIANT = {
    kind: "struct",
    fields: [field("metadata", BINARY, false), field("value", BINARY, false)],
    annotation: "variant",
  };
  const PAIMON_VARIANT = { ...VARIANT, fields: VARIANT.fields.toReversed() };

  test.each([
    ["Parquet's", VARIANT, [metadata, value]],
    ["Paimon's", PAIMON_VARIANT, [value, metadata]],
  ])("%s VARIANT is one in SQL", async (_, type, cell) => {
    const { fields, cells } = await query(engine, "SELECT c.a::INT, c FROM t; -- Both.", [one(type, [cell, null])]);
    expect(fields[1].type).toEqual(VARIANT);
    expect(cells).toEqual([
      [42n, null],
      [[metadata, value], null],
    ]);
  });

  test("a VARIANT crosses at any depth", async () => {
    const map = { kind: "map", key: field("key", UTF8, false), value: field("value", listOf(VARIANT)) };
    const type = structOf({ map, array: { kind: "fixedList", item: field("item", VARIANT), size: 1 } });
    const cells = [[[[utf8("k"), [[metadata, value], null]]], [[metadata, value]]], null, [null, null]];
    const result = await query(engine, "SELECT c, (c.map['k'][1]).a::INT FROM t", [one(type, cells)]);
    expect(result.fields[0].type).toEqual(type);
    expect(result.cells).toEqual([cells, [42n, null, null]]);
  });

  test.each([
    ["sum(i) FROM (VALUES (9223372036854775807), (9223372036854775807)) v(i)", "decimal", 2n ** 64n - 2n],
    [`-${"9".repeat(38)}::HUGEINT`, "decimal", 1n - 10n ** 38n],
    ["INTERVAL '-3 days 1 microsecond'", "duration", -259_199_999_999n],
    ["TIMESTAMP '2024-03-01' - TIMESTAMP '2024-02-01'", "duration", 29n * 86_400_000_000n],
    ["['b', NULL]::ENUM('a', 'b')[]", "list", [utf8("b"), null]],
    [
      "'POINT(1 2)'::GEOMETRY",
      "binary",
      Uint8Array.from(Buffer.from("0101000000000000000000f03f0000000000000040", "hex")),
    ],
  ])("%s is returned exactly", async (expression, kind, cell) => {
    const { fields, cells } = await query(engine, `SELECT ${expression}`);
    expect([fields[0].type.kind, cells]).toEqual([kind, [[cell]]]);
  });
});

describe("refusals", () => {
  test.each([
    [`1${"0".repeat(38)}::HUGEINT`, "HUGEINT of more than 38 digits"],
    [`'${2n ** 128n - 1n}'::UHUGEINT`, "UHUGEINT of more than 38 digits"],
    ["[INTERVAL 1 MONTH]", "INTERVAL with months"],
    ["to_days(2000000000)", "INTERVAL of more than"],
    ["'infinity'::DATE", "infinite DATE"],
    ["{a: '-infinity'::TIMESTAMPTZ}", "infinite TIMESTAMP"],
    ["'infinity'::TIMESTAMP_NS", "infinite TIMESTAMP"],
    ["TIME '24:00:00'", "24:00:00"],
    ["'101'::BIT", "type BIT"],
    ["1::BIGNUM", "type BIGNUM"],
    ["'12:00:00+02'::TIMETZ", "type TIMETZ"],
    ["union_value(a := 1)", "type UNION"],
  ])("the result %s is refused by name", async (expression, cause) => {
    const error = await query(engine, `SELECT ${expression} AS odd`).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining('Column "odd"') });
    expect(error.message).toContain(cause);
  });

  const WIDE = { kind: "decimal", precision: 50, scale: 0 };
  test.each([
    [WIDE, 1n, "DECIMAL(50,0)"],
    [listOf(WIDE), [1n], "DECIMAL(50,0)"],
    [structOf({ a: INT32, A: INT32 }), [1n, 2n], "differ in more than case"],
    [{ kind: "duration", unit: "ns" }, 1001n, "with nanoseconds"],
    [{ kind: "duration", unit: "s" }, 2n ** 60n, "292,000 years"],
    [{ kind: "timestamp", unit: "ms", zone: "UTC" }, -(2n ** 60n), "292,000 years"],
  ])("the input %j is refused by name, and only when it is used", async (type, cell, cause) => {
    const table = tableOf("t", [field("odd", type), field("n", INT32)], [[cell], [5n]]);
    const unused = "SELECT count(*), sum(a.n) FROM (SELECT * FROM t) a, t b";
    expect(await rowsOf(engine, unused, [table])).toEqual([[1, 5]]);
    const error = await query(engine, "SELECT n FROM t WHERE odd IS NOT NULL", [table]).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining('Column "odd"') });
    expect(error.message).toContain(cause);
  });

  test("a type is refused before any row is read", async () => {
    const described = engine.describe({ sql: "SELECT sum(c) FROM t", tables: [one(WIDE, []).table] });
    await expect(described).rejects.toThrow("DECIMAL(50,0)");
  });

  test("columns whose names differ only in case are never taken for each other", async () => {
    const table = tableOf("t", [field("id", INT32), field("ID", INT32), field("n", INT32)], [[1n], [2n], [3n]]);
    expect(await rowsOf(engine, "SELECT n FROM t", [table])).toEqual([[3]]);
    await expect(query(engine, 'SELECT "ID" FROM t', [table])).rejects.toThrow('columns "id" and "ID" apart');
  });

  test("a batch of other types than its table's fails its run", async () => {
    const input = () => [{ rowCount: 2, columns: [columnOf(INT32, [1n, 2n])] }];
    const run = engine.run({ sql: "FROM t", tables: [one(INT64, []).table] }, [input]);
    await expect(cellsOf(run, 1)).rejects.toThrow("does not have the types of its table");
  });
});

describe("a partial result", () => {
  test.each([
    `1${"0".repeat(38)}::HUGEINT`,
    "INTERVAL '1 month 2 days 3 seconds'",
    "['-infinity'::DATE]",
    "'it''s'::ENUM('z', 'it''s')",
    "'101'::BIT",
    "1e60::BIGNUM",
    "'12:00:00+02'::TIMETZ",
    "union_value(b := 'x')::UNION(a INT, b VARCHAR)",
    "{a: INTERVAL 1 MONTH, b: [1, NULL]}::VARIANT",
    "(1, 'a')",
    "MAP {1: '{}'::JSON}",
    "'POINT(1 2)'::GEOMETRY",
  ])("keeps the type and value of %s", async (expression) => {
    const rows = `SELECT CASE WHEN i % 2 = 0 THEN ${expression} END AS c FROM range(3) r(i)`;
    const { fields, cells } = await query(engine, rows, [], { isPartial: true });
    const seen = "SELECT typeof(c), c::VARCHAR FROM";
    expect(await rowsOf(engine, `${seen} p`, [tableOf("p", fields, cells)])).toEqual(
      await rowsOf(engine, `${seen} (${rows})`),
    );
  });

  test.each([
    ["sum", "BIGINT", 4950],
    ["avg", "BIGINT", 49.5],
    ["avg", "DECIMAL(9,2)", 49.5],
    ["max", "VARCHAR", "99"],
    ["median", "BIGINT", 49.5],
    ["var_pop", "DOUBLE", expect.closeTo(833.25)],
  ])("carries the states of %s over %s", async (name, type, answer) => {
    const states = `SELECT ${name}(i::${type}) EXPORT_STATE AS s FROM range(100) r(i) GROUP BY i % 7`;
    const { fields, cells } = await query(engine, states, [], { isPartial: true });
    const merged = `SELECT finalize(combine_aggr(to_aggregate_state(s, '${name}', ['${type}']))) FROM p`;
    expect(await rowsOf(engine, merged, [tableOf("p", fields, cells, 2)])).toEqual([[answer]]);
  });
});
