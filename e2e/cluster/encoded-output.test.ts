// Workers put the rows into the command's output format. pyarrow reads what comes out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { startCluster } from "../support/cluster.ts";
import { UNIT_A_FILE, VERDICT, writeEvents } from "../support/events.ts";
import { TRAWL, trawl } from "../support/trawl.ts";

const READ = `${VERDICT}
import pyarrow.csv, pyarrow.json
data, folder, kind = pa.BufferReader(sys.stdin.buffer.read()), sys.argv[1], sys.argv[2]
table = {"csv": pa.csv.read_csv, "jsonl": pa.json.read_json, "parquet": pq.read_table}[kind](data)
print(verdict(table, folder), end="")`;
const BY_FILE = Object.entries(UNIT_A_FILE).flatMap(([name, value]) => ["-o", `${name}=${value}`]);

let events;
let cluster;

beforeAll(async () => {
  [events, cluster] = await Promise.all([writeEvents(2, 300_000), startCluster({ workers: 1, slots: 1 })]);
});

afterAll(() => cluster.stop());

const verdictOn = (input, format, { folder } = events) => runPython(["-c", READ, folder, format], { input });

test.each([
  ["csv", "direct"],
  ["jsonl", "relay"],
  ["parquet", "relay"],
])("%s is encoded by the worker, read %s", async (format, via) => {
  const flags = ["--format", format, "--coordinator", cluster.address, "--via", via, "--profile"];
  const { stdout, stderr, status } = await trawl(["scan", events.folder, ...BY_FILE, ...flags]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining("encoding") });
  expect(await verdictOn(stdout, format)).toBe("same");
});

test("a worker that is killed between two frames of text loses and repeats no line", async () => {
  const [first] = cluster.workers;
  const args = [TRAWL, "scan", events.folder, ...BY_FILE, "--format", "jsonl", "--coordinator", cluster.address];
  const scan = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(scan, "close");
  const chunks = [];
  for await (const chunk of scan.stdout) {
    if (chunks.push(chunk) === 1) await first.stop("SIGKILL").then(() => cluster.addWorker());
  }
  expect(await ended).toEqual([0, null]);
  expect(cluster.workers[1].logged("attempt opened")).toContainEqual(expect.objectContaining({ resumed: true }));
  expect(await verdictOn(Buffer.concat(chunks), "jsonl")).toBe("same");
});

test("the rows of small units share a row group, and a limit is exact", async () => {
  const small = await writeEvents(30, 100);
  const groups =
    "import sys, pyarrow.parquet as pq; m = pq.read_metadata(sys.argv[1]); print(m.num_row_groups, m.num_rows)";
  const out = join(scratchFolder(), "rows.parquet");
  await trawl(["scan", small.folder, ...BY_FILE, "--out", out]);
  expect(await runPython(["-c", groups, out])).toBe("1 3000\n");
  await trawl(["scan", events.folder, "--limit", "123456", "--out", out]);
  expect(await runPython(["-c", groups, out])).toBe("1 123456\n");
});

test("cells that would run as formulas are guarded and counted on the threads", async () => {
  const folder = scratchFolder();
  const write = `import sys, pyarrow as pa, pyarrow.parquet as pq
for n in range(2): pq.write_table(pa.table({"cell": ["=1+1", "safe"] * 5}), f"{sys.argv[1]}/{n}.parquet")`;
  await runPython(["-c", write, folder]);
  const guarded = await trawl(["scan", folder, ...BY_FILE, "--format", "csv"]);
  expect(guarded.stdout.toString()).toBe(`cell\n${"'=1+1\nsafe\n".repeat(10)}`);
  expect(guarded.stderr).toContain("10 cells");
  const verbatim = await trawl(["scan", folder, ...BY_FILE, "--format", "csv", "--csv-verbatim"]);
  expect(verbatim.stdout.toString()).toBe(`cell\n${"=1+1\nsafe\n".repeat(10)}`);
});
