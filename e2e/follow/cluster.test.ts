// A follower as a job of a cluster. Its target is a log, in which a change that was loaded twice would show.
import { afterAll, expect, onTestFinished, test } from "vitest";
import { RemoteEngine } from "../../client/remote.ts";
import { eventually, scratchFolder } from "../../testing/processes.ts";
import { rowsOfIpc } from "../../testing/rows.ts";
import { urlOf } from "../operations/observed.ts";
import { startCluster } from "../support/cluster.ts";
import { trawl } from "../support/trawl.ts";
import { Follower } from "./follower.ts";
import { OrdersFeed } from "./orders-feed.ts";

const cluster = await startCluster({ coordinators: 2, workers: 1, env: { TRAWL_HTTP: "127.0.0.1:0" } });
const ON_CLUSTER = ["--coordinator", cluster.address];
const remote = new RemoteEngine({ coordinators: cluster.address });
const { signal } = new AbortController();
afterAll(() => cluster.stop());

function started(...args) {
  const follower = new Follower(args);
  onTestFinished(() => follower.stop("SIGTERM"));
  return follower;
}

const logOf = async (feed, folder) =>
  feed.linesOf(rowsOfIpc((await trawl(["scan", folder, "--format", "arrow"])).stdout));
const jobReaches = (id, position) =>
  eventually(
    `job ${id} reaches ${position}`,
    async () => (await remote.job(id, signal)).follower.position === `${position}`,
  );

test("a second follower on one state ends the first, on a cluster or not, and Ctrl-C cancels the job", async () => {
  const [feed, log] = [new OrdersFeed(), scratchFolder()];
  const args = [feed.source, log, "--state", scratchFolder()];
  const first = await feed.commit({ 1: 10 });
  const onCluster = started(...args, ...ON_CLUSTER);
  await onCluster.reaches(first);

  const local = started(...args, "--threads", "1");
  await onCluster.exited;
  await local.reaches(await feed.commit({ 2: 20 }));
  const again = started(...args, ...ON_CLUSTER);
  await local.exited;
  await again.reaches(await feed.commit({ 3: 30 }));
  for (const { child, output } of [onCluster, local])
    expect([child.exitCode, output]).toEqual([2, expect.stringContaining("Another follower has taken over")]);
  expect(await logOf(feed, log)).toEqual(["1 +I 1 10", "2 +I 2 20", "3 +I 3 30"]);

  await again.stop("SIGINT");
  expect([again.child.exitCode, (await remote.job(again.job, signal)).state]).toEqual([130, "JOB_STATE_CANCELLED"]);
});

test("a state folder that the coordinator may not use is kept by the command", async () => {
  const [feed, log] = [new OrdersFeed(), scratchFolder()];
  const bounded = await cluster.addCoordinator([
    "--allow",
    feed.source.slice("ticdc:".length, -"/shop/orders".length),
    "--allow",
    log,
  ]);
  onTestFinished(() => bounded.stop());
  const args = [feed.source, log, "--state", scratchFolder(), "--where", "total > 5", "--coordinator", bounded.address];
  const first = await feed.commit({ 1: 10 });
  const follower = started(...args);
  await follower.reaches(first);
  await follower.reaches(await feed.commit({ 1: 1 }));
  expect(follower.output).toMatch(/cannot use the state folder.*this command keeps the position/);
  expect(await logOf(feed, log)).toEqual(["1 +I 1 10", "2 -D 1 null"]);
  const detached = await trawl(["load", ...args, "--follow", "--detach"]);
  expect([detached.status, detached.stderr]).toEqual([2, expect.stringContaining("cannot use the state folder")]);
});

test("it outlives its client and its coordinator, shows its position and lag, and is cancelled", async () => {
  const [feed, log] = [new OrdersFeed(), scratchFolder()];
  const args = [
    "--sql",
    `SELECT id, total * 2 AS twice FROM '${feed.source}'`,
    log,
    "--state",
    scratchFolder(),
    ...ON_CLUSTER,
  ];
  const [owner, other] = cluster.coordinators;
  const first = await feed.commit({ 1: 10 });
  const client = started(...args);
  await client.reaches(first);
  const id = client.job;
  await client.stop();
  await jobReaches(id, await feed.commit({ 2: 20 }));

  await owner.stop();
  const position = await feed.commit({ 1: null });
  await jobReaches(id, position);
  expect(other.logged("follower adopted")).toMatchObject([{ job: id }]);
  const { stdout: same } = await trawl(["load", ...args, "--follow", "--poll", "100ms", "--detach"]);
  expect(JSON.parse(`${same}`)).toEqual({ job: id });

  // The feed's clock is a minute behind.
  const isTheLag = (seconds) => seconds >= 60 && seconds < 1_000;
  const record = JSON.parse(`${(await trawl(["jobs", id, ...ON_CLUSTER])).stdout}`);
  expect(record).toMatchObject({ state: "running", target: log, position: `${position}`, progress: { rows: 3 } });
  expect(record.lagSeconds).toSatisfy(isTheLag);
  expect(`${(await trawl(["jobs", ...ON_CLUSTER])).stdout}`).toMatch(
    new RegExp(`${id} +running .*position ${position}, lag \\d+`),
  );
  const metrics = await (await fetch(urlOf(other, "/metrics"))).text();
  expect(Number(metrics.split(`trawl_follower_lag_seconds{job_id="${id}"} `)[1].split("\n")[0])).toSatisfy(isTheLag);

  const watcher = started(...args);
  await watcher.reaches(position);
  expect((await trawl(["cancel", id, ...ON_CLUSTER])).stderr).toContain(`Job ${id} is cancelled.`);
  await feed.commit({ 3: 30 });
  await watcher.exited;
  await other.until("the follower stops", () => other.logged("follower stopped").some(({ job }) => job === id));
  expect([watcher.child.exitCode, watcher.output]).toEqual([1, expect.stringMatching(/cancelled/)]);
  expect(await logOf(feed, log)).toEqual(["1 +I 1 20", "2 +I 2 40", "3 -D 1 null"]);
});
