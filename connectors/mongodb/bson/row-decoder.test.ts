import fc from "fast-check";
import { Binary, BSON, Decimal128, Double, Long, ObjectId, Timestamp, UUID } from "mongodb";
import { describe, expect, test } from "vitest";
import { formatFields } from "../../../shared/columns/schema/format-type.ts";
import { parseBsonFields, parseFields } from "../../../shared/columns/schema/type-syntax.ts";
import { rowsOfBatch } from "../../../testing/rows.ts";
import { checkedMapping } from "../schema/mapping.ts";
import { anyDocument, bsonOf, rawDocument } from "../testing/values.ts";
import { Bson, TAG } from "./layout.ts";
import { DocumentDecoder } from "./row-decoder.ts";

function decoderOf(text: string, documents: object[], mismatch: "error" | "null") {
  const schema = checkedMapping(parseBsonFields(text));
  const decoder = new DocumentDecoder(schema, { namespace: "db.c", schema, mismatch });
  for (const document of documents) decoder.append(new Bson(bsonOf(document)), 0);
  return { schema, decoder };
}

function decode(text: string, documents: object[], mismatch: "error" | "null" = "error") {
  const { schema, decoder } = decoderOf(text, documents, mismatch);
  return rowsOfBatch(schema, decoder.finish());
}

const jsonOf = (document: object) => decode("d JSON FROM $ROOT", [document])[0].d;
const decimal = (text: string) => Decimal128.fromString(text);
const long = (value: bigint) => Long.fromBigInt(value);
const nested = (depth: number): object => (depth === 1 ? {} : { a: nested(depth - 1) });
const DAY = 86_400_000;

describe("numbers of another BSON type", () => {
  const double = (value: number) => new Double(value);
  const bytesOf = (text: string) => `0x${Buffer.from(decimal(text).bytes).toString("hex")}`;
  // biome-ignore format: A row is a column type, a value, and what it reads as. Null is a mismatch.
  test.each<[string, unknown, unknown]>([
    ["INT", double(-7), -7n], ["INT", double(-0), 0n], ["INT", decimal("1.200E2"), 120n],
    ["INT", double(2 ** 31), null], ["INT", double(0.5), null], ["INT", Number.NaN, null], ["INT", decimal("1E6000"), null],
    ["BIGINT", double(-(2 ** 63)), -(2n ** 63n)], ["BIGINT", double(-(2 ** 40) - 1), -(2n ** 40n) - 1n], ["BIGINT", double(2 ** 63), null],
    ["UBIGINT", double(2 ** 63), 2n ** 63n], ["UBIGINT", double(-1), null], ["UINT", decimal("4294967295"), 2n ** 32n - 1n],
    ["DOUBLE", 10, 10], ["DOUBLE", long(2n ** 60n), 2 ** 60], ["DOUBLE", long(2n ** 53n + 1n), null],
    ["DOUBLE", decimal("-12.3750"), -12.375], ["DOUBLE", decimal("1E22"), 1e22], ["DOUBLE", decimal("1E23"), null],
    ["DOUBLE", decimal("9.99"), null], ["DOUBLE", decimal("1E400"), null], ["DOUBLE", decimal("1E-6000"), null],
    ["DOUBLE", decimal("NaN"), Number.NaN], ["DOUBLE", decimal("-Infinity"), -Infinity],
    ["FLOAT", 2 ** 24, 2 ** 24], ["FLOAT", 2 ** 24 + 1, null], ["FLOAT", decimal("0.5"), 0.5],
    ["DECIMAL(5,2)", 0, 0n], ["DECIMAL(5,2)", -999, -99900n], ["DECIMAL(5,2)", 1000, null],
    ["DECIMAL(5,2)", 0.25, 25n], ["DECIMAL(5,2)", 0.125, null], ["DECIMAL(5,2)", 9.99, null], ["DECIMAL(5,2)", Infinity, null],
    ["DECIMAL(38,2)", Long.MIN_VALUE, -(2n ** 63n) * 100n],
    ["DECIMAL128", -5, bytesOf("-5")], ["DECIMAL128", 0.375, bytesOf("0.375")], ["DECIMAL128", 0.1, null],
    ["DECIMAL128", Number.NaN, bytesOf("NaN")], ["DECIMAL128", -Infinity, bytesOf("-Infinity")],
  ])("%s reads %o as %o", (type, v, expected) => {
    expect(decode(`v ${type}`, [{ v }], "null")).toEqual([{ v: expected }]);
  });
});

