// Settles what a scan of files reads: its paths, its format and its columns.

import type { Options } from "../../shared/runtime/options.ts";
import { type Access, openStorageWithWeb } from "../../shared/storage/open-storage.ts";
import { resolveLocations } from "../../shared/storage/uri.ts";
import { isWeb } from "../../shared/storage/web/url.ts";
import type { SourceRequest, Table } from "../source.ts";
import { LISTING_FIELDS } from "./listing.ts";
import { explainMissing } from "./open-file.ts";
import { checkAnyFormatTakes, checkFormatTakes, parseOptions } from "./options.ts";
import { withPartitions } from "./partitions.ts";
import { planFiles } from "./plan/plan.ts";
import { sampleSchema } from "./schema-sample.ts";
import type { FilesSpec, FilesUnit } from "./spec.ts";
import { CommittedFiles } from "./walk/committed-files.ts";

export async function openFiles({ sources }: SourceRequest, given: Access): Promise<Table<FilesSpec, FilesUnit>> {
  await checkAnyFormatTakes(given.options);
  const { format, ...settings } = parseOptions(given.options);
  const { uris: resolved, options } = resolveLocations(sources, { ...settings.implied, ...given.options });
  const uris = resolved.map((uri, i) => (sources[i].endsWith("/") && uri !== "/" && !isWeb(uri) ? `${uri}/` : uri));
  const implied: Options = Object.fromEntries(
    Object.entries(options).filter(([name, value]) => given.options[name] !== value),
  );
  const access = { ...given, options };
  const storage = openStorageWithWeb(access);
  const isListing = format === "listing";
  if (isListing) checkFormatTakes(options, format, []);
  const committed = new CommittedFiles({ ...settings, paths: { uris }, storage, access, isUnguarded: isListing });
  // A listing has no schema to find, but its sample tells of a wrong path and of the plan's size.
  const sample = await committed.sample(isListing ? 2 : settings.schemaFiles);
  if (isListing) {
    const spec: FilesSpec = { v: 1, format, implied, fileFields: [] };
    return {
      fields: LISTING_FIELDS,
      plan: (selection, hints) => planFiles({ spec, access, committed, sample }, selection, hints),
    };
  }
  const schema = await sampleSchema(sample, { ...settings, format, options, storage }).catch(explainMissing);
  const { fileFields, otherSpellings, together } = schema;
  const spec: FilesSpec = {
    v: 1,
    format: schema.format,
    implied,
    fileFields,
    ...(otherSpellings.length > 0 && { otherSpellings }),
    ...(together !== undefined && { together }),
  };
  return {
    fields: withPartitions(fileFields, schema.partitions.fields),
    plan: (selection, hints) =>
      planFiles({ spec, access, committed, sample, schema }, selection, hints).catch(explainMissing),
  };
}
