import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { BATCH_BYTES } from "../../../../shared/columns/column.ts";
import { encodeKey } from "../../model/keys.ts";
import { BIGINT, INT, memoryFile, readRows, readSteps, reads, STRING, schemaWith } from "../testing/memory-table.ts";
import { Spill } from "./spill.ts";

vi.mock("../../../../formats/registry.ts", () => ({
  loadFormat: async () => (await import("../testing/memory-table.ts")).memoryFormat,
}));

vi.mock("../files/deletion-vector.ts", async (original) => {
  const { DeletionVector } = await original();
  return { readDeletionVector: async (_, { rows }) => new DeletionVector(Uint32Array.from(rows)) };
});

const KINDS = ["+I", "-U", "+U", "-D"];
const KEY_COUNT = 12;
const text = (value) => Buffer.from(value);
const WORDS = ["", "a", "a\0", "user-000000-1", "user-000000-10", "user-000000-2", "user-000001", "z", "é"];
const LONGS = [-(2n ** 63n), -(2n ** 53n) - 1n, -(2n ** 53n), -1n, 0n, 2n ** 31n, 2n ** 32n, 2n ** 60n];

/** For each kind of key, its columns and twelve keys in ascending order, chosen to tie in the sorter's ranks. */
const KEYS = {
  int: [{ k: INT }, (n) => [BigInt(n - 5)]],
  bigint: [{ k: BIGINT }, (n) => [LONGS[n] ?? 2n ** 63n - BigInt(KEY_COUNT - n)]],
  string: [{ k: STRING }, (n) => [text([...WORDS, "\uffff", "😀", "😀😀"][n])]],
  decimal: [
    { k: { root: "DECIMAL", precision: 38, scale: 2, nullable: false } },
    (n) => [BigInt((n >> 2) - 1) * 10n ** 30n + BigInt(n & 3) * (2n ** 32n - 1n)],
  ],
  double: [
    { k: { root: "DOUBLE", nullable: false } },
    (n) => [[-Infinity, -2, -0, 0, 1e-300, 1, 2, 3, 4, 5, Infinity, NaN][n]],
  ],
  composite: [{ k: STRING, l: INT }, (n) => [text(WORDS[3 + (n >> 2)]), BigInt(n & 3)]],
};

const isAdd = ({ kind }) => kind % 2 === 0;
const order = (a, b) => (a === b ? 0 : a === null ? -1 : b === null ? 1 : a < b ? -1 : 1);
const plus = (a, b) => (a === null || b === null ? (a ?? b) : a + b);
const minus = (a, b) => (b === null ? a : (a ?? 0n) - b);

/** Each engine's options, and a model that merges the versions of one key, oldest first, a row at a time. */
const ENGINES = {
  deduplicate: [{}, (versions) => versions.at(-1)],
  "deduplicate, ignoring deletes": [{ "ignore-delete": "true" }, (versions) => versions.findLast(isAdd)],
  "deduplicate by a descending sequence field": [
    { "sequence.field": "s", "sequence.field.sort-order": "descending" },
    (versions) => versions.toSorted((x, y) => (x.s === null || y.s === null ? 1 : -1) * order(x.s, y.s)).at(-1),
  ],
  "first-row": [{ "merge-engine": "first-row", "first-row.ignore-delete": "true" }, (versions) => versions.find(isAdd)],
  "partial-update, removing on delete": [
    { "merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true" },
    (versions) => {
      const row = versions.reduce((kept, version) => {
        if (version.kind === 1) return kept;
        if (version.kind === 3) return version;
        return { s: version.s ?? kept.s, a: version.a ?? kept.a, b: version.b ?? kept.b };
      });
      return { ...row, kind: versions.findLast(({ kind }) => kind !== 1)?.kind % 2 === 0 ? 0 : 3 };
    },
  ],
  "partial-update with a sequence group": [
    { "merge-engine": "partial-update", "fields.s.sequence-group": "a,b", "fields.b.aggregate-function": "sum" },
    (versions) => {
      const row = isAdd(versions[0]) ? { s: null, a: null, b: null } : { ...versions[0] };
      for (const version of versions.filter(({ s }) => s !== null)) {
        if (order(version.s, row.s) >= 0) Object.assign(row, { s: version.s, a: isAdd(version) ? version.a : null });
        row.b = (isAdd(version) ? plus : minus)(row.b, version.b);
      }
      return { ...row, kind: versions.some(isAdd) ? 0 : 3 };
    },
  ],
  "aggregation with lookup": [
    {
      ...{ "merge-engine": "aggregation", "changelog-producer": "lookup", "fields.b.aggregate-function": "sum" },
      ...{ "fields.a.aggregate-function": "max", "fields.a.ignore-retract": "true" },
    },
    (versions) => {
      const lowest = Math.min(...versions.map(({ level }) => level || Infinity));
      const row = { s: null, a: null, b: null, kind: 0 };
      for (const version of versions.filter(({ level }) => level === 0 || level === lowest)) {
        if (version.s !== null) row.s = isAdd(version) ? version.s : null;
        if (isAdd(version) && order(version.a, row.a) > 0) row.a = version.a;
        row.b = (isAdd(version) ? plus : minus)(row.b, version.b);
      }
      return row;
    },
  ],
};

