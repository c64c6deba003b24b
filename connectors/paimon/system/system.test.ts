// e2e/paimon/answers.test.ts compares every system table with Java's. These are the things that Java's answers lack.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readResuming } from "../../../testing/paimon/in-process.ts";
import { copyOf, editJson, failure, plan, readJson, rowsOf, scan, storeOptions, table } from "../testing/tables.ts";

test("the values of stored secrets are in no system table", async () => {
  const root = copyOf("orders");
  storeOptions(root, { "s3.secret-key": "hush", "fs.oss.accessKeyId": "hush" });
  expect(await scan(`${root}$options`)).toContain("s3.secret-key ***");
  expect(String([await scan(`${root}$options`), await scan(`${root}$schemas`)])).not.toMatch(/hush/);
});

test("times are those of the scan's zone, and longs keep every digit", async () => {
  const root = copyOf("orders");
  const path = join(root, "snapshot/snapshot-1");
  const snapshot = JSON.stringify({ ...readJson(path), timeMillis: 0, commitIdentifier: "ID", watermark: "MARK" });
  writeFileSync(path, snapshot.replace('"ID"', "9223372036854775806").replace('"MARK"', "-9223372036854775808"));
  const request = { columns: ["commit_time", "commit_identifier", "watermark"], where: "snapshot_id = 1" };
  const planned = await plan(`${root}$snapshots`, { ...request, options: { "time-zone": "Asia/Shanghai" } });
  expect(await rowsOf(planned)).toEqual([`${8 * 3_600_000} 9223372036854775806 -9223372036854775808`]);
  expect(planned.units.map(({ unit }) => unit.parts)).toEqual([[1]]);
});

test("a snapshot that expires after planning is left out, and a new one is not taken in", async () => {
  const root = copyOf("five-keys");
  const planned = await plan(`${root}$snapshots`, { columns: ["snapshot_id"] });
  writeFileSync(
    join(root, "snapshot/snapshot-4"),
    JSON.stringify({ ...readJson(join(root, "snapshot/snapshot-3")), id: 4 }),
  );
  rmSync(join(root, "snapshot/snapshot-1"));
  expect(await rowsOf(planned)).toEqual(["2", "3"]);
});

test("a table of several batches has each row once, however often its read is resumed", async () => {
  const root = copyOf("orders");
  const options = Object.fromEntries(Array.from({ length: 50 }, (_, i) => [`note.${i}`, "x".repeat(100_000)]));
  editJson(join(root, "schema/schema-0"), { options });
  const { spec, units } = await plan(`${root}$options`);
  expect((await readResuming(spec, units[0].unit)).map(({ key }) => key)).toEqual(Object.keys(options));
});

test("a manifest in ORC gives the time at which its file was written", async () => {
  const root = table("orc-manifests");
  const { timeMillis } = readJson(join(root, "snapshot/snapshot-1"));
  const [created] = await scan(`${root}$files`, { columns: ["creation_time"] });
  expect(Math.abs(Number(created) - timeMillis)).toBeLessThan(3_600_000);
});

test("a branch was made when its first schema was, and has system tables of its own", async () => {
  const root = copyOf("fallback-branch");
  mkdirSync(join(root, "branch/branch-half-made"));
  const madeAt = Math.floor(statSync(join(root, "branch/branch-stream/schema/schema-0")).mtimeMs);
  expect(await scan(`${root}$branches`, { options: { "time-zone": "UTC" } })).toEqual([`stream ${madeAt}`]);
  const ids = readdirSync(join(root, "branch/branch-stream/snapshot")).flatMap((name) => /\d+/.exec(name) ?? []);
  expect(await scan(`${root}$branch_stream$snapshots`, { columns: ["snapshot_id"] })).toEqual(ids.sort());
});

test.each([
  ["$buckets", {}, "UNSUPPORTED", /\$buckets is not supported. trawl reads \$ro, /],
  ["$files", { auditLog: true }, "INVALID_REQUEST", /no audit log/],
  ["$ro", { options: { "incremental-between": "1,2" } }, "INVALID_REQUEST", /no changes to read/],
  ["$files", { options: { "scan.snapshot-id": "9" } }, "NOT_FOUND", /Snapshot 9 .* does not exist/],
  ["$branch_none$tags", {}, "NOT_FOUND", /no branch "none"/],
])("%s with %j is refused", async (suffix, request, code, message) => {
  await expect(plan(table("orders") + suffix, request)).rejects.toMatchObject(failure(code, message));
});
