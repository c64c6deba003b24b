// Java's own tables, read in batches of two rows so that there are many cursors and many places to stop.
import { describe, expect, test, vi } from "vitest";
import { BatchBuilder } from "../../../shared/columns/builder.ts";
import { scalarsOf } from "../../../shared/columns/values/scalar.ts";
import { TrawlError } from "../../../shared/runtime/errors.ts";
import { differsOnPurpose } from "../../../testing/paimon/departures.ts";
import { casesByTable, optionsOf, tableFolder, unpackFixtures } from "../../../testing/paimon/fixtures.ts";
import { acceptingJava, scanInProcess } from "../../../testing/paimon/in-process.ts";
import { differenceFrom } from "../../../testing/paimon/judge.ts";
import { planScan, selectionOf } from "../../planning.ts";
import { readUnit } from "./index.ts";

const watch = vi.hoisted(() => ({ openFiles: 0, openReads: 0, reads: 0, failingRead: -1 }));

vi.mock("../../../formats/registry.ts", async (original) => {
  const { loadFormat, ...rest } = await original();
  const inPairs = async function* (contents, request) {
    const builder = new BatchBuilder(request.columns.map((name) => contents.fields.find((f) => f.name === name)));
    watch.openReads++;
    try {
      for await (const { batch, firstRow, rowOffsets, next } of contents.read(request)) {
        const rowAt = (index) => firstRow + (rowOffsets?.[index] ?? index);
        for (let start = 0; start < batch.rowCount; start += 2) {
          const end = Math.min(start + 2, batch.rowCount);
          builder.reset();
          builder.appendRange(batch, start, end);
          const after = end === batch.rowCount ? next : { row: rowAt(end - 1) + 1 };
          const offsets = rowOffsets?.slice(start, end).map((offset) => offset - rowOffsets[start]);
          yield { batch: builder.finish(), firstRow: rowAt(start), rowOffsets: offsets, next: after };
        }
      }
    } finally {
      watch.openReads--;
    }
  };
  const open = async (name, file, how) => {
    const contents = await (await loadFormat(name)).open(file, how);
    return how.planned ? { fields: contents.fields, read: (request) => inPairs(contents, request) } : contents;
  };
  return { ...rest, loadFormat: async (name) => ({ open: (file, how) => open(name, file, how) }) };
});

vi.mock("../../../shared/storage/open-storage.ts", async (original) => {
  const actual = await original();
  const watched = (input) => {
    let isOpen = true;
    watch.openFiles++;
    return {
      ...input,
      async read(...range) {
        if (watch.reads++ === watch.failingRead) throw new TrawlError("SOURCE_UNAVAILABLE", "The disk went away.");
        return input.read(...range);
      },
      close() {
        watch.openFiles -= Number(isOpen);
        isOpen = false;
        input.close();
      },
    };
  };
  const openStorage = (access) => {
    const storage = actual.openStorage(access);
    const open = storage.open.bind(storage);
    return Object.assign(storage, { open: (file) => watched(open(file)) });
  };
  return { ...actual, openStorage };
});

const { warehouse, cases } = unpackFixtures();
const answered = cases.filter(
  ({ split, limit, system, expect }) => !split && !limit && !system && expect.rows?.length > 2,
);

async function tasksOf(question) {
  const { table, where, columns = [], auditLog = false } = question;
  const sources = [`paimon:${tableFolder(warehouse, table)}`];
  const request = { sources, options: optionsOf(question), columns, where, auditLog, splits: [] };
  const { spec, units } = await planScan(request, { signal: new AbortController().signal }, 1);
  const selection = selectionOf(spec);
  return units.map(({ unit }) => ({ spec: spec.connectorSpec, unit, selection, cursor: new Uint8Array(0) }));
}

async function stepsOf(task, afterStep = () => {}, signal = new AbortController().signal) {
  const steps = [];
  for await (const { batch, next } of readUnit(task, { options: {}, signal })) {
    const columns = batch.columns.map((column) => scalarsOf(column).map((value) => String([value])));
    steps.push({ rows: Array.from({ length: batch.rowCount }, (_, row) => columns.map((cells) => cells[row])), next });
    if (afterStep(steps.length) === "stop") break;
  }
  return steps;
}

// Each table takes other kinds of read than its neighbours, so that together they cover all.
const sampled = casesByTable(answered).map(([table, questions], turn) => {
  const stride = Math.ceil(questions.length / 3);
  return [table, questions.filter((_, i) => (i + turn) % stride === 0)];
});

test.each(sampled)(
  "%s gives Java's rows in small batches, and the rest of them from any cursor",
  async (_, questions) => {
    for (const asked of questions) {
      const question = await acceptingJava(warehouse, asked);
      const answer = await scanInProcess(warehouse, question);
      if (!differsOnPurpose(question, answer)) expect(differenceFrom(question, answer)).toBeUndefined();
      for (const task of question.where || answer instanceof TrawlError ? [] : await tasksOf(question)) {
        const steps = await stepsOf(task);
        const cursors = steps.filter(({ rows }) => rows.length > 0).map(({ next }) => String(next));
        expect(new Set(cursors).size).toBe(cursors.length);
        for (const [i, { next }] of steps.entries()) {
          const rest = await stepsOf({ ...task, cursor: next });
          expect(rest.flatMap(({ rows }) => rows)).toEqual(steps.slice(i + 1).flatMap(({ rows }) => rows));
        }
      }
    }
    expect(watch).toMatchObject({ openFiles: 0, openReads: 0 });
  },
);

describe.each([
  ["raw", /^(append|row-tracking)/],
  ["merge", /^deduplicate/],
  ["stream", /^deduplicate/],
  ["diff", /^deduplicate/],
  ["evolution", /^data-evolution/],
])("a %s unit of several files releases them", (mode, tables) => {
  async function findTask() {
    for (const question of answered.filter(({ table }) => tables.test(table))) {
      for (const task of await tasksOf(await acceptingJava(warehouse, question))) {
        if (task.unit.mode === mode && task.unit.files.length > 2 && (await stepsOf(task)).length > 2) return task;
      }
    }
    throw new Error(`The fixtures have no such ${mode} unit.`);
  }

  test("after an early exit, a cancel, or a failure of any read", async () => {
    const task = await findTask();
    const released = () => expect(watch).toMatchObject({ openFiles: 0, openReads: 0 });
    await stepsOf(task, () => {
      expect(watch.openFiles).toBeGreaterThan(0);
      return "stop";
    });
    released();

    const controller = new AbortController();
    await expect(stepsOf(task, () => controller.abort(), controller.signal)).rejects.toThrow(/abort/i);
    released();

    watch.reads = 0;
    await stepsOf(task);
    for (let read = watch.reads - 1; read >= 0; read--) {
      Object.assign(watch, { reads: 0, failingRead: read });
      await expect(stepsOf(task)).rejects.toMatchObject({ code: "SOURCE_UNAVAILABLE" });
      released();
    }
    watch.failingRead = -1;
  });
});
