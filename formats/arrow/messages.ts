// Finds the messages of an IPC file or stream: https://arrow.apache.org/docs/format/Columnar.html#encapsulated-message-format
import { bufferOf } from "../../shared/columns/column.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { damaged, FileFault, notOfFormat, overLimit, unsupported } from "../file-fault.ts";
import { FileWindow } from "../file-window.ts";
import { Table } from "./flatbuffer.ts";
import { HEADER_KIND, MESSAGE } from "./vocabulary.ts";

const FOOTER = { schema: 1, dictionaries: 2, batches: 3 };
const BLOCK_LONGS = 3;
const MAGIC = "ARROW1";
const TRAILER_BYTES = 4 + MAGIC.length;
const PREFIX_BYTES = 8;
const CONTINUATION = -1;
/** Arrow counts its versions from 0. */
const [V4, V5] = [3, 4];
const MAX_HEADER_BYTES = 256 * 1024 * 1024;
const HEADER_STEP_BYTES = 4096;

export interface Message {
  readonly start: number;
  readonly kind: number | undefined;
  readonly header: Table;
  readonly bodyStart: number;
  readonly end: number;
  /** Unions had a validity buffer until version 5. */
  readonly isBeforeV5: boolean;
}

export interface Outline {
  readonly schema: Table;
  /** Where the messages after the schema start and end. */
  readonly start: number;
  readonly end: number;
  /** Where each message starts, as a file's footer lists them. A stream has none. */
  readonly footer?: { readonly dictionaries: readonly number[]; readonly batches: readonly number[] };
}

export async function readOutline(file: InputFile): Promise<Outline> {
  if (file.size < PREFIX_BYTES) throw notOfFormat("Arrow");
  const window = headerWindow(file);
  const head = bufferOf(await window.read(0, PREFIX_BYTES));
  const magic = head.toString("latin1");
  if (magic.startsWith("FEA1")) throw unsupported("the Feather 1 format of pyarrow before 0.17");
  if (magic.startsWith(MAGIC)) return readFooter(file);
  // Arrow before 0.15 wrote a length with no marker before it.
  if (head.readInt32LE(0) !== CONTINUATION && head.readUInt32LE(0) > file.size) throw notOfFormat("Arrow");
  const first = await readMessage(window, 0);
  if (first?.kind !== HEADER_KIND.schema) throw notOfFormat("Arrow");
  return { schema: first.header, start: first.end, end: file.size };
}

/** For passing over messages without their bodies. */
export function headerWindow(file: InputFile): FileWindow {
  return new FileWindow(file, file.size, HEADER_STEP_BYTES);
}

async function readFooter(file: InputFile): Promise<Outline> {
  const trailer = bufferOf(await file.read(file.size - TRAILER_BYTES, TRAILER_BYTES));
  if (trailer.toString("latin1", 4) !== MAGIC) throw damaged(`it does not end in ${MAGIC}`);
  const length = checkedHeaderSize(trailer.readUInt32LE(0));
  const end = file.size - TRAILER_BYTES - length;
  const footer = Table.rootOf(await file.read(end, length));
  const schema = footer.table(FOOTER.schema);
  const startsOf = (vector: number): number[] =>
    footer.longs(vector, BLOCK_LONGS).filter((_, i) => i % BLOCK_LONGS === 0);
  const [dictionaries, batches] = [startsOf(FOOTER.dictionaries), startsOf(FOOTER.batches)];
  const isInOrder = (start: number, i: number, all: number[]): boolean => start > (all[i - 1] ?? 0) && start < end;
  if (!schema || !dictionaries.every(isInOrder) || !batches.every(isInOrder)) throw damaged("its footer is malformed");
  return { schema, start: 0, end, footer: { dictionaries, batches } };
}

/** Undefined at the end of a stream, which need not be marked. */
export async function readMessage(window: FileWindow, start: number): Promise<Message | undefined> {
  if (start === window.end) return undefined;
  let at = start;
  const take = async (count: number): Promise<Buffer> => {
    if (at + count > window.end) throw endsEarly();
    at += count;
    return bufferOf(await window.read(at - count, count));
  };
  let length = (await take(4)).readInt32LE(0);
  if (length === CONTINUATION) length = (await take(4)).readInt32LE(0);
  if (length === 0) {
    if (at === window.end) return undefined;
    throw new FileFault(
      "CORRUPT_DATA",
      "goes on after the end of its Arrow stream. If streams were joined, scan them as separate files.",
    );
  }
  // A copy, since reading the body moves the window.
  const message = Table.rootOf(Buffer.from(await take(checkedHeaderSize(length >>> 0))));
  const [header, version = 0] = [message.table(MESSAGE.header), message.short(MESSAGE.version)];
  if (header === undefined) throw damaged("a message has no header");
  if (version < V4) throw unsupported("the format of Arrow before 0.8");
  const end = at + (message.long(MESSAGE.bodyBytes) ?? 0);
  if (end < at || end > window.end) throw endsEarly();
  return { start, kind: message.byte(MESSAGE.headerKind), header, bodyStart: at, end, isBeforeV5: version < V5 };
}

function checkedHeaderSize(bytes: number): number {
  if (bytes > MAX_HEADER_BYTES) throw overLimit("a header has more than 256 MiB");
  return bytes;
}

function endsEarly(): Error {
  return damaged("it ends inside a message");
}
