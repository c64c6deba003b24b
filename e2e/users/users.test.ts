// Two users share a cluster. Everything of Ada's has "secret" in its name or its rows, and Bob tries every route to it.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Metadata } from "@grpc/grpc-js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { pack, sqlProto } from "../../coordinator/services/flight-sql/messages.ts";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "../../scripts/tools.ts";
import { flightProto } from "../../shared/grpc/protos.ts";
import { eventually } from "../../testing/processes.ts";
import { Calls, ROOT_TOKEN, refusal, Team } from "./team.ts";

const team = new Team();
const SECRETS = team.write("secret-of-ada/rows.csv", "id,word\n1,secret-one\n2,secret-two\n");
const SECRET_ROWS = ["1,secret-one", "2,secret-two"];
const BOBS = team.write("bob/rows.csv", "id,word\n7,plain\n");
const [ADA_FOLDER, BOB_FOLDER] = [join(SECRETS, ".."), join(BOBS, "..")];
const [ORDERS, DEE_FOLDER] = [join(ROOT, "examples/orders"), join(team.home, "dee")];
const [ADA, BOB, CY, DEE, EVE] = ["ada-token", "bob-token", "cy-token", "dee-token", "eve-token"];
const USERS = {
  ada: {
    token: `sha256:${createHash("sha256").update(ADA).digest("hex")}`,
    allow: [ADA_FOLDER],
    catalogs: ["secret_lake"],
    write: true,
  },
  bob: { token: BOB, allow: [BOB_FOLDER], catalogs: ["open"] },
  cy: { token: CY, allow: [BOB_FOLDER], maxJobs: 2, maxSlots: 1 },
  dee: { token: DEE, allow: [ORDERS, DEE_FOLDER], write: true, maxJobs: 1 },
  eve: { token: EVE, admin: true },
};
const CATALOGS = {
  secret_lake: { source: ADA_FOLDER, tables: { secret_table: "rows.csv" } },
  open: { source: BOB_FOLDER, tables: { words: "rows.csv" }, writable: true },
};
const FOREIGN = /^NOT_ALLOWED: This .* was given to another user\.$/;

const at = (token, server = team.coordinator) => new Calls(server.address, token);
const servers = () => [team.coordinator, team.worker];
const statement = (query) => pack("CommandStatementQuery", { query });
const jsonLines = (text) => text.split("\n").filter(Boolean).map(JSON.parse);
let ada: Calls;
let bob: Calls;
let job;

beforeAll(async () => {
  await team.start(USERS, CATALOGS);
  [ada, bob] = [at(ADA), at(BOB)];
  job = await ada.call("scans", "Submit", { source: SECRETS, where: "word LIKE 'secret%'", requestId: "nightly" });
});

afterAll(() => team.cluster.stop());

