// A thread reads many units in turn. Connecting and authenticating for each would cost more than a small unit does.
import { connectionString, type MongoUri } from "../uri.ts";
import { Deployment } from "./deployment.ts";

const MAX_IDLE = 4;
const IDLE_MS = 30_000;

const idle: { readonly key: string; readonly deployment: Deployment; readonly timer: NodeJS.Timeout }[] = [];

export function borrowDeployment(uri: MongoUri): Deployment {
  const key = connectionString(uri);
  const known = idle.findLast((entry) => entry.key === key)?.deployment;
  if (known !== undefined) forget(known);
  return known ?? new Deployment(uri);
}

/** Keeps the connections for the next reader. Those that may be broken or busy must be closed instead. */
export function giveBack(uri: MongoUri, deployment: Deployment): void {
  idle.push({ key: connectionString(uri), deployment, timer: setTimeout(() => retire(deployment), IDLE_MS).unref() });
  if (idle.length > MAX_IDLE) retire(idle[0].deployment);
}

export function closeIdle(): void {
  while (idle.length > 0) retire(idle[0].deployment);
}

function forget(deployment: Deployment): void {
  const index = idle.findIndex((entry) => entry.deployment === deployment);
  clearTimeout(idle.splice(index, 1)[0].timer);
}

function retire(deployment: Deployment): void {
  forget(deployment);
  void deployment.close();
}
