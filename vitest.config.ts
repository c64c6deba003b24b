import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/**
 * `npm test` leaves these out to stay short. `npm run test:long` adds them, and runs more jobs in
 * e2e/cluster/sharing.test.ts. CI runs them after the others, in this order, with TRAWL_LONG_TESTS=only.
 */
const LONG = [
  "e2e/released/released.test.ts",
  "e2e/released/upgrade.test.ts",
  "e2e/paimon/rest.test.ts",
  "e2e/paimon/keyed-java.test.ts",
  "e2e/kubernetes/manifests.test.ts",
  "e2e/operations/dashboard-jobs.test.ts",
  "e2e/mongodb.test.ts",
  "e2e/follow/histories.test.ts",
  "connectors/mongodb/pushdown.test.ts",
  "connectors/mongodb/ranges.test.ts",
  "e2e/load/files.test.ts",
  "e2e/s3.test.ts",
  "e2e/clients/module.test.ts",
  "e2e/cluster/growing-plans.test.ts",
  "e2e/cluster/sharing.test.ts",
  "e2e/outages/real.test.ts",
  "e2e/sql/tpch.test.ts",
  "e2e/clients/jdbc.test.ts",
  "e2e/clients/engines.test.ts",
  "connectors/files/walk/commit-watch.test.ts",
  "connectors/files/write/commit.test.ts",
  "connectors/mongodb/replication.test.ts",
  "connectors/mongodb/sharded.test.ts",
  "connectors/paimon/read/resume.test.ts",
  "e2e/chaos/failover.test.ts",
  "e2e/chaos/loads.test.ts",
  "e2e/chaos/three-nats.test.ts",
  "e2e/cluster/all-slots.test.ts",
  "e2e/cluster/fair-shares.test.ts",
  "e2e/paimon/remote.test.ts",
  "e2e/paimon/splits.test.ts",
];

/** A slow file that started last would run alone at the end. Short ones fill that time instead. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => {
      const place = LONG.findIndex((path) => moduleId.endsWith(path));
      return place >= 0 ? place : LONG.length + (/\/(e2e|mongodb)\//.test(moduleId) ? 0 : 1);
    };
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: process.env.TRAWL_LONG_TESTS === "only" ? LONG : ["**/*.test.ts"],
    exclude: ["node_modules", "dist", ".tools", ...(process.env.TRAWL_LONG_TESTS ? [] : LONG)],
    globalSetup: "testing/global-setup.ts",
    env: { AWS_EC2_METADATA_DISABLED: "true", MINIO_UPDATE: "off" },
    // Many tests mostly wait, for a server to start or for a fault to be noticed.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    sequence: { sequencer: SlowFirst },
    // These catch hangs. Speed is measured by the benchmark, never by a test.
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
