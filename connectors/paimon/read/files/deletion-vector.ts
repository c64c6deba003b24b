import { crc32 } from "node:zlib";
import { dataViewOf } from "../../../../shared/columns/column.ts";
import { corruptData, limitExceeded, type TrawlError } from "../../../../shared/runtime/errors.ts";
import { firstFailing } from "../../../../shared/runtime/search.ts";
import type { Storage } from "../../../../shared/storage/storage.ts";
import type { DeletionVectorRef } from "../../model/unit.ts";
import { RowList } from "../rows.ts";
import { openWhole } from "./open-whole.ts";

const MAGIC_32 = 0x5e43f2d0;
const MAGIC_64 = 0xd1d33964;

/** The physical rows of one data file that are deleted. */
export class DeletionVector {
  private readonly survivors = new RowList();

  /** `deleted` is in ascending order. */
  constructor(private readonly deleted: Uint32Array) {}

  /** Which of `count` rows from `firstRow` on are left, counted from 0; undefined if all. Valid until the next call. */
  survivorsOf(firstRow: number, count: number): Int32Array | undefined {
    const { deleted } = this;
    const start = firstFailing(0, deleted.length, (i) => deleted[i] < firstRow);
    const end = firstFailing(0, deleted.length, (i) => deleted[i] < firstRow + count);
    if (start === end) return undefined;
    const survivors = this.survivors.sized(count - (end - start));
    let row = 0;
    let kept = 0;
    for (let next = start; next <= end; next++, row++) {
      const stop = next < end ? deleted[next] - firstRow : count;
      while (row < stop) survivors[kept++] = row++;
    }
    return survivors;
  }

  /** The same for rows that lie at rising `offsets` from `firstRow`. */
  survivorsAmong(firstRow: number, offsets: Int32Array): Int32Array | undefined {
    const { deleted } = this;
    const survivors = this.survivors.sized(offsets.length);
    let next = firstFailing(0, deleted.length, (i) => deleted[i] < firstRow);
    let kept = 0;
    for (let i = 0; i < offsets.length; i++) {
      const row = firstRow + offsets[i];
      while (next < deleted.length && deleted[next] < row) next++;
      if (next === deleted.length || deleted[next] !== row) survivors[kept++] = i;
    }
    return kept === offsets.length ? undefined : survivors.subarray(0, kept);
  }
}

/** An entry is a big-endian size, then that many bytes of magic and bitmap, then their big-endian CRC-32. */
export async function readDeletionVector(storage: Storage, ref: DeletionVectorRef): Promise<DeletionVector> {
  const damaged = (detail: string): TrawlError =>
    corruptData(`The deletion vector at byte ${ref.offset} of ${ref.uri} is damaged: ${detail}.`);
  const input = await openWhole(storage, ref.uri);
  // The metadata's length counts the size and checksum for the 64-bit kind only, and the magic says which this is.
  const length = Math.max(Math.min(ref.length + 8, input.size - ref.offset), 12);
  const entry = await input.read(ref.offset, length).finally(() => input.close());
  const view = dataViewOf(entry);
  const size = view.getUint32(0);
  const magic = view.getUint32(4);
  if (magic !== MAGIC_32 && magic !== MAGIC_64) throw damaged("its magic number is unknown");
  if (size + 8 > length || size !== ref.length - (magic === MAGIC_64 ? 8 : 0)) throw damaged("its size is wrong");
  if (crc32(entry.subarray(4, 4 + size)) !== view.getUint32(4 + size)) throw damaged("its checksum does not match");
  const bitmap = entry.subarray(8, 4 + size);
  const deleted = await positionsOf(magic === MAGIC_32 ? bitmap : lowestBucket(bitmap, ref)).catch(() => {
    throw damaged("its bitmap does not decode");
  });
  if (deleted.length !== (ref.cardinality ?? deleted.length)) {
    throw damaged(`it has ${deleted.length} rows where the index manifest says ${ref.cardinality}`);
  }
  return new DeletionVector(deleted);
}

/** The 64-bit kind is a count of buckets, each a high word and a 32-bit bitmap. */
function lowestBucket(bitmap: Uint8Array, ref: DeletionVectorRef): Uint8Array | undefined {
  const view = dataViewOf(bitmap);
  if (bitmap.length === 8 && view.getBigUint64(0, true) === 0n) return undefined;
  if (bitmap.length > 12 && view.getBigUint64(0, true) === 1n && view.getUint32(8, true) === 0) {
    return bitmap.subarray(12);
  }
  throw limitExceeded(`${ref.uri} deletes rows beyond the 2^32 that trawl reads of one data file.`);
}

async function positionsOf(portable: Uint8Array | undefined): Promise<Uint32Array> {
  if (portable === undefined) return new Uint32Array(0);
  const { RoaringBitmap32 } = await import("roaring-wasm");
  const bitmap = RoaringBitmap32.deserialize(portable, "portable");
  try {
    return bitmap.toUint32Array();
  } finally {
    bitmap.dispose();
  }
}
