import { columnOf } from "../../../shared/columns/values/scalar.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import type { ColumnStats, Predicate } from "../../../shared/predicate/predicate.ts";
import { constantStats, mightMatch } from "../../../shared/predicate/prune.ts";
import { columnsOf } from "../../../shared/predicate/rewrite.ts";
import type { DataFile } from "../metadata/data-file.ts";
import type { Partition } from "../metadata/locations.ts";
import type { Manifest } from "../metadata/manifests.ts";
import { partitionFields } from "../model/schema.ts";
import type { BranchSpec } from "../model/spec.ts";
import { type PaimonField, toField } from "../model/types.ts";
import { groupStats, keyStats, slotStats, valueStats } from "./statistics.ts";

type StatsOf = (column: PaimonField) => ColumnStats | undefined;

/** Tells what may hold a matching row. Whether merging allows leaving the rest out is for the caller to know. */
export class Pruner {
  /** Whether the predicate tests more than partition columns. */
  readonly needsStats: boolean;
  private readonly columns: ReadonlyMap<string, PaimonField>;
  private readonly partitionFields: readonly PaimonField[];

  constructor(
    private readonly branch: BranchSpec,
    private readonly predicate: Predicate,
  ) {
    this.columns = new Map(branch.schema.fields.map((field) => [field.name, field]));
    this.partitionFields = partitionFields(branch.schema);
    this.needsStats = columnsOf(predicate).some((name) => !branch.schema.partitionKeys.includes(name));
  }

  manifestMightMatch({ partitionStats }: Manifest): boolean {
    return this.test((column) => slotStats(partitionStats, this.partitionFields.indexOf(column), column.type));
  }

  partitionMightMatch(partition: Partition): boolean {
    return this.testIn(partition, () => undefined);
  }

  /** Whether every row of the partition matches. */
  partitionMatches({ values }: Partition): boolean {
    if (this.needsStats) return false;
    const fields = this.partitionFields.map(toField);
    const columns = fields.map(({ type }, i) => columnOf(type, [values[i]]));
    return new RowFilter(this.predicate, fields).select({ rowCount: 1, columns }).length === 1;
  }

  keysMightMatch(partition: Partition, file: DataFile): boolean {
    return !this.needsStats || this.testIn(partition, (column) => keyStats(this.branch, file, column));
  }

  valuesMightMatch(partition: Partition, file: DataFile): boolean {
    // The copy of a key among the values may have been left null, so its statistics may miss that key.
    const statsOf: StatsOf = (column) => keyStats(this.branch, file, column) ?? valueStats(this.branch, file, column);
    return !this.needsStats || this.testIn(partition, statsOf);
  }

  groupMightMatch(partition: Partition, group: readonly DataFile[]): boolean {
    return !this.needsStats || this.testIn(partition, (column) => groupStats(this.branch, group, column));
  }

  private testIn({ values }: Partition, statsOf: StatsOf): boolean {
    return this.test((column) => {
      const index = this.partitionFields.indexOf(column);
      return index < 0 ? statsOf(column) : constantStats(values[index]);
    });
  }

  private test(statsOf: StatsOf): boolean {
    return mightMatch(this.predicate, ({ path }) => {
      const column = path.length === 1 ? this.columns.get(path[0]) : undefined;
      return column && statsOf(column);
    });
  }
}
