import { randomBytes } from "node:crypto";
import { columnOf, type Scalar } from "../../../../shared/columns/values/scalar.ts";
import { manifestUri } from "../../metadata/manifests.ts";
import type { ManifestListRef } from "../../metadata/snapshot.ts";
import { partitionFields } from "../../model/schema.ts";
import { toDataType } from "../../model/types.ts";
import { locationsOf, namePrefix, type WritableHome, type WriteSpec } from "../spec.ts";
import { StatsCollector } from "../statistics.ts";
import { type AvroRecord, encodeRecords, MANIFEST, MANIFEST_LIST, type RecordType } from "./avro.ts";
import { type FileEntry, statsRecord } from "./entries.ts";

/** Near Java's 8 MB. */
export const ENTRIES_PER_MANIFEST = 10_000;

/** The files under `manifest/` of one try at a commit. */
export class ManifestWriter {
  private readonly tryId = randomBytes(8).toString("hex");
  private readonly names: string[] = [];

  constructor(
    private readonly spec: WriteSpec,
    private readonly home: WritableHome,
  ) {}

  /** Gives the records for a manifest list. */
  async writeManifests(entries: readonly FileEntry[], schemaId: number): Promise<AvroRecord[]> {
    const manifests: AvroRecord[] = [];
    for (let start = 0; start < entries.length; start += ENTRIES_PER_MANIFEST) {
      const part = entries.slice(start, start + ENTRIES_PER_MANIFEST);
      const { name, size } = await this.put("", await encodeRecords(MANIFEST, part.map(entryRecord)));
      manifests.push({ _FILE_NAME: name, _FILE_SIZE: size, _SCHEMA_ID: schemaId, ...this.summarize(part) });
    }
    return manifests;
  }

  async writeList(manifests: readonly AvroRecord[]): Promise<ManifestListRef> {
    return this.put("list-", await encodeRecords(MANIFEST_LIST, manifests));
  }

  async writeIndex(type: RecordType, entries: readonly AvroRecord[]): Promise<string> {
    return (await this.put("index-", await encodeRecords(type, entries))).name;
  }

  /** What it cannot remove is left to the load's clean-up. */
  async discard(): Promise<void> {
    await Promise.allSettled(this.names.map((name) => this.home.storage.remove(manifestUri(this.home, name))));
  }

  private async put(kind: string, bytes: Uint8Array): Promise<ManifestListRef> {
    const name = `${namePrefix("manifest", this.spec)}${this.tryId}-${kind}${this.names.length}`;
    this.names.push(name);
    await this.home.storage.put(manifestUri(this.home, name), bytes);
    return { name, size: bytes.length };
  }

  /** What lets a reader skip the manifest. */
  private summarize(entries: readonly FileEntry[]): AvroRecord {
    const deleted = entries.filter((entry) => entry.deleted).length;
    const buckets = entries.map(({ bucket }) => bucket);
    const levels = entries.map(({ file }) => file._LEVEL as number);
    const hasRowIds = entries.every(({ file }) => file._FIRST_ROW_ID !== null);
    const firstIds = entries.map(({ file }) => file._FIRST_ROW_ID as number);
    const lastIds = entries.map(({ file }, i) => firstIds[i] + (file._ROW_COUNT as number) - 1);
    return {
      _NUM_ADDED_FILES: entries.length - deleted,
      _NUM_DELETED_FILES: deleted,
      _PARTITION_STATS: this.partitionStats(entries),
      _MIN_BUCKET: Math.min(...buckets),
      _MAX_BUCKET: Math.max(...buckets),
      _MIN_LEVEL: Math.min(...levels),
      _MAX_LEVEL: Math.max(...levels),
      _MIN_ROW_ID: hasRowIds ? Math.min(...firstIds) : null,
      _MAX_ROW_ID: hasRowIds ? Math.max(...lastIds) : null,
    };
  }

  private partitionStats(entries: readonly FileEntry[]): AvroRecord {
    const locations = locationsOf(this.spec);
    const fields = partitionFields(this.spec.schema);
    const rows = entries.map(({ partition }) => locations.partition(partition).values);
    const collector = new StatsCollector(fields, { "metadata.stats-mode": "full" });
    const valuesAt = (i: number): Scalar[] => rows.map((row) => row[i]);
    collector.add(fields.map(({ type }, i) => columnOf(toDataType(type), valuesAt(i))));
    return statsRecord(collector.finish());
  }
}

function entryRecord({ deleted, partition, bucket, totalBuckets, file }: FileEntry): AvroRecord {
  const _PARTITION = Buffer.from(partition, "base64");
  return { _KIND: Number(deleted), _PARTITION, _BUCKET: bucket, _TOTAL_BUCKETS: totalBuckets, _FILE: file };
}
