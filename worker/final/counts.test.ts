// count(*) of the reads that Java answered: deletion vectors, merges, audit logs and increments among them.
import { expect, test } from "vitest";
import { openTable, planTable } from "../../connectors/planning.ts";
import { COUNTED_ROWS, withoutCountedUnits } from "../../query/job/counted-units.ts";
import { viewAs } from "../../shared/columns/column.ts";
import { field, INT64 } from "../../shared/columns/types.ts";
import { START_OF_UNIT } from "../../shared/reader/frame.ts";
import { casesByTable, optionsOf, sourceOf, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { acceptingJava, pagesResuming } from "../../testing/paimon/in-process.ts";
import { Profiler } from "../profiler.ts";
import { unitBatches } from "../unit-batches.ts";

const { signal } = new AbortController();
const { warehouse, cases } = unpackFixtures();

async function count(question) {
  const { where, auditLog = false } = question;
  const request = {
    sources: [sourceOf(warehouse, question)],
    options: optionsOf(question),
    columns: [],
    where,
    auditLog,
    splits: [],
  };
  const plan = await planTable({ table: await openTable(request, { signal }), request }, [], { parallelism: 4 });
  const spec = { ...plan.spec, unitSql: { work: "count", fields: [field("rows", INT64)] } };
  const rows = { fromMetadata: 0, read: 0 };
  for (const { units, counts } of (await pagesResuming(plan)).map((page) => withoutCountedUnits(spec, page))) {
    rows.fromMetadata += counts[COUNTED_ROWS] ?? 0;
    for (const { unit } of units) {
      for await (const { batch } of unitBatches({ spec, unit, cursor: START_OF_UNIT }, signal, new Profiler())) {
        if (batch.rowCount > 0) rows.read += Number(viewAs(BigInt64Array, batch.columns[0].values)[0]);
      }
    }
  }
  return rows;
}

/** Every third is enough to hold each kind of table and of read. */
const QUESTIONS = cases
  .filter(({ split, limit, columns, reordered, expect }) => !(split || limit || columns || reordered || expect.error))
  .filter(({ kind }, i) => kind === "latest" || i % 3 === 0);
const ways = { fromMetadata: 0, read: 0 };

test.each(casesByTable(QUESTIONS))("the counts of %s are Java's", async (_, questions) => {
  for (const question of questions) {
    const rows = await count(await acceptingJava(warehouse, question));
    expect(rows.fromMetadata + rows.read, `${question.kind} ${JSON.stringify(question.options)}`).toBe(
      question.expect.rows.length,
    );
    for (const way of Object.keys(ways)) if (rows[way] > 0) ways[way]++;
  }
});

test("metadata gave many of those counts, and many needed the rows", () => {
  expect(Math.min(ways.fromMetadata, ways.read)).toBeGreaterThan(30);
});