const anyRecord = fc.record({
  key: fc.nat(KEY_COUNT - 1),
  kind: fc.constantFrom(0, 0, 1, 2, 3),
  age: fc.nat(40),
  isMasked: fc.constantFrom(false, false, false, false, true),
  s: fc.option(fc.bigInt(0n, 3n), { freq: 4 }),
  a: fc.option(fc.constantFrom("", "x", "a longer value"), { freq: 3 }),
  b: fc.option(fc.bigInt(-(2n ** 58n), 2n ** 58n), { freq: 4 }),
});
const anyFile = fc.record({
  records: fc.uniqueArray(anyRecord, { selector: ({ key }) => key, minLength: 1, maxLength: 9 }),
  batchRows: fc.integer({ min: 1, max: 5 }),
  isCompacted: fc.boolean(),
});
const anyFiles = fc.array(anyFile, { maxLength: 6 });
const anyKeyKind = fc.constantFrom(...Object.keys(KEYS));

/** `interleaved` mixes the files' sequence numbers, as concurrent writers do. They cross 2^32 either way. */
function bucketOf(keyKind, options, shapes, interleaved) {
  const [keyTypes, keyOf] = KEYS[keyKind];
  const schema = schemaWith({ ...keyTypes, s: INT, a: STRING, b: BIGINT }, Object.keys(keyTypes).length, options);
  const versions = [];
  const files = shapes.map(({ records, batchRows, isCompacted }, i) => {
    const level = isCompacted ? shapes.length - i : 0;
    const stored = records
      .toSorted((x, y) => x.key - y.key)
      .map((record) => ({
        ...record,
        level,
        sequence: 2n ** 32n - 100n + BigInt(interleaved ? record.age * shapes.length + i : i * 50 + record.age),
        values: [...keyOf(record.key), record.s, record.a === null ? null : text(record.a), record.b],
      }));
    versions.push(...stored.filter(({ isMasked }) => !isMasked));
    const deletionVector = { rows: stored.flatMap(({ isMasked }, row) => (isMasked ? [row] : [])) };
    return { ...memoryFile(schema, stored, { level, batchRows }), deletionVector };
  });
  const stateBy = (merge) =>
    Array.from({ length: KEY_COUNT }, (_, key) => {
      const ofKey = versions.filter((version) => version.key === key).sort((x, y) => Number(x.sequence - y.sequence));
      return ofKey.length > 1 ? merge(ofKey) : ofKey[0];
    });
  const rowOf = (key, { s, a, b }, kind) => {
    const [k, l] = keyOf(key).map((part) => (part instanceof Uint8Array ? part.toString() : part));
    return { ...(kind === undefined ? {} : { rowkind: KINDS[kind] }), k, ...(l === undefined ? {} : { l }), s, a, b };
  };
  return { schema, files, stateBy, rowOf, bound: (key) => encodeKey(keyOf(key), schema) };
}

async function expectRowsFromEveryCursor(schema, unit, auditLog, expected) {
  const steps = await readSteps(schema, unit, { auditLog });
  expect(steps.flatMap(({ rows }) => rows)).toEqual(expected);
  let delivered = 0;
  for (const { rows, next } of steps) {
    delivered += rows.length;
    expect(await readRows(schema, unit, { auditLog, cursor: next })).toEqual(expected.slice(delivered));
  }
}

describe.each(Object.entries(ENGINES))("%s", (_, [options, merge]) => {
  const property = async (keyKind, shapes, interleaved, auditLog, from, to) => {
    const { schema, files, stateBy, rowOf, bound } = bucketOf(keyKind, options, shapes, interleaved);
    const expected = stateBy(merge).flatMap((row, key) => {
      const isInRange = key >= (from ?? 0) && key < (to ?? KEY_COUNT);
      return row && isInRange && (auditLog || isAdd(row)) ? [rowOf(key, row, auditLog ? row.kind : undefined)] : [];
    });
    const keyRange = { from: from === null ? undefined : bound(from), to: to === null ? undefined : bound(to) };
    await expectRowsFromEveryCursor(schema, { files, keyRange }, auditLog, expected);
  };

  test("merges as the model does, in any key range and from any cursor", async () => {
    const ends = [fc.option(fc.nat(5), { freq: 2 }), fc.option(fc.integer({ min: 6, max: 11 }), { freq: 2 })];
    const parts = [anyKeyKind, anyFiles, fc.boolean(), fc.boolean(), ...ends];
    await fc.assert(fc.asyncProperty(...parts, property), { seed: 4, numRuns: 40 });
  });

  test("merges 30 overlapping files in passes as the model does, from any cursor", async () => {
    reads.mostOpen = 0;
    await property("composite", fc.sample(anyFile, { seed: 30, numRuns: 30 }), true, true, 1, 11);
    expect(reads.mostOpen).toBeLessThanOrEqual(10);
  });
});

