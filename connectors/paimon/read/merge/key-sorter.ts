import type { Column } from "../../../../shared/columns/column.ts";
import { keyComparator, type RowComparator, rowComparator } from "../../../../shared/columns/compute/compare.ts";
import { extremeRows, mergeByRank } from "../../../../shared/columns/kernels/sorted-runs.ts";
import { RowList } from "../rows.ts";

/** Rows in key order. The versions of key `k` are `order[starts[k]]` up to, but without, `order[starts[k + 1]]`. */
export interface KeyGroups {
  readonly order: Int32Array;
  /** One more than there are keys. */
  readonly starts: Int32Array;
}

/** With more rows, an insertion sort is too slow. */
const FEW_ROWS = 32;

/** Merges sorted stretches of one batch by the ranks of one column. Only rows of equal rank have their keys compared. */
export class KeySorter {
  private readonly order = new RowList();
  private readonly rankStarts = new RowList();
  private readonly starts = new RowList();

  alreadySorted(start: number, end: number): KeyGroups {
    return { order: this.order.range(start, end), starts: this.starts.range(0, end - start + 1) };
  }

  /** Stretch `i` is rows `edges[i]` up to `edges[i + 1]`. Equal keys keep the order of their stretches. */
  sort(keys: readonly Column[], edges: readonly number[]): KeyGroups {
    const count = keys[0].length;
    // A leading column that has one value throughout tells nothing.
    const rest = keys.slice(keys.findIndex((column, i) => i === keys.length - 1 || !isConstant(column, edges)));
    const order = this.order.sized(count);
    const rankStarts = this.rankStarts.sized(count + 1);
    const { ranks, isExact } = mergeByRank(rest[0], edges, order, rankStarts);
    const byRank = { order, starts: rankStarts.subarray(0, ranks + 1) };
    if (isExact && rest.length === 1) return byRank;
    const undecided = rest.slice(isExact ? 1 : 0);
    return breakTies(byRank, keyComparator(undecided, undecided), this.starts.sized(count + 1));
  }
}

function isConstant(column: Column, edges: readonly number[]): boolean {
  const compare = rowComparator(column, column);
  return extremeRows(edges).every((row) => compare(0, row) === 0);
}

/** Sorts the rows of each rank, and parts them where their keys differ. */
function breakTies({ order, starts: rankStarts }: KeyGroups, compare: RowComparator, starts: Int32Array): KeyGroups {
  let keys = 0;
  for (let rank = 1; rank < rankStarts.length; rank++) {
    const start = rankStarts[rank - 1];
    const end = rankStarts[rank];
    starts[keys++] = start;
    let same = start + 1;
    while (same < end && compare(order[same - 1], order[same]) === 0) same++;
    if (same === end) continue;
    sortRows(order, start, end, compare);
    for (let at = start + 1; at < end; at++) if (compare(order[at - 1], order[at]) !== 0) starts[keys++] = at;
  }
  starts[keys] = order.length;
  return { order, starts: starts.subarray(0, keys + 1) };
}

/** A stable sort of a part of `order`, which is quick if most rows are in place or in a few sorted stretches. */
export function sortRows(order: Int32Array, start: number, end: number, compare: RowComparator): void {
  if (end - start > FEW_ROWS) {
    // A plain array's sort merges the stretches that it finds, and a typed array's does not.
    const rows: number[] = [];
    for (let at = start; at < end; at++) rows.push(order[at]);
    order.set(rows.sort(compare), start);
    return;
  }
  for (let i = start + 1; i < end; i++) {
    const row = order[i];
    let at = i;
    for (; at > start && compare(order[at - 1], row) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
}
