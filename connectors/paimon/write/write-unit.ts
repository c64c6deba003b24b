import { openParquetWriter } from "../../../formats/parquet/write.ts";
import type { Batch } from "../../../shared/columns/column.ts";
import { type Field, UTF8 } from "../../../shared/columns/types.ts";
import { notSupported } from "../../../shared/runtime/errors.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import { baseName } from "../../../shared/storage/uri.ts";
import type { OutputFile } from "../../../shared/storage/writable.ts";
import { type PartitionFile, writePartitioned } from "../../partitioned-files.ts";
import { kindsOf } from "../../row-kinds.ts";
import type { WriteTask } from "../../target.ts";
import { encodeRow } from "../model/binary-row-writer.ts";
import { partitionFields } from "../model/schema.ts";
import { toField } from "../model/types.ts";
import { AttemptFiles } from "./attempt-files.ts";
import { BlobColumnWriter, type BlobContext } from "./blobs/blob-column-writer.ts";
import { BlobOpener } from "./blobs/opener.ts";
import { conformer, isBlob } from "./columns.ts";
import { writeSettings } from "./options.ts";
import type { FileGroup, NullCounts, WritableHome, WriteReceipt, WriteSpec } from "./spec.ts";
import { StatsCollector } from "./statistics.ts";

export async function writeUnit(
  task: WriteTask<WriteSpec>,
  batches: AsyncIterable<Batch>,
  home: WritableHome,
): Promise<WriteReceipt> {
  const files = new AttemptFiles(task, home);
  try {
    const nulls = await appendRows(files, task.fields, batches, task.sourceAccess);
    return { v: 1, groups: files.groups, nulls };
  } catch (error) {
    await files.discard();
    throw error;
  }
}

/** Writes the files of a table without a key, and adds them to `files.groups`. */
export async function appendRows(
  files: AttemptFiles,
  sourceFields: readonly Field[],
  batches: AsyncIterable<Batch>,
  sourceAccess: Access,
): Promise<NullCounts> {
  const { spec, pulse } = files;
  const { schema, sources } = spec;
  const settings = writeSettings(schema, spec.options);
  const opener = new BlobOpener(sourceAccess, settings);
  const blobContext = { opener, fileBytes: settings.blobFileBytes, pulse };
  const conform = conformer(spec, sourceFields);
  async function* conformed(): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      if (spec.changes?.kind !== undefined && kindsOf(batch.columns[spec.changes.kind]).some((kind) => kind !== 0)) {
        const remedy = "Load changes into a new table with -t primary-key.";
        throw notSupported(`The source has an update or a delete, but ${spec.root} has no primary key. ${remedy}`);
      }
      yield conform(batch);
    }
  }
  const keys = partitionFields(schema);
  const keyTypes = keys.map(({ type }) => type);
  const holdsUris = (index: number): boolean =>
    isBlob(schema.fields[index]) && sourceFields[sources[index] ?? -1]?.type.kind === "utf8";
  await writePartitioned(conformed(), {
    fields: schema.fields.map((field, i) => ({ ...toField(field), ...(holdsUris(i) && { type: UTF8 }) })),
    keys: keys.map((key) => schema.fields.indexOf(key)),
    fileBytes: settings.fileBytes,
    nameOf: (values) => encodeRow(values, keyTypes).toString("base64"),
    open: (partition) => openGroup(files, partition, blobContext),
  });
  return opener.nulls;
}

async function openGroup(files: AttemptFiles, partition: string, blobContext: BlobContext): Promise<PartitionFile> {
  const { schema, options } = files.spec;
  const create = (extension: string): Promise<OutputFile> => files.create({ partition, bucket: 0 }, extension);
  const plainFields = schema.fields.filter((field) => !isBlob(field));
  const output = await create("parquet");
  const parquet = await openParquetWriter(plainFields.map(toField), output, { compression: "zstd", int96: true });
  const stats = new StatsCollector(plainFields, options);
  const blobWriters = schema.fields
    .filter(isBlob)
    .map((field) => new BlobColumnWriter(field, blobContext, () => create("blob")));
  return {
    get size() {
      return parquet.size;
    },
    write: async ({ rowCount, columns }) => {
      const plain = columns.filter((_, i) => !isBlob(schema.fields[i]));
      const blobs = columns.filter((_, i) => isBlob(schema.fields[i]));
      stats.add(plain);
      await parquet.write({ rowCount, columns: plain });
      for (const [i, writer] of blobWriters.entries()) await writer.write(blobs[i]);
      await blobContext.pulse();
    },
    finish: async () => {
      await parquet.finish();
      await output.finish();
      const blobs: FileGroup["blobs"][] = [];
      for (const writer of blobWriters) blobs.push(await writer.finish());
      const file = { name: baseName(output.uri), size: output.size, rowCount: parquet.rowCount };
      files.groups.push({ ...file, partition, stats: files.ifRoom(stats.finish()), blobs: blobs.flat() });
    },
  };
}
