import { expect, test } from "vitest";
import { field, INT64, UTF8 } from "../shared/columns/types.ts";
import { columnOf, scalarAt } from "../shared/columns/values/scalar.ts";
import { applied, randomChanges } from "../testing/changes.ts";
import { changeRows, logFields } from "./change-rows.ts";
import { checkChangeKey } from "./changes.ts";

const FIELDS = [field("rowkind", UTF8), field("_commit_ts", INT64), field("id", INT64), field("n", INT64)];
const { changes, table } = randomChanges("filters", 400, (random) => random.pick([null, 0n, 1n, 5n, 20n]));
const ROWS = changes.map(({ kind, order, key, row = null }) => [Buffer.from(kind), order, key, row]);

function run(work, read, rows) {
  const change = changeRows({ key: ["id"], ...work }, read);
  const size = Math.ceil(rows.length / 3);
  return [0, 1, 2].flatMap((part) => {
    const some = rows.slice(part * size, (part + 1) * size);
    const columns = read.map(({ type }, at) =>
      columnOf(
        type,
        some.map((row) => row[at]),
      ),
    );
    const batch = change({ rowCount: some.length, columns });
    return Array.from({ length: batch.rowCount }, (_, row) => {
      const [kind, ...rest] = batch.columns.map((column) => scalarAt(column, row));
      return [`${Buffer.from(kind)}`, ...rest];
    });
  });
}

const filtered = (text) => run({ fields: FIELDS, where: { text, fields: FIELDS } }, FIELDS, ROWS);

test.each([
  ["n > 3", (_, n) => n > 3],
  ["n IS NULL", (_, n) => n === null],
  ["id < 50 AND n <> 1", (id, n) => id < 50 && n !== null && n !== 1n],
  ["id < 50 OR n = 1", (id, n) => id < 50 || n === 1n],
])("a target of the changes where %s holds the rows that match", (where, matches) => {
  const target = applied(filtered(where).map(([kind, order, id, n]) => [kind, order, id, `${id} ${n}`]));
  const expected = [...table].filter(([id, n]) => matches(id, n)).map(([id, n]) => `${id} ${n}`);
  expect(target.sort()).toEqual(expected.sort());
});

test("a condition on the kind or the key only chooses changes", () => {
  const chosen = changes.filter(({ kind, key }) => kind === "+U" && key < 20);
  expect(filtered("rowkind = '+U' AND id < 20")).toEqual(chosen.map(({ order, key, row }) => ["+U", order, key, row]));
});

test("a source that only inserts gives no delete", () => {
  const inserts = ROWS.filter(([kind]) => `${kind}` === "+I");
  const rows = run({ fields: FIELDS, where: { text: "n = 5", fields: FIELDS } }, FIELDS, inserts);
  expect(rows).toEqual(inserts.filter((row) => row[3] === 5n).map(([, ...rest]) => ["+I", ...rest]));
});

test("a filtered log shows only the key of a row that has not passed", () => {
  const rows = run({ fields: FIELDS, isLog: true, where: { text: "n = 5", fields: FIELDS } }, FIELDS, ROWS);
  expect(rows).toEqual(filtered("n = 5").map((row) => (row[0].startsWith("-") ? row.with(3, null) : row)));
  expect(new Set(rows.map((row) => row[3]))).toEqual(new Set([5n, null]));
});

test("a log gives a first copy its kind and its order", () => {
  const read = FIELDS.slice(2);
  const work = { fields: logFields(read, { isLog: true, order: "7" }), order: "7" };
  expect(run(work, read, [[1n, 10n]])).toEqual([["+I", 7n, 1n, 10n]]);
});

test.each([
  [["B", "a"], { changeKey: ["a", "b"] }, true],
  [["a"], { changeKey: ["a", "b"] }, false],
  [["a", "day"], { changeKey: ["a"] }, false],
  [["any"], { changeKey: [] }, true],
  [["region", "k"], { changeKey: ["k"], keyParts: { k: ["a"], region: [] } }, true],
  [["region"], { changeKey: ["k"], keyParts: { k: ["a"], region: [] } }, false],
])("a table with the key %j takes changes with %j: %s", (key, changeKey, isTaken) => {
  const check = () => checkChangeKey("t", key, changeKey);
  if (isTaken) expect(check).not.toThrow();
  else expect(check).toThrow("would miss their rows");
});