describe("rights", () => {
  test("a user scans and queries directly at the workers, and the records say who asked for what", async () => {
    const asked = ["--columns", "word", "--where", "id = 2", "--limit", "5"];
    const scan = await team.trawl(ADA, "scan", SECRETS, ...asked, "--via", "direct", "--format", "csv");
    expect(scan.stdout, scan.stderr).toBe("word\nsecret-two\n");
    const query = "SELECT count(*) AS n\nFROM t JOIN secret_lake.secret_table USING (id)";
    const sql = await team.trawl(ADA, "sql", query, "--table", `t=${SECRETS}`, "--via", "direct", "--format", "csv");
    expect(sql.stdout, sql.stderr).toBe("n\n2\n");
    expect(
      jsonLines((await team.trawl(EVE, "jobs", "--user", "ada", "--limit", "2", "--format", "jsonl")).stdout),
    ).toMatchObject([
      { user: "ada", query, tables: [`t=${SECRETS}`] },
      { user: "ada", source: SECRETS, columns: ["word"], where: "id = 2", limit: 5 },
    ]);
  });

  test("no kind of request reaches outside the user's own list, though the server's allows it", async () => {
    symlinkSync(SECRETS, join(BOB_FOLDER, "link.csv"));
    const paths = [SECRETS, join(BOB_FOLDER, "link.csv"), `${BOB_FOLDER}/../secret-of-ada/rows.csv`];
    for (const source of [...paths, "catalog:open/../secret-of-ada/rows.csv"]) {
      for (const method of ["Submit", "Plan", "GetSchema", "Browse"])
        expect(await refusal(bob.call("scans", method, { source })), `${method} ${source}`).toMatch(/^NOT_ALLOWED/);
    }
    const others = [
      bob.info({ source: SECRETS }),
      bob.info({ sql: "FROM t", tables: { t: SECRETS } }),
      bob.info(statement(`FROM '${SECRETS}'`)),
    ];
    for (const answer of await Promise.all(others.map(refusal))) expect(answer).toMatch(/^NOT_ALLOWED/);
    expect(await refusal(bob.info({ source: SECRETS, user: "ada" }))).toMatch(/unknown field "user"/);
  });

  test("another user's catalog does not exist, not even as a suggestion", async () => {
    const [{ entries }] = await bob.call("scans", "Browse", { source: "catalog:" });
    expect(entries.map(({ name }) => name)).toEqual(["open"]);
    expect(await refusal(bob.info({ source: "catalog:secret_lake/rows.csv" }))).toBe(
      'NOT_FOUND: There is no catalog "secret_lake".',
    );
    for (const name of ["secret_lak.secret_table", "secret_lak.main.secret_table"])
      expect(await refusal(bob.info(statement(`FROM ${name}`)))).not.toMatch(/secret_lake|served/);
    const tables = pack("CommandGetTables", {});
    expect((await bob.read(tables)).rows).toEqual(["open,main,words,TABLE"]);
    expect((await ada.read(tables)).rows).toEqual(["secret_lake,main,secret_table,TABLE"]);
  });

  test("a load needs the right to write, and a target in the user's own list", async () => {
    const load = (calls, source, target) => refusal(calls.call("scans", "Load", { scan: { source }, target }));
    for (const target of [join(BOB_FOLDER, "out"), "catalog:open/out"])
      expect(await load(bob, BOBS, target)).toMatch(/^NOT_ALLOWED: This user may not write/);
    expect(await load(ada, SECRETS, join(BOB_FOLDER, "out"))).toMatch(/^NOT_ALLOWED/);
    expect(existsSync(join(BOB_FOLDER, "out"))).toBe(false);
  });

  test("a load that is repeated under another token writes nothing twice", async () => {
    const scan = { source: SECRETS, requestId: "once" };
    for (const calls of [ada, at(ROOT_TOKEN)]) {
      const load = { scan, target: join(ADA_FOLDER, "out"), targetOptions: { mode: "append" } };
      const { id } = await calls.call("scans", "Load", load);
      expect((await calls.call("scans", "Watch", { id })).at(-1).state).toBe("JOB_STATE_SUCCEEDED");
    }
    const [{ ticket }] = (await ada.info({ source: join(ADA_FOLDER, "out") })).endpoint;
    expect((await ada.read(ticket.ticket)).rows).toEqual(SECRET_ROWS);
  });

  test("a user's limit of jobs holds for submits that race, and frees as jobs end", async () => {
    const cy = at(CY);
    const submit = () => cy.call("scans", "Submit", { source: BOBS });
    const answers = await Promise.allSettled([submit(), submit(), submit(), submit()]);
    const jobs = answers.flatMap(({ value }) => value ?? []);
    expect(jobs).toHaveLength(2);
    expect(await refusal(submit())).toMatch(/^RESOURCE_EXHAUSTED: User "cy" is at the limit of 2 jobs/);
    const read = jobs.map(({ streams }, i) => at(CY, servers()[i]).read(streams[0].ticket));
    expect((await Promise.all(read)).map(({ rows }) => rows)).toEqual([["7,plain"], ["7,plain"]]);
    const [{ ticket }] = (await cy.info(statement(`FROM '${BOBS}' a JOIN '${BOB_FOLDER}/r*.csv' b USING (id)`)))
      .endpoint;
    expect((await cy.read(ticket.ticket)).rows).toEqual(["7,plain,plain"]);
  });
});

