import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { BINARY, type DataType, field, INT8, VARIANT } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { encodeJsonLines } from "../jsonl/write.ts";
import { openPath } from "../testing/reading.ts";
import { unshredder } from "./unshred.ts";

const folder = scratchFolder();
const wide = Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`k${i}`, "x".repeat(i)]));
const VALUES = [
  { a: 1, m: "short", z: [1, "two", null, { a: 2 }] },
  { a: "not a number", é: true, b: { c: [] } },
  { m: "long ".repeat(30), z: Array.from({ length: 300 }, (_, i) => i - 70_000) },
  { a: null },
  {},
  wide,
  [1.5, false],
  'a "string"',
  null,
];
const SHREDDINGS = [
  "STRUCT(a BIGINT, m VARCHAR, z BIGINT[])",
  "STRUCT(b STRUCT(c INT[]), k7 VARCHAR)",
  "DOUBLE[]",
  "VARCHAR",
];
const TYPED = [
  ["TINYINT", "-5", "-5"],
  ["SMALLINT", "-500", "-500"],
  ["BIGINT", "9007199254740993", "9007199254740993"],
  ["FLOAT", "0.1", "0.1"],
  ["DOUBLE", "nan", '"NaN"'],
  ["DECIMAL(5,2)", "-1.5", "-1.50"],
  ["DECIMAL(15,2)", "-1234567890123.45", "-1234567890123.45"],
  ["DECIMAL(38,1)", `${"9".repeat(37)}.5`, `${"9".repeat(37)}.5`],
  ["DATE", "1969-12-31", '"1969-12-31"'],
  ["TIME", "01:02:03.5", '"01:02:03.500000"'],
  ["TIMESTAMP", "2024-01-02 03:04:05", '"2024-01-02T03:04:05.000000"'],
  ["TIMESTAMPTZ", "2024-01-02 03:04:05+00", '"2024-01-02T03:04:05.000000Z"'],
  ["TIMESTAMP_NS", "2024-01-02 03:04:05.000000006", '"2024-01-02T03:04:05.000000006"'],
  ["UUID", "00112233-4455-6677-8899-aabbccddeeff", '"00112233-4455-6677-8899-aabbccddeeff"'],
  ["BLOB", "abc", '"YWJj"'],
];

const WRITE = `
import duckdb, json, sys
folder, values, shreddings, typed = sys.argv[1], *map(json.loads, sys.argv[2:])
db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
def copy(query, name, shredding):
    db.execute(f"COPY ({query}) TO '{folder}/{name}.parquet' (SHREDDING {{v: '{shredding}'}})")
db.execute("CREATE TABLE t AS SELECT unnest(?::VARCHAR[])::JSON::VARIANT v", [[json.dumps(value) for value in values]])
for i, shredding in enumerate(shreddings):
    copy("FROM t", i, shredding)
for kind, text, _ in typed:
    for name, shredding in [("typed", kind), ("untyped", "BOOLEAN")]:
        copy(f"SELECT '{text}'::{kind}::VARIANT v", f"{name} {kind}", shredding)
`;

beforeAll(() => runPython(["-c", WRITE, folder, ...[VALUES, SHREDDINGS, TYPED].map((part) => JSON.stringify(part))]));

async function linesOf(fields, batches): Promise<string[]> {
  let text = "";
  for await (const chunk of encodeJsonLines(fields, batches)) text += Buffer.from(chunk);
  return text.trimEnd().split("\n");
}

async function linesOfFile(name: string | number): Promise<string[]> {
  const file = await openPath("parquet", join(folder, `${name}.parquet`));
  expect(file.fields.map(({ type }) => type)).toEqual([VARIANT]);
  async function* batches() {
    for await (const { batch } of file.read({ columns: ["v"] })) yield batch;
  }
  return linesOf(file.fields, batches());
}

test.each(SHREDDINGS)("values that DuckDB shredded into %s are whole again", async (shredding) => {
  const index = SHREDDINGS.indexOf(shredding);
  expect(readFileSync(join(folder, `${index}.parquet`)).includes("typed_value")).toBe(true);
  expect((await linesOfFile(index)).map((line) => JSON.parse(line).v)).toEqual(VALUES);
});

test.each(TYPED)("a %s prints the same, shredded or not", async (type, _, json) => {
  for (const name of ["typed", "untyped"]) expect(await linesOfFile(`${name} ${type}`)).toEqual([`{"v":${json}}`]);
});

const struct = (parts: Record<string, DataType>): DataType => ({
  kind: "struct",
  fields: Object.entries(parts).map(([name, type]) => field(name, type)),
});
const SHREDDED = struct({ metadata: BINARY, value: BINARY, typed_value: struct({ b: struct({ typed_value: INT8 }) }) });
// By the specification: the names a, b and c, and the object {"a": true, "c": [7]}.
const NAMES = Uint8Array.of(1, 3, 0, 1, 2, 3, ...Buffer.from("abc"));
const REST = Uint8Array.of(2, 2, 0, 2, 0, 1, 7, 4, 3, 1, 0, 2, 0x0c, 7);

function print(metadata: Uint8Array, value: Uint8Array): Promise<string[]> {
  async function* batches() {
    yield { rowCount: 1, columns: [unshredder(VARIANT)(columnOf(SHREDDED, [[metadata, value, [[5n]]]]))] };
  }
  return linesOf([field("v", VARIANT)], batches());
}

test("an object's fields are sorted by name, as readers that search them need", async () => {
  expect(await print(NAMES, REST)).toEqual(['{"v":{"a":true,"b":5,"c":[7]}}']);
});

test("damaged values give JSON or a clear error", async () => {
  let refused = 0;
  await fc.assert(
    fc.asyncProperty(fc.nat(NAMES.length + REST.length - 1), fc.nat(255), async (at, byte) => {
      const bytes = Uint8Array.of(...NAMES, ...REST).with(at, byte);
      await print(bytes.subarray(0, NAMES.length), bytes.subarray(NAMES.length)).then(
        ([line]) => JSON.parse(line),
        (error) => {
          expect(error).toBeInstanceOf(TrawlError);
          refused++;
        },
      );
    }),
    { seed: 3, numRuns: 600 },
  );
  expect(refused).toBeGreaterThan(100);
});
