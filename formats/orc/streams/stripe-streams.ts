import { damaged } from "../../file-fault.ts";
import { FileWindow } from "../../file-window.ts";
import { fetchTogether } from "../../preload.ts";
import type { StreamKind, StripeLayout } from "../stripe-layout.ts";
import type { Tail } from "../tail.ts";
import { ByteStream } from "./byte-stream.ts";
import { type IntegerBytes, IntegerRuns } from "./integer-runs.ts";
import { BooleanRuns, ByteRuns } from "./runs.ts";

const MIN_STEP_BYTES = 64 * 1024;
const LOCAL_STEP_BYTES = 256 * 1024;
const MAX_REMOTE_STEP_BYTES = 4 * 1024 * 1024;
const REMOTE_BYTES_PER_STRIPE = 16 * 1024 * 1024;

const USUAL_CHUNK_BYTES = 256 * 1024;
const USUAL_EXPANSION = 3;
/** Decoders look some thousands of values ahead. */
const DECODER_BYTES = 16 * 1024;
const DATA_STREAMS: readonly StreamKind[] = ["present", "data", "length", "dictionary", "secondary"];

/** About what a column's open streams hold: a step of each as stored, and a chunk of it decompressed. */
export function heldByStreams(layout: StripeLayout, column: number): number {
  return DATA_STREAMS.reduce((held, kind) => {
    const stream = layout.streamOf(column, kind);
    if (stream === undefined) return held;
    const stored = stream.end - stream.start;
    const decompressed = Math.min(
      stored * USUAL_EXPANSION,
      kind === "dictionary" ? Number.POSITIVE_INFINITY : USUAL_CHUNK_BYTES,
    );
    return held + DECODER_BYTES + Math.min(stored, LOCAL_STEP_BYTES) + decompressed;
  }, 0);
}

/**
 * Opens a stripe's streams, each with its own window on the file, so that memory does not grow with the stripe.
 *
 * To start at a later group of rows, `positions` has each column's entry of the row index. Its numbers are used up as
 * the streams are opened, so a column must open them in the order of the specification.
 */
export class StripeStreams {
  private readonly opened: { window: FileWindow; start: number }[] = [];
  private readonly stepBytes: number;

  constructor(
    readonly tail: Tail,
    readonly layout: StripeLayout,
    columnCount: number,
    private readonly positions?: Map<number, number[]>,
  ) {
    const share = Math.max(Math.floor(REMOTE_BYTES_PER_STRIPE / columnCount), MIN_STEP_BYTES);
    this.stepBytes = Math.min(share, tail.file.remote ? MAX_REMOTE_STEP_BYTES : LOCAL_STEP_BYTES);
  }

  bytes(column: number, kind: StreamKind): ByteStream {
    const offset = this.nextPosition(column);
    return this.open(column, kind, offset, this.tail.decompress ? this.nextPosition(column) : 0);
  }

  byteRuns(column: number): ByteRuns {
    return new ByteRuns(this.bytes(column, "data"), this.nextPosition(column));
  }

  booleans(column: number, kind: StreamKind): BooleanRuns {
    return new BooleanRuns(this.bytes(column, kind), this.nextPosition(column) * 8 + this.nextPosition(column));
  }

  /** Undefined when the stripe has no null in the column. */
  present(column: number): BooleanRuns | undefined {
    return this.layout.streamOf(column, "present") && this.booleans(column, "present");
  }

  integers(column: number, kind: StreamKind, sign: "signed" | "unsigned", width: IntegerBytes): IntegerRuns {
    const encoding = { version: this.layout.encodingOf(column).runVersion, signed: sign === "signed", width };
    return new IntegerRuns(this.bytes(column, kind), encoding, this.nextPosition(column));
  }

  /** Always version 2, whatever encoding the stripe names. */
  previewDecimals(column: number): IntegerRuns {
    const encoding = { version: 2, signed: true, width: 8 } as const;
    return new IntegerRuns(this.bytes(column, "data"), encoding, this.nextPosition(column));
  }

  /** A dictionary is read whole, wherever the rows start. */
  dictionary(column: number): { bytes: ByteStream; lengths: IntegerRuns } {
    const encoding = { version: this.layout.encodingOf(column).runVersion, signed: false, width: 4 } as const;
    const lengths = new IntegerRuns(this.open(column, "length", 0, 0), encoding, 0);
    return { bytes: this.open(column, "dictionary", 0, 0), lengths };
  }

  /** Fetches the beginnings of all opened streams at once, which for a small stripe is all that it needs. */
  async preload(): Promise<void> {
    if (!this.tail.file.remote) return;
    const heads = this.opened.map(({ window, start }) => ({
      start,
      end: Math.min(start + this.stepBytes, window.end),
    }));
    const fetched = await fetchTogether(this.tail.file, heads);
    for (const [index, { window }] of this.opened.entries()) window.startWith(fetched[index]);
  }

  /** Writers may leave out a stream that would be empty. */
  private open(column: number, kind: StreamKind, offset: number, skip: number): ByteStream {
    const { start, end } = this.layout.streamOf(column, kind) ?? { start: 0, end: 0 };
    const window = new FileWindow(this.tail.file, end, this.stepBytes);
    if (start + offset < end) this.opened.push({ window, start: start + offset });
    return new ByteStream(window, start + offset, this.tail.decompress, skip);
  }

  private nextPosition(column: number): number {
    const position = this.positions ? this.positions.get(column)?.shift() : 0;
    if (position === undefined) throw damaged("an entry of its index is too short");
    return position;
  }
}
