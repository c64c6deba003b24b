import { bufferOf, type Column, isValid } from "../../../shared/columns/column.ts";
import { type Scalar, scalarAt } from "../../../shared/columns/values/scalar.ts";
import type { ColumnStats } from "../../../shared/predicate/predicate.ts";
import { type DataFile, isSideFile } from "../metadata/data-file.ts";
import type { Cell } from "../metadata/records.ts";
import { BinaryRow } from "../model/binary-row.ts";
import { keyFields, type TableSchema } from "../model/schema.ts";
import { type BranchSpec, schemaOf } from "../model/spec.ts";
import { isSameAtomicType, type PaimonField, type PaimonType } from "../model/types.ts";

const INTEGERS: readonly string[] = ["TINYINT", "SMALLINT", "INT", "BIGINT"];
const ORDERED = [...INTEGERS, "BOOLEAN", "FLOAT", "DOUBLE", "DECIMAL", "DATE", "TIME", "VARCHAR"];
/** ORC pads these or passes them through the writer's time zone, and Paimon copies its statistics. */
const ORDERED_OUTSIDE_ORC = [...ORDERED, "CHAR", "TIMESTAMP", "TIMESTAMP_LTZ"];

const NAMED_BY_PAIMON = /-[\da-f]{12}-\d+\./;

/** Slot `index` of stored statistics: serialized rows of minimums and maximums, and a list of null counts. */
export function slotStats(
  stats: Cell | undefined,
  index: number,
  type: PaimonType,
  rowCount?: number,
): ColumnStats | undefined {
  if (stats === undefined || index < 0 || !ORDERED_OUTSIDE_ORC.includes(type.root)) return undefined;
  const { row } = stats;
  const [mins, maxes, counts] = stats.column.children;
  const boundOf = (rows: Column): Scalar | undefined => {
    const bytes = scalarAt(rows, row);
    const bounds = bytes instanceof Uint8Array ? BinaryRow.deserialize(bytes) : undefined;
    return bounds !== undefined && index < bounds.fieldCount ? (bounds.get(index, type) ?? undefined) : undefined;
  };
  const at = counts.offsets[row] + index;
  const nullCount = isValid(counts, row) && at < counts.offsets[row + 1] ? scalarAt(counts.children[0], at) : null;
  return {
    min: boundOf(mins),
    max: boundOf(maxes),
    rowCount,
    nullCount: typeof nullCount === "bigint" && nullCount >= 0n ? Number(nullCount) : undefined,
  };
}

/** What a file's key statistics say of a column of the read schema. */
export function keyStats(branch: BranchSpec, file: DataFile, column: PaimonField): ColumnStats | undefined {
  const keys = keyFields(schemaOf(branch, file));
  const index = keys.findIndex(({ id }) => id === column.id);
  return index < 0 ? undefined : trusted(file, file.keyStats, index, keys[index].type, column.type);
}

/** What a file's value statistics say of a column of the read schema. Their names and types are the file's own. */
export function valueStats(branch: BranchSpec, file: DataFile, column: PaimonField): ColumnStats | undefined {
  if (hasPartsOfColumn(branch, file)) return undefined;
  const written = writtenFields(schemaOf(branch, file), file);
  const stored = written.find(({ id }) => id === column.id);
  if (stored === undefined) return { nullCount: file.rowCount, rowCount: file.rowCount };
  // A file may lack its BLOB columns without saying so, which shifts the slots of the others.
  if (file.statsColumns === undefined && slotCount(file.valueStats) !== written.length) return undefined;
  const index = file.statsColumns?.indexOf(stored.name) ?? written.indexOf(stored);
  return trusted(file, file.valueStats, index, stored.type, column.type);
}

/** The same for column slices of the same rows, where the newest file that has the column speaks for it. */
export function groupStats(
  branch: BranchSpec,
  group: readonly DataFile[],
  column: PaimonField,
): ColumnStats | undefined {
  if (group.some((file) => hasPartsOfColumn(branch, file))) return undefined;
  const writers = group
    .filter((file) => writtenFields(schemaOf(branch, file), file).some(({ id }) => id === column.id))
    .sort((a, b) => Number(BigInt(b.maxSequence) - BigInt(a.maxSequence)));
  if (writers.length === 0) return valueStats(branch, group[0], column);
  const [newest, next] = writers;
  const sameRows = group.every(
    (file) => isSideFile(file) || (file.firstRowId === newest.firstRowId && file.rowCount === newest.rowCount),
  );
  if (!sameRows || writers.some(isSideFile) || newest.maxSequence === next?.maxSequence) return undefined;
  return valueStats(branch, newest, column);
}

/** Whether it was written field by field, as `address.city`, so that the columns it lacks by name are not null. */
function hasPartsOfColumn(branch: BranchSpec, file: DataFile): boolean {
  const isWhole = (name: string): boolean => schemaOf(branch, file).fields.some((field) => field.name === name);
  return file.writeColumns?.some((name) => name.includes(".") && !isWhole(name)) ?? false;
}

function slotCount(stats: Cell | undefined): number | undefined {
  const bytes = stats && scalarAt(stats.column.children[0], stats.row);
  return bytes instanceof Uint8Array ? BinaryRow.deserialize(bytes).fieldCount : undefined;
}

function writtenFields({ fields }: TableSchema, file: DataFile): readonly PaimonField[] {
  return file.writeColumns?.flatMap((name) => fields.filter((field) => field.name === name)) ?? fields;
}

function trusted(
  file: DataFile,
  stats: Cell | undefined,
  index: number,
  stored: PaimonType,
  read: PaimonType,
): ColumnStats | undefined {
  const widened = INTEGERS.includes(stored.root) && INTEGERS.indexOf(stored.root) <= INTEGERS.indexOf(read.root);
  const slot = widened || isSameAtomicType(stored, read) ? slotStats(stats, index, stored, file.rowCount) : undefined;
  const unordered = !ORDERED.includes(stored.root) && file.name.endsWith(".orc");
  return slot !== undefined && (unordered || isMisread(file, stored, slot))
    ? { nullCount: slot.nullCount, rowCount: slot.rowCount }
    : slot;
}

/**
 * When Java adopts a Parquet file from Hive, it takes the file's bounds to be of the table's types. It then spells the
 * bounds of strings that are stored as plain bytes in hexadecimal, and may mistake a scale or a unit of time.
 */
function isMisread({ name }: DataFile, { root }: PaimonType, { min, max }: ColumnStats): boolean {
  if (root === "DECIMAL" || root.startsWith("TIME")) return !NAMED_BY_PAIMON.test(name);
  const isHex = (bound: Scalar | undefined): boolean =>
    bound instanceof Uint8Array && bound[1] === 0x78 && /^0x[\dA-F]*.?$/.test(bufferOf(bound).toString("latin1"));
  return isHex(min) && (max === undefined || isHex(max));
}
