import { readFileSync } from "node:fs";
import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import { inMemory } from "../../shared/storage/in-memory.ts";
import { checkRange, type InputFile } from "../../shared/storage/storage.ts";
import { type Row, rowsOfBatch, rowsOfIpc } from "../../testing/rows.ts";
import type { ByteRange, FormatFile, OpenOptions, ReadRequest } from "../format.ts";
import { type FormatName, loadFormat } from "../registry.ts";
import { checkLayout } from "./arrow-layout.ts";

interface MemoryFile extends InputFile {
  readonly reads: ByteRange[];
  mostAtOnce: number;
}

/** A file in memory that lists what was read of it. A remote one answers a turn of the event loop later. */
export function memoryFile(uri: string, bytes: Uint8Array, remote = false): MemoryFile {
  const contents = inMemory(uri, bytes);
  let underWay = 0;
  const read: InputFile["read"] = async (start, length, into) => {
    checkRange(contents, start, length);
    file.reads.push({ start, end: start + length });
    file.mostAtOnce = Math.max(file.mostAtOnce, ++underWay);
    if (remote) await new Promise(setImmediate);
    underWay--;
    return contents.read(start, length, into);
  };
  const file: MemoryFile = { ...contents, remote, reads: [], mostAtOnce: 0, read };
  return file;
}

export function bytesRead(file: { reads: ByteRange[] }): number {
  return file.reads.reduce((sum, { start, end }) => sum + end - start, 0);
}

export async function openFile(format: FormatName, file: InputFile, how: Partial<OpenOptions> = {}) {
  return (await loadFormat(format)).open(file, { options: {}, ...how });
}

export function openPath(format: FormatName, path: string, how?: Partial<OpenOptions>): Promise<FormatFile> {
  return openFile(format, memoryFile(path, readFileSync(path)), how);
}

/** Each batch as plain rows, once its layout is checked. All columns unless the request names some. */
export async function readBatches(file: FormatFile, request: Partial<ReadRequest> = {}) {
  const columns = request.columns ?? file.fields.map(({ name }) => name);
  const fields = columns.map((name) => resolveColumn(name, file.fields));
  const batches = [];
  for await (const { batch, firstRow, rowOffsets, next } of file.read({ ...request, columns })) {
    if (batch.rowCount > 0 || !request.dropsRows) checkLayout(fields, batch);
    const positions = Array.from({ length: batch.rowCount }, (_, row) => firstRow + (rowOffsets?.[row] ?? row));
    batches.push({ rows: rowsOfBatch(fields, batch), firstRow, positions, next });
  }
  return batches;
}

export async function readRows(file: FormatFile, request?: Partial<ReadRequest>): Promise<Row[]> {
  return (await readBatches(file, request)).flatMap(({ rows }) => rows);
}

export function rowsOfArrowFile(path: string): Row[] {
  return rowsOfIpc(readFileSync(path));
}
