// Stands between the listing and a scan's rows: it refuses the files of tables, and those of half a commit.

import { TrawlError } from "../../../shared/runtime/errors.ts";
import { realPath } from "../../../shared/storage/allow-list.ts";
import type { FileInfo, Storage } from "../../../shared/storage/storage.ts";
import { baseName, folderAndAbove, isRemote, isS3, joinUri, parentOf } from "../../../shared/storage/uri.ts";
import { isWeb } from "../../../shared/storage/web/url.ts";
import {
  type Glimpse,
  glance,
  notPlainFiles,
  type TableFolder,
  tableBeyond,
  tableOfDataFolder,
  tableRootedAt,
} from "../table-folders.ts";
import { type CommitWatch, midCommit } from "./commit-watch.ts";
import { LinkedFiles } from "./linked-files.ts";

export class FolderGuard {
  private readonly inspections = new Map<string, Promise<unknown>>();
  private readonly tables = new Map<string, TableFolder>();
  /** The table that the first part of a long listing has shown a folder's files to belong to. */
  private readonly dataFolders = new Map<string, TableFolder>();
  /** The local folders that are reached through a link, and where they really are. */
  private readonly linked = new Map<string, string>();
  private readonly linkedFiles: LinkedFiles;

  constructor(
    private readonly storage: Storage,
    private readonly commits: CommitWatch,
    private readonly allowsTables: boolean,
  ) {
    this.linkedFiles = new LinkedFiles(storage);
  }

  /** Before the folder of a path is listed: looks at it and at all those above it, at once. */
  async approach(folder: string): Promise<void> {
    if (isWeb(folder)) return;
    await this.followLink(folder);
    const real = this.linked.get(folder);
    if (real !== undefined) this.commits.keepAlways(folderAndAbove(real));
    await this.inspectFrom(folder);
  }

  /** Before any folder is listed, since a link may lead into the middle of a table or of a target. */
  async followLink(folder: string): Promise<void> {
    const real = isRemote(folder) ? folder : realPath(folder);
    if (real === folder) return;
    this.linked.set(folder, real);
    const parent = parentOf(folder) as string;
    const isLink = real !== joinUri(this.linked.get(parent) ?? parent, baseName(folder));
    if (isLink) this.commits.keepAlways(folderAndAbove(real).slice(1));
    await this.inspectFrom(real);
  }

  /**
   * Gives those of the `wanted` files of a folder that a scan may read. The folders above have been seen before it. For
   * the sample it goes by what the listing shows, and leaves the requests for other markers to the walk.
   */
  async admit(
    folder: string,
    listing: Glimpse,
    wanted: readonly FileInfo[],
    isForSample = false,
  ): Promise<readonly FileInfo[]> {
    // A web server lists nothing, so it shows no markers.
    if (isWeb(folder)) return wanted;
    if (isForSample && listing.isCut) {
      const shown = { files: listing.files, folders: listing.folders };
      this.commits.afterListing(folder, shown);
      if (!this.inspections.has(folder)) await this.lookForTable(folder, shown);
    } else {
      this.commits.afterListing(folder, listing);
      await this.once(folder, () => this.lookForTable(folder, listing));
      if (listing.isCut && !listing.hasGaps) await this.lookBeyond(folder, listing);
    }
    if (wanted.length === 0) return wanted;
    const mayLinkToTable = !this.allowsTables && !isS3(folder);
    const table =
      this.tableOf(folder, listing) ?? (mayLinkToTable ? await this.linkedFiles.tableBehind(wanted) : undefined);
    if (table !== undefined) throw notPlainFiles(table);
    const files = this.pathsOf(folder).reduce((kept, path) => this.commits.committed(path, kept), wanted);
    const lost = isS3(folder) ? undefined : files.find(({ etag }) => etag === undefined);
    if (lost === undefined) return files;
    const message = `${lost.uri} is a link that leads nowhere, or has just been removed.`;
    throw new TrawlError("FILE_MISSING", `${message} Mend or remove the link, or leave it out with a glob.`);
  }

  /** Frees what it knows of the other folders. */
  keepOnly(isKept: (folder: string) => boolean): void {
    for (const known of [this.inspections, this.linked, this.dataFolders]) {
      for (const folder of known.keys()) if (!isKept(folder)) known.delete(folder);
    }
    this.linkedFiles.forget();
  }

  /** Why a path in `folder` gives no files, if it is not that there are none. */
  explainEmpty(folder: string): TrawlError | undefined {
    const table = this.tableOf(folder, { files: [], folders: [] });
    if (table !== undefined) return notPlainFiles(table);
    const target = this.pathsOf(folder).flatMap((path) => this.commits.committing(path) ?? [])[0];
    return target === undefined ? undefined : midCommit(target, "the path names no committed file");
  }

  /** The outermost one, since a Paimon branch and Hudi's index look like tables of their own. */
  private tableOf(folder: string, listing: Glimpse): TableFolder | undefined {
    if (this.allowsTables) return undefined;
    const paths = this.pathsOf(folder);
    const rooted = paths.flatMap(folderAndAbove).flatMap((uri) => this.tables.get(uri) ?? []);
    return (
      rooted.at(-1) ??
      this.dataFolders.get(folder) ??
      paths.flatMap((path) => tableOfDataFolder(path, listing) ?? [])[0]
    );
  }

  private pathsOf(folder: string): string[] {
    const real = this.linked.get(folder);
    return real === undefined ? [folder] : [folder, real];
  }

  private async inspectFrom(folder: string): Promise<void> {
    const inspect = async (uri: string): Promise<unknown> => {
      // On S3 one listing answers for all the markers. On disk, asking for each is cheaper than reading a folder.
      const glimpse = isS3(uri) ? await glance(this.storage, uri) : undefined;
      return Promise.all([this.lookForTable(uri, glimpse), this.commits.beforeListing(uri, glimpse)]);
    };
    const outcomes = await Promise.allSettled(folderAndAbove(folder).map((uri) => this.once(uri, () => inspect(uri))));
    // The innermost failure is the one that names the user's own path.
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  private async lookForTable(folder: string, listing: Glimpse | undefined): Promise<void> {
    const table = this.allowsTables ? undefined : await tableRootedAt(this.storage, folder, listing);
    if (table !== undefined) this.tables.set(folder, table);
  }

  private async lookBeyond(folder: string, part: Glimpse): Promise<void> {
    if (this.allowsTables) return;
    const table = tableOfDataFolder(folder, part) ?? (await tableBeyond(this.storage, folder, part));
    if (table !== undefined) this.dataFolders.set(folder, table);
  }

  private once(folder: string, inspect: () => Promise<unknown>): Promise<unknown> {
    const inspection = this.inspections.get(folder) ?? inspect();
    this.inspections.set(folder, inspection);
    return inspection;
  }
}
