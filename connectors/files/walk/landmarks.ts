// A later page takes what it cannot find for the end of the files. So each page notes what stood around its end, and
// the next one fails if some of that was removed or renamed. Additions do no harm.
import { opendir, stat } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { sourceChanged } from "../../../shared/runtime/errors.ts";
import type { Storage } from "../../../shared/storage/storage.ts";
import { folderAndAbove, isRemote, isS3, joinUri, parentOf } from "../../../shared/storage/uri.ts";
import { ignoreDenial } from "../table-folders.ts";
import type { Folder, Folders } from "./folders.ts";
import type { Place } from "./reach.ts";
import type { Pruning } from "./walk.ts";

const NAMES_AT_ONCE = 4_096;

/** Of the entries of a local folder that the scan wants. */
interface Tally {
  readonly modifiedMs: number;
  readonly count: number;
  readonly checksum: number;
}

/** Plain JSON. */
export interface Marks {
  readonly root: number;
  /** On disk, the folders that the walk is in. */
  readonly folders: Readonly<Record<string, Tally>>;
  /** On S3, which has no folders, the page's last object. */
  readonly object?: string;
}

export class Landmarks {
  constructor(
    private readonly folders: Folders,
    private readonly pruning: Pruning,
    private readonly storage: Storage,
  ) {}

  /** Call it after a page has been listed. The last page has no `end`. */
  async renew(before: Marks | undefined, end: Place | undefined, lastFile?: string): Promise<Marks | undefined> {
    const known = before === undefined ? {} : await this.check(before);
    if (end === undefined) return undefined;
    const { root, after } = end;
    if (isRemote(after)) return { root, folders: {}, object: lastFile && isS3(lastFile) ? lastFile : undefined };
    const folders: Record<string, Tally> = {};
    for (const folder of this.wayTo(root, parentOf(after.replace(/(?<=.)\/$/, "")) ?? after)) {
      folders[folder.uri] = (root === before?.root && known[folder.uri]) || (await this.tally(folder));
    }
    return { root, folders };
  }

  private async check({ root, folders, object }: Marks): Promise<Record<string, Tally>> {
    // Credentials for `format=listing` need not cover the objects themselves.
    const isGone = (uri: string): Promise<boolean | undefined> =>
      this.storage.stat(uri).then((file) => file === undefined, ignoreDenial);
    if (object !== undefined && (await isGone(object))) throw changed(`${object} was removed`);
    const now: Record<string, Tally> = {};
    const innermost = Object.keys(folders).at(-1);
    for (const folder of innermost === undefined ? [] : this.wayTo(root, innermost)) {
      const { uri } = folder;
      now[uri] = await this.tally(folder, folders[uri]);
      const isIntact = now[uri].count > folders[uri].count || now[uri].checksum === folders[uri].checksum;
      if (!isIntact) throw changed(`Something in ${uri} was removed or renamed`);
    }
    return now;
  }

  /** The folders from a path's own folder down to `innermost`. */
  private wayTo(root: number, innermost: string): Folder[] {
    const way = [this.folders.tops[root]];
    const above = folderAndAbove(innermost);
    if (way[0].root.file !== undefined || !above.includes(way[0].uri)) return [];
    for (const uri of above.slice(0, above.indexOf(way[0].uri)).reverse()) {
      way.push(this.folders.descend(way[way.length - 1], uri) as Folder);
    }
    return way;
  }

  private async tally(folder: Folder, before?: Tally): Promise<Tally> {
    const { uri, glob } = folder;
    const status = await stat(uri).catch(() => undefined);
    if (status === undefined) throw changed(`${uri} was removed or renamed`);
    if (status.mtimeMs === before?.modifiedMs) return before;
    let [count, checksum] = [0, 0];
    const entries = await opendir(uri, { bufferSize: NAMES_AT_ONCE });
    try {
      for (let entry = entries.readSync(); entry !== null; entry = entries.readSync()) {
        const inner = entry.isFile() ? undefined : this.folders.descend(folder, joinUri(uri, entry.name));
        const isWanted = inner ? this.pruning.mightMatch(inner.partition) : glob.matchesFile(entry.name);
        if (!isWanted) continue;
        count++;
        checksum += crc32(entry.name);
      }
    } finally {
      entries.closeSync();
    }
    return { modifiedMs: status.mtimeMs, count, checksum };
  }
}

function changed(what: string): Error {
  return sourceChanged(`${what} when the scan had listed only a part of its files. Run the scan again.`);
}
