// The loop of every follower, wherever it runs and whatever it does with the changes.
import { createHash } from "node:crypto";
import type { Head } from "../../connectors/changes.ts";
import { redactQuery } from "../../query/cut/query-text.ts";
import type { Facts } from "../../shared/jobs/plan.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import { sleep, systemClock } from "../../shared/runtime/clock.ts";
import type { TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { patiently, type Wait } from "../../shared/runtime/patience.ts";
import { redactUris } from "../../shared/runtime/redact.ts";
import { type FollowedSource, type Inspector, openSource } from "./ends.ts";
import {
  forgetfulPositions,
  type Interval,
  type Position,
  type Positions,
  type StateFolder,
  StoredPositions,
} from "./positions.ts";

export const DEFAULT_POLL_MS = 1_000;
/** A source, a state folder or a target that has never answered is tried this often. */
const UNANSWERED_TRIES = 3;
/** While no row changes, the lag is still reported this often. */
const IDLE_REPORT_MS = 10_000;

const OTHER_SELECTION =
  "The filter or the query is not that of the last run. It applies to changes from now on, and other rows stay as they are.";

export interface Following {
  readonly pollMs: number;
  readonly signal: AbortSignal;
  /** Without it, the position is forgotten when the follower ends. */
  openState?(sourceOptions: Options): StateFolder;
  /** That of the same follower on another coordinator. */
  readonly claim?: string;
  onClaim?(claim: string): Promise<void>;
  /** After every poll. `reachedAt` is the time of the source that the position stands for, if that is known. */
  onPosition?(position: string, reachedAt: number | undefined): void;
  /** `position` and `lagSeconds`, after the receipt of the interval if one was loaded. */
  onReport?(report: Facts): Promise<void>;
  onWarning(warning: string): void;
  onWait?(wait: Wait | undefined): void;
}

/** Where the changes go. */
export interface Sink {
  /** Positions store it, to tell one follower's from another's. */
  readonly identity: string;
  /** After a retryable error it is given the same interval again. It calls `onAnswer` once its address has proved right. */
  take(source: FollowedSource, interval: Interval, listeners: SinkListeners): Promise<Facts>;
}

export interface SinkListeners {
  onAnswer(): void;
  onWarning(warning: string): void;
}

/** Hands one bounded interval of changes after another to the sink, until the signal aborts or something fails for good. */
export async function follow(
  request: ScanRequest,
  inspector: Inspector,
  openSink: () => Promise<Sink>,
  following: Following,
): Promise<void> {
  const { signal, onWait, claim } = following;
  let follower: Follower | undefined;
  const step = async (): Promise<void> => {
    follower ??= new Follower(request, await openSink(), await openSource(request, inspector, signal), following);
    await follower.step();
  };
  let unansweredTries = 0;
  // A load that has waited out its own patience fails with a code that is not retryable, and so ends the follower.
  const isOutage = (error: TrawlError): boolean =>
    error.retryable &&
    (claim !== undefined || follower?.mayHaveWrongAddress === false || ++unansweredTries < UNANSWERED_TRIES);
  const waiting = { patienceMs: request.patienceMs, signal, onWait, isOutage };
  while (!signal.aborted) await patiently(step, waiting);
}

class Follower {
  /** True until the state folder has answered, and again until the sink has. */
  mayHaveWrongAddress = true;
  private hasSinkAnswered = false;
  private hasClaimed: boolean;
  private readonly positions: Positions;
  private readonly selection?: string;
  private reportedAt = 0;
  private readonly warnings = new Set<string>();

  constructor(
    { where, sql }: ScanRequest,
    private readonly sink: Sink,
    private readonly source: FollowedSource,
    private readonly following: Following,
  ) {
    const { table, feed } = source;
    const address = redactUris(table.sources[0]).replace(/\/+$/, "") + (feed.addressSuffix ?? "");
    const pair = { source: address, target: sink.identity };
    const folder = following.openState?.(table.options);
    this.positions = folder ? new StoredPositions(folder, pair, following.claim) : forgetfulPositions(pair);
    this.hasClaimed = following.claim !== undefined || folder === undefined;
    const text = sql ? redactQuery(sql.text) : where;
    this.selection = text && createHash("sha256").update(text).digest("hex").slice(0, 16);
  }

  /** Finishes a stored interval, or stores and takes the next; then waits for the next poll. */
  async step(): Promise<void> {
    const { positions, selection, following } = this;
    const { feed } = this.source;
    const polledAt = Date.now();
    let position = await positions.latest();
    this.mayHaveWrongAddress = false;
    const head = await feed.head(position?.interval);
    // A command that cannot even read its source does not end a follower that runs.
    if (!this.hasClaimed) return this.claim(position);
    if (head?.warning !== undefined) this.warnOnce(head.warning);
    if (head?.next !== undefined && position?.done !== false)
      position = await positions.begin(position?.interval, { ...head.next, feedOptions: feed.options, selection });
    if (position?.done === false) {
      await this.take(position.interval, head);
      if (position.interval.to !== head?.position) return;
    } else if (head !== undefined) await this.report({ position: head.position }, Date.now() - head.idleLagMs);
    await sleep(systemClock, polledAt + following.pollMs - Date.now(), following.signal);
  }

  private async claim(found: Position | undefined): Promise<void> {
    const hasLoaded = found !== undefined && (found.done || found.interval.from !== undefined);
    if (hasLoaded && found.interval.selection !== this.selection) this.warnOnce(OTHER_SELECTION);
    const claim = await this.positions.claim();
    await this.following.onClaim?.(claim);
    this.hasClaimed = true;
  }

  private async take(interval: Interval, head?: Head): Promise<void> {
    const isEmpty = head?.isEmpty && interval.to === head.next?.to && interval.from !== undefined;
    const listeners = {
      onWarning: (warning: string): void => this.warnOnce(warning),
      onAnswer: (): void => {
        this.hasSinkAnswered = true;
        this.mayHaveWrongAddress = false;
      },
    };
    this.mayHaveWrongAddress = !isEmpty && !this.hasSinkAnswered;
    const receipt = isEmpty ? {} : await this.sink.take(this.source, interval, listeners);
    await this.positions.finish(interval);
    const timeMs = head?.position === interval.to ? head.timeMs : this.source.feed.timeOf?.(interval.to);
    await this.report({ ...receipt, position: interval.to }, timeMs);
  }

  /** Every interval has the same things to say. */
  private warnOnce(warning: string): void {
    if (!this.warnings.has(warning)) this.following.onWarning(warning);
    this.warnings.add(warning);
  }

  private async report(facts: Facts & { position: string }, reachedAt?: number): Promise<void> {
    const now = Date.now();
    this.following.onPosition?.(facts.position, reachedAt);
    if (!facts.rows && now - this.reportedAt < IDLE_REPORT_MS) return;
    this.reportedAt = now;
    const lag = reachedAt !== undefined && { lagSeconds: Math.max(0, now - reachedAt) / 1_000 };
    await this.following.onReport?.({ ...facts, ...lag });
  }
}
