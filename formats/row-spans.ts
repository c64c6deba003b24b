import { firstFailing } from "../shared/runtime/search.ts";

/** The rows from `start` up to, but without, `end`. Lists of spans are in rising order, and none is empty. */
export interface RowSpan {
  readonly start: number;
  readonly end: number;
}

/** Appends a span, or lengthens the last one if it ends at most `maxGap` rows before. */
export function addSpan(spans: RowSpan[], start: number, end: number, maxGap = 0): void {
  if (start >= end) return;
  const last = spans.at(-1);
  if (last !== undefined && start - last.end <= maxGap) spans[spans.length - 1] = { start: last.start, end };
  else spans.push({ start, end });
}

/** The parts of `spans` that lie from `start` up to `end`. */
export function spansWithin(spans: readonly RowSpan[], start: number, end: number): RowSpan[] {
  const within: RowSpan[] = [];
  for (let i = firstEndingAfter(spans, start); i < spans.length && spans[i].start < end; i++) {
    addSpan(within, Math.max(spans[i].start, start), Math.min(spans[i].end, end));
  }
  return within;
}

export function overlapsSpans(spans: readonly RowSpan[], start: number, end: number): boolean {
  return spans[firstEndingAfter(spans, start)]?.start < end;
}

/** From the first row of some spans to the last. */
export function hullOf(spans: readonly RowSpan[]): RowSpan {
  return { start: spans[0].start, end: spans[spans.length - 1].end };
}

function firstEndingAfter(spans: readonly RowSpan[], row: number): number {
  return firstFailing(0, spans.length, (i) => spans[i].end <= row);
}
