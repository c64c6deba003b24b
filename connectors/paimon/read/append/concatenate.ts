import { overlapsSpans } from "../../../../formats/row-spans.ts";
import { mapAhead } from "../../../../shared/runtime/concurrency.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import type { PaimonCursor } from "../cursor.ts";
import { DataFileReader } from "../files/data-file.ts";
import { indexedRows } from "../files/indexed-rows.ts";
import type { OutgoingRows } from "../rows.ts";
import { keyPredicate, type UnitScan } from "../scan.ts";

/** On an object store, opening a small file takes about as long as reading it. */
const FILES_OPENED_AHEAD = 4;

/** Reads the unit's files one after another, with no merging. */
export async function* concatenateFiles(scan: UnitScan, cursor: PaimonCursor): AsyncGenerator<OutgoingRows> {
  const { unit, fields } = scan;
  const predicate = unit.mode === "stream" && hasPrimaryKey(scan.branch.schema) ? keyPredicate(scan) : scan.predicate;
  const remaining = unit.files
    .map((file, part) => {
      const { row = 0, seek } = part === cursor.part ? cursor : {};
      const from = { row: Math.max(row, unit.rowRange?.start ?? 0), seek };
      return { file, part, from, endRow: Math.min(unit.rowRange?.end ?? file.rowCount, file.rowCount) };
    })
    .filter(({ part, from, endRow }) => part >= cursor.part && (from.row === 0 || from.row < endRow));
  const opened = mapAhead(
    remaining,
    FILES_OPENED_AHEAD,
    async (range) => {
      const candidates = await indexedRows(scan, range.file, predicate);
      const isRuledOut = candidates !== undefined && !overlapsSpans(candidates, range.from.row, range.endRow);
      return { ...range, candidates, data: isRuledOut ? undefined : await DataFileReader.open(scan, range.file) };
    },
    ({ data }) => data?.close(),
  );
  for await (const { data, file, part, candidates, from, endRow } of opened) {
    if (data === undefined) continue;
    try {
      const request = { fields, predicate, dropsRows: true, candidates, from, endRow };
      for await (const { batch, picked, firstRow, rowOffsets, next } of data.read(request)) {
        const lastRow = batch.rowCount - 1;
        const cursorAfter = (row: number): PaimonCursor => ({
          part,
          ...(row === lastRow ? next : { row: firstRow + (rowOffsets?.[row] ?? row) + 1 }),
        });
        yield { batch, picked, lastRow, cursorAfter, snapshotId: file.snapshotId };
      }
    } finally {
      data.close();
    }
  }
}
