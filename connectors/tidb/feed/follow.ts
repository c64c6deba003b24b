// Follows one table of a changefeed. A position is a commit timestamp, and its mark is the newest day folder.
import type { ScanRequest } from "../../../shared/jobs/request.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import { type Changes, columnsWith, type Feed, type SourceView } from "../../changes.ts";
import { millisOf, timestampOption } from "../timestamps.ts";
import { COMMIT_TS, ROW_KIND } from "./spec.ts";

const isForTidb = (name: string): boolean => name.startsWith("tidb.");
const isForFeed = (name: string): boolean => name.startsWith("ticdc.");

export function openFeed(request: ScanRequest, view: SourceView): Feed {
  const { initial, ...given } = request.options;
  if (initial !== undefined && "ticdc.start-ts" in given)
    throw invalidRequest("The first copy settles where the feed starts. Leave out initial or ticdc.start-ts.");
  const fixed = ["ticdc.end-ts", "ticdc.seen-day", "tidb.snapshot-ts"].find((name) => name in given);
  if (fixed !== undefined) throw invalidRequest(`--follow sets ${fixed} itself. Leave it out.`);
  const start = timestampOption(given, "ticdc.start-ts");
  const options = only(given, (name) => !isForTidb(name) || name === "tidb.zero-dates");

  function nextEnd(reached: bigint | undefined, checkpoint: bigint, versions: bigint[]): bigint | undefined {
    // A feed need not hold the transaction of its own start, which is its first checkpoint.
    if (reached === undefined && initial !== undefined) return checkpoint;
    // A checkpoint can step back for a while when TiCDC restarts.
    if (versions.length === 0 || checkpoint - 1n <= (reached ?? start ?? 0n)) return undefined;
    // All before a DDL is loaded before that DDL can stop the follower.
    return (versions.find((version) => version - 1n > (reached ?? start ?? versions[0])) ?? checkpoint) - 1n;
  }

  return {
    options: only(given, isForFeed),
    async head(last) {
      const entries = await view.list({ ...request, options });
      if (entries[0]?.kind !== "checkpoint" || entries.slice(1).some(({ kind }) => kind !== "schema"))
        throw invalidRequest("--follow needs one table of a feed: ticdc:PREFIX/DATABASE/TABLE.");
      const [checkpoint, ...versions] = entries.map(({ name }) => BigInt(name));
      const end = nextEnd(last && BigInt(last.to), checkpoint, versions);
      return {
        position: `${checkpoint - 1n}`,
        timeMs: millisOf(checkpoint),
        // A checkpoint moves even without changes, so one that stands still is a feed that has stopped.
        idleLagMs: Date.now() - millisOf(checkpoint),
        warning:
          versions.length > 0 ? undefined : "The feed has no change of this table yet. Check its name if that lasts.",
        next: end === undefined ? undefined : { to: `${end}`, toMark: entries[0].details?.newestDay ?? last?.toMark },
      };
    },
    changes({ from, fromMark, to }, feedOptions): Changes {
      if (from === undefined && initial !== undefined) {
        const scan = { ...request, sources: [initial], options: { ...only(given, isForTidb), "tidb.snapshot-ts": to } };
        return { scan, order: { value: to }, isPinned: true };
      }
      const bounds = {
        ...(from !== undefined && { "ticdc.start-ts": from }),
        ...(fromMark !== undefined && { "ticdc.seen-day": fromMark }),
        "ticdc.end-ts": to,
      };
      const scan = {
        ...request,
        options: { ...only(options, (name) => !isForFeed(name)), ...feedOptions, ...bounds },
        columns: columnsWith(request, ROW_KIND.name, COMMIT_TS.name),
      };
      return { scan, order: { column: COMMIT_TS.name }, isPinned: from === undefined };
    },
    timeOf: (position) => millisOf(BigInt(position)),
  };
}

function only(options: Options, keep: (name: string) => boolean): Options {
  return Object.fromEntries(Object.entries(options).filter(([name]) => keep(name)));
}
