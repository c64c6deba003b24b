// While a cluster is upgraded, a job that a new coordinator has planned is kept from the old workers.
import { FIRST_RELEASE, VERSION } from "../runtime/version.ts";
import type { Presence } from "./bus.ts";

const NAMED_WORKERS = 3;

type Versioned = Pick<Presence, "worker" | "version">;

export function canRun(worker: { readonly protocol?: number }, job: { readonly protocol?: number }): boolean {
  return (worker.protocol ?? FIRST_RELEASE.protocol) >= (job.protocol ?? FIRST_RELEASE.protocol);
}

export function versionOf({ version = FIRST_RELEASE.version }: Versioned): string {
  return version;
}

export function describeOldWorkers(workers: readonly Versioned[]): string {
  const named = workers.slice(0, NAMED_WORKERS).map((one) => `${one.worker} runs trawl ${versionOf(one)}`);
  const more = workers.length > NAMED_WORKERS ? `, and ${workers.length - NAMED_WORKERS} more are as old` : "";
  return `Every worker is too old for a job of trawl ${VERSION}: ${named.join(", ")}${more}. Upgrade the workers.`;
}
