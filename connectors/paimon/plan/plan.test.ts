import { describe, expect, test } from "vitest";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { scanInProcess } from "../../../testing/paimon/in-process.ts";
import { differenceFrom } from "../../../testing/paimon/judge.ts";
import { encodeKey } from "../model/keys.ts";
import { toField } from "../model/types.ts";
import {
  cases,
  copyOf,
  failure,
  plan,
  rowsOf,
  scan,
  storeOptions,
  table,
  unitsOf,
  warehouse,
} from "../testing/tables.ts";
import { BucketSelector } from "./bucket-selector.ts";
import { formUnits } from "./units.ts";

const atSnapshot = (id) => ({ "scan.snapshot-id": String(id) });
const diff = (interval, more) => ({
  "incremental-between": interval,
  "incremental-between-scan-mode": "diff",
  ...more,
});
const PAIRS = { "incremental-diff": "pairs" };

describe("pruning", () => {
  test("by partition", async () => {
    const planned = await plan(table("overwrites"), { where: "day = 'tue'" });
    expect(unitsOf(planned).map(({ partition }) => partition)).toEqual([{ day: "tue" }]);
    expect(planned.counts["manifests pruned by partition"]).toBeGreaterThan(0);
    expect(await rowsOf(planned)).toEqual(["tue 1 d"]);
  });

  test("a whole key names the one bucket that Java put it in", async () => {
    const lookUps = cases.filter((it) => it.table === "bucket-hashes" && it.where);
    expect(lookUps).toHaveLength(8);
    for (const { where } of lookUps) {
      const planned = await plan(table("bucket-hashes"), { where });
      expect(planned.counts["files pruned by bucket"]).toBe(planned.counts.files - 1);
      expect(await rowsOf(planned)).toHaveLength(1);
    }
    const either = lookUps.map(({ where }) => `(${where})`).join(" OR ");
    expect(await scan(table("bucket-hashes"), { where: either })).toHaveLength(8);
  });

  test("the mod function takes a negative key to a bucket above zero", () => {
    const schema = {
      id: 0,
      fields: [{ id: 0, name: "k", type: { root: "INT" } }],
      primaryKeys: ["k"],
      partitionKeys: [],
    };
    const branch = { schema, fileSchemas: [schema], options: { bucket: "4", "bucket-function.type": "mod" } };
    const selector = new BucketSelector(branch, bindWhere("k IN (-1, 5)", schema.fields.map(toField)));
    const holds = (bucket) => selector.mightHold({ bucket, totalBuckets: 4, file: { schemaId: 0 } });
    expect([0, 1, 2, 3].filter(holds)).toEqual([1, 3]);
  });

  test("by key, within a section", async () => {
    const planned = await plan(table("orders"), { where: "order_id > 1011", columns: ["order_id"] });
    expect(planned.counts["files pruned by key statistics"]).toBe(2);
    expect(await rowsOf(planned)).toEqual(["1012", "1013", "1014"]);
  });

  test("by value never brings an old version back", async () => {
    // Only the older file can hold an 'a', for a key that the newer one changes.
    const kept = await plan(table("five-keys"), { options: atSnapshot(2), where: "v = 'a'" });
    expect(unitsOf(kept)[0].files).toHaveLength(2);
    expect(await rowsOf(kept)).toEqual([]);
  });

  test("by value drops a section only where the engine picks a stored row", async () => {
    const root = copyOf("orders");
    // The highest stored amount is 2780, which order 1009 has twice.
    const request = { where: "amount > 2780", columns: ["order_id"] };
    expect((await plan(root, request)).counts["files pruned by value statistics"]).toBe(3);
    storeOptions(root, { "merge-engine": "aggregation", "fields.amount.aggregate-function": "sum" });
    expect(await scan(root, request)).toEqual(["1009"]);
  });

  test("a limit keeps only files that surely give its rows", async () => {
    const source = table("partition-names-legacy");
    const planned = await plan(source, { limit: 2 });
    expect(await rowsOf(planned)).toHaveLength(2);
    expect(planned.counts["files pruned by limit"]).toBe(10);
    expect(await scan(source, { limit: 1, where: "id <> 5" })).toHaveLength(11);
    expect(await scan(table("orders"), { limit: 1 })).toHaveLength(12);
  });
});

