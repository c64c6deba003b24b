import type { Batch } from "../shared/columns/column.ts";
import type { Field } from "../shared/columns/types.ts";
import type { Predicate } from "../shared/predicate/predicate.ts";
import type { Options } from "../shared/runtime/options.ts";
import type { InputFile } from "../shared/storage/storage.ts";
import type { RowSpan } from "./row-spans.ts";

/** Turns one file's bytes into batches. Every error is a TrawlError that names the file. */
export interface Format {
  /** The options that `open` reads. */
  readonly optionNames: readonly string[];
  /** Reads the header or footer. The caller keeps `file` open while it uses the result, and closes it. */
  open(file: InputFile, how: OpenOptions): Promise<FormatFile>;
  /**
   * Refuses what shows only when planning compares the sampled files of one scan, which may be just one. `options` is
   * the very object that they were opened with, so a format can look up by it what else it found in them. What it
   * gives is plain JSON, and comes back as `together` when any file of the scan is opened.
   */
  checkTogether?(files: readonly FileSchema[], options: Options): unknown;
}

export interface FileSchema {
  readonly uri: string;
  readonly fields: readonly Field[];
}

export interface OpenOptions {
  readonly options: Options;
  /**
   * The columns that planning settled on. A text format then infers nothing: its `fields` are those of these that the
   * file has or may have, and any other column is a SCHEMA_MISMATCH. A format that stores its schema takes from these only
   * the units of timestamps that it stores without one.
   */
  readonly planned?: readonly Field[];
  readonly together?: unknown;
  /** The size of all the files that planning samples. A text format reads more of each if they are small. */
  readonly inputBytes?: number;
  /**
   * Set if `planned` is a table's own schema. Timestamps that are stored with more digits are then cut to the planned
   * unit. One that lies beyond that unit's years is reported here, and becomes the unit's first or last value.
   */
  readonly ofTable?: { onFarTimestamp(column: string): void };
}

/** Leads to a nested field: by name into a struct, by 0 to a list's item or a map's key, and by 1 to a map's value. */
export type FieldPath = readonly (string | number)[];

export interface FormatFile {
  readonly fields: readonly Field[];
  /** What planning should tell the user about how the fields were inferred. */
  readonly warnings?: readonly string[];
  /** The timestamps that are in microseconds only because nanoseconds would not reach all their values. */
  readonly farTimestamps?: readonly FieldPath[];
  /** Cuts the file into ranges of about `targetBytes` that hold each row once, less those the predicate rules out. */
  split(targetBytes: number, predicate: Predicate): Promise<ByteRange[]>;
  /** The rows of one result of `split`, or of the whole file. Only a format whose footer tells them has it. */
  countRows?(range?: ByteRange): number;
  /**
   * Yields the same rows in the same order on every call, in non-empty batches of about `BATCH_BYTES`, in memory that
   * does not grow with the file. Several reads of one file may be under way. Leaving the loop frees everything.
   */
  read(request: ReadRequest): AsyncIterable<FormatBatch>;
}

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface ReadRequest {
  /** Names from `fields`, in the order wanted. With none, batches only count rows. */
  readonly columns: readonly string[];
  /** Bound to `fields`. It only lets the reader skip rows; those it yields may not match. */
  readonly predicate?: Predicate;
  /**
   * Lets a batch leave out single rows that fail the predicate, and have no rows, to show progress. Only the tests of
   * `columns` are used for that.
   */
  readonly dropsRows?: boolean;
  /** Where an index says that all matching rows lie. It only lets the reader skip the others. */
  readonly candidates?: readonly RowSpan[];
  /** One result of `split`; the whole file by default. */
  readonly range?: ByteRange;
  /** A batch's `next` from a read of the same range, or any `{ row }`. */
  readonly from?: FilePosition;
  /** The first row not wanted. */
  readonly endRow?: number;
}

/** Rows are counted from the start of the range, skipped ones included; in a whole file they are physical positions. */
export interface FilePosition {
  readonly row: number;
  /** The format's own whole numbers, such as a byte offset and a line, that let it jump to `row`. */
  readonly seek?: readonly number[];
}

export interface FormatBatch {
  /** Consecutive rows of the file, from `firstRow` on, unless there are `rowOffsets`. */
  readonly batch: Batch;
  readonly firstRow: number;
  /** Only with `dropsRows`: how far each row lies after `firstRow`. The other rows before `next` do not match. */
  readonly rowOffsets?: Int32Array;
  readonly next: FilePosition;
}

/** The writer may reuse `bytes` once the call resolves. */
export interface ByteSink {
  write(bytes: Uint8Array): Promise<void>;
}

/** Encodes batches as one file, in bounded memory. Calls do not overlap, and none follows a failure. */
export interface BatchWriter {
  readonly rowCount: number;
  /** About how large the file would be if it ended now; exact once it has. */
  readonly size: number;
  write(batch: Batch): Promise<void>;
  /** Writes the file's end. The sink is the caller's to close. */
  finish(): Promise<void>;
}