test.each([
  [7, "the document with _id 7 has"],
  ["a", 'the document with _id "a" has'],
  [new ObjectId("ab".repeat(12)), `the document with _id {"$oid":"${"ab".repeat(12)}"} has`],
  ["x".repeat(1000), "xxx... has"],
  [undefined, "but a document has"],
])("a mismatch names the document (%#)", (_id, words) => {
  expect(() => decode("v INT", [{ v: 1 }, { v: "one", _id }])).toThrow(words);
});

describe("typed columns", () => {
  const doubles = [Number.NaN, Infinity, -Infinity, -0, 5e-324, Number.MAX_VALUE];
  const uuid = "00112233445566778899aabbccddeeff";
  test.each<[string, [unknown, unknown][], unknown[]]>([
    [
      "BOOLEAN",
      [
        [true, true],
        [false, false],
      ],
      [1, "true"],
    ],
    [
      "TINYINT",
      [
        [-128, -128n],
        [127, 127n],
      ],
      [128, -129, long(2n ** 32n)],
    ],
    ["USMALLINT", [[65535, 65535n]], [65536, -1]],
    [
      "INT",
      [
        [-(2 ** 31), -(2n ** 31n)],
        [long(2n ** 31n - 1n), 2n ** 31n - 1n],
      ],
      [long(2n ** 31n), new Double(1.5), "1", [1]],
    ],
    ["UINT", [[long(2n ** 32n - 1n), 2n ** 32n - 1n]], [-1, long(2n ** 32n)]],
    [
      "BIGINT",
      [
        [Long.MIN_VALUE, -(2n ** 63n)],
        [Long.MAX_VALUE, 2n ** 63n - 1n],
        [-1, -1n],
      ],
      [new Date(0), decimal("1.1")],
    ],
    ["UBIGINT", [[Long.MAX_VALUE, 2n ** 63n - 1n]], [-1]],
    ["DOUBLE", doubles.map((value) => [new Double(value), value]), ["1", decimal("0.1")]],
    [
      "FLOAT",
      [
        [0.5, 0.5],
        [Number.NaN, Number.NaN],
      ],
      [0.1, 1e300],
    ],
    [
      "NUMBER",
      [
        [-1, -1],
        [0.1, 0.1],
        [Long.MIN_VALUE, -(2 ** 63)],
      ],
      [long(2n ** 53n + 1n), Long.MAX_VALUE],
    ],
    [
      "DECIMAL(5,2)",
      [
        [decimal("-999.99"), -99999n],
        [decimal("1.5000"), 150n],
        [decimal("1E2"), 10000n],
        [decimal("-0"), 0n],
        [decimal("0E6000"), 0n],
      ],
      ["1000", "0.001", "NaN", "-Infinity", "1E6000", "1E-6000"].map(decimal),
    ],
    ["DECIMAL(76,40)", [[decimal(`-${"9".repeat(34)}`), -(10n ** 34n - 1n) * 10n ** 40n]], [decimal("1E36")]],
    ["DECIMAL128", [[decimal("NaN"), `0x${"00".repeat(15)}7c`]], [new UUID(uuid)]],
    [
      "STRING",
      ["", "a\0b", "é😀", "é".repeat(300)].map((value) => [value, value]),
      [1, new ObjectId(), new BSON.BSONSymbol("a")],
    ],
    ["OBJECTID", [[new ObjectId("ff".repeat(12)), `0x${"ff".repeat(12)}`]], ["ff".repeat(12)]],
    [
      "BINARY(2)",
      [
        [Buffer.alloc(0), "0x"],
        [Buffer.of(1, 2, 3), "0x010203"],
      ],
      [new UUID(uuid), "a"],
    ],
    ["UUID", [[new UUID(uuid), `0x${uuid}`]], [Buffer.from(uuid, "hex"), new Binary(Buffer.of(1), 4)]],
    [
      "BSON_BINARY",
      [2, 255].map((subtype) => [new Binary(Buffer.of(7), subtype), { subtype: BigInt(subtype), data: "0x07" }]),
      [7],
    ],
    [
      "BSON_TIMESTAMP",
      [[new Timestamp({ t: 2 ** 32 - 1, i: 2 }), { seconds: 2n ** 32n - 1n, increment: 2n }]],
      [new Date(0)],
    ],
    ["TIMESTAMPTZ(3)", [[new Date(-1), -1n]], [long(1n), "2024-01-01"]],
    ["TIMESTAMP(0)", [[new Date(-1000), -1n]], [new Date(1)]],
    ["TIMESTAMP(9)", [[new Date(1), 1_000_000n]], [new Date(2 ** 44)]],
    ["DATE", [[new Date(-DAY), -1n]], [new Date(1)]],
    [
      "ARRAY<ARRAY<INT>>",
      [
        [
          [[1, null], null, []],
          [[1n, null], null, []],
        ],
      ],
      [1, [1], [[1], [2, "x"]], {}],
    ],
    [
      "MAP<STRING, INT>",
      [
        [
          { a: 1, é: null },
          [
            ["a", 1n],
            ["é", null],
          ],
        ],
      ],
      [[], { a: 1, b: "x" }],
    ],
    [
      "STRUCT<a STRING, b ARRAY<INT>>",
      [
        [
          { b: [1], c: 0 },
          { a: null, b: [1n] },
        ],
      ],
      [1, [], { a: "kept?", b: [1, "x"] }],
    ],
    ["BSON", [[{}, "0x0500000000"]], [[]]],
  ])("%s", (type, fitting, misfits) => {
    const documents = [...fitting.map(([v]) => ({ v })), { v: null }, {}];
    const expected = [...fitting.map(([, v]) => v), null, null];
    expect(decode(`v ${type}`, documents)).toEqual(expected.map((v) => ({ v })));
    for (const v of misfits) {
      expect(() => decode(`v ${type}`, [{ v }])).toThrow(expect.objectContaining({ code: "SCHEMA_MISMATCH" }));
      // What follows a rolled-back value shows whether any of it stayed.
      const rows = decode(`v ${type}, n INT`, [...documents, { v, n: 1 }, ...documents], "null");
      expect(rows.map((row) => row.v)).toEqual([...expected, null, ...expected]);
      expect(rows[documents.length].n).toBe(1n);
    }
  });

  test("dates keep all 64 bits", () => {
    const ends = ["0000000000000080", "ffffffffffffff7f"].map((hex) => rawDocument([TAG.date, "v", hex]));
    expect(decode("v TIMESTAMPTZ(3)", ends)).toEqual([{ v: -(2n ** 63n) }, { v: 2n ** 63n - 1n }]);
    expect(jsonOf(ends[1])).toBe('{"v":{"$date":{"$numberLong":"9223372036854775807"}}}');
  });

  test("decimals are exact on both sides of 2^53", () => {
    const digits = fc
      .integer({ min: 0, max: 112 })
      .chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits)));
    const property = fc.property(digits, fc.integer({ min: 0, max: 4 }), (value, scale) => {
      const [{ v }] = decode("v DECIMAL(38,4)", [{ v: decimal(`${value}E-${scale}`) }]);
      expect(v).toBe(value * 10n ** BigInt(4 - scale));
    });
    fc.assert(property, { seed: 5, numRuns: 300 });
  });

  test("a mismatch names the namespace, the field and both types, and not the value", () => {
    const attempt = () => decode("a ARRAY<STRUCT<b INT>>", [{ a: [{ b: "secret" }] }]);
    expect(attempt).toThrow(/^Field "a\[\].b" of db.c is read as INT, but a document has BSON type string there/);
    expect(attempt).not.toThrow(/secret/);
  });

  test("text that is not UTF-8 and a repeated name are mismatches", () => {
    const broken = rawDocument([TAG.string, "v", "02000000ff00"]);
    for (const schema of ["v STRING", "v JSON", "v JSON FROM $ROOT", "v JSON FROM $REST"]) {
      expect(() => decode(schema, [broken])).toThrow("not UTF-8");
      expect(decode(schema, [broken], "null")).toEqual([{ v: null }]);
    }
    const twice = rawDocument([TAG.bool, "v", "00"], [TAG.bool, "v", "01"]);
    expect(() => decode("v BOOLEAN", [twice])).toThrow("two fields of that name");
    expect(decode("v BOOLEAN", [twice, { v: true }], "null")).toEqual([{ v: null }, { v: true }]);
  });
});

