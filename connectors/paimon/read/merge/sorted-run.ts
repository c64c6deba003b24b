import { type Column, firstRows } from "../../../../shared/columns/column.ts";
import { keyComparator } from "../../../../shared/columns/compute/compare.ts";
import { isAscendingIntegers } from "../../../../shared/columns/kernels/sorted-runs.ts";
import { ALWAYS, type Predicate } from "../../../../shared/predicate/predicate.ts";
import { combine } from "../../../../shared/predicate/rewrite.ts";
import { corruptData } from "../../../../shared/runtime/errors.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import { compareKeys, type Key, type KeyBounds, keyBoundsOf } from "../../model/keys.ts";
import { keyFields } from "../../model/schema.ts";
import type { UnitFile } from "../../model/unit.ts";
import { DataFileReader, type FileRequest } from "../files/data-file.ts";
import { indexedRows } from "../files/indexed-rows.ts";
import type { PickedRows } from "../rows.ts";
import { indexOfField, type UnitScan } from "../scan.ts";
import { boundPredicate, type KeyRange, keyAt } from "./key-range.ts";

/** Rows whose keys ascend and are unique, within the batch and from one batch to the next. */
export interface SortedRows extends PickedRows {
  /** The level of their file; in a diff, their side. */
  readonly level: number;
}

/** The rows of a run's files that are in `range` and not deleted. Their order is checked, as all else rests on it. */
export async function* readSortedRun(
  scan: UnitScan,
  files: readonly UnitFile[],
  range: KeyRange,
  request: Pick<FileRequest, "fields" | "predicate" | "sequenceFromManifest">,
): AsyncGenerator<SortedRows, void> {
  const keyColumns = keyFields(scan.branch.schema);
  const keyIndexes = keyColumns.map((field) => indexOfField(request.fields, field));
  // The end of the range alone drops too few rows to be worth testing each.
  const dropsRows = (request.predicate ?? ALWAYS).kind !== "constant";
  for (const file of files) {
    const bounds = keyBoundsOf(scan.branch, file);
    if (!range.overlaps(bounds)) continue;
    const candidates = await indexedRows(scan, file, request.predicate ?? ALWAYS);
    if (candidates?.length === 0) continue;
    const endsEarly = range.isAfter(bounds.max);
    const upTo: Predicate = endsEarly ? boundPredicate(keyColumns, range.to as Key, "<") : ALWAYS;
    const predicate = combine("and", [request.predicate ?? ALWAYS, upTo]);
    const { level } = file;
    const data = await DataFileReader.open(scan, file);
    try {
      const from = { row: range.isBefore(bounds.min) ? await findFirstRow(scan, data, range) : 0 };
      let last: Key | undefined;
      for await (const { batch, picked } of data.read({ ...request, predicate, dropsRows, candidates, from })) {
        if (batch.rowCount === 0) continue;
        const keys = keyIndexes.map((index) => batch.columns[index]);
        last = checkOrder(file, bounds, keys, last);
        if (!endsEarly || !range.isAfter(last)) yield { batch, picked, level };
        else {
          const end = firstFailing(0, batch.rowCount, (row) => !range.isAfter(keyAt(keys, row)));
          const columns = batch.columns.map((column) => firstRows(column, end));
          yield { batch: { rowCount: end, columns }, picked: picked?.filter((row) => row < end), level };
          break;
        }
      }
    } finally {
      data.close();
    }
  }
}

/** Seeks by reading keys alone, from the first part of the file whose statistics reach the range. */
async function findFirstRow(scan: UnitScan, data: DataFileReader, range: KeyRange): Promise<number> {
  const fields = keyFields(scan.branch.schema);
  const predicate = boundPredicate(fields, range.from as Key, ">");
  for await (const { batch, firstRow } of data.read({ fields, predicate })) {
    const isBefore = (row: number): boolean => range.isBefore(keyAt(batch.columns, row));
    if (!isBefore(batch.rowCount - 1)) return firstRow + firstFailing(0, batch.rowCount, isBefore);
  }
  return data.file.rowCount;
}

/** For each batch of a file in turn. Gives its last key, which is `previous` for the next. */
function checkOrder({ uri }: UnitFile, bounds: KeyBounds, keys: readonly Column[], previous: Key | undefined): Key {
  const { length } = keys[0];
  const first = keyAt(keys, 0);
  const follows = previous === undefined || compareKeys(previous, first) < 0;
  if (!follows || !ascends(keys)) throw corruptData(`${uri} has keys that are out of order or repeated.`);
  const last = detached(keyAt(keys, length - 1));
  if (compareKeys(first, bounds.min) < 0 || compareKeys(last, bounds.max) > 0) {
    throw corruptData(`${uri} has keys outside the range that its manifest says.`);
  }
  return last;
}

function ascends(keys: readonly Column[]): boolean {
  // Most tables are keyed by an id, and then no other column needs to be looked at.
  if (isAscendingIntegers(keys[0])) return true;
  const compare = keyComparator(keys, keys);
  for (let row = 1; row < keys[0].length; row++) if (compare(row - 1, row) >= 0) return false;
  return true;
}

/** A copy that outlives the batch. */
function detached(key: Key): Key {
  return key.map((part) => {
    if (part instanceof Uint8Array) return Uint8Array.from(part);
    return Array.isArray(part) ? detached(part) : part;
  });
}
