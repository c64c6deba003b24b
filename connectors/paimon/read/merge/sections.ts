import type { Predicate } from "../../../../shared/predicate/predicate.ts";
import { compareKeys, encodeKey, keyBoundsOf } from "../../model/keys.ts";
import { keyFields } from "../../model/schema.ts";
import { arrangeSections } from "../../model/sections.ts";
import { SEQUENCE_NUMBER } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import type { UnitFile } from "../../model/unit.ts";
import type { PaimonCursor } from "../cursor.ts";
import { carriedFields, createEngine, mergeFields } from "../engines/create-engine.ts";
import { countOf, type OutgoingRows, type PickedRows } from "../rows.ts";
import { indexOfField, keyPredicate, type UnitScan } from "../scan.ts";
import { KeyRange, keyAt } from "./key-range.ts";
import { windowsInPasses } from "./passes.ts";
import { readSortedRun } from "./sorted-run.ts";
import { ordersByMore, versionArranger } from "./versions.ts";
import type { Run } from "./windows.ts";

/** Above this many files in a section, comparing each with every other costs more than it can save. */
const MAX_FILES_COMPARED = 200;

/** Rows in key order, one for each key, and a row of the batch that has the highest key dealt with so far. */
export interface MergedRows extends PickedRows {
  readonly lastRow: number;
}

export async function* readMerged(scan: UnitScan, cursor: PaimonCursor): AsyncGenerator<OutgoingRows> {
  const fields = mergeFields(scan.branch, scan.fields);
  for await (const rows of mergeFiles(scan, scan.unit.files, fields, new KeyRange(scan, cursor), scan.predicate)) {
    yield keyedPiece(scan, fields, rows, 0);
  }
}

/** Gives merged rows their cursors, which are keys. */
export function keyedPiece(
  scan: UnitScan,
  fields: readonly PaimonField[],
  rows: MergedRows,
  part: number,
): OutgoingRows {
  const { schema } = scan.branch;
  const keys = keyIndexesOf(scan, fields).map((index) => rows.batch.columns[index]);
  return { ...rows, cursorAfter: (row) => ({ part, key: encodeKey(keyAt(keys, row), schema) }) };
}

export function keyIndexesOf({ branch }: UnitScan, fields: readonly PaimonField[]): number[] {
  return keyFields(branch.schema).map((field) => indexOfField(fields, field));
}

/**
 * Merges the files of one bucket, retractions kept. `fields` is a result of `mergeFields`. `whereUnique` is pushed
 * only into sections of one run: elsewhere, skipping a new version by its values would bring an old one back.
 */
export async function* mergeFiles(
  scan: UnitScan,
  files: readonly UnitFile[],
  fields: readonly PaimonField[],
  range: KeyRange,
  whereUnique: Predicate,
): AsyncGenerator<MergedRows, void> {
  const engine = createEngine(scan.branch, fields);
  const arrangeVersions = versionArranger(scan.branch, fields);
  const isCarried = carriedFields(scan.branch, fields);
  const showsSequence = scan.fields.includes(SEQUENCE_NUMBER);
  for (const section of arrangeSections(files, (file) => keyBoundsOf(scan.branch, file))) {
    if (!range.overlaps(section)) continue;
    if (section.runs.length === 1) {
      const request = { fields, predicate: whereUnique, sequenceFromManifest: !showsSequence };
      for await (const rows of readSortedRun(scan, section.runs[0], range, request)) {
        if (countOf(rows) > 0) yield { ...rows, lastRow: rows.picked?.at(-1) ?? rows.batch.rowCount - 1 };
      }
      continue;
    }
    const sequenceFromManifest = !showsSequence && ordersByFile(scan, section.runs.flat());
    const runs = section.runs
      .filter((run) => run.some((file) => range.overlaps(keyBoundsOf(scan.branch, file))))
      .sort((a, b) => Number(BigInt(a[0].maxSequence) - BigInt(b[0].maxSequence)));
    const isArranged = !ordersByMore(scan.branch) && runs.every((run, i) => i === 0 || isNewer(run, runs[i - 1]));
    const request = { fields, predicate: keyPredicate(scan), sequenceFromManifest };
    const readRun = (run: readonly UnitFile[]): Run => readSortedRun(scan, run, range, request);
    const shape = { fields, keyIndexes: keyIndexesOf(scan, fields), isCarried };
    for await (const window of windowsInPasses(runs, readRun, shape, scan.signal)) {
      const { batch, order, starts, builders } = window;
      const lastRow = order[order.length - 1];
      if (starts.length > order.length) yield { batch, picked: order, lastRow };
      else {
        if (!isArranged) arrangeVersions(window);
        yield { lastRow, ...engine({ batch, order, starts, builders: builders ?? [] }) };
      }
    }
  }
}

/** Whether every row of a run is newer than all of another. Equal keys keep the order of the runs. */
function isNewer(run: readonly UnitFile[], other: readonly UnitFile[]): boolean {
  const newest = other.reduce((a, b) => (BigInt(a.maxSequence) > BigInt(b.maxSequence) ? a : b));
  return run.every((file) => BigInt(file.minSequence) > BigInt(newest.maxSequence));
}

/** Whether, of any two files that may share a key, all rows of one are newer than all rows of the other. */
function ordersByFile({ branch }: UnitScan, files: readonly UnitFile[]): boolean {
  if (files.length > MAX_FILES_COMPARED) return false;
  const spans = files.map((file) => ({
    ...keyBoundsOf(branch, file),
    oldest: BigInt(file.minSequence),
    newest: BigInt(file.maxSequence),
  }));
  type Span = (typeof spans)[number];
  const isClearOf = (a: Span, b: Span): boolean => a.newest < b.oldest || compareKeys(a.max, b.min) < 0;
  return spans.every((a, i) => spans.slice(0, i).every((b) => isClearOf(a, b) || isClearOf(b, a)));
}