describe("paths", () => {
  const schema = "dotted INT FROM `a.b`, inner INT FROM a.b, deep STRING FROM a.`c d`.e, A INT";

  test("are case-sensitive segments", () => {
    expect(decode(schema, [{ A: 3, a: { b: 2, "c d": { e: "x" } }, "a.b": 1 }, { a: null }, { a: { B: 1 } }])).toEqual([
      { dotted: 1n, inner: 2n, deep: "x", A: 3n },
      { dotted: null, inner: null, deep: null, A: null },
      { dotted: null, inner: null, deep: null, A: null },
    ]);
  });

  test("do not lead through a scalar or an array", () => {
    for (const a of [5, [{ b: 1 }]]) expect(() => decode(schema, [{ a }])).toThrow("where its path needs a document");
  });

  test("print as they are parsed, and only for BSON", () => {
    const text = `${schema}, s STRUCT<id OBJECTID FROM _id, r JSON FROM \`$ROOT\`>, all BSON FROM $ROOT, _rest JSON FROM $REST`;
    expect(formatFields(parseBsonFields(text))).toBe(text);
    for (const foreign of ["a JSON", "a INT FROM b"]) expect(() => parseFields(foreign)).toThrow("Invalid schema");
    for (const path of ["", "a.", "a..b", ".a"])
      expect(() => parseBsonFields(`a INT FROM ${path}`)).toThrow("Invalid schema");
  });

  test("$REST holds what no column does, at any depth", () => {
    const rows = decode("a INT, s STRUCT<x INT>, l ARRAY<STRUCT<x INT>>, p INT FROM q.r, rest JSON FROM $REST", [
      { a: 1, s: { x: 1 }, l: [{ x: 1 }, null], q: { r: 1 } },
      { b: null, a: 1, s: { x: 1, y: "y" }, l: [{ x: 1 }, { y: true }], q: { r: 1, t: {} } },
    ]);
    expect(rows.map((row) => row.rest)).toEqual([null, '{"b":null,"s":{"y":"y"},"l":[{},{"y":true}],"q":{"t":{}}}']);
  });
});