describe("another user's job", () => {
  test("is answered like one that does not exist", async () => {
    const absent = "0".repeat(20);
    const calls = [
      ...["GetJob", "Watch", "ListUnits", "Cancel"].map((method) => (id) => bob.call("scans", method, { id })),
      ...["GetFlightInfo", "GetSchema"].map(
        (method) => (id) => bob.call("flight", method, { type: "PATH", path: [id] }),
      ),
    ];
    for (const call of calls) {
      const answer = await refusal(call(job.id));
      expect(answer).toMatch(/^NOT_FOUND/);
      expect(answer.replace(job.id, absent)).toBe(await refusal(call(absent)));
    }
    expect((await team.http(BOB, `/dashboard/jobs/${job.id}`)).status).toBe(404);
    expect((await team.http(BOB, `/dashboard/jobs/${job.id}/cancel`, "POST")).status).toBe(404);
    expect((await ada.call("scans", "GetJob", { id: job.id })).state).toBe("JOB_STATE_PENDING");
  });

  test("is in no list, search or total", async () => {
    const { jobs } = await bob.call("scans", "List");
    expect(new Set(jobs.map(({ user }) => user))).toEqual(new Set(["bob"]));
    for (const search of [{ user: "ada" }, { idPrefix: job.id }, { states: ["JOB_STATE_PENDING"] }])
      expect(await bob.call("scans", "List", search)).toMatchObject({ jobs: [], total: 0 });
    expect(await bob.call("flight", "ListFlights")).toEqual([]);
    for (const query of ["user=ada", `id=${job.id}`, `state=failed&held=${job.id}`]) {
      const showsIt = async (token) =>
        (await (await team.http(token, `/dashboard/overview?${query}`)).text()).includes(job.id);
      expect(await Promise.all([ADA, BOB, EVE, ROOT_TOKEN].map(showsIt))).toEqual([true, false, true, true]);
    }
    const { counts } = await (await team.http(BOB, "/dashboard/overview")).json();
    expect(Object.values(counts).reduce((sum, count) => sum + count)).toBe(jobs.length);
  });

  test("does not share its request id", async () => {
    const own = await bob.call("scans", "Submit", { source: BOBS, requestId: "nightly" });
    expect(own.id).not.toBe(job.id);
    expect((await bob.read(own.streams[0].ticket)).rows).toEqual(["7,plain"]);
    expect((await bob.call("scans", "Submit", { source: BOBS, requestId: "nightly" })).id).toBe(own.id);
  });

  test("cannot be read, resumed, renewed or cancelled with its tickets, which serve its owner and administrators", async () => {
    const [{ ticket }] = job.streams;
    const [position] = (await ada.read(ticket)).positions;
    for (const held of [ticket, position]) {
      for (const server of servers()) expect(await refusal(at(BOB, server).read(held))).toMatch(FOREIGN);
      const endpoint = { ticket: { ticket: held } };
      const actions = {
        RenewFlightEndpoint: flightProto.RenewFlightEndpointRequest.serialize({ endpoint }),
        CancelFlightInfo: flightProto.CancelFlightInfoRequest.serialize({ info: { endpoint: [endpoint] } }),
      };
      for (const [type, body] of Object.entries(actions))
        expect(await refusal(bob.call("flight", "DoAction", { type, body }))).toMatch(FOREIGN);
    }
    const link = bob.scans.Attach(bob.headers);
    link.write({ ticket });
    expect(await refusal(link.toArray())).toMatch(FOREIGN);
    for (const server of servers()) {
      expect((await at(ADA, server).read(position)).rows).toEqual([]);
      for (const token of [ADA, EVE]) expect((await at(token, server).read(ticket)).rows).toEqual(SECRET_ROWS);
    }
  });

  test("cannot be read with the ticket of an attempt, at its worker or through the relay", async () => {
    const link = ada.scans.Attach(ada.headers).on("error", () => {});
    onTestFinished(() => link.cancel());
    link.write({ ticket: job.streams[0].ticket });
    link.write({ want: { attempt: 1, unit: 0 } });
    const { ticket } = await new Promise((resolve) => link.on("data", ({ assigned }) => assigned && resolve(assigned)));
    for (const server of servers()) expect(await refusal(at(BOB, server).read(ticket))).toMatch(FOREIGN);
    expect((await at(ADA, team.worker).read(ticket)).rows).toEqual(SECRET_ROWS);
  });

  test("cannot be reached by the handles of Flight SQL", async () => {
    for (const query of ["FROM secret_lake.secret_table", "SELECT 'secret'"]) {
      const [{ ticket }] = (await ada.info(statement(query))).endpoint;
      expect(await refusal(bob.read(ticket.ticket))).toMatch(FOREIGN);
      expect((await ada.read(ticket.ticket)).rows[0]).toContain("secret");
    }
    const body = pack("ActionCreatePreparedStatementRequest", { query: "SELECT 'secret'" });
    const [result] = await ada.call("flight", "DoAction", { type: "CreatePreparedStatement", body });
    const prepared = sqlProto.ActionCreatePreparedStatementResult.deserialize(
      sqlProto.Packed.deserialize(result.body).value,
    );
    const cmd = pack("CommandPreparedStatementQuery", prepared);
    expect(await refusal(bob.info(cmd))).toMatch(FOREIGN);
    const put = bob.flight.DoPut(bob.headers);
    put.end({ flightDescriptor: { type: "CMD", cmd } });
    expect(await refusal(put.toArray())).toMatch(FOREIGN);
  });

  test("is counted in metrics that only administrators see", async () => {
    for (const server of servers()) {
      expect((await team.http(BOB, "/metrics", "GET", server)).status).toBe(403);
      const metrics = await (await team.http(EVE, "/metrics", "GET", server)).text();
      expect(metrics).toContain(`trawl_build_info{version="${manifest.version}"} 1`);
    }
  });
});

