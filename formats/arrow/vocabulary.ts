// The numbers of the fields and kinds in Arrow's Message.fbs and Schema.fbs.
import type { TimeUnit } from "../../shared/columns/types.ts";
import type { Table } from "./flatbuffer.ts";

export const MESSAGE = { version: 0, headerKind: 1, header: 2, bodyBytes: 3, metadata: 4 };
export const HEADER_KIND = { schema: 1, dictionary: 2, batch: 3 };
export const BATCH = { rowCount: 0, nodes: 1, buffers: 2, compression: 3, variadicCounts: 4 };
export const FIELD = { name: 0, nullable: 1, typeKind: 2, type: 3, dictionary: 4, children: 5, metadata: 6 };
export const KIND = {
  null: 1,
  int: 2,
  float: 3,
  binary: 4,
  utf8: 5,
  bool: 6,
  decimal: 7,
  date: 8,
  time: 9,
  timestamp: 10,
  interval: 11,
  list: 12,
  struct: 13,
  union: 14,
  fixedBinary: 15,
  fixedList: 16,
  map: 17,
  duration: 18,
  largeBinary: 19,
  largeUtf8: 20,
  largeList: 21,
  runs: 22,
  binaryView: 23,
  utf8View: 24,
  listView: 25,
  largeListView: 26,
};
export const UNITS: readonly TimeUnit[] = ["s", "ms", "us", "ns"];
const MAX_METADATA_ENTRIES = 100;

export function metadataOf(table: Table): Record<string, string> {
  const length = Math.min(table.count(FIELD.metadata), MAX_METADATA_ENTRIES);
  const pairs = Array.from({ length }, (_, index) => table.item(FIELD.metadata, index));
  return Object.fromEntries(pairs.map((pair) => [pair?.text(0), pair?.text(1) ?? ""]));
}