test.each([{ b: true }, { s: { y: true } }, { l: [{}, { y: true }] }])(
  "a lone field with no column is kept: %j",
  (odd) => {
    const plain = { a: 1, s: { x: 1 }, l: [{ x: 1 }] };
    const rows = decode("a INT, s STRUCT<x INT>, l ARRAY<STRUCT<x INT>>, rest JSON FROM $REST", [plain, odd, plain]);
    expect(rows.map((row) => row.rest)).toEqual([null, JSON.stringify(odd), null]);
  },
);

describe("a value that is read as NULL", () => {
  const schema =
    "a INT, s STRUCT<x STRING, y INT>, l ARRAY<BOOLEAN>, p INT FROM q.r, t STRING FROM q.t, rest JSON FROM $REST";
  const fitting = { a: 1, s: { x: "x", y: 1 }, l: [true], q: { r: 1, t: "t" } };
  const broken: [number, string, string] = [TAG.string, "a", "02000000ff00"];

  test.each([
    [{ a: "x" }, { a: "x" }, { a: 1 }],
    [{ s: { x: "kept", y: true } }, { s: { x: "kept", y: true } }, { s: 1 }],
    [{ l: [true, "x", "y"] }, { l: [true, "x", "y"] }, { l: 1 }],
    [{ q: { r: "x", t: "t" } }, { q: { r: "x" } }, { p: 1 }],
    [{ q: [] }, { q: [] }, { p: 1, t: 1 }],
  ])("is counted, and stays whole in the rest: %j", (misfit, rest, counts) => {
    const documents = [{ ...fitting, ...misfit }, fitting];
    expect(decode(schema, documents, "null").map((row) => row.rest)).toEqual([JSON.stringify(rest), null]);
    expect(decoderOf(schema, documents, "null").decoder.nulled()).toEqual(counts);
  });

  test("is counted once when its name repeats", () => {
    const thrice = rawDocument([TAG.bool, "a", "00"], [TAG.bool, "a", "01"], [TAG.null, "a", ""]);
    expect(decode(schema, [thrice], "null")[0].rest).toBe('{"a":false,"a":true,"a":null}');
    expect(decoderOf(schema, [thrice], "null").decoder.nulled()).toEqual({ a: 1 });
  });

  test("does not cost $REST its other fields when it is not UTF-8", () => {
    expect(decode(schema, [rawDocument(broken, [TAG.bool, "z", "01"])], "null")[0].rest).toBe('{"z":true}');
  });
});

