// The REST catalog, against Paimon's own reference server. Java writes the tables through that server.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { type Minio, startMinio } from "../../testing/minio.ts";
import { type RestServer, startRestServer } from "../../testing/paimon/rest-server.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { type Cluster, startCluster } from "../support/cluster.ts";
import { trawl } from "../support/trawl.ts";
import { Java } from "./java.ts";
import { keyed } from "./keyed-inputs.ts";
import { csv } from "./load-inputs.ts";
import { loadInProcess, StagedLoad } from "./staged-load.ts";

const TABLES = "/v1/paimon/databases/oracle/tables";
const FIELDS = [
  { name: "k", type: "INT" },
  { name: "v", type: "STRING" },
];
const ROWS = ["1,one", "2,TWO", "3,three"];
const HOUR_MS = 3_600_000;

let server: RestServer;
let java: Java;
let minio: Minio;
let cluster: Cluster;

async function createTable(name, options = {}) {
  await java.change(name, {
    do: "create",
    fields: FIELDS,
    primaryKeys: ["k"],
    tableOptions: { bucket: "1", ...options },
  });
  const write = (...rows) => java.change(name, { do: "write", records: rows.map(([k, v]) => ({ row: { k, v } })) });
  await write([1, "one"], [2, "two"]);
  await write([2, "TWO"], [3, "three"]);
}

beforeAll(async () => {
  [server, minio, cluster] = await Promise.all([startRestServer(), startMinio(), startCluster({ workers: 1 })]);
  java = new Java(server.folder, undefined, server.options);
  await createTable("managed");
  await minio.upload(join(server.folder, "oracle.db/managed"), "s3://lake/managed");
}, 600_000);

beforeEach(() => {
  server.intercept = undefined;
  server.requests.length = 0;
});

afterAll(() => Promise.all([java?.stop(), server?.stop(), minio?.stop(), cluster?.stop()]));

async function scan(table, ...flags) {
  const { status, stdout, stderr } = await trawl([
    "scan",
    `paimon:oracle.${table}`,
    "--format",
    "csv",
    ...server.flags,
    ...flags,
  ]);
  return status === 0 ? stdout.toString().trim().split("\n").slice(1).sort() : stderr;
}

const asked = (path) => server.requests.filter((request) => request.path === `${TABLES}/${path}`).length;

/** The reference server keeps its tables on disk, so this points the table at its copy in MinIO. */
function moveTo(path, onToken = async () => {}) {
  server.intercept = async (request, forward) => {
    const reply = await forward();
    if (request.path.endsWith("/token")) await onToken();
    if (request.path !== `${TABLES}/managed`) return reply;
    return { ...reply, body: JSON.stringify({ ...JSON.parse(reply.body), path }) };
  };
}

test("a managed table is read at the catalog's snapshot, and listed", async () => {
  expect(await scan("managed")).toEqual(ROWS);
  expect(asked("managed/snapshot")).toBe(1);
  expect(await scan("managed$snapshots", "--columns", "snapshot_id")).toEqual(["1", "2"]);
  const schema = await trawl(["schema", "paimon:oracle.managed", ...server.flags, "--coordinator", cluster.address]);
  expect(schema.stdout.toString()).toMatch(/^-- primary key: k$/m);
  expect((await trawl(["ls", "paimon:oracle", ...server.flags])).stdout.toString()).toMatch(/managed/);
});

test("an external table is read from its folder", async () => {
  // The catalog registers a table that exists already, and never hears of its commits.
  const path = join(scratchFolder(), "external");
  cpSync(join(server.folder, "oracle.db/managed"), path, { recursive: true });
  await createTable("external", { path });
  server.requests.length = 0;
  expect(await scan("external", "-o", "data-token.enabled=true")).toEqual(ROWS);
  expect(asked("external/snapshot") + asked("external/token")).toBe(0);
  // Without the flag, the server's refusal says the same.
  server.intercept = async (_, forward) => {
    const reply = await forward();
    return { ...reply, body: reply.body.replace(/"isExternal"\s*:\s*true/, '"isExternal":false') };
  };
  expect(await scan("external")).toEqual(ROWS);
  expect(asked("external/snapshot")).toBe(1);
});

test("a table with no commit is empty, and a missing one is named", async () => {
  await java.change("empty", { do: "create", fields: FIELDS, tableOptions: {} });
  expect(await scan("empty")).toEqual([]);
  expect(await scan("manged")).toMatch(/no table oracle.manged. Did you mean "managed"/);
});

test("each request is made again after a 429, no sooner than Retry-After says", async () => {
  const refusedAt = new Map();
  const waits = [];
  server.intercept = ({ path }, forward) => {
    if (!refusedAt.has(path)) {
      refusedAt.set(path, Date.now());
      return { status: 429, headers: { "retry-after": path.endsWith("/snapshot") ? "2" : "0" } };
    }
    waits.push(Date.now() - refusedAt.get(path));
    return forward();
  };
  expect(await scan("managed")).toEqual(ROWS);
  expect(waits).toHaveLength(3);
  expect(waits[2]).toBeGreaterThan(1_900);
});

test("credentials for OSS reach a table there", async () => {
  const keys = await minio.optionsDenying("s3:PutObject", "lake/*");
  const token = {
    "fs.oss.endpoint": keys["s3.endpoint"],
    "fs.oss.accessKeyId": keys["s3.access-key"],
    "fs.oss.accessKeySecret": keys["s3.secret-key"],
    "fs.oss.securityToken": keys["s3.session-token"],
  };
  await server.vend("oracle.managed", token, Date.now() + HOUR_MS);
  moveTo("oss://lake/managed");
  expect(await scan("managed", "-o", "data-token.enabled=true")).toEqual(ROWS);
  expect(asked("managed/token")).toBe(1);
});

