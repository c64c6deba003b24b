import fc from "fast-check";
import { expect, test } from "vitest";
import { ColumnBuilder } from "../builder.ts";
import { joinLazily } from "../joined-column.ts";
import { anyType, typedCells } from "../testing/arbitraries.ts";
import { BINARY } from "../types.ts";
import { columnOf, scalarsOf } from "../values/scalar.ts";
import { STEP, WINDOW_BYTES } from "./layout.ts";
import { takeRows } from "./take.ts";

function expectTaken(type, cells, ...picks) {
  const target = new ColumnBuilder(type);
  for (const rows of picks) takeRows(target, columnOf(type, cells), Int32Array.from(rows));
  expect(scalarsOf(target.finish())).toEqual(picks.flat().map((row) => cells[row]));
}

test("any rows of any type come out as an array gives them", () => {
  const picks = fc.array(fc.array(fc.nat(), { maxLength: 40, size: "max" }), { maxLength: 3 });
  const property = fc.property(typedCells(anyType), picks, ([type, cells], numbers) =>
    expectTaken(type, cells, ...numbers.map((some) => some.map((number) => number % cells.length))),
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("rows of a joined column come out as those of its ranges, before and after it is looked into", () => {
  const ends = fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 4 });
  const numbers = fc.array(fc.nat(), { maxLength: 40, size: "max" });
  const property = fc.property(typedCells(anyType), ends, numbers, ([type, cells], pairs, numbers) => {
    const ranges = [[0, 1], ...pairs].map((pair, i) => {
      const own = i % 2 === 0 ? cells : cells.toReversed();
      const [start, end] = pair.map((number) => number % (cells.length + 1)).sort((a, b) => a - b);
      return { column: columnOf(type, own), start, end, cells: own.slice(start, end) };
    });
    const all = ranges.flatMap((range) => range.cells);
    const rows = Int32Array.from(numbers, (number) => number % all.length);
    const joined = joinLazily(new ColumnBuilder(type), ranges);
    const target = new ColumnBuilder(type);
    takeRows(target, joined, rows);
    expect(scalarsOf({ ...joined })).toEqual(all);
    takeRows(target, joined, rows);
    expect(scalarsOf(target.finish())).toEqual([...rows, ...rows].map((row) => all[row]));
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test("more rows than a step, with one long value in any place", () => {
  const rows = Array.from({ length: STEP + 5 }, (_, i) => (i * 5) % 6);
  for (let long = 0; long < 6; long++) {
    const cells = Array.from({ length: 6 }, (_, row) => new Uint8Array(row === long ? 17 : row).fill(row));
    expectTaken(BINARY, cells, rows);
  }
});

test("a value that is larger than the kernels' window", () => {
  expectTaken(BINARY, [Uint8Array.of(1), new Uint8Array(WINDOW_BYTES + 1).fill(2), null], [2, 1, 0]);
});
