import fc from "fast-check";
import { expect, test } from "vitest";
import { WINDOW_BYTES } from "../../../../shared/columns/kernels/layout.ts";
import { isAscendingIntegers } from "../../../../shared/columns/kernels/sorted-runs.ts";
import { BINARY, INT8, INT32, INT64 } from "../../../../shared/columns/types.ts";
import { columnOf } from "../../../../shared/columns/values/scalar.ts";
import { compareKeys } from "../../model/keys.ts";
import { KeySorter } from "./key-sorter.ts";

/** Values that gather around a few places, so that some lie close together and others far apart. */
function integersUpTo(most) {
  const places = fc.array(fc.oneof(fc.bigInt(-most - 1n, most), fc.constantFrom(-most - 1n, 0n, most)), {
    minLength: 1,
    maxLength: 3,
  });
  return fc.tuple(places, fc.bigInt(0n, 70n)).map(([centres, bits]) =>
    fc
      .tuple(fc.constantFrom(...centres), fc.bigInt(-4n, 4n), fc.bigInt(-2n, 2n))
      .map(([centre, far, near]) => centre + (far << bits) + near)
      .map((value) => (value > most ? most : value < -most - 1n ? -most - 1n : value)),
  );
}

const someBytes = fc.array(fc.constantFrom(0, 1, 128, 255), { maxLength: 11, size: "max" });
const bytesAfterPrefixes = fc
  .array(someBytes, { minLength: 1, maxLength: 2 })
  .map((prefixes) => fc.tuple(fc.constantFrom(...prefixes), someBytes).map((parts) => Uint8Array.from(parts.flat())));

/** A type, and a source of its values. */
const anyColumn = fc.oneof(
  ...[
    [INT8, integersUpTo(127n)],
    [{ kind: "int", bits: 16, signed: true }, integersUpTo(2n ** 15n - 1n)],
    [INT32, integersUpTo(2n ** 31n - 1n)],
    [INT64, integersUpTo(2n ** 63n - 1n)],
    [{ kind: "decimal", precision: 38, scale: 0 }, integersUpTo(10n ** 38n - 2n)],
    [BINARY, bytesAfterPrefixes],
    [INT32, fc.constant(fc.option(fc.bigInt(-3n, 3n)))],
    [INT64, fc.constant(fc.constant(7n))],
    [{ kind: "float", bits: 64 }, fc.constant(fc.double())],
    [{ kind: "bool" }, fc.constant(fc.boolean())],
  ].map(([type, values]) => fc.tuple(fc.constant(type), values)),
);

function expectSorted(sorter, types, stretches) {
  const keys = stretches.flatMap((stretch) => stretch.toSorted(compareKeys));
  const edges = [0];
  for (const { length } of stretches) edges.push(edges.at(-1) + length);
  const columns = types.map((type, i) =>
    columnOf(
      type,
      keys.map((key) => key[i]),
    ),
  );
  const order = [...keys.keys()].sort((a, b) => compareKeys(keys[a], keys[b]));
  const starts = [...order.keys()].filter((at) => at === 0 || compareKeys(keys[order[at - 1]], keys[order[at]]) !== 0);
  const sorted = sorter.sort(columns, edges);
  expect(sorted.order.join()).toBe(order.join());
  expect(sorted.starts.join()).toBe([...starts, keys.length].join());
}

test("sorted stretches of any keys are merged as a stable sort orders them", () => {
  const sorter = new KeySorter();
  const cases = fc.array(anyColumn, { minLength: 1, maxLength: 3 }).chain((columns) => {
    const stretch = fc.array(fc.tuple(...columns.map(([, values]) => values)), {
      minLength: 1,
      maxLength: 30,
      size: "max",
    });
    return fc.tuple(fc.constant(columns.map(([type]) => type)), fc.array(stretch, { minLength: 1, maxLength: 7 }));
  });
  fc.assert(
    fc.property(cases, ([types, stretches]) => expectSorted(sorter, types, stretches)),
    { seed: 1, numRuns: 600 },
  );
});

test.each([45n, 46n, 47n, 48n])("70,000 keys that span %d bits, about as many as their ranks can hold", (bits) => {
  const stretch = (step, length) => Array.from({ length }, (_, i) => [BigInt(i * step)]);
  expectSorted(new KeySorter(), [INT64], [stretch(2, 40_000), stretch(3, 30_000), [[2n ** bits - 1n]]]);
});

test.each([INT32, INT64])("a repeated integer of $bits bits is found on either side of a step's end", (type) => {
  const perStep = WINDOW_BYTES / (type.bits / 8);
  const values = Array.from({ length: perStep + 2 }, (_, i) => BigInt(i - 100) << BigInt(type.bits - 32));
  expect(isAscendingIntegers(columnOf(type, values))).toBe(true);
  for (const row of [1, perStep - 1, perStep, perStep + 1]) {
    expect(isAscendingIntegers(columnOf(type, values.with(row, values[row - 1])))).toBe(false);
  }
});
