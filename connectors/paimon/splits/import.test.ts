import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findCase } from "../../../testing/paimon/fixtures.ts";
import { cases, copyOf, failure, plan, rowsOf, scan, table, unitsOf, warehouse } from "../testing/tables.ts";
import { JavaInput } from "./java-input.ts";

const source = table("five-keys");
const MOVED = { "splits.table-path": "oracle.db/five-keys" };
const javaSplit = (kind) => Buffer.from(findCase(cases, "five-keys", kind).split, "base64");
const lines = (...units) => [Buffer.from(units.map((unit) => `${JSON.stringify(unit)}\n`).join(""))];

const bare = javaSplit("latest, bare split");
const framed = javaSplit("latest audit, framed split");
const streamed = javaSplit("snapshot audit, object split");
const LATEST = ["1 x", "3 c", "4 d", "5 e"];

function patched(bytes, at, int) {
  const copy = Buffer.from(bytes);
  copy.writeInt32BE(int, at);
  return copy;
}

describe("Java's splits", () => {
  test("are read with no snapshot or manifest at hand", async () => {
    const root = copyOf("five-keys");
    for (const folder of ["snapshot", "manifest"]) rmSync(join(root, folder), { recursive: true });
    for (const split of [bare, framed, streamed])
      expect(await scan(root, { splits: [split], options: MOVED })).toEqual(LATEST);
  });

  test("may be lines of base64, as an editor on Windows saves them", async () => {
    const text = `\ufeff\r\n${streamed.toString("base64url")}\r\n\r\n`;
    expect(await scan(source, { splits: [Buffer.from(text)], options: MOVED })).toEqual(LATEST);
  });

  test("may follow one another in a file, but not twice the same", async () => {
    const planning = plan(source, { splits: [Buffer.concat([bare, framed])], options: MOVED });
    await expect(planning).rejects.toMatchObject(failure("INVALID_REQUEST", /\(split 2\) overlaps .*\(split 1\)/));
  });

  test("are refused when cut anywhere", async () => {
    for (const split of [bare, streamed, javaSplit("diff 1,3, bare split")]) {
      for (let length = 1; length < split.length; length += 23) {
        const planning = plan(source, { splits: [split.subarray(0, length)], options: MOVED });
        await expect(planning).rejects.toMatchObject({ code: "INVALID_REQUEST" });
      }
    }
  });

  test.each([
    [/DataSplit of version 10/, patched(bare, 8, 10)],
    [/IncrementalSplit of version 3/, patched(javaSplit("diff 1,3, bare split"), 0, 3)],
    [/frame of version 2/, patched(framed, 8, 2)],
    [/IndexedSplit/, patched(framed, 12, 3)],
    [/ChainSplit/, patched(framed, 12, 4)],
    [/QueryAuthSplit/, patched(framed, 12, 5)],
    [/class ".*\.FakeSplit"/, Buffer.from(streamed.toString("latin1").replace("DataSplit", "FakeSplit"), "latin1")],
  ])("are refused by name: %s", async (message, split) => {
    await expect(plan(source, { splits: [split], options: MOVED })).rejects.toMatchObject(
      failure("UNSUPPORTED", message),
    );
  });

  test("cannot give pairs", async () => {
    const request = { splits: [javaSplit("diff 1,3, bare split")], options: { ...MOVED, "incremental-diff": "pairs" } };
    await expect(plan(source, request)).rejects.toMatchObject(failure("UNSUPPORTED", /incremental-diff=pairs/));
  });

  test("must lie in the table, and be of its shape", async () => {
    await expect(plan(source, { splits: [bare] })).rejects.toMatchObject(failure("NOT_ALLOWED", /splits.table-path/));
    const planning = plan(table("overwrites"), { splits: [bare], options: MOVED });
    await expect(planning).rejects.toMatchObject(failure("INVALID_REQUEST", /does not fit .*overwrites/));
  });

  test("spell paths in modified UTF-8", () => {
    expect(new JavaInput(Buffer.from("000bc080c3a961eda0bdedb880", "hex"), "").utf()).toBe("\0éa😀");
  });
});

