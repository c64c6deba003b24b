// A folder cannot change in one step, so a listing that overlaps one of trawl's own commits may hold half of it. A
// listing counts only if each target's log said the same before and after it.

import { TrawlError } from "../../../shared/runtime/errors.ts";
import { forAll } from "../../../shared/runtime/for-all.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import type { FileInfo, Listing, Storage } from "../../../shared/storage/storage.ts";
import { baseName, folderAndAbove, isS3, joinUri } from "../../../shared/storage/uri.ts";
import { isWeb } from "../../../shared/storage/web/url.ts";
import { type Glimpse, glance, mayHold } from "../table-folders.ts";

const OWN_FOLDER = "_trawl";
const LOGS_AT_ONCE = 32;
const WRITTEN_BY_RUN = /^part-([\da-f]+)-\d+-\d+\.\w+$/;

interface TargetState {
  /** Changes when a commit begins, is decided or ends. */
  readonly version: string;
  /** In the middle of a commit, the files that are not part of the committed state, with their ETags if they are old. */
  readonly leftOut?: ReadonlyMap<string, string | undefined>;
}

/** What the earlier pages of a plan saw of the folders that later pages may list too. Plain JSON. */
export interface SeenCommits {
  /** Of those that have a log. */
  readonly versions: Readonly<Record<string, string>>;
  readonly linked: readonly string[];
}

const NO_COMMITS: TargetState = { version: "" };

export class CommitWatch {
  /** What each folder's log said before anything in the folder was listed, or is assumed to have said. */
  private readonly states = new Map<string, TargetState>();
  private readonly linked = new Set<string>();
  private readonly runs = new Set<string>();

  constructor(
    private readonly storage: Storage,
    private readonly access: Access,
  ) {}

  /** Call it before anything in `folder` is listed. A whole `glimpse` of the folder can save the request. */
  async beforeListing(folder: string, glimpse?: Listing): Promise<void> {
    if (this.states.has(folder)) return;
    const state = mayHold(glimpse, joinUri(folder, OWN_FOLDER)) ? await this.readState(folder) : NO_COMMITS;
    if (!this.states.has(folder)) this.states.set(folder, state);
  }

  /** A target that shows only now is assumed to have had no commit, so that `refresh` has it listed again if it had. */
  afterListing(folder: string, listing: Glimpse): void {
    const suspects = this.showsFirstCommit(folder, listing) ? folderAndAbove(folder) : [];
    if (!isS3(folder) || mayHold(listing, joinUri(folder, OWN_FOLDER))) suspects.push(folder);
    this.watch(suspects);
  }

  /** Has `refresh` read these folders' logs. */
  watch(folders: readonly string[]): void {
    for (const folder of folders) if (!this.states.has(folder) && !isWeb(folder)) this.states.set(folder, NO_COMMITS);
  }

  /** For folders that a link leads into, since no name tells whether a walk will come to them again. */
  keepAlways(folders: readonly string[]): void {
    for (const folder of folders) this.linked.add(folder);
  }

  /** Forgets the other folders, and gives what a later page must find again. */
  keepOnly(isKept: (folder: string, isTarget: boolean) => boolean): SeenCommits {
    this.runs.clear();
    const versions: [string, string][] = [];
    for (const [folder, { version }] of this.states) {
      if (!this.linked.has(folder) && !isKept(folder, version !== "")) this.states.delete(folder);
      else if (version !== "") versions.push([folder, version]);
    }
    return { versions: Object.fromEntries(versions), linked: [...this.linked] };
  }

  /** Call it before anything is listed. */
  async resume({ versions, linked }: SeenCommits): Promise<void> {
    this.keepAlways(linked);
    await forAll([...Object.keys(versions), ...linked], (folder) => this.beforeListing(folder), LOGS_AT_ONCE);
  }

  /** A folder whose log no longer says what was `seen`. One that `isBegun` and is not among those had no commit. */
  changedSince(seen: SeenCommits, isBegun: (folder: string) => boolean): string | undefined {
    const linked = new Set(seen.linked);
    return [...this.states].find(([folder, { version }]) => {
      const before = seen.versions[folder];
      return before === undefined ? version !== "" && (linked.has(folder) || isBegun(folder)) : version !== before;
    })?.[0];
  }

