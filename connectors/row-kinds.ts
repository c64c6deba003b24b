import { bufferOf, type Column, isValid } from "../shared/columns/column.ts";
import { schemaMismatch } from "../shared/runtime/errors.ts";

export const ROW_KIND_NAMES = ["+I", "-U", "+U", "-D"];
const [INSERT, UPDATE_BEFORE, UPDATE_AFTER, DELETE] = ROW_KIND_NAMES.map((name) => Buffer.from(name).readUInt16BE());

/** A `rowkind` column as places in `ROW_KIND_NAMES`, which Paimon stores too. The odd ones are retractions. */
export function kindsOf(column: Column): Uint8Array {
  const { offsets, values, length } = column;
  const kinds = new Uint8Array(length);
  for (let row = 0; row < length; row++) {
    const at = offsets[row];
    const name = isValid(column, row) && offsets[row + 1] - at === 2 ? (values[at] << 8) | values[at + 1] : 0;
    if (name === INSERT) continue;
    kinds[row] = name === UPDATE_BEFORE ? 1 : name === UPDATE_AFTER ? 2 : name === DELETE ? 3 : refuse(column, row);
  }
  return kinds;
}

function refuse(column: Column, row: number): never {
  const text = bufferOf(column.values).toString("utf8", column.offsets[row], column.offsets[row + 1]);
  const shown = JSON.stringify(isValid(column, row) ? text.slice(0, 20) : null);
  throw schemaMismatch(`A rowkind is ${shown}, not +I, -U, +U or -D.`);
}
