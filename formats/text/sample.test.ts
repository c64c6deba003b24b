import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { formatFields } from "../../shared/columns/schema/format-type.ts";
import { csv } from "../csv/index.ts";
import { jsonl } from "../jsonl/index.ts";
import { fileOf, readText } from "./testing/read-text.ts";

const ROWS = 30_000;
// Each of its lines would pass for a row of three fields.
const NOTE = "a,b,c\nd,e,f\n".repeat(15);
const rowsWith = (changed: (row: number) => boolean) =>
  Array.from({ length: ROWS }, (_, id) => ({ id, fee: changed(id) ? 2.5 : 1, note: NOTE }));
const inner = (rows) => rows.map((row) => ({ ...row, note: [{ id: "x" }, { id: NOTE }] }));

describe.each([
  ["CSV", csv, (rows) => `id,fee,note\n${rows.map(({ id, fee, note }) => `${id},${fee},"${note}"`).join("\n")}`],
  ["JSON Lines", jsonl, (rows) => rows.map((row) => JSON.stringify(row)).join("\n")],
  ["a JSON array", jsonl, (rows) => JSON.stringify(inner(rows))],
])("%s", (_, format, spell) => {
  const expected = /^id BIGINT, fee DOUBLE, note (STRING|ARRAY<STRUCT<id STRING>>)$/;
  const typesOf = async (file, inputBytes?: number) =>
    formatFields((await format.open(file, { options: {}, inputBytes })).fields);

  test("a small input is typed from all its rows", async () => {
    expect(await typesOf(fileOf(spell(rowsWith((row) => row === 17_321))))).toMatch(expected);
  });

  test.each([
    ["in the last row", (row) => row === ROWS - 1],
    ["for a stretch in the middle", (row) => row > 10_000 && row < 18_000],
  ])("a large input shows a change %s, compressed or not", async (_, changed) => {
    const text = spell(rowsWith(changed));
    const file = fileOf(text);
    expect(await typesOf(file, 50 * 1024 ** 2)).toMatch(expected);
    expect(file.bytesRead).toBeLessThan(file.size / 3);
    expect(await typesOf(fileOf(gzipSync(text, { level: 1 })), 50 * 1024 ** 2)).toMatch(expected);
  });
});

const HEAD = `note;fee\n${`${"x".repeat(1000)};1\n`.repeat(1100)}`;

test.each([
  ["NA", "BIGINT", null],
  ["2,5", "DOUBLE", 2.5],
  ["free", "STRING", "free"],
])("a late %s means what it would in the first rows", async (cell, type, value) => {
  const { schema, rows } = await readText(csv, `${HEAD}y;${cell}\n`);
  expect([schema, rows.at(-1).fee]).toEqual([`note STRING, fee ${type}`, value]);
});

test("a late row that is damaged fails the read, not the planning", async () => {
  await csv.open(fileOf(`${HEAD}y;1;2\n`), { options: {} });
  await expect(readText(csv, `${HEAD}y;1;2\n`)).rejects.toThrow("line 1102");
});