test.each([
  ["embedded", () => []],
  ["on a worker", () => ["--coordinator", cluster.address]],
])("credentials that stop working after planning are replaced, %s", async (_, flags) => {
  // These reach the manifests, and no data file.
  const first = await minio.optionsDenying("s3:GetObject", "lake/managed/bucket-0/*");
  await server.vend("oracle.managed", first, Date.now() + HOUR_MS);
  moveTo("s3://lake/managed", () => server.vend("oracle.managed", minio.options, Date.now() + HOUR_MS));
  expect(await scan("managed", "-o", "data-token.enabled=true", ...flags())).toEqual(ROWS);
  expect(asked("managed/token")).toBeGreaterThan(1);
});

test("credentials that are about to expire are replaced before the store refuses them", async () => {
  await server.vend("oracle.managed", minio.options, Date.now() + 60_000);
  moveTo("s3://lake/managed");
  expect(await scan("managed", "-o", "data-token.enabled=true")).toEqual(ROWS);
  expect(asked("managed/token")).toBeGreaterThan(1);
});

test("credentials that never work end the scan, and are in no message", async () => {
  await server.vend("oracle.managed", { ...minio.options, "s3.secret-key": "not-the-secret" }, Date.now() + HOUR_MS);
  moveTo("s3://lake/managed");
  const message = await scan("managed", "-o", "data-token.enabled=true");
  expect(message).toMatch(/Access to s3:\/\/lake\/managed\S* was denied/);
  expect(message).not.toMatch(/not-the-secret|sesame/);
});

describe("a load", () => {
  const order = (table, lines, options = {}) => keyed(`oracle.${table}`, lines, { ...server.options, ...options });
  const load = (table, lines, options = {}) => loadInProcess(order(table, lines, options));
  const commits = (table) => server.requests.filter(({ path }) => path === `${TABLES}/${table}/commit`);
  const javaRows = async (table) =>
    (await java.read(table, { options: {} })).splits.flatMap(({ rows }) => rows.map(String)).sort();

  test("creates a table, adds a column and compacts through the catalog, in turn with Java", async () => {
    const options = { "primary-key": "id,day", "partition-by": "day", bucket: "1" };
    await load("made", "id,day,v 1,a/b,x 2,a/b,x", options);
    await java.change("made", { do: "write", records: [{ row: { id: "2", day: "a/b", v: "java" } }] });
    await load("made", "id,day,v,w 1,a/b,y,new", options);
    const { status, stderr } = await trawl([
      "compact",
      "paimon:oracle.made",
      ...server.flags,
      "--coordinator",
      cluster.address,
    ]);
    expect(status, stderr).toBe(0);
    await java.change("made", { do: "write", records: [{ row: { id: "3", day: "c", v: "java" } }] });
    expect(await javaRows("made")).toEqual(["1,a/b,y,new", "2,a/b,java,", "3,c,java,"]);
    expect(commits("made")).toHaveLength(5);
    expect(JSON.parse(commits("made")[0].body).statistics).toMatchObject([
      { spec: { day: "a/b" }, recordCount: 2, fileCount: 1 },
    ]);
  });

  test("builds on a commit that came first, and takes effect once if the answer is lost", async () => {
    await load("raced", "id,v 1,a");
    const staged = await StagedLoad.written(order("raced", "id,v 1,last"));
    let seen = 0;
    server.intercept = async ({ path }, forward) => {
      const turn = path.endsWith("/commit") ? ++seen : 0;
      if (turn === 1) await java.change("raced", { do: "write", records: [{ row: { id: "1", v: "java" } }] });
      const reply = await forward();
      if (turn === 3) throw new Error("lost");
      return reply;
    };
    await expect(staged.commit()).rejects.toMatchObject({ retryable: true });
    expect(await staged.commit()).toMatchObject({ snapshot: 3 });
    await staged.abort();
    expect([seen, await javaRows("raced")]).toEqual([3, ["1,last"]]);
  });

  test.each([
    ["load", "before"],
    ["compact", "before"],
    ["compact", "after"],
  ])("(%s) commits once if its coordinator is killed just %s the catalog takes it", async (command, when) => {
    const table = `${command}_${when}`;
    await load(table, "id,v 1,a 2,a");
    await load(table, "rowkind,id,v -D,1, +U,2,b");
    const owner = await cluster.addCoordinator();
    await owner.until("the worker joins", () => owner.logged("worker joined").length > 0);
    let kills = 0;
    server.intercept = async ({ path }, forward) => {
      if (!path.endsWith("/commit") || kills++ > 0) return forward();
      if (when === "after") await forward();
      await owner.stop("SIGKILL");
      throw new Error("killed");
    };
    const flags = Object.entries(server.options).flatMap(([name, value]) => ["-t", `${name}=${value}`]);
    const source = command === "load" ? [csv("id,v", "2,c")] : [];
    const coordinators = `${owner.address},${cluster.coordinators[0].address}`;
    const { status, stdout, stderr } = await trawl([
      command,
      ...source,
      `paimon:oracle.${table}`,
      ...flags,
      "--coordinator",
      coordinators,
    ]);
    expect(status, stderr).toBe(0);
    expect(owner.logged("load committing")).toHaveLength(1);
    expect(owner.logged("load committed")).toHaveLength(0);
    expect(JSON.parse(stdout.toString()).snapshot).toBe(3);
    expect(await javaRows(table)).toEqual([command === "load" ? "2,c" : "2,b"]);
  });

  test("names a database that the catalog lacks", async () => {
    await expect(loadInProcess(keyed("nowhere.t", "id,v 1,a", server.options))).rejects.toThrow(
      "has no database nowhere",
    );
  });
});
