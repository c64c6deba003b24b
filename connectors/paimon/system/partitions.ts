import { cached } from "../../../shared/runtime/cached.ts";
import { mapAhead } from "../../../shared/runtime/concurrency.ts";
import { Locations } from "../metadata/locations.ts";
import { readDeletionVectors } from "../metadata/manifests.ts";
import type { SnapshotFiles } from "../model/paging.ts";
import { partitionFields } from "../model/schema.ts";
import { isEnabled } from "../model/stored-options.ts";
import { BLANK, javaText } from "../read/casts/java-text.ts";
import { LiveFiles } from "./live-files.ts";
import type { SystemTable } from "./system-table.ts";

const MANIFESTS_AT_ONCE = 4;

interface Totals {
  records: number;
  bytes: number;
  files: number;
  updatedAt: number;
  buckets: number;
  /** Undefined if some deletion vector does not say how many rows it has. */
  deleted: number | undefined;
}

export const partitions: SystemTable<SnapshotFiles> = {
  columns: {
    partition: "STRING",
    record_count: "BIGINT NOT NULL",
    file_size_in_bytes: "BIGINT NOT NULL",
    file_count: "BIGINT NOT NULL",
    last_update_time: "TIMESTAMP(3)",
    created_at: "TIMESTAMP(3)",
    created_by: "STRING",
    updated_by: "STRING",
    options: "STRING",
    total_buckets: "INT NOT NULL",
    done: "BOOLEAN NOT NULL",
    deleted_record_count: "BIGINT",
  },
  isOfSnapshot: true,

  async parts(_, snapshot) {
    if (snapshot === undefined) return [];
    const { id, base, delta, indexManifest } = snapshot;
    return [{ id, base, delta, indexManifest }];
  },

  reader:
    ({ branch: { home }, spec: { schema, options }, zone, timeZone }) =>
    async (snapshot) => {
      const locations = new Locations(home.root, schema, options, timeZone);
      const totals = new Map<string, Totals>();
      const live = await LiveFiles.of(home, snapshot);
      for await (const entries of mapAhead(live.manifests, MANIFESTS_AT_ONCE, (it) => live.addedBy(it, false))) {
        for (const { partition, file, totalBuckets, createdAt = 0 } of entries) {
          const sum = cached(totals, partition, () => ({
            records: 0,
            bytes: 0,
            files: 0,
            updatedAt: 0,
            buckets: 0,
            deleted: 0,
          }));
          sum.records += file.rowCount;
          sum.bytes += file.size;
          sum.files++;
          sum.updatedAt = Math.max(sum.updatedAt, createdAt);
          sum.buckets = totalBuckets;
        }
      }
      if (snapshot.indexManifest !== undefined && isEnabled(options, "deletion-vectors.enabled")) {
        for (const { partition, cardinality } of await readDeletionVectors(home, snapshot.indexManifest)) {
          const sum = totals.get(partition);
          if (sum?.deleted !== undefined)
            sum.deleted = cardinality === undefined ? undefined : sum.deleted + cardinality;
        }
      }
      const nameOf = (partition: string): string => {
        const { values } = locations.partition(partition);
        const parts = partitionFields(schema).map(({ name, type }, i) => {
          const text = values[i] === null ? "" : javaText(values[i], type, zone);
          return `${name}=${BLANK.test(text) ? (options["partition.default-name"] ?? "__DEFAULT_PARTITION__") : text}`;
        });
        return parts.join("/");
      };
      return [...totals].map(([partition, sum]) => ({
        partition: nameOf(partition),
        record_count: sum.records,
        file_size_in_bytes: sum.bytes,
        file_count: sum.files,
        last_update_time: sum.updatedAt,
        total_buckets: sum.buckets,
        done: false,
        deleted_record_count: sum.deleted,
      }));
    },
};
