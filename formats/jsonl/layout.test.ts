import fc from "fast-check";
import { expect, test } from "vitest";
import { ALWAYS } from "../../shared/predicate/predicate.ts";
import { fileOf, readText, rowsOf } from "../text/testing/read-text.ts";
import { Framer } from "./framer.ts";
import { jsonl } from "./index.ts";

const compact = (rows: object[]) => rows.map((row) => JSON.stringify(row));
const LAYOUTS: Record<string, (rows: object[]) => string> = {
  "one array": (rows) => JSON.stringify(rows),
  "an indented array": (rows) => `\ufeff${JSON.stringify(rows, null, "\t").replaceAll("\n", "\r\n")}\r\n`,
  "an array with a row a line": (rows) => `[\n${compact(rows).join(",\n")}\n]`,
  "indented objects": (rows) => rows.map((row) => JSON.stringify(row, null, 2)).join("\n"),
  "objects back to back": (rows) => compact(rows).join(""),
  "a JSON text sequence": (rows) =>
    compact(rows)
      .map((row) => `\x1e${row}\n`)
      .join(""),
};

test.each(Object.keys(LAYOUTS))("%s is framed into its lines, however the bytes arrive", (layout) => {
  const text = fc.string({ unit: fc.constantFrom(...'{}[],:"\\ \né') });
  const value = fc.oneof(text, fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(fc.array(fc.dictionary(text, value, { maxKeys: 4 })), fc.integer({ min: 1, max: 40 }), (rows, step) => {
      const [bytes, framer] = [Buffer.from(LAYOUTS[layout](rows)), new Framer()];
      const pieces = [];
      for (let at = 0; at < bytes.length; at += step) pieces.push(framer.push(bytes.subarray(at, at + step)).slice());
      framer.finish();
      expect(framer.problem).toBeUndefined();
      expect(Buffer.concat(pieces).toString().split("\n")).toEqual([...compact(rows), ""]);
    }),
    { seed: 2, numRuns: 60 },
  );
});

test.each(Object.keys(LAYOUTS))("%s gives its rows, in one range", async (layout) => {
  const text = LAYOUTS[layout]([{ id: 1, mixed: "a}{b" }, { id: 2, mixed: { c: [1, 2] } }, {}]);
  expect((await readText(jsonl, text, { rangeBytes: 8 })).values).toEqual([
    [1n, "a}{b"],
    [2n, '{"c":[1,2]}'],
    [null, null],
  ]);
});

test("lines that turn into another layout after the first batch give each row once, also when resumed", async () => {
  const rows = Array.from({ length: 40 }, (_, id) => ({ id, note: "x".repeat(150_000) }));
  const file = fileOf(`${compact(rows.slice(0, 20)).join("\n")}${LAYOUTS["indented objects"](rows.slice(20))}`);
  const opened = await jsonl.open(file, { options: {} });
  const ids = rows.map(({ id }) => ({ id: BigInt(id) }));
  const positions = [{ row: 0 }];
  for await (const { next } of opened.read({ columns: ["note"] })) positions.push(next);
  expect(positions.map(({ seek }) => seek?.length).slice(1, 3)).toEqual([1, 2]);
  for (const from of positions) expect(await rowsOf(opened, { columns: ["id"], from })).toEqual(ids.slice(from.row));

  await expect(readText(jsonl, file, { rangeBytes: 2e6 })).rejects.toThrow("set -o jsonl.multiline=true");
  const whole = await jsonl.open(file, { options: { "jsonl.multiline": "true" } });
  expect(await whole.split(2e6, ALWAYS)).toEqual([{ start: 0, end: file.size }]);
});

test("an array is read only as far as its rows are wanted", async () => {
  const file = fileOf(JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, note: "x".repeat(10_000) }))));
  const opened = await jsonl.open(file, { options: { "sample-size": "1" } });
  expect(await rowsOf(opened, { columns: ["id"], endRow: 1 })).toEqual([{ id: 0n }]);
  expect(file.bytesRead).toBeLessThan(file.size / 10);
});
