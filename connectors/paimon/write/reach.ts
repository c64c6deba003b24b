// How the coordinator reaches a table that it writes: by its folder, or through a REST catalog.
import { notSupported, TrawlError } from "../../../shared/runtime/errors.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import { MAIN_BRANCH } from "../metadata/branch.ts";
import { type Located, locate, parseAddress } from "../table/address.ts";
import { checkTargetOptions } from "./options.ts";
import { homeOf, type WritableHome, type WriteSpec } from "./spec.ts";

/** The table's path, or with a catalog its name. It checks the names of the options. */
export function nameOfTarget(target: string, access: Access): string {
  const address = parseAddress(target, access.options);
  if (address.branch !== MAIN_BRANCH || address.auditLog) {
    throw notSupported("Only the main branch of a Paimon table can be written.");
  }
  checkTargetOptions(access.options);
  return address.target;
}

/** The part of a spec that says where the table is. */
export function placeOf(
  name: string,
  { home, storageOptions, vending, committer }: Located,
): Pick<WriteSpec, "root" | "storageOptions" | "vending" | "catalog"> {
  return { root: home.root, storageOptions, vending, catalog: committer && { name, tableId: committer.tableId } };
}

/** Each call asks the catalog anew, since it tells the table's schema only then. */
export async function reachTable(spec: WriteSpec, access: Access): Promise<WritableHome> {
  if (spec.catalog === undefined) return homeOf(spec, access);
  const { home, committer, storageOptions, vending } = await locate(spec.catalog.name, access);
  if (committer === undefined || committer.tableId !== spec.catalog.tableId) {
    throw new TrawlError("OUTPUT_FAILED", `${spec.catalog.name} was dropped and created again during the load.`);
  }
  return { ...homeOf({ ...spec, storageOptions, vending }, access), authority: home.authority, committer };
}