  /**
   * A first load may have begun after its target was listed. On disk every folder is asked again. On S3 that would
   * double the requests, so only those are asked that lie above a load's file, or above a folder that was emptied.
   */
  private showsFirstCommit(folder: string, { files, folders }: Listing): boolean {
    if (!isS3(folder)) return false;
    const known = this.runs.size;
    for (const { uri } of files) {
      const run = WRITTEN_BY_RUN.exec(baseName(uri))?.[1];
      if (run !== undefined) this.runs.add(run);
    }
    if (this.runs.size === known && files.length + folders.length > 0) return false;
    return !folderAndAbove(folder).some((uri) => this.states.get(uri)?.version);
  }

  /** Drops the files that a commit under way has added but not yet decided, or has replaced but not yet removed. */
  committed<File extends FileInfo>(folder: string, files: readonly File[]): readonly File[] {
    return folderAndAbove(folder).reduce((kept, root) => {
      const leftOut = this.states.get(root)?.leftOut;
      if (leftOut === undefined) return kept;
      return kept.filter((file) => {
        const uri = joinUri(folder, baseName(file.uri));
        const etag = leftOut.get(uri);
        if (etag === undefined || file.etag === undefined || etag === file.etag) return !leftOut.has(uri);
        throw midCommit(root, `${uri}, which it replaces, has changed since`);
      });
    }, files);
  }

  /** The target in or above `folder` that is in the middle of a commit. */
  committing(folder: string): string | undefined {
    return folderAndAbove(folder).find((root) => this.states.get(root)?.leftOut !== undefined);
  }

  /** Reads every log again, and gives a folder whose log has changed. What it read serves the next listing. */
  async refresh(): Promise<string | undefined> {
    const changed = await forAll(
      [...this.states],
      async ([folder, before]) => {
        const now = await this.readState(folder);
        this.states.set(folder, now);
        return now.version === before.version ? undefined : folder;
      },
      LOGS_AT_ONCE,
    );
    return changed.find((folder) => folder !== undefined);
  }

  private async readState(root: string): Promise<TargetState> {
    const { files = [] } = (await glance(this.storage, joinUri(root, OWN_FOLDER, "v1", "log"))) ?? {};
    const entries = files
      .map(({ uri, size }) => ({ name: baseName(uri), size }))
      .filter(({ name }) => /^\d+$/.test(name));
    const newest = entries.sort((a, b) => Number(a.name) - Number(b.name)).at(-1);
    if (newest === undefined) return NO_COMMITS;
    return newest.size === 0 ? { version: newest.name } : this.readCommitUnderWay(root);
  }

  /** A commit is decided after its last file has moved in, and before it removes any. */
  private async readCommitUnderWay(root: string): Promise<TargetState> {
    const [{ CommitLog }, { TargetFolder }] = await Promise.all([
      import("../write/commit-log.ts"),
      import("../write/folder.ts"),
    ]);
    const log = new CommitLog(new TargetFolder(root, this.access));
    const { number, intent } = await log.head();
    if (intent === undefined) return { version: `${number}` };
    if (!Array.isArray(intent.moves) || !Array.isArray(intent.replaced)) throw midCommit(root, "its log is damaged");
    const outcome = await log.outcome(intent.job, intent.run);
    if (outcome !== undefined && "totals" in outcome) {
      const replaced = intent.replaced.map(([path, etag]) => [joinUri(root, path), etag] as const);
      return { version: `${number} stands`, leftOut: new Map(replaced) };
    }
    const added = intent.moves.map(([, path]) => [joinUri(root, path), undefined] as const);
    return { version: `${number} is open`, leftOut: new Map(added) };
  }
}

export function midCommit(root: string, trouble: string): TrawlError {
  return new TrawlError(
    "SOURCE_CHANGED",
    `A load into ${root} is in the middle of its commit, and ${trouble}. Scan it when the load has ended. ` +
      "If the load was killed, repeat it with the same --request-id, or run another load into that folder.",
  );
}
