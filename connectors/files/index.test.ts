import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/tools.ts";
import { field, UTF8 } from "../../shared/columns/types.ts";
import { SAVED_INPUT } from "../../shared/storage/standard-input.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { FileColumns } from "./projection.ts";
import { folderOf, planScan, scanIds, scanRows } from "./testing/scan.ts";

const data = scratchFolder();
const KEYS = ["00000000-0000-4000-8000-000000000001", "ff000000-0000-4000-8000-000000000002"];
const BIG = Array.from({ length: 6000 }, (_, i) => ({ id: BigInt(i), note: `note ${(i * 7919) % 10007}` }));

beforeAll(() => runPython([new URL("testing/write_files.py", import.meta.url).pathname, data]));

describe("columns", () => {
  test("are unified by name, in types that hold every file's values", async () => {
    expect(await scanRows(`${data}/widen`)).toEqual([
      { id: 1n, at: 1000n, s: { x: 1n, y: null } },
      { id: 2n ** 40n, at: 2n, s: { x: null, y: "b" } },
    ]);
  });

  test.each([
    ["at = TIMESTAMP '1970-01-01 00:00:00.001'", [1]],
    ["id < 4294967296", [1]],
    ["s.y IS NULL", [1]],
    ["s.x = 1 OR s.y = 'b'", [1, 2 ** 40]],
  ])("in another type than the file's are not pruned by its statistics: %s", async (where, ids) => {
    expect(await scanIds(`${data}/widen`, { where })).toEqual(ids);
  });

  test("of text files meet in the type that reads them all", async () => {
    const root = folderOf({ "a.csv": "n,s,e\n1,1,\n", "b.csv": "s,n,e,N\nx,1.5,3,4\n" });
    const plan = await planScan(root);
    expect(await plan.rows()).toEqual([
      { n: 1, s: "1", e: null, N: null },
      { n: 1.5, s: "x", e: 3n, N: 4n },
    ]);
  });

  test("that cannot meet, or share a name, are an error", async () => {
    await expect(planScan(`${data}/clash`)).rejects.toThrow(/"id" is BIGINT in .*a.parquet but STRING in .*b.parquet/);
    await expect(planScan(`${data}/twice.parquet`)).rejects.toThrow(/twice.parquet.*"id"/);
  });

  test("that only a file outside the sample has are an error, never dropped", async () => {
    const options = { "schema.max-files": "2" };
    await expect(scanRows(`${data}/late`, { options })).rejects.toThrow(
      /1.parquet has a column "extra".*schema.max-files/,
    );
    await expect(scanRows(`${data}/late-type`, { options })).rejects.toThrow(/is BIGINT in .*1.parquet but INT in/);
    const text = folderOf({ "0.csv": 0, "1.csv": "id,extra\n1,x\n", "2.csv": 2 });
    await expect(scanRows(text, { options })).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
    expect(await scanIds(`${data}/late`, { where: "extra = 'x'" })).toEqual([1]);
  });

  test("in both the files and the folders have the files' type", async () => {
    const plan = await planScan(`${data}/kept`, { where: "code > '2'" });
    expect(await plan.rows()).toEqual([{ id: 0n, code: "7" }]);
  });

  test("that a file stores with another value than its folder's are an error with two ways out", async () => {
    const root = folderOf({ "n=1/a.csv": "id,n\n1,1\n2,\n3,2\n" });
    const values = async (options) => (await scanRows(root, { options })).map((row) => row.n);
    await expect(values({})).rejects.toThrow(/"n" is 2 in .*a.csv, but 1 in the name of its folder/);
    await expect(scanRows(root, { where: "n = 2" })).rejects.toThrow(/hive.partitioning=false.*hive.stored=ignore/);
    expect(await values({ "hive.partitioning": "false" })).toEqual([1n, null, 2n]);
    expect(await values({ "hive.stored": "ignore" })).toEqual([1n, 1n, 1n]);
  });

  test("that a file spells otherwise than its folder agree", async () => {
    const root = folderOf({ "m=01/a.csv": "id,m\n1,1\n", "m=02/a.csv": "id,m\n2,2\n" });
    expect(await scanRows(root, { where: "m = '02'" })).toEqual([{ id: 2n, m: "02" }]);
  });

  test.each([
    ["CSV", { "a.csv": "id,Name\n1,a\n", "b.csv": "ID,name\n2,b\n" }],
    ["JSON Lines", { "a.jsonl": '{"id":1,"Name":"a"}\n', "b.jsonl": '{"ID":2,"name":"b"}\n' }],
  ])("that %s files spell in another letter case are one column", async (_, contents) => {
    expect(await scanRows(folderOf(contents), { where: "id > 0" })).toEqual([
      { id: 1n, Name: "a" },
      { id: 2n, Name: "b" },
    ]);
  });

  test("that JSON files spell in another letter case, or lack, all take the type in the option schema", async () => {
    const root = folderOf({ "a.json": '{"id":1}', "b.json": '{"id":2,"n":"7"}', "c.json": '{"id":3,"N":"8"}' });
    expect(await scanRows(root, { options: { schema: "N BIGINT" } })).toEqual([
      { id: 1n, N: null },
      { id: 2n, N: 7n },
      { id: 3n, N: 8n },
    ]);
  });

  test("of dates take the order that only rows after the first MiB show, each file its own", async () => {
    const head = `id,at,due,note\n${`0,01/02/2024 00:00,03/04/2024,${"x".repeat(4000)}\n`.repeat(300)}`;
    const fileOf = (id: number, late: string) => `${head}${id},01/02/2024 00:00,03/04/2024,x\n0,${late} 00:00,,x\n`;
    const root = folderOf({ "a.csv": fileOf(1, "01/13/2024"), "b.csv": fileOf(2, "13/02/2024") });
    const ids = (where: string) => scanIds(root, { where: `id > 0 AND ${where}` });
    expect(await ids("at = '2024-01-02 00:00' AND due = '2024-03-04'")).toEqual([1]);
    expect(await ids("at = '2024-02-01 00:00' AND due = '2024-04-03'")).toEqual([2]);
  });

  test.each([
    ["UTF-16", Buffer.from('\ufeff[{"id":7}]', "utf16le"), { encoding: "utf-16" }],
    ["gzipped UTF-16", gzipSync(Buffer.from('{"id":7}', "utf16le")), { encoding: "utf-16le" }],
    ["a sequence", '\x1e{"id":7}\n', {}],
  ])("are those of JSON in a pipe that holds it as %s", async (_, content, options) => {
    const path = join(scratchFolder(), SAVED_INPUT);
    writeFileSync(path, content);
    expect(await scanRows(path, { options })).toEqual([{ id: 7n }]);
  });

  test("that Parquet files spell in another letter case are one column, inside structs too", async () => {
    const rows = await scanRows(`${data}/spelling`, { where: "userId = 2 AND s.zipCode = 20" });
    expect(rows).toEqual([{ userId: 2n, s: { zipCode: 20n } }]);
  });

  test("of UUIDs stay UUIDs across files", async () => {
    const plan = await planScan(`${data}/uuids/{a,b}.parquet`, { where: `key = '${KEYS[1]}'` });
    expect([plan.schema, (await plan.rows()).map((row) => row.id)]).toEqual(["id BIGINT, key UUID", [1n]]);
  });

  test.each([
    [`key = '${KEYS[1]}'`, [1]],
    ["key > 'f'", [1, 2]],
    ["key LIKE '0%'", [0]],
  ])("of UUIDs in one file and text in another are filtered as text: %s", async (where, ids) => {
    expect(await scanIds(`${data}/uuids`, { where })).toEqual(ids);
  });

  test("of UUIDs may be partitions, stored or declared", async () => {
    const how = { where: `key = '${KEYS[1].toUpperCase()}'` };
    const declared = folderOf({ [`key=${KEYS[0]}/a.csv`]: 0, [`key=${KEYS[1]}/a.csv`]: 1 });
    expect(await scanIds(`${data}/by-uuid`, how)).toEqual([1]);
    expect(await scanIds(declared, { ...how, options: { "hive.types": "key UUID" } })).toEqual([1]);
  });

  test("never call a file's values JSON that it does not", () => {
    const json = field("doc", { kind: "utf8", annotation: "json" });
    const projected = (stored) => new FileColumns([json]).fit({ uri: "a", size: 1 }, [stored]).project([json], true);
    expect(projected(json).columns).toEqual(["doc"]);
    expect(() => projected(field("doc", UTF8))).toThrow(/"doc" is STRING .*schema.max-files/);
  });

  test("are not taken for a partition in another letter case", async () => {
    expect(await scanIds(`${data}/case`, { where: "Year = 1" })).toEqual([0, 1]);
  });
});

