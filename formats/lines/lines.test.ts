import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BATCH_BYTES } from "../../shared/columns/column.ts";
import { FLAT_TYPES, typedCells } from "../../shared/columns/testing/arbitraries.ts";
import { field, INT32, UTF8 } from "../../shared/columns/types.ts";
import { columnOf } from "../../shared/columns/values/scalar.ts";
import { csvLines } from "../csv/write.ts";
import { jsonLines } from "../jsonl/write.ts";
import { TextSink } from "./text-sink.ts";

const AWKWARD = [
  "",
  " a",
  "a ",
  "=1+1",
  "-5",
  "@x(",
  "\t=",
  'q"',
  "a,b",
  "\ufeffb",
  "\u2028",
  "é\u061c",
  "\\",
  "\x7f",
  "x".repeat(70),
];
const LIST = { kind: "list", item: field("item", INT32) };

function textOf(write, columns) {
  const sink = new TextSink();
  for (const _ of write(sink, { rowCount: columns[0].length, columns }));
  return Buffer.from(sink.take()).toString();
}

/** One more column that is null everywhere but has the bytes to make its batch too large for the kernels. */
function withBallast(columns, bytes) {
  const nulls = columnOf(UTF8, Array(columns[0].length).fill(null));
  return [...columns, { ...nulls, values: new Uint8Array(bytes) }];
}

const names = (count) => Array.from({ length: count }, (_, i) => ({ name: `c"${i}` }));

describe.each([
  ["JSON Lines", (count) => jsonLines(names(count))],
  ["CSV", (count, onFormula) => csvLines(count, { onFormula })],
  ["CSV on a terminal", (count, onFormula) => csvLines(count, { onFormula, visible: true })],
])("%s", (_, linesOf) => {
  function expectSameEitherWay(columns) {
    const [joined, single] = [0, 5 * BATCH_BYTES].map((bytes) => {
      let formulas = 0;
      const text = textOf(
        linesOf(columns.length + 1, () => formulas++),
        withBallast(columns, bytes),
      );
      return { text, formulas };
    });
    expect(joined).toEqual(single);
  }

  test("the kernels write what is written a cell at a time", () => {
    const words = fc.array(fc.option(fc.constantFrom(...AWKWARD, "plain")), { minLength: 1, maxLength: 20 });
    const property = fc.property(typedCells(fc.constantFrom(...FLAT_TYPES), 60), words, ([type, cells], texts) => {
      const strings = cells.map((_, row) => texts[row % texts.length]).map((text) => text && Buffer.from(text));
      expectSameEitherWay([
        columnOf(type, cells),
        columnOf(
          UTF8,
          strings.map((text) => (text === "" ? Buffer.alloc(0) : text)),
        ),
      ]);
    });
    fc.assert(property, { seed: 5, numRuns: 150 });
  });

  test("long nested values cut a step short at any row", () => {
    const rows = Array.from({ length: 5000 }, (_, row) => row);
    const lists = rows.map((row) => (row % 7 === 0 ? null : Array(row % 1001 === 3 ? 70_000 : 1).fill(123_456_789n)));
    const strings = rows.map((row) => (row % 5 === 0 ? null : Buffer.from(AWKWARD[row % AWKWARD.length])));
    const flags = rows.map((row) => (row % 11 === 0 ? null : row % 3 === 0));
    expectSameEitherWay([columnOf({ kind: "bool" }, flags), columnOf(UTF8, strings), columnOf(LIST, lists)]);
  });
});
