// The library's calls on any engine: public requests in, apache-arrow's objects and TrawlErrors out.

import type { RecordBatch } from "apache-arrow";
import { END_OF_STREAM, encodeSchema, type IpcMessage, messagePrefix } from "../shared/columns/ipc/messages.ts";
import { withScans } from "../shared/reader/scans-progress.ts";
import { collect } from "../shared/runtime/concurrency.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import { onAbort } from "../shared/runtime/signals.ts";
import { loadRequestOf, scanRequestOf } from "./arguments.ts";
import type { Engine, JobOutline, LoadControl, OpenedScan } from "./engine.ts";
import type { CallOptions, Cluster, RunOptions, Scan, ScanRequest, SqlRequest } from "./types.ts";

type EngineOf = () => Promise<Engine>;

/** Loaded on first use, and then while the threads start. */
const arrow = () => import("apache-arrow");

export function callsOn(engineOf: EngineOf): Cluster {
  const call = async <Result>(
    options: CallOptions,
    action: (engine: Engine, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> => {
    const [signal, forget] = cancelledBy(options);
    try {
      signal.throwIfAborted();
      return await action(await engineOf(), signal);
    } catch (error) {
      throw TrawlError.from(error);
    } finally {
      forget();
    }
  };
  return {
    scan: (request, options = {}) => scanOf(() => batchesOf(engineOf, request, options)),
    load: (request, options = {}) =>
      call(options, (engine, signal) =>
        engine.load(loadRequestOf(request), { ...listenersOf(options), signal, requestId: request.requestId }),
      ),
    plan: (request, options = {}) =>
      call(options, async (engine, signal) => {
        const pages = await collect(engine.plan(scanRequestOf(request), signal));
        return { ...pages[pages.length - 1].summary, units: pages.flatMap(({ lines }) => lines) };
      }),
    schema: (request, options = {}) =>
      call(options, async (engine, signal) => {
        const { fields } = await engine.schema(scanRequestOf(request), signal);
        return (await arrow()).tableFromIPC(streamOf(encodeSchema(fields))).schema;
      }),
  };
}

function scanOf(batches: () => AsyncIterable<RecordBatch>): Scan {
  return {
    async *[Symbol.asyncIterator]() {
      for await (const batch of batches()) if (batch.numRows > 0) yield batch;
    },
    async toTable() {
      const all: RecordBatch[] = [];
      for await (const batch of batches()) all.push(batch);
      return new (await arrow()).Table(all);
    },
  };
}

/** A scan with no rows gives one empty batch. */
async function* batchesOf(
  engineOf: EngineOf,
  request: ScanRequest | SqlRequest,
  options: RunOptions,
): AsyncGenerator<RecordBatch> {
  const [signal, forget] = cancelledBy(options);
  let opened: OpenedScan | undefined;
  try {
    signal.throwIfAborted();
    const opening = (await engineOf()).scan(scanRequestOf(request), { ...listenersOf(options), signal });
    const [scan, { RecordBatchReader }] = await Promise.all([opening, arrow()]);
    opened = scan;
    const schema = encodeSchema(scan.fields);
    let isEmpty = true;
    for await (const frame of scan.frames) {
      isEmpty = false;
      yield* RecordBatchReader.from(streamOf(schema, frame));
    }
    if (isEmpty) yield* RecordBatchReader.from(streamOf(schema));
  } catch (error) {
    throw TrawlError.from(error);
  } finally {
    forget();
    await opened?.cancelIfUnread?.();
  }
}

/** Copies, since a frame's memory is used again. */
function streamOf(schema: Uint8Array, batch?: IpcMessage): Uint8Array {
  const parts = batch === undefined ? [] : [messagePrefix(batch.header), batch.header, batch.body];
  return Buffer.concat([messagePrefix(schema), schema, ...parts, END_OF_STREAM]);
}

function listenersOf(options: RunOptions): Required<Pick<LoadControl, "onPlanned" | "onProgress" | "onWarning">> {
  // A submit can wait for the cluster before anything is planned.
  let outline: JobOutline = { version: "", unitCount: 0, planning: true, counts: {}, warnings: [] };
  return {
    onPlanned(planned) {
      outline = planned;
    },
    onProgress(latest) {
      const { progress: shown, unitCount: totalUnits } = withScans(outline, latest);
      const { units, rows, bytes, retries, profile, waiting } = shown;
      const { job, version, planning, counts } = outline;
      const figures = { ...counts, ...profile };
      const progress = { job, version, units, totalUnits, planning, rows, bytes, retries, profile: figures };
      options.onProgress?.({ ...progress, ...(waiting && { waiting }) });
    },
    onWarning: (warning) => options.onWarning?.(warning),
  };
}

/** The engine knows a cancel by its code, but a user's signal may have any reason, such as a TimeoutError. */
function cancelledBy({ signal }: CallOptions): [AbortSignal, forget: () => void] {
  const controller = new AbortController();
  const forget = onAbort(signal, () =>
    controller.abort(new TrawlError("CANCELLED", "The call was cancelled by its signal.", { cause: signal?.reason })),
  );
  return [controller.signal, forget];
}