describe("formats and options", () => {
  test("files without an extension are known by their first bytes, or by the option", async () => {
    expect(await scanIds(`${data}/bare`)).toEqual([0, 1, 2]);
    const root = folderOf({ "a.log": "id\tname\n1\ta,b\n" });
    await expect(scanRows(root)).rejects.toThrow(/Cannot tell the format of .*a.log.*-o format=/);
    expect(await scanRows(root, { options: { format: "TSV" } })).toEqual([{ id: 1n, name: "a,b" }]);
  });

  test("mixed formats are refused with a way out", async () => {
    await expect(scanRows(`${data}/big`)).rejects.toThrow(
      /mixed formats: .*rows.jsonl is jsonl, but .*rows.avro is avro/,
    );
    await expect(scanRows(folderOf({ "README.md": "hi", "a.CSV": 1 }))).rejects.toThrow("'**/*.CSV'");
  });

  test("the advice for mixed formats loses no file of the main format, and reads no other as it", async () => {
    const root = folderOf({ "a.json": "{}", "b.csv": 1, "c.csv.gz": gzipSync("id\n2\n"), README: "id\nnone\n" });
    const { message } = await scanRows(root).catch((error) => error);
    expect(message).not.toContain("-o format");
    expect(await scanIds(`${root}/${/'(.*)'/.exec(message)[1]}`)).toEqual([1, 2]);
  });

  test("a Paimon table, or a folder above one, is refused with its source and no glob", async () => {
    const orders = join(ROOT, "examples/orders");
    const warehouse = folderOf({ "t/branch/branch-b/schema/schema-0": "{}", "t/schema/schema-0": "{}" });
    for (const [source, table] of [
      [orders, orders],
      [warehouse, `${warehouse}/t`],
    ]) {
      const message =
        `${table} is a Paimon table. Read it as paimon:${table}. ` +
        `trawl goes by the name of ${table}/schema/schema-0: if that file belongs to no table, rename it.`;
      await expect(planScan(source)).rejects.toMatchObject({ code: "INVALID_REQUEST", message });
    }
  });

  test("an empty file is skipped with a warning, and is an error when Parquet has nothing else", async () => {
    const root = folderOf({ "a.parquet": "" });
    const plan = await planScan([root, `${data}/parts`]);
    expect([await plan.rows(), plan.warnings]).toEqual([BIG, [expect.stringMatching(/Skipped .*a.parquet/)]]);
    await expect(scanRows(root)).rejects.toMatchObject({ code: "CORRUPT_DATA" });
  });

  test("a format's warnings reach the plan", async () => {
    const { warnings } = await planScan(folderOf({ "a.csv": `id,n\n${"1,2\n".repeat(200)}3,#DIV/0!\n` }));
    expect(warnings).toEqual([expect.stringContaining("#DIV/0!")]);
  });

  test("a wrong option is named", async () => {
    const scan = (options) => scanRows(`${data}/parts`, { options });
    await expect(scan({ "s3.endpont": "x" })).rejects.toThrow(/Did you mean "s3.endpoint"/);
    await expect(scan({ "csv.delimeter": ";" })).rejects.toThrow(/Did you mean "csv.delimiter"/);
    await expect(scan({ "csv.delimiter": ";" })).rejects.toThrow(/does not apply to the format parquet/);
  });

  test("format=listing gives the files themselves", async () => {
    const root = folderOf({ "a.bin": "abc", "d/empty": "", _SUCCESS: "" });
    const rowOf = (name) => {
      const { size, mtimeMs } = statSync(`${root}/${name}`, { bigint: true });
      return { uri: `${root}/${name}`, size, etag: expect.any(String), modified: mtimeMs };
    };
    const plan = await planScan(root, { options: { format: "listing" } });
    const [{ rows, next }] = await plan.read(0);
    expect([rows, await plan.read(0, next)]).toEqual([[rowOf("a.bin"), rowOf("d/empty")], []]);
  });
});

