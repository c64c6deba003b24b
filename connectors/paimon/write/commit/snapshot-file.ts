import { randomUUID } from "node:crypto";
import { parse } from "lossless-json";
import { bufferOf } from "../../../../shared/columns/column.ts";
import type { Facts } from "../../../../shared/jobs/plan.ts";
import type { BucketId } from "../../metadata/manifests.ts";
import { SNAPSHOT_VERSION, type Snapshot } from "../../metadata/snapshot.ts";
import { tracksRows } from "../options.ts";
import type { FileGroup, WritableHome, WriteSpec } from "../spec.ts";
import type { AvroRecord } from "./avro.ts";
import { addedEntries, type FileEntry } from "./entries.ts";
import { commitUserOf, propertiesOf } from "./history.ts";
import { withoutPartitions } from "./index-manifest.ts";
import type { ManifestWriter } from "./manifest-writer.ts";
import { firstToMerge, mergeManifests } from "./merge-manifests.ts";
import { ALONE_SINCE, aloneSince } from "./other-writers.ts";
import type { SchemaStep } from "./schema-step.ts";

/** The commit identifier of every batch writer. */
const BATCH_COMMIT = 2n ** 63n - 1n;

/** The table as one try at a commit finds it. */
export interface TableState {
  readonly spec: WriteSpec;
  readonly home: WritableHome;
  readonly latest: Snapshot | undefined;
  /** Those of `latest`. */
  readonly manifests: readonly AvroRecord[];
}

/** What a commit does to that state. */
export interface Delta {
  readonly kind: "APPEND" | "OVERWRITE" | "COMPACT";
  readonly groups: readonly FileGroup[];
  /** Entries for files that the table has: deletions, and additions at another level. */
  readonly others: readonly FileEntry[];
  /** The partitions that an overwrite replaces. */
  readonly isReplaced?: (partition: string) => boolean;
  /** Where that is not the table's `bucket`. */
  readonly totalBucketsOf?: (bucket: BucketId) => number | undefined;
  /** It changes nothing, and nobody will look for its snapshot. */
  readonly isNeedless?: boolean;
  readonly facts: Facts;
}

export interface Draft {
  readonly id: number;
  readonly json: object;
  readonly deltaList: string;
  readonly entries: readonly FileEntry[];
  readonly previousUuid: unknown;
}

/** Writes the manifests of the snapshot that would follow the latest. */
export async function draftSnapshot(
  { spec, home, latest: previous, manifests }: TableState,
  { kind, groups, others, isReplaced, totalBucketsOf, facts }: Delta,
  { fileSchemaId, latestId: schemaId }: SchemaStep,
  writer: ManifestWriter,
): Promise<Draft> {
  const id = (previous?.id ?? 0) + 1;
  const firstRowId = previous?.nextRowId ?? 0;
  let indexManifest = previous?.indexManifest;
  if (isReplaced !== undefined && indexManifest !== undefined) {
    indexManifest = spec.keepsOtherPartitions
      ? await withoutPartitions(home, indexManifest, isReplaced, writer)
      : undefined;
  }
  const added = addedEntries({ ...spec, schema: { ...spec.schema, id: fileSchemaId } }, groups, id, firstRowId);
  const entries = [
    ...others,
    ...added.map((entry) => ({ ...entry, totalBuckets: totalBucketsOf?.(entry) ?? entry.totalBuckets })),
  ];
  const delta = await writer.writeList(await writer.writeManifests(entries, schemaId));
  const kept = manifests.slice(0, firstToMerge(spec, manifests));
  const merged = await mergeManifests(home, manifests.slice(kept.length), writer, schemaId);
  const base = await writer.writeList([...kept, ...merged]);
  // As in Java, a row counts once for each file that holds a part of it.
  const deltaRecordCount = entries.reduce((sum, entry) => sum + signed(entry, entry.file._ROW_COUNT as number), 0);
  const { watermark, statistics, uuid } = await exactJson(home, previous);
  const json = {
    version: SNAPSHOT_VERSION,
    uuid: home.committer && randomUUID(),
    id,
    schemaId,
    baseManifestList: base.name,
    baseManifestListSize: base.size,
    deltaManifestList: delta.name,
    deltaManifestListSize: delta.size,
    indexManifest,
    commitUser: commitUserOf(spec.job),
    commitIdentifier: BATCH_COMMIT,
    commitKind: kind,
    // Time travel searches on the assumption that times never go back.
    timeMillis: Math.max(Date.now(), previous?.timeMillis ?? 0),
    totalRecordCount: (previous?.recordCount ?? 0) + deltaRecordCount,
    deltaRecordCount,
    watermark,
    statistics: previous?.schemaId === schemaId ? statistics : undefined,
    properties: {
      ...propertiesOf({ facts, requestHash: spec.requestHash }),
      ...(spec.v >= 3 && { [ALONE_SINCE]: String(aloneSince(previous)) }),
    },
    nextRowId: tracksRows(spec.schema) ? firstRowId + Number(facts.rows) : previous?.nextRowId,
  };
  return { id, json, deltaList: delta.name, entries, previousUuid: uuid };
}

export function signed({ deleted }: FileEntry, amount: number): number {
  return deleted ? -amount : amount;
}

/** A watermark may be any long, so it must not pass through a number. */
async function exactJson({ storage }: WritableHome, snapshot?: Snapshot): Promise<Record<string, unknown>> {
  if (snapshot === undefined) return {};
  return parse(bufferOf(await storage.readAll(snapshot.pin.uri)).toString()) as Record<string, unknown>;
}
