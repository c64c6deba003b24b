import { cached } from "../../../shared/runtime/cached.ts";
import { forAll } from "../../../shared/runtime/for-all.ts";
import { fileUri, Locations } from "../metadata/locations.ts";
import { dataManifests, LiveFiles, type ManifestLists } from "./live-files.ts";
import { keyText, partitionText, statisticsTexts } from "./spelling.ts";
import type { SystemRow, SystemTable } from "./system-table.ts";

const FILE_SOURCES = ["APPEND", "COMPACT"];

/** One manifest of a snapshot, by its place in the two lists. */
type Part = ManifestLists & { readonly index: number };

export const files: SystemTable<Part> = {
  columns: {
    partition: "STRING",
    bucket: "INT NOT NULL",
    file_path: "STRING NOT NULL",
    file_format: "STRING NOT NULL",
    schema_id: "BIGINT NOT NULL",
    level: "INT NOT NULL",
    record_count: "BIGINT NOT NULL",
    file_size_in_bytes: "BIGINT NOT NULL",
    min_key: "STRING",
    max_key: "STRING",
    null_value_counts: "STRING NOT NULL",
    min_value_stats: "STRING NOT NULL",
    max_value_stats: "STRING NOT NULL",
    min_sequence_number: "BIGINT",
    max_sequence_number: "BIGINT",
    creation_time: "TIMESTAMP(3)",
    deleteRowCount: "BIGINT",
    file_source: "STRING",
    first_row_id: "BIGINT",
    write_cols: "ARRAY<STRING>",
  },
  isOfSnapshot: true,

  async parts({ home }, snapshot) {
    if (snapshot === undefined) return [];
    const { base, delta } = snapshot;
    const manifests = await dataManifests(home, snapshot);
    return manifests.flatMap(({ addedFiles }, index) => (addedFiles > 0 ? [{ base, delta, index }] : []));
  },

  reader(scan) {
    const { branch, spec, timeZone } = scan;
    const { home } = branch;
    const locations = new Locations(home.root, spec.schema, spec.options, timeZone);
    const partitionTexts = new Map<string, string>();
    let opening: Promise<LiveFiles> | undefined;
    return async (part) => {
      opening ??= LiveFiles.of(home, part);
      const state = await opening;
      const live = await state.addedBy(state.manifests[part.index], true);
      const ids = new Set(live.map(({ file }) => file.schemaId));
      const schemas = new Map(await forAll(ids, async (id) => [id, await branch.schema(id)] as const));
      return (function* (): Generator<SystemRow> {
        for (const { partition, bucket, file, createdAt, source } of live) {
          const written = schemas.get(file.schemaId) ?? spec.schema;
          const [nulls, mins, maxes] = statisticsTexts(scan, written, file);
          yield {
            partition: cached(partitionTexts, partition, () => partitionText(scan, Buffer.from(partition, "base64"))),
            bucket,
            file_path: fileUri(locations.bucketFolder(locations.partition(partition), bucket), file),
            file_format: /([^.]*)(?:\.(?:gz|bz2|deflate|snappy|lz4|zst))?$/.exec(file.name)?.[1],
            schema_id: file.schemaId,
            level: file.level,
            record_count: file.rowCount,
            file_size_in_bytes: file.size,
            min_key: keyText(scan, written, file.minKey),
            max_key: keyText(scan, written, file.maxKey),
            null_value_counts: nulls,
            min_value_stats: mins,
            max_value_stats: maxes,
            min_sequence_number: BigInt(file.minSequence),
            max_sequence_number: BigInt(file.maxSequence),
            creation_time: createdAt,
            deleteRowCount: file.retractionCount,
            file_source: source === undefined ? undefined : FILE_SOURCES[source],
            first_row_id: file.firstRowId === undefined ? undefined : BigInt(file.firstRowId),
            write_cols: file.writeColumns,
          };
        }
      })();
    };
  },
};
