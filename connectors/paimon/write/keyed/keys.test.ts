import fc from "fast-check";
import { expect, test } from "vitest";
import { columnOf, type Scalar } from "../../../../shared/columns/values/scalar.ts";
import { parseAtomicType } from "../../metadata/schema-json.ts";
import { encodeRow } from "../../model/binary-row-writer.ts";
import { compareKeys } from "../../model/keys.ts";
import { murmur3 } from "../../model/murmur.ts";
import { toDataType } from "../../model/types.ts";
import { bucketsOf } from "./bucket-hash.ts";
import { RowSorter } from "./sort-rows.ts";

const bits = (count: number) => fc.bigInt(-(2n ** BigInt(count - 1)), 2n ** BigInt(count - 1) - 1n);
/** Few different bytes, so that values share long beginnings and differ only in zeros at their ends. */
const bytes = fc.array(fc.constantFrom(0, 0, 0, 1, 0x7f, 0xff), { maxLength: 18 }).map((all) => Uint8Array.from(all));
const VALUES: Record<string, fc.Arbitrary<Scalar>> = {
  BOOLEAN: fc.boolean(),
  TINYINT: bits(8),
  SMALLINT: bits(16),
  INT: bits(32),
  DATE: bits(32),
  "TIME(3)": fc.bigInt(0n, 86_399_999n),
  BIGINT: fc.oneof(bits(64), bits(34)),
  FLOAT: fc.float(),
  DOUBLE: fc.double(),
  "DECIMAL(18, 2)": bits(59),
  "DECIMAL(38, 2)": fc.oneof(bits(9), bits(126)),
  "TIMESTAMP(0)": bits(38),
  "TIMESTAMP(3)": bits(48),
  "TIMESTAMP(6)": bits(58),
  "TIMESTAMP(9)": bits(64),
  BYTES: bytes,
};

/** Rows drawn from few values a column, so that keys repeat. */
const tables = fc.array(fc.constantFrom(...Object.keys(VALUES)), { minLength: 1, maxLength: 3 }).chain((names) =>
  fc
    .tuple(...names.map((name) => fc.array(VALUES[name], { minLength: 1, maxLength: 40, size: "max" })))
    .chain((pools) =>
      fc.array(fc.tuple(...pools.map((pool) => fc.constantFrom(...pool))), {
        minLength: 1,
        maxLength: 200,
        size: "max",
      }),
    )
    .map((rows) => {
      const types = names.map((name) => parseAtomicType(name, ""));
      return {
        rows,
        types,
        columns: types.map((type, i) =>
          columnOf(
            toDataType(type),
            rows.map((row) => row[i]),
          ),
        ),
      };
    }),
);
const sorter = new RowSorter();
const RUNS = { seed: 21, numRuns: 200 };

test("rows are sorted as keys compare, and equal keys keep their order", () => {
  fc.assert(
    fc.property(tables, ({ rows, columns }) => {
      const expected = [...rows.keys()].sort((a, b) => compareKeys(rows[a], rows[b]));
      const { order, repeats } = sorter.sort(columns);
      expect([...order]).toEqual(expected);
      expect([...repeats]).toEqual(
        expected.map((row, i) => Number(i > 0 && compareKeys(rows[expected[i - 1]], rows[row]) === 0)),
      );
    }),
    RUNS,
  );
});

test("the hash of columns is that of each key's BinaryRow", () => {
  fc.assert(
    fc.property(tables, ({ rows, types, columns }) => {
      const hashes = rows.map((row) => murmur3(new Int32Array(Uint8Array.from(encodeRow(row, types)).buffer, 4)));
      expect([...bucketsOf(columns, types, 9973)]).toEqual(hashes.map((hash) => Math.abs(hash % 9973)));
    }),
    RUNS,
  );
});