describe("cuts", () => {
  test("a bucket whose files all overlap becomes key ranges", async () => {
    const planned = await plan(table("orders"), {
      options: { "source.split.target-size": "2kb" },
      columns: ["order_id"],
    });
    expect(unitsOf(planned).map(({ keyRange }) => Object.keys(JSON.parse(JSON.stringify(keyRange))))).toEqual([
      ["to"],
      ["from", "to"],
      ["from"],
    ]);
    expect(await rowsOf(planned)).toEqual(await scan(table("orders"), { columns: ["order_id"] }));
  });

  test("cut units give Java's rows", async () => {
    const chosen = cases.filter(
      (it) => ["latest", "latest audit", "diff audit", "diff 1,3 audit"].includes(it.kind) && !("error" in it.expect),
    );
    const cuts = { keyRange: 0, rowRange: 0 };
    for (const question of chosen.filter((it) =>
      /^(orders|five-keys|overwrites|nested-changes-.*|fallback-branch|bucket-hashes)$/.test(it.table),
    )) {
      const options = { ...question.options, "source.split.target-size": "400b" };
      for (const unit of unitsOf(await plan(table(question.table), { options }))) {
        for (const kind of Object.keys(cuts)) if (unit[kind]) cuts[kind]++;
      }
      const answer = await scanInProcess(warehouse, { ...question, options });
      expect(differenceFrom(question, answer), `${question.table}: ${question.kind}`).toBeUndefined();
    }
    expect(Math.min(cuts.keyRange, cuts.rowRange)).toBeGreaterThan(10);
  });

  test("groups of column slices that are cut by rows give Java's rows", async () => {
    const chosen = cases.filter((it) => /^(latest|delta)/.test(it.kind) && !("error" in it.expect));
    let cuts = 0;
    for (const question of chosen.filter((it) => /^(large-blob|data-evolution-\d+)$/.test(it.table))) {
      const options = { ...question.options, "source.split.target-size": "400b" };
      const units = unitsOf(await plan(table(question.table), { options }));
      cuts += units.filter(({ mode, rowRange }) => mode === "evolution" && rowRange).length;
      const answer = await scanInProcess(warehouse, { ...question, options });
      expect(differenceFrom(question, answer), `${question.table}: ${question.kind}`).toBeUndefined();
    }
    expect(cuts).toBeGreaterThan(10);
  });

  test("a section of many files is cut between them, and each range has only those that reach into it", async () => {
    const schema = { id: 0, fields: [{ name: "k", type: { root: "BIGINT" } }], primaryKeys: ["k"], partitionKeys: [] };
    const view = {
      name: "main",
      keyed: true,
      schema,
      fileSchemas: [schema],
      options: {},
      context: { requestOptions: {} },
    };
    const file = (uri, size, min, max) => {
      const [minKey, maxKey] = [min, max].map((key) => encodeKey([BigInt(key)], schema));
      return { uri, size, rowCount: 10, schemaId: 0, minKey, maxKey };
    };
    const compacted = Array.from({ length: 20_000 }, (_, i) => file(`old-${i}`, 2 ** 27, i * 10, i * 10 + 9));
    const files = [file("new", 100, 0, 199_999), ...compacted];
    const { units } = await formUnits(
      view,
      [{ place: { view, partition: {} }, mode: "merge", files, bytes: 20_000 * 2 ** 27 }],
      { parallelism: 2 },
    );
    expect(units.map(({ unit }) => unit.files.map(({ uri }) => uri).join())).toEqual(
      compacted.map(({ uri }) => `new,${uri}`),
    );
    expect(units[7].unit.keyRange).toEqual({ from: compacted[7].minKey, to: compacted[8].minKey });
  });

  test("one large file is cut for every slot, and small ones are packed", async () => {
    const view = { name: "main", schema: { id: 0 }, options: {}, context: { requestOptions: {} } };
    const place = { view, partition: {} };
    const piece = (size) => ({ place, mode: "raw", files: [{ size, rowCount: 1000 }], bytes: size });
    const formed = async (pieces) => (await formUnits(view, pieces, { parallelism: 2 })).units;
    const large = await formed([piece(100e6)]);
    expect(large.map(({ unit }) => unit.rowRange.end)).toEqual([250, 500, 750, 1000]);
    const small = await formed(Array(2000).fill(piece(10)));
    expect(small.map(({ unit }) => unit.files.length)).toEqual([500, 500, 500, 500]);
    const uneven = await formed(Array(5).fill(piece(20e6)));
    expect(uneven.map(({ unit }) => unit.rowRange)).toEqual([
      ...Array(4).fill(undefined),
      { start: 0, end: 500 },
      { start: 500, end: 1000 },
    ]);
  });
});