describe("Extended JSON", () => {
  test("agrees with the bson package's", () => {
    const property = fc.property(anyDocument, (document) => {
      expect(jsonOf(document)).toBe(BSON.EJSON.stringify(document, { relaxed: false }));
    });
    fc.assert(property, { seed: 11, numRuns: 500 });
  });

  test("keeps what that package's objects lose", () => {
    const pointer = `020000006300${"ab".repeat(12)}`;
    expect(jsonOf(rawDocument([TAG.undefined, "b", ""], [TAG.dbPointer, "1", pointer], [TAG.null, "b", ""]))).toBe(
      `{"b":{"$undefined":true},"1":{"$dbPointer":{"$ref":"c","$id":{"$oid":"${"ab".repeat(12)}"}}},"b":null}`,
    );
    expect(decode("v JSON", [{ v: null }, {}])).toEqual([{ v: "null" }, { v: null }]);
  });
});

describe("limits", () => {
  const pastLimit = expect.objectContaining({ code: "LIMIT_EXCEEDED" });

  test("of depth, under either policy, but not for raw bytes", () => {
    expect(jsonOf(nested(64))).toBe(JSON.stringify(nested(64)));
    expect(() => decode("d JSON FROM $ROOT", [nested(65)], "null")).toThrow(pastLimit);
    expect(decode("d BSON FROM $ROOT", [nested(180)])).toEqual([{ d: `0x${bsonOf(nested(180)).toString("hex")}` }]);
  });

  test("of elements", () => {
    expect(jsonOf({ a: Array(900_000).fill({}) })).toBe(`{"a":[${Array(900_000).fill("{}")}]}`);
    expect(() => decode("a ARRAY<BOOLEAN>", [{ a: Array(1_000_000).fill(true) }])).toThrow(pastLimit);
  });

  test("of what an array swells to", () => {
    const struct = Array.from({ length: 200 }, (_, i) => `f${i} DECIMAL(76)`).join(",");
    expect(() => decode(`a ARRAY<STRUCT<${struct}>>`, [{ a: Array(100_000).fill({}) }])).toThrow(pastLimit);
  });

  test("of mapped fields and types", () => {
    const wide = (count: number) => Array.from({ length: count }, (_, i) => `f${i} INT`).join(",");
    expect(decode(wide(4096), [{ f4095: 1 }])[0].f4095).toBe(1n);
    expect(() => decode(wide(4097), [])).toThrow("more than 4096");
    for (const type of ["TIME", "FIXED_BINARY(5)", "MAP<INT, INT>", "INT FROM $REST", "STRUCT<a JSON FROM $ROOT>"]) {
      expect(() => decode(`v ${type}`, [])).toThrow("Option mongodb.schema is wrong");
    }
  });
});
