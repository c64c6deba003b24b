import { type Access, openStorageWithWeb } from "../../shared/storage/open-storage.ts";
import { resolveFileLocation } from "../../shared/storage/uri.ts";
import type { Entry, Source } from "../source.ts";
import { listEntries } from "./listing.ts";
import { openFiles } from "./open.ts";
import { checkAnyFormatTakes } from "./options.ts";
import { planRest } from "./plan/plan.ts";
import { readUnit } from "./read.ts";
import type { FilesSpec, FilesUnit } from "./spec.ts";

export const files: Source<FilesSpec, FilesUnit> = { open: openFiles, planRest, read: readUnit, list };

async function list(source: string, access: Access): Promise<Entry[]> {
  await checkAnyFormatTakes(access.options);
  const { uri, options } = resolveFileLocation(source, access.options);
  return listEntries(uri, openStorageWithWeb({ ...access, options }));
}
