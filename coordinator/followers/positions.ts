import { randomBytes, randomUUID } from "node:crypto";
import type { IntervalBounds, IntervalEnd } from "../../connectors/changes.ts";
import { hasCode, TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { baseName, joinUri } from "../../shared/storage/uri.ts";
import type { WritableStorage } from "../../shared/storage/writable.ts";

/** One step of a follower. */
export interface Interval extends IntervalBounds {
  readonly v: 1;
  readonly number: number;
  /** What is followed, and into what, without credentials. */
  readonly source: string;
  readonly target: string;
  /** The feed's options when the interval was stored. An older trawl stored neither them nor the marks. */
  readonly feedOptions?: Options;
  /** A hash of the filter or the query, if there is one. */
  readonly selection?: string;
  /** The same for all intervals of one folder from the first that has it. */
  readonly follower?: string;
  /** Of the load. It is new for each interval, so that a follower that is started afresh loads afresh. */
  readonly requestId: string;
}

export interface Position {
  readonly interval: Interval;
  readonly done: boolean;
}

export type NextInterval = IntervalEnd & Pick<Interval, "feedOptions" | "selection">;

export interface Positions {
  /** Once this follower has made its claim, it throws if that no longer holds. */
  latest(): Promise<Position | undefined>;
  /** Ends every earlier follower of these positions, and gives the name of the claim. */
  claim(): Promise<string>;
  /** Stores the next interval, and returns the position as it then is, which an earlier follower may have moved. */
  begin(after: Interval | undefined, next: NextInterval): Promise<Position>;
  finish(interval: Interval): Promise<void>;
}

export interface StateFolder {
  readonly storage: WritableStorage;
  readonly uri: string;
}

type Pair = Pick<Interval, "source" | "target">;

const FILE = /^(?:interval|claim)-(\d{12})(?:\.(json|done)|-[\da-f]+)$/;
const NO_BYTES = new Uint8Array(0);

function intervalAfter(after: Interval | undefined, pair: Pair, next: NextInterval): Interval {
  const start = { from: after?.to, fromMark: after?.toMark };
  const ids = { follower: after?.follower ?? randomUUID(), requestId: randomUUID() };
  return { v: 1, number: (after?.number ?? 0) + 1, ...pair, ...start, ...next, ...ids };
}

/** For a follower that is not to be started again. */
export function forgetfulPositions(pair: Pair): Positions {
  let position: Position | undefined;
  return {
    latest: async () => position,
    claim: async () => "",
    async begin(after, next) {
      position = { interval: intervalAfter(after, pair, next), done: false };
      return position;
    },
    async finish(interval) {
      position = { interval, done: true };
    },
  };
}

/**
 * A follower's folder: `interval-N.json`, written before that interval is loaded, `interval-N.done`, written after, and
 * `claim-N-ID`, of which the highest names the one follower that may go on. A follower claims before it reads the position,
 * and checks its claim after it has stored an interval. So one that was replaced can at most load an interval that its
 * successor knows of, and under the same request id, which takes effect once.
 */
export class StoredPositions implements Positions {
  constructor(
    private readonly folder: StateFolder,
    private readonly pair: Pair,
    private ownClaim?: string,
  ) {}

  async latest(): Promise<Position | undefined> {
    for (let missing: string | undefined; ; ) {
      const files = await this.files();
      this.checkClaim(files.findLast(({ kind }) => kind === "claim")?.name);
      const last = files.findLast(({ kind }) => kind === "json");
      if (last === undefined) return undefined;
      const done = files.some(({ number, kind }) => number === last.number && kind === "done");
      try {
        return { interval: await this.read(last.uri), done };
      } catch (error) {
        // Another follower has finished a later interval since the listing.
        if (!hasCode(error, "FILE_MISSING") || missing === last.uri) throw error;
        missing = last.uri;
      }
    }
  }

  async claim(): Promise<string> {
    const { storage, uri } = this.folder;
    const earlier = (await this.files()).filter(({ kind }) => kind === "claim");
    const name = `claim-${padded((earlier.at(-1)?.number ?? 0) + 1)}-${randomBytes(8).toString("hex")}`;
    await storage.put(joinUri(uri, name), NO_BYTES);
    for (const old of earlier) await storage.remove(old.uri);
    this.ownClaim = name;
    return name;
  }

  async begin(after: Interval | undefined, next: NextInterval): Promise<Position> {
    const interval = intervalAfter(after, this.pair, next);
    const bytes = Buffer.from(`${JSON.stringify(interval)}\n`);
    await this.folder.storage.putIfAbsent(this.uriOf(interval.number, "json"), bytes);
    return (await this.latest()) as Position;
  }

  async finish({ number }: Interval): Promise<void> {
    const { storage } = this.folder;
    await storage.put(this.uriOf(number, "done"), NO_BYTES);
    for (const old of await this.files())
      if (old.kind !== "claim" && old.number < number) await storage.remove(old.uri);
  }

  private checkClaim(highest: string | undefined): void {
    if (this.ownClaim === undefined || highest === this.ownClaim) return;
    const { uri } = this.folder;
    throw new TrawlError(
      "INVALID_REQUEST",
      highest === undefined
        ? `${uri} has lost this follower's files. It was emptied, or is not the same folder for every coordinator.`
        : `Another follower has taken over ${uri}, so this one stops. Give each follower its own --state.`,
    );
  }

  private uriOf(number: number, kind: string): string {
    return joinUri(this.folder.uri, `interval-${padded(number)}.${kind}`);
  }

  private async files(): Promise<{ uri: string; name: string; number: number; kind: string }[]> {
    return (await this.folder.storage.list(this.folder.uri)).files.flatMap(({ uri }) => {
      const [name, number, kind = "claim"] = FILE.exec(baseName(uri)) ?? [];
      return name === undefined ? [] : [{ uri, name, number: Number(number), kind }];
    });
  }

  private async read(uri: string): Promise<Interval> {
    const text = new TextDecoder().decode(await this.folder.storage.readAll(uri));
    let interval: Interval;
    try {
      interval = JSON.parse(text) ?? {};
    } catch {
      throw new TrawlError(
        "CORRUPT_DATA",
        `${uri} is damaged. Restore it, or empty the target and start with a new --state.`,
      );
    }
    if (interval.v !== 1)
      throw new TrawlError("UNSUPPORTED", `${uri} is in format ${interval.v}, which needs a newer trawl.`);
    if (interval.source === this.pair.source && interval.target === this.pair.target) return interval;
    const owner = `${interval.source} into ${interval.target}`;
    throw new TrawlError(
      "INVALID_REQUEST",
      `${this.folder.uri} holds the position of ${owner}. Give each follower its own --state.`,
    );
  }
}

function padded(number: number): string {
  return String(number).padStart(12, "0");
}
