import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import { csv } from "../csv/index.ts";
import { jsonl } from "../jsonl/index.ts";
import { MAX_ROW_BYTES } from "./limits.ts";
import { fileOf, readText, rowsOf } from "./testing/read-text.ts";

const ROWS = 90_000;
const NOTE = "é".repeat(20);
const planned = parseFields("id BIGINT, note STRING");

describe.each([
  { name: "csv", format: csv, header: ["id,note"], line: (id: unknown, note = NOTE) => `${id},${note}` },
  { name: "jsonl", format: jsonl, header: [], line: (id: unknown, note = NOTE) => `{"id":${id},"note":"${note}"}` },
])("$name", ({ format, header, line }) => {
  const lines = (count: number) => [...header, ...Array.from({ length: count }, (_, id) => line(id))];
  const ids = (start: number, end: number) =>
    Array.from({ length: end - start }, (_, i) => ({ id: BigInt(start + i) }));
  const text = `\ufeff${lines(ROWS).join("\r\n")}`;

  test.each(["plain", "remote", "gzip"])("a %s file resumes after any batch", async (kind) => {
    const file = kind === "gzip" ? fileOf(gzipSync(text), "/T.GZ") : { ...fileOf(text), remote: kind === "remote" };
    const opened = await format.open(file, { options: {} });
    const positions = [];
    for await (const { next } of opened.read({ columns: ["id", "note"] })) positions.push(next);
    expect(positions.length).toBeGreaterThan(2);
    for (const from of [...positions, { row: ROWS - 7 }]) {
      const endRow = from.row + 10;
      expect(await rowsOf(opened, { columns: ["id"], from, endRow })).toEqual(ids(from.row, Math.min(endRow, ROWS)));
    }
  });

  test("resuming seeks", async () => {
    const file = fileOf(text);
    const opened = await format.open(file, { options: {}, planned });
    const positions = [];
    for await (const { next } of opened.read({ columns: ["note"] })) positions.push(next);
    file.bytesRead = 0;
    await rowsOf(opened, { columns: [], from: positions.at(-2) });
    expect(file.bytesRead).toBeLessThan(file.size / 2);
  });

  test("ranges of any size hold each row once, whatever ends the lines", async () => {
    for (const end of ["\n", "\r\n", "\r", "\n\n"]) {
      for (const rangeBytes of [1, 9, 47, 100]) {
        const { rows } = await readText(format, `\ufeff${lines(12).join(end)}`, { rangeBytes });
        expect(rows).toEqual(ids(0, 12).map(({ id }) => ({ id, note: NOTE })));
      }
    }
  });

  test("a misfit in a later range names its true line, its column and the way out", async () => {
    const opened = await format.open(fileOf(`${text}\r\n\r\n${line(1.5)}\r\n`), { options: { "sample-size": "1mb" } });
    const range = { start: text.length, end: Number.MAX_SAFE_INTEGER };
    await expect(rowsOf(opened, { range })).rejects.toMatchObject({
      code: "SCHEMA_MISMATCH",
      message: expect.stringMatching(
        `^/data/t, line ${header.length + ROWS + 2}, column "id": "1.5" .*-o schema='id .*sample-size`,
      ),
    });
  });

  test.each([{}, { schema: "ID DOUBLE", "sample-size": "1mb" }, { "sample-size": "all" }])(
    "and %j settles it",
    async (options) => {
      const opened = await format.open(fileOf(`${text}\n${line(1.5)}`), { options });
      expect(await rowsOf(opened, { from: { row: ROWS } })).toEqual([{ id: 1.5, note: NOTE }]);
    },
  );

  test("another encoding is refused by name, and read when stated", async () => {
    const content = [...header, line(1, "a"), line(2, "\xe9\x80")].join("\n");
    const bytes = Buffer.from(content, "latin1");
    await expect(readText(format, bytes)).rejects.toThrow(
      new RegExp(`line ${header.length + 2}: .*not UTF-8.*-o encoding=`),
    );
    expect((await readText(format, bytes, { options: { encoding: "windows-1252" } })).rows[1].note).toBe("é€");
    const wide = Buffer.from(`\ufeff${content}`, "utf16le");
    await expect(readText(format, wide)).rejects.toThrow("-o encoding=");
    expect((await readText(format, wide, { options: { encoding: "utf-16le" } })).rows[0]).toEqual({
      id: 1n,
      note: "a",
    });
    await expect(readText(format, wide.subarray(0, -1), { options: { encoding: "utf-16le" } })).rejects.toThrow(
      "is not utf-16le",
    );
    await expect(readText(format, wide, { options: { encoding: "morse" } })).rejects.toMatchObject({
      code: "INVALID_REQUEST",
    });
  });

  test("compression follows the content, then the name, and a cut stream fails", async () => {
    const packed = gzipSync(lines(3).join("\n"));
    for (const uri of ["/t", "/t.zst"]) expect((await readText(format, fileOf(packed, uri))).rows).toHaveLength(3);
    const misnamed = fileOf(lines(3).join("\n"), "/t.bz2");
    await expect(readText(format, misnamed)).rejects.toThrow("is not bzip2 data (see the option compression)");
    expect((await readText(format, misnamed, { options: { compression: "none" } })).rows).toHaveLength(3);
    await expect(readText(format, fileOf(packed.subarray(0, -4), "/t.gz"))).rejects.toThrow(/^\/t.gz is cut/);
  });

  test("a row may be as long as the limit, and no longer", async () => {
    const long = (bytes: number) => [...lines(1), line(1, "x".repeat(bytes)), line(2)].join("\n");
    const { rows } = await readText(format, long(MAX_ROW_BYTES - 100));
    expect(rows.map(({ note }) => (note as string).length)).toEqual([20, MAX_ROW_BYTES - 100, 20]);
    await expect(readText(format, long(MAX_ROW_BYTES))).rejects.toMatchObject({
      code: "LIMIT_EXCEEDED",
      message: expect.stringContaining(`line ${header.length + 2}: the row is longer than 16 MiB`),
    });
  });

  test.each(["", "\ufeff", "\n \r\n"])("%j has no columns and no rows", async (content) => {
    expect(await readText(format, content)).toMatchObject({ schema: "", rows: [] });
  });
});
