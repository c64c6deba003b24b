// The catalog here is a stand-in, for answers that are hard to get from the real one in e2e/paimon/rest.test.ts.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeEach, expect, test } from "vitest";
import { freePort } from "../../../testing/processes.ts";
import { paimon } from "../index.ts";
import { failure, plan, readJson, scan, signal, table, warehouse } from "../testing/tables.ts";

const TOKEN = "open-sesame";
const root = table("five-keys");
const TABLES = "/v1/my+prefix/databases/sales/tables";
const TABLE = `${TABLES}/five+keys`;

let routes = {};
let requests = [];
beforeEach(() => {
  requests = [];
  routes = {
    "/v1/config?warehouse=w": { defaults: { prefix: "my prefix" }, overrides: { "header.X-Tenant": "t1" } },
    "/v1/my+prefix/databases": { databases: ["hr"], nextPageToken: "more" },
    "/v1/my+prefix/databases?pageToken=more": { databases: ["sales"] },
    [TABLES]: { tables: ["five keys"] },
    [TABLE]: { path: `file:${root}`, schemaId: 0, schema: readJson(join(root, "schema/schema-0")) },
    [`${TABLE}/snapshot`]: { snapshot: { snapshot: readJson(join(root, "snapshot/snapshot-1")) } },
  };
});

const server = createServer(({ url, headers }, response) => {
  requests.push({ url, headers });
  const refusal = { code: 401, message: `Bad credentials: ${headers.authorization}` };
  const body = headers.authorization === `Bearer ${TOKEN}` ? (routes[url] ?? { code: 404 }) : refusal;
  response
    .writeHead(body.code ?? 200, { location: "/elsewhere", "retry-after": body.retryAfter ?? "0" })
    .end(JSON.stringify(body));
}).listen(0, "127.0.0.1");
await once(server, "listening");
afterAll(() => server.close().closeAllConnections());

const uri = `http://127.0.0.1:${server.address().port}`;
const options = { metastore: "rest", uri, warehouse: "w", "token.provider": "bear", token: TOKEN };
const NAME = "sales.five keys";

test("the catalog's latest snapshot counts, not that of the files", async () => {
  expect(await scan(NAME, { options })).toEqual(["1 a", "2 b", "3 c", "5 e"]);
  expect(requests.at(-1).headers["x-tenant"]).toBe("t1");
});

test("the files count when the catalog keeps no snapshots", async () => {
  routes[`${TABLE}/snapshot`] = { code: 501 };
  expect((await plan(NAME, { options })).version).toBe("snapshot 3");
  routes[`${TABLE}/snapshot`] = { code: 404, resourceType: "SNAPSHOT" };
  expect(await plan(NAME, { options })).toMatchObject({ version: "no snapshot", units: [] });
});

test("databases are listed over all pages, and tables and snapshots too", async () => {
  const names = async (source) => (await paimon.list(`paimon:${source}`, { options, signal })).map(({ name }) => name);
  expect(await names("")).toEqual(["hr", "sales"]);
  expect(await names("sales")).toEqual(["five keys"]);
  expect(await names(NAME)).toEqual(["1", "2", "3", "after", "before"]);
});

test("storage credentials from the catalog go into the spec and not into units", async () => {
  routes["/v1/config?warehouse=w"].overrides["data-token.enabled"] = "true";
  routes[`${TABLE}/token`] = { token: { "fs.s3a.access.key": "id", "s3.secret-key": "hush" } };
  const { spec, units } = await plan(NAME, { options: { ...options, "s3.session-token": "mine" } });
  expect(spec.connectorSpec.storageOptions).toEqual({ "s3.access-key": "id", "s3.secret-key": "hush" });
  expect(JSON.stringify(units)).not.toMatch(/hush|sesame/);
});

test("a refused token is in no message, though the server repeats it", async () => {
  const error = await plan(NAME, { options: { ...options, token: "wrong-word" } }).catch((thrown) => thrown);
  expect(error).toMatchObject(failure("UNAUTHENTICATED", /401 \(Bad credentials: Bearer \*\*\*\)/));
});

test.each([
  ["sales.five key", {}, "NOT_FOUND", /no table sales.five key\. Did you mean "five keys"/],
  [NAME, { branch: "fix" }, "NOT_FOUND", /no branch "fix"/],
  ["sales", {}, "INVALID_REQUEST", /DATABASE.TABLE/],
  [NAME, { warehouse: "other" }, "NOT_FOUND", /no warehouse other/],
  [NAME, { token: "two\nlines" }, "INVALID_REQUEST", /^Option token has characters that an HTTP header cannot hold.$/],
  [NAME, { uri: uri.replace("//", "//me:hush@") }, "INVALID_REQUEST", /^(?!.*hush).*no user, password/],
  [NAME, { "token.provider": "dlf" }, "UNSUPPORTED", /dlf/],
  [NAME, { metastore: "hive" }, "UNSUPPORTED", /hive/],
])("%s with %j is %s", async (name, change, code, message) => {
  await expect(plan(name, { options: { ...options, ...change } })).rejects.toMatchObject(failure(code, message));
});

test("a catalog that is down or failing may be tried again", async () => {
  const down = { ...options, uri: `http://127.0.0.1:${await freePort()}` };
  await expect(plan(NAME, { options: down })).rejects.toMatchObject(failure("SOURCE_UNAVAILABLE", /ECONNREFUSED/));
  routes[TABLE] = { code: 503, message: "busy" };
  await expect(plan(NAME, { options })).rejects.toMatchObject(failure("SOURCE_UNAVAILABLE", /503 \(busy\)/));
});

test("a busy catalog is asked six times, unless it asks for too long a wait", async () => {
  const asked = () => requests.filter(({ url }) => url === TABLE).length;
  routes[TABLE] = { code: 429 };
  await expect(plan(NAME, { options })).rejects.toMatchObject(failure("SOURCE_UNAVAILABLE", /429/));
  expect(asked()).toBe(6);
  routes[TABLE] = { code: 429, retryAfter: new Date(Date.now() + 3_600_000).toUTCString() };
  await expect(plan(NAME, { options })).rejects.toMatchObject(failure("SOURCE_UNAVAILABLE", /wait of 3\d{3} s/));
  expect(asked()).toBe(7);
});

test("a table or database that goes missing is not taken for an empty table", async () => {
  for (const resourceType of ["TABLE", "DATABASE"]) {
    routes[`${TABLE}/snapshot`] = { code: 404, resourceType };
    await expect(plan(NAME, { options })).rejects.toMatchObject(failure("SOURCE_CHANGED", /was dropped/));
  }
});

test("a redirect is not followed", async () => {
  routes[TABLE] = { code: 302 };
  await expect(plan(NAME, { options })).rejects.toMatchObject(failure("INVALID_REQUEST", /302/));
  expect(requests.map(({ url }) => url)).not.toContain("/elsewhere");
});

test("an allow list must have both the catalog and the table's folder", async () => {
  const planning = (allow) => plan(NAME, { options, allow });
  await expect(planning([warehouse, uri.slice(0, -1)])).rejects.toMatchObject(failure("NOT_ALLOWED", /The catalog/));
  expect(requests).toEqual([]);
  await expect(planning([uri])).rejects.toMatchObject(failure("NOT_ALLOWED", /five-keys/));
  expect((await planning([`${uri}/`, warehouse])).units).toHaveLength(1);
});
