// Random changes of a keyed table, and what a target makes of them.
import { Random } from "../e2e/paimon/histories/random.ts";

export interface Change<Row> {
  readonly kind: string;
  readonly order: bigint;
  readonly key: bigint;
  /** A retraction has none. */
  readonly row?: Row;
}

/** The changes in order, and the table after them. Some updates come as a pair, of which both have one order. */
export function randomChanges<Row>(
  seed: string,
  count: number,
  makeRow: (random: Random) => Row,
): { changes: Change<Row>[]; table: Map<bigint, Row> } {
  const random = new Random(seed);
  const table = new Map<bigint, Row>();
  const changes: Change<Row>[] = [];
  for (let order = 1n; order <= count; order++) {
    const [key, row] = [BigInt(random.below(count / 4)), makeRow(random)];
    if (table.has(key) && random.chance(0.25)) {
      table.delete(key);
      changes.push({ kind: "-D", order, key });
      continue;
    }
    if (table.has(key) && random.chance(0.3)) changes.push({ kind: "-U", order, key });
    changes.push({ kind: table.has(key) ? "+U" : "+I", order, key, row });
    table.set(key, row);
  }
  return { changes, table };
}

/** The rows that stay, in any order of the changes: the highest order counts, and at equal order a row beats a retraction. */
export function applied<Row>(
  changes: readonly (readonly [kind: string, order: bigint, key: string, row: Row])[],
): Row[] {
  const rank = ([kind, order]: (typeof changes)[number]): bigint => 2n * order + (kind.startsWith("+") ? 1n : 0n);
  const last = new Map(changes.toSorted((a, b) => Number(rank(a) - rank(b))).map((change) => [change[2], change]));
  return [...last.values()].filter(([kind]) => kind.startsWith("+")).map(([, , , row]) => row);
}