describe("units", () => {
  const options = { "source.split.target-size": "16kb" };

  async function expectEveryCursorToResume(plan) {
    for (const index of plan.units.keys()) {
      const batches = await plan.read(index);
      const rowsOf = (some) => some.flatMap(({ rows }) => rows);
      for (const [at, { next }] of batches.entries()) {
        expect(rowsOf(await plan.read(index, next))).toEqual(rowsOf(batches.slice(at + 1)));
      }
    }
  }

  test.each(["parquet", "orc", "avro", "csv", "jsonl"])("a large %s file is split, and resumes", async (format) => {
    const plan = await planScan(`${data}/big/rows.${format}`, { options });
    expect(plan.units.length).toBeGreaterThan(1);
    expect(await plan.rows()).toEqual(BIG);
    await expectEveryCursorToResume(plan);
  });

  test("small files are packed, and resume in and between files", async () => {
    const plan = await planScan(`${data}/parts`);
    expect(plan.units).toHaveLength(1);
    expect((await plan.read(0)).length).toBeGreaterThanOrEqual(4);
    expect(await plan.rows()).toEqual(BIG);
    await expectEveryCursorToResume(plan);
  });

  test("statistics drop the ranges of a large file at planning", async () => {
    const plan = await planScan(`${data}/big/rows.parquet`, { options, where: "id = 4321" });
    expect([plan.units.length, await plan.rows()]).toEqual([1, [BIG[4321]]]);
  });

  test("a file that changes after planning fails the scan", async () => {
    const root = folderOf({ "a.csv": 1, "b.csv": 2 });
    const plan = await planScan(root);
    writeFileSync(`${root}/b.csv`, "id\n33\n");
    await expect(plan.rows()).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
  });

  test("a cursor of a later release is refused", async () => {
    const plan = await planScan(`${data}/parts`);
    await expect(plan.read(0, Buffer.from('{"v":2}'))).rejects.toThrow(/cursor .* has version 2/);
  });
});

test("stored text that differs from a null partition is quoted", async () => {
  const root = folderOf({ "s=NULL/a.jsonl": '{"s":"NULL"}' });
  await expect(scanRows(root)).rejects.toThrow(/"s" is "NULL" in .*a.jsonl, but NULL in the name of its folder/);
});
