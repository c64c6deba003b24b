// Tells from names alone which paths of a scan lead to a folder or a file. So a walk need not remember what it has seen.
import { realPath } from "../../../shared/storage/allow-list.ts";
import { baseName, compareUtf8, folderAndAbove, isRemote, parentOf } from "../../../shared/storage/uri.ts";
import type { Glob } from "../glob.ts";
import type { Folder, FoundFile } from "./folders.ts";

/** How far a walk has come. Plain JSON. */
export interface Place {
  /** The number of the path. */
  readonly root: number;
  /** The URI of the last file, or that of the last folder with a final slash, which then is behind it as a whole. */
  readonly after: string;
  /** Whether this path has given a file, or a folder that the filter ruled out. */
  readonly hasFound: boolean;
}

export class Reach {
  private readonly globsByFolder = new Map<string, [root: number, glob: Glob][]>();
  /** The first path that names each file. */
  private readonly named = new Map<string, number>();
  /** For each path's folder and those above it, the first and the last such path. */
  private readonly above = new Map<string, readonly [first: number, last: number]>();

  constructor(tops: readonly Folder[]) {
    for (const [index, { root, uri, glob }] of tops.entries()) {
      if (root.file !== undefined) this.named.set(root.file.uri, this.named.get(root.file.uri) ?? index);
      else this.globsByFolder.set(uri, [...(this.globsByFolder.get(uri) ?? []), [index, glob]]);
      for (const folder of folderAndAbove(uri)) this.above.set(folder, [this.above.get(folder)?.[0] ?? index, index]);
    }
  }

  /** Those of a folder's files that no path before `root` gives. */
  newTo(root: number, folder: string, files: readonly FoundFile[]): readonly FoundFile[] {
    if (root === 0 || files.length === 0) return files;
    const earlier = this.globsIn(folder, (other) => other < root);
    const isOld = ({ uri }: FoundFile): boolean =>
      (this.named.get(uri) ?? root) < root || earlier.some((glob) => glob.matchesFile(baseName(uri)));
    return files.filter((file) => !isOld(file));
  }

  /** Whether the walk may have given files from the folder or from below it. */
  hasEntered({ root, after }: Place, folder: string): boolean {
    const isBehind = compareUtf8(`${folder}/`, after) <= 0;
    if ((this.above.get(folder)?.[0] ?? root + 1) <= root) return true;
    return this.globsIn(folder, (other) => other < root || (other === root && isBehind)).length > 0;
  }

  /** Whether the walk is in the folder, or a path that is left starts in it. */
  isOpen({ root, after }: Place, folder: string): boolean {
    return after.startsWith(`${folder}/`) || (this.above.get(folder)?.[1] ?? -1) >= root;
  }

  /** Whether the walk is in the folder or comes to it again, for another path. */
  isUnfinished(place: Place, folder: string): boolean {
    return this.isOpen(place, folder) || this.globsIn(folder, (other) => other > place.root).length > 0;
  }

  /** What is left of the glob of each such path that has the folder listed. */
  private globsIn(folder: string, isAsked: (root: number) => boolean): Glob[] {
    const chain = folderAndAbove(folder);
    return chain.flatMap((top, depth) =>
      (this.globsByFolder.get(top) ?? []).flatMap(([root, glob]) => {
        if (!isAsked(root)) return [];
        const way = chain.slice(0, depth);
        const left = way.reduceRight<Glob | undefined>((outer, inner) => outer?.enter(baseName(inner)), glob);
        return left === undefined || way.some(isLinkBack) ? [] : [left];
      }),
    );
  }
}

/** A listing leaves out a link to a folder that it is in, but a later path may name it. */
function isLinkBack(folder: string): boolean {
  if (isRemote(folder)) return false;
  const real = realPath(folder);
  return real !== folder && folderAndAbove(parentOf(folder) as string).some((outer) => realPath(outer) === real);
}
