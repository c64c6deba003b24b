// What planning asks about a namespace's data. The `read` role is enough for all of it, and `find` for most.
import {
  Binary,
  type BSON,
  Decimal128,
  type Document,
  Double,
  Int32,
  Long,
  MongoServerError,
  ObjectId,
  ReadPreference,
} from "mongodb";
import { type BsonKey, keyOf } from "./bson/key.ts";
import type { Documents } from "./bson/layout.ts";
import type { MongoOptions } from "./options.ts";
import type { Namespace } from "./server/catalog.ts";
import type { Deployment, PinnedServer } from "./server/deployment.ts";
import { unlessRefused } from "./server/failure.ts";
import { readReplies } from "./server/raw-cursor.ts";
import { pinCaughtUp } from "./server/snapshot.ts";

const KEYS_A_RANGE = 64;
const MAX_KEYS = 200_000;
/** Reading more `_id`s than this would delay the first row too long. */
const MAX_COUNTED_KEYS = 5_000_000;
/** The server samples cheaply only below a twentieth of a collection. */
const CHEAP_SAMPLE_SHARE = 0.04;
const FIRST_DOCUMENTS = 20;
/** The cheap way of sampling fails with this code when it keeps meeting the same documents. */
const RANDOM_CURSOR_GAVE_UP = 28799;

const PLAIN_BOUNDS = [Int32, Long, Double, Decimal128, ObjectId, Binary];

export interface CollectionSize {
  readonly documents: number;
  readonly bytes: number;
}

export class Survey {
  private server: Promise<PinnedServer> | undefined;
  private knownSize: Promise<CollectionSize> | undefined;

  constructor(
    private readonly deployment: Deployment,
    readonly namespace: Namespace,
    private readonly options: MongoOptions,
    private readonly signal: AbortSignal,
  ) {}

  /** The documents of a `find` with these members. */
  find(query: Document): AsyncGenerator<Documents> {
    return this.run({ find: this.namespace.name, ...query });
  }

  /** Runs a command that has a small reply, on the server that the documents come from. */
  async ask(command: Document, options: BSON.DeserializeOptions = {}): Promise<Document> {
    const { client, readPreference } = await this.pinned();
    const timed = { ...command, maxTimeMS: this.options.queryTimeoutMs ?? 0 };
    return client.db(this.namespace.database).command(timed, { ...options, readPreference });
  }

  async count(query: Document, limit: number): Promise<number> {
    return (await this.ask({ count: this.namespace.name, query, limit })).n;
  }

  /** Up to `count` ascending values of a field, with about `step` of the filter's documents from one to the next. */
  async valuesAlong(path: string, filter: Document, step: number, count: number): Promise<unknown[]> {
    const values: unknown[] = [];
    const find = { find: this.namespace.name, sort: { [path]: 1 }, projection: { _id: 0, [path]: 1 }, limit: 1 };
    while (values.length < count) {
      const later = values.length === 0 ? {} : { [path]: { $gt: values.at(-1) } };
      const query = { ...find, filter: { $and: [filter, later] }, skip: values.length === 0 ? step : step - 1 };
      const { cursor } = await this.ask({ ...query, singleBatch: true, allowDiskUse: true }, { promoteValues: false });
      const value = path.split(".").reduce((parent, name) => parent?.[name], cursor.firstBatch[0]);
      if (!isPlainBound(value)) break;
      values.push(value);
    }
    return values;
  }

  /** An estimate; zero for a view. */
  size(): Promise<CollectionSize> {
    this.knownSize ??= this.estimateSize();
    return this.knownSize;
  }

  private async estimateSize(): Promise<CollectionSize> {
    const { database, name, kind } = this.namespace;
    if (kind === "view") return { documents: 0, bytes: 0 };
    const db = this.deployment.client.db(database);
    const fromPrimary = { readPreference: ReadPreference.primary };
    const pipeline = [
      { $collStats: { storageStats: {} } },
      { $project: { "storageStats.count": 1, "storageStats.size": 1 } },
    ];
    const shards = await db.collection(name).aggregate(pipeline, fromPrimary).toArray().catch(unlessRefused);
    const sum = (figure: string): number =>
      (shards ?? []).reduce((all, shard) => all + (shard.storageStats[figure] ?? 0), 0);
    if (shards !== undefined || kind !== "collection") return { documents: sum("count"), bytes: sum("size") };
    const { n: documents } = await db.command({ count: name }, fromPrimary);
    let [seen, bytes] = [0, 0];
    for await (const { bson, starts } of this.first(FIRST_DOCUMENTS)) {
      seen += starts.length;
      bytes += bson.bytes.length;
    }
    return { documents, bytes: Math.round((documents * bytes) / Math.max(seen, 1)) };
  }

