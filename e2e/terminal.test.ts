// What a person sees, in a real pseudo-terminal.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../scripts/tools.ts";
import { scratchFolder } from "../testing/processes.ts";
import { runPython } from "../testing/python.ts";
import { writeEvents } from "./support/events.ts";
import { startLocalCluster } from "./support/local-cluster.ts";
import { TRAWL, trawl } from "./support/trawl.ts";

const COMMAND = `"${process.execPath}" "${TRAWL}"`;
const ORDERS = `paimon:${join(ROOT, "examples/orders")}`;
const ERASE = "\r\x1b[K";
const BAR = String.raw`\[[#-]+\]  \d+%  [\d,]+ rows  [\d.]+[kM]? rows/s  \d+ s (left|so far)`;
const ENTER = "\n";
const CTRL_C = "\x03";
/** Holds a job up until the test has seen its bar, however fast the machine is. */
const AWAIT_ENTER = "read -rs </dev/tty";

let events;
let cluster;
let scanEvents;

beforeAll(async () => {
  [events, cluster] = await Promise.all([writeEvents(8, 10_000), startLocalCluster(["--workers", "1"])]);
  scanEvents = `${COMMAND} scan ${events.folder} -o source.split.target-size=1b`;
});

afterAll(() => cluster.stop("SIGTERM"));

/** `script` is pairs of a pattern to wait for and keys to type. `screen` is the lines that stay to be seen. */
async function inTerminal(command, script = [], width = 80) {
  const driver = join(ROOT, "e2e/support/terminal.py");
  const { written, status } = JSON.parse(await runPython([driver, `${width}`, command, ...script]));
  const lines = written.split("\r\n").map((line) => line.split(ERASE));
  const screen = lines.map((drawings) => drawings.at(-1)).filter(Boolean);
  return { status, screen, erased: lines.flatMap((drawings) => drawings.slice(0, -1)).filter(Boolean) };
}

test("a bar fits the window and makes way for a summary", async () => {
  const command = `${scanEvents} --format arrow | (${AWAIT_ENTER}; cat >/dev/null)`;
  const { screen, erased } = await inTerminal(command, [BAR, ENTER], 70);
  expect(erased).toContainEqual(expect.stringMatching(BAR));
  expect(erased.filter((line) => line.length >= 70)).toEqual([]);
  expect(screen).toEqual([
    expect.stringMatching(/^trawl: 80,000 rows \(8\.\d MB\) in [\d.]+ s; version: each file as it was when listed$/),
  ]);
});

test("rows on the same terminal are not mixed with the bar", async () => {
  const [worker] = cluster.logged("ready")[0].pids.workers;
  const scan = `${COMMAND} scan ${ORDERS} --columns order_id --where "amount > 2000" --coordinator ${cluster.address}`;
  const command = `kill -STOP ${worker}; (${AWAIT_ENTER}; kill -CONT ${worker}) & ${scan}`;
  expect((await inTerminal(command, [BAR, ENTER])).screen).toEqual([
    "order_id",
    "  BIGINT",
    "--------",
    "    1009",
    "(1 row)",
    expect.stringMatching(/^trawl: 1 row .*; version: snapshot 3; .*job \w+$/),
  ]);
});

test("a job that waits says for what, in place of the bar", async () => {
  const [worker] = cluster.logged("ready")[0].pids.workers;
  const scan = `${COMMAND} scan ${ORDERS} --format csv --coordinator ${cluster.address} >/dev/null`;
  const command = `kill -STOP ${worker}; (${AWAIT_ENTER}; kill -CONT ${worker}) & ${scan}`;
  const waiting = String.raw`waiting for \d+ s of at most 5 min: The cluster has no workers`;
  const { status, screen, erased } = await inTerminal(command, [waiting, ENTER]);
  expect(erased).toContainEqual(expect.stringMatching(waiting));
  expect([status, screen]).toEqual([0, [expect.stringMatching(/^trawl: \d+ rows/)]]);
});

