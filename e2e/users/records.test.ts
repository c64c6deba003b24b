// What the commands for operators show of a cluster's requests.
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { afterAll, beforeAll, expect, test } from "vitest";
import { pack } from "../../coordinator/services/flight-sql/messages.ts";
import manifest from "../../package.json" with { type: "json" };
import { trawl } from "../support/trawl.ts";
import { Calls, ROOT_TOKEN, refusal, Team } from "./team.ts";

const team = new Team();
const ROWS = team.write("data/rows.csv", "id\n1\n");
const CUT = team.write("data/cut.parquet", "PAR1 and then the copy stopped");
const MISSING = join(team.home, "data/missing.csv");
let ada: Calls;

async function listed(...args) {
  const { status, stdout, stderr } = await team.trawl(ROOT_TOKEN, ...args, "--format", "jsonl");
  expect(status, stderr).toBe(0);
  return { records: stdout.split("\n").filter(Boolean).map(JSON.parse), stderr };
}

beforeAll(async () => {
  await team.start({ ada: { token: "ada", allow: [team.home], write: true } }, {});
  ada = new Calls(team.coordinator.address, "ada");
});

afterAll(() => team.cluster.stop());

test("a request that fails in planning leaves a record with its error, and without its credentials", async () => {
  const query = "FROM 'mongodb://me:hunter two@127.0.0.1:1/shop.orders'";
  await refusal(ada.call("scans", "Submit", { source: MISSING, where: "id = 1" }));
  await refusal(ada.call("scans", "Load", { scan: { source: CUT }, target: join(team.home, "out") }));
  await refusal(ada.call("scans", "GetSchema", { source: ROWS, columns: ["idd"] }));
  await refusal(ada.info({ source: "mongodb://me:hunter2@127.0.0.1:1/shop.orders" }));
  await refusal(ada.info(pack("CommandStatementQuery", { query })));
  // With these options, nothing but loopback could be asked even if the bucket's name were accepted.
  const options = { "s3.endpoint": "http://127.0.0.1:1" };
  await refusal(ada.call("scans", "Submit", { source: "s3a://KEY:hunter/2@lake/a.csv", options }));
  await refusal(ada.call("scans", "Submit", { source: "s3://lake/at=10:00/me@home.csv", options }));
  const { records } = await listed("jobs", "--state", "failed");
  expect(records.toReversed()).toMatchObject([
    { user: "ada", source: MISSING, where: "id = 1", error: { code: "NOT_FOUND" } },
    { source: CUT, target: join(team.home, "out"), error: { code: "CORRUPT_DATA" } },
    { source: ROWS, columns: ["idd"], error: { code: "UNKNOWN_COLUMN" } },
    { source: "mongodb://***@127.0.0.1:1/shop.orders", error: { code: "NOT_ALLOWED" } },
    { query: "FROM 'mongodb://***@127.0.0.1:1/shop.orders'" },
    { source: "s3a://***@lake/a.csv" },
    { source: "s3://lake/at=10:00/me@home.csv" },
  ]);
  const table = await team.trawl("ada", "jobs", "--source", CUT);
  expect(table.stdout).toContain(`${CUT} -> ${join(team.home, "out")}  (CORRUPT_DATA)`);
  expect(JSON.stringify(records) + team.coordinator.output).not.toContain("hunter");
  expect((await listed("jobs", records[0].id)).records).toEqual([{ ...records[0], unitRecords: [] }]);
});

test("a repeat of a request that failed in planning is planned afresh, and takes its record's place", async () => {
  const request = { source: join(team.home, "late/rows.csv"), requestId: "daily" };
  expect(await refusal(ada.call("scans", "Submit", request))).toMatch(/^NOT_FOUND/);
  team.write("late/rows.csv", "id\n5\n");
  const { id, streams } = await ada.call("scans", "Submit", request);
  expect((await ada.read(streams[0].ticket)).rows).toEqual(["5"]);
  expect((await listed("jobs", "--source", "LATE/")).records).toMatchObject([{ id, state: "succeeded" }]);
});

test("pages give each job once while newer jobs come, and several are cancelled at once", async () => {
  const submit = async () => (await ada.call("scans", "Submit", { source: ROWS })).id;
  const ids = await Promise.all([submit(), submit(), submit()]);
  const first = await listed("jobs", "--state", "pending,running", "--limit", "2");
  const [, page] = /2 of 3 jobs.* --page (\S+)/.exec(first.stderr);
  const newest = await submit();
  const second = await listed("jobs", "--state", "pending", "--page", page);
  expect([...first.records, ...second.records].map(({ id }) => id).sort()).toEqual(ids.toSorted());
  expect(second.stderr).toBe("");

  const { status, stderr } = await team.trawl("ada", "cancel", ids[0], "abc", ids[1], ids[2]);
  expect([status, stderr.match(/is cancelled|no job "abc"/g).length]).toEqual([2, 4]);
  const { stdout } = await team.trawl("ada", "jobs", "--state", "pending");
  expect(stdout).toMatch(new RegExp(`^ID +STATE +USER .*\\n${newest} +pending +ada .*\\n$`));
});

test("workers are listed with their versions", async () => {
  const { worker: name, address } = team.worker.logged("ready")[0];
  expect((await listed("workers")).records).toMatchObject([{ name, address, version: manifest.version, slots: 2 }]);
});

test("a listing is data in every format", async () => {
  const folder = join(team.write('odd/=1+1,"a".csv', "id\n"), "..");
  const ls = async (format) => (await trawl(["ls", folder, "--format", format])).stdout;
  const entry = { kind: "file", name: '=1+1,"a".csv' };
  expect(JSON.parse(await ls("jsonl"))).toMatchObject(entry);
  expect(
    tableFromIPC(await ls("arrow"))
      .get(0)
      .toJSON(),
  ).toMatchObject(entry);
  expect((await ls("csv")).toString()).toMatch(/^kind,name.*\nfile,"'=1\+1,""a"".csv"/);
});
