// Changes through a filter or a query, into each kind of target, and printed.
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { tableFolder, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { Daemon, run, scratchFolder } from "../../testing/processes.ts";
import { rowsOfIpc } from "../../testing/rows.ts";
import { startDoris } from "../support/doris.ts";
import { TRAWL, trawl } from "../support/trawl.ts";
import { Follower } from "./follower.ts";
import { OrdersFeed } from "./orders-feed.ts";

const ONE_THREAD = ["--threads", "1"];

function kept(service) {
  onTestFinished(async () => void (await service.stop()));
  return service;
}

const printer = (...args) =>
  kept(new Daemon(process.execPath, [TRAWL, ...args, "--follow", "--poll", "100ms", ...ONE_THREAD]));
const linesOf = ({ output }) => output.split("\n").slice(0, -1);
const rowsIn = async (folder) => rowsOfIpc((await trawl(["scan", folder, "--format", "arrow"])).stdout);

test("a folder gets each change once, over a restart, and a row that leaves the filter is deleted", async () => {
  const [feed, log] = [new OrdersFeed(), scratchFolder()];
  const args = [
    feed.source,
    log,
    "--where",
    "total >= 10",
    "--columns",
    "id",
    "--state",
    scratchFolder(),
    ...ONE_THREAD,
  ];
  const first = await feed.commit({ 1: 10, 2: 20, 3: 5 });
  const follower = kept(new Follower(args));
  await follower.reaches(first);
  await follower.reaches(await feed.commit({ 1: 1, 3: 30 }));
  await follower.stop();
  const last = await feed.commit({ 2: null });
  await kept(new Follower(args)).reaches(last);
  expect(feed.linesOf(await rowsIn(log))).toEqual(["1 +I 1", "1 +I 2", "2 +U 3", "2 -D 1", "3 -D 2"]);

  const widened = kept(new Follower(args.with(3, "total >= 0")));
  await widened.until("it warns", () => widened.output.includes("The filter or the query is not that of the last run"));

  const afresh = await trawl(["load", feed.source, log, "--follow", "--state", scratchFolder(), ...ONE_THREAD]);
  expect([afresh.status, afresh.stderr]).toEqual([2, expect.stringContaining("already holds data")]);
});

test("a query renames the key and filters on the way into Doris, whose key must be the source's", async () => {
  const [feed, doris] = [new OrdersFeed(), kept(await startDoris())];
  const sequence = 'PROPERTIES ("function_column.sequence_type" = "BIGINT")';
  doris.createTable(`CREATE TABLE shop.big (k INT, share INT) UNIQUE KEY(k) ${sequence}`);
  doris.createTable(`CREATE TABLE shop.other (share INT, k INT) UNIQUE KEY(share) ${sequence}`);
  const query = ["--sql", `SELECT id AS k, 100 // total AS share FROM '${feed.source}' WHERE total >= 10`];
  const into = (table) => kept(new Follower([...query, doris.uri(table), "--state", scratchFolder(), ...ONE_THREAD]));
  const first = await feed.commit({ 1: 10, 2: 20, 3: 5, 4: 25 });
  const follower = into("shop.big");
  await follower.reaches(first);
  await follower.reaches(await feed.commit({ 1: 0, 2: null, 3: 50 }));
  expect(doris.rows("shop.big")).toEqual([
    { k: "3", share: "2" },
    { k: "4", share: "4" },
  ]);

  const refused = into("shop.other");
  await refused.exited;
  expect([refused.child.exitCode, refused.output]).toEqual([2, expect.stringContaining("would miss their rows")]);
});

test("a feed is followed into a new Paimon table with its key, and that through a filter into another", async () => {
  const feed = new OrdersFeed();
  const [all, big] = ["all", "big"].map((name) => `paimon:${scratchFolder()}/shop.db/${name}`);
  const rowsOf = async (table) => (await rowsIn(table)).map(({ id, total }) => `${id} ${total}`).sort();
  const position = await feed.commit({ 1: 10, 2: 20, 3: 5 });
  const first = kept(new Follower([feed.source, all, "--state", scratchFolder(), ...ONE_THREAD]));
  await first.reaches(position);
  const second = kept(new Follower([all, big, "--where", "total >= 10", "--state", scratchFolder(), ...ONE_THREAD]));
  await second.reaches(1n);
  await first.reaches(await feed.commit({ 1: 1, 2: null, 3: 30, 4: 40 }));
  await second.reaches(2n);
  expect(await Promise.all([all, big].map(rowsOf))).toEqual([
    ["1 1", "3 30", "4 40"],
    ["3 30", "4 40"],
  ]);
});

test("trawl scan --follow prints each interval as it comes, and goes on from its state", async () => {
  const feed = new OrdersFeed();
  const state = scratchFolder();
  const args = ["scan", feed.source, "--format", "csv", "--csv-verbatim", "--state", state];
  const first = await feed.commit({ 1: 10 });
  const scan = printer(...args);
  await scan.until("it prints the first row", () => linesOf(scan).length === 2);
  const second = await feed.commit({ 1: 11 });
  await scan.until("it stores the position", () => readdirSync(state).includes("interval-000000000002.done"));
  await scan.stop("SIGINT");
  expect([scan.child.exitCode, ...linesOf(scan)]).toEqual([
    130,
    "rowkind,_commit_ts,id,total",
    `+I,${first},1,10`,
    `+U,${second},1,11`,
  ]);
  const third = await feed.commit({ 2: 20 });
  const again = printer(...args);
  await again.until("it prints the new row", () => linesOf(again).length === 2);
  expect(linesOf(again)[1]).toBe(`+I,${third},2,20`);
});

test("trawl sql --follow prints a Paimon table with its snapshot as the order", async () => {
  const table = `paimon:${tableFolder(unpackFixtures().warehouse, "five-keys")}`;
  const sql = printer(
    "sql",
    "SELECT k, upper(v) AS v FROM t WHERE v < 'e'",
    "--table",
    `t=${table}`,
    "--format",
    "jsonl",
  );
  await sql.until("it prints the rows", () => linesOf(sql).length === 2);
  expect(linesOf(sql).map((line) => JSON.parse(line))).toEqual([
    { rowkind: "+I", _commit_ts: 3, k: 3, v: "C" },
    { rowkind: "+I", _commit_ts: 3, k: 4, v: "D" },
  ]);
});

test.each(["jsonl", "arrow"])("printing as %s ends when its reader has gone", async (format) => {
  const feed = new OrdersFeed();
  await feed.commit(Object.fromEntries(Array.from({ length: 20_000 }, (_, id) => [id, id])));
  const command = `set -o pipefail; "$@" --follow --format ${format} | head -c 10 | wc -c`;
  const { status, stdout, stderr } = await run("bash", [
    "-c",
    command,
    "-",
    process.execPath,
    TRAWL,
    "scan",
    feed.source,
  ]);
  expect([status, `${stdout}`.trim(), stderr]).toEqual([0, "10", ""]);
});
