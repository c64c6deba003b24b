import { setTimeout as sleep } from "node:timers/promises";
import { type Collection, type MongoClient, MongoError } from "mongodb";
import { positionOf } from "../../../connectors/mongodb/changes/position.ts";
import type { Random } from "../../paimon/histories/random.ts";

export interface Order {
  _id: number;
  /** The shard key, where there are shards. */
  side: number;
  total?: number;
  note?: string;
}

const FIRST_DOCUMENTS = 1_500;
const PAUSE_MS = 25;
const MAX_WRITES = 100_000;

/** Seeded writes to one collection. Most documents change once or never, so a later write seldom hides a lost one. */
export class OrderWriter {
  /** Of the writes that changed a document, by their kind. */
  readonly counts: Record<string, number> = {};
  private nextId = FIRST_DOCUMENTS;
  private writing?: Promise<void>;
  private isPaused = false;

  constructor(
    private readonly client: MongoClient,
    private readonly orders: Collection<Order>,
    private readonly random: Random,
  ) {}

  async fill(): Promise<void> {
    await this.orders.insertMany(Array.from({ length: FIRST_DOCUMENTS }, (_, id) => this.order(id)));
  }

  /** Every `_id` that the collection has or had. */
  ids(): number[] {
    return Array.from({ length: this.nextId }, (_, id) => id);
  }

  async write(count: number): Promise<void> {
    for (let i = 0; i < count; i++) {
      const [kind, write] = this.random.pick(Object.entries(this.writes()));
      // An election may refuse a write or hide its outcome. Either way the collection is the truth.
      const changed = await write().catch((error) => (error instanceof MongoError ? 0 : Promise.reject(error)));
      if (changed > 0) this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    }
  }

  start(): void {
    this.isPaused = false;
    this.writing = (async () => {
      for (let i = 0; i < MAX_WRITES && !this.isPaused; i++) await this.write(1).then(() => sleep(PAUSE_MS));
    })();
  }

  async stop(): Promise<void> {
    this.isPaused = true;
    await this.writing;
  }

  /** Stops after one more write, and gives its position. */
  async pause(): Promise<bigint> {
    await this.stop();
    return this.client.withSession(async (session) => {
      await this.orders.insertOne(
        { ...this.order(this.nextId++), total: 99 },
        { session, writeConcern: { w: "majority" } },
      );
      return positionOf(session.operationTime as { t: number; i: number });
    });
  }

  private order(_id: number): Order {
    const { random } = this;
    const note = random.chance(0.8) && { note: `${random.pick(["", "é", "a\nb", "😀"])}${random.digits(4)}` };
    return { _id, side: _id % 2, total: random.below(100), ...note };
  }

  private writes(): Record<string, () => Promise<number>> {
    const { orders, random, client } = this;
    const _id = random.below(this.nextId);
    const [one, some] = [{ _id, side: _id % 2 }, { _id: { $gte: _id, $lt: _id + 6 } }];
    const [order, change] = [this.order(_id), random.between(-60, 60)];
    return {
      insert: async () => Number((await orders.insertOne(this.order(this.nextId++))).acknowledged),
      update: async () => (await orders.updateOne(one, { $inc: { total: change } })).modifiedCount,
      unset: async () => (await orders.updateOne(one, { $unset: { total: 1, note: 1 } })).modifiedCount,
      replacement: async () => (await orders.replaceOne(one, order)).modifiedCount,
      delete: async () => (await orders.deleteOne(one)).deletedCount,
      "update of several": async () => (await orders.updateMany(some, { $inc: { total: change } })).modifiedCount,
      "delete of several": async () => (await orders.deleteMany(some)).deletedCount,
      // With shards, this moves the document to the other one.
      "delete and insert in a transaction": () =>
        client.withSession((session) =>
          session.withTransaction(async () => {
            const old = await orders.findOneAndDelete({ _id, side: _id % 2 }, { session });
            if (old !== null) await orders.insertOne({ ...order, side: 1 - old.side }, { session });
            return Number(old !== null);
          }),
        ),
    };
  }
}
