// Which state of a deployment a scan reads: never one from before a write that was acknowledged when it was planned.
import { BSON, type ClusterTime, type Document, MongoServerError, ReadPreference, Timestamp } from "mongodb";
import { invalidRequest, notSupported, sourceUnavailable } from "../../../shared/runtime/errors.ts";
import { describePosition, partsOf, positionOf } from "../changes/position.ts";
import type { MongoOptions } from "../options.ts";
import type { Named } from "./catalog.ts";
import type { Deployment, PinnedServer } from "./deployment.ts";
import { CODE } from "./failure.ts";
import { openAndClose } from "./raw-cursor.ts";

/** How the server refuses a snapshot of `config.transactions` and of the pre-images. */
const OWN_COLLECTIONS: readonly unknown[] = [5557800, 7829600];

/** Base64 of the BSON of a `PinnedTime`. */
type EncodedTime = string;

export interface PinnedTime {
  readonly atClusterTime: Timestamp;
  /** Signed by the cluster. */
  readonly clusterTime: ClusterTime;
}

/** Has neither time where there is no replication. */
export interface ReadTime {
  /** Every unit reads the state of this time. */
  readonly snapshot?: EncodedTime;
  /** With no snapshot, every unit reads the state of this time or a later one. */
  readonly notBefore?: EncodedTime;
}

interface Pin extends ReadTime {
  /** The time of either. */
  readonly position?: bigint;
  /** For people. */
  readonly version: string;
}

/** Pins the present, or the position `at`. */
export async function pinTime(
  deployment: Deployment,
  namespace: Named,
  { snapshot: wanted, catchUpTimeoutMs }: MongoOptions,
  at?: bigint,
): Promise<Pin> {
  const noSnapshot = (reason: string): string => {
    if (wanted !== "on") return `no snapshot (${wanted === "off" ? "mongodb.snapshot=off" : `${reason} keeps none`})`;
    throw notSupported(`Option mongodb.snapshot=on cannot be met: ${reason} keeps no snapshots.`);
  };
  const server = await deployment.pin();
  const latest = await latestTime(deployment, server, namespace);
  if (latest === undefined) {
    const reason = namespace.database === "local" ? "the local database" : "a standalone server";
    if (at !== undefined) throw notSupported(`A cluster time was asked for, but ${reason} keeps no history.`);
    return { version: noSnapshot(reason) };
  }
  const chosen = (present: PinnedTime): PinnedTime => {
    if (at === undefined) return present;
    if (at <= positionOf(present.clusterTime.clusterTime))
      return { ...present, atClusterTime: new Timestamp(partsOf(at)) };
    throw invalidRequest(`MongoDB has not reached ${describePosition(at)} yet.`);
  };
  const without = (reason: string): Pin => {
    const time = chosen(latest);
    return { notBefore: encode(time), position: positionOf(time.atClusterTime), version: noSnapshot(reason) };
  };
  if (wanted === "off") return without("");
  try {
    // Left to itself, a server picks the time that a majority has reached, however far behind that is.
    const reply = await awaitTime(server, namespace, latest, "snapshot", catchUpTimeoutMs);
    // The reply may name no time if the collection was dropped just now. Reading it will say so.
    const atClusterTime: Timestamp = reply.cursor.atClusterTime ?? latest.atClusterTime;
    const time = chosen({ atClusterTime, clusterTime: reply.$clusterTime });
    const position = positionOf(time.atClusterTime);
    return { snapshot: encode(time), position, version: `snapshot at ${describePosition(position)}` };
  } catch (error) {
    const isOwn = error instanceof MongoServerError && OWN_COLLECTIONS.includes(error.code);
    // Only the server knows what lies under a view, or in a collection whose options are hidden.
    const isCapped = hasCode(error, CODE.snapshotUnavailable) && /capped/i.test(error.message);
    if (isOwn || (isCapped && namespace.name === "system.profile")) return without(namespace.name);
    if (isCapped) return without("before MongoDB 8.0 a capped collection");
    throw error;
  }
}

/** A server for planning's queries. One that lags would give the sample of an old collection, or keep them waiting. */
export async function pinCaughtUp(deployment: Deployment, namespace: Named, timeoutMs: number): Promise<PinnedServer> {
  const server = await deployment.pin();
  const latest = server.readPreference.mode === "primary" ? undefined : await latestTime(deployment, server, namespace);
  if (latest !== undefined) await awaitTime(server, namespace, latest, "local", timeoutMs);
  return server;
}

/** The time of the primary's last write, or the latest of all shards. Undefined where nothing is replicated. */
async function latestTime(
  { client }: Deployment,
  server: PinnedServer,
  { database, name }: Named,
): Promise<PinnedTime | undefined> {
  if (database === "local") return undefined;
  const readPreference = ReadPreference.primary;
  const hello = await client.db("admin").command({ hello: 1 }, { readPreference, promoteLongs: false });
  if (!isRouter(hello)) {
    return hello.lastWrite && { atClusterTime: hello.lastWrite.opTime.ts, clusterTime: hello.$clusterTime };
  }
  // A router has not heard of writes that went through another router, until it asks the shards' primaries.
  const find = { find: name, readConcern: { level: "local" } };
  const reply = await openAndClose({ client: server.client, readPreference }, database, find);
  return { atClusterTime: reply.operationTime, clusterTime: reply.$clusterTime };
}

export function isRouter(hello: Document): boolean {
  return hello.msg === "isdbgrid";
}

/** Waits until the server has all writes up to a time. For level `snapshot`, a majority must have them too. */
export async function awaitTime(
  server: PinnedServer,
  { database, name }: Named,
  { atClusterTime: afterClusterTime, clusterTime }: PinnedTime,
  level: "snapshot" | "local",
  timeoutMs: number,
): Promise<Document> {
  const find = { find: name, readConcern: { level, afterClusterTime }, maxTimeMS: timeoutMs };
  return openAndClose(server, database, find, clusterTime).catch((error) => {
    if (!hasCode(error, CODE.maxTimeExpired)) throw error;
    const [laggard, remedy] =
      server.readPreference.mode === "primary"
        ? ["a majority of the replica set", "Bring its secondaries back, or scan with -o mongodb.snapshot=off"]
        : ["the secondary that was chosen, or a majority of the replica set,", "Read with readPreference=primary"];
    throw sourceUnavailable(
      `A scan of ${database}.${name} would miss acknowledged writes, because ${laggard} lags behind the primary and ` +
        `did not catch up in ${timeoutMs} ms. ${remedy}. To wait longer, raise mongodb.catch-up-timeout-ms.`,
    );
  });
}

function hasCode(error: unknown, code: number): error is MongoServerError {
  return error instanceof MongoServerError && error.code === code;
}

function encode(time: PinnedTime): EncodedTime {
  return Buffer.from(BSON.serialize(time)).toString("base64");
}

export function timeOf({ snapshot, notBefore }: ReadTime): PinnedTime | undefined {
  const time = snapshot ?? notBefore;
  if (time === undefined) return undefined;
  return BSON.deserialize(Buffer.from(time, "base64"), { promoteLongs: false }) as PinnedTime;
}
