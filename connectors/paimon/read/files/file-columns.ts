import type { FormatBatch } from "../../../../formats/format.ts";
import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { type Batch, type Column, isValid, viewAs } from "../../../../shared/columns/column.ts";
import { anyByteAbove } from "../../../../shared/columns/kernels/staged.ts";
import { formatType } from "../../../../shared/columns/schema/format-type.ts";
import { type Field, INT64, UTF8 } from "../../../../shared/columns/types.ts";
import { ConstantColumn, columnOf } from "../../../../shared/columns/values/scalar.ts";
import { corruptData, schemaMismatch, type TrawlError } from "../../../../shared/runtime/errors.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import { ROW_ID, SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import type { UnitFile } from "../../model/unit.ts";
import { converter, type OnFailure } from "../casts/evolve.ts";
import { sequenceFields } from "../engines/rules.ts";
import { constant, DELETE } from "../rows.ts";
import { CAST_FAILURE, indexOfField, type UnitScan } from "../scan.ts";
import { fieldToRead, hasShiftedInstants, isOrc } from "./stored-fields.ts";

type RowPlaces = Pick<FormatBatch, "firstRow" | "rowOffsets">;
type ColumnSource = (decoded: Batch, places: RowPlaces) => Column;

/** Makes the wanted fields out of what one data file decodes to. */
export class StoredColumns {
  /** What to ask the format for. */
  readonly names: string[] = [];
  private readonly sources: (ColumnSource | undefined)[];
  private readonly failures = new Map<number, Uint8Array>();
  private readonly noFailures = new ConstantColumn(UTF8, null);

  /** With `sequenceFromManifest`, every row gets the file's highest sequence number instead of its own. */
  constructor(
    private readonly scan: UnitScan,
    private readonly file: UnitFile,
    private readonly decodedFields: readonly Field[],
    private readonly fields: readonly PaimonField[],
    private readonly sequenceFromManifest = false,
  ) {
    this.sources = fields.map((field) => (field === CAST_FAILURE ? undefined : this.sourceOf(field)));
  }

  convert({ batch: decoded, ...places }: FormatBatch): Batch {
    this.failures.clear();
    const columns = this.sources.map((source) => source?.(decoded, places));
    const { rowCount } = decoded;
    return { rowCount, columns: columns.map((column) => column ?? this.failureColumn(rowCount)) };
  }

  private sourceOf(field: PaimonField): ColumnSource {
    const { file } = this;
    const isKeyed = hasPrimaryKey(this.scan.branch.schema);
    if (field === VALUE_KIND) return this.checkedKinds(this.stored(field, field));
    if (field === ROW_ID) return this.tracked(field, file.firstRowId, 1);
    if (field === SEQUENCE_NUMBER) {
      if (!isKeyed) return this.tracked(field, file.maxSequence, 0);
      return this.sequenceFromManifest ? constant(field, BigInt(file.maxSequence)) : this.stored(field, field);
    }
    const written = fieldToRead(this.scan, file, field, this.decodedFields);
    if (written === undefined) return constant(field, null);
    // BLOB and vector columns may lie in files of their own, even where this file does not list its columns. A file
    // that was adopted from Hive lacks the columns that were added after it was written.
    const mayLack = written.type.nullable || ["BLOB", "VECTOR"].includes(field.type.root);
    return mayLack && !this.has(written) ? constant(field, null) : this.stored(written, field);
  }

  private has(field: PaimonField | undefined): boolean {
    return this.decodedFields.some(({ name }) => name === field?.name);
  }

  private stored(written: PaimonField, wanted: PaimonField): ColumnSource {
    const { scan, file } = this;
    const promised = `the ${written.type.root} column ${written.name} that schema ${file.schemaId} gives it`;
    const decoded = this.decodedFields.find(({ name }) => name === written.name);
    if (decoded === undefined) throw corruptData(`${file.uri} lacks ${promised}.`);
    const misfit = (how = `as ${formatType(decoded.type)}, which is not that type`): TrawlError =>
      corruptData(`${file.uri} stores ${promised} ${how}.`);
    const how = { zone: scan.zone, shiftedInstants: hasShiftedInstants(scan, file), paddedChars: isOrc(file), misfit };
    const convert = converter(decoded.type, written.type, wanted.type, how);
    const index = this.names.push(written.name) - 1;
    // A version whose place in the order is unknown cannot be said to have been replaced.
    const mayWait = indexOfField(this.fields, CAST_FAILURE) >= 0 && !sequenceFields(scan.branch).includes(wanted);
    const onFailure: OnFailure = (row, reason) => {
      const message = `The column ${wanted.name} was altered to a type that a value in ${file.uri} does not fit: ${reason}.`;
      if (!mayWait) throw schemaMismatch(message);
      this.failures.set(row, Buffer.from(message));
    };
    return (batch) => convert(batch.columns[index], onFailure);
  }

  private checkedKinds(source: ColumnSource): ColumnSource {
    return (batch, places) => {
      const kinds = source(batch, places);
      if (kinds.nullCount === 0 && !anyByteAbove(kinds.values, DELETE)) return kinds;
      throw corruptData(`${this.file.uri} has a row of an unknown kind.`);
    };
  }

  /** Row tracking: the stored value, which only compaction writes, or else `first + step * position`. */
  private tracked(field: PaimonField, first: string | undefined, step: 0 | 1): ColumnSource {
    const stored = this.has(field) ? this.stored(field, field) : undefined;
    if (first === undefined) return stored ?? constant(field, null);
    const firstLow = Number(BigInt.asUintN(32, BigInt(first)));
    const firstHigh = Number(BigInt(first) >> 32n);
    const builder = new ColumnBuilder(INT64);
    return (batch, places) => {
      const { firstRow, rowOffsets } = places;
      const column = stored?.(batch, places);
      if (column?.nullCount === 0) return column;
      const words = column && viewAs(Int32Array, column.values);
      builder.reset();
      for (let row = 0; row < batch.rowCount; row++) {
        const low = firstLow + step * (firstRow + (rowOffsets?.[row] ?? row));
        if (words && isValid(column, row)) builder.appendInt64(words[row * 2], words[row * 2 + 1]);
        else builder.appendInt64(low | 0, firstHigh + Math.floor(low / 2 ** 32));
      }
      return builder.finish();
    };
  }

  private failureColumn(rowCount: number): Column {
    if (this.failures.size === 0) return this.noFailures.ofLength(rowCount);
    const messages = Array.from({ length: rowCount }, (_, row) => this.failures.get(row) ?? null);
    return columnOf(UTF8, messages);
  }
}
