import { scratchFolder } from "../../testing/processes.ts";
import { FeedMaker } from "../../testing/ticdc.ts";

/** The changefeed of a table with the key `id` and the column `total`. */
export class OrdersFeed {
  private readonly maker = new FeedMaker(scratchFolder());
  readonly source = this.maker.source;
  private readonly rows = new Map<number, string[]>();
  private readonly start = BigInt(Date.now() - 60_000) << 18n;
  private commits = 0n;

  /** Commits one transaction, in which null deletes a row, and gives its position. */
  async commit(totals: Record<number, number | null>): Promise<bigint> {
    if (this.commits === 0n) await this.maker.define(this.start, ["id INT KEY", "total INT"]);
    const commitTs = this.start + ++this.commits;
    const changes = Object.entries(totals).map(([id, total]) => {
      const [before, after] = [this.rows.get(Number(id)), total === null ? undefined : [id, `${total}`]];
      if (after === undefined) this.rows.delete(Number(id));
      else this.rows.set(Number(id), after);
      return { commitTs, before, after };
    });
    await this.maker.flush(changes);
    await this.maker.checkpoint(commitTs + 1n);
    return commitTs;
  }

  /** Such as "2 +U 1 50": the number of the commit, the kind, the id and the rest. */
  linesOf(changes: readonly Record<string, unknown>[]): string[] {
    return changes
      .map(({ rowkind, _commit_ts, ...row }) => [
        BigInt(_commit_ts as string) - this.start,
        rowkind,
        ...Object.values(row),
      ])
      .map((cells) => cells.map(String).join(" "))
      .sort();
  }
}
