// The engines that keep one version of a key whole.

import { notSupported, type TrawlError } from "../../../../shared/runtime/errors.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import { RowList } from "../rows.ts";
import { indexOfField } from "../scan.ts";
import type { MergeEngine } from "./engine.ts";
import { ignoresDeletes, isLookupTable } from "./rules.ts";

/** Gives the row to keep among `order[start]` up to, but without, `order[end]`, or -1 for none. */
type Choice = (order: Int32Array, start: number, end: number, kinds: Uint8Array) => number;

export function deduplicate(branch: BranchSpec, fields: readonly PaimonField[]): MergeEngine {
  const ignoresRetractions = ignoresDeletes(branch);
  if (!ignoresRetractions && !isLookupTable(branch)) return newestVersions();
  return choosingEngine(fields, (order, start, end, kinds) => {
    for (let at = end - 1; at >= start; at--) {
      const row = order[at];
      if (row >= 0 && !(ignoresRetractions && (kinds[row] & 1) === 1 && end - start > 1)) return row;
    }
    return -1;
  });
}

/** For the usual table, in which no version is passed over. */
function newestVersions(): MergeEngine {
  const list = new RowList();
  return ({ batch, order, starts }) => {
    const picked = list.sized(starts.length - 1);
    for (let key = 0; key < picked.length; key++) picked[key] = order[starts[key + 1] - 1];
    return { batch, picked };
  };
}

export function firstRow(branch: BranchSpec, fields: readonly PaimonField[]): MergeEngine {
  const ignoresRetractions = ignoresDeletes(branch);
  return choosingEngine(fields, (order, start, end, kinds) => {
    let first = -1;
    for (let at = end - 1; at >= start; at--) {
      if (end - start === 1 || (kinds[order[at]] & 1) === 0) first = order[at];
      else if (!ignoresRetractions) throw refusedRetraction("A first-row table", "ignore-delete");
    }
    return first;
  });
}

function choosingEngine(fields: readonly PaimonField[], choose: Choice): MergeEngine {
  const kindIndex = indexOfField(fields, VALUE_KIND);
  const list = new RowList();
  return ({ batch, order, starts }) => {
    const kinds = batch.columns[kindIndex].values;
    const picked = list.sized(starts.length - 1);
    let count = 0;
    for (let key = 1; key < starts.length; key++) {
      const row = choose(order, starts[key - 1], starts[key], kinds);
      if (row >= 0) picked[count++] = row;
    }
    return { batch, picked: picked.subarray(0, count) };
  };
}

export function refusedRetraction(subject: string, remedy: string): TrawlError {
  return notSupported(
    `${subject} cannot take the retraction (-U or -D) that a data file holds, in Paimon either. Set ${remedy} on the table.`,
  );
}
