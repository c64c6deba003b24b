import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { paimon } from "../index.ts";
import { copyOf, editJson, failure, plan, scan, signal, storeOptions, table, warehouse } from "../testing/tables.ts";

const DAY = 86_400_000;

/** five-keys, committed on the first three days of 1970 at noon, with the watermarks 10, 20 and 30. */
function datedTable() {
  const root = copyOf("five-keys");
  for (const id of [1, 2, 3]) {
    editJson(join(root, `snapshot/snapshot-${id}`), { timeMillis: (id - 0.5) * DAY, watermark: id * 10 });
  }
  return root;
}

const dated = datedTable();
const expired = datedTable();
rmSync(join(expired, "snapshot/snapshot-1"));

const mode = (name) => ({ "incremental-between-scan-mode": name });
const between = (interval, more) => ({ "incremental-between": interval, ...more });
const during = (interval, more) => ({ "incremental-between-timestamp": interval, ...more });
const TAGS_AS_IDS = { "incremental-between-tag-to-snapshot": "true" };

test.each([
  [{ "scan.snapshot-id": " 2 " }, "snapshot 2"],
  [{ "scan.tag-name": "before" }, "snapshot 1"],
  [{ "scan.timestamp": "1970-01-02 12:00:00" }, "snapshot 2"],
  [{ "scan.timestamp": "1970-01-02T11:59:59.9999" }, "snapshot 1"],
  [{ "scan.timestamp": "1970-01-02T13:00:00+02:00" }, "snapshot 1"],
  [{ "scan.timestamp": "1970-01-03" }, "snapshot 2"],
  [{ "scan.watermark": "11" }, "snapshot 2"],
  [{ "scan.version": "before" }, "snapshot 1"],
  [{ "scan.version": "2" }, "snapshot 2"],
  [{ "scan.version": "watermark-5" }, "snapshot 1"],
  [{ "scan.mode": "latest-delta" }, "delta of snapshots (2, 3]"],
  [between(" 0 , 2 "), "delta of snapshots (0, 2]"],
  [between("1,3", mode("DIFF")), "diff of snapshots (1, 3]"],
  [between("before,after"), "diff of snapshots (1, 3]"],
  [between("before,after", TAGS_AS_IDS), "delta of snapshots (1, 3]"],
  [between("1,latest"), "delta of snapshots (1, 3]"],
  [between("1,latest", mode("net")), "net of snapshots (1, 3]"],
  [between("before,latest"), "diff of snapshots (1, 3]"],
  [between("3,latest"), "an empty interval"],
  [during("1970-01-02,latest"), "delta of snapshots (1, 3]"],
  [{ "scan.mode": "compacted-full" }, "snapshot 3"],
  [between("2,2"), "an empty interval"],
  [between("9,9"), "an empty interval"],
  [between("after,after"), "an empty interval"],
  [during("1970-01-02,1970-01-03"), "delta of snapshots (1, 2]"],
  [during(`0,${9 * DAY}`), "delta of snapshots (0, 3]"],
  [during("0,5"), "an empty interval"],
  [during("1970-02-01,1970-03-01"), "an empty interval"],
])("%j reads %s", async (options, version) => {
  expect((await plan(dated, { options })).version).toBe(version);
});

test("a diff from before the first commit is the whole later state", async () => {
  expect(await scan(dated, { options: during("0,1970-01-03", mode("diff")) })).toEqual(["1 x", "3 c", "4 d", "5 e"]);
});

test.each([
  [{ "scan.snapshotid": "1" }, "UNKNOWN_OPTION", /Did you mean "scan.snapshot-id"/],
  [{ "scan.snapshot-id": "x" }, "INVALID_REQUEST", /whole number/],
  [{ "scan.snapshot-id": "9" }, "NOT_FOUND", /Snapshot 9 .* has snapshots 1 to 3/],
  [{ "scan.tag-name": "befor" }, "NOT_FOUND", /Did you mean "before"/],
  [{ "scan.tag-name": "../snapshot/x" }, "INVALID_REQUEST", /not a tag name/],
  [{ "scan.timestamp": "yesterday" }, "INVALID_REQUEST", /scan.timestamp must be a time/],
  [{ "scan.timestamp-millis": "5" }, "NOT_FOUND", /no snapshot at or before 1970-01-01T00:00:00.005Z/],
  [{ "scan.watermark": "31" }, "NOT_FOUND", /watermark of 31/],
  [{ "scan.snapshot-id": "1", "scan.tag-name": "before" }, "INVALID_REQUEST", /only one/],
  [{ "scan.mode": "latest", "scan.snapshot-id": "1" }, "INVALID_REQUEST", /does not go with/],
  [{ "scan.mode": "from-file-creation-time" }, "UNSUPPORTED", /from-file-creation-time/],
  [{ "incremental-to-auto-tag": "x" }, "UNSUPPORTED", /incremental-to-auto-tag/],
  [{ "table-read.sequence-number.enabled": "true" }, "INVALID_REQUEST", /_SEQUENCE_NUMBER/],
  [{ "time-zone": "Mars/Olympus" }, "INVALID_REQUEST", /IANA/],
  [{ branch: "nope" }, "NOT_FOUND", /no branch "nope"/],
  [between("1"), "INVALID_REQUEST", /START,END/],
  [between("1,"), "INVALID_REQUEST", /START,END/],
  [between("3,1"), "INVALID_REQUEST", /after its end/],
  [between("after,before"), "INVALID_REQUEST", /after its end/],
  [between("before,3"), "INVALID_REQUEST", /two tags or two snapshot ids/],
  [between("before,never"), "NOT_FOUND", /"never" is neither/],
  [between("1,9"), "NOT_FOUND", /Snapshot 9/],
  [between("0,2", mode("diff")), "NOT_FOUND", /Snapshot 0/],
  [between("1,2", { "incremental-diff": "pairs" }), "INVALID_REQUEST", /needs incremental-between-scan-mode=diff/],
  [mode("diff"), "INVALID_REQUEST", /needs incremental-between/],
  [during("5,4"), "INVALID_REQUEST", /after its end/],
])("%j is %s", async (options, code, message) => {
  await expect(plan(dated, { options })).rejects.toMatchObject(failure(code, message));
});

