// Settles the format and the columns of a scan from a sample of its folders and files. It is given neither the filter
// nor the limit, so the same paths and options always have the same schema.

import type { FieldPath, FileSchema } from "../../formats/format.ts";
import { type FormatName, loadFormat } from "../../formats/registry.ts";
import { withFarTimestamp } from "../../formats/wide-timestamps.ts";
import type { Field } from "../../shared/columns/types.ts";
import { hasCode, TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { redactUris } from "../../shared/runtime/redact.ts";
import type { Storage } from "../../shared/storage/storage.ts";
import { detectFormat } from "./detect-format.ts";
import { evenSample } from "./even-sample.ts";
import { openEach } from "./open-file.ts";
import { checkFormatTakes, type FilesOptions } from "./options.ts";
import { PartitionColumns } from "./partition-columns.ts";
import type { UnreadableFile } from "./spec.ts";
import { namesOf, Spellings } from "./spellings.ts";
import { unify } from "./unify.ts";
import type { FoundFile } from "./walk/folders.ts";
import type { Found } from "./walk/sample.ts";

/** Files of one table tend to repeat each other's. */
const MAX_FORMAT_WARNINGS = 5;

export interface SampleRequest extends Omit<FilesOptions, "format"> {
  readonly format?: FormatName;
  readonly options: Options;
  readonly storage: Storage;
}

export interface SampledSchema {
  readonly format: FormatName;
  /** The files that were read for it. */
  readonly files: readonly FoundFile[];
  /** The sampled files that it leaves out. A plan that needs one of them must fail. */
  readonly unreadable: readonly UnreadableFile[];
  readonly fileFields: readonly Field[];
  /** Those of `fileFields` that some files have in another letter case, under those names. */
  readonly otherSpellings: readonly Field[];
  /** What the format's `checkTogether` found. */
  readonly together?: unknown;
  /** By the URI of each file that was read. */
  readonly rowCounts: ReadonlyMap<string, { etag?: string; rows?: number }>;
  readonly partitions: PartitionColumns;
  readonly warnings: readonly string[];
}

export async function sampleSchema(found: Found, request: SampleRequest): Promise<SampledSchema> {
  const { storage, options } = request;
  const candidates = withoutEmpty(found.files);
  const name = request.format ?? (await detectFormat(candidates, storage, options));
  const format = await loadFormat(name);
  checkFormatTakes(options, name, format.optionNames);
  const stored: FileSchema[] = [];
  const warnings: string[] = [];
  const farTimestamps: FieldPath[] = [];
  const sampled = evenSample(candidates, request.schemaFiles);
  const unreadable: UnreadableFile[] = [];
  // A filter may rule out the file's partition, as when a writer is busy with today's and the scan asks for yesterday's.
  const leaveOut = ({ uri, etag, partition }: FoundFile, error: unknown): void => {
    const isUnfinished = hasCode(error, "CORRUPT_DATA") || hasCode(error, "SOURCE_CHANGED");
    if (!isUnfinished || partition.length === 0) throw error;
    unreadable.push({ uri, etag, error: error.toData() });
  };
  const rowCounts = new Map<string, { etag?: string; rows?: number }>();
  const how = { options, inputBytes: sampled.reduce((sum, { size }) => sum + size, 0) };
  for await (const [{ uri, etag }, opened] of openEach(sampled, { storage, format, how }, leaveOut)) {
    stored.push({ uri, fields: opened.fields });
    rowCounts.set(uri, { etag, rows: opened.countRows?.() });
    farTimestamps.push(...(opened.farTimestamps ?? []));
    warnings.push(...(opened.warnings ?? []));
  }
  if (stored.length === 0) throw TrawlError.fromData(unreadable[0].error);
  const spellings = new Spellings(stored.map(({ fields }) => namesOf(fields)));
  const schemas = stored.map(({ uri, fields }) => ({
    uri,
    fields: fields.map((field) => ({ ...field, name: spellings.of(field.name) })),
  }));
  const together = format.checkTogether?.(schemas, options);
  const areInferred = name === "csv" || name === "jsonl";
  const isAsStored = candidates.length === 1 && found.skipped.length === 0 && !areInferred;
  const fileFields = isAsStored
    ? schemas[0].fields
    : farTimestamps.reduce(withFarTimestamp, unify(schemas, areInferred));
  const otherSpellings = [...new Set(stored.flatMap(({ fields }) => namesOf(fields)))]
    .filter((other) => spellings.of(other) !== other)
    .map((other) => ({ ...(fileFields.find((field) => field.name === spellings.of(other)) as Field), name: other }));
  const sample = { ...found, files: candidates };
  const partitions = new PartitionColumns(sample, request.partitionTypes, areInferred ? [] : fileFields);
  return {
    format: name,
    files: sampled.filter(({ uri }) => rowCounts.has(uri)),
    unreadable,
    fileFields,
    otherSpellings,
    together,
    rowCounts,
    partitions,
    warnings: warnings.slice(0, MAX_FORMAT_WARNINGS).map(redactUris),
  };
}

/** Where all are empty, the format says what an empty file means. */
function withoutEmpty(files: readonly FoundFile[]): readonly FoundFile[] {
  return files.some((file) => file.size > 0) ? files.filter((file) => file.size > 0) : files;
}