describe("lines of trawl plan", async () => {
  const [merge] = unitsOf(await plan(source, { options: { "scan.snapshot-id": "2" } }));
  const [a, b] = merge.files;
  const withUri = (uri) => ({ ...merge, files: [{ ...a, uri }, b] });

  test.each([
    ["orders", { "source.split.target-size": "1kb" }],
    ["orders", { "source.split.target-size": "1kb", "scan.snapshot-id": "1" }],
    ["orders", { "incremental-between": "0,3" }],
    ["nested-changes-parquet", { "scan.snapshot-id": "1" }],
    ["partition-names-cast", { "time-zone": "UTC" }],
    ["fallback-branch", {}],
    ["fallback-branch", { branch: "stream" }],
    [
      "five-keys",
      { "incremental-between": "before,after", "incremental-diff": "pairs", "source.split.target-size": "1kb" },
    ],
    ["five-keys", { "incremental-between": "2,2" }],
    ["data-evolution-105", {}],
    ["deduplicate-100", { "source.split.target-size": "1kb" }],
  ])("of %s with %j need no options, together or one by one", async (name, options) => {
    const planned = await plan(table(name), { options, auditLog: true });
    const whole = await rowsOf(planned);
    const together = await plan(table(name), { splits: lines(...unitsOf(planned)), auditLog: true });
    expect(together.spec.readFields).toEqual(planned.spec.readFields);
    expect(await rowsOf(together)).toEqual(whole);
    const parts = [];
    for (const unit of unitsOf(planned))
      parts.push(...(await scan(table(name), { splits: lines(unit), auditLog: true })));
    expect(parts.sort()).toEqual(whole);
  });

  test("ranges of a group of column slices are read, unless they overlap or pass its end", async () => {
    const root = table("data-evolution-9");
    const units = unitsOf(await plan(root, { options: { "source.split.target-size": "400b" } }));
    expect((await scan(root, { splits: lines(...units) })).sort()).toEqual((await scan(root)).sort());
    const second = units.find(({ rowRange }) => rowRange?.start > 0);
    const planWith = (change) => {
      const changed = { ...second, rowRange: { ...second.rowRange, ...change } };
      return plan(root, { splits: lines(...units.with(units.indexOf(second), changed)) });
    };
    await expect(planWith({ start: second.rowRange.start - 1 })).rejects.toThrow(/overlaps .* in the row ids/);
    await expect(planWith({ end: 1e6 })).rejects.toThrow(/rowRange/);
  });

  test.each([
    [/version 3/, "UNSUPPORTED", [{ ...merge, v: 3 }]],
    [/where: /, "INVALID_REQUEST", [{ ...merge, v: 2 }]],
    [/Line 1 .* filter that does not fit.*"nope"/, "INVALID_REQUEST", [{ ...merge, v: 2, where: "nope = 1" }]],
    [/Unrecognized key: "filter"/, "INVALID_REQUEST", [{ ...merge, filter: "k > 1" }]],
    [/files.0.size/, "INVALID_REQUEST", [{ ...merge, files: [{ ...a, size: -1 }] }]],
    [/does not fit.*schema-7/, "INVALID_REQUEST", [{ ...merge, files: [{ ...a, schemaId: 7 }] }]],
    [/as evolution, which does not fit/, "INVALID_REQUEST", [{ ...merge, mode: "evolution" }]],
    [/has no before files/, "INVALID_REQUEST", [{ ...merge, mode: "diff" }]],
    [/rowRange/, "INVALID_REQUEST", [{ ...merge, rowRange: { start: 0, end: 1 } }]],
    [/keyRange/, "INVALID_REQUEST", [{ ...merge, keyRange: { from: a.maxKey, to: a.minKey } }]],
    [/is of bucket-1, but/, "INVALID_REQUEST", [{ ...merge, bucket: 1 }]],
    [/partition columns/, "INVALID_REQUEST", [{ ...merge, partition: { day: "mon" } }]],
    [/overlaps itself in the keys/, "INVALID_REQUEST", [{ ...merge, mode: "raw" }]],
    [/Line \d .* overlaps line \d/, "INVALID_REQUEST", [a, b].map((file) => ({ ...merge, files: [file] }))],
    [/overlaps/, "INVALID_REQUEST", [merge, { ...merge, keyRange: { from: b.maxKey } }]],
    [/is of snapshot 3, but line 1 .* snapshot 2/, "INVALID_REQUEST", [merge, { ...merge, snapshotId: 3 }]],
    [/outside the table/, "NOT_ALLOWED", [withUri(a.uri.replace("five-keys", "five-keys/../orders"))]],
    [/outside the table/, "NOT_ALLOWED", [withUri(a.uri.replace("five-keys", "five-keys-2"))]],
    [
      /outside the table/,
      "NOT_ALLOWED",
      [{ ...merge, files: [{ ...a, deletionVector: { uri: warehouse, offset: 1, length: 1 } }] }],
    ],
  ])("are refused: %s", async (message, code, units) => {
    await expect(plan(source, { splits: lines(...units) })).rejects.toMatchObject(failure(code, message));
  });

  test("may name files elsewhere in the allow list", async () => {
    const other = copyOf("five-keys");
    const splits = lines(withUri(a.uri.replace(source, other)));
    expect(await scan(source, { splits, allow: [source, other] })).toEqual(LATEST);
    await expect(plan(source, { splits, allow: [source] })).rejects.toMatchObject({ code: "NOT_ALLOWED" });
  });

  test.each(['{"v":1,"mode"', "trawl: snapshot 3; units: 1"])("%s is no unit", async (line) => {
    const planning = plan(source, { splits: [Buffer.from(`\n${line}`)] });
    await expect(planning).rejects.toMatchObject(failure("INVALID_REQUEST", /^Line 2 of splits file 1 is/));
  });
});
