// Drives a feed as the follower does, into a map that stands for a table with a key.

import type { ScanRequest } from "../../../shared/jobs/request.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import type { Row } from "../../../testing/rows.ts";
import type { Feed, IntervalBounds } from "../../changes.ts";
import { listSource, scanSchema } from "../../planning.ts";
import { openFeed } from "../changes/feed.ts";
import { planRequest } from "./scan.ts";

export class MapFollower {
  readonly feed: Feed;
  last: IntervalBounds | undefined;
  private readonly table = new Map<string, Row>();

  constructor(source: string, options: Options = {}) {
    const access = { signal: new AbortController().signal };
    const request: ScanRequest = { sources: [source], options, columns: [], auditLog: false, splits: [] };
    this.feed = openFeed(request, {
      list: (scan) => listSource(scan, access),
      schema: (scan) => scanSchema(scan, access),
    });
  }

  get rows(): Row[] {
    return [...this.table.values()];
  }

  /** Plans the next interval, if there is one with changes. */
  async next() {
    const head = await this.feed.head(this.last);
    if (head?.next === undefined) return undefined;
    this.last = { from: this.last?.to, ...head.next };
    return head.isEmpty ? undefined : planRequest(this.feed.changes(this.last, this.feed.options).scan);
  }

  /** Loads the next interval, with a new attempt after every batch, and gives its rows. */
  async step(): Promise<Row[]> {
    return this.apply((await (await this.next())?.resumedRows())?.rows ?? []);
  }

  /** As the contract has it, a row beats a retraction of the same interval. */
  apply(rows: Row[]): Row[] {
    const keyOf = (id: unknown) => JSON.stringify(id, (_, value) => (typeof value === "bigint" ? `${value}` : value));
    for (const { rowkind, _id } of rows) if (rowkind === "-D") this.table.delete(keyOf(_id));
    for (const { rowkind, ...row } of rows) if (rowkind !== "-D") this.table.set(keyOf(row._id), row);
    return rows;
  }
}
