import fc from "fast-check";
import { expect, test } from "vitest";
import { ColumnBuilder } from "../../shared/columns/builder.ts";
import { scalarsOf } from "../../shared/columns/values/scalar.ts";
import { jsonl } from "../jsonl/index.ts";
import { parseColumn } from "./cell-block.ts";
import { arena } from "./kernels/index.ts";
import { readText } from "./testing/read-text.ts";
import { CellWriter } from "./values/cell-writer.ts";

const sample = (arbitrary, numRuns) => fc.sample(fc.noBias(arbitrary), { seed: 8, numRuns });
const digits = (minLength, maxLength) => fc.string({ unit: fc.constantFrom(..."0123456789"), minLength, maxLength });
const moments = fc
  .integer({ min: -719_528, max: 2_932_896 })
  .chain((day) => fc.integer({ min: 0, max: 86_399_999 }).map((ms) => new Date(day * 86_400_000 + ms).toISOString()));

/** Each text, and each again with one character changed, added or dropped. */
function withDamage(texts) {
  const edits = sample(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom(..."0139-+.,:/ TZe;é", "")), texts.length);
  return texts.flatMap((text, i) => {
    const [place, dropped, added] = edits[i];
    return [text, [...text].toSpliced(place % (text.length + 1), dropped, added).join("")];
  });
}

/** What the kernel makes of each text, with undefined for those that it leaves. */
function byKernel(writer, type, texts) {
  const builder = new ColumnBuilder(type);
  const left = new Set();
  let end = 0;
  const cells = Int32Array.from(
    texts.flatMap((text) => {
      const start = end + 1;
      end = start + Buffer.byteLength(text);
      return [start, end];
    }),
  );
  builder.reserve(texts.length);
  arena.borrow(() => {
    const block = {
      text: arena.copyIn(Buffer.from(`7${texts.join("7")}`)),
      cells: arena.copyIn(cells),
      width: 1,
      rows: texts.length,
    };
    parseColumn(block, 0, writer.kernel, builder, (row) => left.add(row));
  });
  builder.length = texts.length;
  return scalarsOf(builder.finish()).map((value, row) => (left.has(row) ? undefined : value));
}

function ticksOf(text, unit) {
  const [, whole, fraction = ""] = /^(.{19})(?:\.(\d+))?Z?$/.exec(text);
  const places = { s: 0, us: 6, ns: 9 }[unit];
  return (
    BigInt(Date.parse(`${whole.replace(" ", "T")}Z`) / 1000) * 10n ** BigInt(places) +
    BigInt(fraction.padEnd(places, "0"))
  );
}

const HALFWAY = ["9007199254740992.5", "4503599627370.4965", "0.5000000000000000555", "-0.0000000000000000000"];

test.each([
  [
    { kind: "int", bits: 64, signed: true },
    fc.tuple(fc.constantFrom("", "-"), digits(1, 20)).map((parts) => parts.join("")),
    BigInt,
  ],
  [
    { kind: "float", bits: 64 },
    fc.oneof(
      fc.tuple(digits(1, 9), digits(1, 12)).map((parts) => parts.join(".")),
      digits(15, 20).map((text) => `-0.${text}`),
      fc.constantFrom(...HALFWAY),
    ),
    Number,
  ],
  [{ kind: "date" }, moments.map((text) => text.slice(0, 10)), (text) => BigInt(Date.parse(text) / 86_400_000)],
  [
    { kind: "timestamp", unit: "s" },
    moments.map((text) => text.slice(0, 19).replace("T", " ")),
    (text) => ticksOf(text, "s"),
  ],
  [{ kind: "timestamp", unit: "us", zone: "UTC" }, moments, (text) => ticksOf(text, "us")],
  [
    { kind: "timestamp", unit: "ns" },
    moments.map((text) => `2${text.slice(2, 4)}4${text.slice(4, 23)}123456`.replace(/^2\d/, "22")),
    (text) => ticksOf(text, "ns"),
  ],
])("the kernel takes only what the parser of %j takes, and gives the runtime's value", (type, plain, expected) => {
  const texts = withDamage(sample(plain, 10_000));
  const one = new ColumnBuilder(type);
  one.reserve(1);
  const writer = new CellWriter(one, "x", { declared: false, decimal: "." });
  const values = byKernel(writer, type, texts);
  const isParsed = (text) => writer.parse(Buffer.from(text), 0, Buffer.byteLength(text), one, 0);
  // The parser of doubles leaves a few to the runtime, as the kernel does.
  const isPlain = type.kind === "float" ? (text) => /^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(text) : isParsed;
  const taken = texts.map((text, row) => [text, values[row]]).filter(([, value]) => value !== undefined);
  expect(taken.filter(([text, value]) => !isPlain(text) || !Object.is(value, expected(text)))).toEqual([]);
  expect(taken.length).toBeGreaterThan(4000);
});

test("flat lines, whole or damaged, are read as JSON.parse reads them", async () => {
  const row = fc.record(
    {
      id: fc.integer(),
      "a long key, of more than sixteen bytes": fc.option(fc.constantFrom("x", "", 'q"', "é", "y".repeat(40))),
      ok: fc.boolean(),
      kg: fc.constantFrom(1.5, -0.25, 1e21, null),
    },
    { requiredKeys: ["id"] },
  );
  const lines = sample(row, 300)
    .map((one, i) => JSON.stringify(i % 5 ? one : Object.fromEntries(Object.entries(one).reverse())))
    .map((line, i) => (i % 3 ? line : line.replaceAll('":', '": ')));
  const options = { schema: 'id BIGINT, "a long key, of more than sixteen bytes" STRING, ok BOOLEAN, kg DOUBLE' };
  const blank = { "a long key, of more than sixteen bytes": null, ok: null, kg: null };
  const parsed = (line) => ({ ...blank, ...JSON.parse(line), id: BigInt(JSON.parse(line).id) });
  expect((await readText(jsonl, lines.join("\r\n"), { options })).rows).toEqual(lines.map(parsed));
  let refused = 0;
  for (const line of withDamage(lines)) {
    if (!isInvalid(line)) continue;
    refused++;
    await expect(
      readText(jsonl, `${lines[0]}\n${line}\n${lines[1]}`, { options, columns: ["id"] }),
      line,
    ).rejects.toThrow();
  }
  expect(refused).toBeGreaterThan(50);
});

function isInvalid(line) {
  try {
    return JSON.parse(line) === undefined;
  } catch {
    return true;
  }
}
