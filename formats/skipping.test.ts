// TRAWL_FILTERS sets how many random filters each file gets. With TRAWL_FILTERS_SPARK=1, Spark writes the files.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { python } from "../scripts/tools.ts";
import { bindWhere } from "../shared/predicate/bind.ts";
import { columnsOf } from "../shared/predicate/rewrite.ts";
import { run, scratchFolder } from "../testing/processes.ts";
import { RandomFilters } from "../testing/random-filters.ts";
import { bytesRead, memoryFile, openFile, readBatches, rowsOfArrowFile } from "./testing/reading.ts";

const FILTERS = Number(process.env.TRAWL_FILTERS ?? 8);
const WITH_SPARK = process.env.TRAWL_FILTERS_SPARK === "1";
const FILES = WITH_SPARK
  ? ["spark.parquet", "spark-v2.parquet", "spark.orc"]
  : ["pyarrow.parquet", "pyarrow-plain.parquet", "polars.parquet", "duckdb.parquet", "pyarrow.orc"];
const folder = scratchFolder();

beforeAll(async () => {
  const script = [join(import.meta.dirname, "testing/write_indexed.py"), folder, ...(WITH_SPARK ? ["spark"] : [])];
  const { status, stderr } = await run(python(WITH_SPARK ? "engines" : undefined), ["-B", ...script]);
  expect(status, stderr).toBe(0);
}, 900_000);

async function open(name, remote = false) {
  const input = memoryFile(name, readFileSync(join(folder, name)), remote);
  const file = await openFile(name.split(".")[1], input);
  input.reads.length = 0;
  return { input, file };
}

describe.each(FILES)("%s", (name) => {
  let rows;
  beforeAll(() => {
    rows = rowsOfArrowFile(join(folder, `${name}.arrow`));
  });

  /** Every row that comes is the file's row at its position, and every matching one comes. */
  async function check(file, { predicate, text, passes }, request) {
    const columns = [...new Set([...request.columns, ...columnsOf(predicate)])];
    const batches = await readBatches(file, { dropsRows: true, ...request, predicate, columns });
    const positions = batches.flatMap((batch) => batch.positions);
    const found = batches.flatMap((batch) => batch.rows);
    const isRight = (row, i) => columns.every((column) => isDeepStrictEqual(row[column], rows[positions[i]][column]));
    expect(
      found.findIndex((row, i) => !isRight(row, i)),
      text,
    ).toBe(-1);
    const [start, end] = [request.from?.row ?? 0, request.endRow ?? rows.length];
    const matching = rows.flatMap((row, at) => (at >= start && at < end && passes(row) ? [at] : []));
    expect(positions.filter((at) => passes(rows[at])).join(), text).toBe(matching.join());
    const cursors = batches.map(({ next }) => next.row);
    const isInOrder = ({ positions }, i) => positions.every((at) => at >= (cursors[i - 1] ?? start) && at < cursors[i]);
    expect(batches.every(isInOrder), text).toBe(true);
  }

  test("a look-up finds its rows in a column of every type", async () => {
    const { file } = await open(name);
    for (const filter of new RandomFilters(file.fields, rows, 1).lookups()) await check(file, filter, { columns: [] });
  });

  test("random filters lose and change no row, from any row on, on disk and remote", {
    timeout: 3_600_000,
  }, async () => {
    const files = [(await open(name)).file, (await open(name, true)).file];
    const random = new RandomFilters(files[0].fields, rows, FILES.indexOf(name));
    for (let i = 0; i < FILTERS; i++) {
      const columns = [random.oneOf(["items", "point", "text"]), random.oneOf(files[0].fields).name];
      const row = random.below(rows.length);
      const part = random.below(3) === 0 ? { from: { row }, endRow: row + random.below(9000) } : {};
      await check(random.oneOf(files), random.next(), { columns, dropsRows: random.below(5) > 0, ...part });
    }
  });

  // Polars writes no Bloom filters, and Spark none for a chunk that is all in its dictionary.
  test.skipIf(["polars.parquet", "spark.parquet"].includes(name))(
    "Bloom filters rule out values that lie within the statistics",
    async () => {
      const { file } = await open(name);
      const absent = ["int16 = 13", "int32 IN (1, 3)", "int64 = 1", "float64 = 0.25", "text = '5001'", "point.x = 1"];
      for (const where of [...absent, "date = DATE '1970-01-02'", "bytes = X'0001'", "int32 = 1 OR text = '5001'"]) {
        const predicate = bindWhere(where, file.fields);
        const batches = await readBatches(file, { columns: ["id"], predicate });
        // One group in a thousand may claim a value that it does not hold.
        expect(batches.flatMap((batch) => batch.rows).length, where).toBeLessThanOrEqual(
          name.endsWith("orc") ? 1000 : 0,
        );
      }
    },
  );

  test.skipIf(/duckdb|orc/.test(name))("of a remote file only the pages with a match are fetched", async () => {
    const { input, file } = await open(name, true);
    const predicate = bindWhere("id IN (10, 8000)", file.fields);
    const batches = await readBatches(file, { predicate, dropsRows: true });
    expect(batches.flatMap((batch) => batch.rows)).toEqual([rows[10], rows[8000]]);
    const middles = input.reads.filter(({ start, end }) => start < input.size * 0.9 && end > input.size * 0.6);
    expect(middles).toEqual([]);
    expect(bytesRead(input)).toBeGreaterThan(0);
  });
});
