// Opens the folder of `--state`, and tells whether a coordinator can keep a follower's position in it.
import { randomBytes } from "node:crypto";
import { invalidRequest, messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { redactUris } from "../../shared/runtime/redact.ts";
import { openWritableStorage, STORAGE_OPTIONS } from "../../shared/storage/open-storage.ts";
import { joinUri, resolveLocation } from "../../shared/storage/uri.ts";
import { bindNames, type Reach } from "../planning/catalogs.ts";
import type { StateFolder } from "./positions.ts";

const OUT_OF_REACH = "The coordinator cannot use the state folder";
const PROBE = /^probe-[\da-f]{16}$/;

/** It is reached with the source's `s3.*` options, or with those of its own catalog. */
export function openStateFolder(state: string, sourceOptions: Options, reach: Reach, signal: AbortSignal): StateFolder {
  const lent = Object.entries(sourceOptions).filter(([name]) => STORAGE_OPTIONS.includes(name));
  const options = state.startsWith("catalog:") ? {} : Object.fromEntries(lent);
  const bound = bindNames({ names: [state], options }, reach, "write");
  const location = resolveLocation(bound.names[0], bound.options);
  return { uri: location.uri, storage: openWritableStorage({ options: location.options, allow: bound.allow, signal }) };
}

/** Keeps a file of a new name in the folder during `use`. Whoever finds that file sees the same folder. */
export async function withProbe<Result>(
  { storage, uri }: StateFolder,
  use: (probe: string) => Promise<Result>,
): Promise<Result> {
  const probe = `probe-${randomBytes(8).toString("hex")}`;
  await storage.put(joinUri(uri, probe), new Uint8Array(0));
  try {
    return await use(probe);
  } finally {
    await storage.remove(joinUri(uri, probe));
  }
}

/** A folder of the same path on another machine would look like that of a new follower, who would copy the table again. */
export async function checkReach(state: string, open: () => StateFolder, clientProbe?: string): Promise<void> {
  if (clientProbe !== undefined && !PROBE.test(clientProbe)) throw invalidRequest('"state_probe" is not such a name.');
  try {
    const folder = open();
    if (clientProbe !== undefined && (await folder.storage.stat(joinUri(folder.uri, clientProbe))) === undefined)
      throw invalidRequest("It is on the client's machine.");
    await withProbe(folder, () => folder.storage.list(folder.uri));
  } catch (error) {
    throw new TrawlError("NOT_ALLOWED", `${OUT_OF_REACH} ${redactUris(state)}: ${messageOf(error)}`);
  }
}

/** Only the words come with an error's code from a coordinator. */
export function isOutOfReach(error: unknown): boolean {
  return messageOf(error).startsWith(OUT_OF_REACH);
}
