// A server cursor driven by hand, so that each reply stays one buffer and no document becomes an object.
import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { type ClientSession, type ClusterTime, type Document, Long } from "mongodb";
import { Bson, type Documents, nameBytes } from "../bson/layout.ts";
import type { PinnedServer } from "./deployment.ts";
import { briefly, unlessAborted } from "./interrupt.ts";

const FIRST_BATCH_DOCUMENTS = 500;
/** Large enough to hide a round trip, and small enough to stay in a core's cache. */
const REPLY_BYTES = 2 * 1024 * 1024;
const [ID, FIRST_BATCH, NEXT_BATCH] = ["id", "firstBatch", "nextBatch"].map(nameBytes);

export interface CursorRequest {
  readonly database: string;
  readonly collection: string;
  /** A `find` or an `aggregate`, without a batch size. */
  readonly command: Document;
  /** Documents a reply. By default it follows their size. */
  readonly batchSize?: number;
  /** How many documents will probably be enough. */
  readonly expected?: number;
  /** Proves to a server that lags behind that the snapshot's time has come. */
  readonly clusterTime?: ClusterTime;
}

interface Reply extends Documents {
  /** Zero when the cursor has ended. */
  readonly id: Long;
}

/** Yields each reply while the server makes the next. However the loop ends, the server is left with nothing open. */
export async function* readReplies(
  server: PinnedServer,
  request: CursorRequest,
  signal: AbortSignal,
): AsyncGenerator<Documents> {
  signal.throwIfAborted();
  const cursor = new RawCursor(server, request);
  const { expected = Number.POSITIVE_INFINITY } = request;
  let received = 0;
  try {
    let next: Promise<Reply> | undefined = cursor.open(request.batchSize ?? Math.min(FIRST_BATCH_DOCUMENTS, expected));
    for (;;) {
      const reply: Reply = await unlessAborted(next, signal);
      const { id, starts, bson } = reply;
      received += starts.length;
      const batchSize = request.batchSize ?? Math.ceil((REPLY_BYTES * (starts.length || 1)) / bson.bytes.length);
      next = id.isZero() || received >= expected ? undefined : cursor.more(batchSize);
      // The request must be on its way before the consumer takes over the thread.
      if (next !== undefined) await turnOfEventLoop();
      yield reply;
      if (id.isZero()) return;
      next ??= cursor.more(batchSize);
    }
  } finally {
    await briefly(cursor.close());
  }
}

/** The reply to a `find` that fetches nothing. A view refuses `singleBatch`, so its cursor has to be killed. */
export async function openAndClose(
  { client, readPreference }: PinnedServer,
  database: string,
  find: Document,
  clusterTime?: ClusterTime,
): Promise<Document> {
  const db = client.db(database);
  return client.withSession({ causalConsistency: false }, async (session) => {
    if (clusterTime !== undefined) session.advanceClusterTime(clusterTime);
    const options = { session, readPreference, promoteLongs: false };
    const reply = await db.command({ ...find, batchSize: 0, allowDiskUse: true }, options);
    if (!reply.cursor.id.isZero()) await db.command({ killCursors: find.find, cursors: [reply.cursor.id] }, options);
    return reply;
  });
}

export class RawCursor {
  private readonly session: ClientSession;
  private id = Long.ZERO;
  /** The request under way. It never rejects. */
  private pending: Promise<unknown> | undefined;

  constructor(
    private readonly server: PinnedServer,
    private readonly request: CursorRequest,
  ) {
    // A causal session would add a read concern of its own.
    this.session = server.client.startSession({ causalConsistency: false });
    if (request.clusterTime !== undefined) this.session.advanceClusterTime(request.clusterTime);
  }

  /** The latest that the server has told. */
  get clusterTime(): ClusterTime | undefined {
    return this.session.clusterTime;
  }

  open(batchSize: number): Promise<Reply> {
    // Before MongoDB 6.0, a view that sorts or groups over 100 MB fails unless it may use the disk.
    const command = { ...this.request.command, allowDiskUse: true };
    return this.send({ ...command, ...("find" in command ? { batchSize } : { cursor: { batchSize } }) }, FIRST_BATCH);
  }

  /** A change stream waits up to `maxTimeMS` for an event. */
  more(batchSize: number, maxTimeMS?: number): Promise<Reply> {
    const { collection } = this.request;
    return this.send({ getMore: this.id, collection, batchSize, ...(maxTimeMS && { maxTimeMS }) }, NEXT_BATCH);
  }

  async close(): Promise<void> {
    const { client, readPreference } = this.server;
    const { session, pending } = this;
    try {
      if (pending !== undefined && this.id.isZero()) {
        // The cursor has no id until its first reply, which a slow view may take hours to give.
        await client
          .db("admin")
          .command({ killSessions: [session.id] })
          .catch(() => {});
        await pending;
      }
      if (this.id.isZero()) return;
      const kill = { killCursors: this.request.collection, cursors: [this.id] };
      await client.db(this.request.database).command(kill, { session, readPreference });
      await pending;
    } finally {
      await session.endSession();
    }
  }

  private send(command: Document, batchName: Buffer): Promise<Reply> {
    const { client, readPreference } = this.server;
    const options = { raw: true, session: this.session, readPreference };
    const reply = client
      .db(this.request.database)
      .command(command, options)
      .then(({ cursor }) => {
        const parsed = parseReply(new Bson(cursor), batchName);
        this.id = parsed.id;
        return parsed;
      })
      .finally(() => {
        this.pending = undefined;
      });
    this.pending = reply.catch(() => {});
    return reply;
  }
}

/** By name, because mongod and mongos order the fields differently. */
function parseReply(bson: Bson, batchName: Buffer): Reply {
  const id = bson.valueStart(bson.find(0, ID));
  const starts: number[] = [];
  for (let element = bson.valueStart(bson.find(0, batchName)) + 4; bson.bytes[element] > 0; ) {
    const start = bson.valueStart(element);
    starts.push(start);
    element = bson.valueEnd(bson.bytes[element], start);
  }
  return { id: Long.fromBits(bson.int32(id), bson.int32(id + 4)), bson, starts };
}
