// Real servers of the first release beside today's, as in the middle of a rolling upgrade.
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { releasedTrawl } from "../../scripts/tools.ts";
import { eventually, freePort, run, scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";
import { PyPaimon } from "../paimon/pypaimon.ts";
import { TrawlServer } from "../support/cluster.ts";
import { type HeldBucket, PATIENT, startHeldBucket, UNIT_AN_OBJECT } from "../support/held-bucket.ts";
import { type NatsService, startNats } from "../support/nats.ts";
import { ScanService } from "../support/scan-service.ts";
import { TRAWL, trawl } from "../support/trawl.ts";

const OLD = releasedTrawl("9849ff3");
const OBJECTS = 12;
const IDS = Array.from({ length: OBJECTS }, (_, id) => id);
const SOURCE = [
  "s3://lake/events/",
  ...Object.entries({ ...UNIT_AN_OBJECT, ...PATIENT }).flatMap(([name, value]) => ["-o", `${name}=${value}`]),
];
const READ_IDS = "import sys, pyarrow.parquet as pq; print(pq.read_table(sys.argv[1])['id'].to_pylist())";

const TARGETS = {
  files: { scheme: "", read: async (folder) => JSON.parse(await runPython(["-c", READ_IDS, folder])) },
  Paimon: {
    scheme: "paimon:",
    async read(folder) {
      const pypaimon = new PyPaimon();
      onTestFinished(() => pypaimon.stop());
      return (await pypaimon.rows(folder)).flat().map(Number);
    },
  },
};

describe.skipIf(OLD === undefined)("between 9849ff3 and today", () => {
  let nats: NatsService;
  /** The same objects twice, so that the workers' reads can be held while planning goes on. */
  let buckets: Record<"coordinator" | "worker", HeldBucket>;
  let servers: TrawlServer[];

  async function start(role: keyof typeof buckets, program: string, ...flags: string[]) {
    const args = [role, "--nats", nats.url, ...(role === "worker" ? ["--slots", "1"] : []), ...flags];
    const server = await TrawlServer.start(args, buckets[role].env, program);
    servers.push(server);
    return server;
  }

  const nameOf = (worker) => worker.logged("ready")[0].worker;
  const joined = (coordinator, worker) =>
    coordinator.until("the worker joins", () =>
      coordinator.logged("worker joined").some((line) => line.worker === nameOf(worker)),
    );

  beforeEach(async () => {
    nats = await startNats();
    buckets = { coordinator: await startHeldBucket(OBJECTS), worker: await startHeldBucket(OBJECTS) };
    servers = [];
  });

  afterEach(() => Promise.all([...servers, nats, ...Object.values(buckets)].map((server) => server.stop())));

  test.each([
    ["files", "worker", "coordinator"],
    ["Paimon", "worker", "coordinator"],
    ["files", "coordinator", "worker"],
  ])("a load into %s commits each row once, though its %s and then its %s are upgraded", async (kind, ...order) => {
    let readable = OBJECTS / 3;
    buckets.worker.hold = ({ objects: [object], closed }) =>
      eventually("the next step", () => object < readable || closed.aborted, 120_000);
    const [coordinator, worker] = await Promise.all([start("coordinator", OLD), start("worker", OLD)]);
    const running = { coordinator, worker };
    await joined(coordinator, worker);
    const next = `127.0.0.1:${await freePort()}`;
    const folder = join(scratchFolder(), "shop.db/copy");
    const both = ["--coordinator", `${coordinator.address},${next}`];
    const loading = run(process.execPath, [OLD, "load", ...SOURCE, TARGETS[kind].scheme + folder, ...both]);
    await coordinator.until("the load is planned", () => coordinator.logged("job planned").length);
    const [{ job: id }] = coordinator.logged("job planned");

    for (const role of order) {
      const service = new ScanService(running.coordinator.address);
      await eventually("a third more is written", async () => (await service.job(id)).progress.units === readable);
      const old = running[role];
      running[role] = await start(role, TRAWL, ...(role === "coordinator" ? ["--listen", next] : []));
      await old.stop("SIGTERM");
      readable += OBJECTS / 3;
    }

    const { status, stdout, stderr } = await loading;
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout.toString())).toMatchObject({ job: id, rows: OBJECTS });
    expect((await TARGETS[kind].read(folder)).sort((a, b) => a - b)).toEqual(IDS);
    const { unitRecords } = JSON.parse((await trawl(["jobs", id, "--coordinator", next])).stdout.toString());
    const writers = unitRecords.flatMap(({ attempts }) => attempts.filter(({ outcome }) => outcome === "complete"));
    expect(new Set(writers.map((attempt) => attempt.worker))).toEqual(new Set([worker, running.worker].map(nameOf)));
    expect(running.coordinator.logged("load adopted")[0]).toMatchObject({ job: id, phase: "writing" });
  });

  test("a new job is refused by name while all workers are old, and then runs only on the new ones", async () => {
    const [coordinator, old] = await Promise.all([start("coordinator", TRAWL), start("worker", OLD)]);
    await joined(coordinator, old);
    const at = ["--coordinator", coordinator.address];
    const refused = await trawl(["scan", ...SOURCE, ...at]);
    expect([refused.status, refused.stdout.length]).toEqual([1, 0]);
    expect(refused.stderr).toContain(`job of trawl ${manifest.version}: ${nameOf(old)} runs trawl 0.1.0`);
    const listed = await trawl(["workers", ...at, "--format", "jsonl"]);
    expect(JSON.parse(listed.stdout.toString())).toMatchObject({ name: nameOf(old), version: "0.1.0", tooOld: true });

    const current = await start("worker", TRAWL);
    await joined(coordinator, current);
    const { stdout, stderr } = await run(process.execPath, [OLD, "scan", ...SOURCE, ...at, "--format", "csv"]);
    const ids = stdout.toString().trim().split("\n").slice(1).map(Number);
    expect(
      ids.sort((a, b) => a - b),
      stderr,
    ).toEqual(IDS);
    expect(new Set(coordinator.logged("attempt ended").map(({ worker }) => worker))).toEqual(
      new Set([nameOf(current)]),
    );
  });

  test("a client refuses by name what an old coordinator would ignore, and goes on to a new one", async () => {
    const [old, current, worker] = await Promise.all([
      start("coordinator", OLD),
      start("coordinator", TRAWL),
      start("worker", TRAWL),
    ]);
    for (const command of [
      ["scan", ...SOURCE, "--shard", "1/2"],
      ["sql", "SELECT 1"],
      ["jobs", "--state", "failed"],
      ["workers"],
    ]) {
      const { status, stdout, stderr } = await trawl([...command, "--coordinator", old.address]);
      expect([status, stdout.toString()]).toEqual([1, ""]);
      expect(stderr).toMatch(new RegExp(`${old.address} .* 0\\.1\\.0`));
    }
    await joined(current, worker);
    const both = ["--coordinator", `${old.address},${current.address}`];
    const { stdout, stderr } = await trawl(["scan", ...SOURCE, "--shard", "1/2", ...both, "--format", "jsonl"]);
    expect(stdout.toString().trim().split("\n"), stderr).toHaveLength(OBJECTS / 2);
  });

  test("an old coordinator refuses the jobs of a new one, and goes on serving its own", async () => {
    const coordinators = await Promise.all([start("coordinator", OLD), start("coordinator", TRAWL)]);
    const [old, current] = coordinators.map(({ address }) => new ScanService(address));
    const [own, foreign] = await Promise.all([old, current].map((service) => service.submit({ source: SOURCE[0] })));
    await expect(old.job(foreign.id)).rejects.toThrow("needs a newer trawl");
    const { stdout } = await trawl(["jobs", "--coordinator", coordinators[0].address, "--format", "jsonl"]);
    expect(JSON.parse(stdout.toString())).toMatchObject({ id: own.id, state: "pending" });
  });
});
