import { MAGIC_BYTES, refusalOf, wrappingOfContent } from "../../formats/codecs/wrappings.ts";
import type { Format, FormatFile, OpenOptions } from "../../formats/format.ts";
import { type FormatName, loadFormat } from "../../formats/registry.ts";
import { NO_BYTES } from "../../shared/columns/column.ts";
import { mapAhead } from "../../shared/runtime/concurrency.ts";
import { hasCode, notSupported, TrawlError } from "../../shared/runtime/errors.ts";
import { inMemory } from "../../shared/storage/in-memory.ts";
import { type Access, openStorageWithWeb } from "../../shared/storage/open-storage.ts";
import type { FileInfo, InputFile, Storage } from "../../shared/storage/storage.ts";
import { isRemote } from "../../shared/storage/uri.ts";
import type { FilesSpec } from "./spec.ts";

/** Up to this size one request for a whole object is cheaper than one for its footer and more for its columns. */
export const SMALL_OBJECT_BYTES = 1024 * 1024;
const SMALL_OBJECTS_AHEAD = 32;
const LARGE_OBJECTS_AHEAD = 8;

export interface Decoder {
  readonly storage: Storage;
  readonly format: Format;
  readonly how: OpenOptions;
}

/** For files whose schema is settled. `access` has the implied options too. */
export async function decoderFor(spec: FilesSpec, access: Access): Promise<Decoder> {
  const { format, fileFields, otherSpellings = [], together } = spec;
  const how = { options: access.options, planned: [...fileFields, ...otherSpellings], together };
  return { storage: openStorageWithWeb(access), format: await loadFormat(format as FormatName), how };
}

/**
 * Yields each file opened, in order; it is closed at the next pull. Objects are fetched some way ahead. A file that
 * cannot be opened goes to `onFailure`, in its turn, and is passed over unless that throws.
 */
export async function* openEach<File extends FileInfo>(
  files: readonly File[],
  { storage, format, how }: Decoder,
  onFailure?: (file: File, error: unknown) => void,
): AsyncGenerator<[File, FormatFile]> {
  const inputs = new Set<InputFile>();
  const opening = mapAhead(files, filesAhead(files), async (file) => {
    const input = storage.open(file);
    inputs.add(input);
    const isSmallObject = input.remote && input.size <= SMALL_OBJECT_BYTES;
    try {
      const source = isSmallObject ? inMemory(input.uri, await input.read(0, input.size)) : input;
      return { file, input, opened: await format.open(source, how) };
    } catch (thrown) {
      const error = format.optionNames.includes("compression") ? thrown : await explainWrapped(thrown, input);
      if (onFailure === undefined) throw error;
      return { file, input, error };
    }
  });
  try {
    // Not `for await`, which on leaving would wait for the fetches under way before they can be ended below.
    for (let next = await opening.next(); !next.done; next = await opening.next()) {
      const { file, input, opened, error } = next.value;
      if (opened === undefined) onFailure?.(file, error);
      else {
        checkDistinctNames(file, opened);
        yield [file, opened];
      }
      input.close();
      inputs.delete(input);
    }
  } finally {
    for (const input of inputs) input.close();
    await opening.return(undefined);
  }
}

/** A format takes a file that was compressed or encrypted as a whole for a damaged one. */
async function explainWrapped(error: unknown, input: InputFile): Promise<unknown> {
  if (!hasCode(error, "CORRUPT_DATA")) return error;
  const found = wrappingOfContent(await input.read(0, Math.min(input.size, MAGIC_BYTES)).catch(() => NO_BYTES));
  return found === undefined ? error : notSupported(`${input.uri} ${refusalOf(found)}`);
}

/** Throws the error again, with the way out if a listed file is gone. */
export function explainMissing(error: unknown): never {
  if (!hasCode(error, "FILE_MISSING") || !error.message.includes("does not exist")) throw error;
  const advice = "If it was removed after it was listed, as by the commit of an overwrite, run the scan again.";
  throw new TrawlError("FILE_MISSING", `${error.message} ${advice}`);
}

function filesAhead(files: readonly FileInfo[]): number {
  if (!files.some((file) => isRemote(file.uri))) return 1;
  return files.every((file) => file.size <= SMALL_OBJECT_BYTES) ? SMALL_OBJECTS_AHEAD : LARGE_OBJECTS_AHEAD;
}

function checkDistinctNames({ uri }: FileInfo, { fields }: FormatFile): void {
  const names = new Set<string>();
  for (const { name } of fields) {
    if (names.has(name)) {
      throw new TrawlError(
        "UNSUPPORTED",
        `${uri} has two columns named "${name}". Columns are read by name: rename one.`,
      );
    }
    names.add(name);
  }
}