test("a load has a bar too", async () => {
  const [worker] = cluster.logged("ready")[0].pids.workers;
  const load = `${COMMAND} load ${ORDERS} ${scratchFolder()}/copy --coordinator ${cluster.address}`;
  const { screen, erased } = await inTerminal(
    `kill -STOP ${worker}; (${AWAIT_ENTER}; kill -CONT ${worker}) & ${load}`,
    [BAR, ENTER],
  );
  expect(erased).toContainEqual(expect.stringMatching(BAR));
  expect(screen).toEqual([expect.stringMatching(/^trawl: 12 rows .*snapshot 3/), expect.stringMatching(/"rows":12/)]);
});

test("--quiet, or a stderr that is no terminal, gets neither", async () => {
  const slowly = "| (sleep 1; cat >/dev/null)";
  const command = `${scanEvents} --format arrow -q ${slowly} & (${scanEvents} --format arrow ${slowly}) 2>&1 | cat; wait`;
  expect(await inTerminal(command)).toEqual({ status: 0, screen: [], erased: [] });
});

test("Ctrl-C erases the bar, cancels the job and leaves no file", async () => {
  const [worker] = cluster.logged("ready")[0].pids.workers;
  const folder = scratchFolder();
  const scan = `exec ${scanEvents} --out ${folder}/out.csv --coordinator ${cluster.address}`;
  const { status, screen } = await inTerminal(`kill -STOP ${worker}; ${scan}`, [BAR, CTRL_C]).finally(() =>
    process.kill(worker, "SIGCONT"),
  );
  expect({ status, screen, files: readdirSync(folder) }).toEqual({ status: 130, screen: [], files: [] });
  const { stdout } = await trawl(["jobs", "--coordinator", cluster.address]);
  expect(stdout.toString().split("\n")[1]).toMatch(/^\w+ +cancelled /);
});

test("Ctrl-C stops a table that the terminal cannot keep up with", async () => {
  const { folder } = await writeEvents(1, 600_000);
  const { status, screen } = await inTerminal(`exec ${COMMAND} scan ${folder}`, ["note 996", CTRL_C]);
  expect(status).toBe(130);
  expect(screen.length).toBeLessThan(100_000);
});

describe("--profile", () => {
  async function profileOf(...args) {
    const { stderr } = await trawl(["scan", ...args, "--profile", "--format", "arrow", "--out", "/dev/null"]);
    const figures = [...stderr.matchAll(/^trawl: ([a-z ]+): (\d+)/gm)];
    return Object.fromEntries(figures.map(([, name, amount]) => [name, Number(amount)]));
  }

  test("names each stage of a merge, also from a cluster's workers", async () => {
    const profile = await profileOf(ORDERS, "--where", "amount > 1000", "--coordinator", cluster.address);
    expect(profile).toMatchObject({ "rows before the filter": 12, rows: 2 });
    const stages = ["planning", "source", "decode", "merge", "filter", "framing"].map((stage) => `${stage} ms`);
    expect(Object.keys(profile)).toEqual(expect.arrayContaining(stages));
  });

  test("shows what statistics pruned", async () => {
    const profile = await profileOf(events.folder, "-o", "source.split.target-size=1b", "--where", "id < 15000");
    expect(profile).toMatchObject({ files: 8, units: 2, "rows before the filter": 15_000, rows: 15_000 });
    expect(profile["bytes left after pruning"]).toBeLessThan(profile.bytes / 3);
  });

  test("blames a slow reader on the reader", async () => {
    const { folder } = await writeEvents(1, 100_000);
    const scan = `${COMMAND} scan ${folder} --format arrow --profile -q`;
    const { screen } = await inTerminal(`${scan} | (head -c 100000 >/dev/null; sleep 1.5; cat >/dev/null)`);
    const [, waitedMs] = /^trawl: waiting for the reader ms: (\d+) \(\d+%\)$/.exec(screen.at(-1));
    expect(Number(waitedMs)).toBeGreaterThan(500);
  });
});
