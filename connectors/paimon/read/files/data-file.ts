import type { FilePosition, FormatBatch, FormatFile } from "../../../../formats/format.ts";
import type { RowSpan } from "../../../../formats/row-spans.ts";
import { ALWAYS, type Predicate } from "../../../../shared/predicate/predicate.ts";
import { corruptData, type TrawlError } from "../../../../shared/runtime/errors.ts";
import type { InputFile } from "../../../../shared/storage/storage.ts";
import type { PaimonField } from "../../model/types.ts";
import { dataFormatOf, type UnitFile } from "../../model/unit.ts";
import type { PickedRows } from "../rows.ts";
import type { UnitScan } from "../scan.ts";
import { type DeletionVector, readDeletionVector } from "./deletion-vector.ts";
import { StoredColumns } from "./file-columns.ts";
import { openContents } from "./open-contents.ts";
import { pushInto } from "./pushdown.ts";

export interface FileRequest {
  readonly fields: readonly PaimonField[];
  /** In the read schema's names. Rows that fail it may be skipped. */
  readonly predicate?: Predicate;
  /** As in a format's `ReadRequest`. */
  readonly dropsRows?: boolean;
  readonly candidates?: readonly RowSpan[];
  readonly from?: FilePosition;
  readonly endRow?: number;
  /** Gives every row the file's highest sequence number, which saves decoding them. */
  readonly sequenceFromManifest?: boolean;
}

/** Physical rows, of which those that the deletion vector leaves are picked. */
export type FileRows = FormatBatch & PickedRows;

/** One data file of a table, read in the columns and types of the scan's schema. */
export class DataFileReader {
  private constructor(
    private readonly scan: UnitScan,
    readonly file: UnitFile,
    private readonly input: InputFile,
    private readonly contents: FormatFile,
    private readonly deletions: DeletionVector | undefined,
  ) {}

  /** The caller closes the result. */
  static open(scan: UnitScan, file: UnitFile): Promise<DataFileReader> {
    return scan.inFiles.time(async () => {
      const deletions = file.deletionVector && (await readDeletionVector(scan.storage, file.deletionVector));
      const input = scan.storage.open({ uri: file.uri, size: file.size });
      try {
        const contents = await openContents(scan, file, input);
        return new DataFileReader(scan, file, input, contents, deletions);
      } catch (error) {
        input.close();
        throw error;
      }
    });
  }

  async *read({ fields, from, endRow, sequenceFromManifest, ...request }: FileRequest): AsyncGenerator<FileRows> {
    const { scan, file, contents } = this;
    const columns = new StoredColumns(scan, file, contents.fields, fields, sequenceFromManifest);
    const pushed = pushInto(scan, file, contents.fields, request.predicate ?? ALWAYS);
    const predicate = pushed.kind === "constant" ? undefined : pushed;
    const stopsEarly = endRow !== undefined && endRow < file.rowCount;
    const { dropsRows, candidates } = request;
    const wanted = { predicate, dropsRows, candidates, from, endRow: stopsEarly ? endRow : undefined };
    let reached = from?.row ?? 0;
    for await (const rows of scan.inFiles.timePulls(contents.read({ columns: columns.names, ...wanted }))) {
      const { batch, firstRow, rowOffsets } = rows;
      reached = rows.next.row;
      if (reached > file.rowCount) throw this.miscounted("more");
      const picked = rowOffsets
        ? this.deletions?.survivorsAmong(firstRow, rowOffsets)
        : this.deletions?.survivorsOf(firstRow, batch.rowCount);
      yield { ...rows, batch: columns.convert(rows), picked };
    }
    const end = stopsEarly ? endRow : file.rowCount;
    // Only Parquet and ORC skip rows for a predicate, and both can tell from their footers whether a row exists.
    const maySkip =
      (predicate ?? candidates) !== undefined && ["parquet", "orc"].includes(dataFormatOf(file.uri) ?? "");
    if (reached < end && !(maySkip && (await this.hasRow(end - 1)))) throw this.miscounted("fewer");
  }

  private async hasRow(row: number): Promise<boolean> {
    for await (const _ of this.contents.read({ columns: [], from: { row }, endRow: row + 1 })) return true;
    return false;
  }

  close(): void {
    this.input.close();
  }

  private miscounted(how: "more" | "fewer"): TrawlError {
    const { uri, rowCount } = this.file;
    return corruptData(`${uri} has ${how} rows than the ${rowCount} that its manifest says.`);
  }
}
