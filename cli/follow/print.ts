// `trawl scan --follow`: prints a source's rows and then its changes.
import type { OpenedScan } from "../../client/engine.ts";
import { follow, type Sink } from "../../coordinator/followers/follow.ts";
import { type Field, sameType } from "../../shared/columns/types.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import type { RowsMessage } from "../../shared/reader/reader.ts";
import { Channel } from "../../shared/runtime/channel.ts";
import { invalidRequest, schemaMismatch } from "../../shared/runtime/errors.ts";
import { onAbort } from "../../shared/runtime/signals.ts";
import { type OutputFlags, writeResult } from "../output/index.ts";
import type { RequestFlags } from "../request-flags.ts";
import type { FollowFlags } from "./flags.ts";
import { followerEngineOf, followingOf, inspectorOf } from "./here.ts";

/** Writes one interval's rows, and says whether the output is still open. */
type Print = (scan: OpenedScan) => Promise<boolean>;

export async function printChanges(
  request: ScanRequest,
  flags: RequestFlags & FollowFlags & OutputFlags,
  interrupted: AbortSignal,
): Promise<void> {
  if (flags.out !== undefined || flags.format === "parquet")
    throw invalidRequest("--follow never completes a file. To keep changes in files, use trawl load --follow.");
  const stopping = new AbortController();
  const { signal } = stopping;
  onAbort(interrupted, () => stopping.abort());
  const engine = await followerEngineOf(flags);
  const print = flags.format === "csv" || flags.format === "arrow" ? asOneStream(flags) : eachByItself(flags);
  const sink: Sink = {
    identity: "the output",
    async take(source, interval, { onAnswer, onWarning }) {
      const scan = await engine.scan(source.changes(interval, source.feed.options, { isLog: true }).scan, {
        signal,
        onWarning,
      });
      onAnswer();
      if (!(await print(scan).finally(() => scan.cancelIfUnread?.()))) stopping.abort();
      // The interval then stays unfinished, for the next run.
      signal.throwIfAborted();
      return {};
    },
  };
  await follow(request, inspectorOf(engine), async () => sink, followingOf(flags, signal)).catch((error) => {
    if (!signal.aborted) throw error;
  });
}

/** For formats in which the columns may change. An interval without rows prints nothing. */
function eachByItself(flags: OutputFlags): Print {
  return async ({ fields, frames }) => {
    const iterator = frames[Symbol.asyncIterator]();
    let next = await iterator.next();
    while (!next.done && next.value.rowCount === 0) next = await iterator.next();
    async function* rest(): AsyncGenerator<RowsMessage> {
      for (; !next.done; next = await iterator.next()) yield next.value;
    }
    if (!next.done) await writeResult({ fields, frames: rest() }, flags).finally(() => iterator.return?.());
    return next.done === true;
  };
}

/** For formats that name their columns once. */
function asOneStream(flags: OutputFlags): Print {
  const intervals = new Channel<{ readonly scan: OpenedScan; settle(outcome: Promise<boolean>): void }>();
  async function* frames(): AsyncGenerator<RowsMessage> {
    for await (const { scan, settle } of intervals) {
      try {
        yield* scan.frames;
        settle(Promise.resolve(true));
      } catch (error) {
        settle(Promise.reject(error));
      }
    }
  }
  let first: readonly Field[] | undefined;
  let settleLatest: (outcome: Promise<boolean>) => void;
  return (scan) =>
    new Promise((settle) => {
      if (first !== undefined && !haveSameColumns(first, scan.fields)) {
        const remedy = "Run the command again, or use --format jsonl.";
        throw schemaMismatch(
          `The source's columns have changed, which --format ${flags.format} cannot show. ${remedy}`,
        );
      }
      settleLatest = settle;
      intervals.push({ scan, settle });
      if (first !== undefined) return;
      first = scan.fields;
      const fields = first.map((column) => ({ ...column, nullable: true }));
      // It ends only if the output fails or its reader has gone, and that happens during an interval.
      const writing = writeResult({ fields, frames: frames() }, flags).then(() => false);
      const tell = (): void => settleLatest(writing);
      writing.then(tell, tell);
    });
}

function haveSameColumns(a: readonly Field[], b: readonly Field[]): boolean {
  return a.length === b.length && a.every(({ name, type }, i) => name === b[i].name && sameType(type, b[i].type));
}
