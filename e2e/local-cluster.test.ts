import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { program, ROOT } from "../scripts/tools.ts";
import { eventually, scratchFolder } from "../testing/processes.ts";
import { CLUSTER_KEY } from "./support/cluster.ts";
import { startLocalCluster } from "./support/local-cluster.ts";
import { trawl } from "./support/trawl.ts";

function isRunning(pid) {
  try {
    // An orphan stays a zombie where no init process collects it.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(error.code)) return false;
    throw error;
  }
}

async function start(workers) {
  const folder = scratchFolder();
  const cluster = await startLocalCluster(["--workers", `${workers}`], { TMPDIR: folder });
  const [{ pids, http }] = cluster.logged("ready");
  const servers = [pids.nats, pids.coordinator, ...pids.workers];
  expect(servers.filter(isRunning)).toHaveLength(2 + workers);
  return { cluster, pids, http, servers, folder };
}

test("it serves scans and the dashboard, outlives a worker, and leaves nothing behind", async () => {
  const { cluster, pids, http, servers, folder } = await start(2);
  expect((await fetch(`http://${http}/`)).headers.get("content-type")).toContain("text/html");

  process.kill(pids.workers[0], "SIGKILL");
  await cluster.until("it tells", () => cluster.output.includes("Worker 1 was ended by SIGKILL. The cluster goes on"));
  const flags = ["--columns", "order_id", "--where", "amount > 2000", "--format", "csv"];
  const { stdout } = await trawl(["scan", "paimon:examples/orders", ...flags, "--coordinator", cluster.address], {
    cwd: ROOT,
  });
  expect(stdout.toString()).toBe("order_id\n1009\n");

  const env = { TRAWL_NATS_SERVER: program("nats-server"), TRAWL_CLUSTER_KEY: CLUSTER_KEY, TMPDIR: folder };
  const second = await trawl(["cluster", "--workers", "1", "--listen", cluster.address, "--http", "127.0.0.1:0"], {
    env,
  });
  expect(second.status).not.toBe(0);
  expect(second.stderr).toMatch(new RegExp(`trawl: The coordinator stopped. .*${cluster.address}`));

  await cluster.stop("SIGINT");
  expect([cluster.child.exitCode, servers.filter(isRunning), readdirSync(folder)]).toEqual([0, [], []]);
});

test("it takes free ports when its own are in use, and says so", async () => {
  // A port that this test cannot bind is in use as well.
  const holders = [7070, 8080].map((port) => createServer((socket) => socket.destroy()).listen(port, "127.0.0.1"));
  await Promise.allSettled(holders.map((holder) => once(holder, "listening")));
  onTestFinished(() => holders.map((holder) => holder.close()));

  const cluster = await startLocalCluster(["--workers", "1"], { TRAWL_LISTEN: undefined, TRAWL_HTTP: undefined });
  onTestFinished(() => cluster.stop("SIGTERM"));
  const [{ address, http }] = cluster.logged("ready");
  expect(cluster.output).toContain("trawl: 127.0.0.1:7070 is in use, so the coordinator takes a free port.");
  expect(cluster.output).toContain("trawl: 127.0.0.1:8080 is in use, so the dashboard takes a free port.");
  expect(`${address} ${http}`).not.toMatch(/:(7070|8080)\b/);
  expect((await fetch(`http://${http}/readyz`)).status).toBe(200);
  const scan = ["scan", "paimon:examples/orders", "--columns", "order_id", "--where", "amount > 2000"];
  const { stdout } = await trawl([...scan, "--format", "csv", "--coordinator", address], { cwd: ROOT });
  expect(stdout.toString()).toBe("order_id\n1009\n");
});

test("with users, SIGHUP revokes a token and leaves the cluster running", async () => {
  const [file, token] = [join(scratchFolder(), "users.json"), "the-token-of-ada-0123456789"];
  writeFileSync(file, JSON.stringify({ ada: { token } }));
  const cluster = await startLocalCluster(["--workers", "1", "--users", file], {
    TRAWL_TOKEN: "the-token-of-the-servers",
  });
  onTestFinished(() => cluster.stop("SIGTERM"));
  const url = `http://${cluster.logged("ready")[0].http}/dashboard/overview`;
  const status = async () => (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status()).toBe(200);
  writeFileSync(file, "{}");
  cluster.child.kill("SIGHUP");
  await cluster.until("it says so", () => cluster.output.includes("trawl: The coordinator has read the users again."));
  expect(await status()).toBe(401);
  expect(cluster.running).toBe(true);
});

test("the death of NATS stops the rest", async () => {
  const { cluster, pids, servers } = await start(1);
  process.kill(pids.nats, "SIGKILL");
  await cluster.exited;
  expect([cluster.child.exitCode, servers.filter(isRunning)]).toEqual([1, []]);
  expect(cluster.output).toContain("trawl: NATS was ended by SIGKILL.");
});

test("its own death by SIGKILL stops the servers", async () => {
  const { cluster, servers } = await start(1);
  await cluster.stop("SIGKILL");
  await eventually("the servers to end", () => !servers.some(isRunning), 10_000);
});

test("without nats-server it says how to get one", async () => {
  const { status, stderr } = await trawl(["cluster", "--nats-server", join(scratchFolder(), "nats-server")]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^trawl: Cannot run .*nats-server.*apt install nats-server.*brew install.*--nats-server\.\n$/);
});
