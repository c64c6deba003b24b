import { scalarAt } from "../../../shared/columns/values/scalar.ts";
import { manifestUri } from "../metadata/manifests.ts";
import { readRecords } from "../metadata/records.ts";
import type { ManifestListRef } from "../metadata/snapshot.ts";
import { partitionText } from "./spelling.ts";
import type { SystemTable } from "./system-table.ts";

export const manifests: SystemTable<ManifestListRef> = {
  columns: {
    file_name: "STRING NOT NULL",
    file_size: "BIGINT NOT NULL",
    num_added_files: "BIGINT NOT NULL",
    num_deleted_files: "BIGINT NOT NULL",
    schema_id: "BIGINT NOT NULL",
    min_partition_stats: "STRING",
    max_partition_stats: "STRING",
    min_row_id: "BIGINT",
    max_row_id: "BIGINT",
  },
  isOfSnapshot: true,
  parts: async (_, snapshot) => [snapshot?.base, snapshot?.delta, snapshot?.changelog].filter((it) => it !== undefined),
  reader:
    (scan) =>
    ({ name, size }) => {
      const { home } = scan.branch;
      return readRecords(home.storage, { uri: manifestUri(home, name), size, newestVersion: 2 }, (record) => {
        const stats = record.keep("_PARTITION_STATS");
        const bound = (side: number): string | undefined => {
          const bytes = stats && scalarAt(stats.column.children[side], stats.row);
          return bytes instanceof Uint8Array ? partitionText(scan, bytes) : undefined;
        };
        return {
          file_name: record.text("_FILE_NAME"),
          file_size: record.integer("_FILE_SIZE"),
          num_added_files: record.integer("_NUM_ADDED_FILES"),
          num_deleted_files: record.integer("_NUM_DELETED_FILES"),
          schema_id: record.integer("_SCHEMA_ID"),
          min_partition_stats: bound(0),
          max_partition_stats: bound(1),
          min_row_id: record.get("_MIN_ROW_ID"),
          max_row_id: record.get("_MAX_ROW_ID"),
        };
      });
    },
};
