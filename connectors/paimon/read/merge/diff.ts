import { type Batch, type Column, makeColumn } from "../../../../shared/columns/column.ts";
import { INT8 } from "../../../../shared/columns/types.ts";
import { VALUE_KIND } from "../../model/system-fields.ts";
import type { ReadMode, UnitFile } from "../../model/unit.ts";
import type { PaimonCursor } from "../cursor.ts";
import { mergeFields } from "../engines/create-engine.ts";
import { comesFromFiles } from "../output.ts";
import { DELETE, dropRetractions, INSERT, type OutgoingRows, RowList, UPDATE_AFTER, UPDATE_BEFORE } from "../rows.ts";
import { indexOfField, keyPredicate, type UnitScan } from "../scan.ts";
import { KeyRange } from "./key-range.ts";
import { type SameValues, valueEquality } from "./same-values.ts";
import { keyedPiece, keyIndexesOf, type MergedRows, mergeFiles } from "./sections.ts";
import type { SortedRows } from "./sorted-run.ts";
import { type Window, windowsOf } from "./windows.ts";

const BEFORE = 0;
const AFTER = 1;

/** Compares two merged states key by key, in every column, whichever were selected. */
export async function* readDiff(scan: UnitScan, cursor: PaimonCursor): AsyncGenerator<OutgoingRows> {
  const { unit, branch } = scan;
  const tableFields = branch.schema.fields.filter((field) => comesFromFiles(branch.schema, field));
  const fields = mergeFields(branch, [...scan.fields, ...tableFields]);
  const range = new KeyRange(scan, cursor);
  // A test of values could hide one side of a change, and make an update look like an insert or a delete.
  const side = async function* (files: readonly UnitFile[], level: number): AsyncGenerator<SortedRows, void> {
    const merged = mergeFiles(scan, files, fields, range, keyPredicate(scan));
    for await (const rows of scan.keepsRetractions && unit.mode === "diff" ? merged : dropRetractions(merged, fields)) {
      yield { ...rows, level };
    }
  };
  const sides = [side(unit.before ?? [], BEFORE), side(unit.files, AFTER)];
  const equalityIn = valueEquality(scan, fields);
  const kindIndex = indexOfField(fields, VALUE_KIND);
  const changes = new RowList();
  for await (const window of windowsOf(sides, { fields, keyIndexes: keyIndexesOf(scan, fields) })) {
    const changed = changesIn(window, kindIndex, equalityIn(window.batch.columns), unit.mode, changes);
    yield keyedPiece(scan, fields, changed, 0);
  }
}

function changesIn(window: Window, kindIndex: number, isSame: SameValues, mode: ReadMode, list: RowList): MergedRows {
  const { batch, order, starts, levels } = window;
  const wholeStates = mode !== "diff";
  const kinds = Uint8Array.from(batch.columns[kindIndex].values);
  const picked = list.sized(order.length);
  let count = 0;
  const emit = (row: number, kind: number): void => {
    kinds[row] = kind;
    picked[count++] = row;
  };
  for (let key = 1; key < starts.length; key++) {
    const first = order[starts[key - 1]];
    const last = order[starts[key] - 1];
    if (levels[last] === BEFORE) {
      if ((kinds[first] & 1) === 0) emit(first, DELETE);
    } else if (first === last) emit(last, wholeStates ? INSERT : kinds[last]);
    else if (((kinds[first] ^ kinds[last]) & 1) === 1 || !isSame(first, last)) {
      if (mode === "pairs") emit(first, UPDATE_BEFORE);
      emit(last, wholeStates ? UPDATE_AFTER : kinds[last]);
    }
  }
  return {
    batch: withKinds(batch, kindIndex, kinds),
    picked: picked.subarray(0, count),
    lastRow: order[order.length - 1],
  };
}

/** An overwrite as a stream of changes: all that was there as `-D`, then all that replaced it. */
export async function* readOverwrite(scan: UnitScan, cursor: PaimonCursor): AsyncGenerator<OutgoingRows> {
  const fields = mergeFields(scan.branch, scan.fields);
  const kindIndex = indexOfField(fields, VALUE_KIND);
  for (const [part, files] of [scan.unit.before ?? [], scan.unit.files].entries()) {
    if (part < cursor.part || (part === BEFORE && !scan.keepsRetractions)) continue;
    const range = new KeyRange(scan, part === cursor.part ? cursor : { part });
    for await (const rows of dropRetractions(mergeFiles(scan, files, fields, range, scan.predicate), fields)) {
      const { batch } = rows;
      const changed = part === AFTER ? batch : withKinds(batch, kindIndex, new Uint8Array(batch.rowCount).fill(DELETE));
      yield keyedPiece(scan, fields, { ...rows, batch: changed }, part);
    }
  }
}

function withKinds({ rowCount, columns }: Batch, index: number, values: Uint8Array): Batch {
  const kinds: Column = makeColumn(INT8, rowCount, { values });
  return { rowCount, columns: columns.with(index, kinds) };
}
