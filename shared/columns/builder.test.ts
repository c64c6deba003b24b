import fc from "fast-check";
import { expect, test } from "vitest";
import { countBits } from "./bitmap.ts";
import { ColumnBuilder } from "./builder.ts";
import { firstRows } from "./column.ts";
import { anyType, typedCells } from "./testing/arbitraries.ts";
import { byteWidth, hasOffsets } from "./types.ts";
import { appendScalar, ConstantColumn, columnOf, scalarsOf } from "./values/scalar.ts";

function expectWellFormed(column) {
  const { type, length, nullCount, validity, offsets, values, children } = column;
  if (nullCount > 0 && type.kind !== "null") expect(length - countBits(validity, 0, length)).toBe(nullCount);
  if (byteWidth(type) > 0) expect(values.length).toBe(length * byteWidth(type));
  if (hasOffsets(type)) expect([offsets.length, offsets[0]]).toEqual([length + 1, 0]);
  if (hasOffsets(type)) expect((children[0] ?? values).length).toBe(offsets[length]);
  else for (const child of children) expect(child.length).toBe(length * (type.size ?? 1));
  children.forEach(expectWellFormed);
}

const step = fc.tuple(
  fc.constantFrom("take", "range", "value", "nulls", "truncate", "reset"),
  fc.array(fc.nat(), { minLength: 2 }),
);

test("any mix of appends and truncations leaves what a plain array holds", () => {
  const property = fc.property(typedCells(anyType), fc.array(step, { maxLength: 12 }), ([type, cells], steps) => {
    const source = columnOf(type, cells);
    const builder = new ColumnBuilder(type);
    const model = [];
    for (const [action, numbers] of steps) {
      const rows = numbers.map((number) => number % cells.length);
      if (action === "take") {
        builder.appendRows(source, Int32Array.from(rows));
        model.push(...rows.map((row) => cells[row]));
      } else if (action === "range") {
        const [start, end] = [Math.min(...rows), Math.max(...rows) + (numbers[0] % 2)];
        builder.appendRange(source, start, end);
        model.push(...cells.slice(start, end));
      } else if (action === "value") {
        appendScalar(builder, cells[rows[0]]);
        model.push(cells[rows[0]]);
      } else if (action === "nulls") {
        builder.appendNulls(rows[0]);
        model.push(...Array(rows[0]).fill(null));
      } else {
        model.length = action === "reset" ? 0 : numbers[0] % (model.length + 1);
        builder.truncate(model.length);
      }
    }
    expect(scalarsOf(builder.finish())).toEqual(model);
    expectWellFormed(builder.finish());
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a constant column grows and shrinks", () => {
  const property = fc.property(
    typedCells(anyType, 1),
    fc.array(fc.nat(20), { maxLength: 4 }),
    ([type, [cell]], lengths) => {
      const constant = new ConstantColumn(type, cell);
      for (const length of lengths) expect(scalarsOf(constant.ofLength(length))).toEqual(Array(length).fill(cell));
    },
  );
  fc.assert(property, { seed: 2 });
});

test("the first rows of any column are a well-formed column", () => {
  const property = fc.property(typedCells(anyType), fc.nat(), ([type, cells], number) => {
    const length = number % (cells.length + 1);
    const column = firstRows(columnOf(type, cells), length);
    expectWellFormed(column);
    expect(scalarsOf(column)).toEqual(cells.slice(0, length));
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});