describe("with snapshot 1 expired", () => {
  test.each([
    between("0,3"),
    between("1,3", mode("diff")),
    during("0,1970-02-01"),
    during("0,1970-02-01", mode("diff")),
    during("0,5"),
    { "scan.snapshot-id": "1" },
  ])("%j is an error and not a short answer", async (options) => {
    await expect(plan(expired, { options })).rejects.toMatchObject(failure("NOT_FOUND", /expired/));
  });

  test("the changes after it, and its tag, can still be read", async () => {
    expect(await scan(expired, { options: between("1,3") })).toEqual(["1 x", "3 c", "4 d"]);
    expect(await scan(expired, { options: between("before,after") })).toEqual(["1 x", "4 d"]);
  });
});

test.each([
  ["type", "format-table"],
  ["query-auth.enabled", "TRUE"],
  ["chain-table.enabled", "true"],
  ["pk-clustering-override", "true"],
  ["scan.file-creation-time-millis", "5"],
])("a table with %s=%s is refused by name", async (name, value) => {
  const root = copyOf("orders");
  storeOptions(root, { [name]: value });
  await expect(plan(root)).rejects.toMatchObject(failure("UNSUPPORTED", new RegExp(name)));
});

test("compacted-full takes only the compactions of full-compaction.delta-commits", async () => {
  const root = copyOf("five-keys");
  for (const id of [1, 2])
    editJson(join(root, `snapshot/snapshot-${id}`), { commitKind: "COMPACT", commitIdentifier: id + 3 });
  editJson(join(root, "snapshot/snapshot-3"), { commitKind: "APPEND" });
  const options = { "scan.mode": "compacted-full" };
  expect((await plan(root, { options })).version).toBe("snapshot 2");
  storeOptions(root, { "full-compaction.delta-commits": "2" });
  expect((await plan(root, { options })).version).toBe("snapshot 1");
});

test("a stored version applies until the request names another", async () => {
  const root = copyOf("orders");
  storeOptions(root, { "scan.mode": "from-snapshot", "scan.snapshot-id": "1" });
  expect((await plan(root)).version).toBe("snapshot 1");
  expect((await plan(root, { options: { "scan.mode": "latest" } })).version).toBe("snapshot 3");
});

describe("branches", () => {
  const source = table("fallback-branch");

  test("a partition with no matching row still hides the fallback branch's", async () => {
    expect(await scan(source, { where: "v = 'draft'" })).toEqual(["tue draft"]);
  });

  test("the fallback can be switched off, and a primary branch wins", async () => {
    const alone = { "scan.fallback-branch": "" };
    expect(await scan(source, { options: alone })).toEqual(["mon final", "sun both"]);
    const primary = await scan(source, { options: { ...alone, "scan.primary-branch": "stream" } });
    expect(primary).toEqual(["mon draft", "sun both", "tue draft"]);
    expect(await scan(`${source}$branch_stream`)).toEqual(primary);
  });

  test("a missing fallback branch is a warning", async () => {
    const { warnings } = await plan(source, { options: { "scan.fallback-branch": "nope" } });
    expect(warnings).toEqual([expect.stringMatching(/nope, which does not exist/)]);
  });

  test("an incremental read does not fall back", async () => {
    const planning = plan(source, { options: between("1,2") });
    await expect(planning).rejects.toMatchObject(failure("UNSUPPORTED", /scan.fallback-branch=/));
  });
});

describe("addresses", () => {
  const list = async (source, options = {}) =>
    (await paimon.list(`paimon:${source}`, { options, signal })).map(({ kind, name }) => `${kind} ${name}`);

  test("a warehouse, a database and a table are listed", async () => {
    expect(await list(warehouse)).toEqual(["database oracle"]);
    expect(await list(`${warehouse}/oracle.db/`)).toContain("table orders");
    expect(await list("oracle", { warehouse })).toContain("table orders");
    expect(await list(table("fallback-branch"))).toEqual(["snapshot 1", "snapshot 2", "tag start", "branch stream"]);
    await expect(list(`${warehouse}/nope.db`)).rejects.toMatchObject(failure("NOT_FOUND", /nope.db/));
  });

  test("an empty database lists nothing", async () => {
    const database = join(copyOf("orders"), "../empty.db");
    mkdirSync(database);
    expect(await list(database)).toEqual([]);
  });

  test("a table has a name in a warehouse", async () => {
    expect(await scan("oracle.five-keys", { options: { warehouse } })).toEqual(["1 x", "3 c", "4 d", "5 e"]);
  });

  test("what is no table is NOT_FOUND", async () => {
    writeFileSync(join(warehouse, "file"), "");
    for (const path of [table("nope"), warehouse, join(warehouse, "file")]) {
      await expect(plan(path)).rejects.toMatchObject(failure("NOT_FOUND", /No Paimon table exists at/));
    }
  });

  test("other system tables are refused by name", async () => {
    await expect(plan(`${table("orders")}$binlog`)).rejects.toMatchObject(failure("UNSUPPORTED", /\$binlog/));
  });
});
