// Turns the kind and the order of changes into Doris's delete sign and sequence value.

import { type Batch, type Column, isValid, makeColumn, viewAs } from "../../../shared/columns/column.ts";
import { losslessCaster } from "../../../shared/columns/compute/cast.ts";
import { INT8, INT64 } from "../../../shared/columns/types.ts";
import { scalarAt } from "../../../shared/columns/values/scalar.ts";
import { notSupported, schemaMismatch } from "../../../shared/runtime/errors.ts";
import { MAX_ORDER } from "../../changes.ts";
import { kindsOf, ROW_KIND_NAMES } from "../../row-kinds.ts";
import type { Model } from "../table.ts";

/** A column of the source, or one number for all rows. */
export type SequenceSource =
  { readonly source: number; value?: undefined } | { readonly value: string; source?: undefined };

/** 1 for a retraction. Only a Unique table takes anything but inserts. */
export function deleteSigns(column: Column, table: string, model: Model): Column {
  const kinds = kindsOf(column);
  const refused = model === "Unique" ? undefined : kinds.find((kind) => kind > 0);
  if (refused !== undefined) {
    const change = `${refused & 1 ? "a retraction" : "an update"} (${ROW_KIND_NAMES[refused]})`;
    const remedy = "Load changes into a Unique table.";
    throw notSupported(
      `The source has ${change}, but ${table} has the ${model} model, which takes only inserts. ${remedy}`,
    );
  }
  return makeColumn(INT8, column.length, { values: kinds.map((kind) => kind & 1) });
}

/** 2N for a retraction and 2N + 1 otherwise: where one transaction frees a key and takes it again, the new row stays. */
export function sequenceValues({ rowCount, columns }: Batch, order: SequenceSource, signs?: Column): Column {
  const values = new BigUint64Array(rowCount);
  if (order.source === undefined) values.fill(BigInt(order.value));
  else {
    const given = columns[order.source];
    values.set(viewAs(BigUint64Array, (losslessCaster(given.type, INT64)?.(given) ?? given).values));
  }
  const words = viewAs(Uint32Array, values);
  for (let row = 0; row < rowCount; row++) {
    const [low, high] = [words[2 * row], words[2 * row + 1]];
    if (order.source !== undefined && (high >>> 30 !== 0 || !isValid(columns[order.source], row))) {
      const value = scalarAt(columns[order.source], row);
      throw schemaMismatch(`The sequence column holds ${value}, not a number from 0 to ${MAX_ORDER}.`);
    }
    words[2 * row] = (low << 1) | (signs?.values[row] ? 0 : 1);
    words[2 * row + 1] = (high << 1) | (low >>> 31);
  }
  return makeColumn(INT64, rowCount, { values: viewAs(Uint8Array, values) });
}
