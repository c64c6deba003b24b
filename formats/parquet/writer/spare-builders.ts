// Builders pass from one column chunk to the next. New ones for each row group would cost a page fault for every 4 KB, and
// a full garbage collection for every few groups.
import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import type { DataType } from "../../../shared/columns/types.ts";

const MAX_SPARE_BYTES = 16 * 1024 * 1024;
/** About what an empty builder takes. */
const BUILDER_BYTES = 1024;

/** By their type. */
const spares = new Map<string, ColumnBuilder[]>();
let spareBytes = 0;

/** An empty builder of a flat type. */
export function borrowBuilder(type: DataType): ColumnBuilder {
  const spare = spares.get(JSON.stringify(type))?.pop();
  if (spare === undefined) return new ColumnBuilder(type);
  spareBytes -= bytesOf(spare);
  return spare;
}

/** Nothing may use the builder afterwards. One that is never given back is only garbage. */
export function giveBackBuilder(builder: ColumnBuilder): void {
  builder.reset();
  spareBytes += bytesOf(builder);
  if (spareBytes > MAX_SPARE_BYTES) {
    // All go, or those of an earlier job's types would fill the room for good.
    spares.clear();
    spareBytes = 0;
    return;
  }
  const key = JSON.stringify(builder.type);
  if (spares.get(key)?.push(builder) === undefined) spares.set(key, [builder]);
}

function bytesOf({ values, offsets }: ColumnBuilder): number {
  return BUILDER_BYTES + values.length + offsets.byteLength;
}
