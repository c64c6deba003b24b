// Most JSON has one object a line, which can be cut into ranges and needs no framing. So a file is read that way until
// its grammar says otherwise, and then again from its start, through the framer.
import { isUtf8 } from "node:buffer";
import { bufferOf } from "../../shared/columns/column.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { FormatBatch, ReadRequest } from "../format.ts";
import { TextFault } from "../text/fault.ts";
import { HEAD_BYTES } from "../text/limits.ts";
import { type RowDecoder, readBatches } from "../text/read.ts";
import { scanUpTo } from "../text/sample.ts";
import { TextSource } from "../text/source.ts";
import { withWindow } from "../text/window.ts";
import { Framer } from "./framer.ts";
import { JsonScanner, JsonSyntaxFault } from "./scanner.ts";

export const MULTILINE = "jsonl.multiline";
const GLANCE_BYTES = 16 * 1024;

/** Its offsets count bytes of the framer's output. */
export class FramedSource extends TextSource {
  constructor(private readonly unframed: TextSource) {
    super(unframed.file, unframed.coding);
  }

  override get seekable(): boolean {
    return false;
  }

  override async *chunks(start: number, until: number): AsyncGenerator<Uint8Array> {
    const framer = new Framer();
    for await (const chunk of this.unframed.chunks(0, until)) {
      const lines = framer.push(chunk);
      if (framer.written > start) yield lines.subarray(Math.max(start - framer.written + lines.length, 0));
      if (framer.problem === undefined) continue;
      if (!mayBeText(chunk)) throw this.notUtf8(framer.written);
      break;
    }
    framer.finish();
    if (framer.problem !== undefined) throw new JsonSyntaxFault(framer.written, framer.problem, framer.mayBeValid);
  }

  protected override async lineAt(offset: number): Promise<number> {
    const framer = new Framer(undefined, offset + 1);
    for await (const chunk of this.unframed.chunks(0, offset)) {
      framer.push(chunk);
      if (framer.hasStopped) break;
    }
    return framer.line;
  }
}

/** UTF-16 is valid UTF-8 where it spells ASCII, but has zeros. A chunk may start and end inside a character. */
function mayBeText(chunk: Uint8Array): boolean {
  const isAscii = (byte: number): boolean => byte < 0x80;
  return !chunk.includes(0) && isUtf8(chunk.subarray(chunk.findIndex(isAscii), chunk.findLastIndex(isAscii)));
}

/** Whether the lines could not be read for a reason that framing may remove. */
export function callsForFraming(thrown: unknown): boolean {
  const fault = thrown instanceof TrawlError ? thrown.cause : thrown;
  return fault instanceof JsonSyntaxFault || (fault instanceof TextFault && fault.code === "LIMIT_EXCEEDED");
}

/** Saves gathering the longest allowed line of a large file that is all one line. */
export async function startsUnlikeLines(source: TextSource): Promise<boolean> {
  if (!source.seekable || source.file.size <= HEAD_BYTES) return false;
  for await (const chunk of source.chunks(0, 0)) {
    return /^\s*\[|^.*\} ?\{"[^"]*":/.test(bufferOf(chunk).toString("utf8", 0, GLANCE_BYTES));
  }
  return false;
}

export async function headIsLines(source: TextSource): Promise<boolean> {
  if (await startsUnlikeLines(source)) return false;
  const scanner = new JsonScanner();
  const rows = scanner.rowScanner((at) => scanner.skipValue(at, 0));
  return withWindow(source, 0, 0, (window) => scanUpTo(window, rows, HEAD_BYTES)).then(
    () => true,
    (thrown) => (thrown instanceof TextFault ? false : Promise.reject(thrown)),
  );
}

/** The `seek` of framed text is 0 and then its offset, so that no reader of lines takes it for a place in the file. */
export async function* readInAnyLayout(
  source: TextSource,
  request: ReadRequest,
  isMultiline: boolean,
  makeDecoder: () => RowDecoder,
): AsyncGenerator<FormatBatch> {
  const { range, from = { row: 0 } } = request;
  const isWhole = range === undefined || !source.seekable || (range.start === 0 && range.end >= source.file.size);
  const framedOffset = from.seek?.[1];
  let { row } = from;
  if (!isWhole || !(isMultiline || framedOffset !== undefined || (await startsUnlikeLines(source)))) {
    try {
      for await (const batch of readBatches(source, request, makeDecoder)) {
        row = batch.next.row;
        yield batch;
      }
      return;
    } catch (thrown) {
      if (!callsForFraming(thrown)) throw thrown;
      const { code, message } = thrown as TrawlError;
      const advice = `If objects share a line or are spread over several, set -o ${MULTILINE}=true to read the file as a whole.`;
      if (!isWhole) throw new TrawlError(code, `${message} ${advice}`);
    }
  }
  const rest = { ...request, from: { row, seek: framedOffset === undefined ? undefined : [framedOffset] } };
  for await (const batch of readBatches(new FramedSource(source), rest, makeDecoder)) {
    yield { ...batch, next: { row: batch.next.row, seek: [0, ...(batch.next.seek ?? [])] } };
  }
}
