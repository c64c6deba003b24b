// One unit is one Stream Load, sent as it is read.

import type { Batch } from "../../shared/columns/column.ts";
import { sleep, systemClock } from "../../shared/runtime/clock.ts";
import { sourceUnavailable, TrawlError } from "../../shared/runtime/errors.ts";
import { retry } from "../../shared/runtime/retry.ts";
import type { WriteTask } from "../target.ts";
import { bodyHeaders, encodeBody } from "./body/body.ts";
import { type DorisClient, tooLarge } from "./client.ts";
import { LABEL_WAITS_MS, MAX_SPARES, unitLabel } from "./commit/labels.ts";
import { NoAnswer } from "./exchange.ts";
import { type DorisReceipt, type DorisSpec, isTwoPhase } from "./spec.ts";

/** The waits for a Doris that is restarting or overloaded. After the last, the unit's own retries take over. */
const RETRY_WAITS_MS = [250, 1_000];
/** The lowest default of a BE's streaming_load_max_mb. Past it, the BE may just cut the connection. */
const USUAL_MAX_BYTES = 10 * 2 ** 30;

/** The text of a unit. It can be offered again for as long as none of it has been taken. */
class Body implements AsyncIterator<Uint8Array> {
  rows = 0;
  sentBytes = 0;
  readonly chunks: AsyncGenerator<Uint8Array>;
  private first?: IteratorResult<Uint8Array>;

  constructor({ mapping }: DorisSpec, batches: AsyncIterable<Batch>) {
    this.chunks = encodeBody(mapping, this.counted(batches));
  }

  get isTouched(): boolean {
    return this.sentBytes > 0;
  }

  async isEmpty(): Promise<boolean> {
    this.first = await this.chunks.next();
    return this.first.done === true;
  }

  async next(): Promise<IteratorResult<Uint8Array>> {
    const chunk = (this.isTouched ? undefined : this.first) ?? (await this.chunks.next());
    this.sentBytes += chunk.value?.length ?? 0;
    return chunk;
  }

  private async *counted(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      this.rows += batch.rowCount;
      yield batch;
    }
  }
}

/** A failed attempt aborts nothing: another may have taken its label for its own. The job's clean-up does. */
export async function writeUnit(
  client: DorisClient,
  { spec, unit, rowsMayDiffer }: WriteTask<DorisSpec>,
  batches: AsyncIterable<Batch>,
): Promise<DorisReceipt> {
  const body = new Body(spec, batches);
  // In a Unique table every load that ends is visible, so with a spare label two attempts' rows could mix.
  const labels = rowsMayDiffer && !isTwoPhase(spec) ? 1 : MAX_SPARES;
  try {
    if (await body.isEmpty()) return { v: 1, unit };
    for (let spare = 0; spare < labels; spare++) {
      if (await loadPatiently(client, spec, unitLabel(spec.labels, unit, spare), body)) return { v: 1, unit, spare };
    }
    throw sourceUnavailable(
      `Doris is still running ${labels > 1 ? `${labels} earlier loads` : "an earlier load"} of unit ${unit}.`,
    );
  } finally {
    await body.chunks.return(undefined);
  }
}

/** Loads under this label, with retries. Returns false if another attempt keeps the label busy. */
async function loadPatiently(client: DorisClient, spec: DorisSpec, label: string, body: Body): Promise<boolean> {
  const { signal } = client.access;
  const retryWaits = [...RETRY_WAITS_MS];
  const pauseAfter = (error: unknown): number => {
    const waitMs = retryWaits.shift();
    if (body.isTouched || waitMs === undefined || !TrawlError.from(error).retryable) throw error;
    return waitMs;
  };
  for (const waitMs of [0, ...LABEL_WAITS_MS]) {
    if (waitMs > 0) await sleep(systemClock, waitMs, signal);
    if (await retry(() => loadOnce(client, spec, label, body), { pauseAfter, signal })) return true;
  }
  return false;
}

async function loadOnce(client: DorisClient, spec: DorisSpec, label: string, body: Body): Promise<boolean> {
  const headers = { ...bodyHeaders(spec.mapping), two_phase_commit: `${isTwoPhase(spec)}` };
  const outcome = await client.load(label, headers, body).catch(async (error) => {
    const existing = error instanceof NoAnswer && body.isTouched ? await client.state(label) : undefined;
    if (existing === "committed" || existing === "precommitted") return { existing };
    throw existing && body.sentBytes > USUAL_MAX_BYTES ? tooLarge("Doris cut off a load of over 10 GiB") : error;
  });
  if ("existing" in outcome && outcome.existing === "running") {
    if (body.isTouched) throw sourceUnavailable(`Doris is still running the load ${label}.`);
    return false;
  }
  for await (const _ of body.chunks); // Rows that were not sent must still be read and counted.
  if ("loadedRows" in outcome && outcome.loadedRows !== body.rows) {
    const what = `Doris took ${outcome.loadedRows} of the ${body.rows} rows of the load ${label}, and gave no reason`;
    throw new TrawlError("OUTPUT_FAILED", `${what}.`);
  }
  return true;
}
