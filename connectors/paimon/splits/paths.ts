import { TrawlError } from "../../../shared/runtime/errors.ts";
import type { AllowList } from "../../../shared/storage/allow-list.ts";
import { fromJavaPath } from "../metadata/locations.ts";
import type { PaimonUnit, UnitFile } from "../model/unit.ts";
import type { BranchView } from "../table/branch-view.ts";

/**
 * Moves a unit's paths from `splits.table-path` to the table's root, and refuses those that lie neither in the table
 * nor in the allow list. Without an allow list, the table's own `data-file.external-paths` count as part of it.
 */
export function confinePaths(
  unit: PaimonUnit,
  view: BranchView,
  allowList: AllowList | undefined,
  origin: string,
): PaimonUnit {
  const { home, requestOptions } = view.context;
  const planned = requestOptions["splits.table-path"];
  const theirRoot = planned === undefined ? undefined : asFolder(planned);
  const external = view.options["data-file.external-paths"]?.split(",").filter((path) => path.trim() !== "") ?? [];
  const folders = [home.root, ...(allowList === undefined ? external : [])].map(asFolder);
  const confine = (path: string): string => {
    const uri =
      theirRoot !== undefined && path.startsWith(theirRoot) ? folders[0] + path.slice(theirRoot.length) : path;
    const plain = /^(\/|s3:\/\/)/.test(uri) && !/(^|[/\\])\.\.([/\\]|$)|\0/.test(uri);
    if (plain && folders.some((folder) => uri.startsWith(folder))) return uri;
    if (plain && allowList !== undefined) {
      allowList.check(uri, requestOptions);
      return uri;
    }
    throw new TrawlError(
      "NOT_ALLOWED",
      `${origin} names ${JSON.stringify(path)}, which is outside the table ${home.root}. ` +
        "If its planner knows the table by another path, give that as -o splits.table-path.",
    );
  };
  const moved = (file: UnitFile): UnitFile => ({
    ...file,
    uri: confine(file.uri),
    indexUri: file.indexUri && confine(file.indexUri),
    deletionVector: file.deletionVector && { ...file.deletionVector, uri: confine(file.deletionVector.uri) },
  });
  return { ...unit, files: unit.files.map(moved), before: unit.before?.map(moved) };
}

function asFolder(path: string): string {
  return fromJavaPath(path.trim()).replace(/\/*$/, "/");
}
