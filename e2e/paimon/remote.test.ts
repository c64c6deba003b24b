import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Minio, startMinio } from "../../testing/minio.ts";
import { argumentsOf, findCase, tableFolder, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { differenceFrom } from "../../testing/paimon/judge.ts";
import { type Cluster, startCluster } from "../support/cluster.ts";
import { scanRows } from "./command-line.ts";

const BUCKET = "s3://warehouse";
const { warehouse, cases } = unpackFixtures();

const READS = [
  ["partition-names-legacy", "latest"],
  ["deduplicate-101", "latest"],
  ["overwrites", "diff audit"],
  ["large-blob", "latest"],
  ["deduplicate-100", "$partitions"],
];

let minio: Minio;
let cluster: Cluster;

beforeAll(async () => {
  [minio, cluster] = await Promise.all([startMinio(), startCluster({ workers: 2 })]);
  for (const [table] of READS) await minio.upload(tableFolder(warehouse, table), tableFolder(BUCKET, table));
});

afterAll(() => Promise.all([minio?.stop(), cluster?.stop()]));

describe.each([
  ["in MinIO", BUCKET, () => minio.flags],
  ["through a cluster", warehouse, () => ["--coordinator", cluster.address, "--via", "direct"]],
  ["in MinIO through a relay", BUCKET, () => [...minio.flags, "--coordinator", cluster.address, "--via", "relay"]],
])("%s", (_, place, flags) => {
  test.each(READS)("%s, %s, gives Java's answer", async (table, kind) => {
    const question = findCase(cases, table, kind);
    expect(differenceFrom(question, await scanRows([...argumentsOf(place, question), ...flags()]))).toBeUndefined();
  });
});
