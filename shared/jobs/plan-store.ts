import { createHash } from "node:crypto";
import type { UnitReceipt } from "../reader/receipt.ts";
import { collect, mapAhead } from "../runtime/concurrency.ts";
import type { ErrorData } from "../runtime/errors.ts";
import { deflated, inflated, noSuchJob } from "./encoding.ts";
import type { JobRecord } from "./job-record.ts";
import type { PlannedUnit } from "./plan.ts";
import type { PlanTotals } from "./plan-totals.ts";
import type { FollowRequest } from "./request.ts";
import type { Purpose, Reserve } from "./reserve.ts";
import type { JobSpec } from "./spec.ts";
import { MAX_VALUE_BYTES, READS_AT_ONCE, type Store } from "./store.ts";

export interface PlanHead {
  /** That of the spec, so that a coordinator which knows no SQL does not relay a query's rows under its source's schema. */
  readonly v: JobSpec["v"];
  readonly spec: JobSpec;
  /** The units of each stream, if planning found them all at once. Otherwise they are in pages. */
  readonly streams: readonly (readonly unknown[])[];
}

/** A follower has no plan. Its request is stored in the place of one, and sealed as one is. */
export interface FollowerHead {
  readonly v: 3;
  readonly follow: FollowRequest;
}

export interface StoredPage {
  readonly v: 1;
  readonly units: readonly PlannedUnit[];
  /** Of this page and all before it. */
  readonly totals: PlanTotals;
  /** Where planning goes on. A page without it ends the plan. */
  readonly rest?: unknown;
  /** Why the plan ends here without all its units. */
  readonly error?: ErrorData;
}

/** For each stream, which units of the pages it reads, in their order. */
interface StoredOrder {
  readonly v: 1;
  readonly streams: readonly (readonly number[])[];
}

/** Stands in for a value that is too large for one message. */
interface Spilled {
  readonly v: 1;
  readonly spilled: { readonly prefix: string; readonly chunks: number };
}

type PlanId = Pick<JobRecord, "id"> & { readonly plan: { readonly name: string } };

/**
 * A job's plan is deflated JSON under `plan.<id>.<name>.<part>`. The parts are the head's chunks (`0`, `1`, ...), the
 * pages (`p0`, `p1`, ...), the streams' `order`, and a load's receipts (`r<unit>`). No part ever changes: of two servers
 * that write the same one, the first wins, and the other goes on from what the first wrote.
 */
export class PlanStore {
  /** The streams of a job tend to be opened together. */
  private lastHead?: { readonly name: string; readonly head: Promise<PlanHead> };

  constructor(
    private readonly store: Store,
    private readonly reserve: Reserve,
  ) {}

  /** Returns the number of chunks, for the job's record. */
  async putHead(job: PlanId, head: PlanHead | FollowerHead): Promise<number> {
    const chunks = await this.putChunks("optional", keyOf(job, ""), deflated(head));
    if ("spec" in head) this.lastHead = { name: job.plan.name, head: Promise.resolve(head) };
    return chunks;
  }

  head(job: JobRecord): Promise<PlanHead> {
    const { name, chunks } = job.plan;
    if (this.lastHead?.name === name) return this.lastHead.head;
    const head = this.readChunks<PlanHead>(job, keyOf(job, ""), chunks, 3);
    this.lastHead = { name, head };
    head.catch(() => this.forgetHead(name));
    return head;
  }

  async followRequest(job: JobRecord): Promise<FollowRequest> {
    return (await this.readChunks<FollowerHead>(job, keyOf(job, ""), job.plan.chunks, 3)).follow;
  }

  /** Returns the page that stands, which may be another planner's. */
  appendPage(job: JobRecord, number: number, page: StoredPage): Promise<StoredPage> {
    // The first page comes with a new job, and one with an error may have to say that the store is full.
    const purpose = page.error ? "record" : job.load && number > 0 ? "load" : "optional";
    return this.putOnce(purpose, job, `p${number}`, page);
  }

  page(job: PlanId, number: number): Promise<StoredPage | undefined> {
    return this.read(job, `p${number}`);
  }

