import type { RowSpan } from "../../../../formats/row-spans.ts";
import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import type { Batch, Column } from "../../../../shared/columns/column.ts";
import type { Predicate } from "../../../../shared/predicate/predicate.ts";
import { type PaimonField, toDataType } from "../../model/types.ts";
import type { UnitFile } from "../../model/unit.ts";
import { DataFileReader } from "../files/data-file.ts";
import type { UnitScan } from "../scan.ts";

/** A file, and the rows of its group that it holds. */
export interface PlacedFile {
  readonly file: UnitFile;
  readonly start: number;
  readonly end: number;
}

export type ColumnCutter = (start: number, end: number) => Column | Promise<Column>;

/** Some columns of a group of rows, read from a chain of files in step with the group's other slices. */
export class ColumnSlice {
  predicate?: Predicate;
  /** The first row of the group after the batch in hand. */
  batchEnd = 0;
  private batchStart = 0;
  private batch: Batch = { rowCount: 0, columns: [] };
  private readonly fields: PaimonField[] = [];
  private readonly batches = this.read();

  constructor(
    private readonly scan: UnitScan,
    private readonly chain: readonly PlacedFile[],
    private readonly wanted: RowSpan,
  ) {}

  /** Adds a field before reading starts. The result cuts rows of the group out of the batch in hand. */
  add(field: PaimonField): (start: number, end: number) => Column {
    const index = this.fields.push(field) - 1;
    const builder = new ColumnBuilder(toDataType(field.type));
    return (start, end) => {
      const column = this.batch.columns[index];
      if (end - start === column.length) return column;
      builder.reset();
      builder.appendRange(column, start - this.batchStart, end - this.batchStart);
      return builder.finish();
    };
  }

  /** Moves to the batch with the first row from `row` on that is not skipped, and gives that row; infinity if none. */
  async advanceTo(row: number): Promise<number> {
    while (this.batchEnd <= row) {
      const next = await this.batches.next();
      if (next.done) return Number.POSITIVE_INFINITY;
      ({ batch: this.batch, start: this.batchStart } = next.value);
      this.batchEnd = this.batchStart + this.batch.rowCount;
    }
    return Math.max(row, this.batchStart);
  }

  async close(): Promise<void> {
    await this.batches.return();
  }

  private async *read(): AsyncGenerator<{ batch: Batch; start: number }, void> {
    const { scan, fields, predicate, wanted } = this;
    for (const { file, start, end } of this.chain) {
      const from = { row: Math.max(wanted.start - start, 0) };
      const endRow = Math.min(wanted.end, end) - start;
      if (from.row >= endRow) continue;
      const data = await DataFileReader.open(scan, { ...file, deletionVector: undefined });
      try {
        for await (const rows of data.read({ fields, predicate, from, endRow })) {
          yield { batch: rows.batch, start: start + rows.firstRow };
        }
      } finally {
        data.close();
      }
    }
  }
}
