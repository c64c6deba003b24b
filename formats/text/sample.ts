// Chooses the rows of a text that its types are inferred from.
import { mapAhead } from "../../shared/runtime/concurrency.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { CR, LF } from "./ascii.ts";
import { TextFault } from "./fault.ts";
import { HEAD_BYTES } from "./limits.ts";
import { type RowScanner, scanRows } from "./read.ts";
import type { TextSource } from "./source.ts";
import { type Text, type TextWindow, withWindow } from "./window.ts";

const MIB = 1024 * 1024;
/** These are for all the sampled files of a scan, which share them by their sizes. */
const WHOLE_BYTES = 32 * MIB;
const PLACES = 32;
/** Compressed text can only be read from its start. So a larger input is not gone through, and a longer text not to its end. */
const SKIMMED_INPUT_BYTES = 64 * MIB;
const SLOWLY_SKIMMED_INPUT_BYTES = 16 * MIB; // For bzip2 and xz, which take ten times as long as gzip.
const SKIMMED_TEXT_BYTES = 1024 * MIB;
const UNSKIMMED_BYTES = 8 * MIB;

const MIN_SKIMMED_BYTES = 16 * MIB;
const MIN_PLACES = 2;
const PLACE_BYTES = 64 * 1024;
const SKIM_STEP_BYTES = MIB;
const PLACES_AHEAD = 8;
const ALL = Number.POSITIVE_INFINITY;

/** Some bytes from the middle or the end of a file's text. */
export interface Excerpt {
  readonly start: number;
  readonly bytes: Uint8Array;
}

export interface Sampler {
  /** Takes note of the values in the rows that it scans. */
  readonly rows: RowScanner;
  /** Only passes over rows. */
  readonly skipper: RowScanner;
  /** Takes note of the rows that lie wholly inside the excerpt, if it can tell where they start. */
  see(excerpt: Excerpt): Promise<void>;
}

export interface SampleSize {
  /** From the option `sample-size`. */
  readonly sampleBytes?: number;
  /** The size of all files that are sampled for the scan; by default that of this one. */
  readonly inputBytes?: number;
}

/** Shows rows from `start` on to the sampler, and answers whether they were all. */
export function sampleRows(source: TextSource, sampler: Sampler, start: number, size: SampleSize): Promise<boolean> {
  const { file, isStoredPlainly } = source;
  const { sampleBytes, inputBytes = file.size } = size;
  const share = file.size / Math.max(inputBytes, 1);
  const shareOf = (bytes: number): number => Math.max(bytes * share, HEAD_BYTES);
  const { compression } = source.coding;
  const skimmedBytes =
    compression === "bzip2" || compression === "xz" ? SLOWLY_SKIMMED_INPUT_BYTES : SKIMMED_INPUT_BYTES;
  const isGoneThrough = inputBytes <= (isStoredPlainly ? WHOLE_BYTES : skimmedBytes);
  return withWindow(source, start, sampleBytes ?? (isGoneThrough ? ALL : 0), async (window) => {
    const readsAll = async (bytes: number): Promise<boolean> => {
      await scanUpTo(window, sampler.rows, start + bytes);
      await sampler.rows.checkLastRows?.(window);
      return window.offset < start + bytes;
    };
    if (sampleBytes !== undefined) return readsAll(sampleBytes);
    if (isStoredPlainly) {
      const places = Math.max(Math.ceil(PLACES * share), MIN_PLACES);
      const isSmall = isGoneThrough || file.size <= HEAD_BYTES + (places + 1) * PLACE_BYTES;
      if (await readsAll(isSmall ? ALL : HEAD_BYTES)) return true;
      await samplePlaces(file, sampler, places);
      return false;
    }
    if (!isGoneThrough) return readsAll(shareOf(UNSKIMMED_BYTES));
    if (await readsAll(shareOf(WHOLE_BYTES))) return true;
    await skim(window, sampler, Math.max(shareOf(SKIMMED_TEXT_BYTES), MIN_SKIMMED_BYTES));
    return false;
  });
}

/** For `catch`. A fault past a file's head is left to the read, since a scan with a limit may never get there. */
export function unlessLate(thrown: unknown): false {
  if (thrown instanceof TextFault && thrown.offset > HEAD_BYTES) return false;
  throw thrown;
}

export async function scanUpTo(window: TextWindow, scanner: RowScanner, end: number): Promise<void> {
  while ((await scanRows(window, scanner, end, ALL)) > 0);
}

/** Evenly spaced places, of which the last is the file's end. */
async function samplePlaces(file: InputFile, sampler: Sampler, count: number): Promise<void> {
  const step = (file.size - HEAD_BYTES) / count;
  const starts = Array.from({ length: count }, (_, i) => Math.ceil(file.size - PLACE_BYTES - (count - 1 - i) * step));
  const read = async (start: number): Promise<Excerpt> => ({ start, bytes: await file.read(start, PLACE_BYTES) });
  for await (const { start, bytes } of mapAhead(starts, PLACES_AHEAD, read)) {
    const isLast = start + bytes.length === file.size;
    await sampler.see({ start, bytes: isLast ? Buffer.concat([bytes, Uint8Array.of(LF)]) : bytes }).catch(unlessLate);
  }
}

/** Looks at some rows after every step, and at the last ones. */
async function skim(window: TextWindow, { rows, skipper }: Sampler, end: number): Promise<void> {
  for (let place = window.offset + SKIM_STEP_BYTES; window.offset < end; ) {
    while (skipper.scan(window, window.end - PLACE_BYTES, ALL) > 0);
    if (window.offset >= place) {
      while (rows.scan(window, window.end, ALL) > 0);
      place = window.offset + SKIM_STEP_BYTES;
    }
    if (!(await window.fill())) return scanUpTo(window, rows, ALL);
  }
}

/** The excerpt up to its last line end, at its true offsets. */
export function linesOf({ start, bytes }: Excerpt): Text {
  const end = Math.max(bytes.lastIndexOf(LF), bytes.lastIndexOf(CR)) + 1;
  return {
    async *chunks(from) {
      yield bytes.subarray(from - start, end);
    },
  };
}
