// A cluster whose servers have a token and an HTTP port, and the ways to look at it.
import { type Cluster, startCluster, type TrawlServer } from "../support/cluster.ts";
import { trawl } from "../support/trawl.ts";

export const TOKEN = "a-token-for-these-tests";

export function startObservedCluster(workers: number, coordinatorFlags: readonly string[] = []): Promise<Cluster> {
  return startCluster({ workers, coordinatorFlags, env: { TRAWL_TOKEN: TOKEN, TRAWL_HTTP: "127.0.0.1:0" } });
}

export function urlOf(server: TrawlServer, path = "/"): string {
  return `http://${server.logged("ready")[0].http}${path}`;
}

export function nameOf(worker: TrawlServer): string {
  return worker.logged("ready")[0].worker;
}

export function newestJob(cluster: Cluster): string {
  return cluster.coordinators[0].logged("job planned").at(-1)?.job;
}

/** What `trawl jobs ID` prints. */
export async function recordOf(coordinator: TrawlServer, job: string) {
  const { stdout, stderr } = await trawl(["jobs", job, "--coordinator", coordinator.address], {
    env: { TRAWL_TOKEN: TOKEN },
  });
  if (stderr !== "") throw new Error(stderr);
  return JSON.parse(stdout.toString());
}
