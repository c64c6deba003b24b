// A follower that was killed after Doris took an interval, and is started again with other options.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { FeedMaker } from "../../testing/ticdc.ts";
import { startCluster } from "../support/cluster.ts";
import { startDoris } from "../support/doris.ts";
import { Follower } from "./follower.ts";

const [doris, cluster] = await Promise.all([startDoris(), startCluster({ workers: 1 })]);
const ON_CLUSTER = ["--coordinator", cluster.address];
let follower: Follower;
afterEach(() => follower.stop("SIGTERM"));
afterAll(() => Promise.all([doris.stop(), cluster.stop()]));

/** The table counts a row twice if it is loaded twice. */
async function loadedButNotRecorded(flags) {
  const [feed, state] = [new FeedMaker(scratchFolder()), scratchFolder()];
  const now = BigInt(Date.now() - 60_000) << 18n;
  doris.createTable("CREATE TABLE shop.orders (id INT) DUPLICATE KEY(id)");
  await feed.define(now, ["id INT KEY"]);
  await feed.flush([{ commitTs: now + 1n, after: ["1"] }]);
  await feed.checkpoint(now + 3n);
  const args = [feed.source, doris.uri("shop.orders"), "--state", state, ...flags];
  follower = new Follower(args);
  await follower.reaches(now + 2n);
  await follower.stop("SIGTERM");
  const done = readdirSync(state).filter((name) => name.endsWith(".done"));
  rmSync(join(state, done[0]));
  return { feed, args, now };
}

test.each([
  ["on one machine", ["--threads", "1"]],
  ["on a cluster", ON_CLUSTER],
])("it goes on %s when ticdc.accept-ddl is added, and loads no row twice", async (_, flags) => {
  const { feed, args, now } = await loadedButNotRecorded(flags);
  await feed.define(now + 4n, ["id INT KEY"], "TRUNCATE TABLE orders", 11);
  await feed.flush([{ commitTs: now + 5n, after: ["2"] }]);
  await feed.checkpoint(now + 7n);
  follower = new Follower([...args, "-o", `ticdc.accept-ddl=${now + 4n}`]);
  await follower.reaches(now + 6n);
  expect(doris.rows("shop.orders")).toEqual([{ id: "1" }, { id: "2" }]);
});

test("it goes on on one machine with other columns, and loads no row twice", async () => {
  const { args, now } = await loadedButNotRecorded(["--threads", "1"]);
  follower = new Follower([...args, "--columns", "id"]);
  await follower.reaches(now + 2n);
  expect(doris.rows("shop.orders")).toEqual([{ id: "1" }]);
});

test("on a cluster, other columns are refused with a way out", async () => {
  const { args } = await loadedButNotRecorded(ON_CLUSTER);
  follower = new Follower([...args, "--columns", "id"]);
  await follower.exited;
  expect([follower.child.exitCode, follower.output]).toEqual([2, expect.stringMatching(/Run that command again/)]);
});