  removePage(job: PlanId, number: number): Promise<void> {
    return this.store.remove(keyOf(job, `p${number}`));
  }

  async putOrder(job: PlanId, streams: StoredOrder["streams"]): Promise<StoredOrder["streams"]> {
    return (await this.putOnce<StoredOrder>("optional", job, "order", { v: 1, streams })).streams;
  }

  async order(job: PlanId): Promise<StoredOrder["streams"] | undefined> {
    return (await this.read<StoredOrder>(job, "order"))?.streams;
  }

  /** Returns the receipt that stands for the unit, which may be an earlier attempt's. */
  freezeReceipt(job: PlanId, receipt: UnitReceipt): Promise<UnitReceipt> {
    return this.putOnce("load", job, `r${receipt.unit}`, { v: 1, ...receipt });
  }

  async receipts(job: PlanId): Promise<UnitReceipt[]> {
    const parts = (await this.store.keys(keyOf(job, "*"))).flatMap((key) => /\.(r\d+)$/.exec(key)?.[1] ?? []);
    const read = async (part: string): Promise<UnitReceipt> =>
      (await this.read<UnitReceipt & { v: 1 }>(job, part)) ?? noSuchJob(job.id);
    return collect(mapAhead(parts, READS_AT_ONCE, read));
  }

  /**
   * The stored plans, also those whose coordinator died before it wrote the record. `withStrays` is far slower, and adds
   * those of which only a part is left, written after the plan was removed.
   */
  async list(withStrays: boolean): Promise<PlanId[]> {
    const parts = (await this.store.keys(`plan.*.*.${withStrays ? "*" : "0"}`)).map((key) => key.split("."));
    return [...new Map(parts.map(([, id, name]) => [name, { id, plan: { name } }])).values()];
  }

  remove(job: PlanId): Promise<void> {
    this.forgetHead(job.plan.name);
    return this.store.remove(keyOf(job, "*"));
  }

  private forgetHead(name: string): void {
    if (this.lastHead?.name === name) this.lastHead = undefined;
  }

  private async putOnce<Value extends { v: 1 }>(
    purpose: Purpose,
    job: PlanId,
    part: string,
    value: Value,
  ): Promise<Value> {
    let bytes = deflated(value);
    if (bytes.length > MAX_VALUE_BYTES) {
      const prefix = keyOf(job, `${createHash("sha256").update(bytes).digest("hex")}-`);
      bytes = deflated({
        v: 1,
        spilled: { prefix, chunks: await this.putChunks(purpose, prefix, bytes) },
      } satisfies Spilled);
    }
    if (await this.reserve.put(purpose, keyOf(job, part), bytes, 0)) return value;
    return (await this.read<Value>(job, part)) ?? noSuchJob(job.id);
  }

  private async read<Value extends { v: 1 }>(job: PlanId, part: string): Promise<Value | undefined> {
    const entry = await this.store.get(keyOf(job, part));
    const value = entry && inflated<Value | Spilled>(entry.bytes, job.id);
    if (value === undefined || !("spilled" in value)) return value;
    return this.readChunks<Value>(job, value.spilled.prefix, value.spilled.chunks);
  }

  private async putChunks(purpose: Purpose, prefix: string, bytes: Uint8Array): Promise<number> {
    let chunks = 0;
    for (let at = 0; at < bytes.length; at += MAX_VALUE_BYTES) {
      await this.reserve.put(purpose, `${prefix}${chunks++}`, bytes.subarray(at, at + MAX_VALUE_BYTES));
    }
    return chunks;
  }

  private async readChunks<Value extends { v: number }>(
    { id }: PlanId,
    prefix: string,
    count: number,
    newestVersion = 1,
  ): Promise<Value> {
    const chunks: Uint8Array[] = [];
    while (chunks.length < count) chunks.push(((await this.store.get(prefix + chunks.length)) ?? noSuchJob(id)).bytes);
    return inflated<Value>(Buffer.concat(chunks), id, newestVersion);
  }
}

function keyOf({ id, plan }: PlanId, part: string): string {
  return `plan.${id}.${plan.name}.${part}`;
}
