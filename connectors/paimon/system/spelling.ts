// Partitions, keys and statistics as Java's system tables print them.
import { type Scalar, scalarAt } from "../../../shared/columns/values/scalar.ts";
import type { DataFile } from "../metadata/data-file.ts";
import { BinaryRow, decodeRow } from "../model/binary-row.ts";
import { fieldsNamed, keyFields, partitionFields, type TableSchema } from "../model/schema.ts";
import { isSameAtomicType, type PaimonField } from "../model/types.ts";
import { internalText, javaText } from "../read/casts/java-text.ts";
import { valueCast } from "../read/casts/value-cast.ts";
import type { SystemScan } from "./system-table.ts";

/** Such as `{2026-03-01, null}`. */
export function partitionText({ spec, zone }: SystemScan, bytes: Uint8Array): string {
  const fields = partitionFields(spec.schema);
  const values = decodeRow(
    bytes,
    fields.map(({ type }) => type),
  );
  return javaText(values, { root: "ROW", nullable: false, fields }, zone);
}

/** Such as `[7, north]`. A table without a primary key has none. */
export function keyText({ zone }: SystemScan, written: TableSchema, base64 = ""): string | undefined {
  const row = BinaryRow.deserialize(Buffer.from(base64, "base64"));
  if (row.fieldCount === 0) return undefined;
  const parts = keyFields(written).map(({ type }, i) => internalText(row.get(i, type), type, zone));
  return `[${parts.join(", ")}]`;
}

/** The null counts, minimums and maximums, each such as `{id=1, name=null}`, in the columns and types that are read. */
export function statisticsTexts({ spec, zone }: SystemScan, written: TableSchema, file: DataFile): string[] {
  const stats = file.valueStats;
  const [mins, maxes, counts] = (stats?.column.children ?? []).map((column) => scalarAt(column, stats?.row ?? 0));
  const inFile = file.writeColumns ? fieldsNamed(written, file.writeColumns) : written.fields;
  const slots = file.statsColumns ?? inFile.map(({ name }) => name);
  const spellAll = (spell: (field: PaimonField, stored: PaimonField | undefined, slot: number) => string): string => {
    const entries = spec.schema.fields
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map((field) => {
        const stored = inFile.find(({ id }) => id === field.id);
        return `${field.name}=${spell(field, stored, stored ? slots.indexOf(stored.name) : -1)}`;
      });
    return `{${entries.join(", ")}}`;
  };
  const bounds = (bytes: Scalar | undefined): string => {
    const row = bytes instanceof Uint8Array ? BinaryRow.deserialize(bytes) : undefined;
    return spellAll(({ type }, stored, slot) => {
      const value = row && stored && slot >= 0 && slot < row.fieldCount ? row.get(slot, stored.type) : null;
      if (value === null || stored === undefined) return "null";
      const cast = isSameAtomicType(stored.type, type) ? value : valueCast(stored.type, type, zone)?.(value);
      return internalText(cast ?? null, type, zone);
    });
  };
  const nulls = spellAll((_, stored, slot) =>
    String(stored ? ((counts as Scalar[] | null)?.[slot] ?? null) : file.rowCount),
  );
  return [nulls, bounds(mins), bounds(maxes)];
}
