import { scalarAt } from "../../../shared/columns/values/scalar.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { restrictTo } from "../../../shared/predicate/rewrite.ts";
import { inMemory } from "../../../shared/storage/in-memory.ts";
import { readsFileIndexes, rowsByIndex } from "../file-index/file-index.ts";
import type { DataFile } from "../metadata/data-file.ts";
import { keyFields } from "../model/schema.ts";
import type { BranchView } from "../table/branch-view.ts";

export const PRUNED_BY_INDEX = "files pruned by file index";

/** Asks the indexes that lie in manifests. Those in files of their own are left to the workers. */
export class FileIndexes {
  private readonly isEnabled: boolean;
  private readonly ofKeys: Predicate;
  private readonly withoutMatch = new WeakSet<DataFile>();
  private readonly withoutKey = new WeakSet<DataFile>();

  constructor(
    private readonly view: BranchView,
    private readonly predicate: Predicate,
  ) {
    const keys = keyFields(view.schema).map(({ name }) => name);
    this.isEnabled = readsFileIndexes(view);
    this.ofKeys = restrictTo(predicate, ({ path }) => keys.includes(path[0]));
  }

  /** Prepares the answers for these files, whose schemas must be loaded. */
  async consult(files: readonly DataFile[]): Promise<void> {
    for (const file of files) {
      if (file.embeddedIndex === undefined || !this.isUsable(file)) continue;
      const index = inMemory(file.name, scalarAt(file.embeddedIndex.column, file.embeddedIndex.row) as Uint8Array);
      const described = { uri: file.name, schemaId: file.schemaId, rowCount: file.rowCount };
      const rulesOut = async (predicate: Predicate): Promise<boolean> =>
        predicate.kind !== "constant" && (await rowsByIndex(this.view, described, index, predicate))?.length === 0;
      if (!(await rulesOut(this.predicate))) continue;
      this.withoutMatch.add(file);
      if (await rulesOut(this.ofKeys)) this.withoutKey.add(file);
    }
  }

  /** False if the file has no version of a wanted key, so that no merge needs it. */
  keysMightMatch(file: DataFile): boolean {
    return !this.withoutKey.has(file);
  }

  valuesMightMatch(file: DataFile): boolean {
    return !this.withoutMatch.has(file);
  }

  /** The index file that a worker should ask, for the data file at `uri`. */
  indexUriOf(file: DataFile, uri: string): string | undefined {
    if (file.indexName === undefined || !this.isUsable(file)) return undefined;
    return uri.slice(0, uri.lastIndexOf("/") + 1) + file.indexName;
  }

  /** With data evolution, a newer file may replace the values that an index knows. */
  private isUsable(file: DataFile): boolean {
    return this.isEnabled && !this.view.evolvesData && (!this.view.keyed || file.retractionCount === 0);
  }
}
