import { BatchBuilder } from "../../shared/columns/builder.ts";
import { BATCH_BYTES, type Batch, byteSize, type Column } from "../../shared/columns/column.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { checkBatch, MAX_ROW_BYTES, rowTooLarge } from "../decoded-batch.ts";
import { damaged } from "../file-fault.ts";
import { FileWindow } from "../file-window.ts";
import type { FormatBatch, ReadRequest } from "../format.ts";
import { StoredArray } from "./arrays.ts";
import { Body, LOCAL_WHOLE_BYTES, misfit, REMOTE_WHOLE_BYTES } from "./body.ts";
import { Budget, OverBudget } from "./budget.ts";
import { Dictionaries } from "./dictionaries.ts";
import { type Message, type Outline, readMessage } from "./messages.ts";
import type { StoredField } from "./schema.ts";
import { HEADER_KIND } from "./vocabulary.ts";

const MAX_BATCH_ROWS = 128 * 1024;
const MAX_BATCH_BYTES = 1.5 * BATCH_BYTES;
/** Smaller batches of the file are gathered into one. */
const MIN_BATCH_BYTES = BATCH_BYTES / 8;

export interface ArrowFile {
  readonly file: InputFile;
  readonly outline: Outline;
  readonly columns: readonly StoredField[];
}

/** `wanted` has places in `columns`. A position's `seek` is the start of a message and the number of its first row. */
export async function* readRows(
  arrow: ArrowFile,
  wanted: readonly number[],
  request: ReadRequest,
): AsyncGenerator<FormatBatch> {
  const gathered = new BatchBuilder(wanted.map((place) => arrow.columns[place].field));
  let last: FormatBatch | undefined;
  function* flush(): Generator<FormatBatch> {
    if (last === undefined || gathered.rowCount === 0) return;
    yield { batch: gathered.finish(), firstRow: last.next.row - gathered.rowCount, next: last.next };
    gathered.reset();
  }
  for await (const slice of readSlices(arrow, wanted, request)) {
    const { batch } = slice;
    if (gathered.rowCount === 0 && byteSize(batch.columns) >= MIN_BATCH_BYTES) yield slice;
    else {
      gathered.appendRange(batch, 0, batch.rowCount);
      last = slice;
      if (gathered.byteSize() >= BATCH_BYTES / 2 || gathered.rowCount >= MAX_BATCH_ROWS) yield* flush();
    }
  }
  yield* flush();
}

async function* readSlices(
  arrow: ArrowFile,
  wanted: readonly number[],
  request: ReadRequest,
): AsyncGenerator<FormatBatch> {
  const { file, outline, columns } = arrow;
  const { range = outline, from = { row: 0 }, endRow = Number.POSITIVE_INFINITY } = request;
  const fields = wanted.map((place) => columns[place].field);
  const dictionaries = new Dictionaries(wanted.map((place) => columns[place]));
  const window = new FileWindow(file, file.size, (file.remote ? REMOTE_WHOLE_BYTES : LOCAL_WHOLE_BYTES) / 4);
  const slicer = new Slicer();
  let [start, firstRow] = from.seek ?? [range.start, 0];
  for await (const message of messagesOf(window, outline, start, range.end, dictionaries.areNeeded)) {
    if (firstRow >= endRow) return;
    if (message.kind === HEADER_KIND.dictionary) {
      await dictionaries.update(message.header, (batch) => new Body(batch, message, file, window));
      continue;
    }
    const body = new Body(message.header, message, file, window);
    const all = columns.map((stored) => new StoredArray(stored, body, dictionaries.of));
    if (all.some(({ length }) => length !== body.rowCount)) throw misfit();
    const arrays = wanted.map((place) => all[place]);
    const end = Math.min(body.rowCount, endRow - firstRow);
    for (let row = Math.max(from.row - firstRow, 0); row < end; ) {
      const batch = checkBatch(fields, await slicer.next(arrays, row, end));
      const broken = fields.find(({ nullable }, i) => !nullable && batch.columns[i].nullCount > 0);
      if (broken !== undefined) throw damaged(`column "${broken.name}" is declared NOT NULL but has a null`);
      yield {
        batch,
        firstRow: firstRow + row,
        next: { row: firstRow + row + batch.rowCount, seek: [message.start, firstRow] },
      };
      row += batch.rowCount;
    }
    firstRow += body.rowCount;
  }
}

/** The batches that start between the two offsets, each after the dictionaries that it needs. */
export async function* messagesOf(
  window: FileWindow,
  outline: Outline,
  start: number,
  end: number,
  needsDictionaries: boolean,
): AsyncGenerator<Message> {
  const { footer } = outline;
  if (footer !== undefined) {
    const batches = footer.batches.filter((at) => at >= start && at < end);
    for (const [kind, places] of [
      [HEADER_KIND.dictionary, needsDictionaries ? footer.dictionaries : []],
      [HEADER_KIND.batch, batches],
    ] as const) {
      for (const at of places) {
        const message = await readMessage(window, at);
        if (message?.kind !== kind) throw damaged("its footer points to a wrong place");
        yield message;
      }
    }
    return;
  }
  for (let at = needsDictionaries ? outline.start : start; at < end; ) {
    const message = await readMessage(window, at);
    if (message === undefined) return;
    const isDictionary = message.kind === HEADER_KIND.dictionary;
    if (!isDictionary && message.kind !== HEADER_KIND.batch)
      throw damaged("a message is neither a batch nor a dictionary");
    if (isDictionary || at >= start) yield message;
    at = message.end;
  }
}

/** Cuts arrays into batches by their size in bytes, going by the rows before. */
class Slicer {
  private rows = MAX_BATCH_ROWS;

  async next(arrays: readonly StoredArray[], start: number, end: number): Promise<Batch> {
    for (;;) {
      const rowCount = Math.min(this.rows, end - start);
      const budget = new Budget(rowCount === 1 ? MAX_ROW_BYTES : MAX_BATCH_BYTES);
      try {
        const columns: Column[] = [];
        for (const array of arrays) columns.push(await array.read(start, start + rowCount, budget));
        const fitting = Math.floor((rowCount * BATCH_BYTES) / (budget.spent + 1));
        // Whole bytes of a bitmap need no shifting.
        this.rows = Math.min(fitting > 64 ? fitting - (fitting % 8) : Math.max(fitting, 1), MAX_BATCH_ROWS);
        return { rowCount, columns };
      } catch (thrown) {
        if (!(thrown instanceof OverBudget)) throw thrown;
        if (rowCount === 1) throw rowTooLarge();
        this.rows = Math.ceil(rowCount / 4);
      }
    }
  }
}