test("a login gets the user's own token back, and never the cluster's", async () => {
  const login = new Metadata();
  login.set("authorization", `Basic ${btoa(`ada:${BOB}`)}`);
  const call = bob.flight.Handshake(login);
  const [headers] = await once(call.end().resume(), "metadata");
  expect(headers.get("authorization")).toEqual([`Bearer ${BOB}`]);
});

test("a token's hash is not a token", async () => {
  for (const token of [USERS.ada.token, USERS.ada.token.slice("sha256:".length)])
    expect(await refusal(at(token).call("scans", "List"))).toMatch(/^UNAUTHENTICATED/);
});

describe("on SIGHUP", () => {
  test("a file that is wrong changes nothing, and the log quotes no token", async () => {
    writeFileSync(team.usersFile, `{"bob": {"token": ${BOB}}}`);
    team.coordinator.child.kill("SIGHUP");
    await team.coordinator.until("it says so", () => team.coordinator.logged("the users stay as they were").length);
    expect((await bob.call("scans", "List")).total).toBeGreaterThan(0);
    for (const { output } of servers()) expect(output).not.toMatch(/-token/);
  });

  test("a follower is its user's one job, and stops when that user is removed", async () => {
    const dee = at(DEE);
    const load = { scan: { source: `paimon:${ORDERS}` }, target: `paimon:${DEE_FOLDER}/shop.db/copy` };
    const follow = (calls, state) => calls.call("scans", "Follow", { load, state, pollMs: 100 });
    expect(await refusal(follow(dee, join(ADA_FOLDER, "state")))).toMatch(/^NOT_ALLOWED/);
    const { id } = await follow(dee, join(DEE_FOLDER, "state"));
    const follower = () => at(EVE).call("scans", "GetJob", { id });
    await eventually("the first copy", async () => (await follower()).progress.rows === 12);
    expect(await refusal(dee.call("scans", "Submit", load.scan))).toMatch(/^RESOURCE_EXHAUSTED/);
    expect(await refusal(bob.call("scans", "Cancel", { id }))).toMatch(/^NOT_FOUND/);
    await team.replaceUsers({ ...USERS, dee: undefined });
    const { state, error } = (await at(EVE).call("scans", "Watch", { id })).at(-1);
    expect([state, error.message]).toEqual(["JOB_STATE_FAILED", 'This coordinator has no user "dee".']);
  });

  test("a revoked token ends its open calls and stops working at every server, and a new one takes over", async () => {
    // More than the buffers of a connection hold, so that a paused read is still under way.
    const big = team.write("secret-of-ada/big.csv", `text\n${`${"secret".repeat(200)}\n`.repeat(40_000)}`);
    const { id, streams } = await ada.call("scans", "Submit", { source: big });
    const open = servers().map((server) => at(ADA, server).flight.DoGet(streams[0], ada.headers));
    open.push(ada.scans.Watch({ id }, ada.headers));
    const errors = open.map((call) => new Promise((resolve) => call.on("error", resolve)));
    await Promise.all(open.map((call) => once(call, "readable")));
    const feed = await team.http(ADA, `/dashboard/jobs/${id}`);
    const feedEnd = feed.text().catch(() => "cut");

    await team.replaceUsers({ ...USERS, ada: { ...USERS.ada, token: "new-token" }, bob: { token: BOB } });

    for (const call of open) call.resume();
    for (const { details } of await Promise.all(errors)) expect(details).toBe("The token has been revoked.");
    expect(await feedEnd).toBe("cut");
    for (const server of servers()) {
      expect(await refusal(at(ADA, server).read(job.streams[0].ticket))).toMatch(/^UNAUTHENTICATED/);
      expect((await at("new-token", server).read(job.streams[0].ticket)).rows).toEqual(SECRET_ROWS);
    }
    expect((await team.http(ADA, "/dashboard/overview")).status).toBe(401);
    expect(await refusal(bob.info({ source: BOBS }))).toMatch(/^NOT_ALLOWED/);
  });
});
