// The fixtures under testing/paimon hold Java's answers for ordinary histories. These are the edges that they avoid.
import { expect, test, vi } from "vitest";
import { DELETE, INSERT, UPDATE_BEFORE } from "../rows.ts";
import { BIGINT, INT, mergeVersions, STRING, schemaWith } from "../testing/memory-table.ts";

vi.mock("../../../../formats/registry.ts", () => ({
  loadFormat: async () => (await import("../testing/memory-table.ts")).memoryFormat,
}));

const type = (root, more = {}) => ({ root, nullable: true, ...more });
const decimal = (precision, scale) => type("DECIMAL", { precision, scale });
const row = (types) => type("ROW", { fields: schemaWith(types, 0).fields });
const text = (value) => Buffer.from(value);
const add = (value) => [INSERT, 1n, value];
const retract = (value) => [UPDATE_BEFORE, 1n, value];

async function aggregate(name, valueType, versions, options = {}) {
  const own = Object.entries({ "aggregate-function": name, ...options }).map(([key, value]) => [
    `fields.v.${key}`,
    value,
  ]);
  const schema = schemaWith({ k: INT, v: valueType }, 1, { "merge-engine": "aggregation", ...Object.fromEntries(own) });
  return (await mergeVersions(schema, versions))[0].v;
}

test.each([
  ["sum", BIGINT, [add(2n ** 62n), add(2n ** 62n - 1n)], 2n ** 63n - 1n],
  ["sum", BIGINT, [retract(2n ** 32n), add(null), add(1n)], 1n - 2n ** 32n],
  ["sum", type("FLOAT"), [add(2 ** 24), add(1), add(1)], 2 ** 24],
  ["sum", decimal(38, 0), [add(10n ** 37n), retract(-(10n ** 37n)), add(-1n)], 2n * 10n ** 37n - 1n],
  ["sum", decimal(38, 0), [add(10n ** 38n - 1n), add(10n ** 38n - 1n)], null],
  ["sum", type("TINYINT"), [add(127n), add(1n)], -128n],
  ["sum", BIGINT, [add(2n ** 62n), add(2n ** 62n)], -(2n ** 63n)],
  ["product", INT, [add(2n ** 31n - 1n), add(2n ** 31n - 1n)], 1n],
  ["product", INT, [add(7n), add(-3n), retract(2n)], -10n],
  ["product", decimal(10, 2), [add(125n), add(50n), retract(40n)], 158n],
  ["max", type("DOUBLE"), [add(1), add(Number.NaN), add(2)], Number.NaN],
  ["first_value", INT, [add(null), add(1n)], null],
  ["listagg", STRING, [add(text("a")), add(text(" \t")), add(text("\u00a0"))], "a,\u00a0"],
  ["collect", type("ARRAY", { element: INT }), [add([1n, null, 1n]), retract([1n, null, 2n])], [1n]],
])("%s of %o", async (name, valueType, versions, expected) => {
  expect(await aggregate(name, valueType, versions)).toEqual(expected);
});

test.each([
  ["sum", type("TINYINT"), [add(127n), add(1n)]],
  ["sum", BIGINT, [add(2n ** 62n), add(2n ** 62n)]],
  ["sum", BIGINT, [retract(-(2n ** 63n)), add(null)]],
  ["product", INT, [add(2n ** 16n), add(2n ** 15n)]],
  ["product", INT, [add(1n), retract(0n)]],
  ["product", decimal(10, 2), [add(100n), retract(300n)]],
])("%s of %o fails where Java throws", async (name, valueType, versions) => {
  const strict = { [`${name}.fail-on-overflow`]: "true" };
  await expect(aggregate(name, valueType, versions, strict)).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
});

test("merge_map_with_keytime keeps the later time and removes a key on null", async () => {
  const map = type("MAP", { key: INT, value: row({ at: STRING, n: INT }) });
  const entry = (key, at, n) => [key, [text(at), n]];
  const versions = [add([entry(1n, "5", 1n), entry(2n, "5", 1n)]), add([entry(1n, "40", 2n), [2n, null]])];
  const merged = await aggregate("merge_map_with_keytime", map, versions, { "ts-field": "at" });
  expect(merged).toEqual([[1n, { at: "5", n: 1n }]]);
});

test("nested rows follow their key, sequence and limit", async () => {
  const table = type("ARRAY", { element: row({ id: INT, n: INT }) });
  const rows = (...pairs) => add(pairs.map((pair) => pair.map((cell) => (cell === null ? null : BigInt(cell)))));
  const versions = [rows([1, 5], [null, 1]), rows([1, null], [2, 1], [3, 1])];
  const keyed = { "nested-key": "id", "nested-key-null-strategy": "ignore" };
  const [one, two, three] = [5n, 1n, 1n].map((n, i) => ({ id: BigInt(i + 1), n }));
  const limited = { ...keyed, "nested-sequence-field": "n", "count-limit": "2" };
  expect(await aggregate("nested_update", table, versions, limited)).toEqual([one, two]);
  expect(await aggregate("nested_partial_update", table, versions, keyed)).toEqual([one, two, three]);
});

test.each([
  [{ "merge-engine": "first-row" }, /first-row.*ignore-delete/],
  [{ "merge-engine": "partial-update" }, /partial-update.*remove-record-on-delete/],
  [{ "merge-engine": "aggregation", "fields.v.aggregate-function": "max" }, /max.*fields\.v\.ignore-retract/],
  [{ "merge-engine": "aggregation", "fields.v.aggregate-function": "hll_sketch" }, /"hll_sketch"/],
  [{ "merge-engine": "newest" }, /merge engine "newest"/],
])("%o refuses to merge a delete, and says why", async (options, message) => {
  const merging = mergeVersions(schemaWith({ k: INT, v: INT }, 1, options), [add(1n), [DELETE, 1n, 1n]]);
  await expect(merging).rejects.toMatchObject({ code: "UNSUPPORTED", message: expect.stringMatching(message) });
});

test("a sequence group removes the row whichever columns are selected", async () => {
  const schema = schemaWith({ k: INT, s: INT, v: INT }, 1, {
    "merge-engine": "partial-update",
    "fields.s.sequence-group": "v",
    "partial-update.remove-record-on-sequence-group": "s",
  });
  const read = (sequence) =>
    mergeVersions(
      schema,
      [
        [INSERT, 1n, 5n, 1n],
        [DELETE, 1n, sequence, null],
      ],
      { columns: [schema.fields[0]] },
    );
  expect(await read(4n)).toEqual([{ k: 1n }]);
  expect(await read(5n)).toEqual([]);
});

test.each([
  ["hll_sketch", "UNSUPPORTED", /several values in the column v.*compact/],
  ["rbm32", "CORRUPT_DATA", /column v is merged with rbm32/],
])("two values that %s cannot merge are refused", async (name, code, message) => {
  const merging = aggregate(name, type("VARBINARY", { length: 9 }), [add(Buffer.of(7)), add(Buffer.of(7))]);
  await expect(merging).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});