test("versions keep their order and their levels when the runs are so many that they are spilled twice", async () => {
  const [options, merge] = ENGINES["aggregation with lookup"];
  const shapes = fc.sample(anyFile, { seed: 7, numRuns: 1000 });
  const { schema, files, stateBy, rowOf } = bucketOf("bigint", options, shapes, true);
  const closeSpill = vi.spyOn(Spill.prototype, "close");
  expect(await readRows(schema, { files })).toEqual(stateBy(merge).map((row, key) => rowOf(key, row)));
  expect(closeSpill).toHaveBeenCalledTimes(2);
});

test("pairs and overwrites set one state against another, from any cursor", async () => {
  const property = async (keyKind, shapes, split) => {
    const before = bucketOf(keyKind, {}, shapes.slice(0, split), false);
    const { schema, files, rowOf, ...after } = bucketOf(keyKind, {}, shapes, false);
    const [was, is] = [before, after].map(({ stateBy }) =>
      stateBy((versions) => versions.at(-1)).map((row) => (row && isAdd(row) ? row : undefined)),
    );
    const pairs = was.flatMap((old, key) => {
      const now = is[key];
      if (!old || !now) return old || now ? [rowOf(key, old ?? now, old ? 3 : 0)] : [];
      return ["s", "a", "b"].every((name) => old[name] === now[name]) ? [] : [rowOf(key, old, 1), rowOf(key, now, 2)];
    });
    await expectRowsFromEveryCursor(schema, { mode: "pairs", before: before.files, files }, true, pairs);
    const replaced = [was, is].flatMap((state) =>
      state.flatMap((row, key) => (row ? [rowOf(key, row, state === was ? 3 : row.kind)] : [])),
    );
    await expectRowsFromEveryCursor(schema, { mode: "overwrite", before: before.files, files }, true, replaced);
  };
  await fc.assert(fc.asyncProperty(anyKeyKind, anyFiles, fc.nat(4), property), { seed: 5, numRuns: 40 });
  reads.mostOpen = 0;
  await property("int", fc.sample(anyFile, { seed: 6, numRuns: 50 }), 30);
  expect(reads.mostOpen).toBeLessThanOrEqual(20);
});

test("a merge of many runs with large batches yields batches of bounded size", async () => {
  const schema = schemaWith({ k: INT, v: STRING }, 1);
  const value = text("v".repeat(10_000));
  const run = (i) =>
    Array.from({ length: 100 }, (_, n) => ({ values: [BigInt(n * 8 + i), value], sequence: BigInt(i), kind: 0 }));
  const files = Array.from({ length: 8 }, (_, i) => memoryFile(schema, run(i), { batchRows: 100 }));
  const steps = await readSteps(schema, { files });
  expect(steps.flatMap(({ rows }) => rows.map(({ k }) => Number(k)))).toEqual([...Array(800).keys()]);
  expect(Math.max(...steps.map(({ rows }) => rows.length)) * value.length).toBeLessThan(1.6 * BATCH_BYTES);
});

describe("a file that contradicts its manifest is corrupt", () => {
  const schema = schemaWith({ k: INT }, 1);
  const fileOf = (...keys) =>
    memoryFile(
      schema,
      keys.map((key) => ({ values: [BigInt(key)], sequence: 0n, kind: 0 })),
    );

  test.each([
    ["keys out of order in a batch", "merge", () => fileOf(1, 3, 2), /out of order/],
    ["keys out of order between batches", "merge", () => fileOf(1, 2, 4, 3), /out of order/],
    ["a repeated key", "merge", () => fileOf(1, 2, 3, 3), /repeated/],
    ["keys past its bounds", "merge", () => ({ ...fileOf(1, 2, 3), maxKey: fileOf(2).maxKey }), /outside the range/],
    ["fewer rows", "raw", () => ({ ...fileOf(1, 2), rowCount: 3 }), /fewer rows than the 3/],
    ["more rows", "raw", () => ({ ...fileOf(1, 2, 3, 4), rowCount: 3 }), /more rows than the 3/],
    ["fewer rows in a merge", "merge", () => ({ ...fileOf(1, 2), rowCount: 3 }), /fewer rows/],
    ["an unknown kind", "stream", () => memoryFile(schema, [{ values: [1n], sequence: 0n, kind: 4 }]), /unknown kind/],
    ["a negative kind", "stream", () => memoryFile(schema, [{ values: [1n], sequence: 0n, kind: -1 }]), /unknown kind/],
  ])("%s", async (_, mode, makeFile, message) => {
    const failure = { code: "CORRUPT_DATA", message: expect.stringMatching(message) };
    await expect(readRows(schema, { mode, files: [fileOf(0, 9), makeFile()] })).rejects.toMatchObject(failure);
  });
});

test.each(['{"v":2,"part":0}', '{"v":1,"part":-1}', "junk"])("the cursor %s is refused", async (cursor) => {
  const reading = readRows(schemaWith({ k: INT }, 1), { files: [] }, { cursor: text(cursor) });
  await expect(reading).rejects.toMatchObject({ code: "UNSUPPORTED" });
});
