import fc from "fast-check";
import { expect, test } from "vitest";
import { makeColumn, viewAs } from "../../shared/columns/column.ts";
import { FLAT_TYPES, typedCells } from "../../shared/columns/testing/arbitraries.ts";
import { roundToFloat } from "../../shared/columns/values/numbers.ts";
import { columnOf, halfToNumber } from "../../shared/columns/values/scalar.ts";
import { scalarToText } from "../../shared/columns/values/text.ts";
import { scalarWriter } from "./scalars.ts";
import { TextSink } from "./text-sink.ts";

/** The same text by way of bigints and the runtime's own conversions. */
function plainText(value, type) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  const text = scalarToText(value, type);
  return type.kind === "float" && /^-?\d+$/.test(text) ? `${text}.0` : text;
}

test("the kernels spell every value as exact arithmetic does", () => {
  const types = fc.constantFrom(
    ...FLAT_TYPES.filter(({ kind, bits }) => kind !== "utf8" && !(kind === "float" && bits < 64)),
  );
  const sink = new TextSink();
  const property = fc.property(typedCells(types, 100), ([type, cells]) => {
    const values = cells.filter((cell) => cell !== null);
    const write = scalarWriter(columnOf(type, values));
    const written = values.map((_, row) => {
      write(sink, row);
      return Buffer.from(sink.take()).toString();
    });
    expect(written).toEqual(values.map((value) => plainText(value, type)));
  });
  fc.assert(property, { seed: 10, numRuns: 600 });
});

function spelled(type, values) {
  const [sink, write] = [
    new TextSink(),
    scalarWriter(makeColumn(type, values.length, { values: viewAs(Uint8Array, values) })),
  ];
  return Array.from(values, (_, row) => {
    write(sink, row);
    return Buffer.from(sink.take()).toString();
  });
}

test("doubles of every exponent are spelled as the runtime spells them", () => {
  const words = fc.sample(fc.noBias(fc.integer()), { seed: 3, numRuns: 100_000 });
  const powers = Array.from({ length: 2098 }, (_, i) => 2 ** (i - 1074));
  const tens = Array.from({ length: 632 }, (_, i) => Number(`1e${i - 323}`));
  const near = [...powers, ...tens].flatMap((value) => [
    value,
    value * (1 + 2 ** -52),
    value * (1 - 2 ** -53),
    -3 * value,
  ]);
  const values = Float64Array.from([
    ...new Float64Array(Int32Array.from(words).buffer),
    ...near,
    ...words.map((n) => n / 100),
  ]);
  const type = { kind: "float", bits: 64 };
  const wrong = spelled(type, values).filter((text, row) => text !== plainText(values[row], type));
  expect(wrong).toEqual([]);
});

test.each([16, 32])("a float of %i bits reads back, and has no more digits than rounding needs", (bits) => {
  const type = { kind: "float", bits };
  const powers = Array.from({ length: 256 }, (_, i) => i << 23);
  const random = fc.sample(fc.noBias(fc.integer()), { seed: 4, numRuns: 30_000 });
  const stored =
    bits === 16 ? Uint16Array.from({ length: 2 ** 16 }, (_, i) => i) : Int32Array.from([...powers, ...random]);
  const values = bits === 16 ? Array.from(stored, halfToNumber) : new Float32Array(stored.buffer);
  const isRight = (text, value) =>
    Object.is(roundToFloat(Number(text), bits), value) && text.length <= plainText(value, type).length;
  expect(spelled(type, stored).filter((text, row) => !isRight(text, values[row]))).toEqual([]);
});
