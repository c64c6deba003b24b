import { type Column, isValid, viewAs } from "../../../../shared/columns/column.ts";
import { type RowComparator, rowComparator } from "../../../../shared/columns/compute/compare.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { storedChoice } from "../../model/stored-options.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import { isLookupTable, sequenceFields } from "../engines/rules.ts";
import { indexOfField } from "../scan.ts";
import { sortRows } from "./key-sorter.ts";
import type { Window } from "./windows.ts";

/** What a row is marked with when it is to be left out of its key's merge. */
const SUPERSEDED = -1;

/** Whether anything but the order of writing decides how the versions of a key are merged. */
export function ordersByMore(branch: BranchSpec): boolean {
  return sequenceFields(branch).length > 0 || isLookupTable(branch);
}

/**
 * Puts the versions of each key of a window in the order in which they are merged: oldest first. It rearranges the
 * window's `order` in place. Versions that take no part become negative.
 */
export function versionArranger(branch: BranchSpec, fields: readonly PaimonField[]): (window: Window) => void {
  const userColumns = sequenceFields(branch).map((field) => indexOfField(fields, field));
  const isDescending = storedChoice(branch.options, "sequence.field.sort-order", "ascending") === "descending";
  const isLookup = isLookupTable(branch);
  const sequence = indexOfField(fields, SEQUENCE_NUMBER);
  const kind = indexOfField(fields, VALUE_KIND);

  /** By `sequence.field`, then by sequence number, and then a retraction comes first. */
  function comparator(columns: readonly Column[]): RowComparator {
    const words = viewAs(Int32Array, columns[sequence].values);
    const kinds = columns[kind].values;
    const byWriting: RowComparator = (a, b) => {
      if (words[a * 2 + 1] !== words[b * 2 + 1]) return words[a * 2 + 1] < words[b * 2 + 1] ? -1 : 1;
      if (words[a * 2] !== words[b * 2]) return words[a * 2] >>> 0 < words[b * 2] >>> 0 ? -1 : 1;
      return (kinds[b] & 1) - (kinds[a] & 1);
    };
    return userColumns.reduceRight((later: RowComparator, index): RowComparator => {
      const column = columns[index];
      const compare = rowComparator(column, column);
      if (!isDescending) return (a, b) => compare(a, b) || later(a, b);
      // Null is oldest in either direction.
      return (a, b) => (isValid(column, a) && isValid(column, b) ? compare(b, a) : compare(a, b)) || later(a, b);
    }, byWriting);
  }

  return ({ batch, order, starts, levels }) => {
    if (starts.length > order.length) return;
    const compare = comparator(batch.columns);
    for (let key = 1; key < starts.length; key++) {
      const start = starts[key - 1];
      const end = starts[key];
      sortRows(order, start, end, compare);
      if (isLookup && end - start > 1) markSuperseded(order, start, end, levels);
    }
  };
}

/** In a lookup table a version above level 0 already includes those at the levels above its own. */
function markSuperseded(order: Int32Array, start: number, end: number, levels: Int32Array): void {
  let lowest = -1;
  for (let i = start; i < end; i++) {
    const level = levels[order[i]];
    if (level <= 0) continue;
    if (lowest >= 0 && level >= levels[order[lowest]]) order[i] = SUPERSEDED;
    else {
      if (lowest >= 0) order[lowest] = SUPERSEDED;
      lowest = i;
    }
  }
}
