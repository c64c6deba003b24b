// Rows that a worker has already put into the reader's output format. They travel in frames like record batches, and their
// header says what they are, so a server that relays them need not know. Only trawl's own client asks for them.
import { bufferOf } from "../shared/columns/column.ts";
import type { IpcMessage } from "../shared/columns/ipc/messages.ts";
import type { ColumnMetaData } from "./parquet/metadata.ts";

/** No header of a record batch starts so, since that starts with an offset within itself. The last byte is the version. */
const MARK = Uint8Array.of(0xff, 0xff, 0xff, 1);

export interface Encoded {
  /** For lines: how many cells got an apostrophe. */
  readonly formulas?: number;
  /** For a row group of Parquet. */
  readonly chunks?: readonly ColumnMetaData[];
}

/** Copies the parts into a body that `allocate` supplies. */
export function encodedMessage(
  what: Encoded,
  parts: readonly Uint8Array[],
  allocate: (bytes: number) => Uint8Array,
): IpcMessage {
  const body = allocate(parts.reduce((bytes, part) => bytes + part.length, 0));
  let at = 0;
  for (const part of parts) {
    body.set(part, at);
    at += part.length;
  }
  // A pooled Buffer would take its whole pool to the other thread.
  return { header: new Uint8Array(Buffer.concat([MARK, Buffer.from(JSON.stringify(what, bytesAsText))])), body };
}

/** Undefined for a record batch. */
export function encodedOf({ header }: IpcMessage): Encoded | undefined {
  if (Buffer.compare(header.subarray(0, MARK.length), MARK) !== 0) return undefined;
  return JSON.parse(bufferOf(header).toString("utf8", MARK.length), textAsBytes);
}

function bytesAsText(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Uint8Array ? { base64: bufferOf(original).toString("base64") } : value;
}

function textAsBytes(_: string, value: { base64?: string } | null): unknown {
  return value?.base64 === undefined ? value : Buffer.from(value.base64, "base64");
}
