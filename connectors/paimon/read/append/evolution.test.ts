import { expect, test, vi } from "vitest";
import { ROW_ID } from "../../model/system-fields.ts";
import { INT, memoryFile, readRows, readSteps, schemaWith } from "../testing/memory-table.ts";

vi.mock("../../../../formats/registry.ts", () => ({
  loadFormat: async () => (await import("../testing/memory-table.ts")).memoryFormat,
}));

const nested = { root: "ROW", nullable: true, fields: [{ id: 9, name: "x", type: INT }] };
const schema = schemaWith({ a: INT, b: INT, c: nested }, 0);
const FIRST_ID = 2n ** 32n - 2n;

/** Five rows whose values are the commit's number times ten, plus the position. */
function slice(commit, writeColumns, batchRows) {
  const rows = [0n, 1n, 2n, 3n, 4n].map((row) => {
    const value = commit * 10n + row;
    return { values: [value, value, [value]], sequence: commit, kind: 0 };
  });
  return { ...memoryFile(schema, rows, { batchRows }), firstRowId: String(FIRST_ID), writeColumns };
}

test("each column comes from its newest file, wherever the files' batches end", async () => {
  const files = [slice(2n, ["b"], 2), slice(1n, ["a", "b"], 3)];
  const rows = await readRows(schema, { mode: "evolution", files }, { columns: [...schema.fields, ROW_ID] });
  expect(rows).toEqual([0n, 1n, 2n, 3n, 4n].map((i) => ({ a: 10n + i, b: 20n + i, c: null, _ROW_ID: FIRST_ID + i })));
});

test("any range of a group's rows gives just those, from any cursor", async () => {
  const files = [slice(2n, ["b"], 2), slice(1n, ["a", "b"], 3)];
  const options = { columns: [schema.fields[0], schema.fields[1], ROW_ID] };
  const all = [0n, 1n, 2n, 3n, 4n].map((i) => ({ a: 10n + i, b: 20n + i, _ROW_ID: FIRST_ID + i }));
  for (let start = 0; start < 5; start++) {
    for (let end = start + 1; end <= 5; end++) {
      const unit = { mode: "evolution", files, rowRange: { start, end } };
      const steps = await readSteps(schema, unit, options);
      const left = all.slice(start, end);
      for (const { rows, next } of steps) {
        expect(rows).toEqual(left.splice(0, rows.length));
        expect(await readRows(schema, unit, { ...options, cursor: next })).toEqual(left);
      }
      expect(left).toEqual([]);
    }
  }
});

test("a column written field by field is refused, not read from an older file", async () => {
  const unit = { mode: "evolution", files: [slice(1n, undefined, 5), slice(2n, ["c.x"], 5)] };
  const refusal = { code: "UNSUPPORTED", message: expect.stringContaining("data-evolution.nested-field.enabled") };
  await expect(readRows(schema, unit)).rejects.toMatchObject(refusal);
  expect(await readRows(schema, unit, { columns: [schema.fields[0]] })).toHaveLength(5);
});
