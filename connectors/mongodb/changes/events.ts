// The events of a change stream between two positions. They carry no documents, only which one changed.
import { BSON, type ClusterTime, type Document, MongoServerError, Timestamp } from "mongodb";
import { sourceChanged, sourceUnavailable } from "../../../shared/runtime/errors.ts";
import { type Bson, nameBytes } from "../bson/layout.ts";
import type { Named } from "../server/catalog.ts";
import type { PinnedServer } from "../server/deployment.ts";
import { briefly, unlessAborted } from "../server/interrupt.ts";
import { RawCursor } from "../server/raw-cursor.ts";
import { describePosition, partsOf, positionOf } from "./position.ts";

const [ID, TIME, KEY, OPERATION, READ_UP_TO, DATA] = [
  ...["_id", "clusterTime", "documentKey", "operationType", "postBatchResumeToken", "_data"],
].map(nameBytes);
const INSERT = nameBytes("insert");
const ENDINGS: Readonly<Record<string, string>> = { rename: "renamed or replaced", dropDatabase: "dropped" };
/** A transaction's earlier entries are gone, the start is gone (two codes), or the oplog overtook the cursor. */
const HISTORY_LOST: readonly unknown[] = [217, 280, 286, 136];
/** The server holds an empty reply back for this long. The wait grows while nothing comes. */
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [5, 500];
/** Longer than the 10 seconds after which an idle shard writes to its oplog by itself. */
const MIN_STALL_MS = 30_000;

export interface EventRequest {
  readonly namespace: Named;
  readonly from: bigint;
  readonly to: bigint;
  /** The token of an event of the interval, after which to go on. */
  readonly resumeAfter?: Buffer;
  readonly isSharded: boolean;
  readonly batchSize: number;
  /** Signed by the cluster, and not before `to`. */
  readonly clusterTime: ClusterTime;
  readonly catchUpTimeoutMs: number;
}

export interface ChangeEvent {
  readonly bson: Bson;
  /** Where the event starts. */
  readonly start: number;
  /** Where the document with its `_id` starts. */
  readonly key: number;
  readonly isInsert: boolean;
}

export function tokenOf({ bson, start }: ChangeEvent): Buffer {
  return bson.slice(placeOf(bson, start, ID));
}

export function positionOfEvent({ bson, start }: Pick<ChangeEvent, "bson" | "start">): bigint {
  const at = placeOf(bson, start, TIME);
  return positionOf({ t: bson.view.getUint32(at + 4, true), i: bson.view.getUint32(at, true) });
}

/** Yields the events of each reply, in the same order on every call. It ends only when no event can be missing. */
export async function* readEvents(
  server: PinnedServer,
  request: EventRequest,
  signal: AbortSignal,
): AsyncGenerator<ChangeEvent[]> {
  const { namespace, from, to, isSharded, batchSize } = request;
  if (from >= to) return;
  const cursor = cursorOf(server, request);
  const stall = new Stall(request);
  try {
    await unlessAborted(cursor.open(0), signal);
    let next = cursor.more(batchSize, FIRST_WAIT_MS);
    for (;;) {
      const { bson, starts, id } = await unlessAborted(next, signal);
      const within = starts.filter((start) => positionOfEvent({ bson, start }) <= to);
      const events = within.map((start) => eventAt(bson, start, namespace));
      const reached = positionOfToken(bson, placeOf(bson, 0, READ_UP_TO));
      // A router that has reached a time may still lack another shard's event of that very time.
      const isDone = reached > to || (reached === to && starts.length === 0 && !isSharded);
      if (isDone || within.length < starts.length) return yield events;
      if (id.isZero()) throw sourceUnavailable(`MongoDB closed the change stream of ${nameOf(namespace)}.`);
      const waitMs = stall.note(reached, starts.length);
      if (isSharded && starts.length === 0)
        await unlessAborted(wakeShards(server, request, cursor.clusterTime), signal);
      next = cursor.more(batchSize, waitMs);
      yield events;
    }
  } catch (error) {
    if (!(error instanceof MongoServerError && HISTORY_LOST.includes(error.code))) throw error;
    throw sourceChanged(
      `The oplog no longer holds the changes of ${nameOf(namespace)} after ${describePosition(from)} (code ` +
        `${error.code}). Make it outlast any pause and any first copy, with replSetResizeOplog's minRetentionHours.`,
    );
  } finally {
    await briefly(cursor.close());
  }
}

