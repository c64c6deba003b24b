// A follower that has no credentials and no addresses, only the names of a coordinator's catalogs.
import { afterAll, afterEach, expect, test } from "vitest";
import { findCase, tableFolder, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { FeedMaker } from "../../testing/ticdc.ts";
import { rowsIn } from "../paimon/keyed-inputs.ts";
import { scratchFile } from "../paimon/load-inputs.ts";
import { startCluster } from "../support/cluster.ts";
import { startDoris } from "../support/doris.ts";
import { trawl } from "../support/trawl.ts";
import { Follower } from "./follower.ts";

const { warehouse, cases } = unpackFixtures();
const [feed, doris] = [new FeedMaker(scratchFolder()), await startDoris()];
const lake = scratchFolder();
const catalogs = {
  table: { source: `paimon:${tableFolder(warehouse, "five-keys")}` },
  feed: { source: feed.source, allow: [feed.source.replace(/(\/[^/]+){2}$/, "")] },
  lake: { source: `paimon:${lake}/{}`, writable: true },
  doris: { source: doris.uri("shop.{}"), writable: true },
};
const coordinatorFlags = ["--catalogs", scratchFile("catalogs.json", JSON.stringify(catalogs))];
const cluster = await startCluster({ workers: 1, coordinatorFlags });
let follower: Follower;
afterEach(() => follower?.stop());
afterAll(() => Promise.all([doris.stop(), cluster.stop()]));

async function followed(name, position) {
  const sequence = 'PROPERTIES ("function_column.sequence_type" = "BIGINT")';
  doris.createTable(`CREATE TABLE shop.copy_${name} (k INT, v STRING) UNIQUE KEY(k) ${sequence}`);
  const flags = ["--state", scratchFolder(), "--coordinator", cluster.address];
  follower = new Follower([`catalog:${name}`, `catalog:doris/copy_${name}`, ...flags]);
  await follower.reaches(position);
  return doris.rows(`shop.copy_${name}`).map((row) => Object.values(row).join(" "));
}

test("a Paimon table is followed by its catalog's name", async () => {
  const { rows } = findCase(cases, "five-keys", "latest").expect;
  expect(await followed("table", 3n)).toEqual(rows.map((row) => row.join(" ")).sort());
});

test("a feed is followed by its catalog's name", async () => {
  const now = BigInt(Date.now() - 60_000) << 18n;
  await feed.define(now, ["k INT KEY", "v TEXT"]);
  await feed.flush([{ commitTs: now + 1n, after: ["1", "a"] }]);
  await feed.checkpoint(now + 3n);
  expect(await followed("feed", now + 2n)).toEqual(["1 a"]);
});

test("a Paimon table is loaded and compacted by its catalog's name", async () => {
  const onCluster = (...args) => trawl([...args, "catalog:lake/copy", "--coordinator", cluster.address]);
  for (const _ of [1, 2]) await onCluster("load", "-t", "primary-key=k", "-t", "bucket=1", "catalog:table");
  const { stdout, stderr } = await onCluster("compact");
  expect(stdout.toString(), stderr).toContain('"replacedFiles":2');
  const { rows } = findCase(cases, "five-keys", "latest").expect;
  expect(await rowsIn(`${lake}/copy`)).toEqual(rows.map(String).sort());
});
