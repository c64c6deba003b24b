import type { RowSpan } from "../../../../formats/row-spans.ts";
import type { Predicate } from "../../../../shared/predicate/predicate.ts";
import { rowsByIndex } from "../../file-index/file-index.ts";
import type { UnitFile } from "../../model/unit.ts";
import type { UnitScan } from "../scan.ts";

/** The rows of a data file that might match, where its index file tells. With none, the file need not be opened. */
export async function indexedRows(
  scan: UnitScan,
  file: UnitFile,
  predicate: Predicate,
): Promise<RowSpan[] | undefined> {
  const { indexUri } = file;
  if (indexUri === undefined || predicate.kind === "constant") return undefined;
  return scan.inFiles.time(async () => {
    // The data file has all rows, so a table that was copied without its index files is still whole.
    const info = await scan.storage.stat(indexUri);
    if (info === undefined) return undefined;
    const index = scan.storage.open({ uri: indexUri, size: info.size });
    return rowsByIndex(scan.branch, file, index, predicate).finally(() => index.close());
  });
}