  async isEmpty(): Promise<boolean> {
    for await (const { starts } of this.first(1)) if (starts.length > 0) return false;
    return true;
  }

  /** Whether the first documents have top-level fields beside these. */
  async hasOtherFields(names: readonly string[]): Promise<boolean> {
    const known = new Set([...names, "_id"]);
    for await (const { bson, starts } of this.first(FIRST_DOCUMENTS)) {
      if (starts.some((start) => [...bson.elements(start)].some(({ name }) => !known.has(name)))) return true;
    }
    return false;
  }

  /** The least and the greatest `_id`, as documents. The index sorts by type first, so they tell the type of all. */
  async *outerIds(): AsyncGenerator<Documents> {
    for (const _id of [1, -1]) {
      yield* this.find({ projection: { _id: 1 }, sort: { _id }, limit: 1 });
    }
  }

  /**
   * Up to `ranges - 1` `_id`s that cut the collection evenly. Only the server knows their order. They come from a random
   * sample, unless they should be the same for the same documents and the collection is small enough to count.
   */
  async boundaries(ranges: number, documents: number, shouldRepeat: boolean): Promise<BsonKey[]> {
    if (shouldRepeat && documents <= MAX_COUNTED_KEYS) return this.countedBoundaries(ranges, documents);
    const size = Math.max(
      ranges,
      Math.min(ranges * KEYS_A_RANGE, MAX_KEYS, Math.floor(documents * CHEAP_SAMPLE_SHARE)),
    );
    const keys: BsonKey[] = [];
    for await (const { bson, starts } of this.random(size, [{ $group: { _id: "$_id" } }, { $sort: { _id: 1 } }])) {
      for (const start of starts) {
        const key = keyOf(bson, start);
        if (key !== undefined) keys.push(key);
      }
    }
    const cuts = Array.from({ length: ranges - 1 }, (_, i) => Math.floor(((i + 1) * keys.length) / ranges));
    return [...new Set(cuts)].filter((cut) => cut > 0).map((cut) => keys[cut]);
  }

  private async countedBoundaries(ranges: number, documents: number): Promise<BsonKey[]> {
    const keys: BsonKey[] = [];
    let passed = 0;
    for await (const { bson, starts } of this.find({ projection: { _id: 1 }, sort: { _id: 1 } })) {
      for (const start of starts) {
        if (passed++ < Math.floor(((keys.length + 1) * documents) / ranges)) continue;
        const key = keyOf(bson, start);
        if (key !== undefined && keys.push(key) === ranges - 1) return keys;
      }
    }
    return keys;
  }

  /** Up to `size` documents, chosen at random. They are grouped because the server may draw one twice. */
  distinctSample(size: number): AsyncGenerator<Documents> {
    return this.random(size, [{ $group: { _id: "$_id", one: { $first: "$$ROOT" } } }, { $replaceWith: "$one" }]);
  }

  private first(limit: number): AsyncIterable<Documents> {
    return this.find({ limit });
  }

  private async *random(size: number, laterStages: Document[]): AsyncGenerator<Documents> {
    const pipeline = [{ $sample: { size } }, ...laterStages];
    const query = { aggregate: this.namespace.name, pipeline };
    try {
      yield* this.run(query);
    } catch (error) {
      if (!(error instanceof MongoServerError && error.code === RANDOM_CURSOR_GAVE_UP)) throw error;
      // Behind any other stage, a sample is drawn from a full scan.
      yield* this.run({ ...query, pipeline: [{ $limit: Number.MAX_SAFE_INTEGER }, ...pipeline] });
    }
  }

  private async *run(query: Document): AsyncGenerator<Documents> {
    const { database, name: collection } = this.namespace;
    const command = { ...query, maxTimeMS: this.options.queryTimeoutMs ?? 0 };
    yield* readReplies(await this.pinned(), { database, collection, command }, this.signal);
  }

  private pinned(): Promise<PinnedServer> {
    this.server ??= pinCaughtUp(this.deployment, this.namespace, this.options.catchUpTimeoutMs);
    return this.server;
  }
}

/** Whether a query compares with the value in the usual way, and the driver sends it back unchanged. */
function isPlainBound(value: unknown): boolean {
  if (value instanceof Date) return !Number.isNaN(value.getTime());
  return typeof value === "string" || PLAIN_BOUNDS.some((type) => value instanceof type);
}
