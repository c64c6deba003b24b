import { TextSource } from "../../../formats/text/source.ts";
import { TextWindow } from "../../../formats/text/window.ts";
import { BatchBuilder } from "../../../shared/columns/builder.ts";
import { BATCH_BYTES, bufferOf } from "../../../shared/columns/column.ts";
import { corruptData, notSupported } from "../../../shared/runtime/errors.ts";
import { type Access, openStorage } from "../../../shared/storage/open-storage.ts";
import type { InputFile } from "../../../shared/storage/storage.ts";
import { resolveLocation } from "../../../shared/storage/uri.ts";
import type { ReadTask, SourceBatch } from "../../source.ts";
import { located, parserFor } from "./parse/formats.ts";
import { type ChangeParser, CUT } from "./parse/parser.ts";
import { ChangeRows } from "./parse/rows.ts";
import { Repeats } from "./repeats.ts";
import { type FeedSpec, migrated, type PlannedFile, type StoredUnit } from "./spec.ts";

const MAX_BATCH_ROWS = 128 * 1024;

/** The position after the last row that was delivered. */
interface FeedCursor {
  readonly v: 1;
  readonly file: number;
  readonly offset: number;
}

export async function* readFiles(task: ReadTask<FeedSpec, StoredUnit>, access: Access): AsyncGenerator<SourceBatch> {
  const { selection } = task;
  const unit = migrated(task.unit);
  const spec = { ...task.spec, start: unit.start ?? task.spec.start, end: unit.end ?? task.spec.end };
  const from: FeedCursor =
    task.cursor.length === 0 ? { v: 1, file: 0, offset: 0 } : JSON.parse(bufferOf(task.cursor).toString());
  if (spec.v !== 1 || unit.v !== 2 || from.v !== 1) throw notSupported("This TiCDC scan was planned by a newer trawl.");
  const storage = openStorage({ ...access, options: resolveLocation(spec.location, access.options).options });
  const builder = new BatchBuilder(selection.fields);
  const repeats = new Repeats();
  function* flush(file: number, offset: number): Generator<SourceBatch> {
    yield { batch: builder.finish(), next: Buffer.from(JSON.stringify({ v: 1, file, offset } satisfies FeedCursor)) };
    builder.reset();
  }
  for (const [index, file] of unit.files.entries()) {
    const delivered = index < from.file ? file.size : index === from.file ? from.offset : 0;
    // Rows that were delivered are read again only to know their repeats.
    if (delivered >= file.size && file.overlappedFrom === undefined) continue;
    const columns = spec.versions[file.version];
    const rows = new ChangeRows(builder, selection.fields, columns, spec.encoding);
    const hasKey = columns.some(({ isKey }) => isKey);
    repeats.startFile(index, file, hasKey);
    const reader = new FileReader(spec, file, rows, repeats, delivered);
    for await (const offset of reader.read(storage.open(file))) {
      if (builder.byteSize() >= BATCH_BYTES || builder.rowCount >= MAX_BATCH_ROWS) yield* flush(index, offset);
    }
  }
  if (builder.rowCount > 0) yield* flush(unit.files.length, 0);
}

class FileReader {
  private readonly parser: ChangeParser;
  private readonly start: bigint;
  private readonly end: bigint;
  private latest = 0n;

  constructor(
    spec: FeedSpec,
    private readonly file: PlannedFile,
    private readonly rows: ChangeRows,
    private readonly repeats: Repeats,
    private readonly delivered: number,
  ) {
    this.parser = parserFor(file.uri, spec.encoding);
    [this.start, this.end] = [BigInt(spec.start), BigInt(spec.end)];
  }

  /** Appends some rows, yields the offset after them, and so on. It closes `input`. */
  async *read(input: InputFile): AsyncGenerator<number> {
    const source = new TextSource(input, { compression: "none" });
    const overlaps = (this.file.overlapsUpTo ?? this.file.overlappedFrom) !== undefined;
    const window = new TextWindow(source, overlaps ? 0 : this.delivered, input.size);
    try {
      while (await window.fill()) {
        this.readRows(window);
        yield window.offset;
      }
      if (window.position < window.end) throw corruptData(`${input.uri} has a quote that is never closed.`);
    } catch (error) {
      throw await source.explain(error);
    } finally {
      await window.close();
      input.close();
    }
  }

  private readRows(window: TextWindow): void {
    const { parser } = this;
    try {
      for (;;) {
        const after = parser.next(window.bytes, window.position, window.end);
        if (after === CUT) break;
        if (parser.commitTs !== undefined && this.isNew(parser.commitTs) && window.offset >= this.delivered)
          parser.appendTo(this.rows);
        window.position = after;
      }
    } catch (error) {
      throw located(error, this.file.uri, window.offset);
    }
  }

  private isNew(commitTs: bigint): boolean {
    // Planning took the first and the last row for the whole file.
    if (commitTs < this.latest)
      throw corruptData("the commit timestamp falls, which it never does in a file of TiCDC.");
    this.latest = commitTs;
    return commitTs > this.start && commitTs <= this.end && this.repeats.isNew(commitTs, this.parser);
  }
}
