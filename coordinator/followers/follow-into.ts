// A follower with a target: each interval is one load.
import { type ChangeTarget, START_AFRESH } from "../../connectors/changes.ts";
import { isRequestIdReused } from "../../connectors/request-hash.ts";
import type { Facts } from "../../shared/jobs/plan.ts";
import type { LoadRequest } from "../../shared/jobs/request.ts";
import type { Progress } from "../../shared/reader/link.ts";
import { hasCode, messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { changeTargetOf, type FollowedSource, type Inspector } from "./ends.ts";
import { type Following, follow, type Sink, type SinkListeners } from "./follow.ts";
import type { Interval } from "./positions.ts";

export interface IntervalControl {
  readonly requestId: string;
  readonly signal: AbortSignal;
  onPlanned(): void;
  onProgress(progress: Progress): void;
  onWarning(warning: string): void;
}

export interface Loader extends Inspector {
  load(request: LoadRequest, control: IntervalControl): Promise<Facts>;
  /** Runs a load beside the intervals. */
  maintain(request: LoadRequest, signal: AbortSignal): Promise<unknown>;
}

export async function followInto(request: LoadRequest, loader: Loader, following: Following): Promise<void> {
  const ended = new AbortController();
  let sink: LoadingSink | undefined;
  const openSink = async (): Promise<Sink> => {
    const target = await changeTargetOf(request.target, { list: (scan) => loader.list(scan, following.signal) });
    sink = new LoadingSink(request, target, loader, following, ended.signal);
    return sink;
  };
  try {
    await follow(request.scan, loader, openSink, following);
  } finally {
    ended.abort();
    await sink?.upkeep;
  }
}

class LoadingSink implements Sink {
  readonly identity: string;
  /** Set while the target's upkeep runs. It never rejects. */
  upkeep?: Promise<unknown>;

  constructor(
    private readonly request: LoadRequest,
    private readonly target: ChangeTarget,
    private readonly loader: Loader,
    private readonly following: Following,
    private readonly ended: AbortSignal,
  ) {
    this.identity = target.identityOf(request.target);
  }

  async take(source: FollowedSource, interval: Interval, listeners: SinkListeners): Promise<Facts> {
    const load = (feedOptions: Options): Promise<Facts> => this.load(source, interval, feedOptions, listeners);
    const receipt = await load(source.feed.options)
      // A cluster lets only the same request join a job, and an earlier run may have started it with other options.
      .catch((error) => (isRequestIdReused(error) ? load(interval.feedOptions ?? {}) : Promise.reject(error)))
      .catch((error) => Promise.reject(isRequestIdReused(error) ? begunOtherwise(interval) : error));
    this.startUpkeep(receipt, listeners);
    return receipt;
  }

  private async load(
    source: FollowedSource,
    interval: Interval,
    feedOptions: Options,
    { onAnswer, onWarning }: SinkListeners,
  ): Promise<Facts> {
    const { request, target, following } = this;
    const { requestId, follower, number, from } = interval;
    const rules = { isLog: target.isLog ?? false, interval: follower === undefined ? undefined : { follower, number } };
    const { scan, order, isPinned } = source.changes(interval, feedOptions, rules);
    // An interval that an older trawl stored is submitted as that one did it, since a cluster may still know its job.
    const savings = interval.feedOptions && target.uniqueIdOptions;
    const targetOptions = { ...request.targetOptions, ...savings, ...target.optionsFor(order, from === undefined) };
    const control: IntervalControl = {
      requestId,
      signal: following.signal,
      onWarning,
      onPlanned: onAnswer,
      onProgress: ({ waiting }) => following.onWait?.(waiting),
    };
    return this.loader.load({ ...request, scan, targetOptions }, control).catch((error) => {
      const isLost = isPinned && hasCode(error, "SOURCE_CHANGED") && !error.message.includes(START_AFRESH);
      throw isLost ? new TrawlError(error.code, `${error.message} ${START_AFRESH}`) : error;
    });
  }

  /** A failure loses no row, and the next receipt asks for it again. */
  private startUpkeep(receipt: Facts, { onWarning }: SinkListeners): void {
    const due = this.upkeep === undefined && this.target.upkeep?.(this.request, receipt);
    if (!due) return;
    this.upkeep = this.loader
      .maintain(due, this.ended)
      .catch(
        (error) =>
          this.ended.aborted || onWarning(`The target's upkeep failed, and will be repeated: ${messageOf(error)}`),
      )
      .finally(() => {
        this.upkeep = undefined;
      });
  }
}

function begunOtherwise({ to }: Interval): TrawlError {
  return new TrawlError(
    "INVALID_REQUEST",
    `An earlier run began to load the changes up to ${to} with other options, columns or addresses. ` +
      "Run that command again until it reports this position, and change it then.",
  );
}