/** Notices a stream that comes no nearer to its end. */
class Stall {
  private reached = 0n;
  private since = performance.now();

  constructor(private readonly request: EventRequest) {}

  /** Gives the time for which the next request may wait. */
  note(reached: bigint, events: number): number {
    if (reached > this.reached || events > 0) [this.reached, this.since] = [reached, performance.now()];
    const waitedMs = performance.now() - this.since;
    const { namespace, to, catchUpTimeoutMs } = this.request;
    if (waitedMs > Math.max(catchUpTimeoutMs, MIN_STALL_MS)) {
      throw sourceUnavailable(
        `The change stream of ${nameOf(namespace)} does not reach ${describePosition(to)}. Check that a majority ` +
          "of each replica set is up, also of the config servers.",
      );
    }
    return Math.round(Math.min(Math.max(waitedMs / 2, FIRST_WAIT_MS), LONGEST_WAIT_MS));
  }
}

function cursorOf(server: PinnedServer, request: EventRequest, more: Document = {}): RawCursor {
  const { namespace, from, resumeAfter, clusterTime } = request;
  const $changeStream = resumeAfter
    ? { resumeAfter: BSON.deserialize(resumeAfter, { promoteValues: false }) }
    : { startAtOperationTime: new Timestamp(partsOf(from + 1n)) };
  const pipeline = [{ $changeStream }, { $project: { operationType: 1, clusterTime: 1, documentKey: 1 } }];
  const command = { aggregate: namespace.name, pipeline, ...more };
  return new RawCursor(server, { database: namespace.database, collection: namespace.name, command, clusterTime });
}

/**
 * A router gives an event only when all shards and the config servers have written something later, and an idle one
 * does that every 10 seconds. One that is asked to read after a time it has not reached writes a no-op at once.
 */
async function wakeShards(server: PinnedServer, request: EventRequest, latest = request.clusterTime): Promise<void> {
  const readConcern = { level: "majority", afterClusterTime: latest.clusterTime };
  const waking = { ...request, from: request.to, resumeAfter: undefined, clusterTime: latest };
  const cursor = cursorOf(server, waking, { readConcern, maxTimeMS: request.catchUpTimeoutMs });
  // The stream itself reports whatever is wrong.
  await cursor.open(0).catch(() => {});
  await briefly(cursor.close());
}

function eventAt(bson: Bson, start: number, namespace: Named): ChangeEvent {
  const operation = placeOf(bson, start, OPERATION) + 4;
  const key = bson.find(start, KEY);
  if (key >= 0) return { bson, start, key: bson.valueStart(key), isInsert: bson.isNamed(operation - 1, INSERT) };
  const name = bson.bytes.toString("latin1", operation, bson.afterZero(operation) - 1);
  const time = describePosition(positionOfEvent({ bson, start }));
  throw sourceChanged(`${nameOf(namespace)} was ${ENDINGS[name] ?? "dropped"} at ${time}, and its changes end there.`);
}

/** A token's text is hex, and starts with a byte for the type and then the cluster time. */
function positionOfToken(bson: Bson, token: number): bigint {
  const at = placeOf(bson, token, DATA) + 4;
  const [t, i] = [2, 10].map((digit) => Number.parseInt(bson.bytes.toString("latin1", at + digit, at + digit + 8), 16));
  return positionOf({ t, i });
}

function placeOf(bson: Bson, document: number, name: Buffer): number {
  return bson.find(document, name) + 1 + name.length;
}

function nameOf({ database, name }: Named): string {
  return `${database}.${name}`;
}