describe("changes", () => {
  test("pairs compare whole states, whether or not compaction came between", async () => {
    for (const interval of ["1,2", "1,3", "before,after"]) {
      const request = { options: diff(interval, PAIRS) };
      expect(await scan(table("five-keys"), request)).toEqual(["1 x", "4 d"]);
      const audit = await scan(table("five-keys"), { ...request, auditLog: true });
      expect(audit).toEqual(["+I 4 d", "+U 1 x", "-D 2 b", "-U 1 a"]);
    }
  });

  test("a filter on values does not turn an update into a delete", async () => {
    const request = { options: diff("1,3", PAIRS), auditLog: true, where: "v = 'a'" };
    expect(await scan(table("five-keys"), request)).toEqual(["-U 1 a"]);
  });

  test.each([
    ["fallback-branch", { "scan.fallback-branch": "" }, /append table/],
    ["five-keys", { "merge-engine": "aggregation" }, /merge-engine is aggregation/],
    ["five-keys", { "deletion-vectors.enabled": "true" }, /deletion vectors/],
    ["fallback-branch", { "scan.fallback-branch": "", "data-evolution.enabled": "true" }, /data-evolution/],
  ])("pairs refuse %s with %j", async (name, stored, message) => {
    const root = copyOf(name);
    storeOptions(root, stored);
    await expect(plan(root, { options: diff("1,2", PAIRS) })).rejects.toMatchObject(failure("UNSUPPORTED", message));
  });

  test("a delta says which commit each row is of, and which overwrites it skipped", async () => {
    const options = { "incremental-between": "0,3", "incremental-between-scan-mode": "delta" };
    const planned = await plan(table("overwrites"), {
      options,
      auditLog: true,
      columns: ["_SNAPSHOT_ID", "rowkind", "v"],
    });
    expect(await rowsOf(planned)).toEqual(["1 +I a", "1 +I b", "1 +I c", "3 +U d", "3 -D new"]);
    expect(planned.warnings).toEqual([expect.stringMatching(/skips overwrites.* snapshot 2\./)]);
  });

  test("a changelog read of a table that writes none says so", async () => {
    const options = { "incremental-between": "0,3", "incremental-between-scan-mode": "changelog" };
    const warnings = [expect.stringMatching(/no changelog-producer/)];
    expect(await plan(table("orders"), { options })).toMatchObject({ units: [], warnings });
  });

  test("rowkind can be the only column", async () => {
    const request = { options: atSnapshot(2), columns: ["rowkind"] };
    expect(await scan(`${table("five-keys")}$audit_log`, request)).toEqual(["+I", "+I", "+I", "+I", "-D"]);
  });
});
